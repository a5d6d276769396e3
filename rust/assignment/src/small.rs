//! The solver for dense problems with few rows: padded copies, a few bids, and SIMD searches.

use forehedge_runtime::Result;
use forehedge_runtime::simd::{self, *};

use crate::checks::is_usable;
use crate::matching::{Matching, NONE, refill};
use crate::roomy::{LazyRows, take_first_choices};
use crate::rows::{DenseRows, PaddedRows};
use crate::search::{Flat, FlatScratch, Search, bid_for_place};
use crate::sources::{Dense, Entry, with_cost};
use crate::task::{Attempt, Failure, Task};

/// Up to this many rows and columns, scanning whole rows beats keeping lists.
const SMALL_SIDE: usize = 640;

/// Where rows tie for their best, searches are long walks over ties, which lists do better.
const SMALL_SIDE_WITH_TIES: usize = 450;

/// With at least twice as many columns as rows, that holds for longer rows too.
const LONGEST_ROOMY_ROW: usize = 1 << 14;
const MOST_ROOMY_ROWS: usize = 400;

/// With this many times as many columns, it holds for more rows, since few of them are copied.
const VERY_ROOMY: usize = 8;

/// Searches that pass this many columns for each row before half the rows are placed will go on to
/// take longer than an auction, unless the problem has fewer pairs than [`AUCTION_PAYS_FROM`].
const HOPELESS_STEPS_PER_ROW: usize = 10;
const AUCTION_PAYS_FROM: usize = 200 * 200;

/// Memory that is reused from one problem to the next.
#[derive(Default)]
pub(crate) struct Small {
    pub matching: Matching,
    rows: PaddedRows,
    places: Vec<u32>,
    searcher: Searcher,
}

#[derive(Default)]
struct Searcher {
    scratch: FlatScratch,
    search: Search,
}

impl Small {
    /// Leaves an optimal matching of the entries times `factor` in `self.matching`. Makes no attempt
    /// at a problem that is one for the other solver.
    pub fn solve<T: Entry>(
        &mut self,
        matrix: Dense<T>,
        factor: f64,
        task: &Task,
    ) -> Result<Option<Attempt>> {
        let Dense { n_rows, n_cols, by_columns, .. } = matrix;
        let is_roomy = (2 * n_rows.max(LANES)..=LONGEST_ROOMY_ROW).contains(&n_cols)
            && n_rows <= MOST_ROOMY_ROWS.max(n_cols / VERY_ROOMY)
            && !by_columns;
        let is_large = n_rows.max(n_cols) > SMALL_SIDE
            || (n_rows > SMALL_SIDE_WITH_TIES && has_many_ties(matrix, factor));
        if !is_roomy && is_large && n_rows.min(n_cols) > 0 {
            return Ok(None);
        }
        let Self { matching, rows, places, searcher } = self;
        matching.reset_single(n_rows, n_cols);
        searcher.scratch.resize(n_cols);
        let magnitude = if is_roomy {
            take_first_choices(matrix, factor, |row| task.leaving_cost(row), matching)
        } else {
            rows.reset(n_cols);
            rows.extend(matrix, factor)?
        };
        if !is_usable(magnitude) {
            return Ok(Some(Err(Failure::Magnitude)));
        }
        let placed = if is_roomy {
            rows.reset(n_cols);
            rows.reserve(n_rows)?;
            refill(places, NONE, n_rows);
            let append = |row: usize, rows: &mut PaddedRows| {
                let single =
                    Dense { entries: &matrix.entries[row * n_cols..], n_rows: 1, ..matrix };
                rows.extend(single, factor).expect("the space is reserved");
                rows.n_rows() as u32 - 1
            };
            searcher.place_lazily(
                LazyRows { copies: rows, places, append: &append },
                matching,
                task,
            )
        } else {
            searcher.place_copied(rows, matching, task, magnitude)
        };
        let magnitude = task
            .leaving_costs
            .into_iter()
            .flatten()
            .fold(magnitude, |largest, &cost| with_cost(largest, cost));
        Ok(Some(placed.and_then(|()| task.check_precision(matching, magnitude))))
    }
}

impl Searcher {
    fn place_lazily(
        &mut self,
        mut rows: LazyRows,
        matching: &mut Matching,
        task: &Task,
    ) -> Attempt {
        dispatch!(simd::level(), simd => self.place_all(simd, &mut rows, matching, task))
    }

    fn place_copied(
        &mut self,
        rows: &mut PaddedRows,
        matching: &mut Matching,
        task: &Task,
        magnitude: f64,
    ) -> Attempt {
        let n_rows = matching.n_rows();
        dispatch!(simd::level(), simd => {
            // Only where every column will be taken can prices start anywhere but at 0.
            if n_rows == matching.n_cols() && task.leaving_costs.is_none() {
                let guess: Option<Vec<f64>> = task.prices.map(|guess| task.usable_prices(guess).collect());
                match guess.filter(|prices| prices.iter().all(|&price| Task::is_plausible(price, magnitude, n_rows))) {
                    Some(prices) => matching.prices[..n_rows].copy_from_slice(&prices),
                    None => price_at_least_costs(simd, rows, matching),
                }
            }
            self.place_all(simd, rows, matching, task)
        })
    }

    #[inline(always)]
    fn place_all<S: Simd>(
        &mut self,
        simd: S,
        rows: &mut impl DenseRows,
        matching: &mut Matching,
        task: &Task,
    ) -> Attempt {
        let n_rows = matching.n_rows();
        let leaving_cost = |row| task.leaving_cost(row);
        let mut steps = 0;
        for row in 0..n_rows {
            // A later row may have been left out already. Placing it again does no harm.
            if matching.col_of(row).is_none()
                && let Some(row) = bid_for_place(simd, row, rows, matching, leaving_cost)
            {
                let mut frontier = Flat::new(simd, rows, &mut self.scratch);
                self.search
                    .place(row, &mut frontier, matching, leaving_cost)
                    .map_err(Failure::Crowded)?;
                steps += self.search.steps();
            }

            let is_early = row < n_rows / 2 || task.may_give_up;
            let is_hard = steps > HOPELESS_STEPS_PER_ROW * n_rows && is_early;
            if (is_hard && n_rows * matching.n_cols() >= AUCTION_PAYS_FROM)
                || rows.takes_too_much_memory()
            {
                return Err(Failure::TooSlow);
            }
        }
        Ok(())
    }
}

/// Whether the first rows have their least cost in several columns.
fn has_many_ties<T: Entry>(matrix: Dense<T>, factor: f64) -> bool {
    const ROWS: usize = 4;
    let ties_in = |row| {
        let costs = (0..matrix.n_cols).map(|col| matrix.at(row, col).as_float() * factor);
        let least = costs.clone().fold(f64::INFINITY, f64::min);
        costs.filter(|&cost| cost == least).count()
    };
    (0..ROWS).map(ties_in).sum::<usize>() >= 3 * ROWS
}

/// Prices each column at its least cost, which removes what all rows agree on.
#[inline(always)]
fn price_at_least_costs<S: Simd>(simd: S, rows: &PaddedRows, matching: &mut Matching) {
    let n_rows = matching.n_rows();
    for (index, prices) in matching.prices.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        let mut least = f64x8::splat(simd, f64::INFINITY);
        for row in 0..n_rows {
            least = least.min(rows.row(row)[index].load(simd));
        }
        *prices = least.simd_eq(f64::INFINITY).select(f64x8::splat(simd, 0.0), least).to_array();
    }
}
