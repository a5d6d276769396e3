//! A network as a product of tables, checked once so that the engines can trust it.

use forehedge_runtime::{Error, Result, require};

use crate::number::Range;

/// In all the tables of one network together: 1 GiB.
pub const MAX_ENTRIES: usize = 1 << 27;
/// Over all the variables of one network together.
pub const MAX_STATES: usize = 1 << 24;
/// Variables in one table.
pub const MAX_SCOPE: usize = 32;
/// Wide enough for rows rounded to two decimals, such as (0.33, 0.33, 0.33).
const ROW_TOLERANCE: f64 = 0.0201;

/// A table over some variables, of which the last varies fastest.
#[derive(Clone, Debug)]
pub struct Factor {
    pub scope: Vec<usize>,
    pub values: Vec<f64>,
    pub(crate) range: Range,
    /// False only if no entry is zero.
    pub(crate) has_zero: bool,
}

impl Factor {
    pub fn new(scope: Vec<usize>, values: Vec<f64>) -> Self {
        Self { range: Range::of(&values), has_zero: values.contains(&0.0), scope, values }
    }

    pub(crate) fn largest(&self) -> f64 {
        self.values
            .iter()
            .fold(0.0, |largest, &value| if value > largest { value } else { largest })
    }

    /// Each variable with its stride, innermost first.
    pub(crate) fn strides<'a>(
        &'a self,
        sizes: &'a [usize],
    ) -> impl Iterator<Item = (usize, usize)> + 'a {
        strides(&self.scope, sizes)
    }

    /// Where the entry for these states of all the variables is.
    pub(crate) fn position(&self, sizes: &[usize], states: &[u32]) -> usize {
        self.scope.iter().fold(0, |at, &variable| at * sizes[variable] + states[variable] as usize)
    }
}

/// Each variable of a row-major table with its stride, innermost first.
pub(crate) fn strides<'a>(
    scope: &'a [usize],
    sizes: &'a [usize],
) -> impl Iterator<Item = (usize, usize)> + 'a {
    scope.iter().rev().scan(1, |next, &variable| {
        let stride = *next;
        *next *= sizes[variable];
        Some((variable, stride))
    })
}

pub(crate) fn entries(scope: &[usize], sizes: &[usize]) -> usize {
    scope.iter().fold(1, |product, &variable| sizes[variable].saturating_mul(product))
}

/// The names of variables and states. Without any, both go by their numbers.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub variables: Vec<String>,
    pub states: Vec<Vec<String>>,
}

impl Labels {
    pub fn variable(&self, variable: usize) -> String {
        self.variables.get(variable).cloned().unwrap_or_else(|| variable.to_string())
    }

    pub fn state(&self, variable: usize, state: usize) -> String {
        let name = self.states.get(variable).and_then(|names| names.get(state));
        name.cloned().unwrap_or_else(|| state.to_string())
    }

    /// Such as " given rain=yes, wind=low", or nothing for a table without parents.
    pub(crate) fn row(&self, parents: &[usize], sizes: &[usize], row: usize) -> String {
        let mut settings: Vec<String> = strides(parents, sizes)
            .map(|(parent, stride)| {
                let state = self.state(parent, row / stride % sizes[parent]);
                format!("{}={state}", self.variable(parent))
            })
            .collect();
        settings.reverse();
        if parents.is_empty() { String::new() } else { format!(" given {}", settings.join(", ")) }
    }
}

#[derive(Clone, Debug)]
pub struct Model {
    /// The number of states of each variable.
    pub sizes: Vec<usize>,
    /// In a Bayesian network, factor `v` is the table of variable `v`, which ends its scope.
    pub factors: Vec<Factor>,
    /// In a Bayesian network, every variable after its parents.
    pub ancestral_order: Option<Vec<usize>>,
}

impl Model {
    pub fn is_bayesian(&self) -> bool {
        self.ancestral_order.is_some()
    }

    pub(crate) fn has_zero(&self) -> bool {
        self.factors.iter().any(|factor| factor.has_zero && factor.values.contains(&0.0))
    }

    /// For each variable, the factors that have it.
    pub(crate) fn factors_of(&self) -> Vec<Vec<u32>> {
        let mut factors_of = vec![Vec::new(); self.sizes.len()];
        for (index, factor) in (0..).zip(&self.factors) {
            factor.scope.iter().for_each(|&variable| factors_of[variable].push(index));
        }
        factors_of
    }

    pub(crate) fn parents(&self, variable: usize) -> &[usize] {
        let scope = &self.factors[variable].scope;
        &scope[..scope.len() - 1]
    }
}

/// What the tables of a network mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Conditional tables. With `normalize`, rows are weights that may sum to anything.
    Bayesian {
        normalize: bool,
    },
    Markov,
}

/// Collects variables and tables, and refuses each fault as it comes.
pub struct Builder {
    pub labels: Labels,
    pub sizes: Vec<usize>,
    kind: Kind,
    factors: Vec<Factor>,
    has_table: Vec<bool>,
    states: usize,
    entries: usize,
}

impl Builder {
    pub fn new(kind: Kind, labels: Labels) -> Self {
        let (sizes, factors, has_table) = Default::default();
        Self { labels, sizes, kind, factors, has_table, states: 0, entries: 0 }
    }

    pub fn add_variable(&mut self, size: usize) -> Result<()> {
        let name = || self.labels.variable(self.sizes.len());
        require!(size > 0, "variable {} has no states", name());
        self.states = self.states.saturating_add(size);
        if self.states > MAX_STATES {
            let name = name();
            return Err(Error::Limit(format!(
                "variable {name} takes the network past the limit of {MAX_STATES} states in all"
            )));
        }
        self.sizes.push(size);
        self.has_table.push(false);
        Ok(())
    }

