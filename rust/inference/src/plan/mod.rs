//! The search for a cheap contraction tree that fits in memory.
//!
//! Greedy orders come first, then annealing in ever longer runs. Effort is counted, not timed, so
//! the same task always gets the same plan.

mod anneal;
pub mod order;
pub mod task;
pub mod tree;

use forehedge_runtime::Result;
use forehedge_runtime::random::Stream;

use crate::graph::Graph;
use crate::model::entries;
use crate::watch::Watch;
use anneal::Annealer;
use order::{Greedy, Rule};
use task::{Keep, Task};
use tree::Tree;

/// The search goes on until it has used this share of the time that its best plan would take.
const PLANNING_SHARE: f64 = 0.2;
/// The base-2 logarithm of the largest join that a greedy order may make without cutting.
const WIDEST: f64 = 56.0;
/// Kernels address entries with 32 bits.
const MAX_TABLE: f64 = (1u64 << 31) as f64;
/// Nanoseconds, of a plan that nobody will see the end of. It need only fit in memory.
pub const HOPELESS: f64 = 1e17;
/// The coldness at which annealing starts, starts after slicing, and ends.
const HOT: f64 = 1.5;
const WARM: f64 = 3.0;
const COLD: f64 = 15.0;
const CACHED_ENTRIES: f64 = 2e6;
const FIRST_RULES: [Rule; 4] = [Rule::WeightedFill, Rule::Fill, Rule::Sweep, Rule::File];

pub struct Search {
    pub task: Task,
    /// The cheapest tree so far, whatever memory it needs.
    pub best: Tree,
    /// In nanoseconds, roughly.
    pub effort: f64,
    pub first_effort: f64,
    /// Scales the merit of slicing each variable; empty for all alike.
    pub appeal: Vec<f64>,
    /// The most nanoseconds of annealing after slicing one variable.
    pub mending: f64,
    attempts: usize,
    stream: Stream,
}

impl Search {
    /// Starts with the quickest greedy order.
    pub fn new(task: Task, watch: &Watch) -> Result<Self> {
        let stream = Stream::from_key(0);
        let greedy = Greedy {
            rule: Rule::Size,
            noise: 0.0,
            stream,
            cap: WIDEST,
            willingness: &[],
            may_cut: true,
        };
        let order = greedy.order(&task, watch)?.expect("it may cut");
        let best = Tree::new(&task, &order);
        let effort = order.effort + building(&best);
        Ok(Self {
            effort,
            first_effort: effort,
            task,
            best,
            appeal: Vec::new(),
            mending: 1e8,
            attempts: 0,
            stream,
        })
    }

    pub fn cost(&self) -> f64 {
        self.best.cost(&self.task)
    }

    /// Changes the number of rows in a batch, which stays above one.
    pub fn set_rows(&mut self, rows: usize) {
        let axis = self.task.row_axis();
        let ratio = rows as f64 / self.best.sizes[axis];
        for node in self.best.nodes.iter_mut().filter(|node| node.scope.contains(&(axis as u32))) {
            (node.entries, node.rows) = (node.entries * ratio, node.rows * ratio);
        }
        (self.task.sizes[axis], self.best.sizes[axis]) = (rows, rows as f64);
    }

    /// Whether more search is likely to save more than it costs, over `repeats` runs of the plan.
    pub fn is_worthwhile(&self, repeats: f64) -> bool {
        self.effort < PLANNING_SHARE * repeats * self.cost()
    }

    /// Searches while that is worthwhile, up to a total effort of about `most`.
    pub fn improve(&mut self, repeats: f64, most: f64, watch: &Watch) -> Result<()> {
        while self.is_worthwhile(repeats) && self.effort < most {
            self.attempt(repeats, most - self.effort, watch)?;
        }
        Ok(())
    }

    /// One more try, with an effort of at most about `allowed`.
    pub fn attempt(&mut self, repeats: f64, allowed: f64, watch: &Watch) -> Result<()> {
        if let Some(&rule) = FIRST_RULES.get(self.attempts) {
            let (tree, effort) = self.greedy(rule, 0.0, self.stream, watch)?;
            self.consider(tree, effort);
        } else {
            // Two runs, whatever the number of threads: one from the best tree, one afresh.
            let worthwhile = PLANNING_SHARE * repeats * self.cost() - self.effort;
            let length = (self.effort / 2.0).min(allowed).min(worthwhile);
            let run = |afresh: bool| self.annealed(afresh, length / 2.0, watch);
            for (tree, effort) in watch.map(vec![false, true], run)? {
                self.consider(tree, effort);
            }
        }
        self.attempts += 1;
        Ok(())
    }

