//! The heaviest forest of a graph so small that a set of its links fits in two words.
//!
//! Each vertex holds the links on its way to the root, so the path between two is an exclusive or.
//! Swapping a link then takes a few vector steps and no branch that depends on a tree's shape.

use forehedge_runtime::simd::*;
use serde::{Deserialize, Serialize};

use super::Edge;

pub(super) const MOST_VERTICES: usize = 128;

/// A set of links, which are numbered in the order in which they joined trees.
type Links = u128;

/// One vector of vertices and one of links.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
struct Part {
    roots: [u64; LANES],
    /// The low and the high word of the links above each vertex.
    above: [[u64; LANES]; 2],
    weights: [f64; LANES],
}

impl Part {
    /// Toggles `links` in the sets of the `chosen` vertices.
    #[inline(always)]
    fn toggle<S: Simd>(&mut self, simd: S, chosen: mask64x8<S>, links: Links) {
        for (sets, word) in self.above.iter_mut().zip([links as u64, (links >> 64) as u64]) {
            let old = u64x8::load_array_ref(simd, sets);
            *sets = chosen.select(old ^ word, old).to_array();
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(from = "Saved", into = "Saved")]
pub(super) struct SmallForest {
    parts: Vec<Part>,
    keys: Vec<u32>,
    /// At most the weight of every link.
    floor: f64,
}

impl SmallForest {
    pub fn reset(&mut self, vertices: usize) {
        let part = |start: usize| Part {
            roots: std::array::from_fn(|lane| (start + lane) as u64),
            above: [[0; LANES]; 2],
            weights: [f64::MAX; LANES],
        };
        self.parts.clear();
        self.parts.extend((0..vertices).step_by(LANES).map(part));
        self.keys.clear();
        self.floor = f64::MAX;
    }

    #[inline(always)]
    pub fn is_used(&self) -> bool {
        !self.parts.is_empty()
    }

    /// As [`Heaviest::bar`](super::heaviest::Heaviest::bar).
    #[inline(always)]
    pub fn bar(&self, vertices: usize) -> f64 {
        if self.keys.len() + 1 == vertices { self.floor } else { 0.0 }
    }

    #[inline(always)]
    pub fn raise_floor<S: Simd>(&mut self, simd: S) {
        self.floor = self.least_weight(simd, Links::MAX);
    }

    /// The root of a vertex, and the links on its way there.
    #[inline(always)]
    fn way_up(&self, vertex: u32) -> (u64, Links) {
        let (part, lane) = (&self.parts[vertex as usize / LANES], vertex as usize % LANES);
        (
            part.roots[lane],
            Links::from(part.above[1][lane]) << 64 | Links::from(part.above[0][lane]),
        )
    }

    /// As [`Heaviest::add`](super::heaviest::Heaviest::add).
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, edge: Edge, key: impl Fn() -> u32) -> Option<u32> {
        let (first, second) = (self.way_up(edge.ends[0]), self.way_up(edge.ends[1]));
        let path = first.1 ^ second.1;
        if first.0 != second.0 {
            self.join(simd, [first.0, second.0], path, edge.weight, key());
            return Some(edge.ends[usize::from(second.0 > first.0)]);
        }
        if edge.weight < self.floor {
            return None;
        }
        let least = self.least_weight(simd, path);
        if edge.weight < least {
            return None;
        }
        let cut = self.lightest(simd, path, least)?;
        if edge.weight == least && key() <= self.keys[cut] {
            return None;
        }
        // All that hung under the cut link now goes round the other side of the cycle.
        for part in &mut self.parts {
            let sets = u64x8::load_array_ref(simd, &part.above[cut / 64]);
            part.toggle(simd, !(sets & (1u64 << (cut % 64))).simd_eq(0), path ^ (1 << cut));
        }
        (self.parts[cut / LANES].weights[cut % LANES], self.keys[cut]) = (edge.weight, key());
        Some(edge.ends[(second.1 >> cut & 1) as usize])
    }

    #[inline(always)]
    fn least_weight<S: Simd>(&self, simd: S, links: Links) -> f64 {
        let none = f64x8::splat(simd, f64::MAX);
        let mut least = none;
        for (part, &byte) in self.parts.iter().zip(&links.to_le_bytes()) {
            let counts = mask64x8::from_bitmask(simd, u64::from(byte));
            least = least.min(counts.select(f64x8::load_array_ref(simd, &part.weights), none));
        }
        least.reduce_min()
    }

    /// Of the `links` that weigh `least`, the one with the lowest key.
    #[inline(always)]
    fn lightest<S: Simd>(&self, simd: S, links: Links, least: f64) -> Option<usize> {
        let mut tied: Links = 0;
        for part in self.parts.iter().rev() {
            let equal = f64x8::load_array_ref(simd, &part.weights).simd_eq(least);
            tied = tied << LANES | Links::from(equal.to_bitmask());
        }
        tied &= links;
        if tied.is_power_of_two() {
            return Some(tied.trailing_zeros() as usize);
        }
        (0..self.keys.len())
            .filter(|link| tied >> link & 1 == 1)
            .min_by_key(|&link| self.keys[link])
    }

    /// Hangs the tree with the higher root under the other.
    #[inline(always)]
    fn join<S: Simd>(&mut self, simd: S, roots: [u64; 2], path: Links, weight: f64, key: u32) {
        let (low, high, link) = (roots[0].min(roots[1]), roots[0].max(roots[1]), self.keys.len());
        for part in &mut self.parts {
            let old = u64x8::load_array_ref(simd, &part.roots);
            part.roots = old.simd_eq(high).select(u64x8::splat(simd, low), old).to_array();
            part.toggle(simd, old.simd_eq(high), path | 1 << link);
        }
        self.parts[link / LANES].weights[link % LANES] = weight;
        self.keys.push(key);
        self.floor = self.floor.min(weight);
    }
}

/// The form in which sessions are saved. Lists are padded to whole vectors.
#[derive(Deserialize, Serialize)]
struct Saved {
    /// Every low word, and then perhaps every high word.
    above: Vec<u64>,
    roots: Vec<u64>,
    weights: Vec<f64>,
    keys: Vec<u32>,
}

impl From<SmallForest> for Saved {
    fn from(SmallForest { parts, keys, .. }: SmallForest) -> Self {
        let words = |word: usize| parts.iter().flat_map(move |part| part.above[word]);
        Self {
            above: words(0).chain(words(1)).collect(),
            roots: parts.iter().flat_map(|part| part.roots).collect(),
            weights: parts.iter().flat_map(|part| part.weights).collect(),
            keys,
        }
    }
}

impl From<Saved> for SmallForest {
    fn from(Saved { mut above, roots, weights, keys }: Saved) -> Self {
        above.resize(2 * roots.len(), 0);
        let (above, roots) = (above.as_chunks().0, roots.as_chunks().0);
        let part = |(at, (&own, &weights)): (usize, _)| Part {
            roots: own,
            above: [above[at], above[roots.len() + at]],
            weights,
        };
        let parts = roots.iter().zip(weights.as_chunks().0).enumerate().map(part).collect();
        Self { parts, floor: weights.into_iter().fold(f64::MAX, f64::min), keys }
    }
}
