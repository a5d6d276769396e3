//! A short list of candidate columns for each row, and a bound on its reduced cost for all others.
//!
//! Prices only fall, so a bound stays valid for good. A row is scanned again only when its bound
//! is what stands in the way.

use forehedge_runtime::simd::*;
use forehedge_runtime::{Result, memory};

use crate::rows::Line;
use crate::search::BestTwo;
use crate::sources::{Candidate, Market, Source, with_cost};

pub(super) struct Lists<'a> {
    pub source: &'a mut dyn Source,
    /// What it costs to leave each row out. That is one more column, which only this row can use.
    leaving_costs: Option<&'a [f64]>,
    n_real_cols: usize,
    /// Lines kept for each row. Unused lanes hold a forbidden pair.
    stride: usize,
    costs: Vec<Line>,
    cols: Vec<[u32; LANES]>,
    heads: Vec<Head>,
    /// The result of the last scan.
    pub found: Vec<Candidate>,
    /// In steps of a search.
    pub work: usize,
    scan_work: usize,
    /// The row that is likely to be scanned next.
    pub upcoming: Option<usize>,
}

#[derive(Clone, Copy)]
struct Head {
    bound: f64,
    lines: usize,
}

/// A row's best listed column.
pub(super) struct Choice {
    pub col: usize,
    pub cost: f64,
    pub reduced: f64,
    /// No other column, listed or not, has a lower reduced cost than this.
    pub second: f64,
}

impl<'a> Lists<'a> {
    pub fn new(source: &'a mut dyn Source, leaving_costs: Option<&'a [f64]>) -> Result<Self> {
        let (n_rows, n_real_cols) = source.shape();
        let stride =
            (source.list_length() + usize::from(leaving_costs.is_some())).div_ceil(LANES).max(1);
        Ok(Self {
            scan_work: source.scan_work(),
            source,
            leaving_costs,
            n_real_cols,
            stride,
            costs: memory::filled(Line::FORBIDDEN, n_rows * stride)?,
            cols: memory::filled([0; LANES], n_rows * stride)?,
            heads: memory::filled(Head { bound: f64::NEG_INFINITY, lines: 0 }, n_rows)?,
            found: Vec::new(),
            work: 0,
            upcoming: None,
        })
    }

    /// Including the rows' private ones.
    pub fn n_cols(&self) -> usize {
        self.n_real_cols + self.leaving_costs.map_or(0, <[f64]>::len)
    }

    /// The largest size of any finite cost, once every row has been listed.
    pub fn magnitude(&self) -> f64 {
        self.leaving_costs
            .into_iter()
            .flatten()
            .fold(self.source.magnitude(), |largest, &cost| with_cost(largest, cost))
    }

    /// The most that a list holds, beside leaving out.
    pub fn longest(&self) -> usize {
        self.stride * LANES - usize::from(self.leaving_costs.is_some())
    }

    /// Fills `found`, and returns the bound on the rest. The row's list stays as it is.
    pub fn scan(&mut self, row: usize, market: Market, want: usize) -> f64 {
        self.work += self.scan_work + want / 4;
        self.source.expect(self.upcoming);
        self.source.cheapest(row, market, want, &mut self.found)
    }

    /// Makes a new list of at most `want` columns.
    pub fn refresh(&mut self, row: usize, market: Market, want: usize) {
        let bound = self.scan(row, market, want.min(self.longest()));
        if let Some(&cost) = self.leaving_costs.map(|costs| &costs[row]) {
            let col = self.n_real_cols + row;
            self.found.push(Candidate { reduced: cost - market.price(col), cost, col: col as u32 });
        }
        let lines = self.found.len().div_ceil(LANES);
        let costs = &mut self.costs[row * self.stride..][..lines];
        costs.fill(Line::FORBIDDEN);
        let costs: &mut [f64] = bytemuck::cast_slice_mut(costs);
        let cols = self.cols[row * self.stride..][..lines].as_flattened_mut();
        for ((cost, col), candidate) in costs.iter_mut().zip(cols).zip(&self.found) {
            (*cost, *col) = (candidate.cost, candidate.col);
        }
        self.heads[row] = Head { bound, lines };
    }

    #[inline(always)]
    pub fn bound(&self, row: usize) -> f64 {
        self.heads[row].bound
    }

    /// After prices were rounded down to whole numbers, on whole costs.
    pub fn round_bounds_up(&mut self) {
        self.heads.iter_mut().for_each(|head| head.bound = head.bound.ceil());
    }

    /// After prices rose.
    pub fn forget(&mut self) {
        self.heads.fill(Head { bound: f64::NEG_INFINITY, lines: 0 });
        self.source.forget_prices();
    }

    #[inline(always)]
    pub fn lines(&self, row: usize) -> impl Iterator<Item = (&Line, &[u32; LANES])> {
        let range = row * self.stride..row * self.stride + self.heads[row].lines;
        self.costs[range.clone()].iter().zip(&self.cols[range])
    }

    /// The best column for `row`, to within `slack`, scanning it again if the list cannot tell.
    /// Its reduced cost is infinite if the row has no column at all.
    #[inline(always)]
    pub fn choose<S: Simd>(&mut self, simd: S, row: usize, market: Market, slack: f64) -> Choice {
        loop {
            let mut two = BestTwo::new(simd);
            for (costs, cols) in self.lines(row) {
                two.see(reduced_costs(simd, costs, cols, market));
            }
            let (index, reduced, second) = two.finish();
            let bound = self.bound(row);
            if reduced <= bound + slack {
                let (line, lane) = (row * self.stride + index / LANES, index % LANES);
                let second = if second < bound { second } else { bound };
                return Choice {
                    col: self.cols[line][lane] as usize,
                    cost: self.costs[line].0[lane],
                    reduced,
                    second,
                };
            }
            self.refresh(row, market, usize::MAX);
        }
    }

    /// Starts loading the list of a row whose turn comes soon.
    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        let first = row * self.stride;
        memory::prefetch(&self.heads[row]);
        memory::prefetch(&self.cols[first]);
        self.costs[first..].iter().take(self.stride.min(2)).for_each(memory::prefetch);
    }
}

#[inline(always)]
pub(super) fn reduced_costs<S: Simd>(
    simd: S,
    costs: &Line,
    cols: &[u32; LANES],
    market: Market,
) -> f64x8<S> {
    let prices = f64x8::from_fn(simd, |lane| market.prices[cols[lane] as usize]);
    costs.load(simd) - prices.min(market.ceiling)
}
