//! The rules. Each keeps a level for every advertiser, and a query costs one pass over its bids.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use super::Query;
use crate::math;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Rule {
    /// The greatest payment.
    #[default]
    Greedy,
    /// The greatest bid · (1 − e^(−boost · share left)), where the advised advertiser's counts
    /// `boost` times (Mahdian, Nazerzadeh and Saberi). Without advice the boost is 1, and this
    /// is the rule of Mehta, Saberi, Vazirani and Vazirani.
    Balance { boost: f64, advised: bool },
    /// The greatest bid · (1 − price).
    Prices { prices: Vec<f64>, skip_spent: bool },
    /// Balance for `warmup` queries, then their dual prices (Devanur and Hayes).
    Learning { warmup: usize, arrivals: usize, skip_spent: bool },
}

/// How a rule turns the state of a budget into a level, and a bid at that level into a score.
#[derive(Clone, Copy)]
pub(super) enum Scoring<'a> {
    Payment,
    Balanced,
    Advised { boost: f64 },
    Priced { prices: &'a [f64], skip_spent: bool },
}

impl<'a> Scoring<'a> {
    pub fn of(rule: &Rule, prices: Option<&'a [f64]>) -> Self {
        match (rule, prices) {
            (Rule::Greedy, _) => Self::Payment,
            (&Rule::Balance { boost, advised: true }, _) => Self::Advised { boost },
            (Rule::Balance { .. }, _) | (_, None) => Self::Balanced,
            (
                &(Rule::Prices { skip_spent, .. } | Rule::Learning { skip_spent, .. }),
                Some(prices),
            ) => Self::Priced { prices, skip_spent },
        }
    }

    #[inline(always)]
    pub fn level(self, advertiser: usize, left: f64, budget: f64) -> f64 {
        match self {
            Self::Payment => left,
            Self::Balanced | Self::Advised { .. } | Self::Priced { skip_spent: true, .. }
                if left <= 0.0 =>
            {
                0.0
            }
            Self::Balanced | Self::Advised { boost: 1.0 } => math::one_less_decay(left / budget),
            Self::Advised { boost } => 1.0 - math::exp(-boost * (left / budget)),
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
    pub fn choose(self, (bids, advice): Query, levels: &[f64]) -> Option<(u32, f64)> {
        // Scores are at least 0, so their bits order as they do, and integers select without a branch.
        let (mut best, mut top) = (0, 0);
        for (at, &bid) in bids.iter().enumerate() {
            let score = self.score(bid, levels).to_bits() as i64;
            best = select_unpredictable(score > top, at, best);
            top = top.max(score);
        }
        if let (Self::Advised { boost }, Some(advice)) = (self, advice) {
            let at = bids.iter().filter(|bid| bid.0 < advice).count();
            if let Some(&bid) = bids.get(at) {
                let is_close = boost * self.score(bid, levels) >= f64::from_bits(top as u64);
                best = select_unpredictable((bid.0 == advice) & is_close, at, best);
            }
        }
        (top > 0).then(|| bids[best])
    }
}
