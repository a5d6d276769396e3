"""The requests or the workers of a log, as columns."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from forehedge.online.amounts import Floats
from forehedge.online.dispatch.setting import Setting


class Fields(NamedTuple):
    """A column for each number that describes an arrival, in the order that the core takes them."""

    time: Floats
    first: Floats
    second: Floats
    patience: Floats
    reach: Floats
    value: Floats
    to_first: Floats
    to_second: Floats
    trip_time: Floats
    """NaN where it follows from the distance."""


@dataclass(frozen=True)
class Arrivals:
    fields: Fields
    names: NDArray[Any]
    ranks: NDArray[np.intp]
    """Of arrivals at the same time, on either side, the lower rank comes first."""

    def __len__(self) -> int:
        return len(self.names)

    def take(self, rows: Any) -> Self:
        fields = Fields(*(_taken(column, rows) for column in self.fields))
        return replace(self, fields=fields, names=self.names[rows], ranks=self.ranks[rows])

    def in_order(self) -> Self:
        time = self.fields.time
        is_sorted = np.all(time[1:] >= time[:-1]) and np.all(self.ranks[1:] >= self.ranks[:-1])
        return self if is_sorted else self.take(np.lexsort((self.ranks, time)))

    def names_of(self, ids: Floats) -> Sequence[Hashable]:
        names: list[Hashable] = self.names[ids.astype(np.intp)].tolist()
        return names


def constant(value: float, count: int) -> Floats:
    """A column that takes no memory."""
    return np.broadcast_to(np.float64(value), count)


def _taken(column: Floats, rows: Any) -> Floats:
    is_constant = len(column) and column.strides == (0,)
    return constant(column[0], len(rows)) if is_constant else column[rows]


def fleet(size: int, start: float, setting: Setting) -> Arrivals:
    """Workers who are all there from the `start`, at places that each trial fills in."""
    numbers = start, 0, 0, setting.worker_patience, setting.reach, 1, 0, 0, 0
    fields = Fields(*(constant(number, size) for number in numbers))
    return Arrivals(fields, np.arange(size), np.full(size, -1, np.intp))
