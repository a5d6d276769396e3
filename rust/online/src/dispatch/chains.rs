//! The matching of greatest revenue in a batch, without listing its pairs.
//!
//! The last batch left no allowed pair, so among those who were waiting the empty matching is
//! optimal. Each new arrival, of either side, then joins by one shortest augmenting path: a chain
//! in which it takes someone's partner, who takes another's, until the last takes a free party or
//! goes without. Free parties have price 0, so only the best of them matters to each link, and the
//! pool finds that one. The work depends on the new arrivals, and hardly on the crowd that waits.

use forehedge_runtime::simd::{self, *};

use super::pool::{Pool, Slot};
use super::scale::Scale;
use super::terms::{Party, Side, Terms};

const NOBODY: usize = usize::MAX;

/// Keeps its memory from batch to batch.
#[derive(Default)]
pub struct Chains {
    /// Requests, then workers.
    members: [Members; 2],
    /// For each member of the other side: the length of the shortest chain to it so far, or NaN
    /// once that is final; and the member through which that chain comes.
    lengths: Vec<([f64; LANES], [f64; LANES])>,
    closed: Vec<(usize, f64)>,
}

/// Those of one side who were matched at some point in this batch.
#[derive(Default)]
struct Members {
    each: Vec<Member>,
    vectors: Vec<Lanes>,
}

struct Member {
    party: Party,
    partner: usize,
    /// The best free party when last asked. Free parties only get fewer, so its weight is a bound.
    first_choice: Choice,
}

#[derive(Clone, Copy)]
struct Choice {
    slot: Option<Slot>,
    weight: f64,
}

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Lanes {
    coordinates: [[f64; LANES]; 3],
    /// Negative in a lane that holds nobody who is matched.
    reach: [f64; LANES],
    value: [f64; LANES],
    price: [f64; LANES],
}

/// What is fixed during one batch.
#[derive(Clone, Copy)]
struct Weights<'a> {
    terms: &'a Terms,
    tie_break: f64,
    /// Whether the best free party is the nearest.
    is_even: bool,
    now: f64,
}

impl Chains {
    /// Empties `arrived`. Those who are not matched end up in `waiting`.
    pub fn solve(
        &mut self,
        waiting: &mut [Pool; 2],
        arrived: &mut [Vec<Party>; 2],
        terms: &Terms,
        scale: &Scale,
        now: f64,
    ) -> impl Iterator<Item = (&Party, &Party)> {
        for members in &mut self.members {
            members.each.clear();
            members.vectors.clear();
        }
        let tie_break = scale.tie_break();
        dispatch!(simd::level(), simd => {
            for side in [Side::Worker, Side::Request] {
                let is_even = scale.is_even(side.other());
                let weights = Weights { terms, tie_break, is_even, now };
                for party in &arrived[side as usize] {
                    if party.until > now {
                        self.join(simd, side, party, waiting, weights);
                    }
                }
                arrived[side as usize].clear();
            }
        });
        let [requests, workers] = &self.members;
        let matched = requests.each.iter().filter(|request| request.partner != NOBODY);
        matched.map(|request| (&request.party, &workers.each[request.partner].party))
    }

    #[inline(always)]
    fn join<S: Simd>(
        &mut self,
        simd: S,
        side: Side,
        party: &Party,
        waiting: &mut [Pool; 2],
        weights: Weights,
    ) {
        let Self { members: [requests, workers], lengths, closed } = self;
        let (ours, theirs) = side.ordered(requests, workers);
        let [requests, workers] = waiting;
        let (our_pool, their_pool) = side.ordered(requests, workers);
        lengths.clear();
        lengths.resize(theirs.vectors.len(), ([f64::INFINITY; LANES], [0.0; LANES]));
        closed.clear();

        // Dijkstra's algorithm, until no open member is nearer than the best end of a chain.
        let newcomer = ours.push(party);
        let (mut link, mut offset) = (newcomer, 0.0);
        let (mut shortest, mut last_link, mut taken) = (0.0, newcomer, None);
        loop {
            if offset < shortest {
                (shortest, last_link, taken) = (offset, link, None);
            }
            let member = &mut ours.each[link];
            let is_stale = member.first_choice.slot.is_none_or(|slot| their_pool.is_vacant(slot));
            if is_stale && offset - member.first_choice.weight < shortest {
                member.first_choice = weights.best_free(simd, &member.party, their_pool);
            }
            if offset - member.first_choice.weight < shortest {
                let Choice { slot, weight } = member.first_choice;
                (shortest, last_link, taken) = (offset - weight, link, slot);
            }
            let least = theirs.relax(simd, &member.party, link, offset, lengths, weights);
            if least >= shortest {
                break;
            }
            let nearest = close(simd, lengths, least);
            closed.push((nearest, least));
            link = theirs.each[nearest].partner;
            offset = least + *ours.price(link);
        }

        *ours.price(newcomer) = -shortest;
        for &(member, length) in &*closed {
            *theirs.price(member) += shortest - length;
            *ours.price(theirs.each[member].partner) -= shortest - length;
        }
        let mut partner = taken.map_or(NOBODY, |slot| theirs.push(their_pool.remove(slot)));
        if taken.is_none() {
            our_pool.insert(&ours.each[last_link].party, weights.now);
            ours.vectors[last_link / LANES].reach[last_link % LANES] = -1.0;
        }
        link = last_link;
        loop {
            if partner != NOBODY {
                theirs.each[partner].partner = link;
            }
            partner = std::mem::replace(&mut ours.each[link].partner, partner);
            if link == newcomer {
                break;
            }
            link = lengths[partner / LANES].1[partner % LANES] as usize;
        }
    }
}

