//! Learning value functions along sample paths.

use forehedge_runtime::random::Stream;
use forehedge_runtime::{Result, Stop};

use crate::concave::Concave;
use crate::margins::{Response, Shift};
use crate::model::{Day, Model, Path};
use crate::planner::Planner;
use crate::values::{Slopes, Values};

/// The branch of a period's stream for exploration. Changes of attribute count up from 0.
const EXPLORATION: u64 = u64::MAX - 1;

pub struct Trainer<'m> {
    model: &'m Model,
    planner: Planner<'m>,
    /// Whether to learn at the end of a path, from what its later periods really brought.
    is_double_pass: bool,
    /// The chance of going on from a random post-decision state.
    explore: f64,
    visits: Vec<Visit>,
    slopes: Slopes,
}

/// What is remembered of one period of the current path.
#[derive(Clone, Default)]
struct Visit {
    /// To one unit more and one less of each entry of the state.
    responses: Vec<(Response, Response)>,
    post: Vec<f64>,
    changed: Vec<f64>,
    has_explored: bool,
}

impl<'m> Trainer<'m> {
    pub fn new(model: &'m Model, is_double_pass: bool, explore: f64) -> Self {
        let visit = Visit { post: model.start.clone(), ..Visit::default() };
        Self {
            model,
            planner: Planner::new(model),
            is_double_pass,
            explore,
            visits: vec![visit; model.periods],
            slopes: Slopes::default(),
        }
    }

    /// One iteration. Returns the discounted reward of the path.
    pub fn follow(&mut self, values: &mut Values, path: Path, stop: &Stop) -> Result<f64> {
        let model = self.model;
        let mut state = model.start.clone();
        let (mut total, mut weight) = (0.0, 1.0);
        for (period, day) in model.days(path.series).enumerate() {
            let future = values.at(period, path.levels[period]);
            self.planner.solve(period, &state, &[day], future, stop)?;
            let visit = &mut self.visits[period];
            total += weight * self.planner.settle(&state, day, &mut visit.post).reward;
            weight *= model.discount;
            visit.responses.clear();
            visit.responses.extend(self.planner.responses());

            let stream = path.stream.branch(period as u64);
            let mut chance = stream.branch(EXPLORATION);
            visit.has_explored = chance.uniform() < self.explore;
            if visit.has_explored {
                scatter(model, values, day, &mut visit.post, chance);
            }
            visit.changed = model.changes.draw(&visit.post, stream);
            state.copy_from_slice(&visit.post);
            model.changes.apply(&visit.changed, &mut state);
            if period > 0 && !self.is_double_pass {
                self.slopes_after(period - 1);
                let post = &self.visits[period - 1].post;
                values.learn(period - 1, path.levels[period - 1], post, &self.slopes);
            }
        }
        if self.is_double_pass {
            self.go_back(values, path);
        }
        Ok(total)
    }

    /// Sets `slopes` to those of the post-decision state of `period`, as the next period saw them.
    fn slopes_after(&mut self, period: usize) {
        let (visit, responses) = (&self.visits[period], &self.visits[period + 1].responses);
        self.slopes.left.clear();
        self.slopes.left.extend(responses.iter().map(|(_, less)| -less.gain));
        self.slopes.right.clear();
        self.slopes.right.extend(responses.iter().map(|(more, _)| more.gain));
        self.model.changes.pull_back(&visit.post, &visit.changed, &mut self.slopes);
    }

    fn go_back(&mut self, values: &mut Values, path: Path) {
        for period in (0..self.model.periods - 1).rev() {
            self.slopes_after(period);
            let (visit, level) = (&mut self.visits[period], path.levels[period]);
            // After exploring, the later periods tell nothing of the state that was chosen.
            if !visit.has_explored {
                let future = values.at(period, level).functions;
                for response in visit.responses.iter_mut().flat_map(|(more, less)| [more, less]) {
                    let surprise = (response.shift)
                        .map_or(0.0, |shift| surprise(shift, future, &visit.post, &self.slopes));
                    response.gain += self.model.discount * surprise;
                }
            }
            values.learn(period, level, &visit.post, &self.slopes);
        }
    }
}

/// How much more `shift` turned out to gain than the value functions had said.
fn surprise(shift: Shift, future: &[Concave], post: &[f64], seen: &Slopes) -> f64 {
    let Shift { entry, rises } = shift;
    if rises {
        seen.right[entry] - future[entry].right_slope(post[entry])
    } else {
        future[entry].left_slope(post[entry]) - seen.left[entry]
    }
}

fn scatter(model: &Model, values: &Values, day: Day, post: &mut [f64], mut stream: Stream) {
    for (entry, (amount, window)) in post.iter_mut().zip(&values.windows).enumerate() {
        let limit = model.resources.get(entry).map_or(f64::INFINITY, |it| day.get(it.capacity));
        *amount = window.scattered(*amount, stream.uniform()).min(limit);
    }
}
