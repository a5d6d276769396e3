"""Reading a few columns of a table by what they hold, such as job sizes and their predictions."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from typing import Any, NamedTuple

import numpy as np

from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.tables.layout import Layout
from forehedge.tables.numbers import is_number
from forehedge.tables.pairs import _TOTAL, _is_total
from forehedge.tables.records import Record, read_records
from forehedge.tables.table import Table, numeric_columns, open_table
from forehedge.tables.values import ValueReader

PREDICTED = r"predict\w*|forecast\w*|estimate\w*|expected|requested|guess"

# Wider than this and without a header, a table of requests has one trace on each line.
_MOST_TRACE_COLUMNS = 8
_MOST_TITLES = 10
_MOST_TITLE_ROWS = 6


class Role(NamedTuple):
    """What a column holds, and the words by which a header says so."""

    name: str
    words: str
    is_numeric: bool = True
    is_required: bool = True

    def is_named_by(self, heading: str) -> bool:
        spaced = re.sub(r"[\W_]+", " ", heading.casefold())
        if self.name != "prediction" and re.search(rf"\b(?:{PREDICTED})\b", spaced):
            return False
        return bool(re.search(rf"\b(?:{self.words})s?\b", spaced))


@dataclass(frozen=True)
class Columns:
    path: str
    values: dict[str, Any]
    """By role: an array of numbers, or a list of labels. An optional role may be absent."""
    lines: list[int]
    guesses: list[str]

    def require(self, role: str, holds: Any, reason: str) -> None:
        """Refuse the first row for which `holds` is false."""
        if not np.all(holds):
            at = int(np.argmin(holds))
            raise InputError(
                f"{self.path}, line {self.lines[at]}: "
                f"the {role} is {self.values[role][at]:g}, but {reason}"
            )


def read_columns(
    path: str | os.PathLike[str], roles: Sequence[Role], layout: Layout | None = None
) -> Columns:
    """`layout.columns` names the columns in the order of `roles`. Otherwise the header tells."""
    layout = layout or Layout()
    table = _open(path, roles, layout)
    chosen = _named(table, roles, layout.columns) if layout.columns else _guessed(table, roles)
    where = [
        f"{role.name} in column {repr(table.header[at]) if table.header else at + 1}"
        for role, at in chosen.items()
    ]
    table.guesses.append(", ".join(where))
    records = list(table)
    lines = [record.line for record in records]
    numeric = [at for role, at in chosen.items() if role.is_numeric]
    # A total row often leaves most of its cells empty, so it is set aside before those are read.
    total = next(filter(_TOTAL.fullmatch, records[-1].cells), None) if len(records) > 2 else None
    reader = ValueReader(table, layout, numeric, math.nan)
    if total is not None and numeric:
        filled = [at for at in numeric if records[-1].cells[at]]
        sums = [
            reader.read([r.cells[at] for r in records], lines, [at] * len(lines)) for at in filled
        ]
        if not sums or _is_total(total, np.array(sums).T):
            table.guesses.append(f"the last row, {total!r}, is a total and is left out")
            del records[-1], lines[-1]
    values: dict[str, Any] = {}
    for role, at in chosen.items():
        cells = [record.cells[at] for record in records]
        if "" in cells:
            raise InputError(
                f"{table.place(lines[cells.index('')], at)}: the {role.name} is missing"
            )
        values[role.name] = (
            reader.read(cells, lines, [at] * len(lines)) if role.is_numeric else cells
        )
    names: dict[str, str] = {}
    for role in chosen:
        if not role.is_numeric:
            # An accent can be stored with its letter or after it, and looks the same.
            names |= {
                cell: unicodedata.normalize("NFC", cell)
                for cell in dict.fromkeys(values[role.name])
            }
            values[role.name] = [names[cell] for cell in values[role.name]]
    _note_lookalikes(table, names.values())
    return Columns(table.path, values, lines, table.guesses)


def _open(path: str | os.PathLike[str], roles: Sequence[Role], layout: Layout) -> Table:
    table = open_table(path, layout)
    if table.header is None and layout.header is None:
        # Above labels, only its words tell a header. A label such as "page 7" is none.
        words = [cell for cell in table.head[0].cells if not re.search(r"[\d/]", cell)]
        is_repeated = any(record.cells == table.head[0].cells for record in table.head[1:])
        is_named = any(role.is_named_by(word) for role in roles for word in words)
        if layout.columns or (is_named and not is_repeated):
            table = open_table(path, replace(layout, header=True))
        elif table.width == 1:
            _skip_title(table, roles)
    if not table.head:
        raise InputError(f"{table.path} has a header but no rows")
    return table


def _skip_title(table: Table, roles: Sequence[Role]) -> None:
    """Above one column of labels a title looks like data, unless a role's own word follows it."""
    cells = [record.cells[0] for record in table.head]
    for at, cell in enumerate(cells[:_MOST_TITLE_ROWS]):
        is_heading = any(re.fullmatch(rf"(?:{role.words})s?", cell.casefold()) for role in roles)
        if is_heading and not set(cells[: at + 1]) & set(cells[at + 1 :]):
            table.guesses.append(f"the table starts on line {table.head[at].line}, below a title")
            table.header, table.head = [cell], table.head[at + 1 :]
            return


