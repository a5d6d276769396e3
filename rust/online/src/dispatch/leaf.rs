//! One bucket of waiting parties, laid out for SIMD scans.

use forehedge_runtime::simd::*;

use super::pool::Slot;
use super::terms::{Party, Place};

/// Scanning this many costs about as much as a few wrong guesses on the way down a tree.
pub const CAPACITY: usize = 256;

const VECTORS: usize = CAPACITY / LANES;

/// In a search for the nearest, these lowest bits of a squared distance give way to the party's
/// tag, so that a plain minimum also breaks ties. Distances that agree to ten digits are ties.
const TAG_BITS: u64 = (1 << 20) - 1;

/// The greatest squared distance that ties with this one.
#[inline(always)]
pub fn top_of_tie(square: f64) -> f64 {
    f64::from_bits(square.to_bits() | TAG_BITS)
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Lanes {
    coordinates: [[f64; LANES]; 3],
    /// −∞ in lanes that are not in use.
    until: [f64; LANES],
    /// The number of those who came to this leaf earlier, times [`CAPACITY`], plus the seat.
    tags: [u64; LANES],
}

#[derive(Clone)]
pub struct Leaf {
    vectors: [Lanes; VECTORS],
    slots: [Slot; CAPACITY],
    len: usize,
    pushes: usize,
    /// Whether every third coordinate is 0.
    is_flat: bool,
}

impl Leaf {
    pub const EMPTY: Self = Self {
        vectors: [Lanes {
            coordinates: [[0.0; LANES]; 3],
            until: [f64::NEG_INFINITY; LANES],
            tags: [0; LANES],
        }; VECTORS],
        slots: [0; CAPACITY],
        len: 0,
        pushes: 0,
        is_flat: true,
    };

    #[inline(always)]
    pub fn slots(&self) -> &[Slot] {
        &self.slots[..self.len]
    }

    pub fn clear(&mut self) {
        self.vectors.iter_mut().for_each(|vector| vector.until = [f64::NEG_INFINITY; LANES]);
        (self.len, self.pushes) = (0, 0);
    }

    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.len < CAPACITY && self.pushes * CAPACITY < TAG_BITS as usize
    }

    /// Returns the party's seat. There must be room.
    #[inline(always)]
    pub fn push(&mut self, slot: Slot, party: &Party) -> usize {
        self.write(self.len, slot, party.place, party.until, self.pushes);
        self.is_flat &= party.place[2] == 0.0;
        (self.len, self.pushes) = (self.len + 1, self.pushes + 1);
        self.len - 1
    }

    /// Frees `seat` by moving the last party into it, and returns that one's slot.
    #[inline(always)]
    pub fn swap_remove(&mut self, seat: usize) -> Slot {
        self.len -= 1;
        let (slot, last, lane) =
            (self.slots[self.len], &self.vectors[self.len / LANES], self.len % LANES);
        let place = last.coordinates.each_ref().map(|axis| axis[lane]);
        self.write(seat, slot, place, last.until[lane], last.tags[lane] as usize / CAPACITY);
        self.vectors[self.len / LANES].until[lane] = f64::NEG_INFINITY;
        slot
    }

    #[inline(always)]
    fn write(&mut self, seat: usize, slot: Slot, place: Place, until: f64, earlier: usize) {
        let (vector, lane) = (&mut self.vectors[seat / LANES], seat % LANES);
        (0..3).for_each(|axis| vector.coordinates[axis][lane] = place[axis]);
        (vector.until[lane], vector.tags[lane]) = (until, (earlier * CAPACITY + seat) as u64);
        self.slots[seat] = slot;
    }

    #[inline(always)]
    fn in_use(&self) -> &[Lanes] {
        &self.vectors[..self.len.div_ceil(LANES)]
    }

    /// A bit for each of the 64 seats from `first` on whose party has run out of patience.
    #[inline(always)]
    pub fn expired<S: Simd>(&self, simd: S, first: usize, now: f64) -> u64 {
        let mut present = 0;
        for (at, vector) in self.vectors[first / LANES..][..64 / LANES].iter().enumerate() {
            present |= f64x8::load_array_ref(simd, &vector.until).simd_gt(now).to_bitmask()
                << (at * LANES);
        }
        !present & u64::MAX >> (first + 64).saturating_sub(self.len)
    }

    /// The first to have come of the nearest who are present, and about its squared distance, or ∞.
    #[inline(always)]
    pub fn nearest<S: Simd>(&self, simd: S, from: &Place, now: f64) -> (Slot, f64) {
        let mut least = f64x8::splat(simd, f64::INFINITY);
        // The compiler makes a loop of its own for the plane, which saves a quarter of the work.
        let is_flat = self.is_flat && from[2] == 0.0;
        // In fours, so that the number of rounds seldom changes and the processor can guess it.
        for four in &self.vectors.as_chunks::<4>().0[..self.len.div_ceil(4 * LANES)] {
            for vector in four {
                let (squares, is_present) = vector.squares(simd, from, now, is_flat);
                let tagged =
                    squares.to_bits() & !TAG_BITS | u64x8::load_array_ref(simd, &vector.tags);
                least = is_present.select(least.min(tagged.bitcast::<f64x8<S>>()), least);
            }
        }
        let bits = least.reduce_min().to_bits();
        (self.slots[bits as usize % CAPACITY], f64::from_bits(bits & !TAG_BITS))
    }

    /// Calls `visit(slot, square)` for those up to a squared distance of `limit`.
    #[inline(always)]
    pub fn each_up_to<S: Simd>(
        &self,
        simd: S,
        (from, now): (&Place, f64),
        limit: f64,
        mut visit: impl FnMut(Slot, f64),
    ) {
        let mut squares = [[0.0; LANES]; 64 / LANES];
        for (group, slots) in self.in_use().chunks(64 / LANES).zip(self.slots.chunks(64)) {
            let mut seats = 0;
            for (at, vector) in group.iter().enumerate() {
                let (square, is_present) = vector.squares(simd, from, now, false);
                squares[at] = square.to_array();
                seats |= (is_present & square.simd_le(limit)).to_bitmask() << (at * LANES);
            }
            while seats != 0 {
                let seat = seats.trailing_zeros() as usize;
                seats &= seats - 1;
                visit(slots[seat], squares.as_flattened()[seat]);
            }
        }
    }
}

impl Lanes {
    /// The squared distances, and who is present.
    #[inline(always)]
    fn squares<S: Simd>(
        &self,
        simd: S,
        from: &Place,
        now: f64,
        is_flat: bool,
    ) -> (f64x8<S>, mask64x8<S>) {
        let x = f64x8::load_array_ref(simd, &self.coordinates[0]) - from[0];
        let y = f64x8::load_array_ref(simd, &self.coordinates[1]) - from[1];

        let z = f64x8::load_array_ref(simd, &self.coordinates[2]) - from[2];
        let squares = if is_flat { x * x + y * y } else { x * x + y * y + z * z };
        (squares, f64x8::load_array_ref(simd, &self.until).simd_gt(now))
    }
}
