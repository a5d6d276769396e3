//! The edges of one trial that can ever be in its heaviest forest so far, once the early ones came.
//!
//! An edge whose ends are connected by heavier early edges never is. So one run of Kruskal's
//! algorithm on the early edges finds their forest and, on the way, the late edges that matter. In
//! random order there are about as many of those as vertices, if half the edges are early.

use std::cmp::Reverse;

use super::Edge;
use super::ranked::Ranked;
use super::rule::tie_key;

/// Edges are sifted in batches, with no branch to mispredict. The few that would have failed later
/// in their batch do no harm.
fn batch_len(vertices: usize) -> usize {
    12 + vertices / 8
}

/// The way from a vertex to its parent. Each tree is rooted at its lowest vertex.
#[derive(Clone, Copy, Default)]
pub(super) struct Link {
    pub child: u32,
    pub parent: u32,
    pub contender: u32,
}

/// The links at a vertex. Exclusive ors stand in for lists, since they name the last one left.
#[derive(Clone, Copy, Default)]
struct Junction {
    count: u32,
    neighbours: u32,
    contenders: u32,
}

impl Junction {
    #[inline(always)]
    fn toggle(&mut self, change: i32, neighbour: u32, contender: u32) {
        self.count = self.count.wrapping_add_signed(change);
        self.neighbours ^= neighbour;
        self.contenders ^= contender;
    }
}

/// Which vertices are connected. Unlike in [`Trees`](super::trees::Trees), asking takes no loop.
#[derive(Default)]
struct Components {
    names: Vec<u32>,
    /// By name.
    sizes: Vec<u32>,
    /// Each component is a ring.
    next: Vec<u32>,
}

impl Components {
    fn reset(&mut self, vertices: usize) {
        for list in [&mut self.names, &mut self.next] {
            list.clear();
            list.extend(0..vertices as u32);
        }
        self.sizes.clear();
        self.sizes.resize(vertices, 1);
    }

    /// Returns whether they were apart.
    #[inline(always)]
    fn join(&mut self, ends: [u32; 2]) -> bool {
        let (names, sizes, next) = (&mut self.names[..], &mut self.sizes[..], &mut self.next[..]);
        let [a, b] = ends.map(|end| names[end as usize] as usize);
        if a == b {
            return false;
        }
        let large = std::hint::select_unpredictable(sizes[a] < sizes[b], b, a);
        let (small, mut vertex) = (a ^ b ^ large, a ^ b ^ large);
        for _ in 0..sizes[small] {
            (names[vertex], vertex) = (large as u32, next[vertex] as usize);
        }
        sizes[large] += sizes[small];
        next.swap(small, large);
        true
    }
}

/// What one trial and one rule make of a graph.
#[derive(Clone, Copy)]
pub(super) struct Arrivals<'a> {
    pub ranked: &'a Ranked,
    /// By rank.
    pub positions: &'a [u32],
    /// The position of the first late edge.
    pub switched: usize,
    pub seed: u64,
}

/// A contender is known by its place in `ranks`, so a later one is lighter.
#[derive(Default)]
pub(super) struct Contenders {
    pub ranks: Vec<u32>,
    /// The heaviest forest of the early edges, with each parent's own link before its children's.
    pub links: Vec<Link>,
    /// In increasing order.
    pub roots: Vec<u32>,
    /// In order of arrival.
    pub late: Vec<u32>,
    components: Components,
    junctions: Vec<Junction>,
    /// A set of positions as bits, and the contender at each.
    arrived: Vec<u64>,
    at_position: Vec<u32>,
    spare: Vec<u32>,
}

/// Appends those of `entries` that are kept, with no branch to mispredict.
#[inline(always)]
fn sift(list: &mut Vec<u32>, entries: std::ops::Range<usize>, keep: impl Fn(usize) -> bool) {
    let mut count = list.len();
    list.resize(count + entries.len(), 0);
    let room = &mut list[..];
    for entry in entries {
        room[count] = entry as u32;
        count += usize::from(keep(entry));
    }
    list.truncate(count);
}

impl Contenders {
    #[inline(always)]
    pub fn find(&mut self, vertices: usize, arrivals: Arrivals) {
        self.grow_forest(vertices, arrivals);
        self.root_forest(vertices);
        self.order_late(arrivals);
    }

