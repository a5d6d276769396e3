//! Those of one side who were matched at some point in a batch, laid out for SIMD scans.

use forehedge_runtime::simd::*;

use super::terms::{Party, widest_axis};
use super::weights::{Choice, Weights};

pub const NOBODY: usize = usize::MAX;

pub struct Member {
    pub party: Party,
    pub partner: usize,
    /// The best free party when last asked. Free parties only get fewer, so its weight is a bound.
    pub first_choice: Choice,
}

#[derive(Default)]
pub struct Members {
    pub each: Vec<Member>,
    vectors: Vec<Lanes>,
    /// A lane for each of `vectors`, by which a search passes over most of a large batch.
    bounds: Vec<Bounds>,
    has_bounds: bool,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Lanes {
    coordinates: [[f64; LANES]; 3],
    /// Negative in a lane that holds nobody who is matched.
    reach: [f64; LANES],
    value: [f64; LANES],
    price: [f64; LANES],
}

#[derive(Clone, Copy)]
struct Bounds {
    /// The least coordinates and price, and the greatest reach and value.
    best: Lanes,
    greatest_coordinates: [[f64; LANES]; 3],
}

/// The end of a chain, from which it may be extended to a member of the other side.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub party: &'a Party,
    pub length: f64,
    pub weights: Weights<'a>,
}

impl Members {
    /// Bounds pay in a large batch whose parties come in the order of [`sort_by_place`].
    pub fn clear(&mut self, has_bounds: bool) {
        self.each.clear();
        self.vectors.clear();
        self.bounds.clear();
        self.has_bounds = has_bounds;
    }

    #[inline(always)]
    pub fn n_vectors(&self) -> usize {
        self.vectors.len()
    }

    #[inline(always)]
    pub fn push(&mut self, party: &Party) -> usize {
        let (member, lane) = (self.each.len(), self.each.len() % LANES);
        if lane == 0 {
            self.vectors.push(Lanes::EMPTY);
        }
        let vector = &mut self.vectors[member / LANES];
        (0..3).for_each(|axis| vector.coordinates[axis][lane] = party.place[axis]);
        (vector.reach[lane], vector.value[lane]) = (party.reach, party.value);
        self.each.push(Member { party: *party, partner: NOBODY, first_choice: Choice::UNKNOWN });
        if self.has_bounds {
            self.widen_bounds(member / LANES, party);
        }
        member
    }

    fn widen_bounds(&mut self, vector: usize, party: &Party) {
        self.bounds.resize(vector / LANES + 1, Bounds::EMPTY);
        let Bounds { best, greatest_coordinates } = &mut self.bounds[vector / LANES];
        let lane = vector % LANES;
        for (axis, &at) in party.place.iter().enumerate() {
            best.coordinates[axis][lane] = best.coordinates[axis][lane].min(at);
            greatest_coordinates[axis][lane] = greatest_coordinates[axis][lane].max(at);
        }
        best.reach[lane] = best.reach[lane].max(party.reach);
        best.value[lane] = best.value[lane].max(party.value);
    }

    /// No later chain leads to this member.
    #[inline(always)]
    pub fn drop_out(&mut self, member: usize) {
        self.vectors[member / LANES].reach[member % LANES] = -1.0;
    }

    #[inline(always)]
    pub fn price(&self, member: usize) -> f64 {
        self.vectors[member / LANES].price[member % LANES]
    }

    #[inline(always)]
    pub fn add_to_price(&mut self, member: usize, rise: f64) {
        let (vector, prices) = (member / LANES, &mut self.vectors[member / LANES].price);
        prices[member % LANES] += rise;
        if self.has_bounds {
            let least = prices.iter().fold(f64::MAX, |least, &price| least.min(price));
            self.bounds[vector / LANES].best.price[vector % LANES] = least;
        }
    }

    /// A bit for each of the 64 vectors from `first` on that may give a chain below `limit`.
    #[inline(always)]
    pub fn promising<S: Simd>(&self, simd: S, first: usize, link: Link, limit: f64) -> u64 {
        if !self.has_bounds {
            return u64::MAX >> (first + 64).saturating_sub(self.vectors.len());
        }
        let mut vectors = 0;
        for (at, bounds) in self.bounds[first / LANES..].iter().take(64 / LANES).enumerate() {
            let gaps = [0, 1, 2].map(
                #[inline(always)]
                |axis| {
                    let least = f64x8::load_array_ref(simd, &bounds.best.coordinates[axis]);
                    let greatest = f64x8::load_array_ref(simd, &bounds.greatest_coordinates[axis]);
                    let here = link.party.place[axis];
                    least.max(greatest.min(here)) - here
                },
            );
            let lengths = bounds.best.lengths(simd, gaps, link);
            vectors |= lengths.simd_lt(limit).to_bitmask() << (at * LANES);
        }
        vectors
    }

    /// Of the chains that go on from `link` to each member in this vector, or ∞.
    #[inline(always)]
    pub fn lengths<S: Simd>(&self, simd: S, vector: usize, link: Link) -> f64x8<S> {
        let (lanes, [x, y, z]) = (&self.vectors[vector], link.party.place);
        let gaps = [
            f64x8::load_array_ref(simd, &lanes.coordinates[0]) - x,
            f64x8::load_array_ref(simd, &lanes.coordinates[1]) - y,
            f64x8::load_array_ref(simd, &lanes.coordinates[2]) - z,
        ];
        lanes.lengths(simd, gaps, link)
    }
}

impl Lanes {
    const EMPTY: Self = Self {
        coordinates: [[f64::MAX; LANES]; 3],
        reach: [-1.0; LANES],
        value: [0.0; LANES],
        price: [0.0; LANES],
    };

    /// [`Weights::of`], lane by lane. Each step is monotone even after rounding, so the result for
    /// [`Bounds`] is never above that for a member.
    #[inline(always)]
    fn lengths<S: Simd>(&self, simd: S, [x, y, z]: [f64x8<S>; 3], link: Link) -> f64x8<S> {
        let Link { party, length, weights } = link;
        let distance = (x * x + y * y + z * z).sqrt();
        let revenue =
            f64x8::load_array_ref(simd, &self.value) * party.value - distance * weights.terms.cost;
        let reach = f64x8::load_array_ref(simd, &self.reach).min(party.reach);
        let is_allowed = distance.simd_le(reach) & revenue.simd_gt(0.0);
        let weight = (revenue - distance * weights.tie_break).max(revenue * 0.5);
        let lengths = f64x8::load_array_ref(simd, &self.price) - weight + length;
        is_allowed.select(lengths, f64x8::splat(simd, f64::INFINITY))
    }
}

impl Bounds {
    const EMPTY: Self = Self { best: Lanes::EMPTY, greatest_coordinates: [[f64::MIN; LANES]; 3] };
}

/// Puts those who are near each other in the same vector, as the leaves of a k-d tree would.
pub fn sort_by_place(parties: &mut [Party]) {
    if parties.len() > LANES {
        let axis = widest_axis(parties.len(), |at| parties[at].place);
        let half = (parties.len() / 2).next_multiple_of(LANES);
        parties.select_nth_unstable_by(half, |a, b| a.place[axis].total_cmp(&b.place[axis]));
        let (lower, upper) = parties.split_at_mut(half);
        sort_by_place(lower);
        sort_by_place(upper);
    }
}
