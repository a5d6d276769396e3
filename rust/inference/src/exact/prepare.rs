//! From a question to the programs that answer it, with a cache of those made before.
//!
//! A cheap query gets a plan that holds for any values of the observed variables. A dearer one
//! first has its evidence absorbed, since zeros may then shrink it a lot. The choice never
//! depends on what the cache holds, so a repeated query gives the same bits.

use std::sync::Arc;

use forehedge_runtime::{Error, Result};

use super::recent::Recent;
use super::repeat::LastRun;
use super::{Goal, Network, for_each_slice};
use crate::evidence::{Evidence, Relevant};
use crate::graph::program::Program;
use crate::graph::run::Run;
use crate::model::{Model, entries};
use crate::number::Wide;
use crate::plan::task::{Source, Task};
use crate::plan::{HOPELESS, Search};
use crate::reduce::Reduction;
use crate::watch::Watch;

/// The most nanoseconds to search for a plan that is still far too slow to be allowed.
const BEFORE_REFUSING: f64 = 1e9;
/// The most nanoseconds to search for any plan.
pub(crate) const MOST_PLANNING: f64 = 3e10;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Bytes for the tables that a query works in.
    pub memory: usize,
    /// A plan that is expected to take longer is refused.
    pub seconds: f64,
}

/// One program that answers a question.
pub(crate) struct Whole {
    pub program: Arc<Program>,
    pub reduction: Option<Reduction>,
    pub(super) last_run: Option<Arc<LastRun>>,
}

pub(crate) enum Prepared {
    Whole(Whole),
    /// Groups of targets that are cheaper to ask for apart, each with only its own ancestors.
    Parts(Vec<(Vec<usize>, Whole)>),
}

impl Prepared {
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        let (whole, parts) = match self {
            Self::Whole(whole) => (Some(whole), &[][..]),
            Self::Parts(parts) => (None, &parts[..]),
        };
        whole.into_iter().chain(parts.iter().map(|part| &part.1)).map(|whole| &*whole.program)
    }
}

impl Whole {
    pub fn constant(&self) -> Wide {
        self.reduction.as_ref().map_or(Wide::ONE, |reduction| reduction.constant)
    }

    /// The original number of a state in the program.
    pub fn original_state(&self, variable: usize, state: u32) -> u32 {
        self.reduction.as_ref().map_or(state, |reduction| reduction.kept[variable][state as usize])
    }

    pub fn for_each_slice(
        &self,
        model: &Model,
        evidence: &Evidence,
        watch: &Watch,
        visit: impl FnMut(u64, &mut Run, &[u32], &Watch) -> Result<()> + Send,
    ) -> Result<()> {
        self.for_slices(model, evidence, 0..self.program.graph.slices() as u64, watch, visit)
    }

    pub fn for_slices(
        &self,
        model: &Model,
        evidence: &Evidence,
        slices: impl Iterator<Item = u64> + Send,
        watch: &Watch,
        visit: impl FnMut(u64, &mut Run, &[u32], &Watch) -> Result<()> + Send,
    ) -> Result<()> {
        let (model, evidence) = match &self.reduction {
            Some(reduction) => (&reduction.model, &Evidence::default()),
            None => (model, evidence),
        };
        for_each_slice(&self.program, model, evidence, slices, watch, visit)
    }
}

#[derive(Clone)]
enum Approach {
    AnyValues(Arc<Program>, Option<Arc<LastRun>>),
    Absorbing,
    Parts(Arc<[Vec<usize>]>),
}

#[derive(Default)]
pub(super) struct Cache {
    by_pattern: Recent<Vec<usize>, Approach>,
    by_task: Recent<(Task, usize, u64), Arc<Program>>,
    easy_costs: Recent<Vec<usize>, f64>,
}

type Parts = Vec<Vec<usize>>;

fn pattern(goal: Goal, evidence: &Evidence, limits: Limits, may_split: bool) -> Vec<usize> {
    goal.pattern(evidence, [limits.memory, limits.seconds as usize, may_split.into()])
}

/// Roughly.
fn bytes_held(program: &Program) -> usize {
    let loaded: usize = program.loads.iter().map(|(_, view)| view.offsets.len()).sum();
    4 * (loaded + program.output_len())
        + 1000 * program.kernels.len()
        + 16 * program.graph.sizes.len()
}

