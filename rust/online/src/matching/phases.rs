//! Rules for random order that first only watch: Kesselheim's, and its three-phase extension.
//!
//! 1. Skip the first arrivals.
//! 2. Keep an optimal matching of all arrivals so far, taken resources included. Give the newcomer
//!    its partner there if that has room, or else drop it (Kesselheim et al.).
//!    With no third phase and a skip of n/e, this earns 1/e of hindsight.
//! 3. Take the best edge that reaches its resource's prediction, less a margin (Antoniadis,
//!    Gouleakis, Kleer and Kolev).
//!
//! The guarantee needs the optimum to depend on the set of arrivals and not on their order. So
//! phase 2 decides on weights that are raised by a random relative amount below 2⁻³⁰.

use forehedge_assignment::{Incremental, Row};
use forehedge_runtime::random::{Stream, unit_interval};

use forehedge_runtime::{Error, Result, Stop, require};
use serde::{Deserialize, Serialize};

use super::choice::{Score, best_edge};
use super::rule::{Policy, Setting};
use super::stock::Stock;
use super::weights::cost_of;
use crate::share_of;

const TIE_BREAK: f64 = 1.0 / (1u64 << 30) as f64;

/// Of the mean positive prediction. It costs the guarantee for exact predictions that same share.
const DEFAULT_MARGIN: f64 = 0.5;

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Phases {
    /// The share of arrivals that is skipped.
    pub observe: f64,
    /// The share of arrivals after which phase 3 begins.
    pub switch: f64,
    pub margin: Option<f64>,
    /// In phase 3, prefer the resource of highest prediction and not the heaviest edge.
    pub by_prediction: bool,
}

pub fn default_margin(prediction: &[f64]) -> f64 {
    DEFAULT_MARGIN * mean_of_positive(prediction)
}

pub(super) fn mean_of_positive(values: &[f64]) -> f64 {
    let positive = values.iter().filter(|&&value| value > 0.0);
    positive.clone().sum::<f64>() / positive.count().max(1) as f64
}

/// The uniform draw that breaks ties on the edge from the arrival at `position` to `resource`.
pub fn tie_draw(seed: u64, position: usize, resource: usize) -> f64 {
    TieDraws::new(seed, position).at(resource)
}

/// Draw r is the fraction of a + b·r, for an arrival's random a and b. That costs one addition a
/// vector, and is enough: draws are uniform and pairwise independent, and two matchings differ in
/// some arrival's resource, so their sums almost surely differ.
#[derive(Clone, Copy)]
struct TieDraws {
    start: u64,
    stride: u64,
}

impl TieDraws {
    fn new(seed: u64, position: usize) -> Self {
        let mut stream = Stream::from_key(seed).branch(position as u64);
        Self { start: stream.bits(), stride: stream.bits() }
    }

    #[inline(always)]
    fn at(self, resource: usize) -> f64 {
        unit_interval(self.start.wrapping_add(self.stride.wrapping_mul(resource as u64)))
    }
}

pub(super) struct Phased {
    phases: Phases,
    seed: u64,
    arrivals: usize,
    seen: usize,
    skipped: usize,
    switched: usize,
    thresholds: Vec<f64>,
    optimum: Incremental,
}

impl Phased {
    pub fn new(phases: Phases) -> Self {
        Self {
            phases,
            seed: 0,
            arrivals: 0,
            seen: 0,
            skipped: 0,
            switched: 0,
            thresholds: Vec::new(),
            optimum: Incremental::default(),
        }
    }

    fn partner_in_optimum(&mut self, weights: Row) -> Result<Option<usize>> {
        let draws = TieDraws::new(self.seed, self.seen);
        let tie_broken = move |col, weight| cost_of(weight * (1.0 + TIE_BREAK * draws.at(col)));
        let placed = self.optimum.add_mapped(weights, 0.0, tie_broken)?;
        Ok(placed.expect("a row that may be left out always has a place"))
    }
}

impl Policy for Phased {
    fn start(&mut self, setting: &Setting, seed: u64) -> Result<()> {
        self.arrivals = setting.arrivals.ok_or_else(|| {
            Error::Input(
                "this rule needs the number of arrivals: give Setting(arrivals=...), or use Greedy or Prices".into(),
            )
        })?;
        (self.seed, self.seen) = (seed, 0);
        self.skipped = share_of(self.phases.observe, self.arrivals);
        self.switched = share_of(self.phases.switch, self.arrivals);
        let prediction = setting.prediction.unwrap_or_default();
        let margin = self.phases.margin.unwrap_or_else(|| default_margin(prediction));
        self.thresholds.clear();
        self.thresholds.extend(prediction.iter().map(|predicted| predicted - margin));
        self.thresholds.resize(setting.capacities.len(), 0.0);
        self.optimum.reset(setting.capacities);
        Ok(())
    }

    fn offer(&mut self, weights: Row, stock: &Stock, _: &Stop) -> Result<Option<usize>> {
        require!(
            self.seen < self.arrivals,
            "this session was started for {} arrivals and has seen them all; start another, or use Greedy or Prices, which need no count",
            self.arrivals
        );
        let choice = if self.seen < self.switched {
            let partner = self.partner_in_optimum(weights)?;
            partner.filter(|&resource| (self.seen >= self.skipped) & stock.has_room(resource))
        } else {
            let by_prediction = self.phases.by_prediction;
            let score =
                if by_prediction { Score::LevelUnderWeight } else { Score::WeightOverLevel };
            best_edge(weights, &self.thresholds, score, stock)
        };
        self.seen += 1;
        Ok(choice)
    }
}
