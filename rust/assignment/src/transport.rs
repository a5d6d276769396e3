//! The transportation problem, by the network simplex method on a growing set of pairs.
//!
//! Each round scans the rows for pairs that would lower the cost, and adds only those. The side
//! with the larger total may keep what is not needed, at no cost. The other pays a penalty for
//! what it does not get, which starts low and rises only as far as it must, so that the small
//! costs keep their precision.

use forehedge_runtime::simd::padded;
use forehedge_runtime::{Error, Result, Stop, require};

use crate::checks::is_usable;
use crate::network::Network;
use crate::solve::Matrix;
use crate::sources::{Candidate, DenseSource, Entry, Market, Source, SparseSource};

/// Pairs added to a row in one round, beyond its share of the columns.
const PAIRS_A_ROUND: usize = 7;
const PENALTY_RISES_BY: f64 = 16.0;
const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

/// The most that may go along each pair.
#[derive(Clone, Copy)]
pub enum Limits<'a> {
    Same(f64),
    /// An absent entry is no limit.
    Each(Matrix<'a, f64>),
}

pub struct Amounts<'a> {
    pub supply: &'a [f64],
    pub demand: &'a [f64],
    pub limits: Limits<'a>,
}

impl Amounts<'_> {
    /// Whether every flow will be a whole number that a float holds exactly.
    fn are_exact(&self) -> bool {
        let is_whole = |amount: f64| amount == amount.floor();
        let has_whole_limits = match self.limits {
            Limits::Same(limit) => is_whole(limit),
            Limits::Each(limits) => (0..limits.shape().0)
                .all(|row| limits.entries_of(row).all(|(_, limit)| is_whole(limit))),
        };
        let is_exact = |side: &[f64]| {
            side.iter().all(|&amount| is_whole(amount)) && side.iter().sum::<f64>() <= LARGEST_EXACT
        };
        has_whole_limits && is_exact(self.supply) && is_exact(self.demand)
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    /// Each (row, column, amount) with a positive amount, in order.
    pub flows: Vec<(usize, usize, f64)>,
    pub row_prices: Vec<f64>,
    pub col_prices: Vec<f64>,
}

/// The rows that cannot ship all their supply, or the columns that cannot get all their demand,
/// in one plan that moves as much as possible.
#[derive(Debug)]
pub struct Shortfall {
    pub rows: Vec<usize>,
    pub cols: Vec<usize>,
    pub amount: f64,
}

/// Moves the smaller of the two totals at least cost. Amounts are finite and not negative.
pub fn transport<T: Entry>(
    costs: Matrix<T>,
    amounts: &Amounts,
    maximize: bool,
    stop: &Stop,
) -> Result<std::result::Result<Plan, Shortfall>> {
    require!(
        costs.shape() == (amounts.supply.len(), amounts.demand.len()),
        "supply and demand must fit the shape of the costs"
    );
    let sign = if maximize { -1.0 } else { 1.0 };
    let mut source: Box<dyn Source> = match costs {
        Matrix::Dense(dense) => Box::new(DenseSource::new(dense, sign)),
        Matrix::Sparse(sparse) => Box::new(SparseSource::new(sparse, sign)),
    };
    let typical = typical_cost(source.as_mut(), stop)?;
    if !is_usable(source.magnitude()) {
        costs.check_entries(sign)?;
        return Err(Error::Input(
            "transport takes costs within ±1e290; forbid a pair with an infinite one".into(),
        ));
    }
    let mut solver = Solver::new(
        source.as_mut(),
        amounts,
        (8.0 * typical).max(if T::IS_WHOLE || typical == 0.0 { 1.0 } else { 0.0 }),
        T::IS_WHOLE,
    );
    let outcome = solver.run(stop)?.map(|()| solver.plan(sign));
    require!(
        !T::IS_WHOLE || solver.network.is_exact(),
        "transport is exact for integer costs while its prices stay below 2^51; pass floats, or smaller costs"
    );
    Ok(outcome)
}

/// The median size of the rows' cheap costs. Also has the source inspect every row.
fn typical_cost(source: &mut dyn Source, stop: &Stop) -> Result<f64> {
    let (n_rows, n_cols) = source.shape();
    let prices = vec![0.0; padded(n_cols)];
    let (mut found, mut sizes) = (Vec::new(), Vec::new());
    for row in 0..n_rows * usize::from(n_cols > 0) {
        stop.check()?;
        source.cheapest(
            row,
            Market { prices: &prices, ceiling: f64::INFINITY, room_bits: &[] },
            PAIRS_A_ROUND,
            &mut found,
        );
        sizes.extend(found.iter().map(|candidate| candidate.cost.abs()).filter(|&size| size > 0.0));
    }
    let middle = sizes.len() / 2;
    Ok(if sizes.is_empty() { 0.0 } else { *sizes.select_nth_unstable_by(middle, f64::total_cmp).1 })
}

struct Solver<'a> {
    source: &'a mut dyn Source,
    amounts: &'a Amounts<'a>,
    /// Its nodes are the rows, then the columns.
    network: Network,
    /// The nodes that must be served in full.
    penalised: Vec<usize>,
    penalty: f64,
    /// For each row, the columns that were considered. All have an arc, unless nothing may go there.
    known: Vec<Vec<u32>>,
}

