//! Markov chains that move one variable at a time, alone or with parallel tempering.
//!
//! Tempered chains stand on ladders. Those on higher rungs see flatter tables, and so cross between
//! modes; neighbours swap rungs by the Metropolis rule, and only the lowest rung is counted. The
//! gaps between rungs adapt, ever more slowly, until a fair share of the swaps succeed.
//!
//! With zeros a chain may start in an impossible state. Nothing is counted until all are possible.

use std::array::from_fn;

use forehedge_runtime::Result;
use forehedge_runtime::random::{Purpose, Stream};
use forehedge_runtime::simd::{self, dispatch};

use super::lanes::{self, Lanes, WIDTH};
use super::opinion::Opinion;
use super::sites::{Pack, Sites};
use super::steering::{self, Rudder};
use super::tally::Tally;
use crate::model::Model;
use crate::watch::Watch;

/// A pack is one thread's work.
pub const MOST_PACKS: usize = 4;
/// Lanes that are tallied as one. When tempered, they are one ladder.
const RUNGS: usize = steering::GROUP;
const LADDERS: usize = steering::GROUPS;
/// The most work in one round of one pack, and the most sweeps that an `f32` may add up.
const LONGEST_ROUND: f64 = 1e6;
const MOST_SWEEPS: usize = 256;
/// The share of swaps that should succeed.
const SWAP_RATE: f64 = 0.35;
const WIDEST_GAP: f64 = 0.4;

#[derive(Clone)]
pub struct Chains {
    packs: Vec<Climbers>,
    /// The logarithm of the ratio of each rung's coldness to the next one's.
    gaps: Option<[f64; RUNGS - 1]>,
    tally: Tally,
    /// Stands in while the tempered tally is new.
    untempered: Option<Opinion>,
    pub sweeps: usize,
    /// Until all chains are known to be possible, the rounds spent on that.
    pub settling: Option<usize>,
}

#[derive(Clone)]
struct Climbers {
    pack: Pack,
    /// For each ladder, the lane on each rung.
    lanes: [[usize; RUNGS]; LADDERS],
    /// Of the latest round: the sums of each lane's conditional distributions, and the means of
    /// those, ladder after ladder.
    sums: Vec<Lanes<f32>>,
    means: Vec<f64>,
}

impl Chains {
    /// `start` gives the states of a variable in the next pack. `starts` is as for a [`Tally`].
    pub fn new(
        packs: usize,
        starts: Vec<usize>,
        seed: u64,
        mut start: impl FnMut(usize) -> Lanes<u32>,
    ) -> Self {
        let climbers = |index: usize| {
            let states = (0..starts.len() - 1).map(&mut start);
            let stream = Stream::new(seed, index as u64, Purpose::Sampling).branch(0);
            let lanes = from_fn(|ladder| from_fn(|rung| ladder * RUNGS + rung));
            let width = starts[starts.len() - 1];
            let (sums, means) = (Vec::with_capacity(width), vec![0.0; LADDERS * width]);
            Climbers { pack: Pack::new(states.collect(), stream), lanes, sums, means }
        };
        let packs: Vec<Climbers> = (0..packs).map(climbers).collect();
        Self {
            tally: Tally::new(packs.len() * LADDERS, starts),
            packs,
            gaps: None,
            untempered: None,
            sweeps: 0,
            settling: Some(0),
        }
    }

    /// What [`steered`](Self::steered) adds for each pack.
    pub fn bytes_for_steering(model: &Model) -> usize {
        size_of::<Rudder>() * model.sizes.iter().copied().map(steering::rudders_for).sum::<usize>()
    }

    pub fn steered(mut self, sites: &Sites) -> Self {
        for Climbers { pack, .. } in &mut self.packs {
            pack.rudders = vec![Rudder::default(); sites.rudders];
        }
        self
    }

    /// For each pack.
    pub fn bytes_for(model: &Model) -> usize {
        let (lanes, states) = (size_of::<Lanes<f32>>(), model.sizes.iter().sum::<usize>());
        let largest = model.sizes.iter().max().unwrap_or(&1);
        lanes * (model.sizes.len() + states + 2 * largest) + Tally::bytes_for(LADDERS, states)
    }

