//! Prices for structured costs, from auctions on costs rounded to bytes.
//!
//! Where many rows want the same columns, prices must travel far before short candidate lists are
//! of any use. Until then each bid reads a whole row, but needs little precision. So the costs are
//! rounded for an auction, and then again in ever finer units around the prices that it found.

use forehedge_runtime::{Result, Stop};

use super::bytes::ByteAuction;
use super::probe;
use crate::sources::{Dense, Entry};

const UNITS_IN_SPREAD: f64 = 20.0;

/// What a bid adds to a price, in units, in each phase between two roundings.
const STEPS: [u8; 3] = [8, 3, 1];

/// The unit falls by this after each rounding, or rises if prices moved too far for a byte.
const UNIT_FACTOR: f64 = 16.0;
const MOST_ROUNDINGS: usize = 8;

/// The exact solvers take over once a typical row has no more columns than this near its best.
/// Their searches are short in small problems, which can therefore stop sooner.
fn few_rivals(n_rows: usize) -> usize {
    if n_rows <= 400 { 32 } else { 16 }
}

/// A guess at the prices of the columns, whose costs are the entries times `factor`.
pub(crate) fn guess_prices<T: Entry>(
    matrix: Dense<T>,
    factor: f64,
    stop: &Stop,
) -> Result<Option<Vec<f64>>> {
    let Some(spread) = probe::spread(matrix, factor) else { return Ok(None) };
    let mut auction = ByteAuction::new(matrix.n_rows, matrix.n_cols)?;
    let mut prices = vec![0.0; matrix.n_cols];
    let (mut unit, mut last_rivals) = (spread / UNITS_IN_SPREAD, usize::MAX);
    for _ in 0..MOST_ROUNDINGS {
        auction.round_costs(matrix, factor, &prices, unit, stop)?;
        let mut fits = true;
        for step in STEPS {
            fits = fits && auction.hold_phase(step, stop)?;
        }
        for (price, &raise) in prices.iter_mut().zip(auction.raises()) {
            *price -= f64::from(raise) * unit;
        }
        if !fits {
            unit *= UNIT_FACTOR;
            continue;
        }
        // Rivals that a finer unit did not tell apart are ties, unless they are most columns.
        let rivals = auction.typical_rivals();
        let are_ties = 4 * (rivals + 1) / 3 > last_rivals && 2 * rivals < matrix.n_cols;
        if rivals <= few_rivals(matrix.n_rows) || are_ties || (T::IS_WHOLE && unit < 0.5) {
            break;
        }
        (unit, last_rivals) = (unit / UNIT_FACTOR, rivals);
    }
    if T::IS_WHOLE {
        let top = prices.iter().copied().fold(f64::MIN, f64::max);
        prices.iter_mut().for_each(|price| *price = (*price - top).round());
    }
    Ok(Some(prices))
}
