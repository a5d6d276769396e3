//! The waiting parties of one side, in a k-d tree whose leaves are scanned in SIMD.
//!
//! A small pool is one leaf, and so a plain scan. Those whose patience has run out are skipped
//! until a sweep drops them. The order in which a search meets parties depends on the tree's shape,
//! so callers must not let it decide anything.

use forehedge_runtime::simd::{self, Simd, dispatch};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::leaf::{CAPACITY, Leaf, top_of_tie};
use super::terms::{Party, distance, widest_axis};

/// A rebuild is due after this many searches and insertions, plus some for each party.
const LEAST_USES: usize = 1024;
const USES_A_PARTY: usize = 16;

const USES_A_SWEEP: usize = 64;

/// So that rounding in a square never hides a party that is just within reach.
const SLACK: f64 = 1.0 + 8.0 * f64::EPSILON;

const VACANT: (u32, u32) = (u32::MAX, 0);

/// Names a party for as long as it waits.
pub type Slot = u32;

#[derive(Clone, Copy)]
enum Node {
    Leaf(usize),
    Split { axis: usize, at: f64, children: [u32; 2] },
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Party>", into = "Vec<Party>")]
pub struct Pool {
    parties: Vec<Party>,
    /// The leaf of each slot, and its seat there.
    seats: Vec<(u32, u32)>,
    /// For each slot, the number of insertions before its own.
    turns: Vec<u64>,
    insertions: u64,
    free: Vec<Slot>,
    nodes: Vec<Node>,
    leaves: Vec<Leaf>,
    widest_reach: f64,
    uses: usize,
    /// Made when a party is first sought by id, which only a live session does. Entries stay when
    /// their parties go, until the next rebuild.
    slot_of_id: Option<FxHashMap<u64, Slot>>,
    /// Nodes that a search has yet to enter, each with a squared distance that it is beyond.
    postponed: Vec<(u32, f64)>,
}

impl Pool {
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> &Party {
        &self.parties[slot as usize]
    }

    #[inline(always)]
    pub fn is_vacant(&self, slot: Slot) -> bool {
        self.seats[slot as usize] == VACANT
    }

    /// Every slot is below this.
    pub fn slot_count(&self) -> Slot {
        self.parties.len() as Slot
    }

    /// Also of those who have run out of patience but are not yet dropped.
    fn slots(&self) -> impl Iterator<Item = Slot> {
        self.leaves.iter().flat_map(Leaf::slots).copied()
    }

