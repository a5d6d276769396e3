"""The k best matchings."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge._core import assignment as core
from forehedge.arguments import flag, whole_number
from forehedge.assignment.results import Matching
from forehedge.assignment.solve import assign
from forehedge.errors import LimitError
from forehedge.matrices import as_matrix

MAX_SIZE = 16_384
"""The search works on a square of this side at most, which takes 2 GB."""

MAX_PAIRS_RETURNED = 1 << 26


def k_best(costs: Any, k: int, maximize: bool = False) -> list[Matching]:
    """The `k` full matchings of least total cost, best first; fewer if no more exist.

    `costs` is as in `assign`.

    Examples
    --------
    >>> [matching.total for matching in k_best([[1, 2], [3, 5]], 3)]
    [5, 6]
    """
    maximize = flag("maximize", maximize)
    matrix = as_matrix("costs", costs)
    k, shape = whole_number("k", k), matrix.values.shape
    if shape[0] * shape[1] > MAX_SIZE**2:
        raise LimitError(f"k_best takes at most {MAX_SIZE:,}² pairs, not {shape}")
    # This words any fault in the caller's own rows, columns and labels.
    assign(matrix, maximize)
    is_tall = shape[0] > shape[1]
    minimised = _minimised(matrix.values, maximize)
    minimised = minimised.T if is_tall else minimised
    kept = _columns_that_matter(minimised, k)
    if (
        len(kept) > MAX_SIZE
        or min(k, _most_matchings(minimised.shape)) * len(kept) > MAX_PAIRS_RETURNED
    ):
        raise LimitError(f"{k:,} matchings over {len(kept):,} columns are too many; ask for fewer")

    entries = matrix.values if isinstance(matrix.values, np.ndarray) else matrix.values.toarray()
    found = []
    for chosen in core.k_best(np.ascontiguousarray(minimised[:, kept]), k):
        rows, cols = np.arange(len(chosen)), kept[chosen]
        if is_tall:
            rows, cols = np.sort(cols), np.argsort(cols)
        paid = entries[rows, cols]
        found.append(
            Matching(
                rows,
                cols,
                paid,
                sum(paid.tolist()),
                shape=shape,
                maximize=maximize,
                row_labels=matrix.rows,
                col_labels=matrix.cols,
            )
        )
    return sorted(found, key=lambda matching: matching.total, reverse=maximize)


def _minimised(values: Any, maximize: bool) -> NDArray[np.float64]:
    sign = -1.0 if maximize else 1.0
    entries = values if isinstance(values, np.ndarray) else values.data
    signed: NDArray[np.float64] = sign * entries.astype(np.float64)
    largest = np.abs(signed[np.isfinite(signed)]).max(initial=0)
    if largest * max(values.shape) > (1e290 if entries.dtype.kind == "f" else 2.0**50):
        raise LimitError("k_best needs totals below 2^50 for integers, and 1e290 for floats")
    if isinstance(values, np.ndarray):
        return signed
    dense = np.full(values.shape, np.inf)
    dense[np.repeat(np.arange(len(dense)), np.diff(values.indptr)), values.indices] = signed
    return dense


def _columns_that_matter(costs: NDArray[np.float64], k: int) -> NDArray[np.intp]:
    """A row that passes over its n + k best columns could take any of k that are free instead."""
    depth = len(costs) + k
    if depth >= costs.shape[1]:
        return np.arange(costs.shape[1])
    return np.unique(np.argpartition(costs, depth, axis=1)[:, :depth])


def _most_matchings(shape: tuple[int, ...]) -> int:
    return math.perm(shape[1], min(shape[0], 20))
