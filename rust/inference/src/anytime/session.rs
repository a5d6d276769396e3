//! One query from start to stop: its steps, its reasons to stop, and its best answer so far.

use std::sync::Arc;
use std::time::Instant;

use forehedge_runtime::{Error, Result};

use super::room::Room;
use super::{Engine, Estimate, LARGE, Outlook, PLAN_WORK, PROGRAM_WORK, Problem};
use super::{bounds, cyclic, gibbs, guided, leaky, loopy, uniform};
use crate::evidence::Evidence;
use crate::exact::{Goal, Limits, Network};

use crate::reduce::Reduction;
use crate::watch::Watch;

const FIRST_STEP: f64 = 2e3;
const LONGEST_STEP: f64 = 2e8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Auto,
    Cyclic,
    Leaky,
    Gibbs,
    Loopy,
}

/// When to stop. What is not wanted is infinite, or for the last two negative.
#[derive(Clone, Copy, Debug)]
pub struct Until {
    /// From now.
    pub seconds: f64,
    /// In all.
    pub work: f64,
    pub tolerance: f64,
    pub target_error: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Exact,
    Converged,
    TimeLimit,
    WorkLimit,
    Tolerance,
    TargetError,
}

pub struct Session {
    network: Arc<Network>,
    evidence: Evidence,
    targets: Vec<usize>,
    method: Method,
    limits: Limits,
    room: Room,
    /// The tables that bear on the query.
    factors: usize,
    seed: u64,
    /// What the exact engine would take, where it needs no search for a plan.
    shortcut: Option<f64>,
    running: Option<(Problem, Box<dyn Engine>)>,
    best: Estimate,
    /// Whether the engine has moved on since `best` was taken.
    is_stale: bool,
    pub work: f64,
}

impl Session {
    /// `limits.seconds` is the longest that a run to the end may be expected to take.
    pub fn new(
        network: Arc<Network>,
        goal: Goal,
        evidence: Evidence,
        method: Method,
        limits: Limits,
        seed: u64,
    ) -> Result<Self> {
        goal.check(&network.model)?;
        evidence.check(&network.model)?;
        let targets: Vec<usize> = goal.variables(&network.model).collect();
        let best = Estimate::guess(uniform(&targets, &network.model.sizes), f64::NAN);
        let factors = network.relevant(goal, &evidence).factors;
        Ok(Self {
            room: Room::new(&network.model, &factors, limits.memory),
            factors: factors.len(),
            network,
            evidence,
            targets,
            method,
            limits,
            seed,
            shortcut: None,
            running: None,
            best,
            is_stale: false,
            work: 0.0,
        })
    }

    /// Runs until there is a reason to stop or, if `step` is given, for one step of that much
    /// work. A step of zero has the usual length.
    pub fn run(
        &mut self,
        until: Until,
        step: Option<f64>,
        watch: &Watch,
    ) -> Result<Option<Reason>> {
        let (started, watch) = (Instant::now(), &watch.within(Some(until.seconds)));
        let watches_accuracy = until.tolerance >= 0.0 || until.target_error >= 0.0;
        let (mut has_stepped, mut is_late) = (false, false);
        loop {
            if watches_accuracy {
                self.refresh()?;
            }
            let closing = self.running.as_ref().map_or(0.0, |(problem, engine)| {
                problem.closing_work() + engine.closing_work(problem)
            });
            let watch = &watch.sooner_by(closing);
            let reason = self.reason(until, is_late || watch.is_late());
            if reason.is_some() || has_stepped && step.is_some() {
                self.refresh()?;
                return Ok(if self.best.is_exact { Some(Reason::Exact) } else { reason });
            }
            let usual = (self.work / 4.0).clamp(FIRST_STEP, LONGEST_STEP);
            let (seconds_left, work_left) =
                (until.seconds - started.elapsed().as_secs_f64(), until.work - self.work);
            let length = step.filter(|&step| step > 0.0).unwrap_or(usual).min(work_left);
            let outlook =
                Outlook { step: length, seconds_left, work_left, tolerance: until.tolerance };
            match self.step(outlook, &watch.reporting(None)) {
                Err(Error::Stopped) if !watch.is_interrupted() => is_late = true,
                other => other?,
            }
            has_stepped = true;
            let to_finish =
                self.running.as_ref().map_or(0.0, |(_, engine)| engine.work_to_finish());
            self.limits.allow(to_finish, watch)?;
            let of_the_end =
                if to_finish > 0.0 { self.work / (self.work + to_finish) } else { 0.0 };
            watch.report(
                (started.elapsed().as_secs_f64() / until.seconds)
                    .max(self.work / until.work)
                    .max(of_the_end),
            );
            if watch.is_interrupted() {
                return Err(Error::Stopped);
            }
        }
    }

