//! Run-time choice of the instruction set, so that one wheel serves every machine.
//!
//! A kernel is an `#[inline(always)]` function, generic over [`Simd`], that is entered through
//! `dispatch!(simd::level(), simd => kernel(simd, ...))`. Whatever it calls must be inlined too,
//! or it is compiled without the wider instructions.

use std::ops::{Deref, DerefMut, Range};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use fearless_simd::prelude::*;
pub use fearless_simd::{Level, dispatch, f64x4, f64x8, mask8x64, mask64x8, u8x64, u64x8};

use crate::{Error, Result};

/// Lanes in an [`f64x8`]. Narrower machines split the vector, so results never depend on the level.
pub const LANES: usize = 8;

/// The levels this machine can run, widest first.
static LEVELS: LazyLock<Vec<(&str, Level)>> = LazyLock::new(|| {
    let mut levels = Vec::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    {
        let widest = Level::new();
        levels.extend(widest.as_avx512().map(|token| ("avx512", Level::Avx512(token))));
        levels.extend(widest.as_avx2().map(|token| ("avx2", Level::Avx2(token))));
    }
    levels.push(("baseline", Level::baseline()));
    levels
});

static CHOSEN: AtomicUsize = AtomicUsize::new(0);

/// The level that kernels run at: the widest, unless [`choose`] said otherwise.
#[inline]
pub fn level() -> Level {
    LEVELS[CHOSEN.load(Ordering::Relaxed)].1
}

/// The names of the levels this machine can run, widest first.
pub fn available() -> Vec<&'static str> {
    LEVELS.iter().map(|&(name, _)| name).collect()
}

/// Makes the whole process use the named level, so that tests can reach the narrower ones.
pub fn choose(name: &str) -> Result<()> {
    let index = LEVELS.iter().position(|&(known, _)| known == name).ok_or_else(|| {
        Error::Input(format!("this machine has no SIMD level {name:?}; it has {:?}", available()))
    })?;
    CHOSEN.store(index, Ordering::Relaxed);
    Ok(())
}

/// `len`, rounded up to whole vectors.
#[inline(always)]
pub const fn padded(len: usize) -> usize {
    len.next_multiple_of(LANES)
}

/// Rows of zeros that start on a cache line. A vector that straddles two takes twice as long to
/// store, and a load cannot take it over from that store.
pub struct AlignedRows<const WIDTH: usize> {
    numbers: Vec<f64>,
    used: Range<usize>,
}

impl<const WIDTH: usize> AlignedRows<WIDTH> {
    pub fn new(len: usize) -> Self {
        let numbers = vec![0.0; len * WIDTH + LANES];
        let start = numbers.as_ptr().align_offset(64).min(LANES);
        Self { numbers, used: start..start + len * WIDTH }
    }
}

impl<const WIDTH: usize> Deref for AlignedRows<WIDTH> {
    type Target = [[f64; WIDTH]];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        self.numbers[self.used.clone()].as_chunks().0
    }
}

impl<const WIDTH: usize> DerefMut for AlignedRows<WIDTH> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.numbers[self.used.clone()].as_chunks_mut().0
    }
}
