"""Dates as period numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.adp.randomness.draws import Integers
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
        """By default months or weeks if the dates are that far apart, and otherwise days."""
        if length is None:
            days = np.unique(times.astype("datetime64[D]"))
            gaps = np.diff(days).astype(np.int64)
            shortest = gaps.min(initial=366) if gaps.size else 1
            length = "month" if shortest >= 28 else "day" if (gaps % 7).any() else "week"
        if length not in _LENGTHS:
            raise InputError(f"period must be one of {', '.join(_LENGTHS)}, not {length!r:.40}")
        return cls(times.min().astype(f"datetime64[{_LENGTHS[length][0]}]"), length)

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
