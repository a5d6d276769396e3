//! Compressed sparse rows that stay where the caller has them. A stored 0 is a pair of cost 0.

use forehedge_runtime::{Result, memory, require};

use super::{Candidate, Entry, Market, Source, keep_cheapest, with_cost};

#[derive(Clone, Copy, Debug)]
pub struct Csr<'a, T> {
    pub(crate) starts: &'a [usize],
    pub(crate) cols: &'a [u32],
    pub(crate) entries: &'a [T],
    pub(crate) n_cols: usize,
}

impl<'a, T> Csr<'a, T> {
    pub fn new(
        starts: &'a [usize],
        cols: &'a [u32],
        entries: &'a [T],
        n_cols: usize,
    ) -> Result<Self> {
        let rows_fit =
            starts.first() == Some(&0) && starts.is_sorted() && starts.last() == Some(&cols.len());
        let cols_fit = cols.len() == entries.len()
            && cols.iter().max().is_none_or(|&col| (col as usize) < n_cols);
        require!(
            rows_fit && cols_fit,
            "the sparse matrix is damaged: its indices do not fit its shape"
        );
        Ok(Self { starts, cols, entries, n_cols })
    }

    pub fn n_rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The columns and entries of `row`.
    #[inline]
    pub fn row(&self, row: usize) -> (&'a [u32], &'a [T]) {
        let range = self.starts[row]..self.starts[row + 1];
        (&self.cols[range.clone()], &self.entries[range])
    }
}

/// The transpose of a sparse matrix, which has to be a copy.
pub(crate) struct Transposed<T> {
    starts: Vec<usize>,
    rows: Vec<u32>,
    entries: Vec<T>,
    n_rows: usize,
}

impl<T: Entry> Transposed<T> {
    pub fn new(matrix: Csr<T>) -> Result<Self> {
        // Counts go two places up, so that filling in leaves each start where it belongs.
        let mut starts = memory::filled(0, matrix.n_cols + 2)?;
        matrix.cols.iter().for_each(|&col| starts[col as usize + 2] += 1);
        (1..starts.len()).for_each(|col| starts[col] += starts[col - 1]);
        let mut rows = memory::filled(0, matrix.cols.len())?;
        let mut entries = memory::filled(T::default(), matrix.cols.len())?;
        for row in 0..matrix.n_rows() {
            let (cols, row_entries) = matrix.row(row);
            for (&col, &entry) in cols.iter().zip(row_entries) {
                let next = &mut starts[col as usize + 1];
                (rows[*next], entries[*next]) = (row as u32, entry);
                *next += 1;
            }
        }
        starts.pop();
        Ok(Self { starts, rows, entries, n_rows: matrix.n_rows() })
    }

    pub fn matrix(&self) -> Csr<'_, T> {
        Csr { starts: &self.starts, cols: &self.rows, entries: &self.entries, n_cols: self.n_rows }
    }
}

const GROUPS: usize = 16;

/// A reduced cost with about [`GROUPS`] others at or below it. Cheaper than selecting them exactly.
fn rough_threshold(reduced: &[f64]) -> f64 {
    let lesser = |a: f64, b: f64| if a < b { a } else { b };
    let mut minima = [f64::INFINITY; GROUPS];
    for group in reduced.as_chunks::<GROUPS>().0 {
        minima = std::array::from_fn(|at| lesser(group[at], minima[at]));
    }
    let mut at_or_below = [0.0; GROUPS];
    for other in minima {
        for (count, value) in at_or_below.iter_mut().zip(minima) {
            *count += if other <= value { 1.0 } else { 0.0 };
        }
    }
    let upper_half = minima.into_iter().zip(at_or_below);
    upper_half
        .map(|(value, count)| if count > (GROUPS / 2) as f64 { value } else { f64::INFINITY })
        .fold(f64::INFINITY, lesser)
}

pub(crate) struct SparseSource<'a, T> {
    matrix: Csr<'a, T>,
    factor: f64,
    magnitude: f64,
    /// Of the row being scanned: the reduced costs, and the places of those that are kept.
    reduced: Vec<f64>,
    kept: Vec<usize>,
}

impl<'a, T: Entry> SparseSource<'a, T> {
    /// Costs are the entries times `factor`.
    pub fn new(matrix: Csr<'a, T>, factor: f64) -> Self {
        let magnitude = matrix
            .entries
            .iter()
            .fold(0.0, |magnitude, entry| with_cost(magnitude, entry.as_float() * factor));
        Self { matrix, factor, magnitude, reduced: Vec::new(), kept: Vec::new() }
    }
}

impl<T: Entry> Source for SparseSource<'_, T> {
    fn shape(&self) -> (usize, usize) {
        (self.matrix.n_rows(), self.matrix.n_cols)
    }

    fn cheapest(
        &mut self,
        row: usize,
        market: Market,
        want: usize,
        found: &mut Vec<Candidate>,
    ) -> f64 {
        let (cols, entries) = self.matrix.row(row);
        let Self { factor, reduced, kept, .. } = self;
        let cost = |entry: T| entry.as_float() * *factor;
        reduced.clear();
        reduced.extend(
            cols.iter().zip(entries).map(|(&col, &entry)| cost(entry) - market.price(col as usize)),
        );
        let is_long = reduced.len() > 4 * want && want <= GROUPS;
        let threshold = if is_long { rough_threshold(reduced) } else { f64::INFINITY };
        let (limit, mut count) = (threshold.min(f64::MAX), 0);
        kept.resize(reduced.len(), 0);
        for (at, &reduced) in reduced.iter().enumerate() {
            kept[count] = at;
            count += usize::from(reduced <= limit);
        }
        found.clear();
        found.extend(kept[..count].iter().map(|&at| Candidate {
            reduced: reduced[at],
            cost: cost(entries[at]),
            col: cols[at],
        }));
        threshold.min(keep_cheapest(found, want))
    }

    fn magnitude(&self) -> f64 {
        self.magnitude
    }

    fn scan_work(&self) -> usize {
        1 + self.matrix.cols.len() / self.matrix.n_rows().max(1) / 8
    }

    fn list_length(&self) -> usize {
        let longest = self.matrix.starts.windows(2).map(|ends| ends[1] - ends[0]).max();
        longest.unwrap_or(0).min(15)
    }
}
