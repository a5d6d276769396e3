//! What a pair weighs in a batch: its revenue, less a little for its distance to break ties.

use forehedge_runtime::simd::Simd;

use super::pool::{Pool, Slot};
use super::terms::{Party, Terms};

/// What is fixed while one side joins a batch.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub terms: &'a Terms,
    pub tie_break: f64,
    /// Whether the best free party of the other side is the nearest.
    pub is_even: bool,
    pub now: f64,
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub slot: Option<Slot>,
    pub weight: f64,
}

impl Choice {
    pub const UNKNOWN: Self = Self { slot: None, weight: f64::INFINITY };
    const NOBODY: Self = Self { slot: None, weight: f64::NEG_INFINITY };
}

impl Weights<'_> {
    /// However little a pair earns, it stays better than none.
    #[inline(always)]
    pub fn of(&self, ours: &Party, theirs: &Party, distance: f64) -> Option<f64> {
        let revenue = self.terms.revenue(ours, theirs, distance)?;
        Some((revenue - distance * self.tie_break).max(revenue * 0.5))
    }

    #[inline(always)]
    pub fn best_free<S: Simd>(&self, simd: S, party: &Party, pool: &mut Pool) -> Choice {
        let mut best = Choice::NOBODY;
        if self.is_even {
            let allows = |other: &Party, distance| self.of(party, other, distance).is_some();
            if let Some((slot, distance)) = pool.nearest(simd, party, self.now, allows) {
                let weight = self.of(party, pool.get(slot), distance).unwrap_or(best.weight);
                best = Choice { slot: Some(slot), weight };
            }
            return best;
        }
        let mut best_id = 0;
        pool.each_near(party, self.now, |slot, other, distance| {
            let Some(weight) = self.of(party, other, distance) else { return };
            if weight > best.weight || (weight == best.weight && other.id < best_id) {
                (best, best_id) = (Choice { slot: Some(slot), weight }, other.id);
            }
        });
        best
    }
}
