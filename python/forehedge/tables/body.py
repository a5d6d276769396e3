"""All the rows of a table at once, and its columns as numbers or labels."""

import math
import re
import unicodedata
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import InputError
from forehedge.tables.numbers import is_number, needed_mark, plain_number, reads_two_ways
from forehedge.tables.table import Table, numeric_columns

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|somme|totale):?", re.IGNORECASE)
_COMMA = "the decimal mark is a comma"
_CELLS_THAT_TELL = 200
_EXACT_IN_A_FLOAT = 2.0**53


class Body:
    """What is below a table's header, without a last row of totals. Rows count from 0."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._cells = table.read_all()
        self._leave_out_total()

    def __len__(self) -> int:
        return len(self._cells)

    def line(self, row: int) -> int:
        return self._cells.line(row)

    def cell(self, row: int, column: int) -> str:
        return self._cells.cell(row, column)

    def column(self, column: int) -> list[str]:
        return self._cells.column(column)

    def place(self, row: int, column: int) -> str:
        return self._table.place(self.line(row), column)

    def distinct(self, column: int) -> tuple[list[str], NDArray[Any]]:
        """The column's different cells in order of appearance, and which of them each row has."""
        texts, codes = self._cells.distinct(column)
        if "".join(texts).isascii():
            return texts, codes
        code_of: dict[str, int] = {}
        merged = [code_of.setdefault(composed(text), len(code_of)) for text in texts]
        return list(code_of), np.array(merged)[codes]

    def labels(self, column: int) -> tuple[list[str], NDArray[Any]]:
        """As `distinct`, for a column in which no cell may be empty."""
        texts, codes = self.distinct(column)
        if "" in texts:
            row = int(np.argmax(codes == texts.index("")))
            raise InputError(f"{self.place(row, column)}: the cell is empty")
        return texts, codes

    def note_lookalikes(self, labels: list[str]) -> None:
        """Say so if two of these differ only in case, in width or in a final "." or ".0"."""
        text = unicodedata.normalize("NFKC", "\0".join(labels) + "\0").casefold()
        plain = re.sub(r"\.0*\0", "\0", text).split("\0")
        seen: dict[str, str] = {}
        for label, spelling in zip(labels, plain, strict=False):
            if (other := seen.setdefault(spelling, label)) != label:
                self._table.guesses.append(f"{other!r} and {label!r} are taken as different names")
                return

    def numbers(
        self, columns: list[int], infinity: float | None = None, cure: str = ""
    ) -> NDArray[np.float64]:
        """By rows and `columns`, with NaN for an empty cell. The one `infinity` is allowed."""
        values, wrong = self._parse(columns, infinity)
        if wrong is not None:
            how = " with a decimal comma" if self._mark_for(columns) == "," else ""
            cell = self.cell(*wrong)
            raise InputError(
                f"{self.place(*wrong)}: {cell!r:.60} is not a finite number{how}{cure}"
            )
        return values

    def filled_numbers(self, columns: list[int]) -> NDArray[np.float64]:
        """As `numbers`, for columns in which no cell may be empty."""
        values = self.numbers(columns)
        if np.isnan(values).any():
            row, at = np.argwhere(np.isnan(values))[0]
            raise InputError(f"{self.place(row, columns[at])}: the cell is empty")
        return values

    def refuse_repeats(self, keys: NDArray[Any], noun: str) -> None:
        """Refuse two rows that have the same of these whole numbers."""
        order = np.argsort(keys, kind="stable")
        repeats = np.flatnonzero(np.diff(keys[order]) == 0)
        if len(repeats):
            first, second = map(self.line, order[repeats[0] : repeats[0] + 2])
            raise InputError(
                f"{self._table.path}, line {second}: this {noun} is also on line {first}; keep one"
            )

    def exactly(self, values: NDArray[np.float64], columns: list[int]) -> NDArray[Any]:
        """The `numbers` of these columns as 64-bit integers, if they are whole and fit."""
        if not all(map(float.is_integer, values[0].tolist())):
            return values
        if max(-values.min(), values.max()) >= 2.0**63:
            return values
        integers = values.astype(np.int64)
        if np.any(integers != values):
            return values
        mark = self._mark_for(columns)
        is_long = (values >= _EXACT_IN_A_FLOAT) | (values <= -_EXACT_IN_A_FLOAT)
        for row, at in zip(*np.nonzero(is_long), strict=True):
            digits = plain_number(self.cell(row, columns[at]), mark) or ""
            if digits.lstrip("+-").isdecimal():
                integers[row, at] = int(digits)
        return integers

    def _parse(
        self, columns: list[int], infinity: float | None
    ) -> tuple[NDArray[np.float64], tuple[int, int] | None]:
        """The numbers, and the row and column of any cell at which they stop being right."""
        mark = self._mark_for(columns)
        values = self._cells.numbers(columns, mark == ",").reshape(len(self), len(columns))
        # The core leaves the rest to us: thousands marks, other digits, and what is no number.
        read = cache(lambda cell: float(plain_number(cell, mark) or "nan"))
        for row, at in zip(*np.nonzero(np.isinf(values)), strict=True):
            value = values[row, at] = read(self.cell(row, columns[at]))
            if not (math.isfinite(value) or value == infinity):
                return values, (int(row), columns[at])
        return values, None

    def _mark_for(self, columns: list[int]) -> str:
        """The decimal mark that these columns need, or else the rest of the table does."""
        table, source = self._table, self._table.records.source
        own = self._cells.with_marks(columns, _CELLS_THAT_TELL)
        if source.layout.decimal or not own:
            return source.layout.decimal or "."
        mark = needed_mark(own) or self._mark_of_table
        if mark == "," and _COMMA not in table.guesses:
            table.guesses.append(_COMMA)
        # 1.234 is in doubt only between semicolons, which go with decimal commas.
        suspects = [] if mark else [it for it in own if "," in it or source.separator == ";"]
        if doubtful := next(filter(reads_two_ways, suspects), None):
            raise InputError(
                f"{table.path}: {doubtful!r} could be a decimal or a number in thousands; "
                "say which mark is the decimal one (--decimal . or --decimal ,)"
            )
        return mark or "."

    @cached_property
    def _mark_of_table(self) -> str | None:
        columns = numeric_columns(self._table.head, self._table.width)
        return needed_mark(self._cells.with_marks(columns, 10 * _CELLS_THAT_TELL))

    def _leave_out_total(self) -> None:
        last = len(self) - 1
        cells = self._cells.row(last) if last >= 2 else []
        label = next(filter(is_total, cells), None)
        if label is None or self._table.width == 1:
            return
        # A word that is also used further up is a name like any other.
        codes = self._cells.distinct(cells.index(label))[1]
        if np.any(codes[:-1] == codes[-1]):
            return
        summed = [at for at, cell in enumerate(cells) if is_number(cell)]
        is_bare = sum(map(bool, cells)) == 1
        if is_bare or any(sums_the_rest(self._parse([at], None)[0]) for at in summed):
            self._table.guesses.append(f"the last row, {label!r}, is a total and is left out")
            self._cells.keep(0, last)
        else:
            self._table.guesses.append(f"the last row, {label!r}, sums no column and so is kept")


def composed(label: str) -> str:
    """An accent can be stored with its letter or after it, and looks the same."""
    return unicodedata.normalize("NFC", label)


def is_total(label: str) -> bool:
    return bool(_TOTAL.fullmatch(label))


def sums_the_rest(values: NDArray[Any]) -> bool:
    """Whether in some column the last row is the sum of the others, up to rounding."""
    numbers = np.where(np.isfinite(values), values, 0)
    agrees = np.isclose(numbers[:-1].sum(axis=0), numbers[-1], rtol=0.01)
    return bool(np.any(agrees & (numbers[-1] != 0)))
