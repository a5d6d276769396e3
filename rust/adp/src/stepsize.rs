//! How far an estimate moves towards each new observation.

/// Each rule is a function of the number of observations `n`, this one included, or of the errors.
#[derive(Clone, Copy, Debug)]
pub enum Stepsize {
    Constant(f64),
    /// a / (a + n − 1). With a = 1 the estimate is the plain average.
    Harmonic(f64),
    /// n^−β.
    Polynomial(f64),
    /// Starts like the average and settles at the given step.
    McClain(f64),
    /// Harmonic in the number of times that the error has changed sign.
    Kesten(f64),
    /// The bias-adjusted Kalman filter. Its statistics are smoothed by McClain's rule at this target.
    Bakf(f64),
}

/// What a rule remembers of one estimate's past errors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    pub count: f64,
    /// McClain's last step, or Kesten's count.
    pace: f64,
    /// The smoothed error; for Kesten's rule, the last one.
    bias: f64,
    squared_error: f64,
    /// The estimate's variance as a multiple of one observation's.
    variance_share: f64,
}

impl Memory {
    pub const FIELDS: usize = 5;

    pub fn to_array(self) -> [f64; Self::FIELDS] {
        [self.count, self.pace, self.bias, self.squared_error, self.variance_share]
    }

    pub fn from_array(fields: [f64; Self::FIELDS]) -> Self {
        let [count, pace, bias, squared_error, variance_share] = fields;
        Self { count, pace, bias, squared_error, variance_share }
    }

    fn mcclain(&mut self, target: f64) -> f64 {
        self.pace = if self.count == 1.0 { 1.0 } else { self.pace / (1.0 + self.pace - target) };
        self.pace
    }
}

impl Stepsize {
    /// Counts an observation that exceeds the estimate by `error`, and gives the step to take.
    #[inline]
    pub fn next(self, memory: &mut Memory, error: f64) -> f64 {
        memory.count += 1.0;
        let count = memory.count;
        match self {
            Self::Constant(step) => step,
            Self::Harmonic(a) => a / (a + count - 1.0),
            Self::Polynomial(power) => libm::pow(count, -power),
            Self::McClain(target) => memory.mcclain(target),
            Self::Kesten(a) => {
                memory.pace += f64::from(count <= 2.0 || error * memory.bias < 0.0);
                memory.bias = error;
                a / (a + memory.pace - 1.0)
            }
            Self::Bakf(target) => {
                let smoothing = memory.mcclain(target);
                memory.bias += smoothing * (error - memory.bias);
                memory.squared_error += smoothing * (error * error - memory.squared_error);
                let noise = (memory.squared_error - memory.bias * memory.bias)
                    / (1.0 + memory.variance_share);
                // `max` also replaces the NaN of 0 / 0.
                let step = (1.0 - noise / memory.squared_error).max(1.0 / count).min(1.0);
                memory.variance_share =
                    (1.0 - step) * (1.0 - step) * memory.variance_share + step * step;
                step
            }
        }
    }
}
