//! Gibbs sampling in blocks as large as exact inference can afford.
//!
//! A round holds a few variables, the cut, at their states, computes the exact marginals of all
//! the others, and draws those anew. Cuts differ from round to round, and shrink as the run goes
//! on. Chains are the SIMD lanes of the operator graph.
//!
//! Where the program for a whole network would not fit in memory, a block is a region of it.
//!
//! Zeros may make a starting state impossible. So the first rounds run on tables whose zeros are
//! merely small, until some chain has found a possible state.

use std::array::from_fn;
use std::collections::VecDeque;

use forehedge_runtime::Result;
use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::simd::LANES;

use super::lanes::{Lanes, WIDTH};
use super::loopy::Loopy;

use super::PROGRAM_WORK;
use super::tally::Tally;
use crate::graph::program::Program;
use crate::graph::run::{Inputs, Run};
use crate::graph::{Graph, trace};
use crate::model::{Factor, Model};
use crate::plan::order::{Greedy, Rule};
use crate::plan::task::{Keep, Task};
use crate::plan::tree::Tree;
use crate::watch::Watch;

/// Of [`LANES`] chains each. A group is one thread's work.
const GROUPS: usize = CHAINS / LANES;
const CHAINS: usize = WIDTH;
/// The share of the work that goes into finding new cuts.
const PLANNING_SHARE: f64 = 0.15;
/// For each table of a block: its share of the program, and of each group's small tables.
const PROGRAM_BYTES: usize = 5000;
/// The tables in a region: fewer are not worth planning, and more would hold up a deadline.
const SMALLEST_REGION: usize = 500;
const LARGEST_REGION: usize = 10_000;
/// Blocks that take turns.
const MOST_KEPT: usize = 4;
const LEAST_FOR_JOINS: usize = 2 << 20;
const SOFT_ZERO: f64 = 1e-7;

struct Block {
    program: Program,
    free: Vec<usize>,
    factors: usize,
    /// Of one round of all chains.
    cost: f64,
}

struct Group {
    /// For each variable, its state in each lane.
    states: Vec<u32>,
    streams: [Stream; LANES],
    run: Option<Run>,
}

pub struct Blocks {
    groups: Vec<Group>,
    blocks: VecDeque<Block>,
    next_block: usize,
    /// In how many of the blocks each variable is free, and how many were made since it last was.
    coverage: Vec<usize>,
    neglect: Vec<f64>,
    /// The base-2 logarithm of the largest join in the next block.
    cap: f64,
    softened: Option<Model>,
    soft_rounds: usize,
    /// The tables that all blocks together may have, and the bytes for their large joins.
    most_factors: usize,
    memory: usize,
    stream: Stream,
    planning: f64,
    work: f64,
    pub tally: Tally,
}

impl Blocks {
    /// `bytes` must be at least [`bytes_for`](Self::bytes_for) the model.
    pub fn new(model: &Model, guide: &Loopy, bytes: usize, seed: u64) -> Self {
        let mut stream = Stream::new(seed, CHAINS as u64, Purpose::Sampling);
        let (count, spare) = (model.sizes.len(), bytes - Self::bytes_for(model));
        let starts: Vec<Lanes<u32>> = (0..count).map(|v| guide.start(v, &mut stream)).collect();
        let group = |index: usize| {
            let states =
                starts.iter().flat_map(|it| &it[index * LANES..][..LANES]).copied().collect();
            let streams =
                from_fn(|lane| Stream::new(seed, (index * LANES + lane) as u64, Purpose::Sampling));
            Group { states, streams, run: None }
        };
        let groups = (0..GROUPS).map(group).collect();
        let soften = |factor: &Factor| {
            let floor = (SOFT_ZERO
                * factor.values.iter().copied().filter(|&x| x > 0.0).fold(f64::MAX, f64::min))
            .max(f64::MIN_POSITIVE);
            Factor::new(
                factor.scope.clone(),
                factor.values.iter().map(|value| value.max(floor)).collect(),
            )
        };
        let softened = model.has_zero().then(|| Model {
            factors: model.factors.iter().map(soften).collect(),
            sizes: model.sizes.clone(),
            ancestral_order: None,
        });
        Self {
            groups,
            blocks: VecDeque::new(),
            next_block: 0,
            coverage: model.sizes.iter().map(|&size| usize::from(size == 1)).collect(),
            neglect: vec![0.0; count],
            cap: 7.0,
            softened,
            soft_rounds: 0,
            most_factors: SMALLEST_REGION.min(model.factors.len()) + spare / 2 / PROGRAM_BYTES,
            memory: LEAST_FOR_JOINS + spare / 2,
            stream,
            planning: 0.0,
            work: 0.0,
            tally: Tally::new(CHAINS, guide.starts.clone()),
        }
    }

