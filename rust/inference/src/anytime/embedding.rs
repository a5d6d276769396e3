//! How a table lies within a join that has its variables, for adding one to the other.

use forehedge_runtime::simd::{self, dispatch};

use crate::kernel::all_offsets;
use crate::model::{entries, strides};

/// The most entries of the join that are worked on at a time, unless one variable has more states.
const RUN: usize = 256;

/// Runs of the join that have the same entries of the table are taken together, so that those
/// entries are gathered or scattered once.
pub struct Embedding {
    /// The table's offset for each entry of a run.
    inner: Vec<[u32; 1]>,
    /// Where each group of runs starts in the join and in the table, and each run within a group.
    groups: Vec<[u32; 2]>,
    runs: Vec<[u32; 1]>,
}

impl Embedding {
    /// Variables of the `table` that the `join` lacks stay at their first states.
    pub fn new(table: &[usize], join: &[usize], sizes: &[usize]) -> Self {
        let stride = |scope, variable| {
            strides(scope, sizes).find(|it| it.0 == variable).map_or(0, |it| it.1)
        };
        let first_inner = (0..join.len()).find(|&first| entries(&join[first..], sizes) <= RUN);
        let (outer, inner) = join.split_at(first_inner.unwrap_or(join.len() - 1));
        let outer = |is_shared| outer.iter().rev().filter(move |v| table.contains(v) == is_shared);
        Self {
            inner: all_offsets(inner.iter().rev().map(|&v| (sizes[v], [stride(table, v)]))),
            groups: all_offsets(
                outer(true).map(|&v| (sizes[v], [stride(join, v), stride(table, v)])),
            ),
            runs: all_offsets(outer(false).map(|&v| (sizes[v], [stride(join, v)]))),
        }
    }

    /// Adds to each entry of `join` its entry of `table`.
    pub fn spread(&self, table: &[f32], join: &mut [f32]) {
        let is_in_order = (0..).zip(&self.inner).all(|(place, &[at])| place == at);
        let mut gathered = vec![0.0; if is_in_order { 0 } else { self.inner.len() }];
        dispatch!(simd::level(), _ => for &[first, from] in &self.groups {
            let table = &table[from as usize..];
            gathered.iter_mut().zip(&self.inner).for_each(|(entry, &[at])| *entry = table[at as usize]);
            for &[run] in &self.runs {
                let sums = &mut join[(first + run) as usize..][..self.inner.len()];
                add(sums, if is_in_order { table } else { &gathered });
            }
        });
    }

    /// Adds each entry of `join` to its entry of `table`.
    pub fn collect(&self, join: &[f32], table: &mut [f32]) {
        let mut sums = vec![0.0; self.inner.len()];
        dispatch!(simd::level(), _ => for &[first, to] in &self.groups {
            sums.fill(0.0);
            for &[run] in &self.runs {
                add(&mut sums, &join[(first + run) as usize..]);
            }
            sums.iter().zip(&self.inner).for_each(|(sum, &[at])| table[(to + at) as usize] += sum);
        });
    }
}

#[inline(always)]
pub fn add(sums: &mut [f32], terms: &[f32]) {
    let terms = &terms[..sums.len()];
    for at in 0..sums.len() {
        sums[at] += terms[at];
    }
}
