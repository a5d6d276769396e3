//! Sequential Monte Carlo, with weighted mini-buckets as the proposal.
//!
//! Variables are drawn in the reverse of the order of elimination. A split bucket is where the
//! proposal errs, so there the particles' weights change; when they have become uneven, particles
//! are resampled. An island is one such population. Islands are independent, and each gives an
//! unbiased estimate of the total mass, which is its weight among them. Unlike a Markov chain, they
//! need no path between modes, and zeros do not hold them up.

use std::f64::consts::LN_2;

use forehedge_runtime::Result;
use forehedge_runtime::random::Stream;
use forehedge_runtime::simd::{self, Select, SimdBase, dispatch};

use super::lanes::{self, Lanes, WIDTH, f32x16, u32x16};
use super::minibuckets::Elimination;
use super::opinion::{Doubt, Opinion, spans};
use super::scheme::Scheme;
use super::sites::{Pack, Sites};
use crate::model::{Model, strides};
use crate::number::Wide;
use crate::watch::Watch;

/// An island is one thread's work.
const ISLANDS_IN_ROUND: usize = 4;
const MOST_PACKS: usize = 128;
/// Split buckets between looks at the weights.
const STRETCH: usize = 3;
/// The effective share of the particles below which they are resampled.
const LEAST_EVENNESS: f32 = 0.35;
/// Over single variables, at the end.
const SWEEPS: usize = 2;

pub struct Particles {
    /// Those that the weights depend on come first, up to `weighed`.
    steps: Vec<Step>,
    weighed: usize,
    log_cap: f64,
    /// In an island while the weights change, and afterwards.
    packs: usize,
    survivors: usize,
    island_cost: f64,
    stream: Stream,
    pub islands: usize,
    moments: Moments,
}

/// The drawing of one variable.
struct Step {
    variable: usize,
    size: usize,
    parts: Vec<Conditional>,
}

struct Conditional {
    /// The step's variable is outermost.
    logs: Vec<f32>,
    /// The steps that draw its other variables, with their strides.
    given: Vec<(u32, u32)>,
}

/// Sums over islands with weight `w`, as a multiple of `unit`, and marginal `p`.
struct Moments {
    unit: Wide,
    /// Of w and w².
    weights: [f64; 2],
    /// Of the islands' packs. A weight is an estimate of the total mass times those.
    sizes: f64,
    /// For each state, of w p, w² p and w² p².
    states: Vec<[f64; 3]>,
}

impl Particles {
    pub fn new(model: &Model, scheme: &Scheme, elimination: Elimination, stream: Stream) -> Self {
        let mut conditionals = elimination.parts.into_iter().map(|part| part.conditional);
        let mut steps = Vec::new();
        let mut is_weighed = vec![false; model.sizes.len()];
        for parts in scheme.buckets() {
            let variable = parts[0].scope[0];
            is_weighed[variable] = parts[0].is_weighed;
            let parts = parts.iter().zip(&mut conditionals).map(|(part, logs)| {
                let given = strides(&part.scope[1..], &model.sizes);
                Conditional { logs, given: given.map(|(v, by)| (v as u32, by as u32)).collect() }
            });
            steps.push(Step { variable, size: model.sizes[variable], parts: parts.collect() });
        }
        steps.reverse();
        steps.sort_by_key(|step| !is_weighed[step.variable]);
        let mut step_of = vec![0; model.sizes.len()];
        (0..).zip(&steps).for_each(|(index, step)| step_of[step.variable] = index);
        for part in steps.iter_mut().flat_map(|step| &mut step.parts) {
            part.given.iter_mut().for_each(|(variable, _)| *variable = step_of[*variable as usize]);
        }
        let weighed = steps.partition_point(|step| is_weighed[step.variable]);
        let states = vec![[0.0; 3]; model.sizes.iter().sum()];
        Self {
            steps,
            weighed,
            log_cap: elimination.log_cap,
            packs: 1,
            survivors: 1,
            island_cost: 0.0,
            stream,
            islands: 0,
            moments: Moments { unit: Wide::ZERO, weights: [0.0; 2], sizes: 0.0, states },
        }
    }

