//! Prices for costs that sorting nearly solves.
//!
//! With products such as weight × time, or convex costs of a distance on a line, rows and columns
//! have an order in which the diagonal is optimal (the Monge property). Those are the worst case
//! for searches, since every new row shifts all the others. The prices that support that diagonal
//! are only a guess for the usual solvers, so nothing depends on the property really holding.

use crate::MAX_COST;
use crate::sources::{Dense, Entry};

/// Rows and columns looked at. Other costs fail within the first few comparisons.
const PROBE: usize = 6;

/// Below this size the search is quicker than the sorting.
const LEAST_SIZE: usize = 16;

/// A guess at the prices of a square matrix's columns, whose costs are its entries times `factor`.
pub(crate) fn guess_prices<T: Entry>(matrix: Dense<T>, factor: f64) -> Option<Vec<f64>> {
    let size = matrix.n_rows;
    if size != matrix.n_cols || size < LEAST_SIZE {
        return None;
    }
    let cost = |row: usize, col: usize| matrix.at(row, col).as_float() * factor;
    let (row_a, row_b) = telling_rows(size, cost)?;
    let cols = sorted_by(size, |col| cost(row_a, col) - cost(row_b, col));
    let rows = sorted_by(size, |row| cost(row, cols[0]) - cost(row, cols[size - 1]));
    // The extreme rows tell columns apart better than the first two did.
    let cols = sorted_by(size, |col| cost(rows[0], col) - cost(rows[size - 1], col));

    let mut prices = vec![0.0; size];
    for (rows, cols) in rows.windows(2).zip(cols.windows(2)) {
        // Halfway between what would tempt either row to take its neighbour's column.
        let step = |row: usize| cost(row, cols[1]) - cost(row, cols[0]);
        let halfway = (step(rows[0]) + step(rows[1])) / 2.0;
        prices[cols[1]] = prices[cols[0]] + if T::IS_WHOLE { halfway.floor() } else { halfway };
    }
    prices.iter().all(|price| price.abs() <= MAX_COST).then_some(prices)
}

/// Two rows that rank columns, if all sampled pairs of rows rank them the same way or its reverse.
fn telling_rows(size: usize, cost: impl Fn(usize, usize) -> f64) -> Option<(usize, usize)> {
    let spot = |index: usize| index * (size - 1) / (PROBE - 1);
    let twist = |rows: usize, left: usize, right: usize| {
        let gap = |col| cost(spot(rows), spot(col)) - cost(spot(rows + 1), spot(col));
        gap(left) - gap(right)
    };
    let first = (0..PROBE - 1).find(|&rows| twist(rows, 0, 1) != 0.0)?;
    for rows in first + 1..PROBE - 1 {
        let (mut agrees, mut opposes) = (false, false);
        for (left, right) in (0..PROBE).flat_map(|right| (0..right).map(move |left| (left, right)))
        {
            let product = twist(first, left, right) * twist(rows, left, right);
            (agrees, opposes) = (agrees || product > 0.0, opposes || product < 0.0);
            if (agrees && opposes) || product.is_nan() {
                return None;
            }
        }
    }
    Some((spot(first), spot(first + 1)))
}

fn sorted_by(size: usize, key: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut keyed: Vec<(f64, usize)> = (0..size).map(|index| (key(index), index)).collect();
    keyed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    keyed.into_iter().map(|(_, index)| index).collect()
}
