//! Few rows and many columns: most rows get their first choice, and are read only once, in place.
//! Only those that a search comes to are copied.

use forehedge_runtime::simd::{self, *};

use crate::matching::{Matching, NONE};
use crate::rows::{DenseRows, Line, PaddedRows};
use crate::search::Nearest;
use crate::sources::{Dense, Entry, with_cost};

/// From this many rows on, only a small share of them may be copied.
const SPARING_FROM: usize = 1000;

/// Gives each row its cheapest column, if that is free and better than leaving the row out. Returns
/// the size of the largest cost, which is not finite if something is no cost at all.
pub(crate) fn take_first_choices<T: Entry>(
    matrix: Dense<T>,
    factor: f64,
    leaving_cost: impl Fn(usize) -> f64,
    matching: &mut Matching,
) -> f64 {
    let mut magnitude: f64 = 0.0;
    dispatch!(simd::level(), simd => {
        for (row, entries) in matrix.entries.chunks_exact(matrix.n_cols).enumerate() {
            let (col, cost, largest) = cheapest(simd, entries, factor);
            magnitude = if largest.is_finite() {
                with_cost(magnitude, largest)
            } else {
                entries.iter().fold(magnitude, |magnitude, entry| with_cost(magnitude, entry.as_float() * factor))
            };
            if cost < leaving_cost(row) && matching.has_room(col) {
                matching.hand_over(col, row, cost);
            }
        }
    });
    magnitude
}

/// The cheapest of at least [`LANES`] columns, its cost, and the largest size of any entry.
#[inline(always)]
pub(crate) fn cheapest<S: Simd, T: Entry>(
    simd: S,
    entries: &[T],
    factor: f64,
) -> (usize, f64, f64) {
    let (mut nearest, mut largest) = (Nearest::new(simd), u64x8::splat(simd, 0));
    let lines = entries.as_chunks::<LANES>().0;
    // The last vector overlaps the one before it, in place of a loop over the odd entries.
    let last = entries.last_chunk().expect("a row fills a vector");
    let mut see = |line| {
        let costs = T::load(simd, line) * factor;
        nearest.see(costs);
        largest = largest.max(costs.abs().to_bits());
    };
    for line in lines {
        see(line);
    }
    see(last);
    let cost = nearest.distances.reduce_min();
    let col = nearest.column_at(cost);
    let col = if col < lines.len() * LANES { col } else { entries.len() - LANES + col % LANES };
    (col, cost, f64::from_bits(largest.reduce_max()))
}

/// Rows that are copied when first asked for.
pub(crate) struct LazyRows<'a> {
    pub copies: &'a mut PaddedRows,
    /// For each row, its place among the copies or [`NONE`].
    pub places: &'a mut [u32],
    pub append: &'a dyn Fn(usize, &mut PaddedRows) -> u32,
}

impl DenseRows for LazyRows<'_> {
    #[inline(always)]
    fn lines(&mut self, row: usize) -> &[Line] {
        if self.places[row] == NONE {
            self.places[row] = (self.append)(row, self.copies);
        }
        self.copies.row(self.places[row] as usize)
    }

    #[inline(always)]
    fn cost(&self, row: usize, col: usize) -> f64 {
        self.copies.at(self.places[row] as usize, col)
    }

    #[inline(always)]
    fn takes_too_much_memory(&self) -> bool {
        self.places.len() >= SPARING_FROM && self.copies.n_rows() > self.places.len() / 6
    }
}
