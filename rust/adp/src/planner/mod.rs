//! The best decisions for a run of known periods, as one least-cost flow.
//!
//! One period and learned values make a stage of ADP; several periods of forecasts, a lookahead;
//! all the periods of a path, hindsight.

mod arcs;
mod layout;
mod responses;

use forehedge_assignment::network::Network;
use forehedge_runtime::{Error, Result, Stop};

use crate::margins::Search;
use crate::model::{Day, Model, Place, Unmet};
use crate::values::Future;
use layout::Layout;
pub use responses::Responses;

/// The capacity of an arc that could close a cycle without one. Only an unbounded plan nears it.
const VAST: f64 = 1e18;

/// What the first period of a plan brings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub reward: f64,
    /// Demand that is lost for good.
    pub lost: f64,
    pub waste: f64,
}

pub struct Planner<'m> {
    model: &'m Model,
    layout: Layout,
    network: Network,
    supplies: Vec<f64>,
    /// The decision of each arc of the first period's decisions, which follow the root's own arcs.
    decision_of_arc: Vec<u32>,
    /// For each entry, the end of the arcs of its value function; first, the start of them all.
    value_arcs: Vec<usize>,
    /// The part of the objective that no flow changes.
    offset: f64,
    served: Vec<f64>,
    search: Search,
}

impl<'m> Planner<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self {
            model,
            layout: Layout::new(model),
            network: Network::new(&[], false),
            supplies: Vec::new(),
            decision_of_arc: Vec::new(),
            value_arcs: Vec::new(),
            offset: 0.0,
            served: Vec::new(),
            search: Search::default(),
        }
    }

    /// Plans `days`, the first of which is `period`, with `future` as the value of what is left.
    pub fn solve(
        &mut self,
        period: usize,
        state: &[f64],
        days: &[Day],
        future: Future,
        stop: &Stop,
    ) -> Result<()> {
        self.build(state, days, future);
        self.network.optimise(stop)?;
        self.check_bounded(period)?;
        self.check_feasible(period)
    }

    /// The discounted rewards of the plan, and the value of what it leaves.
    pub fn objective(&self) -> f64 {
        let arcs = &self.network.arcs()[self.supplies.len()..];
        self.offset - arcs.iter().map(|arc| arc.cost * arc.flow).sum::<f64>()
    }

    /// The first period's decisions that are taken, with their amounts.
    pub fn taken(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        (self.decision_of_arc.iter().zip(&self.network.arcs()[self.supplies.len()..]))
            .filter(|(_, arc)| arc.flow > 0.0)
            .map(|(&decision, arc)| (decision as usize, arc.flow))
    }

    /// Carries out the first period, and writes the post-decision state.
    pub fn settle(&mut self, state: &[f64], day: Day, post: &mut [f64]) -> Tally {
        let model = self.model;
        let mut served = std::mem::take(&mut self.served);
        served.clear();
        served.resize(model.demands.len(), 0.0);
        post.fill(0.0);
        for (&next, units) in model.transit.iter().zip(&state[model.resources.len()..]) {
            post[next] += units;
        }
        let mut tally = Tally::default();
        for (index, amount) in self.taken() {
            let decision = &model.decisions[index];
            tally.reward += amount * day.get(decision.reward);
            tally.waste += if decision.is_waste { amount } else { 0.0 };
            if let Some(demand) = decision.demand {
                served[demand] += amount;
            }
            if let Place::Later(entry) = decision.to {
                post[entry] += amount;
            }
        }
        for (demand, served) in model.demands.iter().zip(&served) {
            let mut short = day.get(demand.amount) - served;
            if let Unmet::Backlog(entry) = demand.unmet {
                short = (short + state[entry]).max(0.0);
                post[entry] = short;
            } else {
                tally.lost += short.max(0.0);
            }
            tally.reward -= short * day.get(demand.penalty);
        }
        self.served = served;
        tally
    }

    fn check_bounded(&self, period: usize) -> Result<()> {
        let arcs = &self.network.arcs()[self.supplies.len()..];
        if let Some(arc) = arcs.iter().find(|arc| arc.capacity == VAST && arc.flow > VAST / 2.0) {
            let (later, node) = self.locate(arc.head as usize);
            return Err(Error::Input(format!(
                "period {} is unbounded: every unit bought or moved into {} gains. Give that \
                 decision a `most`, or the resource a `capacity`",
                period + later,
                self.holding_at(node)
            )));
        }
        Ok(())
    }

    /// A node that still needs its first arc, to or from the root, cannot be balanced.
    fn check_feasible(&self, period: usize) -> Result<()> {
        let total: f64 = self.supplies.iter().map(|supply| supply.abs()).sum();
        let rounding = (1e-12 * total).min(0.5);
        let stuck = (self.network.arcs()[..self.supplies.len()].iter().enumerate())
            .filter(|(_, arc)| arc.flow > rounding);
        // A shortage comes first, since it can leave a surplus elsewhere.
        let Some((node, arc)) = stuck.min_by_key(|&(node, _)| self.supplies[node] >= 0.0) else {
            return Ok(());
        };
        let ((later, node), amount) = (self.locate(node), arc.flow);
        let cause = match self.layout.hubs.iter().find(|hub| hub.node == node) {
            Some(hub) => format!(
                "demand {} must be met and is {amount} short. Policies do not learn to avoid \
                 this, so add a dear way out: serve(None, demand, cost=…)",
                self.model.demands[hub.demand].name
            ),
            None => format!(
                "{amount} of {} have nowhere to go within the limits and capacities. Policies do \
                 not learn to avoid this, so add a discard with no limit",
                self.holding_at(node)
            ),
        };
        Err(Error::Input(format!("period {} is infeasible: {cause}", period + later)))
    }

    /// How many periods into the plan `node` is, and its number within that period.
    fn locate(&self, node: usize) -> (usize, usize) {
        (node / self.layout.n_nodes, node % self.layout.n_nodes)
    }

    fn holding_at(&self, node: usize) -> &str {
        self.model.name_of_holding(node.checked_sub(self.model.resources.len()).unwrap_or(node))
    }
}
