//! What a plan must compute, as shapes without values.

use crate::model::{Model, entries};

/// For each table of the network: the trees of the search, and the operators of the program.
pub const PLAN_BYTES: usize = 4000;
/// For each of their entries: its copy in the arena, and the offset that it is loaded from.
pub const LEAF_BYTES: usize = 12;

/// Where a table that enters the graph gets its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Factor(usize),
    /// Soft evidence, by its place in the list.
    Likelihood(usize),
    /// One for the state that each row of a batch has for this variable; all ones if it has none.
    Indicator(usize),
    Ones,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub source: Source,
    /// Only the variables that are free.
    pub scope: Vec<usize>,
}

/// Which tables must outlive the operators that read them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Keep {
    #[default]
    Nothing,
    /// Those of the forward sweep, for tracing an assignment back through them.
    Forward,
    Everything,
}

/// The product of `terms`, summed or maximised over every variable that is not `open`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Task {
    /// States of each variable, one for those that are not free, and last the rows of a batch.
    pub sizes: Vec<usize>,
    pub terms: Vec<Term>,
    pub open: Vec<usize>,
    /// Eliminated after all the others. Empty if there are none.
    pub maximized: Vec<bool>,
    /// Scopes whose marginals are wanted. Each lies within a term, or is the open variables.
    pub wanted: Vec<Vec<usize>>,
    pub keep: Keep,
}

impl Task {
    /// The product of the listed factors, in which the variables that are not `free` are given.
    /// In a batch of several `rows`, each row has its own states of those.
    pub fn new(
        model: &Model,
        factors: impl Iterator<Item = usize>,
        free: &[bool],
        rows: usize,
    ) -> Self {
        let sizes = model.sizes.iter().zip(free).map(|(&size, &free)| if free { size } else { 1 });
        let mut task = Self { sizes: sizes.chain([rows]).collect(), ..Self::default() };
        for factor in factors {
            let scope = &model.factors[factor].scope;
            let by_row = scope.iter().any(|&variable| !free[variable] && model.sizes[variable] > 1);
            task.add(Source::Factor(factor), scope, by_row);
        }
        if rows > 1 {
            task.open.push(task.row_axis());
            task.add(Source::Ones, &[], true);
        }
        task
    }

    pub fn row_axis(&self) -> usize {
        self.sizes.len() - 1
    }

    pub fn add(&mut self, source: Source, scope: &[usize], by_row: bool) {
        let all = scope.iter().copied().chain(by_row.then_some(self.row_axis()));
        let scope = all.filter(|&variable| self.sizes[variable] > 1).collect();
        self.terms.push(Term { source, scope });
    }

    /// Gives a term to each free variable that has none, so that its states are still counted.
    pub fn complete(mut self) -> Self {
        let mut is_used = vec![false; self.sizes.len()];
        self.terms
            .iter()
            .flat_map(|term| &term.scope)
            .for_each(|&variable| is_used[variable] = true);
        for (variable, is_used) in is_used.into_iter().enumerate() {
            if !is_used && self.sizes[variable] > 1 {
                self.add(Source::Ones, &[variable], false);
            }
        }
        self
    }

    /// The bytes that `limit` leaves for the results of operators, after the plan and two copies
    /// of the terms. Slicing cannot shrink those, so below their size it would only waste time.
    pub fn room_within(&self, limit: usize) -> usize {
        let of_term = |term: &Term| {
            PLAN_BYTES + (LEAF_BYTES + size_of::<f64>()) * entries(&term.scope, &self.sizes)
        };
        let fixed: usize = self.terms.iter().map(of_term).sum();
        limit.saturating_sub(fixed).max(fixed.min(limit))
    }

    pub fn is_maximized(&self, variable: usize) -> bool {
        self.maximized.get(variable) == Some(&true)
    }

    /// Whether the marginals need a backward sweep.
    pub fn goes_back(&self) -> bool {
        let is_inner =
            |variable: &usize| self.sizes[*variable] > 1 && !self.open.contains(variable);
        self.wanted.iter().flatten().any(is_inner)
    }
}
