import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forehedge as fh
from forehedge.online import budgets, matching
from forehedge.online.budgets import Advised, Balance, Greedy, Prices, Setting, hard
from online.helpers import agree, equal_their_replays, within_guarantee

three = st.lists(st.integers(0, 4), min_size=3, max_size=3)


def earned(problem, rule):
    return fh.simulate(problem, {"rule": rule}, 1)["rule"].mean


@given(st.lists(three, min_size=1, max_size=20), three, st.floats(0, 0.9), st.integers(0, 99))
def test_rules_agree_with_reference(bids, money, trust, seed):
    problem = budgets.Problem(bids, [3 * units for units in money], order="random", noise=0.4)
    priced = [Prices([trust, 0, 1]), Prices([0.5, 0.25, 0], skip_spent=False)]
    agree(problem, [Greedy(), Balance(), Advised(trust), *priced], seed)


def test_trials_equal_their_replays(simd_level):
    rng = np.random.default_rng(1)
    bids = rng.integers(4, size=(9, 5)) * (rng.random((9, 5)) < np.linspace(0, 1, 9)[:, None])
    traffic = budgets.Traffic(bids, [0, 5, 9, 9, 20], 60, noise=0.3)
    rules = [Greedy(), Balance(), Advised(), Prices([0.5, 0, 1, 0.25, 0.5])]
    equal_their_replays(traffic, rules, 30)


def test_traffic_and_learned_prices():
    rng = np.random.default_rng(0)
    traffic = budgets.Traffic(rng.random((300, 5)), [60, 90, 120, 300, 900], 2000, noise=0.1)
    agree(traffic, [Advised(), Prices()])
    past = traffic.sample(3, seed=9)
    rules = {"learning": Prices(), "learned": Prices.learn(past), "greedy": Greedy()}
    report = fh.simulate(traffic, rules, 10, seed=1)
    assert report["learned"].ratio > report["learning"].ratio > report["greedy"].ratio + 0.03
    assert fh.simulate(past[0], rules, 1)["learned"].oracle
    assert not report["learned"].oracle


def test_learned_prices_still_sell_when_every_budget_runs_out():
    problem = budgets.Problem([[1, 1]] * 100, 20)
    assert earned(problem, Prices()) == earned(problem, Prices.learn(problem)) == 40


def test_prices_of_whole_queries_are_divided_by_their_bids():
    setting = Setting({"a": 9, "b": 9, "c": 9})
    live = Prices({"a": 30, "b": 50, "c": -1}, per={"a": 60, "b": 40, "c": 1}).start(setting)
    assert live.prices == {"a": 0.5, "b": 1, "c": 0}
    with pytest.raises(fh.InputError, match="per="):
        Prices({"a": 30}).start(setting)


@pytest.mark.parametrize("kind", [budgets, matching])
def test_a_warmup_is_a_number_or_a_share(kind):
    table = np.random.default_rng(0).random((400, 6)) ** np.arange(1, 7)
    problem = kind.Problem(table, **{"budgets" if kind is budgets else "capacities": 30})
    rules = {warmup: kind.Prices(warmup=warmup) for warmup in (0.25, 100, 50)}
    report = fh.simulate(problem, rules, 5, seed=1)
    assert report[0.25].mean == report[100].mean != report[50].mean
    with pytest.raises(fh.InputError, match="not both"):
        kind.Prices([0] * 6, warmup=0.25)


def test_another_day_with_the_same_numbers_is_no_oracle():
    def day(boots):
        queries = ["boots"] * boots + ["tents"] * (80 - boots)
        return budgets.Problem({"boots": {0: 1, 1: 0.9}, "tents": {0: 1}}, 40, queries=queries)

    rule = Prices.learn(day(50))
    assert [fh.simulate(day(n), rule, 1)["Prices"].oracle for n in (30, 50)] == [False, True]


def test_with_no_queries_the_bound_is_zero():
    assert budgets.Problem([[1, 2]], 3, queries=[]).bound() == 0


def test_triangle_check_values():
    problem = hard.triangle(10, 100, advice="best")
    assert problem.bound() == pytest.approx(1000)
    rules = Greedy(), Balance(), Advised(alpha=2), Advised(alpha=4), Advised(1)
    assert [earned(problem, rule) for rule in rules] == [500, 660, 826, 943, 1000]
    assert problem.advice() == [9 - query // 100 for query in range(1000)]


def test_price_check_values():
    problem = budgets.Problem([[2, 1], [2, 1], [3, 1]], [3, 3])
    for prices, revenue, bound in [([0.6, 0], 5, 5), ([0, 0], 3, 7), ([1, 1], 0, 6)]:
        assert earned(problem, Prices(prices, skip_spent=False)) == revenue
        assert problem.bound(prices) == pytest.approx(bound)


@pytest.mark.parametrize("rule", [Greedy(), Balance(), Advised(0.3), Advised(0.8)])
def test_guarantees_under_the_worst_advice(rule):
    within_guarantee(hard.triangle(20, 200, advice="worst"), rule, 2, tight=rule == Greedy())


def test_advice_from_a_forecast_is_no_oracle():
    bids = {"boots": {"a": 1, "b": 0.9}, "tents": {"a": 1}}
    problem = budgets.Problem(
        bids, {"a": 10, "b": 9, "idle": 5}, queries=["boots"] * 10 + ["tents"] * 10
    )
    for forecast in ({"boots": 9, "tents": 11}, None):
        score = fh.simulate(problem.with_prediction(problem.advice(forecast)), Advised(1), 1)[
            "Advised"
        ]
        assert (score.mean, score.oracle) == (pytest.approx(19), forecast is None)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
def test_the_bound_does_not_depend_on_the_currency(unit):
    problem = budgets.Problem(np.array([[2, 1], [2, 1], [3, 1]]) * unit, 3 * unit)
    assert problem.bound() == pytest.approx(5 * unit, rel=1e-9)


def test_a_budget_can_be_topped_up():
    live = Balance().start(Setting({"a": 1, "b": 0}))
    assert [live.offer({"a": 2, "b": 1}) for _ in range(2)] == ["a", None]
    live.top_up("b", 5)
    assert (live.offer([2, 1]), live.remaining, live.earned) == ("b", {"a": 0, "b": 4}, 2)


def test_adwords(data):
    files = [data / f"assignment/adwords_{name}.csv.gz" for name in ("bids", "queries")]
    problem = budgets.Problem.read(*files)
    report = fh.simulate(
        problem.with_prediction(problem.advice()), [Greedy(), Balance(), Advised()], 1
    )
    assert report.hindsight.mean == pytest.approx(17843.8294, abs=1e-4)
    assert report.hindsight_is_bound
    assert (
        0.93 < report["Greedy"].ratio < 0.98 < report["Balance"].ratio < report["Advised"].ratio < 1
    )
    agree(problem, [Greedy(), Balance()])
