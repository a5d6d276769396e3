//! The best matching of a whole instance, and what it says about each resource.

use forehedge_assignment::transport::{Amounts, Limits, transport};
use forehedge_assignment::{Csr, Incremental, Matrix, Row};
use forehedge_runtime::simd::{self, dispatch};
use forehedge_runtime::{Result, Stop, memory};

use super::weights::{cost_of, edges_of};

/// Rows between two looks at the stop flag.
pub(super) const CHECK_EVERY: usize = 32;

/// With this many arrivals, and this much room at a resource on average, the transport solver is
/// faster. Adding one arrival at a time searches through every holder of each full resource.
const SHIPPED_FROM: (usize, usize) = (1000, 6);

/// Keeps its memory from one instance to the next.
#[derive(Clone, Default)]
pub(super) struct Hindsight {
    solver: Incremental,
}

pub struct Optimum {
    /// Each arrival's resource and weight.
    held: Vec<Option<(usize, f64)>>,
    /// Prices at which no arrival would rather move. They are 0 where there is room.
    prices: Vec<f64>,
    room: Vec<u32>,
}

impl Hindsight {
    pub fn solve<'a>(
        &mut self,
        rows: impl ExactSizeIterator<Item = Row<'a>>,
        capacities: &[u32],
        stop: &Stop,
    ) -> Result<Optimum> {
        let units: usize = capacities.iter().map(|&units| units as usize).sum();
        if rows.len() >= SHIPPED_FROM.0 && units > SHIPPED_FROM.1 * capacities.len() {
            return ship(rows, capacities, stop);
        }
        self.solver.reset(capacities);
        for (arrival, row) in rows.enumerate() {
            if arrival % CHECK_EVERY == 0 {
                stop.check()?;
            }
            self.solver
                .add_mapped(row, 0.0, |_, weight| cost_of(weight))?
                .expect("a row that may be left out always has a place");
        }
        let matching = self.solver.matching();
        let held = |row| Some((matching.col_of(row)?, -matching.paid()[row]));
        let prices = matching.col_prices().iter().map(|price| 0.0 - price).collect();
        Ok(Optimum::new((0..matching.n_rows()).map(held).collect(), prices, capacities))
    }
}

/// Solves it as a transportation problem, with one more column for the arrivals that are left out.
fn ship<'a>(
    rows: impl ExactSizeIterator<Item = Row<'a>>,
    capacities: &[u32],
    stop: &Stop,
) -> Result<Optimum> {
    let (arrivals, left_out) = (rows.len(), capacities.len());
    let (mut starts, mut cols, mut weights) = (vec![0], Vec::new(), Vec::new());
    for row in rows {
        memory::reserve(&mut cols, row.values().len() + 1)?;
        memory::reserve(&mut weights, row.values().len() + 1)?;
        for (col, weight) in edges_of(row).chain([(left_out, 0.0)]) {
            cols.push(col as u32);
            weights.push(weight);
        }
        starts.push(cols.len());
    }
    let demand: Vec<f64> = capacities
        .iter()
        .chain([&u32::MAX])
        .map(|&units| f64::from(units).min(arrivals as f64 + 1.0))
        .collect();
    let amounts = Amounts {
        supply: &vec![1.0; arrivals],
        demand: &demand,
        limits: Limits::Same(f64::INFINITY),
    };
    let table = Csr::new(&starts, &cols, &weights, left_out + 1)?;
    let plan = transport(Matrix::Sparse(table), &amounts, true, stop)?;
    let mut plan = plan.expect("a row that may be left out always has a place");
    let weight = |row: usize, col: usize| {
        let (cols, weights) = table.row(row);
        Row::Sparse(cols, weights).get(col)
    };
    let mut held = vec![None; arrivals];
    for &(row, col, _) in plan.flows.iter().filter(|flow| flow.1 != left_out) {
        held[row] = weight(row, col).map(|weight| (col, weight));
    }
    plan.col_prices.truncate(left_out);
    // The solver prices a resource without capacity arbitrarily. Take the least that deters all.
    for col in (0..left_out).filter(|&col| capacities[col] == 0) {
        let gain =
            |row: usize| weight(row, col).map_or(0.0, |weight| weight - plan.row_prices[row]);
        plan.col_prices[col] = (0..arrivals).map(gain).fold(0.0, f64::max);
    }
    Ok(Optimum::new(held, plan.col_prices, capacities))
}

