//! What the solvers are asked, beyond the costs, and how they fail.

use crate::MAX_COST;
use crate::matching::Matching;
use crate::search::Crowded;

/// While costs in use and prices stay below this, every sum that decides anything is exact.
pub(crate) const EXACT_IN_FLOATS: f64 = (1u64 << 49) as f64;

pub(crate) fn largest_size(values: &[f64]) -> f64 {
    // As bits, sizes order as integers do, and those the compiler compares in SIMD.
    f64::from_bits(values.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0))
}

#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    /// What it costs to leave each row out.
    pub leaving_costs: Option<&'a [f64]>,
    /// A guess at the columns' prices, however wrong.
    pub prices: Option<&'a [f64]>,
    /// Whether all costs are whole numbers, so that the prices must be too.
    pub is_whole: bool,
    /// Use only searches from zero prices, which lower no price further than the costs force.
    pub is_careful: bool,
    /// Fail once searches prove slow, since the caller has a better method than the auction.
    pub may_give_up: bool,
}

pub(crate) type Attempt<T = ()> = Result<T, Failure>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Failure {
    Crowded(Crowded),
    /// Something is not a cost, or is beyond [`MAX_COST`].
    Magnitude,
    /// Prices strayed so far that rounding could hide a better matching.
    Imprecise,
    /// Another method would be quicker.
    TooSlow,
}

impl Task<'_> {
    pub fn new(is_whole: bool) -> Self {
        Self { leaving_costs: None, prices: None, is_whole, is_careful: false, may_give_up: false }
    }
    #[inline(always)]
    pub fn leaving_cost(&self, row: usize) -> f64 {
        self.leaving_costs.map_or(f64::INFINITY, |costs| costs[row])
    }

    /// `guess` with its top moved to 0.
    pub fn usable_prices(&self, guess: &[f64]) -> impl Iterator<Item = f64> {
        let top = guess.iter().copied().fold(f64::MIN, f64::max);
        let shifted = guess.iter().map(move |price| (price - top).max(-MAX_COST));
        shifted.map(|price| if self.is_whole { price.floor() } else { price })
    }

    /// Whether a guess whose lowest price is this can be of any use, for costs of this magnitude.
    pub fn is_plausible(lowest_price: f64, magnitude: f64, n_rows: usize) -> bool {
        -lowest_price <= magnitude * (n_rows as f64 / 8.0).max(4.0)
    }

    /// Fails if prices have strayed far beyond the costs, or beyond the costs in use. A huge number
    /// that stands for "forbidden" can draw bids and guesses out there.
    pub fn check_precision(&self, matching: &Matching, magnitude: f64) -> Attempt {
        let (paid, n_rows) = (largest_size(&matching.paid), matching.n_rows() as f64);
        let limit = if self.is_whole {
            EXACT_IN_FLOATS
        } else {
            let in_use = if paid > 0.0 { paid } else { 1.0 };
            (1e3 * n_rows * in_use).min(magnitude * (n_rows / 4.0).max(4.0))
        };
        if self.is_careful || largest_size(&matching.prices) <= limit {
            Ok(())
        } else {
            Err(Failure::Imprecise)
        }
    }
}
