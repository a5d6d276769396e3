import gzip
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forehedge as fh
from forehedge.online import caching
from forehedge.online.caching import (
    FIFO,
    LRU,
    Belady,
    BlindOracle,
    Combiner,
    Guard,
    LMarker,
    Marker,
    PredictiveMarker,
    Setting,
    hard,
)
from forehedge.reference import caching as reference
from online.helpers import agree, equal_their_replays, within_guarantee

HEDGED = [PredictiveMarker(), LMarker(), Combiner(), Guard()]
RULES = [LRU(), FIFO(), Marker(), Belady(), BlindOracle(), *HEDGED]


def misses(problem, rules):
    return [score.mean for score in fh.simulate(problem, rules, 1).values()]


@given(
    st.lists(
        st.tuples(st.integers(0, 8), st.integers(0, 5) | st.just(math.inf)), min_size=1, max_size=60
    ),
    st.integers(1, 6),
    st.integers(0, 99),
)
def test_rules_agree_with_reference(requests, size, seed):
    pages, predictions = zip(*requests, strict=True)
    agree(caching.Problem(pages, size, predictions), RULES, seed)


@pytest.mark.parametrize(("prediction", "noise"), [("popu", None), (None, 5)])
def test_a_long_trace_agrees_with_reference(prediction, noise):
    agree(caching.Zipf(5000, 150, 40, prediction, noise=noise), RULES)


@pytest.mark.parametrize("name", ["popu", "pleco"])
def test_predictors_agree_with_reference_and_run_live(name):
    pages = np.random.default_rng(0).integers(9, size=200).tolist()
    problem, live = caching.Problem(pages, 4, name), BlindOracle().start(Setting(4, name))
    assert problem.sample(1)[0]._given == pytest.approx(getattr(reference, name)(pages), rel=1e-12)
    assert list(map(live.offer, pages)) == [
        step[2] for step in problem.replay(BlindOracle(), 0, 0).steps
    ]


def test_check_values():
    trace = [1, 2, 3, 4, 1, 2, 5, 1, 2, 3, 4, 5]
    for requests in (
        trace,
        np.array(trace) - 3,
        np.array(trace, np.uint64) + 2**63,
        list(map(str, trace)),
    ):
        found = [
            misses(caching.Problem(requests, size), [Belady(), LRU(), FIFO()]) for size in (3, 4)
        ]
        assert found == [[7, 10, 9], [6, 8, 10]]
    assert misses(hard.squatter(500), [BlindOracle(), Belady()]) == [1001, 3]


@pytest.mark.parametrize(("size", "pages"), [(1, 3), (4, 5), (20, 60), (90, 80)])
def test_marker_side_by_side_equals_its_replays(size, pages, simd_level):
    requests = np.random.default_rng(size).integers(pages, size=300)
    equal_their_replays(caching.Problem(requests, size), [LRU(), Marker()], 40)


def test_a_trace_does_not_follow_changes_to_its_source():
    requests = np.array([0, 1, 0, 1], np.uint32)
    problem = caching.Problem(requests, 1)
    requests[:] = 0
    assert misses(problem, LRU()) == [4]


def test_random_evictions_are_uniform():
    report = fh.simulate(hard.cycle(5, 6000), [Marker(), LRU()], 200, seed=1)
    assert report["Marker"].ratio == pytest.approx(137 / 60, abs=0.015)
    assert report["LRU"].mean == 6000


@pytest.mark.parametrize("rule", [*HEDGED, BlindOracle(), Marker(), FIFO()])
def test_guarantees_under_wrong_and_exact_predictions(rule):
    for problem in (
        hard.cycle(5, 3000, "reversed"),
        hard.cycle(5, 3000, "exact"),
        hard.squatter(500),
    ):
        within_guarantee(problem, rule, 50)


PUBLISHED = {
    "brightkite": (
        10,
        [33_990, 43_883, 47_765],
        1.333,
        {
            "pleco": (70_749, 1.340, 1.337, 1.294, 1.303),
            "popu": (58_029, 1.262, 1.264, 1.283, 1.199),
            0: (1.000, 1.225, 1.225, 1.000),
            10: (1.129, 1.255, 1.258, 1.151),
            200: (1.400, 1.311, 1.315, 1.323),
        },
    ),
    "citibike": (
        100,
        [105_192, 194_423, 199_548],
        1.861,
        {
            "pleco": (239_537, 1.877, 1.875, 1.849, 1.901),
            "popu": (182_920, 1.776, 1.780, 1.733, 1.694),
            0: (1.000, 1.602, 1.602, 1.000),
            10: (1.325, 1.731, 1.752, 1.549),
            200: (1.644, 1.802, 1.823, 1.826),
        },
    ),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_table(data, name):
    size, counts, marker, columns = PUBLISHED[name]
    lines = gzip.decompress((data / f"online/{name}.txt.gz").read_bytes()).splitlines()
    traces = [np.array(line.split(), int) for line in lines]

    def scores(rules, *prediction, **noise):
        problems = [caching.Problem(trace, size, *prediction, **noise) for trace in traces]
        return list(fh.simulate(problems, rules, 10 * len(traces), seed=1).values())

    *exact, drawn = scores([Belady(), LRU(), FIFO(), Marker()])
    assert [round(score.mean * len(traces)) for score in exact] == counts
    assert drawn.ratio == pytest.approx(marker, abs=0.003)
    for column, expected in columns.items():
        if isinstance(column, str):
            blind, *others = scores([BlindOracle(), *HEDGED], column)
            found = [round(blind.mean * len(traces)), *(score.ratio for score in others)]
        else:
            found = [
                s.ratio
                for s in scores(
                    [BlindOracle(), PredictiveMarker(), LMarker(), Guard()], noise=column
                )
            ]
        assert found == pytest.approx(expected, abs=0.003), column
