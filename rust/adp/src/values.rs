//! The value of the post-decision state: a concave function for each entry, in each period.
//!
//! Entries can form a *pipeline*, such as old stock, fresh stock, and what arrives later. An
//! entry's function then takes the sum of the pipeline so far, so what is worth ordering depends on
//! what is already there. The stage stays a network: units pass through the functions in turn.

use crate::concave::{Concave, Observation, Repair};
use crate::stepsize::{Memory, Stepsize};

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Linear,
    Piecewise {
        repair: Repair,
        most_segments: usize,
        /// After n observations a window is 1 / (1 + n / `narrowing`) of its first width.
        narrowing: f64,
    },
}

/// How far to each side of an amount its observed slopes are applied.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub first: f64,
    /// The first width is at least this share of the amount, which may be far beyond any guess.
    pub share: f64,
    /// Every width is a multiple of this, and at least this.
    pub grain: f64,
}

impl Window {
    /// An amount to explore in place of `amount`: from 0 to twice that, and a little more.
    pub fn scattered(&self, amount: f64, share: f64) -> f64 {
        (share * (2.0 * amount / self.grain + 3.0)).floor() * self.grain
    }
}

/// Up to `most` imagined units that may be added to an entry, at `price` each, before it is valued.
///
/// Each function of a pipeline is learned near its usual sum, so for an empty pipeline their slopes
/// can add up to more than any unit earns. With this offer, no real unit counts for more than `price`.
#[derive(Clone, Copy, Debug)]
pub struct TopUp {
    pub entry: usize,
    pub price: f64,
    pub most: f64,
}

#[derive(Clone)]
pub struct Values {
    /// By period, then level, then entry. A level is a class of what is known of the parameters.
    pub functions: Vec<Concave>,
    pub memories: Vec<Memory>,
    pub levels: usize,
    /// One for each entry.
    pub windows: Vec<Window>,
    /// Each entry of a pipeline and the next one, from its start to its end.
    pub links: Vec<(usize, usize)>,
    /// The same links, by entry.
    pub onward: Vec<Option<usize>>,
    pub top_ups: Vec<TopUp>,
    pub shape: Shape,
    pub stepsize: Stepsize,
}

impl Values {
    fn first(&self, period: usize, level: usize) -> usize {
        (period * self.levels + level) * self.windows.len()
    }

    /// A level that training never met borrows from the nearest one that it did.
    fn lender(&self, period: usize, level: usize) -> usize {
        let was_met = |level: &usize| {
            let memories = &self.memories[self.first(period, *level)..][..self.windows.len()];
            memories.iter().any(|memory| memory.count > 0.0)
        };
        let nearest = || (0..self.levels).filter(was_met).min_by_key(|met| met.abs_diff(level));
        if was_met(&level) { level } else { nearest().unwrap_or(level) }
    }

    pub fn at(&self, period: usize, level: usize) -> Future<'_> {
        let level = self.lender(period, level);
        let functions = &self.functions[self.first(period, level)..][..self.windows.len()];
        Future { functions, onward: &self.onward, top_ups: &self.top_ups }
    }

    /// Learns from the slopes seen, one period on, around each entry of `post`.
    /// Returns by how much they exceed each function's own slopes, or 0 where none was seen.
    pub fn learn(&mut self, period: usize, level: usize, post: &[f64], slopes: &Slopes) -> Slopes {
        let mut errors = slopes.clone();
        // The decision used these functions, which may be another level's.
        let used = self.first(period, self.lender(period, level));
        let (first, mut amounts) = (self.first(period, level), post.to_vec());
        for &(entry, next) in &self.links {
            amounts[next] += amounts[entry];
        }
        for (entry, at) in amounts.into_iter().map(|amount| amount.max(0.0)).enumerate() {
            let mut seen = Observation { at, left: slopes.left[entry], right: slopes.right[entry] };
            // The later functions account for the rest of this unit's worth.
            if let Some(next) = self.onward[entry] {
                seen.left -= slopes.left[next];
                seen.right -= slopes.right[next];
            }
            if at == 0.0 {
                seen.left = f64::NAN;
            }
            let seen_or_0 = |error: f64| if error.is_finite() { error } else { 0.0 };
            errors.left[entry] = seen_or_0(seen.left - self.functions[used + entry].left_slope(at));
            errors.right[entry] =
                seen_or_0(seen.right - self.functions[used + entry].right_slope(at));
            self.learn_one(first + entry, self.windows[entry], seen);
        }
        errors
    }

    fn learn_one(&mut self, index: usize, window: Window, mut seen: Observation) {
        let (function, memory) = (&mut self.functions[index], &mut self.memories[index]);
        let left_error = seen.left - function.left_slope(seen.at);
        let right_error = seen.right - function.right_slope(seen.at);
        let error = match (left_error.is_finite(), right_error.is_finite()) {
            (true, true) => (left_error + right_error) / 2.0,
            (true, false) => left_error,
            (false, true) => right_error,
            (false, false) => return,
        };
        let earlier = memory.count;
        let step = self.stepsize.next(memory, error);
        let Shape::Piecewise { repair, most_segments, narrowing } = self.shape else {
            *function = Concave::linear(function.right_slope(0.0) + step * error);
            return;
        };
        // Sampling noise can reverse the two, as when units change at random.
        if seen.left < seen.right && (seen.left + seen.right).is_finite() {
            let mean = (seen.left + seen.right) / 2.0;
            (seen.left, seen.right) = (mean, mean);
        }
        let first = window.first.max(window.share * seen.at);
        let grains = (first / (1.0 + earlier / narrowing) / window.grain).floor();
        let width = grains.max(1.0) * window.grain;
        function.update(seen, width, step, repair);
        function.simplify(most_segments, seen.at, width);
    }
}

/// The value of what one period leaves.
#[derive(Clone, Copy)]
pub struct Future<'a> {
    pub functions: &'a [Concave],
    /// May be empty, if there are no pipelines.
    pub onward: &'a [Option<usize>],
    pub top_ups: &'a [TopUp],
}

/// For each entry, what its last unit is worth and what one more would be.
#[derive(Clone, Debug, Default)]
pub struct Slopes {
    pub left: Vec<f64>,
    pub right: Vec<f64>,
}
