//! Sweeps that draw one variable at a time from its conditional distribution, in many chains at once.

use std::ops::Range;

use forehedge_runtime::random::Stream;
use forehedge_runtime::simd::{self, Select, Simd, SimdBase, dispatch};

use super::lanes::{self, Lanes, LogTables, f32x16, u32x16};
use super::steering::{self, Rudder, rudders_for};
use crate::kernel::all_offsets;
use crate::model::{Factor, Model};

/// In a table with no more rows than this, trying each row is faster than a look-up in each lane.
const FEW_ROWS: usize = 12;

/// The logarithm that stands for zero, so that an impossible chain moves towards fewer zeros.
const FORBIDDEN: f32 = -1e7;

pub struct Sites {
    pub tables: LogTables,
    pub has_zero: bool,
    sites: Vec<Site>,
    /// For each state, the logarithm of the product of the tables over its variable alone.
    biases: Vec<f32>,
    pairs: Vec<Pair>,
    links: Vec<Link>,
    strides: Vec<(u32, u32)>,
    rows: Vec<[u32; 1]>,
    /// The states of all variables together, and of the one with most.
    pub width: usize,
    largest: usize,
    /// How many a steered pack needs.
    pub rudders: usize,
    /// Of one sweep of [`WIDTH`](lanes::WIDTH) chains.
    pub sweep_cost: f64,
}

/// A variable with more than one state.
struct Site {
    variable: usize,
    /// Its place among the states of all variables.
    states: Range<usize>,
    first_rudder: usize,
    pairs: Range<usize>,
    links: Range<usize>,
}

/// A table over a binary variable and one other, as the log odds for each state of that.
struct Pair {
    other: u32,
    odds: [f32; 2],
}

/// Any other table of a variable.
struct Link {
    factor: u32,
    stride: u32,
    others: Range<u32>,
    /// The offsets of the others' joint states, if those are few.
    rows: Range<u32>,
}

/// [`WIDTH`](lanes::WIDTH) chains.
#[derive(Clone)]
pub struct Pack {
    /// For each variable.
    pub states: Vec<Lanes<u32>>,
    /// The power to which each chain raises the tables.
    pub coldness: Lanes<f32>,
    /// Sweeps add to this the change in the logarithm of each chain's product.
    pub heights: Lanes<f64>,
    pub stream: Stream,
    /// Empty for plain Gibbs sampling.
    pub rudders: Vec<Rudder>,
}

impl Pack {
    pub fn new(states: Vec<Lanes<u32>>, stream: Stream) -> Self {
        let (coldness, heights) = (Lanes::from_fn(|_| 1.0), Lanes::default());
        Self { states, coldness, heights, stream, rudders: Vec::new() }
    }
}

fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Sites {
    pub fn new(model: &Model) -> Self {
        let factors_of = model.factors_of();
        let mut sites = Self {
            has_zero: model.has_zero(),
            tables: LogTables::new(model),
            sites: Vec::new(),
            biases: Vec::new(),
            pairs: Vec::new(),
            links: Vec::new(),
            strides: Vec::new(),
            rows: Vec::new(),
            width: 0,
            rudders: 0,
            largest: model.sizes.iter().copied().max().unwrap_or(1),
            sweep_cost: 100.0,
        };
        for (variable, (factors, &size)) in factors_of.iter().zip(&model.sizes).enumerate() {
            let (pairs, links) = (sites.pairs.len(), sites.links.len());
            let mut logs = vec![0.0; size];
            for &factor in factors {
                match &model.factors[factor as usize] {
                    Factor { scope, values, .. } if scope.len() == 1 => {
                        logs.iter_mut().zip(values).for_each(|(log, &x)| *log += libm::log2(x));
                    }
                    _ => sites.link(model, variable, factor),
                }
            }
            let top = logs.iter().copied().fold(f64::MIN, f64::max);
            sites.biases.extend(logs.iter().map(|log| ((log - top) as f32).max(FORBIDDEN)));
            if size > 1 {
                sites.sites.push(Site {
                    variable,
                    states: sites.width..sites.width + size,
                    first_rudder: sites.rudders,
                    pairs: pairs..sites.pairs.len(),
                    links: links..sites.links.len(),
                });
                sites.rudders += rudders_for(size);
                sites.sweep_cost += if size == 2 { 20.0 } else { 20.0 + 10.0 * size as f64 };
            }
            sites.width += size;
        }
        sites
    }

    fn link(&mut self, model: &Model, variable: usize, factor: u32) {
        let (sizes, table) = (&model.sizes, self.tables.of(factor as usize));
        let strides = || model.factors[factor as usize].strides(sizes);
        let stride = strides().find(|it| it.0 == variable).expect("it is in the scope").1;
        let others = || strides().filter(|it| it.0 != variable);
        let (size, rows) = (sizes[variable], table.len() / sizes[variable]);
        if size == 2
            && rows == 2
            && let Some((other, step)) = others().next()
        {
            let entry = |at: usize| table[at].max(FORBIDDEN);
            let odds = [0, step].map(|row| entry(row + stride) - entry(row));
            self.pairs.push(Pair { other: other as u32, odds });
            self.sweep_cost += 1.2;
            return;
        }
        let (first_other, first_row) = (self.strides.len() as u32, self.rows.len() as u32);
        self.strides.extend(others().map(|(other, stride)| (other as u32, stride as u32)));
        let others = first_other..self.strides.len() as u32;
        if rows <= FEW_ROWS {
            let axes = self.strides[span(&others)].iter();
            self.rows.extend(all_offsets(axes.map(|&(v, by)| (sizes[v as usize], [by as usize]))));
        }
        self.sweep_cost += 3.0 + others.len() as f64 + (size * rows.min(FEW_ROWS)) as f64;
        let rows = first_row..self.rows.len() as u32;
        self.links.push(Link { factor, stride: stride as u32, others, rows });
    }

    /// About what [`new`](Self::new) allocates.
    pub fn bytes_for(model: &Model) -> usize {
        let of_factor = |arity: usize, entries: usize| {
            8 + 4 * entries + arity * if entries <= 4 { 24 } else { 80 + 12 * arity }
        };
        let factors = model.factors.iter().map(|it| of_factor(it.scope.len(), it.values.len()));
        factors.sum::<usize>() + 100 * model.sizes.len()
    }

    /// Moves every chain. Adds the conditional distributions of those at coldness one to `sums`,
    /// which has a place for each state of each variable.
    pub fn sweep(&self, pack: &mut Pack, sums: &mut [Lanes<f32>]) {
        let mut scratch = vec![Lanes::default(); 2 * self.largest];
        let (logs, weights) = scratch.split_at_mut(self.largest);
        let is_counted = Lanes::from_fn(|lane| f32::from(pack.coldness[lane] == 1.0));
        for sites in self.sites.chunks(64) {
            let mut notes = Notes { is_counted, rises: Lanes::default(), sums };
            dispatch!(simd::level(), simd => for site in sites {
                let logs = &mut logs[..site.states.len()];
                self.weigh(simd, site, &pack.states, logs);
                match (logs.len(), pack.rudders.is_empty()) {
                    (2, true) => self.move_binary::<_, false>(simd, site, pack, logs, &mut notes),
                    (2, false) => self.move_binary::<_, true>(simd, site, pack, logs, &mut notes),
                    _ => move_any(simd, site, pack, [logs, weights], &mut notes),
                }
            });
            let rises = notes.rises.iter().map(|&rise| f64::from(rise));
            pack.heights.iter_mut().zip(rises).for_each(|(height, rise)| *height += rise);
        }
    }

    /// For each state of a site, the logarithm of the product of its bias and links.
    #[inline(always)]
    fn weigh<S: Simd>(&self, simd: S, site: &Site, states: &[Lanes<u32>], logs: &mut [Lanes<f32>]) {
        if site.links.is_empty() && logs.len() == 2 {
            return;
        }
        for (logs, &bias) in logs.iter_mut().zip(&self.biases[site.states.clone()]) {
            logs.0 = [f32x16::splat(simd, bias).to_array(); 2];
        }
        for link in &self.links[site.links.clone()] {
            let (table, stride) = (self.tables.of(link.factor as usize), link.stride as usize);
            let offsets = lanes::offsets(simd, &self.strides[span(&link.others)], states);
            if link.rows.is_empty() {
                lanes::add_entries(simd, logs, (table, stride), &offsets, FORBIDDEN);
                continue;
            }
            let offsets = [offsets.half(simd, 0), offsets.half(simd, 1)];
            for (state, logs) in logs.iter_mut().enumerate() {
                let [mut first, mut second] = [f32x16::splat(simd, 0.0); 2];
                for &[row] in &self.rows[span(&link.rows)] {
                    let entry =
                        f32x16::splat(simd, table[row as usize + state * stride]).max(FORBIDDEN);
                    first = offsets[0].simd_eq(row).select(entry, first);
                    second = offsets[1].simd_eq(row).select(entry, second);
                }
                logs.add(0, first);
                logs.add(1, second);
            }
        }
    }

    #[inline(always)]
    fn move_binary<S: Simd, const STEERED: bool>(
        &self,
        simd: S,
        site: &Site,
        pack: &mut Pack,
        logs: &[Lanes<f32>],
        notes: &mut Notes,
    ) {
        let (zero, bits) = (f32x16::splat(simd, 0.0), pack.stream.bits());
        let bias = self.biases[site.states.start + 1] - self.biases[site.states.start];
        let mut odds = [f32x16::splat(simd, bias); 2];
        if !site.links.is_empty() {
            for (half, odds) in odds.iter_mut().enumerate() {
                *odds = logs[1].half(simd, half) - logs[0].half(simd, half);
            }
        }
        for pair in &self.pairs[site.pairs.clone()] {
            let states = &pack.states[pair.other as usize];
            let [first, second] =
                [f32x16::splat(simd, pair.odds[0]), f32x16::splat(simd, pair.odds[1])];
            odds[0] += states.half(simd, 0).simd_eq(0).select(first, second);
            odds[1] += states.half(simd, 1).simd_eq(0).select(first, second);
        }
        let (states, sums) =
            (&mut pack.states[site.variable], &mut notes.sums[site.states.clone()]);
        for half in 0..2 {
            let (odds, is_counted) = (odds[half], notes.is_counted.half(simd, half));
            let ratio = lanes::exp2(-(pack.coldness.half(simd, half) * odds).abs());
            let more = f32x16::splat(simd, 1.0) / (ratio + 1.0);
            let (less, is_second) = (ratio * more, odds.simd_gt(0.0));
            let chance = is_second.select(more, less);
            sums[0].add(half, is_counted * is_second.select(less, more));
            sums[1].add(half, is_counted * chance);
            let uniforms = lanes::uniforms(simd, bits, half);
            let is_set = if STEERED {
                let was_first = states.half(simd, half).simd_eq(0);
                let chance = steering::restless_chance(chance, ratio, is_second, was_first);
                pack.rudders[site.first_rudder].draw_binary(half, chance, uniforms)
            } else {
                uniforms.simd_lt(chance)
            };
            let new = is_set.select(u32x16::splat(simd, 1), u32x16::splat(simd, 0));
            let stays = new.simd_eq(states.half(simd, half));
            notes.rises.add(half, stays.select(zero, is_set.select(odds, -odds)));
            states.0[half] = new.to_array();
        }
    }
}

