//! The network simplex method for least-cost flows, with arcs that can be added as it runs.
//!
//! A basis is a spanning tree under a root that takes up any imbalance. The tree is kept strongly
//! feasible (Cunningham, 1976): every node can send more flow to the root along it, which rules
//! out cycling. Entering arcs are found block by block (Grigoriadis, 1986).

use forehedge_runtime::{Result, Stop};

use crate::matching::NONE;
use crate::task::largest_size;
use crate::tree::{Link, Tree};

const PIVOTS_BETWEEN_CHECKS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Arc {
    pub tail: u32,
    pub head: u32,
    pub cost: f64,
    pub capacity: f64,
    pub flow: f64,
    /// +1 if its flow could rise from 0, −1 if it could fall from capacity, 0 in the tree.
    freedom: f64,
}

pub struct Network {
    /// The first ones join each node to the root, in the order of the nodes.
    arcs: Vec<Arc>,
    tree: Tree,
    /// The largest size of a potential when last looked at, which sets the scale of rounding.
    scale: f64,
    next_to_price: usize,
    /// Whether all costs are whole, so that no rounding needs allowing for.
    is_whole: bool,
}

impl Network {
    /// Each node starts by sending its supply to the root, or taking its demand (a negative supply)
    /// from there, at no cost.
    pub fn new(supplies: &[f64], is_whole: bool) -> Self {
        let mut network =
            Self { arcs: Vec::new(), tree: Tree::star(0), scale: 0.0, next_to_price: 0, is_whole };
        network.restart(supplies);
        network
    }

    /// Begins another problem, as [`new`](Self::new) does, in the same memory.
    pub fn restart(&mut self, supplies: &[f64]) {
        let root = supplies.len() as u32;
        self.arcs.clear();
        self.arcs.extend((0..).zip(supplies).map(|(node, &supply)| {
            let (tail, head) = if supply >= 0.0 { (node, root) } else { (root, node) };
            Arc { tail, head, cost: 0.0, capacity: f64::INFINITY, flow: supply.abs(), freedom: 0.0 }
        }));
        (self.tree, self.scale, self.next_to_price) = (Tree::star(supplies.len()), 0.0, 0);
    }

    /// Sets the cost of the arcs between `nodes` and the root.
    pub fn set_root_costs(&mut self, nodes: &[usize], cost: f64) {
        for &node in nodes {
            self.arcs[node].cost = cost;
            if self.arcs[node].freedom == 0.0 {
                self.tree.set_step(node as u32, self.link_by(node, node as u32).step);
            }
        }
    }

    /// Makes the arcs that the nodes began with dearer than any path of the added ones, so that they
    /// keep flow only if there is no other way. Call it after the last [`add_arc`](Self::add_arc).
    pub fn forbid_root_arcs(&mut self) {
        let nodes = self.tree.root() as usize;
        let dearest = self.arcs[nodes..].iter().map(|arc| arc.cost.abs()).fold(0.0, f64::max);
        let cost = if dearest > 0.0 { dearest * (nodes + 1) as f64 } else { 1.0 };
        (0..nodes).for_each(|node| self.set_root_costs(&[node], cost));
    }

    /// Puts the arc `index` in the first tree, in place of its tail's own arc, if that changes no
    /// flow. A good guess saves pivots. Its head must not hang from its tail.
    pub fn guess(&mut self, index: usize) {
        let Arc { tail, capacity, .. } = self.arcs[index];
        let is_unused = |own: &Arc| own.freedom == 0.0 && own.flow == 0.0;
        if tail != self.tree.root() && capacity > 0.0 && is_unused(&self.arcs[tail as usize]) {
            (self.arcs[tail as usize].freedom, self.arcs[index].freedom) = (1.0, 0.0);
            self.tree.rehang(tail, tail, self.link_by(index, tail));
        }
    }

    /// `capacity` must be positive. The root is the node after the last.
    #[inline]
    pub fn add_arc(&mut self, tail: usize, head: usize, cost: f64, capacity: f64) {
        self.arcs.push(Arc {
            tail: tail as u32,
            head: head as u32,
            cost,
            capacity,
            flow: 0.0,
            freedom: 1.0,
        });
    }

    pub fn arcs(&self) -> &[Arc] {
        &self.arcs
    }

    /// An arc's reduced cost is its cost, plus its tail's potential, less its head's.
    pub fn potentials(&self) -> Vec<f64> {
        (0..self.tree.root()).map(|node| self.tree.potential(node)).collect()
    }

    /// Whether costs are whole, and small enough that nothing was rounded.
    pub fn is_exact(&self) -> bool {
        self.is_whole && self.scale < (1u64 << 51) as f64
    }

