"""Columns by name, from a file, a data frame or a dict of lists alike."""

import math
import numbers
import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import InputError
from forehedge.tables.body import Body, composed
from forehedge.tables.headings import Headings
from forehedge.tables.layout import Layout, checked_layout
from forehedge.tables.numbers import is_number, plain_number
from forehedge.tables.table import open_table
from forehedge.tables.times import is_blank, read_times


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
        return _FileColumns(source, checked_layout(layout))
    return _MemoryColumns(source, name)


class NamedColumns(Headings, ABC):
    """A table whose columns are found regardless of case, spaces and punctuation."""

    def __init__(self, name: str, headings: list[str], n_rows: int, guesses: list[str]) -> None:
        super().__init__(name, headings)
        self.guesses = guesses
        self._n_rows = n_rows

    def __len__(self) -> int:
        return self._n_rows

    def labels(self, column: str, *, allow_blank: bool = False) -> NDArray[np.object_]:
        """Text from a file, and from memory the objects themselves. An allowed blank is None."""
        labels, codes = self.distinct(column, allow_blank=allow_blank)
        return np.fromiter(labels, np.object_, len(labels)).take(codes)

    def distinct(self, column: str, *, allow_blank: bool = False) -> tuple[list[Any], NDArray[Any]]:
        """The `labels` without most repeats, and which of these each row has."""
        at = self.index(column)
        cells, codes = self._distinct(at)
        labels = [None if is_blank(cell) else cell for cell in cells]
        if not allow_blank and None in labels:
            row = int(np.argmax(codes == labels.index(None)))
            raise InputError(f"{self._place(row, at)}: the cell is empty")
        return labels, codes

    def numbers(self, column: str, blank: float | None = None) -> NDArray[np.float64]:
        """Finite numbers, or a timedelta's seconds. An empty cell needs a `blank` to stand in."""
        at = self.index(column)
        values = self._numbers(at, blank)
        if np.isfinite(values).all():
            return values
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
        at = self.index(column)
        cells, rows = self._cells(at), np.arange(len(self))
        if allow_blank:
            rows = np.flatnonzero([not is_blank(cell) for cell in cells])
            cells = [cells[row] for row in rows.tolist()]
        times = np.full(len(self), np.datetime64("NaT", "us"))
        times[rows] = read_times(
            cells,
            f"{self.name}, column {self.headings[at]!r}",
            day_first=day_first,
            place=lambda read: self._place(int(rows[read]), at),
        )
        return times

    def holds_numbers(self, column: str) -> bool:
        """Whether the column's first filled cell is a number, and so not a date or a label."""
        first = next(
            (cell for cell in self._each_cell(self.index(column)) if not is_blank(cell)), 0
        )
        if isinstance(first, str):
            return is_number(first.strip())
        return isinstance(first, numbers.Number) and not isinstance(first, np.timedelta64)

    def place(self, row: int, column: str) -> str:
        """Where a cell is, for a message. `row` counts from 0."""
        return self._place(row, self.index(column))

    @abstractmethod
    def _cells(self, at: int) -> Sequence[Any] | NDArray[Any]: ...

    def _each_cell(self, at: int) -> Iterable[Any]:
        """For a caller that may need only the first few."""
        return self._cells(at)

    @abstractmethod
    def _distinct(self, at: int) -> tuple[list[Any], NDArray[Any]]:
        """Cells in order of appearance, and which of them each row has."""

    @abstractmethod
    def _numbers(self, at: int, infinity: float | None) -> NDArray[np.float64]:
        """With NaN for an empty cell. Any infinity but this one may be refused."""

    @abstractmethod
    def _place(self, row: int, at: int) -> str: ...


class _FileColumns(NamedColumns):
    def __init__(self, path: str | os.PathLike[str], layout: Layout) -> None:
        table = open_table(path, replace(layout, header=True))
        self._body = Body(table)
        super().__init__(table.path, table.header or [], len(self._body), table.guesses)

    def _cells(self, at: int) -> list[str]:
        return self._body.column(at)

    def _each_cell(self, at: int) -> Iterable[str]:
        return (self._body.cell(row, at) for row in range(len(self)))

    def _distinct(self, at: int) -> tuple[list[Any], NDArray[Any]]:
        return self._body.distinct(at)

    def _numbers(self, at: int, infinity: float | None) -> NDArray[np.float64]:
        return self._body.numbers([at], infinity)[:, 0]

    def _place(self, row: int, at: int) -> str:
        return self._body.place(row, at)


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

    def _distinct(self, at: int) -> tuple[list[Any], NDArray[Any]]:
        cells = self._cells(at)
        cells = cells.tolist() if isinstance(cells, np.ndarray) else cells
        code_of: dict[Any, int] = defaultdict(count().__next__)
        try:
            codes = np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))
        except TypeError as cause:
            heading = self.headings[at]
            raise InputError(f"{self.name}: column {heading!r} must hold labels") from cause
        return [composed(cell) if isinstance(cell, str) else cell for cell in code_of], codes

    def _numbers(self, at: int, infinity: float | None) -> NDArray[np.float64]:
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
        if is_blank(cell):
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
