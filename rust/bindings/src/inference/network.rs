//! A network and its exact queries.

use std::sync::Arc;

use forehedge_inference::exact::rows::Rows;
use forehedge_inference::exact::{self, Goal};
use forehedge_inference::formats;
use forehedge_inference::model::{Builder, Kind, Labels, Model};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use super::given::Given;
use super::marginals::packed;
use super::watching::Resources;
use crate::arrays::row_major;
use crate::calls::Outcome;

pub type Floats<'py> = Bound<'py, PyArray1<f64>>;

pub fn goal(targets: &Option<Vec<usize>>, joint: bool) -> Goal<'_> {
    match targets {
        None => Goal::All,
        Some(targets) if joint => Goal::Joint(targets),
        Some(targets) => Goal::Marginals(targets),
    }
}

#[pyclass(frozen, module = "forehedge._core.inference")]
pub struct Network {
    pub engine: Arc<exact::Network>,
    labels: Labels,
}

impl Network {
    pub fn from_model(model: Model, labels: Labels) -> Self {
        Self { engine: Arc::new(exact::Network::new(model)), labels }
    }
}

#[pymethods]
impl Network {
    #[new]
    fn new(
        variables: Vec<String>,
        states: Vec<Vec<String>>,
        sizes: Vec<usize>,
        tables: Vec<(Vec<usize>, PyReadonlyArray1<'_, f64>)>,
        bayesian: bool,
        normalize: bool,
    ) -> Outcome<Self> {
        let kind = if bayesian { Kind::Bayesian { normalize } } else { Kind::Markov };
        let mut builder = Builder::new(kind, Labels { variables, states });
        sizes.into_iter().try_for_each(|size| builder.add_variable(size))?;
        for (scope, values) in tables {
            builder.room_for(&scope)?;
            builder.add_table(scope, row_major(&values)?.to_vec())?;
        }
        let (model, labels) = builder.finish()?;
        Ok(Self::from_model(model, labels))
    }

    fn is_bayesian(&self) -> bool {
        self.engine.model.is_bayesian()
    }

    fn sizes(&self) -> &[usize] {
        &self.engine.model.sizes
    }

    fn variables(&self) -> &[String] {
        &self.labels.variables
    }

    fn states(&self, variable: usize) -> Option<&Vec<String>> {
        self.labels.states.get(variable)
    }

    fn scopes(&self) -> Vec<&Vec<usize>> {
        self.engine.model.factors.iter().map(|factor| &factor.scope).collect()
    }

    fn factor<'py>(&self, py: Python<'py>, index: usize) -> Option<(&Vec<usize>, Floats<'py>)> {
        let factor = self.engine.model.factors.get(index)?;
        Some((&factor.scope, PyArray1::from_slice(py, &factor.values)))
    }

    fn write(&self, py: Python<'_>, format: &str) -> Outcome<String> {
        Ok(py.detach(|| formats::write(&self.engine.model, &self.labels, format))?)
    }

    fn marginals<'py>(
        &self,
        py: Python<'py>,
        targets: Option<Bound<'py, PyList>>,
        given: &Given,
        resources: Resources,
    ) -> Outcome<(Bound<'py, PyBytes>, f64)> {
        // Twice as fast as the general conversion, which takes any sequence.
        let numbers = |list: Bound<'py, PyList>| list.iter().map(|it| it.extract()).collect();
        let targets: Option<PyResult<Vec<usize>>> = targets.map(numbers);
        let targets = targets.transpose()?;
        let answer = resources.run(py, |watch| {
            self.engine.marginals(goal(&targets, false), &given.0, resources.limits(), watch)
        })?;
        Ok((packed(py, &answer.marginals)?, answer.log_evidence))
    }

    fn joint<'py>(
        &self,
        py: Python<'py>,
        targets: Vec<usize>,
        given: &Given,
        resources: Resources,
    ) -> Outcome<(Floats<'py>, f64)> {
        let answer = resources.run(py, |watch| {
            self.engine.marginals(Goal::Joint(&targets), &given.0, resources.limits(), watch)
        })?;
        Ok((answer.marginals.into_pyarray(py), answer.log_evidence))
    }

    fn outline<'py>(
        &self,
        py: Python<'py>,
        targets: Option<Vec<usize>>,
        joint: bool,
        given: &Given,
        resources: Resources,
    ) -> Outcome<Bound<'py, PyDict>> {
        let outline = resources.run(py, |watch| {
            self.engine.outline(goal(&targets, joint), &given.0, resources.limits(), watch)
        })?;
        let fields = PyDict::new(py);
        fields.set_item("seconds", outline.seconds)?;
        fields.set_item("memory", outline.bytes)?;
        fields.set_item("slices", outline.slices)?;
        fields.set_item("sliced", outline.sliced)?;
        fields.set_item("ranks", outline.ranks.into_pyarray(py))?;
        fields.set_item("axes", outline.axes.into_flattened().into_pyarray(py))?;
        fields.set_item("largest_table", outline.largest_table)?;
        fields.set_item("multiplications", outline.multiplications)?;
        Ok(fields)
    }

    fn explain(
        &self,
        py: Python<'_>,
        targets: Vec<usize>,
        given: &Given,
        resources: Resources,
    ) -> Outcome<(Vec<u32>, f64)> {
        resources
            .run(py, |watch| self.engine.explain(&targets, &given.0, resources.limits(), watch))
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        seed: u64,
        given: &Given,
        resources: Resources,
    ) -> Outcome<Bound<'py, PyArray1<u32>>> {
        let drawn = resources.run(py, |watch| {
            self.engine.sample(count, seed, &given.0, resources.limits(), watch)
        })?;
        Ok(drawn.into_pyarray(py))
    }

    /// Without `targets`, the expected counts of every table.
    fn answer_rows<'py>(
        &self,
        py: Python<'py>,
        targets: Option<Vec<usize>>,
        columns: Vec<usize>,
        states: PyReadonlyArray2<'py, u32>,
        resources: Resources,
    ) -> Outcome<(Floats<'py>, Floats<'py>)> {
        let rows =
            Rows { columns: &columns, states: row_major(&states)?, count: states.shape()[1] };
        let goal = targets.as_deref().map_or(Goal::Families, Goal::Marginals);
        let answers = resources
            .run(py, |watch| self.engine.answer_rows(goal, rows, resources.limits(), watch))?;
        Ok((answers.marginals.into_pyarray(py), answers.log_evidence.into_pyarray(py)))
    }
}
