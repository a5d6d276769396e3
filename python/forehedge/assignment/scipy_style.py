"""SciPy's `linear_sum_assignment`, on our solver."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge._core.assignment import NoFullMatching, matched_pairs
from forehedge.arguments import flag
from forehedge.assignment.costs import readable
from forehedge.assignment.results import infeasible
from forehedge.errors import Error, InputError


class NotNumbersError(Error, TypeError):
    """The costs cannot be read as real numbers. SciPy raises a `TypeError` there."""


def linear_sum_assignment(
    cost_matrix: Any, maximize: bool = False
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows, in increasing order, and the columns of a matching of least total cost.

    A drop-in for `scipy.optimize.linear_sum_assignment`, with the same result format and kinds of
    exception. Among equally good matchings it may pick another. Integers are not rounded to floats.

    Examples
    --------
    >>> linear_sum_assignment([[4, 1, 3], [2, 0, 5], [3, 2, 2]])
    (array([0, 1, 2]), array([1, 0, 2]))
    """
    maximize = maximize is not False and flag("maximize", maximize)
    try:
        return matched_pairs(cost_matrix, maximize) or _after_converting(cost_matrix, maximize)
    except NoFullMatching as crowded:
        raise infeasible(
            crowded, None, None, "forehedge.assign(partial=True) allows that"
        ) from None


def _after_converting(
    cost_matrix: Any, maximize: bool
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    try:
        costs = np.asarray(cost_matrix)
        if costs.dtype.kind not in "bif" and not (
            costs.dtype.kind == "u" and costs.max(initial=0) < 2**63
        ):
            # As in SciPy, lists are converted entry by entry, and arrays only where that is safe.
            is_array = hasattr(cost_matrix, "__array__")
            costs = (
                costs.astype(np.float64, casting="safe")
                if is_array
                else np.array(cost_matrix, np.float64)
            )
    except TypeError as cause:
        raise NotNumbersError(str(cause)) from cause
    except (ValueError, OverflowError) as cause:
        raise InputError(str(cause)) from cause
    if costs.ndim != 2:
        raise InputError(f"expected a matrix (2-D array), got a {costs.ndim} array")
    pairs = matched_pairs(readable(costs), maximize)
    assert pairs is not None, "the array was made readable"
    return pairs
