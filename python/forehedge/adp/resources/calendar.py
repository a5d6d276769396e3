"""Dates as period numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.adp.randomness.draws import Integers
from forehedge.arguments import one_of
from forehedge.errors import InputError

# For each length of period: numpy's unit, how many of those it spans, and the periods in its cycle.
_LENGTHS = {"hour": ("h", 1, 24), "day": ("D", 1, 7), "week": ("D", 7, 1), "month": ("M", 1, 1)}


@dataclass(frozen=True)
class Calendar:
    """Period 0 begins at `first`, and each lasts an hour, a day, a week or a month."""

    first: np.datetime64
    length: str

    @classmethod
    def of(cls, times: NDArray[np.datetime64], length: str | None) -> Calendar:
        """By default the usual gap between dates tells: a month, a week, or else a day."""
        days = np.unique(times.astype("datetime64[D]"))
        gaps = np.diff(days).astype(np.int64)
        usual = float(np.median(gaps)) if gaps.size else 1.0
        if length is None:
            length = "day" if usual < 5 else "week" if usual < 10 else "month"
            if not (usual < 10 or 27 < usual < 32):
                raise InputError(
                    f"the dates are about {usual:g} days apart; say period='day', 'week' or 'month'"
                )
        first = times.min().astype(f"datetime64[{_LENGTHS[one_of('period', length, _LENGTHS)][0]}]")
        if length == "week" and usual >= 5:
            # Weekly dates sit in the middle of their weeks, so one that is moved stays in its own.
            weekday = np.bincount((days - first).astype(np.int64) % 7).argmax()
            first -= np.timedelta64((3 - weekday) % 7, "D")
        return cls(first, length)

    @property
    def cycle(self) -> int:
        return _LENGTHS[self.length][2]

    def periods(self, times: NDArray[np.datetime64]) -> Integers:
        elapsed = (times.astype(self.first.dtype) - self.first).astype(np.intp)
        return elapsed // _LENGTHS[self.length][1]

    def period(self, date: Any) -> int:
        from forehedge.tables import read_times

        period = int(self.periods(read_times([date], "period"))[0])
        if period < 0:
            raise InputError(f"{date} is before the history, which starts at {self.first}")
        return period
