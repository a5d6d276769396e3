//! Variable elimination on paper, with each bucket whose join would be too large split into
//! mini-buckets (Dechter and Rish, 2003).

use forehedge_runtime::Result;
use forehedge_runtime::random::Stream;

use crate::model::{Model, entries};
use crate::plan::order::{Greedy, Rule};
use crate::plan::task::Task;
use crate::watch::Watch;

const MOST_ROWS: f64 = (1 << 21) as f64;

/// An order of elimination for the variables that are not held.
pub struct Ranking {
    by_rank: Vec<usize>,
    pub effort: f64,
}

/// A mini-bucket.
#[derive(Default)]
pub struct Part {
    /// In order of elimination, so that the bucket's own variable is first.
    pub scope: Vec<usize>,
    pub factors: Vec<usize>,
    /// The parts whose messages it takes.
    pub children: Vec<usize>,
    /// Whether its bucket is split, or it takes a message that came through one.
    pub is_weighed: bool,
}

#[derive(Default)]
pub struct Scheme {
    /// In order of elimination.
    pub parts: Vec<Part>,
    /// Factors with none but held variables.
    pub constants: Vec<usize>,
    /// No join is larger, unless a table of the model is.
    pub rows: usize,
    /// Of one elimination, which keeps the tables for sampling.
    pub cost: f64,
    pub bytes: usize,
    /// What it took to make.
    pub effort: f64,
}

impl Ranking {
    pub fn new(model: &Model, held: &[usize], watch: &Watch) -> Result<Self> {
        watch.check_time_for(500.0 * model.factors.len() as f64)?;
        let mut is_free = vec![true; model.sizes.len()];
        held.iter().for_each(|&variable| is_free[variable] = false);
        let task = Task::new(model, 0..model.factors.len(), &is_free, 1);
        let greedy = Greedy {
            rule: if model.factors.len() > super::LARGE { Rule::Size } else { Rule::WeightedFill },
            noise: 0.0,
            stream: Stream::from_key(0),
            cap: 36.0,
            willingness: &[],
            may_cut: true,
        };
        let mut order = greedy.order(&task, watch)?.expect("it may cut");
        order.eliminated.extend(order.cut.iter().rev());
        Ok(Self { by_rank: order.eliminated, effort: order.effort })
    }
}

impl Scheme {
    /// About the least that a scheme and its making allocate.
    pub fn bytes_for(model: &Model) -> usize {
        300 * model.sizes.len() + 200 * model.factors.len()
    }

    /// With joins about as large as `work` and `bytes` allow, or else as small as they can be.
    pub fn within(
        model: &Model,
        ranking: &Ranking,
        work: f64,
        bytes: usize,
        watch: &Watch,
    ) -> Result<Self> {
        let (mut rows, mut effort) = ((work / 30.0).min(bytes as f64 / 32.0).min(MOST_ROWS), 0.0);
        let overhead = 300.0 * model.factors.len() as f64;
        loop {
            let scheme = Self::new(model, ranking, rows as usize, watch)?;
            effort += overhead;
            let excess =
                (scheme.cost / (work + 2.0 * overhead)).max(scheme.bytes as f64 / bytes as f64);
            if excess <= 1.0 || rows < 4.0 {
                return Ok(Self { effort, ..scheme });
            }
            rows /= excess.max(2.0);
        }
    }

    fn new(model: &Model, ranking: &Ranking, rows: usize, watch: &Watch) -> Result<Self> {
        watch.check_time_for(500.0 * model.factors.len() as f64)?;
        let by_rank = &ranking.by_rank;
        let sizes: Vec<usize> = by_rank.iter().map(|&variable| model.sizes[variable]).collect();
        let mut ranks = vec![None; model.sizes.len()];
        by_rank.iter().enumerate().for_each(|(rank, &variable)| ranks[variable] = Some(rank));
        let mut scheme = Self { rows, bytes: Self::bytes_for(model), ..Self::default() };
        // Until a part is done, its scope holds ranks.
        let mut buckets: Vec<Vec<Table>> = by_rank.iter().map(|_| Vec::new()).collect();
        for (index, factor) in model.factors.iter().enumerate() {
            let mut scope: Vec<usize> = factor.scope.iter().filter_map(|&v| ranks[v]).collect();
            scope.sort_unstable();
            match scope.first() {
                Some(&first) => buckets[first].push((scope, Origin::Factor(index))),
                None => scheme.constants.push(index),
            }
        }

        for rank in 0..by_rank.len() {
            let parts = split(rank, std::mem::take(&mut buckets[rank]), &sizes, rows);
            let is_split = parts.len() > 1;
            let per_entry = if is_split { 2.0 } else { 1.4 };
            for mut part in parts {
                part.is_weighed =
                    is_split || part.children.iter().any(|&it| scheme.parts[it].is_weighed);
                if let Some(&next) = part.scope.get(1) {
                    let message = Origin::Message(scheme.parts.len());
                    buckets[next].push((part.scope[1..].to_vec(), message));
                }
                let (len, tables) = (
                    entries(&part.scope, &sizes),
                    (part.factors.len() + part.children.len()) as f64,
                );
                scheme.cost += 200.0 * (1.0 + tables) + len as f64 * (per_entry + 0.25 * tables);
                // The join, its message and that one's context.
                scheme.bytes += 4 * (len + 2 * len / sizes[rank]) + 24 * part.scope.len();

                part.scope.iter_mut().for_each(|rank| *rank = by_rank[*rank]);
                scheme.parts.push(part);
            }
            if rank % 256 == 0 {
                watch.check()?;
            }
        }

        Ok(scheme)
    }

    pub fn is_split(&self) -> bool {
        self.parts.iter().any(|part| part.is_weighed)
    }

    /// The parts of each variable.
    pub fn buckets(&self) -> impl DoubleEndedIterator<Item = &[Part]> {
        self.parts.chunk_by(|a, b| a.scope[0] == b.scope[0])
    }
}

enum Origin {
    Factor(usize),
    Message(usize),
}

type Table = (Vec<usize>, Origin);

fn union(a: &[usize], b: &[usize]) -> Vec<usize> {
    let mut both = [a, b].concat();
    both.sort_unstable();
    both.dedup();
    both
}

/// Largest first, each table goes into the part that it enlarges least, if it fits any.
fn split(rank: usize, mut tables: Vec<Table>, sizes: &[usize], rows: usize) -> Vec<Part> {
    tables.sort_by_key(|(scope, _)| std::cmp::Reverse(entries(scope, sizes)));
    let first = tables.first().map_or_else(|| vec![rank], |(scope, _)| scope.clone());
    let mut parts = vec![Part { scope: first, ..Part::default() }];
    for (scope, origin) in tables {
        let options = parts.iter().enumerate().rev().take(8).filter_map(|(place, part)| {
            let before = entries(&part.scope, sizes);
            let new = scope.iter().filter(|rank| part.scope.binary_search(rank).is_err());
            let growth = new.fold(1, |growth: usize, &rank| growth.saturating_mul(sizes[rank]));
            (growth == 1 || before.saturating_mul(growth) <= rows).then_some((growth, place))
        });
        let (growth, place) = options.min().unwrap_or((0, parts.len()));
        if place == parts.len() {
            parts.push(Part::default());
        }
        let part = &mut parts[place];
        if growth != 1 {
            part.scope = union(&part.scope, &scope);
        }
        match origin {
            Origin::Factor(factor) => part.factors.push(factor),
            Origin::Message(child) => part.children.push(child),
        }
    }
    parts
}
