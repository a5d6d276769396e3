//! The operators of the leaky join, and whose turn it is.

use forehedge_runtime::Result;
use forehedge_runtime::random::{Purpose, Stream};

use super::sampled_join::SampledJoin;
use crate::anytime::Problem;
use crate::graph::program::Program;
use crate::graph::run::{Inputs, Mixture, Run};
use crate::watch::Watch;

/// The work on other operators for each unit on the first incomplete one.
const LEAK: f64 = 0.2;

pub struct Joins {
    pub program: Program,
    pub run: Run,
    pub states: Vec<u32>,
    /// Made when an operator is first sampled.
    pub sampled: Vec<Option<SampledJoin>>,
    pub is_complete: Vec<bool>,
    pub is_published: Vec<bool>,
    /// The first incomplete operator, and the one whose turn among the others is next.
    pub first: usize,
    turn: usize,
    /// The work that the others may still do.
    credit: f64,
    pub slice: u64,
    pub finished: Mixture,
}

impl Joins {
    pub fn new(program: Program, problem: &Problem) -> Result<Self> {
        let (tables, operators) = (program.graph.tables.len(), program.kernels.len());
        let mut joins = Self {
            run: Run::new(&program)?,
            states: vec![0; problem.model().sizes.len()],
            sampled: (0..operators).map(|_| None).collect(),
            is_complete: vec![false; tables],
            is_published: vec![false; tables],
            first: 0,
            turn: 0,
            credit: 0.0,
            slice: 0,
            finished: Mixture::new(program.output_len()),
            program,
        };
        joins.start_slice(problem);
        Ok(joins)
    }

    pub fn is_finished(&self) -> bool {
        self.slice as f64 == self.program.graph.slices()
    }

    fn start_slice(&mut self, problem: &Problem) {
        let graph = &self.program.graph;
        self.program.enter_slice(self.slice, &mut self.states);
        self.run.load_leaves(
            &self.program,
            Inputs { model: problem.model(), likelihoods: &[], states: &self.states },
            self.slice == 0,
        );
        self.first = if self.slice == 0 { 0 } else { graph.first_varying };
        graph.leaves.iter().for_each(|&(table, _)| {
            (self.is_complete[table], self.is_published[table]) = (true, true)
        });
        for (operator, sampled) in graph.operators.iter().zip(&mut self.sampled).skip(self.first) {
            (self.is_complete[operator.output], self.is_published[operator.output]) =
                (false, false);
            sampled.iter_mut().for_each(SampledJoin::reset);
        }
    }

    /// Visits one block, or a whole operator if `budget` allows. Returns the work.
    pub fn act(&mut self, problem: &Problem, budget: f64, watch: &Watch) -> Result<f64> {
        let count = self.sampled.len();
        let work = if self.credit > 0.0 && self.first + 1 < count {
            self.turn = if self.turn > self.first && self.turn < count {
                self.turn
            } else {
                self.first + 1
            };
            let operator = &self.program.graph.operators[self.turn];
            let has_input = operator.inputs.iter().all(|&input| self.is_published[input]);
            let work = if has_input && !self.is_complete[operator.output] {
                self.visit(self.turn, problem, 0.0, watch)?
            } else {
                3.0
            };
            self.turn += 1;
            self.credit -= work;
            work
        } else {
            let work = self.visit(self.first, problem, budget, watch)?;
            self.credit += LEAK * work;
            work
        };
        let operators = &self.program.graph.operators;
        self.first += operators[self.first..]
            .iter()
            .take_while(|operator| self.is_complete[operator.output])
            .count();
        if self.first == count {
            self.finished.add(&self.program, &self.run, &self.states);
            self.slice += 1;
            if !self.is_finished() {
                self.start_slice(problem);
            }
        }
        Ok(work)
    }

    fn visit(
        &mut self,
        index: usize,
        problem: &Problem,
        budget: f64,
        watch: &Watch,
    ) -> Result<f64> {
        let (program, graph) = (&self.program, &self.program.graph);
        let (operator, whole) =
            (&graph.operators[index], program.cost_before[index + 1] - program.cost_before[index]);
        let is_final = operator.inputs.iter().all(|&input| self.is_complete[input]);
        let final_scale = if is_final { self.run.scale_for(program, index) } else { None };
        // If nobody looks before the cycle ends, the order of its blocks makes no difference.
        if is_final && (whole <= budget || final_scale.is_none()) {
            self.is_published[operator.output] = false;
            self.sampled[index].iter_mut().for_each(SampledJoin::reset);
            self.run.apply(program, index, watch)?;
            (self.is_complete[operator.output], self.is_published[operator.output]) = (true, true);
            return Ok(whole);
        }
        if operator.inputs.iter().any(|&input| !self.run.scales[input].is_plain()) {
            return Ok(3.0);
        }
        let making = if self.sampled[index].is_none() { 1200.0 } else { 0.0 };
        let stream = Stream::new(problem.seed, index as u64, Purpose::Sampling);
        let join =
            self.sampled[index].get_or_insert_with(|| SampledJoin::new(graph, operator, stream));
        let mut clearing = 0.0;
        if !self.is_published[operator.output] {
            let output = &graph.tables[operator.output];
            for chunk in self.run.arena[output.span()].chunks_mut(1 << 18) {
                chunk.fill(0.0);
                if output.len > chunk.len() {
                    watch.check()?;
                }
            }
            self.run.scales[operator.output] = Default::default();
            (self.is_published[operator.output], clearing) = (true, 0.3 * output.len as f64);
        }
        self.is_complete[operator.output] =
            join.visit(graph, operator, &mut self.run, final_scale, watch)?;
        Ok(making + clearing + join.block_cost)
    }
}
