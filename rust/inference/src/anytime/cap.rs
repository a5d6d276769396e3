//! A proven upper bound on the mass of each slice, by weighted mini-buckets.

use forehedge_runtime::Result;

use super::lanes::LogTables;
use super::minibuckets::Elimination;
use super::scheme::{Ranking, Scheme};
use crate::model::Model;
use crate::number::Wide;
use crate::watch::Watch;

pub struct Cap {
    tables: LogTables,
    pub scheme: Scheme,
}

impl Cap {
    /// Each slice takes about `work`, and at most `bytes`.
    pub fn new(
        model: &Model,
        sliced: &[usize],
        work: f64,
        bytes: usize,
        watch: &Watch,
    ) -> Result<Self> {
        let ranking = Ranking::new(model, sliced, watch)?;
        let mut scheme = Scheme::within(model, &ranking, work, bytes, watch)?;
        scheme.effort += ranking.effort;
        Ok(Self { tables: LogTables::new(model), scheme })
    }

    /// For the slice in which the sliced variables have these states, the others being at zero.
    pub fn of_slice(&self, model: &Model, states: &[u32], watch: &Watch) -> Result<Wide> {
        Ok(Elimination::new((model, &self.tables), &self.scheme, states, 0, watch)?.cap())
    }
}
