//! Rental trials, a column at a time, so that every step is a vector loop over trials.

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::simd::{self, dispatch};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop};

use super::rules::{Buyer, Rule};
use crate::game::{Draw, Game, Pace, from_json};
use crate::math::draw_each;
use crate::noise::Forecast;
use crate::policy_seed;

/// Trials in a column: few, so that the columns and a tally's block fit in the nearest cache.
const BLOCK: usize = 256;

/// The days needed are uniform on `fewest_days..=most_days`. Noise is in units of the price.
pub struct Problem {
    pub price: f64,
    pub fewest_days: u64,
    pub most_days: u64,
    pub forecast: Forecast,
}

impl Problem {
    #[inline(always)]
    fn draw_into(&self, trials: Trials, days: &mut [f64; BLOCK], predictions: &mut [f64]) {
        let key = |at| Stream::new(trials.seed, trials.nth(at), Purpose::Instance).key();
        let (fewest, choices) = (self.fewest_days as f64, self.most_days - self.fewest_days + 1);
        if let Ok(choices) = u32::try_from(choices) {
            let draw = |mut stream: Stream| fewest + f64::from(stream.below_u32(choices));
            draw_each(&mut days[..trials.count], key, draw);
        } else {
            let draw = |mut stream: Stream| fewest + stream.below(choices as usize) as f64;
            draw_each(&mut days[..trials.count], key, draw);
        }
        self.forecast.predict_each(trials, days, |_| self.price, predictions);
    }
}

impl Game for Problem {
    fn worker(&self, rules: &str, _: bool) -> Result<Box<dyn Worker + '_>> {
        let rules: Vec<Rule> = from_json(rules)?;
        Ok(Box::new(Simulation {
            problem: self,
            rules: rules.into_iter().map(|rule| Buyer::new(rule, self.price)).collect(),
            days: [0.0; BLOCK],
            predictions: [0.0; BLOCK],
            pace: Pace::default(),
        }))
    }

    fn draw(&self, seed: u64, trial: u64) -> Result<Draw> {
        let (mut days, mut prediction) = ([0.0; BLOCK], vec![0.0]);
        self.draw_into(
            Trials { seed, first: trial, step: 1, count: 1 },
            &mut days,
            &mut prediction,
        );
        prediction.truncate(usize::from(self.forecast.exists()));
        Ok(vec![("days", vec![days[0]]), ("prediction", prediction)])
    }
}

/// Its measures are whether each rule bought, then the error of the prediction, if there is one.
#[repr(C, align(64))]
struct Simulation<'a> {
    days: [f64; BLOCK],
    predictions: [f64; BLOCK],
    problem: &'a Problem,
    rules: Vec<Buyer>,
    pace: Pace,
}

impl Simulation<'_> {
    #[inline(always)]
    fn run_block(&mut self, trials: Trials, figures: &mut [&mut [f64]], start: usize) {
        let (price, len) = (self.problem.price, trials.count);
        self.problem.draw_into(trials, &mut self.days, &mut self.predictions[..len]);
        let (days, predictions) = (&self.days[..len], &self.predictions[..len]);
        let (costs, rest) = figures.split_at_mut(self.rules.len());
        let (hindsight, measures) = rest.split_first_mut().expect("hindsight has a row");
        for (best, days) in hindsight[start..].iter_mut().zip(days) {
            *best = days.min(price);
        }
        for ((rule, costs), bought) in self.rules.iter().zip(costs).zip(&mut *measures) {
            let (costs, bought) = (&mut costs[start..][..len], &mut bought[start..][..len]);
            rule.buying_days(predictions, |at| policy_seed(trials.seed, trials.nth(at)), costs);
            for ((cost, bought), &days) in costs.iter_mut().zip(bought).zip(days) {
                (*cost, *bought) =
                    if *cost <= days { (*cost - 1.0 + price, 1.0) } else { (days, 0.0) };
            }
        }
        if let Some(errors) = measures.get_mut(self.rules.len()) {
            for ((error, days), predicted) in errors[start..].iter_mut().zip(days).zip(predictions)
            {
                *error = (*days - *predicted).abs();
            }
        }
    }
}

impl Worker for Simulation<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        dispatch!(simd::level(), _ => {
            for start in (0..trials.count).step_by(BLOCK) {
                self.pace.advance(BLOCK * self.rules.len(), stop)?;
                self.run_block(trials.part(start, BLOCK), figures, start);
            }
            Ok(())
        })
    }
}
