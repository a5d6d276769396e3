//! The counts and sums of each operator, for users to watch.

use forehedge_runtime::random::Stream;

use super::joins::Joins;
use super::sampled_join::SampledJoin;
use crate::graph::Operator;
use crate::number::Wide;

pub struct OperatorState {
    /// The variables of the two inputs and of the output, each table's last varying fastest.
    pub scopes: [Vec<usize>; 3],
    /// For each input, the operator that makes it.
    pub makers: [Option<usize>; 2],
    /// The summed variables that tell the blocks of a group apart, the last varying fastest.
    pub sampled: Vec<usize>,
    pub group_size: usize,
    pub counts: Vec<u32>,
    /// To be multiplied by two to the power `exponent`.
    pub sums: Vec<f64>,
    pub exponent: i64,
    pub cycles: u64,
    pub seed: u64,
    pub is_complete: bool,
}

impl Joins {
    pub fn operators(&self) -> Vec<OperatorState> {
        let (graph, run) = (&self.program.graph, &self.run);
        let mut maker_of = vec![None; graph.tables.len()];
        graph
            .operators
            .iter()
            .enumerate()
            .for_each(|(index, operator)| maker_of[operator.output] = Some(index));
        let state = |(index, operator): (usize, &Operator)| {
            let unsampled = self.sampled[index]
                .is_none()
                .then(|| SampledJoin::new(graph, operator, Stream::from_key(0)));
            let join =
                self.sampled[index].as_ref().or(unsampled.as_ref()).expect("one or the other");
            let ([left, right], output) = (operator.inputs, operator.output);
            let is_complete = self.is_complete[output];
            let counts = if is_complete {
                vec![join.parts as u32; join.counts.len()]
            } else {
                join.counts.clone()
            };
            let (scale, entries) = (run.scales[output], &run.arena[graph.tables[output].span()]);
            let top = if self.is_published[output] { scale.largest(entries) } else { Wide::ZERO };
            let exponent = if top.is_zero() { 0 } else { top.parts().1 };
            let groups = entries.chunks(entries.len() / counts.len()).zip(&counts);
            let sums = groups.flat_map(|(group, &count)| {
                let share = f64::from(count) / join.parts as f64;
                group.iter().map(move |&x| {
                    if count == 0 {
                        0.0
                    } else {
                        share * scale.value(x).share_of(Wide::new(1.0, exponent))
                    }
                })
            });
            OperatorState {
                scopes: [left, right, output].map(|table| graph.tables[table].scope.clone()),
                makers: operator.inputs.map(|table| maker_of[table]),
                sampled: join.sampled.clone(),
                group_size: join.parts,
                sums: sums.collect(),
                counts,
                exponent,
                cycles: join.cycles,
                seed: join.seed,
                is_complete,
            }
        };
        graph.operators.iter().enumerate().map(state).collect()
    }
}
