//! How a one-period plan would respond to one unit more, and one less, of each entry.

use super::Planner;
use crate::margins::{Crossing, Paths};
use crate::values::Slopes;

/// Outlives the plan, so that it can be corrected by what later periods brought.
#[derive(Clone, Default)]
pub struct Responses {
    outward: Paths,
    inward: Paths,
    value_arcs: Vec<usize>,
}

impl Planner<'_> {
    pub fn find_responses(&mut self, responses: &mut Responses) {
        let Responses { outward, inward, value_arcs } = responses;
        self.search.run(&self.network, self.supplies.len() as u32, outward, inward);
        value_arcs.clone_from(&self.value_arcs);
    }

    /// The marginal values of the state. With `surprises`, each value function that a unit passes
    /// through counts as steeper by that much, though the unit still takes the same path.
    pub fn margins(&self, responses: &Responses, surprises: Option<&Slopes>, margins: &mut Slopes) {
        let correction = |Crossing { arc, rises }, surprises: &Slopes| {
            let after = responses.value_arcs.partition_point(|&end| end <= arc as usize);
            match after.checked_sub(1) {
                Some(entry) if rises => surprises.right[entry],
                Some(entry) => -surprises.left[entry],
                None => 0.0,
            }
        };
        let gain = |paths: &Paths, node| {
            let corrections = |by| paths.crossings(node).map(|it| correction(it, by)).sum::<f64>();
            paths.gain(node) + surprises.map_or(0.0, corrections)
        };
        margins.left.clear();
        margins.right.clear();
        for (entry, &node) in self.layout.node_of_entry.iter().enumerate() {
            let (out, back) = (gain(&responses.outward, node), gain(&responses.inward, node));
            let (more, less) =
                if entry < self.model.n_holdings() { (out, back) } else { (back, out) };
            margins.left.push(-less);
            margins.right.push(more);
        }
    }
}
