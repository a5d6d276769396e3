//! The rules. Each keeps a level for every advertiser, and a query costs one pass over its bids.

use std::hint::select_unpredictable;
use std::ops::Range;

use forehedge_runtime::{Result, require};
use serde::{Deserialize, Serialize};

use super::{Bids, PriceSolver};
use crate::math;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Rule {
    /// The greatest payment.
    #[default]
    Greedy,
    /// The greatest bid · (1 − e^(−boost · share left)), where the advised advertiser's counts
    /// `boost` times (Mahdian, Nazerzadeh and Saberi). Without advice and with a boost of 1, this
    /// is the rule of Mehta, Saberi, Vazirani and Vazirani.
    Balance { boost: f64, advised: bool },
    /// The greatest bid · (1 − price).
    Prices { prices: Vec<f64>, skip_spent: bool },
    /// Balance for `warmup` queries, then their dual prices (Devanur and Hayes).
    Learning { warmup: usize, arrivals: usize, skip_spent: bool },
}

/// How a rule turns the state of a budget into a level, and a bid at that level into a score.
#[derive(Clone, Copy)]
enum Scoring<'a> {
    Payment,
    Discounted { boost: f64, advised: bool },
    Priced { prices: &'a [f64], skip_spent: bool },
}

impl<'a> Scoring<'a> {
    fn of(rule: &Rule, prices: Option<&'a [f64]>) -> Self {
        match (rule, prices) {
            (Rule::Greedy, _) => Self::Payment,
            (&Rule::Balance { boost, advised }, _) => Self::Discounted { boost, advised },
            (_, None) => Self::Discounted { boost: 1.0, advised: false },
            (
                &(Rule::Prices { skip_spent, .. } | Rule::Learning { skip_spent, .. }),
                Some(prices),
            ) => Self::Priced { prices, skip_spent },
        }
    }

    #[inline(always)]
    fn level(self, advertiser: usize, left: f64, budget: f64) -> f64 {
        match self {
            Self::Payment => left,
            Self::Discounted { .. } | Self::Priced { skip_spent: true, .. } if left <= 0.0 => 0.0,
            Self::Discounted { boost, .. } => 1.0 - math::exp(-boost * (left / budget)),
            Self::Priced { prices, .. } => 1.0 - prices[advertiser],
        }
    }

    #[inline(always)]
    fn score(self, (advertiser, bid): (u32, f64), levels: &[f64]) -> f64 {
        let level = levels[advertiser as usize];
        if let Self::Payment = self { bid.min(level) } else { bid * level }
    }

    /// The winner among `bids`, if any scores above 0.
    #[inline(always)]
    fn choose(self, (bids, advice): Query, levels: &[f64]) -> Option<(u32, f64)> {
        // Scores are at least 0, so their bits order as they do, and integers select without a branch.
        let (mut best, mut top) = (0, 0);
        for (at, &bid) in bids.iter().enumerate() {
            let score = self.score(bid, levels).to_bits() as i64;
            best = select_unpredictable(score > top, at, best);
            top = top.max(score);
        }
        if let (Self::Discounted { boost, advised: true }, Some(advice)) = (self, advice) {
            let at = bids.iter().filter(|bid| bid.0 < advice).count();
            if let Some(&bid) = bids.get(at) {
                let is_close = boost * self.score(bid, levels) >= f64::from_bits(top as u64);
                best = select_unpredictable((bid.0 == advice) & is_close, at, best);
            }
        }
        (top > 0).then(|| bids[best])
    }
}

/// A query's bids, and the advertiser who is advised for it.
pub(super) type Query<'a> = (&'a Bids, Option<u32>);

/// What a query changes in a session. As a local, its fields can stay in registers.
struct Books<'a> {
    budgets: &'a [f64],
    remaining: &'a mut [f64],
    levels: &'a mut [f64],
    earned: f64,
    last: Option<u32>,
}

impl Books<'_> {
    #[inline(always)]
    fn enter<'a>(
        &mut self,
        scoring: Scoring,
        positions: Range<usize>,
        query_at: impl Fn(usize) -> Query<'a>,
    ) {
        let Some(last) = positions.clone().last() else { return };
        // Fetched one ahead, so that the number of a query's bids is known without a wait.
        let mut next = query_at(positions.start);
        for position in positions {
            let query = std::mem::replace(&mut next, query_at(last.min(position + 1)));
            let winner = scoring.choose(query, self.levels);
            if let Some((advertiser, bid)) = winner {
                let at = advertiser as usize;
                let paid = if bid < self.remaining[at] { bid } else { self.remaining[at] };
                self.remaining[at] -= paid;
                self.earned += paid;
                self.levels[at] = scoring.level(at, self.remaining[at], self.budgets[at]);
            }
            self.last = winner.map(|bid| bid.0);
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Session {
    rule: Rule,
    budgets: Vec<f64>,
    pub remaining: Vec<f64>,
    levels: Vec<f64>,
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
        if let (&Rule::Learning { warmup, arrivals, .. }, None) = (&self.rule, &self.prices) {
            self.learn(bids, warmup, arrivals, solver)?;
        }
        Ok(self.allocate(0..1, |_| (bids, advice)))
    }

    /// Offers the query at each of the `positions`.
    pub(super) fn offer_all<'a>(
        &mut self,
        mut positions: Range<usize>,
        query_at: impl Fn(usize) -> Query<'a>,
        solver: &PriceSolver,
    ) -> Result<()> {
        while let (Rule::Learning { .. }, None) = (&self.rule, &self.prices)
            && let Some((bids, advice)) = positions.next().map(&query_at)
        {
            self.offer(bids, advice, solver)?;
        }
        self.allocate(positions, query_at);
        Ok(())
    }

    /// Returns the advertiser who gets the last query.
    #[inline(never)]
    fn allocate<'a>(
        &mut self,
        positions: Range<usize>,
        query_at: impl Fn(usize) -> Query<'a>,
    ) -> Option<u32> {
        self.offers += positions.len();
        let Self { budgets, remaining, levels, earned, .. } = self;
        let (remaining, levels) = (&mut remaining[..budgets.len()], &mut levels[..budgets.len()]);
        let mut books = Books { budgets, remaining, levels, earned: *earned, last: None };
        // Each arm is compiled for its own kind of scoring.
        match Scoring::of(&self.rule, self.prices.as_deref()) {
            scoring @ Scoring::Payment => books.enter(scoring, positions, query_at),
            scoring @ Scoring::Discounted { advised: false, .. } => {
                books.enter(scoring, positions, query_at)
            }
            scoring @ Scoring::Discounted { advised: true, .. } => {
                books.enter(scoring, positions, query_at)
            }
            scoring @ Scoring::Priced { .. } => books.enter(scoring, positions, query_at),
        }
        *earned = books.earned;
        books.last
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
        self.set_level(advertiser);
        Ok(())
    }
}
