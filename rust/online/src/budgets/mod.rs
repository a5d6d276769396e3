//! Budgeted allocation: each query goes to at most one advertiser, who pays its bid or all that is
//! left of its budget.

mod books;
mod problem;
mod rules;
mod session;

use forehedge_runtime::Result;
pub use problem::{Advice, Problem, Queries, padded_bids};
pub use session::Session;

/// One query's bidders, in increasing order, each with its positive bid.
pub type Bids = [(u32, f64)];

/// In place of an advertiser, for a query without advice.
const NO_ADVICE: u32 = u32::MAX;

/// Solves the linear program of some queries and budgets, and returns the budgets' dual prices.
pub type PriceSolver = dyn Fn(&[Vec<(u32, f64)>], &[f64]) -> Result<Vec<f64>> + Send + Sync;
