//! Bertsekas's auction on costs rounded to bytes, 64 columns to an instruction.
//!
//! Spare columns are taken by imagined rows to which every column costs the same.

use std::collections::VecDeque;

use forehedge_runtime::simd::{self, *};
use forehedge_runtime::{Result, Stop, memory};

use crate::matching::NONE;
use crate::sources::{Dense, Entry};

const WIDTH: usize = 64;
const ROWS_A_TILE: usize = 16;
const BIDS_BETWEEN_CHECKS: usize = 4096;
const PREFETCHED_LINES: usize = 16;

/// Columns this many units from a row's best are its rivals.
const NEAR: u8 = 8;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Bytes([u8; WIDTH]);

impl Bytes {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> u8x64<S> {
        u8x64::load_array_ref(simd, &self.0)
    }
}

pub(super) struct ByteAuction {
    n_rows: usize,
    /// How far each reduced cost was above its row's least when rounded, in units; 255 stands for
    /// anything more, and fills each row up. One last row serves all the imagined ones.
    costs: Vec<Bytes>,
    /// How much dearer each column has become since.
    raises: Vec<Bytes>,
    holders: Vec<u32>,
    waiting: VecDeque<u32>,
}

impl ByteAuction {
    pub fn new(n_rows: usize, n_cols: usize) -> Result<Self> {
        let lines = n_cols.div_ceil(WIDTH);
        Ok(Self {
            n_rows,
            costs: memory::filled(Bytes([u8::MAX; WIDTH]), (n_rows + 1) * lines)?,
            raises: vec![Bytes([0; WIDTH]); lines],
            holders: vec![NONE; n_cols],
            waiting: VecDeque::with_capacity(n_cols),
        })
    }

