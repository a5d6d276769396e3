//! The one table kernel: `out[..] = Σ left[..] × right[..]`, or the same with a maximum.
//!
//! The join of the two inputs is never stored. Its axes are split into a [`Tile`], which one SIMD
//! routine computes, and loops around it. Threads share the loops. How sums are grouped depends
//! on the shapes alone, so results are the same for any number of threads.

mod tile;
mod tiling;

use std::ops::Range;

use forehedge_runtime::{Result, memory};

use crate::watch::Watch;
use tile::{Buffers, Tile};

pub const LEFT: usize = 0;
pub const RIGHT: usize = 1;
pub const OUT: usize = 2;

/// Rows of a join that make a task worth a thread, and that pass between checks of the watch.
const TASK_ROWS: usize = 1 << 16;
const MAX_TASKS: usize = 64;

/// A variable of the join, with its stride in each table. Zero means that the table lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    pub size: usize,
    pub strides: [usize; 3],
}

impl Axis {
    pub fn is_summed(&self) -> bool {
        self.strides[OUT] == 0
    }
}

pub fn row_count(axes: &[Axis]) -> usize {
    axes.iter().map(|axis| axis.size).product()
}

/// The offsets in each table of row `index` of the join over `axes`, the last fastest.
pub fn offsets_at(axes: &[Axis], mut index: usize) -> [usize; 3] {
    let mut offsets = [0; 3];
    for axis in axes.iter().rev() {
        let state = index % axis.size;
        index /= axis.size;
        (0..3).for_each(|table| offsets[table] += state * axis.strides[table]);
    }
    offsets
}

/// The offsets of all rows of the join over `axes`, which come innermost first.
pub fn all_offsets<const N: usize>(
    axes: impl Iterator<Item = (usize, [usize; N])> + Clone,
) -> Vec<[u32; N]> {
    let mut offsets = Vec::with_capacity(axes.clone().map(|(size, _)| size).product());
    offsets.push([0; N]);
    for (size, strides) in axes {
        let block = offsets.len();
        for earlier in 0..block * (size - 1) {
            let from: [u32; N] = offsets[earlier];
            offsets.push(std::array::from_fn(|table| from[table] + strides[table] as u32));
        }
    }
    offsets
}

pub struct Kernel {
    tile: Tile,
    /// Outermost first.
    loops: Vec<Axis>,
    sharing: Sharing,
    /// How many entries of each table the axes reach.
    extents: [usize; 3],
    /// Rows of the join.
    pub rows: usize,
    /// Rows for each entry of the output.
    pub terms: usize,
}

#[derive(Clone, Copy)]
enum Sharing {
    Alone,
    /// The outer loops run over this many disjoint parts of the output.
    Groups(usize),
    /// The output is small: this many tasks each fill a copy, and the copies are combined.
    Copies(usize),
}

/// The output, which tasks write at disjoint places.
#[derive(Clone, Copy)]
struct Target(*mut f64);

// SAFETY: `Kernel::run` gives tasks disjoint entries, and outlives them.
unsafe impl Sync for Target {}

impl Kernel {
    /// The axes must give each entry of the output one place, and be at most 64.
    pub fn new(axes: &[Axis], maximize: bool) -> Self {
        let extents = [LEFT, RIGHT, OUT].map(|table| {
            1 + axes.iter().map(|axis| (axis.size - 1) * axis.strides[table]).sum::<usize>()
        });
        assert!(extents.iter().all(|&extent| u32::try_from(extent).is_ok()));
        let rows = row_count(axes);
        let (tile, mut loops) = tiling::choose(axes, extents, maximize);
        let tasks = (rows / TASK_ROWS).min(MAX_TASKS).min(row_count(&loops));
        let copies = tasks.min(rows / extents[OUT] / 256).min((1 << 18) / extents[OUT]);
        let sharing = if tasks < 2 {
            Sharing::Alone
        } else if copies >= tasks.min(8) {
            Sharing::Copies(copies)
        } else {
            let (mut groups, mut moved) = (1, 0);
            for place in 0..loops.len() {
                if groups < tasks.min(16) && !loops[place].is_summed() {
                    groups *= loops[place].size;
                    loops[moved..=place].rotate_right(1);
                    moved += 1;
                }
            }
            Sharing::Groups(groups)
        };
        let terms = axes.iter().filter(|axis| axis.is_summed()).map(|axis| axis.size).product();
        Self { tile, loops, sharing, extents, rows, terms }
    }

    /// Whether threads can share its work.
    pub fn is_shared(&self) -> bool {
        !matches!(self.sharing, Sharing::Alone)
    }

    /// Overwrites every entry of `out` that the axes reach.
    #[inline(always)]
    pub fn run(&self, inputs: [&[f64]; 2], out: &mut [f64], watch: &Watch) -> Result<()> {
        let lengths = [inputs[LEFT].len(), inputs[RIGHT].len(), out.len()];
        assert!((0..3).all(|table| self.extents[table] <= lengths[table]));
        if self.loops.is_empty() && self.tile.is_direct() {
            // SAFETY: the tile stays within the extents, which were just checked.
            unsafe {
                self.tile
                    .run_direct([inputs[LEFT].as_ptr(), inputs[RIGHT].as_ptr()], out.as_mut_ptr())
            };
            return Ok(());
        }
        self.run_in_tasks(inputs, out, watch)
    }

