//! The values of a program's tables, and the steps that compute them.

use forehedge_runtime::Result;
use forehedge_runtime::simd::{self, dispatch};

use super::arena::Arena;
use super::program::{Program, View};
use super::scale::{Scale, contract_widely};
use super::{Graph, Operator, Table};
use crate::model::Model;
use crate::number::{Range, Wide};
use crate::plan::task::Source;
use crate::watch::Watch;

/// The state of a variable that a row of a batch does not observe.
pub const MISSING: u32 = u32::MAX;
/// Expected nanoseconds of small operators between checks of the watch.
const CHECK_INTERVAL: f64 = 2e5;

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub model: &'a Model,
    pub likelihoods: &'a [(usize, Vec<f64>)],
    /// For each variable, its state in each row. Those of free variables are not read.
    pub states: &'a [u32],
}

pub struct Run {
    pub(crate) arena: Arena,
    pub(crate) scales: Vec<Scale>,
    /// Operators before this one are done.
    next: usize,
    row_starts: Vec<u32>,
    /// Until it has, the scales follow from the network alone, whatever states are given.
    pub has_rescaled: bool,
}

impl Run {
    pub fn new(program: &Program) -> Result<Self> {
        let graph = &program.graph;
        Ok(Self {
            arena: Arena::new(graph.arena_entries)?,
            scales: vec![Scale::default(); graph.tables.len()],
            next: 0,
            row_starts: vec![0; graph.rows()],
            has_rescaled: false,
        })
    }

    /// A run of another program, in the same memory if that is enough.
    pub fn reused_for(mut self, program: &Program) -> Result<Self> {
        if self.arena.len() < program.graph.arena_entries {
            drop(self);
            return Self::new(program);
        }
        self.scales.resize(program.graph.tables.len(), Scale::default());
        self.row_starts.resize(program.graph.rows(), 0);
        Ok(Self { next: 0, ..self })
    }

    /// Starts a slice or batch. What does not vary is kept from the one before.
    pub fn load(&mut self, program: &Program, inputs: Inputs) {
        let is_first = self.next < program.graph.first_varying.max(1);
        self.next = if is_first { 0 } else { program.graph.first_varying };
        self.load_leaves(program, inputs, is_first);
    }

    pub(crate) fn load_leaves(&mut self, program: &Program, inputs: Inputs, is_first: bool) {
        for (source, view) in &program.loads {
            let table = &program.graph.tables[view.table];
            if table.varies || is_first {
                self.scales[view.table] =
                    Scale::plain(self.load_leaf(table, *source, view, inputs));
            }
        }
    }

    #[inline(always)]
    fn load_leaf(&mut self, table: &Table, source: Source, view: &View, inputs: Inputs) -> Range {
        let (entries, rows) = (&mut self.arena[table.span()], self.row_starts.len());
        let (values, range) = match source {
            Source::Factor(factor) => {
                let factor = &inputs.model.factors[factor];
                (&factor.values, factor.range)
            }
            Source::Likelihood(place) => {
                let values = &inputs.likelihoods[place].1;
                (values, Range::of(values))
            }
            Source::Indicator(variable) => {
                let seen = &inputs.states[variable * rows..][..rows];
                dispatch!(simd::level(), _ => for (state, lanes) in (0..).zip(entries.chunks_mut(rows)) {
                    for (entry, &seen) in lanes.iter_mut().zip(seen) {
                        *entry = if (seen == state) | (seen == MISSING) { 1.0 } else { 0.0 };
                    }
                });
                return Range::default();
            }
            Source::Ones => {
                entries.fill(1.0);
                return Range::default();
            }
        };
        if entries.len() == view.offsets.len() {
            let values = &values[view.start(inputs.states, rows, 0)..];
            entries
                .iter_mut()
                .zip(&view.offsets)
                .for_each(|(entry, &[at])| *entry = values[at as usize]);
        } else {
            view.starts(inputs.states, &mut self.row_starts);
            for (lanes, &[offset]) in entries.chunks_mut(rows).zip(&view.offsets) {
                let values = &values[offset as usize..];
                lanes
                    .iter_mut()
                    .zip(&self.row_starts)
                    .for_each(|(entry, &at)| *entry = values[at as usize]);
            }
        }
        range
    }

