//! Keeping tables within the range of `f64`, at no cost to the kernel.
//!
//! Each table carries bounds on its entries, which follow from those of its inputs. Only when the
//! bounds of a result would not fit are the inputs scanned and shifted by a power of two. If even
//! that is not enough, the result gives up a few bits of each mantissa for a longer exponent, and
//! a slower routine computes it. So no product ever underflows, and a zero is always a true zero.

use forehedge_runtime::Result;
use forehedge_runtime::simd::{self, dispatch};

use crate::kernel::{Axis, LEFT, OUT, RIGHT, all_offsets, offsets_at, row_count};
use crate::number::{Range, Wide, shifted};
use crate::watch::Watch;

const MANTISSA: u32 = 52;
const BIAS: i64 = 1023;
/// The exponent of zero: below any other, even when two are added.
const NOTHING: i64 = i64::MIN / 8;
/// Entries that the slower routine works on at a time.
const BLOCK: usize = 256;

/// What the stored entries of a table stand for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scale {
    /// All entries are to be multiplied by two to this power.
    pub exponent: i64,
    pub range: Range,
    /// Bits that the exponent of each entry has taken from its mantissa. With none, it is an `f64`.
    borrowed: u32,
}

impl Scale {
    pub fn plain(range: Range) -> Self {
        Self { range, ..Self::default() }
    }

    /// A scale that can store any entry within `range` × 2^`exponent`.
    fn holding(range: Range, exponent: i64) -> Self {
        let fits = range.lowered(range.middle()).fits();
        let bits = if fits { range.middle() } else { range.low };
        let fields = (range.high - range.low + BIAS + 2) as u64;
        let borrowed = if fits { 0 } else { fields.next_power_of_two().ilog2() - 11 };
        Self { exponent: exponent + bits, range: range.lowered(bits), borrowed }
    }

    pub fn is_plain(&self) -> bool {
        self.borrowed == 0
    }

    /// A mantissa below two, and an exponent that leaves out the table's own.
    #[inline(always)]
    fn decode(&self, stored: f64) -> (f64, i64) {
        let bits = stored.abs().to_bits();
        let field = (bits >> (MANTISSA - self.borrowed)) as i64;
        let fraction = bits << (12 + self.borrowed) >> 12;
        let mantissa =
            f64::from_bits(1f64.to_bits() | fraction) - if field == 0 { 1.0 } else { 0.0 };
        (mantissa, if bits == 0 { NOTHING } else { field.max(1) - BIAS })
    }

    #[inline(always)]
    fn encode(&self, mantissa: f64, exponent: i64) -> f64 {
        let rounded = (mantissa.to_bits() + (1 << self.borrowed >> 1)) >> self.borrowed;
        let bits = rounded.wrapping_add((exponent as u64) << (MANTISSA - self.borrowed));
        if mantissa == 0.0 { 0.0 } else { f64::from_bits(bits) }
    }

    pub fn value(&self, stored: f64) -> Wide {
        let (mantissa, exponent) = if self.is_plain() { (stored, 0) } else { self.decode(stored) };
        Wide::new(mantissa, exponent + self.exponent)
    }

    pub fn largest(&self, entries: &[f64]) -> Wide {
        self.value(f64::from_bits(
            entries.iter().map(|entry| entry.abs().to_bits()).max().unwrap_or(0),
        ))
    }

    /// The scale of sums of `terms` products, if the kernel can compute them as they are stored.
    #[inline]
    pub fn of_sums(&self, other: &Self, terms: usize) -> Option<Self> {
        let range = self.range.of_sums(other.range, terms);
        let exponent = self.exponent + other.exponent;
        let fits = range.fits() && self.is_plain() && other.is_plain();
        fits.then_some(Self { exponent, range, borrowed: 0 })
    }

    /// Makes the bounds tight and, if the entries fit in an `f64`, puts them on both sides of one.
    pub fn center(&mut self, entries: &mut [f64]) {
        self.range = Range::by_exponent(entries, |stored| {
            let (mantissa, exponent) = self.decode(stored);
            exponent + i64::from(libm::frexp(mantissa).1)
        });
        let (old, new) = (*self, Self::holding(self.range, self.exponent));
        let bits = old.exponent - new.exponent;
        if !new.is_plain() || old.is_plain() && bits.abs() <= 8 {
            return;
        }
        *self = new;
        if old.is_plain() && old.range.fits() {
            let factor = shifted(1.0, bits);
            dispatch!(simd::level(), _ => entries.iter_mut().for_each(|entry| *entry *= factor));
        } else {
            dispatch!(simd::level(), _ => for entry in entries {
                let (mantissa, exponent) = old.decode(*entry);
                *entry = new.encode(mantissa, exponent + bits);
            });
        }
    }
}

