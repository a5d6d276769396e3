"""Saving and resuming, bad input, and policies written in Python, for every problem."""

import copy
import json
import math
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

import forehedge as fh
from forehedge.online import budgets, caching, forest, matching, rental, scheduling, secretary

SAVED = Path(__file__).parent / "saved_sessions"

NUMBERS = [at * 37 % 23 + 1 for at in range(24)]
ROWS = [[value, value * 5 % 7, value * 3 % 11] for value in NUMBERS]
REQUESTS = [("page", value % 6) for value in NUMBERS]
RESOURCES = matching.Setting(["a", "b", "c"], 6, 24, [9, 3, 5])
MONEY = budgets.Setting({"a": 90, "b": 30, "c": 50}, 24)
JOBS = {f"job {at}": value for at, value in enumerate(NUMBERS)}
CACHE = caching.Setting(3, "pleco")

STREAMS = {
    "secretary": (secretary.ThreePhase(0.3), secretary.Setting(24, 30), sorted(NUMBERS)),
    "top-k": (secretary.TopK(), secretary.Setting(24, picks=3), NUMBERS),
    "forest": (forest.ThreePhase(), forest.Setting(11, 24, 15), [(b, c, a) for a, b, c in ROWS]),
    "forest-100": (forest.Classical(0.2), forest.Setting(100, 24), [(b, c, a) for a, b, c in ROWS]),
    "even-balance": (budgets.Balance(), budgets.Setting([70] * 7), [[1] * 7] * 24),
    "phases": (matching.ThreePhase(observe=0.25, switch=0.75), RESOURCES, ROWS),
    "warmup": (matching.Prices(warmup=15), RESOURCES, ROWS),
    "ranking": (matching.PerturbedGreedy(), RESOURCES, ROWS),
    "balance": (budgets.Balance(), MONEY, ROWS),
    "learning": (budgets.Prices(warmup=0.6), MONEY, ROWS),
    "rental": (rental.Trusting(0.2), rental.Setting(20, 40), [None] * 24),
    "static": (scheduling.Static(), scheduling.Setting(3, prediction=JOBS), [0, 1, 2] * 8),
    "round-robin": (scheduling.RoundRobin(), scheduling.Setting(prediction=JOBS), list(JOBS)),
    "fifo": (caching.FIFO(), CACHE, REQUESTS),
    "marker": (caching.Marker(), caching.Setting(3), REQUESTS),
    "lmarker": (caching.LMarker(), caching.Setting(3, "popu"), REQUESTS),
    "combiner": (caching.Combiner(), CACHE, REQUESTS),
    "guard": (caching.Guard(), CACHE, REQUESTS),
}


def halfway(name):
    rule, setting, offers = STREAMS[name]
    live = rule.start(setting, seed=5)
    for offer in offers[:12]:
        live.offer(offer)
    return live, offers[12:]


@pytest.mark.parametrize("name", STREAMS)
def test_a_resumed_session_goes_on_as_it_would_have(name, tmp_path):
    live, rest = halfway(name)
    live.save(tmp_path / "now.json")
    # The files in saved_sessions are from the first release, and must never be written again.
    resumed = [type(live).load(path) for path in (tmp_path / "now.json", SAVED / f"{name}.json")]
    resumed += [pickle.loads(pickle.dumps(live)), copy.copy(live)]
    expected = list(map(live.offer, rest))
    assert any(expected)
    for session in resumed:
        assert list(map(session.offer, rest)) == expected
        assert repr(session) == repr(live)


def test_changed_resources_are_saved(tmp_path):
    live = matching.Prices([1, 0]).start(matching.Setting(["a", ("b", 1)]))
    live.offer([5, 0])
    live.add("c", 2, price=3)
    live.remove(("b", 1))
    live.save(tmp_path / "s.json")
    resumed = matching.Session.load(tmp_path / "s.json")
    resumed.release("a")
    assert (resumed.remaining, resumed.prices) == ({"a": 1, "c": 2}, {"a": 1, "c": 3})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:50], "damaged"),
        (lambda text: "[]", "not a saved session"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "later release"),
        (lambda text: text.replace('"offers": 12', '"offers": 1'), "was changed"),
        (lambda text: text.replace('"forest"', '"rental"'), "holds a rental session"),
    ],
)
def test_a_wrong_file_is_refused(change, message, tmp_path):
    (tmp_path / "s.json").write_text(change((SAVED / "forest.json").read_text()))
    with pytest.raises(fh.InputError, match=message):
        forest.Session.load(tmp_path / "s.json")


def test_a_reformatted_file_opens_and_a_failed_save_keeps_the_old_one(tmp_path):
    path = tmp_path / "s.json"
    path.write_text(json.dumps(json.loads((SAVED / "guard.json").read_text()), indent=2))
    live = caching.Session.load(path)
    live.offer(sys)
    with pytest.raises(fh.InputError, match="can be saved"):
        live.save(path)
    assert caching.Session.load(path).offers == 12


