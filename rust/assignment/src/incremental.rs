//! An optimal matching that is kept up as rows arrive, at one augmentation a row.

use forehedge_runtime::simd::{self, Simd, dispatch};
use forehedge_runtime::{Error, Result};

use crate::checks::checked_cost;
use crate::matching::Matching;
use crate::rows::{PaddedRows, Row, SparseRows};
use crate::search::{Crowded, Flat, FlatScratch, Search, Sparse, SparseScratch, bid_for_place};

/// The new row's column, or why it cannot be placed.
pub type Placed = std::result::Result<Option<usize>, Crowded>;

/// Rows are stored densely or sparsely, whichever the first one is.
#[derive(Clone, Default)]
pub struct Incremental {
    matching: Matching,
    leaving_costs: Vec<f64>,
    search: Search,
    is_dense: bool,
    dense: (PaddedRows, FlatScratch),
    sparse: (SparseRows, SparseScratch),
}

impl Incremental {
    /// Starts afresh with these columns, and keeps the memory.
    pub fn reset(&mut self, capacities: &[u32]) {
        self.matching.reset(capacities);
        self.leaving_costs.clear();
    }

    pub fn matching(&self) -> &Matching {
        &self.matching
    }

    /// Adds a row and returns its column. `leaving_cost` is infinite if the row must be matched.
    /// A row that cannot be stored or placed changes nothing.
    ///
    /// Costs are +∞ (forbidden) or within [`MAX_COST`](crate::MAX_COST), and columns are in range.
    pub fn add(&mut self, costs: Row, leaving_cost: f64) -> Result<Placed> {
        self.add_mapped(costs, leaving_cost, |_, cost| cost)
    }

    /// [`add`](Self::add), with `cost_of(col, value)` computed in SIMD as the row is stored.
    #[inline]
    pub fn add_mapped(
        &mut self,
        values: Row,
        leaving_cost: f64,
        cost_of: impl Fn(usize, f64) -> f64,
    ) -> Result<Placed> {
        let row = self.matching.n_rows();
        if row == 0 {
            self.choose_storage(values);
        }
        let placed = if self.is_dense {
            dispatch!(simd::level(), simd => {
                self.dense.0.push(values, cost_of)?;
                Ok(self.place_dense(simd, leaving_cost))
            })?
        } else {
            let costs = values.entries().map(|(col, value)| (col, cost_of(col, value)));
            self.sparse.0.push(costs.filter(|&(_, cost)| cost != f64::INFINITY))?;
            self.place_sparse(leaving_cost)
        };
        if placed.is_err() {
            self.remove_unplaced(row);
        }
        Ok(placed.map(|()| self.matching.col_of(row)))
    }

    /// [`add`](Self::add) for values as a user gives them. The matching is of their negatives when
    /// maximising.
    pub fn add_checked(
        &mut self,
        values: Row,
        maximize: bool,
        unmatched: Option<f64>,
    ) -> Result<Placed> {
        let row = self.matching.n_rows();
        values
            .check_shape(self.matching.n_cols())
            .map_err(|fault| Error::Input(format!("row {row}: {fault}")))?;
        let sign = if maximize { -1.0 } else { 1.0 };
        let costs = values
            .entries()
            .map(|(col, value)| checked_cost(sign, value, || format!("row {row}, column {col}")));
        let costs = costs.collect::<Result<Vec<f64>>>()?;
        let leaving_cost =
            checked_cost(sign, unmatched.unwrap_or(sign * f64::INFINITY), || "unmatched".into())?;
        self.add(values.with_values(&costs), leaving_cost)
    }

    fn choose_storage(&mut self, first: Row) {
        let n_cols = self.matching.n_cols();
        self.is_dense = matches!(first, Row::Dense(_));
        if self.is_dense {
            self.dense.0.reset(n_cols);
            self.dense.1.resize(n_cols);
        } else {
            self.sparse.0.truncate(0);
            self.sparse.1.resize(n_cols);
        }
    }

    #[inline(always)]
    fn push_row(&mut self, leaving_cost: f64) -> usize {
        self.leaving_costs.push(leaving_cost);
        self.matching.push_row();
        self.leaving_costs.len() - 1
    }

    #[inline(always)]
    fn place_dense<S: Simd>(
        &mut self,
        simd: S,
        leaving_cost: f64,
    ) -> std::result::Result<(), Crowded> {
        let mut row = self.push_row(leaving_cost);
        let Self { matching, leaving_costs, search, dense: (rows, scratch), .. } = self;
        let leaving_costs = leaving_costs.as_slice();
        // Bids cannot be undone, so only a row that is sure to find a place may start them.
        if leaving_cost.is_finite() {
            match bid_for_place(simd, row, rows, matching, |row| leaving_costs[row]) {
                Some(evicted) => row = evicted,
                None => return Ok(()),
            }
        }
        search.place(row, &mut Flat::new(simd, rows, scratch), matching, |row| leaving_costs[row])
    }

    fn place_sparse(&mut self, leaving_cost: f64) -> std::result::Result<(), Crowded> {
        let row = self.push_row(leaving_cost);
        let Self { matching, leaving_costs, search, sparse: (rows, scratch), .. } = self;
        dispatch!(simd::level(), simd => {
            search.place(row, &mut Sparse { simd, rows, scratch }, matching, |row| leaving_costs[row])
        })
    }

    fn remove_unplaced(&mut self, row: usize) {
        self.matching.set_row_count(row);
        self.leaving_costs.pop();
        if self.is_dense { self.dense.0.pop() } else { self.sparse.0.truncate(row) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_cannot_be_placed_changes_nothing() {
        let mut solver = Incremental::default();
        solver.reset(&[1, 1]);
        let mut add = |costs: [f64; 2]| solver.add(Row::Dense(&costs), f64::INFINITY).unwrap();
        assert_eq!(add([1.0, f64::INFINITY]), Ok(Some(0)));
        assert_eq!(add([2.0, f64::INFINITY]), Err(Crowded { rows: vec![0, 1], cols: vec![0] }));
        assert_eq!(add([0.0, 5.0]), Ok(Some(1)));
        assert_eq!(solver.matching().paid(), [1.0, 5.0]);
    }
}
