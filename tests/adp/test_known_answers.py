"""Published and independently computed values, and what the defaults reach."""

import numpy as np
import pytest

import forehedge as fh
from adp import twins
from forehedge import adp
from forehedge._core.adp import Cells
from forehedge.adp.applications.blood import TYPES, add_decisions, stock_bank
from forehedge.adp.processes.regression import least_squares_step


def test_the_weather_tree():
    def hold(rain, cloud, sun):
        return adp.Chance({"rain": (rain, -2000), "cloud": (cloud, 1000), "sun": (sun, 5000)})

    assert adp.Choice({"hold": hold(0.2, 0.3, 0.5), "cancel": -200}).value == pytest.approx(2400)
    report = adp.examples.weather()
    assert report.informed.value == pytest.approx(2770)
    assert report.uninformed.value == pytest.approx(2650)
    assert report.value == pytest.approx(120)
    assert report.prior == pytest.approx({"rain": 0.17, "cloud": 0.29, "sun": 0.54})
    responses = report.informed.branches.values()
    assert [choice.best for choice in responses] == ["cancel", "hold", "hold"]
    assert [it.branches["hold"].value for it in responses] == pytest.approx([-1400, 2300, 3500])


def test_the_kalman_stepsize():
    observations = [10, 12, 11, 15, 14]
    estimates = np.array([0, *adp.BAKF(0.05).smooth(observations)])
    steps = np.diff(estimates) / (observations - estimates[:-1])
    assert steps == pytest.approx([1, 0.8425, 0.6477, 0.6504, 0.5862], abs=5e-5)
    assert estimates[-1] == pytest.approx(13.87, abs=5e-5)


@pytest.mark.parametrize(
    ("rule", "flat", "rising"),
    [
        (adp.Constant(0.1), 0.055, 0.058),
        (adp.Harmonic(1), 0.006, 5.99),
        (adp.Harmonic(20), 0.055, 0.062),
        (adp.Polynomial(0.7), 0.015, 0.172),
        (adp.McClain(0.1), 0.055, 0.058),
        (adp.Kesten(10), 0.055, 0.058),
        (adp.BAKF(0.05), 0.038, 0.054),
    ],
    ids=str,
)
def test_the_errors_of_stepsizes(rule, flat, rising):
    noise = np.random.default_rng(0).normal(size=(300, 200))
    for truth, known in (
        (np.full(200, 10), flat),
        (10 * -np.expm1(-np.arange(1, 201) / 50), rising),
    ):
        errors = np.array([rule.smooth(truth + run) for run in noise]) - truth
        assert (errors[:, 150:] ** 2).mean() == pytest.approx(known, rel=0.2)


