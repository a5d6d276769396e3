//! The exact computation, slice by slice and heaviest first, with bounds on what is left.
//!
//! Under a tolerance, a slice that is provably too light to matter is put off: before any work if
//! its cap shows that, or else after the forward sweep, which is a third of its cost.

use std::collections::VecDeque;

use forehedge_runtime::Result;

use super::Problem;
use super::cap::Cap;
use crate::graph::program::Program;
use crate::graph::run::{Inputs, Mixture, Run};
use crate::number::Wide;
use crate::watch::Watch;

/// More slices than this are visited in their natural order, and get no caps of their own.
pub const MOST_LISTED: f64 = 65536.0;

pub struct Slices {
    pub program: Program,
    pub mixture: Mixture,
    /// Heaviest first; empty if they are too many.
    order: Vec<u64>,
    position: u64,
    /// While caps are being computed, and those so far, in the order of visiting.
    capping: Option<Cap>,
    caps: Vec<Wide>,
    /// For each position, the sum of the caps from there on.
    caps_from: Vec<Wide>,
    /// Each with the least and the most that its mass can be, and the sums of those.
    put_off: VecDeque<(u64, Wide, Wide)>,
    put_off_mass: (Wide, Wide),
    run: Option<Run>,
    is_loaded: bool,
    states: Vec<u32>,
}

impl Slices {
    /// The order comes from the caps or, without those, from the `marginals` of all variables.
    pub fn new(program: Program, marginals: &[Vec<f64>], capping: Option<Cap>) -> Self {
        let (graph, mut order) = (&program.graph, Vec::new());
        if graph.slices() <= MOST_LISTED {
            let weights = graph.sliced.iter().fold(vec![1.0], |weights, &variable| {
                let marginal = &marginals[variable];
                weights.iter().flat_map(|weight| marginal.iter().map(move |p| weight * p)).collect()
            });
            order = (0..weights.len() as u64).collect();
            order.sort_by(|&a, &b| weights[b as usize].total_cmp(&weights[a as usize]));
        }
        Self {
            mixture: Mixture::new(program.output_len()),
            states: vec![0; graph.sizes.len()],
            capping: capping.filter(|_| !order.is_empty()),
            program,
            order,
            position: 0,
            caps: Vec::new(),
            caps_from: Vec::new(),
            put_off: VecDeque::new(),
            put_off_mass: (Wide::ZERO, Wide::ZERO),
            run: None,
            is_loaded: false,
        }
    }

    fn unvisited(&self) -> f64 {
        self.program.graph.slices() - self.position as f64
    }

    pub fn is_finished(&self) -> bool {
        self.unvisited() == 0.0 && self.put_off.is_empty()
    }

    pub fn work_to_finish(&self) -> f64 {
        let graph = &self.program.graph;
        let done =
            self.run.as_ref().filter(|_| self.is_loaded).map_or(graph.first_varying, Run::position);
        let done = self.program.cost_before[done] - self.program.cost_before[graph.first_varying];
        (self.unvisited() + self.put_off.len() as f64) * self.program.repeat_cost() - done
    }

    /// The least and, if it is known, the most mass that is not in the mixture.
    pub fn rest(&self) -> (Wide, Option<Wide>) {
        let unvisited = if self.unvisited() == 0.0 {
            Some(Wide::ZERO)
        } else {
            self.caps_from.get(self.position as usize).copied()
        };
        (self.put_off_mass.0, unvisited.map(|caps| caps + self.put_off_mass.1))
    }

