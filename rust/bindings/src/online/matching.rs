//! Matching problems: building, simulating and learning from them.

use forehedge_assignment::Row;
use forehedge_online::matching::{
    self, Family, Instances, Policy, Problem, Rule, Setting, Stock, Weights,
};
use forehedge_runtime::{Result, Stop, require, threads, trials};
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::matching_live::MatchingRule;
use super::{NoiseModel, Request};
use crate::arrays::{check_row_starts, row_major};
use crate::calls::{Outcome, call_back, interruptible};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<MatchingProblem>()?;
    module.add_function(wrap_pyfunction!(learn_matching_prices, module)?)
}

type Column<'py, T> = Bound<'py, PyArray1<T>>;

#[derive(FromPyObject)]
enum Source<'py> {
    /// The weights, and whether rows are shuffled.
    Dense(PyReadonlyArray2<'py, f64>, bool),
    /// Row starts, columns, weights, and whether rows are shuffled.
    Sparse(
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, u32>,
        PyReadonlyArray1<'py, f64>,
        bool,
    ),
    /// Arrivals, density, scarce resources, bonus.
    Random(usize, f64, usize, f64),
}

impl Source<'_> {
    fn instances(&self, py: Python<'_>, resources: usize) -> Outcome<Instances> {
        let (weights, shuffled) = match self {
            &Source::Random(arrivals, density, scarce, bonus) => {
                return Ok(Instances::Random(Family {
                    arrivals,
                    resources,
                    density,
                    scarce,
                    bonus,
                }));
            }
            Source::Dense(table, shuffled) => {
                let (&[arrivals, width], table) = (table.shape(), row_major(table)?) else {
                    unreachable!("the array has two axes")
                };
                let row = |arrival: usize| Row::Dense(&table[arrival * width..][..width]);
                (py.detach(|| Weights::new(arrivals, resources, row))?, shuffled)
            }
            Source::Sparse(starts, cols, weights, shuffled) => {
                let (starts, cols, weights) =
                    (row_major(starts)?, row_major(cols)?, row_major(weights)?);
                check_row_starts(starts, cols.len().min(weights.len()))?;
                let row = |at: usize| {
                    Row::Sparse(
                        &cols[starts[at]..starts[at + 1]],
                        &weights[starts[at]..starts[at + 1]],
                    )
                };
                (py.detach(|| Weights::new(starts.len() - 1, resources, row))?, shuffled)
            }
        };
        Ok(Instances::Fixed { weights, shuffled: *shuffled })
    }
}

#[pyclass(frozen)]
struct MatchingProblem(Problem);

#[pymethods]
impl MatchingProblem {
    #[new]
    fn new(py: Python<'_>, source: Source, capacities: PyReadonlyArray1<u32>) -> Outcome<Self> {
        let capacities = row_major(&capacities)?.to_vec();
        let instances = source.instances(py, capacities.len())?;
        Ok(Self(Problem::new(instances, capacities)?))
    }

