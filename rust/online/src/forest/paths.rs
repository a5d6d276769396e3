//! The heaviest forest so far of a graph so small that a set of its contenders fits in a few words.
//!
//! Each vertex holds the links on its way to the root, so the path between two is an exclusive or,
//! and the lightest link on it is the highest bit. Each root has one more link, to a common top,
//! that is lighter than all others and the lighter the higher the root. An edge between two trees
//! replaces one of those as it would any link, and the lower root stays.

use std::hint::select_unpredictable;

use forehedge_runtime::simd::*;

use super::contenders::Contenders;

/// The sets of one vector of vertices, word by word.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Part<const WORDS: usize>([[u64; LANES]; WORDS]);

#[derive(Default)]
pub(super) struct Paths<const WORDS: usize>(Vec<Part<WORDS>>);

#[inline(always)]
fn only<const WORDS: usize>(link: usize) -> [u64; WORDS] {
    std::array::from_fn(|word| u64::from(link / 64 == word) << (link % 64))
}

#[inline(always)]
fn exclusive_or<const WORDS: usize>(first: [u64; WORDS], second: [u64; WORDS]) -> [u64; WORDS] {
    std::array::from_fn(|word| first[word] ^ second[word])
}

impl<const WORDS: usize> Paths<WORDS> {
    /// Becomes the forest of the early edges. Returns false if the sets would not fit.
    #[inline(always)]
    pub fn start(&mut self, vertices: usize, contenders: &Contenders) -> bool {
        let Contenders { ranks, links, roots, .. } = contenders;
        if ranks.len() + roots.len() > 64 * WORDS {
            return false;
        }
        self.0.resize(vertices.div_ceil(LANES), Part([[0; LANES]; WORDS]));
        for (link, &root) in (ranks.len()..).zip(roots) {
            self.set(root, only(link));
        }
        for link in links {
            self.set(
                link.child,
                exclusive_or(self.above(link.parent), only(link.contender as usize)),
            );
        }
        true
    }

    #[inline(always)]
    fn above(&self, vertex: u32) -> [u64; WORDS] {
        let part = &self.0[vertex as usize / LANES];
        std::array::from_fn(|word| part.0[word][vertex as usize % LANES])
    }

    #[inline(always)]
    fn set(&mut self, vertex: u32, links: [u64; WORDS]) {
        for (words, word) in self.0[vertex as usize / LANES].0.iter_mut().zip(links) {
            words[vertex as usize % LANES] = word;
        }
    }

    /// Adds an edge. If that is in the new forest, returns its end that is further from the root.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, ends: [u32; 2], contender: usize) -> Option<u32> {
        let second = self.above(ends[1]);
        let path = exclusive_or(self.above(ends[0]), second);
        let last =
            (1..WORDS).fold(0, |last, word| select_unpredictable(path[word] != 0, word, last));
        let bit = path[last].ilog2();
        if 64 * last + bit as usize <= contender {
            return None;
        }
        // All that hung under the lightest link now goes round the other side of the cycle.
        let (cut, cycle) = (1u64 << bit, exclusive_or(path, only(contender)));
        for word in 0..=last {
            // The word that says which vertices move is changed last.
            for Part(words) in &mut self.0 {
                let stays = (u64x8::load_array_ref(simd, &words[last]) & cut).simd_eq(0);
                let old = u64x8::load_array_ref(simd, &words[word]);
                words[word] = stays.select(old, old ^ cycle[word]).to_array();
            }
        }
        Some(ends[(second[last] >> bit & 1) as usize])
    }
}