    #[inline(always)]
    fn grow_forest(&mut self, vertices: usize, arrivals: Arrivals) {
        let Arrivals { ranked, positions, switched, seed } = arrivals;
        let edges = &ranked.edges[..ranked.counting];
        self.components.reset(vertices);
        self.junctions.clear();
        self.junctions.resize(vertices, Junction::default());
        self.ranks.clear();
        let (mut start, mut trees) = (0, vertices);
        while start < edges.len() && trees > 1 {
            let (mut end, first) = (edges.len().min(start + batch_len(vertices)), self.ranks.len());
            // A batch never ends between equal weights.
            while ranked.has_ties && end < edges.len() && edges[end].weight == edges[end - 1].weight
            {
                end += 1;
            }
            let name =
                |rank: usize, end: usize| self.components.names[edges[rank].ends[end] as usize];
            sift(&mut self.ranks, start..end, |rank| name(rank, 0) != name(rank, 1));
            if ranked.has_ties {
                break_ties(&mut self.ranks[first..], edges, positions, seed);
            }
            let is_early = |at: usize| (positions[self.ranks[at] as usize] as usize) < switched;
            self.spare.clear();
            sift(&mut self.spare, first..self.ranks.len(), is_early);
            for &contender in &self.spare {
                let [a, b] = edges[self.ranks[contender as usize] as usize].ends;
                if self.components.join([a, b]) {
                    self.junctions[a as usize].toggle(1, b, contender);
                    self.junctions[b as usize].toggle(1, a, contender);
                    trees -= 1;
                }
            }
            start = end;
        }
    }

    /// Plucks leaves until only the roots are left.
    #[inline(always)]
    fn root_forest(&mut self, vertices: usize) {
        let (Components { names, sizes, .. }, junctions) =
            (&mut self.components, &mut self.junctions[..]);
        self.roots.clear();
        for (vertex, &name) in names.iter().enumerate() {
            if std::mem::take(&mut sizes[name as usize]) > 0 {
                self.roots.push(vertex as u32);
                // So that it never counts as a leaf.
                junctions[vertex].count += 2;
            }
        }
        self.spare.clear();
        sift(&mut self.spare, 0..vertices, |vertex| junctions[vertex].count == 1);
        let mut found = self.spare.len();
        self.spare.resize(vertices, 0);
        self.links.resize(vertices - self.roots.len(), Link::default());
        let leaves = &mut self.spare[..];
        for (turn, link) in self.links.iter_mut().rev().enumerate() {
            let child = leaves[turn];
            let Junction { neighbours: parent, contenders: contender, .. } =
                junctions[child as usize];
            *link = Link { child, parent, contender };
            let above = &mut junctions[parent as usize];
            above.toggle(-1, child, contender);
            leaves[found] = parent;
            found += usize::from(above.count == 1);
        }
    }

    #[inline(always)]
    fn order_late(&mut self, Arrivals { positions, switched, .. }: Arrivals) {
        self.arrived.clear();
        self.arrived.resize(positions.len().div_ceil(64), 0);
        self.at_position.resize(positions.len(), 0);
        let (arrived, at_position) = (&mut self.arrived[..], &mut self.at_position[..]);
        for (contender, &rank) in (0..).zip(&self.ranks) {
            let position = positions[rank as usize] as usize;
            arrived[position / 64] |= u64::from(position >= switched) << (position % 64);
            at_position[position] = contender;
        }
        self.late.clear();
        for (word, mut bits) in arrived.iter().copied().enumerate().skip(switched / 64) {
            while bits != 0 {
                self.late.push(at_position[word * 64 + bits.trailing_zeros() as usize]);
                bits &= bits - 1;
            }
        }
    }
}

fn break_ties(ranks: &mut [u32], edges: &[Edge], positions: &[u32], seed: u64) {
    for tied in ranks.chunk_by_mut(|&a, &b| edges[a as usize].weight == edges[b as usize].weight) {
        tied.sort_by_cached_key(|&rank| {
            let position = positions[rank as usize];
            (Reverse(tie_key(seed, position as usize)), position)
        });
    }
}
