//! The default engine's three samplers, and how they share the work.
//!
//! None is best on every model. [`Chains`] are the fastest where they mix, [`Proposals`] where the
//! model is not far beyond exact inference, and [`Blocks`] on large models with zeros. Each gets
//! work according to the precision that it has had from its work so far.

use forehedge_runtime::Result;
use forehedge_runtime::random::{Purpose, Stream};

use super::Problem;
use super::blocks::Blocks;
use super::chains::{Chains, MOST_PACKS};
use super::loopy::Loopy;
use super::opinion::Opinion;
use super::proposals::Proposals;
use super::sites::Sites;
use crate::model::Model;
use crate::number::Wide;
use crate::watch::Watch;

/// For each state, the work of one sampler's opinion.
pub const JUDGING_WORK: f64 = 60.0;

/// The natural logarithm of a cap over the total, below which little mass can hide from particles.
const TIGHT_GAP: f64 = 12.0;

/// The [slowness](Chains::slowness) from which chains are tempered.
const SLOW: f64 = 4.0;

pub struct Samplers {
    sites: Sites,
    /// Where each variable's states start.
    starts: Vec<usize>,
    accounts: Vec<Account>,
    /// All their work when they were last judged.
    judged: f64,
    /// Whether there is room for tempered chains beside the plain ones.
    may_copy: bool,
    /// Whether the plain chains seem to leave little to gain. With zeros, that could deceive.
    chains_mix: bool,
}

enum Sampler {
    Chains(Box<Chains>),
    Proposals(Box<Proposals>),
    Blocks(Box<Blocks>),
}

struct Account {
    sampler: Sampler,
    work: f64,
    /// It waits until the others have had about this much work.
    handicap: f64,
    /// Its precision for each unit of work, if it had any when it was last judged.
    efficiency: Option<f64>,
}

impl Samplers {
    /// Those that suit the model and fit in `bytes`, if any do.
    pub fn new(model: &Model, guide: &Loopy, bytes: usize, seed: u64) -> Option<Self> {
        // Opinions are held for pooling.
        let opinions = 5 * (8 * guide.beliefs.len() + 24 * model.sizes.len());
        let mut left = bytes.checked_sub(Sites::bytes_for(model) + opinions)?;

        let mut samplers = Vec::new();
        let (for_blocks, for_proposals) = (Blocks::bytes_for(model), Proposals::bytes_for(model));
        // Zeros may hold chains fast, so then the blocks have the first claim.
        let has_blocks = model.has_zero() && left >= for_blocks;
        let for_chains = left - if has_blocks { for_blocks } else { 0 };
        // Steering gains more than further packs would, once two threads have one each.
        let with_steering = Chains::bytes_for(model) + Chains::bytes_for_steering(model);
        let is_steered = for_chains >= 2 * with_steering;
        let for_pack = if is_steered { with_steering } else { Chains::bytes_for(model) };
        let (packs, sites) = ((for_chains / for_pack).min(MOST_PACKS), Sites::new(model));
        if packs > 0 {
            let mut stream = Stream::new(seed, 0, Purpose::Sampling).branch(2);
            let start = |variable| guide.start(variable, &mut stream);
            let chains = Chains::new(packs, guide.starts.clone(), seed, start);
            let chains = if is_steered { chains.steered(&sites) } else { chains };
            samplers.push(Sampler::Chains(Box::new(chains)));
            left -= packs * for_pack;
        }
        let for_copy = packs * for_pack + opinions / 2;
        let may_copy = left >= for_copy + for_proposals + if has_blocks { for_blocks } else { 0 };
        left -= if may_copy { for_copy } else { 0 };
        if has_blocks {
            let bytes =
                left.checked_sub(for_blocks + for_proposals).map_or(left, |it| for_blocks + it / 2);
            samplers.push(Sampler::Blocks(Box::new(Blocks::new(model, guide, bytes, seed))));
            left -= bytes;
        }
        if left >= for_proposals {
            samplers.push(Sampler::Proposals(Box::new(Proposals::new(left, seed))));
        }
        // The larger the model, the longer an order takes and the less a proposal helps.
        let handicap = 60.0 * libm::pow(model.factors.len() as f64, 1.5);
        let account = |sampler| {
            let handicap = if matches!(sampler, Sampler::Proposals(_)) { handicap } else { 0.0 };
            Account { sampler, work: 0.0, handicap, efficiency: None }
        };
        let accounts: Vec<Account> = samplers.into_iter().map(account).collect();
        let starts = guide.starts.clone();
        (!accounts.is_empty()).then(|| Self {
            sites,
            starts,
            accounts,
            may_copy,
            chains_mix: false,
            judged: 0.0,
        })
    }

