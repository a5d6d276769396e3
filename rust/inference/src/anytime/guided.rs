//! The default engine: a good estimate at once, and the exact answer as soon as it can be had.
//!
//! The search for a plan alternates with the [`Estimator`]. If the plan fits in what is left of the
//! limits, its slices run, heaviest first by the estimate; otherwise the estimate gets all the rest.
//! On the way to an exact answer it gets only a small share.

use std::time::Instant;

use forehedge_runtime::Result;

use super::bounds::Bounds;
use super::cap::Cap;
use super::estimator::Estimator;
use super::slices::{MOST_LISTED, Slices};
use super::{
    DROPPING_WORK, Engine, Estimate, LARGE, Outlook, PLAN_WORK, PROGRAM_WORK, Problem, SEARCH_WORK,
};
use crate::evidence::impossible;
use crate::exact::Goal;
use crate::exact::outline::expected_seconds;
use crate::exact::prepare::MOST_PLANNING;
use crate::graph::Graph;
use crate::graph::program::Program;
use crate::number::Wide;
use crate::plan::Search;
use crate::watch::Watch;

/// The work on estimates, as a share of that on the exact answer.
const ESTIMATING_SHARE: f64 = 0.07;
/// Plans tend to take longer than expected, and one that overruns a deadline is wasted.
const CAUTION: f64 = 1.6;
/// The work on plans and estimates in a second, below which the machine is taken to be slow.
const USUAL_SPEED: f64 = 7e8;

pub struct Guided {
    estimator: Estimator,
    /// Absent until the limits leave room for a plan.
    search: Option<Search>,
    may_plan: bool,
    slices: Option<Slices>,
    /// The work and the seconds that slices have taken.
    pace: (f64, f64),
    /// The same for all else, which shows whether the machine is slow or busy.
    other_pace: (f64, f64),
}

enum Move {
    /// With about this much work on estimates to come.
    Estimate(f64),
    StartPlanning,
    Plan(f64),
    Slice,
}

impl Guided {
    pub(super) fn new(problem: &Problem) -> Self {
        let estimator = Estimator::new(problem, problem.room.estimates);
        Self {
            estimator,
            search: None,
            may_plan: problem.room.exact.is_some(),
            slices: None,
            pace: (0.0, 0.0),
            other_pace: (0.0, 0.0),
        }
    }

    /// The work on slices that the limits still allow.
    fn room(&self, outlook: Outlook, watch: &Watch) -> Result<f64> {
        let (work, seconds) = self.pace;
        let speed = match outlook.seconds_left {
            f64::INFINITY => return Ok(outlook.work_left),
            left if seconds > 0.1 * left => work / seconds,
            _ => {
                // The prior keeps the first few milliseconds, with their cold caches, from deciding.
                let (work, seconds) = self.other_pace;
                let health = (work / USUAL_SPEED + 0.02) / (seconds + 0.02);
                health.min(1.0) * 1e9 / expected_seconds(1e9, watch)? / CAUTION
            }
        };
        Ok(outlook.work_left.min(outlook.seconds_left * speed))
    }

