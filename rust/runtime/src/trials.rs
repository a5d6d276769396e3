//! The trial loop: hands ranges of trials to workers and collects what each trial scored.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rayon::prelude::*;

use crate::simd::AlignedRows;
use crate::tally::{BLOCK, Layout, Summary, Tally};
use crate::{Result, Stop, memory, threads};

/// A piece is this fraction of a thread's share of what is left. So the last pieces are small and
/// threads finish together, yet there are few enough that handing them out is free.
const PIECES_OF_A_SHARE: usize = 8;

/// With fewer whole blocks than this for each thread, sharing out blocks would leave threads idle.
const LEAST_BLOCKS_PER_THREAD: usize = 16;

/// The most numbers in the summaries of one piece, which wait there to be merged.
const MOST_WAITING: usize = 1 << 10;

/// The trials `first, first + step, ...` of the experiment that `seed` names.
#[derive(Clone, Copy, Debug)]
pub struct Trials {
    pub seed: u64,
    pub first: u64,
    pub step: u64,
    pub count: usize,
}

impl Trials {
    #[inline(always)]
    pub fn nth(&self, index: usize) -> u64 {
        self.first.wrapping_add(self.step.wrapping_mul(index as u64))
    }

    /// At most `len` trials, from the one at index `start`.
    #[inline(always)]
    pub fn part(&self, start: usize, len: usize) -> Self {
        Self { first: self.nth(start), count: len.min(self.count - start), ..*self }
    }

    #[inline(always)]
    pub fn numbers(self) -> impl Iterator<Item = u64> {
        (0..self.count).map(move |index| self.nth(index))
    }
}

/// Runs trials, and writes figure `f` of its `i`th trial to `figures[f][i]`.
///
/// What it writes must depend on the seed and the trial alone, never on the trials it ran before.
pub trait Worker {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()>;

    /// The trials that it runs side by side. Fewer take about as long.
    fn width(&self) -> usize {
        1
    }
}

impl<W: Worker + ?Sized> Worker for Box<W> {
    fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        (**self).run(trials, figures, stop)
    }

    fn width(&self) -> usize {
        (**self).width()
    }
}

/// Returns `n_figures` rows of `trials.count` numbers each. Every thread makes one worker.
/// With one thread, all of it runs on the caller's own.
pub fn run<W: Worker>(
    trials: Trials,
    n_figures: usize,
    threads: usize,
    stop: &Stop,
    make_worker: impl Fn() -> Result<W> + Sync,
) -> Result<Vec<f64>> {
    let mut table = memory::filled(0.0, n_figures.saturating_mul(trials.count))?;
    if table.is_empty() {
        return Ok(table);
    }
    let mut rows: Vec<&mut [f64]> = table.chunks_mut(trials.count).collect();
    if threads == 1 || trials.count == 1 {
        make_worker()?.run(trials, &mut rows, stop)?;
        return Ok(table);
    }

    let waiting = Mutex::new(rows);
    let next_piece = |width: usize| {
        let mut rows = waiting.lock().expect("cutting cannot panic");
        let left = rows[0].len();
        let len = piece_of(left, threads).next_multiple_of(width);
        let piece = trials.part(trials.count - left, len.min(trials.count.div_ceil(threads)));
        let figures = rows.iter_mut().filter_map(|row| row.split_off_mut(..piece.count));
        (left > 0).then(|| (piece, figures.collect::<Vec<_>>()))
    };
    threads::in_pool(threads, stop, || {
        (0..threads.min(trials.count)).into_par_iter().try_for_each(|_| {
            let mut worker = make_worker()?;
            while let Some((piece, mut figures)) = next_piece(worker.width()) {
                worker.run(piece, &mut figures, stop)?;
            }
            Ok(())
        })
    })?;
    Ok(table)
}

fn piece_of(left: usize, threads: usize) -> usize {
    left.div_ceil(threads * PIECES_OF_A_SHARE)
}

/// Adds the trials to `tally`, with the same result as adding the rows of [`run`].
///
/// Each thread sums up the blocks that it ran while they are in its cache. For trials of a few
/// nanoseconds, that is most of the work. Workers write the figures of the tally's layout, and a
/// row for hindsight even if the layout has none.
pub fn run_into<W: Worker>(
    tally: &mut Tally,
    trials: Trials,
    threads: usize,
    stop: &Stop,
    make_worker: impl Fn() -> Result<W> + Sync,
) -> Result<()> {
    let head = trials.part(0, tally.until_block_ends());
    let blocks = (trials.count - head.count) / BLOCK;
    if blocks < LEAST_BLOCKS_PER_THREAD * threads {
        return add_rows(tally, trials, threads, stop, &make_worker);
    }
    let middle = trials.part(head.count, blocks * BLOCK);
    let tail = trials.part(head.count + middle.count, BLOCK);
    add_rows(tally, head, threads, stop, &make_worker)?;
    add_blocks(tally, middle, threads, stop, &make_worker)?;
    add_rows(tally, tail, threads, stop, &make_worker)
}