    /// The square of this typical `error` times the number of samples, unless they are tempered.
    /// Independent samples would give at most a quarter.
    pub fn slowness(&self, error: f64) -> Option<f64> {
        let samples = (self.sweeps * self.packs.len() * WIDTH) as f64;
        self.gaps.is_none().then_some(error * error * samples)
    }

    pub fn is_tempered(&self) -> bool {
        self.gaps.is_some()
    }

    pub fn opinion(&self) -> Option<Opinion> {
        self.untempered.clone().filter(|_| self.tally.rounds < 6).or_else(|| self.tally.opinion())
    }

    /// Starts the tally afresh, with tempering. Returns the work.
    pub fn temper(&mut self, model: &Model, sites: &Sites) -> f64 {
        self.gaps = Some([(2.0 / (model.sizes.len() as f64).sqrt()).min(0.3); RUNGS - 1]);
        self.untempered = self.tally.opinion();
        self.tally.clear();
        for Climbers { pack, .. } in &mut self.packs {
            pack.stream = pack.stream.branch(0);
            pack.rudders.fill(Rudder::default());
        }
        self.measure_heights(model, sites)
    }

    fn measure_heights(&mut self, model: &Model, sites: &Sites) -> f64 {
        self.packs.iter_mut().for_each(|it| it.pack.heights = Lanes::default());
        let mut strides = Vec::new();
        for (index, factor) in model.factors.iter().enumerate() {
            strides.clear();
            strides.extend(factor.strides(&model.sizes).map(|(v, by)| (v as u32, by as u32)));
            for Climbers { pack, .. } in &mut self.packs {
                let places =
                    dispatch!(simd::level(), simd => lanes::offsets(simd, &strides, &pack.states));
                for (height, &place) in pack.heights.iter_mut().zip(places.iter()) {
                    *height += f64::from(sites.tables.of(index)[place as usize]);
                }
            }
        }
        60.0 * (self.packs.len() * model.factors.len()) as f64
    }

    /// Once at least half of each pack is possible, its other chains copy those. Returns the work.
    fn settle(
        &mut self,
        model: &Model,
        sites: &Sites,
        rounds: usize,
        watch: &Watch,
    ) -> Result<f64> {
        let sweeps = (2 + rounds).min(16);
        watch.map(self.packs.iter_mut().collect(), |it| it.round(sites, None, sweeps, watch))?;
        watch.check_time_for(300.0 * model.factors.len() as f64)?;
        let work = self.measure_heights(model, sites);
        let possible = |climbers: &Climbers| -> Vec<usize> {
            (0..WIDTH).filter(|&lane| climbers.pack.heights[lane].is_finite()).collect()
        };
        let is_done = self.packs.iter().all(|climbers| 2 * possible(climbers).len() >= WIDTH);
        self.settling = (!is_done).then_some(rounds + 1);
        for climbers in self.packs.iter_mut().filter(|_| is_done) {
            let sources = possible(climbers);
            for (lane, &source) in (0..WIDTH).filter(|it| !sources.contains(it)).zip(&sources) {
                climbers.pack.states.iter_mut().for_each(|states| states[lane] = states[source]);
            }
            climbers.pack.rudders.fill(Rudder::default());
        }
        Ok(work + (self.packs.len() * (sweeps + 1)) as f64 * sites.sweep_cost)
    }

