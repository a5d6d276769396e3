//! The waiting parties of one side, in a k-d tree whose leaves are scanned in SIMD.
//!
//! A small pool is one leaf, and so a plain scan. Those whose patience has run out are skipped, and
//! dropped when the tree is next rebuilt. The order in which a search meets parties depends on the
//! tree's shape, so callers must not let it decide anything.

use forehedge_runtime::simd::{self, *};
use serde::{Deserialize, Serialize};

use super::terms::{Party, Place};

const LEAF: usize = 64;

/// A rebuild is due after this many searches and insertions, plus a few for each party.
const LEAST_USES: usize = 512;

/// So that rounding in a square never hides a party that is just within reach.
const SLACK: f64 = 1.0 + 8.0 * f64::EPSILON;

/// Names a party for as long as it waits.
pub type Slot = u32;

#[derive(Clone)]
#[repr(C, align(64))]
struct Leaf {
    coordinates: [[f64; LEAF]; 3],
    /// −∞ past `len`.
    until: [f64; LEAF],
    slots: [Slot; LEAF],
    len: usize,
}

#[derive(Clone, Copy)]
enum Node {
    Leaf(usize),
    Split { axis: usize, at: f64, children: [u32; 2] },
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Party>", into = "Vec<Party>")]
pub struct Pool {
    parties: Vec<Party>,
    /// The leaf and the lane of each slot.
    seats: Vec<(u32, u32)>,
    free: Vec<Slot>,
    nodes: Vec<Node>,
    leaves: Vec<Leaf>,
    widest_reach: f64,
    uses: usize,
    /// Nodes that a search has yet to enter, each with a squared distance that it is beyond.
    postponed: Vec<(u32, f64)>,
}

impl Pool {
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> &Party {
        &self.parties[slot as usize]
    }

    /// Every slot is below this.
    pub fn slot_count(&self) -> Slot {
        self.parties.len() as Slot
    }

    fn len(&self) -> usize {
        self.parties.len() - self.free.len()
    }

    /// Also of those who have run out of patience but are not yet dropped.
    fn slots(&self) -> impl Iterator<Item = Slot> {
        self.leaves.iter().flat_map(|leaf| &leaf.slots[..leaf.len]).copied()
    }

    #[inline]
    pub fn insert(&mut self, party: &Party, now: f64) -> Slot {
        self.tidy(now);
        let slot = self.free.pop().unwrap_or(self.parties.len() as Slot);
        match self.parties.get_mut(slot as usize) {
            Some(vacant) => *vacant = *party,
            None => {
                self.parties.push(*party);
                self.seats.push((0, 0));
            }
        }
        self.widest_reach = self.widest_reach.max(party.reach);
        let (mut node, mut depth) = (0, 0);
        let leaf = loop {
            match self.nodes[node] {
                Node::Leaf(leaf) => break leaf,
                Node::Split { axis, at, children } => {
                    node = children[usize::from(party.place[axis] >= at)] as usize;
                    depth += 1;
                }
            }
        };
        if self.leaves[leaf].len < LEAF {
            self.seat(leaf, slot);
            return slot;
        }
        let mut slots = self.leaves[leaf].slots.to_vec();
        self.drop_expired(&mut slots, now);
        slots.push(slot);
        self.build(node, leaf, &mut slots);
        // Arrivals in order of position would otherwise grow the tree into a chain.
        if depth > 16 + 4 * self.leaves.len().ilog2() {
            self.rebuild(now);
        }
        slot
    }

    #[inline]
    pub fn remove(&mut self, slot: Slot) -> &Party {
        let (index, lane) = self.seats[slot as usize];
        let leaf = &mut self.leaves[index as usize];
        leaf.len -= 1;
        let (gap, last) = (lane as usize, leaf.len);
        leaf.coordinates.iter_mut().for_each(|axis| axis[gap] = axis[last]);
        (leaf.until[gap], leaf.slots[gap]) = (leaf.until[last], leaf.slots[last]);
        leaf.until[last] = f64::NEG_INFINITY;
        self.seats[leaf.slots[gap] as usize] = (index, lane);
        self.free.push(slot);
        self.get(slot)
    }

