//! Online problems: each module holds one problem, its rules and its hindsight optimum.
//!
//! A rule is written once and serves simulation and live use alike. It is started with a setting
//! and a seed, and then sees one observation at a time. The problem, not the rule, checks that
//! each action is feasible and keeps the score.

pub mod budgets;
pub mod caching;
pub mod dispatch;
pub mod distribution;
pub mod forest;
pub mod game;
pub mod in_turn;
pub mod matching;
mod math;
pub mod noise;
pub mod rental;
pub mod scheduling;
pub mod secretary;

use forehedge_runtime::random::{Purpose, Stream};

/// The seed that every policy is started with in a trial.
#[inline(always)]
pub fn policy_seed(seed: u64, trial: u64) -> u64 {
    Stream::new(seed, trial, Purpose::Policy).bits()
}

/// `⌊share · count⌋`, where a product such as 0.29 · 100 that rounds to just under 29 counts as 29.
pub fn share_of(share: f64, count: usize) -> usize {
    (share * count as f64 * (1.0 + 4.0 * f64::EPSILON)) as usize
}
