//! One block of memory for a whole run, laid out in advance, so that its size is known in advance.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use forehedge_runtime::simd::LANES;
use forehedge_runtime::{Error, Result, memory};
use memmap2::MmapMut;

use super::{Graph, Operator};
use crate::plan::task::Keep;

/// Smaller tables get a place of their own: all together they are no larger than the network.
const SHARED_FROM: usize = 2 * LANES;
const HUGE_PAGE: usize = 2 << 20;

/// Gives each table a start, such that tables which are needed at the same time do not overlap.
pub fn lay_out(graph: &mut Graph, keep: Keep) {
    const FOREVER: usize = usize::MAX;
    let mut last_read = vec![0; graph.tables.len()];
    for (step, operator) in graph.operators.iter().enumerate() {
        let is_kept = keep == Keep::Everything || keep == Keep::Forward && operator.is_forward;
        last_read[operator.output] = if is_kept { FOREVER } else { step };
        for input in operator.inputs {
            let is_read_again = graph.tables[operator.output].varies && !graph.tables[input].varies;
            last_read[input] = last_read[input].max(if is_read_again { FOREVER } else { step });
        }
    }
    graph.outputs.iter().chain([&graph.root]).for_each(|&table| last_read[table] = FOREVER);

    let mut is_shared = vec![false; graph.tables.len()];
    let mut space = Space::default();
    for (step, operator) in graph.operators.iter().enumerate() {
        let output = &mut graph.tables[operator.output];
        if output.len >= SHARED_FROM {
            output.start = space.take(output.len.next_multiple_of(LANES));
            is_shared[operator.output] = true;
        }
        for input in operator.inputs {
            if is_shared[input] && last_read[input] == step {
                let input = &graph.tables[input];
                space.give_back(input.start, input.len.next_multiple_of(LANES));
            }
        }
    }
    let mut end = space.end;
    for (table, _) in graph.tables.iter_mut().zip(is_shared).filter(|(_, is_shared)| !is_shared) {
        table.start = if table.len < LANES { end } else { end.next_multiple_of(LANES) };
        end = table.start + table.len;
    }
    (graph.working_entries, graph.arena_entries) = (space.end, end);
}

#[derive(Default)]
struct Space {
    /// Start and length, in order of start. No two touch.
    gaps: Vec<(usize, usize)>,
    end: usize,
}

impl Space {
    fn take(&mut self, len: usize) -> usize {
        let fitting = self.gaps.iter_mut().enumerate().filter(|(_, gap)| gap.1 >= len);
        if let Some((place, gap)) = fitting.min_by_key(|(_, gap)| gap.1) {
            let start = gap.0;
            *gap = (start + len, gap.1 - len);
            if gap.1 == 0 {
                self.gaps.remove(place);
            }
            return start;
        }
        let start = self.gaps.pop_if(|gap| gap.0 + gap.1 == self.end).map_or(self.end, |gap| gap.0);
        self.end = start + len;
        start
    }

    fn give_back(&mut self, start: usize, mut len: usize) {
        let place = self.gaps.partition_point(|gap| gap.0 < start);
        if self.gaps.get(place).is_some_and(|next| next.0 == start + len) {
            len += self.gaps.remove(place).1;
        }
        match place.checked_sub(1).map(|before| &mut self.gaps[before]) {
            Some(before) if before.0 + before.1 == start => before.1 += len,
            _ => self.gaps.insert(place, (start, len)),
        }
    }
}

/// The last map, since the system takes longer to clear one than a query takes to fill it.
static SPARE: Mutex<Option<MmapMut>> = Mutex::new(None);
const MOST_SPARE: usize = 64 << 20;

/// Entries that start on a cache line, and hold anything at first.
pub enum Arena {
    Heap {
        entries: Vec<f64>,
        padding: usize,
    },
    /// Huge pages make first use several times faster, where the system has them.
    Mapped(Option<MmapMut>),
}

impl Arena {
    pub fn new(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<f64>());
        if bytes < HUGE_PAGE / 4 {
            let entries = memory::filled(0.0, len + LANES)?;
            let padding = entries.as_ptr().align_offset(size_of::<[f64; LANES]>());
            return Ok(Self::Heap { entries, padding });
        }
        let spare = SPARE.try_lock().ok().and_then(|mut spare| spare.take());
        if let Some(map) = spare.filter(|map| map.len() >= bytes) {
            return Ok(Self::Mapped(Some(map)));
        }
        let map = MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE)).map_err(|_| {
            let gigabytes = bytes as f64 / 1e9;
            Error::Limit(format!("could not allocate {gigabytes:.2} GB; set a lower memory_limit"))
        })?;
        #[cfg(target_os = "linux")]
        drop(map.advise(memmap2::Advice::HugePage));
        Ok(Self::Mapped(Some(map)))
    }

    /// The two inputs of an operator, and its output.
    #[inline(always)]
    pub fn tables_of(&mut self, graph: &Graph, operator: &Operator) -> [&mut [f64]; 3] {
        let ([left, right], span) = (operator.inputs, |table: usize| graph.tables[table].span());
        let spans = [span(left), span(right), span(operator.output)];
        self.get_disjoint_mut(spans).expect("laid out apart")
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        if let Self::Mapped(map) = self
            && let Ok(mut spare) = SPARE.try_lock()
        {
            *spare = map.take_if(|map| map.len() <= MOST_SPARE);
        }
    }
}

impl Deref for Arena {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match self {
            Self::Heap { entries, padding } => &entries[*padding..],
            // SAFETY: any bits are a valid f64.
            Self::Mapped(map) => unsafe { map.as_deref().unwrap_or_default().align_to().1 },
        }
    }
}

impl DerefMut for Arena {
    fn deref_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Heap { entries, padding } => &mut entries[*padding..],
            // SAFETY: any bits are a valid f64, and the reverse.
            Self::Mapped(map) => unsafe { map.as_deref_mut().unwrap_or_default().align_to_mut().1 },
        }
    }
}
