//! Ranking the jobs of several trials at once.

use forehedge_runtime::simd::*;

use crate::math::as_index;

/// One number for each trial.
pub(super) type Row = [f64; LANES];

/// Batcher's odd–even merge sort, which makes the same comparisons in every lane.
pub(super) struct Network {
    comparisons: Vec<(u16, u16)>,
    /// Each place's priority and job.
    places: Vec<Place>,
}

/// Each of its vectors fills one cache line, and does not straddle two.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Place(pub [Row; 2]);

impl Network {
    pub fn new(len: usize) -> Self {
        let mut comparisons = Vec::new();
        for level in 0..len.next_power_of_two().ilog2() {
            let run = 1 << level;
            for gap in (0..=level).rev().map(|power| 1 << power) {
                let starts = (gap % run..len).step_by(2 * gap);
                let lows = starts.flat_map(|start| start..start + gap);
                let lows = lows
                    .filter(|low| low + gap < len && low / (2 * run) == (low + gap) / (2 * run));
                comparisons.extend(lows.map(|low| (low as u16, (low + gap) as u16)));
            }
        }
        Self { comparisons, places: vec![Place([[0.0; LANES]; 2]); len] }
    }

    /// Ranks the jobs by decreasing `priority(job, lane)`; the lower job first on a tie.
    #[inline(always)]
    pub fn sort<S: Simd>(&mut self, simd: S, priority: impl Fn(usize, usize) -> f64) {
        for (job, Place([priorities, jobs])) in self.places.iter_mut().enumerate() {
            for (lane, slot) in priorities.iter_mut().enumerate() {
                *slot = priority(job, lane);
            }
            *jobs = [job as f64; LANES];
        }
        let places = &mut self.places[..];
        for &(low, high) in &self.comparisons {
            let load = |place: u16, part: usize| {
                f64x8::load_array_ref(simd, &places[usize::from(place)].0[part])
            };
            let (first, first_job, second, second_job) =
                (load(low, 0), load(low, 1), load(high, 0), load(high, 1));
            let swaps =
                second.simd_gt(first) | (second.simd_eq(first) & second_job.simd_lt(first_job));
            let (earlier, later) =
                (swaps.select(second_job, first_job), swaps.select(first_job, second_job));
            places[usize::from(low)].0 = [first.max(second).to_array(), earlier.to_array()];
            places[usize::from(high)].0 = [first.min(second).to_array(), later.to_array()];
        }
    }

    /// Puts each lane of `rows` in increasing order.
    #[inline(always)]
    pub fn sort_values<S: Simd>(&self, simd: S, rows: &mut [Row]) {
        for &(low, high) in &self.comparisons {
            let [low, high] = [low, high].map(usize::from);
            let (first, second) =
                (f64x8::load_array(simd, rows[low]), f64x8::load_array(simd, rows[high]));
            (rows[low], rows[high]) = (first.min(second).to_array(), first.max(second).to_array());
        }
    }

    /// Puts `rows` in the order of the last sort.
    #[inline(always)]
    pub fn arrange(&self, rows: &[Row], ranked: &mut [Row]) {
        for (row, Place([_, jobs])) in ranked.iter_mut().zip(&self.places) {
            for lane in 0..LANES {
                row[lane] = rows[as_index(jobs[lane]).min(rows.len() - 1)][lane];
            }
        }
    }
}