    fn reason(&self, until: Until, is_late: bool) -> Option<Reason> {
        let is_finished = self.running.as_ref().is_some_and(|(_, engine)| engine.is_finished());
        let has_begun = self.running.is_some();
        let (width, error) = match self.targets.is_empty() {
            true => (
                self.best.certain.log_evidence.1 - self.best.certain.log_evidence.0,
                self.best.log_evidence_error,
            ),
            false => (self.best.certain.width(), self.best.error),
        };
        let reasons = [
            (self.best.is_exact, Reason::Exact),
            (is_finished, Reason::Converged),
            (has_begun && width <= until.tolerance, Reason::Tolerance),
            (has_begun && error <= until.target_error, Reason::TargetError),
            (has_begun && self.work >= until.work, Reason::WorkLimit),
            (is_late, Reason::TimeLimit),
        ];
        reasons.into_iter().find(|&(holds, _)| holds).map(|(_, reason)| reason)
    }

    fn step(&mut self, outlook: Outlook, watch: &Watch) -> Result<()> {
        let goal = Goal::Marginals(&self.targets);
        let room = outlook.work_left.min(outlook.seconds_left * 3e8);
        let limits = Limits { memory: self.room.exact.unwrap_or(0), ..self.limits };
        // Only a Bayesian network may fall into parts. On a large one, even a first plan takes long.
        let is_large = self.factors > LARGE;
        let may_plan = self.room.exact.is_some()
            && (!is_large || self.network.model.is_bayesian())
            && if is_large { PROGRAM_WORK } else { PLAN_WORK } * self.factors as f64 <= room;
        if self.running.is_none()
            && self.shortcut.is_none()
            && self.method == Method::Auto
            && may_plan
        {
            self.shortcut = Some(self.network.cost_if_easy(goal, &self.evidence, limits, watch)?);
        }
        let patience = if room.is_finite() { room } else { (8.0 * self.work).max(2e7) };
        if let Some(cost) = self.shortcut.filter(|&cost| cost <= patience) {
            let answer = self.network.marginals(goal, &self.evidence, limits, watch)?;
            (self.best, self.running) =
                (Estimate::exact(answer.marginals, answer.log_evidence), None);
            self.work += cost;
            return Ok(());
        }
        let is_new = self.running.is_none();
        let (problem, engine) = match &mut self.running {
            Some(running) => running,
            None => {
                let running = self.start(watch)?;
                self.running.insert(running)
            }
        };
        let watch = &watch.sooner_by(if is_new { problem.closing_work() } else { 0.0 });
        self.is_stale = true;
        watch.with_threads(4.0 * outlook.step, |watch| {
            engine.advance(problem, outlook, &mut self.work, watch)
        })
    }

    fn start(&self, watch: &Watch) -> Result<(Problem, Box<dyn Engine>)> {
        let goal = Goal::Marginals(&self.targets);
        watch.check_time_for(300.0 * self.factors as f64)?;
        let relevant = self.network.relevant(goal, &self.evidence);
        let reduction = Reduction::new(&self.network.model, &relevant, &self.evidence, watch)?;
        let starts = super::starts(&self.targets, &reduction.model.sizes);
        let problem = Problem {
            reduction,
            targets: self.targets.clone(),
            starts,
            memory: self.limits.memory,
            room: self.room,
            seed: self.seed,
        };
        let engine: Box<dyn Engine> = match self.method {
            Method::Auto => Box::new(guided::Guided::new(&problem)),
            Method::Cyclic => Box::new(cyclic::Cyclic::new(&problem)?),
            Method::Leaky => Box::new(leaky::Leaky::new(&problem, watch)?),
            Method::Gibbs => Box::new(gibbs::Gibbs::new(&problem, watch)?),
            Method::Loopy => Box::new(loopy::Loopy::new(problem.model())),
        };
        Ok((problem, engine))
    }

