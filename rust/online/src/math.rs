//! Elementary functions in plain arithmetic without branches.
//!
//! They give the same bits on every platform, and a loop over them becomes vector code, which a
//! call into a maths library prevents. Their errors are a few units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, PI};
use std::ops::{Add, Div, Mul};

use forehedge_runtime::random::Stream;

/// A processor overlaps only a few rounds of one long chain of steps. So a long formula is cut into
/// several short loops, each over this many numbers.
const STAGED: usize = 128;

const MANTISSA: u64 = (1 << 52) - 1;

/// Adding this rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// A small whole number as an index, which is faster than converting it.
#[inline(always)]
pub fn as_index(whole: f64) -> usize {
    (whole + ROUNDER).to_bits() as u32 as usize
}

/// Σ coefficients[i] · xⁱ, as two chains that run side by side.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, pairs: [[f64; 2]; N]) -> f64 {
    let square = x * x;
    let [mut even, mut odd] = pairs[N - 1];
    for at in (0..N - 1).rev() {
        even = even * square + pairs[at][0];
        odd = odd * square + pairs[at][1];
    }
    even + x * odd
}

/// Pairs of 1/first!, 1/(first + step)!, …
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [[f64; 2]; N] {
    let (mut pairs, mut at, mut factorial, mut reached) = ([[0.0; 2]; N], 0, 1.0, 0);
    while at < 2 * N {
        while reached < first + at * step {
            reached += 1;
            factorial *= reached as f64;
        }
        pairs[at / 2][at % 2] = 1.0 / factorial;
        at += 1;
    }
    pairs
}

/// Replaces each positive normal number by its natural logarithm.
#[inline(always)]
pub fn to_logarithms(numbers: &mut [f64]) {
    logarithms_by_terms::<5>(numbers);
}

/// Each pair of terms gives three more digits.
#[inline(always)]
fn logarithms_by_terms<const PAIRS: usize>(numbers: &mut [f64]) {
    const ODD_INVERSES: [[f64; 2]; 5] = [
        [1.0, 1.0 / 3.0],
        [1.0 / 5.0, 1.0 / 7.0],
        [1.0 / 9.0, 1.0 / 11.0],
        [1.0 / 13.0, 1.0 / 15.0],
        [1.0 / 17.0, 1.0 / 19.0],
    ];
    for numbers in numbers.chunks_mut(STAGED) {
        let mut powers = [0.0; STAGED];
        for (x, power) in numbers.iter_mut().zip(&mut powers) {
            // x = 2^power · rest, with the rest between √½ and √2.
            let shifted = x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
            let rest = f64::from_bits((shifted & MANTISSA) + FRAC_1_SQRT_2.to_bits());
            *power = f64::from_bits(ROUNDER.to_bits() + (shifted >> 52)) - (ROUNDER + 1023.0);
            *x = (rest - 1.0) / (rest + 1.0);
        }
        for (tanh, power) in numbers.iter_mut().zip(&powers) {
            let series =
                polynomial::<PAIRS>(*tanh * *tanh, std::array::from_fn(|at| ODD_INVERSES[at]));
            *tanh = power * LN_2 + 2.0 * *tanh * series;
        }
    }
}

const STEPS: usize = 64;

/// 2^(step / `STEPS`).
static ROOTS_OF_TWO: [f64; STEPS] = {
    let (mut roots, mut step) = ([1.0; STEPS], 0);
    while step < STEPS {
        let mut term = 24;
        while term > 0 {
            roots[step] = 1.0 + roots[step] * (LN_2 * step as f64 / STEPS as f64) / term as f64;
            term -= 1;
        }
        step += 1;
    }
    roots
};

/// e^x, with x cut off at ±700 so that the result is positive and finite.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // The first part has few enough bits that its product with the steps is exact.
    const LN_2_HEAD: f64 = f64::from_bits(LN_2.to_bits() & !0xFFFF_FFFF);
    const LN_2_TAIL: f64 = (LN_2 - LN_2_HEAD) + 2.3190468138462996e-17;
    const WIDTH: f64 = 1.0 / STEPS as f64;
    let x = x.clamp(-700.0, 700.0);
    let rounded = x * (LOG2_E / WIDTH) + ROUNDER;
    let (steps, bits) = (rounded - ROUNDER, rounded.to_bits());
    let rest = (x - steps * (LN_2_HEAD * WIDTH)) - steps * (LN_2_TAIL * WIDTH);
    let root = ROOTS_OF_TWO[bits as usize % STEPS].to_bits();
    let scale = f64::from_bits(root.wrapping_add((bits / STEPS as u64) << 52));
    scale * polynomial(rest, const { inverse_factorials::<3>(0, 1) })
}

