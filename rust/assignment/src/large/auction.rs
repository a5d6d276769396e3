//! One phase of Bertsekas's auction: rows outbid each other until each is within ε of content.
//!
//! The auction only finds good prices. Exactness comes from the repair and searches after it.

use std::collections::{BinaryHeap, VecDeque};

use forehedge_runtime::simd::{self, *};
use forehedge_runtime::{Result, Stop};

use super::Solver;
use crate::matching::NONE;
use crate::sources::{Market, sort_key};

/// A row with one good column would otherwise sink its price to where floats lose the small costs.
const LARGEST_BID_IN_EPSILONS: f64 = 1024.0;

const BIDS_BETWEEN_CHECKS: u64 = 1024;
const PREFETCH_AHEAD: usize = 4;

pub(super) struct Auction {
    pub waiting: VecDeque<u32>,
    /// For each row, the number of its last bid.
    pub last_bid: Vec<u64>,
    /// A listed column is good enough if none is cheaper by more than this. That spares scans.
    pub slack: f64,
    bids: u64,

    /// Columns that are not parked, by a price that they once had. Empty if none are spare.
    unparked: BinaryHeap<(i64, u32)>,
}

impl Auction {
    pub fn new(n_rows: usize) -> Self {
        Self {
            waiting: VecDeque::new(),
            last_bid: vec![0; n_rows],
            slack: 0.0,
            bids: 0,
            unparked: BinaryHeap::new(),
        }
    }
}

impl Solver<'_> {
    /// Keeps the prices, and has every row bid again.
    pub(super) fn open_phase(&mut self, auction: &mut Auction) {
        self.vacate_and_park();
        auction.waiting.clear();
        auction.waiting.extend(0..self.n_rows as u32);
        if self.spare_cols() > 0 {
            let unparked = (0..self.matching.n_cols()).filter(|&col| !self.is_parked(col));
            auction.unparked =
                unparked.map(|col| (sort_key(self.matching.prices[col]), col as u32)).collect();
        }
    }

    /// Takes up to `most_bids` bids, and says whether every row then holds a column.
    pub(super) fn take_bids(
        &mut self,
        auction: &mut Auction,
        epsilon: f64,
        most_bids: usize,
        stop: &Stop,
    ) -> Result<bool> {
        let end = auction.bids + most_bids as u64;
        while !auction.waiting.is_empty() && auction.bids < end {
            stop.check()?;
            let pause = end.min(auction.bids + BIDS_BETWEEN_CHECKS);
            dispatch!(simd::level(), simd => {
                while auction.bids < pause && let Some(row) = auction.waiting.pop_front() {
                    self.bid(simd, row as usize, auction, epsilon);
                }
            });
        }
        Ok(auction.waiting.is_empty())
    }

    #[inline(always)]
    fn bid<S: Simd>(&mut self, simd: S, row: usize, auction: &mut Auction, epsilon: f64) {
        if let Some(&later) = auction.waiting.get(PREFETCH_AHEAD) {
            self.lists.prefetch(later as usize);
        }
        self.lists.upcoming = auction.waiting.front().map(|&next| next as usize);
        let market = Market::of(&self.matching, self.ceiling);
        let choice = self.lists.choose(simd, row, market, auction.slack);
        if choice.reduced == f64::INFINITY {
            // It has no column at all, which its search will report.
            return;
        }
        let lead = (choice.second - choice.reduced).max(0.0).min(LARGEST_BID_IN_EPSILONS * epsilon);
        self.matching.prices[choice.col] = market.price(choice.col) - lead - epsilon;
        auction.bids += 1;
        auction.last_bid[row] = auction.bids;
        let mut evicted = self.matching.hand_over(choice.col, row, choice.cost);
        if evicted == self.idle_row() as u32 {
            evicted = self.park_another(auction, choice.col);
        }
        if evicted != NONE {
            auction.waiting.push_back(evicted);
        }
    }

    /// The idle row lost `lost`, and takes the highest-priced of the others. Returns its holder.
    fn park_another(&mut self, auction: &mut Auction, lost: usize) -> u32 {
        let mut entry = (sort_key(self.matching.prices[lost]), lost as u32);
        loop {
            if let Some(mut top) = auction.unparked.peek_mut().filter(|top| **top > entry) {
                std::mem::swap(&mut *top, &mut entry);
            }
            let col = entry.1 as usize;
            let price = self.matching.prices[col];
            if sort_key(price) == entry.0 {
                self.ceiling = self.ceiling.min(price);
                return self.park(col);
            }
            entry.0 = sort_key(price);
        }
    }
}
