//! Exact left and right marginal values of an optimal flow.
//!
//! Stage networks are degenerate, so a dual can lie anywhere between the two. One more unit at a node
//! takes the best path to the root in the residual graph, and one fewer is made up by the best path
//! from the root. Two searches find these for all nodes.

use forehedge_assignment::network::Network;

/// Less room than this on an arc is rounding.
const NO_ROOM: f64 = 1e-9;

/// An entry of the post-decision state gains a unit, or loses one.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    pub entry: usize,
    pub rises: bool,
}

/// What sending one unit along a path does. With no path the gain is −∞.
#[derive(Clone, Copy, Debug)]
pub struct Response {
    pub gain: f64,
    pub shift: Option<Shift>,
}

/// An arc of the residual graph that does not touch the root.
struct Step {
    from: u32,
    to: u32,
    gain: f64,
}

#[derive(Default)]
pub(crate) struct Search {
    /// For each node, the best path to the root.
    pub outward: Vec<Response>,
    /// For each node, the best path from the root.
    pub inward: Vec<Response>,
    steps: Vec<Step>,
}

impl Search {
    /// `shift(arc, rises)` says what more or less flow on one of the root's arcs means.
    pub fn run(
        &mut self,
        network: &Network,
        root: usize,
        shift: impl Fn(usize, bool) -> Option<Shift>,
    ) {
        for labels in [&mut self.outward, &mut self.inward] {
            labels.clear();
            labels.resize(root, Response { gain: f64::NEG_INFINITY, shift: None });
        }
        self.steps.clear();
        let arcs = network.arcs().iter().enumerate().skip(root);
        for (index, arc) in arcs.filter(|(_, arc)| arc.tail != arc.head) {
            let mut open = |from: u32, to: u32, gain: f64, rises: bool| {
                let label = match root as u32 {
                    root if to == root => &mut self.outward[from as usize],
                    root if from == root => &mut self.inward[to as usize],
                    _ => return self.steps.push(Step { from, to, gain }),
                };
                if gain > label.gain {
                    *label = Response { gain, shift: shift(index, rises) };
                }
            };
            if arc.capacity - arc.flow > NO_ROOM {
                open(arc.tail, arc.head, -arc.cost, true);
            }
            if arc.flow > NO_ROOM {
                open(arc.head, arc.tail, arc.cost, false);
            }
        }
        // The simplex method may leave cycles that gain this little.
        let tolerance = 2.0 * network.tolerance();
        extend(&mut self.outward, &self.steps, tolerance, |step| (step.to, step.from));
        extend(&mut self.inward, &self.steps, tolerance, |step| (step.from, step.to));
    }
}

/// Bellman and Ford's method. `ends` gives the end of a step that is nearer the root, then the other.
fn extend(
    labels: &mut [Response],
    steps: &[Step],
    tolerance: f64,
    ends: impl Fn(&Step) -> (u32, u32),
) {
    for _ in 0..labels.len() {
        let mut has_improved = false;
        for step in steps {
            let (near, far) = ends(step);
            let gain = labels[near as usize].gain + step.gain;
            if gain > labels[far as usize].gain + tolerance {
                labels[far as usize] = Response { gain, ..labels[near as usize] };
                has_improved = true;
            }
        }
        if !has_improved {
            return;
        }
    }
}