/// What the kernel computes, for any range of entries and about ten times more slowly.
pub fn contract_widely(
    axes: impl Iterator<Item = Axis>,
    inputs: [(&[f64], Scale); 2],
    out: &mut [f64],
    maximize: bool,
    watch: &Watch,
) -> Result<Scale> {
    let (mut summed, mut kept): (Vec<Axis>, Vec<Axis>) = axes.partition(Axis::is_summed);
    let [(_, left), (_, right)] = inputs;
    let range = left.range.of_sums(right.range, row_count(&summed));
    let scale = Scale::holding(range, left.exponent + right.exponent);
    let bits = left.exponent + right.exponent - scale.exponent;

    let larger = if inputs[LEFT].0.len() >= inputs[RIGHT].0.len() { LEFT } else { RIGHT };
    kept.sort_by_key(|axis| std::cmp::Reverse(axis.strides[OUT]));
    summed.sort_by_key(|axis| std::cmp::Reverse(axis.strides[larger]));
    let lanes_are_summed = row_count(&kept) < BLOCK.min(row_count(&summed));
    let source = if lanes_are_summed { &mut summed } else { &mut kept };
    let mut inner = Vec::new();
    while row_count(&inner) < BLOCK && !source.is_empty() {
        inner.extend(source.pop());
    }
    let lanes = all_offsets(inner.iter().map(|axis| (axis.size, axis.strides)));
    let mut sums = Sums::new(lanes.len());
    for group in 0..row_count(&kept) {
        let start = offsets_at(&kept, group);
        sums.mantissas.fill(0.0);
        sums.exponents.fill(2 * NOTHING);
        for term in 0..row_count(&summed) {
            let offsets = offsets_at(&summed, term);
            for side in [LEFT, RIGHT] {
                let entries = &inputs[side].0[start[side] + offsets[side]..];
                sums.operands[side]
                    .iter_mut()
                    .zip(&lanes)
                    .for_each(|(x, at)| *x = entries[at[side] as usize]);
            }
            dispatch!(simd::level(), _ => sums.add([left, right], maximize));
            if (group + term) % 64 == 63 {
                watch.check()?;
            }
        }
        let results = sums.mantissas.iter().copied().zip(sums.exponents.iter().copied());
        if lanes_are_summed {
            let combine = |a: Wide, b: Wide| if maximize { a.max(b) } else { a + b };
            let (mantissa, exponent) =
                results.map(|(m, e)| Wide::new(m, e)).fold(Wide::ZERO, combine).parts();
            out[start[OUT]] = scale.encode(mantissa, exponent + bits);
        } else {
            let entries = out[start[OUT]..].iter_mut().zip(results);
            entries.for_each(|(entry, (mantissa, exponent))| {
                *entry = scale.encode(mantissa, exponent + bits)
            });
        }
    }
    Ok(scale)
}

/// Running sums, each with an exponent of its own.
struct Sums {
    operands: [Vec<f64>; 2],
    mantissas: Vec<f64>,
    exponents: Vec<i64>,
}

impl Sums {
    fn new(lanes: usize) -> Self {
        let zeros = vec![0.0; lanes];
        Self {
            operands: [zeros.clone(), zeros.clone()],
            mantissas: zeros,
            exponents: vec![0; lanes],
        }
    }

    #[inline(always)]
    fn add(&mut self, [left, right]: [Scale; 2], maximize: bool) {
        // A term this far below another is lost in their sum anyway.
        let power = |bits: i64| f64::from_bits(((bits.max(-500) + BIAS) as u64) << MANTISSA);
        let operands = self.operands[LEFT].iter().zip(&self.operands[RIGHT]);
        for ((&a, &b), (sum, top)) in
            operands.zip(self.mantissas.iter_mut().zip(&mut self.exponents))
        {
            let ((a, a_exponent), (b, b_exponent)) = (left.decode(a), right.decode(b));
            let exponent = a_exponent + b_exponent;
            let higher = exponent.max(*top);
            let (old, new) = (*sum * power(*top - higher), a * b * power(exponent - higher));
            (*sum, *top) = (
                if !maximize {
                    old + new
                } else if old > new {
                    old
                } else {
                    new
                },
                higher,
            );
        }
    }
}
