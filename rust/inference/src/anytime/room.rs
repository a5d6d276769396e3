//! How the default engine divides its memory limit, before it allocates anything.
//!
//! The figures are for a 64-bit allocator that pads each block to 16 bytes.

use crate::model::Model;
use crate::plan::task::{LEAF_BYTES, PLAN_BYTES};

/// A lower limit still slices the exact plan, but the run as a whole may take this much.
const LEAST: usize = 8_000_000;
/// It may also take what the plan itself needs, up to this much.
const MOST_GRANTED: usize = 32_000_000;
/// More than this does not make estimates better.
const MOST_FOR_ESTIMATES: usize = 1 << 29;

#[derive(Clone, Copy)]
pub struct Room {
    pub estimates: usize,
    /// For the tables of the exact computation, if there is room for its plan.
    pub exact: Option<usize>,
    /// A limit that would leave room for the plan.
    pub enough: usize,
}

impl Room {
    /// `factors` are those that bear on the query.
    pub fn new(model: &Model, factors: &[usize], limit: usize) -> Self {
        let (mut entries, mut axes, mut messages, mut largest) = (0, 0, 0, 0);
        for factor in factors.iter().map(|&factor| &model.factors[factor]) {
            (entries, axes) = (entries + factor.values.len(), axes + factor.scope.len());
            messages += factor.scope.iter().map(|&variable| model.sizes[variable]).sum::<usize>();
            largest = factor.values.len().max(largest);
        }
        let states: usize = model.sizes.iter().sum();
        let network = 150 * factors.len() + 8 * (entries + axes) + 70 * model.sizes.len();
        let beliefs = 8 * messages + 16 * largest + 32 * states;
        let answers = 200 * states + 60 * model.sizes.len();
        let fixed = network + beliefs + answers;
        let plan = PLAN_BYTES * factors.len().max(model.sizes.len()) + LEAF_BYTES * entries;
        // The allocator cannot use every gap that is given back.
        let enough = (fixed + plan / 2 * 3) / 9 * 10 + 100;
        let granted = if enough <= MOST_GRANTED { enough.max(LEAST) } else { LEAST };
        let spare = (limit.max(granted) / 10 * 9).saturating_sub(fixed);
        if plan / 2 * 3 > spare {
            return Self { estimates: spare.min(MOST_FOR_ESTIMATES), exact: None, enough };
        }
        let spare = spare - plan;
        let exact = (spare - (spare / 2).min(MOST_FOR_ESTIMATES)).min(limit);
        Self { estimates: (spare - exact).min(MOST_FOR_ESTIMATES), exact: Some(exact), enough }
    }
}
