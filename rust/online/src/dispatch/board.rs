//! Everyone who is waiting, and the pairs that they allow.

use forehedge_runtime::simd::Simd;
use forehedge_runtime::{Result, Stop};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::batch::{Batch, Pair};
use super::chains::Chains;
use super::pool::{Pool, Slot};
use super::scale::Scale;
use super::terms::{Match, Party, Side, Terms};

/// Chains grow longer with the batch, so with more arrivals a list of pairs is solved faster.
const MOST_ARRIVALS_FOR_CHAINS: usize = 8192;

const SEARCHES_BETWEEN_CHECKS: usize = 256;

/// Arrays of two have requests first, then workers.
#[derive(Default, Serialize, Deserialize)]
pub struct Board {
    pub waiting: [Pool; 2],
    /// Those who came since the last batch. Only they can bring new pairs, unless `has_leftovers`.
    arrived: [Vec<Party>; 2],
    /// Where each of the first few of those is, by id. It is filled only when someone withdraws.
    #[serde(skip)]
    index: [FxHashMap<u64, usize>; 2],
    scale: Scale,
    /// Whether the last batch may have left an allowed pair unmatched.
    pub has_leftovers: bool,
    #[serde(skip)]
    pub batch: Batch,
    #[serde(skip)]
    chains: Chains,
}

impl Board {
    #[inline(always)]
    pub fn queue(&mut self, side: Side, party: &Party) {
        self.scale.include(side, party);
        self.arrived[side as usize].push(*party);
    }

    pub fn withdraw(&mut self, side: Side, id: u64) {
        self.waiting[side as usize].remove_id(id);
        let (arrived, index) = (&mut self.arrived[side as usize], &mut self.index[side as usize]);
        index.extend((index.len()..arrived.len()).map(|at| (arrived[at].id, at)));
        if let Some(at) = index.remove(&id) {
            arrived.swap_remove(at);
            index.extend(arrived.get(at).map(|moved| (moved.id, at)));
        }
    }

    /// The nearest allowed partner who is waiting, and its distance.
    #[inline(always)]
    pub fn nearest_partner(
        &mut self,
        simd: impl Simd,
        side: Side,
        party: &Party,
        terms: &Terms,
    ) -> Option<(Slot, f64)> {
        let others = &mut self.waiting[side.other() as usize];
        let allows = |other: &Party, distance| terms.revenue(party, other, distance).is_some();
        others.nearest(simd, party, party.time, allows)
    }

    /// The waiting partner of greatest revenue, and its distance.
    pub fn richest_partner(
        &mut self,
        side: Side,
        party: &Party,
        terms: &Terms,
    ) -> Option<(Slot, f64)> {
        let (mut best, mut best_rank) = (None, (0.0, 0.0, 0.0, 0));
        self.waiting[side.other() as usize].each_near(
            party,
            party.time,
            |slot, other, distance| {
                let rank = terms
                    .revenue(party, other, distance)
                    .map(|sum| (-sum, distance, other.time, other.id));
                if let Some(rank) = rank.filter(|&rank| rank < best_rank) {
                    (best, best_rank) = (Some((slot, distance)), rank);
                }
            },
        );
        best
    }

    /// Seats the new arrivals, and lists every allowed pair with its revenue as its weight.
    pub fn list_pairs(&mut self, terms: &Terms, now: f64, stop: &Stop) -> Result<()> {
        let Self { waiting, arrived, index, batch, has_leftovers, .. } = self;
        index.iter_mut().for_each(FxHashMap::clear);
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
                    if let Some(weight) = terms.revenue(&party, other, distance) {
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

    /// Makes the matching of greatest revenue, and then least distance.
    pub fn match_richest(
        &mut self,
        terms: &Terms,
        now: f64,
        made: &mut Vec<Match>,
        stop: &Stop,
    ) -> Result<()> {
        if self.has_leftovers
            || self.arrived[0].len() + self.arrived[1].len() > MOST_ARRIVALS_FOR_CHAINS
        {
            self.list_pairs(terms, now, stop)?;
            let chosen = self.batch.solve(0, |side, slot| self.waiting[side].get(slot).id, stop)?;
            self.match_chosen(&chosen, terms, now, made);
        } else {
            self.index.iter_mut().for_each(FxHashMap::clear);
            let parties = (&mut self.waiting, &mut self.arrived);
            let pairs = self.chains.solve(parties, (terms, &self.scale), now, stop)?;
            made.extend(pairs.map(|(request, worker)| terms.matched(now, request, worker)));
        }
        Ok(())
    }

    /// Makes these of the listed pairs. The caller says if any other pair is left over.
    pub fn match_chosen(
        &mut self,
        chosen: &[[Slot; 2]],
        terms: &Terms,
        now: f64,
        made: &mut Vec<Match>,
    ) {
        let [requests, workers] = &mut self.waiting;
        for &[request, worker] in chosen {
            made.push(terms.matched(now, requests.remove(request), workers.remove(worker)));
        }
        self.has_leftovers = false;
    }

    /// From the oldest request on, each one's nearest listed worker who is still free.
    pub fn oldest_first(&mut self) -> Vec<[Slot; 2]> {
        let [requests, workers] = &self.waiting;
        self.batch.pairs.sort_unstable_by_key(|pair| requests.get(pair.slots[0]).id);
        let (mut taken, mut chosen) = (FxHashSet::default(), Vec::new());
        for pairs in self.batch.pairs.chunk_by(|a, b| a.slots[0] == b.slots[0]) {
            let free = pairs.iter().filter(|pair| !taken.contains(&pair.slots[1]));
            let nearness = |pair: &&Pair| {
                let worker = workers.get(pair.slots[1]);
                (pair.distance, worker.time, worker.id)
            };
            let nearer =
                |a: &&Pair, b: &&Pair| nearness(a).partial_cmp(&nearness(b)).expect("finite");
            if let Some(pair) = free.min_by(nearer) {
                taken.insert(pair.slots[1]);
                chosen.push(pair.slots);
            }
        }
        chosen
    }
}
