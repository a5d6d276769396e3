//! Learning the values by approximate policy iteration.
//!
//! Each round replays the logs under the present values. Wherever a worker became free, what it
//! went on to earn is one observation of the value there. Cells with few observations borrow from
//! larger pools: from the whole table down, each pool corrects its cells by their mean error, shrunk
//! towards 0.

use std::sync::Arc;

use forehedge_runtime::{Result, Stop, memory};

use super::dispatcher::{Dispatcher, Rule};
use super::log::Log;
use super::lookahead::Lookahead;
use super::terms::{Party, Side};
use super::values::Values;

/// How many slices, and how many cells each way, one estimate pools: from the coarsest level on.
/// Pools of one place over all times show where workers are stranded, which is rare in any slice.
const LEVELS: [(usize, usize); 9] =
    [(ALL, ALL), (3, ALL), (1, ALL), (ALL, 4), (ALL, 2), (ALL, 1), (1, 4), (1, 2), (1, 1)];
const ALL: usize = usize::MAX;

/// The estimate from the coarser levels counts as this many observations.
const WEIGHT_OF_COARSER: f64 = 20.0;

/// What is left of an observation's weight after each round, since it came from an older policy.
const FADE: f64 = 0.8;

pub fn learn(
    logs: &[&Log],
    mut rule: Lookahead,
    rounds: u64,
    seed: u64,
    stop: &Stop,
) -> Result<Vec<f64>> {
    let mut observed = memory::filled(Observed::default(), rule.values.table.len())?;
    for round in 0..rounds {
        for cell in &mut observed {
            (cell.total, cell.count) = (FADE * cell.total, FADE * cell.count);
        }
        for log in logs {
            replay(log, &rule, (seed, round), &mut observed, stop)?;
        }
        let table = estimates(&observed, rule.values.shape, stop)?;
        rule.values = Arc::new(Values { table, ..*rule.values });
    }
    Ok(Arc::unwrap_or_clone(rule.values).table)
}

#[derive(Clone, Copy, Default)]
struct Observed {
    total: f64,
    count: f64,
}

fn replay(
    log: &Log,
    rule: &Lookahead,
    trial: (u64, u64),
    observed: &mut [Observed],
    stop: &Stop,
) -> Result<()> {
    let mut matches = Vec::new();
    let dispatcher = Dispatcher::new(Rule::Lookahead(rule.clone()), log.terms);
    log.play(dispatcher, trial, stop, |made| matches.push(*made))?;

    let ([requests, workers], values) = (&log.parties, &rule.values);
    let last_request = requests.last().map_or(f64::MIN, |request| request.time);
    // Returns what a worker who is free earns from then on, given the time and worth of its next
    // match.
    let mut observe = |worker: &Party, (matched, worth): (f64, f64)| {
        let free = rule.batch_from(worker.time);
        let earned = if worth == 0.0 { 0.0 } else { worth * values.discount(matched - free) };
        // The end of a shift or of the log says nothing about the place.
        if free < worker.until && worker.time <= last_request {
            let cell = &mut observed[values.index(&worker.place, free)];
            (cell.total, cell.count) = (cell.total + earned, cell.count + 1.0);
        }
        (free, earned)
    };
    let mut next_match = vec![(0.0, 0.0); workers.len()];
    for made in matches.iter().rev() {
        let next = &mut next_match[made.worker as usize];
        let (free, earned) = made.back.map_or((made.time, 0.0), |back| observe(&back, *next));
        *next = (made.time, made.revenue + values.discount(free - made.time) * earned);
    }
    log.each_arrival(trial, stop, |side, party| {
        if side == Side::Worker {
            observe(party, next_match[party.id as usize]);
        }
        Ok(())
    })
}

fn estimates(observed: &[Observed], [_, rows, cols]: [usize; 3], stop: &Stop) -> Result<Vec<f64>> {
    let mut table = memory::filled(0.0, observed.len())?;
    for (level, (slices, side)) in LEVELS.into_iter().enumerate() {
        stop.check()?;
        // A pool of cells is known by its first.
        let pool_of = |cell: usize| {
            let (slice, row, col) = (cell / cols / rows, cell / cols % rows, cell % cols);
            ((slice - slice % slices) * rows + row - row % side) * cols + col - col % side
        };
        let mut pools = memory::filled(Observed::default(), observed.len())?;
        for (cell, own) in observed.iter().enumerate() {
            let pool = &mut pools[pool_of(cell)];
            pool.total += own.total - own.count * table[cell];
            pool.count += own.count;
        }
        let weight = if level == 0 { f64::MIN_POSITIVE } else { WEIGHT_OF_COARSER };
        for (cell, value) in table.iter_mut().enumerate() {
            let pool = pools[pool_of(cell)];
            *value += pool.total / (pool.count + weight);
        }
    }
    Ok(table)
}
