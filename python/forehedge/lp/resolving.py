"""One linear program, built once and solved again and again as its numbers change."""

from __future__ import annotations

from dataclasses import replace
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forehedge.errors import Error, InputError
from forehedge.lp.highs import load_highs
from forehedge.lp.program import Program
from forehedge.lp.pulp_models import to_pulp

Floats = NDArray[np.float64]
Columns = NDArray[np.int32]

_MIP_GAP = 1e-7
# Stands in for infinite bounds while looking for the cause of unboundedness.
_FAR = 1e13


class NoOptimumError(InputError):
    """The message starts with "infeasible" or "unbounded", and names a constraint or variable."""

    def __init__(self, message: str, is_unbounded: bool = False) -> None:
        super().__init__(message)
        self.is_unbounded = is_unbounded


class Optimum(NamedTuple):
    objective: float
    values: Floats
    reduced_costs: Floats
    """How the objective moves with each variable that rests at a bound."""


class Resolver:
    """Keeps `program` and its basis in HiGHS. A PuLP `solver`, if given, does the solving."""

    def __init__(self, program: Program, solver: Any = None) -> None:
        import highspy

        self._highs = load_highs(replace(program, integer=np.zeros_like(program.integer)))
        # The programs are small and solved warm, where presolve only costs time.
        self._highs.setOptionValue("presolve", "off")
        self._optimal = highspy.HighsModelStatus.kOptimal
        self._program, self._solver = program, solver
        self._variable_names = list(program.variable_names)
        self._row_names = list(program.row_names)

    def add_columns(self, name: str, count: int) -> Columns:
        """Variables in no constraint, fixed at 0 until their bounds are set."""
        self._highs.addVars(count, np.zeros(count), np.zeros(count))
        self._variable_names += [name] * count
        return np.arange(len(self._variable_names), dtype=np.int32)[-count:]

    def add_row(
        self, name: str, columns: ArrayLike, coefficients: ArrayLike, lower: float, upper: float
    ) -> None:
        members = np.asarray(columns, np.int32)
        self._highs.addRow(lower, upper, len(members), members, np.asarray(coefficients, float))
        self._row_names.append(name)

    def set_bounds(self, columns: Columns, lower: Floats, upper: Floats) -> None:
        self._highs.changeColsBounds(len(columns), columns, lower, upper)

    def set_costs(self, columns: Columns, costs: Floats) -> None:
        self._highs.changeColsCost(len(columns), columns, costs)

    def forget_basis(self) -> None:
        """Make the choice among tied optima independent of earlier solves."""
        self._highs.passModel(self._highs.getLp())

    def solve(self) -> Optimum:
        if self._solver is not None:
            return self._solve_with_pulp(self._current())
        self._highs.run()
        if self._highs.getModelStatus() != self._optimal:
            # A long run of warm starts can wear a basis out.
            self.forget_basis()
            self._highs.run()
        return self._optimum(self._highs)

    def solve_whole(self, columns: Columns) -> Optimum:
        """Solve with `columns` restricted to whole numbers. Reduced costs then mean nothing."""
        program = self._current()
        program.integer[columns] = True
        if self._solver is not None:
            return self._solve_with_pulp(program)
        highs = load_highs(program)
        highs.setOptionValue("mip_rel_gap", _MIP_GAP)
        # A stage is nearly whole already, and these would take most of the time.
        for heuristic in ("feasibility_jump", "rins", "rens", "root_reduced_cost"):
            highs.setOptionValue(f"mip_heuristic_run_{heuristic}", False)
        highs.run()
        if highs.getModelStatus() != self._optimal:
            raise NoOptimumError("infeasible: the constraints allow no plan in whole numbers")
        return self._optimum(highs)

    def _optimum(self, highs: Any) -> Optimum:
        if highs.getModelStatus() != self._optimal:
            raise self._diagnosis()
        solution = highs.getSolution()
        return Optimum(
            highs.getObjectiveValue(), np.array(solution.col_value), np.array(solution.col_dual)
        )

    def _current(self) -> Program:
        self._highs.ensureRowwise()
        lp = self._highs.getLp()
        return replace(
            self._program,
            costs=np.array(lp.col_cost_),
            lower=np.array(lp.col_lower_),
            upper=np.array(lp.col_upper_),
            integer=np.zeros(lp.num_col_, bool),
            starts=np.array(lp.a_matrix_.start_, np.int32),
            columns=np.array(lp.a_matrix_.index_, np.int32),
            coefficients=np.array(lp.a_matrix_.value_),
            row_lower=np.array(lp.row_lower_),
            row_upper=np.array(lp.row_upper_),
            variable_names=self._variable_names,
            row_names=self._row_names,
        )

    def _solve_with_pulp(self, program: Program) -> Optimum:
        problem, variables = to_pulp(program)
        result = problem.solve(self._solver)
        if getattr(result, "status", result) != 1:
            raise self._diagnosis()
        # A solver may say nothing of a variable that is in no constraint and costs nothing.
        values = np.array([variable.varValue or 0.0 for variable in variables])
        values = np.clip(values, program.lower, program.upper)
        prices = np.zeros(len(program.row_lower))
        for constraint in problem.constraints():
            if constraint.pi is None and not program.integer.any():
                raise InputError(f"{self._solver.name} gives no dual values; choose another solver")
            prices[int(constraint.name.lstrip(ascii_lowercase))] += constraint.pi or 0.0
        charges = program.coefficients * np.repeat(prices, np.diff(program.starts))
        charged = np.bincount(program.columns, charges, len(values))
        reduced_costs = program.costs + (charged if program.maximize else -charged)
        return Optimum(float(program.costs @ values) + program.offset, values, reduced_costs)

    def _diagnosis(self) -> Error:
        program = self._current()
        crossed = np.flatnonzero(program.lower > program.upper)
        if crossed.size:
            name = program.variable_names[crossed[0]]
            return NoOptimumError(f"infeasible: the least allowed for {name} exceeds the most")
        shortfalls = _least_violations(program)
        if shortfalls.size and shortfalls.max() > 1e-8:
            row = int(shortfalls.argmax())
            return NoOptimumError(
                f"infeasible: at best, {program.row_names[row]} is off by {shortfalls[row]:.6g}"
            )
        boxed = replace(
            program, lower=program.lower.clip(-_FAR, None), upper=program.upper.clip(None, _FAR)
        )
        highs = load_highs(boxed)
        highs.run()
        far = np.abs(highs.getSolution().col_value) > _FAR / 1e4
        if not far.any():
            return Error(
                "the solver failed; try units that make the model's numbers closer in size"
            )
        # The model's own variables come first, and one that costs or pays is the likelier cause.
        column = int(np.argmax(far * (1 + (program.costs != 0))))
        return NoOptimumError(
            f"unbounded: {program.variable_names[column]} gains without end. Give it a limit", True
        )


def _least_violations(program: Program) -> Floats:
    """By how much each row fails where their total is least. Ties blame the earlier row."""
    highs = load_highs(replace(program, maximize=False, costs=np.zeros_like(program.costs)))
    count = 2 * len(program.row_lower)
    slack = np.arange(count, dtype=np.int32)
    ones, signs = np.ones(count), np.resize([1.0, -1.0], count)
    highs.addCols(
        count,
        1 + 0.01 * slack / max(count, 1),
        0 * ones,
        np.inf * ones,
        count,
        slack,
        slack // 2,
        signs,
    )
    highs.run()
    slacks = np.array(highs.getSolution().col_value[len(program.costs) :])
    return np.asarray(slacks.reshape(-1, 2).sum(axis=1))
