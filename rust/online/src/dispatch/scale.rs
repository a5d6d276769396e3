//! The size of the values and distances seen so far.

use serde::{Deserialize, Serialize};

use super::terms::{Party, Place, Side};

/// The longest distance weighs this share of a typical revenue, and so only breaks ties.
pub const TIE_BREAK: f64 = 1.0 / (1u64 << 27) as f64;

/// An arrival counts 1/e after some thousands more.
const FADE: f64 = 1.0 - 1.0 / 4096.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Scale {
    /// For requests, then workers: the count, sum, least and greatest of their values above 0.
    values: [[f64; 4]; 2],
    low: Place,
    high: Place,
    /// For requests, then workers.
    widest_reach: [f64; 2],
    /// Requests less workers, of those who came lately.
    #[serde(default)]
    surplus: f64,
}

impl Default for Scale {
    fn default() -> Self {
        let values = [[0.0, 0.0, f64::MAX, 0.0]; 2];
        Self {
            values,
            low: [f64::MAX; 3],
            high: [f64::MIN; 3],
            widest_reach: [0.0; 2],
            surplus: 0.0,
        }
    }
}

impl Scale {
    #[inline(always)]
    pub fn include(&mut self, side: Side, party: &Party) {
        let [count, sum, least, greatest] = &mut self.values[side as usize];
        if party.value > 0.0 {
            (*count, *sum) = (*count + 1.0, *sum + party.value);
            (*least, *greatest) = (lesser(*least, party.value), greater(*greatest, party.value));
        }
        self.surplus = FADE * self.surplus + if side == Side::Request { 1.0 } else { -1.0 };
        for axis in 0..3 {
            self.low[axis] = lesser(self.low[axis], party.place[axis]);
            self.high[axis] = greater(self.high[axis], party.place[axis]);
        }
        self.widest_reach[side as usize] = greater(self.widest_reach[side as usize], party.reach);
    }

    /// The side of which more are likely to be waiting. The pools' sizes would tell, but they count
    /// some who have left, and so differ after a session is loaded.
    pub fn crowded_side(&self) -> Side {
        if self.surplus >= 0.0 { Side::Request } else { Side::Worker }
    }

    /// Whether all of this side who can be matched have the same value, so the nearest is the best.
    pub fn is_even(&self, side: Side) -> bool {
        let [_, _, least, greatest] = self.values[side as usize];
        least >= greatest
    }

    /// What a unit of distance weighs.
    pub fn tie_break(&self) -> f64 {
        let [requests, workers] = self.values.map(|[count, sum, ..]| sum / count.max(1.0));
        let across: f64 = (0..3).map(|axis| self.high[axis] - self.low[axis]).sum();
        let longest = across.min(self.widest_reach[0]).min(self.widest_reach[1]);
        if longest > 0.0 { TIE_BREAK * requests * workers / longest } else { 0.0 }
    }
}

// Unlike `min` and `max`, these spend nothing on NaN.
#[inline(always)]
fn lesser(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}