    /// Makes islands take about `work` each, and at most `bytes` more than the smallest do.
    pub fn resize(&mut self, sites: &Sites, work: f64, bytes: usize) {
        let (early, late) = self.steps.split_at(self.weighed);
        let [early, late]: [f64; 2] = [early, late].map(|steps| steps.iter().map(Step::cost).sum());
        let (early, late) = (1.3 * early + 200.0, late + SWEEPS as f64 * sites.sweep_cost);
        let thinning = (3.0 * late / early).clamp(1.0, 16.0);
        let of_pack = 2 * size_of::<Lanes<u32>>() * self.weighed.max(1);
        let most = (1 + bytes / ISLANDS_IN_ROUND / of_pack).min(MOST_PACKS);
        self.packs = ((work / (early + late / thinning)) as usize).clamp(1, most);
        self.survivors = (self.packs as f64 / thinning).ceil() as usize;
        self.island_cost =
            self.packs as f64 * early + self.survivors as f64 * late + 15.0 * sites.width as f64;
    }

    /// With the smallest islands, and without the proposal.
    pub fn bytes_for(model: &Model) -> usize {
        let (states, largest) = (model.sizes.iter().sum::<usize>(), model.sizes.iter().max());
        let lanes = 4 * model.sizes.len() + states + 4 * largest.unwrap_or(&1);
        ISLANDS_IN_ROUND * (size_of::<Lanes<u32>>() * lanes + 8 * states) + 24 * states
    }

    /// Returns the work.
    pub fn round(&mut self, model: &Model, sites: &Sites, watch: &Watch) -> Result<f64> {
        let numbers = (self.islands..self.islands + ISLANDS_IN_ROUND).collect();
        let islands = watch.map(numbers, |number| {
            self.island(model, sites, self.stream.branch(number as u64), watch)
        })?;
        for (log_weight, means) in islands.into_iter().flatten() {
            self.moments.add(Wide::from_log2(log_weight) * self.packs as f64, &means);
        }
        self.moments.sizes += (ISLANDS_IN_ROUND * self.packs) as f64;
        self.islands += ISLANDS_IN_ROUND;
        Ok(ISLANDS_IN_ROUND as f64 * self.island_cost)
    }

    /// The logarithm of its weight and its marginals, unless all its particles were impossible.
    fn island(
        &self,
        model: &Model,
        sites: &Sites,
        mut stream: Stream,
        watch: &Watch,
    ) -> Result<Option<(f64, Vec<f64>)>> {
        // Each pack has a state for each of the weighed steps.
        let width = self.weighed;
        let (mut packs, mut spare) = (vec![Lanes::default(); self.packs * width], Vec::new());
        let (mut logs, mut log_weight) = (vec![Lanes::default(); self.packs], 0.0);
        let mut scratch = vec![Lanes::default(); 2 * model.sizes.iter().max().unwrap_or(&1)];
        let mut done = 0;
        while done < width {
            let mut splits = (done..width).filter(|&at| self.steps[at].parts.len() > 1);
            let end = splits.nth(STRETCH - 1).map_or(width, |at| at + 1);
            for (states, logs) in packs.chunks_mut(width).zip(&mut logs) {
                draw(&self.steps[..end], done, states, logs, &mut scratch, &mut stream);
            }
            done = end;
            let Some(weights) = Weights::new(&logs) else { return Ok(None) };
            if done == width || weights.evenness < LEAST_EVENNESS {
                let kept = if done == width { self.survivors } else { self.packs };
                spare.resize(kept * width, Lanes::default());
                weights.resample(&packs, &mut spare, [done, width], stream.uniform());
                std::mem::swap(&mut packs, &mut spare);
                log_weight += weights.log_mean;
                logs.fill(Lanes::ZERO);
            }
            watch.check()?;
        }
        // Sweeps part the copies that resampling made, and give conditionals in place of counts.
        let mut sums = vec![Lanes::ZERO; sites.width];
        let mut states = vec![Lanes::default(); self.steps.len()];
        let mut pack =
            Pack::new(vec![Lanes::default(); model.sizes.len()], Stream::from_key(stream.bits()));
        for survivor in 0..self.survivors {
            states[..width].copy_from_slice(&packs[survivor * width..][..width]);
            draw(&self.steps, width, &mut states, &mut logs[0], &mut scratch, &mut stream);
            self.steps
                .iter()
                .zip(&states)
                .for_each(|(step, own)| pack.states[step.variable] = *own);
            (0..SWEEPS).for_each(|_| sites.sweep(&mut pack, &mut sums));
            watch.check()?;
        }
        let count = (SWEEPS * self.survivors * WIDTH) as f64;
        let means = sums.iter().map(|sums| f64::from(sums.iter().sum::<f32>()) / count);
        Ok(Some((log_weight, means.collect())))
    }

