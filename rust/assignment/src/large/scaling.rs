//! The course of the auction: how ε is first found, how it falls, and when searches take over.

use std::cmp::Reverse;
use std::collections::VecDeque;

use forehedge_runtime::{Result, Stop};

use super::Solver;
use super::auction::Auction;
use crate::sources::Market;

const EPSILON_RISES_BY: f64 = 4.0;
const EPSILON_FALLS_BY: f64 = 7.0;
const SLACK_IN_EPSILONS: f64 = 2.0;

/// At this share of the typical gap between a row's options, few bids are still wrong.
const FINE_ENOUGH: f64 = 1e-3;

/// A search for one of the last rows can pass every column. With more rows than this left after a
/// repair, two more phases are the cheaper way.
const FEW_ROWS: usize = 8;
const MOST_REPAIRS: usize = 3;

/// Differences below this share of a number may be rounding.
const NOISE: f64 = 1e-12;

/// A phase this long means that rows compete for too few columns, or nearly so.
const MOST_BIDS_PER_ROW: usize = 2000;

impl Solver<'_> {
    /// Finds nearly optimal prices, and leaves every row that holds a column content.
    /// Returns the other rows.
    pub(super) fn hold_auction(&mut self, stop: &Stop) -> Result<VecDeque<u32>> {
        let mut auction = Auction::new(self.n_rows);
        let mut epsilon = self.first_phase(&mut auction, stop)?;
        let mut share_of_gap = FINE_ENOUGH;
        let mut unplaced = Vec::new();
        for _ in 0..MOST_REPAIRS {
            while auction.waiting.is_empty()
                && epsilon > (share_of_gap * self.typical_gap()).max(self.least_step())
            {
                let total = self.total_paid();
                epsilon /= EPSILON_FALLS_BY;
                auction.slack = SLACK_IN_EPSILONS * epsilon;
                self.open_phase(&mut auction);
                self.take_bids(&mut auction, epsilon, MOST_BIDS_PER_ROW * self.n_rows, stop)?;
                // A finer phase that finds nothing better is a sign of an optimum. Where costs tie
                // it is the only one, since the gaps are then made by ε and shrink with it.
                if (self.total_paid() - total).abs() <= NOISE * total.abs() {
                    break;
                }
            }
            self.repair(&auction.last_bid, stop)?;
            unplaced = (0..self.n_rows as u32)
                .filter(|&row| self.matching.col_of(row as usize).is_none())
                .collect();
            if unplaced.len() <= FEW_ROWS || !auction.waiting.is_empty() {
                break;
            }
            share_of_gap /= EPSILON_FALLS_BY * EPSILON_FALLS_BY;
        }
        // Rows that fought to the end come first, since they show any infeasibility.
        unplaced.sort_by_key(|&row| Reverse(auction.last_bid[row as usize]));
        Ok(unplaced.into())
    }

    /// Too small an ε shows as a phase that stalls, and a larger one can take over at any time. So
    /// ε starts low, which suits good prices, and never depends on the largest cost, which may only
    /// stand for "forbidden". Returns the ε that it ended on.
    fn first_phase(&mut self, auction: &mut Auction, stop: &Stop) -> Result<f64> {
        let magnitude = self.lists.magnitude();
        let mut epsilon = self.recent_fall.max(self.typical_gap()).max(self.least_step());
        if epsilon == f64::MIN_POSITIVE {
            epsilon = epsilon.max(magnitude * f64::EPSILON);
        }
        self.open_phase(auction);
        let (mut waited, mut rounds) = (self.n_rows, 0);
        while !self.take_bids(auction, epsilon, self.n_rows, stop)? {
            rounds += 1;
            let waiting = std::mem::replace(&mut waited, auction.waiting.len());
            let has_stalled = 5 * waited > 4 * waiting && 16 * waited > self.n_rows;
            if has_stalled || rounds == 6 {
                if epsilon > 16.0 * magnitude {
                    break;
                }
                // More would outgrow the prices, and rows would never look beyond their lists.
                auction.slack = epsilon;
                (epsilon, rounds) = (epsilon * EPSILON_RISES_BY, 0);
            }
        }
        Ok(epsilon)
    }

    fn total_paid(&self) -> f64 {
        self.matching.paid[..self.n_rows].iter().sum()
    }

    /// The least ε that still moves a price.
    fn least_step(&self) -> f64 {
        (-NOISE * self.lowest_price()).max(f64::MIN_POSITIVE)
    }

    /// The typical gap between one reduced cost of a row and its next, near the least.
    fn typical_gap(&mut self) -> f64 {
        const SAMPLE: usize = 24;
        const WIDTH: usize = 12;
        let market = Market::of(&self.matching, self.ceiling);
        let mut gaps = Vec::new();
        for row in (0..self.n_rows).step_by(self.n_rows.div_ceil(SAMPLE)) {
            self.lists.scan(row, market, WIDTH);
            let mut reduced: Vec<f64> =
                self.lists.found.iter().map(|candidate| candidate.reduced).collect();
            reduced.sort_by(f64::total_cmp);
            gaps.extend(
                reduced
                    .windows(2)
                    .map(|pair| pair[1] - pair[0])
                    .filter(|&gap| gap > NOISE * reduced[0].abs()),
            );
        }
        gaps.sort_by(f64::total_cmp);
        gaps.get(gaps.len() / 2).copied().unwrap_or(0.0)
    }
}
