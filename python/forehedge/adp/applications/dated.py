"""Summing a table of dated events into a history with one row a period."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from forehedge.adp.randomness.draws import Floats
from forehedge.adp.resources.calendar import Calendar
from forehedge.errors import InputError, LimitError

if TYPE_CHECKING:
    from forehedge.tables import NamedColumns

MAX_CELLS = 1 << 27

_Kind = TypeVar("_Kind")


class DatedTable:
    """Rows may come in any order and repeat. A period with no rows had no events."""

    def __init__(self, source: Any, period: str | None, day_first: bool | None) -> None:
        self.table = opened(source, "history")
        times = self.table.times(
            column(self.table, "date", "day", "week", "month", "time"), day_first
        )
        self.calendar = Calendar.of(times, period)
        self._periods = self.calendar.periods(times)
        self.length = int(self._periods.max()) + 1
        used = np.unique(self._periods)
        if len(used) > 1 and np.diff(used).max() > max(self.length / 2, 2 * self.calendar.cycle):
            last = (
                times[self._periods == used[np.diff(used).argmax()]].max().astype("datetime64[D]")
            )
            raise InputError(
                f"{self.table.name} has no rows for over half of its span, after {last}; "
                "look for a mistyped date"
            )

    def counts(self, heading: str | None) -> Floats:
        """A column of amounts, in which an empty cell is 0. With no column each row counts 1."""
        if heading is None:
            return np.ones(len(self.table))
        amounts = self.table.numbers(heading, blank=0.0)
        if amounts.min() < 0:
            raise InputError(
                f"{self.table.name}: column {heading!r} has {amounts.min():g}, below 0"
            )
        return amounts

    def sums(self, kinds: Sequence[int], count: int, amounts: Floats) -> Floats:
        """The total of each of `count` kinds in each period."""
        if count * self.length > MAX_CELLS:
            raise LimitError(
                f"{self.length:,} periods of {count:,} kinds is over {MAX_CELLS:,} numbers; "
                "use a longer period"
            )
        cells = np.asarray(kinds) * self.length + self._periods
        totals = np.bincount(cells, amounts, count * self.length)
        return totals.astype(np.float64).reshape(count, -1)

    def horizon(self, least: int) -> int:
        """At least this many periods, in whole cycles, and at least three of those."""
        cycle = self.calendar.cycle
        return cycle * max(3, -(-least // cycle))


def opened(source: Any, name: str) -> NamedColumns:
    from forehedge.tables import named_columns

    table = named_columns(source, name)
    if not len(table):
        raise InputError(f"{table.name} has no rows")
    return table


def column(table: NamedColumns, *names: str) -> str:
    """The heading of the first of `names` that the table has."""
    found = table.find(*names)
    if found is None:
        raise InputError(
            f"{table.name} needs a column {' or '.join(map(repr, names))}; "
            f"it has {', '.join(map(repr, table.headings))}"
        )
    return found


def optional_column(table: NamedColumns, others: int, *names: str) -> str | None:
    """As `column`, or None.

    Another column may be it under a different name: one that holds the first of `names`, or the
    only one beside the `others`. Leaving that out would change the result, so it is refused.
    """
    if (found := table.find(*names)) is not None:
        return found
    is_alike = any(names[0].rstrip("s") in heading.lower() for heading in table.headings)
    if is_alike or len(table.headings) == others + 1:
        raise InputError(
            f"{table.name} has no {names[0]!r}, but a column that may be it: rename or remove "
            f"that one. It has {', '.join(map(repr, table.headings))}"
        )
    return None


def mapped(labels: Any, convert: Callable[[Hashable], _Kind]) -> list[_Kind]:
    """`convert` of each label, called once for each distinct one."""
    known = {label: convert(label) for label in dict.fromkeys(labels)}
    return [known[label] for label in labels]
