//! How the default engine divides its memory limit, before it allocates anything.
//!
//! The figures are for a 64-bit allocator that pads each block to 16 bytes.

use crate::model::Model;

/// A lower limit still slices the exact plan, but the run as a whole may take this much.
const LEAST: usize = 32_000_000;
/// More than this does not make estimates better.
const MOST_FOR_ESTIMATES: usize = 1 << 29;
/// For each table of the network: the trees of the search, and the operators of the program.
const PLAN_BYTES: usize = 4000;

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
        let plan = PLAN_BYTES * factors.len().max(model.sizes.len()) + 12 * entries;
        // The allocator cannot use every gap that is given back.
        let spare = (limit.max(LEAST) / 10 * 9).saturating_sub(fixed);
        let enough = (fixed + plan / 2 * 3) / 9 * 10 + 100;
        if plan / 2 * 3 > spare {
            return Self { estimates: spare.min(MOST_FOR_ESTIMATES), exact: None, enough };
        }
        let estimates = ((spare - plan) / 2).min(MOST_FOR_ESTIMATES);
        Self { estimates, exact: Some((spare - plan - estimates).min(limit)), enough }
    }
}
