//! A graph's edges from the heaviest down, and their heaviest forest.

use forehedge_runtime::{Result, memory};

use super::Edge;
use super::trees::Trees;

/// An edge's rank is its place in `edges`.
#[derive(Default)]
pub(super) struct Ranked {
    pub edges: Vec<Edge>,
    /// For each edge as it was given.
    pub ranks: Vec<u32>,
    /// The edges that count. They come first.
    pub counting: usize,
    pub has_ties: bool,
    sorted: Vec<(u64, u32)>,
}

impl Ranked {
    pub fn set(&mut self, edges: &[Edge]) -> Result<()> {
        let lightness = |edge: &Edge| if edge.counts() { !edge.weight.to_bits() } else { u64::MAX };
        self.sorted.clear();
        memory::reserve(&mut self.sorted, edges.len())?;
        self.sorted.extend(edges.iter().map(lightness).zip(0..));
        self.sorted.sort_unstable_by_key(|&(lightness, _)| lightness);
        self.edges.clear();
        memory::reserve(&mut self.edges, edges.len())?;
        self.ranks.resize(edges.len(), 0);
        for (rank, &(_, index)) in (0..).zip(&self.sorted) {
            self.edges.push(edges[index as usize]);
            self.ranks[index as usize] = rank;
        }
        self.counting = self.edges.partition_point(Edge::counts);
        self.has_ties = self.sorted[..self.counting].windows(2).any(|pair| pair[0].0 == pair[1].0);
        Ok(())
    }

    /// The ranks of a heaviest forest, by Kruskal's algorithm.
    fn forest(&self, vertices: usize, trees: &mut Trees) -> impl Iterator<Item = usize> {
        trees.reset(vertices);
        (0..self.counting).filter(|&rank| trees.join(self.edges[rank].ends).is_some())
    }

    pub fn optimum(&self, vertices: usize, trees: &mut Trees) -> f64 {
        self.forest(vertices, trees).fold(0.0, |sum, rank| sum + self.edges[rank].weight)
    }
}

/// The indices of a heaviest forest.
pub fn heaviest_forest(vertices: usize, edges: &[Edge]) -> Result<Vec<u32>> {
    let mut ranked = Ranked::default();
    ranked.set(edges)?;
    Ok(ranked.forest(vertices, &mut Trees::default()).map(|rank| ranked.sorted[rank].1).collect())
}
