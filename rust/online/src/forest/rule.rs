//! The three-phase rule of Antoniadis, Gouleakis, Kleer and Kolev. With no second phase it is the
//! rule of Soto et al.
//!
//! 1. Skip the first edges, noting the heaviest at each vertex.
//! 2. Take an edge that reaches both that and the prediction less a margin, at an unclaimed end.
//! 3. Take an edge of the heaviest forest so far if neither end is claimed, and claim its child end.
//!
//! Every edge taken claims one vertex, so each tree of them has exactly one unclaimed. An edge
//! between two unclaimed vertices therefore closes no cycle.

use std::hint::select_unpredictable;

use forehedge_runtime::random::Stream;
use serde::{Deserialize, Serialize};

use super::Edge;
use super::trees::Trees;

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(super) struct Rule {
    pub skipped: usize,
    pub switched: usize,
    /// A vertex's threshold is its prediction less `margin` and this `share` of the mean one.
    share: f64,
    margin: f64,
}

impl Rule {
    pub fn has_second_phase(&self) -> bool {
        self.switched > self.skipped
    }
}

/// Of equal weights, the edge with the greater key counts as heavier, and then the earlier.
#[inline(always)]
pub(super) fn tie_key(seed: u64, position: usize) -> u32 {
    (Stream::from_key(seed).bits_at(position as u64) >> 32) as u32
}

/// A rule with all that it remembers, apart from the heaviest forest so far.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Claims {
    pub rule: Rule,
    pub vertices: usize,
    pub prediction: Vec<f64>,
    pub taken: usize,
    pub earned: f64,
    thresholds: Vec<f64>,
    claimed: Vec<bool>,
    kept: Trees,
}

impl Claims {
    pub fn new(rule: Rule, vertices: usize) -> Self {
        Self { rule, vertices, ..Self::default() }
    }

    pub fn begin(&mut self) {
        (self.taken, self.earned) = (0, 0.0);
        self.claimed.clear();
        self.claimed.resize(self.vertices, false);
        if self.rule.has_second_phase() {
            let mean = self.prediction.iter().sum::<f64>() / self.vertices as f64;
            let margin = self.rule.margin + self.rule.share * mean;
            self.thresholds.clear();
            self.thresholds.extend(self.prediction.iter().map(|value| value - margin));
            self.kept.reset(self.vertices);
        }
    }

    /// Decides on an edge of the first two phases, if there is a second.
    #[inline(always)]
    pub fn offer_early(&mut self, edge: Edge, position: usize) -> bool {
        if !edge.counts() {
            return false;
        }
        if position < self.rule.skipped {
            for end in edge.ends.map(|end| end as usize) {
                self.thresholds[end] = self.thresholds[end].max(edge.weight);
            }
            return false;
        }
        let Some(end) = self.qualifying_end(edge) else { return false };
        let is_acyclic = self.kept.join(edge.ends).is_some();
        self.take_if(is_acyclic, edge, end)
    }

    /// Decides on an edge of the third phase that has entered the heaviest forest so far. `child` is
    /// its end that is further from the root there.
    #[inline(always)]
    pub fn offer_late(&mut self, edge: Edge, child: u32) -> bool {
        let [first, second] = edge.ends.map(|end| self.claimed[end as usize]);
        self.take_if(!first & !second, edge, child)
    }

    #[inline(always)]
    fn take_if(&mut self, takes: bool, edge: Edge, claimed_end: u32) -> bool {
        self.claimed[claimed_end as usize] |= takes;
        self.taken += usize::from(takes);
        self.earned += f64::from_bits(select_unpredictable(takes, edge.weight.to_bits(), 0));
        takes
    }

    /// Of two that qualify, the one with the greater prediction, and then the lower.
    #[inline(always)]
    fn qualifying_end(&self, edge: Edge) -> Option<u32> {
        let [a, b] = edge.ends.map(|end| end as usize);
        let (low, high) = (a.min(b), a.max(b));
        let qualifies = |end: usize| !self.claimed[end] & (edge.weight >= self.thresholds[end]);
        match (qualifies(low), qualifies(high)) {
            (true, true) if self.prediction[high] > self.prediction[low] => Some(high as u32),
            (true, _) => Some(low as u32),
            (false, is_high) => is_high.then_some(high as u32),
        }
    }
}
