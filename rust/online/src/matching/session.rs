//! A rule at work on a live stream. A call that fails changes nothing.

use forehedge_assignment::{Row, SparseRows};
use forehedge_runtime::{Error, Result, Stop, require};
use serde::{Deserialize, Serialize};

use super::prices::PricesState;
use super::rule::{Change, Policy, Rule, Setting, check_per_resource};
use super::stock::Stock;
use super::weights::{Edges, check_row, edges_of, listed};
use crate::share_of;

pub struct Session {
    policy: Box<dyn Policy>,
    capacities: Vec<u32>,
    stock: Stock,
    pub offers: u64,
    pub earned: f64,
    beginning: Beginning,
    /// A rule that keeps an optimum of its arrivals is resumed by offering them again. Those of its
    /// last phase need only be counted, and are left empty.
    history: SparseRows,
}

#[derive(Clone, Deserialize, Serialize)]
struct Beginning {
    rule: Rule,
    capacities: Vec<u32>,
    arrivals: Option<usize>,
    prediction: Option<Vec<f64>>,
    seed: u64,
}

#[derive(Deserialize, Serialize)]
pub struct Saved {
    beginning: Beginning,
    history: Vec<Edges>,
    prices: Option<PricesState>,
    capacities: Vec<u32>,
    remaining: Vec<u32>,
    offers: u64,
    earned: f64,
}

impl Session {
    pub fn start(rule: &Rule, setting: &Setting, seed: u64) -> Result<Self> {
        if let Some(prediction) = setting.prediction {
            check_per_resource("prediction", prediction, setting.capacities.len())?;
        }
        let mut policy = rule.policy();
        policy.start(setting, seed)?;
        let mut stock = Stock::default();
        stock.reset(setting.capacities);
        let capacities = setting.capacities.to_vec();
        let beginning = Beginning {
            rule: rule.clone(),
            capacities: capacities.clone(),
            arrivals: setting.arrivals,
            prediction: setting.prediction.map(<[f64]>::to_vec),
            seed,
        };
        let history = SparseRows::default();
        Ok(Self { policy, capacities, stock, offers: 0, earned: 0.0, beginning, history })
    }

    pub fn save(&self) -> Saved {
        Saved {
            beginning: self.beginning.clone(),
            history: listed(&self.history),
            prices: self.policy.save(),
            capacities: self.capacities.clone(),
            remaining: self.remaining().to_vec(),
            offers: self.offers,
            earned: self.earned,
        }
    }

    pub fn resume(saved: Saved) -> Result<Self> {
        let Beginning { rule, capacities, arrivals, prediction, seed } = &saved.beginning;
        let setting =
            Setting { capacities, arrivals: *arrivals, prediction: prediction.as_deref() };
        let mut session = Self::start(rule, &setting, *seed)?;
        for edges in saved.history {
            let (cols, weights): (Vec<_>, Vec<_>) =
                edges.iter().map(|&(col, w)| (col as u32, w)).unzip();
            session.offer(Row::Sparse(&cols, &weights))?;
        }
        if let Some(state) = saved.prices {
            session.policy.resume(state)?;
        }
        session.stock.reset(&saved.remaining);
        Ok(Self {
            capacities: saved.capacities,
            offers: saved.offers,
            earned: saved.earned,
            ..session
        })
    }

    pub fn offer(&mut self, weights: Row) -> Result<Option<usize>> {
        check_row(weights, self.capacities.len())
            .map_err(|fault| Error::Input(format!("offer: {fault}")))?;
        // Never stopped: a decision that was made must reach the caller.
        let choice = self.policy.offer(weights, &self.stock, &Stop::new())?;
        if let Some(resource) = choice {
            self.stock.take(resource);
            self.earned += weights.get(resource).expect("our rules choose edges");
        }
        if let Beginning { rule: Rule::Phases(phases), arrivals: Some(count), .. } = self.beginning
        {
            let is_in_optimum = self.offers < share_of(phases.switch, count) as u64;
            self.history.push(edges_of(if is_in_optimum { weights } else { Row::Dense(&[]) }))?;
        }
        self.offers += 1;
        Ok(choice)
    }

    pub fn remaining(&self) -> &[u32] {
        self.stock.remaining()
    }

    pub fn prices(&self) -> Option<&[f64]> {
        self.policy.prices()
    }

    /// Puts back units that earlier arrivals took.
    pub fn release(&mut self, resource: usize, units: u32) -> Result<()> {
        self.check_resource(resource)?;
        let remaining = self.remaining()[resource];
        let in_use = self.capacities[resource] - remaining;
        require!(units <= in_use, "cannot release {units} of a resource that has {in_use} in use");
        self.policy.resources_change(Change::Released)?;
        self.stock.set(resource, remaining + units);
        Ok(())
    }

    /// Adds a resource after the others.
    pub fn add(&mut self, capacity: u32, price: f64) -> Result<()> {
        check_per_resource("price", &[price], 1)?;
        self.policy.resources_change(Change::Added { price })?;
        self.capacities.push(capacity);
        self.stock.push(capacity);
        Ok(())
    }

    /// Removes a resource; the later ones move up.
    pub fn remove(&mut self, resource: usize) -> Result<()> {
        self.check_resource(resource)?;
        self.policy.resources_change(Change::Removed { resource })?;
        self.capacities.remove(resource);
        self.stock.remove(resource);
        Ok(())
    }

    fn check_resource(&self, resource: usize) -> Result<()> {
        require!(resource < self.capacities.len(), "there is no resource {resource}");
        Ok(())
    }
}
