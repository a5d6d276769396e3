//! Random streams, each owned by one (seed, trial, purpose).
//!
//! The generator is SplitMix64 (Steele, Lea and Flood, 2014), used by counter: draw `i` is a hash
//! of the stream's key and `i`. Any draw can be had without the earlier ones, also in SIMD lanes.
//! Transcendental functions come from `libm`, since the platform's own differ in the last bit.

use crate::simd::{self, dispatch};

const GOLDEN_GAMMA: u64 = 0x9E37_79B9_7F4A_7C15;

const SHUFFLED_TOGETHER: usize = 64;

/// What draws are for. Keeping purposes apart means that one more draw here moves none there.
/// The numbers are part of every seeded result: add to them, never change them.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Instance = 1,
    Order = 2,
    Prediction = 3,
    Policy = 4,
    Learning = 5,
    Sampling = 6,
}

#[derive(Clone, Copy, Debug)]
pub struct Stream {
    state: u64,
}

#[inline(always)]
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ (bits >> 31)
}

/// 52 random bits as a number in [0, 1). No integer conversion, which AVX2 lacks.
#[inline(always)]
pub fn unit_interval(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | (bits >> 12)) - 1.0
}

/// Random bits as a number in `0..count`, without the 128-bit product that SIMD lacks.
#[inline(always)]
pub fn index_below(bits: u64, count: u32) -> u32 {
    let count = u64::from(count);
    (((bits >> 32) * count + (((bits & 0xFFFF_FFFF) * count) >> 32)) >> 32) as u32
}

impl Stream {
    #[inline(always)]
    pub fn new(seed: u64, trial: u64, purpose: Purpose) -> Self {
        Self::from_key(mix(seed)).branch(purpose as u64).branch(trial)
    }

    #[inline(always)]
    pub fn from_key(key: u64) -> Self {
        Self { state: key }
    }

    /// What [`from_key`](Self::from_key) would need to go on from here.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        self.state
    }

    /// An unrelated stream for each `index`.
    #[inline(always)]
    pub fn branch(&self, index: u64) -> Self {
        Self::from_key(self.bits_at(index))
    }

    /// What [`bits`](Self::bits) would return after `index` other draws.
    #[inline(always)]
    pub fn bits_at(&self, index: u64) -> u64 {
        mix(self.state.wrapping_add(index.wrapping_add(1).wrapping_mul(GOLDEN_GAMMA)))
    }

    /// What [`uniform`](Self::uniform) would return after `index` other draws.
    #[inline(always)]
    pub fn uniform_at(&self, index: u64) -> f64 {
        unit_interval(self.bits_at(index))
    }

    #[inline(always)]
    pub fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_add(GOLDEN_GAMMA);
        mix(self.state)
    }

    /// Uniform on [0, 1).
    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        unit_interval(self.bits())
    }

    /// Uniform on `0..count`, with a bias of at most `count` / 2⁶⁴.
    #[inline(always)]
    pub fn below(&mut self, count: usize) -> usize {
        ((u128::from(self.bits()) * count as u128) >> 64) as usize
    }

    /// The same draw as [`below`](Self::below), in a form that suits SIMD.
    #[inline(always)]
    pub fn below_u32(&mut self, count: u32) -> u32 {
        index_below(self.bits(), count)
    }

    /// Standard normal, by the Box–Muller transform.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * libm::log(1.0 - self.uniform())).sqrt();
        radius * libm::cos(std::f64::consts::TAU * self.uniform())
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.shuffle_from(0, items);
    }

    /// Puts the items from `first` on where [`shuffle`](Self::shuffle) would, and leaves the others
    /// before them in any order.
    pub fn shuffle_from<T>(&mut self, first: usize, items: &mut [T]) {
        let mut left = items.len();
        // The draws of a long list are hashed a batch at a time, in SIMD.
        while left > SHUFFLED_TOGETHER.max(first) && u32::try_from(left).is_ok() {
            let mut others = [0; SHUFFLED_TOGETHER];
            self.draw_swaps(left as u32, &mut others);
            for other in others {
                left -= 1;
                items.swap(left, other as usize);
            }
        }
        for last in (first.max(1)..left).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    fn draw_swaps(&mut self, left: u32, others: &mut [u32; SHUFFLED_TOGETHER]) {
        let stream = *self;
        dispatch!(simd::level(), _ => {
            for (done, other) in others.iter_mut().enumerate() {
                *other = index_below(stream.bits_at(done as u64), left - done as u32);
            }
        });
        self.state = self.state.wrapping_add(GOLDEN_GAMMA.wrapping_mul(SHUFFLED_TOGETHER as u64));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outputs_are_those_of_splitmix64() {
        let mut stream = Stream::from_key(1_234_567);
        let third = stream.bits_at(2);
        let draws = [stream.bits(), stream.bits(), stream.bits()];
        assert_eq!(draws, [6457827717110365317, 3203168211198807973, 9817491932198370423]);
        assert_eq!(third, draws[2]);
    }

    #[test]
    fn narrow_and_wide_products_give_the_same_draw() {
        for (key, count) in (0..3000).zip([1, 59, u32::MAX].into_iter().cycle()) {
            let (mut narrow, mut wide) = (Stream::from_key(key), Stream::from_key(key));
            assert_eq!(narrow.below_u32(count) as usize, wide.below(count as usize));
        }
    }

    #[test]
    fn a_long_shuffle_makes_the_draws_of_the_plain_loop() {
        for len in [64, 65, 200] {
            let (mut fast, mut plain) = (Stream::from_key(9), Stream::from_key(9));
            let (mut ours, mut expected): (Vec<_>, Vec<_>) = (0..len).map(|at| (at, at)).unzip();
            fast.shuffle(&mut ours);
            (1..len).rev().for_each(|last| expected.swap(last, plain.below(last + 1)));
            assert_eq!((ours, fast.bits()), (expected, plain.bits()));
        }
    }

    #[test]
    fn every_order_is_equally_likely_across_trials() {
        let mut counts = std::collections::HashMap::new();
        for trial in 0..48_000 {
            let mut order = [0, 1, 2, 3];
            Stream::new(0, trial, Purpose::Order).shuffle(&mut order);
            *counts.entry(order).or_insert(0.0) += 1.0;
        }
        let chi_square: f64 = counts.values().map(|n: &f64| (n - 2000.0).powi(2) / 2000.0).sum();
        assert_eq!(counts.len(), 24);
        assert!(chi_square < 49.7, "beyond the 99.9% point: {chi_square}");
    }

    #[test]
    fn normal_draws_have_mean_zero_and_variance_one() {
        let mut stream = Stream::new(3, 0, Purpose::Prediction);
        let draws: Vec<f64> = (0..100_000).map(|_| stream.normal()).collect();
        assert!((draws.iter().sum::<f64>() / 1e5).abs() < 0.01);
        assert!((draws.iter().map(|x| x * x).sum::<f64>() / 1e5 - 1.0).abs() < 0.02);
    }
}