    /// A round has more sweeps the later it comes. Returns the work.
    pub fn round(&mut self, model: &Model, sites: &Sites, watch: &Watch) -> Result<f64> {
        self.settling = self.settling.filter(|_| sites.has_zero);
        if let Some(rounds) = self.settling {
            return self.settle(model, sites, rounds, watch);
        }
        let most = ((LONGEST_ROUND / sites.sweep_cost) as usize).clamp(4, MOST_SWEEPS);
        let sweeps = (2 + 2 * self.tally.rounds).min(most);
        let coldness = self
            .gaps
            .map(|gaps| from_fn(|rung| libm::exp(-gaps[..rung].iter().sum::<f64>()) as f32));
        let weight = self.tally.next_weight() * sweeps as f64;
        let share = (weight / (self.tally.sums.weights[0] + weight)) as f32;
        let rounds = watch.map(self.packs.iter_mut().collect(), |climbers| {
            let chances = climbers.round(sites, coldness.as_ref(), sweeps, watch)?;
            if coldness.is_none() {
                steering::steer(&mut climbers.pack.rudders, sweeps, share);
            }
            Ok(chances)
        })?;
        watch.check_time_for(100.0 * sites.width as f64)?;
        self.sweeps += sweeps;
        self.tally.members = if self.gaps.is_some() { 1.0 } else { RUNGS as f64 };
        self.tally.add_all(self.packs.iter().map(|climbers| &climbers.means[..]), weight);
        self.tally.end_round((sweeps as f64).sqrt());
        let of_steering = 6.0 * self.packs[0].pack.rudders.len() as f64;
        let of_pack = sweeps as f64 * (sites.sweep_cost + of_steering + 300.0)
            + 3.0 * of_steering
            + 25.0 * sites.width as f64;
        let mut work = self.packs.len() as f64 * of_pack;
        if let Some(gaps) = &mut self.gaps {
            let tries = (self.packs.len() * LADDERS * sweeps) as f64 / 2.0;
            let pace = (8.0 / self.tally.rounds as f64).min(1.0);
            for (rung, gap) in gaps.iter_mut().enumerate() {
                let rate = rounds.iter().map(|chances| chances[rung]).sum::<f64>() / tries;
                *gap = (*gap * libm::exp(pace * (rate - SWAP_RATE))).clamp(1e-4, WIDEST_GAP);
            }
            // Rounding makes the heights drift.
            if self.tally.rounds.is_multiple_of(64) {
                work += self.measure_heights(model, sites);
            }
        }
        Ok(work)
    }
}

impl Climbers {
    /// Returns, for each gap, the sum of the chances of the swaps that were tried.
    fn round(
        &mut self,
        sites: &Sites,
        coldness: Option<&[f32; RUNGS]>,
        sweeps: usize,
        watch: &Watch,
    ) -> Result<[f64; RUNGS - 1]> {
        watch.check()?;
        let mut chances = [0.0; RUNGS - 1];
        self.sums.clear();
        self.sums.resize(sites.width, Lanes::ZERO);
        for sweep in 0..sweeps {
            if let Some(coldness) = coldness {
                self.swap(coldness, sweep % 2, &mut chances);
            }
            sites.sweep(&mut self.pack, &mut self.sums);
            if sweep % 16 == 0 || sites.sweep_cost > 1e5 {
                watch.check()?;
            }
        }
        let count = (sweeps * if coldness.is_some() { 1 } else { RUNGS }) as f64;
        for (state, sums) in self.sums.iter().enumerate() {
            for (ladder, sums) in sums.as_chunks::<RUNGS>().0.iter().enumerate() {
                self.means[ladder * sites.width + state] =
                    f64::from(sums.iter().sum::<f32>()) / count;
            }
        }
        Ok(chances)
    }

    /// Even and odd gaps take turns, which keeps a chain going the same way along its ladder.
    fn swap(&mut self, coldness: &[f32; RUNGS], first: usize, chances: &mut [f64; RUNGS - 1]) {
        let Pack { heights, stream, coldness: of_lanes, .. } = &mut self.pack;
        for lanes in &mut self.lanes {
            for rung in (first..RUNGS - 1).step_by(2) {
                let rise = (heights[lanes[rung + 1]] - heights[lanes[rung]]) as f32;
                let chance = libm::exp2f((rise * (coldness[rung] - coldness[rung + 1])).min(0.0));
                chances[rung] += f64::from(chance);
                if stream.uniform() < f64::from(chance) {
                    lanes.swap(rung, rung + 1);
                }
            }
            lanes.iter().zip(coldness).for_each(|(&lane, &own)| of_lanes[lane] = own);
        }
    }
}