    pub fn remove_id(&mut self, id: u64) {
        let slot = self.slots().find(|&slot| self.get(slot).id == id);
        if let Some(slot) = slot {
            self.remove(slot);
        }
    }

    /// Calls `visit(slot, party, distance)` for those present at `now` who may be in reach.
    #[inline]
    pub fn each_near(&mut self, from: &Party, now: f64, mut visit: impl FnMut(Slot, &Party, f64)) {
        self.search::<false>(from, now, |slot, party, square, _| visit(slot, party, square.sqrt()));
    }

    /// The nearest party that `allows(party, distance)`, and of equally near ones the lowest id.
    #[inline]
    pub fn nearest(
        &mut self,
        from: &Party,
        now: f64,
        allows: impl Fn(&Party, f64) -> bool,
    ) -> Option<Slot> {
        let (mut best, mut best_id) = (None, u64::MAX);
        self.search::<true>(from, now, |slot, party, square, limit| {
            if (square, party.id) < (*limit, best_id) && allows(party, square.sqrt()) {
                (best, best_id, *limit) = (Some(slot), party.id, square);
            }
        });
        best
    }

    /// Visits parties up to a limit on the squared distance, which `visit` may lower.
    #[inline(always)]
    fn search<const NEAREST_FIRST: bool>(
        &mut self,
        from: &Party,
        now: f64,
        mut visit: impl FnMut(Slot, &Party, f64, &mut f64),
    ) {
        self.tidy(now);
        let reach = from.reach.min(self.widest_reach);
        let mut limit = reach * reach * SLACK;
        let Self { parties, nodes, leaves, postponed, .. } = self;
        dispatch!(simd::level(), simd => {
            let mut squares = [0.0; LEAF];
            let mut next = Some((0, 0.0));
            while let Some((node, beyond)) = next.take().or_else(|| postponed.pop()) {
                match nodes[node as usize] {
                    _ if beyond > limit => {}
                    Node::Split { axis, at, children } => {
                        let gap = from.place[axis] - at;
                        postponed.push((children[usize::from(gap < 0.0)], gap * gap));
                        next = Some((children[usize::from(gap >= 0.0)], beyond));
                    }
                    Node::Leaf(leaf) => {
                        let leaf = &leaves[leaf];
                        let least = leaf.measure(simd, &from.place, now, &mut squares);
                        let mut seen = 0;
                        // Most often the nearest will do, and then the others need no visit.
                        let mut up_to = if NEAREST_FIRST { least } else { limit };
                        while least <= limit {
                            let mut lanes = leaf.lanes_up_to(simd, &squares, up_to) & !seen;
                            seen |= lanes;
                            while lanes != 0 {
                                let lane = lanes.trailing_zeros() as usize;
                                lanes &= lanes - 1;
                                let slot = leaf.slots[lane];
                                visit(slot, &parties[slot as usize], squares[lane], &mut limit);
                            }
                            if limit <= up_to {
                                break;
                            }
                            up_to = limit;
                        }
                    }
                }
            }
        })
    }

    #[inline(always)]
    fn tidy(&mut self, now: f64) {
        self.uses += 1;
        if self.uses > LEAST_USES + 8 * self.len() || self.nodes.is_empty() {
            self.rebuild(now);
        }
    }

    #[cold]
    fn rebuild(&mut self, now: f64) {
        let mut slots: Vec<Slot> = self.slots().collect();
        self.drop_expired(&mut slots, now);
        self.widest_reach = slots.iter().map(|&slot| self.get(slot).reach).fold(0.0, f64::max);
        self.uses = 0;
        self.nodes.clear();
        self.leaves.clear();
        let (node, leaf) = self.add_leaf();
        self.build(node, leaf, &mut slots);
    }

    fn drop_expired(&mut self, slots: &mut Vec<Slot>, now: f64) {
        let has_left = |slot: &mut Slot| self.parties[*slot as usize].until <= now;
        self.free.extend(slots.extract_if(.., has_left));
    }

    fn add_leaf(&mut self) -> (usize, usize) {
        self.nodes.push(Node::Leaf(self.leaves.len()));
        self.leaves.push(Leaf::EMPTY);
        (self.nodes.len() - 1, self.leaves.len() - 1)
    }

