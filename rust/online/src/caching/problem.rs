//! A caching trial: a trace, and a prediction with each request.

use std::sync::{Arc, OnceLock};

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::simd::{self, dispatch};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop, memory};
use rustc_hash::FxHashMap;

use super::NONE;
use super::belady::{least_misses, next_requests};
use super::lanes::{Phases, WIDTH};
use super::predictors::Predictor;
use super::session::{AnyCache, Rule};
use crate::distribution::pick;
use crate::game::{Draw, Game, Pace, floats, from_json};
use crate::{math, policy_seed};

/// The exact prediction for a page that is never requested again, in lengths of the trace.
const NEVER: f64 = 10_000.0;

/// Errors are cut off here, since their squares must stay finite.
const MAX_ERROR: f64 = 1e100;

pub enum Predictions {
    None,
    Given(Vec<f64>),
    From(Predictor),
    Exact,
}

/// Each request's page. It may be another owner's memory, since a long trace is slow to copy.
pub type Trace = Arc<dyn AsRef<[u32]> + Send + Sync>;

pub struct Problem {
    /// The trace, or else the cumulative probabilities of pages and the number of draws.
    requests: Trace,
    popularity: Option<(Vec<f64>, usize)>,
    pages: usize,
    size: usize,
    predictions: Predictions,
    /// Adds e^(noise · z) to each prediction, for a standard normal z.
    noise: Option<f64>,
    /// Of a fixed trace: the least misses, and what noise does not change.
    optimum: OnceLock<u64>,
    forecast: OnceLock<Forecast>,
    /// None inside if Marker is faster one trial at a time.
    phases: OnceLock<Option<Phases>>,
}

#[derive(Default)]
struct Forecast {
    predictions: Vec<f64>,
    next: Vec<u32>,
    error: f64,
}

/// Numbers the pages in order of first request. Returns the trace and the id of each number.
pub fn number_pages(ids: &[i64]) -> Result<(Vec<u32>, Vec<i64>)> {
    let (mut trace, mut names) = (Vec::new(), Vec::new());
    memory::reserve(&mut trace, ids.len())?;
    let mut number = |known: &mut u32, id: i64| {
        if *known == NONE {
            *known = names.len() as u32;
            names.push(id);
        }
        *known
    };
    // A negative id sets the top bit.
    let span = ids.iter().fold(0, |bits, &id| bits | id as u64);
    if span <= 4 * ids.len() as u64 {
        let mut table = memory::filled(NONE, span as usize + 1)?;
        trace.extend(ids.iter().map(|&id| number(&mut table[id as usize], id)));
    } else {
        let mut table = FxHashMap::default();
        trace.extend(ids.iter().map(|&id| number(table.entry(id).or_insert(NONE), id)));
    }
    Ok((trace, names))
}

impl Problem {
    pub fn new(
        requests: Trace,
        popularity: Option<(Vec<f64>, usize)>,
        pages: usize,
        size: usize,
        predictions: Predictions,
        noise: Option<f64>,
    ) -> Self {
        let (optimum, forecast, phases) = Default::default();
        Self { requests, popularity, pages, size, predictions, noise, optimum, forecast, phases }
    }

    fn trace(&self, seed: u64, number: u64) -> Result<Trace> {
        let Some((cumulative, count)) = &self.popularity else { return Ok(self.requests.clone()) };
        let (mut stream, mut trace) = (Stream::new(seed, number, Purpose::Instance), Vec::new());
        memory::reserve(&mut trace, *count)?;
        trace.extend((0..*count).map(|_| pick(cumulative, stream.uniform()) as u32));
        Ok(Arc::new(trace))
    }

    fn forecast(&self, trace: &[u32], stop: &Stop) -> Result<Forecast> {
        let (next, length) = (next_requests(trace, self.pages)?, trace.len());
        let mut predictions = memory::filled(0.0, length)?;
        match &self.predictions {
            Predictions::None => {}
            Predictions::Given(given) => predictions.copy_from_slice(given),
            Predictions::Exact => {
                for (predicted, &again) in predictions.iter_mut().zip(&next) {
                    let is_last = again as usize == length;
                    *predicted = if is_last { NEVER * length as f64 } else { f64::from(again + 1) };
                }
            }
            Predictions::From(fresh) => {
                let (mut predictor, mut pace) = (fresh.clone(), Pace::default());
                for ((predicted, &page), time) in predictions.iter_mut().zip(trace).zip(1..) {
                    *predicted = predictor.predict(page, time);
                    pace.advance(64, stop)?;
                }
            }
        }
        Ok(Forecast { error: error(&predictions, &next), predictions, next })
    }

