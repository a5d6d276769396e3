//! An instance: who arrives when, and playing it through.

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::{Result, Stop, memory};

use super::dispatcher::{Dispatcher, Rule};
use super::fleet::{Decider, Fleet};
use super::terms::{Entry, Match, Party, Side, Terms};
use super::{bound, hindsight};
use crate::game::Pace;

/// An arrival takes about this many of [`Pace`]'s steps.
const STEPS_AN_ARRIVAL: usize = 256;

/// The two sides take turns at random, which the processor's own prefetching follows badly.
const READ_AHEAD: usize = 12;

pub struct Log {
    pub terms: Terms,
    /// Requests and workers, each in order of arrival, which is that of their ids.
    pub(super) parties: [Vec<Party>; 2],
    /// How the two are interleaved.
    pub is_worker: Vec<bool>,
    /// Whether each trial puts the workers at pickups drawn at random.
    has_random_starts: bool,
}

/// Sums over the matches of one run.
#[derive(Clone, Copy, Default)]
pub struct Score {
    pub revenue: f64,
    pub served: f64,
    pub wait: f64,
    pub longest_wait: f64,
    pub distance: f64,
}

impl Score {
    #[inline(always)]
    pub fn add(&mut self, made: &Match) {
        self.revenue += made.revenue;
        self.served += 1.0;
        self.wait += made.wait;
        self.longest_wait = self.longest_wait.max(made.wait);
        self.distance += made.distance;
    }
}

impl Log {
    /// `entry(side, id)` describes each arrival. The caller has checked each side, and sorted it by
    /// time and then by rank. Between the sides too, ranks decide the order at one time.
    pub fn new(
        terms: Terms,
        ranks: [&[isize]; 2],
        has_random_starts: bool,
        entry: impl Fn(Side, usize) -> Entry,
    ) -> Result<Self> {
        let mut parties = [Vec::new(), Vec::new()];
        for side in [Side::Request, Side::Worker] {
            let (all, count) = (&mut parties[side as usize], ranks[side as usize].len());
            memory::reserve(all, count)?;
            all.extend((0..count).map(|id| terms.party(id as u64, entry(side, id))));
        }
        let mut seen = [0, 0];
        let mut is_worker = memory::filled(false, ranks[0].len() + ranks[1].len())?;
        is_worker.fill_with(|| {
            let turn = |side: usize| match parties[side].get(seen[side]) {
                Some(party) => (party.time, ranks[side][seen[side]]),
                None => (f64::INFINITY, 0),
            };
            let is_worker = turn(1) <= turn(0);
            seen[usize::from(is_worker)] += 1;
            is_worker
        });
        Ok(Self { terms, parties, is_worker, has_random_starts })
    }

    /// The request at whose pickup a worker starts in this trial, if starts are random.
    pub fn start_of(&self, worker: u64, seed: u64, trial: u64) -> Option<usize> {
        let draws = || Stream::new(seed, trial, Purpose::Order).branch(worker);
        self.has_random_starts.then(|| draws().below(self.parties[0].len()))
    }

    #[inline(always)]
    pub(super) fn each_arrival(
        &self,
        (seed, trial): (u64, u64),
        stop: &Stop,
        mut visit: impl FnMut(Side, &Party) -> Result<()>,
    ) -> Result<()> {
        let (mut seen, mut pace) = ([0, 0], Pace::default());
        for &is_worker in &self.is_worker {
            pace.advance(STEPS_AN_ARRIVAL, stop)?;
            let side = if is_worker { Side::Worker } else { Side::Request };
            let (mut party, placed) =
                (&self.parties[side as usize][seen[side as usize]], &mut None);
            seen[side as usize] += 1;
            if let Some(soon) = self.parties[side as usize].get(seen[side as usize] + READ_AHEAD) {
                memory::prefetch(&soon.time);
                memory::prefetch(&soon.value);
            }
            if self.has_random_starts
                && is_worker
                && let Some(start) = self.start_of(party.id, seed, trial)
            {
                party = placed.insert(Party { place: self.parties[0][start].place, ..*party });
            }
            visit(side, party)?;
        }
        Ok(())
    }

    /// Plays the (seed, trial) to its end, and records each match as it is made.
    pub fn play(
        &self,
        decider: impl Decider,
        trial: (u64, u64),
        stop: &Stop,
        mut record: impl FnMut(&Match),
    ) -> Result<()> {
        let mut fleet = Fleet::new(decider);
        self.each_arrival(trial, stop, |side, party| fleet.arrive(side, party, &mut record, stop))?;
        fleet.advance(f64::INFINITY, &mut record, stop)
    }

    pub fn score(&self, rule: &Rule, trial: (u64, u64), stop: &Stop) -> Result<Score> {
        let mut score = Score::default();
        self.play(Dispatcher::new(rule.clone(), self.terms), trial, stop, |made| score.add(made))?;
        Ok(score)
    }

    /// The most that could have been earned if workers leave, and a bound on that if they return.
    /// Neither depends on the trial.
    pub fn hindsight(&self, stop: &Stop) -> Result<f64> {
        if self.terms.returns {
            bound::of_fleet_size(self, stop)
        } else {
            hindsight::optimum(self, stop)
        }
    }
}
