//! Poisson and binomial draws by inverting a table, with no transcendental function.

/// Outcomes this much less likely than the mode are beyond the reach of a 52-bit draw.
const NEGLIGIBLE: f64 = 1e-18;

/// The distribution of a count.
pub struct Counts {
    least: f64,
    /// Not normalised.
    cumulative: Vec<f64>,
}

impl Counts {
    pub fn poisson(mean: f64) -> Self {
        Self::around(mean.floor(), |count| mean / (count + 1.0))
    }

    pub fn binomial(trials: f64, chance: f64) -> Self {
        if chance >= 1.0 {
            return Self { least: trials, cumulative: vec![1.0] };
        }
        let (mode, odds) = (((trials + 1.0) * chance).floor().min(trials), chance / (1.0 - chance));
        Self::around(mode, |count| odds * (trials - count) / (count + 1.0))
    }

    /// `rise(k)` is the probability of k + 1 over that of k.
    fn around(mode: f64, rise: impl Fn(f64) -> f64) -> Self {
        let (mut least, mut weight) = (mode, 1.0);
        while least > 0.0 && weight > NEGLIGIBLE {
            least -= 1.0;
            weight /= rise(least);
        }
        let (mut count, mut total, mut cumulative) = (least, 0.0, Vec::new());
        while count <= mode || weight > NEGLIGIBLE {
            total += weight;
            cumulative.push(total);
            weight *= rise(count);
            count += 1.0;
        }
        Self { least, cumulative }
    }

    /// The count at `share` of the way through the distribution, for a share in [0, 1).
    #[inline]
    pub fn quantile(&self, share: f64) -> f64 {
        let goal = share * self.cumulative[self.cumulative.len() - 1];
        // Thin demand is mostly 0, and this test is predicted well.
        if goal < self.cumulative[0] {
            return self.least;
        }
        self.least + self.cumulative.partition_point(|&reached| reached <= goal) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moments(counts: &Counts) -> (f64, f64) {
        let draws: Vec<f64> =
            (0..100_000).map(|step| counts.quantile((f64::from(step) + 0.5) / 1e5)).collect();
        let mean = draws.iter().sum::<f64>() / 1e5;
        (mean, draws.iter().map(|draw| (draw - mean).powi(2)).sum::<f64>() / 1e5)
    }

    #[test]
    fn draws_have_the_mean_and_variance_of_their_distribution() {
        let poisson = [0.0, 0.3, 5.0, 1e6].map(|mean| (Counts::poisson(mean), mean, mean));
        let binomial = [(0.0, 0.5), (2.0, 0.8), (9.0, 0.0), (9.0, 1.0), (1e5, 0.999)]
            .map(|(n, p)| (Counts::binomial(n, p), n * p, n * p * (1.0 - p)));
        for (counts, mean, variance) in poisson.iter().chain(&binomial) {
            let seen = moments(counts);
            assert!((seen.0 - mean).abs() <= 1e-3 * variance.sqrt(), "{seen:?} for {mean}");
            assert!((seen.1 - variance).abs() <= 1e-3 * variance, "{seen:?} for {variance}");
        }
    }
}
