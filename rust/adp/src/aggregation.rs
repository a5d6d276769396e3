//! Hierarchical aggregation: a value is a blend of the estimates of the cells that hold it, from
//! finest to coarsest, each weighted by one over its variance plus its squared bias.

use crate::stepsize::{Memory, Stepsize};

/// A cell with fewer observations has no usable variance.
const FEWEST_OBSERVATIONS: f64 = 3.0;

/// One cell's estimate, and the statistics of its errors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cell {
    pub value: f64,
    pub memory: Memory,
    mean_error: f64,
    mean_squared_error: f64,
    /// The estimate's variance as a multiple of one observation's.
    variance_share: f64,
}

impl Cell {
    pub const FIELDS: usize = 4 + Memory::FIELDS;

    /// A cell that starts at NaN has no opinion, and takes its first observation whole.
    pub fn starting_at(value: f64) -> Self {
        Self { value, ..Self::default() }
    }

    pub fn observe(&mut self, observation: f64, stepsize: Stepsize) {
        if self.value.is_nan() {
            self.value = observation;
        }
        let error = observation - self.value;
        let step = stepsize.next(&mut self.memory, error);
        self.value += step * error;
        self.variance_share = (1.0 - step) * (1.0 - step) * self.variance_share + step * step;
        // The first error measures the starting value, not the noise.
        if self.memory.count > 1.0 {
            let weight = 1.0 / (self.memory.count - 1.0);
            self.mean_error += weight * (error - self.mean_error);
            self.mean_squared_error += weight * (error * error - self.mean_squared_error);
        }
    }

    fn variance(&self) -> f64 {
        let spread = (self.mean_squared_error - self.mean_error * self.mean_error).max(0.0);
        self.variance_share * spread / (1.0 + self.variance_share)
    }

    pub fn to_array(self) -> [f64; Self::FIELDS] {
        let [a, b, c, d, e] = self.memory.to_array();
        [self.value, self.mean_error, self.mean_squared_error, self.variance_share, a, b, c, d, e]
    }

    pub fn from_array(fields: [f64; Self::FIELDS]) -> Self {
        let [value, mean_error, mean_squared_error, variance_share, memory @ ..] = fields;
        let memory = Memory::from_array(memory);
        Self { value, memory, mean_error, mean_squared_error, variance_share }
    }
}

/// The blend of `cells`, finest first, or `None` while none has enough observations.
pub fn blend<'a>(cells: impl IntoIterator<Item = &'a Cell>) -> Option<f64> {
    let mut usable =
        cells.into_iter().filter(|cell| cell.memory.count >= FEWEST_OBSERVATIONS).peekable();
    let finest = usable.peek()?.value;
    let (mut total, mut total_weight) = (0.0, 0.0);
    for cell in usable {
        let bias = cell.value - finest;
        let doubt = cell.variance() + bias * bias;
        if doubt < f64::MIN_POSITIVE.sqrt() {
            return Some(cell.value);
        }
        total += bias / doubt;
        total_weight += 1.0 / doubt;
    }
    Some(finest + total / total_weight)
}
