//! The way in: picks the orientation and the arithmetic, and words what is wrong.

use forehedge_runtime::{Error, Result, Stop, memory, require};

use crate::checks::{is_usable, not_a_cost};
use crate::large;
use crate::matching::{Cost, Matching};
use crate::methods;
use crate::search::Crowded;
use crate::small::Small;
use crate::solution::Solution;
use crate::sources::{Csr, Dense, Entry, Metric, PointSource, Points, Source, Transposed};
use crate::task::{Attempt, EXACT_IN_FLOATS, Failure, Task, largest_size};
use crate::wide;

/// Even an empty sparse matrix of this side takes 10 GB to solve.
const LONGEST_SIDE: usize = 1 << 27;
const BYTES_A_ROW_OR_COLUMN: usize = 80;

/// Brings any finite float within [`MAX_COST`]. A power of two, so nothing is rounded.
const SHRINK: f64 = 1.0 / (1u128 << 70) as f64;

#[derive(Clone, Copy)]
pub enum Matrix<'a, T> {
    Dense(Dense<'a, T>),
    Sparse(Csr<'a, T>),
}

#[derive(Clone, Copy)]
pub struct Options<'a, T: Entry> {
    pub maximize: bool,
    /// What each row adds to the total if it is left out.
    pub unmatched: Option<&'a [T::Full]>,
    /// A guess at the columns' prices.
    pub col_prices: Option<&'a [f64]>,
}

/// Why there is no full matching. If `of_columns`, it is the columns that compete for the rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Infeasible {
    pub rows: Vec<usize>,
    pub cols: Vec<usize>,
    pub of_columns: bool,
}

pub type Verdict = std::result::Result<(), Infeasible>;

/// Solves one problem after another, and holds the last optimum.
#[derive(Default)]
pub struct Workspace {
    small: Small,
    /// The optimum for float costs.
    pub floats: Solution<f64>,
    /// The optimum for whole costs.
    pub wholes: Solution<i128>,
}

impl<T: Entry> Matrix<'_, T> {
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Matrix::Dense(dense) => (dense.n_rows, dense.n_cols),
            Matrix::Sparse(sparse) => (sparse.n_rows(), sparse.n_cols),
        }
    }

    pub(crate) fn get(&self, row: usize, col: usize) -> Option<T> {
        match self {
            Matrix::Dense(dense) => Some(dense.at(row, col)),
            Matrix::Sparse(sparse) => {
                let (cols, entries) = sparse.row(row);
                cols.binary_search(&(col as u32)).ok().map(|at| entries[at])
            }
        }
    }

    pub(crate) fn entries_of(self, row: usize) -> impl Iterator<Item = (usize, T)> {
        let (dense, sparse) = match self {
            Matrix::Dense(dense) => {
                (Some((0..dense.n_cols).map(move |col| (col, dense.at(row, col)))), None)
            }
            Matrix::Sparse(sparse) => (None, Some(sparse.row(row))),
        };
        let sparse = sparse.into_iter().flat_map(|(cols, entries)| {
            cols.iter().map(|&col| col as usize).zip(entries.iter().copied())
        });
        dense.into_iter().flatten().chain(sparse)
    }

    /// Fails, naming the first entry that is neither a number nor the infinity that forbids.
    pub(crate) fn check_entries(self, sign: f64) -> Result<()> {
        for row in 0..self.shape().0 {
            let mut entries = self.entries_of(row).map(|(col, entry)| (col, entry.as_float()));
            if let Some((col, value)) =
                entries.find(|&(_, value)| value.is_nan() || sign * value == f64::NEG_INFINITY)
            {
                return Err(not_a_cost(sign, value, format!("row {row}, column {col}")));
            }
        }
        Ok(())
    }
}

impl Workspace {
    /// Leaves the optimum in [`floats`](Self::floats) or [`wholes`](Self::wholes).
    pub fn solve<T: Entry>(
        &mut self,
        matrix: Matrix<T>,
        options: Options<T>,
        stop: &Stop,
    ) -> Result<Verdict> {
        let (n_rows, n_cols) = matrix.shape();
        check_size(n_rows, n_cols)?;
        require!(
            options.unmatched.is_none_or(|costs| costs.len() == n_rows),
            "unmatched needs one cost for each row"
        );
        require!(
            options.col_prices.is_none_or(
                |prices| prices.len() == n_cols && prices.iter().all(|price| price.is_finite())
            ),
            "col_prices needs one finite number for each column"
        );
        let sign = if options.maximize { -1.0 } else { 1.0 };
        // The solvers place every row. They also read a square matrix best along its storage.
        let is_by_columns = matches!(matrix, Matrix::Dense(Dense { by_columns: true, .. }));
        let transposed =
            options.unmatched.is_none() && (n_rows > n_cols || (n_rows == n_cols && is_by_columns));
        let copy;
        let oriented = match matrix {
            _ if !transposed => matrix,
            Matrix::Dense(dense) => Matrix::Dense(dense.transposed()),
            Matrix::Sparse(sparse) => {
                copy = Transposed::new(sparse)?;
                Matrix::Sparse(copy.matrix())
            }
        };
        let row_prices = options
            .col_prices
            .filter(|_| transposed)
            .map(|prices| row_prices_under(matrix, prices, sign));
        let options =
            Options { col_prices: row_prices.as_deref().or(options.col_prices), ..options };

        let mut factor = sign;
        let mut outcome = self.solve_in_floats(oriented, options, factor, stop)?;
        if matches!(outcome, Err(Failure::Magnitude)) {
            matrix.check_entries(sign)?;
            factor *= SHRINK;
            outcome = self.solve_in_floats(oriented, options, factor, stop)?;
        }
        let (matching, unscale) = (&self.small.matching, factor.recip());
        match outcome {
            Err(Failure::Crowded(crowded)) => return Ok(Err(infeasible(crowded, transposed))),
            Err(_) => {
                return Err(Error::Input(
                    "unmatched must be a number, and not better than every cost".into(),
                ));
            }
            Ok(()) if !T::IS_WHOLE => {
                self.floats.read(matching, transposed, |value| value * unscale + 0.0)
            }
            Ok(()) if is_exact(matching) => {
                self.wholes.read(matching, transposed, |value| i128::from((value * sign) as i64))
            }
            Ok(()) => {
                let sign = sign as i128;
                let entries_of = |row| {
                    oriented.entries_of(row).map(move |(col, entry)| (col, sign * entry.as_whole()))
                };
                let leaving_cost = |row: usize| {
                    options.unmatched.map_or(i128::FORBIDDEN, |costs| sign * costs[row].as_whole())
                };
                match wide::solve(oriented.shape(), entries_of, leaving_cost, stop)? {
                    Ok(matching) => self.wholes.read(&matching, transposed, |value| value * sign),
                    Err(crowded) => return Ok(Err(infeasible(crowded, transposed))),
                }
            }
        }
        Ok(Ok(()))
    }