def _note_lookalikes(table: Table, labels: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for label in labels:
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if seen.setdefault(plain, label) != label:
            table.guesses.append(f"{seen[plain]!r} and {label!r} are taken as different names")
            return


def _how_to_name(roles: Sequence[Role]) -> str:
    names = ",".join(role.name.upper() for role in roles if role.is_required)
    return (
        "--columns "
        + names
        + "".join(f"[,{role.name.upper()}]" for role in roles if not role.is_required)
    )


def _named(table: Table, roles: Sequence[Role], columns: str) -> dict[Role, int]:
    names = [name.casefold() for name in table.header or []]
    wanted = [name.strip().casefold() for name in columns.split(",")]
    fits = sum(role.is_required for role in roles) <= len(wanted) <= len(roles)
    if not fits or any(names.count(name) != 1 for name in wanted):
        raise InputError(
            f"{table.path}: {_how_to_name(roles)} must name columns out of "
            f"{table.header or 'a header, which is missing'}, not {columns!r}"
        )
    return dict(zip(roles, map(names.index, wanted), strict=False))


def _guessed(table: Table, roles: Sequence[Role]) -> dict[Role, int]:
    headings = table.header or [""] * table.width
    free = [at for at in range(table.width) if any(record.cells[at] for record in table.head)]
    numeric = set(numeric_columns(table.head, table.width))
    chosen: dict[Role, int] = {}
    # Numbers first, since a heading such as "advertiser budget" names two roles.
    for role in sorted(roles, key=lambda role: not role.is_numeric):
        named = [at for at in free if role.is_named_by(headings[at])]
        named = [at for at in named if at in numeric or not role.is_numeric] or named
        if len(named) > 1:
            raise InputError(
                f"{table.path}: {headings[named[0]]!r} and {headings[named[1]]!r} could both be "
                f"the {role.name}; name the columns ({_how_to_name(roles)})"
            )
        if named:
            chosen[role] = named[0]
            free.remove(named[0])
    # The rest go by position, if that leaves nothing to choose.
    missing = [role for role in roles if role not in chosen and role.is_required]
    if all(role.is_numeric for role in missing):
        free = [at for at in free if at in numeric]
    if table.header and len(free) > len(missing):
        free = [
            at
            for at in free
            if not re.fullmatch(r"|#|id|index|unnamed: 0", headings[at].casefold())
        ]
    if missing and len(free) != len(missing):
        cure = "name them" if table.header else "add a header, and name them"
        raise InputError(
            f"{table.path}: cannot tell which column holds the {missing[0].name}; "
            f"{cure} ({_how_to_name(roles)})"
        )
    chosen |= zip(missing, free, strict=False)
    return {role: chosen[role] for role in roles if role in chosen}


def read_traces(path: str | os.PathLike[str], layout: Layout | None = None) -> list[Columns]:
    """Requests for pages: a table with one on each row, or one whole trace on each line."""
    layout, name = layout or Layout(), file_path(path)
    guesses = ["one trace on each line"]
    records = (it for it in read_records(name, layout, guesses) if not it.cells[0].startswith("#"))
    first = next(dropwhile(_is_title, islice(records, _MOST_TITLES)), None)
    is_wide = first is not None and len(first.cells) > _MOST_TRACE_COLUMNS
    if (
        first is None
        or not is_wide
        or layout.columns
        or layout.header
        or not all(map(is_number, filter(None, first.cells)))
    ):
        page = Role("page", r"page|key|object|obj|item|url|block|file|request", is_numeric=False)
        return [
            read_columns(path, [page, Role("prediction", PREDICTED, is_required=False)], layout)
        ]
    traces = []
    for line, cells in (first, *records):
        spelled = {cell: re.sub(r"\.0*$", "", cell) for cell in set(cells) if cell}
        if word := next((cell for cell in sorted(spelled) if not is_number(cell)), None):
            raise InputError(f"{name}, line {line}: {word!r:.40} is not the number of a page")
        traces.append(Columns(name, {"page": [spelled[it] for it in cells if it]}, [line], guesses))
    return traces


def _is_title(record: Record) -> bool:
    filled = list(filter(None, record.cells))
    return len(filled) <= _MOST_TRACE_COLUMNS and not all(map(is_number, filled))
