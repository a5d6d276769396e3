//! Budgeted allocation: each query goes to at most one advertiser, who pays its bid or all that is
//! left of its budget.

mod problem;
mod rules;
mod session;

use forehedge_runtime::Result;
pub use problem::{Advice, Problem, Queries};
pub use session::Session;

/// One query's bidders, in increasing order, each with its positive bid.
pub type Bids = [(u32, f64)];

/// A query's bids, and the advertiser who is advised for it.
pub type Query<'a> = (&'a Bids, Option<u32>);

/// In place of an advertiser, for a query without advice.
const NO_ADVICE: u32 = u32::MAX;

/// Solves the linear program of some queries and budgets, and returns the budgets' dual prices.
pub type PriceSolver = dyn Fn(&[Vec<(u32, f64)>], &[f64]) -> Result<Vec<f64>> + Send + Sync;
