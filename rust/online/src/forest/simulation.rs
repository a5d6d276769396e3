//! Playing rules on forest trials.

use forehedge_runtime::simd::{self, Simd, dispatch};
use forehedge_runtime::trials::{Trials, Worker};
use forehedge_runtime::{Result, Stop};

use super::Edge;
use super::contenders::{Arrivals, Contenders};
use super::heaviest::Heaviest;
use super::paths::Paths;
use super::problem::{Problem, Trial};
use super::rule::{Claims, Rule};
use super::trees::Trees;
use crate::game::Pace;
use crate::noise::largest_error;
use crate::policy_seed;

/// Its measures are the edges that each rule took, then the largest error of a prediction, if any.
pub(super) struct Simulation<'a> {
    problem: &'a Problem,
    rules: Vec<Claims>,
    /// None without hindsight.
    trees: Option<Trees>,
    trial: Trial,
    last_phase: LastPhase,
}

impl<'a> Simulation<'a> {
    pub fn new(problem: &'a Problem, rules: Vec<Rule>, hindsight: bool) -> Self {
        Self {
            problem,
            rules: rules.into_iter().map(|rule| Claims::new(rule, problem.vertices)).collect(),
            trees: hindsight.then(Trees::default),
            trial: Trial::default(),
            last_phase: LastPhase::default(),
        }
    }
}

impl Worker for Simulation<'_> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        let (problem, trial, rules) = (self.problem, &mut self.trial, self.rules.len());
        let skipped = self.rules.iter().map(|claims| claims.rule.skipped).min().unwrap_or(0);
        for (index, number) in trials.numbers().enumerate() {
            problem.prepare(trials.seed, number, skipped, trial)?;
            let (ranked, seed) = (problem.ranked(trial), policy_seed(trials.seed, number));
            self.last_phase.pace.advance(1 + problem.vertices + trial.order.len(), stop)?;
            for (figure, claims) in self.rules.iter_mut().enumerate() {
                claims.prediction.clone_from(&trial.prediction);
                claims.begin();
                let switched = claims.rule.switched;
                if claims.rule.has_second_phase() {
                    for (position, &rank) in trial.order[..switched].iter().enumerate() {
                        claims.offer_early(ranked.edges[rank as usize], position);
                    }
                }
                let arrivals = Arrivals { ranked, positions: &trial.positions, switched, seed };
                dispatch!(simd::level(), simd => self.last_phase.play(simd, claims, arrivals, stop))?;
                figures[figure][index] = claims.earned;
                figures[rules + 1 + figure][index] = claims.taken as f64;
            }
            if let Some(trees) = &mut self.trees {
                figures[rules][index] = problem.optimum(trial, trees);
            }
            if let Some(errors) = figures.get_mut(2 * rules + 1) {
                errors[index] = largest_error(&trial.truth, &trial.prediction);
            }
        }
        Ok(())
    }
}

/// The heaviest forest so far is kept in the first of these forms that it fits.
#[derive(Default)]
struct LastPhase {
    contenders: Contenders,
    paths: (Paths<2>, Paths<4>, Paths<8>),
    heaviest: Heaviest,
    pace: Pace,
}

impl LastPhase {
    #[inline(always)]
    fn play<S: Simd>(
        &mut self,
        simd: S,
        claims: &mut Claims,
        arrivals: Arrivals,
        stop: &Stop,
    ) -> Result<()> {
        let (vertices, edges) = (claims.vertices, &arrivals.ranked.edges[..]);
        self.pace.advance(vertices + edges.len(), stop)?;
        self.contenders.find(vertices, arrivals);
        let contenders = &self.contenders;
        if play_small(simd, &mut self.paths.0, claims, contenders, edges)
            || play_small(simd, &mut self.paths.1, claims, contenders, edges)
            || play_small(simd, &mut self.paths.2, claims, contenders, edges)
        {
            return Ok(());
        }
        // Of equal weights, the earlier contender gets the greater key.
        let edge = |contender: u32| edges[contenders.ranks[contender as usize] as usize];
        self.heaviest.reset(vertices);
        for link in &contenders.links {
            self.heaviest.add(edge(link.contender), !link.contender);
        }
        for &contender in &contenders.late {
            // An edge can cost as many steps as there are vertices.
            self.pace.advance(1 + vertices / 16, stop)?;
            if let Some(child) = self.heaviest.add(edge(contender), !contender) {
                claims.offer_late(edge(contender), child);
            }
        }
        Ok(())
    }
}

/// Offers the late contenders, or returns false if the graph does not fit `paths`.
#[inline(always)]
fn play_small<S: Simd, const WORDS: usize>(
    simd: S,
    paths: &mut Paths<WORDS>,
    claims: &mut Claims,
    contenders: &Contenders,
    edges: &[Edge],
) -> bool {
    if !paths.start(claims.vertices, contenders) {
        return false;
    }
    for &contender in &contenders.late {
        let edge = edges[contenders.ranks[contender as usize] as usize];
        if let Some(child) = paths.add(simd, edge.ends, contender as usize) {
            claims.offer_late(edge, child);
        }
    }
    true
}
