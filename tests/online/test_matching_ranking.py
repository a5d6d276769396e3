import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forehedge as fh
from forehedge.online import forest, matching, secretary
from forehedge.online.matching import PerturbedGreedy, Ranking, ThreePhase, hard
from online.helpers import agree, within_guarantee

rows = st.lists(st.lists(st.integers(0, 3), min_size=4, max_size=4), min_size=1, max_size=8)


@given(rows, st.integers(1, 2), st.sampled_from(["random", "given"]), st.integers(0, 99))
def test_rules_agree_with_reference(weights, capacities, order, seed):
    problem = matching.Problem(weights, capacities=capacities, order=order, noise=0.2)
    agree(
        problem, [Ranking(), PerturbedGreedy(), ThreePhase(trust=0.5), matching.Kesselheim()], seed
    )


@pytest.mark.parametrize("density", [0.03, 0.5])
def test_trials_side_by_side_equal_their_replays(density, simd_level):
    rng = np.random.default_rng(0)
    weights = rng.random((70, 40)) * (rng.random((70, 40)) < density)
    problem = matching.Problem(weights, capacities=np.arange(40) % 3, order="given")
    report = fh.simulate(problem, [Ranking(), PerturbedGreedy()], 60, seed=1, keep=True, threads=1)
    for name, score in report.items():
        assert score.values.tolist() == [report.replay(name, at).value for at in range(60)]


@pytest.mark.parametrize(
    ("count", "size"), [(2, 3 / 2), (3, 13 / 6), (4, 67 / 24), (6, 2921 / 720)]
)
def test_ranking_on_the_triangle(count, size):
    assert within_guarantee(hard.triangle(count), Ranking(), 400_000).mean == pytest.approx(
        size, abs=0.003
    )


def test_perturbed_greedy_check_value():
    score = within_guarantee(
        matching.Problem([[1, 2], [0, 2]], order="given"), PerturbedGreedy(), 400_000
    )
    assert score.mean == pytest.approx(2.2093, abs=0.003)


def test_guarantees_on_hard_instances():
    within_guarantee(hard.triangle(100), matching.Greedy(), 2, tight=True)
    within_guarantee(hard.triangle(100), Ranking(), 5000)
    within_guarantee(hard.one_prize(40), matching.Kesselheim(), 30_000, tight=True)
    for prediction in (0, 0.9, 1, 50):
        within_guarantee(
            hard.one_prize(40, prediction),
            ThreePhase(observe=0.25, switch=0.5),
            30_000,
            tight=prediction == 50,
        )
    uneven = fh.simulate(matching.Problem([[1, 2], [0, 2]]), Ranking(), 2)
    assert "weigh the same" in uneven["Ranking"].guarantee.failed_premise


def test_the_guarantee_falls_with_the_error():
    rule, setting = (
        ThreePhase(observe=0.25, switch=0.26, margin=1),
        matching.Setting(2, arrivals=100),
    )
    bounds = [rule.guarantee(setting, error, 100).at_error for error in (0.5, 1)]
    assert bounds == pytest.approx([25 * 74 / 5200 * 0.97, 0.01])


def test_consistency_does_not_depend_on_a_wrong_prediction():
    rule, weights = ThreePhase(margin=0.5, observe=0.25, switch=0.275), np.eye(40)
    bounds = [
        fh.simulate(matching.Problem(weights, prediction), rule, 1)["ThreePhase"].guarantee
        for prediction in (1, 1000)
    ]
    assert [each.consistency for each in bounds] == pytest.approx([10 / 11 * 29 / 80 * 0.5] * 2)


def test_full_trust_earns_half_with_an_exact_prediction():
    problem = matching.Problem([[1, 1], [1, 0]], prediction=1)
    score = within_guarantee(problem, ThreePhase(trust=1, margin=0), 100)
    assert (score.guarantee.consistency, score.worst) == (0.5, 0.5)


@pytest.mark.parametrize("problem", [matching, secretary, forest])
def test_three_phase_takes_the_same_arguments_in_every_problem(problem):
    rule = problem.ThreePhase(0.75, 2, observe=0.01)
    assert (rule.trust, rule.margin) == (0.75, 2)
    assert rule.shares == (0.01, problem.ThreePhase(0.75).shares[1])
