//! Everyone who is waiting, and the pairs that they allow.

use forehedge_runtime::{Result, Stop};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::batch::{Batch, Pair};
use super::pool::{Pool, Slot};
use super::terms::{Party, Side, Terms};

const SEARCHES_BETWEEN_CHECKS: usize = 256;

/// Arrays of two have requests first, then workers.
#[derive(Default, Serialize, Deserialize)]
pub struct Board {
    pub waiting: [Pool; 2],
    /// Those who came since the last batch. Only they can bring new pairs, unless `has_leftovers`.
    pub arrived: [Vec<Party>; 2],
    /// Whether the last batch may have left an allowed pair unmatched.
    pub has_leftovers: bool,
    #[serde(skip)]
    pub batch: Batch,
}

impl Board {
    pub fn withdraw(&mut self, side: Side, id: u64) {
        self.waiting[side as usize].remove_id(id);
        self.arrived[side as usize].retain(|party| party.id != id);
    }

    #[inline(always)]
    pub fn nearest_partner(&mut self, side: Side, party: &Party, terms: &Terms) -> Option<Slot> {
        self.waiting[side.other() as usize].nearest(party, party.time, |other, distance| {
            let (request, worker) = side.ordered(party, other);
            terms.revenue(request, worker, distance).is_some()
        })
    }

    pub fn richest_partner(&mut self, side: Side, party: &Party, terms: &Terms) -> Option<Slot> {
        let (mut best, mut best_rank) = (None, (0.0, 0.0, 0));
        self.waiting[side.other() as usize].each_near(
            party,
            party.time,
            |slot, other, distance| {
                let (request, worker) = side.ordered(party, other);
                let rank =
                    terms.revenue(request, worker, distance).map(|sum| (-sum, distance, other.id));
                if let Some(rank) = rank.filter(|&rank| rank < best_rank) {
                    (best, best_rank) = (Some(slot), rank);
                }
            },
        );
        best
    }

    /// Seats the new arrivals, and lists every allowed pair with its revenue as its weight.
    pub fn list_pairs(&mut self, terms: &Terms, now: f64, stop: &Stop) -> Result<()> {
        let Self { waiting, arrived, batch, has_leftovers } = self;
        // It stays set if this batch fails, so that the next one overlooks nobody.
        if std::mem::replace(has_leftovers, true) {
            arrived[1].extend(Vec::from(std::mem::take(&mut waiting[1])));
        }
        batch.pairs.clear();
        // Workers are seated first, so a pair of two new arrivals is found once, by its request.
        for side in [Side::Worker, Side::Request] {
            let (ours, theirs) = (side as usize, side.other() as usize);
            while let Some(party) = arrived[ours].pop() {
                if party.until <= now {
                    continue;
                }
                let slot = waiting[ours].insert(&party, now);
                waiting[theirs].each_near(&party, now, |other_slot, other, distance| {
                    let (request, worker) = side.ordered(&party, other);
                    if let Some(weight) = terms.revenue(request, worker, distance) {
                        let slots = side.ordered(slot, other_slot).into();
                        batch.pairs.push(Pair { slots, distance, weight });
                    }
                });
                batch.check_size()?;
                if (arrived[ours].len() + 1) % SEARCHES_BETWEEN_CHECKS == 0 {
                    stop.check()?;
                }
            }
        }
        Ok(())
    }

    /// The listed pairs of greatest revenue.
    pub fn best_pairs(&mut self, stop: &Stop) -> Result<Vec<[Slot; 2]>> {
        self.batch.solve(0, |side, slot| self.waiting[side].get(slot).id, stop)
    }

    /// From the oldest request on, each one's nearest listed worker who is still free.
    pub fn oldest_first(&mut self) -> Vec<[Slot; 2]> {
        let [requests, workers] = &self.waiting;
        self.batch.pairs.sort_unstable_by_key(|pair| requests.get(pair.slots[0]).id);
        let (mut taken, mut chosen) = (FxHashSet::default(), Vec::new());
        for pairs in self.batch.pairs.chunk_by(|a, b| a.slots[0] == b.slots[0]) {
            let free = pairs.iter().filter(|pair| !taken.contains(&pair.slots[1]));
            let nearness = |pair: &&Pair| (pair.distance.to_bits(), workers.get(pair.slots[1]).id);
            if let Some(pair) = free.min_by_key(nearness) {
                taken.insert(pair.slots[1]);
                chosen.push(pair.slots);
            }
        }
        chosen
    }
}