    /// Works until `work` has reached `end`.
    pub(super) fn advance(
        &mut self,
        problem: &Problem,
        tolerance: f64,
        end: f64,
        work: &mut f64,
        watch: &Watch,
    ) -> Result<()> {
        if let Some(cap) = &self.capping {
            while *work < end && self.caps.len() < self.order.len() {
                self.program.enter_slice(self.order[self.caps.len()], &mut self.states);
                self.caps.push(cap.of_slice(problem.model(), &self.states, watch)?);
                *work += cap.scheme.cost;
                watch.check()?;
            }
            if self.caps.len() == self.order.len() {
                let mut capped: Vec<(Wide, u64)> =
                    self.caps.iter().copied().zip(self.order.clone()).collect();
                capped.sort_by(|a, b| b.0.ln().total_cmp(&a.0.ln()));
                (self.caps, self.order) = capped.into_iter().unzip();
                let sums = self.caps.iter().rev().scan(Wide::ZERO, |sum, &cap| {
                    *sum = *sum + cap;
                    Some(*sum)
                });
                (self.caps_from, self.capping) = (sums.collect(), None);
                self.caps_from.reverse();
            }
        }
        while *work < end && !self.is_finished() {
            self.continue_slice(problem, tolerance, end, work, watch)?;
            watch.check()?;
        }
        Ok(())
    }

    fn continue_slice(
        &mut self,
        problem: &Problem,
        tolerance: f64,
        end: f64,
        work: &mut f64,
        watch: &Watch,
    ) -> Result<()> {
        let (is_new, position) = (self.unvisited() > 0.0, self.position as usize);
        let slice = if is_new {
            self.order.get(position).copied().unwrap_or(self.position)
        } else {
            self.put_off[0].0
        };
        // What is put off stays within the tolerance, and leaves room for the slices still to come.
        let unspent =
            (0.98 * tolerance - self.put_off_mass.1.share_of(self.mixture.total)).max(0.0);
        let may_wait = is_new && !self.order.is_empty() && unspent > 0.0;
        let light = if may_wait {
            self.mixture.total * (unspent * (2.0 / self.unvisited()).min(1.0))
        } else {
            Wide::ZERO
        };
        if let Some(&cap) = self.caps.get(position).filter(|&&cap| !self.is_loaded && cap <= light)
        {
            self.end_slice(slice, Some((Wide::ZERO, cap)));
            return Ok(());
        }
        let (program, graph) = (&self.program, &self.program.graph);
        let run = match &mut self.run {
            Some(run) => run,
            None => self.run.insert(Run::new(program)?),
        };
        if !std::mem::replace(&mut self.is_loaded, true) {
            program.enter_slice(slice, &mut self.states);
            run.load(
                program,
                Inputs { model: problem.model(), likelihoods: &[], states: &self.states },
            );
        }
        let (from, last) = (run.position(), program.kernels.len());
        let stage_end = if from < graph.first_backward { graph.first_backward } else { last };
        let affordable = program
            .cost_before
            .partition_point(|&cost| cost < program.cost_before[from] + end - *work);
        let outcome = run.advance(program, affordable.max(from + 1).min(stage_end), watch);
        *work += program.cost_before[run.position()] - program.cost_before[from];
        outcome?;
        let mass = (run.position() >= graph.first_backward).then(|| run.total(program, 0));
        if run.position() == last {
            self.mixture.add(program, run, &self.states);
            self.end_slice(slice, None);
        } else if let Some(mass) =
            mass.filter(|&mass| run.position() == graph.first_backward && mass <= light)
        {
            self.end_slice(slice, Some((mass, mass)));
        }
        Ok(())
    }

    /// `mass` has the bounds of a slice that was left unfinished.
    fn end_slice(&mut self, slice: u64, mass: Option<(Wide, Wide)>) {
        let add =
            |sum: (Wide, Wide), &(_, low, high): &(u64, Wide, Wide)| (sum.0 + low, sum.1 + high);
        self.is_loaded = false;
        if self.unvisited() > 0.0 {
            self.position += 1;
        } else {
            self.put_off.pop_front();
            self.put_off_mass = self.put_off.iter().fold((Wide::ZERO, Wide::ZERO), add);
        }
        if let Some((low, high)) = mass.filter(|(_, high)| !high.is_zero()) {
            self.put_off_mass = add(self.put_off_mass, &(slice, low, high));
            self.put_off.push_back((slice, low, high));
        }
    }
}