    /// Turns a finished run for the `earlier` states into one for these `inputs`. It must have kept
    /// all its tables, and rescaled none.
    pub fn update(
        &mut self,
        program: &Program,
        inputs: Inputs,
        earlier: &[u32],
        watch: &Watch,
    ) -> Result<()> {
        debug_assert!(!self.has_rescaled && self.next == program.kernels.len());
        let graph = &program.graph;
        let mut has_changed = vec![false; graph.tables.len()];
        for (source, view) in &program.loads {
            if view.start(inputs.states, 1, 0) != view.start(earlier, 1, 0) {
                self.load_leaf(&graph.tables[view.table], *source, view, inputs);
                has_changed[view.table] = true;
            }
        }
        for (operator, kernel) in graph.operators.iter().zip(&program.kernels) {
            if has_changed[operator.inputs[0]] | has_changed[operator.inputs[1]] {
                let [first, second, out] = self.arena.tables_of(graph, operator);
                kernel.run([first, second], out, watch)?;
                has_changed[operator.output] = true;
            }
        }
        Ok(())
    }

    /// The number of operators that are done.
    pub fn position(&self) -> usize {
        self.next
    }

    /// Runs the operators before `end`. After an interruption, another call carries on.
    pub fn advance(&mut self, program: &Program, end: usize, watch: &Watch) -> Result<()> {
        let mut checked = program.cost_before[self.next];
        while self.next < end {
            self.apply(program, self.next, watch)?;
            self.next += 1;
            if program.cost_before[self.next] - checked > CHECK_INTERVAL {
                checked = program.cost_before[self.next];
                watch.check()?;
                if program.graph.sliced.is_empty() && program.graph.rows() == 1 {
                    watch.report(checked / program.cost());
                }
            }
        }
        Ok(())
    }

    pub fn forward(&mut self, program: &Program, watch: &Watch) -> Result<()> {
        self.advance(program, program.graph.first_backward, watch)
    }

    pub fn finish(&mut self, program: &Program, watch: &Watch) -> Result<()> {
        self.advance(program, program.kernels.len(), watch)
    }

    /// The scale of an operator's result, unless its range is too wide for the kernel.
    #[inline(always)]
    pub(crate) fn scale_for(&mut self, program: &Program, index: usize) -> Option<Scale> {
        let ([left, right], terms) =
            (program.graph.operators[index].inputs, program.kernels[index].terms);
        self.scales[left]
            .of_sums(&self.scales[right], terms)
            .or_else(|| self.scale_after_centering(program, [left, right], terms))
    }

    /// Often the smaller input is enough, which spares two passes over the larger.
    #[cold]
    fn scale_after_centering(
        &mut self,
        program: &Program,
        inputs @ [left, right]: [usize; 2],
        terms: usize,
    ) -> Option<Scale> {
        self.has_rescaled = true;
        let tables = &program.graph.tables;
        let order = if tables[left].len <= tables[right].len { inputs } else { [right, left] };
        order.into_iter().find_map(|input| {
            self.scales[input].center(&mut self.arena[tables[input].span()]);
            self.scales[left].of_sums(&self.scales[right], terms)
        })
    }

    #[inline(always)]
    pub(crate) fn apply(&mut self, program: &Program, index: usize, watch: &Watch) -> Result<()> {
        let operator = &program.graph.operators[index];
        let Some(scale) = self.scale_for(program, index) else {
            return self.apply_widely(&program.graph, operator, watch);
        };
        self.scales[operator.output] = scale;
        let [first, second, out] = self.arena.tables_of(&program.graph, operator);
        program.kernels[index].run([first, second], out, watch)
    }

