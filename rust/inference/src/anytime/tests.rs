//! Each sampler and the cap, alone, against a sum over all assignments.

use forehedge_runtime::Stop;
use forehedge_runtime::random::Stream;

use super::blocks::Blocks;
use super::chains::Chains;
use super::lanes::{HALF, Lanes, LogTables, f32x16, u32x16};
use super::loopy::Loopy;
use super::minibuckets::Elimination;
use super::opinion::distance;
use super::particles::Particles;
use super::scheme::{Ranking, Scheme};
use super::sites::Sites;
use super::steering::turn_away;
use crate::model::{Factor, Model, entries};
use crate::number::Wide;
use crate::watch::Watch;
use forehedge_runtime::simd::{self, SimdBase, dispatch};

static STOP: Stop = Stop::new();

fn watch() -> Watch<'static> {
    Watch::new(&STOP, Some(1)).unwrap()
}

/// Entries are e to the power of `spread` normal draws, or zero. The first assignment is possible.
fn random_model(key: u64, spread: f64, zeros: f64) -> Model {
    let mut stream = Stream::from_key(key);
    let sizes: Vec<usize> = (0..8).map(|_| [1, 2, 2, 2, 2, 3, 5][stream.below(7)]).collect();
    let mut free: Vec<usize> = (0..8).filter(|&variable| sizes[variable] > 1).collect();
    let factor = |_| {
        stream.shuffle(&mut free);
        let scope = free[..(1 + stream.below(3)).min(free.len())].to_vec();
        let entry = |at| {
            f64::from(at == 0 || stream.uniform() >= zeros) * libm::exp(spread * stream.normal())
        };
        Factor::new(scope.clone(), (0..entries(&scope, &sizes)).map(entry).collect())
    };
    Model { factors: (0..14).map(factor).collect(), sizes, ancestral_order: None }
}

/// The total and the marginals, with the `held` variables in their first states.
fn enumerate(model: &Model, held: &[usize]) -> (Wide, Vec<f64>) {
    let variables: Vec<usize> = (0..model.sizes.len()).collect();
    let starts = super::starts(&variables, &model.sizes);
    let (mut total, mut sums) = (Wide::ZERO, vec![Wide::ZERO; starts[variables.len()]]);
    for mut rest in 0..entries(&variables, &model.sizes) {
        let mut states = Vec::new();
        for size in &model.sizes {
            states.push((rest % size) as u32);
            rest /= size;
        }
        if held.iter().all(|&variable| states[variable] == 0) {
            let entries =
                model.factors.iter().map(|it| it.values[it.position(&model.sizes, &states)]);
            let weight = entries.fold(Wide::ONE, |product, entry| product * entry);
            total = total + weight;
            for (start, &state) in starts.iter().zip(&states) {
                sums[start + state as usize] = sums[start + state as usize] + weight;
            }
        }
    }
    (total, sums.iter().map(|sum| sum.share_of(total)).collect())
}

fn scheme(model: &Model, held: &[usize], bytes: usize) -> Scheme {
    let ranking = Ranking::new(model, held, &watch()).unwrap();
    Scheme::within(model, &ranking, 1e9, bytes, &watch()).unwrap()
}

#[test]
fn the_cap_is_never_too_low_and_is_tight_without_splits() {
    let mut gains = 0;
    for key in 0..300 {
        let model =
            random_model(key, [1.0, 5.0, 150.0][key as usize % 3], [0.0, 0.2][key as usize % 2]);
        let (held, tables) = (&[0, 1][..key as usize % 5 / 2], LogTables::new(&model));
        let total = enumerate(&model, held).0.ln();
        let cap = |bytes: usize, refinements: usize| {
            let scheme = scheme(&model, held, bytes);
            Elimination::new((&model, &tables), &scheme, &[0; 8], refinements, &watch())
                .unwrap()
                .cap()
                .ln()
        };
        let [whole, first, refined] = [cap(1 << 30, 0), cap(1, 0), cap(1, 2)];
        assert!(total <= whole.min(first).min(refined), "{key}");
        assert!(whole < total + 0.05, "{key}");
        gains += usize::from(refined < first - 0.01);
    }
    assert!(gains > 100, "{gains}");
}

