//! Weighing a pair by its revenue and by where and when it leaves the worker.

use std::collections::BTreeMap;
use std::sync::Arc;

use forehedge_runtime::{Result, Stop};
use serde::{Deserialize, Serialize};

use super::batch::Pair;
use super::board::Board;
use super::pool::Slot;
use super::terms::{Party, Place, Terms};
use super::values::Values;

/// A worker is about to be free if the trip ends within this share of the horizon.
const SOON: f64 = 0.1;

/// Such a worker lays claim to a request that leaves it this share of its worth without one. It is
/// below 1 because that worth already counts on the requests that are waiting.
const WORTH_WITHOUT_CLAIM: f64 = 0.9;

/// A claim counts this much beside a match, since it may never be taken up.
const WEIGHT_OF_CLAIM: f64 = 0.8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Lookahead {
    pub interval: f64,
    pub trust: f64,
    pub values: Arc<Values>,
    /// Whether to make as many matches as can be made, so that values only choose among them.
    pub never_refuses: bool,
    /// Whether to use the values only while an imaginary fleet that uses them is ahead.
    pub is_guarded: bool,
    /// Whether workers who are about to be free compete for the requests.
    pub anticipates: bool,
}

impl Lookahead {
    /// The first batch at or after `time`.
    #[inline]
    pub(super) fn batch_from(&self, time: f64) -> f64 {
        (time / self.interval).ceil() * self.interval
    }

    /// Chooses among the board's pairs. `expected` has the workers on a trip, as at its end.
    pub(super) fn choose(
        &self,
        board: &mut Board,
        expected: &BTreeMap<u64, Party>,
        terms: &Terms,
        now: f64,
        stop: &Stop,
    ) -> Result<Vec<[Slot; 2]>> {
        let Board { waiting: [requests, workers], batch, .. } = board;
        for pair in &mut batch.pairs {
            let (request, worker) = (requests.get(pair.slots[0]), workers.get(pair.slots[1]));
            pair.weight += self.worth_after(terms, request, worker, pair.distance, now)
                - self.worth_passed_over(worker, now);
        }
        let musts = if self.never_refuses { batch.pairs.len() } else { 0 };
        batch.pairs.retain(|pair| self.never_refuses || pair.weight > 0.0);

        // Those about to be free have slots past the pool's own.
        let first_claimant = workers.slot_count();
        let is_soon = |worker: &&Party| worker.time <= now + SOON * self.values.horizon;
        let claimants: Vec<&Party> = expected.values().filter(is_soon).collect();
        for (slot, worker) in (first_claimant..).zip(&claimants) {
            let free = self.batch_from(worker.time);
            if free >= worker.until {
                continue;
            }
            let bar = WORTH_WITHOUT_CLAIM * self.worth_passed_over(worker, free);
            requests.each_near(worker, now, |request_slot, request, distance| {
                let revenue = terms.revenue(request, worker, distance);
                let Some(revenue) = revenue.filter(|_| free < request.until) else { return };
                let gain = revenue + self.worth_after(terms, request, worker, distance, free) - bar;
                if gain > 0.0 {
                    let (slots, weight) = ([request_slot, slot], WEIGHT_OF_CLAIM * gain);
                    batch.pairs.push(Pair { slots, distance, weight });
                }
            });
            batch.check_size()?;
        }

        let id_of = |side: usize, slot: Slot| match (side, slot.checked_sub(first_claimant)) {
            (0, _) => requests.get(slot).id,
            (_, None) => workers.get(slot).id,
            (_, Some(claimant)) => claimants[claimant as usize].id,
        };
        let mut chosen = batch.solve(musts, id_of, stop)?;
        chosen.retain(|slots| slots[1] < first_claimant);
        Ok(chosen)
    }

    fn worth_passed_over(&self, worker: &Party, now: f64) -> f64 {
        self.worth(worker, &worker.place, now + self.interval, now)
    }

    #[inline]
    fn worth_after(
        &self,
        terms: &Terms,
        request: &Party,
        worker: &Party,
        distance: f64,
        now: f64,
    ) -> f64 {
        terms.job_time(request, distance).map_or(0.0, |job| {
            self.worth(worker, &request.destination, self.batch_from(now + job), now)
        })
    }

    /// What `worker` is worth, seen from `now`, if free at `place` from `time` on.
    #[inline]
    fn worth(&self, worker: &Party, place: &Place, time: f64, now: f64) -> f64 {
        if time >= worker.until {
            return 0.0;
        }
        self.trust * self.values.discount(time - now) * self.values.at(place, time)
    }
}
