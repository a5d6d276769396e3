//! The size of a largest matching, by push and relabel (Goldberg and Kennedy's double push).
//!
//! Each column has a label that never exceeds the length of its shortest alternating path to a free
//! column. An unmatched row takes its lowest column, and so evicts a row that is nearer to a free one.

use std::collections::VecDeque;

use forehedge_runtime::{Result, Stop, memory};

use crate::game::Pace;

const NONE: u32 = u32::MAX;

/// Row `r` may take the columns `cols[starts[r]..starts[r + 1]]`.
pub fn most_pairs(starts: &[usize], cols: &[u32], n_cols: usize, stop: &Stop) -> Result<usize> {
    let n_rows = starts.len() - 1;
    let by_col = Transposed::new(starts, cols, n_cols, stop)?;
    let (mut row_of_col, mut labels) = (vec![NONE; n_cols], vec![0; n_cols]);
    let mut unmatched: VecDeque<u32> = (0..n_rows as u32).collect();
    let (mut pace, mut work) = (Pace::default(), 0);
    while let Some(row) = unmatched.pop_front() {
        let options = &cols[starts[row as usize]..starts[row as usize + 1]];
        pace.advance(options.len() + 1, stop)?;
        let (mut best, mut lowest, mut second) = (0, NONE, NONE);
        for &col in options {
            let label = labels[col as usize];
            second = second.min(label.max(lowest));
            if label < lowest {
                (best, lowest) = (col as usize, label);
            }
        }
        if lowest as usize >= n_cols {
            continue;
        }
        labels[best] = second.saturating_add(1);
        match std::mem::replace(&mut row_of_col[best], row) {
            NONE => {}
            evicted => unmatched.push_back(evicted),
        }
        // Exact labels cost a pass over all pairs, so they wait until pushes have cost as much.
        work += options.len();
        if work > cols.len() {
            work = 0;
            by_col.relabel(&row_of_col, n_rows, &mut labels, stop)?;
        }
    }
    Ok(row_of_col.iter().filter(|&&row| row != NONE).count())
}

struct Transposed {
    starts: Vec<usize>,
    rows: Vec<u32>,
}

impl Transposed {
    fn new(row_starts: &[usize], cols: &[u32], n_cols: usize, stop: &Stop) -> Result<Self> {
        let mut starts = vec![0; n_cols + 1];
        cols.iter().for_each(|&col| starts[col as usize] += 1);
        (1..=n_cols).for_each(|col| starts[col] += starts[col - 1]);
        let mut rows = memory::filled(0, cols.len())?;
        for (row, ends) in (0..).zip(row_starts.windows(2)) {
            stop.check()?;
            for &col in &cols[ends[0]..ends[1]] {
                starts[col as usize] -= 1;
                rows[starts[col as usize]] = row;
            }
        }
        Ok(Self { starts, rows })
    }

    /// Breadth-first search from the free columns.
    fn relabel(
        &self,
        row_of_col: &[u32],
        n_rows: usize,
        labels: &mut [u32],
        stop: &Stop,
    ) -> Result<()> {
        let (mut unreached_col_of_row, mut reached) = (vec![NONE; n_rows], VecDeque::new());
        for (col, &row) in row_of_col.iter().enumerate() {
            labels[col] = if row == NONE { 0 } else { NONE };
            match row {
                NONE => reached.push_back(col),
                _ => unreached_col_of_row[row as usize] = col as u32,
            }
        }
        while let Some(col) = reached.pop_front() {
            stop.check()?;
            for &row in &self.rows[self.starts[col]..self.starts[col + 1]] {
                let held = unreached_col_of_row[row as usize];
                if held != NONE {
                    unreached_col_of_row[row as usize] = NONE;
                    labels[held as usize] = labels[col] + 1;
                    reached.push_back(held as usize);
                }
            }
        }
        Ok(())
    }
}
