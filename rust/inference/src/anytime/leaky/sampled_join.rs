//! One operator of the leaky join: its blocks, its cycle over them, and its counts.
//!
//! A block fixes some summed variables and the outermost variables of the output, so that it is a
//! smaller join for the same kernel. A join of few rows has one block for each row.

use forehedge_runtime::cycle::Cycle;
use forehedge_runtime::random::Stream;
use forehedge_runtime::{Result, memory};

use crate::graph::run::Run;
use crate::graph::scale::Scale;
use crate::graph::{Graph, Operator};
use crate::kernel::{Axis, Kernel, LEFT, OUT, RIGHT, offsets_at, row_count};
use crate::number::shifted;
use crate::plan::tree::{PER_ENTRY, PER_ROW};
use crate::watch::Watch;

const MOST_BLOCKS: usize = 256;
/// Estimates are rescaled when a block is this many powers of two above the table's scale.
const HEADROOM: i64 = 100;

pub struct SampledJoin {
    /// The axes that blocks fix: first those of the output, which make the groups.
    fixed: Vec<Axis>,
    /// The summed variables among them.
    pub sampled: Vec<usize>,
    /// Blocks in a group.
    pub parts: usize,
    kernel: Kernel,
    pub block_cost: f64,
    /// For each group, its blocks so far in this cycle.
    pub counts: Vec<u32>,
    /// How many cycles have been started, and the seed of this one.
    pub cycles: u64,
    pub seed: u64,
    cycle: Cycle,
    pub position: usize,
    /// Whether this cycle started on complete inputs.
    pub is_final: bool,
    has_mass: bool,
    stream: Stream,
}

impl SampledJoin {
    pub fn new(graph: &Graph, operator: &Operator, stream: Stream) -> Self {
        let mut join = Vec::new();
        graph.join(operator, &mut join);
        let (mut summed, mut kept): (Vec<_>, Vec<_>) =
            join.into_iter().partition(|(_, axis)| axis.is_summed());
        summed.sort_by_key(|(_, axis)| axis.strides[LEFT].max(axis.strides[RIGHT]));
        kept.sort_by_key(|(_, axis)| axis.strides[OUT]);
        let (mut grouping, mut sampled, mut blocks) = (Vec::new(), Vec::new(), 1);
        let mut take = |from: &mut Vec<(usize, Axis)>, to: &mut Vec<(usize, Axis)>, most: usize| {
            while let Some(outermost) = from.pop_if(|(_, axis)| blocks * axis.size <= most) {
                blocks *= outermost.1.size;
                to.push(outermost);
            }
        };
        take(&mut summed, &mut sampled, MOST_BLOCKS.isqrt());
        take(&mut kept, &mut grouping, MOST_BLOCKS);
        take(&mut summed, &mut sampled, MOST_BLOCKS);
        let axes = |a: &[(usize, Axis)], b: &[(usize, Axis)]| {
            a.iter().chain(b).map(|it| it.1).collect::<Vec<Axis>>()
        };
        let (kernel, groups) =
            (Kernel::new(&axes(&kept, &summed), false), row_count(&axes(&grouping, &[])));
        let touched = graph.tables[operator.output].len / groups;
        Self {
            fixed: axes(&grouping, &sampled),
            sampled: sampled.iter().map(|it| it.0).collect(),
            parts: blocks / groups,
            block_cost: 120.0
                + 4.0 * PER_ROW * kernel.rows as f64
                + 2.0 * PER_ENTRY * touched as f64,
            kernel,
            counts: vec![0; groups],
            cycles: 0,
            seed: 0,
            cycle: Cycle::new(1, 0),
            position: 0,
            is_final: false,
            has_mass: false,
            stream,
        }
    }

    pub fn blocks(&self) -> usize {
        self.parts * self.counts.len()
    }

    /// For new inputs.
    pub fn reset(&mut self) {
        self.counts.fill(0);
        (self.position, self.is_final, self.has_mass) = (0, false, false);
    }

    /// Adds the next block to what is published. `final_scale` is given once the inputs are
    /// complete. Returns whether the operator now is.
    pub fn visit(
        &mut self,
        graph: &Graph,
        operator: &Operator,
        run: &mut Run,
        final_scale: Option<Scale>,
        watch: &Watch,
    ) -> Result<bool> {
        let [left, right] = operator.inputs;
        let [first, second, out] = run.arena.tables_of(graph, operator);
        let exponent = run.scales[left].exponent + run.scales[right].exponent;
        let (scale, blocks) = (&mut run.scales[operator.output], self.blocks());
        let turns_final = final_scale.filter(|_| !self.is_final);
        if self.position.is_multiple_of(blocks) || turns_final.is_some() {
            self.counts.fill(0);
            self.seed = self.stream.bits_at(self.cycles);
            (self.cycle, self.cycles, self.position) =
                (Cycle::new(blocks as u128, self.seed), self.cycles + 1, 0);
        }
        if let Some(final_scale) = turns_final {
            self.rescale(out, scale, final_scale.exponent);
            (*scale, self.is_final) = (final_scale, true);
        }

        let block = self.cycle.at(self.position as u128) as usize;
        let (offsets, len) = (offsets_at(&self.fixed, block), out.len() / self.counts.len());
        let mut sums = memory::filled(0.0, len)?;
        self.kernel.run([&first[offsets[LEFT]..], &second[offsets[RIGHT]..]], &mut sums, watch)?;
        if !self.is_final {
            // These are only estimates, so they need be safe from overflow alone.
            let top = sums.iter().fold(0.0, |top: f64, &sum| if sum <= top { top } else { sum });
            let height = exponent + i64::from(libm::frexp(top).1);
            if !top.is_finite() || sums.iter().any(|sum| sum.is_nan()) {
                sums.fill(0.0);
            } else if top > 0.0 && (!self.has_mass || height > scale.exponent + HEADROOM) {
                self.rescale(out, scale, height);
                self.has_mass = true;
            }
        }
        let count = &mut self.counts[block / self.parts];
        let (kept, added) =
            (f64::from(*count) / f64::from(*count + 1), self.parts as f64 / f64::from(*count + 1));
        let factor = shifted(added, (exponent - scale.exponent).min(1000));
        out[offsets[OUT]..]
            .iter_mut()
            .zip(sums)
            .for_each(|(estimate, sum)| *estimate = kept * *estimate + factor * sum);
        *count += 1;
        self.position += 1;
        Ok(self.is_final && self.position == blocks)
    }

    fn rescale(&self, entries: &mut [f64], scale: &mut Scale, exponent: i64) {
        if self.has_mass {
            let factor = shifted(1.0, (scale.exponent - exponent).min(1000));
            entries.iter_mut().for_each(|entry| *entry = (*entry * factor).min(1e300));
        }
        scale.exponent = exponent;
    }
}
