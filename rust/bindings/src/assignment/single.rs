//! One assignment problem.

use std::cell::Cell;

use forehedge_assignment::{Entry, Matrix, Metric, Options, Points, Workspace, cheapest_matchings};
use forehedge_runtime::{Error, Stop, require};
use numpy::{
    Element, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::matrices::{Costs, dense, laid_out_as, with_entry_type};
use super::no_full_matching;
use super::solutions::{Indices, fields, pairs};
use crate::arrays::row_major;
use crate::calls::{Outcome, interruptible};

/// Up to this many pairs, a problem takes less time than handing the GIL over could.
const BRIEF: usize = 32 * 32;

/// Up to this many pairs, the workspace is kept for the next call: at most a few megabytes.
const KEPT: usize = 1 << 18;

thread_local! {
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

fn solved<T: Entry, R>(
    py: Python<'_>,
    matrix: Matrix<T>,
    options: Options<T>,
    read: impl FnOnce(&Workspace) -> PyResult<R>,
) -> Outcome<R> {
    let mut workspace = WORKSPACE.take().unwrap_or_default();
    let (n_rows, n_cols) = matrix.shape();
    let pairs = n_rows.max(8).saturating_mul(n_cols.max(8));
    let verdict = if pairs <= BRIEF {
        workspace.solve(matrix, options, &Stop::new())?
    } else {
        interruptible(py, |stop| workspace.solve(matrix, options, stop))?
    };
    verdict.map_err(no_full_matching)?;
    let result = read(&workspace)?;
    if pairs <= KEPT {
        WORKSPACE.set(Some(workspace));
    }
    Ok(result)
}

#[pyfunction]
pub fn assign<'py>(
    py: Python<'py>,
    costs: Costs<'py>,
    maximize: bool,
    unmatched: Option<Bound<'py, PyAny>>,
    col_prices: Option<PyReadonlyArray1<f64>>,
) -> Outcome<Bound<'py, PyTuple>> {
    let col_prices = col_prices.as_ref().map(row_major).transpose()?;
    with_entry_type!(costs.0, T => {
        let unmatched = unmatched.as_ref().map(|costs| costs.cast::<PyArray1<<T as Entry>::Full>>().map(PyArrayMethods::readonly)).transpose().map_err(PyErr::from)?;
        let options = Options::<T> { maximize, unmatched: unmatched.as_ref().map(row_major).transpose()?, col_prices };
        costs.with_matrix(|matrix| solved(py, matrix, options, |found| if T::IS_WHOLE { fields(py, &found.wholes) } else { fields(py, &found.floats) }))
    })
}

/// The matched rows and columns, or None if `costs` must be converted first.
#[pyfunction]
pub fn matched_pairs<'py>(
    costs: &Bound<'py, PyAny>,
    maximize: &Bound<'py, PyAny>,
) -> Outcome<Option<(Indices<'py>, Indices<'py>)>> {
    let maximize = maximize.is_truthy()?;
    let Ok(array) = costs.cast::<PyUntypedArray>() else { return Ok(None) };
    with_entry_type!(array, T => pairs_of::<T>(array, maximize))
}

fn pairs_of<'py, T: Entry + Element>(
    array: &Bound<'py, PyUntypedArray>,
    maximize: bool,
) -> Outcome<Option<(Indices<'py>, Indices<'py>)>> {
    let Ok(array) = array.cast::<PyArray2<T>>() else { return Ok(None) };
    // SAFETY: we only read, and the array outlives the slice. Registering the borrow would guard
    // only against other Rust extensions writing meanwhile, and cost a tenth of a tiny solve.
    let Ok(entries) = (unsafe { array.as_slice() }) else { return Ok(None) };
    let matrix = laid_out_as(array.as_untyped(), entries);
    solved(
        array.py(),
        Matrix::Dense(matrix),
        Options { maximize, unmatched: None, col_prices: None },
        |found| {
            Ok(Some(pairs(
                array.py(),
                if T::IS_WHOLE { &found.wholes.col_of_row } else { &found.floats.col_of_row },
            )))
        },
    )
}

#[pyfunction]
pub fn assign_points<'py>(
    py: Python<'py>,
    xs: PyReadonlyArray2<f64>,
    ys: PyReadonlyArray2<f64>,
    metric: &str,
    unmatched: Option<PyReadonlyArray1<f64>>,
) -> Outcome<Bound<'py, PyTuple>> {
    let metric = match metric {
        "euclidean" => Metric::Euclidean,
        "sqeuclidean" => Metric::SquaredEuclidean,
        "cityblock" => Metric::Manhattan,
        "chebyshev" => Metric::Chebyshev,
        _ => return Err(Error::Input(format!("there is no metric '{metric}'")).into()),
    };
    let rows = Points { coordinates: row_major(&xs)?, dimensions: xs.shape()[1] };
    let cols = Points { coordinates: row_major(&ys)?, dimensions: ys.shape()[1] };
    let unmatched = unmatched.as_ref().map(row_major).transpose()?;
    let mut workspace = Workspace::default();
    interruptible(py, |stop| workspace.solve_points(rows, cols, metric, unmatched, stop))?;
    Ok(fields(py, &workspace.floats)?)
}

/// Each row's column in the `k` cheapest matchings of a matrix with no more rows than columns.
#[pyfunction]
pub fn k_best(py: Python<'_>, costs: PyReadonlyArray2<f64>, k: usize) -> Outcome<Vec<Vec<u32>>> {
    let matrix = dense(&costs)?;
    require!(matrix.n_rows <= matrix.n_cols, "the matrix must be transposed first");
    let mut workspace = Workspace::default();
    let options = Options { maximize: false, unmatched: None, col_prices: None };
    interruptible(py, |stop| workspace.solve(Matrix::Dense(matrix), options, stop))?
        .map_err(no_full_matching)?;
    interruptible(py, |stop| cheapest_matchings(matrix, &workspace.floats, k, stop))
}
