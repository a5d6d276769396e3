"""The matching rules against `reference`, decision by decision, and against known answers."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import forehedge as fh
from forehedge._core.online import policy_seed, tie_draws
from forehedge.online import matching
from forehedge.reference import matching as reference

CHECK = [(9, 4), (7, 0), (0, 8), (3, 6), (1, 2.5)]
WEIGHT = st.sampled_from([-1.0, 0.0, 0.0, 1.0, 1.0, 2.0]) | st.floats(0.1, 10)


@st.composite
def instances(draw, least_capacity=0):
    """Weights with many ties, capacities, and one number for each resource."""
    resources = draw(st.sampled_from([1, 2, 3, 5, 9]))
    row = st.lists(WEIGHT, min_size=resources, max_size=resources)
    units = st.lists(st.integers(least_capacity, 3), min_size=resources, max_size=resources)
    return (
        draw(st.lists(row, min_size=1, max_size=7)),
        draw(st.just([1] * resources) | units),
        draw(row),
    )


def live(rule, weights, seed=0, as_dicts=False, **setting):
    session = rule.start(matching.Setting(len(weights[0]), arrivals=len(weights), **setting), seed)
    return [session.offer(dict(enumerate(row)) if as_dicts else row) for row in weights]


@given(instances(), st.booleans())
def test_greedy_and_prices_agree_with_reference(simd_level, instance, as_dicts):
    weights, capacities, prices = instance
    assert live(matching.Greedy(), weights, 0, as_dicts, capacities=capacities) == reference.greedy(
        weights, capacities
    )
    assert live(
        matching.Prices(prices), weights, 0, as_dicts, capacities=capacities
    ) == reference.prices(weights, prices, capacities)


@settings(max_examples=60)
@given(instances(), st.booleans(), st.integers(0, 2**64 - 1))
def test_kesselheim_agrees_with_reference(simd_level, instance, as_dicts, seed):
    weights, capacities, _ = instance
    draws = tie_draws(seed, len(weights), len(capacities))
    expected = reference.kesselheim(weights, draws, int(len(weights) / math.e), capacities)
    assert live(matching.Kesselheim(), weights, seed, as_dicts, capacities=capacities) == expected


@settings(max_examples=60)
@given(instances(), st.data(), st.sampled_from(["weight", "prediction"]), st.booleans())
def test_simulated_three_phase_agrees_with_reference(simd_level, instance, data, prefer, as_sparse):
    weights, capacities, prediction = instance
    count = len(weights)
    skipped, switched = sorted(data.draw(st.integers(0, count)) for _ in range(2))
    margin, seed = data.draw(st.sampled_from([0.0, 0.5, 1.0])), data.draw(st.integers(0, 99))
    rule = matching.ThreePhase(
        observe=skipped / count, switch=switched / count, margin=margin, prefer=prefer
    )
    # Many resources without edges make the simulator store the rows sparsely.
    extra = 300 * as_sparse
    table = sparse.csr_array(np.pad(weights, ((0, 0), (0, extra))))
    problem = matching.Problem(table, prediction + [0] * extra, capacities=capacities + [1] * extra)
    report = fh.simulate(problem, {"rule": rule}, 3, seed=seed, keep=True)

    order, choices, _ = zip(*report.replay("rule", 2).steps, strict=True)
    ordered = [weights[row] for row in order]
    draws = tie_draws(policy_seed(seed, 2), count, len(capacities))
    expected = reference.three_phase(
        ordered, draws, skipped, switched, prediction, margin, capacities, prefer
    )
    assert list(choices) == expected
    assert report["rule"].values[2] == pytest.approx(reference.value(ordered, expected))
    assert report.hindsight.mean == pytest.approx(
        reference.value(weights, reference.optimum(weights, capacities))
    )


@settings(max_examples=40)
@given(instances(least_capacity=1))
def test_hindsight_prices_agree_with_reference(instance):
    weights, capacities, _ = instance
    prices = matching.Problem(weights, capacities=capacities).hindsight_prices()
    assert np.asarray(prices) == pytest.approx(
        reference.hindsight_prices(weights, capacities), abs=1e-9
    )


@pytest.mark.parametrize(
    ("rule", "twin", "total"),
    [
        (matching.Kesselheim(), lambda rows, draws: reference.kesselheim(rows, draws, 1), 1271),
        (
            matching.ThreePhase(observe=0.2, switch=0.6, margin=1),
            lambda rows, draws: reference.three_phase(rows, draws, 1, 3, (9, 8), 1),
            1279,
        ),
    ],
)
def test_totals_over_all_120_orders(rule, twin, total):
    orders = list(itertools.permutations(CHECK))
    problems = [matching.Problem(rows, (9, 8), order="given") for rows in orders]
    report = fh.simulate(problems, {"rule": rule}, 120, seed=1, keep=True)
    assert report.hindsight.mean == 17
    assert report["rule"].values.sum() == total
    assert sum(reference.value(rows, twin(rows, tie_draws(1, 5, 2))) for rows in orders) == total


@pytest.mark.parametrize(("resources", "ratio"), [(1, 0.65), (5, 0.645)])
def test_equal_weights_do_not_starve_kesselheim(resources, ratio):
    report = fh.simulate(
        matching.Problem(np.ones((20, resources))), matching.Kesselheim(), 40_000, seed=1
    )
    assert report["Kesselheim"].ratio == pytest.approx(ratio, abs=0.01)


def test_guarantees_are_tight_on_one_resource():
    weights = np.linspace(1e-9, 2e-9, 100)[:, None]
    weights[0] = 1
    rules = [matching.Kesselheim(0.37), matching.ThreePhase(observe=0.25, switch=0.5, margin=0)]
    report = fh.simulate(matching.Problem(weights, [2.0]), rules, 40_000, seed=2)
    assert report["Kesselheim"].guarantee.robustness == pytest.approx(0.371043, abs=1e-6)
    for score in report.values():
        assert score.ratio == pytest.approx(score.guarantee.robustness, abs=0.008)


def test_three_phase_guarantee_nears_its_limits():
    problem = matching.Problem(np.ones((40_000, 1)), [1.0])
    report = fh.simulate(
        problem,
        {
            "a": matching.ThreePhase(observe=0.25, switch=0.5, margin=0),
            "b": matching.ThreePhase(observe=0.05, switch=0.1, margin=0.2),
        },
        1,
    )
    assert report["a"].guarantee.robustness == pytest.approx(0.173287, abs=1e-4)
    assert report["b"].guarantee.consistency == pytest.approx(9 / 40 * 0.8)


@pytest.mark.parametrize(
    ("options", "premise"),
    [({"order": "given"}, "random order"), ({"capacities": 2}, "capacities")],
)
def test_a_guarantee_says_when_its_premise_fails(options, premise):
    report = fh.simulate(matching.Problem(CHECK, **options), matching.Kesselheim(), 10)
    assert premise in report["Kesselheim"].guarantee.failed_premise
    assert premise in str(report)
    assert report.to_records()[0]["robustness"] is None


def midl(data):
    return matching.Problem.read(data / "assignment/midl_affinity.csv.gz")


@pytest.mark.parametrize(
    ("name", "optimum", "ratios"),
    [
        ("midl", 73.416343, (0.86757, 0.5193, 0.7060, 0.983)),
        ("gmission", 1878.4316, (0.9300, 0.603, 0.725, 0.998)),
    ],
)
def test_ratios_on_real_data(data, gmission, name, optimum, ratios):
    plain = midl(data) if name == "midl" else matching.Problem(gmission)
    rules = [
        matching.Greedy(),
        matching.Kesselheim(),
        matching.ThreePhase(observe=0.25, switch=0.5, margin=0),
        matching.Prices(plain.hindsight_prices()),
    ]
    report = fh.simulate(
        matching.Problem(plain.weights, plain.exact_prediction()), rules, 6000, seed=1
    )
    assert report.hindsight.mean == pytest.approx(optimum, abs=1e-6)
    for score, ratio, within in zip(
        report.values(), ratios, (0.001, 0.004, 0.004, 0.004), strict=True
    ):
        assert score.ratio == pytest.approx(ratio, abs=within)
    assert [score.oracle for score in report.values()] == [False, False, True, True]


def test_greedy_on_midl_in_file_order(data):
    report = fh.simulate(matching.Problem(midl(data).weights, order="given"), matching.Greedy(), 1)
    assert report["Greedy"].ratio == pytest.approx(0.853911, abs=1e-6)


def test_prices_learned_on_half_of_midl_do_no_harm(data):
    for split in range(5):
        old, new = np.split(np.random.default_rng(split).permutation(midl(data).weights), 2)
        report = fh.simulate(
            matching.Problem(new), [matching.Greedy(), matching.Prices.learn(old)], 500, seed=1
        )
        assert report["Prices"].ratio >= report["Greedy"].ratio - 0.005


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_hindsight_with_large_capacities(scale):
    rng = np.random.default_rng(2)
    weights = scale * rng.random((1100, 6)) * (rng.random((1100, 6)) < 0.5)
    capacities = np.array([0, 3, 40, 90, 150, 700])
    problem = matching.Problem(weights, capacities=capacities)
    slots = np.repeat(weights, capacities, axis=1)
    assert problem.optimum().value == pytest.approx(
        fh.assign(slots, maximize=True).total, rel=1e-12
    )
    # Prices support the optimum if the bound that they prove equals it.
    prices = np.asarray(problem.hindsight_prices())
    surpluses = (weights - prices)[:, 1:].max(axis=1).clip(0)
    assert surpluses.sum() + prices @ capacities == pytest.approx(problem.optimum().value, rel=1e-9)
    assert 0 <= prices[0] <= scale


def test_a_problem_can_take_another_prediction():
    weights = np.random.default_rng(3).random((30, 4))
    plain = matching.Problem(weights, [9, 9, 9, 9], capacities=2)
    fh.simulate(plain, matching.ThreePhase(), 5)
    for prediction, noise in [(plain.exact_prediction(), None), (None, 0.2), (None, None)]:
        built = matching.Problem(weights, prediction, capacities=2, noise=noise)
        first, second = (
            fh.simulate(problem, matching.ThreePhase(), 50, seed=1).to_dict()
            for problem in (plain.with_prediction(prediction, noise), built)
        )
        assert first == second
    assert plain.setting.prediction.tolist() == [9, 9, 9, 9]
