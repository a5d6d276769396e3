"""`assign_points`."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from forehedge._core import assignment as core
from forehedge.arguments import number_array, one_of
from forehedge.assignment.costs import by_label
from forehedge.assignment.crowds import match_crowds
from forehedge.assignment.results import Assignment
from forehedge.errors import InputError
from forehedge.matrices import Matrix, as_matrix

_METRICS = "euclidean", "sqeuclidean", "cityblock", "chebyshev"
_MOST_COORDINATE = 1e100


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
    name = one_of("metric", metric, _METRICS)
    rows, cols = _points("xs", xs), _points("ys", ys)
    tables = _coordinates("xs", rows), _coordinates("ys", _in_order_of(rows, cols))
    if tables[0].shape[1] != tables[1].shape[1]:
        raise InputError(
            f"xs have {tables[0].shape[1]} coordinates each, but ys have {tables[1].shape[1]}"
        )
    shape = len(tables[0]), len(tables[1])
    if unmatched is not None:
        unmatched = by_label("unmatched", unmatched, rows.rows, shape[0], "point").astype(float)
    fields = match_crowds(*tables, name, unmatched) or core.assign_points(*tables, name, unmatched)
    return Assignment(*fields, shape=shape, row_labels=rows.rows, col_labels=cols.rows)


def _points(name: str, points: Any) -> Matrix:
    if np.ma.is_masked(points):
        raise InputError(f"{name} has masked coordinates; leave those points out")
    if not hasattr(points, "columns"):
        points = number_array(name, points)
        points = points[:, None] if points.ndim == 1 else points
    return as_matrix(name, points)


def _in_order_of(first: Matrix, second: Matrix) -> Matrix:
    """`second`, with its coordinates paired by name if the two share any."""
    ours, theirs = ([str(it).strip().lower() for it in each.cols or ()] for each in (first, second))
    if ours == theirs or set(ours).isdisjoint(theirs):
        return second
    if sorted(ours) != sorted(theirs) or len(set(ours)) < len(ours):
        raise InputError(
            f"xs have the coordinates {ours}, but ys have {theirs}; give both the same names"
        )
    return second._replace(values=second.values[:, [theirs.index(name) for name in ours]])


def _coordinates(name: str, points: Matrix) -> NDArray[np.float64]:
    table: NDArray[np.float64] = np.require(points.values, np.float64, ["C", "A"])
    wrong = np.argwhere(~(np.abs(table) <= _MOST_COORDINATE))
    if len(wrong):
        raise InputError(
            f"{name}, point {wrong[0, 0]}: a coordinate is {table[*wrong[0]]:g}; "
            f"it must be within ±{_MOST_COORDINATE:g}"
        )
    return table
