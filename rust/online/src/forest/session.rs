//! The rule at work on a live stream.

use forehedge_runtime::{Result, require};
use serde::{Deserialize, Serialize};

use super::Edge;
use super::heaviest::Heaviest;
use super::rule::{Claims, tie_key};
use super::saved::Saved;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(from = "Saved")]
pub struct Session {
    #[serde(flatten)]
    pub(super) claims: Claims,
    pub(super) arrivals: usize,
    pub(super) seed: u64,
    pub(super) offers: usize,
    pub(super) heaviest: Heaviest,
}

impl Session {
    pub fn offer(&mut self, edge: Edge) -> Result<bool> {
        require!(
            self.offers < self.arrivals,
            "this session was started for {} edges and has seen them all; start another",
            self.arrivals
        );
        let (position, rule) = (self.offers, self.claims.rule);
        self.offers += 1;
        let key = tie_key(self.seed, position);
        let child = if edge.counts() { self.heaviest.add(edge, key) } else { None };
        Ok(if position < rule.switched {
            rule.has_second_phase() && self.claims.offer_early(edge, position)
        } else {
            child.is_some_and(|child| self.claims.offer_late(edge, child))
        })
    }

    /// The offers, the number taken, and their total.
    pub fn progress(&self) -> (usize, usize, f64) {
        (self.offers, self.claims.taken, self.claims.earned)
    }
}
