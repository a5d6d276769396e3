//! Ever larger mini-buckets, each of which caps the total mass and guides [`Particles`].

use forehedge_runtime::Result;
use forehedge_runtime::random::{Purpose, Stream};

use super::minibuckets::Elimination;
use super::opinion::Opinion;
use super::particles::Particles;
use super::scheme::{Ranking, Scheme};
use super::sites::Sites;
use crate::model::Model;
use crate::number::Wide;
use crate::watch::Watch;

/// A stage is one proposal and its particles. It gets this many times the work before it.
const GROWTH: f64 = 6.0;
/// Of a stage's work, the share for its proposal, and the number of islands that it is enough for.
const BUILDING_SHARE: f64 = 0.4;
const ISLANDS: f64 = 20.0;
/// More would gain less than the larger joins that their work can pay for.
const REFINEMENTS: usize = 1;

pub struct Proposals {
    ranking: Option<Ranking>,
    particles: Option<Particles>,
    /// What the particles of earlier proposals found.
    earlier: Option<Opinion>,
    /// No less than the total mass.
    pub cap: Option<Wide>,
    /// The largest join of the current proposal, and the work at which to try a larger one.
    rows: usize,
    renewal: f64,
    bytes: usize,
    stream: Stream,
    work: f64,
}

impl Proposals {
    pub fn new(bytes: usize, seed: u64) -> Self {
        Self {
            ranking: None,
            particles: None,
            earlier: None,
            cap: None,
            rows: 0,
            renewal: 0.0,
            bytes,
            stream: Stream::new(seed, 0, Purpose::Sampling).branch(1),
            work: 0.0,
        }
    }

    /// The least that it can work in.
    pub fn bytes_for(model: &Model) -> usize {
        let entries: usize = model.factors.iter().map(|factor| factor.values.len()).sum();
        2 * Scheme::bytes_for(model) + Particles::bytes_for(model) + 16 * entries
    }

    /// One order, proposal or round. It may expect about `horizon` more work. Returns this work.
    pub fn step(
        &mut self,
        model: &Model,
        sites: &Sites,
        starts: &[usize],
        horizon: f64,
        watch: &Watch,
    ) -> Result<f64> {
        let wants_larger = self.work >= self.renewal && horizon > 1.5 * self.work;
        let spent = match (&self.ranking, &mut self.particles) {
            (None, _) => self.ranking.insert(Ranking::new(model, &[], watch)?).effort,
            (_, Some(particles)) if !wants_larger => particles.round(model, sites, watch)?,
            _ => self.renew(model, sites, starts, horizon, watch)?,
        };
        self.work += spent;
        Ok(spent)
    }

    fn renew(
        &mut self,
        model: &Model,
        sites: &Sites,
        starts: &[usize],
        horizon: f64,
        watch: &Watch,
    ) -> Result<f64> {
        let ranking = self.ranking.as_ref().expect("it comes first");
        // The work that this proposal and its particles will get.
        let stage = GROWTH * self.work.max(2e5);
        let stage = if horizon < 3.0 * stage { horizon.max(0.0) } else { stage };
        let spare = self.bytes - Proposals::bytes_for(model);
        let for_tables = Scheme::bytes_for(model) + spare / 4 * 3;
        let work_of = |passes: usize| 1.5 * passes as f64 - 0.5;
        let scheme = Scheme::within(
            model,
            ranking,
            BUILDING_SHARE * stage / work_of(1 + REFINEMENTS),
            for_tables,
            watch,
        )?;
        self.renewal = self.work + stage;
        if let Some(particles) = self.particles.as_mut().filter(|_| scheme.rows <= self.rows) {
            particles.resize(sites, stage / ISLANDS, spare / 4);
            return Ok(scheme.effort);
        }
        (self.earlier, self.particles) = (self.opinion(starts), None);
        let states = vec![0; model.sizes.len()];
        let elimination =
            Elimination::new((model, &sites.tables), &scheme, &states, REFINEMENTS, watch)?;
        self.cap = self.cap.into_iter().chain([elimination.cap()]).reduce(Wide::min);
        let (stream, passes) = (Stream::from_key(self.stream.bits()), elimination.passes);
        let particles = self.particles.insert(Particles::new(model, &scheme, elimination, stream));
        particles.resize(sites, stage / ISLANDS, spare / 4);
        self.rows = if scheme.is_split() { scheme.rows } else { usize::MAX };
        Ok(scheme.effort + work_of(passes) * scheme.cost)
    }

    pub fn opinion(&self, starts: &[usize]) -> Option<Opinion> {
        let latest = self.particles.as_ref().and_then(|particles| particles.opinion(starts));
        let mut opinions: Vec<&Opinion> = self.earlier.iter().chain(&latest).collect();
        // An estimate of the total is seldom much too high, so one that is far lower missed a mode.
        let totals = opinions.iter().filter_map(|it| it.log_total);
        let least = totals.map(|(log, error)| log - error).fold(f64::NEG_INFINITY, f64::max);
        opinions.retain(|it| it.log_total.is_some_and(|(log, error)| log + error >= least));
        Opinion::pool(&opinions, starts)
    }

    /// See [`Particles::gap`].
    pub fn gap(&self) -> Option<f64> {
        self.particles.as_ref()?.gap()
    }

    /// From zero to one, how much is to be hoped of a larger proposal.
    pub fn promise(&self) -> f64 {
        self.gap().map_or(1.0, |gap| (20.0 / gap.max(20.0)).max(0.05))
    }
}
