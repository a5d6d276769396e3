"""The dispatch rules and hindsight, against the reference and known answers."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import forehedge as fh
from forehedge._core import runtime
from forehedge.checks import dispatching
from forehedge.checks.comparison import Failed
from forehedge.online import dispatch
from forehedge.reference import dispatch as reference
from online.dispatch_cases import Live, problems, random_lookahead, side
from processes import output_after_ctrl_c, start_python

SIMPLE = [
    dispatch.Nearest(),
    dispatch.Nearest(2),
    dispatch.Greedy(),
    dispatch.Batched(0.7),
    dispatch.Batched(3),
]
SEEDS = st.integers(0, 1000)


def score(problem, rule, **options):
    return fh.simulate(problem, {"it": rule}, 1, seed=1, **{"hindsight": False} | options)["it"]


@settings(max_examples=60)
@given(problems())
def test_the_simple_rules_and_hindsight_agree_with_the_reference(problem):
    found = fh.check(problem, SIMPLE, 1, seed=1)
    assert found, found


@settings(max_examples=60)
@given(problems(), SEEDS, st.booleans(), st.booleans())
def test_lookahead_agrees_with_the_reference(problem, seed, hedge, anticipate):
    rule = random_lookahead(problem, seed, hedge=hedge, anticipate=anticipate, trust=0.8)
    found = fh.check(problem, rule, 1, seed=1)
    assert found, found


def test_the_reference_catches_a_worse_batch():
    requests = {"time": [0, 0], "x": [0, 2], "y": [0, 0], "value": [1, 5]}
    twin = dispatching.Dispatch(
        dispatch.Problem(requests, {"time": [0], "x": [0], "y": [0]}, patience=3), 0, 0
    )
    nearest_instead = twin._matches(dispatch.Nearest(1)._spec(twin.problem.setting))
    twin._matches = lambda spec: nearest_instead
    with pytest.raises(Failed, match="better matching"):
        twin.decisions(dispatch.Batched(1), [], 0)


@settings(max_examples=40)
@given(problems(), SEEDS)
def test_live_sessions_decide_as_the_simulation_does(problem, seed):
    for rule in [*SIMPLE, random_lookahead(problem, seed)]:
        assert problem.replay(Live(rule), seed).steps == problem.replay(rule, seed).steps


@settings(max_examples=60)
@given(problems(most=5, must_return=True, span=4))
def test_the_bound_is_no_less_than_the_best_schedule(problem):
    twin = dispatching.Dispatch(problem, 1, 0)
    report = fh.simulate(problem, SIMPLE, 1, seed=1)
    best = reference.optimum(twin.arrivals, twin.terms)
    assert report.hindsight_is_bound
    assert max(each.mean for each in report.values()) - 1e-9 <= best <= report.hindsight.mean + 1e-9


def test_the_bound_knows_that_one_worker_does_one_job_at_a_time():
    requests = {"time": np.repeat(np.arange(0, 1000, 10), 5), "x": [0] * 500, "y": [0] * 500}
    problem = dispatch.Problem(requests, 1, patience=0, speed=1, service=10)
    report = fh.simulate(problem, dispatch.Nearest(), 1)
    assert report["Nearest"].mean == 100 <= report.hindsight.mean < 103


@settings(max_examples=30)
@given(problems(), st.sampled_from([None, 9.0]))
def test_a_round_of_learning_agrees_with_the_reference(problem, period):
    rule = dispatch.Lookahead.learn(problem, 1, cell=1, step=2, period=period, replays=1, seed=1)
    spec = rule._fields() | {"is_guarded": False}
    spec["values"]["table"] = [0.0] * rule.values.table.size
    twin, table = dispatching.Dispatch(problem, 1, 0), dispatching.table_of(spec)
    matches = twin.follow_lookahead(json.loads(json.dumps(spec)))
    seen = reference.observations(twin.arrivals, matches, dispatching.lookahead_of(spec))
    observed = [(table.cell_of(place, time), earned) for place, time, earned in seen]
    expected = reference.shrunk_means(rule.values.table.shape, observed)
    np.testing.assert_allclose(rule.values.table.ravel(), list(expected.values()), 1e-6, 1e-12)


def crowd(seed, count, ties, values):
    rng = np.random.default_rng(seed)
    sides = [side(rng, count, 1, ties=False, values=values, geographic=False) for _ in range(2)]
    for table in sides:
        table |= {name: np.round(table[name] * 4) if ties else table[name] * 4 for name in "xy"}
    return sides


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("values", [False, True])
def test_nearest_in_a_crowd_that_needs_a_tree(simd_level, ties, values):
    requests, workers = crowd(3, 1500, ties, values)
    requests["time"], workers["time"] = np.arange(1500.0) + 1000, np.arange(1500.0)
    steps = (
        dispatch.Problem(requests, workers, patience=0, worker_patience=900)
        .replay(dispatch.Nearest())
        .steps
    )
    apart = cdist(*(np.column_stack([table["x"], table["y"]]) for table in (requests, workers)))
    if values:
        apart[apart > np.minimum.outer(requests["reach"], workers["reach"])] = np.inf
    waited = np.subtract.outer(requests["time"], workers["time"])
    apart[(waited < 0) | (waited >= 900)] = np.inf
    expected = []
    for request, row in enumerate(apart):
        if row.min() < np.inf:
            expected.append((request, row.argmin()))
            apart[:, row.argmin()] = np.inf
    assert [step[:2] for step in steps] == expected


@pytest.mark.parametrize("count", [200, 1100])
@pytest.mark.parametrize("values", [False, True])
def test_one_large_batch_is_scipy_s_optimum(count, values):
    requests, workers = crowd(count, count, False, values)
    problem = dispatch.Problem(requests, workers, patience=5, worker_patience=5, reach=1.0)
    apart = cdist(*(np.column_stack([table["x"], table["y"]]) for table in (requests, workers)))
    revenue = (apart <= 1) * (np.outer(requests["value"], workers["value"]) if values else 1)
    best = linear_sum_assignment(revenue - 1e-7 * apart * (apart <= 1), maximize=True)
    found = score(problem, dispatch.Batched(1), hindsight=True)
    assert found.mean == pytest.approx(revenue[best].sum())
    assert found.ratio == pytest.approx(1)
    assert found.measures["empty_distance"] == pytest.approx((apart * (apart <= 1))[best].sum())


@pytest.mark.parametrize(("ties", "values", "cost"), [(False, False, 0), (True, True, 0.3)])
def test_each_of_several_large_batches_is_scipy_s_optimum(simd_level, ties, values, cost):
    requests, workers = crowd(5, 1400, ties, values)
    # The sides take turns at being the scarce one, and those who are left over wait on.
    requests["time"] = np.repeat([1.0, 2, 3], [550, 100, 750])
    workers["time"] = np.repeat([1.0, 2, 3], [250, 700, 450])
    terms = {"patience": 5, "worker_patience": 5, "reach": 1.5, "cost": cost}
    problem = dispatch.Problem(requests, workers, **terms)
    steps = problem.replay(dispatch.Batched(1)).steps
    apart = cdist(*(np.column_stack([table["x"], table["y"]]) for table in (requests, workers)))
    revenue = (np.outer(requests["value"], workers["value"]) if values else 1) - cost * apart
    revenue = np.maximum(revenue, 0) * (apart <= 1.5)
    for now in (1, 2, 3):
        present = revenue[requests["time"] <= now][:, workers["time"] <= now]
        best = present[linear_sum_assignment(present, maximize=True)].sum()
        made = [step for step in steps if step.time == now]
        assert sum(step.revenue for step in made) == pytest.approx(best)
        revenue[[step.request for step in made]] = revenue[:, [step.worker for step in made]] = 0


def test_a_batch_too_large_for_chains_is_the_sum_of_its_towns():
    requests, workers = crowd(1, 300, False, True)
    towns = [
        {name: np.tile(column, 15) for name, column in each.items()} for each in (requests, workers)
    ]
    for table in towns:
        table["x"] = table["x"] + 1000 * np.repeat(np.arange(15), 300)
    one, all_towns = (
        score(dispatch.Problem(*sides, patience=5), dispatch.Batched(1)).mean
        for sides in ((requests, workers), towns)
    )
    assert all_towns == pytest.approx(15 * one)


@pytest.mark.parametrize("valued", [0, 1])
@pytest.mark.parametrize("decimals", [0, 9])
def test_hindsight_with_values_on_one_side_is_scipy_s(valued, decimals):
    tables = crowd(decimals, 900, False, False)
    tables[valued]["x"] = tables[valued]["x"] ** 1.5 / 4
    values = tables[valued]["value"] = np.random.default_rng(1).uniform(1, 9, 900).round(decimals)
    near = cdist(*(np.column_stack([table["x"], table["y"]]) for table in tables)) <= 2.5
    revenue = near * (values if valued else values[:, None])
    problem = dispatch.Problem(*tables, patience=5, worker_patience=5, reach=2.5)
    found = fh.simulate(problem, dispatch.Nearest(), 1).hindsight.mean
    assert found == pytest.approx(revenue[linear_sum_assignment(revenue, maximize=True)].sum())


def test_results_do_not_depend_on_threads_or_simd(simd_level):
    problem = dispatch.Problem(
        side(np.random.default_rng(1), 400, 40, ties=True, values=True, geographic=False),
        20,
        speed=2,
    )
    rules = [*SIMPLE, dispatch.Lookahead.learn(problem, replays=2)]
    at_this_level = fh.simulate(problem, rules, 3, seed=1, threads=3).to_dict()
    runtime.choose_simd_level("baseline")
    assert fh.simulate(problem, rules, 3, seed=1, threads=1).to_dict() == at_this_level


def test_lookahead_leaves_a_request_to_the_worker_who_is_about_to_be_beside_it():
    requests = {
        "time": [0, 1, 1],
        "x": [0, 10, 4],
        "y": [0] * 3,
        "to_x": [10, 10, 4],
        "to_y": [0] * 3,
    }
    requests |= {"value": [9, 9, 8], "trip_time": [2, 1, 1]}
    workers = {"time": [0, 1], "x": [0, 7], "y": [0, 0]}
    problem = dispatch.Problem(requests, workers, patience=5, reach=4, speed=1)
    values = dispatch.Values.constant(1, horizon=100)
    earned = [
        score(problem, dispatch.Lookahead(values, 1, hedge=False, anticipate=a)).mean
        for a in (False, True)
    ]
    assert earned == [18, 26]


def test_a_day_of_a_city(data):
    log = pd.read_csv(data / "assignment/spatial_day.csv.gz")
    requests, workers = (log[log.kind == kind] for kind in "tw")
    problem = dispatch.Problem(requests, workers, patience=600, worker_patience=300, reach=1500)
    report = fh.simulate(problem, [dispatch.Nearest(), dispatch.Batched(10), dispatch.Batched(60)])
    nearest, *batched = ((s.mean, s.measures["empty_distance"]) for s in report.values())
    assert (report.hindsight.mean, report.hindsight_is_bound) == (80_414, False)
    assert nearest == (74_554, pytest.approx(38_748_867.456))
    np.testing.assert_allclose(batched, [(74_434, 37_797_962), (74_100, 35_186_850)], rtol=0.002)


def test_values_that_depend_on_the_worker(data):
    log = pd.read_csv(data / "assignment/gmission.csv.gz").query("order == 0")
    report = fh.simulate(dispatch.Problem(log, columns={"patience": "duration"}), dispatch.Greedy())
    assert report.hindsight.mean == pytest.approx(1878.4316)
    assert report["Greedy"].ratio == pytest.approx(0.952769, abs=1e-6)


def test_taxis_gain_from_values_and_lose_little_from_wrong_ones(data):
    trips = pd.read_csv(data / "assignment/nyc_taxi.csv.gz")
    trips = trips[trips.filter(like="lon").stack().between(-74.02, -73.93).unstack().all(axis=1)]
    trips = trips[trips.filter(like="lat").stack().between(40.7, 40.82).unstack().all(axis=1)]
    places = trips.iloc[:, 1:5].set_axis(["x", "y", "to_x", "to_y"], axis=1) * ([84.3, 111.2] * 2)
    trips = places.assign(minute=trips.minute, fare=trips.fare)
    fleet, terms = (
        trips[:200:2].assign(minute=0),
        {"reach": 3, "speed": 1 / 3, "service": 2, "cost": 0.5},
    )
    past, today = (dispatch.Problem(trips[half::2], fleet, patience=6, **terms) for half in (0, 1))
    values = dispatch.Lookahead.learn(past, replays=6).values
    shuffled = (
        np.random.default_rng(1).permutation(values.table.ravel()).reshape(values.table.shape)
    )
    tables = values.table, shuffled, -values.table, 10 * values.table
    rules = [dispatch.Lookahead(values.with_table(table)) for table in tables]
    report = fh.simulate(today, [dispatch.Nearest(1), dispatch.Batched(1), *rules], 1)
    nearest, batched, learned, *wrong = (each.mean for each in report.values())
    assert (nearest, batched) == pytest.approx((74_200, 83_003), rel=0.01)
    assert 1.2 * batched < learned < report.hindsight.mean
    assert min(wrong) > 0.98 * batched
    assert not report["Lookahead"].oracle
    assert score(past, rules[0]).oracle


def test_lookahead_learns_where_taxis_are_stranded(data):
    terms = {"patience": 6, "reach": 3, "speed": 1 / 3, "service": 2, "cost": 0.5}
    past, today = dispatch.Problem(data / "assignment/nyc_taxi.csv.gz", 100, **terms).split(seed=2)
    ahead = dispatch.Lookahead.learn(past, replays=6)
    assert score(today, ahead).mean > 1.2 * score(today, dispatch.Nearest()).mean


def test_ctrl_c_stops_learning():
    child = start_python(
        "from forehedge.online import dispatch\n"
        "log = {'time': range(9000), 'x': range(9000), 'y': [0] * 9000}\n"
        "problem = dispatch.Problem(log, 50, patience=60, speed=9)\n"
        "try: print(flush=True); dispatch.Lookahead.learn(problem, replays=100_000)\n"
        "except KeyboardInterrupt: print('stopped')"
    )
    assert output_after_ctrl_c(child, 0.2) == "stopped\n"
