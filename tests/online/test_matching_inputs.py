"""Building problems, predictions and families."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import forehedge as fh
from forehedge.online import Noise, matching

WEIGHTS = np.array([[9, 4, 0], [7, 0, 0], [0, 8, 1.5], [3, 6, -2]])
NAMES = ["ann", "bo", "cy"]


@pytest.mark.parametrize(
    "weights",
    [
        WEIGHTS.tolist(),
        np.asfortranarray(WEIGHTS),
        np.repeat(WEIGHTS, 2, axis=1)[:, ::2],
        WEIGHTS.astype(np.float32),
        WEIGHTS.astype(">f8"),
        sparse.coo_matrix(WEIGHTS),
        sparse.csc_array(WEIGHTS),
        np.ma.masked_equal(np.where(WEIGHTS == 0, 99, WEIGHTS), 99),
        pd.DataFrame(WEIGHTS, columns=NAMES),
        pl.DataFrame(WEIGHTS, NAMES, orient="row").with_columns(job=pl.Series(list("abcd"))),
        [dict(zip(NAMES, row, strict=True)) for row in WEIGHTS],
    ],
)
def test_every_form_of_a_table_gives_the_same_scores(weights):
    rules = [matching.Greedy(), matching.Kesselheim()]
    expected = fh.simulate(matching.Problem(WEIGHTS), rules, 50, seed=1)
    assert dict(fh.simulate(matching.Problem(weights), rules, 50, seed=1)) == dict(expected)


def test_labels_come_back_out():
    frame = pd.DataFrame(WEIGHTS, index=list("abcd"), columns=NAMES)
    problem = matching.Problem(frame, capacities=pd.Series({"cy": 0, "ann": 2, "bo": 1}))
    assert problem.optimum().pairs == [("a", "ann", 9), ("b", "ann", 7), ("c", "bo", 8)]
    assert dict(problem.exact_prediction()) == {"ann": 7, "bo": 8, "cy": 0}


def test_a_problem_keeps_its_own_copy():
    weights = WEIGHTS.copy()
    problem = matching.Problem(weights)
    weights[:] = 0
    assert pickle.loads(pickle.dumps(problem)).optimum().value == problem.optimum().value == 17


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: matching.Problem([[1, 2], [3, np.nan]]), "row 1: column 1 is NaN"),
        (lambda: matching.Problem([[1, -np.inf]]), "row 0: column 1 is -inf"),
        (lambda: matching.Problem(sparse.csr_array([[0, np.inf]])), "row 0: column 1 is inf"),
        (lambda: matching.Problem([[1, 2], [3]]), "row 1 has 1 entries and row 0 has 2"),
        (lambda: matching.Problem([1, 2]), "rows and columns"),
        (lambda: matching.Problem([[1, None]]), r"weights\[0, 1\] is None"),
        (lambda: matching.Problem([["1"]]), "real numbers"),
        (lambda: matching.Problem(WEIGHTS, [1, 2]), "prediction has 2 entries for 3 resources"),
        (lambda: matching.Problem(WEIGHTS, [1, np.nan, 2]), "prediction, entry 1"),
        (lambda: matching.Problem(WEIGHTS, capacities=[1, -1, 1]), "capacity of resource 1"),
        (lambda: matching.Problem([{"anna": 1}], {"ann": 1}), "did you mean 'anna'"),
        (lambda: matching.Problem(WEIGHTS, order="sorted"), "'random' or 'given'"),
        (lambda: matching.Problem(WEIGHTS, noise=-1), "noise must be"),
        (lambda: matching.Uniform(10**6, 10**6), r"2\^30 pairs"),
        (lambda: matching.Uniform(5, 5, density=2), "density"),
        (lambda: matching.ThreePhase(observe=0.5, switch=0.2), "must not exceed"),
        (lambda: matching.Kesselheim(float("nan")), "observe"),
        (lambda: matching.predict([]), "no past instances"),
        (lambda: matching.predict([np.ones((2, 2)), np.ones((2, 3))]), "same number"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(fh.InputError, match=message):
        make()


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (1, 1), (4, 4)])
def test_nothing_to_match(shape):
    rules = [matching.Greedy(), matching.Kesselheim(), matching.ThreePhase(), matching.Prices()]
    report = fh.simulate(matching.Problem(np.zeros(shape)), rules, 5)
    assert {(score.mean, score.ratio) for score in report.values()} == {(0, None)}


def test_predictions_average_over_the_instances_that_have_the_resource():
    past = [[{"ann": 4, "bo": 1}, {"bo": 2}], [{"cy": 5}, {"ann": 2}]]
    prediction = matching.predict(past)
    assert dict(prediction) == {"ann": 3, "bo": 2, "cy": 5}
    assert list(matching.Setting(["new", "cy"], prediction=prediction).prediction) == [0, 5]
    assert list(matching.Prices.learn(past).prices) == NAMES


def test_learning_from_the_scored_instance_is_an_oracle_even_if_shuffled():
    seen, other, unseen = (problem.weights for problem in matching.Scarce(12, 10).sample(3, seed=1))
    prediction = matching.predict([seen, other])
    rules = [matching.Greedy(), matching.ThreePhase(), matching.Prices.learn([seen, other])]

    def oracles(weights):
        return [
            s.oracle for s in fh.simulate(matching.Problem(weights, prediction), rules, 2).values()
        ]

    assert oracles(sparse.csr_array(seen[::-1])) == [False, True, True]
    assert oracles(unseen) == [False, False, False]


@pytest.mark.parametrize("capacities", [1, 3])
def test_prices_gain_where_resources_are_reliably_scarce(capacities):
    family = matching.Scarce(80 * capacities, 70, capacities=capacities)
    rules = {
        "greedy": matching.Greedy(),
        "past": matching.Prices.learn(family.sample(10, seed=2)),
        "first": matching.Prices(),
    }
    report = fh.simulate(family, rules, 200, seed=1)
    assert report["past"].ratio >= report["greedy"].ratio + 0.03
    assert report.difference("first", "greedy").interval[0] > 0


def test_samples_are_the_trials_of_their_family():
    family, rule = matching.Uniform(9, 7, density=0.5, noise=0.3), matching.ThreePhase()
    report = fh.simulate(family, rule, 4, seed=5, keep=True)
    given = [
        matching.Problem(p.weights, p.setting.prediction, order="given")
        for p in family.sample(4, seed=5)
    ]
    again = fh.simulate(given, rule, 4, seed=5, keep=True)
    assert list(again["ThreePhase"].values) == list(report["ThreePhase"].values)
    assert report["ThreePhase"].oracle
    assert fh.simulate(family.sample(2), rule, 2)["ThreePhase"].oracle


@pytest.mark.parametrize(
    ("noise", "mean", "deviation"),
    [
        (0.1, 10, 1),
        (Noise(0.3, "uniform", bias=0.5), 15, 3**0.5),
        (Noise(0.1, "lognormal"), 10.05, 1.008),
    ],
)
def test_noise_has_the_stated_size(noise, mean, deviation):
    drawn = (
        matching.Uniform(1, 20_000, prediction=10, noise=noise)
        .sample(1, seed=1)[0]
        .setting.prediction
    )
    assert (drawn.mean(), drawn.std()) == pytest.approx((mean, deviation), rel=0.02)


def test_another_unweighted_day_is_no_oracle():
    rng = np.random.default_rng(0)
    days = [rng.permuted(np.tile(np.arange(30) < 3, (40, 1)), axis=1) for _ in range(2)]
    rule = matching.Prices.learn(days[0])
    tables = days[1], days[0][::-1, ::-1]
    scores = [fh.simulate(matching.Problem(table), rule, 1)["Prices"] for table in tables]
    assert [score.oracle for score in scores] == [False, True]
