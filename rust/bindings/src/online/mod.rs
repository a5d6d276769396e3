//! `forehedge._core.online`.

mod dispatch;
mod games;
mod matching;
mod matching_live;
mod offers;
mod sessions;

use forehedge_online::noise::Noise;
use forehedge_runtime::trials::{self, Trials, Worker};
use forehedge_runtime::{Result, threads};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

use crate::calls::{Outcome, interruptible};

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

/// A built-in rule, or the Python object that plays a user's policy.
enum Contestant<R> {
    Rule(R),
    Python(Py<PyAny>),
}

/// Runs the trials of a problem whose figures are values, hindsight, one measure of each policy and
/// one of the trial.
fn run_trials<'py, R, W: Worker>(
    py: Python<'py>,
    request: &Request,
    contestants: &[Contestant<R>],
    make_worker: impl Fn() -> Result<W> + Sync,
) -> Outcome<Bound<'py, PyArray2<f64>>> {
    let trials = request.trials();
    // A user's policy need not be safe across threads, and the GIL would serialise it anyway.
    let all_rules = contestants.iter().all(|contestant| matches!(contestant, Contestant::Rule(_)));
    let threads = if all_rules { threads::count(request.threads)? } else { 1 };
    let n_figures = 2 * contestants.len() + 2;
    let table =
        interruptible(py, |stop| trials::run(trials, n_figures, threads, stop, &make_worker))?;
    Ok(table.into_pyarray(py).reshape([n_figures, trials.count])?)
}
