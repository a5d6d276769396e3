//! The operator graph that every engine runs: tables, and operators that each join two of them.
//!
//! The forward sweep follows a contraction tree up to the total. The backward sweep finds the
//! derivative of the total by each table that it needs; a table times its derivative is the
//! marginal of its scope. Nothing is divided, so zeros need no care.

mod arena;
mod backward;
pub mod program;
pub mod run;
pub mod scale;
pub mod trace;

use crate::kernel::Axis;
use crate::model::{entries, strides};
use crate::plan::task::{Keep, Source, Task};
use crate::plan::tree::Tree;

/// A result keeps the layout of its larger input while that gives inner loops this long.
const LONG_RUN: usize = 32;

#[derive(Clone, Debug)]
pub struct Table {
    /// The last varies fastest.
    pub scope: Vec<usize>,
    pub len: usize,
    /// Where it lies in the arena.
    pub start: usize,
    /// Whether it differs between slices, or between batches.
    pub varies: bool,
}

impl Table {
    #[inline]
    pub fn span(&self) -> std::ops::Range<usize> {
        self.start..self.start + self.len
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operator {
    pub inputs: [usize; 2],
    pub output: usize,
    pub maximize: bool,
    pub is_forward: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// As in the task.
    pub sizes: Vec<usize>,
    pub sliced: Vec<usize>,
    pub tables: Vec<Table>,
    pub leaves: Vec<(usize, Source)>,
    /// Each after those it reads: those that do not vary, then forward ones, then backward ones.
    pub operators: Vec<Operator>,
    pub first_varying: usize,
    pub first_backward: usize,
    pub root: usize,
    /// For each wanted scope, the table that holds its marginal.
    pub outputs: Vec<usize>,
    pub arena_entries: usize,
    /// The part of the arena that slicing can shrink.
    pub working_entries: usize,
}

impl Graph {
    pub fn new(task: &Task, tree: &Tree) -> Self {
        let mut graph =
            Self { sizes: task.sizes.clone(), sliced: tree.sliced.clone(), ..Self::default() };
        let order = tree.bottom_up();
        let table_of = graph.add_forward(task, tree, &order);
        graph.root = table_of[tree.root()];
        graph.outputs = vec![graph.root; task.wanted.len()];
        if task.goes_back() {
            graph.add_backward(task, tree, &order, table_of);
        }
        graph.finish(task.keep)
    }

    pub fn row_axis(&self) -> usize {
        self.sizes.len() - 1
    }

    pub fn rows(&self) -> usize {
        self.sizes[self.row_axis()]
    }

    pub fn slices(&self) -> f64 {
        self.sliced.iter().map(|&variable| self.sizes[variable] as f64).product()
    }

    /// The variables of an operator's join, each with its axis.
    pub fn join(&self, operator: &Operator, join: &mut Vec<(usize, Axis)>) {
        join.clear();
        let [left, right] = operator.inputs;
        for (side, table) in [left, right, operator.output].into_iter().enumerate() {
            let known = join.len();
            for (variable, stride) in strides(&self.tables[table].scope, &self.sizes) {
                let place = join[..known].iter().position(|&(other, _)| other == variable);
                let place = place.unwrap_or_else(|| {
                    join.push((variable, Axis { size: self.sizes[variable], strides: [0; 3] }));
                    join.len() - 1
                });
                join[place].1.strides[side] = stride;
            }
        }
    }

    fn add_table(&mut self, scope: Vec<usize>, varies: bool) -> usize {
        self.tables.push(Table { len: entries(&scope, &self.sizes), scope, start: 0, varies });
        self.tables.len() - 1
    }

    pub(crate) fn add_leaf(&mut self, source: Source, scope: Vec<usize>, varies: bool) -> usize {
        self.leaves.push((self.tables.len(), source));
        self.add_table(scope, varies)
    }

    pub(crate) fn add_operator(
        &mut self,
        inputs: [usize; 2],
        scope: Vec<usize>,
        maximize: bool,
    ) -> usize {
        let output = self.add_table(scope, inputs.iter().any(|&input| self.tables[input].varies));
        self.operators.push(Operator { inputs, output, maximize, is_forward: true });
        output
    }

    /// Orders the operators and gives each table its place in the arena.
    pub(crate) fn finish(mut self, keep: Keep) -> Self {
        let stage = |operator: &Operator| match self.tables[operator.output].varies {
            true => 2 - u8::from(operator.is_forward),
            false => 0,
        };
        self.operators.sort_by_key(stage);
        self.first_varying = self.operators.partition_point(|operator| stage(operator) < 1);
        self.first_backward = self.operators.partition_point(|operator| stage(operator) < 2);
        arena::lay_out(&mut self, keep);
        self
    }

    pub(crate) fn keep_everything(&mut self) {
        arena::lay_out(self, Keep::Everything);
    }

    /// Returns the table of each node.
    fn add_forward(&mut self, task: &Task, tree: &Tree, order: &[usize]) -> Vec<usize> {
        // Variables that last longest go innermost, where they leave the loops undisturbed.
        let mut last_use = vec![0; self.sizes.len()];
        for (step, &node) in order.iter().enumerate() {
            tree.nodes[node].scope.iter().for_each(|&variable| last_use[variable as usize] = step);
        }
        last_use[self.row_axis()] = usize::MAX;
        let runs_once = tree.sliced.is_empty() && self.rows() == 1;
        let mut table_of = vec![0; tree.nodes.len()];
        for &index in order {
            let node = &tree.nodes[index];
            let mut scope: Vec<usize> =
                node.scope.iter().map(|&variable| variable as usize).collect();
            scope.sort_unstable_by_key(|&variable| (last_use[variable], variable));
            table_of[index] = if let Some(children) = node.children {
                let inputs = children.map(|child| table_of[child]);
                self.follow_larger(inputs, &mut scope);
                self.add_operator(inputs, scope, node.maximize)
            } else if let Some(term) = task.terms.get(index) {
                let varies =
                    scope.len() < term.scope.len() || scope.last() == Some(&self.row_axis());
                self.add_leaf(term.source, scope, varies || runs_once)
            } else {
                self.add_leaf(Source::Ones, scope, false)
            };
        }
        table_of
    }

    /// Moves the innermost variables of the larger input to the end of `scope`, if enough survive.
    fn follow_larger(&self, inputs: [usize; 2], scope: &mut Vec<usize>) {
        let [left, right] = inputs.map(|input| &self.tables[input]);
        let larger = if left.len >= right.len { left } else { right };
        if larger.len < LONG_RUN || self.rows() > 1 {
            return;
        }
        let lost = larger.scope.iter().rposition(|variable| !scope.contains(variable));
        let run = &larger.scope[lost.map_or(0, |place| place + 1)..];
        if entries(run, &self.sizes) >= LONG_RUN {
            scope.retain(|variable| !run.contains(variable));
            scope.extend(run);
        }
    }
}
