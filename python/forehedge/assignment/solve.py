"""`assign`."""

from typing import Any

import numpy as np

from forehedge._core import assignment as core
from forehedge.arguments import flag
from forehedge.assignment.costs import by_label, for_core, with_unmatched
from forehedge.assignment.partial import largest_matching
from forehedge.assignment.results import Assignment, infeasible
from forehedge.errors import InputError
from forehedge.matrices import as_matrix


def assign(
    costs: Any,
    maximize: bool = False,
    unmatched: Any = None,
    partial: bool = False,
    col_prices: Any = None,
) -> Assignment:
    """Match rows to columns, one to one, at the least total cost.

    Every row is matched, or every column if those are fewer. Integer costs are solved exactly.

    Parameters
    ----------
    costs
        An array, a sparse or masked array, a data frame, or one dict for each row. `inf` (`-inf`
        when maximising) or an absent entry forbids a pair.
    maximize
        Seek the greatest total.
    unmatched
        Lets rows be left out, each adding this to the total: one number, a list or a dict.
    partial
        If no full matching exists, return the cheapest of the largest ones.
    col_prices
        A guess at the result's `col_prices`, such as those of a similar problem. A good one saves
        time; the result is optimal however wrong it is.

    Raises
    ------
    InfeasibleError
        If no full matching exists. It names rows that compete for too few columns.

    Examples
    --------
    >>> best = assign([[4, 1, 3], [2, 0, 5], [3, 2, 2]])
    >>> best.cols.tolist(), best.total
    ([1, 0, 2], 5)
    """
    maximize, partial = flag("maximize", maximize), flag("partial", partial)
    matrix = as_matrix("costs", costs)
    entries, structure = for_core(matrix.values)
    shape = matrix.values.shape
    if unmatched is not None:
        if partial:
            raise InputError("give unmatched or partial=True, not both")
        unmatched = by_label("unmatched", unmatched, matrix.rows, shape[0], "row")
        entries, unmatched = with_unmatched(entries, unmatched)
    if col_prices is not None:
        col_prices = by_label("col_prices", col_prices, matrix.cols, shape[1], "column").astype(
            np.float64
        )
    try:
        fields = core.assign((entries, structure), maximize, unmatched, col_prices)
    except core.NoFullMatching as crowded:
        if not partial:
            cure = "use the option partial, or unmatched, to let rows be left out"
            raise infeasible(crowded, matrix.rows, matrix.cols, cure) from None
        fields = largest_matching(matrix.values, maximize)
    return Assignment(
        *fields,
        shape=shape,
        maximize=maximize,
        row_labels=matrix.rows,
        col_labels=matrix.cols,
    )
