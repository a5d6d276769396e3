import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forehedge as fh
from forehedge.online import Distribution, scheduling
from forehedge.online.scheduling import (
    Dispatch,
    Hedged,
    List,
    LongestFirst,
    Planned,
    RoundRobin,
    Setting,
    Static,
    hard,
)
from forehedge.reference import scheduling as reference
from online.helpers import agree, equal_their_replays, within_guarantee

RULES = [List(), LongestFirst(), Dispatch(), Static(), Hedged()]
size = st.integers(0, 9) | st.floats(0.125, 9)
jobs = st.lists(st.tuples(size, size), min_size=1, max_size=8).map(
    lambda pairs: list(zip(*pairs, strict=True))
)


def means(problem, rules):
    return [score.mean for score in fh.simulate(problem, rules, 1).values()]


@given(jobs, st.integers(1, 4), st.sampled_from(["random", "given"]), st.integers(0, 99))
def test_rules_agree_with_reference(jobs, machines, order, seed):
    agree(scheduling.Problem(jobs[0], machines, jobs[1], order=order), [*RULES, Planned()], seed)


@given(jobs, st.sampled_from([0, 0.25, 0.9, 1]))
def test_round_robin_agrees_with_reference(jobs, trust):
    agree(scheduling.Completion(*jobs), RoundRobin(trust))


@pytest.mark.parametrize(("count", "machines"), [(1, 3), (21, 4), (37, 5), (50, 40)])
@pytest.mark.parametrize(
    "sizes", [Distribution.exponential(), Distribution.discrete([1, 2, 5]), None]
)
def test_trials_side_by_side_equal_their_replays(count, machines, sizes, simd_level):
    problem = scheduling.Problem(np.arange(count) % 7, machines, order="random", noise=1, search=0)
    if sizes:
        problem = scheduling.Random(count, machines, sizes, noise=1, search=0)
    report = fh.simulate(problem, RULES, 19, seed=2, keep=True)
    for name, score in report.items():
        assert score.values.tolist() == [report.replay(name, at).value for at in range(19)]
    bounds = [
        reference.lower_bound(each.sizes.tolist(), machines) for each in problem.sample(19, 2)
    ]
    assert report.hindsight.values == pytest.approx(bounds)


@pytest.mark.parametrize(("count", "trials"), [(1, 3), (13, 19), (129, 2)])
@pytest.mark.parametrize("sizes", [Distribution.exponential(), Distribution.discrete([0, 2, 5])])
def test_round_robin_equals_its_replays(count, trials, sizes, simd_level):
    problem = scheduling.RandomCompletion(count, sizes, noise=1)
    equal_their_replays(problem, [RoundRobin(trust) for trust in (0, 0.4, 1)], trials)


@pytest.mark.parametrize("seed", range(30))
def test_the_search_finds_the_optimum(seed):
    sizes = np.random.default_rng(seed).uniform(5, 30, 10).round(seed % 2 * 6).tolist()
    found = scheduling.Problem(sizes, 3).optimum()
    assert found.is_exact
    assert found.lower == pytest.approx(reference.optimum(sizes, 3), rel=1e-11)
    assert reference.makespan(sizes, list(found.machines.values())) == pytest.approx(found.upper)


def test_an_unfinished_search_is_reported_as_a_bound():
    problem = scheduling.Problem(np.random.default_rng(0).random(30), 5, search=50)
    assert not problem.optimum().is_exact
    assert fh.simulate(problem, List(), 3).hindsight_is_bound
    assert not fh.simulate(scheduling.Random(8, 3), List(), 100).hindsight_is_bound
    with pytest.raises(fh.LimitError, match="raise its search"):
        Planned(50).start(Setting(5, prediction=problem.sizes))


def test_hard_instances_are_tight():
    assert means(hard.long_job_last(4), [List(), Dispatch(), LongestFirst()]) == [7, 7, 4]
    assert means(hard.three_on_one(4), [LongestFirst(), Planned()]) == [15, 12]
    for problem, rule in [
        (hard.long_job_last(4), List()),
        (hard.long_job_last(5), Dispatch()),
        (hard.three_on_one(4), LongestFirst()),
        (hard.three_on_one(3), Static()),
        (hard.false_giants(4), Static()),
        (hard.equal_jobs(9), RoundRobin(0)),
    ]:
        within_guarantee(problem, rule, 2, tight=True)
    within_guarantee(hard.long_job_last(4), Hedged(), 5000)


@given(jobs, st.sampled_from([0, 0.25, 0.9, 1]))
def test_guarantees_hold_under_any_prediction(jobs, trust):
    sizes = np.array(jobs[0]) + 1
    within_guarantee(scheduling.Completion(sizes, jobs[1]), RoundRobin(trust), 2)
    within_guarantee(scheduling.Problem(sizes, 3, jobs[1]), Static(), 2)


def test_round_robin_check_values():
    assert means(
        scheduling.Completion([1, 2, 3], [1, 2, 3]), [RoundRobin(0), RoundRobin()]
    ) == pytest.approx([14, 34 / 3])
    assert means(scheduling.Completion([1, 2, 3], [3, 2, 1]), RoundRobin()) == pytest.approx([16])


@pytest.mark.parametrize(
    ("noise", "dispatch", "static"), [(0, 1.009, 1.009), (0.5, 1.047, 1.19), (1, 1.077, 1.35)]
)
def test_the_benchmark(noise, dispatch, static):
    report = fh.simulate(
        scheduling.Random(20, 4, noise=noise), [Dispatch(), Static(), Hedged(0)], 400, seed=1
    )
    assert [s.mean_ratio for s in report.values()] == pytest.approx(
        [dispatch, static, 1.2], rel=0.035
    )
    assert min(score.worst for score in report.values()) >= 1


def test_live_use():
    live = Dispatch().start(Setting(2, prediction={"a": 1, "b": 9, "c": 4}))
    assert [live.offer(machine) for machine in (0, 1, 1, 0)] == ["b", "c", "a", None]
    stream = List().start(Setting(2))
    assert [stream.place(size) for size in (5, 1, 1, 9, 1)] == [0, 1, 1, 1, 0]


def test_kth(data):
    table = np.loadtxt(data / "online/kth_sp2_jobs.csv.gz", delimiter=",", skiprows=1)
    batches = list(zip(table[:, 1].reshape(-1, 20), table[:, 2].reshape(-1, 20), strict=True))
    report = fh.simulate(
        [scheduling.Problem(p, 4, h, search=0) for p, h in batches], RULES[:4], 1, threads=1
    )
    totals = [round(1000 * score.mean) for score in (report.hindsight, *report.values())]
    assert totals == [54_194_682, 60_720_413, 54_727_565, 55_113_084, 61_160_432]
    report = fh.simulate(
        [scheduling.Completion(*batch) for batch in batches], map(RoundRobin, (0, 0.5, 1)), 1
    )
    assert round(1000 * report.hindsight.mean) == 613_272_874
    assert [round(score.ratio, 4) for score in report.values()] == [1.7433, 1.3242, 1.2089]
