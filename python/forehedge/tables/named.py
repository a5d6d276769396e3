"""Columns by name, from a file, a data frame or a dict of lists alike."""

import math
import numbers
import os
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import InputError
from forehedge.tables.layout import Layout
from forehedge.tables.numbers import is_number, plain_number
from forehedge.tables.pairs import _TOTAL
from forehedge.tables.table import numeric_columns, open_table
from forehedge.tables.times import read_times
from forehedge.tables.values import ValueReader

_ROWS_THAT_TELL = 100


def named_columns(
    source: Any, name: str = "the table", layout: Layout | None = None
) -> "NamedColumns":
    """The columns of a path, a data frame or a dict of lists, which `name` names in messages.

    Examples
    --------
    >>> table = named_columns({"Order Date": ["31/01/2026"], "Units": [3]})
    >>> table.numbers("units").tolist(), str(table.times("order_date")[0])
    ([3.0], '2026-01-31T00:00:00.000000')
    """
    if isinstance(source, NamedColumns):
        return source
    if isinstance(source, str | os.PathLike):
        return _FileColumns(source, layout or Layout())
    return _MemoryColumns(source, name)


def plain_name(heading: object) -> str:
    """A heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(heading)).casefold())


class NamedColumns(ABC):
    """A table whose columns are found regardless of case, spaces and punctuation."""

    def __init__(self, name: str, headings: list[str], n_rows: int, guesses: list[str]) -> None:
        self.name = name
        self.headings = headings
        self.guesses = guesses
        self._n_rows = n_rows
        self._plain_headings = list(map(plain_name, headings))

    def __len__(self) -> int:
        return self._n_rows

    def __contains__(self, column: object) -> bool:
        return bool(self._matches(column))

    def heading(self, column: str) -> str:
        """The column's heading as the table spells it."""
        return self.headings[self._index(column)]

    def find(self, *columns: str) -> str | None:
        """The heading of the first of `columns` that the table has."""
        return next((self.heading(name) for name in columns if name in self), None)

    def labels(self, column: str, *, allow_blank: bool = False) -> NDArray[np.object_]:
        """Text from a file, and from memory the objects themselves. An allowed blank is None."""
        at = self._index(column)
        cells = self._cells(at)
        cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
        try:
            plain = {cell: _plain_label(cell) for cell in dict.fromkeys(cells)}
        except TypeError as cause:
            raise InputError(f"{self.name}: column {column!r} must hold labels") from cause
        labels = list(map(plain.__getitem__, cells))
        if not allow_blank and None in plain.values():
            raise InputError(f"{self._place(labels.index(None), at)}: the cell is empty")
        return np.fromiter(labels, object, len(labels))

    def numbers(self, column: str, blank: float | None = None) -> NDArray[np.float64]:
        """Finite numbers, or a timedelta's seconds. An empty cell needs a `blank` to stand in."""
        at = self._index(column)
        values = self._numbers(at)
        missing = np.isnan(values)
        if blank is None and missing.any():
            raise InputError(f"{self._place(int(np.argmax(missing)), at)}: the cell is empty")
        wrong = np.isinf(values) & (values != blank)
        if wrong.any():
            row = int(np.argmax(wrong))
            raise InputError(f"{self._place(row, at)}: {values[row]} is not a finite number")
        return values if blank is None else np.where(missing, blank, values)

    def times(
        self, column: str, day_first: bool | None = None, *, allow_blank: bool = False
    ) -> NDArray[np.datetime64]:
        """Dates and times, as `read_times` reads them. An allowed blank is NaT."""
        at = self._index(column)
        cells, name = self._cells(at), f"{self.name}, column {self.headings[at]!r}"
        if not allow_blank:
            return read_times(
                cells, name, day_first=day_first, place=lambda row: self._place(row, at)
            )
        filled = [row for row, cell in enumerate(cells) if not _is_blank(cell)]
        times = np.full(len(cells), np.datetime64("NaT", "us"))
        times[filled] = read_times(
            [cells[row] for row in filled],
            name,
            day_first=day_first,
            place=lambda row: self._place(filled[row], at),
        )
        return times

    def holds_numbers(self, column: str) -> bool:
        """Whether the column's first filled cell is a number, and so not a date or a label."""
        first = next((c for c in self._cells(self._index(column)) if not _is_blank(c)), 0)
        if isinstance(first, str):
            return is_number(first)
        return isinstance(first, numbers.Number) and not isinstance(first, np.timedelta64)

    def place(self, row: int, column: str) -> str:
        """Where a cell is, for a message. `row` counts from 0."""
        return self._place(row, self._index(column))

    def _matches(self, column: object) -> list[int]:
        exact = [at for at, heading in enumerate(self.headings) if heading == str(column)]
        plain = plain_name(column)
        return exact or [
            at for at, each in enumerate(self._plain_headings) if plain and each == plain
        ]

    def _index(self, column: str) -> int:
        found = self._matches(column)
        if not found:
            raise InputError(f"{self.name} has no column {column!r}; it has {self.headings}")
        if len(found) > 1:
            first, second = (self.headings[at] for at in found[:2])
            raise InputError(
                f"{self.name}: {first!r} and {second!r} could both be {column!r}; rename one"
            )
        return found[0]

    @abstractmethod
    def _cells(self, at: int) -> Sequence[Any] | NDArray[Any]: ...

    @abstractmethod
    def _numbers(self, at: int) -> NDArray[np.float64]:
        """With NaN for an empty cell."""

    @abstractmethod
    def _place(self, row: int, at: int) -> str: ...


