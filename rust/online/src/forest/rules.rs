//! The three-phase rule of Antoniadis, Gouleakis, Kleer and Kolev. With no second phase it is the
//! rule of Soto et al.
//!
//! 1. Skip the first edges, noting the heaviest at each vertex.
//! 2. Take an edge that reaches both that and the prediction less a margin, at an unclaimed end.
//! 3. Take an edge of the heaviest forest so far if neither end is claimed, and claim its child end.
//!
//! Every edge taken claims one vertex, so each tree of them has exactly one unclaimed. An edge
//! between two unclaimed vertices therefore closes no cycle.

use forehedge_runtime::random::Stream;
use forehedge_runtime::simd::{self, Simd, dispatch};
use forehedge_runtime::{Result, require};
use serde::{Deserialize, Serialize};

use super::Edge;
use super::heaviest::Heaviest;
use super::small::{MOST_VERTICES, SmallForest};
use super::trees::Trees;

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(super) struct Rule {
    skipped: usize,
    switched: usize,
    /// A vertex's threshold is its prediction less `margin` and this `share` of the mean one.
    share: f64,
    margin: f64,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Session {
    rule: Rule,
    vertices: usize,
    arrivals: usize,
    prediction: Vec<f64>,
    seed: u64,
    pub offers: usize,
    pub taken: usize,
    pub earned: f64,
    thresholds: Vec<f64>,
    claimed: Vec<bool>,
    kept: Trees,
    /// The heaviest forest so far is in one of these, by the number of vertices.
    small: SmallForest,
    heaviest: Heaviest,
}

/// The key that breaks ties for the edge at this position.
#[inline(always)]
pub(super) fn tie_key(seed: u64, position: usize) -> u32 {
    (Stream::from_key(seed).bits_at(position as u64) >> 32) as u32
}

/// The most edges that a simulation offers in one call.
pub(super) const PART: usize = 64;

/// Copies the entries to `keep` into `room`, with no branch to mispredict.
#[inline(always)]
fn sift<T: Copy>(
    entries: impl Iterator<Item = T>,
    keep: impl Fn(T) -> bool,
    room: &mut [T; PART],
) -> &[T] {
    let mut count = 0;
    for entry in entries {
        room[count % PART] = entry;
        count += usize::from(keep(entry));
    }
    &room[..count]
}

impl Session {
    pub(super) fn new(rule: Rule, vertices: usize, arrivals: usize) -> Self {
        Self { rule, vertices, arrivals, ..Self::default() }
    }

    pub(super) fn restart(&mut self, prediction: &[f64], seed: u64) {
        self.prediction.clear();
        self.prediction.extend_from_slice(prediction);
        self.seed = seed;
        self.begin();
    }

    fn begin(&mut self) {
        (self.offers, self.taken, self.earned) = (0, 0, 0.0);
        self.claimed.clear();
        self.claimed.resize(self.vertices, false);
        if self.vertices <= MOST_VERTICES {
            self.small.reset(self.vertices);
        } else {
            self.heaviest.reset(self.vertices);
        }
        if self.rule.switched > self.rule.skipped {
            let mean = self.prediction.iter().sum::<f64>() / self.vertices as f64;
            let margin = self.rule.margin + self.rule.share * mean;
            self.thresholds.clear();
            self.thresholds.extend(self.prediction.iter().map(|value| value - margin));
            self.kept.reset(self.vertices);
        }
    }

    pub fn offer(&mut self, edge: Edge) -> Result<bool> {
        require!(
            self.offers < self.arrivals,
            "this session was started for {} edges and has seen them all; start another",
            self.arrivals
        );
        if self.offers == 0 {
            self.begin();
        }
        let position = self.offers;
        self.offers += 1;
        Ok(
            dispatch!(simd::level(), simd => self.decide(simd, edge, position, position < self.rule.switched)),
        )
    }

    pub(super) fn skipped(&self) -> usize {
        self.rule.skipped
    }

    /// Offers the skipped among up to `PART` edges out of turn, from the heaviest down. Their order
    /// changes nothing, and in this one no link is replaced. Returns false once no lighter edge
    /// can matter.
    pub(super) fn skip(&mut self, edges: &[Edge], ranked: &[u32], positions: &[u32]) -> bool {
        let placed = ranked.iter().map(|&index| (index, positions[index as usize]));
        let (count, mut room) = (self.rule.skipped, [(0, 0); PART]);
        let skipped = sift(placed, |(_, position)| (position as usize) < count, &mut room);
        dispatch!(simd::level(), simd => {
            for &(index, position) in skipped {
                let edge = edges[index as usize];
                if edge.weight < self.bar() {
                    return false;
                }
                self.decide(simd, edge, position as usize, false);
            }
            true
        })
    }

    /// Offers the edges at up to `PART` indices, the first of them at position `start`.
    pub(super) fn play(&mut self, edges: &[Edge], indices: &[u32], start: usize) {
        dispatch!(simd::level(), simd => {
            self.small.raise_floor(simd);
            let (bar, switched, mut room) = (self.bar(), self.rule.switched, [(0, 0); PART]);
            let may_matter = |(index, position): (u32, u32)| {
                ((position as usize) < switched) | (edges[index as usize].weight >= bar)
            };
            let placed = indices.iter().copied().zip(start as u32..);
            for &(index, position) in sift(placed, may_matter, &mut room) {
                let (edge, position) = (edges[index as usize], position as usize);
                self.decide(simd, edge, position, position < self.rule.switched);
            }
        });
    }

    #[inline(always)]
    fn bar(&self) -> f64 {
        if self.small.is_used() { self.small.bar(self.vertices) } else { self.heaviest.bar() }
    }

    /// `may_wait` says that the edge need not enter the heaviest forest yet.
    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, edge: Edge, position: usize, may_wait: bool) -> bool {
        let seed = self.seed;
        if edge.weight <= 0.0 || edge.ends[0] == edge.ends[1] {
            return false;
        }
        let key = || tie_key(seed, position);
        let child = if self.small.is_used() {
            self.small.add(simd, edge, key)
        } else if may_wait {
            self.heaviest.defer(edge, key());
            None
        } else {
            self.heaviest.add(edge, key)
        };
        let claim = if position >= self.rule.switched {
            child.filter(|_| {
                !(self.claimed[edge.ends[0] as usize] | self.claimed[edge.ends[1] as usize])
            })
        } else if position >= self.rule.skipped {
            self.qualifying_end(edge).filter(|_| self.kept.join(edge.ends).is_some())
        } else {
            if !self.thresholds.is_empty() {
                for end in edge.ends.map(|end| end as usize) {
                    self.thresholds[end] = self.thresholds[end].max(edge.weight);
                }
            }
            None
        };
        if let Some(vertex) = claim {
            self.claimed[vertex as usize] = true;
            self.taken += 1;
            self.earned += edge.weight;
        }
        claim.is_some()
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
