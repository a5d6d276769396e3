import itertools
import pickle
import time

import numpy as np
import pulp
import pytest

import forehedge as fh
from forehedge import lp
from forehedge.warmstart import Fix, FixTop, Lean, Learner, Plain, Start, TrustRegion, examples
from processes import output_after_ctrl_c, start_python


class Steady:
    """Gives every variable the same chance of leaving its rounded relaxed value."""

    def __init__(self, chance):
        self.chance = chance

    def fit(self, features, labels):
        return self

    def predict_proba(self, features):
        return np.tile([1 - self.chance, self.chance], (len(features), 1))


@pytest.fixture(scope="module")
def past():
    problems = examples.knapsack(30, items=12)
    for problem in problems:
        Learner().solve(problem)
    return problems


def steady(past, chance=0.0, strategy=None):
    return Learner(strategy=strategy or Fix(), classifier=Steady(chance)).fit(past, validate=False)


def three_items(room=50, value_unit=1, weight_unit=1):
    """With room for 50 the relaxation takes a, b and 2/3 of c for 240; the optimum is 220."""
    problem = pulp.LpProblem("three", pulp.LpMaximize)
    x = [problem.add_variable(name, cat="Binary") for name in "abc"]
    problem += value_unit * pulp.lpDot([60, 100, 120], x)
    problem += weight_unit * pulp.lpDot([10, 20, 30], x) <= weight_unit * room
    return problem


def test_the_proof_corrects_a_wrong_guess(past):
    problem = three_items()
    solution = steady(past).solve(problem)
    assert (solution.status, solution.objective, solution.gap) == ("optimal", 220, 0)
    assert solution.released
    assert solution.values == {"a": 0, "b": 1, "c": 1}
    assert {each.name: each.varValue for each in problem.variables()} == solution.values
    assert pulp.value(problem.objective) == 220


@pytest.mark.parametrize(("value_unit", "weight_unit"), [(1e-9, 1), (1, 1e-8), (1e-9, 1e-11)])
def test_small_units_change_no_answer(past, tmp_path, value_unit, weight_unit):
    problem = three_items(50, value_unit, weight_unit)
    problem.writeMPS(str(tmp_path / "small.mps"))
    quick = steady(past).solve(problem, prove=False)
    assert (quick.status, quick.gap) == ("heuristic", pytest.approx(60 / 160))
    assert quick.bound / value_unit == pytest.approx(220)
    for given in (problem, tmp_path / "small.mps"):
        solution = Learner().solve(given)
        assert solution.values == {"a": 0, "b": 1, "c": 1}
        assert solution.objective / value_unit == pytest.approx(220)


def depots(big_m):
    """Shipping 10 costs 80 + 20 from the first depot, and more from any other."""
    problem = pulp.LpProblem("depots")
    opened = [problem.add_variable(f"open_{at}", cat="Binary") for at in range(4)]
    shipped = [problem.add_variable(f"ship_{at}", 0) for at in range(4)]
    problem += pulp.lpDot([80, 95, 70, 60], opened) + pulp.lpDot([2, 1, 4, 5], shipped)
    problem += pulp.lpSum(shipped) >= 10
    for amount, is_open in zip(shipped, opened, strict=True):
        problem += amount <= big_m * is_open
    return problem


@pytest.mark.parametrize("strategy", [Plain(), Lean(), Fix()], ids=repr)
@pytest.mark.parametrize("big_m", [1e7, 1e9])
def test_nothing_slips_through_a_big_m(past, strategy, big_m):
    solution = steady(past, strategy=strategy).solve(depots(big_m))
    assert (solution.optimal, solution.objective) == (True, pytest.approx(100))
    assert solution.values["open_0"] == 1


def test_a_big_m_beyond_any_tolerance_is_named():
    with pytest.raises(fh.InputError, match=r"'open_1' off a whole number by 1e-12.*big M"):
        Learner().solve(depots(1e13))


def test_an_absolute_gap_ends_the_search_but_is_still_reported(past):
    learner = Learner(strategy=Fix(), classifier=Steady(0), options={"mip_abs_gap": 70.0})
    solution = learner.fit(past, validate=False).solve(three_items())
    assert (solution.objective, solution.gap) == pytest.approx((160, 60 / 160))


