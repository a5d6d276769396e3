"""Telling a matrix from an edge list, and which of its columns hold labels and which values."""

import re
from dataclasses import dataclass

from forehedge.errors import InputError
from forehedge.tables.layout import Layout
from forehedge.tables.numbers import count_up
from forehedge.tables.table import Table, numeric_columns

_VALUE_NAME = re.compile(r"(weight|cost|score|value|affinity|profit|distance|bid|w)s?")
_ROW_NAME = re.compile(r"(arrival|row|from|source|left|i)s?(.?id)?")
_COLUMN_NAME = re.compile(r"(resource|col|column|to|target|right|j)s?(.?id)?")
_ID_NAME = re.compile(r"|#|no\.?|id|.*[ _]id|index|name|arrival|row|unnamed: 0")
_REMARK_NAME = re.compile(r"(remark|note|comment|description)s?")


@dataclass(frozen=True)
class MatrixRoles:
    label: int | None
    values: list[int]


@dataclass(frozen=True)
class EdgeRoles:
    row: int
    col: int
    value: int


def column_roles(table: Table, layout: Layout) -> MatrixRoles | EdgeRoles:
    names = [name.casefold() for name in table.header or [""] * table.width]
    if layout.columns is not None:
        return _named_roles(table, layout.columns)
    numeric = set(numeric_columns(table.head, table.width))
    used = [col for col in range(table.width) if names[col] or any(_cells(table, col))]
    text = [col for col in used if col not in numeric]
    if layout.shape == "edges" or (
        layout.shape is None and not layout.row_labels and _is_edge_list(table, names, used, text)
    ):
        return _edge_roles(table, names, used, text)
    # A blank column with no header is a margin only at the left edge, beside labels or names.
    first = used[0] if used and (table.header or used[0] in text) else 0
    return _matrix_roles(table, layout, names, list(range(first, table.width)), text)


def _cells(table: Table, col: int) -> list[str]:
    return [record.cells[col] for record in table.head]


def _has_repeats(table: Table, col: int) -> bool:
    return len(set(_cells(table, col))) < len(table.head)


def _is_whole(table: Table, col: int) -> bool:
    return all(map(str.isdecimal, _cells(table, col)))


def _named_roles(table: Table, columns: str) -> EdgeRoles:
    found = table.named(columns, ("row", "column", "value"))
    if len(found) < 3:
        raise InputError(f"an edge list needs a row, a column and a value, not only {columns!r}")
    return EdgeRoles(found["row"], found["column"], found["value"])


def _is_edge_list(table: Table, names: list[str], used: list[int], text: list[int]) -> bool:
    value_names = [col for col in used if _VALUE_NAME.fullmatch(names[col])]
    if len(used) < 3:
        return False
    if len(value_names) == 1 and len(used) <= 3 + len(text):
        return True
    # Numbered rows and columns, beside more numbers than the values.
    if any(len(names[col]) > 1 for col in value_names) and _has_repeats(table, used[0]):
        return True
    if len(text) >= 2:
        return len(used) - len(text) == 1 or all(_has_repeats(table, col) for col in text[:2])
    if len(used) != 3 or len(table.head) <= 3:
        return False
    ends = used[:2]
    pairs = set(zip(*(_cells(table, col) for col in ends), strict=True))
    could_be_ids = all(col in text or _is_whole(table, col) for col in ends)
    if not could_be_ids or len(pairs) < len(table.head) or not _has_repeats(table, ends[0]):
        return False
    if text or not _is_whole(table, used[2]):
        return True
    ids = [float(cell) for cell in _cells(table, ends[0])]
    are_counted = min(ids) <= 1 and max(ids) <= len(set(ids))
    if (are_counted or ids == sorted(ids)) and _has_repeats(table, ends[1]):
        raise InputError(
            f"{table.path} could be a matrix of three columns or an edge list; "
            "say which (--shape matrix or --shape edges)"
        )
    return False


def _edge_roles(table: Table, names: list[str], used: list[int], text: list[int]) -> EdgeRoles:
    numbers = [col for col in used if col not in text]
    values = [col for col in used if _VALUE_NAME.fullmatch(names[col])] or numbers
    if len(used) == 3:
        values = values[-1:]
    ends = [col for col in used if col not in values]
    by_name = [
        [col for col in ends if role.fullmatch(names[col])] for role in (_ROW_NAME, _COLUMN_NAME)
    ]
    if all(len(found) == 1 for found in by_name):
        ends = by_name[0] + by_name[1]
    elif len(ends) > 2:
        ends = [col for col in ends if not _REMARK_NAME.fullmatch(names[col])]
        labelled = [col for col in ends if col in text]
        ends = labelled[:2] if len(labelled) >= 2 else ends
    if len(values) != 1 or len(ends) != 2:
        raise InputError(
            f"{table.path}: cannot tell which three columns make the edge list; "
            "name them (--columns row=…,column=…,value=…), or say --shape matrix"
        )
    row, col, value = map(table.name, ends + values)
    table.guesses.append(f"an edge list: rows in column {row}, columns in {col}, values in {value}")
    return EdgeRoles(ends[0], ends[1], values[0])


def _matrix_roles(
    table: Table, layout: Layout, names: list[str], columns: list[int], text: list[int]
) -> MatrixRoles:
    first = columns[0]
    if layout.row_labels is not None:
        label = first if layout.row_labels else None
    elif len(columns) > 1 and (first in text or _numbers_the_rows(table, names, columns)):
        label = first
    else:
        label = text[0] if text else None
    ignored = [col for col in text if col != label and label is not None and names[col]]
    values = [col for col in columns if col != label and col not in ignored]
    if not values:
        raise InputError(
            f"{table.path} has no column of numbers; its first row is {table.head[0].cells[:5]}"
        )
    header = "a header" if table.header else "no header"
    labels = "no row labels" if label is None else f"row labels in column {label + 1}"
    table.guesses.append(f"a matrix with {header} and {labels}")
    table.guesses.extend(f"column {col + 1} holds text and is left out" for col in ignored)
    return MatrixRoles(label, values)


def _numbers_the_rows(table: Table, names: list[str], columns: list[int]) -> bool:
    """Whether a first column of numbers holds identifiers. Only a header can say so."""
    first, *others = columns
    if table.header is None:
        return False
    if _ID_NAME.fullmatch(names[first]):
        return True
    if len(table.head) < 3 or not _is_whole(table, first) or _has_repeats(table, first):
        return False
    counts_up = len(table.head) > 3 and count_up(_cells(table, first))
    headed_by_numbers = (
        all(names[col].isdecimal() for col in others) and not names[first].isdecimal()
    )
    has_fractions = all(
        any("." in cell or "," in cell for cell in _cells(table, col)) for col in others
    )
    return counts_up or headed_by_numbers or has_fractions