    fn consider(&mut self, tree: Option<Tree>, effort: f64) {
        self.effort += effort;
        if let Some(tree) = tree.filter(|tree| tree.cost(&self.task) < self.cost()) {
            self.best = tree;
        }
    }

    fn greedy(
        &self,
        rule: Rule,
        noise: f64,
        stream: Stream,
        watch: &Watch,
    ) -> Result<(Option<Tree>, f64)> {
        // A join of more rows than this loses by itself.
        let hopeless = libm::log2(self.cost() / tree::PER_ROW) + 4.0;
        let may_cut =
            !self.best.sliced.is_empty() && matches!(rule, Rule::Fill | Rule::WeightedFill);
        let greedy =
            Greedy { rule, noise, stream, cap: WIDEST.min(hopeless), willingness: &[], may_cut };
        let order = greedy.order(&self.task, watch)?;
        let effort =
            building(&self.best) + order.as_ref().map_or(building(&self.best), |it| it.effort);
        Ok((order.map(|order| Tree::new(&self.task, &order)), effort))
    }

    fn annealed(&self, afresh: bool, length: f64, watch: &Watch) -> Result<(Option<Tree>, f64)> {
        let mut stream = self.stream.branch((2 * self.attempts + usize::from(afresh)) as u64);
        let (mut start, mut effort): (Option<Tree>, f64) = (None, 0.0);
        while afresh && effort < length / 4.0 {
            let rule = [Rule::Fill, Rule::WeightedFill, Rule::Fill, Rule::Sweep][stream.below(4)];
            let noise = if rule == Rule::Sweep { 0.0 } else { stream.uniform() };
            let (tree, spent) = self.greedy(rule, noise, Stream::from_key(stream.bits()), watch)?;
            let cost = |tree: &Tree| tree.cost(&self.task);
            start = start.into_iter().chain(tree).min_by(|a, b| cost(a).total_cmp(&cost(b)));
            effort += spent;
        }
        let mut tree = start.unwrap_or_else(|| self.best.clone());
        effort += anneal(&mut tree, stream, HOT, length - effort, watch)?;
        Ok((Some(tree), effort))
    }

    /// The best tree, sliced until it needs at most `memory` bytes, and further while that pays.
    pub fn fitted(&mut self, memory: usize, watch: &Watch) -> Result<(Tree, Graph)> {
        let mut best = self.within(memory, watch)?;
        if best.1.working_entries as f64 <= CACHED_ENTRIES {
            return Ok(best);
        }
        // Beyond the caches every entry costs more, and the system must first clear the memory.
        let task = self.task.clone();
        let slowed = |(tree, graph): &(Tree, Graph)| {
            let entries = graph.working_entries as f64;
            tree.cost(&task) * (1.0 + entries / (entries + 4.0 * CACHED_ENTRIES)) + 3.0 * entries
        };
        let (mut tree, mut entries) = (best.0.clone(), best.1.working_entries);
        let may_slice = self.task.keep != Keep::Forward && tree.cost(&self.task) < 1e13;
        tree.recomputes = false;
        while may_slice && entries as f64 > CACHED_ENTRIES && self.slice_once(&mut tree, watch)? {
            let next = (tree.clone(), Graph::new(&self.task, &tree));
            entries = next.1.working_entries;
            if tree.cost(&self.task) > slowed(&best) {
                break;
            } else if slowed(&next) < slowed(&best) && entries <= best.1.working_entries {
                best = next;
            }
        }
        Ok(best)
    }

