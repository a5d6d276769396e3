//! A trial of budgeted allocation. Queries with the same bids are one kind, stored once.
//!
//! Hindsight is a bound. Any prices y from 0 to 1 prove that no allocation earns more than
//! Σ y · budget plus each query's greatest bid · (1 − y); the caller gives the best prices it has.

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop, memory};

use super::rules::Rule;
use super::session::{Session, Stretch};
use super::{Bids, PriceSolver};
use crate::distribution::pick;
use crate::game::{Draw, Game, Pace, floats, from_json};

/// The trials that run side by side.
const PAIR: usize = 2;

/// Both kinds of trial take entries of the problem's list.
pub enum Queries {
    /// Each entry once.
    Listed { shuffled: bool },
    /// So many entries, drawn independently by their cumulative probabilities.
    Drawn { count: usize, cumulative: Vec<f64> },
}

pub struct Advice {
    /// For each entry, an advertiser, or `u32::MAX` for none.
    pub advertisers: Vec<u32>,
    /// The chance that a query's advice is replaced by one of its bidders, drawn uniformly.
    pub noise: f64,
}

pub struct Problem {
    /// Where each kind's bids start, and where the last one's end.
    pub starts: Vec<usize>,
    pub bids: Vec<(u32, f64)>,
    pub budgets: Vec<f64>,
    /// The kind of each entry.
    pub kinds: Vec<u32>,
    pub queries: Queries,
    pub advice: Option<Advice>,
    pub prices: Vec<f64>,
    pub solver: Box<PriceSolver>,
}

#[derive(Default)]
struct Trial {
    entries: Vec<u32>,
    kinds: Vec<u32>,
    advice: Vec<u32>,
    replaced: usize,
}

impl Problem {
    #[inline(always)]
    fn bids_of(&self, kind: u32) -> &Bids {
        &self.bids[self.starts[kind as usize]..self.starts[kind as usize + 1]]
    }

    fn prepare(&self, seed: u64, number: u64, trial: &mut Trial) -> Result<()> {
        trial.entries.clear();
        match &self.queries {
            Queries::Listed { shuffled } => {
                trial.entries.extend(0..self.kinds.len() as u32);
                if *shuffled {
                    Stream::new(seed, number, Purpose::Order).shuffle(&mut trial.entries);
                }
            }
            Queries::Drawn { count, cumulative } => {
                let mut stream = Stream::new(seed, number, Purpose::Instance);
                memory::reserve(&mut trial.entries, *count)?;
                trial
                    .entries
                    .extend((0..*count).map(|_| pick(cumulative, stream.uniform()) as u32));
            }
        }
        trial.kinds.clear();
        memory::reserve(&mut trial.kinds, trial.entries.len())?;
        trial.kinds.extend(trial.entries.iter().map(|&entry| self.kinds[entry as usize]));
        let Some(Advice { advertisers, noise }) = &self.advice else { return Ok(()) };
        trial.advice.clear();
        trial.advice.extend(trial.entries.iter().map(|&entry| advertisers[entry as usize]));
        trial.replaced = 0;
        if *noise > 0.0 {
            let mut stream = Stream::new(seed, number, Purpose::Prediction);
            for (advice, &kind) in trial.advice.iter_mut().zip(&trial.kinds) {
                let bids = self.bids_of(kind);
                let (is_replaced, at) = (stream.uniform() < *noise, stream.below(bids.len()));
                if is_replaced && let Some(&(other, _)) = bids.get(at) {
                    trial.replaced += usize::from(other != *advice);
                    *advice = other;
                }
            }
        }
        Ok(())
    }

    /// What the bound counts for the budgets, and for one query of each kind.
    fn bound_terms(&self) -> (f64, Vec<f64>) {
        let surplus =
            |&(advertiser, bid): &(u32, f64)| bid * (1.0 - self.prices[advertiser as usize]);
        let of_kind = |kind| self.bids_of(kind as u32).iter().map(surplus).fold(0.0, f64::max);
        let charged = self.prices.iter().zip(&self.budgets).fold(0.0, |sum, (y, b)| sum + y * b);
        (charged, (0..self.starts.len() - 1).map(of_kind).collect())
    }
}

