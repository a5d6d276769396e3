//! A trial of online matching: draws the instance, order and prediction, and keeps the score.

use std::sync::{Arc, OnceLock};

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Error, Result, Stop, require};

use super::family::Family;
use super::hindsight::{CHECK_EVERY, Hindsight, Optimum};
use super::phases::mean_of_positive;
use super::ranking::SIDE_BY_SIDE;
use super::rule::{Policy, Setting, check_per_resource};
use super::stock::Stock;
use super::weights::Weights;
use crate::noise::{Noise, largest_error};
use crate::policy_seed;

pub enum Instances {
    Fixed { weights: Weights, shuffled: bool },
    Random(Family),
}

pub struct Problem {
    instances: Arc<Instances>,
    capacities: Vec<u32>,
    prediction: Option<Vec<f64>>,
    /// Disturbs the prediction anew in each trial; without a prediction, the exact one.
    noise: Option<Noise>,
    /// That of a fixed instance, which no order changes.
    solved: Arc<OnceLock<Solved>>,
}

struct Solved {
    optimum: Optimum,
    value: f64,
    prediction: Vec<f64>,
}

impl From<Optimum> for Solved {
    fn from(optimum: Optimum) -> Self {
        Self { value: optimum.value(), prediction: optimum.prediction(), optimum }
    }
}

/// One arrival in a replayed trial.
pub struct Step {
    pub arrival: usize,
    pub resource: Option<usize>,
    pub earned: f64,
}

impl Problem {
    pub fn new(instances: Instances, capacities: Vec<u32>) -> Result<Self> {
        let resources = match &instances {
            Instances::Fixed { weights, .. } => weights.resources(),
            Instances::Random(family) => family.check().map(|()| family.resources)?,
        };
        require!(
            capacities.len() == resources,
            "capacities has {} entries for {resources} resources",
            capacities.len()
        );
        let (instances, solved) = (Arc::new(instances), Arc::default());
        Ok(Self { instances, capacities, prediction: None, noise: None, solved })
    }

    /// The same instances, which share their memory and their optimum with these.
    pub fn with_prediction(
        &self,
        prediction: Option<Vec<f64>>,
        noise: Option<Noise>,
    ) -> Result<Self> {
        if let Some(prediction) = &prediction {
            check_per_resource("prediction", prediction, self.capacities.len())?;
        }
        let (instances, solved) = (self.instances.clone(), self.solved.clone());
        Ok(Self { instances, capacities: self.capacities.clone(), prediction, noise, solved })
    }

    /// The optimum of a fixed instance, which is found once.
    pub fn optimum(&self, stop: &Stop) -> Result<&Optimum> {
        Ok(&self.solved(stop)?.optimum)
    }

    fn solved(&self, stop: &Stop) -> Result<&Solved> {
        if let Some(known) = self.solved.get() {
            return Ok(known);
        }
        let found = Hindsight::default().solve(self.weights()?.rows(), &self.capacities, stop)?;
        Ok(self.solved.get_or_init(|| found.into()))
    }

    pub fn weights(&self) -> Result<&Weights> {
        self.fixed_weights()
            .ok_or_else(|| Error::Input("a family has no fixed weights; sample it first".into()))
    }

    pub fn capacities(&self) -> &[u32] {
        &self.capacities
    }

    pub fn fixed_weights(&self) -> Option<&Weights> {
        match &*self.instances {
            Instances::Fixed { weights, .. } => Some(weights),
            Instances::Random(_) => None,
        }
    }

    /// The weights, if every trial has the same rows in the same order.
    fn weights_in_order(&self) -> Option<&Weights> {
        match &*self.instances {
            Instances::Fixed { weights, shuffled: false } => Some(weights),
            _ => None,
        }
    }

    /// `hindsight` says whether trials need the optimum.
    pub fn simulation(
        &self,
        policies: Vec<Box<dyn Policy>>,
        hindsight: bool,
    ) -> Result<Simulation<'_>> {
        let drawn = match &*self.instances {
            Instances::Fixed { .. } => Weights::blank(0, 0)?,
            Instances::Random(family) => Weights::blank(family.arrivals, family.resources)?,
        };
        let trial = Trial {
            problem: self,
            drawn,
            order: Vec::new(),
            prediction: None,
            hindsight: f64::NAN,
            error: 0.0,
        };
        Ok(Simulation {
            trial,
            policies,
            with_hindsight: hindsight,
            solver: Hindsight::default(),
            stock: Stock::default(),
        })
    }
}

/// What all policies face in one trial.
struct Trial<'a> {
    problem: &'a Problem,
    drawn: Weights,
    order: Vec<usize>,
    prediction: Option<Vec<f64>>,
    hindsight: f64,
    /// The largest error of the prediction, where the optimum was needed anyway.
    error: f64,
}