def _plain_label(cell: object) -> object:
    if _is_blank(cell):
        return None
    # An accent can be stored with its letter or after it, and looks the same.
    return unicodedata.normalize("NFC", cell) if isinstance(cell, str) else cell


def _is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or str(cell) in ("nan", "NaT", "<NA>")


class _FileColumns(NamedColumns):
    def __init__(self, path: str | os.PathLike[str], layout: Layout) -> None:
        self._layout = layout
        self._table = table = open_table(path, replace(layout, header=True))
        self._parsed: dict[int, NDArray[np.float64]] = {}
        self._lines: list[int] = []
        # One flat list, since a million small ones would keep the garbage collector busy.
        self._flat: list[str] = []
        for line, cells in table:
            self._lines.append(line)
            self._flat += cells
        last = self._flat[-table.width :]
        total = next(filter(_TOTAL.fullmatch, last), None)
        others = (cell for cell in last if cell and cell != total)
        if total and len(self._lines) > 2 and all(map(is_number, others)):
            above = self._flat[last.index(total) : -table.width : table.width]
            if total not in above and self._sums_its_column(last):
                table.guesses.append(f"the last row, {total!r}, is a total and is left out")
                del self._lines[-1], self._flat[-table.width :]
                self._parsed.clear()
        super().__init__(table.path, table.header or [], len(self._lines), table.guesses)

    def _sums_its_column(self, last: list[str]) -> bool:
        sums = [self._numbers(at) for at, cell in enumerate(last) if is_number(cell)]
        return not sums or any(np.isclose(np.nansum(s[:-1]), s[-1], rtol=0.01) for s in sums)

    def _cells(self, at: int) -> list[str]:
        return self._flat[at :: self._table.width]

    def _numbers(self, at: int) -> NDArray[np.float64]:
        if at not in self._parsed:
            self._parsed[at] = self._parse(at)
        return self._parsed[at].copy()

    @cached_property
    def _reader(self) -> ValueReader:
        # The whole table tells the decimal mark, which one column may leave in doubt.
        columns = numeric_columns(self._table.head[:_ROWS_THAT_TELL], self._table.width)
        return ValueReader(self._table, self._layout, columns, math.nan)

    def _parse(self, at: int) -> NDArray[np.float64]:
        cells, reader = self._cells(at), self._reader
        if "" not in cells:
            return reader.read(cells, self._lines, [at] * len(cells))
        filled = [row for row, cell in enumerate(cells) if cell]
        values = np.full(len(cells), math.nan)
        values[filled] = reader.read(
            [cells[row] for row in filled], [self._lines[row] for row in filled], [at] * len(filled)
        )
        return values

    def _place(self, row: int, at: int) -> str:
        return self._table.place(self._lines[row], at)


class _MemoryColumns(NamedColumns):
    def __init__(self, source: Any, name: str) -> None:
        self._columns = _columns_of(source, name)
        lengths = [len(column) for column in self._columns.values()]
        headings = [str(heading) for heading in self._columns]
        for heading, length in zip(headings, lengths, strict=True):
            if length != lengths[0]:
                raise InputError(
                    f"{name}: column {heading!r} has {length} rows, "
                    f"and {headings[0]!r} has {lengths[0]}"
                )
        super().__init__(name, headings, lengths[0] if lengths else 0, [])

    def _cells(self, at: int) -> Sequence[Any] | NDArray[Any]:
        column = list(self._columns.values())[at]
        if getattr(getattr(column, "dtype", None), "time_zone", None):
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if isinstance(column, list | tuple | np.ndarray):
            return column
        return np.asarray(column.to_numpy() if hasattr(column, "to_numpy") else list(column))

    def _numbers(self, at: int) -> NDArray[np.float64]:
        cells = self._cells(at)
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf" and cells.ndim == 1:
            return cells.astype(np.float64)
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "m":
            return np.asarray(cells / np.timedelta64(1, "s"), np.float64)
        if set(map(type, cells)) <= {int, float}:
            return np.array(cells, np.float64)
        cells = (
            cells.tolist() if isinstance(cells, np.ndarray) and cells.dtype.kind == "U" else cells
        )
        return np.array([self._number(cell, row, at) for row, cell in enumerate(cells)], np.float64)

    def _number(self, cell: Any, row: int, at: int) -> float:
        if _is_blank(cell):
            return math.nan
        if isinstance(cell, str) and (plain := plain_number(cell.strip(), ".")):
            return float(plain)
        if isinstance(cell, timedelta):
            return cell.total_seconds()
        if isinstance(cell, numbers.Number) and not isinstance(cell, complex | np.timedelta64):
            return float(cell)  # type: ignore[arg-type]
        raise InputError(f"{self._place(row, at)}: {cell!r:.40} is not a number")

    def _place(self, row: int, at: int) -> str:
        return f"{self.name}, row {row}, column {self.headings[at]!r}"


def _columns_of(source: Any, name: str) -> Mapping[Any, Any]:
    if isinstance(source, Mapping):
        for heading, column in source.items():
            if isinstance(column, str) or not hasattr(column, "__len__"):
                raise InputError(f"{name}: column {heading!r} must be a list, not {column!r:.40}")
        return source
    import narwhals
    from narwhals.exceptions import DuplicateError

    try:
        frame = narwhals.from_native(source, eager_only=True)
    except DuplicateError as cause:
        raise InputError(f"{name} has two columns of the same name; rename one") from cause
    except TypeError as cause:
        raise InputError(
            f"{name} must be a path, a data frame or a dict of lists, not {type(source).__name__}"
        ) from cause
    return {heading: frame.get_column(heading) for heading in frame.columns}
