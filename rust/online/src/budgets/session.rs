//! A rule at work on a stream of queries.

use std::mem::replace;

use forehedge_runtime::{Result, require};
use serde::{Deserialize, Serialize};

use super::rules::{Rule, Scoring};
use super::{Bids, NO_ADVICE, PriceSolver, Query};

/// Some queries of one trial: the kind of each, and its advice, if there is any.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    pub kinds: &'a [u32],
    pub advice: &'a [u32],
}

impl Stretch<'_> {
    #[inline(always)]
    fn query<'a>(self, at: usize, bids_by_kind: &[&'a Bids]) -> Query<'a> {
        let advice = self.advice.get(at).copied().filter(|&to| to != NO_ADVICE);
        (bids_by_kind[self.kinds[at] as usize], advice)
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Session {
    rule: Rule,
    budgets: Vec<f64>,
    pub remaining: Vec<f64>,
    /// They follow from the rest, and are found again after loading.
    #[serde(skip)]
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
    pub fn offer(&mut self, query: Query, solver: &PriceSolver) -> Result<Option<u32>> {
        if self.levels.is_empty() {
            self.set_levels();
        }
        if let (&Rule::Learning { warmup, arrivals, .. }, None) = (&self.rule, &self.prices) {
            self.learn(query.0, warmup, arrivals, solver)?;
        }
        let stretch = Stretch { kinds: &[0], advice: query.1.as_slice() };
        Ok(Self::allocate([self], [stretch], &[query.0]))
    }

    /// Offers one or two sessions of one rule their own, equally long stretches. Each step of a trial
    /// waits for the last, so two trials fill each other's waits.
    pub(super) fn offer_all(
        sessions: &mut [Self],
        stretches: [Stretch; 2],
        bids_by_kind: &[&Bids],
        solver: &PriceSolver,
    ) -> Result<()> {
        if let [first, second] = sessions
            && !matches!(first.rule, Rule::Learning { .. })
        {
            Self::allocate([first, second], stretches, bids_by_kind);
            return Ok(());
        }
        for (session, stretch) in sessions.iter_mut().zip(stretches) {
            if let (Rule::Learning { .. }, None) = (&session.rule, &session.prices) {
                for at in 0..stretch.kinds.len() {
                    session.offer(stretch.query(at, bids_by_kind), solver)?;
                }
            } else {
                Self::allocate([session], [stretch], bids_by_kind);
            }
        }
        Ok(())
    }

    /// The sessions score alike. Returns the advertiser who gets the last query.
    #[inline(never)]
    fn allocate<const N: usize>(
        sessions: [&mut Self; N],
        stretches: [Stretch; N],
        bids_by_kind: &[&Bids],
    ) -> Option<u32> {
        let (mut scoring, mut budgets) = (Scoring::Payment, &[][..]);
        let books = sessions.map(|session| {
            session.offers += stretches[0].kinds.len();
            scoring = Scoring::of(&session.rule, session.prices.as_deref());
            budgets = &session.budgets;
            (&mut session.remaining[..], &mut session.levels[..], &mut session.earned)
        });
        // Each arm is compiled for its own kind of scoring.
        match scoring {
            Scoring::Payment => enter(scoring, budgets, books, stretches, bids_by_kind),
            Scoring::Balanced => enter(scoring, budgets, books, stretches, bids_by_kind),
            Scoring::Advised { .. } => enter(scoring, budgets, books, stretches, bids_by_kind),
            Scoring::Priced { .. } => enter(scoring, budgets, books, stretches, bids_by_kind),
        }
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

/// What is left of each budget, each budget's level, and the revenue.
type Books<'a> = (&'a mut [f64], &'a mut [f64], &'a mut f64);

#[inline(always)]
fn enter<const N: usize>(
    scoring: Scoring,
    budgets: &[f64],
    mut books: [Books; N],
    stretches: [Stretch; N],
    bids_by_kind: &[&Bids],
) -> Option<u32> {
    let last = stretches[0].kinds.len().checked_sub(1)?;
    // Fetched one ahead, so that the number of a query's bids is known without a wait.
    let (mut next, mut winner) = (stretches[0].query(0, bids_by_kind), None);
    for at in 0..last + 1 {
        if N > 1 {
            let query = replace(&mut next, stretches[N - 1].query(at, bids_by_kind));
            settle(scoring, query, budgets, &mut books[0]);
        }
        let query = replace(&mut next, stretches[0].query(last.min(at + 1), bids_by_kind));
        winner = settle(scoring, query, budgets, &mut books[N - 1]);
    }
    winner
}

#[inline(always)]
fn settle(scoring: Scoring, query: Query, budgets: &[f64], books: &mut Books) -> Option<u32> {
    let (remaining, levels, earned) = books;
    let (advertiser, bid) = scoring.choose(query, levels)?;
    let at = advertiser as usize;
    let paid = if bid < remaining[at] { bid } else { remaining[at] };
    remaining[at] -= paid;
    **earned += paid;
    levels[at] = scoring.level(at, remaining[at], budgets[at]);
    Some(advertiser)
}