    pub fn raises(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.raises)[..self.holders.len()]
    }

    /// Starts afresh from the entries times `factor`, less `prices`.
    pub fn round_costs<T: Entry>(
        &mut self,
        matrix: Dense<T>,
        factor: f64,
        prices: &[f64],
        unit: f64,
        stop: &Stop,
    ) -> Result<()> {
        self.raises.fill(Bytes([0; WIDTH]));
        let mut rounder = Rounder {
            factor: factor / unit,
            prices: prices.iter().map(|price| price / unit).collect(),
            reduced: vec![f64::INFINITY; padded(prices.len())],
        };
        let mut rows = self.costs.chunks_exact_mut(self.raises.len());
        let mut buffer = Vec::new();
        for first in (0..self.n_rows).step_by(ROWS_A_TILE) {
            stop.check()?;
            let tile = matrix.rows(first..self.n_rows.min(first + ROWS_A_TILE), &mut buffer);
            for (entries, bytes) in tile.chunks_exact(prices.len()).zip(&mut rows) {
                dispatch!(simd::level(), simd => rounder.round(simd, entries, bytes));
            }
        }
        let (zeros, imagined) =
            (vec![T::default(); prices.len()], rows.next().expect("one is left"));
        dispatch!(simd::level(), simd => rounder.round(simd, &zeros, imagined));
        Ok(())
    }

    /// Has all rows bid, `step` at a time, until each holds a column. Says whether bytes sufficed.
    pub fn hold_phase(&mut self, step: u8, stop: &Stop) -> Result<bool> {
        let (n_cols, least) =
            (self.holders.len(), self.raises().iter().copied().min().unwrap_or(0));
        let raises: &mut [u8] = bytemuck::cast_slice_mut(&mut self.raises);
        raises[..n_cols].iter_mut().for_each(|raise| *raise -= least);
        self.holders.fill(NONE);
        self.waiting.clear();
        self.waiting.extend(0..n_cols as u32);
        while !self.waiting.is_empty() {
            stop.check()?;
            if !dispatch!(simd::level(), simd => self.take_bids(simd, step)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn take_bids<S: Simd>(&mut self, simd: S, step: u8) -> bool {
        // Each bid is placed only after the next is chosen, so that the processor can overlap them.
        let mut chosen = None;
        for _ in 0..BIDS_BETWEEN_CHECKS {
            let mut next = None;
            if let Some(row) = self.waiting.pop_front() {
                next = Some((row, self.cheapest(simd, row as usize)));
            }
            if let Some(&later) = self.waiting.front() {
                self.row(later as usize).iter().take(PREFETCHED_LINES).for_each(memory::prefetch);
            }
            match std::mem::replace(&mut chosen, next) {
                Some((_, (_, cost))) if cost >= u8::MAX - 2 * step => return false,
                Some((row, (col, _))) => self.place_bid(simd, row, col, step),
                None if next.is_none() => break,
                None => {}
            }
        }
        self.waiting.extend(chosen.map(|(row, _)| row));
        true
    }

    #[inline(always)]
    fn place_bid<S: Simd>(&mut self, simd: S, row: u32, col: usize, step: u8) {
        // The whole line is stored, since the next bid could not load it over a single byte.
        let line = &mut self.raises[col / WIDTH];
        let its_lane = mask8x64::from_bitmask(simd, 1 << (col % WIDTH));
        line.0 = its_lane.select(line.load(simd) + step, line.load(simd)).to_array();
        match std::mem::replace(&mut self.holders[col], row) {
            NONE => {}
            evicted => self.waiting.push_back(evicted),
        }
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[Bytes] {
        &self.costs[row.min(self.n_rows) * self.raises.len()..][..self.raises.len()]
    }

    /// The column of least cost plus raise, and that sum.
    #[inline(always)]
    fn cheapest<S: Simd>(&self, simd: S, row: usize) -> (usize, u8) {
        let costs = self.row(row);
        let mut least = u8x64::splat(simd, u8::MAX);
        let (mut seen_in, mut line) = (u8x64::splat(simd, 0), u8x64::splat(simd, 0));
        for (costs, raises) in costs.iter().zip(&self.raises) {
            let sums = costs.load(simd).saturating_add(raises.load(simd));
            seen_in = sums.simd_lt(least).select(line, seen_in);
            least = least.min(sums);
            line += 1;
        }
        let cost = least.reduce_min();
        // Rows take ties from different lanes, so that they do not all fight over the first.
        let ties = least.simd_eq(cost).to_bitmask().rotate_right(row as u32);
        let lane = (ties.trailing_zeros() as usize + row) % WIDTH;
        // A byte counts lines only modulo 256.
        let mut line = usize::from(seen_in.to_array()[lane]);
        while line + 256 < costs.len()
            && costs[line].0[lane].saturating_add(self.raises[line].0[lane]) != cost
        {
            line += 256;
        }
        (line * WIDTH + lane, cost)
    }

    /// The median, over a few rows, of how many columns are [`NEAR`] the row's best.
    pub fn typical_rivals(&self) -> usize {
        const ROWS: usize = 9;
        let mut counts: [usize; ROWS] = std::array::from_fn(|index| {
            let costs: &[u8] = bytemuck::cast_slice(self.row(index * self.n_rows / ROWS));
            let sums =
                costs.iter().zip(self.raises()).map(|(cost, &raise)| cost.saturating_add(raise));
            let limit = sums.clone().min().unwrap_or(0).saturating_add(NEAR);
            sums.filter(|&sum| sum <= limit).count()
        });
        counts.sort_unstable();
        counts[ROWS / 2]
    }
}

/// Turns rows of entries into bytes. Its numbers are all in units.
struct Rounder {
    factor: f64,
    prices: Vec<f64>,
    reduced: Vec<f64>,
}

impl Rounder {
    #[inline(always)]
    fn round<S: Simd, T: Entry>(&mut self, simd: S, entries: &[T], bytes: &mut [Bytes]) {
        /// Adding this rounds a small number, and leaves it in the lowest bits.
        const ROUND: f64 = (1u64 << 52) as f64;
        for ((reduced, entry), price) in self.reduced.iter_mut().zip(entries).zip(&self.prices) {
            *reduced = entry.as_float() * self.factor - price;
        }
        let mut least = f64x8::splat(simd, f64::INFINITY);
        for line in self.reduced.as_chunks().0 {
            least = least.min(f64x8::load_array_ref(simd, line));
        }
        let least = least.reduce_min();
        for (byte, reduced) in
            bytemuck::cast_slice_mut::<_, u8>(bytes).iter_mut().zip(&self.reduced)
        {
            let above = reduced - least;
            *byte = (if above < 255.0 { above } else { 255.0 } + ROUND).to_bits() as u8;
        }
    }
}
