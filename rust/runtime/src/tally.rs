//! Statistics of paired trials, in constant memory.
//!
//! Trials are summed in fixed blocks, in a fixed order of lanes, and the blocks are merged in
//! order (Chan, Golub and LeVeque, 1983). So the result has the same bits however the trials were
//! split between calls, threads or machines.

use crate::simd::{self, *};

pub const BLOCK: usize = 1024;

/// Running sums: enough vectors of them that no addition waits for the one before.
const SUMS: usize = 4 * LANES;

/// A value this close to hindsight, relatively, differs only by the order of a sum or a tie-break.
const OPTIMAL_WITHIN: f64 = 1e-8;

/// The figures of a trial: each policy's value, then hindsight if any, then the extra measures.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub policies: usize,
    pub has_hindsight: bool,
    pub measures: usize,
    pub maximize: bool,
}

impl Layout {
    fn paired(&self) -> usize {
        self.policies + usize::from(self.has_hindsight)
    }

    /// The pairs of figures that have a comoment, in the order in which those are kept.
    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.paired()).flat_map(|a| (0..=a).map(move |b| (a, b)))
    }

    pub fn figures(&self) -> usize {
        self.paired() + self.measures
    }
}

/// One policy against hindsight, trial by trial. Ratios count only where hindsight is positive.
#[derive(Clone, Copy, Debug)]
pub struct Ratios {
    pub sum: f64,
    pub worst: f64,
    pub optimal_trials: u64,
}

#[derive(Clone, Debug)]
pub struct Summary {
    pub trials: u64,
    /// One for each figure.
    pub means: Vec<f64>,
    /// Sums of products of deviations: a lower triangle, by rows, over values and hindsight.
    pub comoments: Vec<f64>,
    pub ratios: Vec<Ratios>,
    pub positive_hindsights: u64,
    pub negative_hindsights: u64,
}

impl Summary {
    fn empty(layout: Layout) -> Self {
        let worst = if layout.maximize { f64::INFINITY } else { f64::NEG_INFINITY };
        Self {
            trials: 0,
            means: vec![0.0; layout.figures()],
            comoments: vec![0.0; layout.paired() * (layout.paired() + 1) / 2],
            ratios: vec![Ratios { sum: 0.0, worst, optimal_trials: 0 }; layout.policies],
            positive_hindsights: 0,
            negative_hindsights: 0,
        }
    }

    /// Sums up at most one block of trials, given as a row for each figure.
    pub fn of_block(layout: Layout, rows: &[&[f64]]) -> Self {
        let mut summary = Self::empty(layout);
        dispatch!(simd::level(), simd => summary.measure(simd, layout, rows));
        summary
    }

    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, layout: Layout, rows: &[&[f64]]) {
        self.trials = rows[0].len() as u64;
        if layout.has_hindsight {
            let hindsight = rows[layout.policies];
            for &value in hindsight {
                self.positive_hindsights += u64::from(value > 0.0);
            }
            if self.positive_hindsights < self.trials {
                self.negative_hindsights =
                    hindsight.iter().filter(|&&value| value < 0.0).count() as u64;
            }
            for (values, ratios) in rows.iter().zip(&mut self.ratios) {
                *ratios = ratios_of(simd, values, hindsight, layout.maximize);
            }
        }
        for (figure, row) in rows.iter().enumerate() {
            // Measured from the first entry, so that a constant stays exact.
            let first = row[0];
            let total = sum_pairs(simd, row, row, |x, _| x - first);
            self.means[figure] = first + total / row.len() as f64;
        }
        for ((a, b), comoment) in layout.pairs().zip(&mut self.comoments) {
            let (mean_a, mean_b) = (self.means[a], self.means[b]);
            *comoment = if a == b {
                sum_pairs(simd, rows[a], rows[a], |x, _| (x - mean_a) * (x - mean_a))
            } else {
                sum_pairs(simd, rows[a], rows[b], |x, y| (x - mean_a) * (y - mean_b))
            };
        }
    }

    fn merge(&mut self, layout: Layout, block: &Summary) {
        let earlier = self.trials as f64;
        self.trials += block.trials;
        let share = block.trials as f64 / self.trials as f64;
        let shift = |figure: usize| block.means[figure] - self.means[figure];
        for (at, (a, b)) in layout.pairs().enumerate() {
            self.comoments[at] += block.comoments[at] + shift(a) * shift(b) * earlier * share;
        }
        for (mean, block_mean) in self.means.iter_mut().zip(&block.means) {
            *mean += (block_mean - *mean) * share;
        }
        let worse = if layout.maximize { f64::min } else { f64::max };
        for (ratios, more) in self.ratios.iter_mut().zip(&block.ratios) {
            ratios.sum += more.sum;
            ratios.worst = worse(ratios.worst, more.worst);
            ratios.optimal_trials += more.optimal_trials;
        }
        self.positive_hindsights += block.positive_hindsights;
        self.negative_hindsights += block.negative_hindsights;
    }
}

