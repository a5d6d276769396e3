//! Before buying, every day looks like the last. So a rule comes down to the day on which it buys.

use serde::Deserialize;

use crate::math;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// Buys on day `long` if the prediction reaches the price, and else on day `short`.
    Days { short: f64, long: f64 },
    /// Draws a day t up to the day K that `Days` would use, with weight (1 − 1/price)^(K − t).
    Drawn { short: f64, long: f64 },
    /// The day for each whole number of predicted days. The last serves all beyond it.
    Table(Vec<f64>),
    /// Rents for the predicted days, but at least 1 and at most `latest`, and then buys.
    AtPrediction { latest: f64 },
}

/// A rule at one price.
pub(super) struct Buyer {
    rule: Rule,
    price: f64,
    /// For a drawn day: 1/ln(1 − 1/price), and 1 − (1 − 1/price)^K for the short and the long K.
    stretch: f64,
    masses: [f64; 2],
}

impl Buyer {
    pub fn new(rule: Rule, price: f64) -> Self {
        let rate = libm::log1p(-1.0 / price);
        let masses = match rule {
            Rule::Drawn { short, long } => [short, long].map(|last| -libm::expm1(last * rate)),
            _ => [0.0; 2],
        };
        Self { rule, price, stretch: 1.0 / rate, masses }
    }

    /// The buying day for each prediction. `seed(i)` is the policy's seed for the `i`th.
    #[inline(always)]
    pub fn buying_days(&self, predictions: &[f64], seed: impl Fn(usize) -> u64, days: &mut [f64]) {
        let Self { price, stretch, masses: [short_mass, long_mass], .. } = *self;
        if let Rule::Drawn { .. } = self.rule {
            math::draw_each(days, seed, |mut stream| stream.uniform());
            for (draw, &predicted) in days.iter_mut().zip(predictions) {
                *draw = 1.0 - *draw * if predicted >= price { long_mass } else { short_mass };
            }
            math::to_logarithms(days);
        }
        let pairs = days.iter_mut().zip(predictions);
        match self.rule {
            Rule::Days { short, long } => {
                for (day, &predicted) in pairs {
                    *day = if predicted >= price { long } else { short };
                }
            }
            Rule::Drawn { short, long } => {
                for (day, &predicted) in pairs {
                    let last = if predicted >= price { long } else { short };
                    *day = (last - (*day * stretch).floor()).max(1.0);
                }
            }
            Rule::Table(ref table) => {
                for (day, &predicted) in pairs {
                    *day = table[(predicted as usize).min(table.len() - 1)];
                }
            }
            Rule::AtPrediction { latest } => {
                for (day, &predicted) in pairs {
                    *day = predicted.min(latest).floor().max(1.0) + 1.0;
                }
            }
        }
    }
}

pub fn buying_day(rule: Rule, price: f64, prediction: f64, seed: u64) -> f64 {
    let mut day = [0.0];
    Buyer::new(rule, price).buying_days(&[prediction], |_| seed, &mut day);
    day[0]
}

/// The day to buy, given the probability that at least `price` days are needed.
pub fn confident_day(price: f64, confidence: f64) -> f64 {
    if confidence <= 0.8 {
        return price;
    }
    (price * ((1.0 - confidence) / confidence).sqrt() * (1.0 - 1e-14)).ceil().max(1.0)
}

/// The day from `earliest` to `latest` of least expected cost; the first of them on a tie.
///
/// `days` increase, and a trip of `days[i]` has the weight `weights[i]`. The cost only falls just
/// after a possible trip ends, so those days and the earliest are the only candidates.
pub fn cheapest_day(price: f64, days: &[f64], weights: &[f64], earliest: f64, latest: f64) -> f64 {
    let mut longer: Vec<f64> = vec![0.0; days.len() + 1];
    for at in (0..days.len()).rev() {
        longer[at] = longer[at + 1] + weights[at];
    }
    let later = days.iter().map(|day| day + 1.0).filter(|&day| day > earliest && day <= latest);
    let (mut best, mut least, mut rent, mut ended) = (earliest, f64::INFINITY, 0.0, 0);
    for day in std::iter::once(earliest).chain(later) {
        while ended < days.len() && days[ended] < day {
            rent += days[ended] * weights[ended];
            ended += 1;
        }
        let cost = rent + longer[ended] * (day - 1.0 + price);
        if cost < least * (1.0 - 1e-12) {
            (best, least) = (day, cost);
        }
    }
    best
}