/// What a sweep records.
struct Notes<'a> {
    is_counted: Lanes<f32>,
    rises: Lanes<f32>,
    sums: &'a mut [Lanes<f32>],
}

#[inline(always)]
fn move_any<S: Simd>(
    simd: S,
    site: &Site,
    pack: &mut Pack,
    [logs, weights]: [&mut [Lanes<f32>]; 2],
    notes: &mut Notes,
) {
    let (states, bits) = (&mut pack.states[site.variable], pack.stream.bits());
    for half in 0..2 {
        let (_, total) = lanes::weigh(logs, half, pack.coldness.half(simd, half), weights);
        let (old, weights) = (states.half(simd, half), &mut weights[..logs.len()]);
        let share = notes.is_counted.half(simd, half) / total;
        for (sums, weights) in notes.sums[site.states.clone()].iter_mut().zip(&*weights) {
            sums.add(half, share * weights.half(simd, half));
        }
        let uniforms = lanes::uniforms(simd, bits, half);
        let new = match pack.rudders.get_mut(site.first_rudder..site.first_rudder + logs.len()) {
            Some(rudders) => {
                steering::turn_away(weights, half, total, old);
                steering::draw(weights, half, uniforms, rudders)
            }
            None => lanes::pick(weights, half, uniforms * total),
        };
        let [mut before, mut after] = [f32x16::splat(simd, 0.0); 2];
        for (state, logs) in (0..).zip(&*logs) {
            before = old.simd_eq(state).select(logs.half(simd, half), before);
            after = new.simd_eq(state).select(logs.half(simd, half), after);
        }
        notes.rises.add(half, after - before);
        states.0[half] = new.to_array();
    }
}