@pytest.mark.parametrize(("observations", "known"), [(100, 6.1), (500, 2.77), (2000, 0.75)])
def test_the_errors_of_aggregation(observations, known):
    rng, states = np.random.default_rng(1), np.arange(64)
    truth, errors = 10 * np.sin(states / 10), []
    rows = np.stack([states, 64 + states // 8, 72 + 0 * states], axis=1).astype(np.uintp)
    for _ in range(40):
        cells = Cells(("Harmonic", 1), 0.0, np.empty(0))
        for state in rng.integers(64, size=observations):
            cells.observe(rows[state].tolist(), truth[state] + 5 * rng.normal())
        errors.append(cells.estimates(rows)[0] - truth)
    assert np.square(errors).mean() == pytest.approx(known, rel=0.15)


@pytest.mark.parametrize("forgetting", [1, 0.9])
def test_recursive_least_squares_equals_the_weighted_batch_fit(forgetting):
    rng = np.random.default_rng(2)
    features, targets = rng.normal(size=(60, 3)), rng.normal(size=60)
    weights, spread = np.zeros(3), 1e6 * np.eye(3)
    for row, target in zip(features, targets, strict=True):
        least_squares_step(weights, spread, row, target - weights @ row, forgetting)
    roots = np.sqrt(forgetting ** np.arange(59.0, -1, -1))
    batch = np.linalg.lstsq(features * roots[:, None], targets * roots, rcond=None)[0]
    assert weights == pytest.approx(batch, abs=1e-6)


def test_blood_without_randomness():
    means = dict(zip(TYPES, (3, 3, 14, 6, 9, 2, 18, 7), strict=True))
    surge = np.where(np.isin(range(15), [3, 10]), 6, 1)

    def flow(kind, name):
        mean = means[kind]
        return mean if name == "donations" else surge * ((mean + (name == "urgent")) // 2)

    model = adp.ResourceModel(15)
    stock_bank(model, flow, {}, 3)
    add_decisions(model, 3, {"urgent": 30, "elective": 5}, match_reward=5, discard_cost=10)
    report = fh.simulate(model, [adp.Myopic()], trials=1)
    assert (report.hindsight.mean, report["Myopic"].mean) == pytest.approx((28_400, 23_125))


def test_blood_training_beats_the_baselines():
    model = adp.examples.blood()
    constants = adp.Myopic({(kind, age): 13 - age for kind, age in model.resources if age})
    policies = {"myopic": adp.Myopic(), "lookahead": adp.Lookahead(4), "constants": constants}
    report = fh.simulate(model, policies | {"adp": adp.train(model, seed=0)}, 1000, seed=1)
    # Three standard errors of the difference between two such experiments.
    for name, known, error in (("myopic", 23_009, 50), ("constants", 25_494, 111)):
        assert report[name].mean == pytest.approx(known, abs=4.3 * error)
    assert report.difference("lookahead", "myopic").mean == pytest.approx(2007, abs=4.3 * 42)
    assert report.hindsight.mean == pytest.approx(26_603, abs=4.3 * 94)
    assert report.difference("adp", "myopic").mean > 2700
    assert report.difference("adp", "constants").interval[0] > 0


@pytest.mark.parametrize(
    ("fixed_cost", "optimum", "reorder", "level", "myopic", "endless", "endless_level"),
    [(0, 353.4347, 7, 8, 317.5303, 347.9848, 7), (10, 247.9079, 3, 16, 126.9477, 227.6275, 14)],
)
def test_inventory(fixed_cost, optimum, reorder, level, myopic, endless, endless_level):
    def orders(up_to):
        return [max(0, up_to - stock) * (stock <= reorder) for stock in range(21)]

    model = adp.examples.inventory(fixed_cost)
    best = adp.solve(model)
    assert best.value == pytest.approx(optimum, abs=5e-5)
    assert [best.decide(stock) for stock in range(21)] == orders(level)
    assert adp.evaluate(model, adp.Myopic()) == pytest.approx(myopic, abs=5e-5)
    assert adp.evaluate(model, adp.train(model, seed=0)) > 0.99 * optimum
    best = adp.solve(adp.examples.inventory(fixed_cost, periods=None, discount=0.95))
    assert best.value == pytest.approx(endless, abs=5e-5)
    assert [best.decide(stock) for stock in range(21)] == orders(endless_level)


def test_inventory_as_resources_comes_near_the_same_optimum():
    model = adp.ResourceModel(21)
    model.resource("goods", capacity=20)
    model.demand("sales", adp.Poisson([0] + [5] * 20))
    model.serve("goods", "sales", reward=8)
    model.hold("goods", cost=0.5)
    model.buy("goods", cost=4)
    score = fh.simulate(model, {"adp": adp.train(model, seed=0)}, 10_000, seed=0, hindsight=False)
    assert score["adp"].mean == pytest.approx(353.4347, rel=0.01)


def test_storage():
    assert adp.solve(twins.storage()).value == pytest.approx(-657.6928, abs=5e-5)
    model = adp.examples.storage()
    assert twins.storage_value(adp.train(model, 0)) == pytest.approx(-1013.8464, abs=5e-5)
    assert twins.storage_value(adp.train(model, seed=0)) > 1.01 * -657.6928


def test_fleet():
    assert adp.solve(twins.fleet()).value == pytest.approx(329.3569, abs=5e-5)
    model = adp.examples.fleet()
    session = adp.Myopic({"B": 1e-6, "C": 2e-6}).start(model)
    policies = {
        "slopes": adp.train(model, seed=0),
        "lines": adp.train(model, values=adp.Linear(), seed=0),
    }
    assert twins.fleet_value(session) == pytest.approx(148.0630, abs=5e-5)
    report = fh.simulate(model, policies, 20_000, seed=0, hindsight=False)
    assert report["slopes"].mean == pytest.approx(329.3569, rel=0.01)
    assert 300 < report["lines"].mean < 322


def test_the_nomadic_trucker_must_explore():
    known = {"A": 74.1527, "B": 71.4180, "C": 64.4854}
    model = adp.examples.nomadic_trucker(path_length=10_000)
    assert {city: adp.solve(model).value_after(city) for city in known} == pytest.approx(
        known, abs=5e-5
    )

    def learned(initial, explore):
        values = adp.Lookup(initial=initial, average=False)
        policy = adp.train(
            model, 1, values=values, explore=explore, stepsize=adp.Harmonic(50), seed=3
        )
        return {city: policy.value_after(city) for city in known}

    assert learned(0, 0) == pytest.approx({"A": 51, "B": 0, "C": 43}, abs=2.5)
    assert learned(150, 0) == pytest.approx(known, abs=2)
    assert learned(0, 0.1) == pytest.approx(known, abs=2)


def test_the_air_conditioners():
    model = adp.examples.air_conditioners()
    policy = adp.train(model, 10, values=adp.Cuts(), seed=0)
    assert policy.bound == pytest.approx(62_500)
    assert policy.bound_is_proven
    for each in (policy, adp.train(model, seed=0)):
        plan = each.decide({}, {"orders": 100})
        assert plan[model.decisions[0]] == 200
        assert plan.left == {"units": 100}


def test_hydro_thermal():
    model = adp.examples.hydro_thermal()
    assert adp.train(model, 10, seed=0).bound == pytest.approx(8333.33, abs=5e-3)


@pytest.mark.parametrize("example", [adp.examples.spare_parts, adp.examples.capacity_planning])
def test_the_defaults_beat_the_baselines(example):
    model = example()
    policies = {
        "adp": adp.train(model, 150, seed=0),
        "myopic": adp.Myopic(),
        "ahead": adp.Lookahead(),
    }
    report = fh.simulate(model, policies, trials=6, seed=0)
    assert report.difference("adp", "myopic").interval[1] < 0
    assert report.difference("adp", "ahead").interval[1] < 0
    assert report.hindsight.mean < report["adp"].mean
