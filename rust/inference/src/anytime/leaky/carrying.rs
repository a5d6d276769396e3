//! Bounds on the outputs of the leaky join, carried up from the first incomplete operator.
//!
//! That operator's inputs are complete, so its blocks so far are a sample, without replacement, of
//! a fixed population. Every output is linear in its table, with coefficients that are not
//! negative. So each block adds a fixed term to each output, and Serfling's inequality holds for
//! those terms, with no union over the entries of the tables between. To find the terms, the
//! operators above are applied in full to the blocks' sums. Their own samples cannot serve: those
//! were taken from estimates that have since moved.

use super::joins::Joins;
use super::sampled_join::SampledJoin;
use crate::anytime::Estimate;
use crate::anytime::bounds::{Bounds, Sampled};
use crate::kernel::all_offsets;
use crate::number::Wide;

/// The rows of joins that one look may go through: this share of the nanoseconds of work so far,
/// but within these limits.
const LOOKING_SHARE: f64 = 0.01;
const ROWS_IN_A_LOOK: (f64, f64) = (5e4, 5e5);
/// The groups are carried in at most this many bands, to find how large a term can be.
const MOST_BANDS: usize = 16;

/// For each table that is incomplete, its entries and whether they depend on the sampled one.
type Carried = Vec<Option<(Vec<Wide>, bool)>>;

impl Joins {
    /// The plan must have no slices.
    pub fn add_bounds(&self, estimate: &mut Estimate) {
        let (program, graph) = (&self.program, &self.program.graph);
        let marginals = program.outputs.iter().zip(&program.output_starts);
        let marginals =
            marginals.filter(|(view, _)| view.offsets.len() > 1).map(|(view, &start)| {
                (view.table, view.offsets.iter().map(|&[at]| start + at as usize).collect())
            });
        // The root has no places, and stands for the evidence.
        let outputs: Vec<(usize, Vec<usize>)> =
            marginals.chain([(graph.root, Vec::new())]).collect();
        let (ceilings, sample) = (self.ceilings(), self.carried_sample());
        for (table, places) in &outputs {
            let carried = sample.as_ref().filter(|_| !self.is_complete[*table]);
            let (visited, rest) = match carried {
                Some(sample) => (sample.visited(*table).to_vec(), sample.rest(*table)),
                None if self.is_complete[*table] => (self.entries(*table).collect(), Wide::ZERO),
                None => (
                    vec![Wide::ZERO; places.len()],
                    ceilings[*table] * graph.tables[*table].len as f64,
                ),
            };
            let mass = sum(&visited);
            let shares: Vec<f64> = visited.iter().map(|part| part.share_of(mass)).collect();
            let bounds = Bounds::from_mass(&shares, mass, (Wide::ZERO, rest));
            for (&place, ends) in places.iter().zip(bounds.marginals) {
                estimate.certain.marginals[place] = ends;
            }
            if places.is_empty() {
                estimate.certain.log_evidence = bounds.log_evidence;
            }
            if let Some(sample) = carried.filter(|_| !rest.is_zero()) {
                let (largest, count) = (sample.largest_term(*table), sample.join.position as f64);
                let (total, population) =
                    (mass.share_of(largest) / count, sample.join.blocks() as f64);
                // Operators share the risk by their cost, and each spends its share evenly.
                let cost = program.cost_before[self.first + 1] - program.cost_before[self.first];
                estimate.sampled.push(Sampled {
                    parts: places
                        .iter()
                        .zip(&shares)
                        .map(|(&at, share)| (at, share * total))
                        .collect(),
                    total,
                    count,
                    population,
                    unit: places.is_empty().then_some(largest * population),
                    risk_share: cost / program.cost() / population,
                });
            }
        }
    }

    fn entries(&self, table: usize) -> impl Iterator<Item = Wide> {
        let scale = self.run.scales[table];
        self.run.arena[self.program.graph.tables[table].span()].iter().map(move |&x| scale.value(x))
    }

    /// No less than any entry of a complete table. One of at most `scanned` entries is read.
    fn ceiling(&self, table: usize, scanned: usize) -> Wide {
        let (scale, span) = (&self.run.scales[table], self.program.graph.tables[table].span());
        if span.len() <= scanned {
            scale.largest(&self.run.arena[span])
        } else {
            Wide::new(1.0, scale.range.high + scale.exponent)
        }
    }

    /// The same for each incomplete table.
    fn ceilings(&self) -> Vec<Wide> {
        let graph = &self.program.graph;
        let mut ceilings = vec![Wide::ZERO; graph.tables.len()];
        for (operator, kernel) in graph.operators.iter().zip(&self.program.kernels) {
            if !self.is_complete[operator.output] {
                let [left, right] = operator.inputs.map(|input| {
                    if self.is_complete[input] {
                        self.ceiling(input, 4096)
                    } else {
                        ceilings[input]
                    }
                });
                ceilings[operator.output] = left * right * kernel.terms as f64;
            }
        }
        ceilings
    }