    /// A reduced cost no further below 0 than this may be rounding.
    pub fn tolerance(&self) -> f64 {
        let roundings = 8.0 + f64::from(self.tree.root()).sqrt();
        if self.is_exact() { 0.5 } else { roundings * f64::EPSILON * self.scale }
    }

    /// Pivots until no arc can lower the cost. No cycle of unlimited capacity may have negative cost.
    pub fn optimise(&mut self, stop: &Stop) -> Result<()> {
        // Measuring the scale passes every node, so it is done once for about as many pivots.
        let pivots_a_round = (self.tree.root() as usize / 4).max(PIVOTS_BETWEEN_CHECKS);
        loop {
            self.scale = largest_size(&self.potentials());
            let tolerance = self.tolerance();
            for pivots in 0..pivots_a_round {
                match self.entering_arc(tolerance) {
                    Some(entering) => self.pivot(entering),
                    None if pivots == 0 => return Ok(()),
                    None => break,
                }
                if pivots % PIVOTS_BETWEEN_CHECKS == 0 {
                    stop.check()?;
                }
            }
        }
    }

    /// The most promising arc in the next block that has any.
    fn entering_arc(&mut self, tolerance: f64) -> Option<usize> {
        let block = (self.arcs.len().isqrt() / 3).max(16);
        let (mut best, mut best_gain) = (None, -tolerance);
        let mut priced = 0;
        while best.is_none() && priced < self.arcs.len() {
            let start = self.next_to_price;
            let end = (start + block).min(self.arcs.len());
            for (index, arc) in (start..).zip(&self.arcs[start..end]) {
                let gain = arc.freedom
                    * (arc.cost + self.tree.potential(arc.tail) - self.tree.potential(arc.head));
                (best, best_gain) =
                    if gain < best_gain { (Some(index), gain) } else { (best, best_gain) };
            }
            priced += end - start;
            self.next_to_price = end % self.arcs.len();
        }
        best
    }

    /// Pushes as much as possible round the cycle that `entering` closes.
    fn pivot(&mut self, entering: usize) {
        let Arc { tail, head, capacity, freedom, .. } = self.arcs[entering];
        // Flow goes down the tree to `from`, across, and up from `to`.
        let (from, to) = if freedom > 0.0 { (tail, head) } else { (head, tail) };
        let (mut down, mut up) = ((f64::INFINITY, NONE), (f64::INFINITY, NONE));
        let (mut left, mut right) = (from, to);
        // Of the tightest arcs, the last one in the direction of flow from the apex must leave.
        while left != right {
            if self.tree.depth(left) > self.tree.depth(right) {
                let spare = self.spare(left, false);
                down = if spare < down.0 { (spare, left) } else { down };
                left = self.tree.link(left).parent;
            } else {
                let spare = self.spare(right, true);
                up = if spare <= up.0 { (spare, right) } else { up };
                right = self.tree.link(right).parent;
            }
        }
        let amount = down.0.min(capacity).min(up.0);
        if amount > 0.0 {
            self.push(from, left, -amount);
            self.push(to, left, amount);
            self.arcs[entering].flow += freedom * amount;
        }
        let (cut, inside) = match () {
            () if up.0 == amount => (up.1, to),
            () if capacity == amount => return self.rest_at_bound(entering),
            () => (down.1, from),
        };
        self.rest_at_bound(self.tree.link(cut).arc as usize);
        self.arcs[entering].freedom = 0.0;
        self.tree.rehang(cut, inside, self.link_by(entering, inside));
    }

    /// How much more can go between `node` and its parent, upwards or downwards.
    #[inline]
    fn spare(&self, node: u32, upwards: bool) -> f64 {
        let arc = &self.arcs[self.tree.link(node).arc as usize];
        if (arc.tail == node) == upwards { (arc.capacity - arc.flow).max(0.0) } else { arc.flow }
    }

    /// Sends `amount` from `node` up to its ancestor `apex`.
    fn push(&mut self, mut node: u32, apex: u32, amount: f64) {
        while node != apex {
            let arc = &mut self.arcs[self.tree.link(node).arc as usize];
            arc.flow += if arc.tail == node { amount } else { -amount };
            node = self.tree.link(node).parent;
        }
    }

    fn rest_at_bound(&mut self, index: usize) {
        let arc = &mut self.arcs[index];
        (arc.flow, arc.freedom) =
            if arc.flow > arc.capacity / 2.0 { (arc.capacity, -1.0) } else { (0.0, 1.0) };
    }

    /// How `child` would hang by the arc `index`.
    fn link_by(&self, index: usize, child: u32) -> Link {
        let Arc { tail, head, cost, .. } = self.arcs[index];
        let (parent, step) = if head == child { (tail, cost) } else { (head, -cost) };
        Link { parent, arc: index as u32, step }
    }
}
