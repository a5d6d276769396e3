//! The heaviest matching of all requests and workers that were ever present together.

use forehedge_assignment::{Csr, Matrix, Options, Workspace};
use forehedge_runtime::{Error, Result, Stop, memory};

use super::log::Log;
use super::one_sided::{self, Graph};
use super::pool::Pool;
use super::terms::{Party, Side};

/// A pair takes 8 bytes if its revenue depends on one side alone, and about twice that otherwise.
const MOST_BYTES: usize = 1 << 31;

pub fn optimum(log: &Log, stop: &Stop) -> Result<f64> {
    if log.parties.iter().any(Vec::is_empty) {
        return Ok(0.0);
    }
    let is_even = |side: &[Party]| side.iter().all(|party| party.value == side[0].value);
    let row_side = if is_even(&log.parties[1]) { Side::Request } else { Side::Worker };
    let (rows, cols) = row_side.ordered(&log.parties[0], &log.parties[1]);
    let is_one_sided = log.terms.cost == 0.0 && is_even(cols);

    let most = MOST_BYTES / if is_one_sided { 8 } else { 16 };
    let mut starts = vec![0; rows.len() + 1];
    each_pair(log, row_side, most, stop, |row, _, _| starts[row + 1] += 1)?;
    (0..rows.len()).for_each(|row| starts[row + 1] += starts[row]);
    let count = starts[rows.len()];
    let mut partners = memory::filled(0, count)?;
    let mut revenues = memory::filled(0.0, if is_one_sided { 0 } else { count })?;
    let mut ends = starts.clone();
    each_pair(log, row_side, most, stop, |row, col, revenue| {
        partners[ends[row]] = col;
        if !is_one_sided {
            revenues[ends[row]] = revenue;
        }
        ends[row] += 1;
    })?;

    if is_one_sided {
        let weights: Vec<f64> = rows.iter().map(|row| row.value * cols[0].value).collect();
        let graph = Graph { starts: &starts, cols: &partners, n_cols: cols.len() };
        return one_sided::heaviest(graph, &weights, stop);
    }
    let mut row = Vec::new();
    for span in starts.windows(2).map(|ends| ends[0]..ends[1]) {
        stop.check()?;
        row.clear();
        row.extend(span.clone().map(|at| (partners[at], revenues[at])));
        row.sort_unstable_by_key(|entry| entry.0);
        span.zip(&row).for_each(|(at, &entry)| (partners[at], revenues[at]) = entry);
    }
    let matrix = Matrix::Sparse(Csr::new(&starts, &partners, &revenues, cols.len())?);
    let zeros = vec![0.0; rows.len()];
    let mut workspace = Workspace::default();
    let options = Options { maximize: true, unmatched: Some(&zeros), col_prices: None };
    workspace.solve(matrix, options, stop)?.expect("every row may be left out");
    Ok(workspace.floats.paid.iter().sum())
}

/// Calls `visit(row, column, revenue)` for each allowed pair, and fails past the `most`.
fn each_pair(
    log: &Log,
    row_side: Side,
    most: usize,
    stop: &Stop,
    mut visit: impl FnMut(usize, u32, f64),
) -> Result<()> {
    let (mut present, mut count) = (<[Pool; 2]>::default(), 0);
    log.each_arrival((0, 0), stop, |side: Side, party| {
        present[side.other() as usize].each_near(party, party.time, |_, other, distance| {
            if let Some(revenue) = log.terms.revenue(party, other, distance) {
                let (row, col) = if side == row_side { (party, other) } else { (other, party) };
                visit(row.id as usize, col.id as u32, revenue);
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
