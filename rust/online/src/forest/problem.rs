//! A forest trial: the edges in their order, and the predicted heaviest edge at each vertex.

use std::sync::OnceLock;

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop, memory};

use super::Edge;
use super::rules::{PART, Rule, Session, tie_key};
use super::trees::Trees;
use crate::distribution::Distribution;
use crate::game::{Draw, Game, Pace, floats, from_json};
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
    vertices: usize,
    graph: Graph,
    forecast: Forecast,
    /// The weight of a fixed graph's heaviest forest.
    optimum: OnceLock<f64>,
    /// The indices of a fixed graph's edges, from the heaviest down.
    ranked: OnceLock<Vec<u32>>,
}

/// The indices of a heaviest forest, by Kruskal's algorithm.
pub fn heaviest_forest(vertices: usize, edges: &[Edge]) -> Vec<u32> {
    let mut kruskal = Kruskal::default();
    kruskal.solve(vertices, edges);
    kruskal.ranked.iter().map(|&(_, index)| index).collect()
}

fn by_decreasing_weight(edges: &[Edge]) -> Vec<u32> {
    let mut ranked: Vec<(f64, u32)> = edges.iter().map(|edge| edge.weight).zip(0..).collect();
    ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().map(|(_, index)| index).collect()
}

#[derive(Default)]
struct Kruskal {
    ranked: Vec<(u64, u32)>,
    trees: Trees,
}

impl Kruskal {
    fn solve(&mut self, vertices: usize, edges: &[Edge]) -> f64 {
        let positive = edges.iter().zip(0..).filter(|(edge, _)| edge.weight > 0.0);
        self.ranked.clear();
        self.ranked.extend(positive.map(|(edge, index)| (!edge.weight.to_bits(), index)));
        self.ranked.sort_unstable_by_key(|&(lightness, _)| lightness);
        self.trees.reset(vertices);
        self.ranked.retain(|&(_, index)| self.trees.join(edges[index as usize].ends).is_some());
        self.ranked.iter().fold(0.0, |sum, &(_, index)| sum + edges[index as usize].weight)
    }
}

#[derive(Default)]
struct Trial {
    drawn: Vec<Edge>,
    order: Vec<u32>,
    /// The inverse of `order`, for a fixed graph.
    positions: Vec<u32>,
    truth: Vec<f64>,
    prediction: Vec<f64>,
}

impl Problem {
    pub fn new(vertices: usize, graph: Graph, forecast: Forecast) -> Self {
        Self { vertices, graph, forecast, optimum: OnceLock::new(), ranked: OnceLock::new() }
    }

    fn arrivals(&self) -> usize {
        match &self.graph {
            Graph::Fixed { edges, .. } => edges.len(),
            Graph::Random { edges, .. } => *edges,
        }
    }

    fn edges<'a>(&'a self, drawn: &'a [Edge]) -> &'a [Edge] {
        if let Graph::Fixed { edges, .. } = &self.graph { edges } else { drawn }
    }

    fn prepare(&self, seed: u64, number: u64, trial: &mut Trial) -> Result<()> {
        trial.order.clear();
        memory::reserve(&mut trial.order, self.arrivals())?;
        trial.order.extend(0..self.arrivals() as u32);
        match &self.graph {
            Graph::Fixed { shuffled: false, .. } => {}
            Graph::Fixed { .. } => {
                Stream::new(seed, number, Purpose::Order).shuffle(&mut trial.order)
            }
            Graph::Random { edges, weights } => {
                let mut stream = Stream::new(seed, number, Purpose::Instance);
                trial.truth.clear();
                trial.drawn.clear();
                memory::reserve(&mut trial.drawn, *edges)?;
                for _ in 0..*edges {
                    let (a, b) = (stream.below(self.vertices), stream.below(self.vertices - 1));
                    let mut weight = [stream.uniform()];
                    weights.transform(&mut weight);
                    let ends = [a as u32, b as u32 + u32::from(b >= a)];
                    trial.drawn.push(Edge { ends, weight: weight[0] });
                }
            }
        }
        if let Graph::Fixed { edges, .. } = &self.graph {
            trial.positions.resize(edges.len(), 0);
            for (position, &index) in (0..).zip(&trial.order) {
                trial.positions[index as usize] = position;
            }
        }
        if self.forecast.exists() && trial.truth.is_empty() {
            trial.truth.resize(self.vertices, 0.0);
            for edge in self.edges(&trial.drawn).iter().filter(|edge| edge.ends[0] != edge.ends[1])
            {
                for end in edge.ends.map(|end| end as usize) {
                    trial.truth[end] = trial.truth[end].max(edge.weight);
                }
            }
        }
        let stream = Stream::new(seed, number, Purpose::Prediction);
        self.forecast.predict(&trial.truth, stream, &mut trial.prediction);
        Ok(())
    }

