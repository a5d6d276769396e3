//! What a running engine answers to: Ctrl-C, the clock, a thread count and a progress bar.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use forehedge_runtime::{Error, Result, Stop, threads};
use rayon::prelude::*;

/// Less work than this, in nanoseconds, does not pay for waking other threads.
const WORTH_THREADS: f64 = 1e6;
/// Nanoseconds by which a deadline may be passed on purpose.
const UNNOTICED: f64 = 3e6;
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Watch<'a> {
    stop: &'a Stop<'a>,
    threads: Option<usize>,
    deadline: Option<Instant>,
    in_pool: bool,
    progress: Option<&'a Progress<'a>>,
}

/// Tells a listener, ten times a second, what share of the work is done.
pub struct Progress<'a> {
    listener: &'a (dyn Fn(f64) + Sync),
    last: Mutex<Option<Instant>>,
}

impl<'a> Progress<'a> {
    pub fn new(listener: &'a (dyn Fn(f64) + Sync)) -> Self {
        Self { listener, last: Mutex::new(None) }
    }
}

impl<'a> Watch<'a> {
    pub fn new(stop: &'a Stop<'a>, threads: Option<usize>) -> Result<Self> {
        if threads.is_some() {
            threads::count(threads)?;
        }
        Ok(Self { stop, threads, deadline: None, in_pool: false, progress: None })
    }

    /// With a deadline this many seconds from now, unless it has an earlier one.
    pub fn within(self, seconds: Option<f64>) -> Self {
        let length = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
        let deadline = length.and_then(|length| Instant::now().checked_add(length));
        Self { deadline: deadline.into_iter().chain(self.deadline).min(), ..self }
    }

    pub fn reporting(self, progress: Option<&'a Progress<'a>>) -> Self {
        Self { progress, ..self }
    }

    /// For work inside a task that already has a thread to itself.
    pub fn alone(self) -> Self {
        Self { threads: Some(1), in_pool: false, progress: None, ..self }
    }

    /// Fails with [`Error::Stopped`] after Ctrl-C or the deadline.
    pub fn check(&self) -> Result<()> {
        self.stop.check()?;
        if self.is_late() { Err(Error::Stopped) } else { Ok(()) }
    }

    /// Also fails if this much `work`, which cannot be interrupted, would end well past the deadline.
    pub fn check_time_for(&self, work: f64) -> Result<()> {
        self.check()?;
        self.sooner_by(work).check()
    }

    /// With time left after the deadline for this much `work`, as far as that would be noticed.
    pub fn sooner_by(self, work: f64) -> Self {
        let length = Duration::from_nanos((work - UNNOTICED).max(0.0) as u64);
        Self {
            deadline: self.deadline.map(|end| end.checked_sub(length).unwrap_or_else(Instant::now)),
            ..self
        }
    }

    /// Whether it was Ctrl-C that stopped the work, and not the clock.
    pub fn is_interrupted(&self) -> bool {
        self.stop.check().is_err()
    }

    pub fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub fn report(&self, done: f64) {
        let Some(progress) = self.progress else { return };
        let Ok(mut last) = progress.last.try_lock() else { return };
        let now = Instant::now();
        if now - *last.get_or_insert(now) >= REPORT_INTERVAL {
            *last = Some(now);
            (progress.listener)(done);
        }
    }

    pub fn threads(&self) -> Result<usize> {
        threads::count(self.threads)
    }

    /// Runs `job` with a watch whose [`map`](Self::map) uses all threads, if `work` is worth it.
    pub fn with_threads<T: Send>(
        &self,
        work: f64,
        job: impl FnOnce(&Watch) -> Result<T> + Send,
    ) -> Result<T> {
        if self.in_pool || work < WORTH_THREADS {
            return job(self);
        }
        match self.threads()? {
            1 => job(self),
            count => threads::in_pool(count, self.stop, || job(&Self { in_pool: true, ..*self })),
        }
    }

    /// The results of `job` on each item, in order.
    pub fn map<I: Send, T: Send>(
        &self,
        items: Vec<I>,
        job: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if self.in_pool {
            items.into_par_iter().map(&job).collect()
        } else {
            items.into_iter().map(job).collect()
        }
    }
}
