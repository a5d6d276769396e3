//! What a query is told: observed states, likelihoods and interventions, all by their numbers.

use forehedge_inference::evidence::Evidence;
use pyo3::prelude::*;
use pyo3::types::PyDict;

type States = Vec<(usize, u32)>;
type Likelihoods = Vec<(usize, Vec<f64>)>;

#[pyclass(frozen, module = "forehedge._core.inference")]
pub struct Given(pub Evidence);

/// A number that holds a variable above this many bits, and its state below.
pub const STATE_BITS: u32 = 32;

#[pymethods]
impl Given {
    #[new]
    fn new(observed: States, likelihoods: Likelihoods, forced: States) -> Self {
        Self(Evidence { observed, likelihoods, forced })
    }

    fn __getnewargs__(&self) -> (&States, &Likelihoods, &States) {
        (&self.0.observed, &self.0.likelihoods, &self.0.forced)
    }

    /// The variables that are observed or set, with their states.
    fn fixed(&self) -> States {
        self.0.given().copied().collect()
    }
}

/// Observes `codes[name][state]` for each item of `evidence`, or raises what that would.
#[pyfunction]
pub fn look_up(codes: &Bound<'_, PyAny>, evidence: &Bound<'_, PyDict>) -> PyResult<Given> {
    let mut observed = Vec::with_capacity(evidence.len());
    for (name, state) in evidence {
        let code: i64 = codes.get_item(name)?.get_item(state)?.extract()?;
        observed.push(((code >> STATE_BITS) as usize, code as u32));
    }
    Ok(Given(Evidence { observed, ..Evidence::default() }))
}
