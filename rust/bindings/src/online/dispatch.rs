//! Dispatch: logs, and live sessions. Python checks the numbers and sorts the arrivals.

use forehedge_online::dispatch::{
    self, Decider, Dispatcher, Entry, Log, Lookahead, Match, Policy, Referee, Rule, Score, Side,
    Terms,
};
use forehedge_online::game::{from_json, to_json};
use forehedge_runtime::trials::{self, Trials, Worker};
use forehedge_runtime::{Error, Result, Stop, require, threads};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::Request;
use crate::arrays::row_major;
use crate::calls::{Outcome, call_back, interruptible};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<DispatchLog>()?;
    module.add_class::<DispatchSession>()?;
    module.add_class::<DispatchTerms>()?;
    module.add_function(wrap_pyfunction!(learn_dispatch_values, module)?)
}

const SUMS: usize = 5;
const MATCH_FIELDS: usize = 7;

fn sums(score: Score) -> [f64; SUMS] {
    [score.revenue, score.served, score.wait, score.longest_wait, score.distance]
}

/// The last is when the worker is free again, or NaN.
fn fields(made: &Match) -> [f64; MATCH_FIELDS] {
    let free = made.back.map_or(f64::NAN, |back| back.time);
    [
        made.request as f64,
        made.worker as f64,
        made.time,
        made.distance,
        made.revenue,
        made.wait,
        free,
    ]
}

fn side(is_worker: bool) -> Side {
    if is_worker { Side::Worker } else { Side::Request }
}

fn rule(spec: &str) -> Result<Rule> {
    let rule = from_json(spec)?;
    if let Rule::Lookahead(ahead) = &rule {
        ahead.values.check()?;
    }
    Ok(rule)
}

#[pyclass(frozen)]
struct DispatchTerms(Terms);

#[pymethods]
impl DispatchTerms {
    #[new]
    fn new(geographic: bool, cost: f64, service: f64, speed: Option<f64>) -> Self {
        let (returns, pace) = (speed.is_some(), speed.map_or(0.0, f64::recip));
        Self(Terms { geographic, cost, service, returns, pace })
    }

    fn place(&self, first: f64, second: f64) -> [f64; 3] {
        self.0.place(first, second)
    }

    fn distance(&self, start: [f64; 2], end: [f64; 2]) -> f64 {
        self.0.distance(start, end)
    }
}

#[pyclass(frozen)]
struct DispatchLog(Log);

#[pymethods]
impl DispatchLog {
    /// Each side has a column for each field of an [`Entry`].
    #[new]
    fn new(
        terms: &DispatchTerms,
        sides: [[PyReadonlyArray1<f64>; 9]; 2],
        ranks: [PyReadonlyArray1<isize>; 2],
        has_random_starts: bool,
    ) -> Outcome<Self> {
        let sides = sides.each_ref().map(|columns| columns.each_ref().map(|each| each.as_array()));
        let ranks = [row_major(&ranks[0])?, row_major(&ranks[1])?];
        for (columns, ranks) in sides.iter().zip(ranks) {
            require!(
                columns.iter().all(|each| each.len() == ranks.len()),
                "the columns differ in length"
            );
        }
        let entry = |side: Side, id: usize| std::array::from_fn(|at| sides[side as usize][at][id]);
        Ok(Self(Log::new(terms.0, ranks, has_random_starts, entry)?))
    }

    /// For each arrival of the two sides together.
    fn is_worker<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<bool>> {
        PyArray1::from_slice(py, &self.0.is_worker)
    }

    fn start_of(&self, worker: u64, seed: u64, trial: u64) -> Option<usize> {
        self.0.start_of(worker, seed, trial)
    }

    fn hindsight(&self, py: Python<'_>) -> Outcome<f64> {
        interruptible(py, |stop| self.0.hindsight(stop))
    }

    /// A row for each sum, and a column for each rule in each trial.
    fn run<'py>(
        &self,
        py: Python<'py>,
        specs: Vec<String>,
        request: Request,
    ) -> Outcome<Bound<'py, PyArray2<f64>>> {
        let rules = specs.iter().map(|spec| rule(spec)).collect::<Result<Vec<_>>>()?;
        let (trials, threads) = (request.trials(), threads::count(request.threads)?);
        let runs = Trials { seed: 0, first: 0, step: 1, count: rules.len() * trials.count };
        let runner = || Ok(Runner { log: &self.0, rules: &rules, trials });
        let table = interruptible(py, |stop| trials::run(runs, SUMS, threads, stop, runner))?;
        Ok(table.into_pyarray(py).reshape([SUMS, runs.count])?)
    }

    /// The sums of one trial and its matches, for a rule's JSON or a Python player.
    fn play<'py>(
        &self,
        player: Bound<'py, PyAny>,
        seed: u64,
        trial: u64,
    ) -> Outcome<([f64; SUMS], Bound<'py, PyArray2<f64>>)> {
        let (py, log) = (player.py(), &self.0);
        let (mut score, mut table) = (Score::default(), Vec::new());
        let record = |made: &Match| {
            score.add(made);
            table.extend(fields(made));
        };
        if let Ok(spec) = player.extract::<String>() {
            let dispatcher = Dispatcher::new(rule(&spec)?, log.terms);
            interruptible(py, |stop| log.play(dispatcher, (seed, trial), stop, record))?;
        } else {
            let interval = player.getattr("interval")?.extract()?;
            let referee = Referee::new(Player(player.unbind()), log.terms, interval);
            // The policy needs the GIL at every step, and notices Ctrl-C itself.
            log.play(referee, (seed, trial), &Stop::new(), record)?;
        }
        let shape = [table.len() / MATCH_FIELDS, MATCH_FIELDS];
        Ok((sums(score), table.into_pyarray(py).reshape(shape)?))
    }
}

