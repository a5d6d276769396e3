//! The k cheapest matchings, by Murty's partition (1968).
//!
//! The matchings other than a known one split into parts: keep its first t pairs, and forbid the
//! next. Each part's optimum is one search away from its parent's (Miller, Stone and Cox, 1997),
//! and that search is put off until the part's lower bound comes up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use forehedge_runtime::simd::{self, dispatch};
use forehedge_runtime::{Result, Stop};

use crate::matching::Matching;
use crate::rows::{PaddedRows, Row};
use crate::search::{Flat, FlatScratch, Search};
use crate::solution::Solution;
use crate::sources::{Dense, sort_key};

/// The optimum of one part.
struct Known {
    cols: Vec<u32>,
    prices: Vec<f64>,
    total: f64,
    /// The rows before this one keep their columns.
    first_free: usize,
    /// The columns that row `first_free` must not take.
    banned: Vec<u32>,
}

enum Entry {
    /// Not yet solved: keeps the pairs of `parent` before `row`, and forbids its pair at `row`.
    Part {
        parent: usize,
        row: usize,
    },
    Solved(usize),
}

struct Ranker {
    n_rows: usize,
    /// Filled up with rows of zeros to a square, so that a freed column is the only one with room.
    costs: PaddedRows,
    matching: Matching,
    scratch: FlatScratch,
    search: Search,
}

/// Each row's column in up to `k` matchings, cheapest first. `best` is the optimum of `matrix`,
/// which has no more rows than columns.
pub fn cheapest_matchings(
    matrix: Dense<f64>,
    best: &Solution<f64>,
    k: usize,
    stop: &Stop,
) -> Result<Vec<Vec<u32>>> {
    let mut ranker = Ranker::new(matrix)?;
    let mut cols: Vec<u32> = best.col_of_row.iter().flatten().copied().collect();
    let mut is_taken = vec![false; matrix.n_cols];
    cols.iter().for_each(|&col| is_taken[col as usize] = true);
    cols.extend((0..matrix.n_cols as u32).filter(|&col| !is_taken[col as usize]));
    let total = ranker.total(&cols);
    let mut known = vec![Known {
        cols,
        prices: best.col_prices.clone(),
        total,
        first_free: 0,
        banned: Vec::new(),
    }];

    // Among equal totals the latest goes first, which finishes what was begun.
    let mut entries = vec![Entry::Solved(0)];
    let mut queue = BinaryHeap::from([(Reverse(sort_key(total)), 0)]);
    let mut ranked = Vec::new();
    while ranked.len() < k
        && let Some((_, index)) = queue.pop()
    {
        stop.check()?;
        let mut enqueue = |total: f64, entry: Entry, entries: &mut Vec<Entry>| {
            queue.push((Reverse(sort_key(total)), entries.len()));
            entries.push(entry);
        };
        match entries[index] {
            Entry::Solved(parent) => {
                ranked.push(known[parent].cols[..matrix.n_rows].to_vec());
                for (row, rise) in ranker.least_rises(&known[parent]) {
                    enqueue(known[parent].total + rise, Entry::Part { parent, row }, &mut entries);
                }
            }
            Entry::Part { parent, row } => {
                if let Some(solved) = ranker.solve_part(&known[parent], row) {
                    enqueue(solved.total, Entry::Solved(known.len()), &mut entries);
                    known.push(solved);
                }
            }
        }
    }
    Ok(ranked)
}

impl Ranker {
    fn new(matrix: Dense<f64>) -> Result<Self> {
        let mut costs = PaddedRows::default();
        costs.reset(matrix.n_cols);
        costs.reserve(matrix.n_cols)?;
        costs.extend(matrix, 1.0)?;
        let zeros = vec![0.0; matrix.n_cols];
        (matrix.n_rows..matrix.n_cols)
            .try_for_each(|_| costs.push(Row::Dense(&zeros), |_, zero| zero))?;
        let mut scratch = FlatScratch::default();
        scratch.resize(matrix.n_cols);
        Ok(Self {
            n_rows: matrix.n_rows,
            costs,
            matching: Matching::default(),
            scratch,
            search: Search::default(),
        })
    }

    fn total(&self, cols: &[u32]) -> f64 {
        (0..self.n_rows).map(|row| self.costs.at(row, cols[row] as usize)).sum()
    }

    /// For each part of `parent` that may hold a matching: its row, and how much dearer it is at
    /// least. The row must take a later row's column, and a later row must take its column.
    fn least_rises(&self, parent: &Known) -> Vec<(usize, f64)> {
        let size = parent.cols.len();
        let reduced = |row: usize, holder: usize| {
            let col = parent.cols[holder] as usize;
            self.costs.at(row, col) - parent.prices[col]
        };
        let (mut leave, mut enter) = (vec![f64::INFINITY; size], vec![f64::INFINITY; size]);
        for (row, leave) in leave.iter_mut().enumerate().skip(parent.first_free) {
            let own = reduced(row, row);
            let holders = if row < self.n_rows { size } else { self.n_rows };
            for (holder, enter) in enter[..holders].iter_mut().enumerate().skip(parent.first_free) {
                let slack = (reduced(row, holder) - own).max(0.0);
                if holder < row {
                    *enter = enter.min(slack);
                } else if holder > row {
                    *leave = leave.min(slack);
                }
            }
        }
        let rises = (parent.first_free..self.n_rows).map(|row| (row, leave[row] + enter[row]));
        rises.filter(|(_, rise)| rise.is_finite()).collect()
    }

    fn solve_part(&mut self, parent: &Known, row: usize) -> Option<Known> {
        let size = parent.cols.len();
        let mut banned = if row == parent.first_free { parent.banned.clone() } else { Vec::new() };
        banned.push(parent.cols[row]);

        let Self { costs, matching, scratch, search, .. } = self;
        matching.reset_single(size, size);
        matching.prices[..size].copy_from_slice(&parent.prices);
        for (holder, &col) in parent.cols.iter().enumerate().filter(|&(holder, _)| holder != row) {
            matching.hold(holder, col as usize, costs.at(holder, col as usize));
            if holder < row {
                // No one can afford it, so its holder stays.
                matching.prices[col as usize] = f64::NEG_INFINITY;
            }
        }
        let hidden: Vec<f64> = banned
            .iter()
            .map(|&col| std::mem::replace(&mut costs.row_mut(row)[col as usize], f64::INFINITY))
            .collect();
        let placed = dispatch!(simd::level(), simd => search.place(row, &mut Flat::new(simd, costs, scratch), matching, |_| f64::INFINITY));
        banned.iter().zip(hidden).for_each(|(&col, cost)| costs.row_mut(row)[col as usize] = cost);
        placed.ok()?;

        let (cols, prices) = (matching.col_of_row.clone(), matching.col_prices().to_vec());
        Some(Known { total: self.total(&cols), cols, prices, first_free: row, banned })
    }
}