    /// The natural logarithm of the cap over the estimate of the total, once there are islands.
    pub fn gap(&self) -> Option<f64> {
        let Moments { unit, weights, sizes, .. } = &self.moments;
        (self.islands > 0).then(|| -(*unit * (weights[0] / sizes)).ln())
    }

    /// None while one island outweighs the rest, or if the proposal seems to miss most of the mass. `starts` tells the variables' states apart.
    pub fn opinion(&self, starts: &[usize]) -> Option<Opinion> {
        let Moments { weights: [sum, squares], states, .. } = &self.moments;
        let (gap, effective) = (self.gap()?, sum * sum / squares.max(f64::MIN_POSITIVE));
        let splits: usize = self.steps.iter().map(|step| step.parts.len() - 1).sum();
        if effective < 2.0 || gap > 5.0 + 2.0 * splits as f64 {
            return None;
        }
        // With few effective islands or a wide gap, the heaviest are likely yet to come.
        let inflation = (effective / (effective - 1.0)).powi(2) / (sum * sum);
        let variance = |&[first, mixed, second]: &[f64; 3]| {
            let mean = first / sum;
            (second - 2.0 * mean * mixed + mean * mean * squares) * inflation
        };
        let doubt = |ends: &[usize]| {
            let variance = states[ends[0]..ends[1]].iter().map(variance).fold(0.0, f64::max);
            Some(Doubt { variance, bias: variance.sqrt() * (3.0 / effective + gap / 80.0) })
        };
        // Sums in single precision miss one by a little.
        let distribution = |span: std::ops::Range<usize>| {
            let (own, is_alone) = (&states[span.clone()], span.len() == 1);
            let total: f64 = own.iter().map(|sums| sums[0]).sum();
            own.iter().map(move |sums| if is_alone { 1.0 } else { sums[0] / total })
        };
        let count = self.islands as f64;
        let spread = ((count / effective - 1.0).max(0.0) / (count - 1.0)).sqrt();
        Some(Opinion {
            means: spans(starts).flat_map(distribution).collect(),
            doubts: starts.windows(2).map(doubt).collect(),
            unseen: 1.0 / (effective * WIDTH as f64),
            log_total: Some((
                self.log_cap * LN_2 - gap,
                spread * (3.0 + 12.0 / effective) + 1e-3 + (gap - 15.0).max(0.0) / 6.0,
            )),
        })
    }
}

impl Step {
    /// For one pack.
    fn cost(&self) -> f64 {
        let of_part = |part: &Conditional| {
            let per_state = if part.logs.len() > 1 << 14 { 32.0 } else { 18.0 };
            part.given.len() as f64 + per_state * self.size as f64
        };
        15.0 + 7.0 * self.size as f64 + self.parts.iter().map(of_part).sum::<f64>()
    }
}