    /// One step of the sampler that is furthest behind its share. About `horizon` work is to come.
    /// Returns this work.
    pub(super) fn step(&mut self, problem: &Problem, horizon: f64, watch: &Watch) -> Result<f64> {
        let model = problem.model();
        let best = self.accounts.iter().filter_map(|it| it.efficiency).fold(0.0, f64::max);
        let share = |account: &Account| match (account.efficiency, &account.sampler) {
            // Only particles estimate the total, which is all that such a query asks for.
            (_, Sampler::Proposals(_)) if problem.targets.is_empty() => 10.0,
            (None, Sampler::Proposals(it)) => {
                it.promise() * if self.chains_mix { 0.08 } else { 0.7 }
            }
            // A larger proposal can be much better, but seldom makes up for a factor of a hundred.
            (Some(own), Sampler::Proposals(it)) => {
                let hope = (0.4 * (own / best).sqrt()).clamp(0.04, 0.2);
                (own / best).powi(2).max(hope * it.promise())
            }
            (None, Sampler::Chains(chains)) => {
                1.0 / (1 + chains.settling.unwrap_or(0).pow(2)) as f64
            }
            (None, _) if best > 0.0 => 0.1,
            (None, _) => 1.0,
            // These are slow to start.
            (Some(own), Sampler::Chains(chains)) if chains.is_tempered() => {
                (own / best).powi(2).max(0.15)
            }
            (Some(own), _) => (own / best).powi(2).max(0.05),
        };
        let total: f64 = self.accounts.iter().map(share).sum();
        let lead = |account: &Account| (account.work / share(account)).max(account.handicap);
        let account = self.accounts.iter_mut().min_by(|a, b| lead(a).total_cmp(&lead(b)));
        let account = account.expect("there is at least one");
        let horizon = horizon * share(account) / total;
        let spent = match &mut account.sampler {
            Sampler::Chains(chains) => chains.round(model, &self.sites, watch)?,
            Sampler::Proposals(it) => it.step(model, &self.sites, &self.starts, horizon, watch)?,
            Sampler::Blocks(blocks) => blocks.step(model, watch)?,
        };
        account.work += spent;
        let judging = JUDGING_WORK * (self.accounts.len() * self.sites.width) as f64;
        let is_due = self.accounts.iter().map(|it| it.work).sum::<f64>()
            > 1.15 * self.judged + 10.0 * judging;
        Ok(spent + if is_due { judging + self.judge(model) } else { 0.0 })
    }

    /// Updates the efficiencies, and tempers chains that are slow. Returns the work of that.
    fn judge(&mut self, model: &Model) -> f64 {
        let (opinions, mut is_slow) = (self.opinions(), false);
        self.judged = self.accounts.iter().map(|account| account.work).sum();
        for (account, opinion) in self.accounts.iter_mut().zip(opinions) {
            let error = opinion.map(|opinion| opinion.typical_error());
            account.efficiency = error.map(|error| 1.0 / (error * error * account.work));
            if let Sampler::Chains(chains) = &account.sampler {
                // Tempered chains come after the plain ones, and have no slowness.
                let slowness = error.and_then(|error| chains.slowness(error));
                is_slow = chains.sweeps >= 100 && slowness.is_some_and(|it| it > SLOW);
                self.chains_mix = !self.sites.has_zero && slowness.is_some_and(|it| it < SLOW);
            }
        }
        let Account { sampler: Sampler::Chains(chains), work, .. } = &mut self.accounts[0] else {
            return 0.0;
        };
        if !is_slow || !self.may_copy {
            return if is_slow { chains.temper(model, &self.sites) } else { 0.0 };
        }
        // Tempering counts one chain in eight, and only a trial tells whether it gains more.
        let (mut copy, handicap) = (chains.clone(), *work);
        let work = copy.temper(model, &self.sites);
        self.accounts.insert(
            1,
            Account { sampler: Sampler::Chains(copy), work, handicap, efficiency: None },
        );
        work
    }

    /// Each sampler's, after settling who is wrong where they differ.
    ///
    /// Particles can miss a mode and show no sign of it, but only if their cap is loose. Chains
    /// start far apart, so they mostly show it by differing, unless zeros hold them.
    fn opinions(&self) -> Vec<Option<Opinion>> {
        let own = |account: &Account| match &account.sampler {
            Sampler::Chains(chains) => chains.opinion(),
            Sampler::Blocks(blocks) => blocks.tally.opinion(),
            Sampler::Proposals(proposals) => proposals.opinion(&self.starts),
        };
        let mut opinions: Vec<Option<Opinion>> = self.accounts.iter().map(own).collect();
        if let (Some(proposals), [others @ .., Some(of_particles)]) =
            (self.proposals(), &mut opinions[..])
        {
            for other in others.iter_mut().flatten() {
                if proposals.gap().is_some_and(|gap| gap < TIGHT_GAP) {
                    other.defer_to(of_particles, &self.starts);
                } else if !self.sites.has_zero {
                    of_particles.defer_to(other, &self.starts);
                }
            }
        }
        opinions
    }

    /// They come last.
    fn proposals(&self) -> Option<&Proposals> {
        match &self.accounts.last()?.sampler {
            Sampler::Proposals(proposals) => Some(proposals),
            _ => None,
        }
    }

    /// What their opinion takes, and one that is under way when time runs out.
    pub fn closing_work(&self) -> f64 {
        2.0 * JUDGING_WORK * ((2 + self.accounts.len()) * self.sites.width) as f64
    }

    pub fn opinion(&self) -> Option<Opinion> {
        Opinion::pool(&self.opinions().iter().flatten().collect::<Vec<_>>(), &self.starts)
    }

    /// No less than the total mass.
    pub fn cap(&self) -> Option<Wide> {
        self.proposals()?.cap
    }
}
