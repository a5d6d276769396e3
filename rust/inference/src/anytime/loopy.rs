//! Loopy belief propagation: exact on a tree, often good elsewhere, and without any guarantee.
//!
//! Factors are updated in turn, forwards and then backwards, each using the latest messages.
//! If that does not settle, messages are damped and beliefs are averaged over the sweeps.

use forehedge_runtime::Result;
use forehedge_runtime::random::Stream;
use forehedge_runtime::simd::{self, SimdBase, dispatch};

use super::lanes::{self, HALF, Lanes, f32x16};
use super::{Engine, Estimate, Outlook, Problem};

use crate::model::{Factor, Model};
use crate::watch::Watch;

/// No message falls below this, so that it can be divided out again.
const FLOOR: f64 = 1e-60;
const SETTLED: f64 = 1e-8;
const UNDAMPED_SWEEPS: usize = 12;
const MOST_SWEEPS: usize = 500;

pub struct Loopy {
    /// Where each variable's states start in `beliefs`.
    pub starts: Vec<usize>,
    pub beliefs: Vec<f64>,
    /// From each factor to each of its variables, end to end.
    messages: Vec<f64>,
    message_starts: Vec<usize>,
    /// The beliefs as the current sweep changes them.
    working: Vec<f64>,
    pub sweeps: usize,
    pub change: f64,
    /// The Bethe approximation.
    pub log_total: f64,
    pub sweep_cost: f64,
}

#[derive(Default)]
struct Scratch {
    incoming: Vec<f64>,
    /// The outer products of the first 0, 1, 2, ... incoming messages, end to end.
    weights: Vec<f64>,
    table: Vec<f64>,
    outgoing: Vec<f64>,
}

/// Returns the sum that `values` had.
fn normalize(values: &mut [f64], floor: f64) -> f64 {
    let total = values.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value = (*value / total).max(floor));
    total
}

impl Loopy {
    pub fn new(model: &Model) -> Self {
        let variables: Vec<usize> = (0..model.sizes.len()).collect();
        let beliefs = super::uniform(&variables, &model.sizes);
        let mut message_starts = vec![0];
        for factor in &model.factors {
            let len: usize = factor.scope.iter().map(|&variable| model.sizes[variable]).sum();
            message_starts.push(message_starts[message_starts.len() - 1] + len);
        }
        let messages = vec![1.0; message_starts[model.factors.len()]];
        let entries: usize = model.factors.iter().map(|factor| factor.values.len() + 30).sum();
        Self {
            starts: super::starts(&variables, &model.sizes),
            working: beliefs.clone(),
            beliefs,
            sweep_cost: 100.0 + 1.5 * entries as f64 + 18.0 * messages.len() as f64,
            messages,
            message_starts,
            sweeps: 0,
            change: 1.0,
            log_total: f64::NAN,
        }
    }

    pub fn belief(&self, variable: usize) -> &[f64] {
        &self.beliefs[self.starts[variable]..self.starts[variable + 1]]
    }

    /// States for Markov chains to start in: near the belief in even lanes, and anywhere in odd.
    pub fn start(&self, variable: usize, stream: &mut Stream) -> Lanes<u32> {
        // Beliefs are often far too sure, and chains that start alike hide their error.
        let log = |&belief: &f64| Lanes([[libm::log2f(belief as f32 + 0.01); HALF]; 2]);
        let logs: Vec<Lanes<f32>> = self.belief(variable).iter().map(log).collect();
        let (mut weights, mut states, bits) = (logs.clone(), Lanes::default(), stream.bits());
        dispatch!(simd::level(), simd => for half in 0..2 {
            let coldness = f32x16::from_fn(simd, |lane| [0.5, 0.0][lane % 2]);
            states.0[half] = lanes::draw(&logs, half, coldness, bits, &mut weights).states.to_array();
        });
        states
    }