    fn choose(&self, problem: &Problem, room: f64, tolerance: f64) -> Move {
        let Estimator { work: estimated, loopy, .. } = &self.estimator;
        let is_owed =
            |owed: f64| estimated + loopy.sweep_cost < owed && !self.estimator.is_settled();
        let owed_before = |cost: f64| (ESTIMATING_SHARE * cost).min(room - cost);
        if let Some(slices) = &self.slices {
            // Under a tolerance the run may end long before the last slice.
            let (cost, hope) = (slices.work_to_finish(), if tolerance > 0.0 { 3.0 } else { 1.3 });
            let is_early = self.pace.0 == 0.0 && is_owed(owed_before(cost) / 2.0);
            return match (is_early, cost > hope * room && is_owed(f64::INFINITY)) {
                (_, true) => Move::Estimate(room),
                (true, _) => Move::Estimate(owed_before(cost) / 2.0 - estimated),
                _ => Move::Slice,
            };
        }
        let Some(search) = &self.search else {
            let is_large = problem.model().factors.len() > LARGE;
            let has_time = problem.work_of(SEARCH_WORK + PROGRAM_WORK) <= room
                && !(is_large && is_owed(problem.work_of(SEARCH_WORK)));
            let may_plan = self.may_plan && (has_time || self.estimator.is_settled());
            return if may_plan { Move::StartPlanning } else { Move::Estimate(room) };
        };
        let (cost, effort) = (search.cost() + problem.work_of(PLAN_WORK), search.effort);
        let whole = room + effort + estimated;
        // Annealing seldom gains more than a few powers of ten.
        let planning_share = match cost / whole {
            ..=2.0 => 0.3,
            ..=30.0 => 0.15,
            ..=1000.0 => 0.08,
            _ => 0.04,
        };
        let most_effort = MOST_PLANNING.min(planning_share * whole);
        // One more attempt may take several times the effort of the first.
        let next = if cost > 1000.0 * whole { 3.0 * search.first_effort } else { 0.0 };
        let is_planning = search.is_worthwhile(1.0) && effort + next < most_effort;
        let owed = match is_planning {
            true if effort > 2e7 && cost > 3000.0 * effort.min(whole) => 4.0 * effort,
            true => (0.15 * effort).min(ESTIMATING_SHARE * cost),
            false if cost <= room => owed_before(cost),
            false => f64::INFINITY,
        };
        if is_owed(owed) || loopy.sweeps < 2 && 10.0 * cost > room {
            Move::Estimate(if cost <= room { owed_before(cost) - estimated } else { room })
        } else if is_planning {
            Move::Plan(most_effort - effort)
        } else {
            Move::Slice
        }
    }

    /// Returns the work that this took.
    fn make_slices(
        &mut self,
        problem: &Problem,
        room: f64,
        tolerance: f64,
        watch: &Watch,
    ) -> Result<f64> {
        watch.check_time_for(problem.work_of(PROGRAM_WORK))?;
        let search = self.search.as_mut().expect("slices come from a plan");
        let (effort_before, memory) = (search.effort, problem.room.exact.unwrap_or(0));
        search.mending = search.mending.min(room / 200.0);
        let (model, has_tolerance) = (problem.model(), tolerance > 0.0);
        let marginals = self.estimator.marginals();
        if has_tolerance {
            // Slices of a variable that is nearly decided differ most in mass.
            let doubt = |marginal: &Vec<f64>| 1.0 - marginal.iter().copied().fold(0.0, f64::max);
            search.appeal = marginals.iter().map(|it| 1.0 / (0.05 + doubt(it))).collect();
        }
        let (mut tree, mut graph) = search.fitted(memory, watch)?;
        let (task, mut finer) = (&search.task.clone(), tree.clone());
        let most = tree.cost(task) * 1.25;
        while has_tolerance
            && finer.slices() < 256.0
            && finer.sweep_cost() > 1e6
            && search.slice_once(&mut finer, watch)?
            && finer.cost(task) <= most
        {
            let candidate = Graph::new(task, &finer);
            if candidate.working_entries * size_of::<f64>() <= memory {
                (tree, graph) = (finer.clone(), candidate);
            }
        }
        let program = Program::new(graph, model, &[], &task.wanted);
        let for_each = program.repeat_cost() * if has_tolerance { 0.08 } else { 0.02 };
        let is_worth_capping = (2.0..=MOST_LISTED).contains(&tree.slices())
            && for_each > 600.0 * model.factors.len() as f64;
        // The caps are done before the slices need their tables.
        let cap = is_worth_capping
            .then(|| Cap::new(model, &tree.sliced, for_each, memory.max(1 << 22), watch));
        let cap = cap.transpose()?;
        let effort =
            600.0 * program.kernels.len() as f64 + cap.as_ref().map_or(0.0, |it| it.scheme.effort);
        self.slices = Some(Slices::new(program, &marginals, cap));
        Ok(effort + search.effort - effort_before)
    }
}

