//! Chains that avoid the state they are in and make up for their own luck. For the same error they
//! need a half to a quarter of the sweeps of plain Gibbs sampling, where that mixes.
//!
//! A draw is a surprise by how far it is from its chance. Surprises have mean zero, but in a finite
//! run they do not cancel, and where ties are weak their sum causes most of the error. So each group
//! of chains keeps that sum for each state, and in the next round tilts its chances to pay a part of
//! it back. The chains themselves carry the correction on to the neighbours. Tilts shrink as the run
//! goes on, and the bias that they cause shrinks faster than the sampling error does.
//!
//! Groups share no sums, so how they differ still shows the error.

use forehedge_runtime::simd::{Select, Simd, SimdBase};

use super::lanes::{HALF, Lanes, WIDTH, f32x16, mask32x16, u32x16};

/// Chains that are tallied and steered as one.
pub const GROUP: usize = 8;
pub const GROUPS: usize = WIDTH / GROUP;

/// How many times faster a debt is paid back than new rounds would dilute it.
const GAIN: f32 = 12.0;
/// The most of a debt that one round aims to pay, and the most that it may change odds by.
const MOST_REPAID: f32 = 0.5;
const MOST_TILT: f32 = 0.5;

/// The share of a steered chain's moves that avoid the state it is in. The others are plain draws,
/// without which two equally likely states would take turns for ever.
const RESTLESS: f32 = 0.9;

/// For a variable with this many states. Of two, one mirrors the other.
pub fn rudders_for(size: usize) -> usize {
    if size > 2 { size } else { size - 1 }
}

/// The accounts of one state in one pack.
#[derive(Clone, Copy, Default)]
pub struct Rudder {
    /// Of this round: the surprises in each lane, and the variances of the draws in each pair.
    surprises: Lanes<f32>,
    variances: [f32; HALF],
    /// For each group: the relative change to the state's odds, and the mean surprise so far.
    tilts: [f32; GROUPS],
    debts: [f32; GROUPS],
    /// The mean variance of a draw so far.
    variance: f32,
}

impl Rudder {
    /// Whether a binary variable takes its second state, which has this `chance` before the tilt.
    #[inline(always)]
    pub fn draw_binary<S: Simd>(
        &mut self,
        half: usize,
        chance: f32x16<S>,
        uniforms: f32x16<S>,
    ) -> mask32x16<S> {
        let tilted = chance * (self.tilt(chance.simd, half) * (-chance + 1.0) + 1.0);
        let is_drawn = uniforms.simd_lt(tilted);
        self.record(half, is_drawn, chance);
        is_drawn
    }

    #[inline(always)]
    fn tilt<S: Simd>(&self, simd: S, half: usize) -> f32x16<S> {
        let is_first = f32x16::from_fn(simd, |lane| lane as f32).simd_lt(GROUP as f32);
        let (first, second) = (self.tilts[2 * half], self.tilts[2 * half + 1]);
        is_first.select(f32x16::splat(simd, first), f32x16::splat(simd, second))
    }

    /// `chance` is what the state had before any tilt.
    #[inline(always)]
    fn record<S: Simd>(&mut self, half: usize, is_drawn: mask32x16<S>, chance: f32x16<S>) {
        let simd = chance.simd;
        self.surprises.add(half, is_drawn.select(-chance + 1.0, -chance));
        let variances = f32x16::load_array_ref(simd, &self.variances);
        self.variances = (variances + chance * (-chance + 1.0)).to_array();
    }
}

