//! Placing one more row by a shortest augmenting path (Tomizawa; Edmonds and Karp; Jonker and
//! Volgenant).
//!
//! Dijkstra's algorithm runs from the new row over reduced costs, until it reaches a column with
//! room or a row that is cheaper to leave out. Rows along the path move up by one column, and
//! the columns that were passed fall in price, just enough that every row is content again.
//!
//! Ties go to leaving a row out. Other ties fall the same way on every machine.

mod bids;
mod flat;
mod queue;
mod sparse;

pub(crate) use bids::{BestTwo, bid_for_place};
pub(crate) use flat::{Flat, FlatScratch, Nearest};
pub(crate) use sparse::{Sparse, SparseScratch};

use std::hint::select_unpredictable;

use crate::matching::{Cost, Matching, NONE};

/// The columns that a search has reached but not yet closed, over some storage of costs.
pub(crate) trait Frontier {
    type Cost: Cost;

    /// Forgets the last search, and relaxes `row` at offset 0.
    fn begin(&mut self, row: usize, matching: &Matching<Self::Cost>);

    /// Reaches each column through `row`, at `offset` plus its reduced cost.
    fn relax(&mut self, row: usize, offset: Self::Cost, matching: &Matching<Self::Cost>);

    /// Closes and returns the nearest open column, if it is nearer than `limit`.
    fn pop(
        &mut self,
        limit: Self::Cost,
        matching: &Matching<Self::Cost>,
    ) -> Option<(usize, Self::Cost)>;

    /// The row through which a closed column was reached, and the cost of that pair.
    fn way_into(&self, col: usize, matching: &Matching<Self::Cost>) -> (usize, Self::Cost);

    /// Takes from `row` the column through which the search came to it, if any.
    #[inline(always)]
    fn vacate(&self, row: usize, matching: &mut Matching<Self::Cost>) -> Option<usize> {
        matching.release(row)
    }
}

/// Why not every row can be placed: these rows can use only these columns, which hold fewer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crowded {
    pub rows: Vec<usize>,
    pub cols: Vec<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct Search<C = f64> {
    /// The full columns that the last search passed, with their distances.
    closed: Vec<(usize, C)>,
    length: C,
}

impl<C: Cost> Search<C> {
    /// Places `start`, which holds nothing. If there is no path, nothing changes.
    #[inline(always)]
    pub fn place(
        &mut self,
        start: usize,
        frontier: &mut impl Frontier<Cost = C>,
        matching: &mut Matching<C>,
        leaving_cost: impl Fn(usize) -> C,
    ) -> Result<(), Crowded> {
        self.closed.clear();
        frontier.begin(start, matching);
        let (mut length, mut leaver) = (leaving_cost(start), start);

        let last_col = loop {
            let Some((col, distance)) = frontier.pop(length, matching) else {
                if length == C::FORBIDDEN {
                    return Err(self.crowd(start, matching));
                }
                matching.paid[leaver] = leaving_cost(leaver);
                break matching.release(leaver);
            };
            if matching.has_room(col) {
                length = distance;
                break Some(col);
            }
            self.closed.push((col, distance));
            let mut holder = matching.first_holder[col];
            while holder != NONE {
                let row = holder as usize;
                let offset = distance - (matching.paid[row] - matching.prices[col]);
                let by_leaving = offset.plus_or_forbidden(leaving_cost(row));
                (length, leaver) =
                    select_unpredictable(by_leaving < length, (by_leaving, row), (length, leaver));
                frontier.relax(row, offset, matching);
                holder = matching.next_holder[row];
            }
        };

        let mut vacant = last_col;
        while let Some(col) = vacant {
            let (row, cost) = frontier.way_into(col, matching);
            vacant = frontier.vacate(row, matching);
            matching.hold(row, col, cost);
        }
        for &(col, distance) in &self.closed {
            // Rounding can put a column a hair beyond the end of the path; prices must not rise.
            let fall = if distance < length { length - distance } else { C::ZERO };
            matching.prices[col] = matching.prices[col] - fall;
        }
        self.length = length;
        Ok(())
    }

    /// The columns that the last search passed.
    #[inline(always)]
    pub fn steps(&self) -> usize {
        self.closed.len()
    }

    /// The most that the last search lowered a price.
    pub fn greatest_fall(&self) -> C {
        self.closed.first().map_or(C::ZERO, |&(_, nearest)| self.length - nearest)
    }

    #[cold]
    fn crowd(&self, start: usize, matching: &Matching<C>) -> Crowded {
        let mut cols: Vec<usize> = self.closed.iter().map(|&(col, _)| col).collect();
        cols.sort_unstable();
        let is_closed = |col| cols.binary_search(&col).is_ok();
        let rows = (0..matching.n_rows())
            .filter(|&row| row == start || matching.col_of(row).is_some_and(is_closed));
        Crowded { rows: rows.collect(), cols }
    }
}