/// Its "trials" are each rule in each trial, so that even a single trial can use every core.
struct Runner<'a> {
    log: &'a Log,
    rules: &'a [Rule],
    trials: Trials,
}

impl Worker for Runner<'_> {
    fn run(&mut self, runs: Trials, figures: &mut [&mut [f64]], stop: &Stop) -> Result<()> {
        for (column, run) in runs.numbers().enumerate() {
            let (rule, trial) =
                (run as usize / self.trials.count, run as usize % self.trials.count);
            stop.check()?;
            let trial = (self.trials.seed, self.trials.nth(trial));
            let score = self.log.score(&self.rules[rule], trial, stop)?;
            figures.iter_mut().zip(sums(score)).for_each(|(row, sum)| row[column] = sum);
        }
        Ok(())
    }
}

struct Player(Py<PyAny>);

impl Policy for Player {
    fn offer(&mut self, time: f64, arrival: Option<(Side, u64)>) -> Result<Vec<(u64, u64)>> {
        let arrival = arrival.map(|(side, id)| (side == Side::Worker, id));
        call_back(|py| self.0.call_method1(py, "offer", (time, arrival))?.extract(py))
    }

    fn blame(&self, request: u64, worker: u64, reason: &str) -> Error {
        call_back(|py| self.0.call_method1(py, "blame", (request, worker, reason))?.extract(py))
            .map_or_else(|error| error, Error::Input)
    }
}

#[pyfunction]
fn learn_dispatch_values<'py>(
    py: Python<'py>,
    logs: Vec<PyRef<'py, DispatchLog>>,
    spec: &str,
    replays: u64,
    seed: u64,
) -> Outcome<Bound<'py, PyArray1<f64>>> {
    let logs: Vec<&Log> = logs.iter().map(|log| &log.0).collect();
    let start: Lookahead = from_json(spec)?;
    start.values.check()?;
    let table = interruptible(py, |stop| dispatch::learn(&logs, start, replays, seed, stop))?;
    Ok(table.into_pyarray(py))
}

#[pyclass]
struct DispatchSession {
    dispatcher: Dispatcher,
    /// Matches wait here until they are taken, so that an error after them loses none.
    made: Vec<Match>,
}

#[pymethods]
impl DispatchSession {
    #[new]
    fn new(spec: &str, terms: &DispatchTerms) -> Outcome<Self> {
        Ok(Self { dispatcher: Dispatcher::new(rule(spec)?, terms.0), made: Vec::new() })
    }

    #[staticmethod]
    fn load(state: &str) -> Outcome<Self> {
        Ok(Self { dispatcher: from_json(state)?, made: Vec::new() })
    }

    fn save(&self) -> String {
        to_json(&self.dispatcher)
    }

    /// The time of the next batch, or infinity.
    fn batch_due(&self) -> f64 {
        self.dispatcher.batch_due()
    }

    fn catch_up(&mut self, py: Python<'_>, time: f64, is_inclusive: bool) -> Outcome<()> {
        let mut run = || self.dispatcher.catch_up(time, is_inclusive, &mut self.made);
        Ok(py.detach(&mut run)?)
    }

    fn arrive(&mut self, is_worker: bool, id: u64, entry: Entry, is_new: bool) -> Outcome<()> {
        let party = self.dispatcher.terms.party(id, entry);
        Ok(self.dispatcher.arrive(side(is_worker), &party, is_new, &mut self.made, &Stop::new())?)
    }

    fn lift_worker(&mut self, id: u64) {
        self.dispatcher.lift_worker(id);
    }

    fn cancel(&mut self, is_worker: bool, id: u64, time: f64) -> Outcome<()> {
        Ok(self.dispatcher.cancel(side(is_worker), id, time)?)
    }

    fn take_matches(&mut self) -> Vec<[f64; MATCH_FIELDS]> {
        self.made.drain(..).map(|made| fields(&made)).collect()
    }
}
