"""From a table to the checked and sorted arrivals of one side."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import InputError
from forehedge.online.amounts import Floats
from forehedge.online.dispatch.arrivals import Arrivals, Fields, constant
from forehedge.online.dispatch.columns import IS_WORKER, Roles
from forehedge.online.dispatch.setting import LARGEST, SECONDS_A_DAY, Setting, seconds_of

Rows = NDArray[np.intp] | slice


def rows_of_workers(roles: Roles) -> NDArray[np.bool_]:
    """Which rows of a log of both sides are workers."""
    heading = roles.need("kind", "give the workers as a second table or a number, or ")
    kinds, codes = roles.table.distinct(heading)
    answers = [IS_WORKER.get(str(kind).strip().casefold().removesuffix("s")) for kind in kinds]
    if None in answers:
        wrong = answers.index(None)
        place = roles.table.place(int(np.argmax(codes == wrong)), heading)
        raise InputError(f"{place}: {kinds[wrong]!r} should be 'request' or 'worker'")
    is_worker: NDArray[np.bool_] = np.array(answers, bool)[codes]
    return is_worker


class Reader:
    """Reads one side from some rows of a table, and names the place of any wrong cell."""

    def __init__(self, roles: Roles, rows: Rows, day_first: bool | None) -> None:
        self._roles, self._table = roles, roles.table
        self._rows = np.arange(len(roles.table))[rows]
        self._subset = rows
        self._day_first = day_first

    def has_timestamps(self) -> bool:
        return not self._table.holds_numbers(self._time_heading())

    def read(self, setting: Setting, is_worker: bool, given: set[str], ranks: Any) -> Arrivals:
        """The roles in `given` come from the setting, whatever columns there are."""
        time = self._times()
        start = self._coordinates(setting, "")
        end, trip_time = start, constant(math.nan, len(time))
        if setting.speed is not None and not is_worker:
            if any(self._roles.find(f"to_{role}") for role in _coordinate_roles(setting)):
                end = self._coordinates(setting, "to_")
            else:
                self._roles.guesses["to"] = "no destinations, so each job ends where it began"
            trip_time = self._optional("trip_time", math.nan)
        default = setting.worker_patience if is_worker else setting.patience
        if ("worker_patience" if is_worker else "patience") in given:
            patience = constant(default, len(time))
        else:
            patience = self._patience(time, default)
        if "reach" in given:
            reach = constant(setting.reach, len(time))
        else:
            reach = self._optional("reach", math.inf)
        value = self._values(is_worker)
        fields = Fields(time, *start, patience, reach, value, *end, trip_time)
        return Arrivals(fields, self._names(), ranks).in_order()

    def _time_heading(self) -> str:
        return self._roles.find("time") or self._roles.find("date") or self._roles.need("time")

    def _times(self) -> Floats:
        heading = self._time_heading()
        if not self.has_timestamps():
            times = self._numbers(heading, -LARGEST, LARGEST)
            if date := self._table.find("date", "day"):
                self._check_dates_apart(date, heading, times)
                self._roles.guesses["date"] = f"times are plain numbers, so {date!r} is not added"
            return times
        return self._timestamps(heading)

    def _check_dates_apart(self, date: str, heading: str, times: Floats) -> None:
        """Hours or minutes that start anew each day would fold all the days into one."""
        if self._roles.is_named("time") and not self._roles.is_named("date"):
            return
        dates, codes = self._table.distinct(date, allow_blank=True)
        first, last = np.full(len(dates), math.inf), np.full(len(dates), -math.inf)
        np.minimum.at(first, codes[self._subset], times)
        np.maximum.at(last, codes[self._subset], times)
        order = np.argsort(first)
        if np.any(first[order[1:]] < last[order[:-1]]):
            raise InputError(
                f"{self._table.name}: {heading!r} starts anew with each {date!r}; count it from "
                f"one origin or write it as 9:05. To ignore {date!r}, name only the time's column"
            )

    def _timestamps(self, heading: str, blank: float | None = None) -> Floats:
        times = self._table.times(heading, self._day_first, allow_blank=blank is not None)
        times = times[self._subset]
        seconds: Floats = np.where(np.isnat(times), blank or 0.0, seconds_of(times))
        is_clock = np.all(np.abs(seconds[~np.isnat(times)]) <= 2 * SECONDS_A_DAY)
        date = self._roles.find("date") if is_clock else None
        if date is not None and date != heading:
            seconds += seconds_of(self._table.times(date, self._day_first))[self._subset]
        return seconds

    def _coordinates(self, setting: Setting, prefix: str) -> tuple[Floats, Floats]:
        first, second = (
            self._numbers(self._roles.need(prefix + role), -most, most)
            for role, (_, most) in zip(_coordinate_roles(setting), setting._bounds(), strict=True)
        )
        return first, second

    def _patience(self, time: Floats, default: float | None) -> Floats:
        heading = None if self._roles.is_named("until") else self._roles.find("patience")
        until = None if heading else self._roles.find("until")
        if until is not None:
            if self.has_timestamps():
                patience = self._timestamps(until, default) - time
            else:
                patience = self._numbers(until, -LARGEST, LARGEST, default) - time
            self._require(until, patience >= 0, "it is before the arrival")
            return patience
        if heading is None and default is not None:
            return constant(default, len(time))
        heading = self._roles.need("patience", "give one for all (patience= or --patience), or ")
        return self._numbers(heading, 0, LARGEST, default)

    def _values(self, is_worker: bool) -> Floats:
        # A worker's value multiplies the request's, so a guessed column of fares will not do.
        is_guess = "value" not in self._table and not self._roles.is_named("value")
        heading = None if is_worker and is_guess else self._roles.find("value")
        if heading is None:
            return constant(1, len(self._rows))
        if not is_worker:
            return self._numbers(heading, -LARGEST, LARGEST)
        self._roles.guesses["factor"] = f"a worker's {heading!r} multiplies each request's value"
        return self._numbers(heading, 0, LARGEST, 1.0)

    def _names(self) -> NDArray[Any]:
        heading = self._roles.find("name")
        if heading is None:
            return self._rows
        names = self._table.labels(heading, allow_blank=True)[self._subset]
        different = set(names.tolist())
        if len(different) == len(names) and None not in different:
            return names
        if self._roles.is_named("name"):
            first_rows = {name: at for at, name in reversed(list(enumerate(names.tolist())))}
            is_own = [name is not None and first_rows[name] == at for at, name in enumerate(names)]
            self._require(heading, np.array(is_own), "each row needs a name of its own")
        self._roles.guesses["name"] = f"{heading!r} is not unique, so rows are named by number"
        return self._rows

    def _optional(self, role: str, default: float) -> Floats:
        heading = self._roles.find(role)
        if heading is None:
            return constant(default, len(self._rows))
        return self._numbers(heading, 0, LARGEST, default)

    def _numbers(
        self, heading: str, least: float, most: float, blank: float | None = None
    ) -> Floats:
        values = self._table.numbers(heading, math.inf)[self._subset]
        if len(values) and least <= values.min() and values.max() <= most:
            return values
        is_blank = values == math.inf
        self._require(heading, ~is_blank | (blank is not None), "it needs a finite number")
        fits = is_blank | ((least <= values) & (values <= most))
        self._require(heading, fits, f"it must be from {least:g} to {most:g}")
        return values if blank is None else np.where(is_blank, blank, values)

    def _require(self, heading: str, holds: NDArray[np.bool_], reason: str) -> None:
        if not holds.all():
            row = int(self._rows[np.argmin(holds)])
            raise InputError(f"{self._table.place(row, heading)}: {reason}")


def _coordinate_roles(setting: Setting) -> tuple[str, str]:
    return ("lat", "lon") if setting.geographic else ("x", "y")
