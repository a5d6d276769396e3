//! Small trials of the sum of completion times, one in each SIMD lane. A scan over the jobs stands
//! in for the two rankings of a single trial.

use forehedge_runtime::simd::{self, *};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop};

use super::completion::Moment;
use super::jobs::Jobs;
use super::network::Row;
use super::round_robin::Rates;
use super::rows::{JobRows, store};
use crate::game::Pace;

/// The scans take time that grows as the square of the jobs.
const MOST_JOBS: usize = 128;

/// The size of a job that has finished.
const FINISHED: f64 = f64::INFINITY;

pub(super) struct Lanes<'a> {
    jobs: &'a Jobs,
    trusts: Vec<f64>,
    rows: JobRows,
    pace: Pace,
}

impl<'a> Lanes<'a> {
    /// None if these trials have to run one by one.
    pub fn new(jobs: &'a Jobs, trusts: &[f64]) -> Option<Self> {
        (jobs.count() <= MOST_JOBS).then(|| Self {
            jobs,
            trusts: trusts.to_vec(),
            rows: JobRows::new(jobs.count()),
            pace: Pace::default(),
        })
    }

    #[inline(always)]
    fn run_lanes<S: Simd>(
        &mut self,
        simd: S,
        trials: Trials,
        figures: &mut [&mut [f64]],
        start: usize,
    ) {
        let rules = self.trusts.len();
        self.rows.draw(simd, self.jobs, trials);
        if self.jobs.forecast.exists() {
            store(self.rows.error(simd), &mut figures[rules + 1][start..]);
        }
        let JobRows { sizes, predictions, ranked: [left, _], network } = &mut self.rows;
        // Without predictions they are all 0, as is the trust, and any job may be the favourite.
        let predictions = &**predictions;
        network.sort(simd, |job, lane| -predictions[job][lane]);
        for (&trust, row) in self.trusts.iter().zip(&mut *figures) {
            network.arrange(sizes, left);
            store(total_time(simd, left, trust), &mut row[start..]);
        }
        network.sort_values(simd, sizes);
        let (mut now, mut total) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for &size in &**sizes {
            now += f64x8::load_array(simd, size);
            total += now;
        }
        store(total, &mut figures[rules][start..]);
    }
}

impl Worker for Lanes<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        dispatch!(simd::level(), simd => {
            for start in (0..trials.count).step_by(LANES) {
                self.run_lanes(simd, trials.part(start, LANES), figures, start);
                self.pace.advance(self.jobs.count().pow(2) * (1 + self.trusts.len()), stop)?;
            }
            Ok(())
        })
    }

    fn width(&self) -> usize {
        LANES
    }
}

/// The sum of completion times. `sizes` are by increasing prediction, and are used up.
#[inline(always)]
fn total_time<S: Simd>(simd: S, sizes: &mut [Row], trust: f64) -> f64x8<S> {
    let [mut now, mut common, mut extra, mut total] = [[0.0; LANES]; 4];
    let mut finished = [u64::MAX; LANES];
    for unfinished in (1..=sizes.len()).rev() {
        let [favourite, shortest] = leaders(simd, sizes, u64x8::load_array(simd, finished));
        let rates = Rates::new(trust, unfinished);
        for lane in 0..LANES {
            let moment = Moment { now: now[lane], common: common[lane], extra: extra[lane] };
            let (own, other) = (favourite.job[lane], shortest.job[lane]);
            let (next, is_other) =
                moment.next([favourite.size[lane], shortest.size[lane]], own != other, rates);
            (now[lane], common[lane], extra[lane]) = (next.now, next.common, next.extra);
            total[lane] += next.now;
            finished[lane] = if is_other { other } else { own };
        }
    }
    f64x8::load_array(simd, total)
}

#[derive(Clone, Copy)]
struct Leader<S: Simd> {
    job: u64x8<S>,
    size: f64x8<S>,
}

/// Strikes out the job that has just `finished`, and finds the first and the shortest of the rest.
#[inline(always)]
fn leaders<S: Simd>(simd: S, sizes: &mut [Row], finished: u64x8<S>) -> [Leader<S>; 2] {
    let (mut job, none) = (u64x8::splat(simd, sizes.len() as u64), f64x8::splat(simd, FINISHED));
    let [mut first, mut shortest] = [Leader { job, size: none }; 2];
    for row in sizes.iter_mut().rev() {
        job -= 1;
        let size = job.simd_eq(finished).select(none, f64x8::load_array_ref(simd, row));
        *row = size.to_array();
        let (is_left, is_shorter) = (size.simd_lt(none), size.simd_le(shortest.size));
        first =
            Leader { job: is_left.select(job, first.job), size: is_left.select(size, first.size) };
        shortest =
            Leader { job: is_shorter.select(job, shortest.job), size: size.min(shortest.size) };
    }
    [first, shortest]
}
