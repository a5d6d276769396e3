//! Elimination orders, by greedy rules on the graph that joins variables which share a table.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use forehedge_runtime::Result;
use forehedge_runtime::random::Stream;
use rustc_hash::FxHashSet;

use super::task::Task;
use crate::watch::Watch;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// The variable whose elimination makes the smallest table.
    Size,
    /// The one that adds the fewest edges.
    Fill,
    /// The same, with an edge weighing the product of its ends' numbers of states.
    WeightedFill,
    /// In the order of the file, which often follows a grid or time.
    File,
    /// Breadth first from a far corner.
    Sweep,
}

#[derive(Default)]
pub struct Order {
    pub eliminated: Vec<usize>,
    /// Variables that had to be fixed to keep every table under the cap.
    pub cut: Vec<usize>,
    /// In nanoseconds, roughly.
    pub effort: f64,
}

pub struct Greedy<'a> {
    pub rule: Rule,
    /// Scores are multiplied by up to one plus this.
    pub noise: f64,
    pub stream: Stream,
    /// The base-2 logarithm of the largest join allowed.
    pub cap: f64,
    /// How willingly each variable is cut, or empty for all alike.
    pub willingness: &'a [f64],
    /// Give up at the first cut.
    pub may_cut: bool,
}

impl Greedy<'_> {
    pub fn order(mut self, task: &Task, watch: &Watch) -> Result<Option<Order>> {
        let mut graph = Interactions::new(task, self.rule);
        let count = task.row_axis();
        let mut is_open = vec![false; count + 1];
        task.open.iter().for_each(|&variable| is_open[variable] = true);
        let is_candidate = |v: usize| task.sizes[v] > 1 && !is_open[v];
        let ranks =
            if self.rule == Rule::Sweep { graph.sweep(&mut self.stream) } else { Vec::new() };
        let key = |graph: &Interactions, v: usize| {
            let jitter =
                1.0 + self.noise * self.stream.uniform_at((v + count * graph.degree[v]) as u64);
            let score = match self.rule {
                Rule::Size => graph.bits[v] + graph.own_bits[v] / 16.0,
                Rule::Fill | Rule::WeightedFill => graph.fill[v] + graph.bits[v] / 64.0,
                Rule::File => v as f64,
                Rule::Sweep if graph.fill[v] == 0.0 => 0.0,
                Rule::Sweep => 1.0 + ranks[v] as f64,
            };
            // Positive floats order as their bits do. Above them go two flags that rank first.
            let too_large = graph.bits[v] + graph.own_bits[v] > self.cap && graph.degree[v] > 0;
            let flags = u64::from(task.is_maximized(v)) << 1 | u64::from(too_large);
            flags << 32 | u64::from(((score * jitter).max(0.0) as f32).to_bits())
        };
        let mut keys: Vec<u64> = (0..count).map(|v| key(&graph, v)).collect();
        let candidates = (0..count).filter(|&v| is_candidate(v));
        let mut heap: BinaryHeap<_> = candidates.map(|v| Reverse((keys[v], v as u32))).collect();
        let mut cuts = BinaryHeap::new();
        let pressure = |graph: &Interactions, v: usize| {
            let willingness = self.willingness.get(v).unwrap_or(&1.0);
            ((graph.bits[v] * willingness).max(0.0) as f32).to_bits()
        };
        let mut order = Order::default();
        while let Some(Reverse((popped, v))) = heap.pop() {
            let v = v as usize;
            if graph.is_gone[v] || popped != keys[v] {
                continue;
            }
            if popped >> 32 & 1 == 0 {
                graph.eliminate(v);
                order.eliminated.push(v);
            } else if self.may_cut {
                if order.cut.is_empty() {
                    cuts.extend(
                        (0..count).filter(|&u| is_candidate(u)).map(|u| (pressure(&graph, u), u)),
                    );
                }
                let is_current =
                    |&(then, u): &(u32, usize)| !graph.is_gone[u] && then == pressure(&graph, u);
                let cut = std::iter::from_fn(|| cuts.pop()).find(is_current).map_or(v, |(_, u)| u);
                graph.remove(cut);
                order.cut.push(cut);
                heap.push(Reverse((popped, v as u32)));
            } else {
                return Ok(None);
            }
            while let Some(u) = graph.next_changed() {
                if !graph.is_gone[u] && is_candidate(u) {
                    let now = key(&graph, u);
                    if std::mem::replace(&mut keys[u], now) != now {
                        heap.push(Reverse((now, u as u32)));
                    }
                    if !order.cut.is_empty() {
                        cuts.push((pressure(&graph, u), u));
                    }
                    graph.steps += 8;
                }
            }
            if (order.eliminated.len() + order.cut.len()) % 64 == 0 {
                watch.check()?;
            }
        }
        let per_step = if matches!(graph.edges, Edges::Matrix { .. }) { 3.0 } else { 10.0 };
        order.effort = per_step * graph.steps as f64;
        Ok(Some(order))
    }
}

