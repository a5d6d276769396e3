//! Exact answers: marginals, explanations, samples, and all of these for rows of data.

mod explain;
mod gaps;
mod goal;
pub(crate) mod outline;
pub(crate) mod prepare;
mod recent;
mod repeat;
pub mod rows;
mod sample;
mod shortcuts;

use forehedge_runtime::Result;

use crate::evidence::{Evidence, Relevant, impossible};
use crate::graph::program::{Program, starts_of};
use crate::graph::run::{Inputs, Mixture, Run};
use crate::model::Model;
use crate::watch::Watch;
pub use goal::Goal;
pub use outline::Outline;
pub use prepare::Limits;
use prepare::{Cache, Prepared, Whole};

/// A model, with the plans that it has needed lately.
pub struct Network {
    pub model: Model,
    plans: Cache,
}

pub struct Answer {
    /// A row-major table for each wanted scope, end to end.
    pub marginals: Vec<f64>,
    /// In a Markov network, of the partition function given the evidence.
    pub log_evidence: f64,
}

impl Network {
    pub fn new(model: Model) -> Self {
        Self { model, plans: Cache::default() }
    }

    /// `goal` is one of those that ask for marginals.
    pub fn marginals(
        &self,
        goal: Goal,
        evidence: &Evidence,
        limits: Limits,
        watch: &Watch,
    ) -> Result<Answer> {
        let prepared = self.prepare(goal, evidence, limits, true, watch)?;
        limits.allow(prepared.programs().map(Program::cost).sum(), watch)?;
        match &prepared {
            Prepared::Whole(whole) => self.answer(goal, whole, evidence, watch),
            Prepared::Parts(parts) => self.answer_in_parts(goal, parts, evidence, watch),
        }
    }

    fn answer(
        &self,
        goal: Goal,
        whole: &Whole,
        evidence: &Evidence,
        watch: &Watch,
    ) -> Result<Answer> {
        let mixture = match &whole.last_run {
            Some(last_run) => last_run.answer(&whole.program, &self.model, evidence, watch)?,
            None => self.sum_slices(whole, evidence, watch)?,
        };
        let total = mixture.total * whole.constant();
        if total.is_zero() {
            return Err(impossible());
        }
        let marginals = match &whole.reduction {
            Some(reduction) => {
                reduction.expand(&self.model, &goal.scopes(&self.model), &mixture.marginals)
            }
            None => mixture.marginals,
        };
        Ok(Answer { marginals, log_evidence: total.ln() })
    }

    fn sum_slices(&self, whole: &Whole, evidence: &Evidence, watch: &Watch) -> Result<Mixture> {
        let mut mixture = Mixture::new(whole.program.output_len());
        whole.for_each_slice(&self.model, evidence, watch, |_, run, states, watch| {
            if !run.total(&whole.program, 0).is_zero() {
                run.finish(&whole.program, watch)?;
                mixture.add(&whole.program, run, states);
            }
            Ok(())
        })?;
        Ok(mixture)
    }

    fn answer_in_parts(
        &self,
        goal: Goal,
        parts: &[(Vec<usize>, Whole)],
        evidence: &Evidence,
        watch: &Watch,
    ) -> Result<Answer> {
        let mut marginal_of = vec![Vec::new(); self.model.sizes.len()];
        let mut log_evidence = 0.0;
        for (part, whole) in parts {
            let answer = self.answer(Goal::Marginals(part), whole, evidence, watch)?;
            let starts = starts_of(&Goal::Marginals(part).scopes(&self.model), &self.model.sizes);
            for (&variable, ends) in part.iter().zip(starts.windows(2)) {
                marginal_of[variable] = answer.marginals[ends[0]..ends[1]].to_vec();
            }
            log_evidence = answer.log_evidence;
        }
        let marginals = goal.variables(&self.model).flat_map(|v| marginal_of[v].clone()).collect();
        Ok(Answer { marginals, log_evidence })
    }

    pub(crate) fn relevant(&self, goal: Goal, evidence: &Evidence) -> Relevant {
        Relevant::new(&self.model, goal.variables(&self.model), evidence)
    }
}

/// Calls `visit` with the index, the run and the states of each slice, after its forward sweep.
fn for_each_slice(
    program: &Program,
    model: &Model,
    evidence: &Evidence,
    slices: impl Iterator<Item = u64> + Send,
    watch: &Watch,
    mut visit: impl FnMut(u64, &mut Run, &[u32], &Watch) -> Result<()> + Send,
) -> Result<()> {
    watch.with_threads(program.cost_for_threads(), |watch| {
        let (mut run, mut states) = (Run::new(program)?, evidence.states(model));
        for slice in slices {
            program.enter_slice(slice, &mut states);
            run.load(
                program,
                Inputs { model, likelihoods: &evidence.likelihoods, states: &states },
            );
            run.forward(program, watch)?;
            visit(slice, &mut run, &states, watch)?;
            if !program.graph.sliced.is_empty() {
                watch.check()?;
                watch.report((slice + 1) as f64 / program.graph.slices());
            }
        }
        Ok(())
    })
}