impl Game for Problem {
    fn worker(&self, rules: &str, _: bool) -> Result<Box<dyn Worker + '_>> {
        let start = |rule: Rule| [rule.clone(), rule].map(|rule| Session::new(rule, &self.budgets));
        let (charged, surpluses) = self.bound_terms();
        let listed = self.kinds.iter().fold(charged, |sum, &kind| sum + surpluses[kind as usize]);
        let most_bids = self.starts.windows(2).map(|ends| ends[1] - ends[0]).max();
        Ok(Box::new(Simulation {
            problem: self,
            sessions: from_json::<Vec<Rule>>(rules)?.into_iter().map(start).collect(),
            trials: Default::default(),
            bids_by_kind: (0..surpluses.len() as u32).map(|kind| self.bids_of(kind)).collect(),
            charged,
            surpluses,
            listed,
            stride: Pace::STEPS.div_ceil(1 + most_bids.unwrap_or(0)),
            pace: Pace::default(),
        }))
    }

    fn draw(&self, seed: u64, number: u64) -> Result<Draw> {
        let mut trial = Trial::default();
        self.prepare(seed, number, &mut trial)?;
        Ok(vec![("entries", floats(&trial.entries)), ("advice", floats(&trial.advice))])
    }
}

/// Its one measure is the share of the advice that noise changed, if there is noise.
struct Simulation<'a> {
    problem: &'a Problem,
    /// For each rule, one for each of the trials that run side by side.
    sessions: Vec<[Session; PAIR]>,
    trials: [Trial; PAIR],
    bids_by_kind: Vec<&'a Bids>,
    charged: f64,
    surpluses: Vec<f64>,
    /// The bound when each entry comes once.
    listed: f64,
    /// The queries between two looks at the stop flag.
    stride: usize,
    pace: Pace,
}

impl Simulation<'_> {
    fn run_pair(
        &mut self,
        pair: Trials,
        figures: &mut [&mut [f64]],
        start: usize,
        stop: &Stop,
    ) -> Result<()> {
        let (problem, rules) = (self.problem, self.sessions.len());
        for (trial, number) in self.trials.iter_mut().zip(pair.numbers()) {
            problem.prepare(pair.seed, number, trial)?;
        }
        let (trials, queries) = (&self.trials, self.trials[0].entries.len());
        self.pace.advance(1 + problem.budgets.len() + queries, stop)?;
        for (sessions, row) in self.sessions.iter_mut().zip(&mut *figures) {
            let sessions = &mut sessions[..pair.count];
            sessions.iter_mut().for_each(Session::begin);
            for first in (0..queries).step_by(self.stride) {
                let part = first..queries.min(first + self.stride);
                self.pace.advance(part.len() * (Pace::STEPS / self.stride), stop)?;
                let stretches = trials.each_ref().map(|trial| Stretch {
                    kinds: trial.kinds.get(part.clone()).unwrap_or_default(),
                    advice: trial.advice.get(part.clone()).unwrap_or_default(),
                });
                Session::offer_all(sessions, stretches, &self.bids_by_kind, &*problem.solver)?;
            }
            for (figure, session) in row[start..].iter_mut().zip(sessions) {
                *figure = session.earned;
            }
        }
        for (index, trial) in (start..).zip(&trials[..pair.count]) {
            figures[rules][index] = self.bound(trial);
            if let Some(errors) = figures.get_mut(rules + 1) {
                errors[index] = trial.replaced as f64 / queries.max(1) as f64;
            }
        }
        Ok(())
    }

    fn bound(&self, trial: &Trial) -> f64 {
        let surplus = |&kind: &u32| self.surpluses[kind as usize];
        match self.problem.queries {
            Queries::Listed { .. } => self.listed,
            Queries::Drawn { .. } => self.charged + trial.kinds.iter().map(surplus).sum::<f64>(),
        }
    }
}

impl Worker for Simulation<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        let mut starts = (0..trials.count).step_by(PAIR);
        starts.try_for_each(|start| self.run_pair(trials.part(start, PAIR), figures, start, stop))
    }

    fn width(&self) -> usize {
        PAIR
    }
}
