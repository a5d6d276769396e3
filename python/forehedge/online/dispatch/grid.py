"""Cutting the space and time of past logs into cells and slices."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from forehedge.errors import LimitError
from forehedge.online.amounts import Floats
from forehedge.online.dispatch.setting import SECONDS_A_DAY, Setting, positive

if TYPE_CHECKING:
    from forehedge.online.dispatch.problem import Problem

MAX_CELLS = 1 << 22

_DEFAULT_SLICES = 24
_REQUESTS_A_SQUARE = 160
_LEAST_DEFAULT_SQUARES, _MOST_DEFAULT_SQUARES = 64, 1024
# A few far-off or mistyped places must not stretch the grid.
_OUTLIERS = 0.005


@dataclass(frozen=True)
class Grid:
    """Squares in the plane, or in the plane that touches the Earth at `centre`, and slices of time.

    Columns run along x or eastwards, and rows along y or northwards.
    """

    geographic: bool
    timestamps: bool
    centre: tuple[float, float]
    cell: float
    start: float
    step: float
    repeats: bool

    def for_core(self, shape: tuple[int, ...]) -> dict[str, Any]:
        axes = _axes(self.geographic, self.centre)
        middle = (0, 0) if self.geographic else self.centre
        corner = [middle[0] - shape[2] * self.cell / 2, middle[1] - shape[1] * self.cell / 2]
        times = {"start": self.start, "slice": self.step, "repeats": self.repeats}
        return {"shape": shape, "axes": axes, "corner": corner, "cell": self.cell, **times}

    def extent(self, shape: tuple[int, ...]) -> tuple[float, float, float, float]:
        """The left, right, bottom and top: in x and y, or in longitude and latitude."""
        across, up = self.centre[::-1] if self.geographic else self.centre
        scale_across, scale_up = _units_a_degree(self.geographic, self.centre)
        width, height = shape[2] * self.cell / 2 / scale_across, shape[1] * self.cell / 2 / scale_up
        return across - width, across + width, up - height, up + height


def fitted_grid(
    problems: list[Problem], cell: float | None, step: Any, period: Any
) -> tuple[Grid, tuple[int, int, int]]:
    """A grid over the past requests, and its slices, rows and columns."""
    setting = problems[0].setting
    time, first, second, patience = (
        np.concatenate([problem._requests.fields[at] for problem in problems]) for at in range(4)
    )
    if setting.geographic:
        # Longitudes count from one that is in the data, in case it straddles the date line.
        middle = np.sort(second)[len(second) // 2]
        second = (second - middle + 180) % 360 - 180 + middle
    (centre_first, range_first), (centre_second, range_second) = _spread(first), _spread(second)
    centre = centre_first, centre_second
    ranges = (range_second, range_first) if setting.geographic else (range_first, range_second)
    width, height = np.multiply(ranges, _units_a_degree(setting.geographic, centre)).tolist()
    if cell is None:
        squares = min(
            max(len(time) / _REQUESTS_A_SQUARE, _LEAST_DEFAULT_SQUARES), _MOST_DEFAULT_SQUARES
        )
        cell = max(math.sqrt(width * height / squares), max(width, height) / squares) or 1.0
    cell = positive("cell", cell)

    if period is None and setting.timestamps:
        period = SECONDS_A_DAY
    start = float(time.min()) if period is None else 0.0
    span = (
        positive("period", period)
        if period is not None
        else float((time + patience).max() - start) or 1.0
    )
    slices = _DEFAULT_SLICES if step is None else max(1, round(span / positive("step", step)))
    # Outer cells stretch outwards, so a ring of their own keeps far places apart from near ones.
    rows, columns = (max(1, math.ceil(side / cell)) + 2 for side in (height, width))
    shape = slices, rows, columns
    if math.prod(shape) > MAX_CELLS:
        raise LimitError(
            f"the table would have {math.prod(shape):,} values, and the limit is {MAX_CELLS:,}; "
            "use a larger cell or step"
        )
    units = setting.geographic, setting.timestamps
    return Grid(*units, centre, cell, start, span / slices, period is not None), shape


def _spread(coordinates: Floats) -> tuple[float, float]:
    """The middle and the width of most of them."""
    quartiles = np.quantile(coordinates, [0.25, 0.75])
    margin = 5 * (quartiles[1] - quartiles[0]) or math.inf
    near = coordinates[
        (coordinates >= quartiles[0] - margin) & (coordinates <= quartiles[1] + margin)
    ]
    low, high = np.quantile(near, [_OUTLIERS, 1 - _OUTLIERS]).tolist()
    return (low + high) / 2, high - low


def _axes(geographic: bool, centre: tuple[float, float]) -> list[list[float]]:
    if not geographic:
        return [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]
    place, (latitude, longitude) = Setting(geographic=True)._terms().place, centre
    radius = place(0, 0)[0]
    east, north = place(0, longitude + 90), place(latitude + 90, longitude)
    return [[part / radius for part in axis] for axis in (east, north)]


def _units_a_degree(geographic: bool, centre: tuple[float, float]) -> tuple[float, float]:
    """Eastwards and northwards; 1 in the plane."""
    if not geographic:
        return 1.0, 1.0
    place = Setting(geographic=True)._terms().place
    return max(math.radians(place(centre[0], 0)[0]), 1e-9), math.radians(place(0, 0)[0])