#[derive(Clone)]
pub struct Tally {
    layout: Layout,
    summary: Summary,
    /// The trials of the unfinished block, a row for each figure.
    block: Vec<[f64; BLOCK]>,
    filled: usize,
}

impl Tally {
    pub fn new(layout: Layout) -> Self {
        let block = vec![[0.0; BLOCK]; layout.figures()];
        Self { layout, summary: Summary::empty(layout), block, filled: 0 }
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The trials that must be added before the next whole block can be.
    pub fn until_block_ends(&self) -> usize {
        (BLOCK - self.filled) % BLOCK
    }

    /// Adds the next trials, given as one equally long row for each figure.
    pub fn add(&mut self, figures: &[&[f64]]) {
        let count = figures.first().map_or(0, |row| row.len());
        let mut taken = 0;
        while taken < count {
            let len = (count - taken).min(BLOCK - self.filled);
            for (row, source) in self.block.iter_mut().zip(figures) {
                row[self.filled..][..len].copy_from_slice(&source[taken..][..len]);
            }
            taken += len;
            self.filled += len;
            if self.filled == BLOCK {
                self.close_block();
            }
        }
    }

    /// Adds a whole block that was summed up elsewhere.
    pub fn add_block(&mut self, block: &Summary) {
        debug_assert!(self.filled == 0 && block.trials == BLOCK as u64);
        self.summary.merge(self.layout, block);
    }

    pub fn summary(&self) -> Summary {
        let mut finished = self.clone();
        if finished.filled > 0 {
            finished.close_block();
        }
        finished.summary
    }

    /// The trials added so far.
    pub fn trials(&self) -> u64 {
        self.summary.trials + self.filled as u64
    }

    /// All that [`restore`](Self::restore) needs. Checkpoints hold it, so its order must not
    /// change.
    pub fn state(&self) -> Vec<f64> {
        let Summary { trials, means, comoments, ratios, positive_hindsights, negative_hindsights } =
            &self.summary;
        let counts =
            [*trials, *positive_hindsights, *negative_hindsights].map(|count| count as f64);
        let mut state = [&counts[..], means, comoments].concat();
        state.extend(
            ratios.iter().flat_map(|each| [each.sum, each.worst, each.optimal_trials as f64]),
        );
        state.extend(self.block.iter().flat_map(|row| &row[..self.filled]));
        state
    }

    /// The tally that had this layout and state, or `None` if the two do not fit.
    pub fn restore(layout: Layout, mut state: &[f64]) -> Option<Self> {
        let mut tally = Self::new(layout);
        let summary = &mut tally.summary;
        let mut take = |count: usize| state.split_off(..count);
        let counts = <[f64; 3]>::try_from(take(3)?).ok()?.map(|count| count as u64);
        [summary.trials, summary.positive_hindsights, summary.negative_hindsights] = counts;
        summary.means = take(summary.means.len())?.to_vec();
        summary.comoments = take(summary.comoments.len())?.to_vec();
        for ratios in &mut summary.ratios {
            let fields = take(3)?;
            *ratios = Ratios { sum: fields[0], worst: fields[1], optimal_trials: fields[2] as u64 };
        }
        let filled = state.len().checked_div(layout.figures())?;
        (filled < BLOCK && filled * layout.figures() == state.len()).then(|| {
            tally.add(&state.chunks(filled.max(1)).collect::<Vec<_>>());
            tally
        })
    }

    fn close_block(&mut self) {
        let len = std::mem::take(&mut self.filled);
        let rows: Vec<_> = self.block.iter().map(|row| &row[..len]).collect();
        self.summary.merge(self.layout, &Summary::of_block(self.layout, &rows));
    }
}

/// A row's whole vectors, and its last entries padded with a number that fails every comparison.
#[inline(always)]
fn vectors(row: &[f64]) -> (&[[f64; LANES]], [f64; LANES]) {
    let (whole, rest) = row.as_chunks();
    (whole, std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(f64::NAN)))
}