    fn play(
        &self,
        session: &mut Session,
        trial: &Trial,
        pace: &mut Pace,
        stop: &Stop,
    ) -> Result<()> {
        // An edge can cost as many steps as there are vertices.
        let steps = PART * (1 + self.vertices / 64);
        let (edges, mut done) = (self.edges(&trial.drawn), 0);
        if let Graph::Fixed { .. } = self.graph {
            done = session.skipped();
            for part in self.ranked.get_or_init(|| by_decreasing_weight(edges)).chunks(PART) {
                pace.advance(steps, stop)?;
                if !session.skip(edges, part, &trial.positions) {
                    break;
                }
            }
        }
        for (start, part) in (done..).step_by(PART).zip(trial.order[done..].chunks(PART)) {
            session.play(edges, part, start);
            pace.advance(steps, stop)?;
        }
        Ok(())
    }
}

impl Game for Problem {
    fn worker(&self, rules: &str, hindsight: bool) -> Result<Box<dyn Worker + '_>> {
        let start = |rule| Session::new(rule, self.vertices, self.arrivals());
        Ok(Box::new(Simulation {
            problem: self,
            sessions: from_json::<Vec<Rule>>(rules)?.into_iter().map(start).collect(),
            trial: Trial::default(),
            kruskal: hindsight.then(Kruskal::default),
            pace: Pace::default(),
        }))
    }

    fn draw(&self, seed: u64, number: u64) -> Result<Draw> {
        let mut trial = Trial::default();
        self.prepare(seed, number, &mut trial)?;
        let edges = || trial.order.iter().map(|&index| self.edges(&trial.drawn)[index as usize]);
        let key = |position| f64::from(tie_key(policy_seed(seed, number), position));
        Ok(vec![
            ("items", floats(&trial.order)),
            ("ends", edges().flat_map(|edge| edge.ends.map(f64::from)).collect()),
            ("weights", edges().map(|edge| edge.weight).collect()),
            ("keys", (0..self.arrivals()).map(key).collect()),
            ("prediction", trial.prediction.clone()),
        ])
    }
}

/// Its measures are the edges that each rule took, then the largest error of a prediction, if any.
struct Simulation<'a> {
    problem: &'a Problem,
    sessions: Vec<Session>,
    trial: Trial,
    kruskal: Option<Kruskal>,
    pace: Pace,
}

impl Worker for Simulation<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        let (problem, trial, rules) = (self.problem, &mut self.trial, self.sessions.len());
        for (index, number) in trials.numbers().enumerate() {
            problem.prepare(trials.seed, number, trial)?;
            self.pace.advance(1 + problem.vertices + trial.order.len(), stop)?;
            let edges = problem.edges(&trial.drawn);
            for (rule, session) in self.sessions.iter_mut().enumerate() {
                session.restart(&trial.prediction, policy_seed(trials.seed, number));
                problem.play(session, trial, &mut self.pace, stop)?;
                figures[rule][index] = session.earned;
                figures[rules + 1 + rule][index] = session.taken as f64;
            }
            if let Some(kruskal) = &mut self.kruskal {
                let mut solve = || kruskal.solve(problem.vertices, edges);
                figures[rules][index] = match problem.graph {
                    Graph::Fixed { .. } => *problem.optimum.get_or_init(solve),
                    Graph::Random { .. } => solve(),
                };
            }
            if let Some(errors) = figures.get_mut(2 * rules + 1) {
                let pairs = trial.truth.iter().zip(&trial.prediction);
                errors[index] = pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
            }
        }
        Ok(())
    }
}
