//! `forehedge._core.online`.

mod dispatch;
mod games;
mod matching;
mod matching_live;
mod offers;
mod sessions;

use forehedge_online::noise::Noise;
use forehedge_runtime::trials::Trials;
use pyo3::prelude::*;

use crate::calls::Outcome;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<NoiseModel>()?;
    module.add_function(wrap_pyfunction!(policy_seed, module)?)?;
    matching::register(module)?;
    matching_live::register(module)?;
    dispatch::register(module)?;
    games::register(module)?;
    sessions::register(module)
}

#[pyfunction]
fn policy_seed(seed: u64, trial: u64) -> u64 {
    forehedge_online::policy_seed(seed, trial)
}

#[pyclass(frozen)]
struct NoiseModel(Noise);

#[pymethods]
impl NoiseModel {
    #[new]
    fn new(kind: &str, scale: f64, bias: f64) -> Outcome<Self> {
        Ok(Self(Noise::new(kind, scale, bias)?))
    }
}

/// `forehedge.protocol.Trials`.
#[derive(FromPyObject)]
struct Request {
    seed: u64,
    numbers: Numbers,
    threads: Option<usize>,
    hindsight: bool,
}

#[derive(FromPyObject)]
struct Numbers {
    start: u64,
    stop: u64,
    step: u64,
}

impl Request {
    fn trials(&self) -> Trials {
        let Numbers { start, stop, step } = self.numbers;
        let count = stop.saturating_sub(start).div_ceil(step) as usize;
        Trials { seed: self.seed, first: start, step, count }
    }
}
