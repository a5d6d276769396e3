"""Forecasts as predictions, margins, trust and prices."""

import re
from collections import UserDict
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forehedge as fh
from forehedge.forecast import Conformal, budget_prices, from_posterior, matching_prices
from forehedge.online import budgets, matching, rental, secretary


class Bounded(dict):
    """A posterior whose inference was cut short: each probability may be `slack` off."""

    def __init__(self, slack, **variables):
        super().__init__(variables)
        self.slack = slack

    def bounds(self, name, confidence):
        return {state: (max(p - self.slack, 0), p + self.slack) for state, p in self[name].items()}


def network(states):
    days = pd.DataFrame(
        {
            "snow": ["yes"] * 10 + ["no"] * 10,
            "days": [states[int(at)] for at in "22222221100000000001"],
        }
    )
    return fh.inference.Network.fit(days, [("snow", "days")], prior=0)


def test_a_posterior_by_hand():
    post = network([10, 20, 40]).query("days", {"snow": "yes"})
    forecast = from_posterior(post, "days", coverage=0.9)
    assert forecast.distribution == pytest.approx({10: 0.1, 20: 0.2, 40: 0.7})
    assert (forecast.prediction, forecast.margin) == pytest.approx((33, 13))
    assert forecast.trust == pytest.approx(1 - (2.3 + 2.6 + 4.9) / 33)
    assert (forecast.covers(21), forecast.covers(10)) == (True, False)
    assert from_posterior(post, "days", coverage=0.7).margin == pytest.approx(7)
    assert from_posterior(post, "days", coverage=1).margin == pytest.approx(23)

    setting = rental.Setting(20, forecast.prediction)
    assert rental.Trusting(forecast.trust).start(setting).buying_day == 6
    assert rental.FromDistribution(forecast.distribution).start(setting).buying_day < 20
    rule = secretary.ThreePhase(forecast.trust, forecast.margin)
    assert rule.guarantee(secretary.Setting(50, forecast.prediction)).robustness > 0


@pytest.mark.parametrize(
    ("states", "values"),
    [
        (["5-15", "15 to 25", "35..45"], None),
        (["(5, 15]", "(15.0, 25.0]", "[35, 45)"], None),
        (["few", "some", "many"], {"few": (5, 15), "some": (15, 25), "many": (35, 45)}),
    ],
)
def test_a_range_counts_as_its_middle_and_widens_the_margin(states, values):
    forecast = from_posterior(network(states).query("days", {"snow": "yes"}), "days", values=values)
    assert (forecast.prediction, forecast.margin) == pytest.approx((33, 18))


@pytest.mark.parametrize("state", ["40+", "1,5", "1,000", "2026-01"])
def test_a_state_without_a_number_is_refused(state):
    with pytest.raises(fh.InputError, match=rf"'{re.escape(state)}' of days is not a.*values="):
        from_posterior(network(["10", "20", state]).query(), "days")


@given(
    st.lists(st.integers(0, 10), min_size=3, max_size=3).filter(any),
    st.sampled_from([0, 0.1, 0.3]),
    st.sampled_from([0.5, 0.8, 0.95]),
)
def test_the_margin_covers_under_every_distribution_within_the_bounds(weights, slack, coverage):
    post = Bounded(slack, x=dict(zip([1, 5, 30], np.divide(weights, sum(weights)), strict=True)))
    forecast = from_posterior(post, "x", coverage=coverage)
    (low, high), errors = (
        np.array(list(post.bounds("x", None).values())).T,
        abs(np.array([1, 5, 30]) - forecast.prediction),
    )
    # The corners of the set of distributions: all states but one are at a bound.
    corners = []
    for free, at_bounds in product(range(3), product(*zip(low, high, strict=True))):
        corner = np.array(at_bounds)
        corner[free] += 1 - corner.sum()
        corners += [corner] * bool(low[free] - 1e-12 <= corner[free] <= high[free] + 1e-12)
    covering = [
        m for m in errors if min(corner[errors <= m].sum() for corner in corners) >= coverage - 1e-9
    ]
    assert forecast.margin == pytest.approx(min(covering))
    assert forecast.trust == pytest.approx(
        max(0, 1 - max(c @ errors for c in corners) / forecast.prediction)
    )


def test_inference_that_is_cut_short_gives_a_more_cautious_forecast():
    net = fh.read_network(Path(__file__).parents[2] / "examples/student.bif")
    name = max(net.variables, key=lambda name: len(net.states(name)))
    values = dict(zip(net.states(name), [10, 11, 12], strict=True))
    exact, hasty = (
        from_posterior(net.query(name, **options), name, values=values, coverage=0.3)
        for options in ({}, {"method": "gibbs", "work_limit": 1000, "seed": 1})
    )
    assert hasty.trust < exact.trust
    assert hasty.margin > exact.margin


