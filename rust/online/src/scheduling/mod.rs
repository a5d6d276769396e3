//! Scheduling jobs whose sizes are only predicted: the makespan on identical machines, and the sum
//! of completion times on one.

mod completion;
mod completion_lanes;
mod jobs;
mod makespan;
mod makespan_lanes;
mod network;
mod optimum;
mod round_robin;
mod rows;
mod rules;

pub use completion::Completion;
pub use jobs::{Jobs, Sizes};
pub use makespan::Makespan;
pub use optimum::{Optimum, optimum};
pub use round_robin::RoundRobin;
pub use rules::{Placer, Session, Start};
