"""From the user's one or two tables to both sides of a problem."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forehedge.arguments import whole_number
from forehedge.errors import InputError, LimitError
from forehedge.online.dispatch.arrivals import Arrivals
from forehedge.online.dispatch.columns import Roles, checked_roles
from forehedge.online.dispatch.reading import Reader, Rows, rows_of_workers
from forehedge.online.dispatch.setting import Setting
from forehedge.tables import Layout, named_columns

MAX_ARRIVALS = 1 << 26

# The years 2000 and 2060, in a spreadsheet's count of days.
_SERIAL_DATES = 36_526, 58_441

# A worker's value multiplies a request's, so a column of fares that both tables have is not it.
_OF_REQUESTS_ONLY = ("value", "to_x", "to_y", "to_lat", "to_lon", "trip_time", "kind")


class Source(NamedTuple):
    """How to read the tables."""

    columns: Mapping[str, str] | None
    worker_columns: Mapping[str, str] | None
    day_first: bool | None
    layout: Layout | None


class Sides(NamedTuple):
    setting: Setting
    requests: Arrivals
    workers: Arrivals | int
    guesses: dict[str, list[str]]
    """By the name of the table."""


def read_sides(requests: Any, workers: Any, source: Source, terms: dict[str, Any]) -> Sides:
    """`terms` are the setting's fields that the user gave."""
    named = checked_roles("columns", source.columns)
    for_workers = checked_roles("worker_columns", source.worker_columns)
    shared = {role: column for role, column in named.items() if role not in _OF_REQUESTS_ONLY}
    first = Roles(named_columns(requests, "requests", source.layout), named)
    if len(first.table) > MAX_ARRIVALS:
        raise LimitError(f"a log can have {MAX_ARRIVALS:,} rows, not {len(first.table):,}")
    rows: Rows = slice(None)
    ranks: list[NDArray[Any]] = [np.zeros(len(first.table), np.intp)]
    second, worker_rows = None, rows
    if workers is None:
        is_worker = rows_of_workers(first)
        ranks = [np.flatnonzero(~is_worker), np.flatnonzero(is_worker)]
        (rows, worker_rows), second = ranks, Roles(first.table, shared | for_workers)
    elif not isinstance(workers, int | float | np.number):
        table = named_columns(workers, "workers", source.layout)
        shared = {role: column for role, column in shared.items() if column in table}
        second = Roles(table, shared | for_workers)
        ranks = _ranks_in_one_frame(requests, workers) or [
            ranks[0],
            np.full(len(table), -1, np.intp),
        ]

    reader = Reader(first, rows, source.day_first)
    if not len(ranks[0]):
        raise InputError(f"{first.table.name} has no requests")
    setting = Setting(geographic=first.is_geographic(), timestamps=reader.has_timestamps(), **terms)
    read_requests = reader.read(setting, False, set(terms), ranks[0])
    if not setting.timestamps:
        _check_not_serial_dates(first.table.name, read_requests)
    if second is None:
        if setting.speed is None:
            raise InputError("a number of workers is a fleet that returns, and so needs a speed")
        size = whole_number("workers", workers, 0, MAX_ARRIVALS)
        return Sides(setting, read_requests, size, _guesses(setting, first))
    reader = Reader(second, worker_rows, source.day_first)
    if second.is_geographic() != setting.geographic:
        raise InputError("one table has x and y and the other lat and lon; use the same in both")
    if len(ranks[1]) and reader.has_timestamps() != setting.timestamps:
        raise InputError("one table's times are dates and the other's are plain numbers")
    read_workers = reader.read(setting, True, set(terms), ranks[1])
    _check_overlap(setting, read_requests, read_workers)
    return Sides(setting, read_requests, read_workers, _guesses(setting, first, second))


def _ranks_in_one_frame(requests: Any, workers: Any) -> list[NDArray[Any]] | None:
    """Two selections from one pandas frame still tell, by their index, which row came first."""
    indices = [np.asarray(getattr(table, "index", 0.0)) for table in (requests, workers)]
    if any(index.ndim != 1 or index.dtype.kind != "i" for index in indices):
        return None
    return None if np.isin(indices[0], indices[1]).any() else [it.astype(np.intp) for it in indices]


def _check_not_serial_dates(name: str, requests: Arrivals) -> None:
    """A spreadsheet's dates count days, so a patience in seconds would outlast the log."""
    time, (earliest, latest) = requests.fields.time, _SERIAL_DATES
    if earliest < time[0] < time[-1] < min(
        latest, time[0] + requests.fields.patience.min()
    ) and np.any(time % 1):
        raise InputError(
            f"{name}: times such as {time[0]:.11g} look like a spreadsheet's count of days; "
            "format them as dates and times, or if they are not, count them from 0"
        )


def _check_overlap(setting: Setting, requests: Arrivals, workers: Arrivals) -> None:
    """Times of day in one table and dates in the other would never meet."""
    if not (setting.timestamps and len(workers)):
        return
    years = [setting._moment(side.fields.time[0]).year for side in (requests, workers)]
    if years[0] != years[1] and min(years) <= 1970:
        raise InputError("one table's times have dates and the other's have none")


def _guesses(setting: Setting, *tables: Roles) -> dict[str, list[str]]:
    guesses: dict[str, list[str]] = {}
    for roles in tables:
        found = guesses.get(roles.table.name, roles.table.guesses)
        guesses[roles.table.name] = list(dict.fromkeys([*found, *roles.guesses.values()]))
    notes = guesses[tables[0].table.name]
    if setting.speed is None:
        notes.append("no speed, so a worker leaves once matched")
    elif not setting.timestamps:
        notes.append("times are plain numbers, so speed is distance for each unit of time")
    return guesses
