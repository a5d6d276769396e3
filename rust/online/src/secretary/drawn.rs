//! Many trials of drawn values side by side, for rules that take one.

use std::array;

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::simd::{self, *};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop};

use super::problem::{Problem, Values};
use super::rules::Rule;
use crate::distribution::Distribution;
use crate::game::Pace;

const VECTORS: usize = 4;
const WIDTH: usize = VECTORS * LANES;

/// Beyond this many drawn values a trial, the rows of all lanes no longer fit in cache.
const MOST_DRAWN: usize = 1 << 13;

/// One number for each trial.
type Row = [f64; WIDTH];

pub(super) struct Drawn<'a> {
    problem: &'a Problem,
    distributions: &'a [Distribution],
    rules: Vec<Rule>,
    rows: AlignedRows<WIDTH>,
    pace: Pace,
}

impl<'a> Drawn<'a> {
    /// None if the problem or a rule is of another kind, or there are too many values.
    pub fn new(problem: &'a Problem, rules: &[Rule]) -> Option<Self> {
        let Values::Drawn(distributions, arrivals) = &problem.values else { return None };
        let has_ties = distributions.iter().any(Distribution::has_atoms);
        let fits = |rule: &Rule| match rule {
            Rule::Records(_) => !has_ties,
            Rule::Thresholds(_) => true,
            Rule::TopK { .. } => false,
        };
        (problem.picks == 1 && *arrivals <= MOST_DRAWN && rules.iter().all(fits)).then(|| Self {
            problem,
            distributions,
            rules: rules.to_vec(),
            rows: AlignedRows::new(*arrivals),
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
        let mut store = |figure: usize, row: &Row| match figures[figure][start..].first_chunk_mut()
        {
            Some(whole) => *whole = *row,
            None => figures[figure][start..].copy_from_slice(&row[..trials.count]),
        };
        let greatest = draw(simd, self.distributions, &streams(trials), &mut self.rows);
        let (forecast, mut predictions) = (&self.problem.forecast, [0.0; WIDTH]);
        forecast.predict_each(trials, &greatest, |lane| greatest[lane], &mut predictions);
        for (figure, rule) in self.rules.iter().enumerate() {
            // Each arm is compiled for its own kind of rule.
            let earned = match rule {
                Rule::Thresholds(_) => play(simd, rule, &self.rows, &predictions),
                Rule::Records(_) => play(simd, rule, &self.rows, &predictions),
                Rule::TopK { .. } => unreachable!("that runs one by one"),
            };
            store(figure, &earned);
        }
        store(self.rules.len(), &greatest);
        if forecast.exists() {
            let errors = array::from_fn(|lane| (predictions[lane] - greatest[lane]).abs());
            store(self.rules.len() + 1, &errors);
        }
    }
}

#[inline(always)]
fn streams(trials: Trials) -> [Stream; WIDTH] {
    let mut streams = [Stream::from_key(0); WIDTH];
    for (lane, stream) in streams.iter_mut().enumerate() {
        *stream = Stream::new(trials.seed, trials.nth(lane), Purpose::Instance);
    }
    streams
}

/// Fills `rows` and returns the greatest value of each trial.
#[inline(always)]
fn draw<S: Simd>(
    simd: S,
    distributions: &[Distribution],
    streams: &[Stream; WIDTH],
    rows: &mut [Row],
) -> Row {
    for (at, row) in (0..).zip(&mut *rows) {
        for lane in 0..WIDTH {
            row[lane] = streams[lane].uniform_at(at);
        }
        // Without this the compiler makes its vectors across the rows, and has to transpose them.
        std::hint::black_box(row);
    }
    Distribution::transform_rows(distributions, rows.as_flattened_mut());
    let mut greatest = [f64x8::splat(simd, 0.0); VECTORS];
    for row in &*rows {
        for (greatest, values) in greatest.iter_mut().zip(row.as_chunks().0) {
            *greatest = greatest.max(f64x8::load_array_ref(simd, values));
        }
    }
    joined(greatest)
}

#[inline(always)]
fn joined<S: Simd>(vectors: [f64x8<S>; VECTORS]) -> Row {
    let mut row = [0.0; WIDTH];
    for (vector, part) in vectors.into_iter().zip(row.as_chunks_mut().0) {
        vector.store_array(part);
    }
    row
}

#[inline(always)]
fn play<S: Simd>(simd: S, rule: &Rule, rows: &[Row], predictions: &Row) -> Row {
    // Values are at least 0, so −1 stands for none.
    let (none, zero) = (f64x8::splat(simd, -1.0), f64x8::splat(simd, 0.0));
    let (mut earned, mut best) = ([none; VECTORS], [none; VECTORS]);
    for (position, row) in rows.iter().enumerate() {
        let bar = rule.bar(position);
        for part in 0..VECTORS {
            let values = f64x8::load_array_ref(simd, &row.as_chunks().0[part]);
            let taken = f64x8::from_fn(simd, |lane| {
                let (value, predicted) = (values[lane], predictions[part * LANES + lane]);
                if bar.is_cleared_by(value, value > best[part][lane], predicted) {
                    value
                } else {
                    -1.0
                }
            });
            earned[part] = earned[part].simd_lt(zero).select(taken, earned[part]);
            best[part] = best[part].max(values);
        }
    }
    joined(array::from_fn(|part| earned[part].max(zero)))
}

impl Worker for Drawn<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        dispatch!(simd::level(), simd => {
            for start in (0..trials.count).step_by(WIDTH) {
                self.run_lanes(simd, trials.part(start, WIDTH), figures, start);
                self.pace.advance(self.rows.len() * (1 + self.rules.len()), stop)?;
            }
            Ok(())
        })
    }

    fn width(&self) -> usize {
        WIDTH
    }
}
