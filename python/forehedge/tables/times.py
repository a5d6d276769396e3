"""From dates and times, as people write them, to `datetime64`.

A column is read as a whole, because 03/04/2026 has a meaning only beside a date such as
13/04/2026. Each distinct date and each distinct time of day is parsed once.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import InputError

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_MINUTE = 60_000_000
_DAY = 1440 * _MINUTE
# Two-digit years below this are in the 2000s, as in POSIX.
_CENTURY_PIVOT = 69

_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d\d)(\d\d))\.?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\.?")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_CLOCK = re.compile(
    r"[\sT]?(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<part>\d+))?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*"
    r"(?P<zone>(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?)",
    re.IGNORECASE,
)

Place = Callable[[int], str]


class _Unreadable(ValueError):
    """Why one cell is not a time."""


def read_times(
    values: Iterable[Any], name: str, *, day_first: bool | None = None, place: Place | None = None
) -> NDArray[np.datetime64]:
    """`values` as `datetime64[us]`: text, dates, datetimes or `datetime64`.

    Times with an offset are converted to UTC. A time of day alone falls on 1 January 1970, and a
    month alone on its first day.

    Parameters
    ----------
    name
        What to call the column in a message.
    day_first
        Whether 03/04/2026 is the 3rd of April. By default the rest of the column tells.
    place
        Names the place of a row, counted from 0, in a message.

    Examples
    --------
    >>> print(read_times(["3/4/26 9:05 PM", "13/4/26"], "when").astype("datetime64[m]"))
    ['2026-04-03T21:05' '2026-04-13T00:00']
    """
    place = place or (lambda row: f"{name}, row {row}")
    if getattr(getattr(values, "dtype", None), "kind", None) == "M":
        values = np.asarray(values)
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        if np.isnat(values).any():
            raise InputError(f"{place(int(np.argmax(np.isnat(values))))}: the time is missing")
        return values.astype("datetime64[us]")
    cells = [cell if type(cell) is str else _as_text(cell) for cell in values]
    micros = _iso_column(cells)
    if micros is None:
        micros = _any_column([cell.strip() for cell in cells], name, day_first, place)
    return micros.view("datetime64[us]")


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    # pandas' NA cannot be compared, even with itself, so blanks are known by their spelling.
    return cell is None or str(cell) in ("nan", "NaT", "<NA>")


def _as_text(cell: object) -> str:
    if is_blank(cell):
        return ""
    if isinstance(cell, np.datetime64):
        return str(cell.astype("datetime64[us]"))
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _iso_column(cells: list[str]) -> NDArray[np.int64] | None:
    """The usual case, at the speed of the standard library's parser."""
    try:
        is_aware = bool(cells) and datetime.fromisoformat(cells[0]).tzinfo is not None
        # That parser takes any character between date and time, even a digit of a long number.
        if cells and cells[0][:9].isdecimal() and len(cells[0]) > 8:
            return None
        epoch = _EPOCH.replace(tzinfo=UTC) if is_aware else _EPOCH
        moments = map(datetime.fromisoformat, cells)
        return np.fromiter(((at - epoch) // _MICROSECOND for at in moments), np.int64, len(cells))
    except (ValueError, TypeError):
        return None


def _any_column(
    cells: list[str], name: str, day_first: bool | None, place: Place
) -> NDArray[np.int64]:
    # The time of day starts two characters before the first colon.
    cuts = [max(cell.index(":") - 2, 0) if ":" in cell else len(cell) for cell in cells]
    days = [cell[:cut] for cell, cut in zip(cells, cuts, strict=True)]
    clocks = [cell[cut:] for cell, cut in zip(cells, cuts, strict=True)]
    if "" in cells:
        raise InputError(f"{place(cells.index(''))}: the time is missing")

    def each(parts: list[str], read: Callable[[str], int]) -> NDArray[np.int64]:
        known = dict.fromkeys(parts, 0)
        for part in known:
            try:
                known[part] = read(part)
            except (ValueError, OverflowError) as cause:
                row = parts.index(part)
                why = f": {cause}" if isinstance(cause, _Unreadable) else ""
                raise InputError(
                    f"{place(row)}: {cells[row][:40]!r} is not a date or time{why}"
                ) from cause
        return np.fromiter(map(known.__getitem__, parts), np.int64, len(parts))

    def require_alike(marks: NDArray[np.int64], what: str) -> None:
        if marks.any() and not marks.all():
            has, lacks = int(np.argmax(marks)), int(np.argmin(marks))
            raise InputError(
                f"{place(lacks)}: {cells[lacks]!r} has no {what}, but {cells[has]!r} has; "
                "write them all the same way"
            )

    if day_first is None:
        day_first = _is_day_first([_bare_date(day) for day in dict.fromkeys(days)], name)
    micros = each(days, lambda day: _days_since_epoch(_bare_date(day), day_first)) * _DAY
    # One pass over the clocks gives both the time and, in the lowest bit, whether it has a zone.
    since_midnight, has_zone = np.divmod(each(clocks, _clock_and_zone_bit), 2)
    require_alike(each(days, bool), "date")
    require_alike(has_zone, "UTC offset")
    return np.asarray(micros + since_midnight)


def _bare_date(text: str) -> str:
    return re.sub(r"(?:(?<=\d)T|\sat|,)$", "", text.strip()).strip()


def _is_day_first(days: Sequence[str], name: str) -> bool:
    found = [match for day in days if (match := _YEAR_LAST.fullmatch(day))]
    by_day = next((match[0] for match in found if int(match[1]) > 12 >= int(match[3])), None)
    by_month = next((match[0] for match in found if int(match[3]) > 12 >= int(match[1])), None)
    if by_day and by_month:
        raise InputError(
            f"{name}: {by_day!r} has the day first and {by_month!r} the month; "
            "write them all the same way"
        )
    if by_day or by_month:
        return by_day is not None
    # Nobody writes the month first with dots.
    doubtful = next((m[0] for m in found if m[2] != "." and int(m[1]) != int(m[3])), None)
    if doubtful:
        raise InputError(
            f"{name}: {doubtful!r} could have the day or the month first, and no other date "
            "tells; say which (day_first=True or False; --day-first or --no-day-first)"
        )
    return True


def _days_since_epoch(text: str, day_first: bool) -> int:
    if not text:
        return 0
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = [*(int(part) for part in match.groups() if part), 1][:3]
    elif match := _YEAR_LAST.fullmatch(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        day, month = (first, second) if day_first else (second, first)
        if len(match[4]) == 2:
            year += 2000 if year < _CENTURY_PIVOT else 1900
    elif match := _MONTH_AND_YEAR.fullmatch(text):
        year, month, day = int(match[2]), int(match[1]), 1
    else:
        year, month, day = _worded_date(text)
    try:
        return (date(year, month, day) - _EPOCH.date()).days
    except ValueError as cause:
        raise _Unreadable(f"there is no day {day} in month {month} of {year}") from cause


def _worded_date(text: str) -> tuple[int, int, int]:
    from dateutil import parser

    if not re.search(r"[a-z]{3}", text, re.IGNORECASE):
        raise ValueError(text)
    # dateutil fills what is absent from a default, which two different defaults bring to light.
    one, other = (
        parser.parse(text, default=default, ignoretz=True)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 1))
    )
    if one != other:
        raise _Unreadable("it needs a month and a year")
    if one.time() != time():
        raise _Unreadable("write the time of day with a colon, as in 9:00 AM")
    return one.year, one.month, one.day


def _clock_and_zone_bit(text: str) -> int:
    if not text:
        return 0
    match = _CLOCK.fullmatch(text)
    if match is None:
        if re.search(r"\d\s*(?:[AP]M\s*)?[A-Z]{3,4}$", text):
            raise _Unreadable("write the zone as an offset, such as -05:00")
        raise ValueError(text)
    hour = int(match["hour"])
    if hour > (12 if match["half"] else 24) or (hour == 24 and int(match["minute"])):
        raise _Unreadable(f"there is no hour {hour}")
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] in "pP" else 0)
    minutes = 60 * hour + int(match["minute"])
    if match["sign"]:
        offset = 60 * int(match["hours"]) + int(match["minutes"] or 0)
        minutes -= offset if match["sign"] == "+" else -offset
    micros = int((match["second"] or "0") + (match["part"] or "")[:6].ljust(6, "0"))
    return 2 * (minutes * _MINUTE + micros) + bool(match["zone"])