/// A bit for each pair while that is small, and a hash set beyond.
enum Edges {
    Matrix { bits: Vec<u64>, width: usize },
    Hashed(FxHashSet<(u32, u32)>),
}

impl Edges {
    fn new(count: usize) -> Self {
        match count {
            ..=4096 => Self::Matrix { bits: vec![0; count * count / 64 + 1], width: count },
            _ => Self::Hashed(FxHashSet::default()),
        }
    }

    fn contains(&self, u: usize, v: usize) -> bool {
        match self {
            Self::Matrix { bits, width } => {
                bits[(u * width + v) / 64] >> ((u * width + v) % 64) & 1 == 1
            }
            Self::Hashed(set) => set.contains(&(u.min(v) as u32, u.max(v) as u32)),
        }
    }

    fn insert(&mut self, u: usize, v: usize) {
        match self {
            Self::Matrix { bits, width } => {
                [u * *width + v, v * *width + u]
                    .iter()
                    .for_each(|at| bits[at / 64] |= 1 << (at % 64));
            }
            Self::Hashed(set) => drop(set.insert((u.min(v) as u32, u.max(v) as u32))),
        }
    }
}

/// Scores are kept up to date edge by edge, so that a hub with many neighbours costs no more.
struct Interactions {
    edges: Edges,
    /// May still list variables that are gone.
    neighbours: Vec<Vec<u32>>,
    degree: Vec<usize>,
    is_gone: Vec<bool>,
    own_bits: Vec<f64>,
    /// The base-2 logarithm of the number of joint states of the neighbours.
    bits: Vec<f64>,
    tracks_fill: bool,
    weight: Vec<f64>,
    weight_around: Vec<f64>,
    /// The weight of the edges missing between the neighbours.
    fill: Vec<f64>,
    changed: Vec<usize>,
    is_changed: Vec<bool>,
    steps: usize,
}

impl Interactions {
    fn new(task: &Task, rule: Rule) -> Self {
        let sizes = &task.sizes[..task.row_axis()];
        let count = sizes.len();
        let weight = |&size: &usize| if rule == Rule::WeightedFill { size as f64 } else { 1.0 };
        // Rounded to a multiple of 2^-10, so that adding and taking away leaves no residue.
        let bits = |&size: &usize| (libm::log2(size as f64) * 1024.0).round() / 1024.0;
        let mut graph = Self {
            edges: Edges::new(count),
            neighbours: vec![Vec::new(); count],
            degree: vec![0; count],
            is_gone: vec![false; count],
            own_bits: sizes.iter().map(bits).collect(),
            bits: vec![0.0; count],
            tracks_fill: !matches!(rule, Rule::Size | Rule::File),
            weight: sizes.iter().map(weight).collect(),
            weight_around: vec![0.0; count],
            fill: vec![0.0; count],
            changed: Vec::new(),
            is_changed: vec![false; count],
            steps: 30 * count,
        };
        for term in &task.terms {
            let scope = term.scope.strip_suffix(&[count]).unwrap_or(&term.scope);
            for (place, &u) in scope.iter().enumerate() {
                scope[..place].iter().for_each(|&v| graph.connect(u, v));
            }
        }
        graph
    }

