//! Approximate dynamic programming around the post-decision state (Powell, 2008).
//!
//! Everything here maximises. A *state* is a vector of *entries*: the units of each resource on
//! hand, then those in transit, then backlogged demand. A decision turns it into a *post-decision*
//! vector with the same entries, which chance then turns into the next period's state.

pub mod aggregation;
pub mod changes;
pub mod concave;
pub mod margins;
pub mod model;
pub mod planner;
pub mod playing;
pub mod quantiles;
pub mod stepsize;
pub mod training;
pub mod values;
