//! Allocating queries and charging for them, in one trial or in a few side by side.

use forehedge_runtime::simd::{self, Simd, dispatch};

use super::rules::{Offered, Scoring};
use super::{Bids, NO_ADVICE};

/// The bids on one kind of query.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    /// For trials side by side, this must be as long as the longest kind's bids.
    pub padded: &'a Bids,
    pub len: usize,
}

/// Some queries of one trial: the kind of each, and its advice, if there is any.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a> {
    pub kinds: &'a [u32],
    pub advice: &'a [u32],
}

impl Stretch<'_> {
    #[inline(always)]
    pub fn advice_at(&self, at: usize) -> u32 {
        self.advice.get(at).copied().unwrap_or(NO_ADVICE)
    }
}

/// What queries change, in each of `N` trials. The lists are by advertiser.
pub(super) struct Books<'a, const N: usize> {
    pub budgets: &'a [f64],
    pub remaining: &'a mut [[f64; N]],
    pub levels: &'a mut [[f64; N]],
    pub earned: &'a mut [f64; N],
}

impl<const N: usize> Books<'_, N> {
    /// The stretches are equally long. Returns the advertiser who gets the first one's last query.
    pub fn enter(self, scoring: Scoring, stretches: [Stretch; N], rows: &[Row]) -> Option<u32> {
        // Each arm is compiled for its own kind of scoring.
        dispatch!(simd::level(), simd => match scoring {
            Scoring::Payment => self.enter_by(simd, scoring, stretches, rows),
            Scoring::Balanced => self.enter_by(simd, scoring, stretches, rows),
            Scoring::Advised { .. } => self.enter_by(simd, scoring, stretches, rows),
            Scoring::Priced { .. } => self.enter_by(simd, scoring, stretches, rows),
        })
    }

    #[inline(always)]
    fn enter_by<S: Simd>(
        self,
        simd: S,
        scoring: Scoring,
        mut stretches: [Stretch; N],
        rows: &[Row],
    ) -> Option<u32> {
        // With one length for several lists, one check of an index serves them all.
        let (budgets, count) = (self.budgets, stretches[0].kinds.len());
        let (remaining, levels) =
            (&mut self.remaining[..budgets.len()], &mut self.levels[..budgets.len()]);
        for stretch in &mut stretches {
            stretch.kinds = &stretch.kinds[..count];
        }
        let (mut earned, mut winner) = (*self.earned, None);
        for at in 0..count {
            let queries = offered(&stretches, at, rows);
            if queries.rows[0].is_empty() {
                winner = None;
                continue;
            }
            let (best, top) = scoring.choose(simd, &queries, levels);
            let (mut chosen, mut left, mut whole) = ([0; N], [0.0; N], [0.0; N]);
            for lane in 0..N {
                let (advertiser, bid) = queries.rows[lane][best[lane]];
                // Where no bid scores, somebody pays 0.
                let (advertiser, bid) =
                    (advertiser as usize, if top[lane] > 0.0 { bid } else { 0.0 });
                let had = remaining[advertiser][lane];
                let paid = if bid < had { bid } else { had };
                (left[lane], earned[lane]) = (had - paid, earned[lane] + paid);
                (chosen[lane], whole[lane]) = (advertiser, budgets[advertiser]);
            }
            let new_levels = scoring.levels(simd, chosen, left, whole);
            for lane in 0..N {
                remaining[chosen[lane]][lane] = left[lane];
                levels[chosen[lane]][lane] = new_levels[lane];
            }
            winner = (top[0] > 0.0).then_some(chosen[0] as u32);
        }
        *self.earned = earned;
        winner
    }
}

#[inline(always)]
fn offered<'a, const N: usize>(
    stretches: &[Stretch; N],
    at: usize,
    rows: &[Row<'a>],
) -> Offered<'a, N> {
    let mut queries = Offered { rows: [&[]; N], lens: [0; N], advice: [NO_ADVICE; N] };
    for (lane, stretch) in stretches.iter().enumerate() {
        let Row { padded, len } = rows[stretch.kinds[at] as usize];
        (queries.rows[lane], queries.lens[lane], queries.advice[lane]) =
            (padded, len, stretch.advice_at(at));
    }
    queries
}
