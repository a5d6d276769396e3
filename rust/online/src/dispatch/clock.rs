//! When the next batch is due. Batches in which nothing could happen are skipped.

use forehedge_runtime::{Result, require};
use serde::{Deserialize, Serialize};

/// Beyond this, one more interval could be lost in rounding.
const MOST_INTERVALS: f64 = (1u64 << 50) as f64;

/// Batches are numbered by their time over the interval.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Clock {
    interval: Option<f64>,
    due: Option<f64>,
    last: Option<f64>,
}

impl Clock {
    pub fn new(interval: Option<f64>) -> Self {
        Self { interval, due: None, last: None }
    }

    /// The time of the next batch, or ∞.
    #[inline(always)]
    pub fn due(&self) -> f64 {
        self.due.zip(self.interval).map_or(f64::INFINITY, |(number, interval)| number * interval)
    }

    /// Fails if batches cannot be told apart as late as `time`.
    #[inline(always)]
    pub fn check(&self, time: f64) -> Result<()> {
        if let Some(interval) = self.interval {
            require!(
                time.abs() < interval * MOST_INTERVALS,
                "an interval of {interval} is too short for a time as large as {time:e}"
            );
        }
        Ok(())
    }

    /// Asks for the first batch at or after `time` that has not yet been run.
    #[inline(always)]
    pub fn wake(&mut self, time: f64) -> Result<()> {
        let (Some(interval), None) = (self.interval, self.due) else { return Ok(()) };
        self.check(time)?;
        let mut number = (time / interval).ceil() - 1.0;
        while number * interval < time {
            number += 1.0;
        }
        self.due = Some(self.last.map_or(number, |last| number.max(last + 1.0)));
        Ok(())
    }

    /// Marks the batch that was due as run.
    pub fn ring(&mut self) {
        self.last = self.due.take();
    }
}