    #[cold]
    fn apply_widely(&mut self, graph: &Graph, operator: &Operator, watch: &Watch) -> Result<()> {
        let ([left, right], mut join) = (operator.inputs, Vec::new());
        graph.join(operator, &mut join);
        let [first, second, out] = self.arena.tables_of(graph, operator);
        let inputs = [(&*first, self.scales[left]), (&*second, self.scales[right])];
        self.scales[operator.output] =
            contract_widely(join.iter().map(|it| it.1), inputs, out, operator.maximize, watch)?;
        Ok(())
    }

    /// The entries of a table for one row of a batch.
    #[inline(always)]
    fn row_of<'a>(
        &'a self,
        program: &Program,
        table: usize,
        row: usize,
    ) -> impl Iterator<Item = f64> + Clone + 'a {
        let (graph, table) = (&program.graph, &program.graph.tables[table]);
        let has_rows = table.scope.last() == Some(&graph.row_axis());
        let (first, step) = if has_rows { (row, graph.rows()) } else { (0, 1) };
        self.arena[table.span()][first..].iter().step_by(step).copied()
    }

    pub fn sum_of(&self, program: &Program, table: usize, row: usize) -> Wide {
        let (scale, entries) = (&self.scales[table], self.row_of(program, table, row));
        match scale.is_plain() {
            true => scale.value(entries.sum()),
            false => entries.fold(Wide::ZERO, |sum, stored| sum + scale.value(stored)),
        }
    }

    /// The sum of the root table, once the forward sweep is done.
    pub fn total(&self, program: &Program, row: usize) -> Wide {
        self.sum_of(program, program.graph.root, row)
    }

    /// Adds the wanted marginals of one row, each scaled to sum to `weight`, to `sums`.
    pub fn add_marginals(
        &self,
        program: &Program,
        states: &[u32],
        row: usize,
        weight: f64,
        sums: &mut [f64],
    ) {
        (0..program.outputs.len())
            .for_each(|index| self.add_marginal(program, index, states, row, weight, sums));
    }

    #[inline]
    pub fn add_marginal(
        &self,
        program: &Program,
        index: usize,
        states: &[u32],
        row: usize,
        weight: f64,
        sums: &mut [f64],
    ) {
        let view = &program.outputs[index];
        let sums = &mut sums
            [program.output_starts[index] + view.start(states, program.graph.rows(), row)..];
        let (scale, entries) = (&self.scales[view.table], self.row_of(program, view.table, row));
        if let [[only]] = view.offsets[..] {
            sums[only as usize] += weight;
        } else if scale.is_plain() {
            let total = entries.clone().sum::<f64>().max(f64::MIN_POSITIVE);
            entries
                .zip(&view.offsets)
                .for_each(|(stored, &[at])| sums[at as usize] += weight * (stored / total));
        } else {
            let total = self.sum_of(program, view.table, row);
            for (stored, &[at]) in entries.zip(&view.offsets) {
                sums[at as usize] += weight * scale.value(stored).share_of(total);
            }
        }
    }
}

/// Marginals averaged over slices, by their mass.
#[derive(Clone)]
pub struct Mixture {
    pub total: Wide,
    pub marginals: Vec<f64>,
}

impl Mixture {
    pub fn new(len: usize) -> Self {
        Self { total: Wide::ZERO, marginals: vec![0.0; len] }
    }

    /// Adds `mass` to the total. Returns its share, which the marginals now lack.
    pub fn make_room(&mut self, mass: Wide) -> f64 {
        let before = self.total;
        self.total = before + mass;
        if !before.is_zero() {
            let kept = before.share_of(self.total);
            self.marginals.iter_mut().for_each(|marginal| *marginal *= kept);
        }
        mass.share_of(self.total)
    }

    /// Adds the slice that `run` has just finished.
    pub fn add(&mut self, program: &Program, run: &Run, states: &[u32]) {
        let share = self.make_room(run.total(program, 0));
        run.add_marginals(program, states, 0, share, &mut self.marginals);
    }
}
