//! A list of instances, of which trial `t` plays number `t` modulo their count.

use forehedge_runtime::trials::{self, Trials, Worker};
use forehedge_runtime::{Result, Stop, memory};

use crate::game::{Game, Pace};

/// No game runs more trials than this side by side.
const WIDEST: usize = 32;

/// About the steps that it takes to make a worker.
const STARTING_COST: usize = 1 << 10;

pub struct InTurn<'a> {
    /// Each with the JSON of its rules. All have the same figures.
    pub games: Vec<(&'a dyn Game, &'a str)>,
    pub hindsight: bool,
}

impl InTurn<'_> {
    /// As [`trials::run`]. Threads share out the instances, and each has its trials run together.
    pub fn run(
        &self,
        trials: Trials,
        n_figures: usize,
        threads: usize,
        stop: &Stop,
    ) -> Result<Vec<f64>> {
        let met = self.games.len().min(trials.count);
        if met == 0 {
            return Ok(Vec::new());
        }
        let rounds = trials.count.div_ceil(met);
        let places = Trials { first: 0, step: 1, count: met * rounds, ..trials };
        let worker = || Ok(ByInstance { list: self, trials, rounds, pace: Pace::default() });
        let by_instance = trials::run(places, n_figures, threads, stop, worker)?;
        let mut table = Vec::new();
        memory::reserve(&mut table, n_figures * trials.count)?;
        for row in by_instance.chunks(places.count) {
            table.extend((0..trials.count).map(|index| row[index % met * rounds + index / met]));
        }
        Ok(table)
    }
}

/// Runs places in a table that holds all `rounds` of one instance, then all of the next.
struct ByInstance<'a> {
    list: &'a InTurn<'a>,
    trials: Trials,
    rounds: usize,
    pace: Pace,
}

impl Worker for ByInstance<'_> {
    fn run(&mut self, places: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        let (games, mut done) = (&self.list.games, 0);
        while done < places.count {
            let place = places.nth(done) as usize;
            let (turn, round) = (place / self.rounds, place % self.rounds);
            let own = Trials {
                first: self.trials.nth(turn + round * games.len()),
                step: self.trials.step.wrapping_mul(games.len() as u64),
                count: (self.rounds - round).min(places.count - done),
                ..self.trials
            };
            let (game, rules) = games[(own.first % games.len() as u64) as usize];
            let rows = figures.iter_mut().map(|row| &mut row[done..][..own.count]);
            game.worker(rules, self.list.hindsight)?.run(
                own,
                &mut rows.collect::<Vec<_>>(),
                stop,
            )?;
            self.pace.advance(STARTING_COST + own.count, stop)?;
            done += own.count;
        }
        Ok(())
    }

    fn width(&self) -> usize {
        self.rounds.min(WIDEST)
    }
}