@pytest.mark.parametrize(
    ("name", "offer"),
    [
        ("secretary", math.nan),
        ("forest", (0, 99, 1)),
        ("forest", 3),
        ("balance", {"a": -1}),
        ("balance", [1]),
        ("balance", [1, math.nan, 1]),
        ("balance", {"a": 1.0, "b": -1.0}),
        ("balance", {"a": "1"}),
        ("static", 3),
        ("round-robin", "job 0"),
        ("guard", None),
        ("guard", [1]),
    ],
)
def test_a_refused_offer_changes_nothing(name, offer):
    live, _ = halfway(name)
    before = live.__getstate__()
    with pytest.raises(fh.InputError):
        live.offer(offer)
    assert live.__getstate__() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: secretary.Problem({"ann": 1, "bo": math.nan}), r"values\['bo'\] is nan"),
        (lambda: secretary.Problem([]), "empty"),
        (lambda: secretary.ThreePhase(2), "trust must be"),
        (lambda: fh.simulate(secretary.Problem([1]), secretary.ThreePhase()), "needs a prediction"),
        (lambda: fh.simulate(secretary.Problem([1]), forest.Classical()), "another problem"),
        (lambda: matching.Setting([None, "a"]), "named None"),
        (lambda: budgets.Setting({None: 1}), "named None"),
        (lambda: scheduling.Problem({None: 1}, 1), "named None"),
        (lambda: secretary.Classical().guarantee(5), "needs a secretary.Setting"),
        (lambda: forest.Problem([(0, 1, 5)], [5]), "pairs"),
        (lambda: forest.Problem([(0, 1)], [1, 2]), "2 weights for 1 edges"),
        (lambda: budgets.Problem([[1, -2]], 5), "bids -2"),
        (lambda: budgets.Problem([{"a": 1, "b": 1}], {"a": 1}), "no entry for the advertiser 'b'"),
        (lambda: budgets.Problem({"x": {"a": 1}}, 1, queries=["y"]), "no keyword 'y'"),
        (lambda: scheduling.Problem([1, 2], 0), "machines must be"),
        (lambda: scheduling.Problem([1, 2], 2, [1]), "1 entries for 2 jobs"),
        (lambda: caching.Problem(np.array([1.0, math.nan]), 2), "a page must be"),
        (lambda: caching.Problem([1, 2], 2, [1, math.nan]), r"prediction\[1\]"),
        (lambda: caching.Guard().start(caching.Setting(2)).offer(1), "needs a prediction"),
        (lambda: rental.Trusting().start(rental.Setting(5)), "needs a prediction"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(fh.InputError, match=message):
        call()


class Wrapped:
    """One of our rules, as a policy written in Python."""

    def __init__(self, rule):
        self.rule = rule

    def start(self, setting, seed=None):
        live = self.rule.start(setting, seed)
        return Always(live.offer)


class Always:
    def __init__(self, offer):
        self.offer = offer

    def start(self, setting, seed=None):
        return self


PROBLEMS = [
    (secretary.Problem(range(24), noise=0.2), secretary.ThreePhase, "yes", "True to take"),
    (forest.Random(6, 20, noise=0.1), forest.ThreePhase, True, "closes a cycle"),
    (budgets.Problem(ROWS, [90, 30, 50], order="random", noise=0.2), budgets.Advised, 7, "who bid"),
    (rental.Problem(range(60), 20, noise=0.5), rental.RandomizedTrusting, 1, "True to buy"),
    (
        scheduling.Problem(JOBS, 3, order="random", noise=0.5),
        scheduling.Hedged,
        None,
        "last machine",
    ),
    (scheduling.RandomCompletion(6, noise=0.5), scheduling.RoundRobin, {0: 2}, "at most 1"),
    (caching.Zipf(80, 9, 3, noise=3), caching.Guard, None, "cache is full"),
]


@pytest.mark.parametrize(("problem", "rule", "action", "reason"), PROBLEMS)
def test_a_python_policy_meets_the_same_trials_and_the_same_limits(problem, rule, action, reason):
    report = fh.simulate(
        problem, {"ours": rule(), "theirs": Wrapped(rule())}, 20, seed=1, keep=True
    )
    assert report["theirs"].values == pytest.approx(report["ours"].values, rel=1e-12)
    assert report["theirs"].measures == report["ours"].measures
    with pytest.raises(fh.InputError, match=f"Always answered.*{reason}"):
        fh.simulate(problem, Always(lambda _: action), 3, seed=1)


@pytest.mark.parametrize(("problem", "rule"), [case[:2] for case in PROBLEMS])
def test_trust_matters_and_threads_do_not(problem, rule):
    rules = [rule(), caching.LRU()] if rule is caching.Guard else [rule(0.1), rule(0.9)]
    one = fh.simulate(problem, rules, 70_000, seed=1, threads=1, keep=True)
    other = fh.simulate(pickle.loads(pickle.dumps(problem)), rules, 70_000, seed=1, threads=2)
    assert one.to_dict() == other.to_dict()
    assert one.difference(*one).is_clear
    alone = fh.simulate(problem, {"rule": rules[1]}, 70_000, seed=1, hindsight=False)
    assert alone["rule"].mean == list(one.values())[1].mean