/// Ends a round of this many `sweeps`, which has this `share` of the weight of all so far.
pub fn steer(rudders: &mut [Rudder], sweeps: usize, share: f32) {
    let gain = GAIN.min(MOST_REPAID / share);
    for rudder in rudders {
        let variance = rudder.variances.iter().sum::<f32>() / (sweeps * WIDTH) as f32;
        rudder.variance += share * (variance - rudder.variance);
        for (group, surprises) in rudder.surprises.as_chunks::<GROUP>().0.iter().enumerate() {
            let surprise = surprises.iter().sum::<f32>() / (sweeps * GROUP) as f32;
            rudder.debts[group] += share * (surprise - rudder.debts[group]);
            let tilt = -gain * rudder.debts[group] / (rudder.variance + 1e-9);
            rudder.tilts[group] = tilt.clamp(-MOST_TILT, MOST_TILT);
        }
        (rudder.surprises, rudder.variances) = Default::default();
    }
}

/// The chance of a binary variable's second state, under the Metropolis rule. `ratio` is that of
/// the smaller weight to the larger, which `is_second` tells.
#[inline(always)]
pub fn restless_chance<S: Simd>(
    plain: f32x16<S>,
    ratio: f32x16<S>,
    is_second: mask32x16<S>,
    was_first: mask32x16<S>,
) -> f32x16<S> {
    let (zero, one) = (f32x16::splat(plain.simd, 0.0), f32x16::splat(plain.simd, 1.0));
    let (from_first, from_second) =
        (is_second.select(one, ratio), is_second.select(one - ratio, zero));
    was_first.select(from_first, from_second) * RESTLESS + plain * (1.0 - RESTLESS)
}

/// Turns `weights` into the chances of a move that keeps their distribution but avoids `old`.
///
/// The states lie round a circle, each as long as its weight. A point of the old one moves half
/// way round. With two states that is the Metropolis rule.
#[inline(always)]
pub fn turn_away<S: Simd>(
    weights: &mut [Lanes<f32>],
    half: usize,
    total: f32x16<S>,
    old: u32x16<S>,
) {
    let simd = total.simd;
    let zero = f32x16::splat(simd, 0.0);
    let (mut start, mut length, mut below) = (zero, zero, zero);
    for (state, weights) in (0..).zip(&*weights) {
        let (is_old, weight) = (old.simd_eq(state), weights.half(simd, half));
        (start, length) = (is_old.select(below, start), is_old.select(weight, length));
        below += weight;
    }
    let (start, per_length) = (start + total * 0.5, f32x16::splat(simd, 1.0) / length.max(1e-30));
    let per_weight = f32x16::splat(simd, 1.0 - RESTLESS) / total;
    // The share of the moved arc that lies before each state's end, going twice round the circle.
    let (mut end, mut covered) = (zero, share((total - start) * per_length));
    for weights in weights {
        let weight = weights.half(simd, half);
        end += weight;
        let reached = share((end - start) * per_length) + share((end + total - start) * per_length);
        weights.0[half] = ((reached - covered) * RESTLESS + weight * per_weight).to_array();
        covered = reached;
    }
}

/// Draws states by their tilted `chances`, and records the surprises.
#[inline(always)]
pub fn draw<S: Simd>(
    chances: &[Lanes<f32>],
    half: usize,
    uniforms: f32x16<S>,
    rudders: &mut [Rudder],
) -> u32x16<S> {
    let (simd, zero) = (uniforms.simd, f32x16::splat(uniforms.simd, 0.0));
    let mut total = zero;
    for (chances, rudder) in chances.iter().zip(&*rudders) {
        total += chances.half(simd, half) * (rudder.tilt(simd, half) + 1.0);
    }
    let (threshold, mut below, mut new) = (uniforms * total, zero, u32x16::splat(simd, 0));
    for (state, (chances, rudder)) in (0..).zip(chances.iter().zip(rudders)) {
        let (chance, is_reached) = (chances.half(simd, half), below.simd_lt(threshold));
        below += chance * (rudder.tilt(simd, half) + 1.0);
        new = is_reached.select(u32x16::splat(simd, state), new);
        rudder.record(half, is_reached & below.simd_ge(threshold), chance);
    }
    new
}

#[inline(always)]
fn share<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    x.max(0.0).min(1.0)
}
