//! From Python objects to numbers, where a Python loop would take longer than the inference.

use numpy::{IntoPyArray, PyArray1};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyIterator, PyList, PyString};
use rustc_hash::FxHashMap;

/// Readers reuse one object for equal cells, so most are known by their address alone.
const REMEMBERED: usize = 251;

/// The distinct values in order of appearance, and each cell's place among them.
/// `None` and NaN have the place -1.
#[pyfunction]
pub fn factorize<'py>(
    cells: &Bound<'py, PyList>,
) -> PyResult<(Bound<'py, PyList>, Bound<'py, PyArray1<i32>>)> {
    let places = PyDict::new(cells.py());
    // Holding each object keeps its address from being used again.
    let mut recent: Vec<Option<(Bound<'py, PyAny>, i32)>> = vec![None; REMEMBERED];
    let mut codes = Vec::with_capacity(cells.len());
    for cell in cells {
        let slot = &mut recent[cell.as_ptr().addr() % REMEMBERED];
        if let Some((known, code)) = slot
            && known.is(&cell)
        {
            codes.push(*code);
            continue;
        }
        let code = if cell.is_none() || cell.cast::<PyFloat>().is_ok_and(|x| x.value().is_nan()) {
            -1
        } else if let Some(code) = places.get_item(&cell)? {
            code.extract()?
        } else {
            places.set_item(&cell, places.len())?;
            places.len() as i32 - 1
        };
        codes.push(code);
        *slot = Some((cell, code));
    }
    Ok((places.keys(), codes.into_pyarray(cells.py())))
}

/// The distinct texts of a column in order of appearance, and each cell's place among them.
type Coded<'py> = (Vec<Bound<'py, PyAny>>, Bound<'py, PyArray1<i32>>);
type Columns<'py> = (Vec<usize>, Vec<Coded<'py>>, Vec<Vec<Bound<'py, PyAny>>>);

/// From records, each a line and its cells: the lines, the `coded` columns and the `copied` ones.
/// A record is let go of before the next is read, so its cells never leave the processor's cache.
#[pyfunction]
pub fn split_records<'py>(
    records: Bound<'py, PyIterator>,
    coded: Vec<usize>,
    copied: Vec<usize>,
) -> PyResult<Columns<'py>> {
    let (py, mut lines) = (records.py(), Vec::new());
    let mut places = vec![FxHashMap::<String, i32>::default(); coded.len()];
    let mut columns = vec![(Vec::new(), Vec::new()); coded.len()];
    let mut texts = vec![Vec::new(); copied.len()];
    for record in records {
        let (line, cells): (usize, Bound<'py, PyList>) = record?.extract()?;
        lines.push(line);
        for ((&at, places), (values, codes)) in coded.iter().zip(&mut places).zip(&mut columns) {
            let cell = cells.get_item(at)?;
            let text = cell.cast::<PyString>()?.to_str()?;
            let next = values.len() as i32;
            let code = places.get(text).copied().unwrap_or(next);
            codes.push(code);
            if code == next {
                places.insert(text.to_owned(), code);
                values.push(cell);
            }
        }
        for (&at, texts) in copied.iter().zip(&mut texts) {
            texts.push(cells.get_item(at)?);
        }
    }
    let columns = columns.into_iter().map(|(values, codes)| (values, codes.into_pyarray(py)));
    Ok((lines, columns.collect(), texts))
}
