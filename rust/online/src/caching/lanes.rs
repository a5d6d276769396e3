//! Many trials of Marker on one trace, side by side.
//!
//! Chance does not change which requests mark a page, nor the places that the marked pages take
//! among the [`Untouched`]. One run of the rule itself records those. What is left of a trial is
//! that set: it is held as the place of each page that will be asked for, a trial in each lane.

use forehedge_runtime::random::index_below;
use forehedge_runtime::simd::{self, dispatch};
use forehedge_runtime::trials::Trials;
use forehedge_runtime::{Result, Stop, memory};

use super::cache::{Cache, Request};
use super::marking::Marker;
use super::slots::Untouched;
use crate::game::Pace;
use crate::policy_seed;

pub(super) const WIDTH: usize = 32;

/// The place of a page that is not in the cache.
const ABSENT: u16 = u16::MAX;

/// With more moves of [`Places`] than this for each request, one trial at a time is faster.
const MOST_MOVES: usize = 100;

/// A page's place in each trial.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Places([u16; WIDTH]);

pub(super) struct Phases {
    size: usize,
    /// The misses that fill the cache.
    loads: u64,
    /// For each later request that marks its page, that page's place when the phase began. Every
    /// phase but the last has `size` of them.
    marks: Vec<u16>,
}

impl Phases {
    /// None if trials are faster one at a time.
    pub fn of(trace: &[u32], pages: usize, size: usize, stop: &Stop) -> Result<Option<Self>> {
        if size >= usize::from(ABSENT) {
            return Ok(None);
        }
        let (mut cache, mut pace) = (Cache::new(size, Marker(Untouched::new(0))), Pace::default());
        // For each page: the phase after its last mark, and the place that the mark gave it.
        let mut marked = memory::filled((u32::MAX, ABSENT), pages)?;
        let (mut found, mut moves) = (Self { size, loads: 0, marks: Vec::new() }, 0);
        for &page in trace {
            let (misses, unmarked) = (cache.misses, cache.evictor.0.len());
            let evicted = cache.serve(Request { page, time: 0, prediction: 0.0 });
            pace.advance(1, stop)?;
            if (cache.misses, cache.evictor.0.len()) == (misses, unmarked) {
                continue;
            }
            let slot = cache.contents.slot_of(page).expect("it was just requested");
            let (place, last) = (cache.evictor.0.place_of(slot) as u16, &mut marked[page as usize]);
            if cache.misses > misses && evicted.is_none() {
                (found.loads, *last) = (cache.misses, (0, place));
                continue;
            }
            let (phase, earlier) = ((found.marks.len() / size) as u32, found.marks.len() % size);
            let (held_in, old_place) = std::mem::replace(last, (phase + 1, place));
            memory::reserve(&mut found.marks, 1)?;
            found.marks.push(if held_in == phase { old_place } else { ABSENT });
            moves += if held_in == phase { earlier } else { 0 };
            if moves > MOST_MOVES * trace.len() {
                return Ok(None);
            }
        }
        Ok(Some(found))
    }

    /// Writes each trial's misses.
    pub fn play(&self, trials: Trials, misses: &mut [f64], stop: &Stop) -> Result<()> {
        let (mut awaited, mut pace) = (Vec::new(), Pace::default());
        for (start, misses) in (0..).step_by(WIDTH).zip(misses.chunks_mut(WIDTH)) {
            let seeds =
                std::array::from_fn(|lane| policy_seed(trials.seed, trials.nth(start + lane)));
            let mut draws = [0; WIDTH];
            for marks in self.marks.chunks(self.size) {
                let held = marks.iter().rev().filter(|&&place| place != ABSENT);
                awaited.clear();
                awaited.extend(held.map(|&place| Places([place; WIDTH])));
                pace.advance(marks.len() * (WIDTH + awaited.len()), stop)?;
                dispatch!(simd::level(), _ => self.play_phase(marks, &seeds, &mut draws, &mut awaited));
            }
            for (misses, draws) in misses.iter_mut().zip(draws) {
                *misses = self.loads as f64 + f64::from(draws);
            }
        }
        Ok(())
    }

    /// `awaited` holds the pages of the last phase that this one asks for, the first of them last.
    #[inline(always)]
    fn play_phase(
        &self,
        marks: &[u16],
        seeds: &[u64; WIDTH],
        draws: &mut [u32; WIDTH],
        awaited: &mut Vec<Places>,
    ) {
        for (&mark, edge) in marks.iter().zip((0..self.size as u16).rev()) {
            let own = if mark == ABSENT { None } else { awaited.pop() };
            let Places(mut retired) = own.unwrap_or(Places([ABSENT; WIDTH]));
            for lane in 0..WIDTH {
                let bits = Untouched::bits_of_draw(seeds[lane], u64::from(draws[lane]));
                let (drawn, is_miss) =
                    (index_below(bits, u32::from(edge) + 1), retired[lane] == ABSENT);
                retired[lane] = if is_miss { drawn as u16 } else { retired[lane] };
                draws[lane] += u32::from(is_miss);
            }
            for Places(places) in awaited.iter_mut() {
                for (place, &retired) in places.iter_mut().zip(&retired) {
                    let moved = if *place == edge { retired } else { *place };
                    *place = if *place == retired { ABSENT } else { moved };
                }
                // Without this the compiler makes its vectors across the pages.
                std::hint::black_box(places);
            }
        }
    }
}
