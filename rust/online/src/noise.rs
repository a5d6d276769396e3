//! Ways in which a prediction is wrong.

use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::trials::Trials;
use forehedge_runtime::{Error, Result, require};

use crate::math;

/// Beyond this a prediction is pure noise anyway, and a log-normal factor could overflow.
const MAX_SCALE: f64 = 30.0;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Normal,
    Uniform,
    LogNormal,
}

/// An independent error on each predicted number. Results never fall below 0.
#[derive(Clone, Copy, Debug)]
pub struct Noise {
    kind: Kind,
    scale: f64,
    bias: f64,
}

impl Noise {
    pub fn new(kind: &str, scale: f64, bias: f64) -> Result<Self> {
        let kind = match kind {
            "normal" => Kind::Normal,
            "uniform" => Kind::Uniform,
            "lognormal" => Kind::LogNormal,
            _ => {
                let known = "'normal', 'uniform' or 'lognormal'";
                return Err(Error::Input(format!(
                    "the kind of noise must be {known}, not '{kind}'"
                )));
            }
        };
        require!(
            (0.0..=MAX_SCALE).contains(&scale),
            "noise must be from 0 to {MAX_SCALE}, not {scale}"
        );
        require!(bias.abs() <= MAX_SCALE, "bias must be within ±{MAX_SCALE}, not {bias}");
        Ok(Self { kind, scale, bias })
    }

    /// Disturbs `truth`. Errors that add are in units of `typical`.
    #[inline]
    pub fn disturb(&self, truth: f64, typical: f64, stream: &mut Stream) -> f64 {
        let draw = match self.kind {
            Kind::Normal | Kind::LogNormal => stream.normal(),
            Kind::Uniform => 2.0 * stream.uniform() - 1.0,
        };
        let error = self.bias + self.scale * draw;
        match self.kind {
            Kind::LogNormal => truth * libm::exp(error),
            Kind::Normal | Kind::Uniform => (truth + typical * error).max(0.0),
        }
    }

    /// Turns a uniform draw for each of the `truths` into its disturbed value, in loops that the
    /// compiler turns into vector code. `typical(i)` is the unit of the `i`th error.
    #[inline(always)]
    pub fn disturb_all(&self, draws: &mut [f64], truths: &[f64], typical: impl Fn(usize) -> f64) {
        let (bias, scale) = (self.bias, self.scale);
        match self.kind {
            Kind::Uniform => draws.iter_mut().for_each(|draw| *draw = 2.0 * *draw - 1.0),
            Kind::Normal | Kind::LogNormal => math::to_normals(draws),
        }
        if let Kind::LogNormal = self.kind {
            for (draw, truth) in draws.iter_mut().zip(truths) {
                *draw = truth * math::exp(bias + scale * *draw);
            }
        } else {
            for (at, (draw, truth)) in draws.iter_mut().zip(truths).enumerate() {
                *draw = (truth + typical(at) * (bias + scale * *draw)).max(0.0);
            }
        }
    }
}

pub(crate) fn largest_error(truths: &[f64], predictions: &[f64]) -> f64 {
    truths.iter().zip(predictions).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

/// Where a trial's predictions come from.
#[derive(Clone, Debug)]
pub struct Forecast {
    pub given: Option<Vec<f64>>,
    /// Disturbs the given predictions anew in each trial; without those, the truth.
    pub noise: Option<Noise>,
}

impl Forecast {
    pub fn exists(&self) -> bool {
        self.given.is_some() || self.noise.is_some()
    }

    /// Writes the one prediction of each of several trials, if there is any. `typical(i)` is the
    /// unit of the `i`th error.
    #[inline(always)]
    pub fn predict_each<const N: usize>(
        &self,
        trials: Trials,
        truths: &[f64; N],
        typical: impl Fn(usize) -> f64,
        predictions: &mut [f64],
    ) {
        match (&self.given, self.noise) {
            (None, None) => {}
            (Some(given), None) => predictions.fill(given[0]),
            (given, Some(noise)) => {
                let key = |at| Stream::new(trials.seed, trials.nth(at), Purpose::Prediction).key();
                math::draw_each(predictions, key, |mut stream| stream.uniform());
                let given = given.as_ref().map(|given| [given[0]; N]);
                noise.disturb_all(predictions, given.as_ref().unwrap_or(truths), typical);
            }
        }
    }

    /// Writes one trial's predictions, or none. Errors that add are in units of the mean truth.
    #[inline(always)]
    pub fn predict(&self, truth: &[f64], stream: Stream, predictions: &mut Vec<f64>) {
        let source = self.given.as_deref().unwrap_or(truth);
        predictions.clear();
        if self.exists() {
            predictions.extend_from_slice(source);
        }
        if let Some(noise) = self.noise {
            let typical = truth.iter().sum::<f64>() / truth.len() as f64;
            for (at, draw) in predictions.iter_mut().enumerate() {
                *draw = stream.uniform_at(at as u64);
            }
            noise.disturb_all(predictions, source, |_| typical);
        }
    }
}
