//! The heaviest matching among the pairs of one batch.

use forehedge_assignment::{Csr, Dense, Matrix, Options, Workspace};
use forehedge_runtime::{Error, Result, Stop};

use super::pool::Slot;
use super::scale::TIE_BREAK;

const MOST_PAIRS: usize = 1 << 25;

/// Up to this many cells for each pair, a dense matrix is solved faster than a sparse one.
const MOST_CELLS_A_PAIR: usize = 24;

const ABSENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Pair {
    /// The request's slot and the worker's.
    pub slots: [Slot; 2],
    pub distance: f64,
    pub weight: f64,
}

/// The parties of one side that have a pair, numbered in order of id.
#[derive(Default)]
struct Members {
    by_rank: Vec<(u64, Slot)>,
    rank_of_slot: Vec<u32>,
}

/// Keeps its memory from batch to batch.
#[derive(Default)]
pub struct Batch {
    pub pairs: Vec<Pair>,
    members: [Members; 2],
    starts: Vec<usize>,
    cols: Vec<u32>,
    costs: Vec<f64>,
    zeros: Vec<f64>,
    workspace: Workspace,
}

impl Batch {
    pub fn check_size(&self) -> Result<()> {
        if self.pairs.len() <= MOST_PAIRS {
            return Ok(());
        }
        let cure = "set a reach, or a shorter interval";
        Err(Error::Limit(format!("one batch has more than {MOST_PAIRS} allowed pairs; {cure}")))
    }

    /// The slots of the chosen pairs, in order of the request's id. They depend on the set of
    /// pairs and the ids alone, so a session decides the same after it was saved and loaded.
    ///
    /// The first `musts` pairs may weigh anything, and as many as possible of them are chosen. The
    /// others must weigh more than 0.
    pub fn solve(
        &mut self,
        musts: usize,
        id_of: impl Fn(usize, Slot) -> u64,
        stop: &Stop,
    ) -> Result<Vec<[Slot; 2]>> {
        if self.pairs.is_empty() {
            return Ok(Vec::new());
        }
        for (side, members) in self.members.iter_mut().enumerate() {
            members
                .number(self.pairs.iter().map(|pair| pair.slots[side]), |slot| id_of(side, slot));
        }
        // Searches start from rows, and are short if most of those find a partner.
        let row_side = usize::from(self.members[1].by_rank.len() < self.members[0].by_rank.len());
        let (rows, cols) = (&self.members[row_side], &self.members[1 - row_side]);
        let (n_rows, n_cols) = (rows.by_rank.len(), cols.by_rank.len());

        let (heaviest, longest) = self.pairs.iter().fold((0.0, 0.0), |(weight, distance), pair| {
            (pair.weight.abs().max(weight), pair.distance.max(distance))
        });
        let scale = if heaviest > 0.0 { heaviest } else { 1.0 };
        let per_distance = if longest > 0.0 { TIE_BREAK * scale / longest } else { 0.0 };
        // More than the weights of two whole matchings can differ.
        let bonus = 2.0 * scale * (n_rows + 1) as f64;
        let cell = |(at, pair): (usize, &Pair)| {
            let weight = if at < musts { pair.weight + bonus } else { pair.weight };
            // However light a pair is, it stays better than none.
            let cost = (per_distance * pair.distance - weight).min(-0.5 * weight);
            (rows.rank(pair.slots[row_side]), cols.rank(pair.slots[1 - row_side]), cost)
        };
        self.costs.clear();
        let matrix = if n_rows * n_cols <= (MOST_CELLS_A_PAIR * self.pairs.len()).min(MOST_PAIRS) {
            self.costs.resize(n_rows * n_cols, f64::INFINITY);
            for (row, col, cost) in self.pairs.iter().enumerate().map(cell) {
                self.costs[row * n_cols + col] = cost;
            }
            Matrix::Dense(Dense { entries: &self.costs, n_rows, n_cols, by_columns: false })
        } else {
            let cells: Vec<_> = self.pairs.iter().enumerate().map(cell).collect();
            let cells = sorted_by(&cells, n_cols, &mut self.starts, |cell| cell.1);
            let cells = sorted_by(&cells, n_rows, &mut self.starts, |cell| cell.0);
            self.cols.clear();
            self.cols.extend(cells.iter().map(|cell| cell.1 as u32));
            self.costs.extend(cells.iter().map(|cell| cell.2));
            Matrix::Sparse(Csr::new(&self.starts, &self.cols, &self.costs, n_cols)?)
        };
        self.zeros.resize(n_rows, 0.0);
        let options = Options { maximize: false, unmatched: Some(&self.zeros), col_prices: None };
        self.workspace.solve(matrix, options, stop)?.expect("every row may be left out");

        let partners = rows.by_rank.iter().zip(&self.workspace.floats.col_of_row);
        let mut chosen: Vec<[Slot; 2]> = partners
            .filter_map(|(row, &col)| Some([row.1, cols.by_rank[col? as usize].1]))
            .collect();
        if row_side == 1 {
            chosen.iter_mut().for_each(|slots| slots.reverse());
            chosen.sort_unstable_by_key(|slots| cols.rank(slots[0]));
        }
        Ok(chosen)
    }
}

impl Members {
    fn number(&mut self, slots: impl Iterator<Item = Slot>, id_of: impl Fn(Slot) -> u64) {
        self.by_rank.drain(..).for_each(|(_, slot)| self.rank_of_slot[slot as usize] = ABSENT);
        for slot in slots {
            if slot as usize >= self.rank_of_slot.len() {
                self.rank_of_slot.resize(slot as usize + 1, ABSENT);
            }
            if std::mem::replace(&mut self.rank_of_slot[slot as usize], 0) == ABSENT {
                self.by_rank.push((id_of(slot), slot));
            }
        }
        self.by_rank.sort_unstable_by_key(|member| member.0);
        for (rank, &(_, slot)) in (0..).zip(&self.by_rank) {
            self.rank_of_slot[slot as usize] = rank;
        }
    }

    #[inline(always)]
    fn rank(&self, slot: Slot) -> usize {
        self.rank_of_slot[slot as usize] as usize
    }
}

/// A stable counting sort by keys below `n_keys`. `starts` is left with where each key begins.
fn sorted_by<T: Copy>(
    items: &[T],
    n_keys: usize,
    starts: &mut Vec<usize>,
    key: impl Fn(&T) -> usize,
) -> Vec<T> {
    starts.clear();
    starts.resize(n_keys + 1, 0);
    items.iter().for_each(|item| starts[key(item)] += 1);
    (1..=n_keys).for_each(|at| starts[at] += starts[at - 1]);
    let mut sorted = items.to_vec();
    for item in items.iter().rev() {
        starts[key(item)] -= 1;
        sorted[starts[key(item)]] = *item;
    }
    sorted
}
