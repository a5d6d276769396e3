//! One bucket of waiting parties, laid out for SIMD scans.

use forehedge_runtime::simd::*;

use super::pool::Slot;
use super::terms::{Party, Place};

/// Scanning this many costs about as much as a few wrong guesses on the way down a tree.
pub const CAPACITY: usize = 256;

const VECTORS: usize = CAPACITY / LANES;

/// Added to a whole number, it leaves that number in the lowest bits.
const SHIFT_TO_INTEGER: f64 = (1u64 << 52) as f64;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Lanes {
    coordinates: [[f64; LANES]; 3],
    /// −∞ in lanes that are not in use.
    until: [f64; LANES],
    /// The id times [`CAPACITY`] plus the seat, so that the least key is the lowest id's.
    keys: [f64; LANES],
}

#[derive(Clone)]
pub struct Leaf {
    vectors: [Lanes; VECTORS],
    slots: [Slot; CAPACITY],
    len: usize,
}



impl Leaf {
    pub const EMPTY: Self = Self {
        vectors: [Lanes {
            coordinates: [[0.0; LANES]; 3],
            until: [f64::NEG_INFINITY; LANES],
            keys: [0.0; LANES],
        }; VECTORS],
        slots: [0; CAPACITY],
        len: 0,
    };

    #[inline(always)]
    pub fn slots(&self) -> &[Slot] {
        &self.slots[..self.len]
    }

    pub fn clear(&mut self) {
        self.vectors.iter_mut().for_each(|vector| vector.until = [f64::NEG_INFINITY; LANES]);
        self.len = 0;
    }

    /// Returns the party's seat. There must be room.
    #[inline(always)]
    pub fn push(&mut self, slot: Slot, party: &Party) -> usize {
        self.len += 1;
        self.write(self.len - 1, slot, party);
        self.len - 1
    }

    /// Frees `seat` by moving the last party into it, and returns that one's slot.
    #[inline(always)]
    pub fn swap_remove(&mut self, seat: usize, parties: &[Party]) -> Slot {
        self.len -= 1;
        let last = self.slots[self.len];
        self.write(seat, last, &parties[last as usize]);
        self.vectors[self.len / LANES].until[self.len % LANES] = f64::NEG_INFINITY;
        last
    }

    #[inline(always)]
    fn write(&mut self, seat: usize, slot: Slot, party: &Party) {
        let (vector, lane) = (&mut self.vectors[seat / LANES], seat % LANES);
        (0..3).for_each(|axis| vector.coordinates[axis][lane] = party.place[axis]);
        vector.until[lane] = party.until;
        vector.keys[lane] = (party.id as usize * CAPACITY + seat) as i64 as f64;
        self.slots[seat] = slot;
    }

    #[inline(always)]
    fn in_use(&self) -> &[Lanes] {
        &self.vectors[..self.len.div_ceil(LANES)]
    }

    /// The least squared distance, or ∞, and the slot of the lowest id that is at it.
    #[inline(always)]
    pub fn nearest<S: Simd>(&self, simd: S, from: &Place, now: f64) -> (f64, Slot) {
        let far = f64x8::splat(simd, f64::INFINITY);
        let (mut least, mut first) = (far, far);
        for vector in self.in_use() {
            let square = vector.squares(simd, from, now);
            let keys = f64x8::load_array_ref(simd, &vector.keys);
            first = square.simd_eq(least).select(first.min(keys), first);
            first = square.simd_lt(least).select(keys, first);
            least = least.min(square);
        }
        let square = least.reduce_min();
        let key = least.simd_eq(square).select(first, far).reduce_min();
        (square, self.slots[(key + SHIFT_TO_INTEGER).to_bits() as usize % CAPACITY])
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
                let square = vector.squares(simd, from, now);
                squares[at] = square.to_array();
                seats |= square.simd_le(limit).to_bitmask() << (at * LANES);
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
    /// The squared distances, with ∞ for those who are not present.
    #[inline(always)]
    fn squares<S: Simd>(&self, simd: S, from: &Place, now: f64) -> f64x8<S> {
        let x = f64x8::load_array_ref(simd, &self.coordinates[0]) - from[0];
        let y = f64x8::load_array_ref(simd, &self.coordinates[1]) - from[1];
        let z = f64x8::load_array_ref(simd, &self.coordinates[2]) - from[2];
        let is_present = f64x8::load_array_ref(simd, &self.until).simd_gt(now);
        is_present.select(x * x + y * y + z * z, f64x8::splat(simd, f64::INFINITY))
    }
}
