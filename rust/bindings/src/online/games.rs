//! Building and simulating every problem but matching. Python has checked the arguments.

use std::collections::HashMap;
use std::sync::Arc;

use forehedge_online::budgets::{self, Advice, PriceSolver, Queries};
use forehedge_online::caching::{self, Predictions};
use forehedge_online::forest::{self, Edge, Graph};
use forehedge_online::game::{self, from_json};
use forehedge_online::in_turn::InTurn;
use forehedge_online::noise::Forecast;
use forehedge_online::rental;
use forehedge_online::scheduling::{self, Completion, Jobs, Makespan, Sizes};
use forehedge_online::secretary::{self, Values};
use forehedge_runtime::{threads, trials};
use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;

use super::{NoiseModel, Request};
use crate::arrays::row_major;
use crate::calls::{Outcome, call_back, interruptible};
use crate::runtime::Tally;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Game>()?;
    module.add_class::<Games>()?;
    module.add_function(wrap_pyfunction!(heaviest_forest, module)?)?;
    module.add_function(wrap_pyfunction!(least_makespan, module)?)?;
    module.add_function(wrap_pyfunction!(least_misses, module)?)?;
    module.add_function(wrap_pyfunction!(number_pages, module)?)
}

type Floats<'py> = PyReadonlyArray1<'py, f64>;
type Counts<'py> = PyReadonlyArray1<'py, u32>;
type Column<'py, T> = Bound<'py, PyArray1<T>>;

fn copied<T: Element + Copy>(array: &PyReadonlyArray1<T>) -> Outcome<Vec<T>> {
    Ok(row_major(array)?.to_vec())
}

/// The entries of an array that Python keeps private and read-only.
struct Lent {
    entries: &'static [u32],
    _owner: Py<PyArray1<u32>>,
}

impl Lent {
    fn new(array: &Counts) -> Outcome<Self> {
        // SAFETY: the owner keeps the entries alive, nothing writes to them or resizes the array,
        // and they are only handed out for as long as `self` lives.
        let entries = unsafe { &*std::ptr::from_ref(row_major(array)?) };
        Ok(Self { entries, _owner: (**array).clone().unbind() })
    }
}

impl AsRef<[u32]> for Lent {
    fn as_ref(&self) -> &[u32] {
        self.entries
    }
}

/// The given predictions and the noise.
#[derive(FromPyObject)]
struct Predicted<'py>(Option<Floats<'py>>, Option<Bound<'py, NoiseModel>>);

impl Predicted<'_> {
    fn forecast(&self) -> Outcome<Forecast> {
        let noise = self.1.as_ref().map(|model| model.get().0);
        Ok(Forecast { given: self.0.as_ref().map(copied).transpose()?, noise })
    }
}

#[derive(FromPyObject)]
enum Numbers<'py> {
    /// The numbers, and whether they are shuffled.
    Fixed(Floats<'py>, bool),
    /// How many there are, and the JSON of what they are drawn from.
    Drawn(usize, String),
}

fn edges(ends: &Counts, weights: &Floats) -> Outcome<Vec<Edge>> {
    let pairs = row_major(ends)?.as_chunks().0.iter().zip(row_major(weights)?);
    Ok(pairs.map(|(&ends, &weight)| Edge { ends, weight }).collect())
}

/// `solve(rows, budgets)` as the engine calls it.
pub(super) fn price_solver(solve: Py<PyAny>) -> Box<PriceSolver> {
    Box::new(move |rows, budgets| call_back(|py| solve.call1(py, (rows, budgets))?.extract(py)))
}

#[pyclass(frozen)]
struct Game(Box<dyn game::Game>);

#[pymethods]
impl Game {
    #[staticmethod]
    fn rental(days: (u64, u64), price: f64, predicted: Predicted) -> Outcome<Self> {
        let ((fewest_days, most_days), forecast) = (days, predicted.forecast()?);
        Ok(Self(Box::new(rental::Problem { price, fewest_days, most_days, forecast })))
    }

