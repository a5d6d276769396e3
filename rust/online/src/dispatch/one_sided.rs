//! The heaviest matching when a pair's weight depends on its row alone.
//!
//! Rows are added from the heaviest down, and each counts if it makes the largest matching larger
//! (the greedy algorithm for a matroid). That matching is kept by push and relabel: each column has
//! a label that never exceeds the length of its shortest alternating path to a free column, and an
//! unmatched row takes its lowest column, so evicting a row that is nearer to a free one.

use std::collections::VecDeque;

use forehedge_runtime::{Result, Stop, memory};

use crate::game::Pace;

/// No row or column; as a label, no path to a free column.
const NONE: u32 = u32::MAX;

/// After pushes have read this many pairs in vain, it is worth asking whether there is any hope.
const FIRST_DOUBT: usize = 1 << 13;

/// Row `r` may take the columns `cols[starts[r]..starts[r + 1]]`.
#[derive(Clone, Copy)]
pub struct Graph<'a> {
    pub starts: &'a [usize],
    pub cols: &'a [u32],
    pub n_cols: usize,
}

pub fn heaviest(graph: Graph, weights: &[f64], stop: &Stop) -> Result<f64> {
    let mut rows: Vec<u32> = (0..weights.len() as u32).collect();
    rows.sort_by(|&a, &b| weights[b as usize].total_cmp(&weights[a as usize]));
    let (mut matching, mut total) = (Largest::new(graph, stop)?, 0.0);
    for equals in rows.chunk_by(|&a, &b| weights[a as usize] == weights[b as usize]) {
        total += weights[equals[0] as usize] * matching.add(equals, stop)? as f64;
    }
    Ok(total)
}

impl Graph<'_> {
    fn row(&self, row: u32) -> &[u32] {
        &self.cols[self.starts[row as usize]..self.starts[row as usize + 1]]
    }
}

struct Largest<'a> {
    graph: Graph<'a>,
    /// The transposed graph.
    col_starts: Vec<usize>,
    rows: Vec<u32>,
    row_of_col: Vec<u32>,
    labels: Vec<u32>,
    is_seen: Vec<bool>,
    /// The pairs read since the labels were last exact.
    work: usize,
    pace: Pace,
}

impl<'a> Largest<'a> {
    fn new(graph: Graph<'a>, stop: &Stop) -> Result<Self> {
        let mut col_starts = vec![0; graph.n_cols + 1];
        graph.cols.iter().for_each(|&col| col_starts[col as usize] += 1);
        (1..=graph.n_cols).for_each(|col| col_starts[col] += col_starts[col - 1]);
        let mut rows = memory::filled(0, graph.cols.len())?;
        for row in 0..graph.starts.len() as u32 - 1 {
            stop.check()?;
            for &col in graph.row(row) {
                col_starts[col as usize] -= 1;
                rows[col_starts[col as usize]] = row;
            }
        }
        let (row_of_col, labels) = (vec![NONE; graph.n_cols], vec![0; graph.n_cols]);
        let is_seen = vec![false; graph.n_cols];
        Ok(Self {
            graph,
            col_starts,
            rows,
            row_of_col,
            labels,
            is_seen,
            work: 0,
            pace: Pace::default(),
        })
    }

    /// Returns by how much these rows make the matching grow.
    fn add(&mut self, rows: &[u32], stop: &Stop) -> Result<usize> {
        let mut unmatched: VecDeque<u32> = rows.iter().copied().collect();
        let (mut growth, mut in_vain, mut doubt) = (0, 0, FIRST_DOUBT);
        while let Some(row) = unmatched.pop_front() {
            let options = self.graph.row(row).len();
            self.pace.advance(options + 1, stop)?;
            (self.work, in_vain) = (self.work + options, in_vain + options);
            if in_vain > doubt {
                let is_closed = self.close_if_hopeless(row, doubt);
                (in_vain, doubt) = (0, if is_closed { FIRST_DOUBT } else { 2 * doubt });
            }
            match self.push(row) {
                Some(NONE) => (growth, in_vain) = (growth + 1, 0),
                evicted => unmatched.extend(evicted),
            }
            // Exact labels cost a pass over all pairs, so they wait until pushes have cost as much.
            if self.work > self.rows.len() {
                self.relabel(stop)?;
            }
        }
        Ok(growth)
    }

    /// Gives `row` its lowest column and returns who held that, unless no column has any hope.
    fn push(&mut self, row: u32) -> Option<u32> {
        let (mut best, mut lowest, mut second) = (0, NONE, NONE);
        for &col in self.graph.row(row) {
            let label = self.labels[col as usize];
            second = second.min(label.max(lowest));
            if label < lowest {
                (best, lowest) = (col as usize, label);
            }
        }
        (lowest < self.graph.n_cols as u32).then(|| {
            self.labels[best] = second.saturating_add(1);
            std::mem::replace(&mut self.row_of_col[best], row)
        })
    }

    /// Searches from `row` through at most about `budget` pairs. If that meets all the columns that
    /// it can reach, and none is free, they are of no use to any later row either.
    fn close_if_hopeless(&mut self, row: u32, budget: usize) -> bool {
        let (mut reached, mut next, mut read) = (Vec::new(), Some(row), 0);
        for at in 0.. {
            let Some(row) = next.filter(|&row| row != NONE && read <= budget) else { break };
            for &col in self.graph.row(row) {
                let col = col as usize;
                if self.labels[col] != NONE && !std::mem::replace(&mut self.is_seen[col], true) {
                    reached.push(col);
                }
            }
            read += self.graph.row(row).len();
            next = reached.get(at).map(|&col| self.row_of_col[col]);
        }
        for col in reached {
            self.is_seen[col] = false;
            if next.is_none() {
                self.labels[col] = NONE;
            }
        }
        next.is_none()
    }

    /// Breadth-first search from the free columns.
    fn relabel(&mut self, stop: &Stop) -> Result<()> {
        self.work = 0;
        let mut unreached_col_of_row = vec![NONE; self.graph.starts.len() - 1];
        let mut reached = VecDeque::new();
        for (col, &row) in self.row_of_col.iter().enumerate() {
            self.labels[col] = if row == NONE { 0 } else { NONE };
            match row {
                NONE => reached.push_back(col),
                _ => unreached_col_of_row[row as usize] = col as u32,
            }
        }
        while let Some(col) = reached.pop_front() {
            let rows = &self.rows[self.col_starts[col]..self.col_starts[col + 1]];
            self.pace.advance(rows.len() + 1, stop)?;
            for &row in rows {
                let held = unreached_col_of_row[row as usize];
                if held != NONE {
                    unreached_col_of_row[row as usize] = NONE;
                    self.labels[held as usize] = self.labels[col] + 1;
                    reached.push_back(held as usize);
                }
            }
        }
        Ok(())
    }
}