def test_several_variables_are_covered_together():
    post = Bounded(0, a={10: 0.94, 60: 0.06}, b={10: 0.94, 110: 0.06})
    forecast = from_posterior(post, {"ann": "a", "bo": "b"})
    assert forecast.prediction == pytest.approx({"ann": 13, "bo": 16})
    assert forecast.margin == pytest.approx(47)
    assert from_posterior(post, ["a"]).margin == pytest.approx(3)
    setting = matching.Setting(["ann", "bo"], arrivals=1, prediction=forecast.prediction)
    assert matching.ThreePhase(trust=1, margin=forecast.margin).start(setting).offer([1, 2]) == "bo"


@given(
    st.lists(st.floats(-1e6, 1e6), min_size=21, max_size=30, unique_by=abs),
    st.sampled_from([0.5, 0.8, 0.9, 0.95]),
)
def test_coverage_is_exact_whichever_case_comes_last(errors, coverage):
    covered = [
        Conformal([0] * (len(errors) - 1), errors[:at] + errors[at + 1 :], coverage)
        .forecast(0)
        .covers(error)
        for at, error in enumerate(errors)
    ]
    assert coverage - 1e-9 <= np.mean(covered) < coverage + 1 / len(errors)


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("shape", [(), (4,)])
def test_coverage_of_a_biased_forecaster_with_heavy_tails(relative, shape):
    rng = np.random.default_rng(1)
    predicted = rng.uniform(1, 100, (1500, 20, *shape))
    actual = predicted * (1.2 + 0.1 * rng.standard_cauchy(predicted.shape))
    covered = [
        Conformal(past[1:], came[1:], 0.9, relative=relative).forecast(past[0]).covers(came[0])
        for past, came in zip(predicted, actual, strict=True)
    ]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.025)


def test_named_quantities_are_matched_by_name():
    predicted, actual = (
        pd.DataFrame({"ann": [10.0] * 9, "bo": [50.0] * 9}),
        [{"bo": 50 + at, "ann": 9} for at in range(9)],
    )
    forecast = Conformal(predicted, actual).forecast({"bo": 40, "ann": 10})
    assert (forecast.prediction, forecast.margin, forecast.trust) == ({"ann": 10, "bo": 40}, 8, 0.9)
    assert Conformal(predicted, pd.DataFrame(actual)).margin == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1] * 8, [1] * 8), "needs 9 past cases, not 8"),
        (([1] * 9, [1] * 10), "has the shape"),
        (([1] * 9, [1] * 8 + [np.nan]), r"actual\[8\] is nan"),
        (([1] * 9, [1] * 9, 90), "coverage must be"),
    ],
)
def test_bad_histories_are_refused(arguments, message):
    with pytest.raises(fh.InputError, match=message):
        Conformal(*arguments)


WORTH = pd.DataFrame({"ann": [9.0, 3.0], "bo": [4.0, 2.5]}, index=["hard", "easy"])


def test_a_plan_s_prices_keep_the_expert_for_the_hard_jobs():
    plan = fh.assignment.transport(WORTH, {"hard": 12, "easy": 30}, 10, maximize=True)
    day = matching.Problem(
        WORTH.loc[["hard"] * 12 + ["easy"] * 30].reset_index(drop=True), capacities=10
    )
    prices = matching_prices(plan)
    rules = {
        "greedy": matching.Greedy(),
        "dict": matching.Prices(prices),
        "mapping": matching.Prices(UserDict(prices)),
    }
    report = fh.simulate(day, rules, 200, seed=1)
    assert report["mapping"].ratio == report["dict"].ratio > 0.95 > 0.75 > report["greedy"].ratio


def test_a_plan_s_prices_as_shares_of_bids():
    plan = fh.assignment.transport(
        WORTH, {"hard": 10, "easy": 30}, {"ann": 8, "bo": 100}, maximize=True
    )
    prices = budget_prices(plan)
    assert prices == pytest.approx({"ann": 0.999 * 5 / 9, "bo": 0})
    for given_as in (prices, UserDict(prices)):
        live = budgets.Prices(given_as).start(budgets.Setting({"ann": 72, "bo": 400}))
        assert [live.offer(WORTH.loc[kind]) for kind in ("easy", "hard")] == ["bo", "ann"]
    with pytest.raises(fh.InputError, match="maximize=True"):
        budget_prices(fh.assignment.transport(WORTH, 1, 1))
