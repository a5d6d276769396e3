//! Hindsight: evict the page that is needed furthest ahead (Belady's rule).
//!
//! To count misses it is enough to know when each cached page is next needed. Those times are
//! distinct, so the cache is a set of times, and a request hits if its own time is in the set.

use forehedge_runtime::{Result, Stop, memory};

use crate::game::Pace;

/// For each request, the index of the next one for its page, or the length if there is none.
pub(super) fn next_requests(requests: &[u32], pages: usize) -> Result<Vec<u32>> {
    let mut upcoming = memory::filled(requests.len() as u32, pages)?;
    let mut next = memory::filled(0, requests.len())?;
    for (index, (next, &page)) in next.iter_mut().zip(requests).enumerate().rev() {
        *next = std::mem::replace(&mut upcoming[page as usize], index as u32);
    }
    Ok(next)
}

/// A set of times as bits, under levels of bits that say which words below may have any.
struct Times(Vec<Vec<u64>>);

impl Times {
    fn new(len: usize) -> Self {
        let mut levels = vec![vec![0; len / 64 + 1]];
        while let words @ 2.. = levels[levels.len() - 1].len() {
            levels.push(vec![0; words.div_ceil(64)]);
        }
        Self(levels)
    }

    #[inline(always)]
    fn contains(&self, time: usize) -> bool {
        self.0[0][time / 64] >> (time % 64) & 1 == 1
    }

    #[inline(always)]
    fn insert(&mut self, mut time: usize) {
        for level in &mut self.0 {
            level[time / 64] |= 1 << (time % 64);
            time /= 64;
        }
    }

    /// Removes the `latest` time, and returns the latest of those left, or 0.
    #[inline(always)]
    fn remove_latest(&mut self, latest: usize) -> usize {
        let mut index = latest;
        for height in 0..self.0.len() {
            let word = &mut self.0[height][index / 64];
            *word &= !(1 << (index % 64));
            index /= 64;
            if *word != 0 {
                let descend =
                    |index: usize, level: &Vec<u64>| index * 64 + level[index].ilog2() as usize;
                return self.0[..=height].iter().rev().fold(index, descend);
            }
        }
        0
    }
}

pub(super) fn misses_given_next(next: &[u32], size: usize, stop: &Stop) -> Result<u64> {
    // The page of the latest time is held apart from the set, since it is often evicted at once.
    // Times that have passed stay in the set, below all that matter.
    let (mut times, mut latest_in_set, mut apart) = (Times::new(next.len()), 0, 0);
    // A slot is spare if it is empty or its page is never needed again.
    let (mut spare, mut misses) = (size, 0);
    for (start, part) in (0..).step_by(Pace::STEPS).zip(next.chunks(Pace::STEPS)) {
        stop.check()?;
        for (now, &again) in (start..).zip(part) {
            if !(times.contains(now) | (apart == now)) | (now == 0) {
                misses += 1;
                if spare > 0 {
                    spare -= 1;
                } else if apart > latest_in_set {
                    apart = 0;
                } else {
                    latest_in_set = times.remove_latest(latest_in_set);
                }
            }
            let again = again as usize;
            if again == next.len() {
                spare += 1;
            } else {
                let earlier = again.min(apart);
                apart = again.max(apart);
                times.insert(earlier);
                latest_in_set = latest_in_set.max(earlier);
            }
        }
    }
    Ok(misses)
}

/// The fewest misses that any rule could have. Pages are below `pages`.
pub fn least_misses(requests: &[u32], pages: usize, size: usize, stop: &Stop) -> Result<u64> {
    misses_given_next(&next_requests(requests, pages)?, size, stop)
}
