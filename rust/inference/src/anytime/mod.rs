//! Answers that improve for as long as they are given, and say how good they are.
//!
//! A [`Session`] drives one engine in steps that grow with the work done so far. Work is counted
//! in nominal nanoseconds of one core and never measured, so only a time limit makes two runs differ.

mod blocks;
pub mod bounds;
mod cap;
mod chains;
mod cyclic;
mod embedding;
mod estimator;
mod gibbs;
mod guided;
mod lanes;
pub mod leaky;
mod loopy;
mod minibuckets;
mod opinion;
mod particles;
mod proposals;
mod room;
mod samplers;
mod scheme;
mod session;
mod sites;
mod slices;
mod steering;
mod tally;
#[cfg(test)]
mod tests;

use forehedge_runtime::Result;

use crate::model::Model;
use crate::reduce::Reduction;
use crate::watch::Watch;
use bounds::{Bounds, Sampled};
use room::Room;
pub use session::{Method, Reason, Session, Until};

/// For each table, the least work of making and running an exact plan.
const PLAN_WORK: f64 = 1000.0;
/// For each table, the most work of starting a search, of making a program, and of dropping both.
const SEARCH_WORK: f64 = 1200.0;
const PROGRAM_WORK: f64 = 3500.0;
const DROPPING_WORK: f64 = 800.0;
/// With more tables than this, estimates come before any search for a plan.
const LARGE: usize = 10_000;

/// What an engine may plan with.
#[derive(Clone, Copy)]
struct Outlook {
    /// The work to do now.
    step: f64,
    seconds_left: f64,
    work_left: f64,
    tolerance: f64,
}

/// The network that the evidence leaves, and what is asked of it.
struct Problem {
    reduction: Reduction,
    targets: Vec<usize>,
    /// Where each target's states start in a list of them all.
    starts: Vec<usize>,
    memory: usize,
    room: Room,
    seed: u64,
}

impl Problem {
    fn model(&self) -> &Model {
        &self.reduction.model
    }

    fn len(&self) -> usize {
        self.starts[self.targets.len()]
    }

    /// What it takes to hand out an answer and to let go of the network.
    fn closing_work(&self) -> f64 {
        (180 * self.model().factors.len() + 100 * self.len()) as f64
    }

    /// This much for each of its tables.
    fn work_of(&self, each: f64) -> f64 {
        each * self.model().factors.len() as f64
    }

    fn uniform(&self) -> Vec<f64> {
        uniform(&self.targets, &self.model().sizes)
    }
}

/// Where each target's states start when all lie end to end, and where they end.
fn starts(targets: &[usize], sizes: &[usize]) -> Vec<usize> {
    let ends = targets.iter().scan(0, |end, &target| {
        *end += sizes[target];
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

fn uniform(targets: &[usize], sizes: &[usize]) -> Vec<f64> {
    targets.iter().flat_map(|&v| std::iter::repeat_n(1.0 / sizes[v] as f64, sizes[v])).collect()
}

#[derive(Clone)]
pub struct Estimate {
    /// The targets' distributions, end to end.
    pub marginals: Vec<f64>,
    /// NaN where a method has no estimate.
    pub log_evidence: f64,
    /// An estimate of the largest error among the marginals.
    pub error: f64,
    pub log_evidence_error: f64,
    pub is_exact: bool,
    pub certain: Bounds,
    pub sampled: Vec<Sampled>,
}

impl Estimate {
    /// With no claim to accuracy.
    fn guess(marginals: Vec<f64>, log_evidence: f64) -> Self {
        let (certain, sampled) = (Bounds::none(marginals.len()), Vec::new());
        let (error, log_evidence_error) = (1.0, f64::INFINITY);
        Self {
            marginals,
            log_evidence,
            error,
            log_evidence_error,
            is_exact: false,
            certain,
            sampled,
        }
    }

    fn exact(marginals: Vec<f64>, log_evidence: f64) -> Self {
        let certain = Bounds {
            marginals: marginals.iter().map(|&p| (p, p)).collect(),
            log_evidence: (log_evidence, log_evidence),
        };
        Self {
            certain,
            is_exact: true,
            error: 0.0,
            log_evidence_error: 0.0,
            ..Self::guess(marginals, log_evidence)
        }
    }
}

trait Engine: Send + Sync {
    /// Does some work, and adds it to `work`. After an error the engine can still go on.
    fn advance(
        &mut self,
        problem: &Problem,
        outlook: Outlook,
        work: &mut f64,
        watch: &Watch,
    ) -> Result<()>;

    /// For the reduced network. Fails if the evidence has turned out to be impossible.
    fn estimate(&self, problem: &Problem) -> Result<Estimate>;

    fn is_finished(&self) -> bool;

    /// The work that is certainly still needed to finish, as far as that is known.
    fn work_to_finish(&self) -> f64 {
        0.0
    }

    /// What it takes to make an estimate and to let go of the engine, where that is much.
    fn closing_work(&self, _problem: &Problem) -> f64 {
        0.0
    }

    /// The assignments visited so far, where a method counts them.
    fn visited(&self) -> Option<u128> {
        None
    }

    fn as_leaky(&self) -> Option<&leaky::Leaky> {
        None
    }
}