impl<'a> Solver<'a> {
    fn new(source: &'a mut dyn Source, amounts: &'a Amounts, penalty: f64, is_whole: bool) -> Self {
        let (n_rows, n_cols) = source.shape();
        let has_enough = amounts.supply.iter().sum::<f64>() >= amounts.demand.iter().sum();
        let strict = if has_enough { n_rows..n_rows + n_cols } else { 0..n_rows };
        let supplies: Vec<f64> = amounts
            .supply
            .iter()
            .copied()
            .chain(amounts.demand.iter().map(|demand| -demand))
            .collect();
        // A column that wants nothing is joined to the root by an arc that leads out of it.
        let is_penalised = (0..supplies.len())
            .map(|node| strict.contains(&node) || (node >= n_rows && supplies[node] == 0.0));
        let penalised: Vec<usize> =
            is_penalised.enumerate().filter_map(|(node, is_so)| is_so.then_some(node)).collect();
        let mut network = Network::new(&supplies, is_whole);
        network.set_root_costs(&penalised, penalty);
        Self { source, amounts, network, penalised, penalty, known: vec![Vec::new(); n_rows] }
    }

    fn run(&mut self, stop: &Stop) -> Result<std::result::Result<(), Shortfall>> {
        let (n_rows, n_cols) = self.source.shape();
        let moved: f64 = self.penalised.iter().map(|&node| self.network.arcs()[node].flow).sum();
        let rounding = match self.amounts.are_exact() {
            true => 0.0,
            false => (n_rows + n_cols) as f64 * f64::EPSILON * moved,
        };
        loop {
            self.network.optimise(stop)?;
            if n_cols > 0 && self.add_pairs(stop)? {
                continue;
            }
            let missing = |node: usize| self.network.arcs()[node].flow;
            let short: Vec<usize> =
                self.penalised.iter().copied().filter(|&node| missing(node) > rounding).collect();
            if short.is_empty() {
                return Ok(Ok(()));
            }
            // No path costs this much, so what is still missing cannot be had at all.
            if self.penalty > 2.0 * (n_rows + n_cols) as f64 * self.source.magnitude() {
                let amount = short.iter().map(|&node| missing(node)).sum();
                let (rows, cols): (Vec<usize>, Vec<usize>) =
                    short.iter().partition(|&&node| node < n_rows);
                return Ok(Err(Shortfall {
                    rows,
                    cols: cols.iter().map(|node| node - n_rows).collect(),
                    amount,
                }));
            }
            self.penalty *= PENALTY_RISES_BY;
            self.network.set_root_costs(&self.penalised, self.penalty);
        }
    }

    /// Adds each row's most promising pairs, and says whether there were any.
    fn add_pairs(&mut self, stop: &Stop) -> Result<bool> {
        let (n_rows, n_cols) = self.source.shape();
        let mut of_rows = self.network.potentials();
        let mut prices = of_rows.split_off(n_rows);
        prices.resize(padded(n_cols), 0.0);
        let mut found: Vec<Candidate> = Vec::new();
        let mut added = false;
        for (row, potential) in of_rows.into_iter().enumerate() {
            stop.check()?;
            // Known pairs are priced out of the scan: those at their limit would crowd out the rest.
            let hidden: Vec<f64> = self.known[row]
                .iter()
                .map(|&col| std::mem::replace(&mut prices[col as usize], f64::NEG_INFINITY))
                .collect();
            let market = Market { prices: &prices, ceiling: f64::INFINITY, room_bits: &[] };
            self.source.cheapest(
                row,
                market,
                PAIRS_A_ROUND + n_cols / n_rows + hidden.len() / 4,
                &mut found,
            );
            self.known[row]
                .iter()
                .zip(hidden)
                .for_each(|(&col, price)| prices[col as usize] = price);

            let worthwhile = -potential - self.network.tolerance();
            for candidate in found.iter().filter(|candidate| candidate.reduced < worthwhile) {
                let col = candidate.col as usize;
                let limit = match self.amounts.limits {
                    Limits::Same(limit) => limit,
                    Limits::Each(limits) => limits.get(row, col).unwrap_or(f64::INFINITY),
                };
                if limit > 0.0 {
                    self.network.add_arc(row, n_rows + col, candidate.cost, limit);
                }
                self.known[row].push(candidate.col);
                added = true;
            }
        }
        Ok(added)
    }

    fn plan(&self, sign: f64) -> Plan {
        let (n_rows, n_cols) = self.source.shape();
        let pairs = self.network.arcs()[n_rows + n_cols..].iter().filter(|arc| arc.flow > 0.0);
        let mut flows: Vec<_> =
            pairs.map(|arc| (arc.tail as usize, arc.head as usize - n_rows, arc.flow)).collect();
        flows.sort_unstable_by_key(|&(row, col, _)| (row, col));
        let potentials = self.network.potentials();
        let (of_rows, of_cols) = potentials.split_at(n_rows);
        Plan {
            flows,
            row_prices: of_rows.iter().map(|potential| 0.0 - sign * potential).collect(),
            col_prices: of_cols.iter().map(|potential| 0.0 + sign * potential).collect(),
        }
    }
}
