//! `forehedge._core.runtime`.

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::tally::{self, Layout};
use forehedge_runtime::{Error, require, simd, threads};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::row_major;
use crate::calls::Outcome;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Tally>()?;
    module.add_function(wrap_pyfunction!(instance_seed, module)?)?;
    module.add_function(wrap_pyfunction!(uniform_draws, module)?)?;
    module.add_function(wrap_pyfunction!(thread_count, module)?)?;
    module.add_function(wrap_pyfunction!(simd_levels, module)?)?;
    module.add_function(wrap_pyfunction!(choose_simd_level, module)?)
}

#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    simd::available()
}

#[pyfunction]
fn choose_simd_level(name: &str) -> Outcome<()> {
    Ok(simd::choose(name)?)
}

#[pyfunction]
fn thread_count(requested: Option<usize>) -> Outcome<usize> {
    Ok(threads::count(requested)?)
}

#[pyfunction]
fn instance_seed(seed: u64, trial: u64) -> u64 {
    Stream::new(seed, trial, Purpose::Instance).bits()
}

/// The first draws of a policy that was started with `seed`.
#[pyfunction]
fn uniform_draws(seed: u64, count: u64) -> Vec<f64> {
    (0..count).map(|index| Stream::from_key(seed).uniform_at(index)).collect()
}

#[pyclass]
pub struct Tally(pub tally::Tally);

#[pymethods]
impl Tally {
    #[new]
    fn new(policies: usize, has_hindsight: bool, measures: usize, maximize: bool) -> Self {
        Self(tally::Tally::new(Layout { policies, has_hindsight, measures, maximize }))
    }

    fn add(&mut self, py: Python<'_>, figures: Vec<PyReadonlyArray1<f64>>) -> Outcome<()> {
        let rows = figures.iter().map(row_major).collect::<Outcome<Vec<_>>>()?;
        require!(
            rows.len() == self.0.layout().figures()
                && rows.iter().all(|row| row.len() == rows[0].len()),
            "a problem must return the same figures for every trial"
        );
        py.detach(|| self.0.add(&rows));
        Ok(())
    }

    fn trials(&self) -> u64 {
        self.0.trials()
    }

    fn state<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.state().into_pyarray(py)
    }

    fn restore(&mut self, state: PyReadonlyArray1<f64>) -> Outcome<()> {
        let restored = tally::Tally::restore(self.0.layout(), row_major(&state)?);
        self.0 = restored.ok_or_else(|| Error::Input("the saved sums are damaged".into()))?;
        Ok(())
    }

    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let summary = self.0.summary();
        let ratios = summary.ratios.iter().map(|r| (r.sum, r.worst, r.optimal_trials));
        let fields = PyDict::new(py);
        fields.set_item("trials", summary.trials)?;
        fields.set_item("ratios", ratios.collect::<Vec<_>>())?;
        fields.set_item("means", summary.means)?;
        fields.set_item("comoments", summary.comoments)?;
        fields.set_item("positive_hindsights", summary.positive_hindsights)?;
        fields.set_item("negative_hindsights", summary.negative_hindsights)?;
        Ok(fields)
    }
}
