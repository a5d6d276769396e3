"""An optimal matching that is kept up as rows arrive."""

import math
import threading
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from forehedge._core import assignment as core
from forehedge.arguments import flag, real_number
from forehedge.assignment.results import Assignment, infeasible
from forehedge.labels import Labels


class Incremental:
    """After each `add`, holds an optimal matching of all rows so far, for one augmentation.

    Costs are 64-bit floats. Safe to share between threads; a refused row changes nothing.

    Parameters
    ----------
    n_cols
        The number of columns, or their names.
    maximize
        Seek the greatest total.
    unmatched
        What a row that is left out adds to the total. If None, every row must be matched.
    capacities
        How many rows each column can take: one number for all, a list, or a dict.
    """

    def __init__(
        self,
        n_cols: int | Iterable[Hashable],
        maximize: bool = False,
        unmatched: float | None = None,
        capacities: Any = None,
    ) -> None:
        self._labels = Labels(n_cols, "column")
        self._maximize = flag("maximize", maximize)
        self._unmatched = None if unmatched is None else real_number("unmatched", unmatched)
        self._core = core.Incremental(self._labels.capacities(capacities))
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        now = self.assignment
        size = f"{now.shape[0]} rows, {len(self._labels)} columns"
        return f"Incremental({size}, total {now.total:.8g})"

    def add(self, row: Any) -> Hashable | None:
        """Add a row, and return its column for now, or None. Later rows may move it.

        `row` lists a cost for every column, or is a dict in which absent pairs are forbidden. The
        first row decides how all are stored: with a dict, memory follows the allowed pairs.
        """
        cols, costs = self._labels.row("the row", row)
        with self._lock:
            try:
                col = self._core.add(cols, costs, self._maximize, self._unmatched)
            except core.NoFullMatching as crowded:
                cure = "pass unmatched= to let rows be left out"
                raise infeasible(crowded, None, self._labels.names, cure) from None
        return None if col is None else self._labels.names[col]

    @property
    def assignment(self) -> Assignment:
        """The optimum now. In the sum of its prices, a column's counts once for each unit."""
        with self._lock:
            col_of_row, *minimised = self._core.state()
        paid, row_prices, col_prices = (
            0.0 - part if self._maximize else part for part in minimised
        )
        rows = np.flatnonzero(col_of_row >= 0)
        names = self._labels.names if self._labels.are_named else None
        return Assignment(
            rows,
            col_of_row[rows],
            paid[rows],
            math.fsum(paid),
            row_prices,
            col_prices,
            shape=(len(paid), len(col_prices)),
            maximize=self._maximize,
            col_labels=names,
        )

    @property
    def total(self) -> float:
        """The total of the optimum now."""
        return float(self.assignment.total)
