//! A small query that is asked again with other states redoes only the operators that they reach.

use std::sync::Mutex;

use forehedge_runtime::Result;

use crate::evidence::Evidence;
use crate::graph::program::Program;
use crate::graph::run::{Inputs, Mixture, Run};
use crate::model::Model;
use crate::watch::Watch;

/// Entries of all the tables of a program that is worth keeping a run of.
const MOST_ENTRIES: usize = 1 << 14;

/// The latest run of one program.
#[derive(Default)]
pub struct LastRun(Mutex<Option<Finished>>);

struct Finished {
    run: Run,
    states: Vec<u32>,
}

impl LastRun {
    /// Makes `program` keep all its tables, if they are few and fit in `memory`.
    pub fn for_program(program: &mut Program, memory: usize) -> Option<Self> {
        let entries: usize = program.graph.tables.iter().map(|table| table.len).sum();
        let is_small = entries <= MOST_ENTRIES.min(memory / 2 / size_of::<f64>());
        (is_small && program.graph.sliced.is_empty()).then(|| {
            program.graph.keep_everything();
            Self::default()
        })
    }

    /// `evidence` must have no likelihoods. The result has the same bits as that of a fresh run.
    pub fn answer(
        &self,
        program: &Program,
        model: &Model,
        evidence: &Evidence,
        watch: &Watch,
    ) -> Result<Mixture> {
        // Another thread may be using it, or may have been when this process was forked.
        let mut kept = self.0.try_lock().ok();
        let states = evidence.states(model);
        let inputs = Inputs { model, likelihoods: &[], states: &states };
        let run = match kept.as_mut().and_then(|kept| kept.take()) {
            Some(Finished { mut run, states: earlier }) => {
                run.update(program, inputs, &earlier, watch)?;
                run
            }
            None => {
                let mut run = Run::new(program)?;
                run.load(program, inputs);
                run.finish(program, watch)?;
                run
            }
        };
        let mut mixture = Mixture::new(program.output_len());
        mixture.add(program, &run, &states);
        if let Some(kept) = kept.as_mut().filter(|_| !run.has_rescaled) {
            **kept = Some(Finished { run, states });
        }
        Ok(mixture)
    }
}
