//! Makespan trials.

use std::sync::OnceLock;

use forehedge_runtime::simd::LANES;
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop};

use super::jobs::{Jobs, Ranking, Sizes, Trial};
use super::makespan_lanes::Lanes;
use super::optimum::optimum;
use super::rules::{Placer, Rule};
use crate::game::{Draw, Game, Pace, from_json};
use crate::policy_seed;

pub struct Makespan {
    pub(super) jobs: Jobs,
    pub(super) machines: usize,
    /// The most steps of the search for the optimum. With none, hindsight is the plain bound.
    pub(super) search: u64,
    fixed_hindsight: OnceLock<[f64; 2]>,
}

impl Makespan {
    pub fn new(jobs: Jobs, machines: usize, search: u64) -> Self {
        Self { jobs, machines, search, fixed_hindsight: OnceLock::new() }
    }

    /// A lower bound on the optimum for these sizes, and 1 if it is the optimum itself.
    pub(super) fn hindsight(&self, drawn: &[f64], stop: &Stop) -> Result<[f64; 2]> {
        let solve = |sizes: &[f64]| {
            let found = optimum(sizes, self.machines, self.search, stop)?;
            Ok([found.lower, f64::from(found.lower >= found.upper)])
        };
        match (&self.jobs.sizes, self.fixed_hindsight.get()) {
            (Sizes::Drawn { .. }, _) => solve(drawn),
            (_, Some(&known)) => Ok(known),
            (Sizes::Fixed { sizes, .. }, None) => {
                solve(sizes).map(|found| *self.fixed_hindsight.get_or_init(|| found))
            }
        }
    }
}

/// Its measures are the total error of the predictions, if there are any, and then whether
/// hindsight is exact, if there is a search.
impl Game for Makespan {
    fn worker(&self, rules: &str, hindsight: bool) -> Result<Box<dyn Worker + '_>> {
        let rules: Vec<Rule> = from_json(rules)?;
        if let Some(lanes) = Lanes::new(self, &rules, hindsight) {
            return Ok(Box::new(lanes));
        }
        let (trial, ranking, placer, loads) = Default::default();
        Ok(Box::new(OneByOne { problem: self, rules, hindsight, trial, ranking, placer, loads }))
    }

    fn draw(&self, seed: u64, trial: u64) -> Result<Draw> {
        self.jobs.draw(seed, trial)
    }
}

struct OneByOne<'a> {
    problem: &'a Makespan,
    rules: Vec<Rule>,
    hindsight: bool,
    trial: Trial,
    ranking: Ranking,
    placer: Placer,
    loads: Vec<f64>,
}

impl Worker for OneByOne<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        let (problem, rules, mut pace) = (self.problem, self.rules.len(), Pace::default());
        stop.check()?;
        for (index, number) in trials.numbers().enumerate() {
            problem.jobs.prepare(trials.seed, number, &mut self.trial)?;
            let Trial { sizes, predictions, .. } = &self.trial;
            let (machines, seed) =
                (problem.machines.min(sizes.len()), policy_seed(trials.seed, number));
            for (&rule, row) in self.rules.iter().zip(&mut *figures) {
                pace.advance(LANES * sizes.len(), stop)?;
                rule.rank([sizes, predictions], machines, seed, &mut self.ranking, stop)?;
                let seen = if rule == Rule::Static { predictions } else { sizes };
                self.placer.reset(machines);
                self.loads.clear();
                self.loads.resize(machines, 0.0);
                for job in self.ranking.indices() {
                    self.loads[self.placer.place(seen[job]) as usize] += sizes[job];
                }
                row[index] = self.loads.iter().copied().fold(0.0, f64::max);
            }
            if problem.jobs.forecast.exists() {
                figures[rules + 1][index] = self.trial.error();
            }
            if self.hindsight {
                let [bound, is_exact] = problem.hindsight(sizes, stop)?;
                figures[rules][index] = bound;
                if problem.search > 0 {
                    figures[figures.len() - 1][index] = is_exact;
                }
            }
        }
        Ok(())
    }
}
