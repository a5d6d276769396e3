"""Reading a number for each pair of a row and a column: a matrix, or an edge list."""

from __future__ import annotations

import math
import os
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forehedge.arguments import file_path
from forehedge.errors import InputError, LimitError
from forehedge.tables.layout import Layout
from forehedge.tables.roles import EdgeRoles, MatrixRoles, column_roles
from forehedge.tables.table import Table, open_table
from forehedge.tables.values import ValueReader

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_CELLS = 1 << 30
_EDGES_AT_ONCE = 20_000
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|somme|totale):?", re.IGNORECASE)


@dataclass(frozen=True)
class Pairs:
    values: NDArray[Any] | csr_array[Any, Any]
    """Dense for a matrix and sparse for an edge list; integers if every value is whole."""
    rows: list[str] | None
    cols: list[str] | None
    guesses: list[str]


def read_pairs(
    path: str | os.PathLike[str], layout: Layout | None = None, *, absent: float
) -> Pairs:
    """Read a CSV file, gzipped or not, a workbook or an .npy file. A blank cell is `absent`."""
    if file_path(path).lower().endswith(".npy"):
        return Pairs(_read_npy(os.fspath(path)), None, None, [])
    layout = layout or Layout()
    table = _open_with_rows(path, layout)
    roles = column_roles(table, layout)
    if isinstance(roles, EdgeRoles):
        return _read_edges(table, layout, roles, absent)
    return _read_matrix(table, layout, roles, absent)


def read_per_label(path: str | os.PathLike[str]) -> NDArray[Any] | dict[str, Any]:
    """Read one row or one column of numbers, as a dict if they have labels."""
    pairs = read_pairs(path, Layout(shape="matrix"), absent=math.nan)
    if pairs.rows is None and pairs.values.shape[1:] == (2,) and pairs.values.shape[0] > 1:
        pairs = read_pairs(path, Layout(shape="matrix", row_labels=True), absent=math.nan)
    values = np.asarray(pairs.values)
    if values.ndim != 1 and 1 not in values.shape:
        raise InputError(
            f"{os.fspath(path)} must hold one row or one column of numbers, not {values.shape}"
        )
    is_column = values.shape[-1] == 1 and (values.size > 1 or pairs.rows is not None)
    labels = pairs.rows if is_column else pairs.cols
    if labels is None:
        return values.ravel()
    _refuse_repeats(labels, os.fspath(path))
    return dict(zip(labels, values.ravel().tolist(), strict=True))


def _read_npy(path: str) -> NDArray[Any]:
    try:
        # Mapping checks the declared shape against the file before anything is allocated.
        return np.array(np.load(path, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError, EOFError) as cause:
        reason = getattr(cause, "strerror", None) or "it is not a whole .npy file of numbers"
        raise InputError(f"cannot read {path}: {reason}") from cause


def _open_with_rows(path: str | os.PathLike[str], layout: Layout) -> Table:
    table = open_table(path, layout)
    if not table.head:
        raise InputError(f"{table.path} has a header but no rows")
    return table


def _refuse_repeats(labels: list[str], path: str) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(
                f"{path}: the name {label!r} is used {count} times; make each different"
            )


def _read_matrix(table: Table, layout: Layout, roles: MatrixRoles, absent: float) -> Pairs:
    columns = roles.values
    if not columns:
        raise InputError(
            f"{table.path} has no column of numbers; its first row is {table.head[0].cells[:5]}"
        )
    reader = ValueReader(table, layout, columns, absent)
    rows, labels = [], []
    is_one_run = columns[-1] - columns[0] == len(columns) - 1
    for line, cells in table:
        picked = (
            cells[columns[0] : columns[-1] + 1] if is_one_run else [cells[col] for col in columns]
        )
        rows.append(reader.read(picked, [line] * len(columns), columns))
        if roles.label is not None:
            labels.append(cells[roles.label])
        if len(rows) * len(columns) > MAX_CELLS:
            raise LimitError(
                f"{table.path} has over 2^30 cells; use an edge list for a sparse table"
            )
    values = reader.exactly(np.concatenate(rows)).reshape(len(rows), len(columns))
    names = [table.header[col] for col in columns] if table.header else []
    if reader.blanks:
        table.guesses.append(f"empty cells ({reader.blanks:,}) are pairs that cannot be matched")
    if labels and _is_total(labels[-1], values):
        table.guesses.append(f"the last row, {labels.pop()!r}, is a total and is left out")
        values = values[:-1]
    if names and _is_total(names[-1], values.T):
        table.guesses.append(f"the last column, {names.pop()!r}, is a total and is left out")
        values = values[:, :-1]
    _refuse_repeats(names, table.path)
    return Pairs(values, labels or None, names or None, table.guesses)


def _is_total(label: str, values: NDArray[Any]) -> bool:
    """Whether the last row, so labelled, sums the others wherever it has a number."""
    if len(values) < 2 or not _TOTAL.fullmatch(label):
        return False
    numbers = np.where(np.isfinite(values), values, 0)
    agrees = np.isclose(numbers[:-1].sum(axis=0), numbers[-1], rtol=0.01, atol=0.01)
    return bool(np.all(agrees | (numbers[-1] == 0)))


def _read_edges(table: Table, layout: Layout, roles: EdgeRoles, absent: float) -> Pairs:
    from scipy.sparse import csr_array

    reader = ValueReader(table, layout, [roles.value], absent)
    row_index: dict[str, int] = {}
    col_index: dict[str, int] = {}
    parts = []
    records = iter(table)
    while batch := list(islice(records, _EDGES_AT_ONCE)):
        lines = [record.line for record in batch]
        ends = []
        for column, index in ((roles.row, row_index), (roles.col, col_index)):
            labels = [record.cells[column] for record in batch]
            if "" in labels:
                raise InputError(
                    f"{table.place(lines[labels.index('')], column)}: the label is missing"
                )
            ends.append([index.setdefault(label, len(index)) for label in labels])
        cells = [record.cells[roles.value] for record in batch]
        parts.append(
            (np.array([*ends, lines]), reader.read(cells, lines, [roles.value] * len(batch)))
        )
    rows, cols, line_numbers = np.concatenate([part[0] for part in parts], axis=1)
    values = reader.exactly(np.concatenate([part[1] for part in parts]))
    if reader.blanks:
        table.guesses.append(f"empty values ({reader.blanks:,}) are pairs that cannot be matched")

    matrix = csr_array((values, (rows, cols)), shape=(len(row_index), len(col_index)))
    if matrix.nnz < len(values):
        keys = rows * len(col_index) + cols
        order = np.argsort(keys, kind="stable")
        repeat = np.flatnonzero(np.diff(keys[order]) == 0)[0]
        first, second = line_numbers[order[repeat : repeat + 2]]
        raise InputError(
            f"{table.path}, line {second}: this pair is also on line {first}; keep one"
        )
    return Pairs(matrix, list(row_index), list(col_index), table.guesses)
