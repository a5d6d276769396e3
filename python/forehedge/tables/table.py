"""Finding the table in a file: its titles, its header and its body."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.tables.layout import Layout
from forehedge.tables.numbers import is_number
from forehedge.tables.records import Record, read_records

# Guesses rest on the first rows: at least this many, and more while they are short.
_HEAD_ROWS = 24
_HEAD_CELLS = 6000

# What stands in for a number, and so is no evidence of a header.
_NOT_A_NAME = re.compile(r"n/?a|null|none|[-?]+|#.*|\D*\d*[.,]\d+\D*", re.IGNORECASE)


@dataclass
class Table:
    """A table whose rows all have `width` cells. Iterate over it once for all of them."""

    path: str
    width: int
    header: list[str] | None
    head: list[Record]
    """The first rows of the body."""
    guesses: list[str]
    _rest: Iterator[Record]

    def __iter__(self) -> Iterator[Record]:
        for record in chain(self.head, self._rest):
            yield record if len(record.cells) == self.width else self.fitted(record)

    def fitted(self, record: Record) -> Record:
        """`record` without empty cells past the table's edge. Refuses a ragged one."""
        if len(record.cells) < self.width or any(record.cells[self.width :]):
            raise InputError(
                f"{self.path}, line {record.line}: the row that starts with "
                f"{record.cells[0][:20]!r} has {len(record.cells)} cells, "
                f"but the table has {self.width} columns"
            )
        return Record(record.line, record.cells[: self.width])

    def place(self, line: int, column: int) -> str:
        name = f" ({self.header[column]})" if self.header and self.header[column] else ""
        return f"{self.path}, line {line}, column {column + 1}{name}"


def open_table(path: str | os.PathLike[str], layout: Layout | None = None) -> Table:
    """Open a CSV file, gzipped or not, or a workbook. Cells stay text, and rows stream.

    A table of labels alone has nothing to tell its header by: pass `Layout(header=True)`.
    """
    path, layout = file_path(path), layout or Layout()
    guesses: list[str] = []
    records = read_records(path, layout, guesses)
    head = _first_records(records)
    if not head:
        raise InputError(f"{path} is empty")
    width = _width(head)
    start, has_header = _find_start(head, width, layout.header, path)
    if start:
        guesses.append(f"the table starts on line {head[start].line}, below a title")
    header = head[start].cells if has_header else None
    body = head[start + has_header :]
    if header is not None and len(header) == width - 1 and body:
        # R leaves out the corner cell above its row names.
        header = ["", *header]
    table = Table(path, width, None, [], guesses, records)
    if header is not None:
        table.header = table.fitted(Record(head[start].line, header)).cells
    table.head = [table.fitted(record) for record in body]
    return table


def _first_records(records: Iterator[Record]) -> list[Record]:
    head, cells = [], 0
    for record in records:
        head.append(record)
        cells += len(record.cells)
        if len(head) >= _HEAD_ROWS and cells >= _HEAD_CELLS:
            break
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

    def is_note(cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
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
    while notes < len(head) - 1 and is_note(head[notes].cells):
        if head[notes].cells[0] == "" and names_columns(head[notes].cells):
            break
        notes += 1
    first = head[notes].cells
    if names_columns(first) and header is not False:
        if notes + 1 < len(head) and names_columns(head[notes + 1].cells):
            raise InputError(
                f"{path}: lines {head[notes].line} and {head[notes + 1].line} both look like "
                "column names or units; keep only one of them"
            )
        return notes, True
    if header or (header is None and _has_numbered_header(head[notes:], numeric)):
        return notes, True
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


def numeric_columns(records: list[Record], width: int) -> list[int]:
    """The columns in which at least half of the filled cells are numbers."""
    rows = [record.cells for record in records if len(record.cells) >= width]
    columns = ([row[col] for row in rows if row[col]] for col in range(width))
    return [
        col for col, cells in enumerate(columns) if 2 * sum(map(is_number, cells)) >= len(cells)
    ]
