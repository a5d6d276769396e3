//! Numbers beyond the range of `f64`: a partition function may be 10^1963 or 10^-400.

use std::f64::consts::LN_2;
use std::ops::{Add, Mul};

use forehedge_runtime::simd::{self, dispatch};

/// A non-negative number with an exponent of its own.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Wide {
    // In this order, so that the derived comparison is the numerical one.
    exponent: i64,
    /// In [0.5, 1), or zero.
    mantissa: f64,
}

impl Wide {
    pub const ZERO: Self = Self { exponent: i64::MIN / 4, mantissa: 0.0 };
    pub const ONE: Self = Self { exponent: 1, mantissa: 0.5 };

    /// `value` × 2^`exponent`.
    pub fn new(value: f64, exponent: i64) -> Self {
        let (mantissa, own) = libm::frexp(value);
        if value > 0.0 {
            Self { exponent: exponent + i64::from(own), mantissa }
        } else {
            Self::ZERO
        }
    }

    /// Two to the power `log`.
    pub fn from_log2(log: f64) -> Self {
        debug_assert!(log < f64::INFINITY);
        if log.is_finite() {
            Self::new(libm::exp2(log - log.floor()), log.floor() as i64)
        } else {
            Self::ZERO
        }
    }

    /// A mantissa and an exponent.
    pub fn parts(self) -> (f64, i64) {
        (self.mantissa, self.exponent)
    }

    pub fn is_zero(self) -> bool {
        self.mantissa == 0.0
    }

    pub fn ln(self) -> f64 {
        // With the mantissa in [1, 2), the logarithm of one is exactly zero.
        libm::log(2.0 * self.mantissa) + (self.exponent - 1) as f64 * LN_2
    }

    /// `self` / `whole`, and zero if `self` is.
    pub fn share_of(self, whole: Self) -> f64 {
        if self.is_zero() {
            return 0.0;
        }
        shifted(self.mantissa / whole.mantissa, self.exponent - whole.exponent)
    }

    pub fn max(self, other: Self) -> Self {
        if self < other { other } else { self }
    }

    pub fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (large, small) = (self.max(other), self.min(other));
        let sum = large.mantissa + shifted(small.mantissa, small.exponent - large.exponent);
        Self::new(sum, large.exponent)
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.mantissa * other.mantissa, self.exponent + other.exponent)
    }
}

impl Mul<f64> for Wide {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self * Self::new(factor, 0)
    }
}

/// `value` × 2^`bits`.
pub fn shifted(value: f64, bits: i64) -> f64 {
    libm::scalbn(value, bits.clamp(-4000, 4000) as i32)
}

/// Every entry of a table is zero or lies in [2^`low`, 2^`high`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    /// Leaves room below `f64`'s limits, so that nothing is subnormal and a sum of entries fits.
    const LIMIT: i64 = 990;

    pub fn of(values: &[f64]) -> Self {
        Self::by_exponent(values, |value| libm::frexp(value).1.into())
    }

    /// `exponent` gives the least power of two that is above an entry.
    pub fn by_exponent(values: &[f64], exponent: impl Fn(f64) -> i64) -> Self {
        // Non-negative floats order as their bits do. One less than zero wraps round to the top.
        let (least, most) = dispatch!(simd::level(), _ => {
            values.iter().map(|value| value.abs().to_bits()).fold((u64::MAX, 0), |(least, most), bits| {
                (least.min(bits.wrapping_sub(1)), bits.max(most))
            })
        });
        if most == 0 {
            return Self::default();
        }
        Self { low: exponent(f64::from_bits(least + 1)) - 1, high: exponent(f64::from_bits(most)) }
    }

    /// The range of sums of `terms` products of an entry from each table.
    pub fn of_sums(self, other: Self, terms: usize) -> Self {
        let carry = terms.next_power_of_two().ilog2() as i64;
        Self { low: self.low + other.low, high: self.high + other.high + carry }
    }

    pub fn fits(self) -> bool {
        -Self::LIMIT <= self.low && self.high <= Self::LIMIT
    }

    pub fn middle(self) -> i64 {
        (self.low + self.high) / 2
    }

    pub fn lowered(self, bits: i64) -> Self {
        Self { low: self.low - bits, high: self.high - bits }
    }
}
