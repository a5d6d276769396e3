"""A linear or integer program as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import InputError

# HiGHS's limits.
_INFINITE, _LARGEST_COEFFICIENT, LEAST_COEFFICIENT = 1e20, 1e15, 1e-12


@dataclass(frozen=True, eq=False)
class Program:
    """Optimise `costs · x + offset` with `row_lower ≤ A x ≤ row_upper` and `lower ≤ x ≤ upper`.

    Row i of A has `coefficients[starts[i]:starts[i + 1]]` in the same slice of `columns`.
    An absent bound is infinite.
    """

    maximize: bool
    costs: NDArray[np.float64]
    offset: float
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    integer: NDArray[np.bool_]
    starts: NDArray[np.int32]
    columns: NDArray[np.int32]
    coefficients: NDArray[np.float64]
    row_lower: NDArray[np.float64]
    row_upper: NDArray[np.float64]
    variable_names: Sequence[str]
    row_names: Sequence[str]

    def objective(self, values: NDArray[np.float64]) -> float:
        return float((self.costs * values).sum()) + self.offset

    def rows(self) -> NDArray[np.intp]:
        """The row of each coefficient."""
        return np.repeat(np.arange(len(self.row_lower)), np.diff(self.starts))

    def admits(self, values: NDArray[np.float64], tolerance: float = 1e-6) -> bool:
        """Whether `values` is feasible, to `tolerance` times each constraint's size or 1."""
        if not np.isfinite(values).all():
            return False
        rows, terms = self.rows(), self.coefficients * values[self.columns]
        totals = np.bincount(rows, terms, len(self.row_lower))
        sizes = np.bincount(rows, np.abs(terms), len(self.row_lower))
        row_excess = np.maximum(self.row_lower - totals, totals - self.row_upper)
        excess = np.maximum(self.lower - values, values - self.upper)
        return bool(
            (row_excess <= tolerance * np.maximum(1, sizes)).all()
            and (excess <= tolerance * np.maximum(1, np.abs(values))).all()
            and (np.abs(values - np.round(values))[self.integer] <= tolerance).all()
        )

    def rounded(self, values: NDArray[np.float64]) -> NDArray[np.float64] | None:
        """A solver's point with whole integers, or None if it depends on their being inexact."""
        # Adding 0 turns −0 into 0.
        whole = np.where(self.integer, values.round(), values) + 0.0
        moves, objective = whole - values, self.objective(values)
        if abs(self.objective(whole) - objective) > 1e-6 * max(1, abs(objective)):
            return None
        harmless = (np.abs(self.coefficients * moves[self.columns]) < 1e-7).all()
        return whole if harmless or self.admits(whole) else None

    def relaxed(self) -> "Program":
        return replace(self, integer=np.zeros_like(self.integer))

    def with_row(
        self, columns: NDArray[np.intp], coefficients: NDArray[np.float64], upper: float, name: str
    ) -> "Program":
        """The program with one more constraint, whose total is at most `upper`."""
        return replace(
            self,
            starts=np.append(self.starts, np.int32(len(self.columns) + len(columns))),
            columns=np.append(self.columns, columns.astype(np.int32)),
            coefficients=np.append(self.coefficients, coefficients),
            row_lower=np.append(self.row_lower, -np.inf),
            row_upper=np.append(self.row_upper, upper),
            row_names=[*self.row_names, name],
        )


def check_numbers(program: Program) -> None:
    """Refuse a number that HiGHS would reject or misread, and say where it is."""
    variables, rows = program.variable_names, program.row_names
    if not np.isfinite(program.offset):
        raise InputError(f"the constant of the objective is {program.offset}")
    for what, names, numbers, sound in (
        ("cost", variables, program.costs, np.abs(program.costs) < _INFINITE),
        ("lower bound", variables, program.lower, program.lower < _INFINITE),
        ("upper bound", variables, program.upper, program.upper > -_INFINITE),
        ("right-hand side", rows, program.row_lower, program.row_lower < _INFINITE),
        ("right-hand side", rows, program.row_upper, program.row_upper > -_INFINITE),
    ):
        if not sound.all():
            at = int(sound.argmin())
            raise InputError(
                f"the {what} of {names[at]!r} is {numbers[at]:g}; "
                f"it must be a number below {_INFINITE:g} in size"
            )
    sound = np.abs(program.coefficients) < _LARGEST_COEFFICIENT
    if not sound.all():
        at = int(sound.argmin())
        raise InputError(
            f"the coefficient of {variables[program.columns[at]]!r} in "
            f"{rows[program.rows()[at]]!r} is {program.coefficients[at]:g}; "
            f"it must be a number below {_LARGEST_COEFFICIENT:g} in size"
        )
