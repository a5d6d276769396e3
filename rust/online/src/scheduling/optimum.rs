//! The least makespan, or an interval that holds it.
//!
//! The search starts from the longest-first schedule and fills one machine at a time, each with the
//! longest job left and a set of others to which none could be added. The problem is NP-hard, so the
//! search stops after a given number of steps.

use forehedge_runtime::{Result, Stop};

use super::jobs::Ranking;
use super::rules::Placer;
use crate::game::Pace;

/// Sets of jobs are bits of one word. With more jobs there is no search.
const MOST_SEARCHED: usize = 64;

/// Makespans this close, relatively, differ only by the order of a sum.
const ROUNDING: f64 = 1e-12;

/// `lower == upper` if the schedule is proven optimal.
pub struct Optimum {
    pub lower: f64,
    pub upper: f64,
    pub machine_of_job: Vec<u32>,
}

/// The mean load, the longest job, or the two that must share a machine. `nth` counts from 0.
#[inline(always)]
pub(super) fn lower_bound(total: f64, machines: usize, nth_longest: impl Fn(usize) -> f64) -> f64 {
    let sharing = nth_longest(machines - 1) + nth_longest(machines);
    (total / machines as f64).max(nth_longest(0)).max(sharing)
}

/// With no `steps`, the lower end is the plain bound.
pub fn optimum(sizes: &[f64], machines: usize, steps: u64, stop: &Stop) -> Result<Optimum> {
    let (mut ranking, mut placer) = (Ranking::default(), Placer::default());
    ranking.sort(sizes.iter().copied());
    let sorted: Vec<f64> = ranking.indices().map(|job| sizes[job]).collect();
    let total = sizes.iter().fold(0.0, |sum, size| sum + size);
    let mut lower = lower_bound(total, machines, |nth| sorted.get(nth).copied().unwrap_or(0.0));
    placer.reset(machines.min(sizes.len()));
    let mut best: Vec<u32> = sorted.iter().map(|&size| placer.place(size)).collect();
    let makespan = |assigned: &[u32]| {
        let mut loads = vec![0.0; machines.min(sizes.len())];
        assigned.iter().zip(&sorted).for_each(|(&machine, size)| loads[machine as usize] += size);
        loads.into_iter().fold(0.0, f64::max)
    };

    let mut is_proven = false;
    if steps > 0 {
        let are_whole = total < 1e11 && sizes.iter().all(|size| size.fract() == 0.0);
        lower = if are_whole { lower.ceil() } else { lower };
        let gain = if are_whole { 1.0 } else { ROUNDING * lower };
        let cap = makespan(&best) - gain;
        is_proven = cap < lower || lower == 0.0;
        if !is_proven && sizes.len() <= MOST_SEARCHED {
            let (current, pace) = (best.clone(), Pace::default());
            let mut search =
                Search { sizes: &sorted, lower, gain, cap, steps, best, current, pace, stop };
            search.open(machines, u64::MAX >> (64 - sizes.len()), total, 0.0)?;
            (is_proven, best) = (search.steps > 0, search.best);
        }
    }
    let upper = makespan(&best);
    let mut machine_of_job = vec![0; sizes.len()];
    ranking.indices().zip(best).for_each(|(job, machine)| machine_of_job[job] = machine);
    Ok(Optimum { lower: if is_proven { upper } else { lower }, upper, machine_of_job })
}

struct Search<'a> {
    /// In decreasing order.
    sizes: &'a [f64],
    lower: f64,
    /// The least improvement that counts.
    gain: f64,
    /// The greatest load that a better schedule may have.
    cap: f64,
    steps: u64,
    best: Vec<u32>,
    current: Vec<u32>,
    pace: Pace,
    stop: &'a Stop<'a>,
}

/// The machine being filled.
#[derive(Clone, Copy)]
struct Filling {
    /// The machines left, this one included, and the total size of their jobs.
    machines: usize,
    total: f64,
    /// The greatest load among the machines before it.
    worst: f64,
}

fn members(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        member
    })
}

impl Search<'_> {
    /// Spreads the `free` jobs, of size `total`, over so many `machines`.
    fn open(&mut self, machines: usize, free: u64, total: f64, worst: f64) -> Result<()> {
        let machine = machines as u32 - 1;
        if machines == 1 || free == 0 {
            if total <= self.cap {
                members(free).for_each(|job| self.current[job] = machine);
                self.best.copy_from_slice(&self.current);
                self.cap = worst.max(total) - self.gain;
            }
            return Ok(());
        }
        let (longest, others) = (free.trailing_zeros() as usize, free & (free - 1));
        self.current[longest] = machine;
        let load = self.sizes[longest];
        self.fill(Filling { machines, total, worst }, others, others, load, total)
    }

    /// Tries every way to add jobs from `open` to a machine, whose `load` could reach `reach`.
    fn fill(&mut self, at: Filling, free: u64, open: u64, load: f64, mut reach: f64) -> Result<()> {
        self.pace.advance(8, self.stop)?;
        self.steps = self.steps.saturating_sub(1);
        let is_hopeless = |search: &Self, reach: f64| {
            let needed = at.total - (at.machines - 1) as f64 * search.cap;
            let is_beaten = at.worst.max(load).max(search.lower) > search.cap;
            reach < needed || is_beaten || search.steps == 0
        };
        let mut tried = f64::NAN;
        for job in members(open) {
            let size = self.sizes[job];
            if load + size <= self.cap && size != tried {
                if is_hopeless(self, reach) {
                    return Ok(());
                }
                tried = size;
                self.current[job] = at.machines as u32 - 1;
                self.fill(at, free ^ (1 << job), open & (!1 << job), load + size, reach)?;
            }
            reach -= size;
        }
        let has_room = free != 0 && load + self.sizes[free.ilog2() as usize] <= self.cap;
        if has_room || is_hopeless(self, load) {
            return Ok(());
        }
        self.open(at.machines - 1, free, at.total - load, at.worst.max(load))
    }
}