/// One arrival in a sweep for the limits of the prices.
struct Holder {
    /// What it gains at its own resource, and how far that one's price can fall.
    surplus: f64,
    fall: f64,
    /// How far that price can rise. As bits, whose least the compiler can find in vectors.
    rise: u64,
    /// The other prices whose fall it has cut short.
    lowers: u64,
}

impl Holder {
    fn look_along(&mut self, row: Row, prices: &[f64], rises: &[f64], falls: &mut [f64]) {
        let Row::Dense(weights) = row else {
            for (col, weight) in row.entries() {
                self.look_at(weight, prices[col], rises[col], &mut falls[col]);
            }
            return;
        };
        dispatch!(simd::level(), _ => {
            let mut own = Self { ..*self };
            for (((&weight, &price), &rise), fall) in weights.iter().zip(prices).zip(rises).zip(falls) {
                own.look_at(weight, price, rise, fall);
            }
            *self = own;
        });
    }

    #[inline(always)]
    fn look_at(&mut self, weight: f64, price: f64, rise: f64, fall: &mut f64) {
        let slack =
            if weight > 0.0 { (self.surplus - (weight - price)).max(0.0) } else { f64::INFINITY };
        self.rise = self.rise.min((slack + rise).abs().to_bits());
        let is_lower = slack + self.fall < *fall;
        self.lowers += u64::from(is_lower);
        *fall = if is_lower { slack + self.fall } else { *fall };
    }
}

impl Optimum {
    fn new(held: Vec<Option<(usize, f64)>>, prices: Vec<f64>, capacities: &[u32]) -> Self {
        let mut room = capacities.to_vec();
        held.iter().flatten().for_each(|&(resource, _)| room[resource] -= 1);
        Self { held, prices, room }
    }

    pub fn value(&self) -> f64 {
        self.pairs().fold(0.0, |value, (_, _, weight)| value + weight)
    }

    /// Each matched (arrival, resource, weight).
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let numbered = self.held.iter().enumerate();
        numbered.filter_map(|(arrival, held)| held.map(|(col, weight)| (arrival, col, weight)))
    }

    /// The exact prediction: each resource's lightest matched weight, or 0 if it has none.
    pub fn prediction(&self) -> Vec<f64> {
        let mut lightest = vec![0.0; self.room.len()];
        for (_, resource, weight) in self.pairs() {
            if lightest[resource] == 0.0 || weight < lightest[resource] {
                lightest[resource] = weight;
            }
        }
        lightest
    }

    /// Halfway between the least and the greatest prices that support the optimum, given the rows
    /// that were solved. At either end some arrival is indifferent, and acts badly online.
    pub fn prices<'a>(&self, row: impl Fn(usize) -> Row<'a>, stop: &Stop) -> Result<Vec<f64>> {
        let prices = &self.prices;
        // A price can rise until a holder would leave, or move to another resource at that one's
        // greatest price. It can fall until someone else would want it, even at the least price
        // of their own. Both are shortest paths; sweeps find them without a transposed table.
        let mut falls = prices.clone();
        let mut rises: Vec<f64> =
            self.room.iter().map(|&room| if room > 0 { 0.0 } else { f64::INFINITY }).collect();
        let mut arrivals: Vec<usize> = (0..self.held.len()).collect();
        loop {
            let mut changed = false;
            for &arrival in &arrivals {
                if arrival % CHECK_EVERY == 0 {
                    stop.check()?;
                }
                let held = self.held[arrival].map(|(col, _)| col);
                let surplus = self.held[arrival].map_or(0.0, |(col, w)| (w - prices[col]).max(0.0));
                let fall = held.map_or(0.0, |col| falls[col]);
                let mut holder = Holder { surplus, fall, rise: surplus.abs().to_bits(), lowers: 0 };
                holder.look_along(row(arrival), prices, &rises, &mut falls);
                let rise = f64::from_bits(holder.rise);
                changed |= holder.lowers > 0;
                if let Some(col) = held.filter(|&col| rise < rises[col]) {
                    (rises[col], changed) = (rise, true);
                }
            }
            if !changed {
                // Nothing limits the rise of a resource that has no capacity.
                let rise =
                    |col: usize| if rises[col].is_finite() { rises[col] } else { falls[col] };
                return Ok((0..prices.len())
                    .map(|col| prices[col] + (rise(col) - falls[col]) / 2.0)
                    .collect());
            }
            arrivals.reverse();
        }
    }
}
