//! Live sessions of every problem but matching. Python checks each offer and serialises the calls.

use forehedge_assignment::Row;
use forehedge_online::forest::Edge;
use forehedge_online::game::{from_json, to_json};
use forehedge_online::matching::MAX_WEIGHT;
use forehedge_online::{budgets, caching, forest, rental, scheduling, secretary};
use forehedge_runtime::require;
use pyo3::prelude::*;

use super::games::price_solver;
use super::offers::Offer;
use crate::calls::{Outcome, interruptible};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<BudgetsSession>()?;
    module.add_class::<CachingSession>()?;
    module.add_class::<ForestSession>()?;
    module.add_class::<MakespanSession>()?;
    module.add_class::<RoundRobinSession>()?;
    module.add_class::<SecretarySession>()?;
    module.add_function(wrap_pyfunction!(buying_day, module)?)?;
    module.add_function(wrap_pyfunction!(cheapest_day, module)?)?;
    module.add_function(wrap_pyfunction!(confident_day, module)?)
}

/// A class around an engine's session, with its own methods and those that save and load it.
macro_rules! session {
    ($name:ident($engine:ty) { $($methods:tt)* }) => {
        #[pyclass]
        struct $name($engine);

        #[pymethods]
        impl $name {
            #[staticmethod]
            fn load(state: &str) -> Outcome<Self> {
                Ok(Self(from_json(state)?))
            }

            fn save(&self) -> String {
                to_json(&self.0)
            }

            $($methods)*
        }
    };
}

session!(SecretarySession(secretary::Session) {
    fn offer(&mut self, value: f64, key: Option<u64>) -> Outcome<bool> {
        Ok(self.0.offer(value, key)?)
    }

    /// The offers, the number taken, and their total.
    fn progress(&self) -> (usize, usize, f64) {
        (self.0.offers, self.0.taken, self.0.earned)
    }
});

session!(ForestSession(forest::Session) {
    fn offer(&mut self, first: u32, second: u32, weight: f64) -> Outcome<bool> {
        Ok(self.0.offer(Edge { ends: [first, second], weight })?)
    }

    fn progress(&self) -> (usize, usize, f64) {
        self.0.progress()
    }
});

session!(BudgetsSession(budgets::Session) {
    #[new]
    fn new(start: &str) -> Outcome<Self> {
        let mut session: budgets::Session = from_json(start)?;
        session.begin();
        Ok(Self(session))
    }

    fn offer(
        &mut self,
        bids: &Bound<'_, PyAny>,
        labels: &Bound<'_, PyAny>,
        advice: Option<u32>,
        solve: Py<PyAny>,
    ) -> Outcome<Option<u32>> {
        let (offer, advertisers) = (Offer::read("bids", bids, labels)?, self.0.remaining.len());
        if let Row::Dense(row) = offer.row() {
            let count = row.len();
            require!(count == advertisers, "there are {count} bids for {advertisers} advertisers");
        }
        let mut bids = Vec::with_capacity(offer.row().values().len());
        for (advertiser, bid) in offer.row().entries().filter(|entry| entry.1 != 0.0) {
            require!(
                (0.0..=MAX_WEIGHT).contains(&bid),
                "a bid must be a finite number from 0 to {MAX_WEIGHT:e}, not {bid:?}"
            );
            bids.push((advertiser as u32, bid));
        }
        Ok(self.0.offer(&bids, advice, &*price_solver(solve))?)
    }

    fn top_up(&mut self, advertiser: usize, amount: f64) -> Outcome<()> {
        Ok(self.0.top_up(advertiser, amount)?)
    }

    fn remaining(&self) -> Vec<f64> {
        self.0.remaining.clone()
    }

    fn prices(&self) -> Option<Vec<f64>> {
        self.0.prices.clone()
    }

    /// The offers and the revenue.
    fn progress(&self) -> (usize, f64) {
        (self.0.offers, self.0.earned)
    }
});

session!(MakespanSession(scheduling::Session) {
    #[new]
    fn new(py: Python<'_>, start: &str) -> Outcome<Self> {
        let start = from_json(start)?;
        Ok(Self(interruptible(py, |stop| scheduling::Session::start(&start, stop))?))
    }

    fn offer(&mut self, machine: usize) -> Option<u32> {
        self.0.offer(machine)
    }

    fn place(&mut self, size: f64) -> u32 {
        self.0.placer.place(size)
    }
});

session!(RoundRobinSession(scheduling::RoundRobin) {
    #[new]
    fn new(trust: f64, predictions: Vec<f64>) -> Self {
        Self(scheduling::RoundRobin::start(trust, &predictions))
    }

    fn offer(&mut self, finished: Option<usize>) -> Outcome<Option<(usize, f64, f64)>> {
        Ok(self.0.offer(finished)?)
    }

    fn are_finished(&self) -> Vec<bool> {
        self.0.are_finished().to_vec()
    }
});

session!(CachingSession(caching::Session) {
    #[new]
    fn new(start: &str) -> Outcome<Self> {
        Ok(Self(caching::Session::start(from_json(start)?)))
    }

    fn offer(&mut self, page: u32, prediction: Option<f64>) -> Option<u32> {
        self.0.offer(page, prediction)
    }

    fn pages(&self) -> Vec<u32> {
        self.0.pages().to_vec()
    }

    /// The requests and the misses.
    fn progress(&self) -> (u64, u64) {
        (self.0.offers, self.0.misses())
    }
});

#[pyfunction]
fn buying_day(rule: &str, price: f64, prediction: f64, seed: u64) -> Outcome<f64> {
    Ok(rental::buying_day(from_json(rule)?, price, prediction, seed))
}

#[pyfunction]
fn cheapest_day(price: f64, days: Vec<f64>, weights: Vec<f64>, earliest: f64, latest: f64) -> f64 {
    rental::cheapest_day(price, &days, &weights, earliest, latest)
}

#[pyfunction]
fn confident_day(price: f64, confidence: f64) -> f64 {
    rental::confident_day(price, confidence)
}
