//! Gibbs sampling, one variable at a time, averaging each variable's conditional distribution.
//!
//! Where tables hold zeros, chains start from possible states that the block sampler finds, and
//! may never leave the region in which they start.

use forehedge_runtime::Result;
use forehedge_runtime::random::{Purpose, Stream};

use super::blocks::Blocks;
use super::chains::{Chains, MOST_PACKS};
use super::lanes::Lanes;
use super::loopy::Loopy;
use super::samplers::JUDGING_WORK;
use super::sites::Sites;
use super::{Engine, Estimate, Outlook, Problem};
use crate::watch::Watch;

pub struct Gibbs {
    sites: Sites,
    starts: Vec<usize>,
    stage: Stage,
}

enum Stage {
    Starting(Box<Blocks>),
    Running(Box<Chains>),
}

impl Gibbs {
    pub(super) fn new(problem: &Problem, watch: &Watch) -> Result<Self> {
        let (model, even) = (problem.model(), Loopy::new(problem.model()));
        watch.check_time_for(9.0 * even.sweep_cost)?;
        let stage = if model.has_zero() {
            let bytes = problem.room.estimates.max(Blocks::bytes_for(model));
            Stage::Starting(Box::new(Blocks::new(model, &even, bytes, problem.seed)))
        } else {
            let mut stream = Stream::new(problem.seed, 0, Purpose::Sampling).branch(2);
            Stage::running(problem, &even.starts, |variable| even.start(variable, &mut stream))
        };
        watch.check_time_for(6.0 * even.sweep_cost)?;
        Ok(Self { sites: Sites::new(model), starts: even.starts, stage })
    }
}

impl Stage {
    fn running(
        problem: &Problem,
        starts: &[usize],
        start: impl FnMut(usize) -> Lanes<u32>,
    ) -> Self {
        let packs =
            (problem.room.estimates / Chains::bytes_for(problem.model())).clamp(1, MOST_PACKS);
        Self::Running(Box::new(Chains::new(packs, starts.to_vec(), problem.seed, start)))
    }
}

impl Engine for Gibbs {
    fn advance(
        &mut self,
        problem: &Problem,
        outlook: Outlook,
        work: &mut f64,
        watch: &Watch,
    ) -> Result<()> {
        let (model, end) = (problem.model(), *work + outlook.step);
        while *work < end {
            match &mut self.stage {
                Stage::Running(chains) => *work += chains.round(model, &self.sites, watch)?,
                Stage::Starting(blocks) if !blocks.is_possible() => {
                    *work += blocks.step(model, watch)?
                }
                Stage::Starting(blocks) => {
                    self.stage = Stage::running(problem, &self.starts, |it| blocks.states(it));
                }
            }
            watch.check()?;
        }
        Ok(())
    }

    fn estimate(&self, problem: &Problem) -> Result<Estimate> {
        let opinion =
            if let Stage::Running(chains) = &self.stage { chains.opinion() } else { None };
        let Some(opinion) = opinion else {
            return Ok(Estimate::guess(problem.uniform(), f64::NAN));
        };
        let own = |&target: &usize| &opinion.means[self.starts[target]..self.starts[target + 1]];
        let marginals = problem.targets.iter().flat_map(own).copied().collect();
        // With zeros all chains may be caught alike, and their agreement would mean nothing.
        let error = if self.sites.has_zero { 1.0 } else { opinion.error(&problem.targets) };
        Ok(Estimate { error, ..Estimate::guess(marginals, f64::NAN) })
    }

    fn closing_work(&self, _problem: &Problem) -> f64 {
        6.0 * JUDGING_WORK * self.sites.width as f64
    }

    fn is_finished(&self) -> bool {
        false
    }
}
