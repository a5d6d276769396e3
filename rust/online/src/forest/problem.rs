//! A forest trial: the edges in their order, and the predicted heaviest edge at each vertex.

use std::sync::OnceLock;

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::trials::Worker;
use forehedge_runtime::{Result, memory};

use super::Edge;
use super::ranked::Ranked;
use super::rule::tie_key;
use super::simulation::Simulation;
use super::trees::Trees;
use crate::distribution::Distribution;
use crate::game::{Draw, Game, from_json};
use crate::noise::Forecast;
use crate::policy_seed;

pub enum Graph {
    Fixed {
        edges: Vec<Edge>,
        shuffled: bool,
    },
    /// Each edge joins two different vertices, drawn uniformly.
    Random {
        edges: usize,
        weights: Distribution,
    },
}

pub struct Problem {
    pub(super) vertices: usize,
    /// None for a fixed graph.
    family: Option<(usize, Distribution)>,
    fixed: Ranked,
    shuffled: bool,
    forecast: Forecast,
    fixed_optimum: OnceLock<f64>,
}

#[derive(Default)]
pub(super) struct Trial {
    /// The rank of the edge at each position, and the position of each rank.
    pub order: Vec<u32>,
    pub positions: Vec<u32>,
    pub truth: Vec<f64>,
    pub prediction: Vec<f64>,
    drawn: Vec<Edge>,
    ranked: Ranked,
}

impl Problem {
    pub fn new(vertices: usize, graph: Graph, forecast: Forecast) -> Result<Self> {
        let mut fixed = Ranked::default();
        let (family, shuffled) = match graph {
            Graph::Fixed { edges, shuffled } => fixed.set(&edges).map(|()| (None, shuffled))?,
            Graph::Random { edges, weights } => (Some((edges, weights)), false),
        };
        Ok(Self { vertices, family, fixed, shuffled, forecast, fixed_optimum: OnceLock::new() })
    }

    pub(super) fn ranked<'a>(&'a self, trial: &'a Trial) -> &'a Ranked {
        if self.family.is_some() { &trial.ranked } else { &self.fixed }
    }

    pub(super) fn optimum(&self, trial: &Trial, trees: &mut Trees) -> f64 {
        let mut solve = || self.ranked(trial).optimum(self.vertices, trees);
        if self.family.is_some() { solve() } else { *self.fixed_optimum.get_or_init(solve) }
    }

    /// The first `skipped` edges may be left in any order, unless their positions break ties.
    pub(super) fn prepare(
        &self,
        seed: u64,
        number: u64,
        skipped: usize,
        trial: &mut Trial,
    ) -> Result<()> {
        if let Some((count, weights)) = &self.family {
            let stream = Stream::new(seed, number, Purpose::Instance);
            self.draw_edges(stream, *count, weights, &mut trial.drawn)?;
            trial.ranked.set(&trial.drawn)?;
            trial.truth.clear();
        }
        let ranked = if self.family.is_some() { &trial.ranked } else { &self.fixed };
        let first = if ranked.has_ties { 0 } else { skipped };
        trial.order.clone_from(&ranked.ranks);
        if self.shuffled {
            Stream::new(seed, number, Purpose::Order).shuffle_from(first, &mut trial.order);
        }
        trial.positions.clear();
        trial.positions.resize(trial.order.len(), 0);
        let positions = &mut trial.positions[..];
        for (position, &rank) in (first as u32..).zip(&trial.order[first..]) {
            positions[rank as usize] = position;
        }
        if self.forecast.exists() && trial.truth.is_empty() {
            trial.truth.resize(self.vertices, 0.0);
            for edge in ranked.edges[..ranked.counting].iter().rev() {
                edge.ends.into_iter().for_each(|end| trial.truth[end as usize] = edge.weight);
            }
        }
        let stream = Stream::new(seed, number, Purpose::Prediction);
        self.forecast.predict(&trial.truth, stream, &mut trial.prediction);
        Ok(())
    }

    fn draw_edges(
        &self,
        mut stream: Stream,
        count: usize,
        weights: &Distribution,
        edges: &mut Vec<Edge>,
    ) -> Result<()> {
        edges.clear();
        memory::reserve(edges, count)?;
        for _ in 0..count {
            let (a, b) = (stream.below(self.vertices), stream.below(self.vertices - 1));
            let mut weight = [stream.uniform()];
            weights.transform(&mut weight);
            edges.push(Edge { ends: [a as u32, b as u32 + u32::from(b >= a)], weight: weight[0] });
        }
        Ok(())
    }
}

impl Game for Problem {
    fn worker(&self, rules: &str, hindsight: bool) -> Result<Box<dyn Worker + '_>> {
        Ok(Box::new(Simulation::new(self, from_json(rules)?, hindsight)))
    }

    fn draw(&self, seed: u64, number: u64) -> Result<Draw> {
        let mut trial = Trial::default();
        self.prepare(seed, number, 0, &mut trial)?;
        let edges = || trial.order.iter().map(|&rank| self.ranked(&trial).edges[rank as usize]);
        let key = |position| f64::from(tie_key(policy_seed(seed, number), position));
        Ok(vec![
            ("ends", edges().flat_map(|edge| edge.ends.map(f64::from)).collect()),
            ("weights", edges().map(|edge| edge.weight).collect()),
            ("keys", (0..trial.order.len()).map(key).collect()),
            ("prediction", trial.prediction.clone()),
        ])
    }
}
