"""Points that crowd on a few places, such as couriers at their depots.

Equal points would outbid each other one at a time, so they are matched together, as a transport.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forehedge.assignment.transportation import transport

if TYPE_CHECKING:
    from forehedge._core.assignment import _Fields

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_LEAST_POINTS = 500
# So many pairs of places for each point keep the memory linear.
_PAIRS_A_POINT = 64


class _Crowds(NamedTuple):
    places: Floats
    of_point: Indices
    sizes: Indices

    @classmethod
    def of(cls, points: Floats) -> _Crowds:
        places, of_point, sizes = np.unique(points, return_inverse=True, return_counts=True, axis=0)
        return cls(places, of_point.ravel(), sizes)

    def members(self, crowds: Indices) -> Indices:
        """A different point for each mention of a crowd."""
        order = np.argsort(crowds, kind="stable")
        in_order, points = crowds[order], np.empty_like(crowds)
        ranks = np.arange(len(crowds)) - np.searchsorted(in_order, in_order)
        starts = self.sizes.cumsum() - self.sizes
        points[order] = np.argsort(self.of_point, kind="stable")[starts[in_order] + ranks]
        return points


def match_crowds(xs: Floats, ys: Floats, metric: Any, unmatched: Floats | None) -> _Fields | None:
    """The optimum, unless the points are in too many places."""
    most_pairs = _PAIRS_A_POINT * (len(xs) + len(ys))
    if min(len(xs), len(ys), len(xs) * xs.shape[1]) < _LEAST_POINTS:
        return None
    # Counting one coordinate is far quicker, and rules out most problems.
    if len(np.unique(xs[:, 0])) * len(np.unique(ys[:, 0])) > most_pairs:
        return None
    rows = _Crowds.of(xs if unmatched is None else np.column_stack([xs, unmatched]))
    cols = _Crowds.of(ys)
    if len(rows.sizes) * len(cols.sizes) > most_pairs or not np.isfinite(rows.places).all():
        return None
    from scipy.spatial.distance import cdist

    costs, demand = cdist(rows.places[:, : xs.shape[1]], cols.places, metric), cols.sizes
    if unmatched is not None:
        costs, demand = np.column_stack([costs, rows.places[:, -1]]), np.append(demand, len(xs) + 1)
    plan = transport(costs, rows.sizes, demand)
    origins, ends = (np.repeat(side, plan.amounts) for side in (plan.rows, plan.cols))
    paid, is_pair = costs[origins, ends], ends < len(cols.sizes)
    matched = rows.members(origins)[is_pair]
    order = np.argsort(matched)
    return (
        matched[order],
        cols.members(ends[is_pair])[order],
        paid[is_pair][order],
        math.fsum(paid),
        plan.row_prices[rows.of_point],
        plan.col_prices[cols.of_point],
    )
