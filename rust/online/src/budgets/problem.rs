//! A trial of budgeted allocation. Queries with the same bids are one kind, stored once.
//!
//! Hindsight is a bound. Any prices y from 0 to 1 prove that no allocation earns more than
//! Σ y · budget plus each query's greatest bid · (1 − y); the caller gives the best prices it has.

use std::array::from_fn;

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::simd::LANES;
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop, memory};

use super::books::{Books, Row, Stretch};
use super::rules::Rule;
use super::session::Session;
use super::{Bids, PriceSolver};
use crate::distribution::pick;
use crate::game::{Draw, Game, Pace, floats, from_json};

/// The trials that run side by side.
const WIDTH: usize = LANES;

/// Longer trials run one at a time, since holding several would take over 200 MB a thread.
const LONGEST_TOGETHER: usize = 1 << 21;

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
    /// As [`padded_bids`] makes them.
    pub bids: Vec<(u32, f64)>,
    pub budgets: Vec<f64>,
    /// The kind of each entry.
    pub kinds: Vec<u32>,
    pub queries: Queries,
    pub advice: Option<Advice>,
    pub prices: Vec<f64>,
    pub solver: Box<PriceSolver>,
}

fn most_bids(starts: &[usize]) -> usize {
    starts.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0)
}

/// Each (advertiser, bid), and then enough blanks that any row can be read as if it were the longest.
pub fn padded_bids(starts: &[usize], advertisers: &[u32], amounts: &[f64]) -> Vec<(u32, f64)> {
    let bids = advertisers.iter().copied().zip(amounts.iter().copied());
    bids.chain(std::iter::repeat_n((0, 0.0), most_bids(starts))).collect()
}

#[derive(Default)]
struct Trial {
    entries: Vec<u32>,
    kinds: Vec<u32>,
    advice: Vec<u32>,
    replaced: usize,
}

impl Trial {
    /// At most `len` queries, from the one at position `first`.
    fn stretch(&self, first: usize, len: usize) -> Stretch<'_> {
        let range = first..self.kinds.len().min(first + len);
        Stretch {
            kinds: &self.kinds[range.clone()],
            advice: self.advice.get(range).unwrap_or_default(),
        }
    }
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
        let start = |rule| Session::new(rule, &self.budgets);
        let (charged, surpluses) = self.bound_terms();
        let listed = self.kinds.iter().fold(charged, |sum, &kind| sum + surpluses[kind as usize]);
        let longest = most_bids(&self.starts);
        let row = |ends: &[usize]| Row {
            padded: &self.bids[ends[0]..][..longest],
            len: ends[1] - ends[0],
        };
        Ok(Box::new(Simulation {
            problem: self,
            sessions: from_json::<Vec<Rule>>(rules)?.into_iter().map(start).collect(),
            rows: self.starts.windows(2).map(row).collect(),
            trials: Default::default(),
            charged,
            surpluses,
            listed,
            stride: Pace::STEPS.div_ceil(1 + longest),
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
    sessions: Vec<Session>,
    rows: Vec<Row<'a>>,
    trials: [Trial; WIDTH],
    charged: f64,
    surpluses: Vec<f64>,
    /// The bound when each entry comes once.
    listed: f64,
    /// The queries between two looks at the stop flag.
    stride: usize,
    pace: Pace,
}

impl Simulation<'_> {
    fn run_together(
        &mut self,
        part: Trials,
        figures: &mut [&mut [f64]],
        start: usize,
        stop: &Stop,
    ) -> Result<()> {
        let (problem, rules) = (self.problem, self.sessions.len());
        for (trial, number) in self.trials.iter_mut().zip(part.numbers()) {
            problem.prepare(part.seed, number, trial)?;
        }
        let queries = self.trials[0].kinds.len();
        self.pace.advance(1 + problem.budgets.len() + queries, stop)?;
        for (rule, row) in figures[..rules].iter_mut().enumerate() {
            let revenues = &mut row[start..][..part.count];
            if part.count > WIDTH / 2 && self.sessions[rule].fixed_scoring().is_some() {
                revenues
                    .copy_from_slice(&self.play_together(rule, part.count, stop)?[..part.count]);
                continue;
            }
            for (revenue, trial) in revenues.iter_mut().zip(&self.trials) {
                let session = &mut self.sessions[rule];
                session.begin();
                for first in (0..queries).step_by(self.stride) {
                    let stretch = trial.stretch(first, self.stride);
                    self.pace.advance(stretch.kinds.len() * (Pace::STEPS / self.stride), stop)?;
                    session.offer_all(stretch, &self.rows, &*problem.solver)?;
                }
                *revenue = session.earned;
            }
        }
        for (index, trial) in (start..).zip(&self.trials[..part.count]) {
            figures[rules][index] = self.bound(trial);
            if let Some(errors) = figures.get_mut(rules + 1) {
                errors[index] = trial.replaced as f64 / queries.max(1) as f64;
            }
        }
        Ok(())
    }

    /// Each revenue. Lanes beyond the `count` prepared trials repeat one of those.
    fn play_together(&mut self, rule: usize, count: usize, stop: &Stop) -> Result<[f64; WIDTH]> {
        let session = &mut self.sessions[rule];
        session.begin();
        let spread =
            |values: &[f64]| values.iter().map(|&value| [value; WIDTH]).collect::<Vec<_>>();
        let (mut remaining, mut levels) = (spread(&session.remaining), spread(&session.levels));
        let (scoring, mut earned) =
            (session.fixed_scoring().expect("it does not learn"), [0.0; WIDTH]);
        for first in (0..self.trials[0].kinds.len()).step_by(self.stride) {
            let stretches: [_; WIDTH] =
                from_fn(|lane| self.trials[lane % count].stretch(first, self.stride));
            self.pace
                .advance(WIDTH * stretches[0].kinds.len() * (Pace::STEPS / self.stride), stop)?;
            let (remaining, levels) = (&mut remaining[..], &mut levels[..]);
            let books =
                Books { budgets: &self.problem.budgets, remaining, levels, earned: &mut earned };
            books.enter(scoring, stretches, &self.rows);
        }
        Ok(earned)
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
        let width = self.width();
        let mut starts = (0..trials.count).step_by(width);
        starts.try_for_each(|start| {
            self.run_together(trials.part(start, width), figures, start, stop)
        })
    }

    fn width(&self) -> usize {
        let queries = match self.problem.queries {
            Queries::Listed { .. } => self.problem.kinds.len(),
            Queries::Drawn { count, .. } => count,
        };
        if queries <= LONGEST_TOGETHER { WIDTH } else { 1 }
    }
}
