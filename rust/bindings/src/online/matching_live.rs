//! Matching rules, and a rule at work on a live stream.

use std::sync::Mutex;

use forehedge_online::game::{from_json, to_json};
use forehedge_online::matching::{self, Phases, Rule, Session, Setting};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use super::offers::Offer;
use crate::arrays::row_major;
use crate::calls::Outcome;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<MatchingRule>()?;
    module.add_class::<MatchingSession>()?;
    module.add_function(wrap_pyfunction!(default_margin, module)?)?;
    module.add_function(wrap_pyfunction!(share_of, module)?)?;
    module.add_function(wrap_pyfunction!(tie_draws, module)?)
}

#[pyfunction]
fn default_margin(prediction: PyReadonlyArray1<f64>) -> Outcome<f64> {
    Ok(matching::default_margin(row_major(&prediction)?))
}

#[pyfunction]
fn share_of(share: f64, count: usize) -> usize {
    forehedge_online::share_of(share, count)
}

#[pyfunction]
fn tie_draws(seed: u64, arrivals: usize, resources: usize) -> Vec<Vec<f64>> {
    let draws_at =
        |position| (0..resources).map(|col| matching::tie_draw(seed, position, col)).collect();
    (0..arrivals).map(draws_at).collect()
}

#[pyclass(frozen)]
pub struct MatchingRule(pub Rule);

#[pymethods]
impl MatchingRule {
    #[staticmethod]
    fn greedy() -> Self {
        Self(Rule::Greedy)
    }

    #[staticmethod]
    fn prices(prices: PyReadonlyArray1<f64>) -> Outcome<Self> {
        Ok(Self(Rule::Prices(row_major(&prices)?.to_vec())))
    }

    #[staticmethod]
    fn learned_prices(warmup: Option<usize>) -> Self {
        Self(Rule::LearnedPrices { warmup })
    }

    #[staticmethod]
    fn ranking(by_weight: bool) -> Self {
        Self(Rule::Ranking { by_weight })
    }

    #[staticmethod]
    fn phases(observe: f64, switch: f64, margin: Option<f64>, by_prediction: bool) -> Self {
        Self(Rule::Phases(Phases { observe, switch, margin, by_prediction }))
    }
}

/// Python serialises the calls; the mutex only makes the boxed policy shareable.
#[pyclass]
struct MatchingSession(Mutex<Session>);

impl MatchingSession {
    fn session(&mut self) -> &mut Session {
        self.0.get_mut().expect("the mutex is never locked")
    }
}

#[pymethods]
impl MatchingSession {
    #[new]
    fn new(
        rule: &MatchingRule,
        capacities: PyReadonlyArray1<u32>,
        arrivals: Option<usize>,
        prediction: Option<PyReadonlyArray1<f64>>,
        seed: u64,
    ) -> Outcome<Self> {
        let prediction = prediction.as_ref().map(row_major).transpose()?;
        let setting = Setting { capacities: row_major(&capacities)?, arrivals, prediction };
        Ok(Self(Mutex::new(Session::start(&rule.0, &setting, seed)?)))
    }

    #[staticmethod]
    fn load(state: &str) -> Outcome<Self> {
        Ok(Self(Mutex::new(Session::resume(from_json(state)?)?)))
    }

    fn save(&mut self) -> String {
        to_json(&self.session().save())
    }

    fn offer(
        &mut self,
        weights: &Bound<'_, PyAny>,
        labels: &Bound<'_, PyAny>,
    ) -> Outcome<Option<usize>> {
        let (offer, session) = (Offer::read("offer", weights, labels)?, self.session());
        Ok(weights.py().detach(|| session.offer(offer.row()))?)
    }

    fn release(&mut self, resource: usize, units: u32) -> Outcome<()> {
        Ok(self.session().release(resource, units)?)
    }

    fn add(&mut self, capacity: u32, price: f64) -> Outcome<()> {
        Ok(self.session().add(capacity, price)?)
    }

    fn remove(&mut self, resource: usize) -> Outcome<()> {
        Ok(self.session().remove(resource)?)
    }

    fn remaining(&mut self) -> Vec<u32> {
        self.session().remaining().to_vec()
    }

    fn prices(&mut self) -> Option<Vec<f64>> {
        self.session().prices().map(<[f64]>::to_vec)
    }

    /// The offers and their total weight.
    fn progress(&mut self) -> (u64, f64) {
        (self.session().offers, self.session().earned)
    }
}