    fn with_prediction(
        &self,
        prediction: Option<PyReadonlyArray1<f64>>,
        noise: Option<&NoiseModel>,
    ) -> Outcome<Self> {
        let prediction = prediction.as_ref().map(row_major).transpose()?.map(<[f64]>::to_vec);
        Ok(Self(self.0.with_prediction(prediction, noise.map(|model| model.0))?))
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        policies: Vec<Bound<'py, PyAny>>,
        request: Request,
    ) -> Outcome<Bound<'py, PyArray2<f64>>> {
        let contestants: Vec<_> = policies.into_iter().map(contestant).collect();
        // A user's policy need not be safe across threads, and the GIL would serialise it anyway.
        let all_rules = contestants.iter().all(|each| matches!(each, Contestant::Rule(_)));
        let threads = if all_rules { threads::count(request.threads)? } else { 1 };
        let (trials, figures) = (request.trials(), 2 * contestants.len() + 2);
        let worker =
            || self.0.simulation(contestants.iter().map(policy).collect(), request.hindsight);
        let table = interruptible(py, |stop| trials::run(trials, figures, threads, stop, worker))?;
        Ok(table.into_pyarray(py).reshape([figures, trials.count])?)
    }

    /// For each arrival in turn: its row, its resource, and what it earned.
    fn replay(
        &self,
        player: Bound<'_, PyAny>,
        seed: u64,
        trial: u64,
    ) -> Outcome<Vec<(usize, Option<usize>, f64)>> {
        let (py, contestant) = (player.py(), contestant(player));
        let steps = interruptible(py, |stop| {
            self.0.simulation(vec![policy(&contestant)], false)?.replay(seed, trial, stop)
        })?;
        Ok(steps.into_iter().map(|step| (step.arrival, step.resource, step.earned)).collect())
    }

    /// The weights of a trial, row after row, and its prediction.
    fn draw<'py>(
        &self,
        py: Python<'py>,
        seed: u64,
        trial: u64,
    ) -> Outcome<(Column<'py, f64>, Option<Vec<f64>>)> {
        let (table, prediction) = interruptible(py, |stop| {
            let mut simulation = self.0.simulation(Vec::new(), false)?;
            simulation.prepare(seed, trial, stop)?;
            let (weights, prediction) = simulation.instance();
            let table: Vec<f64> =
                weights.rows().flat_map(|row| dense(row, weights.resources())).collect();
            Ok((table, prediction.map(<[f64]>::to_vec)))
        })?;
        Ok((table.into_pyarray(py), prediction))
    }

    /// The optimum's value, its (arrival, resource, weight) triples, and the exact prediction.
    #[expect(clippy::type_complexity, reason = "a tuple is what Python receives")]
    fn optimum(&self, py: Python<'_>) -> Outcome<(f64, Vec<(usize, usize, f64)>, Vec<f64>)> {
        let optimum = interruptible(py, |stop| self.0.optimum(stop))?;
        Ok((optimum.value(), optimum.pairs().collect(), optimum.prediction()))
    }

    fn hindsight_prices(&self, py: Python<'_>) -> Outcome<Vec<f64>> {
        let weights = self.0.weights()?;
        interruptible(py, |stop| self.0.optimum(stop)?.prices(|arrival| weights.row(arrival), stop))
    }

    fn evenness(&self) -> (bool, bool) {
        self.0.fixed_weights().map_or((false, false), Weights::evenness)
    }

    fn fingerprint(&self, py: Python<'_>) -> Outcome<u64> {
        let weights = self.0.weights()?;
        Ok(py.detach(|| weights.fingerprint()))
    }
}

/// The prices, and the factor by which they were shrunk.
#[pyfunction]
fn learn_matching_prices(
    py: Python<'_>,
    past: Vec<Py<MatchingProblem>>,
    arrivals: Option<usize>,
) -> Outcome<(Vec<f64>, f64)> {
    let past =
        past.iter().map(|problem| Ok((problem.get().0.weights()?, problem.get().0.capacities())));
    let past = past.collect::<Result<Vec<_>>>()?;
    let learned = interruptible(py, |stop| matching::learn_prices(&past, arrivals, stop))?;
    Ok((learned.prices, learned.shrink))
}

/// A built-in rule, or the Python object that plays a user's policy.
enum Contestant {
    Rule(Rule),
    Python(Py<PyAny>),
}

fn contestant(policy: Bound<'_, PyAny>) -> Contestant {
    match policy.cast::<MatchingRule>() {
        Ok(rule) => Contestant::Rule(rule.get().0.clone()),
        Err(_) => Contestant::Python(policy.unbind()),
    }
}

fn policy(contestant: &Contestant) -> Box<dyn Policy> {
    match contestant {
        Contestant::Rule(rule) => rule.policy(),
        Contestant::Python(player) => {
            Box::new(PythonPolicy(Python::attach(|py| player.clone_ref(py))))
        }
    }
}

fn dense(row: Row, resources: usize) -> Vec<f64> {
    let mut weights = vec![0.0; resources];
    row.entries().for_each(|(col, weight)| weights[col] = weight);
    weights
}

struct PythonPolicy(Py<PyAny>);

impl Policy for PythonPolicy {
    fn start(&mut self, setting: &Setting, seed: u64) -> Result<()> {
        call_back(|py| {
            let prediction = setting.prediction.map(|values| PyArray1::from_slice(py, values));
            self.0.call_method1(py, "start", (prediction, seed)).map(drop)
        })
    }

    fn offer(&mut self, weights: Row, stock: &Stock, _: &Stop) -> Result<Option<usize>> {
        let resources = stock.remaining().len();
        // A copy, since a view would let the policy read the rows that are still to come.
        let weights = dense(weights, resources);
        let choice: Option<usize> = call_back(|py| {
            self.0.call_method1(py, "offer", (weights.into_pyarray(py),))?.extract(py)
        })?;
        require!(
            choice.is_none_or(|col| col < resources),
            "a policy chose a resource that does not exist"
        );
        Ok(choice)
    }
}
