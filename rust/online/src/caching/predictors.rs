//! Predicting a page's next request from its earlier ones alone.

use std::collections::VecDeque;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::cache::entry;

/// PLECO forgets requests this old, whose weight is below 10⁻¹⁸ of the newest one's.
const MEMORY: usize = 20_000;

/// The weight of a request at each age from 0, and the sum of the weights up to it.
static WEIGHTS: LazyLock<(Vec<f64>, Vec<f64>)> = LazyLock::new(|| {
    let weight = |age: usize| {
        let lag = age as f64 + 1.0;
        libm::pow(lag + 10.0, -1.8) * libm::exp(-lag / 670.0)
    };
    let weights: Vec<f64> = (0..MEMORY).map(weight).collect();
    let running = weights.iter().scan(0.0, |sum, weight| {
        *sum += weight;
        Some(*sum)
    });
    (weights.clone(), running.collect())
});

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Predictor {
    /// A page keeps the share of requests that it has had. Holds each page's count.
    Popu(Vec<u64>),
    /// Recent requests weigh more, by a power law with an exponential cutoff. Holds each page's
    /// recent times.
    Pleco(Vec<VecDeque<u64>>),
}

impl Predictor {
    /// Notes a request for `page` at `time`, from 1, and returns the predicted time of its next.
    pub fn predict(&mut self, page: u32, time: u64) -> f64 {
        match self {
            Self::Popu(counts) => {
                let count = entry(counts, page, 0);
                *count += 1;
                time as f64 + time as f64 / *count as f64
            }
            Self::Pleco(pages) => {
                let ((weights, totals), times) = (&*WEIGHTS, entry(pages, page, VecDeque::new()));
                times.push_back(time);
                while time - times[0] >= MEMORY as u64 {
                    times.pop_front();
                }
                let own: f64 = times.iter().map(|&then| weights[(time - then) as usize]).sum();
                let chance = own / totals[time.min(MEMORY as u64) as usize - 1];
                time as f64 - 1.0 + 1.0 / chance
            }
        }
    }
}
