//! The graphic matroid secretary problem: edges arrive, and those taken must form no cycle.
//!
//! The rule asks of each late edge whether it enters the heaviest forest so far. A live session
//! keeps that forest edge by edge. A simulation knows all the weights, and first sets aside the
//! edges that cannot enter.

mod contenders;
mod heaviest;
mod paths;
mod problem;
mod ranked;
mod rule;
mod saved;
mod session;
mod simulation;
mod trees;

pub use problem::{Graph, Problem};
pub use ranked::heaviest_forest;
pub use session::Session;

#[derive(Clone, Copy, Debug, Default, serde::Deserialize, serde::Serialize)]
pub struct Edge {
    pub ends: [u32; 2],
    pub weight: f64,
}

impl Edge {
    /// False for a loop or a weight of 0 or less, which no forest holds.
    #[inline(always)]
    fn counts(&self) -> bool {
        (self.weight > 0.0) & (self.ends[0] != self.ends[1])
    }
}
