//! Weighted mini-bucket elimination (Liu and Ihler, 2011): a proven cap on the total mass.
//!
//! By Hölder's inequality, the sum over a variable of a product of parts is at most the product of
//! their norms, if the reciprocals of the norms' powers, the weights, add up to one. It is tighter
//! when the parts agree about that variable, so each is first shifted to their common marginal. A
//! backward pass tells each part which of its rows matter and how to change its weight, for a
//! better forward pass. Tables hold base-2 logarithms, and the cap allows for their rounding.

use forehedge_runtime::simd::{self, Select, Simd, SimdBase, dispatch};
use forehedge_runtime::{Result, memory};

use super::embedding::Embedding;
use super::lanes::{HALF, LogTables, VERY_LOW, exp2, f32x16, load, log2, store};
use super::scheme::{Part, Scheme};
use crate::model::{Model, entries};
use crate::number::Wide;
use crate::watch::Watch;

pub struct Elimination<'a> {
    model: &'a Model,
    tables: &'a LogTables,
    scheme: &'a Scheme,
    /// Those of the held variables, and zero for the others.
    states: &'a [u32],
    pub parts: Vec<Minibucket>,
    /// The forward passes so far.
    pub passes: usize,
    /// The logarithm of the cap, and the most that rounding can have moved it.
    pub log_cap: f64,
    slack: f64,
}

#[derive(Clone, Default)]
pub struct Minibucket {
    /// The join less the message. The bucket's variable is outermost.
    pub conditional: Vec<f32>,
    message: Vec<f32>,
    weight: f32,
    /// In a split bucket, what the rest of the model makes of each entry of the message.
    context: Vec<f32>,
}

impl<'a> Elimination<'a> {
    /// After a first forward pass and this many `refinements`.
    pub fn new(
        (model, tables): (&'a Model, &'a LogTables),
        scheme: &'a Scheme,
        states: &'a [u32],
        refinements: usize,
        watch: &Watch,
    ) -> Result<Self> {
        let mut this = Self {
            model,
            tables,
            scheme,
            states,
            parts: Vec::new(),
            passes: 0,
            log_cap: 0.0,
            slack: 0.0,
        };
        this.start(watch)?;
        let first = this.log_cap;
        for _ in (0..refinements).filter(|_| scheme.is_split() && first.is_finite()) {
            this.backward(watch)?;
            this.forward(watch)?;
            // With very strong ties the steps overshoot.
            if this.log_cap > first {
                this.start(watch)?;
                break;
            }
        }
        Ok(this)
    }

    fn start(&mut self, watch: &Watch) -> Result<()> {
        let even = |parts: &[Part]| {
            vec![Minibucket { weight: 1.0 / parts.len() as f32, ..Default::default() }; parts.len()]
        };
        self.parts = self.scheme.buckets().flat_map(even).collect();
        self.forward(watch)
    }

    pub fn cap(&self) -> Wide {
        Wide::from_log2(self.log_cap + self.slack)
    }

