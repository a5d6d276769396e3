//! Exact left and right marginal values of an optimal flow.
//!
//! Stage networks are degenerate, so a dual can lie anywhere between the two. One more unit at a node
//! takes the best path to the root in the residual graph, and one fewer is made up by the best path
//! from the root. Two searches find these for all nodes.

use forehedge_assignment::network::Network;

/// Less room than this on an arc is rounding.
const NO_ROOM: f64 = 1e-9;

/// An arc of the residual graph: more flow on `arc`, or less.
#[derive(Clone, Copy, Debug, Default)]
pub struct Crossing {
    pub arc: u32,
    pub rises: bool,
}

/// The best path between a node and the root. With no path the gain is −∞.
#[derive(Clone, Copy, Debug)]
struct Label {
    gain: f64,
    /// The next node towards the root, and the arc between the two.
    next: u32,
    crossing: Crossing,
}

/// The best paths of all nodes in one direction.
#[derive(Clone, Debug, Default)]
pub struct Paths(Vec<Label>);

impl Paths {
    pub fn gain(&self, node: usize) -> f64 {
        self.0[node].gain
    }

    pub fn crossings(&self, mut node: usize) -> impl Iterator<Item = Crossing> + '_ {
        let steps = std::iter::from_fn(move || {
            let label = self.0.get(node).filter(|label| label.gain.is_finite())?;
            node = label.next as usize;
            Some(label.crossing)
        });
        steps.take(self.0.len())
    }
}

/// A residual arc that does not touch the root.
struct Step {
    from: u32,
    to: u32,
    gain: f64,
    crossing: Crossing,
}

#[derive(Default)]
pub(crate) struct Search(Vec<Step>);

impl Search {
    /// Finds the best path from each node to the root, and to each node from the root.
    pub fn run(&mut self, network: &Network, root: u32, outward: &mut Paths, inward: &mut Paths) {
        let unreached =
            Label { gain: f64::NEG_INFINITY, next: root, crossing: Crossing::default() };
        for labels in [&mut outward.0, &mut inward.0] {
            labels.clear();
            labels.resize(root as usize, unreached);
        }
        self.0.clear();
        let arcs = (0..).zip(network.arcs()).skip(root as usize);
        for (index, arc) in arcs.filter(|(_, arc)| arc.tail != arc.head) {
            let mut open = |from: u32, to: u32, gain: f64, rises: bool| {
                let crossing = Crossing { arc: index, rises };
                let label = match () {
                    () if to == root => &mut outward.0[from as usize],
                    () if from == root => &mut inward.0[to as usize],
                    () => return self.0.push(Step { from, to, gain, crossing }),
                };
                if gain > label.gain {
                    *label = Label { gain, next: root, crossing };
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
        extend(&mut outward.0, &self.0, tolerance, |step| (step.to, step.from));
        extend(&mut inward.0, &self.0, tolerance, |step| (step.from, step.to));
    }
}

/// Bellman and Ford's method. `ends` gives the end of a step that is nearer the root, then the other.
fn extend(
    labels: &mut [Label],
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
                labels[far as usize] = Label { gain, next: near, crossing: step.crossing };
                has_improved = true;
            }
        }
        if !has_improved {
            return;
        }
    }
}
