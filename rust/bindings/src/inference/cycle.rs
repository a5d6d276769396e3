//! A random order in constant memory.

use forehedge_runtime::{cycle, require};
use numpy::PyReadwriteArray1;
use pyo3::prelude::*;

use crate::calls::{Outcome, interruptible};

#[pyclass(frozen, module = "forehedge._core.inference")]
pub struct Cycle {
    cycle: cycle::Cycle,
    len: u128,
}

#[pymethods]
impl Cycle {
    #[new]
    fn new(len: u128, seed: u64) -> Self {
        Self { cycle: cycle::Cycle::new(len, seed), len }
    }

    fn at(&self, position: u128) -> Outcome<u128> {
        require!(position < self.len, "the cycle has no position {position}");
        Ok(self.cycle.at(position))
    }

    /// Replaces each position by its element. The cycle may have at most 2^64.
    fn replace_by_elements(
        &self,
        py: Python<'_>,
        mut positions: PyReadwriteArray1<'_, u64>,
    ) -> Outcome<()> {
        let positions = positions.as_slice_mut().map_err(PyErr::from)?;
        require!(self.len <= 1 << 64, "the elements of this cycle do not fit in 64 bits");
        interruptible(py, |stop| {
            for chunk in positions.chunks_mut(1 << 14) {
                stop.check()?;
                let last = chunk.iter().copied().max().unwrap_or(0);
                require!(u128::from(last) < self.len, "the cycle has no position {last}");
                self.cycle.replace_by_elements(chunk);
            }
            Ok(())
        })
    }
}
