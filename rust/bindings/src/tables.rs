//! `forehedge._core.tables`. A row that is asked for must exist.

use forehedge_tables as tables;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::calls::{Outcome, interruptible};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Cells>()?;
    module.add_class::<Splitter>()
}

#[pyclass]
struct Splitter(tables::Splitter);

#[pymethods]
impl Splitter {
    #[new]
    fn new(separator: u8) -> Self {
        Self(tables::Splitter::new(separator))
    }

    fn feed(&mut self, lines: &str, cells: &mut Cells) -> Outcome<()> {
        Ok(self.0.feed(lines, &mut cells.0)?)
    }

    fn finish(&self) -> Outcome<()> {
        Ok(self.0.finish()?)
    }
}

#[pyclass]
struct Cells(tables::Cells);

#[pymethods]
impl Cells {
    #[new]
    fn new() -> Self {
        Self(tables::Cells::default())
    }

    fn __len__(&self) -> usize {
        self.0.n_rows()
    }

    fn push(&mut self, line: u64, cells: Vec<PyBackedStr>) -> Outcome<()> {
        Ok(self.0.push(line, cells.iter().map(|cell| &**cell))?)
    }

    fn keep(&mut self, start: usize, end: usize) {
        self.0.keep(start, end);
    }

    fn line(&self, row: usize) -> u64 {
        self.0.line(row)
    }

    fn row(&self, row: usize) -> Vec<&str> {
        self.0.row(row).collect()
    }

    fn cell(&self, row: usize, column: usize) -> &str {
        self.0.cell(row, column)
    }

    fn column(&self, column: usize) -> Vec<&str> {
        (0..self.0.n_rows()).map(|row| self.0.cell(row, column)).collect()
    }

    fn first_ragged(&self, width: usize) -> Option<usize> {
        self.0.first_ragged(width)
    }

    fn with_marks(&self, py: Python<'_>, columns: Vec<usize>, most: usize) -> Outcome<Vec<&str>> {
        interruptible(py, |stop| self.0.with_marks(&columns, most, stop))
    }

    fn numbers<'py>(
        &self,
        py: Python<'py>,
        columns: Vec<usize>,
        has_commas: bool,
    ) -> Outcome<Bound<'py, PyArray1<f64>>> {
        Ok(interruptible(py, |stop| self.0.numbers(&columns, has_commas, stop))?.into_pyarray(py))
    }

    fn distinct<'py>(
        &self,
        py: Python<'py>,
        column: usize,
    ) -> Outcome<(Vec<&str>, Bound<'py, PyArray1<u32>>)> {
        let (texts, codes) = interruptible(py, |stop| self.0.distinct(column, stop))?;
        Ok((texts, codes.into_pyarray(py)))
    }
}
