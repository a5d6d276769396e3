"""The Rust forward and double passes, and the stepsizes, against plain Python."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forehedge import adp, reference
from forehedge._core import adp as core
from forehedge.reference.adp import Option, Period

PERIODS = 3


def random_case(seed):
    """Rewards are all different, so that no tie lets the two choose differently."""
    rng = np.random.default_rng(seed)
    options = [Option(at, None, int(rng.integers(2)), rng.uniform(-2, 1)) for at in range(2)]
    for demand in range(2):
        becomes = [None, 0, 1][rng.integers(3)]
        servers = [[0], [1], [0, 1]][rng.integers(3)]
        options += [Option(at, demand, becomes, rng.uniform(0, 9)) for at in servers]
    options.append(Option(None, None, int(rng.integers(2)), rng.uniform(-5, -1), most=1))
    supplies, demands = rng.random((PERIODS, 2)) < 0.2, rng.integers(0, 3, (PERIODS, 2))
    path = list(map(Period, supplies.astype(int).tolist(), demands.tolist()))
    return options, rng.integers(0, 2, 2).tolist(), path, rng.uniform(0.7, 1)


def as_model(options, start, path, discount):
    model = adp.ResourceModel(PERIODS, discount=discount)
    for at in range(2):
        model.resource(at, stock=start[at], supply=[period.supplies[at] for period in path])
        model.demand(at, [period.demands[at] for period in path])
    for resource, demand, becomes, reward, most in options:
        if demand is not None:
            model.serve(resource, demand, reward=reward, becomes=becomes)
        elif resource is None:
            model.buy(becomes, reward=reward, most=most)
        else:
            model.move(resource, becomes, reward=reward)
    return model


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.booleans(), st.booleans())
def test_passes_learn_the_same_slopes(seed, is_double, is_wide):
    options, start, path, discount = case = random_case(seed)
    values = [[[0.0], [0.0]] for _ in path]
    follow = reference.adp.double_pass if is_double else reference.adp.forward_pass
    step, window = 0.6180339, 1 + is_wide
    curve = [follow(options, start, path, values, step, discount, window) for _ in range(4)]
    policy = adp.train(
        as_model(*case),
        4,
        # A first window of 2.9 is still 2 wide after four paths.
        values=adp.PiecewiseLinear(window=2.9) if is_wide else adp.PiecewiseLinear("leveling"),
        stepsize=adp.Constant(step),
        double_pass=is_double,
    )
    assert policy.curve == pytest.approx(curve)
    for period, units in itertools.product(range(PERIODS), range(8)):
        expected = [slopes[min(units, len(slopes) - 1)] for slopes in values[period]]
        learned = policy.marginal_values({0: units, 1: units}, period)
        assert list(learned.values()) == pytest.approx(expected, abs=1e-9)


@given(st.integers(0, 10**6), st.booleans())
def test_updates_keep_the_same_concave_function(seed, project):
    rng = np.random.default_rng(seed)
    slopes = sorted(rng.uniform(0, 10, 8), reverse=True)
    values = core.Values(
        1,
        ([(1.0, 0.0, 1.0)], [], []),
        (project, 99, 10.0),
        ("Constant", 0.5),
        np.arange(8.0),
        np.array(slopes),
        np.zeros(core.Values.FIELDS),
    )
    held, (right, left) = int(rng.integers(7)), sorted(rng.uniform(-10, 20, 2))
    values.learn(0, 0, *np.array([[held], [left], [right]]))
    reference.adp.update(slopes, held, left if held else None, right, 0.5, project=project)
    starts, learned, _ = values.saved()
    assert learned[np.searchsorted(starts, range(8), side="right") - 1] == pytest.approx(slopes)


RULES = [
    adp.Constant(0.1),
    adp.Harmonic(1),
    adp.Harmonic(20),
    adp.Polynomial(0.7),
    adp.McClain(0.1),
    adp.Kesten(10),
    adp.BAKF(0.05),
]


@given(st.sampled_from(RULES), st.integers(0, 10**6))
def test_stepsizes_follow_their_formulas(rule, seed):
    observations = np.random.default_rng(seed).normal(3, 2, 12).tolist()
    estimates = [0.0]
    for step, seen in zip(reference.adp.steps(*rule.rule, observations), observations, strict=True):
        estimates.append(estimates[-1] + step * (seen - estimates[-1]))
    assert rule.smooth(observations) == pytest.approx(estimates[1:])
