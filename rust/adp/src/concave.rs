//! A concave piecewise linear function on [0, ∞), learned from observed slopes.
//!
//! Breakpoints appear where observations fall, so one representation serves a handful of trucks and
//! a million litres. Whole amounts and windows give whole breakpoints.

/// Runs from `start` to the start of the next, or without end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub start: f64,
    pub slope: f64,
}

/// How concavity is restored after an update.
#[derive(Clone, Copy, Debug)]
pub enum Repair {
    /// The slopes that disagree with the new ones give way.
    Level,
    /// The least-squares projection of SPAR: runs that disagree take their mean.
    Project,
}

/// The slopes seen to the left and right of `at`. One that is not finite was not seen.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub at: f64,
    pub left: f64,
    pub right: f64,
}

#[derive(Clone, Debug)]
pub struct Concave {
    segments: Vec<Segment>,
}

impl Concave {
    pub fn linear(slope: f64) -> Self {
        Self { segments: vec![Segment { start: 0.0, slope }] }
    }

    /// `None` unless the starts rise from 0 and the slopes do not rise.
    pub fn from_segments(segments: Vec<Segment>) -> Option<Self> {
        let is_valid = segments.first()?.start == 0.0
            && segments.iter().all(|each| each.start.is_finite() && each.slope.is_finite())
            && segments.is_sorted_by(|a, b| a.start < b.start && a.slope >= b.slope);
        is_valid.then_some(Self { segments })
    }

    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The width and slope of each segment, up to `limit`.
    #[inline]
    pub fn pieces(&self, limit: f64) -> impl Iterator<Item = (f64, f64)> + '_ {
        let ends = self.segments[1..].iter().map(|next| next.start).chain([f64::INFINITY]);
        (self.segments.iter().zip(ends))
            .take_while(move |(segment, _)| segment.start < limit)
            .map(move |(segment, end)| (end.min(limit) - segment.start, segment.slope))
    }

    pub fn right_slope(&self, at: f64) -> f64 {
        self.segments[self.segments.partition_point(|each| each.start <= at).max(1) - 1].slope
    }

    pub fn left_slope(&self, at: f64) -> f64 {
        self.segments[self.segments.partition_point(|each| each.start < at).max(1) - 1].slope
    }

    /// Moves the slopes within `window` on each side by `step` towards what was seen there.
    /// The left slope seen must be at least the right one.
    pub fn update(&mut self, seen: Observation, window: f64, step: f64, repair: Repair) {
        let reach = |slope: f64| if slope.is_finite() { window } else { 0.0 };
        let first = self.split((seen.at - reach(seen.left)).max(0.0));
        let middle = self.split(seen.at);
        let end = self.split(seen.at + reach(seen.right));
        for (index, segment) in (first..).zip(&mut self.segments[first..end]) {
            let target = if index < middle { seen.left } else { seen.right };
            segment.slope = (1.0 - step) * segment.slope + step * target;
        }
        match repair {
            Repair::Level if first < end => self.level(first, end - 1),
            Repair::Level => {}
            Repair::Project => self.project(window),
        }
        self.segments.dedup_by(|later, earlier| later.slope >= earlier.slope);
    }

    /// The index of the segment that starts at `at`, made if need be.
    fn split(&mut self, at: f64) -> usize {
        let index = self.segments.partition_point(|each| each.start < at);
        if self.segments.get(index).is_none_or(|each| each.start > at) {
            self.segments.insert(index, Segment { start: at, ..self.segments[index - 1] });
        }
        index
    }

    fn level(&mut self, first: usize, last: usize) {
        let (floor, ceiling) = (self.segments[first].slope, self.segments[last].slope);
        self.segments[..first].iter_mut().for_each(|each| each.slope = each.slope.max(floor));
        self.segments[last..].iter_mut().for_each(|each| each.slope = each.slope.min(ceiling));
    }

    /// Pools adjacent violators. The endless segment counts as `last_width`, or it could never move.
    fn project(&mut self, last_width: f64) {
        let end = self.segments[self.segments.len() - 1].start + last_width;
        let mut kept = 0;
        for index in 1..self.segments.len() {
            let reach = self.segments.get(index + 1).map_or(end, |next| next.start);
            kept += 1;
            self.segments[kept] = self.segments[index];
            while kept > 0 && self.segments[kept].slope > self.segments[kept - 1].slope {
                kept -= 1;
                self.segments[kept].slope =
                    pooled(self.segments[kept], self.segments[kept + 1], reach);
            }
        }
        self.segments.truncate(kept + 1);
    }

    /// Merges segments until `most` (at least 2) are left, sparing those near `at`.
    pub fn simplify(&mut self, most: usize, at: f64, window: f64) {
        while self.segments.len() > most {
            let harm = |three: &[Segment]| {
                let [a, b, c] = [three[0].start, three[1].start, three[2].start];
                let lost_value = (three[0].slope - three[1].slope) * (b - a) * (c - b) / (c - a);
                lost_value / ((b - at).abs() + window)
            };
            let harms = self.segments.windows(3).map(harm).enumerate();
            let Some((index, _)) = harms.min_by(|a, b| a.1.total_cmp(&b.1)) else { return };
            let second = self.segments.remove(index + 1);
            let end = self.segments[index + 1].start;
            self.segments[index].slope = pooled(self.segments[index], second, end);
        }
    }
}

/// The mean slope of two neighbours, of which the second runs to `end`.
fn pooled(first: Segment, second: Segment, end: f64) -> f64 {
    first.slope + (second.slope - first.slope) * ((end - second.start) / (end - first.start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn five_slopes() -> Concave {
        let segments =
            (0..5).map(|unit| Segment { start: unit.into(), slope: (10 - 2 * unit).into() });
        Concave::from_segments(segments.collect()).unwrap()
    }

    fn unit_slopes(function: &Concave) -> [f64; 5] {
        [0.0, 1.0, 2.0, 3.0, 4.0].map(|at| function.right_slope(at))
    }

    #[test]
    fn leveling_and_projection_give_the_known_slopes() {
        for (repair, expected) in [
            (Repair::Level, [11.0, 11.0, 11.0, 4.0, 2.0]),
            (Repair::Project, [10.0, 9.5, 9.5, 4.0, 2.0]),
        ] {
            let mut function = five_slopes();
            function.update(Observation { at: 2.0, left: f64::NAN, right: 16.0 }, 1.0, 0.5, repair);
            assert_eq!(unit_slopes(&function), expected);
        }
    }

    #[test]
    fn simplifying_keeps_the_total_and_the_segments_nearby() {
        let mut function = five_slopes();
        function.simplify(4, 4.0, 1.0);
        assert_eq!(unit_slopes(&function), [9.0, 9.0, 6.0, 4.0, 2.0]);
    }
}
