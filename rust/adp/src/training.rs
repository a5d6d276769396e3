//! Learning value functions along sample paths.

use forehedge_runtime::random::Stream;
use forehedge_runtime::{Result, Stop};

use crate::model::{Day, Model, Path};
use crate::planner::{Planner, Responses};
use crate::values::{Slopes, Values};

/// The branch of a period's stream for exploration. Changes of attribute count up from 0.
const EXPLORATION: u64 = u64::MAX - 1;

pub struct Trainer<'m> {
    model: &'m Model,
    planner: Planner<'m>,
    /// How much of what the next period was surprised by is passed on to this one: 0 for the forward
    /// pass, and 1 for the double pass, where a slope is what a unit really earned along the path.
    carry_back: f64,
    /// The chance of going on from a random post-decision state.
    explore: f64,
    visits: Vec<Visit>,
    slopes: Slopes,
}

/// What is remembered of one period of the current path.
#[derive(Clone, Default)]
struct Visit {
    state: Vec<f64>,
    responses: Responses,
    post: Vec<f64>,
    changed: Vec<f64>,
    has_explored: bool,
}

impl<'m> Trainer<'m> {
    pub fn new(model: &'m Model, carry_back: f64, explore: f64) -> Self {
        let visit = Visit { post: model.start.clone(), ..Visit::default() };
        Self {
            model,
            planner: Planner::new(model),
            carry_back,
            explore,
            visits: vec![visit; model.periods],
            slopes: Slopes::default(),
        }
    }

    /// One iteration. Returns the discounted reward of the path.
    ///
    /// A `sweep` decides each period again on the way back, with the values that it has just learned.
    /// Only that tells a unit which is spent at once that it should have waited for a distant reward.
    pub fn follow(
        &mut self,
        values: &mut Values,
        path: Path,
        sweep: bool,
        stop: &Stop,
    ) -> Result<f64> {
        let model = self.model;
        let mut state = model.start.clone();
        let (mut total, mut weight) = (0.0, 1.0);
        for (period, day) in model.days(path.series).enumerate() {
            let future = values.at(period, path.levels[period]);
            self.planner.solve(period, &state, &[day], future, stop)?;
            let visit = &mut self.visits[period];
            total += weight * self.planner.settle(&state, day, &mut visit.post).reward;
            weight *= model.discount;
            self.planner.find_responses(&mut visit.responses);
            visit.state.clone_from(&state);

            let stream = path.stream.branch(period as u64);
            let mut chance = stream.branch(EXPLORATION);
            visit.has_explored = chance.uniform() < self.explore;
            if visit.has_explored {
                scatter(model, values, day, &mut visit.post, chance);
            }
            visit.changed = model.changes.draw(&visit.post, stream);
            state.copy_from_slice(&visit.post);
            model.changes.apply(&visit.changed, &mut state);
        }
        self.go_back(values, path, sweep, stop)?;
        Ok(total)
    }

    fn go_back(&mut self, values: &mut Values, path: Path, sweep: bool, stop: &Stop) -> Result<()> {
        let mut surprises = None;
        for period in (0..self.model.periods - 1).rev() {
            let (visit, next) = (&self.visits[period], &self.visits[period + 1]);
            self.planner.margins(&next.responses, surprises.as_ref(), &mut self.slopes);
            self.model.changes.pull_back(&visit.post, &visit.changed, &mut self.slopes);
            let mut errors = values.learn(period, path.levels[period], &visit.post, &self.slopes);
            if sweep {
                let (series, level) =
                    (&path.series[period * self.model.n_series..], path.levels[period]);
                let day = self.model.day(&series[..self.model.n_series]);
                self.planner.solve(period, &visit.state, &[day], values.at(period, level), stop)?;
                self.planner.find_responses(&mut self.visits[period].responses);
                continue;
            }
            let weight = self.carry_back * self.model.discount;
            errors.left.iter_mut().chain(&mut errors.right).for_each(|error| *error *= weight);
            // After exploring, the later periods tell nothing of the state that was chosen.
            surprises = (weight > 0.0 && !visit.has_explored).then_some(errors);
        }
        Ok(())
    }
}

fn scatter(model: &Model, values: &Values, day: Day, post: &mut [f64], mut stream: Stream) {
    for (entry, (amount, window)) in post.iter_mut().zip(&values.windows).enumerate() {
        let limit = model.resources.get(entry).map_or(f64::INFINITY, |it| day.get(it.capacity));
        *amount = window.scattered(*amount, stream.uniform()).min(limit);
    }
}
