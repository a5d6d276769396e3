//! What a few rows and columns of a matrix suggest about the quickest way to solve it.

use forehedge_runtime::simd::{self, *};

use crate::roomy::cheapest;
use crate::search::Nearest;
use crate::sources::{Dense, Entry};

/// Below this many rows, no method beats plain searches by more than a probe takes.
const LEAST_ROWS: usize = 80;

const SAMPLED_ROWS: usize = 8;
const SAMPLED_COLS: usize = 33;

/// Whether the rows have related tastes, as with distances or products of a few features.
pub(crate) fn is_structured<T: Entry>(matrix: Dense<T>) -> bool {
    matrix.n_rows >= LEAST_ROWS
        && matrix.n_cols <= 2 * matrix.n_rows
        && has_related_rows(&sample(matrix, 1.0))
}

/// Whether so many first choices are not mutual that searches would be slow, in a square matrix that
/// is stored by rows. Costs are the entries times `factor`.
///
/// Nearly all are mutual when objects are tracked between frames, and about half between two sets of
/// points from one distribution. Searches keep up with the latter until there are about 200 rows.
pub(crate) fn is_contested<T: Entry>(matrix: Dense<T>, factor: f64) -> bool {
    let size = matrix.n_rows;
    let (strips, mut spurned) = (2 + size / 200, 0);
    let rows = || matrix.entries.chunks_exact(size);
    dispatch!(simd::level(), simd => {
        for first in (0..strips).map(|strip| strip * size / strips) {
            let mut suitors = Nearest::new(simd);
            for row in rows() {
                let strip = row[first..].first_chunk().expect("strips are further apart");
                suitors.see(T::load(simd, strip) * factor);
            }
            for (col, row) in (first..).zip(suitors.lines()) {
                let row = rows().nth(row as usize).expect("it was seen");
                spurned += usize::from(cheapest(simd, row, factor).0 != col);
            }
        }
    });
    spurned as f64 > (strips * LANES) as f64 * if size < 200 { 0.65 } else { 0.3 }
}

/// How far above its least a typical row has a quarter of its costs, if that is a usable number.
/// Low quartiles pass over the huge numbers that stand for "forbidden".
pub(crate) fn spread<T: Entry>(matrix: Dense<T>, factor: f64) -> Option<f64> {
    let mut spreads = sample(matrix, factor).map(|mut costs| {
        let (cheaper, quartile, _) = costs.select_nth_unstable_by(SAMPLED_COLS / 4, f64::total_cmp);
        *quartile - cheaper.iter().copied().fold(*quartile, f64::min)
    });
    spreads.sort_unstable_by(f64::total_cmp);
    Some(spreads[SAMPLED_ROWS / 4]).filter(|spread| (1e-250..1e250).contains(spread))
}

/// Costs at evenly spaced rows and columns.
type Sample = [[f64; SAMPLED_COLS]; SAMPLED_ROWS];

fn sample<T: Entry>(matrix: Dense<T>, factor: f64) -> Sample {
    std::array::from_fn(|index| {
        let row = index * matrix.n_rows / SAMPLED_ROWS;
        std::array::from_fn(|index| {
            matrix.at(row, index * matrix.n_cols / SAMPLED_COLS).as_float() * factor
        })
    })
}

/// Whether rows agree or disagree on which of two columns is cheaper far more than by chance.
fn has_related_rows(sample: &Sample) -> bool {
    const COMPARISONS: usize = SAMPLED_COLS - 1;
    let preferences = sample.each_ref().map(|costs| {
        std::array::from_fn::<_, COMPARISONS, _>(|at| {
            i8::from(costs[at] < costs[at + 1]) - i8::from(costs[at] > costs[at + 1])
        })
    });
    let (mut squares, mut by_chance) = (0, 0);
    for (index, one) in preferences.iter().enumerate() {
        for other in &preferences[..index] {
            let agreement: i8 = one.iter().zip(other).map(|(a, b)| a * b).sum();
            squares += usize::from(agreement.unsigned_abs()).pow(2);
            by_chance += COMPARISONS;
        }
    }
    squares > 3 * by_chance
}
