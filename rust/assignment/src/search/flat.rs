//! The frontier for short dense rows: one SIMD pass relaxes a row and finds the nearest column.
//!
//! The pass stores distances only. Which row led to a column is worked out afterwards, for the few
//! columns on the final path.

use forehedge_runtime::simd::*;

use super::Frontier;
use crate::matching::{Matching, refill};
use crate::rows::{DenseRows, Line};

#[derive(Clone, Default)]
pub(crate) struct FlatScratch {
    /// Infinite once a column is closed.
    distances: Vec<Line>,
    /// −∞ once a column is closed, which keeps its distance infinite without a mask.
    open_prices: Vec<Line>,
    closed_at: Vec<f64>,
    /// Each row relaxed so far, with its offset.
    relaxed: Vec<(usize, f64)>,
}

impl FlatScratch {
    pub fn resize(&mut self, n_cols: usize) {
        refill(&mut self.distances, Line::FORBIDDEN, n_cols.div_ceil(LANES));
        refill(&mut self.open_prices, Line::FORBIDDEN, n_cols.div_ceil(LANES));
        refill(&mut self.closed_at, 0.0, n_cols);
    }
}

/// The least distance seen in each lane, and the line that it was seen in.
#[derive(Clone, Copy)]
pub(crate) struct Nearest<S: Simd> {
    pub distances: f64x8<S>,
    lines: u64x8<S>,
    next_line: u64x8<S>,
}

impl<S: Simd> Nearest<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = u64x8::splat(simd, 0);
        Self { distances: f64x8::splat(simd, f64::INFINITY), lines: zero, next_line: zero }
    }

    #[inline(always)]
    pub fn see(&mut self, distances: f64x8<S>) {
        self.lines = distances.simd_lt(self.distances).select(self.next_line, self.lines);
        self.distances = self.distances.min(distances);
        self.next_line += 1;
    }

    #[inline(always)]
    pub fn lines(&self) -> [u64; LANES] {
        self.lines.to_array()
    }

    #[inline(always)]
    pub fn column_at(&self, least: f64) -> usize {
        let lane = self.distances.simd_eq(least).to_bitmask().trailing_zeros() as usize % LANES;
        self.lines()[lane] as usize * LANES + lane
    }
}

#[inline(always)]
fn lower_where<S: Simd>(lanes: u8, least: f64x8<S>, values: f64x8<S>) -> f64x8<S> {
    mask64x8::from_bitmask(least.simd, lanes.into()).select(least.min(values), least)
}

pub(crate) struct Flat<'a, S: Simd, R> {
    simd: S,
    rows: &'a mut R,
    scratch: &'a mut FlatScratch,
    nearest: Nearest<S>,
    /// In each lane, the least distance of a column with room. On a tie such a column goes first.
    with_room: f64x8<S>,
    /// A column was closed since `nearest` was found.
    is_stale: bool,
}

impl<'a, S: Simd, R> Flat<'a, S, R> {
    #[inline(always)]
    pub fn new(simd: S, rows: &'a mut R, scratch: &'a mut FlatScratch) -> Self {
        Self {
            simd,
            rows,
            scratch,
            nearest: Nearest::new(simd),
            is_stale: true,
            with_room: Line::FORBIDDEN.load(simd),
        }
    }

    #[inline(always)]
    fn column_with_room_at(&self, distance: f64, room_bits: &[u64]) -> Option<usize> {
        for (index, line) in self.scratch.distances.iter().enumerate() {
            let ties = line.load(self.simd).simd_eq(distance).to_bitmask();
            let with_room = ties & room_bits[index * LANES / 64] >> (index * LANES % 64);
            if with_room != 0 {
                return Some(index * LANES + with_room.trailing_zeros() as usize);
            }
        }
        None
    }
}

impl<S: Simd, R: DenseRows> Frontier for Flat<'_, S, R> {
    type Cost = f64;

    #[inline(always)]
    fn begin(&mut self, row: usize, matching: &Matching) {
        let (simd, scratch) = (self.simd, &mut *self.scratch);
        let mut nearest = Nearest::new(simd);
        let mut with_room = Line::FORBIDDEN.load(simd);
        let columns = self
            .rows
            .lines(row)
            .iter()
            .zip(matching.prices.as_chunks::<LANES>().0)
            .zip(matching.room_bytes());
        for (((costs, &prices), &room), (distances, open_prices)) in
            columns.zip(scratch.distances.iter_mut().zip(&mut scratch.open_prices))
        {
            let reduced = costs.load(simd) - f64x8::load_array(simd, prices);
            (distances.0, open_prices.0) = (reduced.to_array(), prices);
            nearest.see(reduced);
            with_room = lower_where(room, with_room, reduced);
        }
        scratch.relaxed.clear();
        scratch.relaxed.push((row, 0.0));
        (self.nearest, self.is_stale, self.with_room) = (nearest, false, with_room);
    }

    #[inline(always)]
    fn relax(&mut self, row: usize, offset: f64, matching: &Matching) {
        let (simd, scratch) = (self.simd, &mut *self.scratch);
        let mut nearest = Nearest::new(simd);
        let mut with_room = Line::FORBIDDEN.load(simd);
        let columns =
            self.rows.lines(row).iter().zip(&scratch.open_prices).zip(matching.room_bytes());
        for (((costs, prices), &room), distances) in columns.zip(&mut scratch.distances) {
            let lowered = (costs.load(simd) - prices.load(simd) + offset).min(distances.load(simd));
            distances.0 = lowered.to_array();
            nearest.see(lowered);
            with_room = lower_where(room, with_room, lowered);
        }
        scratch.relaxed.push((row, offset));
        (self.nearest, self.is_stale, self.with_room) = (nearest, false, with_room);
    }

    #[inline(always)]
    fn pop(&mut self, limit: f64, matching: &Matching) -> Option<(usize, f64)> {
        if self.is_stale {
            self.nearest = Nearest::new(self.simd);
            for line in &self.scratch.distances {
                self.nearest.see(line.load(self.simd));
            }
        }
        let distance = self.nearest.distances.reduce_min();
        if distance >= limit {
            return None;
        }
        let mut col = self.nearest.column_at(distance);
        if self.with_room.simd_eq(distance).any_true() && !matching.has_room(col) {
            col = self.column_with_room_at(distance, &matching.room_bits).unwrap_or(col);
        }
        self.scratch.distances[col / LANES].0[col % LANES] = f64::INFINITY;
        self.scratch.open_prices[col / LANES].0[col % LANES] = f64::NEG_INFINITY;
        self.scratch.closed_at[col] = distance;
        self.is_stale = true;
        Some((col, distance))
    }

    #[inline(always)]
    fn way_into(&self, col: usize, matching: &Matching) -> (usize, f64) {
        // The same operations as in `relax`, so equality is exact.
        let (price, distance) = (matching.prices[col], self.scratch.closed_at[col]);
        let leads_here =
            |&&(row, offset): &&(usize, f64)| self.rows.cost(row, col) - price + offset == distance;
        let &(row, _) =
            self.scratch.relaxed.iter().find(leads_here).expect("some row reached the column");
        (row, self.rows.cost(row, col))
    }
}
