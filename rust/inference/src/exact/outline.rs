//! What a query would take, and the refusal of one that would take too long.

use forehedge_runtime::{Error, Result};

use super::{Goal, Limits, Network};
use crate::evidence::Evidence;
use crate::graph::program::Program;
use crate::watch::Watch;

#[derive(Default)]
pub struct Outline {
    pub seconds: f64,
    pub bytes: usize,
    pub slices: f64,
    pub sliced: Vec<usize>,
    /// For each operator, how many variables its two inputs and its result have.
    pub ranks: Vec<u8>,
    /// Those variables with their sizes, end to end.
    pub axes: Vec<[u32; 2]>,
    pub largest_table: usize,
    pub multiplications: f64,
}

/// Threads share the memory bus, so each adds less than the one before.
pub(crate) fn expected_seconds(cost: f64, watch: &Watch) -> Result<f64> {
    let threads = if cost < 1e7 { 1 } else { watch.threads()? };
    Ok(cost / 1e9 / libm::pow(threads as f64, 0.7))
}

impl Limits {
    /// Refuses work of this many nanoseconds on one thread if it would take too long.
    pub(crate) fn allow(&self, cost: f64, watch: &Watch) -> Result<()> {
        if cost <= 1e9 * self.seconds {
            return Ok(());
        }
        let seconds = expected_seconds(cost, watch)?;
        if seconds <= self.seconds {
            return Ok(());
        }
        Err(Error::Limit(format!(
            "the exact answer would take {}, and the limit is {}. A query for marginals gives \
             its best estimate within any time_limit, and time_limit=inf waits for the exact \
             answer. More evidence, fewer targets or a higher memory_limit may also shorten it",
            duration(seconds),
            duration(self.seconds).trim_start_matches("about ")
        )))
    }
}

fn duration(seconds: f64) -> String {
    let units = [("years", 31_557_600.0), ("days", 86_400.0), ("hours", 3600.0), ("minutes", 60.0)];
    match units.into_iter().find(|(_, unit)| seconds >= 2.0 * unit) {
        Some((_, unit)) if seconds > 1e6 * unit => "over a million years".into(),
        Some((name, unit)) => format!("about {:.0} {name}", seconds / unit),
        None => format!("about {seconds:.3} seconds"),
    }
}

impl Network {
    /// Plans a query without running it, however long it would take.
    pub fn outline(
        &self,
        goal: Goal,
        evidence: &Evidence,
        limits: Limits,
        watch: &Watch,
    ) -> Result<Outline> {
        let prepared = self.prepare(goal, evidence, limits, true, watch)?;
        let seconds = expected_seconds(prepared.programs().map(Program::cost).sum(), watch)?;
        let mut outline = Outline { seconds, ..Outline::default() };
        for Program { graph, kernels, .. } in prepared.programs() {
            outline.bytes = outline.bytes.max(graph.arena_entries * size_of::<f64>());
            outline.slices = outline.slices.max(graph.slices());
            outline.sliced.extend(&graph.sliced);
            for (operator, kernel) in graph.operators.iter().zip(kernels) {
                let ([left, right], output) = (operator.inputs, &graph.tables[operator.output]);
                for table in [left, right, operator.output] {
                    let scope = &graph.tables[table].scope;
                    outline.ranks.push(scope.len() as u8);
                    outline.axes.extend(scope.iter().map(|&v| [v as u32, graph.sizes[v] as u32]));
                }
                outline.largest_table = outline.largest_table.max(output.len);
                outline.multiplications +=
                    kernel.rows as f64 * if output.varies { graph.slices() } else { 1.0 };
            }
        }
        Ok(outline)
    }
}