    fn table(&self, factor: usize) -> &'a [f32] {
        &self.tables.of(factor)
            [self.model.factors[factor].position(&self.model.sizes, self.states)..]
    }

    fn forward(&mut self, watch: &Watch) -> Result<()> {
        let constants = self.scheme.constants.iter().map(|&factor| self.table(factor)[0]);
        let constant: f64 = constants.map(f64::from).sum();
        (self.log_cap, self.passes) = (self.tables.shift + constant, self.passes + 1);
        self.slack = 1e-9 * (1.0 + self.tables.shift.abs())
            - f64::from(f32::EPSILON) * constant.max(VERY_LOW.into());
        let mut first = 0;
        for parts in self.scheme.buckets() {
            let size = self.model.sizes[parts[0].scope[0]];
            for (index, part) in (first..).zip(parts) {
                self.join(index, part)?;
                if self.parts[index].conditional.len() > 1 << 12 || index % 64 == 0 {
                    watch.check()?;
                }
            }
            let owns = &mut self.parts[first..][..parts.len()];
            let largest_shift = if parts.len() > 1 { match_marginals(owns, size) } else { 0.0 };
            for (part, own) in parts.iter().zip(owns) {
                let (top, deepest) = dispatch!(simd::level(), simd => own.take_norms(simd, size));
                self.log_cap += if top > VERY_LOW { f64::from(top) } else { f64::NEG_INFINITY };
                // No logarithm is above zero before the shift, so no partial sum was deeper.
                let depth = f64::from(deepest + 2.0 * largest_shift) + size as f64;
                let roundings = (part.factors.len() + part.children.len() + 4) as f64;
                self.slack += roundings * f64::from(f32::EPSILON) * depth + 4e-6;
            }
            first += parts.len();
        }
        Ok(())
    }

    fn join(&mut self, index: usize, part: &Part) -> Result<()> {
        let (sizes, mut join) =
            (&self.model.sizes, std::mem::take(&mut self.parts[index].conditional));
        join.clear();
        memory::reserve(&mut join, entries(&part.scope, sizes))?;
        join.resize(entries(&part.scope, sizes), 0.0);
        for &factor in &part.factors {
            let scope = &self.model.factors[factor].scope;
            Embedding::new(scope, &part.scope, sizes).spread(self.table(factor), &mut join);
        }
        for &child in &part.children {
            let scope = &self.scheme.parts[child].scope[1..];
            Embedding::new(scope, &part.scope, sizes).spread(&self.parts[child].message, &mut join);
        }
        self.parts[index].conditional = join;
        Ok(())
    }

    /// Finds the contexts and new weights. It leaves the conditionals spoilt.
    fn backward(&mut self, watch: &Watch) -> Result<()> {
        let (sizes, mut end) = (&self.model.sizes, self.parts.len());
        for parts in self.scheme.buckets().rev() {
            let (first, mut entropies) = (end - parts.len(), Vec::new());
            for (index, part) in (first..).zip(parts).filter(|(_, part)| part.is_weighed) {
                let (below, [own, ..]) = self.parts.split_at_mut(index) else { unreachable!() };
                // For now the context holds the probability of each entry of the message.
                own.context.resize(own.message.len(), 1.0);
                entropies.push(dispatch!(simd::level(), simd => own.take_beliefs(simd)));
                for &child in part.children.iter().filter(|&&it| self.scheme.parts[it].is_weighed) {
                    let (scope, child) = (&self.scheme.parts[child].scope[1..], &mut below[child]);
                    child.context = vec![0.0; child.message.len()];
                    Embedding::new(scope, &part.scope, sizes)
                        .collect(&own.conditional, &mut child.context);
                }
                watch.check()?;
            }
            let owns = &mut self.parts[first..end];
            if owns.len() > 1 {
                reweigh(owns, &entropies);
                owns.iter_mut()
                    .for_each(|own| dispatch!(simd::level(), simd => own.take_context(simd)));
            } else {
                owns[0].context = Vec::new();
            }
            end = first;
        }
        Ok(())
    }
}

/// A step down the gradient of the cap, which is each part's conditional entropy.
fn reweigh(parts: &mut [Minibucket], entropies: &[f32]) {
    let mean: f32 = parts.iter().zip(entropies).map(|(part, entropy)| part.weight * entropy).sum();
    for (part, entropy) in parts.iter_mut().zip(entropies) {
        part.weight =
            (part.weight * libm::exp2f((4.0 * (mean - entropy)).clamp(-1.0, 1.0))).max(1e-3);
    }
    let total: f32 = parts.iter().map(|part| part.weight).sum();
    parts.iter_mut().for_each(|part| part.weight /= total);
}

#[inline(always)]
fn highest<S: Simd>(simd: S, logs: &[f32]) -> f32 {
    let mut top = f32x16::splat(simd, VERY_LOW);
    for logs in logs.chunks(HALF) {
        top = top.max(load(simd, logs));
    }
    top.reduce_max()
}

/// Shifts each state's rows, by amounts that cancel over the parts. Returns the largest amount.
fn match_marginals(parts: &mut [Minibucket], size: usize) -> f32 {
    let mut largest: f32 = 0.0;
    for state in 0..size {
        let mass =
            |part: &Minibucket| dispatch!(simd::level(), simd => part.mass(simd, state, size));
        let masses: Vec<f64> = parts.iter().map(mass).collect();
        let weighed = parts.iter().zip(&masses).map(|(part, mass)| f64::from(part.weight) * mass);
        let mean = weighed.sum::<f64>() / parts.iter().map(|it| f64::from(it.weight)).sum::<f64>();
        let is_possible = masses.iter().all(|&mass| mass > f64::from(VERY_LOW));
        for (part, mass) in parts.iter_mut().zip(masses) {
            let shift = (f64::from(part.weight) * (mean - mass)) as f32;
            let shift = if is_possible { shift } else { f32::NEG_INFINITY };
            let len = part.conditional.len() / size;
            part.conditional[state * len..][..len].iter_mut().for_each(|log| *log += shift);
            largest = largest.max(if is_possible { shift.abs() } else { 0.0 });
        }
    }
    largest
}