    #[staticmethod]
    fn secretary(values: Numbers, picks: usize, predicted: Predicted) -> Outcome<Self> {
        let values = match values {
            Numbers::Fixed(values, true) => Values::Shuffled(copied(&values)?),
            Numbers::Fixed(values, false) => Values::Given(copied(&values)?),
            Numbers::Drawn(count, distributions) => {
                Values::Drawn(from_json(&distributions)?, count)
            }
        };
        Ok(Self(Box::new(secretary::Problem { values, picks, forecast: predicted.forecast()? })))
    }

    #[staticmethod]
    fn forest(
        py: Python<'_>,
        vertices: usize,
        ends: Counts,
        weights: Numbers,
        predicted: Predicted,
    ) -> Outcome<Self> {
        let graph = match weights {
            Numbers::Fixed(weights, shuffled) => {
                Graph::Fixed { edges: edges(&ends, &weights)?, shuffled }
            }
            Numbers::Drawn(edges, weights) => {
                Graph::Random { edges, weights: from_json(&weights)? }
            }
        };
        let forecast = predicted.forecast()?;
        Ok(Self(Box::new(py.detach(|| forest::Problem::new(vertices, graph, forecast))?)))
    }

    /// Without `machines`, the aim is the sum of completion times.
    #[staticmethod]
    fn scheduling(
        sizes: Numbers,
        machines: Option<usize>,
        search: u64,
        predicted: Predicted,
    ) -> Outcome<Self> {
        let sizes = match sizes {
            Numbers::Fixed(sizes, shuffled) => Sizes::Fixed { sizes: copied(&sizes)?, shuffled },
            Numbers::Drawn(count, json) => Sizes::Drawn { count, distribution: from_json(&json)? },
        };
        let jobs = Jobs { sizes, forecast: predicted.forecast()? };
        Ok(Self(match machines {
            Some(machines) => Box::new(Makespan::new(jobs, machines, search)),
            None => Box::new(Completion(jobs)),
        }))
    }

    /// `bids` are sparse rows, one for each kind. `entries` are their kinds, whether they are
    /// shuffled, and perhaps how many to draw by which cumulative probabilities.
    #[staticmethod]
    fn budgets(
        bids: (PyReadonlyArray1<usize>, Counts, Floats),
        budgets: Floats,
        entries: (Counts, bool, Option<(usize, Floats)>),
        advice: Option<(Counts, f64)>,
        prices: Floats,
        solve: Py<PyAny>,
    ) -> Outcome<Self> {
        let queries = match entries.2 {
            Some((count, shares)) => Queries::Drawn { count, cumulative: copied(&shares)? },
            None => Queries::Listed { shuffled: entries.1 },
        };
        let advice =
            advice.map(|(to, noise)| copied(&to).map(|advertisers| Advice { advertisers, noise }));
        Ok(Self(Box::new(budgets::Problem {
            starts: copied(&bids.0)?,
            bids: budgets::padded_bids(
                row_major(&bids.0)?,
                row_major(&bids.1)?,
                row_major(&bids.2)?,
            ),
            budgets: copied(&budgets)?,
            kinds: copied(&entries.0)?,
            queries,
            advice: advice.transpose()?,
            prices: copied(&prices)?,
            solver: price_solver(solve),
        })))
    }

