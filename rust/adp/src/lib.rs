//! Approximate dynamic programming around the post-decision state (Powell, 2008).

pub mod aggregation;
pub mod stepsize;
