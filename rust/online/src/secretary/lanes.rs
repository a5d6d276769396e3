//! Many selection trials side by side, for rules that take one value. Same draws, same rules.

use std::array;

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::simd::{self, AlignedRows, dispatch};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop};

use super::problem::{Problem, Values, slot};
use super::rules::{Records, Rule};
use crate::distribution::Distribution;
use crate::game::Pace;

const WIDTH: usize = 32;

/// Beyond this many drawn values a trial, the rows of all lanes no longer fit in cache.
const MOST_DRAWN: usize = 1 << 13;

/// One number for each trial.
type Row = [f64; WIDTH];

pub(super) struct Lanes<'a> {
    problem: &'a Problem,
    rules: Vec<Rule>,
    drawn: AlignedRows<WIDTH>,
    pace: Pace,
}

impl<'a> Lanes<'a> {
    /// None if these trials have to run one by one.
    pub fn new(problem: &'a Problem, rules: &[Rule]) -> Option<Self> {
        let (fits, rows) = match &problem.values {
            Values::Given(_) => (false, 0),
            Values::Shuffled(_) => (rules.iter().all(|rule| matches!(rule, Rule::Records(_))), 0),
            Values::Drawn(distributions, arrivals) => {
                let ties = distributions.iter().any(Distribution::has_atoms);
                let fits = |rule: &Rule| match rule {
                    Rule::Records(_) => !ties,
                    Rule::Thresholds(_) => true,
                    Rule::TopK { .. } => false,
                };
                (*arrivals <= MOST_DRAWN && rules.iter().all(fits), *arrivals)
            }
        };
        (fits && problem.picks == 1).then(|| Self {
            problem,
            rules: rules.to_vec(),
            drawn: AlignedRows::new(rows),
            pace: Pace::default(),
        })
    }

    /// Returns the number of steps that it took.
    #[inline(always)]
    fn run_lanes(&mut self, trials: Trials, figures: &mut [&mut [f64]], start: usize) -> usize {
        let mut store = |figure: usize, row: &Row| match figures[figure][start..].first_chunk_mut()
        {
            Some(whole) => *whole = *row,
            None => figures[figure][start..].copy_from_slice(&row[..trials.count]),
        };
        let (greatest, streams) = match &self.problem.values {
            Values::Drawn(distributions, _) => {
                let streams = streams(trials, Purpose::Instance);
                (draw(distributions, &streams, &mut self.drawn), streams)
            }
            Values::Given(values) | Values::Shuffled(values) => {
                ([values[0]; WIDTH], streams(trials, Purpose::Order))
            }
        };
        let predictions = self.predictions(trials, &greatest);
        let mut steps = self.drawn.len() * self.rules.len();
        for (figure, rule) in self.rules.iter().enumerate() {
            let earned = match (&self.problem.values, rule) {
                (Values::Shuffled(values), Rule::Records(rule)) => {
                    play_records(rule, values, &streams, &predictions, &mut steps)
                }
                // Each arm is compiled for its own kind of rule.
                (_, Rule::Thresholds(_)) => play_drawn(rule, &self.drawn, &predictions),
                (_, Rule::Records(_)) => play_drawn(rule, &self.drawn, &predictions),
                (_, Rule::TopK { .. }) => unreachable!("that runs one by one"),
            };
            store(figure, &earned);
        }
        store(self.rules.len(), &greatest);
        if self.problem.forecast.exists() {
            let errors = array::from_fn(|lane| (predictions[lane] - greatest[lane]).abs());
            store(self.rules.len() + 1, &errors);
        }
        steps
    }

    #[inline(always)]
    fn predictions(&self, trials: Trials, greatest: &Row) -> Row {
        let forecast = &self.problem.forecast;
        let mut predictions = forecast.given.as_ref().map_or(*greatest, |given| [given[0]; WIDTH]);
        if let Some(noise) = forecast.noise {
            let streams = streams(trials, Purpose::Prediction);
            let source = predictions;
            for lane in 0..WIDTH {
                predictions[lane] = streams[lane].uniform_at(0);
            }
            noise.disturb_all(&mut predictions, &source, |lane| greatest[lane]);
        }
        predictions
    }
}

#[inline(always)]
fn streams(trials: Trials, purpose: Purpose) -> [Stream; WIDTH] {
    let mut streams = [Stream::from_key(0); WIDTH];
    for (lane, stream) in streams.iter_mut().enumerate() {
        *stream = Stream::new(trials.seed, trials.nth(lane), purpose);
    }
    streams
}

/// Fills `rows` and returns the greatest value of each trial.
#[inline(always)]
fn draw(distributions: &[Distribution], streams: &[Stream; WIDTH], rows: &mut [Row]) -> Row {
    let mut greatest = [0.0; WIDTH];
    for (at, row) in rows.iter_mut().enumerate() {
        let distribution = distributions.get(at).unwrap_or(&distributions[0]);
        for lane in 0..WIDTH {
            row[lane] = streams[lane].uniform_at(at as u64);
        }
        distribution.transform(row);
        for lane in 0..WIDTH {
            greatest[lane] = if row[lane] > greatest[lane] { row[lane] } else { greatest[lane] };
        }
    }
    greatest
}

#[inline(always)]
fn play_drawn(rule: &Rule, rows: &[Row], predictions: &Row) -> Row {
    // Values are at least 0, so −1 stands for none.
    let (mut earned, mut best) = ([-1.0; WIDTH], [-1.0; WIDTH]);
    for (position, row) in rows.iter().enumerate() {
        let bar = rule.bar(position);
        for lane in 0..WIDTH {
            let (value, is_record) = (row[lane], row[lane] > best[lane]);
            let takes = bar.is_cleared_by(value, is_record, predictions[lane]);
            earned[lane] = if takes & (earned[lane] < 0.0) { value } else { earned[lane] };
            best[lane] = if is_record { value } else { best[lane] };
        }
    }
    earned.map(|value| value.max(0.0))
}

/// Meets the records from the last to the first, so the one that is kept is the first to qualify.
///
/// All positions before the earliest so far are still free and in order, so a slot there is the
/// position itself, and its value is a record. Once one lands among the skipped, the rest are too.
#[inline(always)]
fn play_records(
    rule: &Records,
    values: &[f64],
    orders: &[Stream; WIDTH],
    predictions: &Row,
    steps: &mut usize,
) -> Row {
    let (mut earned, mut earliest) = ([0.0; WIDTH], [f64::INFINITY; WIDTH]);
    for (rank, &value) in values.iter().enumerate() {
        let (left, mut undecided) = ((values.len() - rank) as f64, 0u64);
        for lane in 0..WIDTH {
            let position = slot(orders[lane], rank, left);
            let is_record = position < earliest[lane];
            let takes = is_record & rule.takes_record(position, value, predictions[lane]);
            earned[lane] = if takes { value } else { earned[lane] };
            earliest[lane] = if is_record { position } else { earliest[lane] };
            undecided |= u64::from(earliest[lane] > rule.skipped);
        }
        *steps += 1;
        if undecided == 0 {
            break;
        }
    }
    earned
}

impl Worker for Lanes<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        dispatch!(simd::level(), _ => {
            for start in (0..trials.count).step_by(WIDTH) {
                let steps = self.run_lanes(trials.part(start, WIDTH), figures, start);
                self.pace.advance(steps + 1, stop)?;
            }
            Ok(())
        })
    }

    fn width(&self) -> usize {
        WIDTH
    }
}
