//! A graph made ready to run: a kernel for each operator, and the ways in and out of its tables.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Graph;
use crate::kernel::{Kernel, all_offsets};
use crate::model::{Model, entries, strides};
use crate::plan::task::Source;
use crate::plan::tree::{PER_ENTRY, PER_OPERATOR, PER_ROW};

/// How a table of the graph lies within a row-major array over more variables.
pub struct View {
    pub table: usize,
    /// The variables that the table lacks, with their strides in the array.
    given: Vec<(usize, usize)>,
    /// For each entry of the table, ignoring rows, its offset in the array.
    pub offsets: Vec<[u32; 1]>,
}

impl View {
    fn new(graph: &Graph, table: usize, scope: &[usize], sizes: &[usize]) -> Self {
        let own = &graph.tables[table].scope;
        let own = own.strip_suffix(&[graph.row_axis()]).unwrap_or(own);
        let is_given =
            |&(variable, _): &(usize, usize)| sizes[variable] > 1 && !own.contains(&variable);
        let given = strides(scope, sizes).filter(is_given).collect();
        let stride =
            |variable| strides(scope, sizes).find(|it| it.0 == variable).map_or(0, |it| it.1);
        let axes = own.iter().rev().map(|&variable| (sizes[variable], [stride(variable)]));
        Self { table, given, offsets: all_offsets(axes) }
    }

    /// Where the table starts for one row, given `rows` states for each variable.
    #[inline]
    pub fn start(&self, states: &[u32], rows: usize, row: usize) -> usize {
        self.given
            .iter()
            .map(|&(variable, stride)| states[variable * rows + row] as usize * stride)
            .sum()
    }

    /// The same for all rows at once.
    pub fn starts(&self, states: &[u32], starts: &mut [u32]) {
        starts.fill(0);
        for &(variable, stride) in &self.given {
            let states = &states[variable * starts.len()..];
            starts
                .iter_mut()
                .zip(states)
                .for_each(|(start, state)| *start += state * stride as u32);
        }
    }
}

pub struct Program {
    pub graph: Graph,
    /// Operators of the same shape share one, which saves making it and keeps it in the cache.
    pub kernels: Vec<Arc<Kernel>>,
    pub loads: Vec<(Source, View)>,
    pub outputs: Vec<View>,
    /// The marginals lie end to end. Each starts here, and the last number is their total length.
    pub output_starts: Vec<usize>,
    /// The expected nanoseconds on one thread for all operators before each one, and for them all.
    pub cost_before: Vec<f64>,
    has_shared_kernel: bool,
}

impl Program {
    /// `likelihoods` lists the variables with soft evidence, and `wanted` is the task's.
    pub fn new(graph: Graph, model: &Model, likelihoods: &[usize], wanted: &[Vec<usize>]) -> Self {
        let (mut join, mut shape) = (Vec::new(), (Vec::new(), false));
        let mut kernel_of_shape: FxHashMap<_, Arc<Kernel>> = FxHashMap::default();
        let (mut kernels, mut cost_before) = (Vec::with_capacity(graph.operators.len()), vec![0.0]);
        let mut cost = 0.0;
        for operator in &graph.operators {
            graph.join(operator, &mut join);
            shape.0.clear();
            shape.0.extend(join.iter().map(|&(_, axis)| axis));
            shape.1 = operator.maximize;
            let kernel = kernel_of_shape.get(&shape).cloned().unwrap_or_else(|| {
                let kernel = Arc::new(Kernel::new(&shape.0, operator.maximize));
                kernel_of_shape.insert(shape.clone(), kernel.clone());
                kernel
            });
            let [left, right] = operator.inputs;
            let touched: usize =
                [left, right, operator.output].map(|t| graph.tables[t].len).iter().sum();
            cost += PER_OPERATOR + PER_ROW * kernel.rows as f64 + PER_ENTRY / 2.0 * touched as f64;
            cost_before.push(cost);
            kernels.push(kernel);
        }
        let load = |&(table, source): &(usize, Source)| {
            let scope = match &source {
                Source::Factor(factor) => &model.factors[*factor].scope[..],
                Source::Likelihood(place) => std::slice::from_ref(&likelihoods[*place]),
                Source::Indicator(variable) => std::slice::from_ref(variable),
                Source::Ones => &[],
            };
            (source, View::new(&graph, table, scope, &model.sizes))
        };
        let loads = graph.leaves.iter().map(load).collect();
        let outputs = graph.outputs.iter().zip(wanted);
        let outputs =
            outputs.map(|(&table, scope)| View::new(&graph, table, scope, &model.sizes)).collect();
        let output_starts = starts_of(wanted, &model.sizes);
        let has_shared_kernel = kernel_of_shape.values().any(|kernel| kernel.is_shared());
        Self { graph, kernels, loads, outputs, output_starts, cost_before, has_shared_kernel }
    }

    pub fn output_len(&self) -> usize {
        self.output_starts[self.outputs.len()]
    }

    /// The expected nanoseconds for one slice or batch, after the first.
    pub fn repeat_cost(&self) -> f64 {
        self.cost_before[self.kernels.len()] - self.cost_before[self.graph.first_varying]
    }

    /// The same, or zero if no operator is large enough for threads to share.
    pub fn cost_for_threads(&self) -> f64 {
        if self.has_shared_kernel { self.repeat_cost() } else { 0.0 }
    }

    pub fn cost(&self) -> f64 {
        self.cost_before[self.graph.first_varying] + self.repeat_cost() * self.graph.slices()
    }

    /// Sets the sliced variables to their states in slice `index`, the last varying fastest.
    pub fn enter_slice(&self, mut index: u64, states: &mut [u32]) {
        for &variable in self.graph.sliced.iter().rev() {
            let size = self.graph.sizes[variable] as u64;
            (states[variable], index) = ((index % size) as u32, index / size);
        }
    }
}

/// Where each table starts when tables over these scopes lie end to end, and where they end.
pub fn starts_of(scopes: &[Vec<usize>], sizes: &[usize]) -> Vec<usize> {
    let ends = scopes.iter().scan(0, |end, scope| {
        *end += entries(scope, sizes);
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}
