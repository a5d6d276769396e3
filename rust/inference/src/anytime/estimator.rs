//! The default engine's answer until it has the exact one.
//!
//! Belief propagation answers first, but is biased. The [`Samplers`] are not, but are noisy. The
//! answer leans on each as far as it seems accurate, and the samplers tell its error.

use forehedge_runtime::Result;

use super::loopy::Loopy;
use super::opinion::{Opinion, distance, spans};
use super::samplers::Samplers;
use super::{Engine, Estimate, Problem};
use crate::number::Wide;
use crate::watch::Watch;

const FIRST_SWEEPS: usize = 8;

pub struct Estimator {
    pub loopy: Loopy,
    /// The inner option is empty if there is no room for any.
    samplers: Option<Option<Samplers>>,
    bytes: usize,
    pub work: f64,
}

impl Estimator {
    pub(super) fn new(problem: &Problem, bytes: usize) -> Self {
        Self { loopy: Loopy::new(problem.model()), samplers: None, bytes, work: 0.0 }
    }

    /// Does one sweep, round or other piece of work, and returns what it took. About `horizon`
    /// work on estimates is still to come.
    pub(super) fn improve(
        &mut self,
        problem: &Problem,
        horizon: f64,
        watch: &Watch,
    ) -> Result<f64> {
        let (model, Loopy { sweeps, sweep_cost, .. }) = (problem.model(), &self.loopy);
        let wants_sweep =
            *sweeps < FIRST_SWEEPS || 30.0 * sweep_cost * (*sweeps as f64) < self.work;
        let spent = match &mut self.samplers {
            Some(Some(samplers)) if !wants_sweep || self.loopy.is_finished() => {
                samplers.step(problem, horizon, watch)?
            }
            None if !wants_sweep || self.loopy.is_finished() => {
                let setting_up = 3.0 * sweep_cost;
                watch.check_time_for(3.0 * setting_up)?;
                self.samplers = Some(Samplers::new(model, &self.loopy, self.bytes, problem.seed));
                setting_up
            }
            _ => {
                self.loopy.sweep(model, watch)?;
                self.loopy.sweep_cost
            }
        };
        self.work += spent;
        Ok(spent)
    }

    /// What an estimate takes.
    pub fn closing_work(&self) -> f64 {
        self.samplers.iter().flatten().map(Samplers::closing_work).sum()
    }

    /// Whether more work would change nothing.
    pub fn is_settled(&self) -> bool {
        matches!(self.samplers, Some(None)) && self.loopy.is_finished()
    }

    /// No less than the total mass.
    pub fn cap(&self) -> Option<Wide> {
        self.samplers.as_ref()?.as_ref()?.cap()
    }

    fn opinion(&self) -> Option<Opinion> {
        self.samplers.as_ref()?.as_ref()?.opinion()
    }

    /// For each variable, the samplers' distribution or, until there is one, the belief.
    pub fn marginals(&self) -> Vec<Vec<f64>> {
        let opinion = self.opinion();
        let sampled = |variable: usize| opinion.as_ref().filter(|it| it.doubts[variable].is_some());
        let own = |variable| sampled(variable).map_or(&self.loopy.beliefs, |it| &it.means);
        spans(&self.loopy.starts).enumerate().map(|(v, span)| own(v)[span].to_vec()).collect()
    }

    /// The samplers' estimate, drawn towards the beliefs as far as those seem the more accurate.
    pub(super) fn estimate(&self, problem: &Problem) -> Estimate {
        let Loopy { starts, beliefs, log_total, .. } = &self.loopy;
        let mut estimate = Estimate::guess(self.loopy.marginals(problem), *log_total);
        let Some(opinion) = self.opinion() else { return estimate };
        let distances: Vec<f64> = spans(starts)
            .map(|span| distance(&opinion.means[span.clone()], &beliefs[span]))
            .collect();
        let noise = |variable: usize| opinion.doubts[variable].map(|doubt| doubt.mean_square());
        let free = || (0..distances.len()).filter(|&variable| problem.model().sizes[variable] > 1);
        let sampled: Vec<usize> = free().filter(|&variable| noise(variable).is_some()).collect();

        // What noise does not explain of the distance between the two is the beliefs' own error.
        let apart: f64 = sampled.iter().map(|&variable| distances[variable].powi(2)).sum();
        let noisy: f64 = sampled.iter().filter_map(|&variable| noise(variable)).sum();
        let ratio = (apart - noisy).max(0.1 * apart) / noisy.max(f64::MIN_POSITIVE);
        let mut farthest_drawn: f64 = 0.0;
        for (&target, span) in problem.targets.iter().zip(spans(&problem.starts)) {
            let Some(noise) = noise(target) else { continue };
            let own = distances[target].powi(2) / (9.0 * noise).max(f64::MIN_POSITIVE);
            let trust = 1.0 - 1.0 / (1.0 + ratio.max(own));
            farthest_drawn = farthest_drawn.max((1.0 - trust) * distances[target]);
            let means = &opinion.means[starts[target]..];
            estimate.marginals[span]
                .iter_mut()
                .zip(means)
                .for_each(|(p, to)| *p += trust * (to - *p));
        }
        estimate.error = opinion.error(&problem.targets) + farthest_drawn;
        if problem.targets.iter().any(|&it| noise(it).is_none())
            && 2 * sampled.len() > free().count()
        {
            // Targets that the chains have hardly moved may be as far off as any belief is.
            let farthest = sampled.iter().map(|&variable| distances[variable]).fold(0.0, f64::max);
            estimate.error = opinion.error(&sampled) + farthest;
        }
        // The Bethe total tends to be off by no more than the beliefs behind it are, all told.
        let bethe = (*log_total, sampled.iter().map(|&variable| distances[variable]).sum::<f64>());
        let bethe =
            (bethe.0, if 2 * sampled.len() > free().count() { bethe.1 } else { f64::INFINITY });
        (estimate.log_evidence, estimate.log_evidence_error) = opinion.log_total.unwrap_or(bethe);
        estimate
    }
}
