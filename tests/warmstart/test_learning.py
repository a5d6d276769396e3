import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pulp
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import forehedge as fh
from forehedge.warmstart import (
    Fix,
    FixTop,
    Lean,
    Learner,
    Plain,
    examples,
    lessons,
    teaching,
    validation,
)
from forehedge.warmstart.logistic import Logistic


def solved(problems):
    for problem in problems:
        Learner().solve(problem, learn=False)
    return problems


@pytest.fixture(scope="module")
def knapsacks():
    return solved(examples.knapsack(130, seed=3))


@pytest.fixture(scope="module")
def learner(knapsacks):
    return Learner(strategy=Fix(0.99)).fit(knapsacks[:100], validate=False)


def plain_solves_take(monkeypatch, seconds):
    """Takes the clock out of the choice between a strategy and a plain solve."""
    solve = teaching.Teacher._solve_plainly
    monkeypatch.setattr(
        teaching.Teacher, "_solve_plainly", lambda *given: (solve(*given)[0], seconds)
    )


def test_the_default_classifier_is_ridge_logistic_regression():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(500, 3)) * [1, 100, 0] + 5
    labels = (features[:, 0] + rng.logistic(size=500) > 6).astype(int)
    scaled = StandardScaler().fit_transform(features)
    # A weight of a third on each row is a ridge of 3.
    fitted = LogisticRegression(tol=1e-8).fit(scaled, labels, np.full(500, 1 / 3))
    expected = fitted.predict_proba(scaled)
    assert Logistic().fit(features, labels).predict_proba(features) == pytest.approx(
        expected, abs=2e-3
    )


def test_cautious_fixing_rarely_loses_on_knapsacks(learner, knapsacks):
    unseen = examples.knapsack(130, seed=3)[100:]
    answers = [learner.solve(problem, prove=False, learn=False) for problem in unseen]
    optima = [pulp.value(problem.objective) for problem in knapsacks[100:]]
    assert sum(a.objective == best for a, best in zip(answers, optima, strict=True)) >= 29
    assert np.mean([answer.fixed for answer in answers]) >= 9


def test_other_sizes_and_names_are_predicted_from_the_relaxation(learner):
    (problem,) = solved(examples.knapsack(1, seed=9, items=80))
    for variable in problem.variables():
        variable.name = "new_" + variable.name
    best = {variable.name: variable.varValue for variable in problem.variables()}
    sure = {name: value for name, (value, odds) in learner.predict(problem).items() if odds > 0.99}
    assert len(sure) >= 30
    assert sure.items() <= best.items()


def parity(day):
    """Every relaxation leaves x at 0, and every optimum has it at 1."""
    problem = pulp.LpProblem("parity")
    x, y = problem.add_variable("x", cat="Binary"), problem.add_variable("y", 0, 99, "Integer")
    problem += 10 * x + y
    problem += x + 2 * y == 2 * day + 1
    return problem


def test_later_solves_teach_but_unproven_and_repeated_ones_do_not():
    learner = Learner(strategy=Fix(0.8))
    assert learner.solve(parity(0)).strategy == Plain()
    for day in (*range(20), *range(20)):
        learner.solve(parity(day))
    assert learner.remembered == 20
    assert learner.predict(parity(50))["x"] == (1, pytest.approx(1, abs=0.1))
    (problem,) = examples.multi_knapsack(1, items=25)
    assert learner.solve(problem, prove=False, strategy=FixTop(share=1)).status == "heuristic"
    assert learner.remembered == 20


def test_the_oldest_problems_are_forgotten(monkeypatch):
    monkeypatch.setattr(lessons, "_MOST_LESSONS", 3)
    learner = Learner(strategy=Fix()).fit(map(parity, range(4)), validate=False)
    learner.solve(parity(4))
    assert [each.program.row_lower[0] for each in learner._memory.lessons()] == [5, 7, 9]


def test_threads_can_share_a_learner():
    learner = Learner(strategy=Fix())
    with ThreadPoolExecutor(4) as pool:
        assert all(each.optimal for each in pool.map(learner.solve, examples.knapsack(40)))
    assert learner.remembered == 40


def test_validation_is_bolder_when_more_loss_is_accepted(knapsacks, monkeypatch):
    plain_solves_take(monkeypatch, 10.0)
    careful, bold = (Learner(loss).fit(knapsacks[:30]).validation for loss in (1e-4, 0.2))
    assert careful.helps
    assert careful.loss <= 1e-4 < bold.loss <= 0.2
    assert careful.trials[0].verdict == "loses too much"
    assert bold.trials[0].verdict in ("good", "chosen")
    assert careful.speedup > 1.2
    assert f"prove=False: {careful.strategy}" in repr(careful)