/// 1 − e^−x for x from 0 to 1, in half the steps of `exp`, by the Padé fraction of degree 7.
/// It takes a number or a vector.
#[inline(always)]
pub fn one_less_decay<T>(x: T) -> T
where
    T: Copy + Add<Output = T> + Mul<Output = T> + Div<Output = T>,
    T: Add<f64, Output = T> + Mul<f64, Output = T>,
{
    let (square, fourth) = (x * x, (x * x) * (x * x));
    let even = (square * 1_995_840.0 + 17_297_280.0) + fourth * (square * 56.0 + 25_200.0);
    let odd = x * ((square * 277_200.0 + 8_648_640.0) + fourth * (square + 1_512.0));
    (odd + odd) / (even + odd)
}

/// Turns uniform draws into standard normal ones, to seven digits, by the Box–Muller transform. A
/// draw's first 32 bits give the radius, and the rest the angle.
#[inline(always)]
pub fn to_normals(draws: &mut [f64]) {
    const SPLIT: f64 = (1u64 << 32) as f64;
    for draws in draws.chunks_mut(STAGED) {
        let logarithms = &mut [0.0; STAGED][..draws.len()];
        for (logarithm, draw) in logarithms.iter_mut().zip(&*draws) {
            *logarithm = 1.0 - (draw * SPLIT).floor() / SPLIT;
        }
        logarithms_by_terms::<3>(logarithms);
        for (draw, logarithm) in draws.iter_mut().zip(&*logarithms) {
            let angle = PI * (*draw * SPLIT - (*draw * SPLIT).floor() - 0.5);
            let sine = angle * polynomial(-angle * angle, const { inverse_factorials::<3>(1, 2) });
            *draw = (-2.0 * logarithm).sqrt() * sine;
        }
    }
}

/// Sets each entry to `draw` of its own stream. It takes two short loops; see [`STAGED`].
#[inline(always)]
pub fn draw_each(row: &mut [f64], key_at: impl Fn(usize) -> u64, draw: impl Fn(Stream) -> f64) {
    for (at, entry) in row.iter_mut().enumerate() {
        *entry = f64::from_bits(key_at(at));
    }
    for entry in row {
        *entry = draw(Stream::from_key(entry.to_bits()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ln(mut x: f64) -> f64 {
        to_logarithms(std::slice::from_mut(&mut x));
        x
    }

    #[test]
    fn ln_and_exp_agree_with_libm() {
        let mut stream = Stream::from_key(1);
        for scale in [1e-9, 1.0, 30.0, 699.0].into_iter().cycle().take(40_000) {
            let x = scale * (2.0 * stream.uniform() - 1.0);
            let y = libm::exp(x);
            assert!((exp(x) / y - 1.0).abs() < 1e-15, "exp({x})");
            assert!((ln(y) - libm::log(y)).abs() <= 1e-15 * libm::log(y).abs(), "ln({y})");
        }
        for x in (0..10_000).map(|_| stream.uniform().powi(3)).chain([1.0]) {
            assert!((one_less_decay(x) / -libm::expm1(-x) - 1.0).abs() < 1e-15, "at {x}");
        }
        assert_eq!((exp(0.0), ln(1.0), one_less_decay(0.0)), (1.0, 0.0, 0.0));
    }

    #[test]
    fn normal_draws_have_the_right_moments() {
        let stream = Stream::from_key(2);
        let mut draws: Vec<f64> = (0..400_000).map(|at| stream.uniform_at(at)).collect();
        to_normals(&mut draws);
        for (power, expected, within) in [(1, 0.0, 0.006), (2, 1.0, 0.01), (4, 3.0, 0.06)] {
            let sum: f64 = draws.iter().map(|draw| draw.powi(power)).sum();
            assert!((sum / 4e5 - expected).abs() < within, "moment {power}");
        }
    }
}
