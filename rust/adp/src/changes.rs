//! Random changes of attribute between one period and the next, such as failures.

use forehedge_runtime::random::Stream;

use crate::quantiles::Counts;
use crate::values::Slopes;

/// Each unit of entry `from` becomes one of `to`, or is lost, with this chance.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub from: usize,
    pub to: Option<usize>,
    pub chance: f64,
}

/// The changes of one entry are neighbours and exclude one another.
#[derive(Clone, Debug, Default)]
pub struct Changes(pub Vec<Change>);

impl Changes {
    /// The number of units that undergo each change. Any fraction of a unit changes in proportion.
    pub fn draw(&self, post: &[f64], stream: Stream) -> Vec<f64> {
        let mut changed = Vec::with_capacity(self.0.len());
        for group in self.0.chunk_by(|a, b| a.from == b.from) {
            let amount = post[group[0].from].max(0.0);
            let (mut units, mut chance_left) = (amount.floor(), 1.0);
            for change in group {
                let share = stream.uniform_at(changed.len() as u64);
                let count = Counts::binomial(units, change.chance / chance_left).quantile(share);
                changed.push(count + amount.fract() * change.chance);
                units -= count;
                chance_left = f64::max(chance_left - change.chance, f64::MIN_POSITIVE);
            }
        }
        changed
    }

    pub fn apply(&self, changed: &[f64], state: &mut [f64]) {
        for (change, count) in self.0.iter().zip(changed) {
            state[change.from] = (state[change.from] - count).max(0.0);
            if let Some(to) = change.to {
                state[to] += count;
            }
        }
    }

    /// Turns slopes at the state into slopes at the `post` that it came from.
    ///
    /// One more unit would have changed by the known chances. The last unit is any of those held,
    /// so it changed as they did.
    pub fn pull_back(&self, post: &[f64], changed: &[f64], slopes: &mut Slopes) {
        if self.0.is_empty() {
            return;
        }
        let later = slopes.clone();
        let mut counts = changed;
        for group in self.0.chunk_by(|a, b| a.from == b.from) {
            let from = group[0].from;
            let shares = counts.iter().map(|count| count / post[from]);
            slopes.left[from] = mixed(&later.left, group, shares);
            slopes.right[from] = mixed(&later.right, group, group.iter().map(|each| each.chance));
            counts = &counts[group.len()..];
        }
    }
}

fn mixed(slopes: &[f64], group: &[Change], shares: impl Iterator<Item = f64>) -> f64 {
    let (mut total, mut unchanged) = (0.0, 1.0);
    // A slope with no share may be infinite, so it is left out, not multiplied by 0.
    for (change, share) in group.iter().zip(shares).filter(|&(_, share)| share > 0.0) {
        total += share * change.to.map_or(0.0, |to| slopes[to]);
        unchanged -= share;
    }
    if unchanged > 1e-12 { total + unchanged * slopes[group[0].from] } else { total }
}
