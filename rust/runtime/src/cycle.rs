//! A random order of `0..len` in constant memory, with any element computed directly.
//!
//! One linear congruential generator modulo `len` would visit every number, but its digits move
//! in lockstep, and for a square-free `len` it is a plain stride. So this is a keyed permutation
//! modulo the next power of two, made of such steps and xor-shifts. Element `i` is that
//! permutation of `i`, applied again until it is below `len`.

use crate::random::{Purpose, Stream};
use crate::simd::{self, dispatch};

/// Positions that go through the rounds together.
const BATCH: usize = 512;

const MOST_ROUNDS: usize = 12;

#[derive(Clone, Debug)]
pub struct Cycle {
    len: u128,
    bits: u32,
    /// The multiplier and the increment of each round.
    keys: [(u128, u128); MOST_ROUNDS],
}

impl Cycle {
    pub fn new(len: u128, seed: u64) -> Self {
        let mut stream = Stream::new(seed, 0, Purpose::Order);
        let mut draw = || u128::from(stream.bits()) << 64 | u128::from(stream.bits());
        let bits = (u128::BITS - len.saturating_sub(1).leading_zeros()).max(4);
        Self { len, bits, keys: std::array::from_fn(|_| (draw() | 1, draw())) }
    }

    /// Element `position`, which must be below the length.
    #[inline]
    pub fn at(&self, position: u128) -> u128 {
        debug_assert!(position < self.len);
        let mut value = self.permuted(position);
        while value >= self.len {
            value = self.permuted(value);
        }
        value
    }

    /// Replaces each position by its element. The length must be at most 2^64.
    ///
    /// Whether a value must be permuted again is a coin toss, on which [`at`](Self::at) loses most
    /// of its time. Here those values are set aside without a branch, and go on together.
    pub fn replace_by_elements(&self, positions: &mut [u64]) {
        assert!(self.bits <= u64::BITS);
        let last = self.len.saturating_sub(1) as u64;
        for elements in positions.chunks_mut(BATCH) {
            let mut values = elements.to_vec();
            let mut places: Vec<usize> = (0..values.len()).collect();
            while !values.is_empty() {
                dispatch!(simd::level(), _ => for &key in self.keys() {
                    values.iter_mut().for_each(|value| *value = self.narrow_round(*value, key));
                });
                let mut left = 0;
                for index in 0..values.len() {
                    let (value, place) = (values[index], places[index]);
                    (elements[place], values[left], places[left]) = (value, value, place);
                    left += usize::from(value > last);
                }
                values.truncate(left);
            }
        }
    }

    fn keys(&self) -> &[(u128, u128)] {
        // Few bits take longer to mix.
        &self.keys[..if self.bits < 16 { MOST_ROUNDS } else { 4 }]
    }

    #[inline]
    fn permuted(&self, value: u128) -> u128 {
        let keys = self.keys().iter();
        if self.bits <= u64::BITS {
            return keys.fold(value as u64, |value, &key| self.narrow_round(value, key)).into();
        }
        keys.fold(value, |value, &(a, b)| {
            let stepped = value.wrapping_mul(a).wrapping_add(b) & u128::MAX >> (128 - self.bits);
            stepped ^ stepped >> (self.bits / 2)
        })
    }

    /// The same round in 64 bits, which is several times faster.
    #[inline(always)]
    fn narrow_round(&self, value: u64, (a, b): (u128, u128)) -> u64 {
        let stepped = value.wrapping_mul(a as u64).wrapping_add(b as u64);
        let stepped = stepped & u64::MAX >> (64 - self.bits);
        stepped ^ stepped >> (self.bits / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elements_are_the_same_together_as_one_by_one() {
        for len in [1, 2, 17, 1025, 70_000, (1 << 40) + 1, 1 << 64] {
            let (cycle, count) = (Cycle::new(len, 3), len.min(2000) as u64);
            let mut elements: Vec<u64> = (0..count).collect();
            cycle.replace_by_elements(&mut elements);
            assert!((0..).zip(elements).all(|(at, element)| cycle.at(at) == element.into()));
        }
    }
}
