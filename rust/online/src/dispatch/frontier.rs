//! The state of one search for the shortest chain: how far it is to each member of the other side.

use forehedge_runtime::simd::*;

use super::members::{Link, Members};

/// Between searches every length is ∞. A search costs only as much as the vectors that it touches.
#[derive(Default)]
pub struct Frontier {
    vectors: Vec<Lanes>,
    /// A bit for each vector.
    touched: Vec<u64>,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Lanes {
    /// Of the shortest chain so far, or NaN once that is final.
    length: [f64; LANES],
    /// The member through which that chain comes.
    way: [f64; LANES],
}

const UNREACHED: Lanes = Lanes { length: [f64::INFINITY; LANES], way: [0.0; LANES] };

impl Frontier {
    #[inline(always)]
    pub fn begin(&mut self, members: &Members) {
        for (word, touched) in self.touched.iter_mut().enumerate() {
            for vector in ones(word, std::mem::take(touched)) {
                self.vectors[vector].length = UNREACHED.length;
            }
        }
        if self.vectors.len() < members.n_vectors() {
            self.vectors.resize(members.n_vectors(), UNREACHED);
        }
        self.touched.resize(members.n_vectors().div_ceil(64), 0);
    }

    /// Extends the chain that ends at `link`, the member `way` of its side, to these `members`.
    /// Returns the least length that is not final; chains from `limit` up may be overlooked.
    #[inline(always)]
    pub fn extend<S: Simd>(
        &mut self,
        simd: S,
        members: &Members,
        (way, link): (usize, Link),
        limit: f64,
    ) -> f64 {
        let (way, mut least) = (f64x8::splat(simd, way as f64), f64x8::splat(simd, f64::INFINITY));
        for (word, touched) in self.touched.iter_mut().enumerate() {
            let promising = members.promising(simd, 64 * word, link, limit);
            for vector in ones(word, promising) {
                let lanes = &mut self.vectors[vector];
                let known = f64x8::load_array_ref(simd, &lanes.length);
                let through = members.lengths(simd, vector, link);
                let is_shorter = through.simd_lt(known);
                let known = is_shorter.select(through, known);
                lanes.length = known.to_array();
                lanes.way = is_shorter.select(way, f64x8::load_array_ref(simd, &lanes.way)).into();
                least = known.simd_lt(least).select(known, least);
            }
            for vector in ones(word, *touched & !promising) {
                let known = f64x8::load_array_ref(simd, &self.vectors[vector].length);
                least = known.simd_lt(least).select(known, least);
            }
            *touched |= promising;
        }
        least.reduce_min()
    }

    /// Makes a member at this length final, and returns it.
    #[inline(always)]
    pub fn close<S: Simd>(&mut self, simd: S, length: f64) -> usize {
        let mut member = 0;
        for (word, &touched) in self.touched.iter().enumerate() {
            for vector in ones(word, touched) {
                let known = f64x8::load_array_ref(simd, &self.vectors[vector].length);
                let lanes = known.simd_eq(length).to_bitmask();
                let here = vector * LANES + lanes.trailing_zeros() as usize;
                member = std::hint::select_unpredictable(lanes != 0, here, member);
            }
        }
        self.vectors[member / LANES].length[member % LANES] = f64::NAN;
        member
    }

    /// The member of the newcomer's side through which the shortest chain to `member` comes.
    #[inline(always)]
    pub fn way_to(&self, member: usize) -> usize {
        self.vectors[member / LANES].way[member % LANES] as usize
    }
}

/// Where the ones are, if `bits` is this word of a longer row of bits.
#[inline(always)]
fn ones(word: usize, mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| 64 * word + bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
