//! Small makespan trials, one in each SIMD lane. The draws and the priorities are those of a single
//! trial; a sorting network and a scan over the machines stand in for its sort and its heap.

use forehedge_runtime::simd::{self, *};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop};

use super::jobs::Sizes;
use super::makespan::Makespan;
use super::network::{Place, Row};
use super::optimum::lower_bound;
use super::rows::{JobRows, store, total};
use super::rules::Rule;
use crate::game::Pace;
use crate::policy_seed;

const MOST_JOBS: usize = 1024;
const MOST_MACHINES: usize = 32;

pub(super) struct Lanes<'a> {
    problem: &'a Makespan,
    rules: Vec<Rule>,
    hindsight: bool,
    jobs: JobRows,
    /// For each machine, the load that a rule sees and the real one.
    loads: Vec<Place>,
    longest: AlignedRows<LANES>,
    pace: Pace,
}

impl<'a> Lanes<'a> {
    /// None if these trials have to run one by one.
    pub fn new(problem: &'a Makespan, rules: &[Rule], hindsight: bool) -> Option<Self> {
        let (jobs, machines) = (problem.jobs.count(), problem.machines);
        let plans = rules.iter().any(|rule| matches!(rule, Rule::Planned { .. }));
        let searches =
            hindsight && problem.search > 0 && matches!(problem.jobs.sizes, Sizes::Drawn { .. });
        (jobs <= MOST_JOBS && machines <= MOST_MACHINES && !plans && !searches).then(|| Self {
            problem,
            rules: rules.to_vec(),
            hindsight,
            jobs: JobRows::new(jobs),
            loads: vec![Place([[0.0; LANES]; 2]); machines],
            longest: AlignedRows::new(machines + 1),
            pace: Pace::default(),
        })
    }

    #[inline(always)]
    fn makespan<S: Simd>(&mut self, simd: S, rule: Rule, trials: Trials) -> f64x8<S> {
        let JobRows { sizes, predictions, ranked, network } = &mut self.jobs;
        let (sizes, predictions) = (&**sizes, &**predictions);
        if rule == Rule::List {
            return place_by_real_loads(simd, sizes, &mut self.loads);
        }
        let seeds: [u64; LANES] =
            std::array::from_fn(|lane| policy_seed(trials.seed, trials.nth(lane)));
        network.sort(
            simd,
            #[inline(always)]
            |job, lane| rule.priority(job, sizes[job][lane], predictions[job][lane], seeds[lane]),
        );
        network.arrange(sizes, &mut ranked[0]);
        if rule != Rule::Static {
            return place_by_real_loads(simd, &ranked[0], &mut self.loads);
        }
        network.arrange(predictions, &mut ranked[1]);
        place_all(simd, &ranked[1], &ranked[0], &mut self.loads)
    }

    #[inline(always)]
    fn bound<S: Simd>(&mut self, simd: S) -> f64x8<S> {
        let longest = &mut *self.longest;
        longest.fill([0.0; LANES]);
        for size in &*self.jobs.sizes {
            let mut passed_on = f64x8::load_array_ref(simd, size);
            for place in &mut *longest {
                let holder = f64x8::load_array_ref(simd, place);
                (*place, passed_on) = (holder.max(passed_on).to_array(), holder.min(passed_on));
            }
        }
        let (total, machines) = (total(simd, &self.jobs.sizes), self.loads.len());
        f64x8::from_fn(simd, |lane| lower_bound(total[lane], machines, |nth| longest[nth][lane]))
    }

    #[inline(always)]
    fn run_all<S: Simd>(
        &mut self,
        simd: S,
        all: Trials,
        figures: &mut [&mut [f64]],
        stop: &Stop,
    ) -> Result<()> {
        let (problem, rules) = (self.problem, self.rules.len());
        let is_fixed = matches!(problem.jobs.sizes, Sizes::Fixed { .. });
        if self.hindsight && is_fixed {
            let [bound, is_exact] = problem.hindsight(&[], stop)?;
            figures[rules].fill(bound);
            if problem.search > 0 {
                figures[figures.len() - 1].fill(is_exact);
            }
        }
        for start in (0..all.count).step_by(LANES) {
            self.pace.advance(self.jobs.sizes.len() * rules * LANES, stop)?;
            let trials = all.part(start, LANES);
            self.jobs.draw(simd, &problem.jobs, trials);
            for (rule, row) in figures[..rules].iter_mut().enumerate() {
                store(self.makespan(simd, self.rules[rule], trials), &mut row[start..]);
            }
            if self.hindsight && !is_fixed {
                store(self.bound(simd), &mut figures[rules][start..]);
            }
            if problem.jobs.forecast.exists() {
                store(self.jobs.error(simd), &mut figures[rules + 1][start..]);
            }
        }
        Ok(())
    }
}

impl Worker for Lanes<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        dispatch!(simd::level(), simd => self.run_all(simd, trials, figures, stop))
    }

    fn width(&self) -> usize {
        LANES
    }
}

/// The makespan does not depend on which machine has which load, so the loads are kept sorted.
#[inline(always)]
fn place_by_real_loads<S: Simd>(simd: S, sizes: &[Row], loads: &mut [Place]) -> f64x8<S> {
    loads.fill(Place([[0.0; LANES]; 2]));
    let mut greatest = f64x8::splat(simd, 0.0);
    for size in sizes {
        greatest = f64x8::load_array_ref(simd, &loads[0].0[0]) + f64x8::load_array_ref(simd, size);
        let new = greatest;
        let mut lower = f64x8::splat(simd, 0.0);
        for machine in 1..loads.len() {
            let next = f64x8::load_array_ref(simd, &loads[machine].0[0]);
            loads[machine - 1].0[0] = lower.max(new).min(next).to_array();
            (lower, greatest) = (next, next.max(new));
        }
        loads[loads.len() - 1].0[0] = greatest.to_array();
    }
    greatest
}

/// Gives each job to the first machine with the least `seen` load, and returns the real makespan.
#[inline(always)]
fn place_all<S: Simd>(simd: S, seen: &[Row], real: &[Row], loads: &mut [Place]) -> f64x8<S> {
    let load = |row: &Row| f64x8::load_array_ref(simd, row);
    let (zero, none) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, f64::INFINITY));
    loads.fill(Place([[0.0; LANES]; 2]));
    let (mut least, mut makespan) = (zero, zero);
    for (seen, real) in seen.iter().zip(real) {
        let (mut next_least, mut waiting) = (none, mask64x8::splat(simd, true));
        for Place(machine) in &mut *loads {
            let takes = waiting & load(&machine[0]).simd_eq(least);
            waiting &= !takes;
            let new = takes.select(least + load(seen), load(&machine[0]));
            let new_real = takes.select(load(&machine[1]) + load(real), load(&machine[1]));
            *machine = [new.to_array(), new_real.to_array()];
            next_least = next_least.min(new);
        }
        least = next_least;
    }
    for Place(machine) in &*loads {
        makespan = makespan.max(load(&machine[1]));
    }
    makespan
}
