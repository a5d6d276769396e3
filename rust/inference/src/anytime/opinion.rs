//! What one sampler believes of every variable and how firmly, and the pooling of several.

use std::ops::Range;

/// The chance that the estimate of the error may be too small, were the samples independent.
const RISK: f64 = 0.05;
/// The error of a variable that has not been sampled enough to tell.
const UNKNOWN: f64 = 0.3;

/// About the mean of a variable's worst state.
#[derive(Clone, Copy, Default)]
pub struct Doubt {
    pub variance: f64,
    /// What shows of a mean that still drifts, or of samplers that keep to their own values.
    pub bias: f64,
}

impl Doubt {
    pub fn mean_square(self) -> f64 {
        self.variance + self.bias * self.bias
    }
}

#[derive(Clone)]
pub struct Opinion {
    /// The states of all variables, end to end.
    pub means: Vec<f64>,
    /// For each variable, if it has been sampled enough.
    pub doubts: Vec<Option<Doubt>>,
    /// About the most that a state may have which no sample has met.
    pub unseen: f64,
    /// The natural logarithm of the total mass, and its error.
    pub log_total: Option<(f64, f64)>,
}

pub fn spans(starts: &[usize]) -> impl Iterator<Item = Range<usize>> {
    starts.windows(2).map(|ends| ends[0]..ends[1])
}

/// The largest difference in one state.
pub fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

impl Opinion {
    /// The expected error of a variable, on average.
    pub fn typical_error(&self) -> f64 {
        let own = |doubt: &Option<Doubt>| doubt.map_or(UNKNOWN, |it| it.mean_square().sqrt());
        self.doubts.iter().map(own).sum::<f64>() / self.doubts.len() as f64 + self.unseen / 8.0
    }

    /// Takes the blame for whatever the doubts do not explain of its distance from `other`, if
    /// that is more than the typical error of either.
    pub fn defer_to(&mut self, other: &Self, starts: &[usize]) {
        let unexplained = spans(starts).enumerate().map(|(variable, span)| {
            let Some((own, others)) = self.doubts[variable].zip(other.doubts[variable]) else {
                return 0.0;
            };
            let explained = 2.0 * (own.mean_square() + others.mean_square()).sqrt();
            (distance(&self.means[span.clone()], &other.means[span]) - explained).max(0.0)
        });
        let unexplained: Vec<f64> = unexplained.collect();
        let mean = unexplained.iter().sum::<f64>() / unexplained.len() as f64;
        if mean > self.typical_error().max(other.typical_error()) {
            for (doubt, more) in self.doubts.iter_mut().zip(unexplained) {
                doubt.iter_mut().for_each(|doubt| doubt.bias += 2.0 * more);
            }
            self.log_total.iter_mut().for_each(|(_, error)| *error += 10.0 * mean);
        }
    }

    /// Each counts by its precision. A sampler that is stuck may seem very precise about one
    /// variable, so its typical error counts against it everywhere. Where they differ by more than
    /// their doubts explain, one of them is wrong, and the pool doubts that much more.
    pub fn pool(opinions: &[&Self], starts: &[usize]) -> Option<Self> {
        let typical: Vec<f64> = opinions.iter().map(|it| it.typical_error()).collect();
        let best = (0..opinions.len()).min_by(|&a, &b| typical[a].total_cmp(&typical[b]))?;
        let mut pooled = opinions[best].clone();
        let totals = opinions.iter().filter_map(|it| it.log_total);
        pooled.log_total = totals.min_by(|a, b| a.1.total_cmp(&b.1));
        for (variable, span) in spans(starts).enumerate().filter(|_| opinions.len() > 1) {
            let voices = opinions.iter().zip(&typical).filter_map(|(opinion, typical)| {
                let doubt = opinion.doubts[variable]?;
                let weight = 1.0 / (doubt.mean_square() + typical * typical);
                Some((weight, doubt, &opinion.means[span.clone()]))
            });
            let total: f64 = voices.clone().map(|voice| voice.0).sum();
            if total == 0.0 {
                continue;
            }
            let (means, mut doubt) = (&mut pooled.means[span.clone()], Doubt::default());
            means.fill(0.0);
            for (weight, own, own_means) in voices.clone() {
                let share = weight / total;
                means.iter_mut().zip(own_means).for_each(|(mean, p)| *mean += share * p);
                doubt.variance += share * share * own.variance;
                doubt.bias += share * own.bias;
            }
            let unexplained = voices.map(|(weight, own, own_means)| {
                let apart = distance(own_means, means) - 4.0 * own.variance.sqrt() - 2.0 * own.bias;
                apart * (weight / total).sqrt().max(0.4)
            });
            doubt.bias = unexplained.fold(doubt.bias, f64::max);
            pooled.doubts[variable] = Some(doubt);
        }
        Some(pooled)
    }

    /// An estimate of the largest error among the states of some variables: a high quantile of
    /// the largest sampling error, plus a multiple of the largest bias that shows.
    pub fn error(&self, variables: &[usize]) -> f64 {
        let doubts = variables.iter().map(|&variable| self.doubts[variable]);
        let Some(doubts) = doubts.collect::<Option<Vec<Doubt>>>() else { return 1.0 };
        let widest = doubts.iter().map(|doubt| doubt.variance).fold(0.0, f64::max).sqrt();
        let bias = doubts.iter().map(|doubt| doubt.bias).fold(0.0, f64::max);
        let chance = |error: f64| {
            let near = doubts.iter().filter(|doubt| 36.0 * doubt.variance > error * error);
            near.map(|it| libm::erfc(error / (2.0 * it.variance).sqrt())).sum::<f64>()
        };
        let sampling = (0..12)
            .map(|step| widest * (2.0 + 0.3 * f64::from(step)))
            .find(|&error| chance(error) < RISK);
        // Chains that keep to their own modes tell nothing of those modes' weights, as particles do.
        let multiple =
            if self.log_total.is_some() { 2.0 } else { (1.0 + 22.0 * bias).clamp(2.0, 4.5) };
        (sampling.unwrap_or(6.0 * widest) + multiple * bias + self.unseen).min(1.0)
    }
}
