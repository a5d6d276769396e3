//! Choosing which axes of a join are lanes, terms, rows and loops.

use forehedge_runtime::simd::LANES;

use super::tile::{Packing, SIDE, Tile, Writing};
use super::{Axis, LEFT, OUT, RIGHT, all_offsets, row_count};

/// A smaller join is computed in less time than a choice of lanes would take.
const SCALAR_ROWS: usize = 96;
/// Entries of one input that a tile should keep in the first-level cache.
const SLAB: usize = 2048;
/// And in the second-level cache.
const LARGE_SLAB: usize = 16 * SLAB;
const MAX_ROWS: usize = 128;

/// Axes, by their place in the list.
type Set = u64;

/// The tile, and the loops around it, outermost first.
pub fn choose(axes: &[Axis], extents: [usize; 3], maximize: bool) -> (Tile, Vec<Axis>) {
    if row_count(axes) <= SCALAR_ROWS {
        let kept = axes.iter().filter(|axis| !axis.is_summed());
        let summed = axes.iter().filter(|axis| axis.is_summed());
        let tile = Tile {
            maximize,
            lanes: 1,
            swapped: false,
            second_is_repeated: false,
            packing: [None, None],
            rows: all_offsets(kept.map(|axis| (axis.size, axis.strides))),
            block: Default::default(),
            terms: all_offsets(summed.map(|it| (it.size, [it.strides[LEFT], it.strides[RIGHT]]))),
            writing: Writing::SideBySide,
        };
        return (tile, Vec::new());
    }
    let join = Join::new(axes, extents);
    let mut best = join.split(0, OUT);
    let mut tried = Vec::with_capacity(16);
    for leader in [join.larger, OUT, 1 - join.larger] {
        for lanes in join.candidates(leader) {
            if join.size(lanes) >= LANES && !tried.contains(&(lanes, leader)) {
                tried.push((lanes, leader));
                let split = join.split(lanes, leader);
                if split.cost < best.cost {
                    best = split;
                }
            }
        }
        // Looking further would take longer than it could save.
        if best.cost < 1500.0 {
            break;
        }
    }
    (join.tile(&best, maximize), join.loops(&best))
}

struct Join<'a> {
    axes: &'a [Axis],
    extents: [usize; 3],
    has: [Set; 3],
    /// For each table, its axes from the innermost outwards.
    outwards: [Vec<usize>; 3],
    larger: usize,
    largest: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    SideBySide,
    Repeated,
    Scattered,
}

struct Split {
    /// The lanes follow the layout of this table.
    leader: usize,
    lanes: Set,
    terms: Set,
    rows: Set,
    access: [Access; 3],
    /// In processor cycles, roughly.
    cost: f64,
}

fn members(mut set: Set) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

impl<'a> Join<'a> {
    fn new(axes: &'a [Axis], extents: [usize; 3]) -> Self {
        let outwards = [LEFT, RIGHT, OUT].map(|table| {
            let mut own: Vec<usize> =
                (0..axes.len()).filter(|&a| axes[a].strides[table] > 0).collect();
            own.sort_unstable_by_key(|&axis| axes[axis].strides[table]);
            own
        });
        let has = outwards.each_ref().map(|own| own.iter().map(|axis| 1 << axis).sum());
        let larger = if extents[LEFT] >= extents[RIGHT] { LEFT } else { RIGHT };
        let largest = if extents[OUT] > 4 * extents[larger] { OUT } else { larger };
        Self { axes, extents, has, outwards, larger, largest }
    }

    fn size(&self, set: Set) -> usize {
        members(set).map(|axis| self.axes[axis].size).product()
    }

    /// The axes of `set` that `table` has, innermost first.
    fn within(&self, table: usize, set: Set) -> impl Iterator<Item = usize> + Clone {
        self.outwards[table].iter().copied().filter(move |axis| set >> axis & 1 == 1)
    }

    /// The first of `axes` that together have `size` states, or all of them.
    fn take(&self, axes: impl Iterator<Item = usize>, size: usize) -> Set {
        let mut so_far = 1;
        let needed = |&axis: &usize| {
            let short = so_far < size;
            so_far *= self.axes[axis].size;
            short
        };
        axes.take_while(needed).map(|axis| 1 << axis).sum()
    }

    /// Sets of lanes worth trying, in the layout of `leader`.
    fn candidates(&self, leader: usize) -> [Set; 4] {
        let inner = self.within(leader, Set::MAX);
        let role = |axis: usize| self.has.map(|has| has >> axis & 1);
        let innermost_role = inner.clone().next().map(role);
        let smaller = self.has[1 - self.larger];
        [
            self.take(inner.clone().take_while(|&axis| Some(role(axis)) == innermost_role), 64),
            self.take(inner.clone(), 32),
            self.take(inner, LANES),
            self.take(self.within(leader, self.has[OUT] & !smaller), 32),
        ]
    }

