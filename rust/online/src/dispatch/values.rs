//! What a free worker can expect to earn from a place and a time on.

use forehedge_runtime::{Result, require};
use serde::{Deserialize, Serialize};

use super::terms::Place;
use crate::math;

/// A table of slices of time, rows and columns. Outer cells stretch outwards without end.
#[derive(Clone, Serialize, Deserialize)]
pub struct Values {
    pub table: Vec<f64>,
    pub shape: [usize; 3],
    /// The directions in which columns and rows count.
    pub axes: [Place; 2],
    /// Where the first column and row begin, along those directions.
    pub corner: [f64; 2],
    pub cell: f64,
    pub start: f64,
    pub slice: f64,
    /// Whether the slices repeat, as a day's do. Otherwise values are 0 once they are over.
    pub repeats: bool,
    /// Revenue that is this far off counts 1/e.
    pub horizon: f64,
}

impl Values {
    pub fn check(&self) -> Result<()> {
        let cells: usize = self.shape.iter().product();
        require!(cells > 0 && cells == self.table.len(), "the table does not fit its shape");
        Ok(())
    }

    /// Where in the table a place and a time fall, or the nearest slice does.
    pub(super) fn index(&self, place: &Place, time: f64) -> usize {
        let ([count, rows, cols], [row, col]) = (self.shape, self.cell_of(place));
        ((self.slices_to(time) as usize).min(count - 1) * rows + row) * cols + col
    }

    /// The row and the column.
    #[inline]
    fn cell_of(&self, place: &Place) -> [usize; 2] {
        let index = |axis: usize, count: usize| {
            let [x, y, z] = self.axes[axis];
            let along = x * place[0] + y * place[1] + z * place[2] - self.corner[axis];
            ((along / self.cell) as usize).min(count - 1)
        };
        [index(1, self.shape[1]), index(0, self.shape[2])]
    }

    /// The number of slices from the start, within one round if they repeat.
    #[inline]
    fn slices_to(&self, time: f64) -> f64 {
        let (slices, count) = ((time - self.start) / self.slice, self.shape[0] as f64);
        if self.repeats { slices - count * (slices / count).floor() } else { slices }
    }

    /// Each slice's value holds at its middle. Steps between them would favour the jobs that end
    /// just across one, so the value moves in a straight line.
    #[inline]
    pub fn at(&self, place: &Place, time: f64) -> f64 {
        let [count, rows, cols] = self.shape;
        let [row, col] = self.cell_of(place);
        let of_slice = |slice: usize| self.table[(slice * rows + row) * cols + col];
        let position = self.slices_to(time) + 0.5;
        let (later, share) = (position as usize, position - position.floor());
        let (before, after) = match later {
            _ if (1..count).contains(&later) => (of_slice(later - 1), of_slice(later)),
            _ if self.repeats => (of_slice(count - 1), of_slice(0)),
            0 => return of_slice(0),
            _ if later == count => return of_slice(count - 1) * (1.0 - 2.0 * share).max(0.0),
            _ => return 0.0,
        };
        before + share * (after - before)
    }

    #[inline]
    pub fn discount(&self, delay: f64) -> f64 {
        math::exp(-delay / self.horizon)
    }
}
