//! The innermost loops: for each row, lanes of sums over terms.
//!
//! The SIMD routine wants an input's lanes side by side, or one value for them all. An input that
//! is laid out otherwise is first gathered into a buffer, which is kept while it stays the same.

use std::array::from_fn;
use std::cell::RefCell;

use forehedge_runtime::simd::{self, LANES, Select, Simd, SimdBase, SimdFloat, dispatch, f64x8};

/// The most rows of each input whose sums are kept in registers together.
pub const SIDE: usize = 4;

pub struct Tile {
    pub maximize: bool,
    /// One, for the scalar routine, or at least [`LANES`].
    pub lanes: usize,
    /// The inputs change places, so that only the second can be the same in all lanes.
    pub swapped: bool,
    pub second_is_repeated: bool,
    pub packing: [Option<Packing>; 2],
    /// Offsets in the first input, the second, and the output.
    pub rows: Vec<[u32; 3]>,
    /// If not empty, each row stands for a block of rows: every pair of an offset in the first
    /// input and one in the second, each with an offset in the output. They share their loads.
    pub block: [Vec<[u32; 2]>; 2],
    pub terms: Vec<[u32; 2]>,
    pub writing: Writing,
}

pub struct Packing {
    /// Where each run of lanes starts in the input.
    pub starts: Vec<[u32; 1]>,
    /// Each lane's offset from that start. Empty if they are side by side.
    pub lanes: Vec<[u32; 1]>,
}

pub enum Writing {
    SideBySide,
    /// All lanes combine into one entry.
    Total,
    /// For each entry: its first lane and its offset. Its lanes are the first plus each `member`.
    Scattered {
        entries: Vec<[u32; 2]>,
        members: Vec<[u32; 1]>,
    },
}

#[derive(Clone, Copy)]
struct Place {
    from: [*const f64; 2],
    out: *mut f64,
    overwrite: bool,
}

/// Whether sixteen vectors of sums fit in registers.
const fn has_many_registers<S: Simd>() -> bool {
    size_of::<S::f64s>() == size_of::<[f64; LANES]>()
}

#[derive(Default)]
pub struct Buffers {
    packed: [Vec<f64>; 2],
    packed_from: [usize; 2],
    sums: Vec<f64>,
}

thread_local!(static BUFFERS: RefCell<Buffers> = RefCell::default());

impl Buffers {
    pub fn with<T>(tile: &Tile, job: impl FnOnce(&mut Self) -> T) -> T {
        // Taken, not borrowed: a signal handler may run a query while `job` checks for Ctrl-C.
        let mut buffers = BUFFERS.take();
        let grow = |buffer: &mut Vec<f64>, len: usize| buffer.resize(buffer.len().max(len), 0.0);
        for (buffer, packing) in buffers.packed.iter_mut().zip(&tile.packing) {
            grow(buffer, packing.as_ref().map_or(0, |it| it.starts.len() * tile.lanes + LANES));
        }
        grow(&mut buffers.sums, SIDE * SIDE * tile.lanes);
        buffers.packed_from = [0; 2];
        let result = job(&mut buffers);
        BUFFERS.set(buffers);
        result
    }
}

/// Safety, for all that follows: the pointers must be valid at every offset that the tile lists.
impl Tile {
    /// Whether a first visit needs no buffers.
    pub fn is_direct(&self) -> bool {
        matches!((&self.packing, &self.writing), ([None, None], Writing::SideBySide))
    }

    #[inline(always)]
    pub fn combine(&self, a: f64, b: f64) -> f64 {
        if self.maximize { a.max(b) } else { a + b }
    }

    #[inline(always)]
    pub unsafe fn run_direct(&self, inputs: [*const f64; 2], out: *mut f64) {
        debug_assert!(self.is_direct());
        // SAFETY: passed on from the caller.
        unsafe {
            match (self.lanes, self.maximize) {
                (1, false) => self.scalars(self.in_order(inputs), out, true, |a, b| a + b),
                _ => self.compute(self.in_order(inputs), out, true, &mut []),
            }
        }
    }