    fn access(&self, table: usize, lanes: Set, leader: usize) -> Access {
        let mut next = 1;
        let follows = |axis: usize| {
            let stride = next;
            next *= self.axes[axis].size;
            self.axes[axis].strides[table] == stride
        };
        if self.within(leader, lanes).all(follows) {
            Access::SideBySide
        } else if self.has[table] & lanes == 0 {
            Access::Repeated
        } else {
            Access::Scattered
        }
    }

    fn split(&self, lanes: Set, leader: usize) -> Split {
        let width = self.size(lanes);
        let access = [LEFT, RIGHT, OUT].map(|table| self.access(table, lanes, leader));
        let (larger, smaller) = (self.larger, 1 - self.larger);
        let summed = !self.has[OUT] & !lanes;
        let summed =
            self.within(larger, summed).chain(self.within(smaller, summed & !self.has[larger]));
        let terms = self.take(summed, (SLAB / width).clamp(2, 256));

        let rows = self.rows(self.has[OUT] & !lanes, terms, width, access);
        let mut split = Split { leader, lanes, terms, rows, access, cost: 0.0 };
        split.cost = self.cost(&split);
        split
    }

    /// First the axes that use up cache lines, then those along which each input is reused.
    fn rows(&self, kept: Set, terms: Set, width: usize, access: [Access; 3]) -> Set {
        let (larger, smaller) = (self.larger, 1 - self.larger);
        // A table that is far smaller than the largest costs little however it is gone through.
        let matters = |&table: &usize| 32 * self.extents[table] > self.extents[self.largest];
        let shares_lines = |&axis: &usize| {
            (0..3).filter(matters).any(|table| (1..LANES).contains(&self.axes[axis].strides[table]))
        };
        let own = |table: usize, size| {
            members(self.take(self.within(table, kept & !self.has[1 - table]), size))
        };
        let is_product = self.size(terms) >= SIDE && self.size(kept & !self.has[larger]) >= SIDE;
        let needed = members(kept).filter(shares_lines);
        let needed = needed
            .chain([smaller, larger].into_iter().filter(|_| is_product).flat_map(|t| own(t, SIDE)));
        let reusing = own(smaller, 32).chain(own(larger, if is_product { 16 } else { 1 }));
        let wanted =
            needed.map(|axis| (axis, 2 * LARGE_SLAB)).chain(reusing.map(|axis| (axis, LARGE_SLAB)));
        let filling = self.within(self.largest, kept).map(|axis| (axis, 2 * SLAB));
        let (mut rows, mut count): (Set, usize) = (0, 1);
        let runs = |table: usize| if access[table] == Access::Repeated { 1 } else { width };
        let mut slabs = [LEFT, RIGHT].map(|table| runs(table) * self.size(terms & self.has[table]));
        for (axis, room) in wanted.chain(filling) {
            let size = self.axes[axis].size;
            let grown = [LEFT, RIGHT]
                .map(|t| slabs[t] * if self.has[t] >> axis & 1 == 1 { size } else { 1 });
            let is_filling = room < LARGE_SLAB;
            let is_held = |table: usize| access[table] == Access::Scattered || !is_filling;
            let overflows = |table: usize| is_held(table) && grown[table] > slabs[table].max(room);
            let is_enough = count >= if is_filling { MAX_ROWS } else { 16 * MAX_ROWS };
            if rows >> axis & 1 == 0 && !is_enough && !overflows(LEFT) && !overflows(RIGHT) {
                (rows, count, slabs) = (rows | 1 << axis, count * size, grown);
            }
        }
        rows
    }

    /// The inputs in the order of the tile.
    fn order(&self, split: &Split) -> [usize; 2] {
        let (larger, smaller) = (self.larger, 1 - self.larger);
        if split.access[larger] == Access::Repeated { [smaller, larger] } else { [larger, smaller] }
    }

    /// The rows that only the first input has and those that only the second has, if they are
    /// enough to share loads.
    fn block(&self, split: &Split) -> Option<[Set; 2]> {
        let [first, second] = self.order(split);
        let own = [split.rows & !self.has[second], split.rows & !self.has[first]];
        (split.lanes != 0 && self.size(split.terms) >= SIDE && self.size(own[1]) >= SIDE)
            .then_some(own)
    }

    fn cost(&self, split: &Split) -> f64 {
        let count = |set: Set| self.size(set) as f64;
        let all = self.has[LEFT] | self.has[RIGHT];
        let loops = all & !(split.lanes | split.terms | split.rows);
        let (width, runs) = (count(split.lanes), count(all & !split.lanes));
        let (vectors, sums) = ((width / LANES as f64).ceil(), runs / count(split.terms));
        let is_repeated = split.access[self.order(split)[1]] == Access::Repeated;
        let per_run = match self.block(split) {
            Some(_) if is_repeated => 0.4 + vectors,
            Some([firsts, _]) if self.size(firsts) >= SIDE => 1.3 * vectors,
            _ if split.lanes == 0 => 2.5,
            _ => 1.5 + vectors * if is_repeated { 1.5 } else { 2.5 },
        };
        let mut cost = runs * per_run + sums * (6.0 + vectors) + 60.0 * count(loops);
        for table in [LEFT, RIGHT] {
            // The smaller input's loops are outermost, unless it has some that the larger lacks.
            let is_innermost = self.has[table] & loops & !self.has[self.larger] != 0;
            let read = self.has[table] | if is_innermost { loops } else { 0 };
            cost += match split.access[table] {
                Access::Scattered => 2.2 * count(read | split.lanes),
                _ => 0.4 * count(read),
            };
        }
        cost + match split.access[OUT] {
            Access::SideBySide => 0.0,
            Access::Repeated if self.block(split).is_some() && !is_repeated => 4.0 * sums,
            Access::Repeated => sums * (15.0 + width / 4.0),
            Access::Scattered => sums * width * 3.0,
        }
    }

