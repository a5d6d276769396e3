//! Learning the values by replaying past logs: approximate policy iteration.

use std::sync::Arc;

use forehedge_adp::aggregation::{Cell, blend};
use forehedge_adp::stepsize::Stepsize;
use forehedge_runtime::{Result, Stop};

use super::dispatcher::{Dispatcher, Rule};
use super::log::Log;
use super::lookahead::{Lookahead, knob};
use super::terms::{Party, Side};
use super::values::Values;

const LEVELS: usize = 4;

pub fn learn(logs: &[&Log], mut rule: Lookahead, replays: u64, seed: u64, stop: &Stop) -> Result<Vec<f64>> {
    let [slices, rows, cols] = rule.values.shape;
    let shifts = [0, 1, 2, 30];
    let index = |level: usize, slice: usize, row: usize, col: usize| ((level * slices + slice) * rows + (row >> shifts[level])) * cols + (col >> shifts[level]);
    let mut cells = vec![Cell::default(); LEVELS * slices * rows * cols];
    let mut sums = vec![(0.0, 0.0); cells.len()];
    let (use_blend, fade, prior, td, along) = (knob("BLEND", 0.0), knob("FADE", 0.8), knob("PRIOR", 20.0), knob("TD", 1.0), knob("ALONG", 1.0));
    let stepsize = if use_blend == 1.0 { Stepsize::Harmonic(knob("A", 2.0)) } else { Stepsize::Bakf(knob("A", 0.05)) };
    rule.trust = knob("LTRUST", 1.0);
    for replay in 0..replays {
        sums.iter_mut().for_each(|sum| *sum = (sum.0 * fade, sum.1 * fade));
        for log in logs {
            let values = &*rule.values;
            let mut made = Vec::new();
            log.play(Dispatcher::new(Rule::Lookahead(rule.clone()), log.terms), (seed, replay), stop, |each| made.push(*each))?;
            let end = log.parties[0].iter().map(|request| request.until).fold(f64::MIN, f64::max);
            let mut next = vec![(f64::INFINITY, 0.0); log.parties[1].len()];
            let mut spell = |worker: &Party, (matched, worth): (f64, f64)| {
                let [row, col] = values.cell_of(&worker.place);
                let mut time = rule.batch_from(worker.time);
                let first = worth * values.discount(matched - time);
                let start = time;
                while time <= matched.min(end) && time < worker.until {
                    let slice = (values.slices_to(time) as usize).min(slices - 1);
                    let observed = worth * values.discount(matched - time);
                    for level in 0..LEVELS {
                        let at = index(level, slice, row, col);
                        if use_blend > 0.0 { cells[at].observe(observed, stepsize); }
                        sums[at] = (sums[at].0 + observed, sums[at].1 + 1.0);
                    }
                    time += rule.interval * along;
                }
                td * first + (1.0 - td) * values.at(&worker.place, start)
            };
            for each in made.iter().rev() {
                let later = each.back.map_or(0.0, |back| values.discount(rule.batch_from(back.time) - each.time) * spell(&back, next[each.worker as usize]));
                next[each.worker as usize] = (each.time, each.revenue + later);
            }
            log.each_arrival((seed, replay), stop, |side, party| {
                if side == Side::Worker {
                    spell(party, next[party.id as usize]);
                }
                Ok(())
            })?;
        }
        let mut table = Vec::new();
        for slice in 0..slices { for row in 0..rows { for col in 0..cols {
            let at = |level| index(level, slice, row, col);
            table.push(if use_blend > 0.0 { blend((0..LEVELS).map(|level| &cells[at(level)])).unwrap_or(0.0) } else {
                let top = sums[at(LEVELS - 1)];
                (0..LEVELS - 1).rev().fold(top.0 / top.1.max(1e-9), |coarse, level| (sums[at(level)].0 + prior * coarse) / (sums[at(level)].1 + prior))
            });
        }}}
        rule.values = Arc::new(Values { table, ..(*rule.values).clone() });
    }
    Ok(rule.values.table.clone())
}