    pub unsafe fn run(
        &self,
        inputs: [*const f64; 2],
        out: *mut f64,
        overwrite: bool,
        buffers: &mut Buffers,
    ) {
        let mut inputs = self.in_order(inputs);
        for (side, packing) in self.packing.iter().enumerate() {
            let Some(packing) = packing else { continue };
            let buffer = &mut buffers.packed[side];
            let padding = buffer.as_ptr().align_offset(size_of::<[f64; LANES]>());
            let buffer = &mut buffer[padding..];
            if buffers.packed_from[side] != inputs[side].addr() {
                buffers.packed_from[side] = inputs[side].addr();
                // SAFETY: passed on from the caller.
                unsafe { packing.gather(inputs[side], buffer, self.lanes) };
            }
            inputs[side] = buffer.as_ptr();
        }
        // SAFETY: passed on; offsets into a packed input were made for its buffer.
        unsafe { self.compute(inputs, out, overwrite, &mut buffers.sums) }
    }

    fn in_order(&self, [left, right]: [*const f64; 2]) -> [*const f64; 2] {
        if self.swapped { [right, left] } else { [left, right] }
    }

    unsafe fn compute(&self, from: [*const f64; 2], out: *mut f64, fresh: bool, sums: &mut [f64]) {
        // SAFETY: passed on from the caller.
        unsafe {
            match (self.lanes, self.maximize) {
                (1, false) => self.scalars(from, out, fresh, |a, b| a + b),
                (1, true) => self.scalars(from, out, fresh, f64::max),
                _ => {
                    dispatch!(simd::level(), simd => match (self.maximize, self.second_is_repeated) {
                        (false, false) => self.vectors::<_, false, false>(simd, from, out, fresh, sums),
                        (false, true) => self.vectors::<_, false, true>(simd, from, out, fresh, sums),
                        (true, false) => self.vectors::<_, true, false>(simd, from, out, fresh, sums),
                        (true, true) => self.vectors::<_, true, true>(simd, from, out, fresh, sums),
                    })
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn scalars(
        &self,
        from: [*const f64; 2],
        out: *mut f64,
        overwrite: bool,
        combine: impl Fn(f64, f64) -> f64,
    ) {
        let at = Place { from, out, overwrite };
        // Most variables have few states, and a loop of unknown length costs more than its body.
        // SAFETY: passed on from the caller.
        unsafe {
            match self.terms[..] {
                [a] => self.scalar_rows(at, &[a], combine),
                [a, b] => self.scalar_rows(at, &[a, b], combine),
                [a, b, c] => self.scalar_rows(at, &[a, b, c], combine),
                [a, b, c, d] => self.scalar_rows(at, &[a, b, c, d], combine),
                _ => self.scalar_rows(at, &self.terms, combine),
            }
        }
    }

    #[inline(always)]
    unsafe fn scalar_rows(&self, at: Place, terms: &[[u32; 2]], combine: impl Fn(f64, f64) -> f64) {
        for row in &self.rows {
            // SAFETY: passed on from the caller.
            unsafe {
                let (first, second) =
                    (at.from[0].add(row[0] as usize), at.from[1].add(row[1] as usize));
                let out = at.out.add(row[2] as usize);
                let product = |[a, b]: [u32; 2]| *first.add(a as usize) * *second.add(b as usize);
                let mut sum = product(terms[0]);
                for &term in &terms[1..] {
                    sum = combine(sum, product(term));
                }
                *out = if at.overwrite { sum } else { combine(*out, sum) };
            }
        }
    }

    #[inline(always)]
    unsafe fn vectors<S: Simd, const MAX: bool, const REPEATED: bool>(
        &self,
        simd: S,
        [first, second]: [*const f64; 2],
        out: *mut f64,
        overwrite: bool,
        sums: &mut [f64],
    ) {
        const ONLY: [[u32; 2]; 1] = [[0; 2]];
        let (firsts, other_firsts) = match has_many_registers::<S>() && !REPEATED {
            true => self.block[0].as_chunks::<SIDE>(),
            false => (&[][..], &self.block[0][..]),
        };
        let (seconds, other_seconds) = self.block[1].as_chunks::<SIDE>();
        for row in &self.rows {
            // SAFETY: passed on from the caller.
            unsafe {
                let from = [first.add(row[0] as usize), second.add(row[1] as usize)];
                let at = Place { from, out: out.add(row[2] as usize), overwrite };
                if MAX || self.block[0].is_empty() {
                    self.block::<S, MAX, REPEATED, 1, 1>(simd, at, ONLY, ONLY, sums);
                    continue;
                }
                for &firsts in firsts {
                    for &seconds in seconds {
                        self.block::<S, MAX, REPEATED, SIDE, SIDE>(simd, at, firsts, seconds, sums);
                    }
                    for &second in other_seconds {
                        self.block::<S, MAX, REPEATED, SIDE, 1>(simd, at, firsts, [second], sums);
                    }
                }
                for &first in other_firsts {
                    for &seconds in seconds {
                        self.block::<S, MAX, REPEATED, 1, SIDE>(simd, at, [first], seconds, sums);
                    }
                    for &second in other_seconds {
                        self.block::<S, MAX, REPEATED, 1, 1>(simd, at, [first], [second], sums);
                    }
                }
            }
        }
    }

    /// All lanes of `M` × `N` rows. Unless they go straight to the output, `sums` must hold them.
    #[inline(always)]
    unsafe fn block<
        S: Simd,
        const MAX: bool,
        const REPEATED: bool,
        const M: usize,
        const N: usize,
    >(
        &self,
        simd: S,
        at: Place,
        firsts: [[u32; 2]; M],
        seconds: [[u32; 2]; N],
        sums: &mut [f64],
    ) {
        let in_place = at.overwrite && matches!(self.writing, Writing::SideBySide);
        let most_vectors = if has_many_registers::<S>() { 16 } else { 4 } / (M * N);
        // SAFETY: passed on from the caller.
        unsafe {
            let out = |m: usize, n: usize| at.out.add((firsts[m][1] + seconds[n][1]) as usize);
            let firsts: [_; M] = from_fn(|m| at.from[0].add(firsts[m][0] as usize));
            let seconds: [_; N] = from_fn(|n| at.from[1].add(seconds[n][0] as usize));
            // A single total would wait for each of its own additions.
            if M * N > 1 && !REPEATED && matches!(self.writing, Writing::Total) {
                let totals = self.totals(simd, firsts, seconds);
                for (row, total) in totals.as_flattened().iter().enumerate() {
                    let (out, total) = (out(row / N, row % N), total.reduce_sum());
                    *out = if at.overwrite { total } else { *out + total };
                }
                return;
            }
            let buffer = sums.as_mut_ptr();
            let place =
                |m, n| if in_place { out(m, n) } else { buffer.add((m * N + n) * self.lanes) };
            let to: [[*mut f64; N]; M] = from_fn(|m| from_fn(|n| place(m, n)));
            let mut lane = 0;
            // The last vectors overlap the ones before, and store the same values again.
            while most_vectors >= 4 && lane + 3 * LANES < self.lanes && self.lanes >= 4 * LANES {
                lane = lane.min(self.lanes - 4 * LANES);
                self.sum_terms::<S, MAX, REPEATED, M, N, 4>(simd, firsts, seconds, &to, lane);
                lane += 4 * LANES;
            }
            while most_vectors >= 2 && lane + LANES < self.lanes && self.lanes >= 2 * LANES {
                lane = lane.min(self.lanes - 2 * LANES);
                self.sum_terms::<S, MAX, REPEATED, M, N, 2>(simd, firsts, seconds, &to, lane);
                lane += 2 * LANES;
            }
            while lane < self.lanes {
                lane = lane.min(self.lanes - LANES);
                self.sum_terms::<S, MAX, REPEATED, M, N, 1>(simd, firsts, seconds, &to, lane);
                lane += LANES;
            }
            for row in (0..M * N).filter(|_| !in_place) {
                let sums = &sums[row * self.lanes..][..self.lanes];
                self.write::<MAX>(sums, out(row / N, row % N), at.overwrite);
            }
        }
    }

    /// For each of `M` × `N` rows, a vector that adds up to the sum over all terms and lanes.
    #[inline(always)]
    unsafe fn totals<S: Simd, const M: usize, const N: usize>(
        &self,
        simd: S,
        firsts: [*const f64; M],
        seconds: [*const f64; N],
    ) -> [[f64x8<S>; N]; M] {
        let mut totals = [[f64x8::splat(simd, 0.0); N]; M];
        for lane in (0..self.lanes).step_by(LANES) {
            // The last vector overlaps the one before, whose lanes must not count twice.
            let start = lane.min(self.lanes - LANES);
            let is_new = f64x8::from_fn(simd, |at| at as f64).simd_ge((lane - start) as f64);
            for &[a, b] in &self.terms {
                for n in 0..N {
                    // SAFETY: passed on from the caller; these lanes are all within the tile.
                    let y = unsafe { load(simd, seconds[n].add(b as usize + start)) };
                    let y = is_new.select(y, f64x8::splat(simd, 0.0));
                    for m in 0..M {
                        // SAFETY: as above.
                        let x = unsafe { load(simd, firsts[m].add(a as usize + start)) };
                        totals[m][n] = x.mul_add(y, totals[m][n]);
                    }
                }
            }
        }
        totals
    }

    /// Stores `V` vectors of sums for each of `M` × `N` rows, from `lane` on.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain counted loops unroll into registers")]
    unsafe fn sum_terms<
        S: Simd,
        const MAX: bool,
        const REPEATED: bool,
        const M: usize,
        const N: usize,
        const V: usize,
    >(
        &self,
        simd: S,
        firsts: [*const f64; M],
        seconds: [*const f64; N],
        to: &[[*mut f64; N]; M],
        lane: usize,
    ) {
        let mut sums = [[[f64x8::splat(simd, 0.0); V]; N]; M];
        // SAFETY: passed on from the caller; these lanes are all within the tile.
        unsafe {
            for &[a, b] in &self.terms {
                for v in 0..V {
                    let at = lane + v * LANES;
                    for n in 0..N {
                        let y = match REPEATED {
                            true => f64x8::splat(simd, *seconds[n].add(b as usize)),
                            false => load(simd, seconds[n].add(b as usize + at)),
                        };
                        for m in 0..M {
                            let x = load(simd, firsts[m].add(a as usize + at));
                            let sum = &mut sums[m][n][v];
                            *sum = if MAX { sum.max(x * y) } else { x.mul_add(y, *sum) };
                        }
                    }
                }
            }
            for m in 0..M {
                for n in 0..N {
                    for v in 0..V {
                        sums[m][n][v].store_array(&mut *to[m][n].add(lane + v * LANES).cast());
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn write<const MAX: bool>(&self, sums: &[f64], out: *mut f64, overwrite: bool) {
        let combine = |a: f64, b: f64| {
            if !MAX {
                a + b
            } else if a > b {
                a
            } else {
                b
            }
        };
        // SAFETY: passed on from the caller; scattered lanes are below `sums.len()`.
        unsafe {
            let put = |at: usize, value: f64| {
                *out.add(at) = if overwrite { value } else { combine(*out.add(at), value) };
            };
            match &self.writing {
                Writing::SideBySide => {
                    let out = std::slice::from_raw_parts_mut(out, sums.len());
                    out.iter_mut()
                        .zip(sums)
                        .for_each(|(entry, &sum)| *entry = combine(*entry, sum));
                }
                Writing::Total => {
                    let (vectors, rest) = sums.as_chunks::<LANES>();
                    let folded = vectors.iter().fold([0.0; LANES], |folded, vector| {
                        from_fn(|lane| combine(folded[lane], vector[lane]))
                    });
                    put(0, folded.iter().chain(rest).copied().fold(0.0, combine));
                }
                Writing::Scattered { entries, members } => {
                    for &[lane, at] in entries {
                        let sums = sums.as_ptr().add(lane as usize);
                        let others =
                            members[1..].iter().map(|&[member]| *sums.add(member as usize));
                        put(at as usize, others.fold(*sums, combine));
                    }
                }
            }
        }
    }
}

/// Safety: [`LANES`] entries must be readable at `from`.
#[inline(always)]
unsafe fn load<S: Simd>(simd: S, from: *const f64) -> f64x8<S> {
    // SAFETY: passed on from the caller; an array is aligned as its entries are.
    f64x8::load_array_ref(simd, unsafe { &*from.cast() })
}

impl Packing {
    unsafe fn gather(&self, input: *const f64, buffer: &mut [f64], lanes: usize) {
        for (run, &[start]) in buffer.chunks_exact_mut(lanes).zip(&self.starts) {
            // SAFETY: passed on from the caller.
            unsafe {
                let from = input.add(start as usize);
                if self.lanes.is_empty() {
                    run.copy_from_slice(std::slice::from_raw_parts(from, lanes));
                }
                for (slot, &[lane]) in run.iter_mut().zip(&self.lanes) {
                    *slot = *from.add(lane as usize);
                }
            }
        }
    }
}