#[test]
fn particles_find_the_marginals_and_the_total_from_a_poor_proposal() {
    for key in 0..30 {
        let model = random_model(key, 1.0, [0.0, 0.15][key as usize % 2]);
        let (sites, scheme) = (Sites::new(&model), scheme(&model, &[], 1));
        let elimination = Elimination::new((&model, &sites.tables), &scheme, &[0; 8], 1, &watch());
        let mut particles =
            Particles::new(&model, &scheme, elimination.unwrap(), Stream::from_key(key));
        particles.resize(&sites, 3e4, 1 << 20);
        (0..8).for_each(|_| assert!(particles.round(&model, &sites, &watch()).is_ok()));
        let opinion = particles.opinion(&Loopy::new(&model).starts).unwrap();
        let (total, marginals) = enumerate(&model, &[]);
        assert!(distance(&opinion.means, &marginals) < 0.03, "{key}");
        assert!((opinion.log_total.unwrap().0 - total.ln()).abs() < 0.1, "{key}");
    }
}

#[test]
fn tempered_chains_find_the_marginals_across_modes() {
    for key in 0..12 {
        let model = random_model(key, 3.0, 0.0);
        let (sites, even, mut stream) =
            (Sites::new(&model), Loopy::new(&model), Stream::from_key(key));
        let mut chains = Chains::new(4, even.starts.clone(), key, |it| even.start(it, &mut stream));
        chains.temper(&model, &sites);
        (0..40).for_each(|_| assert!(chains.round(&model, &sites, &watch()).is_ok()));
        let means = chains.opinion().unwrap().means;
        assert!(distance(&means, &enumerate(&model, &[]).1) < 0.03, "{key}");
    }
}

#[test]
fn steered_chains_have_less_error_than_plain_ones() {
    let mut errors = [0.0; 2];
    for key in 0..10 {
        let model = random_model(key, 0.5, 0.0);
        let (sites, even, mut stream) =
            (Sites::new(&model), Loopy::new(&model), Stream::from_key(key));
        let plain = Chains::new(2, even.starts.clone(), key, |it| even.start(it, &mut stream));
        for (error, mut chains) in errors.iter_mut().zip([plain.clone(), plain.steered(&sites)]) {
            (0..40).for_each(|_| assert!(chains.round(&model, &sites, &watch()).is_ok()));
            *error += distance(&chains.opinion().unwrap().means, &enumerate(&model, &[]).1);
        }
    }
    assert!(errors[1] < 0.8 * errors[0], "{errors:?}");
}

#[test]
fn turning_away_from_a_state_keeps_the_distribution() {
    let mut stream = Stream::from_key(0);
    for size in (2..=HALF).cycle().take(300) {
        let mut weight =
            |_| [1.0, 1.0, 1e-4, 1e-12, 0.0][stream.below(5)] * stream.uniform() as f32;
        let weights: Vec<f32> = (1..size).map(&mut weight).chain([1.0]).collect();
        // Lane `old` moves from that state.
        let mut chances: Vec<_> = weights.iter().map(|&it| Lanes::from_fn(|_| it)).collect();
        dispatch!(simd::level(), simd => {
            let (total, old) = (f32x16::splat(simd, weights.iter().sum()), u32x16::from_fn(simd, |it| it as u32));
            turn_away(&mut chances, 0, total, old);
        });
        for (state, &weight) in weights.iter().enumerate() {
            let arriving: f32 = (0..size).map(|old| weights[old] * chances[state][old]).sum();
            let leaving: f32 = chances.iter().map(|chances| chances[state]).sum();
            assert!((arriving - weight).abs() < 1e-5 && (weight > 0.0 || arriving == 0.0));
            assert!((leaving - 1.0).abs() < 1e-5, "{weights:?}");
        }
    }
}

#[test]
fn blocks_that_are_regions_cover_a_large_model() {
    // Copies of one small model, with far more tables than the least memory has room for.
    let (small, copies) = (random_model(3, 1.0, 0.1), 100);
    let copy = |copy: usize| {
        let moved = move |factor: &Factor| factor.scope.iter().map(|it| it + 8 * copy).collect();
        small.factors.iter().map(move |factor| Factor::new(moved(factor), factor.values.clone()))
    };
    let factors = (0..copies).flat_map(copy).collect();
    let model = Model { sizes: small.sizes.repeat(copies), factors, ancestral_order: None };
    let mut blocks = Blocks::new(&model, &Loopy::new(&model), Blocks::bytes_for(&model), 1);
    (0..400).for_each(|_| assert!(blocks.step(&model, &watch()).is_ok()));
    let means = blocks.tally.opinion().unwrap().means;
    let error = distance(&means, &enumerate(&small, &[]).1.repeat(copies));
    assert!(error < 0.1, "{error}");
}