    /// The best answer so far, in the terms of the whole network.
    pub fn estimate(&mut self) -> Result<&Estimate> {
        self.refresh()?;
        Ok(&self.best)
    }

    fn refresh(&mut self) -> Result<()> {
        let Some((problem, engine)) = self.running.as_ref().filter(|_| self.is_stale) else {
            return Ok(());
        };
        let (reduced, reduction) = (engine.estimate(problem)?, &problem.reduction);
        self.is_stale = false;
        // For each state that the reduction kept, its place among all the targets' states.
        let (mut places, mut len) = (Vec::with_capacity(problem.len()), 0);
        for &target in &self.targets {
            places.extend(reduction.kept[target].iter().map(|&state| len + state as usize));
            len += self.network.model.sizes[target];
        }
        let mut marginals = vec![0.0; len];
        places.iter().zip(&reduced.marginals).for_each(|(&place, &p)| marginals[place] = p);
        let log_evidence = reduced.log_evidence + reduction.constant.ln();
        if reduced.is_exact {
            self.best = Estimate::exact(marginals, log_evidence);
            return Ok(());
        }
        let mut certain = reduced.certain.clone();
        for ends in problem.starts.windows(2).filter(|ends| ends[1] - ends[0] == 1) {
            certain.marginals[ends[0]] = (1.0, 1.0);
        }
        let mut certain = certain.spread(&places, len, reduction.constant);
        certain.narrow(&self.best.certain);
        if self.network.model.is_bayesian() && self.evidence.likelihoods.is_empty() {
            certain.log_evidence.1 = certain.log_evidence.1.min(bounds::ROUNDING);
        }
        let sampled = reduced
            .sampled
            .iter()
            .map(|sampled| sampled.spread(&places, reduction.constant))
            .collect();
        self.best = Estimate { marginals, log_evidence, certain, sampled, ..reduced };
        // The baselines report what they computed, even where the bounds know better.
        if self.method == Method::Auto {
            let mut start = 0;
            for size in self.targets.iter().map(|&target| self.network.model.sizes[target]) {
                bounds::move_within(
                    &mut self.best.marginals[start..][..size],
                    &self.best.certain.marginals[start..],
                );
                start += size;
            }
            let (low, high) = self.best.certain.log_evidence;
            self.best.log_evidence =
                if log_evidence.is_nan() { log_evidence } else { log_evidence.max(low).min(high) };
        }
        let Estimate { marginals, certain, error, log_evidence, log_evidence_error, .. } =
            &mut self.best;
        let farthest = |value: f64, (low, high): (f64, f64)| (value - low).max(high - value);
        *error = error.min(
            marginals
                .iter()
                .zip(&certain.marginals)
                .map(|(&p, &ends)| farthest(p, ends))
                .fold(0.0, f64::max),
        );
        *log_evidence_error = log_evidence_error.min(farthest(*log_evidence, certain.log_evidence));
        Ok(())
    }

    /// Refuses to go on if only the exact answer can end the run, and its plan would not fit.
    pub fn require_room_to_finish(&self) -> Result<()> {
        if self.method == Method::Auto && self.room.exact.is_none() {
            return Err(Error::Limit(format!(
                "the exact answer needs a memory_limit of at least {} MB for its plan. Raise it, or \
                 get an estimate with a time_limit, work_limit or target_error",
                self.room.enough.div_ceil(1_000_000)
            )));
        }
        Ok(())
    }

    /// For cyclic sampling, the assignments visited so far.
    pub fn visited(&self) -> Option<u128> {
        self.running.as_ref().and_then(|(_, engine)| engine.visited())
    }

    /// Empty unless the method is the leaky join and it has its plan.
    pub fn operators(&self) -> Vec<leaky::OperatorState> {
        let leaky = self.running.as_ref().and_then(|(_, engine)| engine.as_leaky());
        leaky.map_or(Vec::new(), leaky::Leaky::operators)
    }
}
