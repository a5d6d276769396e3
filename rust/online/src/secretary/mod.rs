//! Selection: values arrive one at a time, and each is taken or passed over for good.

mod drawn;
mod problem;
mod rules;
mod shuffled;

pub use problem::{Problem, Values};
pub use rules::Session;
