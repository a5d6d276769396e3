"""`assign` and `assign_points`."""

from typing import Any, Literal

import numpy as np

from forehedge._core import assignment as core
from forehedge.arguments import flag, number_array
from forehedge.assignment.costs import by_label, for_core, with_unmatched
from forehedge.assignment.partial import largest_matching
from forehedge.assignment.results import Assignment, infeasible
from forehedge.errors import InputError
from forehedge.matrices import Matrix, as_matrix


def assign(
    costs: Any,
    maximize: bool = False,
    unmatched: Any = None,
    partial: bool = False,
    col_prices: Any = None,
) -> Assignment:
    """Match rows to columns, one to one, at the least total cost.

    Every row is matched, or every column if those are fewer. Integer costs are solved exactly.

    Parameters
    ----------
    costs
        An array, a sparse or masked array, a data frame, or one dict for each row. `inf` (`-inf`
        when maximising) or an absent entry forbids a pair.
    maximize
        Seek the greatest total.
    unmatched
        Lets rows be left out, each adding this to the total: one number, a list or a dict.
    partial
        If no full matching exists, return the cheapest of the largest ones.
    col_prices
        A guess at the result's `col_prices`, such as those of a similar problem. A good one saves
        time; the result is optimal however wrong it is.

    Raises
    ------
    InfeasibleError
        If no full matching exists. It names rows that compete for too few columns.

    Examples
    --------
    >>> best = assign([[4, 1, 3], [2, 0, 5], [3, 2, 2]])
    >>> best.cols.tolist(), best.total
    ([1, 0, 2], 5)
    """
    matrix = as_matrix("costs", costs)
    entries, structure = for_core(matrix.values)
    shape = matrix.values.shape
    if unmatched is not None:
        if partial:
            raise InputError("give unmatched or partial=True, not both")
        unmatched = by_label("unmatched", unmatched, matrix.rows, shape[0], "row")
        entries, unmatched = with_unmatched(entries, unmatched)
    if col_prices is not None:
        col_prices = by_label("col_prices", col_prices, matrix.cols, shape[1], "column").astype(
            np.float64
        )
    try:
        fields = core.assign(
            (entries, structure), flag("maximize", maximize), unmatched, col_prices
        )
    except core.NoFullMatching as crowded:
        if not partial:
            cure = "use the option partial, or unmatched, to let rows be left out"
            raise infeasible(crowded, matrix.rows, matrix.cols, cure) from None
        fields = largest_matching(matrix.values, flag("maximize", maximize))
    return Assignment(
        *fields,
        shape=shape,
        maximize=flag("maximize", maximize),
        row_labels=matrix.rows,
        col_labels=matrix.cols,
    )


def assign_points(
    xs: Any,
    ys: Any,
    metric: Literal["euclidean", "sqeuclidean", "cityblock", "chebyshev"] = "euclidean",
    *,
    unmatched: Any = None,
) -> Assignment:
    """Match the points `xs` (rows) to the points `ys` (columns) at the least total distance.

    The matrix of distances is never built, so memory is linear in the points. Each set is a table
    with one point a row, or a list of numbers on a line. `unmatched` is as in `assign`.

    Examples
    --------
    >>> assign_points([[0, 0], [5, 5]], [[5, 6], [3, 4], [9, 9]]).total
    6.0
    """
    rows, cols = _points("xs", xs), _points("ys", ys)
    tables = [np.require(points.values, np.float64, ["C", "A"]) for points in (rows, cols)]
    if rows.cols and cols.cols and rows.cols != cols.cols and set(rows.cols) == set(cols.cols):
        tables[1] = np.ascontiguousarray(
            tables[1][:, [cols.cols.index(name) for name in rows.cols]]
        )
    if tables[0].shape[1] != tables[1].shape[1]:
        raise InputError(
            f"xs have {tables[0].shape[1]} coordinates each, but ys have {tables[1].shape[1]}"
        )
    shape = len(tables[0]), len(tables[1])
    if unmatched is not None:
        unmatched = by_label("unmatched", unmatched, rows.rows, shape[0], "point").astype(
            np.float64
        )
    fields = core.assign_points(tables[0], tables[1], str(metric), unmatched)
    return Assignment(*fields, shape=shape, row_labels=rows.rows, col_labels=cols.rows)


def _points(name: str, points: Any) -> Matrix:
    if not hasattr(points, "columns"):
        points = number_array(name, points)
        points = points[:, None] if points.ndim == 1 else points
    return as_matrix(name, points)
