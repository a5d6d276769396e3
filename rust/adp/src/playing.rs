//! Playing a fixed rule, or hindsight, along sample paths.

use forehedge_runtime::trials::{self, Trials, Worker};
use forehedge_runtime::{Result, Stop};

use crate::concave::Concave;
use crate::model::{Day, Model, Path, Paths};
use crate::planner::Planner;
use crate::values::{Future, Values};

#[derive(Clone, Copy)]
pub enum Rule<'a> {
    /// In each period, use the value functions of the period that is listed for it.
    Values(&'a Values, &'a [usize]),
    /// Plan this many periods, with rows of forecast series for all but the first.
    Lookahead(usize, &'a [f64]),
}

impl Rule<'_> {
    /// Leaves the plan for `period` in `planner`.
    pub fn plan(
        self,
        planner: &mut Planner,
        (period, level): (usize, usize),
        state: &[f64],
        today: Day,
        stop: &Stop,
    ) -> Result<()> {
        match self {
            Self::Values(values, periods) => {
                planner.solve(period, state, &[today], values.at(periods[period], level), stop)
            }
            Self::Lookahead(horizon, forecast) => {
                let later = forecast.chunks_exact(today.series.len()).skip(period + 1);
                let later = later.map(|series| Day { series, ..today });
                let days: Vec<Day> = std::iter::once(today).chain(later).take(horizon).collect();
                plan_to_the_end(planner, period, state, &days, stop)
            }
        }
    }
}

/// Plans as if nothing followed `days`.
fn plan_to_the_end(
    planner: &mut Planner,
    period: usize,
    state: &[f64],
    days: &[Day],
    stop: &Stop,
) -> Result<()> {
    let functions = &vec![Concave::linear(0.0); state.len()];
    planner.solve(period, state, days, Future { functions, onward: &[], top_ups: &[] }, stop)
}

/// A row each for the value, the unmet demand and the waste of every path.
/// With no rule, one row: the best value in hindsight, leaving out changes of attribute.
pub fn play(
    model: &Model,
    rule: Option<Rule>,
    paths: Paths,
    threads: usize,
    stop: &Stop,
) -> Result<Vec<f64>> {
    let n_figures = if rule.is_some() { 3 } else { 1 };
    let player = || Ok(Player { model, rule, paths, planner: Planner::new(model) });
    trials::run(paths.trials, n_figures, threads, stop, player)
}

struct Player<'a> {
    model: &'a Model,
    rule: Option<Rule<'a>>,
    paths: Paths<'a>,
    planner: Planner<'a>,
}

impl Worker for Player<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        for (index, trial) in trials.numbers().enumerate() {
            stop.check()?;
            let path = self.paths.of_trial(trial);
            let scores = match self.rule {
                Some(rule) => self.follow(rule, path, stop)?,
                None => [self.hindsight(path, stop)?, 0.0, 0.0],
            };
            figures.iter_mut().zip(scores).for_each(|(row, score)| row[index] = score);
        }
        Ok(())
    }
}

impl Player<'_> {
    fn follow(&mut self, rule: Rule, path: Path, stop: &Stop) -> Result<[f64; 3]> {
        let model = self.model;
        let (mut state, mut post) = (model.start.clone(), model.start.clone());
        let (mut total, mut lost, mut waste, mut weight) = (0.0, 0.0, 0.0, 1.0);
        for (period, day) in model.days(path.series).enumerate() {
            rule.plan(&mut self.planner, (period, path.levels[period]), &state, day, stop)?;
            let tally = self.planner.settle(&state, day, &mut post);
            total += weight * tally.reward;
            (lost, waste) = (lost + tally.lost, waste + tally.waste);
            weight *= model.discount;
            state.copy_from_slice(&post);
            let changed = model.changes.draw(&post, path.stream.branch(period as u64));
            model.changes.apply(&changed, &mut state);
        }
        let still_waiting: f64 = state[model.n_holdings()..].iter().sum();
        Ok([total, lost + still_waiting, waste])
    }

    fn hindsight(&mut self, path: Path, stop: &Stop) -> Result<f64> {
        let (start, days) = (&self.model.start, Vec::from_iter(self.model.days(path.series)));
        plan_to_the_end(&mut self.planner, 0, start, &days, stop)?;
        Ok(self.planner.objective())
    }
}
