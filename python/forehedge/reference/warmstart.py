"""Integer programs, by trying every point. A row is (coefficients, least total, most total)."""

import itertools
import math
from collections.abc import Iterator, Sequence

Row = tuple[Sequence[float], float, float]


def feasible_points(
    bounds: Sequence[tuple[int, int]], rows: Sequence[Row]
) -> Iterator[tuple[int, ...]]:
    """Every whole point within `bounds`, both ends included, that keeps each row exactly."""
    for point in itertools.product(*(range(low, high + 1) for low, high in bounds)):
        if all(least <= total(coefficients, point) <= most for coefficients, least, most in rows):
            yield point


def optimum(
    costs: Sequence[float],
    bounds: Sequence[tuple[int, int]],
    rows: Sequence[Row],
    maximize: bool = False,
) -> float | None:
    """The best objective, or None if no point is feasible."""
    objectives = [total(costs, point) for point in feasible_points(bounds, rows)]
    return (max if maximize else min)(objectives, default=None)


def total(coefficients: Sequence[float], point: Sequence[float]) -> float:
    return math.fsum(each * value for each, value in zip(coefficients, point, strict=True))
