//! The world around a rule: it drives the trips, brings workers back, and calls the batches.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use forehedge_runtime::{Result, Stop};
use serde::{Deserialize, Serialize};

use super::terms::{Match, Party, Side};

/// Whatever makes matches: a built-in rule, or a user's policy behind its referee.
pub trait Decider {
    /// `is_new` unless this is a worker who comes back.
    fn arrive(
        &mut self,
        side: Side,
        party: &Party,
        is_new: bool,
        made: &mut Vec<Match>,
        stop: &Stop,
    ) -> Result<()>;

    /// The time of the next batch, or ∞.
    fn batch_due(&self) -> f64;

    fn run_batch(&mut self, made: &mut Vec<Match>, stop: &Stop) -> Result<()>;
}

#[derive(Serialize, Deserialize)]
struct Trip {
    back: Party,
    revenue: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Fleet<D> {
    pub decider: D,
    trips: BinaryHeap<Trip>,
    /// The revenue of the jobs that have ended.
    pub banked: f64,
    #[serde(skip)]
    made: Vec<Match>,
}

impl<D: Decider> Fleet<D> {
    pub fn new(decider: D) -> Self {
        Self { decider, trips: BinaryHeap::new(), banked: 0.0, made: Vec::new() }
    }

    /// Lets everything happen that precedes an arrival at `time`.
    #[inline(always)]
    pub fn advance(
        &mut self,
        time: f64,
        record: &mut impl FnMut(&Match),
        stop: &Stop,
    ) -> Result<()> {
        loop {
            let due = self.decider.batch_due();
            if self.trips.peek().is_some_and(|trip| trip.back.time <= time.min(due)) {
                let Trip { back, revenue } = self.trips.pop().expect("just seen");
                self.banked += revenue;
                if back.time < back.until {
                    self.decider.arrive(Side::Worker, &back, false, &mut self.made, stop)?;
                }
            } else if due < time {
                stop.check()?;
                self.decider.run_batch(&mut self.made, stop)?;
            } else {
                return Ok(());
            }
            self.set_off(record);
        }
    }

    #[inline(always)]
    pub fn arrive(
        &mut self,
        side: Side,
        party: &Party,
        record: &mut impl FnMut(&Match),
        stop: &Stop,
    ) -> Result<()> {
        self.advance(party.time, record, stop)?;
        self.decider.arrive(side, party, true, &mut self.made, stop)?;
        self.set_off(record);
        Ok(())
    }

    /// Lets the worker finish any trip, and not come back.
    pub fn end_shift(&mut self, id: u64) {
        let mut trips = std::mem::take(&mut self.trips).into_vec();
        for trip in trips.iter_mut().filter(|trip| trip.back.id == id) {
            trip.back.until = trip.back.time;
        }
        self.trips = trips.into();
    }

    #[inline(always)]
    fn set_off(&mut self, record: &mut impl FnMut(&Match)) {
        for made in &self.made {
            record(made);
            match made.back {
                Some(back) => self.trips.push(Trip { back, revenue: made.revenue }),
                None => self.banked += made.revenue,
            }
        }
        self.made.clear();
    }
}

/// The trip that ends first is the greatest.
impl Ord for Trip {
    fn cmp(&self, other: &Self) -> Ordering {
        other.back.time.total_cmp(&self.back.time).then(other.back.id.cmp(&self.back.id))
    }
}

impl PartialOrd for Trip {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Trip {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Trip {}
