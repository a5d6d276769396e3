//! Playing a user's policy, and checking each pair that it names.

use forehedge_runtime::{Error, Result, Stop};
use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::fleet::Decider;
use super::terms::{Match, Party, Side, Terms, distance};

pub trait Policy {
    /// The ids of the requests and workers to match, after an arrival or, with none, at a batch.
    fn offer(&mut self, time: f64, arrival: Option<(Side, u64)>) -> Result<Vec<(u64, u64)>>;

    /// The error for a pair that is not allowed.
    fn blame(&self, request: u64, worker: u64, reason: &str) -> Error;
}

pub struct Referee<P> {
    policy: P,
    terms: Terms,
    clock: Clock,
    /// Requests, then workers.
    unmatched: [FxHashMap<u64, Party>; 2],
    /// When the last request so far gives up. Batches go on until then.
    last_call: f64,
}

impl<P: Policy> Referee<P> {
    pub fn new(policy: P, terms: Terms, interval: Option<f64>) -> Self {
        let clock = Clock::new(interval);
        Self { policy, terms, clock, unmatched: Default::default(), last_call: f64::NEG_INFINITY }
    }

    fn ask(
        &mut self,
        time: f64,
        arrival: Option<(Side, u64)>,
        made: &mut Vec<Match>,
    ) -> Result<()> {
        for (request, worker) in self.policy.offer(time, arrival)? {
            let matched = self.checked(time, request, worker);
            made.push(matched.map_err(|reason| self.policy.blame(request, worker, reason))?);
        }
        Ok(())
    }

    fn checked(
        &mut self,
        time: f64,
        request: u64,
        worker: u64,
    ) -> std::result::Result<Match, &'static str> {
        let request = self.unmatched[0].remove(&request).ok_or("the request is not waiting")?;
        let worker = self.unmatched[1].remove(&worker).ok_or("the worker is not free")?;
        let distance = distance(&request.place, &worker.place);
        match self.terms.revenue(&request, &worker, distance) {
            _ if request.until <= time => Err("the request has run out of patience"),
            _ if worker.until <= time => Err("the worker has run out of patience"),
            _ if distance > request.reach.min(worker.reach) => Err("they are out of reach"),
            None => Err("the pair would earn nothing"),
            Some(_) => Ok(self.terms.matched(time, &request, &worker)),
        }
    }
}

impl<P: Policy> Decider for Referee<P> {
    fn arrive(
        &mut self,
        side: Side,
        party: &Party,
        _: bool,
        made: &mut Vec<Match>,
        _: &Stop,
    ) -> Result<()> {
        self.unmatched[side as usize].insert(party.id, *party);
        if side == Side::Request {
            self.last_call = self.last_call.max(party.until);
        }
        self.clock.wake(party.time)?;
        self.ask(party.time, Some((side, party.id)), made)
    }

    fn batch_due(&self) -> f64 {
        self.clock.due()
    }

    fn run_batch(&mut self, made: &mut Vec<Match>, _: &Stop) -> Result<()> {
        let now = self.clock.due();
        self.clock.ring();
        self.ask(now, None, made)?;
        if now < self.last_call && self.unmatched.iter().all(|side| !side.is_empty()) {
            self.clock.wake(now)?;
        }
        Ok(())
    }
}
