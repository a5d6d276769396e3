//! Sets of slots that the rules choose victims from.

use forehedge_runtime::random::{Stream, index_below};
use serde::{Deserialize, Serialize};

use super::NONE;
use super::cache::{Request, entry};

/// Greater for the page to evict first: predicted further ahead, or else used less recently.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(super) struct Urge(u64, u64);

impl Urge {
    /// Predictions are at least 0, so their bits order as they do.
    #[inline(always)]
    pub fn of(request: Request) -> Self {
        Self(request.prediction.abs().to_bits(), !request.time)
    }

    #[inline(always)]
    pub fn by_age(time: u64) -> Self {
        Self(0, !time)
    }

    #[inline(always)]
    pub fn rank(self) -> u128 {
        u128::from(self.0) << 64 | u128::from(self.1)
    }
}

/// A binary heap of slots, with the most urgent on top, that can find any slot.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Heap {
    entries: Vec<(Urge, u32)>,
    place_of_slot: Vec<u32>,
}

impl Heap {
    #[inline(always)]
    pub fn top(&self) -> u32 {
        self.entries[0].1
    }

    /// Adds the slot, or changes its urge.
    #[inline(always)]
    pub fn set(&mut self, slot: u32, urge: Urge) {
        let mut place = *entry(&mut self.place_of_slot, slot, NONE) as usize;
        if place == NONE as usize {
            place = self.entries.len();
            self.entries.push((urge, slot));
        }
        self.settle(place, (urge, slot));
    }

    #[inline(always)]
    pub fn remove(&mut self, slot: u32) {
        let place = std::mem::replace(entry(&mut self.place_of_slot, slot, NONE), NONE);
        if place != NONE
            && let Some(last) = self.entries.pop()
            && last.1 != slot
        {
            self.settle(place as usize, last);
        }
    }

    /// Moves the hole at `place` up or down to where `moving` belongs.
    #[inline(always)]
    fn settle(&mut self, mut place: usize, moving: (Urge, u32)) {
        let (entries, places, rank) =
            (&mut self.entries[..], &mut self.place_of_slot[..], moving.0.rank());
        let mut put = |entries: &mut [(Urge, u32)], place: usize, entry: (Urge, u32)| {
            entries[place] = entry;
            places[entry.1 as usize] = place as u32;
        };
        while place > 0 && entries[(place - 1) / 2].0.rank() < rank {
            put(entries, place, entries[(place - 1) / 2]);
            place = (place - 1) / 2;
        }
        while let Some(left) = entries.get(2 * place + 1) {
            let right = entries.get(2 * place + 2).unwrap_or(left);
            let child = 2 * place + 1 + usize::from(right.0.rank() > left.0.rank());
            if entries[child].0.rank() < rank {
                break;
            }
            put(entries, place, entries[child]);
            place = child;
        }
        put(entries, place, moving);
    }
}

/// The slots not yet touched in this phase. All steps take constant time.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Untouched {
    /// Every slot, the untouched first.
    slots: Vec<u32>,
    place_of_slot: Vec<u32>,
    count: u32,
    seed: u64,
    draws: u64,
    /// Hashed one draw ahead, so that a miss need not wait for it.
    next_bits: u64,
}

impl Untouched {
    pub fn new(seed: u64) -> Self {
        Self { seed, next_bits: Self::bits_of_draw(seed, 0), ..Self::default() }
    }

    /// The random bits that pick a place, after so many earlier `draws`.
    #[inline(always)]
    pub fn bits_of_draw(seed: u64, draws: u64) -> u64 {
        Stream::from_key(seed).bits_at(draws)
    }

    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.count
    }

    #[inline(always)]
    pub fn place_of(&self, slot: u32) -> u32 {
        self.place_of_slot[slot as usize]
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline(always)]
    pub fn contains(&self, slot: u32) -> bool {
        self.place_of(slot) < self.count
    }

    pub fn begin_phase(&mut self) {
        self.count = self.slots.len() as u32;
    }

    #[inline(always)]
    pub fn touch(&mut self, slot: u32) {
        match self.place_of_slot.get(slot as usize) {
            None => {
                self.slots.push(slot);
                self.place_of_slot.push(slot);
            }
            Some(&place) if place < self.count => self.retire(place, slot),
            Some(_) => {}
        }
    }

    #[inline(always)]
    fn retire(&mut self, place: u32, slot: u32) {
        self.count -= 1;
        let (slots, places, edge) = (&mut self.slots[..], &mut self.place_of_slot[..], self.count);
        let other = std::mem::replace(&mut slots[edge as usize], slot);
        slots[place as usize] = other;
        places[other as usize] = place;
        places[slot as usize] = edge;
    }

    /// Takes one of them, uniformly.
    #[inline(always)]
    pub fn draw(&mut self) -> u32 {
        self.draws += 1;
        let bits =
            std::mem::replace(&mut self.next_bits, Self::bits_of_draw(self.seed, self.draws));
        let place = index_below(bits, self.count);
        let slot = self.slots[place as usize];
        self.retire(place, slot);
        slot
    }
}
