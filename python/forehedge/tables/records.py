"""The rows of a file, read as they are needed."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from forehedge._core.tables import Cells
from forehedge.arguments import file_path
from forehedge.tables.layout import Layout, checked_layout
from forehedge.tables.source import Source


class Record(NamedTuple):
    """One row that is not empty, without the spaces around its cells."""

    line: int
    cells: list[str]


class Records:
    """Rows count from the first that has not been let go."""

    def __init__(self, path: str | os.PathLike[str], layout: Layout | None) -> None:
        self.source = Source(file_path(path), checked_layout(layout))
        self._cells, self._pieces = self.source.cells, self.source.read_pieces()

    def __iter__(self) -> Iterator[Record]:
        """Each row once, in constant memory."""
        while self.has_row(0):
            yield from map(self.record, range(len(self._cells)))
            self.let_go(len(self._cells))

    def has_row(self, row: int) -> bool:
        while len(self._cells) <= row:
            if not next(self._pieces, False):
                return False
        return True

    def record(self, row: int) -> Record:
        return Record(self._cells.line(row), self._cells.row(row))

    def let_go(self, count: int) -> None:
        self._cells.keep(count, len(self._cells))

    def read_all(self) -> Cells:
        for _ in self._pieces:
            pass
        return self._cells