    /// Calls `job` with a trial's predictions, which may be none, and their total error.
    fn with_predictions<T>(
        &self,
        trace: &[u32],
        stream: Stream,
        stop: &Stop,
        job: impl FnOnce(&[f64], f64) -> Result<T>,
    ) -> Result<T> {
        let fresh;
        let Forecast { predictions, next, error: without_noise } =
            match (&self.predictions, self.forecast.get()) {
                (Predictions::None, _) => return job(&[], 0.0),
                (_, Some(known)) => known,
                _ if self.popularity.is_some() => {
                    fresh = self.forecast(trace, stop)?;
                    &fresh
                }
                _ => self.forecast(trace, stop).map(|new| self.forecast.get_or_init(|| new))?,
            };
        let Some(noise) = self.noise else { return job(predictions, *without_noise) };
        let mut noisy = memory::filled(0.0, predictions.len())?;
        dispatch!(simd::level(), _ => {
            for (at, draw) in noisy.iter_mut().enumerate() {
                *draw = stream.uniform_at(at as u64);
            }
            math::to_normals(&mut noisy);
            for (draw, predicted) in noisy.iter_mut().zip(predictions) {
                *draw = predicted + math::exp(noise * *draw);
            }
        });
        job(&noisy, error(&noisy, next))
    }

    fn phases(&self, stop: &Stop) -> Result<Option<&Phases>> {
        if self.popularity.is_none() && self.phases.get().is_none() {
            let found = Phases::of((*self.requests).as_ref(), self.pages, self.size, stop)?;
            self.phases.get_or_init(|| found);
        }
        Ok(self.phases.get().and_then(Option::as_ref))
    }

    fn optimum(&self, trace: &[u32], stop: &Stop) -> Result<u64> {
        if let Some(&known) = self.optimum.get() {
            return Ok(known);
        }
        let misses = least_misses(trace, self.pages, self.size, stop)?;
        Ok(if self.popularity.is_some() { misses } else { *self.optimum.get_or_init(|| misses) })
    }
}

/// The total error. For a page that is never requested again, any time past the end is exact.
fn error(predictions: &[f64], next: &[u32]) -> f64 {
    let end = next.len() as f64 + 1.0;
    let of_request = |(&predicted, &again): (&f64, &u32)| {
        let truth = f64::from(again) + 1.0;
        if truth == end { (end - predicted).max(0.0) } else { (predicted - truth).abs() }
    };
    predictions.iter().zip(next).map(of_request).sum::<f64>().min(MAX_ERROR)
}

/// Its one measure is the total error of the predictions, if there are any.
impl Game for Problem {
    fn worker(&self, rules: &str, hindsight: bool) -> Result<Box<dyn Worker + '_>> {
        Ok(Box::new(Simulation {
            problem: self,
            rules: from_json(rules)?,
            hindsight,
            pace: Pace::default(),
        }))
    }

    fn draw(&self, seed: u64, number: u64) -> Result<Draw> {
        let (trace, stream) =
            (self.trace(seed, number)?, Stream::new(seed, number, Purpose::Prediction));
        let trace = (*trace).as_ref();
        let prediction =
            self.with_predictions(trace, stream, &Stop::new(), |found, _| Ok(found.to_vec()))?;
        let next = floats(&next_requests(trace, self.pages)?);
        Ok(vec![("requests", floats(trace)), ("prediction", prediction), ("next", next)])
    }
}

struct Simulation<'a> {
    problem: &'a Problem,
    rules: Vec<Rule>,
    hindsight: bool,
    pace: Pace,
}

impl Worker for Simulation<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        let (problem, rules) = (self.problem, self.rules.len());
        let is_worth_lanes = self.rules.contains(&Rule::Marker) && trials.count >= WIDTH / 8;
        let phases = if is_worth_lanes { problem.phases(stop)? } else { None };
        for (rule, misses) in self.rules.iter().zip(&mut *figures) {
            if let (Rule::Marker, Some(phases)) = (rule, phases) {
                phases.play(trials, misses, stop)?;
            }
        }
        for (index, number) in trials.numbers().enumerate() {
            let (trace, seed) =
                (problem.trace(trials.seed, number)?, policy_seed(trials.seed, number));
            let trace = (*trace).as_ref();
            if self.hindsight || self.rules.contains(&Rule::Belady) {
                figures[rules][index] = problem.optimum(trace, stop)? as f64;
            }
            self.pace.advance(1 + trace.len(), stop)?;
            let stream = Stream::new(trials.seed, number, Purpose::Prediction);
            problem.with_predictions(trace, stream, stop, |predictions, error| {
                for (figure, &rule) in self.rules.iter().enumerate() {
                    figures[figure][index] = match rule {
                        Rule::Belady => figures[rules][index],
                        Rule::Marker if phases.is_some() => continue,
                        _ => {
                            let cache = AnyCache::new(rule, problem.size, seed);
                            cache.play(trace, problem.pages, predictions, stop)? as f64
                        }
                    };
                }
                if let Some(errors) = figures.get_mut(rules + 1) {
                    errors[index] = error;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn width(&self) -> usize {
        let may_use_lanes = self.problem.popularity.is_none() && self.rules.contains(&Rule::Marker);
        if may_use_lanes { WIDTH } else { 1 }
    }
}