    /// None if the first incomplete operator has no sample yet, or too much lies above it.
    fn carried_sample(&self) -> Option<Sample<'_>> {
        let (program, graph) = (&self.program, &self.program.graph);
        let join = self.sampled[self.first].as_ref().filter(|it| it.is_final && it.position > 0)?;
        let operator = &graph.operators[self.first];
        let len = graph.tables[operator.output].len;
        let above = self.above().map(|index| program.kernels[index].rows as f64 + 30.0);
        let allowed = (LOOKING_SHARE * program.cost_before[self.first + 1])
            .clamp(ROWS_IN_A_LOOK.0, ROWS_IN_A_LOOK.1);
        let passes = (allowed / (len as f64 + above.sum::<f64>())) as usize;
        let groups = join.counts.len();
        let bands = passes.checked_sub(2).filter(|&bands| bands > 0)?.min(groups).min(MOST_BANDS);

        let [left, right] = operator.inputs.map(|input| self.ceiling(input, 1 << 20));
        let of_block = left * right * (program.kernels[self.first].terms / join.parts) as f64;
        let group = |entry: usize| entry / (len / groups);
        let count = |entry: usize| f64::from(join.counts[group(entry)]);
        let sums = self.entries(operator.output).enumerate().map(|(entry, estimate)| {
            if count(entry) > 0.0 {
                estimate * (count(entry) / join.parts as f64)
            } else {
                Wide::ZERO
            }
        });
        let unvisited = (0..len).map(|entry| of_block * (join.parts as f64 - count(entry)));
        let band = |band: usize| {
            let is_inside = |entry: usize| group(entry) * bands / groups == band;
            self.carry((0..len).map(|entry| of_block * f64::from(is_inside(entry))).collect())
        };
        Some(Sample {
            join,
            visited: self.carry(sums.collect()),
            unvisited: self.carry(unvisited.collect()),
            bands: (0..bands).map(band).collect(),
        })
    }

    /// The incomplete operators after the first.
    fn above(&self) -> impl Iterator<Item = usize> {
        let operators = &self.program.graph.operators;
        (self.first + 1..operators.len())
            .filter(|&index| !self.is_complete[operators[index].output])
    }

    /// What the incomplete operators would make of these `entries` in the first one's table.
    fn carry(&self, entries: Vec<Wide>) -> Carried {
        let (graph, mut join) = (&self.program.graph, Vec::new());
        let mut tables: Carried = vec![None; graph.tables.len()];
        tables[graph.operators[self.first].output] = Some((entries, true));
        for operator in self.above().map(|index| &graph.operators[index]) {
            let [(left, left_depends), (right, right_depends)] = operator.inputs.map(|input| {
                tables[input].clone().unwrap_or_else(|| (self.entries(input).collect(), false))
            });
            debug_assert!(!(left_depends && right_depends), "each table enters a product once");
            graph.join(operator, &mut join);
            let mut sums = vec![Wide::ZERO; graph.tables[operator.output].len];
            for row in all_offsets(join.iter().map(|(_, axis)| (axis.size, axis.strides))) {
                let [l, r, out] = row.map(|offset| offset as usize);
                sums[out] = sums[out] + left[l] * right[r];
            }
            tables[operator.output] = Some((sums, left_depends || right_depends));
        }
        tables
    }
}

/// What becomes of the visited blocks, of the most that the others can be, and of the most that
/// one block in each group of a band can be.
struct Sample<'a> {
    join: &'a SampledJoin,
    visited: Carried,
    unvisited: Carried,
    bands: Vec<Carried>,
}

impl Sample<'_> {
    fn visited(&self, table: usize) -> &[Wide] {
        &self.visited[table].as_ref().expect("it is incomplete").0
    }

    fn rest(&self, table: usize) -> Wide {
        dependent_sum(&self.unvisited, table)
    }

    /// No less than what any one block adds to the sum of a table.
    fn largest_term(&self, table: usize) -> Wide {
        self.bands.iter().map(|band| dependent_sum(band, table)).fold(Wide::ZERO, Wide::max)
    }
}

fn dependent_sum(carried: &Carried, table: usize) -> Wide {
    carried[table].as_ref().filter(|it| it.1).map_or(Wide::ZERO, |it| sum(&it.0))
}

fn sum(entries: &[Wide]) -> Wide {
    entries.iter().fold(Wide::ZERO, |sum, &entry| sum + entry)
}
