//! The heaviest forest of the edges so far, with each tree rooted at its lowest vertex.
//!
//! An edge costs at most the depth of its ends, and nothing if it is known to be too light.
//! The lightest link between two vertices only ever gets heavier, so old knowledge stays true.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use super::Edge;
use super::trees::Trees;

const ROOT: u32 = u32::MAX;

/// A power of two, since an index among the deferred edges takes the low bits of a weight.
const MOST_DEFERRED: usize = 1 << 12;

/// The edge from a vertex to its parent. Of equal weights, the greater key counts as heavier.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
struct Link {
    weight: f64,
    key: u32,
    parent: u32,
}

impl Link {
    const NONE: Self = Self { weight: f64::MAX, key: 0, parent: ROOT };

    /// Whether this counts as the lighter of two links of equal weight.
    #[cold]
    fn wins_tie(&self, other: &Self) -> bool {
        self.key < other.key
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Heaviest {
    links: Vec<Link>,
    trees: Trees,
    /// For each vertex: the last climb that passed it, and the lightest link below it on that climb.
    visits: Vec<(u32, u32)>,
    climbs: u32,
    /// At most the weight of every link.
    floor: f64,
    /// Edges that are yet to be added, with their keys.
    deferred: Vec<(Edge, u32)>,
    /// For each vertex, as of the last survey: its root, and the lightest weight on the way there.
    #[serde(skip)]
    surveyed: Vec<(u32, f64)>,
}

impl Heaviest {
    pub fn reset(&mut self, vertices: usize) {
        self.links.clear();
        self.links.resize(vertices, Link::NONE);
        self.visits.clear();
        self.visits.resize(vertices, (0, ROOT));
        self.trees.reset(vertices);
        self.deferred.clear();
        self.surveyed.clear();
        (self.climbs, self.floor) = (0, f64::MAX);
    }

    /// No edge that is lighter than this can enter the forest, now or later.
    #[inline(always)]
    pub fn bar(&self) -> f64 {
        if self.trees.are_one() { self.floor } else { 0.0 }
    }

    /// Adds an edge whose place in the forest nobody asks about.
    #[inline(always)]
    pub fn defer(&mut self, edge: Edge, key: u32) {
        self.deferred.push((edge, key));
        if self.deferred.len() == MOST_DEFERRED {
            self.catch_up();
        }
    }

    /// The forest does not depend on the order, and heaviest first hardly any link is replaced.
    fn catch_up(&mut self) {
        const INDEX: u64 = MOST_DEFERRED as u64 - 1;
        let entries = self.deferred.iter().zip(0..);
        let mut order: Vec<u64> =
            entries.map(|((edge, _), at)| !edge.weight.to_bits() & !INDEX | at).collect();
        order.sort_unstable();
        for entry in order {
            let (edge, key) = self.deferred[(entry & INDEX) as usize];
            self.insert(edge, || key);
        }
        self.deferred.clear();
    }

    /// Adds an edge. If that is in the new forest, returns its end that is further from the root.
    #[inline(always)]
    pub fn add(&mut self, edge: Edge, key: impl FnOnce() -> u32) -> Option<u32> {
        if !self.deferred.is_empty() {
            self.catch_up();
        }
        self.insert(edge, key)
    }

    #[inline(always)]
    fn insert(&mut self, edge: Edge, key: impl FnOnce() -> u32) -> Option<u32> {
        let joined = self.trees.join(edge.ends);
        if joined.is_none() && edge.weight < self.least_between(edge.ends) {
            return None;
        }
        let mut link = Link { weight: edge.weight, key: key(), parent: ROOT };
        let (side, cut) = match joined {
            Some(side) => (side, ROOT),
            None => self.lighter_on_path(edge.ends, &link)?,
        };
        self.floor = self.floor.min(edge.weight);
        // Turns the links from the child up to the cut around, so that they lead to the new edge.
        let mut vertex = edge.ends[side];
        link.parent = edge.ends[1 - side];
        loop {
            let old = std::mem::replace(&mut self.links[vertex as usize], link);
            if vertex == cut || old.parent == ROOT {
                return Some(edge.ends[side]);
            }
            (link, vertex) = (Link { parent: vertex, ..old }, old.parent);
        }
    }

    /// At most the weight of every link between the ends.
    #[inline(always)]
    fn least_between(&self, ends: [u32; 2]) -> f64 {
        match ends.map(|end| self.surveyed.get(end as usize)) {
            [Some(first), Some(second)] if first.0 == second.0 => {
                first.1.min(second.1).max(self.floor)
            }
            _ => self.floor,
        }
    }

    fn survey(&mut self) {
        self.floor = self.links.iter().map(|link| link.weight).fold(f64::MAX, f64::min);
        self.surveyed.clear();
        self.surveyed.resize(self.links.len(), (ROOT, f64::MAX));
        let mut unknown = Vec::new();
        for mut vertex in 0..self.links.len() {
            while self.surveyed[vertex].0 == ROOT && self.links[vertex].parent != ROOT {
                unknown.push(vertex);
                vertex = self.links[vertex].parent as usize;
            }
            if self.links[vertex].parent == ROOT {
                self.surveyed[vertex].0 = vertex as u32;
            }
            let (root, mut least) = self.surveyed[vertex];
            while let Some(below) = unknown.pop() {
                least = least.min(self.links[below].weight);
                self.surveyed[below] = (root, least);
            }
        }
    }

    /// The lightest link between the ends, if lighter than `new`: the end that is under it, and its vertex.
    #[inline(always)]
    fn lighter_on_path(&mut self, ends: [u32; 2], new: &Link) -> Option<(usize, u32)> {
        // Often enough to keep up, and seldom enough to cost a climb only a few steps.
        if self.climbs as usize & (self.links.len().next_power_of_two() / 4).saturating_sub(1) == 0
        {
            self.survey();
        }
        self.climbs += 1;
        let (links, visits, climbs) = (&self.links[..], &mut self.visits[..], self.climbs);
        // The lightest so far is its weight's bits and its vertex, or `ROOT` for the new link.
        let is_lighter = |link: &Link, (weight, vertex): (u64, u32)| {
            if link.weight.to_bits() == weight {
                return link.wins_tie(links.get(vertex as usize).unwrap_or(new));
            }
            link.weight.to_bits() < weight
        };
        let climb = |vertex: &mut u32, lightest: &mut (u64, u32)| {
            let link = &links[*vertex as usize];
            lightest.1 = select_unpredictable(is_lighter(link, *lightest), *vertex, lightest.1);
            (lightest.0, *vertex) = (lightest.0.min(link.weight.to_bits()), link.parent);
        };
        let (mut vertex, mut lightest) = (ends[0], (new.weight.to_bits(), ROOT));
        while vertex != ROOT {
            visits[vertex as usize] = (climbs, lightest.1);
            climb(&mut vertex, &mut lightest);
        }
        (vertex, lightest) = (ends[1], (new.weight.to_bits(), ROOT));
        while visits[vertex as usize].0 != climbs {
            climb(&mut vertex, &mut lightest);
        }
        let first = visits[vertex as usize].1;
        if first != ROOT && is_lighter(&links[first as usize], lightest) {
            return Some((0, first));
        }
        (lightest.1 != ROOT).then_some((1, lightest.1))
    }
}
