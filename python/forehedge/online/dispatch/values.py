"""What a free worker will still earn, by place and time."""

from __future__ import annotations

import json
import math
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from forehedge.arguments import file_path, number_array, real_number
from forehedge.errors import InputError
from forehedge.files import write_atomically
from forehedge.online.amounts import Floats
from forehedge.online.dispatch.grid import Grid, fitted_grid
from forehedge.online.dispatch.plots import plot_values
from forehedge.online.dispatch.setting import LARGEST, Setting, positive

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from forehedge.online.dispatch.problem import Problem

_FORMAT, _VERSION = "forehedge dispatch values", 1
_JOBS_IN_A_HORIZON = 8.0


@dataclass(frozen=True, eq=False)
class Values:
    """A free worker's expected revenue from then on, in which later revenue counts less.

    Attributes
    ----------
    table
        By slice of time, row (y or northwards) and column (x or eastwards). It is read-only: see
        `with_table`. Between the middles of two slices a value moves in a straight line.
    horizon
        Revenue that is this far off counts 1/e.
    interval
        The time between batches while they were learned.
    """

    table: Floats
    horizon: float
    grid: Grid | None = None
    interval: float | None = None
    sources: frozenset[int] = field(default=frozenset(), repr=False)

    def __post_init__(self) -> None:
        table = number_array("the table", self.table).astype(np.float64)
        if table.ndim != 3 or not table.size or not np.all(np.abs(table) <= LARGEST):
            raise InputError("the table must hold finite numbers, by slice, row and column")
        table.flags.writeable = False
        vars(self).update(table=table, horizon=positive("horizon", self.horizon))

    def __repr__(self) -> str:
        slices, rows, columns = self.table.shape
        where = f"{slices} slices of {rows} × {columns} cells" if self.grid else "constant"
        return f"Values({where}, mean {self.table.mean():.4g}, horizon {self.horizon:.4g})"

    @classmethod
    def constant(cls, value: float, horizon: Any) -> Self:
        """The same everywhere and always. It only charges for a worker's time."""
        return cls(np.full((1, 1, 1), real_number("value", value)), horizon)

    def with_table(self, table: Any) -> Self:
        """These cells and slices with other values: an array that broadcasts to `table`."""
        given = number_array("the table", table)
        try:
            return replace(self, table=np.broadcast_to(given, self.table.shape))
        except ValueError as cause:
            if isinstance(cause, InputError):
                raise
            raise InputError(
                f"the table must have the shape {self.table.shape}, not {given.shape}"
            ) from cause

    def plot(self, time: Any = None, ax: Axes | None = None) -> Axes:
        """Draw a map of the values at a time, such as "18:00", or of their mean over all times."""
        if self.grid is None:
            raise InputError("constant values have no map")
        if time is None:
            return plot_values(self.table.mean(axis=0), self.grid, "mean over time", ax)
        slices = (
            Setting(timestamps=self.grid.timestamps)._time(time) - self.grid.start
        ) / self.grid.step
        at = math.floor(slices) % len(self.table) if self.grid.repeats else math.floor(slices)
        if not 0 <= at < len(self.table):
            end = self.grid.start + self.grid.step * len(self.table)
            raise InputError(f"the values cover the times from {self.grid.start:g} to {end:g}")
        return plot_values(self.table[at], self.grid, f"at {time}", ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the values as JSON, which later releases will open."""
        fields = asdict(self) | {"table": self.table.tolist(), "sources": sorted(self.sources)}
        write_atomically(
            path, json.dumps({"format": _FORMAT, "version": _VERSION} | fields).encode()
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        name = file_path(path)
        try:
            file = json.loads(Path(path).read_bytes())
            if file["format"] != _FORMAT:
                raise KeyError("format")
            if file["version"] != _VERSION:
                raise InputError("it was saved by a later release; upgrade forehedge to open it")
            grid = file["grid"] and Grid(**file["grid"] | {"centre": tuple(file["grid"]["centre"])})
            return cls(
                file["table"], file["horizon"], grid, file["interval"], frozenset(file["sources"])
            )
        except OSError as cause:
            raise InputError(f"cannot read {name}: {cause.strerror}") from cause
        except InputError as cause:
            raise InputError(f"{name}: {cause}") from cause
        except (ValueError, KeyError, TypeError, RecursionError) as cause:
            raise InputError(f"{name} is damaged, or not a file of saved values") from cause

    @classmethod
    def _empty(
        cls,
        problems: list[Problem],
        interval: float,
        cell: Any,
        step: Any,
        period: Any,
        horizon: Any,
    ) -> Self:
        grid, shape = fitted_grid(problems, cell, step, period)
        if horizon is None:
            horizon = _JOBS_IN_A_HORIZON * max(_typical_job(problems[0]), interval)
        return cls(np.zeros(shape), horizon, grid, interval)

    def _for_core(self) -> dict[str, Any]:
        grid = self.grid or Grid(False, False, (0, 0), 1, 0, 1, True)
        table = self.table.ravel().tolist()
        return {"table": table, "horizon": self.horizon, **grid.for_core(self.table.shape)}

    def _check_units(self, setting: Setting) -> None:
        if self.grid is not None and self.grid.geographic != setting.geographic:
            learned = "latitude and longitude" if self.grid.geographic else "x and y"
            raise InputError(f"the values were learned on {learned}, and these places are not")
        if self.grid is not None and self.grid.timestamps != setting.timestamps:
            learned = "timestamps" if self.grid.timestamps else "plain numbers"
            raise InputError(
                f"the values were learned on times that are {learned}, and these are not"
            )

    def _covers(self, sorted_times: Floats) -> bool:
        if self.grid is None or self.grid.repeats:
            return True
        middle = float(sorted_times[len(sorted_times) // 2])
        return 0 <= middle - self.grid.start <= self.grid.step * len(self.table)


def _typical_job(problem: Problem) -> float:
    """The median time for which a job keeps a worker, or a request waits if workers leave."""
    setting, fields = problem.setting, problem._requests.fields
    speed = setting._speed_a_unit()
    if speed is None:
        return problem._typical_patience
    sample = np.stack(fields, axis=1)[:: len(fields.time) // 1000 + 1].tolist()
    distance = setting._terms().distance
    trips = [
        distance((x, y), (to_x, to_y)) / speed if math.isnan(trip_time) else trip_time
        for _, x, y, _, _, _, to_x, to_y, trip_time in sample
    ]
    return float(setting.service + np.median(trips)) or problem._typical_patience
