//! Distributions that random families draw their numbers from.

use serde::Deserialize;

use crate::math;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    Uniform { low: f64, high: f64 },
    Exponential { mean: f64 },
    Discrete { values: Vec<f64>, cumulative: Vec<f64> },
}

impl Distribution {
    /// Turns uniform draws from [0, 1) into draws from this distribution.
    #[inline(always)]
    pub fn transform(&self, draws: &mut [f64]) {
        match *self {
            Self::Uniform { low, high } => {
                for draw in draws {
                    *draw = low + (high - low) * *draw;
                }
            }
            Self::Exponential { mean } => {
                draws.iter_mut().for_each(|draw| *draw = 1.0 - *draw);
                math::to_logarithms(draws);
                draws.iter_mut().for_each(|draw| *draw = mean * (0.0 - *draw));
            }
            Self::Discrete { ref values, ref cumulative } => {
                for draw in draws {
                    *draw = values[pick(cumulative, *draw)];
                }
            }
        }
    }

    /// As [`transform`](Self::transform), with an equal part of the draws for each distribution.
    #[inline(always)]
    pub fn transform_rows(distributions: &[Self], draws: &mut [f64]) {
        let rows = draws.chunks_mut(draws.len() / distributions.len());
        for (distribution, row) in distributions.iter().zip(rows) {
            distribution.transform(row);
        }
    }

    pub fn has_atoms(&self) -> bool {
        match self {
            Self::Uniform { low, high } => low == high,
            Self::Exponential { .. } => false,
            Self::Discrete { .. } => true,
        }
    }
}

/// The first index whose cumulative probability exceeds `uniform`, or else the last.
#[inline(always)]
pub(crate) fn pick(cumulative: &[f64], uniform: f64) -> usize {
    cumulative[..cumulative.len() - 1].partition_point(|&reached| reached <= uniform)
}
