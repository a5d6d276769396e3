//! Which solver is tried when, and from which prices. The cheapest that may do comes first.

use forehedge_runtime::{Result, Stop};

use crate::guess::{coarse, monge, probe};
use crate::large;
use crate::matching::Matching;
use crate::small::Small;
use crate::solve::Matrix;
use crate::sources::{Dense, DenseSource, Entry, SparseSource};
use crate::task::{Attempt, Failure, Task};

/// Leaves the optimum of the entries times `factor` in `small.matching`.
pub(crate) fn solve<T: Entry>(
    matrix: Matrix<T>,
    factor: f64,
    task: Task,
    small: &mut Small,
    stop: &Stop,
) -> Result<Attempt> {
    let attempt = match matrix {
        Matrix::Dense(dense) if task.prices.is_none() && task.leaving_costs.is_none() => {
            solve_from_guesses(dense, factor, task, small, stop)?
        }
        Matrix::Dense(dense) => solve_dense(dense, factor, task, small, stop)?,
        Matrix::Sparse(_) => solve_large(matrix, factor, task, &mut small.matching, stop)?,
    };
    if attempt != Err(Failure::Imprecise) {
        return Ok(attempt);
    }
    let carefully = Task { prices: None, is_careful: true, ..task };
    solve_large(matrix, factor, carefully, &mut small.matching, stop)
}

fn solve_from_guesses<T: Entry>(
    dense: Dense<T>,
    factor: f64,
    task: Task,
    small: &mut Small,
    stop: &Stop,
) -> Result<Attempt> {
    if let Some(prices) = monge::guess_prices(dense, factor) {
        return solve_dense(dense, factor, Task { prices: Some(&prices), ..task }, small, stop);
    }
    if !probe::is_structured(dense) {
        return solve_dense(dense, factor, task, small, stop);
    }
    // Spare columns often make the problem easy after all.
    let is_square = dense.n_rows == dense.n_cols;
    if !(is_square && probe::is_contested(dense, factor)) {
        let attempt = solve_dense(dense, factor, Task { may_give_up: true, ..task }, small, stop)?;
        if attempt != Err(Failure::TooSlow) {
            return Ok(attempt);
        }
    }
    let prices = coarse::guess_prices(dense, factor, stop)?;
    let task = Task { prices: prices.as_deref(), ..task };
    if is_square {
        solve_dense(dense, factor, task, small, stop)
    } else {
        // The small solver cannot start spare columns from a guess.
        solve_large(Matrix::Dense(dense), factor, task, &mut small.matching, stop)
    }
}

fn solve_dense<T: Entry>(
    dense: Dense<T>,
    factor: f64,
    task: Task,
    small: &mut Small,
    stop: &Stop,
) -> Result<Attempt> {
    match small.solve(dense, factor, &task)? {
        Some(attempt) if attempt != Err(Failure::TooSlow) || task.may_give_up => Ok(attempt),
        _ => solve_large(Matrix::Dense(dense), factor, task, &mut small.matching, stop),
    }
}

fn solve_large<T: Entry>(
    matrix: Matrix<T>,
    factor: f64,
    task: Task,
    optimum: &mut Matching,
    stop: &Stop,
) -> Result<Attempt> {
    let solved = match matrix {
        Matrix::Dense(dense) => large::solve(&mut DenseSource::new(dense, factor), &task, stop)?,
        Matrix::Sparse(csr) => large::solve(&mut SparseSource::new(csr, factor), &task, stop)?,
    };
    Ok(solved.map(|matching| *optimum = matching))
}
