//! The jobs of several trials, one in each SIMD lane. The draws are those of a single trial.

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::simd::*;
use forehedge_runtime::trials::Trials;

use super::jobs::{Jobs, Sizes};
use super::network::{Network, Row};

/// Each list has a row for each job.
pub(super) struct JobRows {
    pub sizes: AlignedRows<LANES>,
    pub predictions: AlignedRows<LANES>,
    /// Room for the same two in the order of a ranking.
    pub ranked: [AlignedRows<LANES>; 2],
    pub network: Network,
}

impl JobRows {
    pub fn new(jobs: usize) -> Self {
        let rows = || AlignedRows::new(jobs);
        Self {
            sizes: rows(),
            predictions: rows(),
            ranked: [rows(), rows()],
            network: Network::new(jobs),
        }
    }

    #[inline(always)]
    pub fn draw<S: Simd>(&mut self, simd: S, jobs: &Jobs, trials: Trials) {
        let streams = |purpose| -> [Stream; LANES] {
            std::array::from_fn(|lane| Stream::new(trials.seed, trials.nth(lane), purpose))
        };
        let spread = |rows: &mut [Row], values: &[f64]| {
            rows.iter_mut().zip(values).for_each(|(row, &value)| *row = [value; LANES]);
        };
        match &jobs.sizes {
            Sizes::Fixed { sizes, .. } => spread(&mut self.sizes, sizes),
            Sizes::Drawn { distribution, .. } => {
                fill_uniform(&mut self.sizes, streams(Purpose::Instance));
                distribution.transform(self.sizes.as_flattened_mut());
            }
        }
        match &jobs.forecast.given {
            Some(given) => spread(&mut self.predictions, given),
            None if jobs.forecast.exists() => self.predictions.copy_from_slice(&self.sizes),
            None => {}
        }
        if let Some(noise) = jobs.forecast.noise {
            let [draws, typical] = &mut self.ranked;
            typical.fill((total(simd, &self.sizes) / self.sizes.len() as f64).to_array());
            fill_uniform(draws, streams(Purpose::Prediction));
            let (source, typical) = (self.predictions.as_flattened(), typical.as_flattened());
            noise.disturb_all(draws.as_flattened_mut(), source, |at| typical[at]);
            std::mem::swap(&mut self.predictions, draws);
        }
        if let Sizes::Fixed { shuffled: true, .. } = jobs.sizes {
            let streams = streams(Purpose::Order);
            self.network.sort(simd, |job, lane| streams[lane].uniform_at(job as u64));
            self.network.arrange(&self.sizes, &mut self.ranked[0]);
            std::mem::swap(&mut self.sizes, &mut self.ranked[0]);
            if jobs.forecast.exists() {
                self.network.arrange(&self.predictions, &mut self.ranked[1]);
                std::mem::swap(&mut self.predictions, &mut self.ranked[1]);
            }
        }
    }

    /// The sum of the predictions' absolute errors.
    #[inline(always)]
    pub fn error<S: Simd>(&self, simd: S) -> f64x8<S> {
        let mut error = f64x8::splat(simd, 0.0);
        for (&size, &predicted) in self.sizes.iter().zip(&*self.predictions) {
            error += (f64x8::load_array(simd, size) - f64x8::load_array(simd, predicted)).abs();
        }
        error
    }
}

#[inline(always)]
fn fill_uniform(rows: &mut [Row], streams: [Stream; LANES]) {
    for (job, row) in (0..).zip(rows) {
        for lane in 0..LANES {
            row[lane] = streams[lane].uniform_at(job);
        }
        // Without this the compiler makes its vectors across the rows, and has to transpose them.
        std::hint::black_box(row);
    }
}

/// Stores as many lanes as there is room for.
#[inline(always)]
pub(super) fn store<S: Simd>(values: f64x8<S>, row: &mut [f64]) {
    match row.first_chunk_mut() {
        Some(whole) => values.store_array(whole),
        None => row.copy_from_slice(&values.to_array()[..row.len()]),
    }
}

#[inline(always)]
pub(super) fn total<S: Simd>(simd: S, rows: &[Row]) -> f64x8<S> {
    let mut sum = f64x8::splat(simd, 0.0);
    for row in rows {
        sum += f64x8::load_array_ref(simd, row);
    }
    sum
}
