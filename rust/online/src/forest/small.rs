//! The heaviest forest of a graph so small that a set of its links fits in one word.
//!
//! Each vertex holds the links on its way to the root, so the path between two is an exclusive or.
//! Swapping a link then takes a few vector steps and no branch that depends on a tree's shape.

use forehedge_runtime::simd::*;
use serde::{Deserialize, Serialize};

use super::Edge;

pub(super) const MOST_VERTICES: usize = 64;

/// Lists are padded to whole vectors. Links are numbered in the order in which they joined trees.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct SmallForest {
    above: Vec<u64>,
    roots: Vec<u64>,
    weights: Vec<f64>,
    keys: Vec<u32>,
    /// At most the weight of every link.
    #[serde(default)]
    floor: f64,
}

impl SmallForest {
    pub fn reset(&mut self, vertices: usize) {
        self.above.clear();
        self.above.resize(padded(vertices), 0);
        self.roots.clear();
        self.roots.extend(0..padded(vertices) as u64);
        self.weights.clear();
        self.weights.resize(padded(vertices), f64::MAX);
        self.keys.clear();
        self.floor = f64::MAX;
    }

    /// As [`Heaviest::bar`](super::heaviest::Heaviest::bar).
    #[inline(always)]
    pub fn bar(&self, vertices: usize) -> f64 {
        if self.keys.len() + 1 == vertices { self.floor } else { 0.0 }
    }

    /// As [`Heaviest::add`](super::heaviest::Heaviest::add).
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, edge: Edge, key: impl Fn() -> u32) -> Option<u32> {
        let [a, b] = edge.ends.map(|end| end as usize);
        let path = self.above[a] ^ self.above[b];
        if self.roots[a] != self.roots[b] {
            return Some(self.join(edge, path, key()));
        }
        if edge.weight < self.floor {
            return None;
        }
        let on_path = |part: usize| mask64x8::from_bitmask(simd, path >> (part * LANES));
        let parts = self.weights.as_chunks::<LANES>().0;
        let mut least = f64x8::splat(simd, f64::MAX);
        for (part, weights) in parts.iter().enumerate() {
            least = on_path(part).select(least.min(f64x8::load_array_ref(simd, weights)), least);
        }
        let least = least.reduce_min();
        if edge.weight < least {
            return None;
        }
        let mut tied = 0;
        for (part, weights) in parts.iter().enumerate() {
            let equal = f64x8::load_array_ref(simd, weights).simd_eq(least) & on_path(part);
            tied |= equal.to_bitmask() << (part * LANES);
        }
        let mut cut = tied.trailing_zeros() as usize;
        if tied & (tied - 1) != 0 {
            let links = (0..self.keys.len()).filter(|link| tied >> link & 1 == 1);
            cut = links.min_by_key(|&link| self.keys[link])?;
        }
        if edge.weight == least && key() <= self.keys[cut] {
            return None;
        }
        // All that hung under the cut link now goes round the other side of the cycle.
        let (child, detour) = (edge.ends[(self.above[b] >> cut & 1) as usize], path ^ (1 << cut));
        for above in self.above.as_chunks_mut::<LANES>().0 {
            let old = u64x8::load_array_ref(simd, above);
            *above = (old & (1u64 << cut)).simd_eq(0).select(old, old ^ detour).to_array();
        }
        // Before the store below, which a vector load would have to wait for.
        let mut floor = f64x8::splat(simd, edge.weight);
        for (part, weights) in parts.iter().enumerate() {
            let is_cut = mask64x8::from_bitmask(simd, (1u64 << cut) >> (part * LANES));
            floor = is_cut.select(floor, floor.min(f64x8::load_array_ref(simd, weights)));
        }
        (self.weights[cut], self.keys[cut], self.floor) = (edge.weight, key(), floor.reduce_min());
        Some(child)
    }

    /// Hangs the tree with the higher root under the other.
    #[inline(always)]
    fn join(&mut self, edge: Edge, path: u64, key: u32) -> u32 {
        let [first, second] = edge.ends.map(|end| self.roots[end as usize]);
        let (low, high, link) = (first.min(second), first.max(second), self.keys.len());
        for (above, root) in self.above.iter_mut().zip(&mut self.roots) {
            *above ^= if *root == high { path | 1 << link } else { 0 };
            *root = if *root == high { low } else { *root };
        }
        (self.weights[link], self.floor) = (edge.weight, self.floor.min(edge.weight));
        self.keys.push(key);
        edge.ends[usize::from(second > first)]
    }
}