    /// The least that it can work in.
    pub fn bytes_for(model: &Model) -> usize {
        let entries: usize = model.factors.iter().map(|factor| factor.values.len()).sum();
        let of_chains = Tally::bytes_for(CHAINS, model.sizes.iter().sum());
        let of_tables = 160 * model.factors.len() + (24 + 8 * CHAINS / 2) * entries;
        of_chains
            + of_tables
            + (8 * CHAINS + 250) * model.sizes.len()
            + SMALLEST_REGION.min(model.factors.len()) * PROGRAM_BYTES
            + LEAST_FOR_JOINS
    }

    /// Whether all chains are in possible states.
    pub fn is_possible(&self) -> bool {
        self.softened.is_none()
    }

    pub fn states(&self, variable: usize) -> Lanes<u32> {
        Lanes::from_fn(|chain| self.groups[chain / LANES].states[variable * LANES + chain % LANES])
    }

    /// Plans a new block or runs one round. Returns the work.
    pub fn step(&mut self, model: &Model, watch: &Watch) -> Result<f64> {
        let has_used_all = self.next_block == self.blocks.len();
        if has_used_all
            && (self.blocks.is_empty()
                || self.planning <= PLANNING_SHARE * self.work
                || self.coverage.contains(&0))
        {
            return self.add_block(model, watch);
        }
        self.next_block %= self.blocks.len();
        let block = &self.blocks[self.next_block];
        let (tables, is_counted) =
            self.softened.as_ref().map_or((model, true), |softened| (softened, false));
        let rounds = watch.map(self.groups.iter_mut().collect(), |group| {
            group.round(block, tables, is_counted, &watch.alone())
        })?;
        let (weight, width) = (self.tally.next_weight(), self.tally.width());
        let places: Vec<usize> =
            block.free.iter().flat_map(|&variable| self.tally.span(variable)).collect();
        for (index, (group, (states, marginals))) in self.groups.iter_mut().zip(rounds).enumerate()
        {
            for (lane, marginals) in marginals.chunks(places.len().max(1)).enumerate() {
                let sums = &mut self.tally.sums.states[(index * LANES + lane) * width..];
                places.iter().zip(marginals).for_each(|(&place, p)| sums[place] += weight * p);
            }
            group.states = states;
        }
        let cost = block.cost;
        self.work += cost;
        self.next_block += 1;
        if is_counted {
            block.free.iter().for_each(|&variable| self.tally.sums.weights[variable] += weight);
            self.tally.end_round(1.0);
        } else {
            self.harden(model);
        }
        Ok(cost)
    }

    fn states_of(&self, chain: usize) -> Vec<u32> {
        self.groups[chain / LANES].states[chain % LANES..].iter().step_by(LANES).copied().collect()
    }

    fn set_chain(&mut self, chain: usize, states: &[u32]) {
        let lane = self.groups[chain / LANES].states[chain % LANES..].iter_mut().step_by(LANES);
        lane.zip(states).for_each(|(cell, &state)| *cell = state);
    }

    /// Returns to the true tables if enough chains are possible under them. The others copy those.
    fn harden(&mut self, model: &Model) {
        self.soft_rounds += 1;
        let is_possible = |states: &Vec<u32>| {
            model.factors.iter().all(|it| it.values[it.position(&model.sizes, states)] > 0.0)
        };
        let possible: Vec<Vec<u32>> =
            (0..CHAINS).map(|chain| self.states_of(chain)).filter(is_possible).collect();
        if possible.len() * self.soft_rounds < CHAINS {
            return;
        }
        for (chain, states) in possible.iter().cycle().take(CHAINS).enumerate() {
            self.set_chain(chain, states);
        }
        self.softened = None;
    }

    /// Which variables a new block may free, and their factors. If not all fit, they are those
    /// nearest to the most neglected ones.
    fn region(&self, model: &Model) -> (Vec<bool>, Vec<usize>) {
        let (count, most) = (model.sizes.len(), self.most_factors.min(LARGEST_REGION));
        if model.factors.len() <= most {
            return (vec![true; count], (0..model.factors.len()).collect());
        }
        let (factors_of, mut seeds) = (model.factors_of(), (0..count).collect::<Vec<usize>>());
        seeds.sort_by(|&a, &b| self.neglect[b].total_cmp(&self.neglect[a]));
        let (mut is_inside, mut is_taken) = (vec![false; count], vec![false; model.factors.len()]);
        let (mut seeds, mut queue, mut factors) = (seeds.into_iter(), VecDeque::new(), Vec::new());
        while factors.len() < most
            && let Some(variable) = queue.pop_front().or_else(|| seeds.next())
        {
            is_inside[variable] = true;
            for factor in factors_of[variable].iter().map(|&factor| factor as usize) {
                if !std::mem::replace(&mut is_taken[factor], true) {
                    factors.push(factor);
                    queue.extend(model.factors[factor].scope.iter().filter(|&&v| !is_inside[v]));
                }
            }
        }
        (is_inside, factors)
    }

