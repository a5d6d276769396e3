//! Many trials of a fixed list in random order, for rules that take a record.
//!
//! The values draw their positions from the greatest down. All positions before the earliest so far
//! are still free and in order, so a slot there is the position itself, and its value is a record.
//! Records are thus met from the last to the first, and the one that is kept is the first to
//! qualify. Most trials are decided by their few greatest values, and then make room for others.

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::simd::{self, dispatch};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop};

use super::problem::{Problem, Values, slot};
use super::rules::{Records, Rule};
use crate::game::Pace;

const BLOCK: usize = 256;

/// The trials in one vector loop, and the values that they meet before the decided ones leave.
const WIDTH: usize = 16;
const ROUND: usize = 4;

#[repr(C, align(64))]
pub(super) struct Shuffled<'a> {
    undecided: Undecided,
    predictions: [f64; BLOCK],
    problem: &'a Problem,
    /// In decreasing order.
    values: &'a [f64],
    rules: Vec<Records>,
    pace: Pace,
}

/// A column for each thing known of a trial.
#[repr(C)]
struct Undecided {
    orders: [Stream; BLOCK],
    predictions: [f64; BLOCK],
    earliest: [f64; BLOCK],
    earned: [f64; BLOCK],
    /// Its place in the block.
    places: [usize; BLOCK],
}

impl<'a> Shuffled<'a> {
    /// None if the problem or a rule is of another kind.
    pub fn new(problem: &'a Problem, rules: &[Rule]) -> Option<Self> {
        let (Values::Shuffled(values), 1) = (&problem.values, problem.picks) else { return None };
        let records = |rule: &Rule| if let Rule::Records(rule) = rule { Some(*rule) } else { None };
        let rules = rules.iter().map(records).collect::<Option<_>>()?;
        let undecided = Undecided {
            orders: [Stream::from_key(0); BLOCK],
            predictions: [0.0; BLOCK],
            earliest: [0.0; BLOCK],
            earned: [0.0; BLOCK],
            places: [0; BLOCK],
        };
        let (predictions, pace) = ([0.0; BLOCK], Pace::default());
        Some(Self { undecided, predictions, problem, values, rules, pace })
    }

    #[inline(always)]
    fn run_block(
        &mut self,
        trials: Trials,
        figures: &mut [&mut [f64]],
        start: usize,
        stop: &Stop,
    ) -> Result<()> {
        let (greatest, rules) = (self.values[0], self.rules.len());
        let predictions = &mut self.predictions[..trials.count];
        self.problem.forecast.predict_each(trials, &[greatest; BLOCK], |_| greatest, predictions);
        for (rule, row) in self.rules.iter().zip(&mut *figures) {
            self.undecided.begin(trials, predictions);
            let (mut left, mut rank) = (trials.count, 0);
            while left > 0 {
                self.pace.advance(left + WIDTH, stop)?;
                self.undecided.meet(rule, self.values, rank, left);
                rank += ROUND;
                let next = self.values.get(rank).copied().unwrap_or(0.0);
                left = self.undecided.settle(rule, next, left, &mut row[start..]);
            }
        }
        figures[rules][start..][..trials.count].fill(greatest);
        if let Some(errors) = figures.get_mut(rules + 1) {
            for (error, predicted) in errors[start..].iter_mut().zip(predictions) {
                *error = (*predicted - greatest).abs();
            }
        }
        Ok(())
    }
}

impl Undecided {
    #[inline(always)]
    fn begin(&mut self, trials: Trials, predictions: &[f64]) {
        for (at, &predicted) in predictions.iter().enumerate().take(BLOCK) {
            self.orders[at] = Stream::new(trials.seed, trials.nth(at), Purpose::Order);
            (self.predictions[at], self.places[at]) = (predicted, at);
            (self.earliest[at], self.earned[at]) = (f64::INFINITY, 0.0);
        }
    }

    /// Places a round of values, from the one of rank `first`, in the first `count` trials.
    #[inline(always)]
    fn meet(&mut self, rule: &Records, values: &[f64], first: usize, count: usize) {
        for part in 0..count.min(BLOCK).div_ceil(WIDTH) {
            let orders: &[_; WIDTH] = &self.orders.as_chunks().0[part];
            let predictions: &[_; WIDTH] = &self.predictions.as_chunks().0[part];
            let mut earliest: [_; WIDTH] = self.earliest.as_chunks().0[part];
            let mut earned: [_; WIDTH] = self.earned.as_chunks().0[part];
            for (rank, &value) in values.iter().enumerate().skip(first).take(ROUND) {
                let left = (values.len() - rank) as f64;
                for lane in 0..WIDTH {
                    let position = slot(orders[lane], rank, left);
                    let is_record = position < earliest[lane];
                    let takes = is_record & rule.takes_record(position, value, predictions[lane]);
                    earned[lane] = if takes { value } else { earned[lane] };
                    earliest[lane] = if is_record { position } else { earliest[lane] };
                }
            }
            self.earliest.as_chunks_mut().0[part] = earliest;
            self.earned.as_chunks_mut().0[part] = earned;
        }
    }

    /// Writes what each trial has earned. Keeps and counts those that might yet take the `next`
    /// value. If they would not at the latest position left, they take no lesser or earlier one.
    #[inline(always)]
    fn settle(&mut self, rule: &Records, next: f64, count: usize, earned: &mut [f64]) -> usize {
        let mut is_open = [false; BLOCK];
        for (at, is_open) in is_open.iter_mut().enumerate().take(count) {
            *is_open = rule.takes_record(self.earliest[at] - 1.0, next, self.predictions[at]);
        }
        let (mut open, mut kept) = ([0u8; BLOCK], 0);
        for at in 0..count.min(BLOCK) {
            earned[self.places[at]] = self.earned[at];
            open[kept % BLOCK] = at as u8;
            kept += usize::from(is_open[at]);
        }
        for (to, &from) in open.iter().enumerate().take(kept) {
            let from = usize::from(from);
            (self.orders[to], self.predictions[to]) = (self.orders[from], self.predictions[from]);
            (self.earliest[to], self.earned[to]) = (self.earliest[from], self.earned[from]);
            self.places[to] = self.places[from];
        }
        kept
    }
}

impl Worker for Shuffled<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        dispatch!(simd::level(), _ => {
            for start in (0..trials.count).step_by(BLOCK) {
                self.run_block(trials.part(start, BLOCK), figures, start, stop)?;
            }
            Ok(())
        })
    }

    fn width(&self) -> usize {
        WIDTH
    }
}
