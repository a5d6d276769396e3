//! The concave value functions of a model.

use forehedge_adp::concave::{Concave, Repair, Segment};
use forehedge_adp::stepsize::Memory;
use forehedge_adp::values::{self, Shape, Slopes, TopUp, Window};
use forehedge_runtime::{Error, require};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::{Floats, stepsize};
use crate::arrays::row_major;
use crate::calls::Outcome;

type EntryFields = (Vec<(f64, f64, f64)>, Vec<(usize, usize)>, Vec<(usize, f64, f64)>);

#[pyclass]
pub struct Values(pub values::Values);

#[pymethods]
impl Values {
    #[classattr]
    const FIELDS: usize = Memory::FIELDS;

    /// `starts` and `slopes` list the segments of all functions; each function begins at a start of 0.
    /// `entries` holds each one's window, and the links and top-ups of the pipelines.
    /// `piecewise` says whether to project, the most segments, and the narrowing.
    #[new]
    fn new(
        levels: usize,
        entries: EntryFields,
        piecewise: Option<(bool, usize, f64)>,
        rule: (String, f64),
        starts: PyReadonlyArray1<f64>,
        slopes: PyReadonlyArray1<f64>,
        memories: PyReadonlyArray1<f64>,
    ) -> Outcome<Self> {
        let segments: Vec<Segment> = (row_major(&starts)?.iter().zip(row_major(&slopes)?))
            .map(|(&start, &slope)| Segment { start, slope })
            .collect();
        let functions = (segments.chunk_by(|_, next| next.start != 0.0))
            .map(|function| Concave::from_segments(function.to_vec()))
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| Error::Input("a value function is not finite and concave".into()))?;
        let memories = row_major(&memories)?.as_chunks().0.iter().copied().map(Memory::from_array);
        require!(memories.len() == functions.len(), "the value functions are incomplete");
        let shape = piecewise.map_or(Shape::Linear, |(projects, most_segments, narrowing)| {
            let repair = if projects { Repair::Project } else { Repair::Level };
            Shape::Piecewise { repair, most_segments, narrowing }
        });
        let (windows, links, top_ups) = entries;
        require!(
            windows.iter().all(|&(_, _, grain)| grain.is_normal()),
            "the amounts are too small to learn from; use a smaller unit"
        );
        let mut onward = vec![None; windows.len()];
        links.iter().for_each(|&(entry, next)| onward[entry] = Some(next));
        Ok(Self(values::Values {
            functions,
            memories: memories.collect(),
            levels,
            windows: windows
                .into_iter()
                .map(|(first, share, grain)| Window { first, share, grain })
                .collect(),
            links,
            onward,
            top_ups: (top_ups.into_iter())
                .map(|(entry, price, most)| TopUp { entry, price, most })
                .collect(),
            shape,
            stepsize: stepsize(rule)?,
        }))
    }

    /// The `starts`, `slopes` and `memories` that make these values again.
    fn saved<'py>(&self, py: Python<'py>) -> (Floats<'py>, Floats<'py>, Floats<'py>) {
        let segments = || self.0.functions.iter().flat_map(Concave::segments);
        (
            PyArray1::from_iter(py, segments().map(|segment| segment.start)),
            PyArray1::from_iter(py, segments().map(|segment| segment.slope)),
            PyArray1::from_iter(py, self.0.memories.iter().flat_map(|memory| memory.to_array())),
        )
    }

    /// Returns the errors of the left and of the right slopes.
    fn learn(
        &mut self,
        period: usize,
        level: usize,
        post: PyReadonlyArray1<f64>,
        left: PyReadonlyArray1<f64>,
        right: PyReadonlyArray1<f64>,
    ) -> Outcome<(Vec<f64>, Vec<f64>)> {
        let slopes =
            Slopes { left: row_major(&left)?.to_vec(), right: row_major(&right)?.to_vec() };
        let errors = self.0.learn(period, level, row_major(&post)?, &slopes);
        Ok((errors.left, errors.right))
    }

    /// The widths and slopes of each function's segments, padded to `most` with empty ones.
    fn pieces<'py>(
        &self,
        py: Python<'py>,
        period: usize,
        level: usize,
        most: usize,
    ) -> (Floats<'py>, Floats<'py>) {
        let padded = self.0.at(period, level).functions.iter().flat_map(|function| {
            function.pieces(f64::INFINITY).chain(std::iter::repeat((0.0, 0.0))).take(most)
        });
        let (widths, slopes): (Vec<f64>, Vec<f64>) = padded.unzip();
        (widths.into_pyarray(py), slopes.into_pyarray(py))
    }
}