    #[inline(always)]
    pub fn insert(&mut self, party: &Party, now: f64) -> Slot {
        self.tidy(now);
        let slot = self.free.pop().unwrap_or_else(|| {
            self.parties.push(*party);
            self.seats.push(VACANT);
            self.turns.push(0);
            self.slot_count() - 1
        });
        (self.parties[slot as usize], self.turns[slot as usize]) = (*party, self.insertions);
        self.insertions += 1;
        if let Some(slot_of_id) = &mut self.slot_of_id {
            note_slot(slot_of_id, party.id, slot);
        }
        if party.reach > self.widest_reach {
            self.widest_reach = party.reach;
        }
        let (mut node, mut depth) = (0, 0);
        loop {
            match self.nodes[node] {
                Node::Leaf(leaf) if self.leaves[leaf].has_room() => {
                    self.seats[slot as usize] =
                        (leaf as u32, self.leaves[leaf].push(slot, party) as u32);
                    return slot;
                }
                Node::Leaf(leaf) => {
                    self.overflow(node, leaf, depth, slot, now);
                    return slot;
                }
                Node::Split { axis, at, children } => {
                    node = children[usize::from(party.place[axis] >= at)] as usize;
                    depth += 1;
                }
            }
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, slot: Slot) -> &Party {
        let (leaf, seat) = self.seats[slot as usize];
        let moved = self.leaves[leaf as usize].swap_remove(seat as usize);
        self.seats[moved as usize] = (leaf, seat);
        self.seats[slot as usize] = VACANT;
        self.free.push(slot);
        self.get(slot)
    }

    pub fn remove_id(&mut self, id: u64) {
        if self.slot_of_id.is_none() {
            self.slot_of_id = Some(self.slots().map(|slot| (self.get(slot).id, slot)).collect());
        }
        if let Some(slot) = self.slot_of_id.as_mut().and_then(|slots| slots.remove(&id))
            && !self.is_vacant(slot)
            && self.get(slot).id == id
        {
            self.remove(slot);
        }
    }

    /// Calls `visit(slot, party, distance)` for those present at `now` who may be in reach.
    #[inline(always)]
    pub fn each_near(&mut self, from: &Party, now: f64, mut visit: impl FnMut(Slot, &Party, f64)) {
        dispatch!(simd::level(), simd => {
            let mut walk = self.walk(from, now);
            while let Some(leaf) = self.next_leaf(&mut walk, from) {
                self.leaves[leaf].each_up_to(simd, (&from.place, now), walk.limit, |slot, square| {
                    visit(slot, &self.parties[slot as usize], square.sqrt())
                });
            }
        })
    }

    /// The nearest party that `allows(party, distance)`, and of equally near ones the first
    /// inserted.
    #[inline(always)]
    pub fn nearest<S: Simd>(
        &mut self,
        simd: S,
        from: &Party,
        now: f64,
        allows: impl Fn(&Party, f64) -> bool,
    ) -> Option<(Slot, f64)> {
        let (mut walk, mut best) = (self.walk(from, now), None);
        while let Some(leaf) = self.next_leaf(&mut walk, from) {
            let (leaf, limit) = (&self.leaves[leaf], walk.limit);
            let mut consider = |slot: Slot, square: f64| {
                let party = &self.parties[slot as usize];
                let (distance, square) = (distance(&party.place, &from.place), top_of_tie(square));
                let is_allowed = allows(party, distance);
                let beats = |(other, _): (Slot, f64)| {
                    (square, self.turns[slot as usize]) < (walk.limit, self.turns[other as usize])
                };
                if is_allowed && best.is_none_or(beats) {
                    (best, walk.limit) = (Some((slot, distance)), square);
                }
                is_allowed
            };
            // Most often the nearest will do, and then the others need no look.
            let (nearest, least) = leaf.nearest(simd, &from.place, now);
            if least <= limit && !consider(nearest, least) {
                leaf.each_up_to(simd, (&from.place, now), limit, |slot, square| {
                    _ = consider(slot, square)
                });
            }
        }
        best
    }

    #[inline(always)]
    fn walk(&mut self, from: &Party, now: f64) -> Walk {
        self.tidy(now);
        let reach = if from.reach < self.widest_reach { from.reach } else { self.widest_reach };
        Walk { limit: reach * reach * SLACK, has_begun: false }
    }

    /// The next leaf that may hold someone within the walk's limit, nearer ones first.
    #[inline(always)]
    fn next_leaf(&mut self, walk: &mut Walk, from: &Party) -> Option<usize> {
        let mut node = 0;
        if std::mem::replace(&mut walk.has_begun, true) {
            node = std::iter::from_fn(|| self.postponed.pop()).find(|next| next.1 <= walk.limit)?.0;
        }
        loop {
            match self.nodes[node as usize] {
                Node::Leaf(leaf) => return Some(leaf),
                Node::Split { axis, at, children } => {
                    let gap = from.place[axis] - at;
                    self.postponed.push((children[usize::from(gap < 0.0)], gap * gap));
                    node = children[usize::from(gap >= 0.0)];
                }
            }
        }
    }

    #[inline(always)]
    fn tidy(&mut self, now: f64) {
        self.uses += 1;
        if self.uses % USES_A_SWEEP == 1 {
            self.sweep(now);
        }
    }

    /// Drops those who have left from the next leaf in turn, or rebuilds the tree if that is due.
    #[inline(never)]
    fn sweep(&mut self, now: f64) {
        let len = self.parties.len() - self.free.len();
        if self.uses > LEAST_USES + USES_A_PARTY * len || self.nodes.is_empty() {
            return self.rebuild(now);
        }
        let leaf = self.uses / USES_A_SWEEP % self.leaves.len();
        // From the last seat down, since each removal moves the last party.
        for first in (0..self.leaves[leaf].slots().len()).step_by(64).rev() {
            let mut seats =
                dispatch!(simd::level(), simd => self.leaves[leaf].expired(simd, first, now));
            while let Some(seat) = seats.checked_ilog2() {
                seats ^= 1 << seat;
                self.remove(self.leaves[leaf].slots()[first + seat as usize]);
            }
        }
    }

    #[cold]
    fn overflow(&mut self, node: usize, leaf: usize, depth: u32, slot: Slot, now: f64) {
        let mut slots = self.leaves[leaf].slots().to_vec();
        self.drop_expired(&mut slots, now);
        slots.push(slot);
        self.build(node, leaf, &mut slots);
        // Arrivals in order of position would otherwise grow the tree into a chain.
        if depth > 16 + 4 * self.leaves.len().ilog2() {
            self.rebuild(now);
        }
    }

    #[cold]
    fn rebuild(&mut self, now: f64) {
        let mut slots: Vec<Slot> = self.slots().collect();
        self.drop_expired(&mut slots, now);
        self.widest_reach = slots.iter().map(|&slot| self.get(slot).reach).fold(0.0, f64::max);
        (self.uses, self.slot_of_id) = (1, None);
        self.nodes = vec![Node::Leaf(0)];
        self.leaves.resize_with(1, || Leaf::EMPTY);
        self.build(0, 0, &mut slots);
    }

    fn drop_expired(&mut self, slots: &mut Vec<Slot>, now: f64) {
        for slot in slots.extract_if(.., |slot| self.parties[*slot as usize].until <= now) {
            self.seats[slot as usize] = VACANT;
            self.free.push(slot);
        }
    }

    /// Makes `node` a subtree of `slots`, whose first leaf is `leaf`.
    fn build(&mut self, node: usize, leaf: usize, slots: &mut [Slot]) {
        if slots.len() <= CAPACITY * 3 / 4 {
            self.nodes[node] = Node::Leaf(leaf);
            self.leaves[leaf].clear();
            slots.sort_unstable_by_key(|&slot| self.turns[slot as usize]);
            for &slot in &*slots {
                let seat = self.leaves[leaf].push(slot, &self.parties[slot as usize]);
                self.seats[slot as usize] = (leaf as u32, seat as u32);
            }
            return;
        }
        let axis = widest_axis(slots.len(), |at| self.get(slots[at]).place);
        let along = |slot: Slot| self.get(slot).place[axis];
        let half = slots.len() / 2;
        let at =
            along(*slots.select_nth_unstable_by(half, |&a, &b| along(a).total_cmp(&along(b))).1);
        let (lower, upper_leaf) = (self.nodes.len(), self.leaves.len());
        self.nodes.extend([Node::Leaf(leaf), Node::Leaf(upper_leaf)]);
        self.leaves.push(Leaf::EMPTY);
        self.nodes[node] = Node::Split { axis, at, children: [lower as u32, lower as u32 + 1] };
        self.build(lower, leaf, &mut slots[..half]);
        self.build(lower + 1, upper_leaf, &mut slots[half..]);
    }
}

/// Out of line, since a simulation never comes here.
#[cold]
#[inline(never)]
fn note_slot(slot_of_id: &mut FxHashMap<u64, Slot>, id: u64, slot: Slot) {
    slot_of_id.insert(id, slot);
}

/// A search in progress, up to a squared distance that it may lower.
struct Walk {
    limit: f64,
    has_begun: bool,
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
        let mut slots: Vec<Slot> = pool.slots().collect();
        slots.sort_unstable_by_key(|&slot| pool.turns[slot as usize]);
        slots.into_iter().map(|slot| *pool.get(slot)).collect()
    }
}
