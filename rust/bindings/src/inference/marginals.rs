//! Marginals cross to Python as bytes, and become floats only for the variables that are read.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyTuple};

const SIZE: usize = size_of::<f64>();

pub fn packed<'py>(py: Python<'py>, marginals: &[f64]) -> PyResult<Bound<'py, PyBytes>> {
    PyBytes::new_with(py, SIZE * marginals.len(), |bytes| {
        for (slot, probability) in bytes.as_chunks_mut().0.iter_mut().zip(marginals) {
            *slot = probability.to_le_bytes();
        }
        Ok(())
    })
}

/// The probability of each of `states`, the first of which is number `start` in `packed`.
#[pyfunction]
pub fn by_state<'py>(
    states: &Bound<'py, PyTuple>,
    packed: &[u8],
    start: usize,
) -> PyResult<Bound<'py, PyDict>> {
    let probabilities = PyDict::new(states.py());
    for (state, &bytes) in
        states.iter_borrowed().zip(packed.as_chunks::<SIZE>().0.iter().skip(start))
    {
        probabilities.set_item(state, f64::from_le_bytes(bytes))?;
    }
    Ok(probabilities)
}
