"""Finding the table in a file: its titles, its header and its body."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from forehedge._core.tables import Cells
from forehedge.errors import InputError
from forehedge.tables.headings import Headings
from forehedge.tables.layout import Layout, headings_by_role
from forehedge.tables.numbers import count_up, is_meant_as_number, is_number
from forehedge.tables.records import Record, Records

# Guesses rest on the first rows: at least this many, and more while they are short.
_HEAD_ROWS = 24
_HEAD_CELLS = 6000

# What stands in for a number, and so is no evidence of a header.
_NOT_A_NAME = re.compile(r"n/?a|null|none|[-?]+|#.*|\D*\d*[.,]\d+\D*", re.IGNORECASE)


@dataclass
class Table:
    """A table whose rows all have `width` cells. Its rows can be read once."""

    records: Records
    width: int
    header: list[str] | None
    head: list[Record]
    """The first rows of the body."""

    @property
    def path(self) -> str:
        return self.records.source.path

    @property
    def guesses(self) -> list[str]:
        return self.records.source.guesses

    def __iter__(self) -> Iterator[Record]:
        return map(self.fitted, self.records)

    def read_all(self) -> Cells:
        cells = self.records.read_all()
        if (ragged := cells.first_ragged(self.width)) is not None:
            self.fitted(self.records.record(ragged))
        return cells

    def fitted(self, record: Record) -> Record:
        """`record` without empty cells past the table's edge. Refuses a ragged one."""
        if len(record.cells) == self.width:
            return record
        if len(record.cells) < self.width or any(record.cells[self.width :]):
            mark = self.records.source.separator
            raise InputError(
                f"{self.path}, line {record.line}: the row that starts with "
                f"{record.cells[0][:20]!r} has {len(record.cells)} cells, but the table has "
                f"{self.width} columns" + (f", separated by {mark!r}" if mark else "")
            )
        return Record(record.line, record.cells[: self.width])

    def begin_at(self, start: int, has_header: bool) -> None:
        """Take the rows of `head` before `start` as a title, and that one as any header."""
        first = self.head[start]
        if start:
            self.guesses.append(f"the table starts on line {first.line}, below a title")
        if has_header:
            # R leaves out the corner cell above its row names.
            lacks_corner = len(first.cells) == self.width - 1 and start + 1 < len(self.head)
            self.header = self.fitted(Record(first.line, [""] * lacks_corner + first.cells)).cells
        self.head = self.head[start + has_header :]
        self.records.let_go(start + has_header)

    def named(self, columns: str, roles: Sequence[str]) -> dict[str, int]:
        """The column that the user's `Layout.columns` names for each of some `roles`."""
        if self.header is None:
            raise InputError(f"{self.path} has no header, so its columns cannot be named")
        headings = Headings(self.path, self.header)
        found = {role: headings.index(it) for role, it in headings_by_role(columns, roles).items()}
        if len(set(found.values())) < len(found):
            raise InputError(f"{columns!r} gives one column two roles")
        return found

    def require_rows(self) -> None:
        if not self.head:
            raise InputError(f"{self.path} has a header but no rows")

    def name(self, column: int) -> str:
        """The column's heading in quotes, or else its number, for a message."""
        return repr(self.header[column]) if self.header else str(column + 1)

    def place(self, line: int, column: int) -> str:
        name = f" ({self.header[column]})" if self.header and self.header[column] else ""
        return f"{self.path}, line {line}, column {column + 1}{name}"


def open_table(path: str | os.PathLike[str], layout: Layout | None = None) -> Table:
    """Open a CSV file, gzipped or not, or a workbook. Cells stay text, and rows stream.

    A table of labels alone has nothing to tell its header by: pass `Layout(header=True)`.
    """
    records = Records(path, layout)
    head = _first_records(records)
    if not head:
        raise InputError(f"{records.source.path} is empty")
    table = Table(records, _width(head), None, head)
    table.begin_at(*_find_start(head, table.width, records.source.layout.header, table.path))
    table.head = list(map(table.fitted, table.head))
    return table


def _first_records(records: Records) -> list[Record]:
    head: list[Record] = []
    cells = 0
    while (len(head) < _HEAD_ROWS or cells < _HEAD_CELLS) and records.has_row(len(head)):
        head.append(records.record(len(head)))
        cells += len(head[-1].cells)
    return head


