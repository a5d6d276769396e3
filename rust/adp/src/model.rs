//! A resource model whose stages are networks, and the sample paths that it meets.

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::trials::Trials;

use crate::changes::Changes;

/// Where a number is found in a [`Day`].
pub type Slot = usize;

/// The numbers of one period: those that vary, and then those that do not.
#[derive(Clone, Copy)]
pub struct Day<'a> {
    pub series: &'a [f64],
    pub constants: &'a [f64],
}

impl Day<'_> {
    #[inline(always)]
    pub fn get(&self, slot: Slot) -> f64 {
        match self.series.get(slot) {
            Some(&number) => number,
            None => self.constants[slot - self.series.len()],
        }
    }
}

pub struct Resource {
    pub name: String,
    pub supply: Slot,
    /// The most that may be carried into the next period.
    pub capacity: Slot,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unmet {
    Lost,
    Forbidden,
    /// It waits in this entry of the state. Units that serve such demand must leave the model.
    Backlog(usize),
}

pub struct Demand {
    pub name: String,
    pub amount: Slot,
    pub penalty: Slot,
    pub unmet: Unmet,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Outside,
    /// A resource, in this same period.
    Now(usize),
    /// An entry of the post-decision state.
    Later(usize),
}

/// Decisions that serve the same demand must have the same `to`.
pub struct Decision {
    pub from: Place,
    pub to: Place,
    pub demand: Option<usize>,
    pub reward: Slot,
    pub most: Slot,
    pub is_waste: bool,
}

pub struct Model {
    pub periods: usize,
    pub discount: f64,
    pub n_series: usize,
    pub constants: Vec<f64>,
    pub resources: Vec<Resource>,
    /// For each entry in transit, the earlier entry that it becomes.
    pub transit: Vec<usize>,
    pub demands: Vec<Demand>,
    pub decisions: Vec<Decision>,
    pub changes: Changes,
    pub start: Vec<f64>,
}

impl Model {
    pub fn day<'a>(&'a self, series: &'a [f64]) -> Day<'a> {
        Day { series, constants: &self.constants }
    }

    /// The days of consecutive rows of series.
    pub fn days<'a>(&'a self, rows: &'a [f64]) -> impl ExactSizeIterator<Item = Day<'a>> {
        rows.chunks_exact(self.n_series).map(|series| self.day(series))
    }

    /// The entries that count resources, on hand or in transit.
    pub fn n_holdings(&self) -> usize {
        self.resources.len() + self.transit.len()
    }

    pub fn name_of_holding(&self, mut entry: usize) -> &str {
        while entry >= self.resources.len() {
            entry = self.transit[entry - self.resources.len()];
        }
        &self.resources[entry].name
    }
}

/// The series of some trials, by trial and then period.
#[derive(Clone, Copy)]
pub struct Paths<'a> {
    pub trials: Trials,
    pub series: &'a [f64],
    /// Which value functions each period of each trial uses.
    pub levels: &'a [usize],
    pub is_training: bool,
}

#[derive(Clone, Copy)]
pub struct Path<'a> {
    pub series: &'a [f64],
    pub levels: &'a [usize],
    /// Has a branch for each period.
    pub stream: Stream,
}

impl<'a> Paths<'a> {
    pub fn of_trial(&self, trial: u64) -> Path<'a> {
        let Trials { seed, first, step, count } = self.trials;
        let index = ((trial - first) / step) as usize;
        let (numbers, periods) = (self.series.len() / count, self.levels.len() / count);
        Path {
            series: &self.series[index * numbers..][..numbers],
            levels: &self.levels[index * periods..][..periods],
            stream: trial_stream(seed, trial, self.is_training).branch(CHANGES),
        }
    }
}

/// The branch of a trial's stream for changes of attribute. Series count up from 0.
pub const CHANGES: u64 = u64::MAX - 1;

/// Training never meets the paths that are scored, even with the same seed.
pub fn trial_stream(seed: u64, trial: u64, is_training: bool) -> Stream {
    Stream::new(seed, trial, if is_training { Purpose::Learning } else { Purpose::Instance })
}