def test_infeasible_fixings_are_released_by_stages(past):
    solution = steady(past).solve(three_items(), prove=False)
    assert (solution.fixed, solution.released) == (2, False)
    assert (solution.status, solution.optimal, solution.objective) == ("heuristic", False, 160)
    assert (solution.bound, solution.gap) == pytest.approx((220, 60 / 160))


@pytest.mark.parametrize("prove", [True, False])
def test_a_gap_releases_only_when_the_bound_does_not_prove_it(past, prove):
    wide = steady(past).solve(three_items(), prove, gap=0.4)
    assert (wide.status, wide.objective, wide.released) == ("within gap", 160, False)
    narrow = steady(past).solve(three_items(), prove, gap=0.1)
    assert (narrow.objective, narrow.released) == (220, True)


def test_reduced_costs_can_prove_the_optimum_with_no_release(past):
    solution = steady(past, strategy=FixTop(2)).solve(three_items(room=33))
    assert (solution.optimal, solution.objective, solution.released) == (True, 160, False)


def test_reduced_costs_rule_out_nothing_that_is_only_just_better(past):
    # Keeping a and b gives 219. Dropping a costs at least 20 of the relaxation's 240, and no more.
    problem = pulp.LpProblem("four", pulp.LpMaximize)
    x = [problem.add_variable(name, cat="Binary") for name in "abcd"]
    problem += pulp.lpDot([60, 100, 120, 59], x)
    problem += pulp.lpDot([10, 20, 30, 20], x) <= 50
    learner = steady(past, strategy=FixTop(2))
    assert [learner.solve(problem, prove).objective for prove in (False, True)] == [219, 220]


def test_a_trust_region_allows_its_flips_and_no_more(past):
    # The guess is to take nothing.
    for flips, best in ((1, 120), (2, 220)):
        learner = steady(past, 1.0, TrustRegion(0.9, flips))
        assert learner.solve(three_items(), prove=False).objective == best


def test_a_start_always_goes_on_to_the_whole_problem(past):
    assert steady(past, strategy=Start()).solve(three_items(), prove=False).objective == 220


def test_a_past_solution_is_recalled_only_while_it_is_feasible(past):
    learner = steady([*past, three_items()], 1.0)
    assert learner.solve(three_items(room=51), prove=False, learn=False).objective == 220
    assert learner.solve(three_items(room=49.99999), prove=False).objective == 0


def test_past_solutions_too_good_to_be_feasible_do_not_crowd_out_the_rest(past):
    roomy = [three_items(room) for room in range(60, 72)]
    learner = steady([*past, three_items(), *roomy], 1.0)
    assert learner.solve(three_items(room=51), prove=False).objective == 220


def test_infeasible_and_unbounded_are_statuses(past):
    problem = three_items()
    steady(past).solve(problem)
    problem += pulp.lpSum(problem.variables()) == 1.5
    solution = steady(past).solve(problem, prove=False)
    assert (solution.status, solution.objective) == ("infeasible", None)
    assert [each.varValue for each in problem.variables()] == [None] * 3

    problem = pulp.LpProblem("open", pulp.LpMaximize)
    problem += problem.add_variable("x", 0, None, "Integer")
    assert repr(steady(past).solve(problem)).startswith("No solution: unbounded")


def test_linear_and_empty_problems_are_solved(past):
    problem = pulp.LpProblem("linear", pulp.LpMaximize)
    assert steady(past).solve(problem).optimal
    problem += 2 * problem.add_variable("x", 0, 1.5)
    solution = steady(past).solve(problem, prove=False)
    assert (solution.optimal, solution.objective, solution.strategy) == (True, 3, Plain())


def test_a_file_is_solved(past, tmp_path):
    three_items().writeMPS(str(tmp_path / "three.mps"))
    assert steady(past).solve(tmp_path / "three.mps").objective == 220


def model_of(problem):
    bounds = [(each.name, each.lowBound, each.upBound, each.cat) for each in problem.variables()]
    return bounds, list(map(str, problem.constraints())), str(problem.objective), problem.sense


@pytest.mark.parametrize("strategy", [Fix(), TrustRegion(flips=1)], ids=repr)
def test_only_values_change(past, strategy):
    problem = three_items()
    steady(past, strategy=strategy).solve(problem)
    assert model_of(problem) == model_of(three_items())


def test_nothing_changes_after_an_error(past):
    problem = three_items()
    with pytest.raises(fh.InputError, match="two probabilities"):
        steady(past, float("nan")).solve(problem)
    assert model_of(problem) == model_of(three_items())
    assert [each.varValue for each in problem.variables()] == [None] * 3