def _width(head: list[Record]) -> int:
    """The usual number of cells, less the empty last one that a trailing separator makes."""
    lengths = Counter(len(record.cells) for record in head)
    # One cell alone is more likely a title; on a tie the earlier length wins.
    width = max(lengths, key=lambda length: (length > 1, lengths[length]))
    if width > 1 and not any(any(record.cells[width - 1 :]) for record in head):
        return width - 1
    return width


def _find_start(head: list[Record], width: int, header: bool | None, path: str) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""
    if len(head) == 1 and not any(map(is_number, head[0].cells)):
        return 0, header is not False
    numeric = numeric_columns(head[len(head) // 2 :], width)

    def is_note(record: Record, below: Record) -> bool:
        filled = [cell for cell in record.cells if cell]
        if width == 1:
            # One word cannot be shorter than the table, so something else must set it apart.
            is_apart = below.line > record.line + 1 and not is_number(below.cells[0])
            is_remark = filled[0].startswith(("# ", "sep="))
            return is_remark or (is_apart and bool(numeric) and not is_number(filled[0]))
        is_short = len(filled) < width and len(filled) <= max(2, width // 2)
        return is_short and not is_number(filled[0])

    def has_numbers(cells: list[str]) -> bool:
        return any(map(is_number, cells))

    def names_columns(cells: list[str]) -> bool:
        corner_missing = len(cells) == width - 1
        if not all(cells[1:width]) or len(cells) < width - 1 or (corner_missing and width == 2):
            return False
        values = [cells[col - corner_missing] for col in numeric if col >= corner_missing]
        words = [cell for cell in values if not (is_number(cell) or _NOT_A_NAME.fullmatch(cell))]
        # A leading zero, as in 007, marks a label.
        numbers = [cell for cell in values if is_number(cell) and not re.match(r"0\d", cell)]
        return len(words) > len(numbers)

    notes = 0
    while notes < len(head) - 1 and is_note(head[notes], head[notes + 1]):
        if head[notes].cells[0] == "" and names_columns(head[notes].cells):
            break
        notes += 1
    first = head[notes].cells
    if names_columns(first) and header is not False:
        second = head[notes + 1].cells if notes + 1 < len(head) else None
        if second and names_columns(second) and not any(map(is_meant_as_number, second)):
            raise InputError(
                f"{path}: lines {head[notes].line} and {head[notes + 1].line} both look like "
                "column names or units; keep only one of them"
            )
        return notes, True
    if header or (header is None and _has_numbered_header(head[notes:], numeric)):
        return notes, True
    if header is None and _may_number_the_columns(head[notes:]):
        raise InputError(
            f"{path}: the whole numbers on line {head[notes].line} could be column names or "
            "values; say which (--header or --no-header)"
        )
    # With no header below it, a short row that holds a number is data, if ragged.
    return next((at for at in range(notes) if has_numbers(head[at].cells)), notes), False


def _has_numbered_header(records: list[Record], numeric: list[int]) -> bool:
    """Whether the first row is whole numbers beside a corner that is unlike the cells below it."""
    corner, *names = records[0].cells
    names = names[:-1] if names and not names[-1] else names
    if not names or not all(map(str.isdecimal, names)) or len(set(names)) < len(names):
        return False
    if corner == "":
        return all(record.cells[0] for record in records[1:])
    return 0 in numeric and not is_number(corner) and not _NOT_A_NAME.fullmatch(corner)


def _may_number_the_columns(records: list[Record]) -> bool:
    """Whether the first row is like "job,1,2,3", or like "job,7,2,9" above rows of fractions."""
    first, *others = (list(filter(None, record.cells[1:])) for record in records)
    if is_number(records[0].cells[0]) or len(first) < 3 or not all(map(str.isdecimal, first)):
        return False
    have_fractions = all(re.search("[.,]", "".join(row)) for row in others)
    return count_up(first) or (have_fractions and len(set(first)) == len(first) and len(others) > 1)


def numeric_columns(records: list[Record], width: int) -> list[int]:
    """The columns in which at least half of the filled cells are numbers."""
    rows = [record.cells for record in records if len(record.cells) >= width]
    columns = ([row[col] for row in rows if row[col]] for col in range(width))
    return [
        col
        for col, cells in enumerate(columns)
        if 2 * sum(map(is_meant_as_number, cells)) >= len(cells)
    ]