/// Takes one pack through the steps from `first` on, and adds to the logarithms of its `weights`.
fn draw(
    steps: &[Step],
    first: usize,
    states: &mut [Lanes<u32>],
    weights: &mut Lanes<f32>,
    scratch: &mut [Lanes<f32>],
    stream: &mut Stream,
) {
    dispatch!(simd::level(), simd => for (index, step) in steps.iter().enumerate().skip(first) {
        let bits = stream.bits();
        if let (2, [part]) = (step.size, &step.parts[..]) {
            let offsets = lanes::offsets(simd, &part.given, states);
            let logs = lanes::look_up(&part.logs[part.logs.len() / 2..], &offsets);
            for half in 0..2 {
                let is_set = lanes::uniforms(simd, bits, half).simd_lt(lanes::exp2(logs.half(simd, half)));
                states[index].0[half] = is_set.select(u32x16::splat(simd, 1), u32x16::splat(simd, 0)).to_array();
            }
            continue;
        }
        let (logs, shares) = scratch.split_at_mut(step.size);
        logs.fill(Lanes::ZERO);
        for part in &step.parts {
            let offsets = lanes::offsets(simd, &part.given, states);
            let table = (&part.logs[..], part.logs.len() / step.size);
            lanes::add_entries(simd, logs, table, &offsets, f32::NEG_INFINITY);
        }
        for half in 0..2 {
            let drawn = lanes::draw(logs, half, f32x16::splat(simd, 1.0), bits, shares);
            states[index].0[half] = drawn.states.to_array();
            if step.parts.len() > 1 {
                weights.add(half, drawn.top + lanes::log2(drawn.total));
            }
        }
    });
}

/// The weights of an island's particles, as multiples of the largest.
struct Weights {
    values: Vec<f32>,
    sum: f64,
    log_mean: f64,
    /// The effective share of the particles.
    evenness: f32,
}

impl Weights {
    /// None if all are zero.
    fn new(logs: &[Lanes<f32>]) -> Option<Self> {
        let (mut values, count) = (Vec::with_capacity(logs.len() * WIDTH), logs.len() * WIDTH);
        let (top, sums) = dispatch!(simd::level(), simd => {
            let mut top = f32x16::splat(simd, lanes::VERY_LOW);
            for logs in logs {
                top = top.max(logs.half(simd, 0)).max(logs.half(simd, 1));
            }
            let (top, [mut sums, mut squares]) = (top.reduce_max(), [f32x16::splat(simd, 0.0); 2]);
            for logs in logs.iter().flat_map(|logs| &logs.0) {
                let weights = lanes::exp2(f32x16::load_array_ref(simd, logs) - top);
                (sums, squares) = (sums + weights, squares + weights * weights);
                values.extend(weights.to_array());
            }
            (top, [sums.to_array(), squares.to_array()])
        });
        let [sum, squares] = sums.map(|sums| sums.iter().sum::<f32>());
        (top > lanes::VERY_LOW).then(|| Self {
            log_mean: f64::from(top) + libm::log2(f64::from(sum) / count as f64),
            evenness: sum * sum / squares / count as f32,
            sum: sum.into(),
            values,
        })
    }

    /// Systematic resampling, from a `uniform` draw, of the first `done` of each pack's states.
    fn resample(
        &self,
        from: &[Lanes<u32>],
        to: &mut [Lanes<u32>],
        [done, width]: [usize; 2],
        uniform: f64,
    ) {
        let spacing = self.sum / (to.len() / width * WIDTH) as f64;
        let last = self.values.iter().rposition(|&value| value > 0.0).expect("one is possible");
        let (mut parent, mut left) = (0, uniform * spacing);
        for pack in to.chunks_mut(width) {
            let parents = Lanes::from_fn(|_| {
                while parent < last && left >= f64::from(self.values[parent]) {
                    left -= f64::from(self.values[parent]);
                    parent += 1;
                }
                left += spacing;
                parent
            });
            // Parents come in order, so most of a pack's are in one or two packs.
            for own in parents.chunk_by(|a, b| a / WIDTH == b / WIDTH) {
                let source = own[0] / WIDTH;
                let lane_of = |lane: usize| {
                    (parents[lane] / WIDTH == source).then_some(parents[lane] % WIDTH)
                };
                lanes::shuffle(&from[source * width..][..done], pack, lane_of);
            }
        }
    }
}

impl Moments {
    fn add(&mut self, weight: Wide, means: &[f64]) {
        let unit = self.unit.max(weight);
        let (kept, w) = (self.unit.share_of(unit), weight.share_of(unit));
        self.weights = [kept * self.weights[0] + w, kept * kept * self.weights[1] + w * w];
        for ([first, mixed, second], p) in self.states.iter_mut().zip(means) {
            *first = kept * *first + w * p;
            *mixed = kept * kept * *mixed + w * w * p;
            *second = kept * kept * *second + w * w * p * p;
        }
        self.unit = unit;
    }
}
