"""One linear program, built once and solved again and again as its numbers change."""

from __future__ import annotations

import threading
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from forehedge.errors import Error, InputError
from forehedge.lp.diagnosis import NoOptimumError, diagnosis
from forehedge.lp.highs import held_program, load_highs
from forehedge.lp.program import Program
from forehedge.lp.pulp_models import to_pulp
from forehedge.lp.running import Options, run_highs, run_interruptibly

Floats = NDArray[np.float64]
Columns = NDArray[np.int32]

# A stage is nearly whole already, and these heuristics would take most of the time.
_WHOLE_SETTINGS: Options = {
    "mip_rel_gap": 1e-7,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


class Optimum(NamedTuple):
    objective: float
    values: Floats
    reduced_costs: Floats
    """How the objective moves with each variable that rests at a bound."""


class Resolver:
    """Keeps `program` and its basis in HiGHS. A PuLP `solver`, if given, does the solving."""

    def __init__(self, program: Program, solver: Any = None) -> None:
        import highspy

        self._kept = load_highs(program.relaxed())
        self._running = threading.Lock()
        # The programs are small and solved warm, where presolve only costs time.
        self._highs.setOptionValue("presolve", "off")
        self._optimal = highspy.HighsModelStatus.kOptimal
        self._solver = solver
        self._variable_names = list(program.variable_names)
        self._row_names = list(program.row_names)

    @property
    def _highs(self) -> Any:
        # A run that Ctrl-C has abandoned keeps the model until it has wound down.
        with self._running:
            return self._kept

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
        highs = self._highs
        run_interruptibly(highs, lock=self._running)
        if highs.getModelStatus() != self._optimal:
            # A long run of warm starts can wear a basis out.
            self.forget_basis()
            run_interruptibly(highs, lock=self._running)
            if highs.getModelStatus() != self._optimal:
                raise diagnosis(self._current())
        solution = highs.getSolution()
        return Optimum(
            highs.getObjectiveValue(), np.array(solution.col_value), np.array(solution.col_dual)
        )

    def solve_whole(self, columns: Columns) -> Optimum:
        """Solve with `columns` restricted to whole numbers. Reduced costs then mean nothing."""
        program = self._current()
        program.integer[columns] = True
        if self._solver is not None:
            return self._solve_with_pulp(program)
        best = run_highs(program, _WHOLE_SETTINGS)
        if best.status == "failed":
            raise Error("HiGHS failed; try units that make the model's numbers closer in size")
        if best.values is None:
            raise NoOptimumError("infeasible: the constraints allow no plan in whole numbers")
        return Optimum(program.objective(best.values), best.values, np.zeros_like(best.values))

    def _current(self) -> Program:
        return held_program(self._highs, self._variable_names, self._row_names)

    def _solve_with_pulp(self, program: Program) -> Optimum:
        problem, variables = to_pulp(program)
        result = problem.solve(self._solver)
        if getattr(result, "status", result) != 1:
            raise diagnosis(self._current())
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
        return Optimum(program.objective(values), values, reduced_costs)