    fn loops(&self, split: &Split) -> Vec<Axis> {
        let outside =
            (self.has[LEFT] | self.has[RIGHT]) & !(split.lanes | split.terms | split.rows);
        let (larger, smaller) = (self.larger, 1 - self.larger);
        let mut loops: Vec<Axis> = members(outside).map(|axis| self.axes[axis]).collect();
        loops.sort_by_key(|Axis { strides, .. }| {
            let forces_packing = strides[smaller] > 0 && split.access[smaller] == Access::Scattered;
            let order =
                (strides[larger] > 0, forces_packing, strides[self.largest], strides[smaller]);
            std::cmp::Reverse(order)
        });
        loops
    }

    fn tile(&self, split: &Split, maximize: bool) -> Tile {
        let width = self.size(split.lanes);
        let order = self.order(split);
        let block = self.block(split).filter(|_| !maximize);
        let rows = block.map_or(split.rows, |[first, second]| split.rows & !first & !second);
        let mut axes = self.axes.to_vec();
        let packing = order.map(|table| self.pack(split, table, &mut axes));
        let strides =
            |axis: usize| [order[0], order[1], OUT].map(|table| axes[axis].strides[table]);
        let outwards = |set: Set| {
            let reusing = self.within(1 - self.larger, set & !self.has[self.larger]);
            reusing.chain(self.within(self.larger, set))
        };
        let term = |axis: usize| (axes[axis].size, [strides(axis)[0], strides(axis)[1]]);
        Tile {
            maximize,
            lanes: width,
            swapped: order[0] == RIGHT,
            second_is_repeated: split.access[order[1]] == Access::Repeated,
            packing,
            rows: all_offsets(outwards(rows).map(|axis| (axes[axis].size, strides(axis)))),
            block: block.map_or_else(Default::default, |own| {
                [0, 1].map(|side| {
                    all_offsets(
                        outwards(own[side])
                            .map(|axis| (axes[axis].size, [strides(axis)[side], strides(axis)[2]])),
                    )
                })
            }),
            terms: all_offsets(outwards(split.terms).map(term)),
            writing: self.writing(split),
        }
    }

    /// How to gather `table`, if it must be. Its strides in `axes` become those of the buffer.
    fn pack(&self, split: &Split, table: usize, axes: &mut [Axis]) -> Option<Packing> {
        let width = self.size(split.lanes);
        // Terms that lie a large power of two apart evict each other from the cache.
        let is_reused = self.size(split.rows & !self.has[table]) >= 4;
        let is_spread =
            self.within(table, split.terms).filter(|&a| axes[a].strides[table].is_multiple_of(128));
        let is_spread = is_spread.map(|axis| axes[axis].size).product::<usize>() >= 8;
        let slab = width * self.size((split.rows | split.terms) & self.has[table]);
        let along = |axis: usize| (self.axes[axis].size, [self.axes[axis].strides[table]]);
        let lanes = match split.access[table] {
            Access::Scattered => all_offsets(self.within(split.leader, split.lanes).map(along)),
            Access::SideBySide if width > 1 && is_reused && is_spread && slab <= LARGE_SLAB => {
                Vec::new()
            }
            _ => return None,
        };
        let packed = self.within(table, split.terms).chain(self.within(table, split.rows));
        let mut stride = width;
        for axis in packed.clone() {
            axes[axis].strides[table] = stride;
            stride *= axes[axis].size;
        }
        Some(Packing { starts: all_offsets(packed.map(along)), lanes })
    }

    fn writing(&self, split: &Split) -> Writing {
        match split.access[OUT] {
            Access::SideBySide => Writing::SideBySide,
            Access::Repeated => Writing::Total,
            Access::Scattered => {
                let (mut kept, mut summed, mut lane) = (Vec::new(), Vec::new(), 1);
                for axis in self.within(split.leader, split.lanes).map(|axis| self.axes[axis]) {
                    match axis.strides[OUT] {
                        0 => summed.push((axis.size, [lane])),
                        stride => kept.push((axis.size, [lane, stride])),
                    }
                    lane *= axis.size;
                }
                let (entries, members) =
                    (all_offsets(kept.into_iter()), all_offsets(summed.into_iter()));
                Writing::Scattered { entries, members }
            }
        }
    }
}
