//! Dispatch: requests and workers appear over time and space, wait a while, and are paired.
//!
//! A party is present from its `time` until just before its `until`. At any one instant, workers
//! come back from their trips first, in order of id; then the log's arrivals come, in its order;
//! then, if the instant is a multiple of the rule's interval, the batch is matched.

mod batch;
mod board;
mod bound;
mod chains;
mod clock;
mod dispatcher;
mod fleet;
mod frontier;
mod hindsight;
mod leaf;
mod learning;
mod log;
mod lookahead;
mod members;
mod one_sided;
mod pool;
mod referee;
mod scale;
mod terms;
mod values;
mod weights;

pub use dispatcher::{Dispatcher, Rule};
pub use fleet::Decider;
pub use learning::learn;
pub use log::{Log, Score};
pub use lookahead::Lookahead;
pub use referee::{Policy, Referee};
pub use terms::{Entry, Match, Party, Side, Terms};
pub use values::Values;
