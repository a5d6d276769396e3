"""Reading a number for each pair of a row and a column: a matrix, or an edge list."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.tables.body import Body, composed, is_total, sums_the_rest
from forehedge.tables.layout import Layout, checked_layout
from forehedge.tables.shapes import EdgeRoles, MatrixRoles, column_roles
from forehedge.tables.table import Table, numeric_columns, open_table

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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
    table = open_table(path, layout)
    table.require_rows()
    roles = column_roles(table, table.records.source.layout)
    if isinstance(roles, EdgeRoles):
        return _read_edges(table, roles, absent)
    return _read_matrix(table, roles, absent)


def read_per_label(
    path: str | os.PathLike[str], layout: Layout | None = None, guesses: list[str] | None = None
) -> NDArray[Any] | dict[str, Any]:
    """Read one row or one column of numbers, as a dict if they have labels.

    Such a file goes with a table, whose `layout` lends it only the decimal mark. What was guessed
    is added to `guesses`.
    """
    name = file_path(path)
    if name.lower().endswith(".npy"):
        return _one_line_of(_read_npy(name), name)
    table = open_table(name, Layout(decimal=checked_layout(layout).decimal))
    table.require_rows()
    # Two columns of numbers are not one, so the first must be labels.
    has_two = numeric_columns(table.head, table.width) == [0, 1] and len(table.head) > 1
    is_labelled = True if has_two and table.width == 2 else None
    roles = column_roles(table, Layout(shape="matrix", row_labels=is_labelled))
    assert isinstance(roles, MatrixRoles)
    body = Body(table)
    by_rows = body.exactly(body.filled_numbers(roles.values), roles.values)
    values = _one_line_of(by_rows, name)
    is_column = len(roles.values) == 1 and (len(body) > 1 or roles.label is not None)
    labels = None if is_column else _column_names(table, roles)
    if is_column and roles.label is not None:
        labels, codes = body.labels(roles.label)
        body.refuse_repeats(codes, "name")
    if guesses is not None:
        guesses += table.guesses
    return values if labels is None else dict(zip(labels, values.tolist(), strict=True))


def _one_line_of(values: NDArray[Any], path: str) -> NDArray[Any]:
    if values.ndim != 1 and 1 not in values.shape:
        raise InputError(
            f"{path} must hold one row or one column of numbers, not a table of "
            + " × ".join(map(str, values.shape))
        )
    return values.ravel()


def _read_npy(path: str) -> NDArray[Any]:
    try:
        # Mapping checks the declared shape against the file before anything is allocated.
        return np.array(np.load(path, mmap_mode="r", allow_pickle=False))
    except (OSError, ValueError, EOFError) as cause:
        reason = getattr(cause, "strerror", None) or "it is not a whole .npy file of numbers"
        raise InputError(f"cannot read {path}: {reason}") from cause


def _values(table: Table, body: Body, columns: list[int], absent: float) -> NDArray[Any]:
    values = body.numbers(columns, absent, "; leave the cell empty if there is no such pair")
    is_blank = np.isnan(values)
    if is_blank.any():
        count = np.count_nonzero(is_blank)
        table.guesses.append(f"empty cells ({count:,}) are pairs that cannot be matched")
        values[is_blank] = absent
    return body.exactly(values, columns)


def _read_matrix(table: Table, roles: MatrixRoles, absent: float) -> Pairs:
    body = Body(table)
    values = _values(table, body, roles.values, absent)
    labels = None
    if roles.label is not None:
        texts, codes = body.distinct(roles.label)
        labels = [texts[code] for code in codes.tolist()]
    names = _column_names(table, roles)
    if names and len(names) > 1 and is_total(names[-1]) and sums_the_rest(values.T):
        table.guesses.append(f"the last column, {names.pop()!r}, is a total and is left out")
        values = values[:, :-1]
    return Pairs(values, labels, names, table.guesses)


def _column_names(table: Table, roles: MatrixRoles) -> list[str] | None:
    if table.header is None:
        return None
    names = [composed(table.header[col]) for col in roles.values]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"{table.path}: the name {name!r} is used {count} times; make each different"
            )
    return names


def _read_edges(table: Table, roles: EdgeRoles, absent: float) -> Pairs:
    from scipy.sparse import csr_array

    body = Body(table)
    row_labels, rows = body.labels(roles.row)
    col_labels, cols = body.labels(roles.col)
    body.note_lookalikes(row_labels)
    body.note_lookalikes(col_labels)
    values = _values(table, body, [roles.value], absent)[:, 0]
    matrix = csr_array((values, (rows, cols)), shape=(len(row_labels), len(col_labels)))
    if matrix.nnz < len(values):
        body.refuse_repeats(rows.astype(np.int64) * len(col_labels) + cols, "pair")
    return Pairs(matrix, row_labels, col_labels, table.guesses)
