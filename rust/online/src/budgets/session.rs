//! A rule at work on a stream of queries.

use forehedge_runtime::{Result, require};
use serde::{Deserialize, Serialize};

use super::books::{Books, Row, Stretch};
use super::rules::{Rule, Scoring};
use super::{Bids, PriceSolver};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Session {
    rule: Rule,
    budgets: Vec<f64>,
    pub remaining: Vec<f64>,
    /// They follow from the rest, and are found again after loading.
    #[serde(skip)]
    pub(super) levels: Vec<f64>,
    sample: Vec<Vec<(u32, f64)>>,
    /// The prices in force, given or learned.
    pub prices: Option<Vec<f64>>,
    pub offers: usize,
    pub earned: f64,
}

impl Session {
    pub(super) fn new(rule: Rule, budgets: &[f64]) -> Self {
        Self { rule, budgets: budgets.to_vec(), ..Self::default() }
    }

    /// Starts afresh, with full budgets.
    pub fn begin(&mut self) {
        (self.offers, self.earned) = (0, 0.0);
        self.remaining.clone_from(&self.budgets);
        self.sample.clear();
        self.prices = match &self.rule {
            Rule::Prices { prices, .. } => Some(prices.clone()),
            _ => None,
        };
        self.set_levels();
    }

    fn set_levels(&mut self) {
        self.levels.resize(self.budgets.len(), 0.0);
        for advertiser in 0..self.budgets.len() {
            self.set_level(advertiser);
        }
    }

    fn set_level(&mut self, advertiser: usize) {
        let (left, budget) = (self.remaining[advertiser], self.budgets[advertiser]);
        self.levels[advertiser] =
            Scoring::of(&self.rule, self.prices.as_deref()).level(advertiser, left, budget);
    }

    /// The advertiser who gets this query.
    pub fn offer(
        &mut self,
        bids: &Bids,
        advice: Option<u32>,
        solver: &PriceSolver,
    ) -> Result<Option<u32>> {
        if self.levels.is_empty() {
            self.set_levels();
        }
        if let (&Rule::Learning { warmup, arrivals, .. }, None) = (&self.rule, &self.prices) {
            self.learn(bids, warmup, arrivals, solver)?;
        }
        let stretch = Stretch { kinds: &[0], advice: advice.as_slice() };
        Ok(self.allocate(stretch, &[Row { padded: bids, len: bids.len() }]))
    }

    /// Offers each query of `stretch`.
    pub(super) fn offer_all(
        &mut self,
        stretch: Stretch,
        rows: &[Row],
        solver: &PriceSolver,
    ) -> Result<()> {
        if self.fixed_scoring().is_some() || self.prices.is_some() {
            self.allocate(stretch, rows);
            return Ok(());
        }
        for row in stretch.kinds.iter().map(|&kind| rows[kind as usize]) {
            self.offer(&row.padded[..row.len], None, solver)?;
        }
        Ok(())
    }

    /// How it scores, unless that depends on what it learns.
    pub(super) fn fixed_scoring(&self) -> Option<Scoring<'_>> {
        let learns = matches!(self.rule, Rule::Learning { .. });
        (!learns).then(|| Scoring::of(&self.rule, self.prices.as_deref()))
    }

    fn allocate(&mut self, stretch: Stretch, rows: &[Row]) -> Option<u32> {
        self.offers += stretch.kinds.len();
        let books = Books {
            budgets: &self.budgets,
            remaining: self.remaining.as_chunks_mut().0,
            levels: self.levels.as_chunks_mut().0,
            earned: std::array::from_mut(&mut self.earned),
        };
        books.enter(Scoring::of(&self.rule, self.prices.as_deref()), [stretch], rows)
    }

    #[cold]
    fn learn(
        &mut self,
        bids: &Bids,
        warmup: usize,
        arrivals: usize,
        solver: &PriceSolver,
    ) -> Result<()> {
        if self.sample.len() < warmup {
            self.sample.push(bids.to_vec());
            return Ok(());
        }
        let share = warmup as f64 / arrivals as f64;
        let budgets: Vec<f64> = self.budgets.iter().map(|budget| budget * share).collect();
        self.prices = Some(solver(&self.sample, &budgets)?);
        self.sample = Vec::new();
        self.set_levels();
        Ok(())
    }

    /// Adds to a budget. The share spent is then a share of the new total.
    pub fn top_up(&mut self, advertiser: usize, amount: f64) -> Result<()> {
        require!(advertiser < self.budgets.len(), "there is no advertiser {advertiser}");
        self.budgets[advertiser] += amount;
        self.remaining[advertiser] += amount;
        if !self.levels.is_empty() {
            self.set_level(advertiser);
        }
        Ok(())
    }
}
