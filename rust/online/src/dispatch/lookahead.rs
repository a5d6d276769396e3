//! Weighing a pair by its revenue and by where and when it leaves the worker.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::terms::{Party, Terms};
use super::values::Values;

pub fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).ok().map_or(default, |text| text.parse().unwrap())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Lookahead {
    pub interval: f64,
    pub trust: f64,
    pub values: Arc<Values>,
    /// Whether to make as many matches as can be made, so that values only choose among them.
    pub never_refuses: bool,
    /// Whether to use the values only while an imaginary fleet that uses them is ahead.
    pub is_guarded: bool,
    /// Whether workers who are about to be free count in the matching.
    pub anticipates: bool,
}

impl Lookahead {
    /// The first batch at or after `time`.
    #[inline]
    pub fn batch_from(&self, time: f64) -> f64 {
        (time / self.interval).ceil() * self.interval
    }

    /// What `worker` is worth, seen from `now`, if left free at `place` from `time` on.
    #[inline]
    fn worth(&self, worker: &Party, place: &[f64; 3], time: f64, now: f64) -> f64 {
        if time >= worker.until {
            return 0.0;
        }
        self.trust * self.values.discount(time - now) * self.values.at(place, time)
    }

    /// What the worker is worth if passed over at `time`.
    pub fn worth_idle(&self, worker: &Party, time: f64) -> f64 {
        self.worth(worker, &worker.place, time + self.interval, time)
    }

    /// What the worker is worth after a job that starts at `time`.
    #[inline]
    pub fn worth_after(&self, terms: &Terms, request: &Party, worker: &Party, distance: f64, time: f64) -> f64 {
        terms.job_time(request, distance).map_or(0.0, |job| {
            self.worth(worker, &request.destination, self.batch_from(time + job), time)
        })
    }
}
