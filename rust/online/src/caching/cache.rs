//! The cache itself, and what it asks of a rule.

use forehedge_runtime::{Result, memory};
use serde::{Deserialize, Serialize};

use super::NONE;

#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub page: u32,
    pub time: u64,
    pub prediction: f64,
}

/// A rule. It sees slots, which are filled in order from 0 and then stay filled.
pub(super) trait Evictor {
    /// Comes first for every request.
    #[inline(always)]
    fn observe(&mut self, _request: Request, _contents: &Contents) {}

    /// The slot to empty for a miss in a full cache.
    fn victim(&mut self, request: Request, contents: &Contents) -> u32;

    /// Comes last for every request, with the slot that now holds its page.
    fn touch(&mut self, slot: u32, request: Request);

    /// Comes in place of `touch` after an eviction.
    #[inline(always)]
    fn refill(&mut self, slot: u32, request: Request) {
        self.touch(slot, request);
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Contents {
    pub page_in_slot: Vec<u32>,
    slot_of_page: Vec<u32>,
}

impl Contents {
    /// Makes room at once for the pages below `pages`.
    pub fn expect(&mut self, pages: usize) -> Result<()> {
        self.slot_of_page = memory::filled(NONE, pages)?;
        Ok(())
    }

    /// With many pages, looking one up would otherwise miss the processor's own cache.
    #[inline(always)]
    pub fn prefetch(&self, page: u32) {
        if let Some(slot) = self.slot_of_page.get(page as usize) {
            memory::prefetch(slot);
        }
    }

    #[inline(always)]
    pub fn slot_of(&self, page: u32) -> Option<u32> {
        self.slot_of_page.get(page as usize).copied().filter(|&slot| slot != NONE)
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Cache<E> {
    size: usize,
    pub contents: Contents,
    pub misses: u64,
    pub evictor: E,
}

impl<E: Evictor> Cache<E> {
    pub fn new(size: usize, evictor: E) -> Self {
        Self { size, contents: Contents::default(), misses: 0, evictor }
    }

    /// Returns the page that was evicted, if any.
    #[inline(always)]
    pub fn serve(&mut self, request: Request) -> Option<u32> {
        self.evictor.observe(request, &self.contents);
        if let Some(slot) = self.contents.slot_of(request.page) {
            self.evictor.touch(slot, request);
            return None;
        }
        self.misses += 1;
        let (slot, evicted) = if self.contents.page_in_slot.len() < self.size {
            self.contents.page_in_slot.push(request.page);
            (self.contents.page_in_slot.len() as u32 - 1, None)
        } else {
            let slot = self.evictor.victim(request, &self.contents);
            let page =
                std::mem::replace(&mut self.contents.page_in_slot[slot as usize], request.page);
            self.contents.slot_of_page[page as usize] = NONE;
            (slot, Some(page))
        };
        *entry(&mut self.contents.slot_of_page, request.page, NONE) = slot;
        match evicted {
            Some(_) => self.evictor.refill(slot, request),
            None => self.evictor.touch(slot, request),
        }
        evicted
    }
}

/// The entry at `index` of a list that grows as needed.
#[inline(always)]
pub(super) fn entry<T: Clone>(list: &mut Vec<T>, index: u32, blank: T) -> &mut T {
    if list.len() <= index as usize {
        grow(list, index as usize + 1, blank);
    }
    &mut list[index as usize]
}

#[cold]
fn grow<T: Clone>(list: &mut Vec<T>, len: usize, blank: T) {
    list.resize(len, blank);
}
