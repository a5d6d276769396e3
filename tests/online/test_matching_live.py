"""Live sessions."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import forehedge as fh
from forehedge.online import budgets, matching


def test_resources_come_and_go():
    live = matching.Prices({"bo": 0.5}).start(matching.Setting(["ann", "bo"]))
    assert live.offer({"ann": 0.5, "bo": 0.9}) == "ann"
    assert live.offer({"ann": 0.9, "bo": 0.4}) is None
    live.release("ann")
    live.add("cy", capacity=2, price=0.1)
    assert live.offer([0.5, 0.0, 0.7]) == "cy"
    live.remove("ann")
    assert live.offer([0.7, 0.2]) == "bo"
    assert (live.remaining, live.prices) == ({"bo": 0, "cy": 1}, {"bo": 0.5, "cy": 0.1})
    assert (live.offers, live.earned) == (4, pytest.approx(1.9))


def test_removing_a_resource_during_the_warmup_is_like_never_having_it():
    weights = matching.Scarce(200, 40).sample(1, seed=3)[0].weights
    rule = matching.Prices(warmup=30)
    without = rule.start(matching.Setting(list(range(1, 41)), 4, arrivals=200))
    removed = rule.start(matching.Setting(list(range(41)), 4, arrivals=200))
    for position, row in enumerate(weights):
        if position == 10:
            removed.remove(0)
        assert removed.offer([0, *row] if position < 10 else row) == without.offer(row)
    assert removed.prices == without.prices
    assert max(removed.prices.values()) > 0


@pytest.mark.parametrize("rule", [matching.Kesselheim(), matching.ThreePhase(), matching.Prices()])
def test_a_refused_offer_changes_nothing(rule):
    weights = np.random.default_rng(0).random((12, 9))
    clean, troubled = (rule.start(matching.Setting(9, arrivals=12), seed=4) for _ in range(2))
    for row in weights:
        for bad in (row[:3], [np.nan] * 9, {9: 1.0}, {0: "x"}, None):
            with pytest.raises(fh.InputError):
                troubled.offer(bad)
        assert troubled.offer(row) == clean.offer(row)


def test_rules_that_need_the_count_say_so():
    with pytest.raises(fh.InputError, match="needs the number of arrivals"):
        matching.Kesselheim().start(matching.Setting(2))
    live = matching.Kesselheim().start(matching.Setting(2, arrivals=1))
    assert live.offer([1, 2]) == 1
    with pytest.raises(fh.InputError, match="started for 1 arrivals"):
        live.offer([1, 2])
    with pytest.raises(fh.InputError, match="fixed set of resources"):
        live.release(1)
    assert live.remaining == {0: 1, 1: 0}


def test_only_what_is_in_use_can_be_released():
    live = matching.Greedy().start(matching.Setting(["ann"]))
    with pytest.raises(fh.InputError, match="0 in use"):
        live.release("ann")
    with pytest.raises(fh.InputError, match="two resources are named 'ann'"):
        live.add("ann")


def test_threads_never_share_a_unit():
    live = matching.Greedy().start(matching.Setting(50, capacities=20))
    with ThreadPoolExecutor(4) as pool:
        choices = list(pool.map(live.offer, np.random.default_rng(0).random((1500, 50)) + 1))
    assert np.bincount([choice for choice in choices if choice is not None]).tolist() == [20] * 50


@pytest.mark.parametrize(
    "weights",
    [
        {"bo": 3, "ann": 2.0},
        {"bo": np.float32(3), "ann": True},
        [2, 3.0],
        (2, 3),
        np.array([2.0, 3.0]),
        np.array([3.0, 9.0, 2.0])[::-2],
        np.array([2, 3], ">f8"),
        np.ma.array([9.0, 3.0], mask=[True, False]),
    ],
)
def test_every_form_of_an_offer_is_read_alike(weights):
    names = {"ann": 9, "bo": 9}
    for live in (
        matching.Greedy().start(matching.Setting(names)),
        budgets.Greedy().start(budgets.Setting(names)),
    ):
        assert (live.offer(weights), live.earned) == ("bo", 3)


def test_three_phase_keeps_no_arrival_of_its_last_phase(tmp_path):
    live = matching.ThreePhase().start(matching.Setting(100, arrivals=100), seed=0)
    for row in np.random.default_rng(0).random((100, 100)):
        live.offer(row)
    live.save(tmp_path / "s.json")
    assert (tmp_path / "s.json").stat().st_size < 40_000
    with pytest.raises(fh.InputError, match="seen them all"):
        matching.Session.load(tmp_path / "s.json").offer({})
