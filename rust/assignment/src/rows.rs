//! Rows of numbers that we own: padded for SIMD, or sparse.

use forehedge_runtime::simd::{self, *};
use forehedge_runtime::{Result, memory};

use crate::sources::{Dense, Entry};

/// One row of a table, as callers hand it over.
#[derive(Clone, Copy, Debug)]
pub enum Row<'a> {
    Dense(&'a [f64]),
    /// Columns in increasing order, and the value at each.
    Sparse(&'a [u32], &'a [f64]),
}

impl<'a> Row<'a> {
    /// Each stored (column, value).
    pub fn entries(self) -> impl Iterator<Item = (usize, f64)> + 'a {
        let (cols, values) = match self {
            Row::Dense(values) => (None, values),
            Row::Sparse(cols, values) => (Some(cols), values),
        };
        let col_at = move |index: usize| cols.map_or(index, |cols| cols[index] as usize);
        values.iter().enumerate().map(move |(index, &value)| (col_at(index), value))
    }

    #[inline]
    pub fn values(self) -> &'a [f64] {
        let (Row::Dense(values) | Row::Sparse(_, values)) = self;
        values
    }

    /// The same columns with other values.
    #[inline]
    pub fn with_values(self, values: &'a [f64]) -> Self {
        match self {
            Row::Dense(_) => Row::Dense(values),
            Row::Sparse(cols, _) => Row::Sparse(cols, values),
        }
    }

    /// Says why this is not a row of a table with `n_cols` columns.
    pub fn check_shape(self, n_cols: usize) -> std::result::Result<(), String> {
        match self {
            Row::Dense(values) if values.len() != n_cols => {
                Err(format!("there are {} values for {n_cols} columns", values.len()))
            }
            Row::Sparse(cols, _) if !cols.is_sorted_by(|a, b| a < b) => {
                Err("a column is repeated or out of order".into())
            }
            Row::Sparse(&[.., col], _) if col as usize >= n_cols => {
                Err(format!("there is no column {col} among {n_cols}"))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn get(self, col: usize) -> Option<f64> {
        match self {
            Row::Dense(values) => values.get(col).copied(),
            Row::Sparse(cols, values) => {
                cols.binary_search(&(col as u32)).ok().map(|at| values[at])
            }
        }
    }
}

/// One cache line of numbers. Unaligned, every vector load would touch two lines.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [f64; LANES]);

impl Line {
    pub const FORBIDDEN: Self = Self([f64::INFINITY; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }
}

/// Dense rows of costs, each filled up to whole vectors with forbidden pairs.
#[derive(Clone, Default)]
pub(crate) struct PaddedRows {
    lines: Vec<Line>,
    /// The lines in use. Those beyond are left from earlier problems, and need no clearing.
    len: usize,
    lines_per_row: usize,
}

impl PaddedRows {
    pub fn reset(&mut self, n_cols: usize) {
        self.len = 0;
        self.lines_per_row = padded(n_cols) / LANES;
    }

    /// Appends `cost_of(col, value)` for each entry of `values`.
    #[inline(always)]
    pub fn push(&mut self, values: Row, cost_of: impl Fn(usize, f64) -> f64) -> Result<()> {
        let (start, end) = (self.grow(1)?, self.len);
        if let Some(last) = self.lines[start..end].last_mut() {
            *last = Line::FORBIDDEN;
        }
        let costs: &mut [f64] = bytemuck::cast_slice_mut(&mut self.lines[start..end]);
        if let Row::Dense(values) = values {
            for (col, (cost, &value)) in costs.iter_mut().zip(values).enumerate() {
                *cost = cost_of(col, value);
            }
        } else {
            costs.fill(f64::INFINITY);
            values.entries().for_each(|(col, value)| costs[col] = cost_of(col, value));
        }
        Ok(())
    }

    pub fn n_rows(&self) -> usize {
        self.len / self.lines_per_row.max(1)
    }

    /// Makes sure that appending this many rows cannot fail. Touches none of the memory.
    pub fn reserve(&mut self, n_rows: usize) -> Result<()> {
        let missing = (self.len + n_rows * self.lines_per_row).saturating_sub(self.lines.len());
        memory::reserve(&mut self.lines, missing)
    }

    /// Adds `n_rows` rows of any content, and returns the index of their first line.
    #[inline(always)]
    fn grow(&mut self, n_rows: usize) -> Result<usize> {
        let (start, end) = (self.len, self.len + n_rows * self.lines_per_row);
        if end > self.lines.len() {
            self.reserve(n_rows)?;
            self.lines.resize(end, Line::FORBIDDEN);
        }
        self.len = end;
        Ok(start)
    }

    /// Appends the entries of `matrix` times `factor`. Returns the size of the largest cost, which
    /// is not finite if something is no cost at all.
    pub fn extend<T: Entry>(&mut self, matrix: Dense<T>, factor: f64) -> Result<f64> {
        let start = self.grow(matrix.n_rows)?;
        Ok(dispatch!(simd::level(), simd => self.fill(simd, start, matrix, factor)))
    }

    #[inline(always)]
    fn fill<S: Simd, T: Entry>(
        &mut self,
        simd: S,
        start: usize,
        matrix: Dense<T>,
        factor: f64,
    ) -> f64 {
        let (zero, forbidden) = (f64x8::splat(simd, 0.0), Line::FORBIDDEN.load(simd));
        let in_last = (1 << (matrix.n_cols + LANES - self.lines_per_row * LANES)) - 1;
        let mut largest = u64x8::splat(simd, 0);
        let rows = self.lines[start..self.len].chunks_exact_mut(self.lines_per_row.max(1));
        for (row, lines) in rows.enumerate() {
            for (index, line) in lines.iter_mut().enumerate() {
                let (first, is_last) = (index * LANES, index + 1 == self.lines_per_row);
                // Reading on into the next row costs nothing, and saves a loop over the last entries.
                let ahead =
                    matrix.entries.get(row * matrix.n_cols + first..).and_then(<[T]>::first_chunk);
                let costs = match ahead {
                    Some(entries) if !matrix.by_columns => T::load(simd, entries),
                    _ => f64x8::from_fn(simd, |lane| {
                        matrix.at(row, (first + lane).min(matrix.n_cols - 1)).as_float()
                    }),
                };
                let in_row = mask64x8::from_bitmask(simd, if is_last { in_last } else { 0xFF });
                let costs = in_row.select(costs * factor, forbidden);
                largest = largest.max(costs.simd_eq(forbidden).select(zero, costs).abs().to_bits());
                line.0 = costs.to_array();
            }
        }
        f64::from_bits(largest.reduce_max())
    }

    pub fn pop(&mut self) {
        self.len -= self.lines_per_row;
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Line] {
        &self.lines[row * self.lines_per_row..][..self.lines_per_row]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.lines[row * self.lines_per_row..][..self.lines_per_row])
    }

    #[inline(always)]
    pub fn at(&self, row: usize, col: usize) -> f64 {
        self.lines[row * self.lines_per_row + col / LANES].0[col % LANES]
    }
}

/// Rows of costs that can be read a vector at a time.
pub(crate) trait DenseRows {
    fn lines(&mut self, row: usize) -> &[Line];

    /// Of a row whose lines were read before.
    fn cost(&self, row: usize, col: usize) -> f64;

    #[inline(always)]
    fn takes_too_much_memory(&self) -> bool {
        false
    }
}

impl DenseRows for PaddedRows {
    #[inline(always)]
    fn lines(&mut self, row: usize) -> &[Line] {
        self.row(row)
    }

    #[inline(always)]
    fn cost(&self, row: usize, col: usize) -> f64 {
        self.at(row, col)
    }
}

/// Compressed sparse rows.
#[derive(Clone, Debug)]
pub struct SparseRows {
    starts: Vec<usize>,
    cols: Vec<u32>,
    values: Vec<f64>,
}

impl Default for SparseRows {
    fn default() -> Self {
        Self { starts: vec![0], cols: Vec::new(), values: Vec::new() }
    }
}

impl SparseRows {
    pub fn n_rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// Appends a row of (column, value), in increasing order of column.
    pub fn push(&mut self, entries: impl Iterator<Item = (usize, f64)>) -> Result<()> {
        let most = entries.size_hint().1.unwrap_or(0);
        memory::reserve(&mut self.cols, most)?;
        memory::reserve(&mut self.values, most)?;
        for (col, value) in entries {
            self.cols.push(col as u32);
            self.values.push(value);
        }
        self.starts.push(self.cols.len());
        Ok(())
    }

    pub fn truncate(&mut self, n_rows: usize) {
        self.starts.truncate(n_rows + 1);
        self.cols.truncate(self.starts[n_rows]);
        self.values.truncate(self.starts[n_rows]);
    }

    #[inline(always)]
    pub fn slices(&self, row: usize) -> (&[u32], &[f64]) {
        let entries = self.starts[row]..self.starts[row + 1];
        (&self.cols[entries.clone()], &self.values[entries])
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> Row<'_> {
        let (cols, values) = self.slices(row);
        Row::Sparse(cols, values)
    }
}
