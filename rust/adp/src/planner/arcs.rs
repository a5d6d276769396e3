//! Laying out the network of a plan. Costs are negated rewards.

use super::layout::OUTSIDE;
use super::{Planner, VAST};
use crate::model::{Day, Place, Unmet};
use crate::values::Future;

/// One period of a plan.
#[derive(Clone, Copy)]
struct Layer<'a> {
    day: Day<'a>,
    first_node: usize,
    root: usize,
    /// The discount from this period to the first.
    weight: f64,
}

impl Layer<'_> {
    #[inline(always)]
    fn node(&self, within_period: usize) -> usize {
        (self.first_node + within_period).min(self.root)
    }
}

impl Planner<'_> {
    pub(super) fn build(&mut self, state: &[f64], days: &[Day], future: Future) {
        let (n_nodes, discount) = (self.layout.n_nodes, self.model.discount);
        let root = n_nodes * days.len();
        let layers = days.iter().enumerate().scan(1.0, |next_weight, (index, &day)| {
            let weight = std::mem::replace(next_weight, *next_weight * discount);
            Some(Layer { day, first_node: index * n_nodes, root, weight })
        });

        self.supplies.clear();
        // The extra node, dropped below, takes what is supplied to the root.
        self.supplies.resize(root + 1, 0.0);
        for (entry, (&node, units)) in self.layout.node_of_entry.iter().zip(state).enumerate() {
            self.supplies[node] += if entry < self.model.n_holdings() { *units } else { -units };
        }
        layers.clone().for_each(|layer| self.add_supplies(layer));
        self.supplies.pop();
        self.network.restart(&self.supplies);

        self.offset = 0.0;
        self.decision_of_arc.clear();
        for layer in layers {
            self.add_decisions(layer);
            self.add_losses(layer);
            if layer.first_node + n_nodes < root {
                self.add_links(layer);
            } else {
                self.add_values(layer, future);
            }
        }
        self.network.forbid_root_arcs();
    }

    fn add_supplies(&mut self, layer: Layer) {
        for (node, resource) in self.model.resources.iter().enumerate() {
            self.supplies[layer.node(node)] += layer.day.get(resource.supply);
        }
        for hub in &self.layout.hubs {
            let demand = &self.model.demands[hub.demand];
            if demand.unmet != Unmet::Lost {
                self.supplies[layer.node(hub.node)] -= layer.day.get(demand.amount);
                self.supplies[layer.node(hub.onward)] += layer.day.get(demand.amount);
            }
        }
    }

    fn add_decisions(&mut self, layer: Layer) {
        let (model, day) = (self.model, layer.day);
        for (index, (decision, route)) in (0..).zip(model.decisions.iter().zip(&self.layout.routes))
        {
            let (mut reward, mut most) = (day.get(decision.reward), day.get(decision.most));
            if let Some(demand) = route.load.map(|demand| &model.demands[demand]) {
                reward += day.get(demand.penalty);
                most = most.min(day.get(demand.amount));
            }
            if decision.from == Place::Outside || matches!(decision.to, Place::Now(_)) {
                most = if decision.demand.is_none() { most.min(VAST) } else { most };
            }
            if most > 0.0 {
                let (tail, head) = (layer.node(route.tail), layer.node(route.head));
                self.network.add_arc(tail, head, -layer.weight * reward, most);
                if layer.first_node == 0 {
                    self.decision_of_arc.push(index);
                }
            }
        }
    }

    /// Demand that may be lost is charged in full, and serving it wins the penalty back.
    fn add_losses(&mut self, layer: Layer) {
        let (demands, day) = (&self.model.demands, layer.day);
        for demand in demands.iter().filter(|demand| demand.unmet == Unmet::Lost) {
            self.offset -= layer.weight * day.get(demand.penalty) * day.get(demand.amount);
        }
        for hub in &self.layout.hubs {
            let demand = &demands[hub.demand];
            if demand.unmet == Unmet::Lost && day.get(demand.amount) > 0.0 {
                let (tail, head) = (layer.node(hub.node), layer.node(hub.onward));
                let cost = -layer.weight * day.get(demand.penalty);
                self.network.add_arc(tail, head, cost, day.get(demand.amount));
                self.network.guess(self.network.arcs().len() - 1);
            }
        }
    }

    /// Joins what a period leaves to the next period.
    fn add_links(&mut self, layer: Layer) {
        self.for_each_entry(layer, |planner, entry, Leftover { node, limit, penalty }| {
            let next = layer.node(planner.layout.n_nodes + planner.layout.node_of_entry[entry]);
            match penalty {
                // Backlog flows backwards in time, from the period that serves it.
                Some(penalty) => planner.network.add_arc(next, node, layer.weight * penalty, limit),
                None if limit > 0.0 => {
                    planner.network.add_arc(node, next, 0.0, limit);
                    planner.network.guess(planner.network.arcs().len() - 1);
                }
                None => {}
            }
        });
    }

    /// Gives each segment of each value function an arc.
    fn add_values(&mut self, layer: Layer, future: Future) {
        let (outside, discount) = (layer.node(OUTSIDE), self.model.discount);
        for top_up in future.top_ups {
            let node = layer.node(self.model.resources.len() + top_up.entry);
            self.network.add_arc(
                outside,
                node,
                layer.weight * discount * top_up.price,
                top_up.most,
            );
        }
        self.value_arcs.clear();
        self.value_arcs.push(self.network.arcs().len());
        self.for_each_entry(layer, |planner, entry, Leftover { node, limit, penalty }| {
            let next = future.onward.get(entry).copied().flatten();
            let onward = next.map_or(outside, |next| node + next - entry);
            let (tail, head) = if penalty.is_some() { (outside, node) } else { (node, onward) };
            for (width, slope) in future.functions[entry].pieces(limit) {
                let cost = layer.weight * (penalty.unwrap_or(0.0) - discount * slope);
                planner.network.add_arc(tail, head, cost, width);
            }
            if limit > 0.0 {
                planner.network.guess(planner.value_arcs[entry]);
            }
            planner.value_arcs.push(planner.network.arcs().len());
        });
    }

    fn for_each_entry(&mut self, layer: Layer, mut visit: impl FnMut(&mut Self, usize, Leftover)) {
        let (model, day) = (self.model, layer.day);
        for entry in 0..model.n_holdings() {
            let limit = model.resources.get(entry).map_or(f64::INFINITY, |it| day.get(it.capacity));
            let node = layer.node(model.resources.len() + entry);
            visit(self, entry, Leftover { node, limit, penalty: None });
        }
        for demand in &model.demands {
            if let Unmet::Backlog(entry) = demand.unmet {
                let node = layer.node(self.layout.node_of_entry[entry]);
                let penalty = Some(day.get(demand.penalty));
                visit(self, entry, Leftover { node, limit: f64::INFINITY, penalty });
            }
        }
    }
}

/// Where an entry of the post-decision state gathers, and how much may. A backlog has a penalty.
struct Leftover {
    node: usize,
    limit: f64,
    penalty: Option<f64>,
}
