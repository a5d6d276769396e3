"""The solution that a PuLP problem holds."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Verdict = Literal["optimal", "within gap", "heuristic", "time limit", "infeasible", "unbounded"]

# PuLP 3's `status`, and its `sol_status` where there are values or a proof that there are none.
_CODES: dict[Verdict, tuple[int, int]] = {
    "optimal": (1, 1),
    "within gap": (1, 2),
    "heuristic": (0, 2),
    "time limit": (0, 2),
    "infeasible": (-1, -1),
    "unbounded": (-2, -2),
}


def read_values(problem: Any, variables: Sequence[Any]) -> NDArray[np.float64] | None:
    """The values that a solver left, if it left them all. PuLP 4 keeps no status to go by."""
    values = [variable.varValue for variable in variables]
    if getattr(problem, "status", 1) != 1 or None in values:
        return None
    return np.array(values, np.float64)


def write_values(
    problem: Any, variables: Sequence[Any], values: NDArray[np.float64] | None, verdict: Verdict
) -> None:
    """Give each variable its value, or None, and set the status if this PuLP keeps one."""
    plain = [None] * len(variables) if values is None else values.tolist()

    def write() -> None:
        for variable, value in zip(variables, plain, strict=True):
            variable.varValue = value
        # PuLP 3 cannot evaluate a constant objective until its placeholder has a value.
        if getattr(problem, "dummyVar", None) is not None:
            problem.dummyVar.varValue = 0.0
        if hasattr(problem, "assignStatus"):
            status, solution_status = _CODES[verdict]
            problem.assignStatus(status, min(0, status) if values is None else solution_status)

    try:
        write()
    except KeyboardInterrupt:
        # Half of one solution and half of another would be worse than either.
        write()
        raise
