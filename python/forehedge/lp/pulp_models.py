"""Turning PuLP problems into arrays and back, with the calls that PuLP 3.3 and 4 share."""

from collections import Counter
from typing import Any

import numpy as np

from forehedge.errors import InputError
from forehedge.lp.program import Program, check_numbers

# PuLP pads an empty objective or constraint with this variable, which is fixed at 0.
_PLACEHOLDER = "__dummy"


def from_pulp(problem: Any) -> tuple[Program, list[Any]]:
    """A copy of `problem` as arrays, and its variables in the order of the columns."""
    import pulp

    if not isinstance(problem, pulp.LpProblem):
        raise InputError(f"expected a pulp.LpProblem, not {type(problem).__name__}")
    if problem.has_sos() if hasattr(problem, "has_sos") else problem.sos1 or problem.sos2:
        raise InputError("special ordered sets are not supported; model them with binaries")
    variables = _variables(problem)
    names = [variable.name for variable in variables]
    column_of = {name: column for column, name in enumerate(names)}
    if len(column_of) < len(names):
        raise InputError(f"two variables are named {Counter(names).most_common(1)[0][0]!r}")

    costs = np.zeros(len(names))
    objective = pulp.lpSum([] if problem.objective is None else [problem.objective])
    for variable, cost in objective.items():
        if variable.name in column_of:
            costs[column_of[variable.name]] = cost
    constraints = problem.constraints()
    starts, columns, coefficients = [0], [], []
    for constraint in constraints:
        for variable, coefficient in constraint.items():
            column = column_of.get(variable.name)
            if column is not None:
                columns.append(column)
                coefficients.append(coefficient)
        starts.append(len(columns))
    sides = np.array([-constraint.constant for constraint in constraints], np.float64)
    senses = np.array([constraint.sense for constraint in constraints])
    program = Program(
        maximize=problem.sense == pulp.LpMaximize,
        costs=costs,
        offset=float(objective.constant),
        lower=_bounds([variable.lowBound for variable in variables], -np.inf),
        upper=_bounds([variable.upBound for variable in variables], np.inf),
        integer=np.array([variable.cat != pulp.LpContinuous for variable in variables], bool),
        starts=np.array(starts, np.int32),
        columns=np.array(columns, np.int32),
        coefficients=np.array(coefficients, np.float64),
        row_lower=np.where(senses == pulp.LpConstraintLE, -np.inf, sides),
        row_upper=np.where(senses == pulp.LpConstraintGE, np.inf, sides),
        variable_names=names,
        row_names=[each.name or f"constraint {row + 1}" for row, each in enumerate(constraints)],
    )
    check_numbers(program)
    return program, variables


def to_pulp(program: Program) -> tuple[Any, list[Any]]:
    """`program` as a new PuLP problem, and its variables.

    The problem always minimises, with the costs negated if need be, because solvers and PuLP
    versions disagree on the sign of duals when maximising. It lacks the offset.
    """
    import pulp

    problem = pulp.LpProblem("program", pulp.LpMinimize)
    variables = [
        problem.add_variable(
            f"x{column}",
            low if low > -np.inf else None,
            high if high < np.inf else None,
            pulp.LpInteger if integer else pulp.LpContinuous,
        )
        for column, (low, high, integer) in enumerate(
            zip(program.lower.tolist(), program.upper.tolist(), program.integer, strict=True)
        )
    ]
    costs = -program.costs if program.maximize else program.costs
    problem += pulp.lpDot(costs.tolist(), variables)
    sides = zip(program.row_lower.tolist(), program.row_upper.tolist(), strict=True)
    for row, (low, high) in enumerate(sides):
        span = slice(program.starts[row], program.starts[row + 1])
        members = [variables[column] for column in program.columns[span]]
        total = pulp.lpDot(program.coefficients[span].tolist(), members)
        if low == high:
            problem += total == low, f"equal{row}"
            continue
        if low > -np.inf:
            problem += total >= low, f"least{row}"
        if high < np.inf:
            problem += total <= high, f"most{row}"
    return problem, variables


def _variables(problem: Any) -> list[Any]:
    """Those of the problem, except PuLP's placeholder."""
    unnamed = "a variable has no name; give each one a name of its own"
    try:
        variables = problem.variables()
    except TypeError as cause:  # PuLP 3 sorts them by name.
        raise InputError(unnamed) from cause
    if not all(variable.name for variable in variables):
        raise InputError(unnamed)
    return [
        variable
        for variable in variables
        if variable.name != _PLACEHOLDER or (variable.lowBound, variable.upBound) != (0, 0)
    ]


def _bounds(bounds: list[float | None], absent: float) -> Any:
    return np.array([absent if bound is None else bound for bound in bounds], np.float64)
