//! Absorbing the evidence into a smaller Markov network with the same posterior.
//!
//! A state is dropped when some table is zero wherever it occurs, which may drop more. A table
//! loses each variable that it no longer depends on. Variables keep their numbers, and those
//! that are given, forced by zeros or irrelevant are left with one state.

use forehedge_runtime::Result;

use crate::evidence::{Evidence, Relevant, impossible};
use crate::exact::Goal;
use crate::graph::program::starts_of;
use crate::model::{Factor, MAX_SCOPE, Model, entries, strides};
use crate::number::Wide;
use crate::plan::task::Task;
use crate::watch::Watch;

pub struct Reduction {
    pub model: Model,
    /// The product of the tables that have no variable left.
    pub constant: Wide,
    /// For each variable, the original number of each of its states.
    pub kept: Vec<Vec<u32>>,
}

impl Reduction {
    pub fn new(
        model: &Model,
        relevant: &Relevant,
        evidence: &Evidence,
        watch: &Watch,
    ) -> Result<Self> {
        let soft = evidence.likelihoods.iter();
        let soft: Vec<Factor> =
            soft.map(|(v, weights)| Factor::new(vec![*v], weights.clone())).collect();
        let factors = relevant.factors.iter().map(|&factor| &model.factors[factor]).chain(&soft);
        let states = evidence.states(model);
        let all_states = |v: usize| match relevant.free[v] {
            true => (0..model.sizes[v] as u32).collect(),
            false => vec![states[v]],
        };
        let mut domains =
            Domains::new(&model.sizes, factors.collect(), (0..states.len()).map(all_states));
        watch.check()?;
        if !domains.propagate(0..domains.factors.len()) {
            return Err(impossible());
        }
        let sizes: Vec<usize> = domains.kept.iter().map(Vec::len).collect();
        let (mut factors, mut constant) = (Vec::new(), Wide::ONE);
        for (index, factor) in domains.factors.iter().enumerate() {
            if index % 1024 == 1023 || factor.values.len() > 1 << 14 {
                watch.check()?;
            }
            let mut values = Vec::with_capacity(entries(&factor.scope, &sizes));
            for_each_run(factor, &model.sizes, &domains.kept, |run, inner, _| {
                values.extend(inner.iter().map(|&state| run[state as usize]));
                true
            });
            let scope = factor.scope.iter().copied().filter(|&variable| sizes[variable] > 1);
            let (scope, values) = without_idle_variables(scope.collect(), values, &sizes);
            match scope.is_empty() {
                true => constant = constant * values[0],
                false => factors.push(Factor { scope, values, ..**factor }),
            }
        }
        if constant.is_zero() {
            return Err(impossible());
        }
        Ok(Self {
            model: Model { sizes, factors, ancestral_order: None },
            constant,
            kept: domains.kept,
        })
    }

    /// What it takes to reach `goal` in the reduced network.
    pub fn task(&self, goal: Goal) -> Task {
        let free = vec![true; self.kept.len()];
        goal.pose(Task::new(&self.model, 0..self.model.factors.len(), &free, 1), &self.model)
    }

    /// Tables over `scopes`, end to end, from the reduced states to the original ones.
    pub fn expand(&self, original: &Model, scopes: &[Vec<usize>], reduced: &[f64]) -> Vec<f64> {
        let starts = starts_of(scopes, &original.sizes);
        let mut expanded = vec![0.0; starts[scopes.len()]];
        let mut reduced = reduced.iter();
        for (scope, start) in scopes.iter().zip(starts) {
            for (index, &value) in
                reduced.by_ref().take(entries(scope, &self.model.sizes)).enumerate()
            {
                let axes = strides(scope, &self.model.sizes).zip(strides(scope, &original.sizes));
                let offsets = axes.map(|((variable, from), (_, to))| {
                    self.kept[variable][index / from % self.model.sizes[variable]] as usize * to
                });
                expanded[start + offsets.sum::<usize>()] = value;
            }
        }
        expanded
    }
}

/// The states that each variable can still have, kept arc consistent with the zeros of the tables.
pub struct Domains<'a> {
    sizes: &'a [usize],
    factors: Vec<&'a Factor>,
    /// For each variable, the factors with a zero that have it.
    pub constraints_of: Vec<Vec<usize>>,
    pub kept: Vec<Vec<u32>>,
    /// Each variable that was narrowed, with the states it had, for undoing a search step.
    pub trail: Vec<(usize, Vec<u32>)>,
    is_queued: Vec<bool>,
    is_supported: Vec<bool>,
}

