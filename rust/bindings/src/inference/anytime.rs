//! A run that can be stopped and resumed, and its answers.

use forehedge_inference::anytime::bounds::{Bounds, Sampled};
use forehedge_inference::anytime::{self, Estimate, Method, Reason, Until};
use forehedge_inference::number::Wide;
use forehedge_runtime::{Error, require};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use super::marginals::packed;

use super::given::Given;
use super::network::{Network, goal};
use super::watching::{Resources, watched};
use crate::calls::Outcome;

#[pyclass(module = "forehedge._core.inference")]
pub struct Session {
    session: anytime::Session,
    threads: Option<usize>,
}

#[pyclass(frozen, module = "forehedge._core.inference")]
pub struct Snapshot(Estimate);

type Interval = (f64, f64);

#[pymethods]
impl Session {
    #[new]
    fn new(
        network: &Network,
        targets: Option<Vec<usize>>,
        given: &Given,
        method: &str,
        resources: Resources,
        seed: u64,
    ) -> Outcome<Self> {
        let method = match method {
            "auto" => Method::Auto,
            "cyclic" => Method::Cyclic,
            "leaky" => Method::Leaky,
            "gibbs" => Method::Gibbs,
            "loopy" => Method::Loopy,
            _ => return Err(Error::Input(format!("there is no anytime method {method:?}")).into()),
        };
        let (engine, goal) = (network.engine.clone(), goal(&targets, false));
        let session =
            anytime::Session::new(engine, goal, given.0.clone(), method, resources.limits(), seed)?;
        Ok(Self { session, threads: resources.threads() })
    }

    /// `until` is seconds, work, tolerance and target error. Returns why the run ended, if it did.
    fn run(
        &mut self,
        py: Python<'_>,
        until: [f64; 4],
        step: Option<f64>,
    ) -> Outcome<Option<&'static str>> {
        let [seconds, work, tolerance, target_error] = until;
        let until = Until { seconds, work, tolerance, target_error };
        let reason = watched(py, self.threads, |watch| self.session.run(until, step, watch))?;
        Ok(reason.map(|reason| match reason {
            Reason::Exact => "exact",
            Reason::Converged => "settled",
            Reason::TimeLimit => "time_limit",
            Reason::WorkLimit => "work_limit",
            Reason::Tolerance => "tolerance",
            Reason::TargetError => "target_error",
        }))
    }

    fn require_room_to_finish(&self) -> Outcome<()> {
        Ok(self.session.require_room_to_finish()?)
    }

    fn snapshot(&mut self) -> Outcome<Snapshot> {
        Ok(Snapshot(self.session.estimate()?.clone()))
    }

    fn work(&self) -> f64 {
        self.session.work
    }

    fn visited(&self) -> Option<u128> {
        self.session.visited()
    }

    fn operators<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let describe = |state: anytime::leaky::OperatorState| {
            let fields = PyDict::new(py);
            fields.set_item("scopes", state.scopes)?;
            fields.set_item("makers", state.makers)?;
            fields.set_item("sampled", state.sampled)?;
            fields.set_item("group_size", state.group_size)?;
            fields.set_item("counts", state.counts.into_pyarray(py))?;
            fields.set_item("sums", state.sums.into_pyarray(py))?;
            fields.set_item("exponent", state.exponent)?;
            fields.set_item("cycles", state.cycles)?;
            fields.set_item("seed", state.seed)?;
            fields.set_item("complete", state.is_complete)?;
            Ok(fields)
        };
        self.session.operators().into_iter().map(describe).collect()
    }
}

/// A sample, with its unit as a mantissa and an exponent.
type FlatSample = (Vec<(usize, f64)>, [f64; 4], Option<(f64, i64)>);
type Flat = (Vec<f64>, [f64; 3], bool, Vec<Interval>, Interval, Vec<FlatSample>);

#[pymethods]
impl Snapshot {
    #[new]
    fn new(flat: Flat) -> Outcome<Self> {
        let (
            marginals,
            [log_evidence, error, log_evidence_error],
            is_exact,
            ends,
            log_ends,
            samples,
        ) = flat;
        require!(
            samples.iter().flat_map(|it| &it.0).all(|part| part.0 < ends.len()),
            "a damaged snapshot"
        );
        let sampled =
            samples.into_iter().map(|(parts, [total, count, population, risk_share], unit)| {
                let unit = unit.map(|(mantissa, exponent)| Wide::new(mantissa, exponent));
                Sampled { parts: parts.into(), total, count, population, unit, risk_share }
            });
        let certain = Bounds { marginals: ends, log_evidence: log_ends };
        Ok(Self(Estimate {
            marginals,
            log_evidence,
            error,
            log_evidence_error,
            is_exact,
            certain,
            sampled: sampled.collect(),
        }))
    }

    fn __getnewargs__(&self) -> (Flat,) {
        let Estimate { marginals, certain, is_exact, .. } = self.0.clone();
        let numbers = [self.0.log_evidence, self.0.error, self.0.log_evidence_error];
        let flat = |it: &Sampled| {
            let numbers = [it.total, it.count, it.population, it.risk_share];
            (it.parts.to_vec(), numbers, it.unit.map(Wide::parts))
        };
        let samples = self.0.sampled.iter().map(flat).collect();
        ((marginals, numbers, is_exact, certain.marginals, certain.log_evidence, samples),)
    }

    /// The marginals, the log evidence, the estimated error of each, and whether they are exact.
    fn values<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>, f64, f64, f64, bool)> {
        let Estimate { log_evidence, error, log_evidence_error, is_exact, .. } = self.0;
        Ok((packed(py, &self.0.marginals)?, log_evidence, error, log_evidence_error, is_exact))
    }

    /// For the marginals and for the log evidence.
    fn bounds(&self, confidence: Option<f64>) -> (Vec<Interval>, Interval) {
        let samples = if confidence.is_some() { &self.0.sampled[..] } else { &[] };
        let bounds = self.0.certain.at_confidence(samples, confidence.unwrap_or(1.0));
        (bounds.marginals, bounds.log_evidence)
    }
}