impl Network {
    /// Only marginals are ever split into parts, and only if `may_split`.
    pub(crate) fn prepare(
        &self,
        goal: Goal,
        evidence: &Evidence,
        limits: Limits,
        may_split: bool,
        watch: &Watch,
    ) -> Result<Prepared> {
        evidence.check(&self.model)?;
        let pattern = pattern(goal, evidence, limits, may_split);
        let approach = match self.plans.by_pattern.get(&pattern) {
            Some(approach) => approach,
            None => {
                goal.check(&self.model)?;
                let approach = self.approach(goal, evidence, limits, may_split, watch)?;
                let held = match &approach {
                    Approach::AnyValues(program, None) => bytes_held(program),
                    Approach::AnyValues(program, Some(_)) => {
                        bytes_held(program) + size_of::<f64>() * program.graph.arena_entries
                    }
                    _ => 0,
                };
                let bytes = held + 24 * self.model.sizes.len();
                self.plans.by_pattern.put(pattern, approach.clone(), bytes);
                approach
            }
        };
        Ok(match approach {
            Approach::AnyValues(program, last_run) => {
                Prepared::Whole(Whole { program, reduction: None, last_run })
            }
            Approach::Absorbing => Prepared::Whole(self.absorb(goal, evidence, limits, watch)?),
            Approach::Parts(parts) => {
                let prepare = |part: &Vec<usize>| {
                    Ok((
                        part.clone(),
                        self.prepare_whole(Goal::Marginals(part), evidence, limits, watch)?,
                    ))
                };
                Prepared::Parts(parts.iter().map(prepare).collect::<Result<_>>()?)
            }
        })
    }

    pub(crate) fn prepare_whole(
        &self,
        goal: Goal,
        evidence: &Evidence,
        limits: Limits,
        watch: &Watch,
    ) -> Result<Whole> {
        match self.prepare(goal, evidence, limits, false, watch)? {
            Prepared::Whole(whole) => Ok(whole),
            Prepared::Parts(_) => unreachable!("splitting was not allowed"),
        }
    }

    /// The nanoseconds that exact marginals take if they need no long search for a plan, or if
    /// they can be had in parts. Otherwise infinity.
    pub(crate) fn cost_if_easy(
        &self,
        goal: Goal,
        evidence: &Evidence,
        limits: Limits,
        watch: &Watch,
    ) -> Result<f64> {
        // A plan in the cache must not lower this, or a work limit would not be repeatable.
        let pattern = pattern(goal, evidence, limits, true);
        if let Some(cost) = self.plans.easy_costs.get(&pattern) {
            return Ok(cost);
        }
        let search = Search::new(self.task(goal, &self.relevant(goal, evidence), evidence), watch)?;
        let is_easy = search.cost() <= 10.0 * search.effort
            && 8.0 * search.best.peak(&search.task) <= limits.memory as f64;
        let cost = if is_easy {
            search.cost() + 4.0 * search.effort
        } else {
            self.parts(goal, evidence, &search, watch)?.map_or(f64::INFINITY, |(_, cost)| cost)
        };
        let bytes = size_of_val(&pattern[..]) + 100;
        self.plans.easy_costs.put(pattern, cost, bytes);
        Ok(cost)
    }

    pub(super) fn task(&self, goal: Goal, relevant: &Relevant, evidence: &Evidence) -> Task {
        let mut task = Task::new(&self.model, relevant.factors.iter().copied(), &relevant.free, 1);
        for (place, (variable, _)) in evidence.likelihoods.iter().enumerate() {
            task.add(Source::Likelihood(place), &[*variable], false);
        }
        goal.pose(task, &self.model)
    }

    fn approach(
        &self,
        goal: Goal,
        evidence: &Evidence,
        limits: Limits,
        may_split: bool,
        watch: &Watch,
    ) -> Result<Approach> {
        let relevant = self.relevant(goal, evidence);
        let mut search = Search::new(self.task(goal, &relevant, evidence), watch)?;
        if may_split && let Some((parts, _)) = self.parts(goal, evidence, &search, watch)? {
            return Ok(Approach::Parts(parts.into()));
        }
        let has_zero = relevant.factors.iter().any(|&factor| self.model.factors[factor].has_zero);
        let may_shrink =
            has_zero || !evidence.observed.is_empty() || !evidence.likelihoods.is_empty();
        if may_shrink && search.cost() > 10.0 * search.effort && !matches!(goal, Goal::Families) {
            return Ok(Approach::Absorbing);
        }
        let soft: Vec<usize> = evidence.likelihoods.iter().map(|it| it.0).collect();
        let mut program = compile(&mut search, &self.model, &soft, limits, watch)?;
        let may_repeat = soft.is_empty() && !matches!(goal, Goal::Explain(_) | Goal::Sample);
        let last_run = may_repeat.then(|| LastRun::for_program(&mut program, limits.memory));
        Ok(Approach::AnyValues(Arc::new(program), last_run.flatten().map(Arc::new)))
    }

