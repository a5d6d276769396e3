//! Averages over several Markov chains, and an estimate of their error from how the chains differ.

use super::opinion::{Doubt, Opinion};

/// Weighted sums of each chain's conditional marginals.
#[derive(Clone, Default)]
pub struct Sums {
    /// Chain after chain, the states of all variables.
    pub states: Vec<f64>,
    /// For each variable. All chains share them.
    pub weights: Vec<f64>,
}

#[derive(Clone)]
pub struct Tally {
    pub sums: Sums,
    chains: usize,
    /// Each of those may be the mean of several, which hides how far apart they are stuck.
    pub members: f64,
    /// Where each variable's states start.
    starts: Vec<usize>,
    pub rounds: usize,
    samples: f64,
    /// The sums after the last two numbers of rounds that were powers of two, the older first.
    earlier: [Option<Sums>; 2],
}

impl Tally {
    pub fn new(chains: usize, starts: Vec<usize>) -> Self {
        let variables = starts.len() - 1;
        let sums =
            Sums { states: vec![0.0; chains * starts[variables]], weights: vec![0.0; variables] };
        Self { sums, chains, members: 1.0, starts, rounds: 0, samples: 0.0, earlier: [None, None] }
    }

    /// With the sums of one round on their way in.
    pub fn bytes_for(chains: usize, states: usize) -> usize {
        (4 * chains + 2) * states * size_of::<f64>()
    }

    pub fn clear(&mut self) {
        self.sums.states.fill(0.0);
        self.sums.weights.fill(0.0);
        self.earlier.iter_mut().flatten().for_each(|sums| sums.weights.fill(0.0));
        (self.rounds, self.samples) = (0, 0.0);
    }

    /// The states of one chain.
    pub fn width(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    pub fn span(&self, variable: usize) -> std::ops::Range<usize> {
        self.starts[variable]..self.starts[variable + 1]
    }

    /// Later rounds weigh more, so that the start fades without a burn-in to choose.
    pub fn next_weight(&self) -> f64 {
        (self.rounds + 1) as f64
    }

    /// Adds a distribution for every variable in every chain.
    pub fn add_all<'a>(&mut self, parts: impl Iterator<Item = &'a [f64]>, weight: f64) {
        let mut start = 0;
        for means in parts {
            let sums = self.sums.states[start..].iter_mut();
            sums.zip(means).for_each(|(sum, mean)| *sum += weight * mean);
            start += means.len();
        }
        self.sums.weights.iter_mut().for_each(|sum| *sum += weight);
    }

    /// In it, each chain gave about this many independent `samples`.
    pub fn end_round(&mut self, samples: f64) {
        self.samples += self.chains as f64 * samples;
        self.rounds += 1;
        if self.rounds.is_power_of_two() {
            self.earlier.swap(0, 1);
            let latest = self.earlier[1].get_or_insert_default();
            latest.states.clone_from(&self.sums.states);
            latest.weights.clone_from(&self.sums.weights);
        }
    }

    fn of_chains<'a>(
        &self,
        sums: &'a Sums,
        state: usize,
    ) -> impl Iterator<Item = f64> + Clone + use<'a> {
        sums.states[state..].iter().step_by(self.width()).copied()
    }

    /// None before the first round.
    pub fn opinion(&self) -> Option<Opinion> {
        let variables = 0..self.sums.weights.len();
        let mut means = vec![0.0; self.width()];
        for sums in self.sums.states.chunks(self.width().max(1)) {
            means.iter_mut().zip(sums).for_each(|(mean, sum)| *mean += sum);
        }
        for span in variables.clone().map(|variable| self.span(variable)) {
            let (total, even) = (means[span.clone()].iter().sum::<f64>(), 1.0 / span.len() as f64);
            means[span].iter_mut().for_each(|p| *p = if total > 0.0 { *p / total } else { even });
        }
        (self.rounds > 0).then(|| Opinion {
            means,
            doubts: variables.map(|variable| self.doubt(variable)).collect(),
            unseen: 1.0 / self.samples,
            log_total: None,
        })
    }

    /// None until the variable has been sampled both early and late.
    pub fn doubt(&self, variable: usize) -> Option<Doubt> {
        let (mut doubt, count) = (Doubt::default(), self.chains as f64);
        if self.span(variable).len() == 1 {
            return Some(doubt);
        }
        let early = self.earlier[0].as_ref()?;
        let (whole, first) = (self.sums.weights[variable], early.weights[variable]);
        if first == 0.0 || first == whole {
            return None;
        }
        let scales = [1.0 / first, 1.0 / (whole - first), 1.0 / whole];
        // Of two states, the second only mirrors the first.
        for state in self.span(variable).skip(usize::from(self.span(variable).len() == 2)) {
            let pairs = self.of_chains(early, state).zip(self.of_chains(&self.sums, state));
            let pairs = pairs.map(|(early, all)| {
                [early * scales[0], (all - early) * scales[1], all * scales[2]]
            });
            let means = pairs
                .clone()
                .fold([0.0; 3], |sums, x| [0, 1, 2].map(|at| sums[at] + x[at]))
                .map(|sum| sum / count);
            let moments = pairs.fold([0.0; 4], |sums, x| {
                let [a, b, c] = [0, 1, 2].map(|at| x[at] - means[at]);
                [sums[0] + a * a, sums[1] + b * b, sums[2] + c * c, sums[3] + a * b]
            });
            let [early, late, all, shared] = moments.map(|sum| sum / (count - 1.0));
            let drift = (means[0] - means[1]).abs() - 3.0 * ((early + late) / count).sqrt();
            let is_stuck = shared > 0.7 * (early * late).sqrt();
            doubt.variance = doubt.variance.max(all / count);
            doubt.bias = doubt.bias.max(drift).max(if is_stuck {
                (shared * self.members).sqrt() / 2.0
            } else {
                0.0
            });
        }
        Some(doubt)
    }
}
