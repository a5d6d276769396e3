//! A growing table of smoothed estimates.

use forehedge_adp::aggregation::{Cell, blend};
use forehedge_adp::stepsize::Stepsize;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::{Floats, stepsize};
use crate::arrays::row_major;
use crate::calls::Outcome;

#[pyclass]
pub struct Cells {
    cells: Vec<Cell>,
    stepsize: Stepsize,
    initial: f64,
}

impl Cells {
    fn cell(&mut self, index: usize) -> &mut Cell {
        if index >= self.cells.len() {
            self.cells.resize(index + 1, Cell::starting_at(self.initial));
        }
        &mut self.cells[index]
    }
}

#[pymethods]
impl Cells {
    #[classattr]
    const FIELDS: usize = Cell::FIELDS;

    #[new]
    fn new(rule: (String, f64), initial: f64, saved: PyReadonlyArray1<f64>) -> Outcome<Self> {
        let cells = row_major(&saved)?.as_chunks().0.iter().copied().map(Cell::from_array);
        Ok(Self { cells: cells.collect(), stepsize: stepsize(rule)?, initial })
    }

    fn observe(&mut self, indices: Vec<usize>, observation: f64) {
        let stepsize = self.stepsize;
        indices.into_iter().for_each(|index| self.cell(index).observe(observation, stepsize));
    }

    /// The step for an estimate that is kept elsewhere.
    fn step(&mut self, index: usize, error: f64) -> f64 {
        self.stepsize.next(&mut self.cell(index).memory, error)
    }

    /// The estimate of each row of cells, finest first, and how often its finest was observed.
    fn estimates<'py>(
        &self,
        py: Python<'py>,
        rows: PyReadonlyArray2<usize>,
    ) -> (Floats<'py>, Floats<'py>) {
        let (rows, unseen) = (rows.as_array(), Cell::starting_at(self.initial));
        let cell = |index: &usize| self.cells.get(*index).unwrap_or(&unseen);
        let values = rows.rows().into_iter().map(|row| {
            let finest_seen = row.iter().map(cell).find(|cell| cell.memory.count > 0.0);
            blend(row.iter().map(cell)).unwrap_or(finest_seen.unwrap_or(&unseen).value)
        });
        let counts = rows.rows().into_iter().map(|row| cell(&row[0]).memory.count);
        (PyArray1::from_iter(py, values), PyArray1::from_iter(py, counts))
    }

    fn saved<'py>(&self, py: Python<'py>) -> Floats<'py> {
        PyArray1::from_iter(py, self.cells.iter().flat_map(|cell| cell.to_array()))
    }
}