    fn absorb(
        &self,
        goal: Goal,
        evidence: &Evidence,
        limits: Limits,
        watch: &Watch,
    ) -> Result<Whole> {
        let reduction =
            Reduction::new(&self.model, &self.relevant(goal, evidence), evidence, watch)?;
        let key = (reduction.task(goal), limits.memory, limits.seconds as u64);
        let program = match self.plans.by_task.get(&key) {
            Some(program) => program,
            None => {
                let mut search = Search::new(key.0.clone(), watch)?;
                let program = Arc::new(compile(&mut search, &reduction.model, &[], limits, watch)?);
                self.plans.by_task.put(key, program.clone(), bytes_held(&program));
                program
            }
        };
        Ok(Whole { program, reduction: Some(reduction), last_run: None })
    }

    /// With little evidence, each childless target needs only a small part of a Bayesian network.
    fn parts(
        &self,
        goal: Goal,
        evidence: &Evidence,
        whole: &Search,
        watch: &Watch,
    ) -> Result<Option<(Parts, f64)>> {
        let (Some(order), Goal::All | Goal::Marginals(_)) = (&self.model.ancestral_order, goal)
        else {
            return Ok(None);
        };
        if whole.cost() < 100.0 * whole.effort {
            return Ok(None);
        }
        let mut is_pending = vec![false; order.len()];
        goal.variables(&self.model).for_each(|variable| is_pending[variable] = true);
        let below_evidence = self.relevant(Goal::Sample, evidence).free;
        let given = evidence.given().map(|it| it.0);
        let mut first: Vec<usize> = given.filter(|&v| std::mem::take(&mut is_pending[v])).collect();
        // The whole plan will get cheaper with more search, so parts must win clearly.
        let (mut parts, mut cost, most) =
            (Vec::new(), 0.0, (whole.cost() / 4.0).min(BEFORE_REFUSING * 400.0));
        for &last in order.iter().rev().filter(|&&variable| !below_evidence[variable]) {
            if !is_pending[last] {
                continue;
            }
            let relevant = self.relevant(Goal::Marginals(&[last]), evidence);
            let mut part = std::mem::take(&mut first);
            part.extend(
                (0..order.len())
                    .filter(|&v| relevant.free[v] && std::mem::take(&mut is_pending[v])),
            );
            let search =
                Search::new(self.task(Goal::Marginals(&part), &relevant, evidence), watch)?;
            cost += search.cost() + 8.0 * search.effort;
            if cost > most {
                return Ok(None);
            }
            parts.push(part);
        }
        Ok((parts.len() > 1).then_some((parts, cost)))
    }
}

fn compile(
    search: &mut Search,
    model: &Model,
    likelihoods: &[usize],
    limits: Limits,
    watch: &Watch,
) -> Result<Program> {
    let needed = size_of::<f64>() * entries(&search.task.open, &search.task.sizes);
    if search.task.open.len() > 1 && needed > limits.memory {
        return Err(Error::Limit(format!(
            "the joint table alone needs {needed} bytes; raise memory_limit or ask for fewer variables"
        )));
    }
    watch.with_threads(search.cost() / 100.0, |watch| {
        search.improve(1.0, BEFORE_REFUSING / 10.0, watch)?;
        if search.cost() < 1e8 * HOPELESS {
            search.improve(1.0, BEFORE_REFUSING, watch)?;
        }
        if search.cost() < 8e9 * limits.seconds {
            search.improve(1.0, 3.0 * BEFORE_REFUSING, watch)?;
        }
        if search.cost() < 1e9 * limits.seconds {
            search.improve(1.0, MOST_PLANNING, watch)?;
        }
        let (_, graph) = search.fitted(search.task.room_within(limits.memory), watch)?;
        Ok(Program::new(graph, model, likelihoods, &search.task.wanted))
    })
}
