//! `forehedge._core.inference`. Variables and states go by their numbers here.

mod anytime;
mod codes;
mod cycle;
mod given;
mod marginals;
mod network;
mod watching;

use forehedge_inference::{formats, model};
use pyo3::prelude::*;

use crate::calls::Outcome;
use network::Network;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_ENTRIES", model::MAX_ENTRIES)?;
    module.add("MAX_FILE_BYTES", formats::MAX_FILE_BYTES)?;
    module.add("MAX_SCOPE", model::MAX_SCOPE)?;
    module.add("STATE_BITS", given::STATE_BITS)?;
    module.add_class::<Network>()?;
    module.add_class::<given::Given>()?;
    module.add_class::<anytime::Session>()?;
    module.add_class::<anytime::Snapshot>()?;
    module.add_class::<cycle::Cycle>()?;
    module.add_function(wrap_pyfunction!(codes::factorize, module)?)?;
    module.add_function(wrap_pyfunction!(given::look_up, module)?)?;
    module.add_function(wrap_pyfunction!(codes::split_records, module)?)?;
    module.add_function(wrap_pyfunction!(marginals::by_state, module)?)?;
    module.add_function(wrap_pyfunction!(read, module)?)?;
    module.add_function(wrap_pyfunction!(read_evidence, module)?)
}

#[pyfunction]
fn read(py: Python<'_>, content: &[u8], file: &str, normalize: bool) -> Outcome<Network> {
    let (model, labels) = py.detach(|| formats::read(content, file, normalize))?;
    Ok(Network::from_model(model, labels))
}

#[pyfunction]
fn read_evidence(content: &[u8], file: &str) -> Outcome<Vec<(usize, usize)>> {
    Ok(formats::read_evidence(content, file)?)
}
