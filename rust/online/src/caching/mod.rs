//! Caching: every requested page must enter the cache, and each one that was absent is a miss.
//!
//! Pages are numbered densely from 0. A request carries a prediction of when its page is next
//! requested, with the first request at time 1. Every rule takes amortised time at most logarithmic
//! in the size of the cache.

mod belady;
mod cache;
mod hedged;
mod lanes;
mod marking;
mod predictors;
mod problem;
mod session;
mod simple;
mod slots;

pub use belady::least_misses;
pub use predictors::Predictor;
pub use problem::{Predictions, Problem, Trace, number_pages};
pub use session::{Session, Start};

/// No page, or no slot.
const NONE: u32 = u32::MAX;