impl<'a> Domains<'a> {
    pub fn new(
        sizes: &'a [usize],
        factors: Vec<&'a Factor>,
        kept: impl Iterator<Item = Vec<u32>>,
    ) -> Self {
        let mut constraints_of = vec![Vec::new(); sizes.len()];
        for (index, factor) in factors.iter().enumerate().filter(|(_, factor)| factor.has_zero) {
            factor.scope.iter().for_each(|&variable| constraints_of[variable].push(index));
        }
        let (is_queued, kept) = (vec![false; factors.len()], kept.collect());
        Self {
            sizes,
            factors,
            constraints_of,
            kept,
            trail: Vec::new(),
            is_queued,
            is_supported: Vec::new(),
        }
    }

    /// Narrows the domains, starting from these factors. Returns false if one becomes empty.
    pub fn propagate(&mut self, factors: impl Iterator<Item = usize>) -> bool {
        let mut queue: std::collections::VecDeque<usize> =
            factors.filter(|&f| self.factors[f].has_zero).collect();
        queue.iter().for_each(|&factor| self.is_queued[factor] = true);
        let mut is_consistent = true;
        while let Some(factor) = queue.pop_front() {
            let before = self.trail.len();
            is_consistent = is_consistent && self.revise(self.factors[factor]);
            for &other in self.trail[before..].iter().flat_map(|it| &self.constraints_of[it.0]) {
                if !std::mem::replace(&mut self.is_queued[other], true) {
                    queue.push_back(other);
                }
            }
            self.is_queued[factor] = false;
        }
        is_consistent
    }

    fn revise(&mut self, factor: &Factor) -> bool {
        let mut firsts = [0; MAX_SCOPE + 1];
        for (place, &variable) in factor.scope.iter().enumerate() {
            firsts[place + 1] = firsts[place] + self.sizes[variable];
        }
        let width = factor.scope.len();
        let is_supported = &mut self.is_supported;
        is_supported.clear();
        is_supported.resize(firsts[width].max(1), false);
        let mut unsupported: usize = factor.scope.iter().map(|&v| self.kept[v].len()).sum();
        let mut is_possible = false;
        for_each_run(factor, self.sizes, &self.kept, |run, inner, outer| {
            let mut support = |at: usize, found: bool| {
                unsupported = unsupported.saturating_sub(usize::from(found & !is_supported[at]));
                is_supported[at] |= found;
                found
            };
            let first = firsts[width.saturating_sub(1)];
            let supports =
                inner.iter().map(|&s| support(first + s as usize, run[s as usize] > 0.0));
            if supports.fold(false, |any, found| any | found) {
                is_possible = true;
                for (&state, first) in outer.iter().zip(firsts) {
                    support(first + state as usize, true);
                }
            }
            unsupported > 0
        });
        for (&variable, first) in factor.scope.iter().zip(firsts).filter(|_| unsupported > 0) {
            let stays = |state: &u32| is_supported[first + *state as usize];
            if !self.kept[variable].iter().all(stays) {
                let narrowed = self.kept[variable].iter().copied().filter(stays).collect();
                self.trail.push((variable, std::mem::replace(&mut self.kept[variable], narrowed)));
            }
        }
        is_possible
    }
}

/// For each kept joint state of all variables but the last, while `visit` says so, calls it with
/// the entries along the last variable, that variable's kept states, and the others' states.
fn for_each_run(
    factor: &Factor,
    sizes: &[usize],
    kept: &[Vec<u32>],
    mut visit: impl FnMut(&[f64], &[u32], &[u32]) -> bool,
) {
    let Some((&last, outer)) = factor.scope.split_last() else {
        visit(&factor.values, &[0], &[]);
        return;
    };
    let (mut places, mut states) = ([0; MAX_SCOPE], [0; MAX_SCOPE]);
    outer.iter().zip(&mut states).for_each(|(&variable, state)| *state = kept[variable][0]);
    loop {
        let row =
            outer.iter().zip(&states).fold(0, |row, (&v, &state)| row * sizes[v] + state as usize);
        if !visit(&factor.values[row * sizes[last]..], &kept[last], &states[..outer.len()]) {
            return;
        }
        let step = |&axis: &usize| {
            let options = &kept[outer[axis]];
            places[axis] = if places[axis] + 1 < options.len() { places[axis] + 1 } else { 0 };
            states[axis] = options[places[axis]];
            places[axis] > 0
        };
        if (0..outer.len()).rev().find(step).is_none() {
            return;
        }
    }
}

fn without_idle_variables(
    mut scope: Vec<usize>,
    mut values: Vec<f64>,
    sizes: &[usize],
) -> (Vec<usize>, Vec<f64>) {
    let mut stride = 1;
    for place in (0..scope.len()).rev() {
        let span = stride * sizes[scope[place]];
        if values.chunks(span).all(|block| block[stride..] == block[..span - stride]) {
            values = values.chunks(span).flat_map(|block| &block[..stride]).copied().collect();
            scope.remove(place);
        } else {
            stride = span;
        }
    }
    (scope, values)
}