    fn within(&mut self, memory: usize, watch: &Watch) -> Result<(Tree, Graph)> {
        // The open variables cannot be sliced.
        let open = entries(&self.task.open, &self.task.sizes) as f64;
        let room =
            ((memory / size_of::<f64>()) as f64).max(if open > 1.0 { 4.0 * open } else { 0.0 });
        let mut tree = self.best.clone();
        if self.cost() > HOPELESS {
            let cap = libm::log2(room / tree.nodes.len() as f64).clamp(1.0, 24.0);
            let greedy = Greedy {
                rule: Rule::Size,
                noise: 0.0,
                stream: self.stream,
                cap,
                willingness: &[],
                may_cut: true,
            };
            tree = Tree::new(&self.task, &greedy.order(&self.task, watch)?.expect("it may cut"));
        }
        loop {
            // Only results count. Slicing until the network's own tables fit might never end.
            let results = tree.nodes.iter().filter(|node| node.children.is_some());
            let largest = results.map(|node| node.entries).fold(0.0, f64::max);
            for recomputes in
                [false, true].into_iter().filter(|_| largest <= room.clamp(16.0, MAX_TABLE))
            {
                tree.recomputes = recomputes && self.task.keep == Keep::Nothing;
                let graph = Graph::new(&self.task, self.with_sums_inside(&mut tree));
                if graph.working_entries as f64 <= room {
                    return Ok((tree, graph));
                }
            }
            tree.recomputes = false;
            if !self.slice_once(&mut tree, watch)? {
                let graph = Graph::new(&self.task, self.with_sums_inside(&mut tree));
                return Ok((tree, graph));
            }
        }
    }

    /// A maximum of sums can be sliced on a summed variable only inside every maximised one.
    fn with_sums_inside<'a>(&self, tree: &'a mut Tree) -> &'a Tree {
        if tree.sliced.iter().any(|&variable| !self.task.is_maximized(variable)) {
            for variable in (0..self.task.maximized.len()).filter(|&v| self.task.maximized[v]) {
                if !tree.sliced.contains(&variable) && self.task.sizes[variable] > 1 {
                    tree.slice(variable);
                }
            }
        }
        tree.sliced.sort_by_key(|&variable| !self.task.is_maximized(variable));
        tree
    }

    /// Slices the variable that shrinks the tables most for the work it adds, and mends the tree
    /// around it. Returns false if there is none to slice.
    pub fn slice_once(&mut self, tree: &mut Tree, watch: &Watch) -> Result<bool> {
        let count = tree.sizes.len();
        let (mut work, mut bulk, mut total_bulk) = (vec![0.0; count], vec![0.0; count], 0.0);
        for node in tree.nodes.iter().filter(|node| node.children.is_some()) {
            tree.for_each_joined(node, |variable| work[variable] += node.cost());
            node.scope.iter().for_each(|&variable| bulk[variable as usize] += node.entries);
            total_bulk += node.entries;
        }
        self.task.open.iter().for_each(|&variable| bulk[variable] = 0.0);
        let total_work = tree.sweep_cost();
        let merit = |variable: usize| {
            let (size, left) =
                (tree.sizes[variable], |share: f64, size: f64| 1.0 - share + share / size);
            let added = libm::log(size * left(work[variable] / total_work, size));
            let saved = -libm::log(left(bulk[variable] / total_bulk, size));
            saved / (added.max(0.0) + 0.02) * self.appeal.get(variable).unwrap_or(&1.0)
        };
        let candidates = (0..count).filter(|&variable| bulk[variable] > 0.0);
        let rank =
            |&variable: &usize| (self.task.is_maximized(variable), merit(variable).to_bits());
        let Some(variable) = candidates.max_by_key(rank) else { return Ok(false) };
        tree.slice(variable);
        // A plan that takes hours is usually refused, and that should not take long.
        let cost = tree.cost(&self.task);
        let length = (cost / 50.0).min(self.mending).min(1e20 / cost);
        watch.check()?;
        self.effort += anneal(tree, self.stream.branch(variable as u64), WARM, length, watch)?;
        Ok(true)
    }
}

/// The nanoseconds that it takes to build a tree like this one.
fn building(tree: &Tree) -> f64 {
    100.0 * tree.nodes.len() as f64
}

/// Cools `tree` from `first_coldness` for `length` nanoseconds, and keeps the result if it is
/// better. Returns the effort.
fn anneal(
    tree: &mut Tree,
    stream: Stream,
    first_coldness: f64,
    length: f64,
    watch: &Watch,
) -> Result<f64> {
    let mut annealer = Annealer::new(stream, tree);
    let (mut current, mut effort) = (tree.clone(), 0.0);
    // A run of few sweeps has no time to recover from heat.
    let sweeps = length / (25.0 * tree.nodes.len() as f64);
    let first_coldness = first_coldness.max(COLD / (1.0 + sweeps));
    while effort < length {
        watch.check()?;
        let coldness = first_coldness * libm::pow(COLD / first_coldness, effort / length);
        effort += annealer.sweep(&mut current, coldness);
    }
    if current.sweep_cost() < tree.sweep_cost() {
        *tree = current;
    }
    Ok(effort + building(tree) / 4.0)
}
