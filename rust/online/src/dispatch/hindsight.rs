//! The heaviest matching of all requests and workers that were ever present together.

use forehedge_assignment::{Csr, Matrix, Options, Workspace};
use forehedge_runtime::{Error, Result, Stop, memory};

use super::log::Log;
use super::most_pairs::most_pairs;
use super::pool::Pool;
use super::terms::Side;

/// At 4 bytes a pair if all earn the same, and at 12 otherwise.
const MOST_BYTES: usize = 1 << 31;

pub fn optimum(log: &Log, stop: &Stop) -> Result<f64> {
    let [requests, workers] = &log.parties;
    let (Some(request), Some(worker)) = (requests.first(), workers.first()) else { return Ok(0.0) };
    let is_even = log.terms.cost == 0.0
        && requests.iter().all(|each| each.value == request.value)
        && workers.iter().all(|each| each.value == worker.value);

    let most = MOST_BYTES / if is_even { 4 } else { 12 };
    let mut starts = vec![0; requests.len() + 1];
    each_pair(log, stop, most, |request, _, _| starts[request + 1] += 1)?;
    (0..requests.len()).for_each(|request| starts[request + 1] += starts[request]);
    let count = starts[requests.len()];
    let mut partners = memory::filled(0, count)?;
    let mut revenues = memory::filled(0.0, if is_even { 0 } else { count })?;
    let mut ends = starts.clone();
    each_pair(log, stop, most, |request, worker, revenue| {
        partners[ends[request]] = worker;
        if !is_even {
            revenues[ends[request]] = revenue;
        }
        ends[request] += 1;
    })?;

    if is_even {
        let pairs = most_pairs(&starts, &partners, workers.len(), stop)?;
        return Ok(pairs as f64 * (request.value * worker.value));
    }
    let mut row = Vec::new();
    for span in starts.windows(2).map(|ends| ends[0]..ends[1]) {
        stop.check()?;
        row.clear();
        row.extend(span.clone().map(|at| (partners[at], revenues[at])));
        row.sort_unstable_by_key(|entry| entry.0);
        span.zip(&row).for_each(|(at, &entry)| (partners[at], revenues[at]) = entry);
    }
    let matrix = Matrix::Sparse(Csr::new(&starts, &partners, &revenues, workers.len())?);
    let zeros = vec![0.0; requests.len()];
    let mut workspace = Workspace::default();
    let options = Options { maximize: true, unmatched: Some(&zeros), col_prices: None };
    workspace.solve(matrix, options, stop)?.expect("every request may be left out");
    Ok(workspace.floats.paid.iter().sum())
}

/// Calls `visit(request, worker, revenue)` for each allowed pair, and fails past the `most`.
fn each_pair(
    log: &Log,
    stop: &Stop,
    most: usize,
    mut visit: impl FnMut(usize, u32, f64),
) -> Result<()> {
    let (mut present, mut count) = (<[Pool; 2]>::default(), 0);
    log.each_arrival((0, 0), stop, |side: Side, party| {
        present[side.other() as usize].each_near(party, party.time, |_, other, distance| {
            let (request, worker) = side.ordered(party, other);
            if let Some(revenue) = log.terms.revenue(request, worker, distance) {
                visit(request.id as usize, worker.id as u32, revenue);
                count += 1;
            }
        });
        present[side as usize].insert(party, party.time);
        if count <= most {
            return Ok(());
        }
        Err(Error::Limit(format!(
            "hindsight would need more than {most} allowed pairs; set a reach and a patience for \
             workers, cut the log into days, or simulate with hindsight=False (--no-hindsight)"
        )))
    })
}
