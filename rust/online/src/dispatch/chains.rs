//! The matching of greatest revenue in a batch, without listing its pairs.
//!
//! The last batch left no allowed pair, so among those who were waiting the empty matching is
//! optimal. Each new arrival, of either side, then joins by one shortest augmenting path: a chain
//! in which it takes someone's partner, who takes another's, until the last takes a free party or
//! goes without. Free parties have price 0, so only the best of them matters to each link, and the
//! pool finds that one. The work depends on the new arrivals, and hardly on the crowd that waits.

use forehedge_runtime::simd::{self, Simd, dispatch};
use forehedge_runtime::{Result, Stop};

use super::frontier::Frontier;
use super::members::{Link, Members, NOBODY, sort_by_place};
use super::pool::{Pool, Slot};
use super::scale::Scale;
use super::terms::{Party, Side, Terms};
use super::weights::{Choice, Weights};
use crate::game::Pace;

/// With fewer arrivals, it is quicker for each link to look at all who are matched.
const LEAST_SORTED: usize = 512;

/// A link takes about this many of [`Pace`]'s steps.
const STEPS_A_LINK: usize = 64;

/// Keeps its memory from batch to batch.
#[derive(Default)]
pub struct Chains {
    /// Requests, then workers.
    members: [Members; 2],
    frontier: Frontier,
    /// The members that the search has passed, and the lengths of their chains.
    closed: Vec<(usize, f64)>,
}

/// The best way found so far for a chain to end: this member takes a free party, or goes without.
struct End {
    length: f64,
    member: usize,
    takes: Option<Slot>,
}

impl Chains {
    /// Empties `arrived`. Those who are not matched end up in `waiting`.
    ///
    /// Chains are short while those who join find plenty of free partners. So arrivals of the
    /// `crowded` side begin to wait first, where that makes no pair, and the rest of them join last.
    pub fn solve(
        &mut self,
        (waiting, arrived): (&mut [Pool; 2], &mut [Vec<Party>; 2]),
        (terms, scale): (&Terms, &Scale),
        now: f64,
        stop: &Stop,
    ) -> Result<impl Iterator<Item = (&Party, &Party)>> {
        let is_large = arrived[0].len() + arrived[1].len() >= LEAST_SORTED;
        for (members, parties) in self.members.iter_mut().zip(&mut *arrived) {
            members.clear(is_large);
            parties.retain(|party| party.until > now);
            if is_large {
                sort_by_place(parties);
            }
        }
        let (crowded, tie_break) = (scale.crowded_side(), scale.tie_break());
        let weights =
            |side: Side| Weights { terms, tie_break, is_even: scale.is_even(side.other()), now };
        let mut pace = Pace::default();
        dispatch!(simd::level(), simd => {
            seat_the_lonely(simd, crowded, &mut arrived[crowded as usize], waiting, weights(crowded));
            for side in [crowded.other(), crowded] {
                for party in &arrived[side as usize] {
                    self.join(simd, side, party, waiting, weights(side));
                    pace.advance(STEPS_A_LINK * (self.closed.len() + 1), stop)?;
                }
                arrived[side as usize].clear();
            }
            Result::Ok(())
        })?;
        let [requests, workers] = &self.members;
        let matched = requests.each.iter().filter(|request| request.partner != NOBODY);
        Ok(matched.map(|request| (&request.party, &workers.each[request.partner].party)))
    }

    #[inline(always)]
    fn join<S: Simd>(
        &mut self,
        simd: S,
        side: Side,
        party: &Party,
        [free_requests, free_workers]: &mut [Pool; 2],
        weights: Weights,
    ) {
        let Self { members: [requests, workers], frontier, closed } = self;
        let (ours, theirs) = side.ordered(requests, workers);
        let (our_pool, their_pool) = side.ordered(free_requests, free_workers);
        frontier.begin(theirs);
        closed.clear();

        // Dijkstra's algorithm, until no open member is nearer than the best end of a chain.
        let newcomer = ours.push(party);
        let mut end = End { length: 0.0, member: newcomer, takes: None };
        let (mut last, mut length) = (newcomer, 0.0);
        loop {
            if length < end.length {
                end = End { length, member: last, takes: None };
            }
            let member = &mut ours.each[last];
            let is_stale = member.first_choice.slot.is_none_or(|slot| their_pool.is_vacant(slot));
            if is_stale && length - member.first_choice.weight < end.length {
                member.first_choice = weights.best_free(simd, &member.party, their_pool);
            }
            let Choice { slot, weight } = member.first_choice;
            if length - weight < end.length {
                end = End { length: length - weight, member: last, takes: slot };
            }
            let link = Link { party: &member.party, length, weights };
            let least = frontier.extend(simd, theirs, (last, link), end.length);
            if least >= end.length {
                break;
            }
            let nearest = frontier.close(simd, least);
            closed.push((nearest, least));
            last = theirs.each[nearest].partner;
            length = least + ours.price(last);
        }

        ours.add_to_price(newcomer, -end.length);
        for &(member, length) in &*closed {
            theirs.add_to_price(member, end.length - length);
            ours.add_to_price(theirs.each[member].partner, length - end.length);
        }

        // Each member along the chain, from its end, passes its partner to the one before.
        let mut partner = match end.takes {
            Some(slot) => theirs.push(their_pool.remove(slot)),
            None => {
                our_pool.insert(&ours.each[end.member].party, weights.now);
                ours.drop_out(end.member);
                NOBODY
            }
        };
        let mut member = end.member;
        loop {
            if partner != NOBODY {
                theirs.each[partner].partner = member;
            }
            partner = std::mem::replace(&mut ours.each[member].partner, partner);
            if member == newcomer {
                break;
            }
            member = frontier.way_to(partner);
        }
    }
}

/// Moves those who have no allowed partner among the waiting from `arrived` to the waiting.
#[inline(always)]
fn seat_the_lonely<S: Simd>(
    simd: S,
    side: Side,
    arrived: &mut Vec<Party>,
    waiting: &mut [Pool; 2],
    weights: Weights,
) {
    let mut kept = 0;
    // Not `retain`, whose closure might be compiled without the wide instructions.
    for at in 0..arrived.len() {
        let party = &arrived[at];
        if weights.best_free(simd, party, &mut waiting[side.other() as usize]).slot.is_none() {
            waiting[side as usize].insert(party, weights.now);
        } else {
            arrived[kept] = *party;
            kept += 1;
        }
    }
    arrived.truncate(kept);
}