impl Engine for Guided {
    fn advance(
        &mut self,
        problem: &Problem,
        mut outlook: Outlook,
        work: &mut f64,
        watch: &Watch,
    ) -> Result<()> {
        let (end, limit, started, seconds) =
            (*work + outlook.step, *work + outlook.work_left, Instant::now(), outlook.seconds_left);
        while *work < end && !self.is_finished() {
            (outlook.work_left, outlook.seconds_left) =
                (limit - *work, seconds - started.elapsed().as_secs_f64());
            let (room, before, since) = (self.room(outlook, watch)?, *work, Instant::now());
            let mut is_slicing = false;
            match (self.choose(problem, room, outlook.tolerance), &mut self.slices) {
                (Move::Estimate(horizon), _) => {
                    *work += self.estimator.improve(problem, horizon, watch)?;
                }
                (Move::StartPlanning, _) => {
                    watch.check_time_for(problem.work_of(SEARCH_WORK))?;
                    let task = problem.reduction.task(Goal::Marginals(&problem.targets));
                    *work += self.search.insert(Search::new(task, watch)?).effort;
                }
                (Move::Plan(most), _) => {
                    watch.check_time_for(problem.work_of(SEARCH_WORK))?;
                    let search = self.search.as_mut().expect("it has started");
                    let before = search.effort;
                    search.attempt(1.0, most.min(1e9), watch)?;
                    *work += search.effort - before;
                }
                (Move::Slice, None) => {
                    *work += self.make_slices(problem, room, outlook.tolerance, watch)?
                }
                (Move::Slice, Some(slices)) => {
                    is_slicing = true;
                    watch.with_threads(slices.program.cost_for_threads(), |watch| {
                        slices.advance(problem, outlook.tolerance, end, work, watch)
                    })?;
                }
            }
            let pace = if is_slicing { &mut self.pace } else { &mut self.other_pace };
            *pace = (pace.0 + *work - before, pace.1 + since.elapsed().as_secs_f64());
            watch.check()?;
        }
        Ok(())
    }

    fn estimate(&self, problem: &Problem) -> Result<Estimate> {
        let nothing = vec![0.0; problem.len()];
        let (visited, marginals) = self
            .slices
            .as_ref()
            .map_or((Wide::ZERO, &nothing), |it| (it.mixture.total, &it.mixture.marginals));
        let (least, most) = self.slices.as_ref().map_or((Wide::ZERO, None), Slices::rest);
        let of_whole = self.estimator.cap().map(|cap| cap * (1.0 + 1e-9 - visited.share_of(cap)));
        let most = most.into_iter().chain(of_whole).reduce(Wide::min);
        if most.is_some_and(|most| (visited + most).is_zero()) {
            return Err(impossible());
        }
        if self.slices.as_ref().is_some_and(Slices::is_finished) {
            return Ok(Estimate::exact(marginals.clone(), visited.ln()));
        }
        let mut estimate = self.estimator.estimate(problem);
        match most {
            Some(most) => estimate.certain = Bounds::from_mass(marginals, visited, (least, most)),
            None => {
                estimate.certain.log_evidence.0 =
                    Bounds::from_mass(&[], visited, (least, least)).log_evidence.0
            }
        }
        // The estimate of the total tells what share of the mass has been visited.
        let share = libm::exp(visited.ln() - estimate.log_evidence).min(1.0);
        let unvisited = 1.0 - share * libm::exp(-estimate.log_evidence_error);
        if share > 0.0 && unvisited < estimate.error {
            estimate.error = unvisited;
            estimate
                .marginals
                .iter_mut()
                .zip(marginals)
                .for_each(|(p, exact)| *p += share * (exact - *p));
        }
        Ok(estimate)
    }

    fn closing_work(&self, problem: &Problem) -> f64 {
        let share =
            if self.slices.is_some() { 1.0 } else { 0.2 * f64::from(self.search.is_some()) };
        problem.work_of(share * DROPPING_WORK) + self.estimator.closing_work()
    }

    fn is_finished(&self) -> bool {
        self.slices.as_ref().is_some_and(Slices::is_finished)
            || !self.may_plan && self.estimator.is_settled()
    }
}
