import copy
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forehedge.online import Distribution, forest
from forehedge.online.forest import Classical, Setting, ThreePhase, hard
from online.helpers import agree, equal_their_replays, within_guarantee

K4 = [(0, 1, 32), (0, 2, 16), (0, 3, 1), (1, 2, 8), (1, 3, 4), (2, 3, 2)]
vertex = st.integers(0, 7)


@given(
    st.lists(st.tuples(vertex, vertex, st.integers(-1, 6)), min_size=1, max_size=40),
    st.floats(0, 1),
    st.integers(0, 99),
)
def test_rules_agree_with_reference(edges, trust, seed):
    problem = forest.Problem([edge[:2] for edge in edges], [edge[2] for edge in edges], noise=0.3)
    agree(problem, [Classical(), Classical(trust), ThreePhase(trust), ThreePhase(trust, 2)], seed)


@pytest.mark.parametrize("vertices", [2, 20, 64, 65, 128, 129])
@pytest.mark.parametrize("weights", [Distribution.exponential(), Distribution.discrete([1, 2, 3])])
def test_a_family_agrees_with_reference(vertices, weights, simd_level):
    agree(forest.Random(vertices, 200, weights, noise=0.1), [Classical(0.1), ThreePhase()])


def test_check_values():
    def total(rule):
        sessions = [
            (rule.start(Setting(4, 6, [32, 32, 16, 4]), 0), order)
            for order in itertools.permutations(K4)
        ]
        return sum(edge[2] for live, order in sessions for edge in order if live.offer(edge))

    assert forest.Problem([edge[:2] for edge in K4], [edge[2] for edge in K4]).optimum().value == 52
    assert total(Classical()) == 15768
    assert total(ThreePhase(margin=1, observe=1 / 6, switch=1 / 2)) == 27428


@pytest.mark.parametrize("make", [hard.parallel, hard.hat])
def test_guarantees_on_hard_instances(make):
    within_guarantee(make(61), Classical(), 30_000)
    for prediction in (0, {0: 1, 1: 1}, 100):
        within_guarantee(make(61, prediction), ThreePhase(0.3), 20_000)


def test_the_guarantee_falls_with_the_error():
    rule = ThreePhase(margin=1, observe=1 / 4, switch=1 / 2)
    bounds = [rule.guarantee(Setting(4, 6), error, 100).at_error for error in (0.5, 1)]
    assert bounds == pytest.approx([0.125 * (1 - 0.12), 1 / 16])


@pytest.mark.parametrize("vertices", [9, 50, 100, 200, 600])
@pytest.mark.parametrize("distinct_weights", [3, 10**9])
def test_setting_edges_aside_changes_no_trial(vertices, distinct_weights, simd_level):
    rng = np.random.default_rng(vertices)
    edges, weights = (
        rng.integers(vertices, size=(1500, 2)),
        rng.integers(distinct_weights, size=1500),
    )
    rules = [Classical(), Classical(1), ThreePhase()]
    equal_their_replays(forest.Problem(edges, weights, noise=0.2), rules, 2)
    equal_their_replays(forest.Problem(edges, weights), Classical(0.6), 2)


@pytest.mark.parametrize("vertices", [80, 130])
def test_a_larger_session_resumes(vertices):
    edges = [(at * 37 % vertices, at * at % 211 % vertices, at * 7 % 31) for at in range(600)]
    live = Classical(0.3).start(Setting(vertices, 600), seed=1)
    for edge in edges[:150]:
        live.offer(edge)
    # The first release held these two forests as bits, and as edges yet to be added.
    saved = Path(__file__).parent / f"saved_sessions/forest-{vertices}.json"
    sessions = copy.copy(live), forest.Session.load(saved)
    expected = list(map(live.offer, edges[150:]))
    assert [list(map(resumed.offer, edges[150:])) for resumed in sessions] == [expected] * 2
    assert live.taken > 20


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_long_ids_in_columns_of_two_types_stay_apart(frame):
    edges = frame({"from": [2**60, 2**60 + 1], "to": np.full(2, 2**60 + 2, np.uint64)})
    assert forest.Problem(edges, [1, 2]).optimum().value == 3


def test_a_sample_keeps_a_given_order():
    problem = forest.Problem([edge[:2] for edge in K4], [edge[2] for edge in K4], order="given")
    assert problem.sample(1)[0].order == "given"