def test_where_learning_does_not_help_it_says_so(monkeypatch):
    plain_solves_take(monkeypatch, 1e-6)
    *past, today = examples.knapsack(9)
    learner = Learner().fit(past)
    assert (learner.validation.helps, learner.validation.speedup) == (False, 1)
    assert "Learning does not help" in repr(learner)
    solution = learner.solve(today, prove=False)
    assert (solution.optimal, solution.strategy, solution.fixed) == (True, Plain(), 0)


def trials_take(monkeypatch, quick, proof, lean):
    """Makes each trial of validation last a set time, against plain solves of 10 s."""
    plain_solves_take(monkeypatch, 10.0)

    class Clock(threading.local):
        now = 0.0

    clock = Clock()

    class Timed(validation.Search):
        def run(self, solver, strategy, guess, prove):
            clock.now += lean if strategy == Lean() else proof if prove else quick
            super().run(solver, strategy, guess, prove)

    monkeypatch.setattr(validation, "Search", Timed)
    monkeypatch.setattr(validation, "time", SimpleNamespace(thread_time=lambda: clock.now))


@pytest.mark.parametrize(
    ("quick", "proof", "lean", "strategies"),
    [
        (1, 5, 20, (Fix(0.7), Fix(0.7))),
        (1, 5, 4.5, (Fix(0.7), Fix(0.7))),
        (1, 5, 2, (Fix(0.7), Lean())),
        (1, 20, 20, (Fix(0.7), Plain())),
        (3, 5, 2, (Plain(), Lean())),
    ],
)
def test_the_fastest_proof_is_chosen_and_replaces_a_slower_heuristic(
    knapsacks, monkeypatch, quick, proof, lean, strategies
):
    trials_take(monkeypatch, quick, proof, lean)
    chosen = Learner(1).fit(knapsacks[:6]).validation
    assert (chosen.strategy, chosen.proof_strategy) == strategies


def test_lean_settings_are_used_and_reported_where_only_they_help(knapsacks, monkeypatch, tmp_path):
    trials_take(monkeypatch, quick=20, proof=20, lean=2)
    Learner().fit(knapsacks[:6]).save(tmp_path / "lean.npz")
    learner = Learner.load(tmp_path / "lean.npz")
    assert (learner.validation.helps, learner.validation.speedup) == (False, pytest.approx(5))
    assert "does not help here, so problems are solved with lean settings" in repr(learner)
    solution = learner.solve(examples.knapsack(7, seed=3)[6], prove=False)
    assert (solution.optimal, solution.strategy) == (True, Lean())
    assert solution.objective == pulp.value(knapsacks[6].objective)


def test_update_validates_what_solves_have_added(monkeypatch):
    plain_solves_take(monkeypatch, 10.0)
    problems = examples.knapsack(8)
    learner = Learner(0.2).fit(problems[:2])
    assert "needs 5 different solved problems, not 2" in repr(learner.validation)
    for problem in problems[2:6]:
        learner.solve(problem)
    assert learner.update(problems[6:]).validation.helps
    assert learner.remembered == 8


def test_update_keeps_the_time_limit_of_fit(knapsacks, tmp_path):
    Learner().fit(knapsacks[:2], time_limit=0).save(tmp_path / "hurried.npz")
    learner = Learner.load(tmp_path / "hurried.npz").update(knapsacks[:3])
    assert learner.validation.notes[0] == "Left out 3 of 3 problems: time limit."
    assert repr(learner.validation).startswith("Nothing is validated")


def test_a_chosen_strategy_is_measured_and_kept(knapsacks):
    validation = Learner(0, strategy=FixTop(19)).fit(knapsacks[:10]).validation
    assert (validation.strategy, validation.proof_strategy) == (FixTop(19), FixTop(19))
    assert validation.loss > 0
    assert [trial.problems for trial in validation.trials] == [10, 10]


def test_solved_problems_are_not_solved_again_and_unsolved_ones_are_untouched(monkeypatch):
    plain_solves_take(monkeypatch, 7.0)
    problems = examples.knapsack(4)
    solved(problems[:2])
    problems[1] += pulp.lpSum(problems[1].variables()) <= 1
    given = [None, None, None, {"take_0": 1}]
    learner = Learner(strategy=Fix()).fit(problems, given, threads=2, validate=False)
    assert [lesson.plain_seconds for lesson in learner._memory.lessons()] == [None, 7, 7, None]
    assert {each.varValue for each in problems[2].variables()} == {None}


