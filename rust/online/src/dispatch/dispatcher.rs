//! The built-in rules at work, in a simulation or live.

use std::collections::BTreeMap;

use forehedge_runtime::{Result, Stop};
use serde::{Deserialize, Serialize};

use super::batch::{Batch, Pair};
use super::clock::Clock;
use super::fleet::{Decider, Fleet};
use super::lookahead::{Lookahead, knob};
use super::pool::{Pool, Slot};
use super::terms::{Match, Party, Side, Terms};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// Each arrival takes the nearest partner; or in each batch, each request from the oldest on.
    Nearest { interval: Option<f64> },
    /// Each arrival takes the partner of greatest revenue.
    Greedy,
    Batched { interval: f64 },
    Lookahead(Lookahead),
}

impl Rule {
    fn interval(&self) -> Option<f64> {
        match self {
            Self::Nearest { interval } => *interval,
            Self::Greedy => None,
            Self::Batched { interval } | Self::Lookahead(Lookahead { interval, .. }) => Some(*interval),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Dispatcher {
    rule: Rule,
    pub terms: Terms,
    clock: Clock,
    /// Requests, then workers.
    waiting: [Pool; 2],
    /// Those who came since the last batch. Only they can bring new pairs, unless `has_leftovers`.
    arrived: [Vec<Party>; 2],
    /// Whether the last batch may have left an allowed pair unmatched.
    has_leftovers: bool,
    /// Workers on a trip as they should be at its end, by id, if the rule anticipates them.
    expected: BTreeMap<u64, Party>,
    /// The guard's imaginary fleets: one without the values, and one with them.
    guard: Option<Box<[Fleet<Dispatcher>; 2]>>,
    #[serde(skip)]
    batch: Batch,
}

impl Dispatcher {
    pub fn new(rule: Rule, terms: Terms) -> Self {
        let guard = match &rule {
            Rule::Lookahead(ahead) if ahead.is_guarded => {
                let plain = Rule::Batched { interval: ahead.interval };
                let bold = Rule::Lookahead(Lookahead { is_guarded: false, ..ahead.clone() });
                Some(Box::new([plain, bold].map(|rule| Fleet::new(Self::new(rule, terms)))))
            }
            _ => None,
        };
        Self {
            clock: Clock::new(rule.interval()),
            rule,
            terms,
            waiting: Default::default(),
            arrived: Default::default(),
            has_leftovers: false,
            expected: BTreeMap::new(),
            guard,
            batch: Batch::default(),
        }
    }

    /// Runs the batches that are due before `time`, and with `is_inclusive` one at that time.
    pub fn catch_up(&mut self, time: f64, is_inclusive: bool, made: &mut Vec<Match>) -> Result<()> {
        self.clock.check(time)?;
        while self.batch_due() < time || (is_inclusive && self.batch_due() == time) {
            self.run_batch(made, &Stop::new())?;
        }
        Ok(())
    }

    /// Forgets where a party waits, as when a worker has moved.
    pub fn withdraw(&mut self, side: Side, id: u64) {
        self.waiting[side as usize].remove_id(id);
        self.arrived[side as usize].retain(|party| party.id != id);
    }

    /// The party leaves for good at `time`, from the imaginary fleets too.
    pub fn cancel(&mut self, side: Side, id: u64, time: f64) -> Result<()> {
        self.withdraw(side, id);
        if side == Side::Worker {
            self.expected.remove(&id);
        }
        for fleet in self.guard.iter_mut().flat_map(|fleets| fleets.iter_mut()) {
            fleet.advance(time, &mut |_| {}, &Stop::new())?;
            fleet.decider.cancel(side, id, time)?;
            if side == Side::Worker {
                fleet.end_shift(id);
            }
        }
        Ok(())
    }

    /// The waiting party that `party` takes under a rule that decides on one at a time.
    #[inline(always)]
    fn partner(&mut self, side: Side, party: &Party, now: f64) -> Option<Slot> {
        let (terms, others) = (self.terms, &mut self.waiting[side.other() as usize]);
        let revenue = |other: &Party, distance| {
            let (request, worker) = side.ordered(party, other);
            terms.revenue(request, worker, distance)
        };
        if !matches!(self.rule, Rule::Greedy) {
            return others.nearest(party, now, |other, distance| revenue(other, distance).is_some());
        }
        let (mut best, mut best_rank) = (None, (0.0, 0.0, 0));
        others.each_near(party, now, |slot, other, distance| {
            let rank = (-revenue(other, distance).unwrap_or(-1.0), distance, other.id);
            if rank < best_rank {
                (best, best_rank) = (Some(slot), rank);
            }
        });
        best
    }

    /// Seats the new arrivals, and lists every allowed pair with its revenue as its weight.
    fn list_pairs(&mut self, now: f64, stop: &Stop) -> Result<()> {
        let Self { terms, waiting, arrived, batch, .. } = self;
        if std::mem::replace(&mut self.has_leftovers, true) {
            arrived[1].extend(Vec::from(std::mem::take(&mut waiting[1])));
        }
        batch.pairs.clear();
        // Workers are seated first, so a pair of two new arrivals is found once, by its request.
        for side in [Side::Worker, Side::Request] {
            while let Some(party) = arrived[side as usize].pop() {
                if party.until <= now {
                    continue;
                }
                let slot = waiting[side as usize].insert(&party, now);
                waiting[side.other() as usize].each_near(&party, now, |other_slot, other, distance| {
                    let (request, worker) = side.ordered(&party, other);
                    if let Some(weight) = terms.revenue(request, worker, distance) {
                        let slots = side.ordered(slot, other_slot).into();
                        batch.pairs.push(Pair { slots, distance, weight });
                    }
                });
                batch.check_size()?;
                if arrived[side as usize].len() % 256 == 255 {
                    stop.check()?;
                }
            }
        }
        Ok(())
    }

    /// Matches requests from the oldest on, each to its nearest worker.
    fn match_oldest_first(&mut self) -> Vec<[Slot; 2]> {
        let [requests, workers] = &self.waiting;
        self.batch.pairs.sort_unstable_by_key(|Pair { slots, distance, .. }| {
            (requests.get(slots[0]).id, distance.to_bits(), workers.get(slots[1]).id)
        });
        let mut taken = rustc_hash::FxHashSet::default();
        let by_request = self.batch.pairs.chunk_by(|a, b| a.slots[0] == b.slots[0]);
        let first_free = |pairs: &[Pair]| pairs.iter().find(|pair| taken.insert(pair.slots[1])).map(|pair| pair.slots);
        by_request.filter_map(first_free).collect()
    }

    fn match_looking_ahead(&mut self, ahead: &Lookahead, now: f64, stop: &Stop) -> Result<Vec<[Slot; 2]>> {
        let Self { terms, waiting, batch, expected, .. } = self;
        let present = batch.pairs.len();
        let (kappa, idle_share, soon_share, window) = (knob("KAPPA", 0.0), knob("IDLE", 1.0), knob("SOON", 1.0), knob("WINDOW", 1e9));
        for pair in &mut batch.pairs {
            let (request, worker) = (waiting[0].get(pair.slots[0]), waiting[1].get(pair.slots[1]));
            pair.weight += ahead.worth_after(terms, request, worker, pair.distance, now)
                - ahead.worth_idle(worker, now);
            let left = ((request.until - now) / ahead.interval - 1.0) / 5.0;
            pair.weight -= kappa * left;
        }
        let mut guests = Vec::new();
        expected.retain(|_, worker| worker.time > now);
        for worker in expected.values().filter(|_| present > 0) {
            let free = ahead.batch_from(worker.time);
            if free - now > window || free >= worker.until { continue; }
            let slot = waiting[1].insert(worker, now);
            guests.push(slot);
            let idle = ahead.worth_idle(worker, free) * idle_share;
            waiting[0].each_near(worker, now, |request_slot, request, distance| {
                if request.until > free && let Some(revenue) = terms.revenue(request, worker, distance) {
                    let weight = soon_share * (revenue + ahead.worth_after(terms, request, worker, distance, free) - idle);
                    if weight > 0.0 {
                        batch.pairs.push(Pair { slots: [request_slot, slot], distance, weight });
                    }
                }
            });
        }
        if ahead.never_refuses {
            let largest = batch.pairs.iter().map(|pair| pair.weight.abs()).fold(1e-9, f64::max);
            let bonus = largest * 2.0 * 200.0;
            batch.pairs[..present].iter_mut().for_each(|pair| pair.weight += bonus);
        }
        batch.pairs.retain(|pair| pair.weight > 0.0);
        let mut chosen = batch.solve(waiting, stop)?;
        chosen.retain(|slots| waiting[1].get(slots[1]).time <= now);
        guests.into_iter().for_each(|slot| { waiting[1].remove(slot); });
        Ok(chosen)
    }

    /// Whether the imaginary fleet with the values has banked more than the one without.
    fn guard_allows(&mut self, now: f64, stop: &Stop) -> Result<bool> {
        let Some(fleets) = &mut self.guard else { return Ok(true) };
        for fleet in fleets.iter_mut() {
            fleet.advance(now, &mut |_| {}, stop)?;
        }
        Ok(fleets[1].banked > fleets[0].banked)
    }
}

impl Decider for Dispatcher {
    #[inline(always)]
    fn arrive(&mut self, side: Side, party: &Party, is_new: bool, made: &mut Vec<Match>) -> Result<()> {
        if self.clock.has_batches() {
            return self.queue(side, party, is_new);
        }
        match self.partner(side, party, party.time) {
            Some(slot) => {
                let other = self.waiting[side.other() as usize].remove(slot);
                let (request, worker) = side.ordered(party, &other);
                made.push(self.terms.matched(party.time, request, worker));
            }
            None => _ = self.waiting[side as usize].insert(party, party.time),
        }
        Ok(())
    }

    #[inline(always)]
    fn batch_due(&self) -> f64 {
        self.clock.due()
    }

    fn run_batch(&mut self, made: &mut Vec<Match>, stop: &Stop) -> Result<()> {
        let (now, rule) = (self.clock.due(), self.rule.clone());
        self.list_pairs(now, stop)?;
        let had_pairs = !self.batch.pairs.is_empty();
        let chosen = match &rule {
            Rule::Nearest { .. } => self.match_oldest_first(),
            Rule::Lookahead(ahead) if self.guard_allows(now, stop)? => {
                self.match_looking_ahead(ahead, now, stop)?
            }
            _ => self.batch.solve(&self.waiting, stop)?,
        };
        for slots in chosen {
            let [request, worker] = [0, 1].map(|side| self.waiting[side].remove(slots[side]));
            let matched = self.terms.matched(now, &request, &worker);
            if let (Rule::Lookahead(Lookahead { anticipates: true, .. }), Some(back)) = (&rule, matched.back) {
                self.expected.insert(back.id, back);
            }
            made.push(matched);
        }
        self.clock.ring();
        self.has_leftovers = had_pairs && matches!(rule, Rule::Lookahead(Lookahead { never_refuses: false, .. }));
        if self.has_leftovers {
            self.clock.wake(now)?;
        }
        Ok(())
    }
}

impl Dispatcher {
    fn queue(&mut self, side: Side, party: &Party, is_new: bool) -> Result<()> {
        self.clock.wake(party.time)?;
        if !is_new {
            self.expected.remove(&party.id);
        } else if let Some(fleets) = &mut self.guard {
            for fleet in fleets.iter_mut() {
                fleet.arrive(side, party, &mut |_| {}, &Stop::new())?;
            }
        }
        self.arrived[side as usize].push(*party);
        Ok(())
    }
}