    fn mark(&mut self, v: usize) {
        if !std::mem::replace(&mut self.is_changed[v], true) {
            self.changed.push(v);
        }
    }

    fn next_changed(&mut self) -> Option<usize> {
        self.changed.pop().inspect(|&v| self.is_changed[v] = false)
    }

    /// The weight of the common neighbours, each of whose fill changes by `change`.
    fn visit_common(&mut self, u: usize, v: usize, change: f64) -> f64 {
        let (few, many) = if self.degree[u] < self.degree[v] { (u, v) } else { (v, u) };
        let mut common = 0.0;
        for place in 0..self.neighbours[few].len() {
            let w = self.neighbours[few][place] as usize;
            if self.edges.contains(many, w) && !self.is_gone[w] {
                common += self.weight[w];
                self.fill[w] += change;
                self.mark(w);
            }
        }
        self.steps += self.neighbours[few].len();
        common
    }

    fn connect(&mut self, u: usize, v: usize) {
        self.steps += 1;
        if self.edges.contains(u, v) {
            return;
        }
        let weight = self.weight[u] * self.weight[v];
        let common = if self.tracks_fill { self.visit_common(u, v, -weight) } else { 0.0 };
        self.edges.insert(u, v);
        for (end, other) in [(u, v), (v, u)] {
            self.fill[end] += self.weight[other] * (self.weight_around[end] - common);
            self.weight_around[end] += self.weight[other];
            self.bits[end] += self.own_bits[other];
            self.degree[end] += 1;
            self.neighbours[end].push(other as u32);
        }
        self.steps += 10;
    }

    fn eliminate(&mut self, v: usize) {
        let mut around = std::mem::take(&mut self.neighbours[v]);
        around.retain(|&u| !self.is_gone[u as usize]);
        self.neighbours[v] = around;
        for place in 0..self.degree[v] {
            for earlier in 0..place {
                self.connect(
                    self.neighbours[v][place] as usize,
                    self.neighbours[v][earlier] as usize,
                );
            }
        }
        self.remove(v);
    }

    fn remove(&mut self, v: usize) {
        self.is_gone[v] = true;
        for place in 0..self.neighbours[v].len() {
            let u = self.neighbours[v][place] as usize;
            if self.is_gone[u] {
                continue;
            }
            let common = match self.tracks_fill && self.fill[v] > 0.0 {
                true => self.visit_common(u, v, 0.0),
                false => self.weight_around[v] - self.weight[u],
            };
            self.weight_around[u] -= self.weight[v];
            self.fill[u] -= self.weight[v] * (self.weight_around[u] - common);
            self.bits[u] -= self.own_bits[v];
            self.degree[u] -= 1;
            if self.neighbours[u].len() > 2 * self.degree[u] + 4 {
                self.neighbours[u].retain(|&w| !self.is_gone[w as usize]);
            }
            self.mark(u);
        }
    }

    /// Each variable's place in a breadth-first search that starts where another one ended.
    fn sweep(&self, stream: &mut Stream) -> Vec<usize> {
        let count = self.degree.len();
        let search = |first: usize| {
            let mut ranks = vec![usize::MAX; count];
            let (mut queue, mut far_end) = (Vec::with_capacity(count), None);
            for start in [first].into_iter().chain(0..count) {
                let mut next = queue.len();
                let mut reach = |queue: &mut Vec<usize>, v: usize| {
                    if ranks[v] == usize::MAX {
                        ranks[v] = queue.len();
                        queue.push(v);
                    }
                };
                reach(&mut queue, start);
                while let Some(&v) = queue.get(next) {
                    self.neighbours[v].iter().for_each(|&u| reach(&mut queue, u as usize));
                    next += 1;
                }
                far_end = far_end.or(queue.last().copied());
            }
            (ranks, far_end.unwrap_or(first))
        };
        search(search(stream.below(count)).1).0
    }
}