    /// The number of entries that a table over `scope` needs, if the network has room for it.
    pub fn room_for(&self, scope: &[usize]) -> Result<usize> {
        if scope.len() > MAX_SCOPE {
            let count = scope.len();
            return Err(Error::Limit(format!(
                "a table is over {count} variables; the limit is {MAX_SCOPE}"
            )));
        }
        for (place, &variable) in scope.iter().enumerate() {
            let count = self.sizes.len();
            require!(variable < count, "there is no variable {variable}, only {count} from 0");
            require!(
                !scope[..place].contains(&variable),
                "{} lists {} twice",
                self.title(scope),
                self.labels.variable(variable)
            );
        }
        let needed = entries(scope, &self.sizes);
        if needed > MAX_ENTRIES - self.entries {
            let needed: f64 = scope.iter().map(|&variable| self.sizes[variable] as f64).product();
            return Err(Error::Limit(format!(
                "{} would have {needed:.3e} entries; the limit is {MAX_ENTRIES} in all tables",
                self.title(scope)
            )));
        }
        Ok(needed)
    }

    pub fn add_table(&mut self, scope: Vec<usize>, mut values: Vec<f64>) -> Result<()> {
        let (needed, found) = (self.room_for(&scope)?, values.len());
        require!(found == needed, "{} has {found} numbers; expected {needed}", self.title(&scope));
        if let Some(at) = values.iter().position(|value| !(0.0..f64::INFINITY).contains(value)) {
            return Err(Error::Input(format!(
                "{} has the entry {}{}; entries must be finite and not negative",
                self.title(&scope),
                values[at],
                self.labels.row(&scope, &self.sizes, at).replacen("given", "at", 1)
            )));
        }
        if let Kind::Bayesian { normalize } = self.kind {
            require!(!scope.is_empty(), "a conditional table must be over at least one variable");
            let repeated = std::mem::replace(&mut self.has_table[scope[scope.len() - 1]], true);
            require!(!repeated, "{} is given twice", self.title(&scope));
            self.normalize_rows(&scope, &mut values, normalize)?;
        }
        self.entries += needed;
        self.factors.push(Factor::new(scope, values));
        Ok(())
    }

    pub(crate) fn title(&self, scope: &[usize]) -> String {
        match (self.kind, scope.last()) {
            (Kind::Bayesian { .. }, Some(&child)) => {
                format!("the table of {}", self.labels.variable(child))
            }
            _ => {
                let names: Vec<String> = scope.iter().map(|&v| self.labels.variable(v)).collect();
                format!("the table over ({})", names.join(", "))
            }
        }
    }

    fn normalize_rows(&self, scope: &[usize], values: &mut [f64], any_sum: bool) -> Result<()> {
        let (&child, parents) = scope.split_last().expect("checked by the caller");
        let size = self.sizes[child];
        for (index, row) in values.chunks_mut(size).enumerate() {
            let sum: f64 = row.iter().sum();
            require!(
                (sum - 1.0).abs() <= ROW_TOLERANCE || any_sum && sum.is_finite(),
                "the probabilities of {}{} sum to {}, not 1; correct them, or if they are \
                 weights use the option normalize",
                self.labels.variable(child),
                self.labels.row(parents, &self.sizes, index),
                sum as f32
            );
            if sum == 0.0 {
                row.fill(1.0 / size as f64);
            } else if (sum - 1.0).abs() > size as f64 * f64::EPSILON {
                // Rows within rounding of 1 stay as they are, so saving and reading changes no bit.
                row.iter_mut().for_each(|value| *value /= sum);
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<(Model, Labels)> {
        let Self { labels, sizes, mut factors, kind, has_table, .. } = self;
        require!(!sizes.is_empty(), "the network has no variables");
        let mut model = Model { sizes, factors: Vec::new(), ancestral_order: None };
        if kind == Kind::Markov {
            model.factors = factors;
            return Ok((model, labels));
        }
        if let Some(missing) = has_table.iter().position(|&has| !has) {
            let name = labels.variable(missing);
            return Err(Error::Input(format!("variable {name} has no table of probabilities")));
        }
        factors.sort_by_key(|factor| factor.scope[factor.scope.len() - 1]);
        model.factors = factors;
        model.ancestral_order = Some(ancestral_order(&model).map_err(|cycle| {
            let names: Vec<String> = cycle.iter().map(|&v| labels.variable(v)).collect();
            let path = names.join(" -> ");
            Error::Input(format!("the network has a cycle: {path}; remove one of these edges"))
        })?);
        Ok((model, labels))
    }
}

/// Parents before children, or else a cycle that starts and ends on the same variable.
fn ancestral_order(model: &Model) -> std::result::Result<Vec<usize>, Vec<usize>> {
    let count = model.sizes.len();
    let (mut entered, mut finished) = (vec![false; count], vec![false; count]);
    let mut order = Vec::with_capacity(count);
    let mut path = Vec::new();
    for start in 0..count {
        if !std::mem::replace(&mut entered[start], true) {
            path.push(start);
        }
        while let Some(&child) = path.last() {
            match model.parents(child).iter().find(|&&parent| !finished[parent]) {
                Some(&parent) if entered[parent] => {
                    let back = path.into_iter().rev().take_while(|&variable| variable != parent);
                    return Err([parent].into_iter().chain(back).chain([parent]).collect());
                }
                Some(&parent) => {
                    entered[parent] = true;
                    path.push(parent);
                }
                None => {
                    finished[child] = true;
                    order.extend(path.pop());
                }
            }
        }
    }
    Ok(order)
}
