"""Reading a few columns of a table by what they hold, such as job sizes and their predictions."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from forehedge.errors import InputError
from forehedge.tables.body import Body
from forehedge.tables.layout import Layout, checked_layout
from forehedge.tables.table import Table, numeric_columns, open_table

_PREDICTED = r"predict\w*|forecast\w*|estimate\w*|expected|requested|guess"

_MOST_TITLE_ROWS = 6


class Role(NamedTuple):
    """What a column holds, and the words by which a header says so."""

    name: str
    words: str
    is_numeric: bool = True
    is_required: bool = True

    def is_named_by(self, heading: str) -> bool:
        spaced = re.sub(r"[\W_]+", " ", heading.casefold())
        if self.name != "prediction" and re.search(rf"\b(?:{_PREDICTED})\b", spaced):
            return False
        return bool(re.search(rf"\b(?:{self.words})s?\b", spaced))


PREDICTION = Role("prediction", _PREDICTED, is_required=False)


@dataclass(frozen=True)
class Columns:
    path: str
    values: dict[str, Any]
    """By role: an array of numbers, or a list of labels. An optional role may be absent."""
    line: Callable[[int], int]
    """The line in the file of a row."""
    guesses: list[str]

    def require(self, role: str, holds: Any, reason: str) -> None:
        """Refuse the first row for which `holds` is false."""
        if not np.all(holds):
            at = int(np.argmin(holds))
            raise InputError(
                f"{self.path}, line {self.line(at)}: "
                f"{role!r} is {self.values[role][at]:g}, but {reason}"
            )


def read_columns(
    path: str | os.PathLike[str], roles: Sequence[Role], layout: Layout | None = None
) -> Columns:
    """`layout.columns` can name the column of each role. Otherwise the header tells."""
    layout = checked_layout(layout)
    table = open_table(path, layout)
    if table.header is None and layout.header is None:
        _find_header_above_labels(table, roles, layout)
    table.require_rows()
    named = table.named(layout.columns, [role.name for role in roles]) if layout.columns else {}
    chosen = _chosen(table, roles, named)
    table.guesses.append(
        ", ".join(f"{role.name} in column {table.name(at)}" for role, at in chosen.items())
    )
    body = Body(table)
    values: dict[str, Any] = {}
    names: list[str] = []
    for role, at in chosen.items():
        if role.is_numeric:
            values[role.name] = body.filled_numbers([at])[:, 0]
        else:
            labels, codes = body.labels(at)
            values[role.name] = np.array(labels, object)[codes].tolist()
            names += labels
    body.note_lookalikes(names)
    return Columns(table.path, values, body.line, table.guesses)


def _find_header_above_labels(table: Table, roles: Sequence[Role], layout: Layout) -> None:
    """Above labels, only its words tell a header. A label such as "page 7" is none."""
    first, *others = (record.cells for record in table.head)
    words = [cell for cell in first if not re.search(r"[\d/]", cell)]
    is_named = any(role.is_named_by(word) for role in roles for word in words)
    if layout.columns or (is_named and first not in others):
        table.begin_at(0, True)
    elif table.width == 1:
        # A title looks like data here, unless a role's own word follows it.
        cells = [record.cells[0] for record in table.head]
        for at, cell in enumerate(cells[:_MOST_TITLE_ROWS]):
            is_heading = any(re.fullmatch(rf"(?:{it.words})s?", cell.casefold()) for it in roles)
            if is_heading and not set(cells[: at + 1]) & set(cells[at + 1 :]):
                return table.begin_at(at, True)


def _how_to_name(role: Role) -> str:
    return f"--columns {role.name}=HEADING"


def _chosen(table: Table, roles: Sequence[Role], named: dict[str, int]) -> dict[Role, int]:
    """The column of each role: as the user `named` it, or by its heading, or by position."""
    headings = table.header or [""] * table.width
    free = [at for at in range(table.width) if any(record.cells[at] for record in table.head)]
    free = [at for at in free if at not in named.values()]
    numeric = set(numeric_columns(table.head, table.width))
    chosen = {role: named[role.name] for role in roles if role.name in named}
    # Whoever names columns and leaves out an optional one does not want it.
    sought = [role for role in roles if role not in chosen and (role.is_required or not named)]
    # Numbers first, since a heading such as "advertiser budget" names two roles.
    for role in sorted(sought, key=lambda role: not role.is_numeric):
        fitting = [at for at in free if role.is_named_by(headings[at])]
        fitting = [at for at in fitting if at in numeric or not role.is_numeric] or fitting
        if len(fitting) > 1:
            raise InputError(
                f"{table.path}: {headings[fitting[0]]!r} and {headings[fitting[1]]!r} could both "
                f"be {role.name!r}; name one ({_how_to_name(role)})"
            )
        if fitting:
            chosen[role] = fitting[0]
            free.remove(fitting[0])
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
        cure = f"name one of {table.header}" if table.header else "add a header, and name it"
        raise InputError(
            f"{table.path}: cannot tell which column is {missing[0].name!r}; "
            f"{cure} ({_how_to_name(missing[0])})"
        )
    chosen |= zip(missing, free, strict=False)
    return {role: chosen[role] for role in roles if role in chosen}
