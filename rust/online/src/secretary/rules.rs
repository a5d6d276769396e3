//! The rules, and one of them at work on a stream. Positions count from 0.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use forehedge_runtime::random::Stream;
use forehedge_runtime::{Result, require};
use serde::{Deserialize, Serialize};

/// Skips some values; up to `switched` takes a record above a threshold; then takes any record.
/// With `skipped == switched` this is the classical rule (Antoniadis, Gouleakis, Kleer and Kolev).
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Records {
    pub skipped: f64,
    pub switched: f64,
    /// The threshold is `factor` · prediction − `margin`.
    pub factor: f64,
    pub margin: f64,
}

impl Records {
    #[inline(always)]
    pub fn takes_record(&self, position: f64, value: f64, prediction: f64) -> bool {
        let is_high = value > self.factor * prediction - self.margin;
        (position >= self.skipped) & (is_high | (position >= self.switched))
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Records(Records),
    /// Keeps the best `picks` so far. Takes a value that pushes out one of the skipped.
    TopK {
        picks: usize,
        skipped: usize,
    },
    /// Takes the first value that reaches the threshold of its position.
    Thresholds(Vec<f64>),
}

/// What a value has to be at one position, for the rules that take one.
#[derive(Clone, Copy)]
pub enum Bar {
    Record { rule: Records, position: f64 },
    Threshold(f64),
}

impl Bar {
    #[inline(always)]
    pub fn is_cleared_by(self, value: f64, is_record: bool, prediction: f64) -> bool {
        match self {
            Bar::Record { rule, position } => {
                is_record & rule.takes_record(position, value, prediction)
            }
            Bar::Threshold(threshold) => value >= threshold,
        }
    }
}

impl Rule {
    #[inline(always)]
    pub fn bar(&self, position: usize) -> Bar {
        match self {
            &Rule::Records(rule) => Bar::Record { rule, position: position as f64 },
            Rule::Thresholds(thresholds) => Bar::Threshold(thresholds[position]),
            Rule::TopK { .. } => Bar::Threshold(f64::INFINITY),
        }
    }
}

/// The bits of a value, which order as it does since it is at least 0, and the key for ties.
type Standing = (u64, u64);

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Session {
    rule: Rule,
    arrivals: usize,
    prediction: f64,
    seed: u64,
    #[serde(default)]
    pub offers: usize,
    #[serde(default)]
    pub taken: usize,
    #[serde(default)]
    pub earned: f64,
    #[serde(default)]
    best: Option<Standing>,
    /// The best so far, each with whether it was skipped.
    #[serde(default)]
    leaders: BinaryHeap<Reverse<(Standing, bool)>>,
}

impl Session {
    pub(super) fn new(rule: Rule, arrivals: usize) -> Self {
        let leaders = BinaryHeap::new();
        let (offers, taken, earned, best) = (0, 0, 0.0, None);
        Self { rule, arrivals, prediction: 0.0, seed: 0, offers, taken, earned, best, leaders }
    }

    /// Starts afresh, offers all `values`, and returns what was earned.
    pub(super) fn play(&mut self, values: &[f64], keys: &[u64], prediction: f64) -> f64 {
        (self.prediction, self.offers, self.taken, self.earned) = (prediction, 0, 0, 0.0);
        self.best = None;
        self.leaders.clear();
        let picks = if let Rule::TopK { picks, .. } = self.rule { picks } else { 1 };
        for (&value, &key) in values.iter().zip(keys) {
            if self.decide(value, key) && self.taken == picks {
                break;
            }
        }
        self.earned
    }

    /// Of equal values, the one with the greater `key` counts as greater. By default it is drawn.
    pub fn offer(&mut self, value: f64, key: Option<u64>) -> Result<bool> {
        require!(
            self.offers < self.arrivals,
            "this session was started for {} arrivals and has seen them all; start another",
            self.arrivals
        );
        let drawn = Stream::from_key(self.seed).bits_at(self.offers as u64);
        Ok(self.decide(value, key.unwrap_or(drawn)))
    }

    #[inline(always)]
    fn decide(&mut self, value: f64, key: u64) -> bool {
        let standing = (value.abs().to_bits(), key);
        let takes = if let Rule::TopK { picks, skipped } = self.rule {
            let is_skipped = self.offers < skipped;
            self.pushes_out_skipped(standing, is_skipped, picks) && !is_skipped
        } else {
            let is_record = Some(standing) > self.best;
            if is_record {
                self.best = Some(standing);
            }
            self.taken == 0
                && self.rule.bar(self.offers).is_cleared_by(value, is_record, self.prediction)
        };
        self.offers += 1;
        if takes {
            self.taken += 1;
            self.earned += value;
        }
        takes
    }

    /// Enters a value among the leaders if it belongs there. An empty place counts as skipped.
    #[inline(always)]
    fn pushes_out_skipped(&mut self, standing: Standing, is_skipped: bool, picks: usize) -> bool {
        if self.leaders.len() < picks {
            self.leaders.push(Reverse((standing, is_skipped)));
            return true;
        }
        match self.leaders.peek_mut() {
            Some(mut last) if standing > last.0.0 => {
                std::mem::replace(&mut last.0, (standing, is_skipped)).1
            }
            _ => false,
        }
    }
}
