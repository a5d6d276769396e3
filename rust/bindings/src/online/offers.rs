//! Reading the row of weights or bids that a live session is offered.

use forehedge_assignment::Row;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList};

use crate::arrays::OwnedRow;
use crate::calls::Outcome;

/// A copy, since the caller could change the original once the GIL is released.
pub(super) enum Offer {
    Dense(Vec<f64>),
    Sparse(Vec<u32>, Vec<f64>),
    Other(OwnedRow),
}

impl Offer {
    /// `labels` is a `forehedge.labels.Labels`. Its `row` reads whatever is not a plain dict, list
    /// or array of numbers, and words the errors. That takes several times as long as a decision.
    pub fn read(name: &str, values: &Bound<'_, PyAny>, labels: &Bound<'_, PyAny>) -> Outcome<Self> {
        if let Some(plain) = Self::plain(values, labels) {
            return Ok(plain);
        }
        let (cols, values): (_, PyReadonlyArray1<f64>) =
            labels.call_method1("row", (name, values))?.extract()?;
        Ok(Self::Other(OwnedRow::new(cols, &values)?))
    }

    fn plain(values: &Bound<'_, PyAny>, labels: &Bound<'_, PyAny>) -> Option<Self> {
        if let Ok(by_name) = values.cast_exact::<PyDict>() {
            let positions = labels.getattr(intern!(labels.py(), "_positions")).ok()?;
            let positions = positions.cast::<PyDict>().ok()?;
            let mut entries: Vec<(u32, f64)> = Vec::with_capacity(by_name.len());
            // A copy, since a name's own `__hash__` could change the dict.
            for (name, value) in by_name.copy().ok()? {
                entries.push((positions.get_item(name).ok()??.extract().ok()?, number(&value)?));
            }
            entries.sort_unstable_by_key(|&(col, _)| col);
            let (cols, values) = entries.into_iter().unzip();
            return Some(Self::Sparse(cols, values));
        }
        if let Ok(list) = values.cast_exact::<PyList>() {
            return list.iter().map(|value| number(&value)).collect::<Option<_>>().map(Self::Dense);
        }
        values.cast_exact::<PyArray1<f64>>().ok()?.to_vec().ok().map(Self::Dense)
    }

    pub fn row(&self) -> Row<'_> {
        match self {
            Self::Dense(values) => Row::Dense(values),
            Self::Sparse(cols, values) => Row::Sparse(cols, values),
            Self::Other(row) => row.row(),
        }
    }
}

fn number(value: &Bound<'_, PyAny>) -> Option<f64> {
    let is_plain = value.is_instance_of::<PyFloat>() || value.is_exact_instance_of::<PyInt>();
    is_plain.then(|| value.extract().ok())?
}