    /// Makes `node` a subtree of `slots`, whose first leaf is `leaf`.
    fn build(&mut self, node: usize, leaf: usize, slots: &mut [Slot]) {
        if slots.len() <= LEAF * 3 / 4 {
            (self.nodes[node], self.leaves[leaf]) = (Node::Leaf(leaf), Leaf::EMPTY);
            slots.iter().for_each(|&slot| self.seat(leaf, slot));
            return;
        }
        let (mut low, mut high) = ([f64::MAX; 3], [f64::MIN; 3]);
        for place in slots.iter().map(|&slot| self.get(slot).place) {
            low = std::array::from_fn(|axis| low[axis].min(place[axis]));
            high = std::array::from_fn(|axis| high[axis].max(place[axis]));
        }
        let width = |axis: usize| high[axis] - low[axis];
        let axis = (0..3).max_by(|&a, &b| width(a).total_cmp(&width(b))).unwrap_or(0);
        let along = |slot: Slot| self.get(slot).place[axis];
        let half = slots.len() / 2;
        let at =
            along(*slots.select_nth_unstable_by(half, |&a, &b| along(a).total_cmp(&along(b))).1);
        let (upper, upper_leaf) = self.add_leaf();
        let lower = self.nodes.len();
        self.nodes.push(Node::Leaf(leaf));
        self.nodes[node] = Node::Split { axis, at, children: [lower as u32, upper as u32] };
        self.build(lower, leaf, &mut slots[..half]);
        self.build(upper, upper_leaf, &mut slots[half..]);
    }

    #[inline(always)]
    fn seat(&mut self, index: usize, slot: Slot) {
        let (leaf, party) = (&mut self.leaves[index], &self.parties[slot as usize]);
        let lane = leaf.len;
        (0..3).for_each(|axis| leaf.coordinates[axis][lane] = party.place[axis]);
        (leaf.until[lane], leaf.slots[lane]) = (party.until, slot);
        leaf.len += 1;
        self.seats[slot as usize] = (index as u32, lane as u32);
    }
}

impl Leaf {
    const EMPTY: Self = Self {
        coordinates: [[0.0; LEAF]; 3],
        until: [f64::NEG_INFINITY; LEAF],
        slots: [0; LEAF],
        len: 0,
    };

    /// Writes each squared distance, or ∞ for one who is not present, and returns the least.
    #[inline(always)]
    fn measure<S: Simd>(&self, simd: S, from: &Place, now: f64, squares: &mut [f64; LEAF]) -> f64 {
        let absent = f64x8::splat(simd, f64::INFINITY);
        let mut least = absent;
        for start in (0..LEAF).step_by(LANES) {
            let load = |row: &[f64; LEAF]| f64x8::from_slice(simd, &row[start..start + LANES]);
            let x = load(&self.coordinates[0]) - from[0];
            let y = load(&self.coordinates[1]) - from[1];
            let z = load(&self.coordinates[2]) - from[2];
            let square = load(&self.until).simd_gt(now).select(x * x + y * y + z * z, absent);
            squares[start..start + LANES].copy_from_slice(&square.to_array());
            least = least.min(square);
        }
        least.reduce_min()
    }

    #[inline(always)]
    fn lanes_up_to<S: Simd>(&self, simd: S, squares: &[f64; LEAF], limit: f64) -> u64 {
        let mut lanes = 0;
        for start in (0..LEAF).step_by(LANES) {
            let square = f64x8::from_slice(simd, &squares[start..start + LANES]);
            lanes |= square.simd_le(limit).to_bitmask() << start;
        }
        lanes
    }
}

impl From<Vec<Party>> for Pool {
    fn from(parties: Vec<Party>) -> Self {
        let mut pool = Self::default();
        for party in &parties {
            pool.insert(party, f64::NEG_INFINITY);
        }
        pool
    }
}

impl From<Pool> for Vec<Party> {
    fn from(pool: Pool) -> Self {
        pool.slots().map(|slot| *pool.get(slot)).collect()
    }
}