    /// Drops the oldest blocks: those that others cover, and any that leave no room for a new one.
    fn make_room(&mut self, factors: usize) {
        while let Some(oldest) = self.blocks.front() {
            let held: usize = self.blocks.iter().map(|block| block.factors).sum();
            let is_covered = oldest.free.iter().all(|&variable| self.coverage[variable] > 1);
            if held + factors <= self.most_factors && (self.blocks.len() < MOST_KEPT || !is_covered)
            {
                break;
            }
            oldest.free.iter().for_each(|&variable| self.coverage[variable] -= 1);
            self.blocks.pop_front();
        }
        self.next_block = self.blocks.len();
    }

    /// Returns the work.
    fn add_block(&mut self, model: &Model, watch: &Watch) -> Result<f64> {
        watch.check_time_for(200.0 * model.factors.len() as f64)?;
        let (count, (mut is_free, factors)) = (model.sizes.len(), self.region(model));
        self.make_room(factors.len());
        let whole = Task::new(model, factors.iter().copied(), &is_free, 1).complete();
        let willingness: Vec<f64> = self
            .neglect
            .iter()
            .map(|neglect| (0.5 + self.stream.uniform()) / (1.0 + neglect))
            .collect();
        let stream = Stream::from_key(self.stream.bits());
        let rule = if self.blocks.len() < 2 { Rule::Size } else { Rule::Fill };
        let greedy = Greedy {
            rule,
            noise: 0.3,
            stream,
            cap: self.cap,
            willingness: &willingness,
            may_cut: true,
        };
        let mut order = greedy.order(&whole, watch)?.expect("it may cut");
        let is_cut = !order.cut.is_empty();
        std::mem::take(&mut order.cut).into_iter().for_each(|variable| is_free[variable] = false);
        let free: Vec<usize> =
            (0..count).filter(|&variable| is_free[variable] && model.sizes[variable] > 1).collect();
        let mut task = Task::new(model, factors.iter().copied(), &is_free, LANES).complete();
        (task.wanted, task.keep) =
            (free.iter().map(|&variable| vec![variable]).collect(), Keep::Forward);
        watch.check_time_for(PROGRAM_WORK * factors.len() as f64)?;
        let tree = Tree::new(&task, &order);
        let graph = Graph::new(&task, &tree);
        let effort = order.effort + 1400.0 * graph.operators.len() as f64;
        (self.planning, self.work) = (self.planning + effort, self.work + effort);
        let share_of_memory =
            (GROUPS * graph.working_entries * size_of::<f64>()) as f64 / self.memory as f64;
        if share_of_memory > 1.0 && self.cap > 0.0 {
            self.cap -= 1.0;
            return Ok(effort);
        }
        watch.check()?;
        let program = Program::new(graph, model, &[], &task.wanted);
        let overhead = GROUPS as f64
            * (200.0 * program.kernels.len() as f64 + 40.0 * program.output_len() as f64);
        let tables = GROUPS as f64 * program.cost();

        // Larger blocks mix better. Chains that do mix gain more from many small rounds.
        let is_mixing = free
            .iter()
            .step_by(free.len() / 64 + 1)
            .all(|&v| self.tally.doubt(v).is_some_and(|doubt| doubt.bias == 0.0));
        let affordable = (2.0 * overhead).max(self.work / if is_mixing { 200.0 } else { 40.0 });
        let most_growth = if is_cut { -libm::log2(2.0 * share_of_memory).max(-3.0) } else { 0.0 };
        self.cap = (self.cap + libm::log2(affordable / tables).min(most_growth).max(-2.0))
            .clamp(0.0, 22.0);
        self.neglect
            .iter_mut()
            .zip(&is_free)
            .for_each(|(neglect, &is_free)| *neglect = if is_free { 0.0 } else { *neglect + 1.0 });
        free.iter().for_each(|&variable| self.coverage[variable] += 1);
        let (factors, cost) = (factors.len(), tables + overhead);
        self.blocks.push_back(Block { program, free, factors, cost });
        Ok(effort)
    }
}

impl Group {
    /// The new states and, if they are wanted, each lane's marginals of the free variables.
    fn round(
        &mut self,
        block: &Block,
        model: &Model,
        wants_marginals: bool,
        watch: &Watch,
    ) -> Result<(Vec<u32>, Vec<f64>)> {
        let program = &block.program;
        let run =
            self.run.take().map_or_else(|| Run::new(program), |run| run.reused_for(program))?;
        let run = self.run.insert(run);
        run.load(program, Inputs { model, likelihoods: &[], states: &self.states });
        run.forward(program, watch)?;
        let mut states = self.states.clone();
        trace::draw(program, run, &mut states, &mut self.streams, watch)?;
        let mut marginals = Vec::new();
        if wants_marginals {
            run.finish(program, watch)?;
            marginals.resize(LANES * program.output_len(), 0.0);
            for (lane, sums) in marginals.chunks_mut(program.output_len().max(1)).enumerate() {
                run.add_marginals(program, &self.states, lane, 1.0, sums);
            }
        }
        watch.check()?;
        Ok((states, marginals))
    }
}
