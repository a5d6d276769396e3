//! Online weighted matching. Each arrival shows its weight with every resource, and is given one
//! that still has room, or none, for good. A weight of 0 or less is no edge.

mod choice;
mod family;
mod hindsight;
mod learning;
mod phases;
mod prices;
mod problem;
mod ranking;
mod rule;
mod session;
mod stock;
mod weights;

pub use family::Family;
pub use hindsight::Optimum;
pub use learning::{Learned, learn_prices};
pub use phases::{Phases, default_margin, tie_draw};
pub use problem::{Instances, Problem, Simulation, Step};
pub use rule::{Policy, Rule, Setting};
pub use session::{Saved, Session};
pub use stock::Stock;
pub use weights::{MAX_WEIGHT, Weights};