impl Minibucket {
    /// The logarithm of the sum, in context, of the powers of one state's rows of the join.
    #[inline(always)]
    fn mass<S: Simd>(&self, simd: S, state: usize, size: usize) -> f64 {
        let (len, power) = (self.conditional.len() / size, 1.0 / self.weight);
        let rows = &self.conditional[state * len..][..len];
        let (mut top, mut sums) = (f32x16::splat(simd, VERY_LOW), f32x16::splat(simd, 0.0));
        for first in (0..len).step_by(HALF) {
            let mut logs = load(simd, &rows[first..]) * power;
            if !self.context.is_empty() {
                logs += load(simd, &self.context[first..]);
            }
            let higher = top.max(logs);
            (sums, top) = (sums * exp2(top - higher) + exp2(logs - higher), higher);
        }
        let highest = top.reduce_max();
        let sum: f32 = (sums * exp2(top - highest)).to_array().iter().sum();
        f64::from(highest + libm::log2f(sum.max(1.0)))
    }

    /// Makes the message, the norms over the bucket's variable, and takes it off the join. Returns
    /// its highest entry, which is taken off in turn, and the join's largest finite magnitude.
    #[inline(always)]
    fn take_norms<S: Simd>(&mut self, simd: S, size: usize) -> (f32, f32) {
        let (join, zero) = (&mut self.conditional, f32x16::splat(simd, 0.0));
        let (len, power, mut deepest) = (join.len() / size, 1.0 / self.weight, zero);
        self.message.resize(len, 0.0);
        for first in (0..len).step_by(HALF) {
            let rows = |state: usize| state * len + first..(state + 1) * len;
            let (mut top, mut sum) = (f32x16::splat(simd, VERY_LOW), zero);
            for state in 0..size {
                let logs = load(simd, &join[rows(state)]);
                top = top.max(logs);
                deepest = deepest.max(logs.simd_gt(VERY_LOW).select(logs.abs(), zero));
            }
            for state in 0..size {
                sum += exp2((load(simd, &join[rows(state)]) - top) * power);
            }
            let norm = top + log2(sum) * self.weight;
            for state in 0..size {
                store(load(simd, &join[rows(state)]) - norm, &mut join[rows(state)]);
            }
            let nothing = f32x16::splat(simd, f32::NEG_INFINITY);
            store(sum.simd_gt(0.0).select(norm, nothing), &mut self.message[first..]);
        }
        let top = highest(simd, &self.message);
        self.message.iter_mut().for_each(|log| *log -= top);
        (top, deepest.reduce_max())
    }

    /// Turns the conditional into the probability of each row. Returns its entropy.
    #[inline(always)]
    fn take_beliefs<S: Simd>(&mut self, simd: S) -> f32 {
        let (len, mut entropy) = (self.message.len(), f32x16::splat(simd, 0.0));
        for rows in self.conditional.chunks_mut(len) {
            for first in (0..len).step_by(HALF) {
                let logs = (load(simd, &rows[first..]) / self.weight).max(-200.0);
                // The floor keeps products far from the subnormal numbers, which are slow.
                let beliefs = exp2(logs.max(-60.0)) * load(simd, &self.context[first..]).max(1e-18);
                entropy -= beliefs * logs;
                store(beliefs, &mut rows[first..]);
            }
        }
        entropy.to_array().iter().sum()
    }

    /// From the probability of each entry of the message, leaves out the message's own part in it.
    #[inline(always)]
    fn take_context<S: Simd>(&mut self, simd: S) {
        for first in (0..self.message.len()).step_by(HALF) {
            let likely = log2(load(simd, &self.context[first..]) * (1u128 << 100) as f32) - 100.0;
            let own = load(simd, &self.message[first..]);
            let context = own.simd_gt(VERY_LOW).select(likely - own / self.weight, own);
            store(context, &mut self.context[first..]);
        }
    }
}
