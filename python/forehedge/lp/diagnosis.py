"""Why a linear program has no optimum, in the names of its own constraints and variables."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import Error, InputError
from forehedge.lp.highs import load_highs
from forehedge.lp.program import Program
from forehedge.lp.running import run_interruptibly

# Stands in for infinite bounds while looking for the cause of unboundedness.
_FAR = 1e13


class NoOptimumError(InputError):
    """The message starts with "infeasible" or "unbounded", and names a constraint or variable."""

    def __init__(self, message: str, is_unbounded: bool = False) -> None:
        super().__init__(message)
        self.is_unbounded = is_unbounded


def diagnosis(program: Program) -> Error:
    """The error to raise for a linear program that a solver could not solve."""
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
    run_interruptibly(highs)
    far = np.abs(highs.getSolution().col_value) > _FAR / 1e4
    if not far.any():
        return Error("the solver failed; try units that make the model's numbers closer in size")
    # The model's own variables come first, and one that costs or pays is the likelier cause.
    column = int(np.argmax(far * (1 + (program.costs != 0))))
    return NoOptimumError(
        f"unbounded: {program.variable_names[column]} gains without end. Give it a limit", True
    )


def _least_violations(program: Program) -> NDArray[np.float64]:
    """By how much each row fails where their total is least. Ties blame the earlier row."""
    highs = load_highs(replace(program, maximize=False, costs=np.zeros_like(program.costs)))
    # Each row gets two slack columns of one entry each, which add to it and take from it.
    count = 2 * len(program.row_lower)
    slacks = np.arange(count, dtype=np.int32)
    costs = 1 + 0.01 * slacks / max(count, 1)
    lower, upper = np.zeros(count), np.full(count, np.inf)
    rows, signs = slacks // 2, np.resize([1.0, -1.0], count)
    highs.addCols(count, costs, lower, upper, count, slacks, rows, signs)
    run_interruptibly(highs)
    values = np.array(highs.getSolution().col_value[len(program.costs) :])
    return np.asarray(values.reshape(-1, 2).sum(axis=1))
