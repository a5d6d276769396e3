//! A checked table of weights, arrivals by resources.

use forehedge_assignment::{MAX_SIDE, Row, SparseRows};
use forehedge_runtime::random::Stream;
use forehedge_runtime::{Error, Result, memory, require};

/// Totals are squared for their variance, which must not overflow.
pub const MAX_WEIGHT: f64 = 1e100;

/// With fewer edges than one in this many pairs, sparse rows are faster than SIMD over dense ones.
const SPARSE_BELOW_ONE_IN: usize = 24;

/// After two, each row's hash has taken in all the rows that share a resource with it.
const FINGERPRINT_ROUNDS: usize = 2;

#[derive(Clone, Debug)]
enum Storage {
    Dense(Vec<f64>),
    Sparse(SparseRows),
}

#[derive(Clone, Debug)]
pub struct Weights {
    storage: Storage,
    arrivals: usize,
    resources: usize,
}

impl Weights {
    /// Copies `arrivals` rows, and stores them in whichever way suits their density.
    pub fn new<'a>(
        arrivals: usize,
        resources: usize,
        row: impl Fn(usize) -> Row<'a>,
    ) -> Result<Self> {
        require!(
            arrivals.max(resources) <= MAX_SIDE,
            "there can be at most 2^30 arrivals or resources"
        );
        let mut edges = 0;
        for arrival in 0..arrivals {
            check_row(row(arrival), resources)
                .map_err(|fault| Error::Input(format!("weights, row {arrival}: {fault}")))?;
            edges += row(arrival).values().iter().filter(|&&weight| weight > 0.0).count();
        }
        let storage = if edges.saturating_mul(SPARSE_BELOW_ONE_IN) <= arrivals * resources {
            let mut rows = SparseRows::default();
            (0..arrivals).try_for_each(|arrival| rows.push(edges_of(row(arrival))))?;
            Storage::Sparse(rows)
        } else {
            let mut table = memory::filled(0.0, arrivals * resources)?;
            for (arrival, weights) in table.chunks_mut(resources).enumerate() {
                row(arrival).entries().for_each(|(col, weight)| weights[col] = weight.max(0.0));
            }
            Storage::Dense(table)
        };
        Ok(Self { storage, arrivals, resources })
    }

    /// A dense table of zeros, for a family to draw into.
    pub(super) fn blank(arrivals: usize, resources: usize) -> Result<Self> {
        let table = memory::filled(0.0, arrivals.saturating_mul(resources))?;
        Ok(Self { storage: Storage::Dense(table), arrivals, resources })
    }

    pub(super) fn dense_mut(&mut self) -> &mut [f64] {
        match &mut self.storage {
            Storage::Dense(table) => table,
            Storage::Sparse(_) => unreachable!("only blank tables are drawn into"),
        }
    }

    pub fn arrivals(&self) -> usize {
        self.arrivals
    }

    pub fn resources(&self) -> usize {
        self.resources
    }

    #[inline(always)]
    pub fn row(&self, arrival: usize) -> Row<'_> {
        match &self.storage {
            Storage::Dense(table) => {
                Row::Dense(&table[arrival * self.resources..][..self.resources])
            }
            Storage::Sparse(rows) => rows.row(arrival),
        }
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.arrivals).map(|arrival| self.row(arrival))
    }

    /// Whether all edges at a resource weigh the same, and whether all edges do.
    pub fn evenness(&self) -> (bool, bool) {
        let mut weight_at = vec![0.0; self.resources];
        for (resource, weight) in self.rows().flat_map(edges_of) {
            if ![0.0, weight].contains(&std::mem::replace(&mut weight_at[resource], weight)) {
                return (false, false);
            }
        }
        weight_at.retain(|&weight| weight > 0.0);
        (true, weight_at.iter().all(|&weight| weight == weight_at[0]))
    }

    /// Tells instances apart, whatever the order of rows and columns. Weights alone would not tell
    /// unweighted ones apart, so rows and columns take in each other's hashes along their edges.
    pub fn fingerprint(&self) -> u64 {
        let hash = |bits: u64| Stream::from_key(bits).bits();
        let along = |weight: f64, other_end: u64| hash(weight.to_bits() ^ other_end);
        let (mut of_cols, mut total) = (vec![0; self.resources], 0u64);
        for _ in 0..FINGERPRINT_ROUNDS {
            let mut next = vec![0u64; self.resources];
            total = 0;
            for row in self.rows() {
                let terms = edges_of(row).map(|(col, weight)| along(weight, of_cols[col]));
                let Some(own) = terms.reduce(u64::wrapping_add).map(hash) else { continue };
                total = total.wrapping_add(own);
                for (col, weight) in edges_of(row) {
                    next[col] = next[col].wrapping_add(along(weight, own));
                }
            }
            of_cols = next;
        }
        total
    }
}

/// Each (resource, weight) that is an edge.
pub(super) fn edges_of(row: Row) -> impl Iterator<Item = (usize, f64)> {
    row.entries().filter(|&(_, weight)| weight > 0.0)
}

/// One row's (resource, weight) pairs, as they are saved.
pub(super) type Edges = Vec<(usize, f64)>;

pub(super) fn listed(rows: &SparseRows) -> Vec<Edges> {
    (0..rows.n_rows()).map(|row| rows.row(row).entries().collect()).collect()
}

/// What a solver that minimises sees.
#[inline(always)]
pub(super) fn cost_of(weight: f64) -> f64 {
    if weight > 0.0 { -weight } else { f64::INFINITY }
}

/// Says what is wrong with a row of weights, if anything.
pub(super) fn check_row(row: Row, resources: usize) -> std::result::Result<(), String> {
    row.check_shape(resources)?;
    match row.entries().find(|&(_, weight)| !(f64::MIN..=MAX_WEIGHT).contains(&weight)) {
        Some((col, weight)) => Err(format!(
            "column {col} is {weight:e}; a weight must be finite and at most {MAX_WEIGHT:e} (0 means no edge)"
        )),
        None => Ok(()),
    }
}
