//! Which nodes one period of a model has, and which of them each decision joins.
//!
//! The nodes are the resources on hand, then the holdings after the decision, then a hub for each
//! demand that is more than a limit on one decision. The outside world is the network's root.

use crate::model::{Model, Place, Unmet};

/// Stands for the root, whose number depends on how many periods are planned.
pub const OUTSIDE: usize = usize::MAX / 2;

pub struct Route {
    pub tail: usize,
    pub head: usize,
    /// The demand that limits this decision directly.
    pub load: Option<usize>,
}

pub struct Hub {
    pub demand: usize,
    pub node: usize,
    /// Where units go once they have served.
    pub onward: usize,
}

pub struct Layout {
    pub n_nodes: usize,
    /// One for each decision.
    pub routes: Vec<Route>,
    pub hubs: Vec<Hub>,
    /// The node at which each entry of the state is supplied, or for a backlog, demanded.
    pub node_of_entry: Vec<usize>,
}

impl Layout {
    pub fn new(model: &Model) -> Self {
        let on_hand = model.resources.len();
        let node_of = |place| match place {
            Place::Outside => OUTSIDE,
            Place::Now(resource) => resource,
            Place::Later(entry) => on_hand + entry,
        };
        let mut servers = vec![(0, OUTSIDE); model.demands.len()];
        for decision in &model.decisions {
            if let Some(demand) = decision.demand {
                servers[demand] = (servers[demand].0 + 1, node_of(decision.to));
            }
        }
        let mut node_of_entry: Vec<usize> =
            (0..on_hand).chain(model.transit.iter().map(|next| on_hand + next)).collect();
        node_of_entry.resize(model.start.len(), OUTSIDE);
        let (mut hubs, mut hub_of_demand) = (Vec::new(), vec![None; model.demands.len()]);
        for (demand, &(count, onward)) in servers.iter().enumerate() {
            let (unmet, node) =
                (model.demands[demand].unmet, on_hand + model.n_holdings() + hubs.len());
            if count > 1 || unmet != Unmet::Lost {
                hubs.push(Hub { demand, node, onward });
                hub_of_demand[demand] = Some(node);
            }
            if let Unmet::Backlog(entry) = unmet {
                node_of_entry[entry] = node;
            }
        }
        let routes = model.decisions.iter().map(|decision| {
            let hub = decision.demand.and_then(|demand| hub_of_demand[demand]);
            Route {
                tail: node_of(decision.from),
                head: hub.unwrap_or(node_of(decision.to)),
                load: decision.demand.filter(|_| hub.is_none()),
            }
        });
        let n_nodes = on_hand + model.n_holdings() + hubs.len();
        Self { n_nodes, routes: routes.collect(), hubs, node_of_entry }
    }
}
