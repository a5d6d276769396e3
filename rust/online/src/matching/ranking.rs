//! Rules for any order of arrival, which draw one uniform number x for each resource in advance.
//!
//! Ranking takes the free neighbour of least x. Perturbed greedy takes the greatest
//! weight · (1 − e^(x − 1)) (Aggarwal et al.).

use forehedge_assignment::Row;
use forehedge_runtime::random::Stream;
use forehedge_runtime::simd::{self, *};
use forehedge_runtime::trials::Trials;
use forehedge_runtime::{Result, Stop, memory};

use super::choice::{Score, best_edge};
use super::rule::{Policy, Setting};
use super::stock::Stock;
use super::weights::Weights;
use crate::game::Pace;
use crate::{math, policy_seed};

/// Trials that run side by side: enough vectors that no comparison waits for the one before.
const VECTORS: usize = 4;
pub(super) const SIDE_BY_SIDE: usize = VECTORS * LANES;

#[derive(Clone, Copy)]
pub struct Ranking {
    pub by_weight: bool,
}

impl Ranking {
    #[inline(always)]
    fn level(self, seed: u64, resource: usize) -> f64 {
        let lateness = Stream::from_key(seed).uniform_at(resource as u64) - 1.0;
        if self.by_weight { 1.0 - math::exp(lateness) } else { -lateness }
    }

    #[inline(always)]
    fn score(self) -> Score {
        if self.by_weight { Score::Product } else { Score::Level }
    }

    /// Plays `trials` of the rows in their given order, and writes each one's weight and matches.
    pub(super) fn play_in_order(
        self,
        weights: &Weights,
        capacities: &[u32],
        trials: Trials,
        [earned, matched]: [&mut [f64]; 2],
        stop: &Stop,
    ) -> Result<()> {
        let blank = Resource { levels: [0.0; SIDE_BY_SIDE], room: [0; SIDE_BY_SIDE] };
        let (mut resources, mut pace) = (memory::filled(blank, capacities.len())?, Pace::default());
        dispatch!(simd::level(), simd => {
            for start in (0..trials.count).step_by(SIDE_BY_SIDE) {
                let part = trials.part(start, SIDE_BY_SIDE);
                self.deal(&mut resources, capacities, part);
                pace.advance(capacities.len() + 1, stop)?;
                let (mut totals, mut matches) = ([0.0; SIDE_BY_SIDE], [0.0; SIDE_BY_SIDE]);
                for row in weights.rows() {
                    pace.advance(row.values().len() + 1, stop)?;
                    // Each arm is compiled with its score as a constant.
                    let choices = match self.score() {
                        Score::Level => best_edges(simd, row, &resources, Score::Level),
                        _ => best_edges(simd, row, &resources, Score::Product),
                    };
                    for (lane, &at) in choices.iter().enumerate() {
                        let Some(weight) = row.values().get(at as usize) else { continue };
                        resources[column(row, at as usize)].take(lane);
                        totals[lane] += weight;
                        matches[lane] += 1.0;
                    }
                }
                earned[start..][..part.count].copy_from_slice(&totals[..part.count]);
                matched[start..][..part.count].copy_from_slice(&matches[..part.count]);
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn deal(self, resources: &mut [Resource], capacities: &[u32], trials: Trials) {
        let seeds: [u64; SIDE_BY_SIDE] =
            std::array::from_fn(|lane| policy_seed(trials.seed, trials.nth(lane)));
        for (col, (resource, &capacity)) in resources.iter_mut().zip(capacities).enumerate() {
            resource.room = [capacity; SIDE_BY_SIDE];
            // Each arm is compiled for its own rule, and so becomes vector code.
            match (capacity, self.by_weight) {
                (0, _) => resource.levels.fill(FULL),
                (_, true) => self.draw_levels(&seeds, col, &mut resource.levels),
                (_, false) => self.draw_levels(&seeds, col, &mut resource.levels),
            }
        }
    }

    #[inline(always)]
    fn draw_levels(self, seeds: &[u64], resource: usize, levels: &mut [f64]) {
        for (level, &seed) in levels.iter_mut().zip(seeds) {
            *level = self.level(seed, resource);
        }
    }
}

/// The level of a resource without room, under which no edge scores.
const FULL: f64 = f64::NEG_INFINITY;

/// One resource in each of the trials.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Resource {
    levels: [f64; SIDE_BY_SIDE],
    room: [u32; SIDE_BY_SIDE],
}

impl Resource {
    #[inline(always)]
    fn take(&mut self, lane: usize) {
        self.room[lane] -= 1;
        if self.room[lane] == 0 {
            self.levels[lane] = FULL;
        }
    }
}

#[inline(always)]
fn column(row: Row, at: usize) -> usize {
    if let Row::Sparse(cols, _) = row { cols[at] as usize } else { at }
}

/// For each trial, the index among the row's values of its best edge, or one past them all.
#[inline(always)]
fn best_edges<S: Simd>(
    simd: S,
    row: Row,
    resources: &[Resource],
    score: Score,
) -> [u64; SIDE_BY_SIDE] {
    let mut tops = [f64x8::splat(simd, FULL); VECTORS];
    let mut choices = [u64x8::splat(simd, u64::MAX); VECTORS];
    for (at, &weight) in row.values().iter().enumerate().filter(|entry| *entry.1 > 0.0) {
        let levels = &resources[column(row, at)].levels;
        for part in 0..VECTORS {
            let scores = f64x8::from_fn(simd, |lane| score.of(weight, levels[part * LANES + lane]));
            choices[part] =
                scores.simd_gt(tops[part]).select(u64x8::splat(simd, at as u64), choices[part]);
            tops[part] = tops[part].max(scores);
        }
    }
    std::array::from_fn(|lane| choices[lane / LANES][lane % LANES])
}

pub(super) struct Ranked {
    pub rule: Ranking,
    pub levels: Vec<f64>,
}

impl Policy for Ranked {
    fn start(&mut self, setting: &Setting, seed: u64) -> Result<()> {
        let rule = self.rule;
        self.levels.resize(setting.capacities.len(), 0.0);
        dispatch!(simd::level(), _ => {
            for (resource, level) in self.levels.iter_mut().enumerate() {
                *level = rule.level(seed, resource);
            }
        });
        Ok(())
    }

    fn offer(&mut self, weights: Row, stock: &Stock, _: &Stop) -> Result<Option<usize>> {
        Ok(best_edge(weights, &self.levels, self.rule.score(), stock))
    }

    fn as_ranked(&self) -> Option<Ranking> {
        Some(self.rule)
    }
}