fn figures_written(layout: Layout) -> usize {
    layout.figures() + usize::from(!layout.has_hindsight)
}

/// Of the rows that workers write, those that a tally takes.
fn tallied<T>(layout: Layout, rows: impl Iterator<Item = T>) -> Vec<T> {
    let is_tallied = |figure: usize| layout.has_hindsight || figure != layout.policies;
    rows.enumerate().filter(|row| is_tallied(row.0)).map(|row| row.1).collect()
}

fn add_rows<W: Worker>(
    tally: &mut Tally,
    trials: Trials,
    threads: usize,
    stop: &Stop,
    make_worker: impl Fn() -> Result<W> + Sync,
) -> Result<()> {
    let table = run(trials, figures_written(tally.layout()), threads, stop, make_worker)?;
    tally.add(&tallied(tally.layout(), table.chunks(trials.count.max(1))));
    Ok(())
}

fn add_blocks<W: Worker>(
    tally: &mut Tally,
    trials: Trials,
    threads: usize,
    stop: &Stop,
    make_worker: impl Fn() -> Result<W> + Sync,
) -> Result<()> {
    let (layout, blocks) = (tally.layout(), trials.count / BLOCK);
    let longest = MOST_WAITING.div_ceil(figures_written(layout).pow(2));
    let waiting = Mutex::new(0..blocks);
    let next_piece = || {
        let mut left = waiting.lock().expect("cutting cannot panic");
        let piece = left.start..left.start + piece_of(left.len(), threads).min(longest);
        left.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    };
    let merger = Mutex::new(Merger { tally, merged: 0, early: BTreeMap::new() });
    on_each_thread(threads, stop, || {
        let mut worker = make_worker()?;
        let mut table = AlignedRows::<BLOCK>::new(figures_written(layout));
        let mut rows: Vec<&mut [f64]> = table.iter_mut().map(|row| &mut row[..]).collect();
        while let Some(piece) = next_piece() {
            let mut summaries = Vec::with_capacity(piece.len());
            for block in piece.clone() {
                worker.run(trials.part(block * BLOCK, BLOCK), &mut rows, stop)?;
                let figures = tallied(layout, rows.iter().map(|row| &**row));
                summaries.push(Summary::of_block(layout, &figures));
            }
            merger.lock().expect("merging cannot panic").add(piece.start, summaries);
        }
        Ok(())
    })
}

/// Puts blocks into a tally in their own order, whichever thread finishes first.
struct Merger<'a> {
    tally: &'a mut Tally,
    merged: usize,
    /// By the number of their first block.
    early: BTreeMap<usize, Vec<Summary>>,
}

impl Merger<'_> {
    fn add(&mut self, first_block: usize, summaries: Vec<Summary>) {
        self.early.insert(first_block, summaries);
        while let Some(summaries) = self.early.remove(&self.merged) {
            summaries.iter().for_each(|summary| self.tally.add_block(summary));
            self.merged += summaries.len();
        }
    }
}

fn on_each_thread(threads: usize, stop: &Stop, job: impl Fn() -> Result<()> + Sync) -> Result<()> {
    if threads == 1 {
        return job();
    }
    threads::in_pool(threads, stop, || (0..threads).into_par_iter().try_for_each(|_| job()))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct TrialNumbers;

    impl Worker for TrialNumbers {
        fn run(&mut self, trials: Trials, figures: &mut [&mut [f64]], _: &Stop) -> Result<()> {
            for (sign, row) in [1.0, -1.0].into_iter().zip(figures) {
                (0..trials.count).for_each(|index| row[index] = sign * trials.nth(index) as f64);
            }
            Ok(())
        }
    }

    #[test]
    fn tallying_on_the_threads_gives_the_same_bits() {
        let layout = Layout { policies: 1, has_hindsight: true, measures: 0, maximize: true };
        let trials = Trials { seed: 0, first: 5, step: 3, count: 70_001 };
        let table = run(trials, 2, 1, &Stop::new(), || Ok(TrialNumbers)).unwrap();
        let mut expected = Tally::new(layout);
        expected.add(&table.chunks(trials.count).collect::<Vec<_>>());
        for threads in [1, 3] {
            let mut tally = Tally::new(layout);
            for part in [trials.part(0, 7), trials.part(7, usize::MAX)] {
                run_into(&mut tally, part, threads, &Stop::new(), || Ok(TrialNumbers)).unwrap();
            }
            assert_eq!(format!("{:?}", tally.summary()), format!("{:?}", expected.summary()));
        }
    }

    #[test]
    fn every_trial_lands_in_its_place_on_any_number_of_threads() {
        let trials = Trials { seed: 0, first: 5, step: 3, count: 1001 };
        let numbers = (0..1001).map(|index| f64::from(5 + 3 * index));
        let expected: Vec<f64> = numbers.clone().chain(numbers.map(|n| -n)).collect();
        for threads in [1, 2, 5] {
            assert_eq!(
                run(trials, 2, threads, &Stop::new(), || Ok(TrialNumbers)).unwrap(),
                expected
            );
        }
    }
}