    /// The caller has checked the extents.
    fn run_in_tasks(&self, inputs: [&[f64]; 2], out: &mut [f64], watch: &Watch) -> Result<()> {
        let target = Target(out.as_mut_ptr());
        let tiles = row_count(&self.loops);
        let parts = |units: usize, tasks: usize| -> Vec<Range<usize>> {
            let start = |task: usize| units * task / tasks * (tiles / units);
            (0..tasks).map(|task| start(task)..start(task + 1)).collect()
        };
        match self.sharing {
            Sharing::Alone => self.run_tiles(0..tiles, inputs, &target, true, watch),
            Sharing::Groups(groups) => {
                let run = |part| self.run_tiles(part, inputs, &target, true, watch);
                watch.map(parts(groups, groups.min(MAX_TASKS)), run).map(drop)
            }
            Sharing::Copies(count) => {
                let copies = watch.map(parts(tiles, count), |part| {
                    let mut copy = memory::filled(0.0, self.extents[OUT])?;
                    self.run_tiles(part, inputs, &Target(copy.as_mut_ptr()), false, watch)?;
                    Ok(copy)
                })?;
                out[..self.extents[OUT]].copy_from_slice(&copies[0]);
                for copy in &copies[1..] {
                    out.iter_mut()
                        .zip(copy)
                        .for_each(|(sum, &x)| *sum = self.tile.combine(*sum, x));
                }
                Ok(())
            }
        }
    }

    /// With `overwrite`, the first tile to reach an entry replaces what was there.
    fn run_tiles(
        &self,
        tiles: Range<usize>,
        inputs: [&[f64]; 2],
        target: &Target,
        overwrite: bool,
        watch: &Watch,
    ) -> Result<()> {
        let mut states = [0; 64];
        let mut rest = tiles.start;
        for (place, axis) in self.loops.iter().enumerate().rev() {
            (states[place], rest) = (rest % axis.size, rest / axis.size);
        }
        let states = &mut states[..self.loops.len()];
        let mut offsets = offsets_at(&self.loops, tiles.start);
        let rows_per_tile = self.rows / row_count(&self.loops);
        let mut unchecked_rows = 0;
        Buffers::with(&self.tile, |buffers| {
            for _ in tiles {
                let is_first =
                    self.loops.iter().zip(&*states).all(|(a, &s)| s == 0 || !a.is_summed());
                // SAFETY: loops and tile together stay within the extents, which `run` checked.
                // No other task has the same states of the output's outer axes.
                unsafe {
                    let from =
                        [LEFT, RIGHT].map(|table| inputs[table].as_ptr().add(offsets[table]));
                    self.tile.run(from, target.0.add(offsets[OUT]), overwrite && is_first, buffers);
                }
                for (axis, state) in self.loops.iter().zip(states.iter_mut()).rev() {
                    *state += 1;
                    (0..3).for_each(|table| offsets[table] += axis.strides[table]);
                    if *state < axis.size {
                        break;
                    }
                    *state = 0;
                    (0..3).for_each(|table| offsets[table] -= axis.size * axis.strides[table]);
                }
                unchecked_rows += rows_per_tile;
                if unchecked_rows >= TASK_ROWS {
                    unchecked_rows = 0;
                    watch.check()?;
                }
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use forehedge_runtime::Stop;
    use forehedge_runtime::random::Stream;

    use super::*;

    fn random_axes(stream: &mut Stream) -> Vec<Axis> {
        let mut axes = Vec::new();
        let rows = 1 << stream.below(19);
        while row_count(&axes) < rows {
            let size = [2, 2, 2, 3, 4, 5, 9, 21][stream.below(8)];
            let has = [[1, 0, 1], [1, 0, 1], [0, 1, 1], [1, 1, 1], [1, 1, 0], [1, 0, 0]];
            axes.push(Axis { size, strides: has[stream.below(6)] });
        }
        for table in 0..3 {
            if stream.below(3) == 0 {
                stream.shuffle(&mut axes);
            }
            let mut stride = 1;
            for axis in axes.iter_mut().filter(|axis| axis.strides[table] > 0) {
                (axis.strides[table], stride) = (stride, stride * axis.size);
            }
        }
        axes
    }

    #[test]
    fn any_shape_agrees_with_a_plain_loop_on_any_number_of_threads() {
        let mut stream = Stream::from_key(1);
        for case in 0..300 {
            let (axes, maximize) = (random_axes(&mut stream), case % 3 == 0);
            let kernel = Kernel::new(&axes, maximize);
            let [left, right, mut out]: [Vec<f64>; 3] =
                kernel.extents.map(|len| (0..len).map(|_| stream.below(9) as f64).collect());
            let mut expected = vec![0.0f64; out.len()];
            for [l, r, o] in all_offsets(axes.iter().map(|axis| (axis.size, axis.strides))) {
                let (product, sum) = (left[l as usize] * right[r as usize], expected[o as usize]);
                expected[o as usize] = if maximize { sum.max(product) } else { sum + product };
            }
            let stop = Stop::new();
            let watch = Watch::new(&stop, Some(1 + case % 2)).unwrap();
            watch.with_threads(1e9, |watch| kernel.run([&left, &right], &mut out, watch)).unwrap();
            assert!(out == expected, "{axes:?}");
        }
    }
}
