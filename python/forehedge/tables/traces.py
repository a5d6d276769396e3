"""Reading requests for pages: a table with one on each row, or one whole trace on each line."""

import os
import re
from itertools import dropwhile, islice

from forehedge.errors import InputError
from forehedge.tables.columns import PREDICTION, Columns, Role, read_columns
from forehedge.tables.layout import Layout, checked_layout
from forehedge.tables.numbers import is_number
from forehedge.tables.records import Record, Records

_PAGE = Role("page", r"page|key|object|obj|item|url|block|file|request", is_numeric=False)

# A first row of more numbers than this is a whole trace.
_MOST_COLUMNS = 8
_MOST_TITLES = 10


def read_traces(path: str | os.PathLike[str], layout: Layout | None = None) -> list[Columns]:
    layout = checked_layout(layout)
    records = Records(path, layout)
    rows = (record for record in records if not record.cells[0].startswith("#"))
    first = next(dropwhile(_is_title, islice(rows, _MOST_TITLES)), None)
    if first is None or layout.columns or layout.header or not _is_trace(first):
        return [read_columns(path, [_PAGE, PREDICTION], layout)]
    records.source.guesses.append("one trace on each line")
    return [_trace(records, record) for record in (first, *rows)]


def _is_title(record: Record) -> bool:
    filled = list(filter(None, record.cells))
    return len(filled) <= _MOST_COLUMNS and not all(map(is_number, filled))


def _is_trace(record: Record) -> bool:
    return len(record.cells) > _MOST_COLUMNS and all(map(is_number, set(record.cells) - {""}))


def _trace(records: Records, record: Record) -> Columns:
    spelled = {cell: re.sub(r"\.0*$", "", cell) for cell in dict.fromkeys(record.cells) if cell}
    if word := next((cell for cell in spelled if not is_number(cell)), None):
        raise InputError(
            f"{records.source.path}, line {record.line}: {word!r:.40} is not the number of a page"
        )
    pages = [spelled[cell] for cell in record.cells if cell]
    return Columns(
        records.source.path, {"page": pages}, lambda _: record.line, records.source.guesses
    )
