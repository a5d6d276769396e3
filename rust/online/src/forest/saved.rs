//! A session as Python starts it, or as any release saved it.

use serde::Deserialize;

use super::Edge;
use super::heaviest::Heaviest;
use super::rule::Claims;
use super::session::Session;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Saved {
    #[serde(flatten)]
    claims: Claims,
    arrivals: usize,
    seed: u64,
    offers: usize,
    heaviest: SavedForest,
    small: Bits,
}

#[derive(Default, Deserialize)]
struct SavedForest {
    #[serde(flatten)]
    forest: Heaviest,
    /// In older files: edges that are yet to be added, with their keys.
    #[serde(default)]
    deferred: Vec<(Edge, u32)>,
}

/// In older files: the heaviest forest of up to 128 vertices.
#[derive(Default, Deserialize)]
struct Bits {
    /// The set of links between each vertex and its root: every low word, then any high words.
    above: Vec<u64>,
    roots: Vec<u64>,
    weights: Vec<f64>,
    keys: Vec<u32>,
}

impl Bits {
    /// A link joins the two vertices of one tree whose sets differ in that link alone.
    fn edges(&self) -> impl Iterator<Item = (Edge, u32)> {
        let high = |vertex: usize| self.above.get(self.roots.len() + vertex).copied().unwrap_or(0);
        let above = move |vertex| u128::from(high(vertex)) << 64 | u128::from(self.above[vertex]);
        let pairs = (0..self.roots.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        pairs.filter_map(move |(a, b)| {
            let path = above(a) ^ above(b);
            (self.roots[a] == self.roots[b] && path.is_power_of_two()).then(|| {
                let link = path.ilog2() as usize;
                (Edge { ends: [a as u32, b as u32], weight: self.weights[link] }, self.keys[link])
            })
        })
    }
}

impl From<Saved> for Session {
    fn from(Saved { mut claims, arrivals, seed, offers, heaviest, small }: Saved) -> Self {
        let SavedForest { mut forest, deferred } = heaviest;
        if offers == 0 {
            claims.begin();
        }
        if offers == 0 || !small.roots.is_empty() {
            forest.reset(claims.vertices);
        }
        for (edge, key) in small.edges().chain(deferred) {
            forest.add(edge, key);
        }
        Self { claims, arrivals, seed, offers, heaviest: forest }
    }
}