#[inline(always)]
fn ratios_of<S: Simd>(simd: S, values: &[f64], hindsight: &[f64], maximize: bool) -> Ratios {
    let sign = if maximize { 1.0 } else { -1.0 };
    let (zero, none) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, f64::INFINITY));
    let (mut sum, mut worst, mut optimal) = (zero, none, zero);
    let ((values, last_value), (hindsight, last_best)) = (vectors(values), vectors(hindsight));
    for (values, hindsight) in [(values, hindsight), (&[last_value], &[last_best])] {
        for (&value, &best) in values.iter().zip(hindsight) {
            let (value, best) = (f64x8::load_array(simd, value), f64x8::load_array(simd, best));
            let (counts, ratio) = (best.simd_gt(zero), value / best);
            sum = counts.select(sum + ratio, sum);
            worst = counts.select(worst.min(ratio * sign), worst);
            let is_optimal = ((best - value) * sign).simd_le(best.abs() * OPTIMAL_WITHIN);
            optimal = is_optimal.select(optimal + 1.0, optimal);
        }
    }
    Ratios {
        sum: sum.to_array().iter().sum(),
        worst: sign * worst.reduce_min(),
        optimal_trials: optimal.reduce_sum() as u64,
    }
}

/// The sum of `term(x, y)` over the entries of `a` and `b`, in a fixed order.
#[inline(always)]
fn sum_pairs<S: Simd>(simd: S, a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let mut sums = [f64x8::splat(simd, 0.0); SUMS / LANES];
    let ((a_whole, a_rest), (b_whole, b_rest)) = (a.as_chunks::<SUMS>(), b.as_chunks::<SUMS>());
    for (x, y) in a_whole.iter().zip(b_whole) {
        for (part, sum) in sums.iter_mut().enumerate() {
            let at = part * LANES;
            *sum += f64x8::from_fn(simd, |lane| term(x[at + lane], y[at + lane]));
        }
    }
    let whole: f64 = ((sums[0] + sums[1]) + (sums[2] + sums[3])).to_array().iter().sum();
    a_rest.iter().zip(b_rest).fold(whole, |sum, (&x, &y)| sum + term(x, y))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE_POLICY: Layout =
        Layout { policies: 1, has_hindsight: true, measures: 0, maximize: true };

    #[test]
    fn a_small_case_by_hand() {
        let mut tally = Tally::new(ONE_POLICY);
        tally.add(&[&[1.0, 2.0, 0.0], &[4.0, 2.0, 0.0]]);
        let summary = tally.summary();
        assert_eq!((summary.means, summary.comoments), (vec![1.0, 2.0], vec![2.0, 2.0, 8.0]));
        let Ratios { sum, worst, optimal_trials } = summary.ratios[0];
        assert_eq!((sum, worst, optimal_trials, summary.positive_hindsights), (1.25, 0.25, 2, 2));
    }

    #[test]
    fn the_bits_do_not_depend_on_how_trials_are_split() {
        let values: Vec<f64> = (0..5000).map(|i| 1e9 + f64::from(i).sqrt()).collect();
        let hindsight: Vec<f64> = values.iter().map(|v| v * 1.1).collect();
        let in_pieces_of = |len: usize| {
            let mut tally = Tally::new(ONE_POLICY);
            values.chunks(len).zip(hindsight.chunks(len)).for_each(|(v, h)| tally.add(&[v, h]));
            format!("{:?}", tally.summary())
        };
        assert_eq!(in_pieces_of(5000), in_pieces_of(7));
        assert_eq!(in_pieces_of(5000), in_pieces_of(1500));
    }
}
