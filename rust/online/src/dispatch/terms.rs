//! Who takes part, which pairs are allowed, and what a pair earns.

use serde::{Deserialize, Serialize};

/// A point of the plane with a third coordinate of 0, or a point on the Earth in km from its
/// centre. Straight lines through the Earth need no map projection, and are 0.001% short at 100 km.
pub type Place = [f64; 3];

const EARTH_RADIUS: f64 = 6371.0088;

/// Stands for an unlimited patience or reach. Its square is finite, and JSON can hold it.
const UNLIMITED: f64 = 1e150;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Request,
    Worker,
}

impl Side {
    #[inline(always)]
    pub fn other(self) -> Self {
        if self == Self::Request { Self::Worker } else { Self::Request }
    }

    /// `(request, worker)`, from one of this side and one of the other.
    #[inline(always)]
    pub fn ordered<T>(self, ours: T, theirs: T) -> (T, T) {
        if self == Self::Request { (ours, theirs) } else { (theirs, ours) }
    }
}

/// A request or a worker as the user describes it: time, two coordinates, patience, reach, value,
/// the two coordinates of the destination, and the trip's time or NaN.
pub type Entry = [f64; 9];

/// A request or a worker. Ids count each side in order of first arrival.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Party {
    pub id: u64,
    pub time: f64,
    pub until: f64,
    pub place: Place,
    pub reach: f64,
    pub value: f64,
    pub destination: Place,
    pub trip_time: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub time: f64,
    pub request: u64,
    pub worker: u64,
    pub distance: f64,
    pub revenue: f64,
    /// From the request's arrival to the match, or to the pickup if workers have a speed.
    pub wait: f64,
    /// The worker at the end of the trip, if workers return.
    pub back: Option<Party>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Terms {
    /// Whether coordinates are latitude and longitude.
    pub geographic: bool,
    /// Of a unit of distance driven empty.
    pub cost: f64,
    /// The time that each job takes besides driving.
    pub service: f64,
    /// Whether a matched worker drives the trip and is then free again, or leaves.
    pub returns: bool,
    /// The time that a unit of distance takes, or 0 if workers leave.
    pub pace: f64,
}

#[inline(always)]
pub fn distance(a: &Place, b: &Place) -> f64 {
    let [x, y, z] = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    (x * x + y * y + z * z).sqrt()
}

/// Along which axis `count` places are spread most. A sample is enough for a good split.
pub fn widest_axis(count: usize, place_at: impl Fn(usize) -> Place) -> usize {
    let (mut low, mut high) = ([f64::MAX; 3], [f64::MIN; 3]);
    for place in (0..count).step_by(count.div_ceil(32)).map(place_at) {
        low = std::array::from_fn(|axis| low[axis].min(place[axis]));
        high = std::array::from_fn(|axis| high[axis].max(place[axis]));
    }
    let width = |axis: &usize| high[*axis] - low[*axis];
    (0..3).max_by(|a, b| width(a).total_cmp(&width(b))).unwrap_or(0)
}

impl Terms {
    #[inline]
    pub fn place(&self, first: f64, second: f64) -> Place {
        if !self.geographic {
            return [first, second, 0.0];
        }
        let (north, across) = libm::sincos(first.to_radians());
        let (sine, cosine) = libm::sincos(second.to_radians());
        [across * cosine, across * sine, north].map(|part| EARTH_RADIUS * part)
    }

    pub fn distance(&self, from: [f64; 2], to: [f64; 2]) -> f64 {
        distance(&self.place(from[0], from[1]), &self.place(to[0], to[1]))
    }

    #[inline]
    pub fn party(&self, id: u64, entry: Entry) -> Party {
        let [time, first, second, patience, reach, value, to_first, to_second, trip_time] = entry;
        let place = self.place(first, second);
        let destination = if self.returns { self.place(to_first, to_second) } else { place };
        let trip_time =
            if trip_time.is_nan() { self.pace * distance(&place, &destination) } else { trip_time };
        // With no patience at all, a party is still there at the instant of its arrival.
        let until = (time + patience).clamp(time.next_up(), UNLIMITED);
        Party { id, time, until, place, reach: reach.min(UNLIMITED), value, destination, trip_time }
    }

    #[inline(always)]
    fn earnings(&self, one: &Party, other: &Party, distance: f64) -> f64 {
        one.value * other.value - self.cost * distance
    }

    /// What a pair earns, if it is within both reaches and earns something. Either may come first.
    #[inline(always)]
    pub fn revenue(&self, one: &Party, other: &Party, distance: f64) -> Option<f64> {
        let revenue = self.earnings(one, other, distance);
        (distance <= one.reach && distance <= other.reach && revenue > 0.0).then_some(revenue)
    }

    /// From the match until the worker is free again, if workers return.
    #[inline(always)]
    pub fn job_time(&self, request: &Party, distance: f64) -> Option<f64> {
        self.returns.then_some(self.service + self.pace * distance + request.trip_time)
    }

    /// The match of a pair that is allowed.
    #[inline(always)]
    pub fn matched(&self, time: f64, request: &Party, worker: &Party) -> Match {
        self.matched_over(distance(&request.place, &worker.place), time, request, worker)
    }

    /// The same, if their distance is at hand.
    #[inline(always)]
    pub fn matched_over(&self, distance: f64, time: f64, request: &Party, worker: &Party) -> Match {
        let back = |job| Party { time: time + job, place: request.destination, ..*worker };
        Match {
            time,
            request: request.id,
            worker: worker.id,
            distance,
            revenue: self.earnings(request, worker, distance),
            wait: time - request.time + self.pace * distance,
            back: self.job_time(request, distance).map(back),
        }
    }
}
