//! The solver for all but small dense problems. It has at most as many rows as columns.
//!
//! It starts with the cheapest method, shortest paths over short candidate lists, which is best
//! where few rows miss their first choice. If those searches grow long, it keeps their prices and
//! moves to an auction with falling ε, repairs the auction's prices, and places the few rows left
//! over by searches again.

mod auction;
mod frontier;
mod lists;
mod parking;
mod repair;
mod scaling;

use std::collections::VecDeque;

use forehedge_runtime::simd::{self, *};
use forehedge_runtime::{Result, Stop};

use self::frontier::{Listed, ListedScratch};
use self::lists::Lists;
use crate::checks::is_usable;
use crate::matching::{Matching, NONE};
use crate::search::{Crowded, Search};
use crate::sources::{Market, Source};
use crate::task::{Attempt, Failure, Task};

/// Most rows need no more than these, and a short list is quicker to make.
const FIRST_LIST: usize = 16;

/// Searches give way to the auction once those still to come promise this many steps for each row.
/// An auction's whole course is dearer than that, but the promise is always far too low.
const PATIENCE: f64 = 10.0;

/// With no columns to spare and many rows waiting, the last searches are sure to be long.
const PATIENCE_WHEN_CROWDED: f64 = 0.8;

/// Bids made for a row before searching, as in [`crate::search::bid_for_place`].
const MOST_BIDS: usize = 2;

const ROWS_BETWEEN_CHECKS: usize = 64;
const STEPS_BETWEEN_CHECKS: usize = 4096;

struct Solver<'a> {
    n_rows: usize,
    lists: Lists<'a>,
    /// Has one more row than the problem: see [`parking`].
    matching: Matching,
    /// Infinite while nothing is parked.
    ceiling: f64,
    is_whole: bool,
    search: Search,
    scratch: ListedScratch,
    /// The most that any of the latest searches lowered a price.
    recent_fall: f64,
}

/// An optimal matching whose top price is 0.
pub(crate) fn solve(
    source: &mut dyn Source,
    task: &Task,
    stop: &Stop,
) -> Result<Attempt<Matching>> {
    let (n_rows, n_real_cols) = source.shape();
    let lists = Lists::new(source, task.leaving_costs)?;
    let mut solver = Solver {
        n_rows,
        scratch: ListedScratch::new(n_rows, lists.n_cols()),
        lists,
        matching: Matching::default(),
        ceiling: f64::INFINITY,
        is_whole: task.is_whole,
        search: Search::default(),
        recent_fall: 0.0,
    };
    let Some(waiting) = solver.start(task, stop)? else { return Ok(Err(Failure::Magnitude)) };
    let is_crowded =
        solver.spare_cols() == 0 && waiting.len() > n_rows / 8 && task.prices.is_none();
    let patience = if is_crowded { PATIENCE_WHEN_CROWDED } else { PATIENCE };
    let mut outcome = solver.place_all(waiting, (!task.is_careful).then_some(patience), stop)?;
    if outcome == Err(Failure::TooSlow) && !task.may_give_up {
        let waiting = solver.hold_auction(stop)?;
        outcome = solver.place_all(waiting, None, stop)?;
    }
    outcome =
        outcome.and_then(|()| task.check_precision(&solver.matching, solver.lists.magnitude()));
    if let Err(Failure::Crowded(crowded)) = &mut outcome {
        crowded.rows.retain(|&row| row < n_rows);
        crowded.cols.retain(|&col| col < n_real_cols);
    }
    Ok(outcome.map(|()| solver.matching.without_helpers(n_rows, n_real_cols)))
}

