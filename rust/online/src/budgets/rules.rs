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
    /// is the MSVV rule.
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

    /// [`level`](Self::level) in each lane.
    #[inline(always)]
    pub fn levels<S: Simd, const N: usize>(
        self,
        simd: S,
        advertisers: [usize; N],
        left: [f64; N],
        budgets: [f64; N],
    ) -> [f64; N] {
        if let (Self::Balanced, LANES) = (self, N) {
            let (left, zero) = (f64x8::from_slice(simd, &left), f64x8::splat(simd, 0.0));
            let discount = math::one_less_decay(left / f64x8::from_slice(simd, &budgets));
            let levels = left.simd_gt(zero).select(discount, zero);
            return from_fn(|lane| levels[lane]);
        }
        from_fn(
            #[inline(always)]
            |lane| self.level(advertisers[lane], left[lane], budgets[lane]),
        )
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
    #[inline(always)]
    pub fn choose<S: Simd, const N: usize>(
        self,
        simd: S,
        queries: &Offered<N>,
        levels: &[[f64; N]],
    ) -> ([usize; N], [f64; N]) {
        let Offered { rows, lens, advice } = queries;
        let score = |lane: usize, (to, bid): (u32, f64)| self.score(bid, levels[to as usize][lane]);
        let (mut best, mut top) = ([0; N], [0.0; N]);
        for first in (0..N).step_by(TOGETHER) {
            let lanes: [usize; TOGETHER] = from_fn(|offset| first + offset % N);
            let longest = lanes.iter().fold(0, |longest, &lane| lens[lane].max(longest));
            let bids: [&Bids; TOGETHER] = from_fn(|offset| &rows[lanes[offset]][..longest]);
            let (indices, scores) = first_highest(
                simd,
                from_fn(|offset| lens[lanes[offset]]),
                longest,
                #[inline(always)]
                |offset, at| score(lanes[offset], bids[offset][at]),
            );
            for (offset, lane) in lanes.into_iter().enumerate() {
                (best[lane], top[lane]) = (math::as_index(indices[offset]), scores[offset]);
            }
        }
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

/// Queries that share one vector loop, which has only one end to mispredict.
const TOGETHER: usize = 4;

/// For each query, the first index below its length with the highest `score(query, index)`, and
/// that score.
#[inline(always)]
fn first_highest<S: Simd>(
    simd: S,
    lens: [usize; TOGETHER],
    longest: usize,
    score: impl Fn(usize, usize) -> f64,
) -> (f64x4<S>, f64x4<S>) {
    let (ends, zero) =
        (f64x4::from_fn(simd, |query| f64::from(lens[query] as u32)), f64x4::splat(simd, 0.0));
    let (mut best, mut top, mut index) = (zero, zero, zero);
    for at in 0..longest {
        let scores =
            index.simd_lt(ends).select(f64x4::from_fn(simd, |query| score(query, at)), zero);
        best = scores.simd_gt(top).select(index, best);
        (top, index) = (top.max(scores), index + 1.0);
    }
    (best, top)
}

/// One query of each of `N` trials.
pub(super) struct Offered<'a, const N: usize> {
    /// Each is as long as any of the `lens`. Only the first `lens` of each are its query's bids.
    pub rows: [&'a Bids; N],
    pub lens: [usize; N],
    pub advice: [u32; N],
}