impl Trial<'_> {
    fn weights(&self) -> &Weights {
        self.problem.fixed_weights().unwrap_or(&self.drawn)
    }

    fn play(
        &self,
        policy: &mut dyn Policy,
        seed: u64,
        stock: &mut Stock,
        stop: &Stop,
        mut record: impl FnMut(Step),
    ) -> Result<()> {
        let capacities = &self.problem.capacities;
        let arrivals = Some(self.order.len());
        policy.start(
            &Setting { capacities, arrivals, prediction: self.prediction.as_deref() },
            seed,
        )?;
        stock.reset(capacities);
        for (position, &arrival) in self.order.iter().enumerate() {
            if position % CHECK_EVERY == CHECK_EVERY - 1 {
                stop.check()?;
            }
            let weights = self.weights().row(arrival);
            let resource = policy.offer(weights, stock, stop)?;
            let mut earned = 0.0;
            if let Some(resource) = resource {
                earned = weights.get(resource).unwrap_or(0.0);
                require!(
                    earned > 0.0,
                    "a policy gave row {arrival} to column {resource}, but there is no such edge"
                );
                require!(
                    stock.has_room(resource),
                    "a policy gave row {arrival} to column {resource}, which has no room left"
                );
                stock.take(resource);
            }
            record(Step { arrival, resource, earned });
        }
        Ok(())
    }
}

/// Its figures are each policy's total weight, hindsight (NaN if it was not asked for), then the
/// number of arrivals that each policy matched, and the largest error of the prediction.
pub struct Simulation<'a> {
    trial: Trial<'a>,
    policies: Vec<Box<dyn Policy>>,
    with_hindsight: bool,
    solver: Hindsight,
    stock: Stock,
}

impl Simulation<'_> {
    /// Draws all that is random in a trial.
    pub fn prepare(&mut self, seed: u64, number: u64, stop: &Stop) -> Result<()> {
        let trial = &mut self.trial;
        let problem = trial.problem;
        let arrivals = trial.weights().arrivals();
        trial.order.clear();
        trial.order.extend(0..arrivals);
        match &*problem.instances {
            Instances::Random(family) => family.draw(seed, number, &mut trial.drawn),
            Instances::Fixed { shuffled: true, .. } => {
                Stream::new(seed, number, Purpose::Order).shuffle(&mut trial.order)
            }
            Instances::Fixed { shuffled: false, .. } => {}
        }
        trial.prediction.clone_from(&problem.prediction);
        let needs_truth = problem.noise.is_some() && problem.prediction.is_none();
        let fresh: Solved;
        let mut exact = None;
        if self.with_hindsight || needs_truth {
            let Solved { value, prediction: truth, .. } = if problem.fixed_weights().is_some() {
                problem.solved(stop)?
            } else {
                fresh = self.solver.solve(trial.drawn.rows(), &problem.capacities, stop)?.into();
                &fresh
            };
            (trial.hindsight, exact) = (*value, Some(truth));
            if needs_truth {
                trial.prediction = Some(truth.clone());
            }
        }
        if let (Some(noise), Some(prediction)) = (problem.noise, &mut trial.prediction) {
            let typical = mean_of_positive(prediction);
            let mut stream = Stream::new(seed, number, Purpose::Prediction);
            prediction
                .iter_mut()
                .for_each(|value| *value = noise.disturb(*value, typical, &mut stream));
        }
        if let (Some(exact), Some(prediction)) = (exact, &trial.prediction) {
            trial.error = largest_error(exact, prediction);
        }
        Ok(())
    }

    /// The weights and prediction of the prepared trial.
    pub fn instance(&self) -> (&Weights, Option<&[f64]>) {
        (self.trial.weights(), self.trial.prediction.as_deref())
    }

    /// Every decision of the first policy in one trial.
    pub fn replay(&mut self, seed: u64, trial: u64, stop: &Stop) -> Result<Vec<Step>> {
        self.prepare(seed, trial, stop)?;
        let mut steps = Vec::new();
        let policy = self.policies[0].as_mut();
        self.trial.play(policy, policy_seed(seed, trial), &mut self.stock, stop, |step| {
            steps.push(step)
        })?;
        Ok(steps)
    }
}

impl Worker for Simulation<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        let (n_policies, problem) = (self.policies.len(), self.trial.problem);
        let mut is_played = vec![false; n_policies];
        let in_order = problem.weights_in_order();
        if let Some(weights) = in_order
            && trials.count >= SIDE_BY_SIDE / 4
        {
            for (number, policy) in self.policies.iter().enumerate() {
                let Some(rule) = policy.as_ranked() else { continue };
                let rows = figures.get_disjoint_mut([number, n_policies + 1 + number]);
                let rows = rows.expect("both figures have a row").map(|row| &mut **row);
                rule.play_in_order(weights, &problem.capacities, trials, rows, stop)?;
                is_played[number] = true;
            }
        }
        let trials_differ = in_order.is_none() || problem.noise.is_some();
        let plays_any = is_played.contains(&false);
        for (index, trial) in trials.numbers().enumerate() {
            if plays_any || trials_differ {
                stop.check()?;
            }
            if index == 0 || trials_differ {
                self.prepare(trials.seed, trial, stop)?;
            }
            figures[n_policies][index] = self.trial.hindsight;
            figures[2 * n_policies + 1][index] = self.trial.error;
            let seed = policy_seed(trials.seed, trial);
            for (number, policy) in self.policies.iter_mut().enumerate().filter(|p| !is_played[p.0])
            {
                let (mut total, mut matched) = (0.0, 0.0);
                self.trial.play(policy.as_mut(), seed, &mut self.stock, stop, |step| {
                    total += step.earned;
                    matched += f64::from(step.resource.is_some());
                })?;
                figures[number][index] = total;
                figures[n_policies + 1 + number][index] = matched;
            }
        }
        Ok(())
    }

    fn width(&self) -> usize {
        let is_ranked = self.policies.iter().any(|policy| policy.as_ranked().is_some());
        if is_ranked && self.trial.problem.weights_in_order().is_some() { SIDE_BY_SIDE } else { 1 }
    }
}
