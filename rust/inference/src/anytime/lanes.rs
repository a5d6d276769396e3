//! Arithmetic for many samples side by side, on base-2 logarithms.
//!
//! It uses no platform maths and no fused operations, so every machine draws the same samples.

use std::f32::consts::{LN_2, LOG2_E, SQRT_2};
use std::ops::{Deref, DerefMut};

use fearless_simd::prelude::*;
pub use fearless_simd::{f32x16, mask32x16, u32x16};
use forehedge_runtime::simd::{self, dispatch};

use crate::model::Model;

/// The lanes of one vector. Samples go two vectors at a time, so that neither waits for itself.
pub const HALF: usize = 16;
pub const WIDTH: usize = 2 * HALF;

/// Stands in for the logarithm of zero where that is to be subtracted.
pub const VERY_LOW: f32 = -1e30;

/// A number for each of [`WIDTH`] samples.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Lanes<T>(pub [[T; HALF]; 2]);

impl<T> Lanes<T> {
    pub fn from_fn(mut of_lane: impl FnMut(usize) -> T) -> Self {
        Self([0, HALF].map(|first| std::array::from_fn(|lane| of_lane(first + lane))))
    }
}

impl<T> Deref for Lanes<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.0.as_flattened()
    }
}

impl<T> DerefMut for Lanes<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.0.as_flattened_mut()
    }
}

impl Lanes<f32> {
    pub const ZERO: Self = Self([[0.0; HALF]; 2]);

    #[inline(always)]
    pub fn half<S: Simd>(&self, simd: S, half: usize) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0[half])
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, half: usize, more: f32x16<S>) {
        self.0[half] = (self.half(more.simd, half) + more).to_array();
    }
}

impl Lanes<u32> {
    #[inline(always)]
    pub fn half<S: Simd>(&self, simd: S, half: usize) -> u32x16<S> {
        u32x16::load_array_ref(simd, &self.0[half])
    }
}

/// The first entries of `logs`, with the logarithm of zero where it has too few.
#[inline(always)]
pub fn load<S: Simd>(simd: S, logs: &[f32]) -> f32x16<S> {
    if let Some(whole) = logs.first_chunk() {
        return f32x16::load_array_ref(simd, whole);
    }
    let mut padded = [f32::NEG_INFINITY; HALF];
    padded[..logs.len()].copy_from_slice(logs);
    f32x16::load_array(simd, padded)
}

/// Overwrites the first entries of `logs`, or all if it has few.
#[inline(always)]
pub fn store<S: Simd>(values: f32x16<S>, logs: &mut [f32]) {
    match logs.first_chunk_mut() {
        Some(whole) => values.store_array(whole),
        None => logs.copy_from_slice(&values.to_array()[..logs.len()]),
    }
}

/// For `x` of at most zero, with a relative error below 10^-6. Zero below 2^-100.
#[inline(always)]
pub fn exp2<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // Adding this leaves the nearest whole number in the last bits.
    const ROUNDER: f32 = 12_582_912.0;
    // Subnormal numbers are slow, so none may come about even in lanes that are thrown away.
    let within = x.max(-100.0);
    let rounded = within + ROUNDER;
    let y = (within - (rounded - ROUNDER)) * LN_2;
    let high = (y * (1.0 / 720.0) + 1.0 / 120.0) * y + 1.0 / 24.0;
    let series = (y + 1.0) + y * y * ((y * (1.0 / 6.0) + 0.5) + y * y * high);
    let value = (series.bitcast::<u32x16<S>>() + (rounded.bitcast::<u32x16<S>>() << 23)).bitcast();
    x.simd_gt(-100.0).select(value, f32x16::splat(x.simd, 0.0))
}

/// Of `x` or of one, whichever is larger: within 10^-6 and the rounding of the result.
#[inline(always)]
pub fn log2<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    let x = x.max(1.0);
    let exponent = ((x * SQRT_2).bitcast::<u32x16<S>>() >> 23) - 127;
    let mantissa: f32x16<S> = (x.bitcast::<u32x16<S>>() - (exponent << 23)).bitcast();
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let series = ((t * t * (1.0 / 7.0) + 0.2) * (t * t) + 1.0 / 3.0) * (t * t) + 1.0;
    exponent.cast_signed().to_float::<f32x16<S>>() + t * series * (2.0 * LOG2_E)
}