/// Makes the first member at this length final, and returns it.
#[inline(always)]
fn close<S: Simd>(simd: S, lengths: &mut [([f64; LANES], [f64; LANES])], length: f64) -> usize {
    let mut member = 0;
    for (at, vector) in lengths.iter().enumerate().rev() {
        let lanes = f64x8::load_array_ref(simd, &vector.0).simd_eq(length).to_bitmask();
        let here = at * LANES + lanes.trailing_zeros() as usize;
        member = std::hint::select_unpredictable(lanes != 0, here, member);
    }
    lengths[member / LANES].0[member % LANES] = f64::NAN;
    member
}

impl Members {
    #[inline(always)]
    fn push(&mut self, party: &Party) -> usize {
        let (at, lane) = (self.each.len(), self.each.len() % LANES);
        if lane == 0 {
            self.vectors.push(Lanes { reach: [-1.0; LANES], ..Lanes::default() });
        }
        let vector = &mut self.vectors[at / LANES];
        (0..3).for_each(|axis| vector.coordinates[axis][lane] = party.place[axis]);
        (vector.reach[lane], vector.value[lane]) = (party.reach, party.value);
        let first_choice = Choice { slot: None, weight: f64::INFINITY };
        self.each.push(Member { party: *party, partner: NOBODY, first_choice });
        at
    }

    #[inline(always)]
    fn price(&mut self, member: usize) -> &mut f64 {
        &mut self.vectors[member / LANES].price[member % LANES]
    }

    /// Extends the chain that ends at `from` to each of these members. Returns the least open
    /// length.
    #[inline(always)]
    fn relax<S: Simd>(
        &self,
        simd: S,
        from: &Party,
        link: usize,
        offset: f64,
        lengths: &mut [([f64; LANES], [f64; LANES])],
        weights: Weights,
    ) -> f64 {
        let load = |lanes| f64x8::load_array_ref(simd, lanes);
        let (link, mut least) =
            (f64x8::splat(simd, link as f64), f64x8::splat(simd, f64::INFINITY));
        for (vector, (length, way)) in self.vectors.iter().zip(lengths) {
            let x = load(&vector.coordinates[0]) - from.place[0];
            let y = load(&vector.coordinates[1]) - from.place[1];
            let z = load(&vector.coordinates[2]) - from.place[2];
            let distance = (x * x + y * y + z * z).sqrt();
            // As in `Terms::revenue` and `Weights::of`.
            let revenue = load(&vector.value) * from.value - distance * weights.terms.cost;
            let is_allowed =
                distance.simd_le(load(&vector.reach).min(from.reach)) & revenue.simd_gt(0.0);
            let weight = (revenue - distance * weights.tie_break).max(revenue * 0.5);
            let (known, through) =
                (f64x8::from_slice(simd, length), load(&vector.price) - weight + offset);
            let is_shorter = is_allowed & through.simd_lt(known);
            let known = is_shorter.select(through, known);
            *way = is_shorter.select(link, f64x8::from_slice(simd, way)).to_array();
            *length = known.to_array();
            least = known.simd_lt(least).select(known, least);
        }
        least.reduce_min()
    }
}

impl Weights<'_> {
    /// However little a pair earns, it stays better than none.
    #[inline(always)]
    fn of(&self, ours: &Party, theirs: &Party, distance: f64) -> Option<f64> {
        let revenue = self.terms.revenue(ours, theirs, distance)?;
        Some((revenue - distance * self.tie_break).max(revenue * 0.5))
    }

    #[inline(always)]
    fn best_free<S: Simd>(&self, simd: S, party: &Party, pool: &mut Pool) -> Choice {
        let mut best = Choice { slot: None, weight: f64::NEG_INFINITY };
        if self.is_even {
            let allows = |other: &Party, distance| self.of(party, other, distance).is_some();
            if let Some((slot, distance)) = pool.nearest(simd, party, self.now, allows) {
                let weight = self.of(party, pool.get(slot), distance).unwrap_or(best.weight);
                best = Choice { slot: Some(slot), weight };
            }
            return best;
        }
        let mut best_id = 0;
        pool.each_near(party, self.now, |slot, other, distance| {
            let Some(weight) = self.of(party, other, distance) else { return };
            if weight > best.weight || (weight == best.weight && other.id < best_id) {
                (best, best_id) = (Choice { slot: Some(slot), weight }, other.id);
            }
        });
        best
    }
}