impl Solver<'_> {
    /// Lists every row, which also inspects its costs, and gives it its best column if that is free.
    /// Returns the other rows, or nothing if the costs are unusable.
    fn start(&mut self, task: &Task, stop: &Stop) -> Result<Option<VecDeque<u32>>> {
        self.matching.reset_single(self.n_rows + 1, self.lists.n_cols());
        self.ceiling = f64::INFINITY;
        if let Some(guess) = task.prices {
            self.matching
                .prices
                .iter_mut()
                .zip(task.usable_prices(guess))
                .for_each(|(price, guess)| *price = guess);
            self.vacate_and_park();
        }
        // With columns to spare, most rows get their first choice and are never looked at again.
        let is_roomy = self.lists.source.shape().1 >= 4 * self.n_rows;
        let want = match task.prices {
            Some(_) => usize::MAX,
            None if is_roomy => 1,
            None => FIRST_LIST,
        };
        let mut waiting = VecDeque::new();
        for row in 0..self.n_rows {
            if row % ROWS_BETWEEN_CHECKS == 0 {
                stop.check()?;
            }
            self.lists.upcoming = (row + 1 < self.n_rows).then_some(row + 1);
            self.lists.refresh(row, Market::of(&self.matching, f64::INFINITY), want);
            if !is_usable(self.lists.source.magnitude()) {
                return Ok(None);
            }
            let found = &self.lists.found;
            let least =
                found.iter().fold(f64::MAX, |least, candidate| least.min(candidate.reduced));
            match found.iter().find(|candidate| {
                candidate.reduced == least && self.matching.has_room(candidate.col as usize)
            }) {
                Some(free) => self.matching.hold(row, free.col as usize, free.cost),
                None => waiting.push_back(row as u32),
            }
        }
        if !Task::is_plausible(self.lowest_price(), self.lists.magnitude(), self.n_rows) {
            self.lists.forget();
            return self.start(&Task { prices: None, ..*task }, stop);
        }
        Ok(Some(waiting))
    }

    /// Places rows exactly. With `patience`, gives up if that promises to be slow.
    fn place_all(
        &mut self,
        mut waiting: VecDeque<u32>,
        patience: Option<f64>,
        stop: &Stop,
    ) -> Result<Attempt> {
        let (mut typical_work, mut checked_at) = (0.0, self.lists.work);
        let most_bids = if patience.is_some() { MOST_BIDS } else { 0 };
        self.lists.upcoming = None;
        while let Some(row) = waiting.pop_front() {
            let before = self.lists.work;
            match dispatch!(simd::level(), simd => self.place(simd, row as usize, most_bids, stop))
            {
                Ok(fall) => self.recent_fall = fall.max(0.9 * self.recent_fall),
                Err(crowded) => return stop.check().map(|()| Err(Failure::Crowded(crowded))),
            }
            typical_work += ((self.lists.work - before) as f64 - typical_work) / 16.0;
            let work_ahead = typical_work * waiting.len() as f64;
            if patience.is_some_and(|patience| work_ahead > patience * self.n_rows as f64) {
                return Ok(Err(Failure::TooSlow));
            }
            if self.lists.work - checked_at > STEPS_BETWEEN_CHECKS {
                checked_at = self.lists.work;
                stop.check()?;
            }
        }
        // A search that was stopped may have ended on any column.
        stop.check().map(Ok)
    }

    /// Places one row, and returns the most that its search lowered a price.
    #[inline(always)]
    fn place<S: Simd>(
        &mut self,
        simd: S,
        mut row: usize,
        most_bids: usize,
        stop: &Stop,
    ) -> std::result::Result<f64, Crowded> {
        for _ in 0..most_bids {
            let choice =
                self.lists.choose(simd, row, Market::of(&self.matching, f64::INFINITY), 0.0);
            let lead = choice.second - choice.reduced;
            // The upper limit keeps a number that only stands for "forbidden" out of the prices.
            if !(lead > 0.0 && lead <= 16.0 * self.recent_fall) || self.is_parked(choice.col) {
                break;
            }
            self.lists.work += 1;
            self.matching.prices[choice.col] -= lead;
            match self.matching.hand_over(choice.col, row, choice.cost) {
                NONE => return Ok(0.0),
                evicted => row = evicted as usize,
            }
        }
        let mut frontier = Listed {
            simd,
            lists: &mut self.lists,
            scratch: &mut self.scratch,
            stop,
            last_popped: 0,
        };
        self.search.place(row, &mut frontier, &mut self.matching, |_| f64::INFINITY)?;
        if let Some(entry) = self.scratch.idle_entry {
            self.ceiling = self.matching.prices[entry];
            self.apply_ceiling(|_| {});
        }
        Ok(self.search.greatest_fall())
    }

    fn lowest_price(&self) -> f64 {
        self.matching.col_prices().iter().copied().fold(0.0, f64::min)
    }
}
