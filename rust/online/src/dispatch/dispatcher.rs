//! The built-in rules at work, in a simulation or live.

use std::collections::BTreeMap;
use std::hint::select_unpredictable;

use forehedge_runtime::simd::{self, dispatch};
use forehedge_runtime::{Result, Stop};
use serde::{Deserialize, Serialize};

use super::board::Board;
use super::clock::Clock;
use super::fleet::{Decider, Fleet};
use super::lookahead::Lookahead;
use super::pool::Slot;
use super::terms::{Match, Party, Side, Terms};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// Each arrival takes the nearest partner; or in each batch, each request from the oldest on.
    Nearest {
        interval: Option<f64>,
    },
    /// Each arrival takes the partner of greatest revenue.
    Greedy,
    Batched {
        interval: f64,
    },
    Lookahead(Lookahead),
}

impl Rule {
    fn interval(&self) -> Option<f64> {
        match self {
            Self::Nearest { interval } => *interval,
            Self::Greedy => None,
            Self::Batched { interval } => Some(*interval),
            Self::Lookahead(ahead) => Some(ahead.interval),
        }
    }

    fn lookahead(&self) -> Option<&Lookahead> {
        if let Self::Lookahead(ahead) = self { Some(ahead) } else { None }
    }
}

/// Two imaginary fleets that meet the same new arrivals as the real one.
#[derive(Serialize, Deserialize)]
struct Guard {
    without_values: Fleet<Dispatcher>,
    with_values: Fleet<Dispatcher>,
}

impl Guard {
    fn new(ahead: &Lookahead, terms: Terms) -> Self {
        let fleet = |rule| Fleet::new(Dispatcher::new(rule, terms));
        Self {
            without_values: fleet(Rule::Batched { interval: ahead.interval }),
            with_values: fleet(Rule::Lookahead(Lookahead { is_guarded: false, ..ahead.clone() })),
        }
    }

    fn fleets(&mut self) -> [&mut Fleet<Dispatcher>; 2] {
        [&mut self.without_values, &mut self.with_values]
    }

    #[inline(never)]
    fn arrive(&mut self, side: Side, party: &Party, stop: &Stop) -> Result<()> {
        self.fleets().into_iter().try_for_each(|fleet| fleet.arrive(side, party, &mut |_| {}, stop))
    }

    /// Whether the values have earned more, from the jobs that have ended by `now`.
    fn allows(&mut self, now: f64, stop: &Stop) -> Result<bool> {
        for fleet in self.fleets() {
            fleet.advance(now, &mut |_| {}, stop)?;
        }
        Ok(self.with_values.banked > self.without_values.banked)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Dispatcher {
    rule: Rule,
    pub terms: Terms,
    clock: Clock,
    board: Board,
    /// Workers on a trip as they should be at its end, by id, if the rule anticipates them.
    expected: BTreeMap<u64, Party>,
    guard: Option<Box<Guard>>,
}

impl Dispatcher {
    pub fn new(rule: Rule, terms: Terms) -> Self {
        let guarded = rule.lookahead().filter(|ahead| ahead.is_guarded);
        let guard = guarded.map(|ahead| Box::new(Guard::new(ahead, terms)));
        let clock = Clock::new(rule.interval());
        Self { rule, terms, clock, board: Board::default(), expected: BTreeMap::new(), guard }
    }

    /// Runs the batches that are due before `time`, and with `is_inclusive` one at that time.
    pub fn catch_up(&mut self, time: f64, is_inclusive: bool, made: &mut Vec<Match>) -> Result<()> {
        self.clock.check(time)?;
        while self.batch_due() < time || (is_inclusive && self.batch_due() == time) {
            self.run_batch(made, &Stop::new())?;
        }
        Ok(())
    }

    /// Forgets where a worker waits, before it arrives somewhere else.
    pub fn lift_worker(&mut self, id: u64) {
        self.board.withdraw(Side::Worker, id);
    }

    /// The party leaves for good at `time`, from the imaginary fleets too.
    pub fn cancel(&mut self, side: Side, id: u64, time: f64) -> Result<()> {
        self.board.withdraw(side, id);
        if side == Side::Worker {
            self.expected.remove(&id);
        }
        for fleet in self.guard.iter_mut().flat_map(|guard| guard.fleets()) {
            fleet.advance(time, &mut |_| {}, &Stop::new())?;
            fleet.decider.cancel(side, id, time)?;
            if side == Side::Worker {
                fleet.end_shift(id);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn match_or_wait(
        &mut self,
        side: Side,
        party: &Party,
        partner: Option<(Slot, f64)>,
        made: &mut Vec<Match>,
    ) {
        match partner {
            Some((slot, distance)) => {
                let other = self.board.waiting[side.other() as usize].remove(slot);
                let (request, worker) =
                    select_unpredictable(side == Side::Request, (party, other), (other, party));
                made.push(self.terms.matched_over(distance, party.time, request, worker));
            }
            None => _ = self.board.waiting[side as usize].insert(party, party.time),
        }
    }

    #[inline(always)]
    fn await_batch(&mut self, side: Side, party: &Party, is_new: bool, stop: &Stop) -> Result<()> {
        self.clock.wake(party.time)?;
        if is_new {
            self.guard.as_mut().map_or(Ok(()), |guard| guard.arrive(side, party, stop))?;
        } else {
            self.expected.remove(&party.id);
        }
        self.board.queue(side, party);
        Ok(())
    }
}

impl Decider for Dispatcher {
    #[inline(always)]
    fn arrive(
        &mut self,
        side: Side,
        party: &Party,
        is_new: bool,
        made: &mut Vec<Match>,
        stop: &Stop,
    ) -> Result<()> {
        match self.rule {
            // One dispatch for the search and what follows it, which then has wide copies too.
            Rule::Nearest { interval: None } => dispatch!(simd::level(), simd => {
                let partner = self.board.nearest_partner(simd, side, party, &self.terms);
                self.match_or_wait(side, party, partner, made)
            }),
            Rule::Greedy => {
                let partner = self.board.richest_partner(side, party, &self.terms);
                self.match_or_wait(side, party, partner, made);
            }
            _ => self.await_batch(side, party, is_new, stop)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn batch_due(&self) -> f64 {
        self.clock.due()
    }

    fn run_batch(&mut self, made: &mut Vec<Match>, stop: &Stop) -> Result<()> {
        let Self { rule, terms, clock, board, expected, guard } = self;
        let (now, earlier) = (clock.due(), made.len());
        match rule {
            Rule::Nearest { .. } => {
                board.list_pairs(terms, now, stop)?;
                let chosen = board.oldest_first();
                board.match_chosen(&chosen, terms, now, made);
            }
            Rule::Lookahead(ahead)
                if guard.as_mut().map_or(Ok(true), |it| it.allows(now, stop))? =>
            {
                // Nothing is known of a worker who is overdue.
                expected.retain(|_, worker| worker.time > now);
                board.list_pairs(terms, now, stop)?;
                let has_pairs = !board.batch.pairs.is_empty();
                let chosen = if has_pairs {
                    ahead.choose(board, expected, terms, now, stop)?
                } else {
                    Vec::new()
                };
                board.match_chosen(&chosen, terms, now, made);
                board.has_leftovers = has_pairs && !ahead.never_refuses;
            }
            _ => board.match_richest(terms, now, made, stop)?,
        }
        if rule.lookahead().is_some_and(|ahead| ahead.anticipates) {
            expected
                .extend(made[earlier..].iter().filter_map(|each| Some((each.worker, each.back?))));
        }
        clock.ring();
        if board.has_leftovers { clock.wake(now) } else { Ok(()) }
    }
}
