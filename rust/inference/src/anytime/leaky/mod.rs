//! The leaky join (Yang and Kennedy, 2017): every operator samples its own join, all at once.
//!
//! An operator walks a cycle over the blocks of its join. For each group of its output it
//! publishes sum / count × size, and those above it read whatever is published. One that finishes
//! a cycle on complete inputs is complete. The first incomplete operator, whose inputs always
//! are, gets five sixths of the work. A plan that has slices is run one slice after another.

mod carrying;
mod joins;
mod sampled_join;
mod watching;

use forehedge_runtime::Result;

use super::bounds::Bounds;
use super::{DROPPING_WORK, Engine, Estimate, Outlook, PROGRAM_WORK, Problem, SEARCH_WORK};
use crate::evidence::impossible;
use crate::exact::Goal;
use crate::exact::prepare::MOST_PLANNING;
use crate::graph::program::Program;
use crate::number::Wide;
use crate::plan::Search;
use crate::plan::task::Keep;
use crate::watch::Watch;
use joins::Joins;
pub use watching::OperatorState;

/// The share of a limit that may go into planning.
const PLANNING_SHARE: f64 = 0.25;

/// Some steps pass over a whole table, and must not hold up a deadline.
const MOST_BYTES: usize = 1 << 28;

pub struct Leaky {
    search: Search,
    joins: Option<Joins>,
}

impl Leaky {
    pub(super) fn new(problem: &Problem, watch: &Watch) -> Result<Self> {
        watch.check_time_for(problem.work_of(SEARCH_WORK))?;
        let mut task = problem.reduction.task(Goal::Marginals(&problem.targets));
        task.keep = Keep::Everything;
        Ok(Self { search: Search::new(task, watch)?, joins: None })
    }

    pub fn operators(&self) -> Vec<OperatorState> {
        self.joins.as_ref().map_or(Vec::new(), Joins::operators)
    }
}

impl Engine for Leaky {
    fn advance(
        &mut self,
        problem: &Problem,
        outlook: Outlook,
        work: &mut f64,
        watch: &Watch,
    ) -> Result<()> {
        let end = *work + outlook.step;
        let Some(joins) = &mut self.joins else {
            let (effort, room) =
                (self.search.effort, outlook.work_left.min(outlook.seconds_left * 1e9));
            let most = MOST_PLANNING.min(PLANNING_SHARE * (room + effort));
            if self.search.is_worthwhile(1.0)
                && effort < most
                && (effort < 1e9 || self.search.cost() < 1e4 * effort)
            {
                watch.check_time_for(problem.work_of(SEARCH_WORK))?;
                self.search.attempt(1.0, (most - effort).min(1e9), watch)?;
            } else {
                watch.check_time_for(problem.work_of(PROGRAM_WORK))?;
                self.search.mending = self.search.mending.min(room / 200.0);
                let most_bytes =
                    if outlook.seconds_left.is_finite() { MOST_BYTES } else { usize::MAX };
                let room = self.search.task.room_within(problem.memory).min(most_bytes);
                let (_, graph) = self.search.fitted(room, watch)?;
                self.joins = Some(Joins::new(
                    Program::new(graph, problem.model(), &[], &self.search.task.wanted),
                    problem,
                )?);
            }
            *work += self.search.effort - effort;
            return Ok(());
        };
        let mut checked = *work;
        while *work < end && !joins.is_finished() {
            *work += joins.act(problem, end - *work, watch)?;
            if *work - checked > 5e4 {
                checked = *work;
                watch.check()?;
            }
        }
        Ok(())
    }

    fn estimate(&self, problem: &Problem) -> Result<Estimate> {
        let mut estimate = Estimate::guess(problem.uniform(), f64::NAN);
        let Some(joins) = &self.joins else { return Ok(estimate) };
        let (program, graph, mut mixture) =
            (&joins.program, &joins.program.graph, joins.finished.clone());
        if joins.is_finished() {
            return if mixture.total.is_zero() {
                Err(impossible())
            } else {
                Ok(Estimate::exact(mixture.marginals, mixture.total.ln()))
            };
        }
        let mut slices = joins.slice as f64;
        if joins.is_published[graph.root] {
            let mass = joins.run.total(program, 0);
            if !mass.is_zero() {
                slices += 1.0;
                let share = mixture.make_room(mass);
                for (index, view) in program.outputs.iter().enumerate() {
                    let has_mass = joins.is_published[view.table]
                        && !joins.run.sum_of(program, view.table, 0).is_zero();
                    if has_mass {
                        joins.run.add_marginal(
                            program,
                            index,
                            &joins.states,
                            0,
                            share,
                            &mut mixture.marginals,
                        );
                    }
                }
            }
        }
        if !mixture.total.is_zero() {
            estimate.log_evidence = mixture.total.ln() + libm::log(graph.slices() / slices);
        }
        for span in problem.starts.windows(2).map(|ends| ends[0]..ends[1]) {
            let total: f64 = mixture.marginals[span.clone()].iter().sum();
            span.filter(|_| total > 0.0)
                .for_each(|state| estimate.marginals[state] = mixture.marginals[state] / total);
        }
        if graph.sliced.is_empty() {
            joins.add_bounds(&mut estimate);
        } else {
            estimate.certain.log_evidence.0 =
                Bounds::from_mass(&[], joins.finished.total, (Wide::ZERO, Wide::ZERO))
                    .log_evidence
                    .0;
        }
        Ok(estimate)
    }

    fn is_finished(&self) -> bool {
        self.joins.as_ref().is_some_and(Joins::is_finished)
    }

    fn work_to_finish(&self) -> f64 {
        self.joins.as_ref().map_or(0.0, |joins| {
            joins.program.repeat_cost() * (joins.program.graph.slices() - joins.slice as f64)
        })
    }

    fn closing_work(&self, problem: &Problem) -> f64 {
        problem.work_of(if self.joins.is_some() { 2.0 } else { 0.2 } * DROPPING_WORK)
    }

    fn as_leaky(&self) -> Option<&Self> {
        Some(self)
    }
}
