//! The random parts of a path.

use std::collections::HashMap;

use forehedge_adp::changes::{self, Change};
use forehedge_adp::model::{CHANGES, trial_stream};
use forehedge_adp::quantiles::Counts;
use forehedge_adp::values::Slopes;
use forehedge_runtime::random::Stream;
use forehedge_runtime::trials::Trials;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::Floats;
use crate::arrays::row_major;
use crate::calls::{Outcome, interruptible};

const MOST_TABLES_KEPT: usize = 256;

/// Some trials of an experiment, as `forehedge.adp.randomness.draws.Batch` holds them.
#[derive(Clone, Copy, FromPyObject)]
pub struct Batch(u64, u64, u64, usize, pub bool);

impl Batch {
    pub fn trials(self) -> Trials {
        Trials { seed: self.0, first: self.1, step: self.2, count: self.3 }
    }

    fn streams(self) -> impl Iterator<Item = Stream> {
        self.trials().numbers().map(move |trial| trial_stream(self.0, trial, self.4))
    }
}

/// The draws of one series, by trial and then period.
#[pyfunction]
pub fn uniforms(py: Python<'_>, batch: Batch, series: u64, periods: u64) -> Floats<'_> {
    let streams = batch.streams().map(|stream| stream.branch(series));
    let draws = streams.flat_map(|stream| (0..periods).map(move |at| stream.uniform_at(at)));
    draws.collect::<Vec<_>>().into_pyarray(py)
}

/// For each trial, a seed for a generator that takes the place of one series.
#[pyfunction]
pub fn path_seed(batch: Batch, series: u64) -> Vec<u64> {
    batch.streams().map(|stream| stream.branch(series).bits()).collect()
}

/// Binomial quantiles, or with no `chances`, Poisson ones. Parameters repeat along `shares`.
#[pyfunction]
pub fn count_quantiles<'py>(
    py: Python<'py>,
    sizes: PyReadonlyArray1<f64>,
    chances: Option<PyReadonlyArray1<f64>>,
    shares: PyReadonlyArray1<f64>,
) -> Outcome<Floats<'py>> {
    let (sizes, shares) = (row_major(&sizes)?, row_major(&shares)?);
    let chances = chances.as_ref().map(row_major).transpose()?;
    let table_at = |at: usize| match chances {
        Some(chances) => Counts::binomial(sizes[at], chances[at]),
        None => Counts::poisson(sizes[at]),
    };
    let counts = interruptible(py, |stop| {
        let (mut counts, mut tables) = (vec![0.0; shares.len()], HashMap::new());
        for (at, size) in sizes.iter().enumerate() {
            if tables.len() == MOST_TABLES_KEPT {
                stop.check()?;
                tables.clear();
            }
            let key = (size.to_bits(), chances.map(|chances| chances[at].to_bits()));
            let table = tables.entry(key).or_insert_with(|| table_at(at));
            for index in (at..shares.len()).step_by(sizes.len()) {
                counts[index] = table.quantile(shares[index]);
            }
        }
        Ok(counts)
    })?;
    Ok(counts.into_pyarray(py))
}

/// A standard normal draw keyed by each share.
#[pyfunction]
pub fn normals<'py>(py: Python<'py>, shares: PyReadonlyArray1<f64>) -> Outcome<Floats<'py>> {
    let streams = row_major(&shares)?.iter().map(|share| Stream::from_key(share.to_bits()));
    Ok(PyArray1::from_iter(py, streams.map(|mut stream| stream.normal())))
}

#[pyclass(frozen)]
pub struct Changes(pub changes::Changes);

#[pymethods]
impl Changes {
    #[new]
    fn new(changes: Vec<(usize, Option<usize>, f64)>) -> Self {
        let changes = changes.into_iter().map(|(from, to, chance)| Change { from, to, chance });
        Self(changes::Changes(changes.collect()))
    }

    /// The next state in the first trial of `batch`, and how many units underwent each change.
    fn apply<'py>(
        &self,
        py: Python<'py>,
        post: PyReadonlyArray1<f64>,
        batch: Batch,
        period: u64,
    ) -> Outcome<(Floats<'py>, Vec<f64>)> {
        let mut state = row_major(&post)?.to_vec();
        let stream = trial_stream(batch.0, batch.1, batch.4).branch(CHANGES).branch(period);
        let changed = self.0.draw(&state, stream);
        self.0.apply(&changed, &mut state);
        Ok((state.into_pyarray(py), changed))
    }

    fn pull_back<'py>(
        &self,
        py: Python<'py>,
        post: PyReadonlyArray1<f64>,
        changed: Vec<f64>,
        slopes: PyReadonlyArray1<f64>,
    ) -> Outcome<(Floats<'py>, Floats<'py>)> {
        let slopes = row_major(&slopes)?;
        let mut sides = Slopes { left: slopes.to_vec(), right: slopes.to_vec() };
        self.0.pull_back(row_major(&post)?, &changed, &mut sides);
        Ok((sides.left.into_pyarray(py), sides.right.into_pyarray(py)))
    }
}
