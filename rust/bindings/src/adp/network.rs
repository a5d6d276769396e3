//! A resource model whose stages are networks: training, simulating and single decisions.

use forehedge_adp::model::{Decision, Demand, Model, Paths, Place, Resource, Slot, Unmet};
use forehedge_adp::planner::Planner;
use forehedge_adp::playing::{self, Rule};
use forehedge_adp::training::Trainer;
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;

use super::Floats;
use super::draws::{Batch, Changes};
use super::values::Values;
use crate::arrays::row_major;
use crate::calls::{Outcome, interruptible};

/// Its resource, where it leads now or later, its demand, reward and limit, and whether it wastes.
type DecisionFields =
    (Option<usize>, Option<usize>, Option<usize>, Option<usize>, Slot, Slot, bool);

/// Its name, amount and penalty, whether it must be met, and its backlog's entry.
type DemandFields = (String, Slot, Slot, bool, Option<usize>);

/// The amounts of all decisions, the post-decision state, the reward, lost demand and waste.
type StepFields<'py> = (Floats<'py>, Floats<'py>, f64, f64, f64);

#[derive(FromPyObject)]
pub enum RuleFields<'py> {
    Values(PyRef<'py, Values>, Vec<usize>),
    Lookahead(usize, PyReadonlyArray1<'py, f64>),
}

impl RuleFields<'_> {
    fn rule(&self) -> Outcome<Rule<'_>> {
        Ok(match self {
            Self::Values(values, periods) => Rule::Values(&values.0, periods),
            Self::Lookahead(horizon, forecast) => Rule::Lookahead(*horizon, row_major(forecast)?),
        })
    }
}

#[derive(FromPyObject)]
pub struct PathFields<'py>(Batch, PyReadonlyArray1<'py, f64>, PyReadonlyArray1<'py, usize>);

impl PathFields<'_> {
    fn paths(&self) -> Outcome<Paths<'_>> {
        let (series, levels) = (row_major(&self.1)?, row_major(&self.2)?);
        Ok(Paths { trials: self.0.trials(), series, levels, is_training: self.0.4 })
    }
}

#[pyclass(frozen)]
pub struct Network(Model);

#[pymethods]
impl Network {
    /// `timing` is the number of periods and the discount; `numbers`, the count of series and the
    /// constants; `entries`, the starting state and what each entry in transit becomes.
    #[new]
    fn new(
        timing: (usize, f64),
        numbers: (usize, Vec<f64>),
        entries: (Vec<f64>, Vec<usize>),
        resources: Vec<(String, Slot, Slot)>,
        demands: Vec<DemandFields>,
        decisions: Vec<DecisionFields>,
        changes: &Changes,
    ) -> Self {
        let resources = resources.into_iter().map(|(name, supply, capacity)| Resource {
            name,
            supply,
            capacity,
        });
        let demands = demands.into_iter().map(|(name, amount, penalty, is_required, backlog)| {
            let otherwise = if is_required { Unmet::Forbidden } else { Unmet::Lost };
            Demand { name, amount, penalty, unmet: backlog.map_or(otherwise, Unmet::Backlog) }
        });
        let decisions = decisions.into_iter().map(|fields| {
            let (from, now, later, demand, reward, most, is_waste) = fields;
            let to = now.map(Place::Now).or(later.map(Place::Later)).unwrap_or(Place::Outside);
            let from = from.map_or(Place::Outside, Place::Now);
            Decision { from, to, demand, reward, most, is_waste }
        });
        Self(Model {
            periods: timing.0,
            discount: timing.1,
            n_series: numbers.0,
            constants: numbers.1,
            resources: resources.collect(),
            transit: entries.1,
            demands: demands.collect(),
            decisions: decisions.collect(),
            changes: changes.0.clone(),
            start: entries.0,
        })
    }

    /// Writes each path's reward to `curve` as it ends, so that an interruption loses none.
    /// `manner` is the share of surprises carried back, the first paths that sweep, and exploration.
    fn train(
        &self,
        py: Python<'_>,
        values: &mut Values,
        paths: PathFields,
        manner: (f64, u64, f64),
        mut curve: PyReadwriteArray1<f64>,
    ) -> Outcome<()> {
        let (paths, values) = (paths.paths()?, &mut values.0);
        let (carry_back, sweeps, explore) = manner;
        let curve = curve.as_slice_mut().map_err(PyErr::from)?;
        interruptible(py, |stop| {
            let mut trainer = Trainer::new(&self.0, carry_back, explore);
            for (trial, reward) in paths.trials.numbers().zip(curve) {
                stop.check()?;
                *reward = trainer.follow(values, paths.of_trial(trial), trial < sweeps, stop)?;
            }
            Ok(())
        })
    }

    fn play<'py>(
        &self,
        py: Python<'py>,
        rule: Option<RuleFields>,
        paths: PathFields,
        threads: usize,
    ) -> Outcome<Floats<'py>> {
        let (rule, paths) = (rule.as_ref().map(RuleFields::rule).transpose()?, paths.paths()?);
        let figures = interruptible(py, |stop| playing::play(&self.0, rule, paths, threads, stop))?;
        Ok(figures.into_pyarray(py))
    }

    /// `moment` is the period and the level.
    fn step<'py>(
        &self,
        py: Python<'py>,
        rule: RuleFields,
        moment: (usize, usize),
        state: Vec<f64>,
        series: PyReadonlyArray1<f64>,
    ) -> Outcome<StepFields<'py>> {
        let (rule, day) = (rule.rule()?, self.0.day(row_major(&series)?));
        let (mut amounts, mut post) = (vec![0.0; self.0.decisions.len()], state.clone());
        let tally = interruptible(py, |stop| {
            let mut planner = Planner::new(&self.0);
            rule.plan(&mut planner, moment, &state, day, stop)?;
            planner.taken().for_each(|(decision, amount)| amounts[decision] = amount);
            Ok(planner.settle(&state, day, &mut post))
        })?;
        Ok((amounts.into_pyarray(py), post.into_pyarray(py), tally.reward, tally.lost, tally.waste))
    }

    /// The left and right marginal value of each entry.
    fn margins<'py>(
        &self,
        py: Python<'py>,
        rule: RuleFields,
        moment: (usize, usize),
        state: Vec<f64>,
        series: PyReadonlyArray1<f64>,
    ) -> Outcome<(Floats<'py>, Floats<'py>)> {
        let (rule, day) = (rule.rule()?, self.0.day(row_major(&series)?));
        let (mut responses, mut margins) = Default::default();
        interruptible(py, |stop| {
            let mut planner = Planner::new(&self.0);
            rule.plan(&mut planner, moment, &state, day, stop)?;
            planner.find_responses(&mut responses);
            planner.margins(&responses, None, &mut margins);
            Ok(())
        })?;
        Ok((margins.left.into_pyarray(py), margins.right.into_pyarray(py)))
    }
}