def test_poor_solutions_are_noticed_and_replaced(knapsacks, monkeypatch):
    plain_solves_take(monkeypatch, 10.0)
    learner = Learner(strategy=Fix()).fit(knapsacks[:8], [{}] * 8)
    assert "were not optimal" in repr(learner.validation)
    learned = [-each.program.objective(each.values) for each in learner._memory.lessons()]
    assert learned == [pulp.value(problem.objective) for problem in knapsacks[:8]]


def test_useless_problems_are_left_out_and_reported():
    impossible, linear = parity(200), pulp.LpProblem("linear")
    linear += linear.add_variable("x", 0, 1)
    learner = Learner().fit([impossible, linear, parity(1)])
    assert learner.remembered == 1
    assert learner.validation.notes[:2] == [
        "Left out 1 of 3 problems: infeasible.",
        "Left out 1 of 3 problems: no integer variables.",
    ]


def test_files_teach_the_same_as_problems(knapsacks, tmp_path):
    paths = [tmp_path / f"{day}.{'lp' if day % 2 else 'mps'}" for day in range(10)]
    for problem, path in zip(knapsacks, paths, strict=False):
        (problem.writeLP if path.suffix == ".lp" else problem.writeMPS)(str(path))
    values = [{each.name: each.varValue for each in p.variables()} for p in knapsacks[:10]]
    from_files, from_problems = (
        Learner(strategy=Fix()).fit(past, values, validate=False).predict(knapsacks[-1])
        for past in (paths, knapsacks[:10])
    )
    assert from_files == {name: pytest.approx(pair) for name, pair in from_problems.items()}


def test_a_random_forest_can_stand_in(knapsacks, tmp_path):
    forest = RandomForestClassifier(5, random_state=0)
    learner = Learner(strategy=Fix(), classifier=forest).fit(knapsacks[:20], validate=False)
    assert not hasattr(forest, "estimators_")
    guesses = learner.predict(knapsacks[-1])
    assert learner.solve(examples.knapsack(1)[0], learn=False).optimal
    learner.save(tmp_path / "forest.npz")
    with pytest.raises(fh.InputError, match="RandomForestClassifier"):
        Learner.load(tmp_path / "forest.npz")
    assert Learner.load(tmp_path / "forest.npz", forest).predict(knapsacks[-1]) == guesses


def test_a_saved_learner_predicts_and_reports_the_same(knapsacks, tmp_path, monkeypatch):
    plain_solves_take(monkeypatch, 10.0)
    mixed = [*knapsacks[:6], *examples.facility_location(2, sites=3, customers=4)]
    learner = Learner(0.2, options={"mip_rel_gap": 0.0}).fit(mixed)
    learner.save(tmp_path / "learner")
    loaded = Learner.load(tmp_path / "learner")
    assert loaded.validation == learner.validation
    assert loaded.predict(knapsacks[-1]) == learner.predict(knapsacks[-1])
    assert loaded.update(mixed).remembered == 8
    Learner().save(tmp_path / "empty")
    assert Learner.load(tmp_path / "empty").remembered == 0


def test_other_files_are_refused(learner, tmp_path):
    path = tmp_path / "learner.npz"
    learner.save(path)
    whole = path.read_bytes()
    np.save(tmp_path / "array.npy", np.zeros(3))
    flipped = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
    for content in (b"", b"hello", whole[:-99], flipped, (tmp_path / "array.npy").read_bytes()):
        path.write_bytes(content)
        with pytest.raises(fh.InputError, match="damaged, or is not a saved learner"):
            Learner.load(path)
    heading = json.dumps({"format": "forehedge learner", "version": 99}).encode()
    np.savez(path, heading=np.frombuffer(heading, np.uint8))
    with pytest.raises(fh.InputError, match="later release"):
        Learner.load(path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda: ([],), "problems is empty"),
        (lambda: (parity(1),), "must be a list, not one LpProblem"),
        (lambda: ("monday.mps",), "must be a list, not one str"),
        (lambda: ([parity(1), 3],), r"problems\[1\]: expected a pulp.LpProblem"),
        (lambda: ([parity(1)], [None, None]), "1 problems and 2 solutions"),
        (lambda: ([parity(1)], [{"z": 1}]), "'z', which is not"),
        (lambda: ([parity(1)], [{"x": 1}]), "not feasible"),
        (lambda: ([parity(1)], [[1, 1]]), "must map names to values"),
    ],
)
def test_bad_past_problems_are_named_and_change_nothing(learner, arguments, message):
    with pytest.raises(fh.InputError, match=message):
        learner.fit(*arguments())
    assert learner.remembered == 100