    /// Leaves the optimum of the entries times `factor` in `self.small.matching`.
    fn solve_in_floats<T: Entry>(
        &mut self,
        matrix: Matrix<T>,
        options: Options<T>,
        factor: f64,
        stop: &Stop,
    ) -> Result<Attempt> {
        let leaving_costs: Option<Vec<f64>> = options
            .unmatched
            .map(|costs| costs.iter().map(|cost| cost.as_float() * factor).collect());
        if leaving_costs.iter().flatten().any(|&cost| !is_usable(cost) && cost != f64::INFINITY) {
            return Ok(Err(Failure::Magnitude));
        }
        let prices: Option<Vec<f64>> =
            options.col_prices.map(|prices| prices.iter().map(|price| price * factor).collect());
        let task = Task {
            leaving_costs: leaving_costs.as_deref(),
            prices: prices.as_deref(),
            ..Task::new(T::IS_WHOLE)
        };
        methods::solve(matrix, factor, task, &mut self.small, stop)
    }

    /// Matches two sets of points, with coordinates within ±1e100, at least total distance.
    /// Leaves the optimum in `floats`.
    pub fn solve_points(
        &mut self,
        rows: Points,
        cols: Points,
        metric: Metric,
        unmatched: Option<&[f64]>,
        stop: &Stop,
    ) -> Result<()> {
        require!(
            rows.dimensions == cols.dimensions && rows.dimensions > 0,
            "both sets of points need the same coordinates, at least one"
        );
        require!(
            unmatched
                .is_none_or(|costs| costs.len() == rows.count()
                    && costs.iter().all(|&cost| is_usable(cost))),
            "unmatched needs one finite cost for each point"
        );
        let transposed = rows.count() > cols.count() && unmatched.is_none();
        let (rows, cols) = if transposed { (cols, rows) } else { (rows, cols) };
        let mut source = PointSource::new(rows, cols, metric);
        let task = Task { leaving_costs: unmatched, ..Task::new(false) };
        let mut outcome = large::solve(&mut source, &task, stop)?;
        if outcome.is_err() {
            source.forget_prices();
            outcome = large::solve(&mut source, &Task { is_careful: true, ..task }, stop)?;
        }
        let matching = outcome.expect("every pair is allowed, at a usable cost");
        self.floats
            .read(&matching.with_cols_renamed(&source.order), transposed, |value| value + 0.0);
        Ok(())
    }
}

/// Fails here, and not with an abort halfway, if the working arrays cannot be had.
fn check_size(n_rows: usize, n_cols: usize) -> Result<()> {
    if n_rows.max(n_cols) > LONGEST_SIDE {
        return Err(Error::Limit(format!(
            "{n_rows} × {n_cols} is beyond the limit of 2^27 rows or columns"
        )));
    }
    if n_rows + n_cols > LONGEST_SIDE / 1024 {
        memory::reserve(&mut Vec::<[u8; BYTES_A_ROW_OR_COLUMN]>::new(), n_rows + n_cols)?;
    }
    Ok(())
}

/// Each row's best reduced cost, which is its price if the columns' prices are right.
fn row_prices_under<T: Entry>(matrix: Matrix<T>, col_prices: &[f64], sign: f64) -> Vec<f64> {
    let mut least = vec![f64::MAX; matrix.shape().0];
    let lower = |least: &mut f64, entry: T, price: f64| {
        *least = least.min(sign * (entry.as_float() - price))
    };
    match matrix {
        Matrix::Dense(dense) if dense.by_columns && dense.n_rows > 0 => {
            for (column, &price) in dense.entries.chunks_exact(dense.n_rows).zip(col_prices) {
                least.iter_mut().zip(column).for_each(|(least, &entry)| lower(least, entry, price));
            }
        }
        _ => {
            for (row, least) in least.iter_mut().enumerate() {
                matrix
                    .entries_of(row)
                    .for_each(|(col, entry)| lower(least, entry, col_prices[col]));
            }
        }
    }
    least.into_iter().map(|least| sign * least.max(f64::MIN)).collect()
}

fn infeasible(Crowded { rows, cols }: Crowded, transposed: bool) -> Infeasible {
    let (rows, cols) = if transposed { (cols, rows) } else { (rows, cols) };
    Infeasible { rows, cols, of_columns: transposed }
}

/// Rounded entries are far too large to be tight under such prices, so the proof holds exactly.
fn is_exact(matching: &Matching) -> bool {
    largest_size(&matching.paid).max(largest_size(&matching.prices)) <= EXACT_IN_FLOATS
}
