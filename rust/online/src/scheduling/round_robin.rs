//! The rule for the sum of completion times.

use forehedge_runtime::{Result, require};
use serde::{Deserialize, Serialize};

use super::jobs::Ranking;

/// The share of the machine that every unfinished job gets, and what the favourite gets on top.
#[derive(Clone, Copy)]
pub(super) struct Rates {
    pub common: f64,
    pub extra: f64,
}

impl Rates {
    #[inline(always)]
    pub fn new(trust: f64, unfinished: usize) -> Self {
        Self { common: (1.0 - trust) / unfinished as f64, extra: trust }
    }
}

/// Preferential round robin (Purohit, Svitkina and Kumar): the unfinished job of least prediction
/// gets the share `trust` of the machine, and all unfinished jobs divide the rest equally.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct RoundRobin {
    trust: f64,
    /// By decreasing prediction. The last is unfinished.
    waiting: Vec<u32>,
    pub(super) is_finished: Vec<bool>,
    unfinished: usize,
}

impl RoundRobin {
    pub fn start(trust: f64, predictions: &[f64]) -> Self {
        let (mut rule, mut ranking) = (Self::default(), Ranking::default());
        ranking.sort_upwards(predictions);
        rule.restart(trust, &ranking);
        rule
    }

    pub(super) fn restart(&mut self, trust: f64, by_prediction: &Ranking) {
        self.waiting.clear();
        self.waiting.extend(by_prediction.indices().rev().map(|job| job as u32));
        (self.trust, self.unfinished) = (trust, self.waiting.len());
        self.is_finished.clear();
        self.is_finished.resize(self.unfinished, false);
    }

    #[inline(always)]
    pub(super) fn favourite(&self) -> Option<usize> {
        self.waiting.last().map(|&job| job as usize)
    }

    #[inline(always)]
    pub(super) fn rates(&self) -> Rates {
        Rates::new(self.trust, self.unfinished)
    }

    #[inline(always)]
    pub(super) fn finish(&mut self, job: usize) {
        self.is_finished[job] = true;
        self.unfinished -= 1;
        while self.favourite().is_some_and(|job| self.is_finished[job]) {
            self.waiting.pop();
        }
    }

    pub fn are_finished(&self) -> &[bool] {
        &self.is_finished
    }

    /// Notes the job that has just finished, if any. Unless all have, returns the favourite, its
    /// rate from now on, and that of every other unfinished job.
    pub fn offer(&mut self, finished: Option<usize>) -> Result<Option<(usize, f64, f64)>> {
        if let Some(job) = finished {
            require!(self.is_finished.get(job) == Some(&false), "that job has finished already");
            self.finish(job);
        }
        let Rates { common, extra } = self.rates();
        Ok(self.favourite().map(|job| (job, common + extra, common)))
    }
}
