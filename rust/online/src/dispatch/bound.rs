//! A bound on what a fleet that returns could have earned.
//!
//! Forget the pickups, and keep only that no more jobs run at once than there are workers. Put a
//! price on a worker's time. Then no schedule earns more than the fleet's time at those prices,
//! plus what each request is worth above the cheapest time in which it could be served. That holds
//! for any prices of at least 0 (Lagrangian relaxation); subgradient steps only make it tighter.

use forehedge_runtime::{Result, Stop};

use super::log::Log;
use crate::game::Pace;

const STEPS: usize = 150;

/// More than rounding can have taken off the sums.
const ROUNDING: f64 = 1.0 + 1e-9;

/// A request, with times counted in slices from the first.
struct Job {
    value: f64,
    earliest: f64,
    latest: f64,
    length: f64,
}

pub fn of_fleet_size(log: &Log, stop: &Stop) -> Result<f64> {
    let [requests, workers] = &log.parties;
    let top_worker = workers.iter().map(|worker| worker.value).fold(0.0, f64::max);
    let mut jobs: Vec<Job> = requests
        .iter()
        .map(|request| Job {
            value: request.value * top_worker,
            earliest: request.time,
            latest: request.until,
            length: log.terms.job_time(request, 0.0).unwrap_or(0.0),
        })
        .filter(|job| job.value > 0.0)
        .collect();
    let sum = |of: fn(&Job) -> f64| jobs.iter().map(of).sum::<f64>();
    let (everything, count) = (sum(|job| job.value), jobs.len() as f64);
    let (length, patience) = (sum(|job| job.length), sum(|job| job.latest - job.earliest));
    if length == 0.0 {
        return Ok(everything);
    }
    let first = jobs[0].earliest;
    let span = jobs.iter().map(|job| job.latest + job.length).fold(first, f64::max) - first;
    // Short enough to follow the demand, and long enough that the work is linear in the requests.
    let slice = (length / count).max(patience / count / 2.0).max(span / (8.0 * count + 64.0));
    let in_slices = |time: f64| (time - first) / slice;
    for job in &mut jobs {
        (job.earliest, job.latest) = (in_slices(job.earliest), in_slices(job.latest));
        job.length /= slice;
    }
    let n_slices = (span / slice) as usize + 2;

    // A worker can still be on a job after the end of the shift.
    let overtime = jobs.iter().map(|job| job.length).fold(0.0, f64::max);
    let mut fleet = Load::new(n_slices);
    for worker in workers {
        let within = |time: f64| time.clamp(0.0, n_slices as f64);
        fleet.add(within(in_slices(worker.time)), within(in_slices(worker.until) + overtime));
    }
    let fleet = fleet.by_slice();

    let typical_price = everything / (length / slice);
    let (mut prices, mut best, mut pace) = (vec![0.0; n_slices], everything, Pace::default());
    let mut paces = vec![(0.25 * typical_price, 0.0); n_slices];
    for _ in 0..STEPS {
        let tariff = Tariff::new(&prices);
        let mut bound: f64 = prices.iter().zip(&fleet).map(|(price, size)| price * size).sum();
        let mut busy = Load::new(n_slices);
        for job in &jobs {
            pace.advance(32, stop)?;
            let (cost, start) = tariff.cheapest(job);
            if cost < job.value {
                bound += job.value - cost;
                busy.add(start, start + job.length);
            }
        }
        best = best.min(bound);
        // Each slice's step grows while its excess keeps its sign, and shrinks when that turns.
        for (at, busy) in busy.by_slice().into_iter().enumerate() {
            let (excess, (step, last_excess)) = (busy - fleet[at], &mut paces[at]);
            *step = (*step * if excess * *last_excess < 0.0 { 0.6 } else { 1.1 })
                .min(typical_price.max(prices[at]));
            *last_excess = excess;
            prices[at] =
                (prices[at] + *step * (excess / fleet[at].max(1.0)).clamp(-1.0, 1.0)).max(0.0);
        }
    }
    Ok(everything.min(best * ROUNDING))
}

/// The price of each slice, and the sum of those before it.
struct Tariff(Vec<(f64, f64)>);

impl Tariff {
    fn new(prices: &[f64]) -> Self {
        let with_sum = |sum: &mut f64, &price| Some((price, std::mem::replace(sum, *sum + price)));
        Self(prices.iter().scan(0.0, with_sum).collect())
    }

    #[inline(always)]
    fn up_to(&self, time: f64) -> f64 {
        let slice = time as u32;
        let (price, before) = self.0[slice as usize];
        before + price * (time - f64::from(slice))
    }

    /// The least cost of the job, and its start. The cost bends only where an end meets a new
    /// slice.
    #[inline(always)]
    fn cheapest(&self, job: &Job) -> (f64, f64) {
        let at = |start: f64| (self.up_to(start + job.length) - self.up_to(start), start);
        let cheaper = |a: (f64, f64), b: (f64, f64)| if b.0 < a.0 { b } else { a };
        let mut best = cheaper(at(job.earliest), at(job.latest));
        for offset in [0.0, job.length] {
            let mut start = f64::from((job.earliest + offset) as u32 + 1) - offset;
            while start < job.latest {
                best = cheaper(best, at(start));
                start += 1.0;
            }
        }
        best
    }
}

/// Sums spans of time into slices, as differences from one slice to the next.
struct Load(Vec<f64>);

impl Load {
    fn new(n_slices: usize) -> Self {
        Self(vec![0.0; n_slices + 2])
    }

    #[inline(always)]
    fn add(&mut self, from: f64, to: f64) {
        for (time, sign) in [(from, 1.0), (to, -1.0)] {
            let (slice, part) = (time as usize, time - f64::from(time as u32));
            self.0[slice] += sign * (1.0 - part);
            self.0[slice + 1] += sign * part;
        }
    }

    fn by_slice(mut self) -> Vec<f64> {
        self.0.truncate(self.0.len() - 2);
        (1..self.0.len()).for_each(|slice| self.0[slice] += self.0[slice - 1]);
        self.0.iter().map(|load| load.max(0.0)).collect()
    }
}