/// A number in (0, 1) for each lane of one half, from one draw of `bits`.
#[inline(always)]
pub fn uniforms<S: Simd>(simd: S, bits: u64, half: usize) -> f32x16<S> {
    const LANE: [u32; HALF] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    // The finaliser of MurmurHash3, with half of the bits put in at each multiplication.
    let x = (u32x16::load_array(simd, LANE) + (half * HALF) as u32) * 0x9E37_79B9 + bits as u32;
    let x = (x ^ (x >> 16)) * 0x85EB_CA6B;
    let x = (x ^ (x >> 13) ^ (bits >> 32) as u32) * 0xC2B2_AE35;
    ((x >> 8) | 1).cast_signed().to_float::<f32x16<S>>() * (1.0 / (1 << 24) as f32)
}

/// The outcome of [`draw`].
pub struct Drawn<S: Simd> {
    pub states: u32x16<S>,
    /// The largest logarithm, and the sum of the weights as multiples of the largest.
    pub top: f32x16<S>,
    pub total: f32x16<S>,
}

/// In one half, draws states in proportion to 2^(`coldness` × `logs`), and leaves their `weights`.
#[inline(always)]
pub fn draw<S: Simd>(
    logs: &[Lanes<f32>],
    half: usize,
    coldness: f32x16<S>,
    bits: u64,
    weights: &mut [Lanes<f32>],
) -> Drawn<S> {
    let (top, total) = weigh(logs, half, coldness, weights);
    let threshold = uniforms(coldness.simd, bits, half) * total;
    Drawn { states: pick(&weights[..logs.len()], half, threshold), top, total }
}

/// The first part of [`draw`]. Returns the largest logarithm and the sum of the weights.
#[inline(always)]
pub fn weigh<S: Simd>(
    logs: &[Lanes<f32>],
    half: usize,
    coldness: f32x16<S>,
    weights: &mut [Lanes<f32>],
) -> (f32x16<S>, f32x16<S>) {
    let simd = coldness.simd;
    let (mut top, mut total) = (f32x16::splat(simd, VERY_LOW), f32x16::splat(simd, 0.0));
    for logs in logs {
        top = top.max(logs.half(simd, half));
    }
    for state in 0..logs.len() {
        let weight = exp2(coldness * (logs[state].half(simd, half) - top));
        (weights[state].0[half], total) = (weight.to_array(), total + weight);
    }
    (top, total)
}

/// The first state at which the sum of the `weights` reaches `threshold`.
#[inline(always)]
pub fn pick<S: Simd>(weights: &[Lanes<f32>], half: usize, threshold: f32x16<S>) -> u32x16<S> {
    let simd = threshold.simd;
    let (mut states, mut below) = (u32x16::splat(simd, 0), f32x16::splat(simd, 0.0));
    for weights in &weights[..weights.len() - 1] {
        below += weights.half(simd, half);
        states = below.simd_lt(threshold).select(states + 1, states);
    }
    states
}

/// For each lane, the sum of some variables' states times their strides.
#[inline(always)]
pub fn offsets<S: Simd>(simd: S, strides: &[(u32, u32)], states: &[Lanes<u32>]) -> Lanes<u32> {
    let [mut first, mut second] = [u32x16::splat(simd, 0); 2];
    for &(variable, stride) in strides {
        first += states[variable as usize].half(simd, 0) * stride;
        second += states[variable as usize].half(simd, 1) * stride;
    }
    Lanes([first.to_array(), second.to_array()])
}

/// The entry of `table` at each lane's offset.
#[inline(always)]
pub fn look_up(table: &[f32], offsets: &Lanes<u32>) -> Lanes<f32> {
    let mut entries = [[0.0; HALF]; 2];
    for lane in 0..HALF {
        entries[0][lane] = table[offsets.0[0][lane] as usize];
        entries[1][lane] = table[offsets.0[1][lane] as usize];
    }
    Lanes(entries)
}

