import math
from dataclasses import replace

import numpy as np
import pulp
import pytest

import forehedge as fh
from forehedge import lp


def bakery(sense=pulp.LpMaximize):
    """Its maximum is 31, at 3 loaves, 1 cake and 0.5 of icing."""
    problem = pulp.LpProblem("bakery", sense)
    loaves = problem.add_variable("loaves", 0, 3, "Integer")
    cake = problem.add_variable("cake", cat="Binary")
    icing = problem.add_variable("icing", None, 4)
    problem += 5 * loaves + 8 * cake + 2 * icing + 7
    problem += loaves + 2 * cake <= 5, "flour"
    problem += loaves + icing >= 1, "orders"
    problem += 2 * icing - cake == 0, "recipe"
    return problem


def dense(program):
    matrix = np.zeros((len(program.row_lower), len(program.costs)))
    matrix[program.rows(), program.columns] = program.coefficients
    return matrix


def test_a_problem_becomes_its_arrays():
    problem = bakery()
    program, variables = lp.from_pulp(problem)
    assert [variable.name for variable in variables] == program.variable_names
    order = [program.variable_names.index(name) for name in ("loaves", "cake", "icing")]
    assert (program.maximize, program.offset) == (True, 7)
    assert program.costs[order].tolist() == [5, 8, 2]
    assert program.lower[order].tolist() == [0, 0, -math.inf]
    assert program.upper[order].tolist() == [3, 1, 4]
    assert program.integer[order].tolist() == [True, True, False]
    assert dense(program)[:, order].tolist() == [[1, 2, 0], [1, 0, 1], [0, -1, 2]]
    assert program.row_lower.tolist() == [-math.inf, 1, 0]
    assert program.row_upper.tolist() == [5, math.inf, 0]
    assert program.row_names == ["flour", "orders", "recipe"]


@pytest.mark.parametrize(("sense", "best"), [(pulp.LpMaximize, 31), (pulp.LpMinimize, 12)])
def test_highs_finds_the_known_optimum(sense, best):
    program, _ = lp.from_pulp(bakery(sense))
    outcome = lp.run_highs(program, {})
    assert outcome.status == "optimal"
    assert (program.objective(outcome.values), outcome.bound) == pytest.approx((best, best))


def test_the_way_back_minimises_and_splits_ranges():
    program, _ = lp.from_pulp(bakery())
    program = replace(program, row_upper=np.array([5, 3.0, 0]))
    problem, variables = lp.to_pulp(program)
    problem.solve(pulp.HiGHS(msg=False))
    assert program.objective(np.array([each.varValue for each in variables])) == pytest.approx(26)
    assert pulp.value(problem.objective) == pytest.approx(-19)


def test_an_empty_problem_is_solved_by_looking_at_its_rows():
    problem = pulp.LpProblem("empty")
    assert lp.run_highs(lp.from_pulp(problem)[0], {}).status == "optimal"
    problem += pulp.lpSum([]) >= 1
    assert lp.run_highs(lp.from_pulp(problem)[0], {}).status == "infeasible"


def test_the_placeholder_of_a_constant_objective_is_no_variable():
    problem = pulp.LpProblem("any")
    x = problem.add_variable("x", 0, 5, "Integer")
    problem += pulp.lpSum([3])
    problem += x >= 2
    problem.solve(pulp.HiGHS(msg=False))
    program, variables = lp.from_pulp(problem)
    assert (program.variable_names, program.offset) == (["x"], 3)
    lp.write_values(problem, variables, np.array([4.0]), "optimal")
    assert (x.varValue, pulp.value(problem.objective)) == (4, 3)


def test_odd_names_are_kept():
    problem = pulp.LpProblem("odd")
    names = ["café", "(1,'a')", "1e5", "x" * 300, "__dummy"]
    problem += pulp.lpSum(problem.add_variable(name, 0, 1) for name in names)
    assert sorted(lp.from_pulp(problem)[0].variable_names) == sorted(names)


@pytest.mark.parametrize(("name", "message"), [("x", "two variables are named"), ("", "no name")])
def test_variables_need_names_of_their_own(name, message):
    problem = pulp.LpProblem("twins")
    problem += problem.add_variable(name, 0, 1) + problem.add_variable(name, 0, 1)
    with pytest.raises(fh.InputError, match=message):
        lp.from_pulp(problem)