    /// `predictor` is JSON. With neither that nor `given`, noise disturbs the exact times.
    #[staticmethod]
    fn caching(
        requests: Counts,
        popularity: Option<(Vec<f64>, usize)>,
        pages: usize,
        size: usize,
        predicted: (Option<Floats>, Option<String>, bool),
        noise: Option<f64>,
    ) -> Outcome<Self> {
        let predictions = match predicted {
            (Some(given), ..) => Predictions::Given(copied(&given)?),
            (_, Some(predictor), _) => Predictions::From(from_json(&predictor)?),
            (.., true) => Predictions::Exact,
            _ => Predictions::None,
        };
        let requests = Arc::new(Lent::new(&requests)?);
        Ok(Self(Box::new(caching::Problem::new(
            requests,
            popularity,
            pages,
            size,
            predictions,
            noise,
        ))))
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        rules: &str,
        figures: usize,
        request: Request,
    ) -> Outcome<Bound<'py, PyArray2<f64>>> {
        let (trials, threads) = (request.trials(), threads::count(request.threads)?);
        let worker = || self.0.worker(rules, request.hindsight);
        let table = interruptible(py, |stop| trials::run(trials, figures, threads, stop, worker))?;
        Ok(table.into_pyarray(py).reshape([figures, trials.count])?)
    }

    fn run_into(
        &self,
        py: Python<'_>,
        tally: &mut Tally,
        rules: &str,
        request: Request,
    ) -> Outcome<()> {
        let (trials, threads) = (request.trials(), threads::count(request.threads)?);
        let worker = || self.0.worker(rules, request.hindsight);
        interruptible(py, |stop| trials::run_into(&mut tally.0, trials, threads, stop, worker))
    }

    fn draw<'py>(
        &self,
        py: Python<'py>,
        seed: u64,
        trial: u64,
    ) -> Outcome<HashMap<&'static str, Column<'py, f64>>> {
        let draw = py.detach(|| self.0.draw(seed, trial))?;
        Ok(draw.into_iter().map(|(name, numbers)| (name, numbers.into_pyarray(py))).collect())
    }
}

/// Games that the trials take in turn.
#[pyclass(frozen)]
struct Games(Vec<Py<Game>>);

#[pymethods]
impl Games {
    #[new]
    fn new(games: Vec<Py<Game>>) -> Self {
        Self(games)
    }

    /// `rules` holds the distinct lists of rules, and the index of each game's among those.
    fn run<'py>(
        &self,
        py: Python<'py>,
        rules: (Vec<String>, Counts),
        figures: usize,
        request: Request,
    ) -> Outcome<Bound<'py, PyArray2<f64>>> {
        let (trials, threads) = (request.trials(), threads::count(request.threads)?);
        let (lists, chosen) = (rules.0, row_major(&rules.1)?);
        let games =
            self.0.iter().zip(chosen).map(|(game, &at)| (&*game.get().0, &*lists[at as usize]));
        let in_turn = InTurn { games: games.collect(), hindsight: request.hindsight };
        let table = interruptible(py, |stop| in_turn.run(trials, figures, threads, stop))?;
        Ok(table.into_pyarray(py).reshape([figures, trials.count])?)
    }
}

#[pyfunction]
fn heaviest_forest(
    py: Python<'_>,
    vertices: usize,
    ends: Counts,
    weights: Floats,
) -> Outcome<Vec<u32>> {
    let edges = edges(&ends, &weights)?;
    Ok(py.detach(|| forest::heaviest_forest(vertices, &edges))?)
}

/// A lower bound, the best makespan found, and each job's machine in that schedule.
#[pyfunction]
fn least_makespan(
    py: Python<'_>,
    sizes: Floats,
    machines: usize,
    search: u64,
) -> Outcome<(f64, f64, Vec<u32>)> {
    let sizes = copied(&sizes)?;
    let found = interruptible(py, |stop| scheduling::optimum(&sizes, machines, search, stop))?;
    Ok((found.lower, found.upper, found.machine_of_job))
}

#[pyfunction]
fn least_misses(py: Python<'_>, requests: Counts, pages: usize, size: usize) -> Outcome<u64> {
    let requests = row_major(&requests)?;
    interruptible(py, |stop| caching::least_misses(requests, pages, size, stop))
}

#[pyfunction]
fn number_pages<'py>(
    py: Python<'py>,
    ids: PyReadonlyArray1<i64>,
) -> Outcome<(Column<'py, u32>, Column<'py, i64>)> {
    // The GIL is kept, since a change to the ids between the two passes could overrun the table.
    let (trace, names) = caching::number_pages(row_major(&ids)?)?;
    Ok((trace.into_pyarray(py), names.into_pyarray(py)))
}