    /// Each variable of a factor, with the factor's message to it.
    fn messages_of<'a>(
        &'a self,
        model: &'a Model,
        factor: usize,
    ) -> impl Iterator<Item = (usize, &'a [f64])> {
        model.factors[factor].scope.iter().scan(self.message_starts[factor], |start, &variable| {
            *start += model.sizes[variable];
            Some((variable, &self.messages[*start - model.sizes[variable]..*start]))
        })
    }

    pub fn sweep(&mut self, model: &Model, watch: &Watch) -> Result<()> {
        let (count, mut scratch) = (model.factors.len(), Scratch::default());
        let damping = if self.sweeps < UNDAMPED_SWEEPS { 0.0 } else { 0.5 };
        let (before, mut log_total) = (self.working.clone(), 0.0);
        for turn in 0..count {
            let index = if self.sweeps.is_multiple_of(2) { turn } else { count - 1 - turn };
            log_total +=
                self.update(&model.factors[index], index, &model.sizes, damping, &mut scratch);
            if turn % 256 == 255 || model.factors[index].values.len() > 1 << 14 {
                watch.check()?;
            }
        }
        watch.check_time_for(self.sweep_cost / 2.0)?;
        self.log_total = log_total + self.recompute_beliefs(model);
        self.change =
            before.iter().zip(&self.working).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        self.sweeps += 1;
        let is_wandering = self.sweeps > 2 * UNDAMPED_SWEEPS && self.change > 1e-3;
        let fresh =
            if is_wandering { 2.0 / (self.sweeps - 2 * UNDAMPED_SWEEPS + 1) as f64 } else { 1.0 };
        self.beliefs
            .iter_mut()
            .zip(&self.working)
            .for_each(|(mean, now)| *mean += fresh * (now - *mean));
        Ok(())
    }

    /// Sends all of a factor's messages in time linear in its table. Returns its Bethe term.
    fn update(
        &mut self,
        factor: &Factor,
        index: usize,
        sizes: &[usize],
        damping: f64,
        scratch: &mut Scratch,
    ) -> f64 {
        let Scratch { incoming, weights, table, outgoing } = scratch;
        let messages =
            &mut self.messages[self.message_starts[index]..self.message_starts[index + 1]];
        incoming.clear();
        weights.clear();
        weights.push(1.0);
        let mut rows = 1;
        for (place, &variable) in factor.scope.iter().enumerate() {
            let (start, belief) =
                (incoming.len(), &self.working[self.starts[variable]..][..sizes[variable]]);
            incoming.extend(
                belief.iter().zip(&messages[start..]).map(|(belief, message)| belief / message),
            );
            normalize(&mut incoming[start..], FLOOR);
            for row in
                (weights.len() - rows..weights.len()).filter(|_| place + 1 < factor.scope.len())
            {
                let weight = weights[row];
                weights.extend(incoming[start..].iter().map(|x| weight * x));
            }
            rows *= sizes[variable];
        }
        let largest = factor.largest();
        table.clear();
        table.extend(factor.values.iter().map(|value| value / largest));
        let (mut end, mut weights_end, mut overlap) = (incoming.len(), weights.len(), 1.0);
        for &variable in factor.scope.iter().rev() {
            let size = sizes[variable];
            rows /= size;
            (end, weights_end) = (end - size, weights_end - rows);
            let incoming = &incoming[end..][..size];
            outgoing.clear();
            outgoing.resize(size, 0.0);
            for (row, weight) in weights[weights_end..][..rows].iter().enumerate() {
                let entries = &table[row * size..][..size];
                outgoing.iter_mut().zip(entries).for_each(|(sum, entry)| *sum += weight * entry);
                table[row] = entries.iter().zip(incoming).map(|(entry, x)| entry * x).sum();
            }
            normalize(outgoing, FLOOR);
            let belief = &mut self.working[self.starts[variable]..][..size];
            for (state, message) in messages[end..][..size].iter_mut().enumerate() {
                *message = damping * *message + (1.0 - damping) * outgoing[state];
                belief[state] = incoming[state] * *message;
            }
            overlap *= normalize(belief, FLOOR * FLOOR);
        }
        libm::log(largest)
            + libm::log(table[0].max(f64::MIN_POSITIVE) / overlap.max(f64::MIN_POSITIVE))
    }

    /// With logarithms, so that thousands of messages do not underflow. Returns the variables' Bethe terms.
    fn recompute_beliefs(&mut self, model: &Model) -> f64 {
        let mut logs = vec![0.0; self.working.len()];
        for (variable, message) in
            (0..model.factors.len()).flat_map(|factor| self.messages_of(model, factor))
        {
            logs[self.starts[variable]..]
                .iter_mut()
                .zip(message)
                .for_each(|(sum, &x)| *sum += libm::log(x));
        }
        let terms = self.starts.windows(2).map(|ends| {
            let logs = &mut logs[ends[0]..ends[1]];
            let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            logs.iter_mut().for_each(|log| *log = libm::exp(*log - top));
            top + libm::log(normalize(logs, FLOOR * FLOOR))
        });
        let total = terms.sum();
        self.working = logs;
        total
    }

    pub(super) fn marginals(&self, problem: &Problem) -> Vec<f64> {
        problem.targets.iter().flat_map(|&target| self.belief(target)).copied().collect()
    }
}

impl Engine for Loopy {
    fn advance(
        &mut self,
        problem: &Problem,
        outlook: Outlook,
        work: &mut f64,
        watch: &Watch,
    ) -> Result<()> {
        let end = *work + outlook.step;
        while *work < end && !self.is_finished() {
            self.sweep(problem.model(), watch)?;
            *work += self.sweep_cost;
            watch.check()?;
        }
        Ok(())
    }

    fn estimate(&self, problem: &Problem) -> Result<Estimate> {
        Ok(Estimate::guess(self.marginals(problem), self.log_total))
    }

    fn is_finished(&self) -> bool {
        self.sweeps > 1 && self.change < SETTLED || self.sweeps >= MOST_SWEEPS
    }
}
