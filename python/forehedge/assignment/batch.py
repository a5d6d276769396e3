"""Many assignment problems in one call."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from forehedge._core import assignment as core
from forehedge.arguments import flag, is_iterable, number_array, real_number, whole_number
from forehedge.assignment.costs import as_floats, readable, with_unmatched
from forehedge.assignment.results import Assignment, Names, infeasible
from forehedge.errors import InputError
from forehedge.matrices import as_matrix

_Labels = Sequence[tuple[Names, Names]]


class Batch(Sequence[Assignment]):
    """The optima of a batch. Indexing gives one problem's `Assignment`."""

    def __init__(
        self,
        fields: Sequence[NDArray[Any]],
        shapes: NDArray[np.uintp],
        maximize: bool,
        labels: _Labels,
    ) -> None:
        totals, self._col_of_row, numbers = fields
        self.totals: NDArray[Any] = totals
        """Each problem's total."""
        rows = len(self._col_of_row)
        self._paid, self._row_prices, self._col_prices = np.split(numbers, [rows, 2 * rows])
        self._shapes = shapes.astype(np.intp)
        self._ends = self._shapes.cumsum(axis=0)
        self._maximize, self._labels = maximize, labels

    def __len__(self) -> int:
        return len(self.totals)

    def __repr__(self) -> str:
        return f"Batch(totals={np.array2string(self.totals, threshold=6)})"

    @property
    def cols(self) -> NDArray[np.intp]:
        """For each problem and row, its column; −1 if the row is left out or does not exist."""
        heights = self._shapes[:, :1]
        cols = np.full((len(self), heights.max(initial=0)), -1, np.intp)
        cols[np.arange(cols.shape[1]) < heights] = self._col_of_row
        return cols

    @overload
    def __getitem__(self, index: int) -> Assignment: ...
    @overload
    def __getitem__(self, index: slice) -> list[Assignment]: ...
    def __getitem__(self, index: int | slice) -> Assignment | list[Assignment]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        shape, ends = self._shapes[index].tolist(), self._ends[index]
        its_rows, its_cols = (slice(end - size, end) for size, end in zip(shape, ends, strict=True))
        rows = np.flatnonzero(self._col_of_row[its_rows] >= 0)
        row_labels, col_labels = self._labels[index] if self._labels else (None, None)
        return Assignment(
            rows,
            self._col_of_row[its_rows][rows].astype(np.intp),
            self._paid[its_rows][rows],
            self.totals.item(index),
            self._row_prices[its_rows],
            self._col_prices[its_cols],
            shape=(shape[0], shape[1]),
            maximize=self._maximize,
            row_labels=row_labels,
            col_labels=col_labels,
        )


def assign_batch(
    stack: Any,
    maximize: bool = False,
    unmatched: float | None = None,
    *,
    threads: int | None = None,
) -> Batch:
    """Solve many dense problems, on every core unless `threads` says otherwise.

    `stack` is a 3-D array, or a list of matrices of any shapes. `unmatched` is one number.

    Examples
    --------
    >>> assign_batch([[[1, 2], [3, 1]], [[5, 4, 6]]]).totals
    array([2, 4])
    """
    maximize = flag("maximize", maximize)
    entries, shapes, labels = _flattened(stack)
    if unmatched is not None:
        real_number("unmatched", unmatched)
        entries, leaving = with_unmatched(entries, number_array("unmatched", unmatched))
        unmatched = leaving.item()
    threads = None if threads is None else whole_number("threads", threads, 1)
    try:
        fields = core.assign_batch(entries, shapes, maximize, unmatched, threads)
    except core.NoFullMatching as crowded:
        cure = f"this is problem {crowded.args[3]}; pass unmatched= to let rows be left out"
        raise infeasible(crowded, None, None, cure) from None
    return Batch(fields, shapes, maximize, labels)


def _flattened(stack: Any) -> tuple[NDArray[Any], NDArray[np.uintp], _Labels]:
    if type(stack) is np.ndarray and stack.ndim == 3:
        shapes = np.tile(np.array(stack.shape[1:], np.uintp), (len(stack), 1))
        return readable(number_array("stack", stack).ravel()), shapes, []
    if not is_iterable(stack):
        raise InputError(f"stack must be a 3-D array or a list of matrices, not {stack!r:.40}")
    given = [as_matrix(f"problem {index}", matrix) for index, matrix in enumerate(stack)]
    matrices = [_dense(f"problem {index}", matrix.values) for index, matrix in enumerate(given)]
    if any(matrix.dtype.kind == "f" for matrix in matrices):
        matrices = [
            m if m.dtype.kind == "f" else as_floats(m, "some problems hold floats")
            for m in matrices
        ]
    entries = np.concatenate([matrix.ravel() for matrix in matrices]) if matrices else np.zeros(0)
    shapes = np.array([matrix.shape for matrix in matrices], np.uintp).reshape(-1, 2)
    return entries, shapes, [(matrix.rows, matrix.cols) for matrix in given]


def _dense(name: str, values: Any) -> NDArray[Any]:
    if not isinstance(values, np.ndarray):
        raise InputError(
            f"{name} is sparse; a batch takes dense matrices, with inf to forbid a pair"
        )
    return readable(values)
