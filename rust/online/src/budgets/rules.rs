//! The rules. Each keeps a level for every advertiser, and a query costs one pass over its bids.

use std::array::from_fn;
use std::hint::select_unpredictable;

use forehedge_runtime::simd::*;
use serde::{Deserialize, Serialize};

use super::Bids;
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
        let unless_spent = |level: f64| select_unpredictable(left > 0.0, level, 0.0);
        match self {
            Self::Payment => left,
            Self::Balanced | Self::Advised { boost: 1.0 } => {
                unless_spent(math::one_less_decay(left / budget))
            }
            Self::Advised { boost } => unless_spent(1.0 - math::exp(-boost * (left / budget))),
            Self::Priced { prices, skip_spent: true } => unless_spent(1.0 - prices[advertiser]),
            Self::Priced { prices, .. } => 1.0 - prices[advertiser],
        }
    }

    #[inline(always)]
    fn score(self, bid: f64, level: f64) -> f64 {
        match self {
            Self::Payment if bid < level => bid,
            Self::Payment => level,
            _ => bid * level,
        }
    }

    /// For one query of each of `N` trials: the index of its first best bid, and that bid's score.
    ///
    /// The trials, at most four, share one vector loop, which has only one end to mispredict.
    #[inline(always)]
    pub fn choose<S: Simd, const N: usize>(
        self,
        simd: S,
        queries: &Offered<N>,
        levels: &[[f64; N]],
    ) -> ([usize; N], [f64; N]) {
        let Offered { rows, lens, advice } = queries;
        let score = |lane: usize, (to, bid): (u32, f64)| self.score(bid, levels[to as usize][lane]);
        let ends = f64x4::from_fn(simd, |lane| f64::from(lens[lane % N] as u32));
        let [mut best, mut top, mut index] = [f64x4::splat(simd, 0.0); 3];
        #[expect(clippy::needless_range_loop, reason = "it indexes every row")]
        for at in 0..rows[0].len() {
            let scores = f64x4::from_fn(simd, |lane| score(lane % N, rows[lane % N][at]));
            let scores = index.simd_lt(ends).select(scores, f64x4::splat(simd, 0.0));
            best = scores.simd_gt(top).select(index, best);
            (top, index) = (top.max(scores), index + 1.0);
        }
        let (mut best, top) =
            (from_fn(|lane| math::as_index(best[lane])), from_fn(|lane| top[lane]));
        if let Self::Advised { boost } = self {
            for lane in 0..N {
                let bids = &rows[lane][..lens[lane]];
                let at = bids.iter().filter(|bid| bid.0 < advice[lane]).count();
                if let Some(&bid) = bids.get(at) {
                    let follows = (bid.0 == advice[lane]) & (boost * score(lane, bid) >= top[lane]);
                    best[lane] = select_unpredictable(follows, at, best[lane]);
                }
            }
        }
        (best, top)
    }
}

/// One query of each of `N` trials.
pub(super) struct Offered<'a, const N: usize> {
    /// They are equally long. Only the first `lens` of each are its query's bids.
    pub rows: [&'a Bids; N],
    pub lens: [usize; N],
    pub advice: [u32; N],
}
