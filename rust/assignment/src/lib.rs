//! Exact assignment, with prices that prove each optimum.
//!
//! Everything here minimises. A pair's *reduced cost* is its cost less its column's price, and a
//! row is *content* when no column has a lower reduced cost for it than the one it holds. A
//! matching is optimal when every row is content and every column with room left has the top
//! price, 0. Prices only ever fall.

mod batch;
mod checks;
mod guess;
mod incremental;
mod large;
mod matching;
mod methods;
pub mod network;
mod next_best;
mod roomy;
mod rows;
mod search;
mod small;
mod solution;
mod solve;
mod sources;
mod task;
pub mod transport;
mod tree;
mod wide;

pub use batch::{Batch, Optima};
pub use incremental::Incremental;
pub use matching::Matching;
pub use next_best::cheapest_matchings;
pub use rows::{Row, SparseRows};
pub use search::Crowded;
pub use solution::Solution;
pub use solve::{Infeasible, Matrix, Options, Verdict, Workspace};
pub use sources::{Csr, Dense, Entry, Metric, Points};

/// The most rows, and the most columns: their indices are 32-bit, with room for a few marks.
pub const MAX_SIDE: usize = 1 << 30;

/// The largest size of a finite cost: sums over [`MAX_SIDE`] pairs, and prices, stay finite.
pub const MAX_COST: f64 = 1e290;
