//! Any of the rules with its cache, on a whole trace or on a live stream.

use forehedge_runtime::{Result, Stop};
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Contents, Evictor, Request};
use super::hedged::{Combiner, Guard};
use super::marking::{Marker, PredictiveMarker};
use super::predictors::Predictor;
use super::simple::{BlindOracle, Fifo, Lru};
use super::slots::Untouched;
use crate::game::Pace;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Rule {
    Lru,
    Fifo,
    Marker,
    BlindOracle,
    PredictiveMarker {
        depth: u32,
    },
    Guard,
    Combiner,
    /// BlindOracle, given the true times.
    Belady,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum AnyCache {
    Lru(Cache<Lru>),
    Fifo(Cache<Fifo>),
    Marker(Cache<Marker>),
    BlindOracle(Cache<BlindOracle>),
    PredictiveMarker(Cache<PredictiveMarker>),
    Guard(Cache<Guard>),
    Combiner(Box<Cache<Combiner>>),
}

/// Compiles `$body` once for each rule.
macro_rules! with_cache {
    ($any:expr, $cache:ident => $body:expr) => {
        match $any {
            AnyCache::Lru($cache) => $body,
            AnyCache::Fifo($cache) => $body,
            AnyCache::Marker($cache) => $body,
            AnyCache::BlindOracle($cache) => $body,
            AnyCache::PredictiveMarker($cache) => $body,
            AnyCache::Guard($cache) => $body,
            AnyCache::Combiner($cache) => $body,
        }
    };
}

impl AnyCache {
    pub fn new(rule: Rule, size: usize, seed: u64) -> Self {
        match rule {
            Rule::Lru => Self::Lru(Cache::new(size, Lru::default())),
            Rule::Fifo => Self::Fifo(Cache::new(size, Fifo::default())),
            Rule::Marker => Self::Marker(Cache::new(size, Marker(Untouched::new(seed)))),
            Rule::BlindOracle | Rule::Belady => {
                Self::BlindOracle(Cache::new(size, BlindOracle::default()))
            }
            Rule::PredictiveMarker { depth } => {
                Self::PredictiveMarker(Cache::new(size, PredictiveMarker::new(depth, seed)))
            }
            Rule::Guard => Self::Guard(Cache::new(size, Guard::new(seed))),
            Rule::Combiner => Self::Combiner(Box::new(Cache::new(size, Combiner::new(size)))),
        }
    }

    /// The misses on a whole trace of pages below `pages`. It may have no predictions.
    pub fn play(
        self,
        trace: &[u32],
        pages: usize,
        predictions: &[f64],
        stop: &Stop,
    ) -> Result<u64> {
        with_cache!(&self, cache => play(cache, trace, pages, predictions, stop))
    }
}

#[inline(never)]
fn play<E: Evictor + Clone>(
    empty: &Cache<E>,
    trace: &[u32],
    pages: usize,
    predictions: &[f64],
    stop: &Stop,
) -> Result<u64> {
    const AHEAD: usize = 16;
    // As a local, its fields can stay in registers.
    let mut cache = empty.clone();
    if pages <= trace.len() {
        cache.contents.expect(pages)?;
    }
    for (start, part) in (0..).step_by(Pace::STEPS).zip(trace.chunks(Pace::STEPS)) {
        stop.check()?;
        for (index, &page) in (start..).zip(part) {
            if let Some(&coming) = trace.get(index + AHEAD) {
                cache.contents.prefetch(coming);
            }
            let prediction = predictions.get(index).copied().unwrap_or(0.0);
            cache.serve(Request { page, time: index as u64 + 1, prediction });
        }
    }
    Ok(cache.misses)
}

#[derive(Deserialize)]
pub struct Start {
    rule: Rule,
    size: usize,
    predictor: Option<Predictor>,
    seed: u64,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Session {
    cache: AnyCache,
    predictor: Option<Predictor>,
    pub offers: u64,
}

impl Session {
    pub fn start(start: Start) -> Self {
        let Start { rule, size, predictor, seed } = start;
        Self { cache: AnyCache::new(rule, size, seed), predictor, offers: 0 }
    }

    /// Returns the page to evict, if any. A prediction that is given overrides the predictor's.
    pub fn offer(&mut self, page: u32, prediction: Option<f64>) -> Option<u32> {
        self.offers += 1;
        let own = self.predictor.as_mut().map(|predictor| predictor.predict(page, self.offers));
        let request =
            Request { page, time: self.offers, prediction: prediction.or(own).unwrap_or(0.0) };
        with_cache!(&mut self.cache, cache => cache.serve(request))
    }

    pub fn misses(&self) -> u64 {
        with_cache!(&self.cache, cache => cache.misses)
    }

    pub fn pages(&self) -> &[u32] {
        let contents: &Contents = with_cache!(&self.cache, cache => &cache.contents);
        &contents.page_in_slot
    }
}
