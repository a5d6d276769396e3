//! A matrix that stays where the caller has it, in its own type and order.

use std::ops::Range;

use forehedge_runtime::simd::{self, *};

use super::scan::{Costs, Scanner};
use super::{Candidate, Market, Source};

/// A type that costs are given in.
pub trait Entry: Copy + Default + Send + Sync + 'static {
    /// The 64-bit type of the same kind.
    type Full: Entry;

    /// Whether sums of these must come out exact.
    const IS_WHOLE: bool = false;

    fn as_float(self) -> f64;

    /// Only called if [`IS_WHOLE`](Self::IS_WHOLE).
    fn as_whole(self) -> i128;

    #[inline(always)]
    fn load<S: Simd>(simd: S, entries: &[Self; LANES]) -> f64x8<S> {
        f64x8::from_fn(simd, |lane| entries[lane].as_float())
    }
}

impl Entry for f64 {
    type Full = f64;

    #[inline(always)]
    fn as_float(self) -> f64 {
        self
    }

    fn as_whole(self) -> i128 {
        self as i128
    }
}

impl Entry for f32 {
    type Full = f64;

    #[inline(always)]
    fn as_float(self) -> f64 {
        self.into()
    }

    fn as_whole(self) -> i128 {
        self as i128
    }
}

impl Entry for i32 {
    type Full = i64;

    const IS_WHOLE: bool = true;

    #[inline(always)]
    fn as_float(self) -> f64 {
        self.into()
    }

    fn as_whole(self) -> i128 {
        self.into()
    }
}

impl Entry for i64 {
    type Full = i64;

    const IS_WHOLE: bool = true;

    #[inline(always)]
    fn as_float(self) -> f64 {
        self as f64
    }

    fn as_whole(self) -> i128 {
        self.into()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Dense<'a, T> {
    pub entries: &'a [T],
    pub n_rows: usize,
    pub n_cols: usize,
    /// Whether `entries` holds one column after another.
    pub by_columns: bool,
}

impl<'a, T: Entry> Dense<'a, T> {
    pub fn transposed(self) -> Self {
        Self { n_rows: self.n_cols, n_cols: self.n_rows, by_columns: !self.by_columns, ..self }
    }

    #[inline(always)]
    pub fn at(&self, row: usize, col: usize) -> T {
        self.entries
            [if self.by_columns { col * self.n_rows + row } else { row * self.n_cols + col }]
    }

    /// Some rows, one after another: in place, or else gathered into `buffer`.
    #[inline(always)]
    pub(crate) fn rows<'b>(&self, rows: Range<usize>, buffer: &'b mut Vec<T>) -> &'b [T]
    where
        'a: 'b,
    {
        if !self.by_columns {
            return &self.entries[rows.start * self.n_cols..rows.end * self.n_cols];
        }
        buffer.resize(rows.len() * self.n_cols, T::default());
        for (col, column) in self.entries.chunks_exact(self.n_rows).enumerate() {
            for (row, &entry) in column[rows.clone()].iter().enumerate() {
                buffer[row * self.n_cols + col] = entry;
            }
        }
        buffer
    }
}

/// Rows of a matrix stored by columns are gathered this many at a time, to use whole cache lines.
const TILE_ROWS: usize = 16;

/// Gathering a single row of such a matrix uses one entry of each cache line that it reads.
const GATHER_SLOWDOWN: usize = 6;

pub(crate) struct DenseSource<'a, T> {
    matrix: Dense<'a, T>,
    factor: f64,
    scanner: Scanner,
    /// The rows before this one have been inspected. The solver first meets them in order.
    inspected: usize,
    /// Of a matrix stored by columns: some consecutive rows, and the first of them.
    tile: (Vec<T>, usize),
    single_row: Vec<T>,
    last_row: Option<usize>,
    upcoming: Option<usize>,
}

impl<'a, T: Entry> DenseSource<'a, T> {
    /// Costs are the entries times `factor`.
    pub fn new(matrix: Dense<'a, T>, factor: f64) -> Self {
        Self {
            matrix,
            factor,
            scanner: Scanner::default(),
            inspected: 0,
            tile: (Vec::new(), 0),
            single_row: Vec::new(),
            last_row: None,
            upcoming: None,
        }
    }

    fn slowdown(&self) -> usize {
        if self.matrix.by_columns { GATHER_SLOWDOWN } else { 1 }
    }

    /// Where `row` starts in the tile, if it is there or worth bringing there.
    fn place_in_tile(&mut self, row: usize) -> Option<usize> {
        let Dense { n_rows, n_cols, .. } = self.matrix;
        let (tile, first) = &mut self.tile;
        let last_row = self.last_row.replace(row);
        if !(*first..*first + tile.len() / n_cols).contains(&row) {
            // Rows come in order at the start, and again whenever an auction opens a phase.
            if last_row.is_some_and(|last| !(last + 1..last + 4).contains(&row)) {
                return None;
            }
            *first = row;
            self.matrix.rows(row..n_rows.min(row + TILE_ROWS), tile);
        }
        Some((row - *first) * n_cols)
    }
}

impl<T: Entry> Source for DenseSource<'_, T> {
    fn shape(&self) -> (usize, usize) {
        (self.matrix.n_rows, self.matrix.n_cols)
    }

    fn cheapest(
        &mut self,
        row: usize,
        market: Market,
        want: usize,
        found: &mut Vec<Candidate>,
    ) -> f64 {
        let in_tile = if self.matrix.by_columns { self.place_in_tile(row) } else { None };
        let entries = match in_tile {
            Some(start) => &self.tile.0[start..][..self.matrix.n_cols],
            None => self.matrix.rows(row..row + 1, &mut self.single_row),
        };
        let inspect = row >= self.inspected;
        self.inspected += usize::from(row == self.inspected);
        let upcoming = self
            .upcoming
            .map_or(&[][..], |row| &self.matrix.entries[row * entries.len()..][..entries.len()]);
        let costs = Costs { entries, factor: self.factor, upcoming };
        dispatch!(simd::level(), simd => self.scanner.cheapest(simd, costs, market, want, inspect, found))
    }

    fn magnitude(&self) -> f64 {
        self.scanner.magnitude
    }

    fn scan_work(&self) -> usize {
        3 + self.matrix.n_cols * self.slowdown() / 160
    }

    fn list_length(&self) -> usize {
        (self.matrix.n_cols * self.slowdown() / 40).clamp(23, 47)
    }

    fn expect(&mut self, row: Option<usize>) {
        self.upcoming = row.filter(|_| !self.matrix.by_columns);
    }
}
