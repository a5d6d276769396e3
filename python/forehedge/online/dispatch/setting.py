"""What is known before the first arrival: the units, and the terms of a job."""

import math
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from forehedge._core.online import DispatchTerms
from forehedge.arguments import flag, real_number
from forehedge.errors import InputError
from forehedge.online.dispatch.events import Place

LARGEST = 1e30
"""The largest size of a time, a coordinate or a value."""

SECONDS_AN_HOUR = 3600
SECONDS_A_DAY = 86_400
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True, kw_only=True)
class Setting:
    """The units and terms of a dispatch problem.

    Parameters
    ----------
    geographic
        Whether places are (latitude, longitude), and so distances km. Otherwise they are (x, y).
    timestamps
        Whether times are dates and times. Then durations are seconds or timedeltas, and `speed` is
        distance an hour. Otherwise times are plain numbers, and their unit is that of both.
    speed
        With one, a matched worker drives to the request and on to its destination, and is then
        free again. With none, a worker leaves once matched.
    service
        The time that each job takes besides driving.
    cost
        Taken from a pair's revenue for each unit of distance between worker and request.
    patience, worker_patience, reach
        For the requests and workers that have none of their own.
    """

    geographic: bool = False
    timestamps: bool = False
    speed: float | None = None
    service: Any = 0.0
    cost: float = 0.0
    patience: Any = None
    worker_patience: Any = math.inf
    reach: float = math.inf

    def __post_init__(self) -> None:
        checked = {
            "geographic": flag("geographic", self.geographic),
            "timestamps": flag("timestamps", self.timestamps),
            "speed": None if self.speed is None else positive("speed", self.speed),
            "service": duration("service", self.service),
            "cost": real_number("cost", self.cost, 0, LARGEST),
            "patience": None if self.patience is None else duration("patience", self.patience),
            "worker_patience": limit("worker_patience", self.worker_patience),
            "reach": limit("reach", self.reach),
        }
        vars(self).update(checked)
        if self.service and self.speed is None:
            raise InputError("service needs a speed: without one, a worker leaves once matched")

    def distance(self, start: Place, end: Place) -> float:
        """In a straight line, in km if the setting is geographic."""
        return self._terms().distance(self._place("start", start), self._place("end", end))

    def _speed_a_unit(self) -> float | None:
        return self.speed / SECONDS_AN_HOUR if self.speed and self.timestamps else self.speed

    def _terms(self) -> DispatchTerms:
        return DispatchTerms(self.geographic, self.cost, self.service, self._speed_a_unit())

    def _bounds(self) -> tuple[tuple[str, float], tuple[str, float]]:
        """The name and the largest size of each coordinate."""
        if self.geographic:
            return ("latitude", 90), ("longitude", 360)
        return ("x", LARGEST), ("y", LARGEST)

    def _place(self, name: str, place: Any) -> Place:
        (across, most_across), (along, most_along) = self._bounds()
        try:
            first, second = place
        except (TypeError, ValueError):
            raise InputError(f"{name} must be ({across}, {along}), not {place!r:.40}") from None
        return (
            number(across, first, -most_across, most_across),
            number(along, second, -most_along, most_along),
        )

    def _time(self, time: Any) -> float:
        """As a number: for a date and time, the seconds since 1970."""
        if type(time) is float or isinstance(time, int | np.integer | np.floating):
            return number("the time", time, -LARGEST, LARGEST)
        if not self.timestamps:
            raise InputError(
                f"the time is {time!r:.40}, but this setting's times are plain numbers; "
                "for dates and times, use Setting(timestamps=True)"
            )
        if type(time) is datetime and time.tzinfo is None:
            return (time - _EPOCH).total_seconds()
        from forehedge.tables import read_times

        return float(seconds_of(read_times([time], "time", place=lambda row: "time"))[0])

    def _moment(self, time: float) -> Any:
        return _EPOCH + timedelta(seconds=time) if self.timestamps else time

    def _to_json(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value != math.inf}


def seconds_of(times: Any) -> Any:
    return times.astype("datetime64[us]").astype(np.int64) / 1e6


def number(name: str, value: Any, least: float, most: float) -> float:
    if type(value) is float and least <= value <= most:
        return value
    return real_number(name, value, least, most)


def duration(name: str, value: Any) -> float:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    elif isinstance(value, np.timedelta64):
        value = value / np.timedelta64(1, "s")
    return number(name, value, 0, LARGEST)


def positive(name: str, value: Any) -> float:
    checked = duration(name, value)
    if checked < 1 / LARGEST:
        raise InputError(f"{name} must be more than 0")
    return checked


def limit(name: str, value: Any) -> float:
    """A patience or a reach that may be infinite."""
    return math.inf if isinstance(value, float) and value == math.inf else duration(name, value)
