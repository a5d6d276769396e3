"""The transportation problem."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forehedge._core import assignment as core
from forehedge.arguments import flag, limit_or_none
from forehedge.assignment.costs import by_label, for_core
from forehedge.assignment.results import Names, amount, listed, named
from forehedge.display import Display, Displayed
from forehedge.errors import InfeasibleError, InputError
from forehedge.extras import data_frame
from forehedge.labels import Labels
from forehedge.matrices import Matrix, as_matrix

if TYPE_CHECKING:
    from forehedge._core.assignment import _Costs

MAX_AMOUNT = 2.0**53


@dataclass(eq=False, repr=False)
class Transport(Displayed):
    """An optimal plan, and the prices that prove it.

    When minimising, a pair costs at least its row's price plus its column's unless it is at its
    limit, and exactly that if it is in use below its limit. What is left over has price 0.
    """

    total: Any
    rows: NDArray[np.intp]
    """The row of each pair in use."""
    cols: NDArray[np.intp]
    amounts: NDArray[Any]
    """What goes along each of those pairs: whole if all supplies, demands and limits are."""
    row_prices: NDArray[Any]
    col_prices: NDArray[Any]
    maximize: bool
    is_sparse: bool
    row_labels: Names
    col_labels: Names

    @cached_property
    def flow(self) -> Any:
        """The amounts as a matrix: sparse if the costs were."""
        shape = len(self.row_prices), len(self.col_prices)
        if self.is_sparse:
            from scipy.sparse import csr_array

            return csr_array((self.amounts, (self.rows, self.cols)), shape=shape)
        flow = np.zeros(shape, self.amounts.dtype)
        flow[self.rows, self.cols] = self.amounts
        return flow

    def to_frame(self, library: str = "pandas") -> Any:
        """One row for each pair in use, as a pandas or polars data frame."""
        rows, cols = named(self.rows, self.row_labels), named(self.cols, self.col_labels)
        return data_frame({"row": rows, "col": cols, "amount": self.amounts}, library)

    def display(self) -> Display:
        rows, cols = named(self.rows[:10], self.row_labels), named(self.cols[:10], self.col_labels)
        cells = zip(
            map(str, rows), map(str, cols), map(amount, self.amounts[:10].tolist()), strict=True
        )
        notes = [f"and {len(self.rows) - len(rows):,} more pairs"] * (len(rows) < len(self.rows))
        title = f"{'Greatest' if self.maximize else 'Least'} total {amount(self.total)}"
        return Display(
            f"{title}, moving {amount(self.amounts.sum().item())}",
            ("row", "col", "amount"),
            list(cells),
            notes,
            label_columns=2,
        )


def transport(
    costs: Any, supply: Any, demand: Any, *, limit: Any = None, maximize: bool = False
) -> Transport:
    """Move goods from rows to columns at the least total cost.

    If the totals differ, the smaller side is served in full and the other side's amounts are
    capacities.

    Parameters
    ----------
    costs
        The cost of one unit on each pair, in any form that `assign` takes.
    supply, demand
        For each row, and for each column: one number for all, a list, or a dict. On one side, `inf`
        stands for as much as is wanted.
    limit
        The most that may go along a pair: one number for all, or a table like `costs`, in which
        `inf` or an absent entry is no limit.

    Examples
    --------
    >>> plan = transport([[1, 4], [3, 2]], supply=[5, 5], demand=[6, 3])
    >>> plan.total, plan.flow.tolist()
    (14, [[5, 0], [1, 3]])
    """
    maximize = flag("maximize", maximize)
    matrix = as_matrix("costs", costs)
    height, width = matrix.values.shape
    supply = by_label("supply", supply, matrix.rows, height, "row")
    demand = by_label("demand", demand, matrix.cols, width, "column")
    supply, demand = _side("supply", supply, demand), _side("demand", demand, supply)
    limits, limit_values = _limits(limit, matrix)
    entries = for_core(matrix.values)
    try:
        rows, cols, moved, *prices = core.transport(entries, supply, demand, limits, maximize)
    except core.NoFullMatching as short:
        raise _shortfall(short, matrix) from None

    amounts: NDArray[Any] = moved
    if all(np.array_equal(given, np.floor(given)) for given in (supply, demand, limit_values)):
        amounts = np.rint(moved).astype(np.int64)
    paid = np.asarray(matrix.values[rows, cols]).ravel().tolist() if len(rows) else []
    terms = [cost * units for cost, units in zip(paid, amounts.tolist(), strict=True)]
    has_whole_costs = entries[0].dtype.kind == "i"
    row_prices, col_prices = (side.astype(np.int64) if has_whole_costs else side for side in prices)
    total = sum(terms) if has_whole_costs and amounts.dtype.kind == "i" else math.fsum(terms)
    is_sparse = not isinstance(matrix.values, np.ndarray)
    return Transport(
        total,
        rows,
        cols,
        amounts,
        row_prices,
        col_prices,
        maximize,
        is_sparse,
        matrix.rows,
        matrix.cols,
    )


def _side(name: str, amounts: NDArray[Any], others: NDArray[Any]) -> NDArray[np.float64]:
    """An infinite amount becomes more than the other side can take."""
    if np.isposinf(amounts).any():
        if np.isposinf(others).any():
            raise InputError("only one of supply and demand may be infinite")
        plenty = 1 + np.ceil(np.clip(np.nan_to_num(others), 0, MAX_AMOUNT).sum())
        amounts = np.where(np.isposinf(amounts), plenty, amounts)
    return _amounts(name, amounts, MAX_AMOUNT)


def _amounts(name: str, values: NDArray[Any], most: float) -> NDArray[np.float64]:
    wrong = np.argwhere(~((values >= 0) & (values <= most)))
    if len(wrong):
        place = wrong[0].tolist()
        bounds = "at least 0" if most == math.inf else "from 0 to 2^53"
        raise InputError(f"{name}{place or ''} is {values[tuple(place)]}; it must be {bounds}")
    return values.astype(np.float64)


def _limits(limit: Any, costs: Matrix) -> tuple[float | _Costs, NDArray[np.float64]]:
    """The limits for the core, and their values."""
    if limit is None or isinstance(limit, int | float | np.number):
        value = _amounts("limit", np.array(limit_or_none("limit", limit)), math.inf)
        return float(value), value
    entries, structure = for_core(_aligned(as_matrix("limit", limit), costs))
    values = _amounts("limit", entries, math.inf)
    return (values, structure), values


def _aligned(limits: Matrix, costs: Matrix) -> Any:
    """The limits, with the rows and columns that they name in the places of the costs' own."""
    sides = (limits.rows, costs.rows, "row"), (limits.cols, costs.cols, "column")
    if all(
        given is None or known is None or list(given) == list(known) for given, known, _ in sides
    ):
        return limits.values
    from scipy.sparse import coo_array

    if isinstance(limits.values, np.ndarray):
        places = np.indices(limits.values.shape).reshape(2, -1)
        entries = limits.values.ravel()
    else:
        listed = limits.values.tocoo()
        places, entries = np.array(listed.coords), listed.data
    for side, (given, known, noun) in enumerate(sides):
        if given is not None and known is not None:
            # Refuses a repeated label, whose limits would otherwise be added up.
            Labels(given, noun)
            places[side] = np.take(Labels(known, noun).positions(given), places[side])
        elif limits.values.shape[side] != costs.values.shape[side]:
            raise InputError(f"limit needs one {noun} for each of the costs'")
    return coo_array((entries, tuple(places)), shape=costs.values.shape).tocsr()


def _shortfall(short: Exception, costs: Matrix) -> InfeasibleError:
    rows, cols, missing = short.args
    if rows:
        cause = f"of the supply cannot be placed, at rows such as {listed(named(rows, costs.rows))}"
    else:
        cause = f"of the demand cannot be met, at columns such as {listed(named(cols, costs.cols))}"
    return InfeasibleError(
        f"the transport is infeasible: {missing:g} {cause}; allow more pairs or raise limits",
        rows,
        cols,
    )