@pytest.mark.parametrize("prove", [True, False])
@pytest.mark.parametrize("time_limit", [0, 0.3])
def test_a_time_limit_holds_and_is_not_called_optimal(past, prove, time_limit):
    (problem,) = examples.set_cover(1)
    learner = steady(past, strategy=FixTop(30))
    started = time.monotonic()
    solution = learner.solve(problem, prove, time_limit=time_limit)
    # Unlimited, this takes hours.
    assert time.monotonic() - started < 5
    assert (solution.status, solution.optimal) == ("time limit", False)
    assert getattr(problem, "status", 0) == 0
    assert solution.objective is None or problem.valid(1e-6)
    assert learner.remembered == len(past)


def test_an_overrun_returns_the_best_point_so_far(past, monkeypatch):
    def overrun(program, options, start, should_stop, on_point):
        on_point(np.array([1.0, 0, 0]))
        time.sleep(1)
        return lp.Outcome("infeasible")

    monkeypatch.setattr("forehedge.warmstart.running.run_highs", overrun)
    solution = Learner().solve(three_items(), time_limit=0.3, learn=False)
    assert (solution.status, solution.objective) == ("time limit", 60)


@pytest.mark.parametrize("failing_run", [0, 1], ids=["relaxation", "reduced problem"])
def test_numerical_trouble_on_the_way_leads_to_the_whole_problem(past, monkeypatch, failing_run):
    learner, runs = steady(past), itertools.count()

    def troubled(*given):
        return lp.Outcome("failed") if next(runs) == failing_run else lp.run_highs(*given)

    monkeypatch.setattr("forehedge.warmstart.running.run_highs", troubled)
    assert learner.solve(three_items(), prove=False).objective == 220


def test_ctrl_c_stops_solve_and_fit_and_changes_nothing():
    for call in ("solve(problems[0])", "fit(problems)"):
        child = start_python(f"""
import highspy
from forehedge.warmstart import Learner, examples
problems, learner = examples.set_cover(3), Learner()
try:
    print(flush=True)
    learner.{call}
except KeyboardInterrupt:
    print({{each.varValue for each in problems[0].variables()}}, learner.remembered)
""")
        assert output_after_ctrl_c(child, 0.15).strip() == "{None} 0"
        assert child.returncode == 0


def test_the_users_own_highs_threads_do_not_clash_with_ours(past):
    child = start_python("""
import pulp
from forehedge.warmstart import Learner, examples
(problem,) = examples.knapsack(1)
problem.solve(pulp.HiGHS(msg=False, threads=2))
print(round(pulp.value(problem.objective)) == Learner().solve(problem).objective)
""")
    assert child.communicate(timeout=60)[0].strip() == "True"


def test_a_solution_prints_and_pickles(past):
    solution = steady(past).solve(three_items(), prove=False)
    assert repr(solution).startswith("Heuristic: objective 160, proven within 37.50%")
    assert pickle.loads(pickle.dumps(solution)) == solution


def test_a_learner_can_be_sent_to_another_process(past):
    learner = Learner(strategy=Fix()).fit(past, validate=False)
    assert pickle.loads(pickle.dumps(learner)).predict(past[0]) == learner.predict(past[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Learner(loss=-1), "loss must be"),
        (lambda: Learner(strategy="fix"), "strategy must be"),
        (lambda: Learner(classifier=Steady), r"write Steady\(\)"),
        (lambda: Learner(classifier=object()), "predict_proba"),
        (lambda: Learner(options={"mip_gap": 0.1}), "no option 'mip_gap'"),
        (lambda: Learner(options={"mip_max_nodes": 1}), "void the proof"),
        (lambda: Learner().solve(three_items(), gap=5), "gap must be"),
        (lambda: Learner().solve(three_items(), 0.01), "prove must be"),
        (lambda: Learner().solve(three_items(), time_limit=-1), "time_limit must be"),
        (lambda: Learner().solve([three_items()]), "not list"),
        (lambda: Learner().predict(three_items()), "call fit first"),
        (lambda: Fix(99), "confidence must be"),
        (lambda: FixTop(), "either k or share"),
        (lambda: FixTop(0.5), "k must be a whole number"),
        (lambda: TrustRegion(flips=0), "flips must be"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(fh.InputError, match=message):
        call()
