//! The heaviest forest of the edges so far, with each tree rooted at its lowest vertex.
//!
//! An edge costs as many steps as its ends are deep.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use super::Edge;
use super::trees::Trees;

const ROOT: u32 = u32::MAX;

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
}

impl Heaviest {
    pub fn reset(&mut self, vertices: usize) {
        self.links.clear();
        self.links.resize(vertices, Link::NONE);
        self.visits.clear();
        self.visits.resize(vertices, (0, ROOT));
        self.trees.reset(vertices);
        self.climbs = 0;
    }

    /// Adds an edge. If that is in the new forest, returns its end that is further from the root.
    #[inline]
    pub fn add(&mut self, edge: Edge, key: u32) -> Option<u32> {
        let mut link = Link { weight: edge.weight, key, parent: ROOT };
        let (side, cut) = match self.trees.join(edge.ends) {
            Some(side) => (side, ROOT),
            None => self.lighter_on_path(edge.ends, &link)?,
        };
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

    /// The lightest link between the ends, if it is lighter than `new`: the end that is under it,
    /// and its vertex.
    #[inline(always)]
    fn lighter_on_path(&mut self, ends: [u32; 2], new: &Link) -> Option<(usize, u32)> {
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
