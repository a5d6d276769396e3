//! One machine that can share its time, and the sum of the jobs' completion times.

use std::hint::select_unpredictable;

use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop};

use super::completion_lanes::Lanes;
use super::jobs::{Jobs, Ranking, Trial};
use super::round_robin::{Rates, RoundRobin};
use crate::game::{Draw, Game, Pace, from_json};

/// The machine at the moment when a job finishes.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub now: f64,
    /// The service that every unfinished job has had, and what the favourite has had on top.
    pub common: f64,
    pub extra: f64,
}

impl Moment {
    /// The next one, and whether it is the shortest job that finishes, and not the favourite. All
    /// but the favourite have had the same service, so it is one of those two.
    #[inline(always)]
    pub fn next(self, [favourite, shortest]: [f64; 2], differ: bool, rates: Rates) -> (Self, bool) {
        let Self { now, common, extra } = self;
        let own_wait = (favourite - common - extra).max(0.0) / (rates.common + rates.extra);
        let other_wait = (shortest - common) / rates.common;
        let is_other = differ & ((other_wait < own_wait) | (shortest <= common));
        let wait = select_unpredictable(is_other, other_wait.max(0.0), own_wait);
        let extra = select_unpredictable(is_other, extra + wait * rates.extra, 0.0);
        (Self { now: now + wait, common: common + wait * rates.common, extra }, is_other)
    }
}

/// Runs the jobs to the end, and returns the sum of their completion times.
fn total_time(rule: &mut RoundRobin, sizes: &[f64], by_size: &Ranking) -> f64 {
    let (mut moment, mut total, mut place) = (Moment::default(), 0.0, 0);
    while let Some(favourite) = rule.favourite() {
        while rule.is_finished[by_size.at(place)] {
            place += 1;
        }
        let shortest = by_size.at(place);
        let (next, is_other) =
            moment.next([sizes[favourite], sizes[shortest]], shortest != favourite, rule.rates());
        (moment, total) = (next, total + next.now);
        rule.finish(select_unpredictable(is_other, shortest, favourite));
    }
    total
}

/// A rule is its trust. The one measure is the total error of the predictions, if there are any.
pub struct Completion(pub Jobs);

impl Game for Completion {
    fn worker(&self, rules: &str, _: bool) -> Result<Box<dyn Worker + '_>> {
        let trusts: Vec<f64> = from_json(rules)?;
        if let Some(lanes) = Lanes::new(&self.0, &trusts) {
            return Ok(Box::new(lanes));
        }
        let (trial, rankings, rule) = Default::default();
        Ok(Box::new(OneByOne { jobs: &self.0, trusts, trial, rankings, rule }))
    }

    fn draw(&self, seed: u64, trial: u64) -> Result<Draw> {
        self.0.draw(seed, trial)
    }
}

struct OneByOne<'a> {
    jobs: &'a Jobs,
    trusts: Vec<f64>,
    trial: Trial,
    rankings: [Ranking; 2],
    rule: RoundRobin,
}

impl Worker for OneByOne<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        let ([by_size, by_prediction], mut pace) = (&mut self.rankings, Pace::default());
        stop.check()?;
        for (index, number) in trials.numbers().enumerate() {
            self.jobs.prepare(trials.seed, number, &mut self.trial)?;
            let Trial { sizes, predictions, .. } = &self.trial;
            by_size.sort_upwards(sizes);
            by_prediction.sort_upwards(predictions);
            // Without predictions the trust is 0, and it does not matter who is the favourite.
            let favoured = if predictions.is_empty() { &*by_size } else { &*by_prediction };
            for (&trust, row) in self.trusts.iter().zip(&mut *figures) {
                pace.advance(8 * sizes.len(), stop)?;
                self.rule.restart(trust, favoured);
                row[index] = total_time(&mut self.rule, sizes, by_size);
            }
            let (mut now, mut total) = (0.0, 0.0);
            for job in by_size.indices() {
                now += sizes[job];
                total += now;
            }
            figures[self.trusts.len()][index] = total;
            if let Some(errors) = figures.get_mut(self.trusts.len() + 1) {
                errors[index] = self.trial.error();
            }
        }
        Ok(())
    }
}