/// Adds to each state's `logs` the entry of `table` at the lane's offset plus state × `stride`,
/// or `floor` if that is higher.
#[inline(always)]
pub fn add_entries<S: Simd>(
    simd: S,
    logs: &mut [Lanes<f32>],
    (table, stride): (&[f32], usize),
    offsets: &Lanes<u32>,
    floor: f32,
) {
    for (state, logs) in logs.iter_mut().enumerate() {
        let entries = look_up(&table[state * stride..], offsets);
        logs.add(0, entries.half(simd, 0).max(floor));
        logs.add(1, entries.half(simd, 1).max(floor));
    }
}

/// In each row of `to`, lanes take the value in `from` of the lane that `lane_of` names, if any.
pub fn shuffle(
    from: &[Lanes<u32>],
    to: &mut [Lanes<u32>],
    lane_of: impl Fn(usize) -> Option<usize>,
) {
    // Each lane names its four bytes.
    let bytes = |lane: usize| 0x0302_0100 + 0x0404_0404 * lane as u32;
    let picks = Lanes::from_fn(|lane| lane_of(lane).map_or(u32::MAX, bytes));
    dispatch!(simd::level(), simd => for half in 0..2 {
        let picks = picks.half(simd, half);
        let stays = picks.simd_eq(u32::MAX);
        if stays.all_true() {
            continue;
        }
        for (to, from) in to.iter_mut().zip(from) {
            let picked = from.half(simd, 0).concat_swizzle_dyn(from.half(simd, 1), picks.to_bytes());
            to.0[half] = stays.select(to.half(simd, half), picked).to_array();
        }
    });
}

/// The logarithms of all tables, end to end, each less that of its largest entry.
pub struct LogTables {
    pub values: Vec<f32>,
    pub starts: Vec<usize>,
    /// The sum of what was taken off.
    pub shift: f64,
}

impl LogTables {
    pub fn new(model: &Model) -> Self {
        let len = model.factors.iter().map(|factor| factor.values.len()).sum();
        let mut tables = Self { values: Vec::with_capacity(len), starts: vec![0], shift: 0.0 };
        for factor in &model.factors {
            let top = libm::log2(factor.largest());
            tables.values.extend(factor.values.iter().map(|&x| (libm::log2(x) - top) as f32));
            tables.starts.push(tables.values.len());
            tables.shift += top;
        }
        tables
    }

    pub fn of(&self, factor: usize) -> &[f32] {
        &self.values[self.starts[factor]..self.starts[factor + 1]]
    }
}

#[cfg(test)]
mod tests {
    use forehedge_runtime::random::Stream;

    use super::*;

    #[test]
    fn powers_and_logarithms_keep_their_stated_accuracy() {
        let of = |x: f32| {
            dispatch!(simd::level(), simd => {
                [exp2(f32x16::splat(simd, -x))[0], log2(f32x16::splat(simd, 1.0 + x))[0]]
            })
        };
        for x in (0..99_000).map(|step| step as f32 / 1000.0) {
            let [power, log] = of(x).map(f64::from);
            assert!((power / libm::exp2(-f64::from(x)) - 1.0).abs() < 1e-6);
            assert!((log - libm::log2(f64::from(1.0 + x))).abs() < 1e-6);
        }
        assert_eq!([f32::INFINITY, -VERY_LOW, 0.0].map(|x| of(x)[0]), [0.0, 0.0, 1.0]);
    }

    #[test]
    fn lanes_are_uniform_and_unrelated() {
        let (mut stream, mut counts) = (Stream::from_key(1), [[0.0f64; 16]; WIDTH]);
        for _ in 0..64_000 {
            let bits = stream.bits();
            let numbers = dispatch!(simd::level(), simd => Lanes([0, 1].map(|half| uniforms(simd, bits, half).to_array())));
            let quarters = Lanes::from_fn(|lane| (4.0 * numbers[lane]) as usize);
            (1..WIDTH).for_each(|lane| counts[lane][4 * quarters[0] + quarters[lane]] += 1.0);
        }
        for counts in &counts[1..] {
            let chi_square: f64 = counts.iter().map(|n| (n - 4000.0).powi(2) / 4000.0).sum();
            assert!(chi_square < 44.3, "beyond the 99.99% point: {chi_square}");
        }
    }
}