def test_only_a_problem_is_accepted():
    with pytest.raises(fh.InputError, match="not list"):
        lp.from_pulp([])


def test_special_ordered_sets_are_refused():
    problem = bakery()
    weights = {variable: weight for weight, variable in enumerate(problem.variables(), 1)}
    if hasattr(problem, "add_sos_group"):
        problem.add_sos_group(pulp._rustcore.SosKind.Sos1, "one", weights)
    else:
        problem.sos1["one"] = weights
    with pytest.raises(fh.InputError, match="special ordered sets"):
        lp.from_pulp(problem)


def test_a_huge_coefficient_is_placed():
    problem = bakery()
    problem += 1e16 * problem.variablesDict()["cake"] <= 1, "oven"
    with pytest.raises(fh.InputError, match=r"coefficient of 'cake' in 'oven' is 1e\+16"):
        lp.from_pulp(problem)


def test_a_side_that_highs_would_call_infinite_is_placed():
    problem = bakery()
    problem.constraints()[0].changeRHS(-1e25)
    with pytest.raises(fh.InputError, match=r"right-hand side of 'flour' is -1e\+25"):
        lp.from_pulp(problem)


@pytest.mark.parametrize(
    "field", ["costs", "lower", "upper", "row_upper", "coefficients", "offset"]
)
def test_nan_is_refused_anywhere(field):
    program, _ = lp.from_pulp(bakery())
    with pytest.raises(fh.InputError, match="nan"):
        lp.program.check_numbers(replace(program, **{field: getattr(program, field) * math.nan}))


def test_values_are_read_only_once_solved():
    problem = bakery()
    program, variables = lp.from_pulp(problem)
    assert lp.read_values(problem, variables) is None
    problem.solve(pulp.HiGHS(msg=False))
    assert program.objective(lp.read_values(problem, variables)) == pytest.approx(31)
    lp.write_values(problem, variables, None, "infeasible")
    assert [variable.varValue for variable in variables] == [None] * 3


@pytest.mark.skipif(not hasattr(pulp, "LpStatus"), reason="only PuLP 3 keeps a status")
@pytest.mark.parametrize(
    ("verdict", "values", "status", "solution_status"),
    [
        ("optimal", np.ones(3), "Optimal", "Optimal Solution Found"),
        ("within gap", np.ones(3), "Optimal", "Solution Found"),
        ("heuristic", np.ones(3), "Not Solved", "Solution Found"),
        ("time limit", np.ones(3), "Not Solved", "Solution Found"),
        ("time limit", None, "Not Solved", "No Solution Found"),
        ("infeasible", None, "Infeasible", "No Solution Exists"),
        ("unbounded", None, "Unbounded", "Solution is Unbounded"),
    ],
)
def test_the_status_claims_no_more_than_is_proven(verdict, values, status, solution_status):
    problem = bakery()
    lp.write_values(problem, lp.from_pulp(problem)[1], values, verdict)
    assert pulp.LpStatus[problem.status] == status
    assert pulp.LpSolution[problem.sol_status] == solution_status


@pytest.mark.parametrize(
    ("loaves", "cake", "icing", "feasible"),
    [(3, 1, 0.5, True), (2.5, 1, 0.5, False), (4, 0, 0, False), (3, 1, 0.6, False)],
)
def test_a_point_must_keep_rows_bounds_and_integrality(loaves, cake, icing, feasible):
    program, _ = lp.from_pulp(bakery())
    point = {"loaves": loaves, "cake": cake, "icing": icing}
    assert program.admits(np.array([point[name] for name in program.variable_names])) == feasible


@pytest.mark.parametrize(("odd", "status"), [(1, "infeasible"), (2, "unbounded")])
def test_unbounded_is_told_from_infeasible(odd, status):
    problem = pulp.LpProblem("open", pulp.LpMaximize)
    x, y = (problem.add_variable(name, 0, 9, "Integer") for name in "xy")
    problem += problem.add_variable("z", 0, None, "Integer") + x
    problem += 2 * x + 4 * y == 4 + odd
    assert lp.run_highs(lp.from_pulp(problem)[0], {}).status == status
