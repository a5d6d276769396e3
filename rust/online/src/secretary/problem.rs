//! A selection trial: its values, their order and the prediction of the greatest.
//!
//! A fixed instance is shuffled from the top: the greatest value draws its position, the next draws
//! one of those left, and so on. That is a uniform order whose records are known after a few draws.

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop, memory};

use super::drawn::Drawn;
use super::rules::{Rule, Session};
use super::shuffled::Shuffled;
use crate::distribution::Distribution;
use crate::game::{Draw, Game, Pace, floats, from_json};
use crate::noise::Forecast;

pub enum Values {
    Given(Vec<f64>),
    /// In decreasing order.
    Shuffled(Vec<f64>),
    /// One distribution for each position, or one for all.
    Drawn(Vec<Distribution>, usize),
}

pub struct Problem {
    pub values: Values,
    pub picks: usize,
    pub forecast: Forecast,
}

/// Which of the `left` free positions the value of this rank takes.
#[inline(always)]
pub(super) fn slot(order: Stream, rank: usize, left: f64) -> f64 {
    (order.uniform_at(rank as u64) * left).floor()
}

#[derive(Default)]
struct Trial {
    values: Vec<f64>,
    keys: Vec<u64>,
    /// For each position, the index in the problem's list.
    items: Vec<u32>,
    free: Vec<u32>,
    prediction: Vec<f64>,
    greatest: f64,
}

impl Problem {
    pub(super) fn arrivals(&self) -> usize {
        match &self.values {
            Values::Given(values) | Values::Shuffled(values) => values.len(),
            Values::Drawn(_, arrivals) => *arrivals,
        }
    }

    fn prepare(&self, seed: u64, number: u64, trial: &mut Trial) -> Result<()> {
        let arrivals = self.arrivals();
        if trial.values.len() < arrivals {
            trial.values = memory::filled(0.0, arrivals)?;
            trial.keys = memory::filled(0, arrivals)?;
            trial.items = (0..arrivals as u32).collect();
        }
        let order = Stream::new(seed, number, Purpose::Order);
        let mut draw_keys =
            || (0..).zip(&mut trial.keys).for_each(|(at, key)| *key = order.bits_at(at) >> 12);
        match &self.values {
            Values::Given(values) => {
                trial.values.copy_from_slice(values);
                draw_keys();
            }
            Values::Drawn(distributions, _) => {
                let stream = Stream::new(seed, number, Purpose::Instance);
                (0..).zip(&mut trial.values).for_each(|(at, draw)| *draw = stream.uniform_at(at));
                Distribution::transform_rows(distributions, &mut trial.values);
                if distributions.iter().any(Distribution::has_atoms) {
                    draw_keys();
                }
            }
            Values::Shuffled(values) => {
                trial.free.clear();
                trial.free.extend(0..arrivals as u32);
                for (rank, &value) in values.iter().enumerate() {
                    let slot = slot(order, rank, (arrivals - rank) as f64);
                    let position = trial.free.swap_remove(slot as u32 as usize) as usize;
                    // In a uniform order, a fixed ranking of equal values is as good as random keys.
                    (trial.values[position], trial.keys[position]) =
                        (value, (arrivals - rank) as u64);
                    trial.items[position] = rank as u32;
                }
            }
        }
        trial.greatest = match &self.values {
            Values::Shuffled(values) => values[0],
            _ => trial.values.iter().copied().fold(0.0, f64::max),
        };
        let stream = Stream::new(seed, number, Purpose::Prediction);
        self.forecast.predict(&[trial.greatest], stream, &mut trial.prediction);
        Ok(())
    }

    /// The sum of the `picks` greatest. May reorder the trial's values.
    fn hindsight(&self, trial: &mut Trial) -> f64 {
        let picks = self.picks.min(trial.values.len());
        match &self.values {
            Values::Shuffled(values) => values[..picks].iter().sum(),
            _ if picks == 1 => trial.greatest,
            _ => {
                trial.values.select_nth_unstable_by(picks - 1, |a, b| b.total_cmp(a));
                trial.values[..picks].sort_unstable_by(|a, b| b.total_cmp(a));
                trial.values[..picks].iter().sum()
            }
        }
    }
}

impl Game for Problem {
    fn worker(&self, rules: &str, _: bool) -> Result<Box<dyn Worker + '_>> {
        let rules: Vec<Rule> = from_json(rules)?;
        if let Some(worker) = Shuffled::new(self, &rules) {
            return Ok(Box::new(worker));
        }
        if let Some(worker) = Drawn::new(self, &rules) {
            return Ok(Box::new(worker));
        }
        let sessions = rules.into_iter().map(|rule| Session::new(rule, self.arrivals())).collect();
        Ok(Box::new(OneByOne { problem: self, sessions, trial: Trial::default() }))
    }

    fn draw(&self, seed: u64, number: u64) -> Result<Draw> {
        let mut trial = Trial::default();
        self.prepare(seed, number, &mut trial)?;
        Ok(vec![
            ("values", trial.values),
            ("keys", trial.keys.iter().map(|&key| key as f64).collect()),
            ("items", floats(&trial.items)),
            ("prediction", trial.prediction),
        ])
    }
}

/// Its one measure is the error of the prediction, if there is one.
struct OneByOne<'a> {
    problem: &'a Problem,
    sessions: Vec<Session>,
    trial: Trial,
}

impl Worker for OneByOne<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        let (trial, rules, mut pace) = (&mut self.trial, self.sessions.len(), Pace::default());
        stop.check()?;
        for (index, number) in trials.numbers().enumerate() {
            self.problem.prepare(trials.seed, number, trial)?;
            let prediction = trial.prediction.first().copied().unwrap_or(0.0);
            for (session, row) in self.sessions.iter_mut().zip(&mut *figures) {
                row[index] = session.play(&trial.values, &trial.keys, prediction);
            }
            figures[rules][index] = self.problem.hindsight(trial);
            if let Some(errors) = figures.get_mut(rules + 1) {
                errors[index] = (prediction - trial.greatest).abs();
            }
            pace.advance(trial.values.len() * (1 + rules), stop)?;
        }
        Ok(())
    }
}
