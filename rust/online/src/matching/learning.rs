//! Learning prices from arrivals already seen.
//!
//! The hindsight prices of a little history fit its accidents, and then lose to Greedy. So they
//! are shrunk towards 0 by the factor that does best on arrivals they were not fitted to, and are
//! dropped altogether unless that gain stands clear of its own noise.

use forehedge_assignment::Row;
use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::{Result, Stop, require};

use super::choice::{Score, best_edge};
use super::hindsight::Hindsight;
use super::stock::Stock;
use super::weights::Weights;

const SHRINK_FACTORS: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// Runs of each factor on held-out arrivals, in different orders: at least this many in all.
const VALIDATION_RUNS: usize = 6;

/// A sample is repeated at most this often to stand for a longer horizon. Capacities shrink instead.
const MOST_REPEATS: usize = 16;

#[derive(Clone, Debug)]
pub struct Learned {
    pub prices: Vec<f64>,
    /// The factor that the fitted prices were multiplied by.
    pub shrink: f64,
}

/// Some rows of a table, perhaps repeated, with the capacities that they compete for.
struct Scenario<'a> {
    weights: &'a Weights,
    rows: Vec<usize>,
    capacities: Vec<u32>,
}

impl<'a> Scenario<'a> {
    /// Repeats `rows` to stand for `horizon` arrivals.
    fn stretched(weights: &'a Weights, rows: &[usize], capacities: &[u32], horizon: usize) -> Self {
        let length = horizon.min(rows.len() * MOST_REPEATS);
        let share = length as f64 / horizon.max(1) as f64;
        Self {
            weights,
            rows: rows.iter().copied().cycle().take(length).collect(),
            capacities: capacities
                .iter()
                .map(|&units| (f64::from(units) * share).ceil() as u32)
                .collect(),
        }
    }

    fn row(&self, position: usize) -> Row<'a> {
        self.weights.row(self.rows[position])
    }

    fn hindsight_prices(&self, stop: &Stop) -> Result<Vec<f64>> {
        let rows = (0..self.rows.len()).map(|at| self.row(at));
        Hindsight::default().solve(rows, &self.capacities, stop)?.prices(|at| self.row(at), stop)
    }

    /// What each shrink factor earns on one random order.
    fn earnings(&self, prices: &[f64], stream: &mut Stream) -> [f64; SHRINK_FACTORS.len()] {
        let mut order = self.rows.clone();
        stream.shuffle(&mut order);
        let mut stock = Stock::default();
        SHRINK_FACTORS.map(|factor| {
            let shrunk = scaled(prices, factor);
            stock.reset(&self.capacities);
            let earned = order.iter().map(|&row| self.weights.row(row)).filter_map(|weights| {
                let resource = best_edge(weights, &shrunk, Score::Surplus, &stock)?;
                stock.take(resource);
                weights.get(resource)
            });
            earned.sum()
        })
    }
}

fn scaled(prices: &[f64], factor: f64) -> Vec<f64> {
    prices.iter().map(|price| price * factor).collect()
}

/// Prices for a future instance that is like the past ones: (weights, capacities) each.
/// `horizon` is its number of arrivals, if that differs from theirs.
pub fn learn_prices(
    past: &[(&Weights, &[u32])],
    horizon: Option<usize>,
    stop: &Stop,
) -> Result<Learned> {
    require!(!past.is_empty(), "there are no past instances to learn from");
    let resources = past[0].1.len();
    let alike = |&(weights, units): &(&Weights, &[u32])| {
        weights.resources() == resources && units.len() == resources
    };
    require!(past.iter().all(alike), "past instances must have the same resources");
    if let [(weights, capacities)] = past {
        return learn_from_sample(weights, capacities, horizon.unwrap_or(weights.arrivals()), stop);
    }
    let scenarios: Vec<Scenario> = past
        .iter()
        .map(|&(weights, capacities)| {
            let rows = shuffled_rows(weights);
            Scenario::stretched(weights, &rows, capacities, horizon.unwrap_or(rows.len()))
        })
        .collect();
    learn_from_scenarios(&scenarios, stop)
}

/// Prices for `horizon` arrivals like those in `sample`. Its two halves validate each other.
pub(super) fn learn_from_sample(
    sample: &Weights,
    capacities: &[u32],
    horizon: usize,
    stop: &Stop,
) -> Result<Learned> {
    let rows = shuffled_rows(sample);
    let halves: [&[usize]; 2] = rows.split_at(rows.len() / 2).into();
    learn_from_scenarios(
        &halves.map(|half| Scenario::stretched(sample, half, capacities, horizon)),
        stop,
    )
}

fn shuffled_rows(weights: &Weights) -> Vec<usize> {
    let mut rows: Vec<usize> = (0..weights.arrivals()).collect();
    Stream::new(0, 0, Purpose::Learning).shuffle(&mut rows);
    rows
}

/// Averages the scenarios' hindsight prices. Each in turn validates the average of the others.
fn learn_from_scenarios(scenarios: &[Scenario], stop: &Stop) -> Result<Learned> {
    let fitted = scenarios
        .iter()
        .map(|scenario| scenario.hindsight_prices(stop))
        .collect::<Result<Vec<_>>>()?;
    let sum: Vec<f64> =
        (0..fitted[0].len()).map(|col| fitted.iter().map(|prices| prices[col]).sum()).collect();
    let count = scenarios.len() as f64;

    let mut stream = Stream::new(0, 1, Purpose::Learning);
    let mut runs = Vec::new();
    for (scenario, own) in scenarios.iter().zip(&fitted) {
        let others: Vec<f64> =
            sum.iter().zip(own).map(|(sum, own)| (sum - own) / (count - 1.0)).collect();
        for _ in 0..VALIDATION_RUNS.div_ceil(scenarios.len()) {
            stop.check()?;
            runs.push(scenario.earnings(&others, &mut stream));
        }
    }
    let mut best = (0.0, 0.0);
    for (index, &factor) in SHRINK_FACTORS.iter().enumerate().skip(1) {
        let gain =
            cautious_mean(runs.iter().map(|earnings| earnings[index] - earnings[0]).collect());
        if gain > best.1 {
            best = (factor, gain);
        }
    }
    Ok(Learned { prices: scaled(&sum, best.0 / count), shrink: best.0 })
}

/// The mean less two standard errors.
fn cautious_mean(values: Vec<f64>) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean) * (value - mean)).sum();
    mean - 2.0 * (squares / (count - 1.0) / count).sqrt()
}
