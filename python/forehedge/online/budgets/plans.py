"""Bids by kind of query, and the linear program that plans their allocation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import Error, LimitError
from forehedge.online.amounts import Floats

MAX_PLANNED_BIDS = 1 << 21

MOST_LEARNED_PRICE = 0.999
"""A budget that runs out can have the price 1, at which it would get no query at all."""

Row = list[tuple[int, float]]


@dataclass(frozen=True)
class Bids:
    """Positive bids in sparse rows, one for each kind of query."""

    starts: NDArray[np.uintp]
    advertisers: NDArray[np.uint32]
    amounts: Floats

    @classmethod
    def of_rows(
        cls, rows: Iterable[Iterable[tuple[int, float]]]
    ) -> tuple[Bids, NDArray[np.uint32]]:
        """The distinct rows, and which of them each row is."""
        kinds: dict[tuple[tuple[int, float], ...], int] = {}
        of_row = [kinds.setdefault(tuple(row), len(kinds)) for row in rows]
        entries = np.array([entry for row in kinds for entry in row], np.float64).reshape(-1, 2)
        starts = np.cumsum([0, *map(len, kinds)]).astype(np.uintp)
        bids = cls(starts, entries[:, 0].astype(np.uint32), entries[:, 1].copy())
        return bids, np.array(of_row, np.uint32)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def kind_of_bid(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self)), np.diff(self.starts).astype(np.intp))

    def rows(self) -> list[Row]:
        entries = list(zip(self.advertisers.tolist(), self.amounts.tolist(), strict=True))
        return [entries[start:end] for start, end in pairwise(self.starts.tolist())]


@dataclass(frozen=True)
class Plan:
    """The best fractional allocation: the queries that each bid wins, and each budget's price."""

    won: Floats
    prices: Floats


def solve(bids: Bids, counts: NDArray[Any], budgets: Floats) -> Plan:
    """Plan for `counts` queries of each kind."""
    from forehedge.lp import Program, run_highs

    size = len(bids.amounts)
    if size > MAX_PLANNED_BIDS:
        raise LimitError(
            f"the linear program would have {size:,} bids of distinct queries, and the limit is "
            f"{MAX_PLANNED_BIDS:,}; round the bids, or simulate with hindsight=False"
        )
    if size == 0 or not counts.any():
        return Plan(np.zeros(size), np.zeros(len(budgets)))
    # The solver's tolerances are absolute, so each budget is in units of its greatest bid.
    units = np.zeros(len(budgets))
    np.maximum.at(units, bids.advertisers, bids.amounts)
    units[units == 0] = 1
    rows = np.concatenate([bids.advertisers, len(budgets) + bids.kind_of_bid])
    entries = np.concatenate([bids.amounts / units[bids.advertisers], np.ones(size)])
    limits = np.concatenate([np.minimum(budgets / units, 2.0 * counts.sum()), counts])
    unit = bids.amounts.max()
    by_row = np.argsort(rows, kind="stable")
    program = Program(
        maximize=False,
        costs=-bids.amounts / unit,
        offset=0.0,
        lower=np.zeros(size),
        upper=np.full(size, np.inf),
        integer=np.zeros(size, bool),
        starts=np.searchsorted(rows[by_row], np.arange(len(limits) + 1)).astype(np.int32),
        columns=(by_row % size).astype(np.int32),
        coefficients=entries[by_row],
        row_lower=np.full(len(limits), -np.inf),
        row_upper=limits,
        variable_names=(),
        row_names=(),
    )
    best = run_highs(program, {"solver": "ipx"})
    if best.values is None or best.row_prices is None:
        raise Error("the linear program for the budgets failed; try bids of more even size")
    prices = np.clip(-best.row_prices[: len(budgets)] * unit / units, 0, 1) + 0.0
    return Plan(np.maximum(best.values, 0), prices)


def prices_of_sample(rows: list[Row], budgets: list[float]) -> list[float]:
    """What a learning rule calls, once, when its sample is complete."""
    bids, kinds = Bids.of_rows(rows)
    counts = np.bincount(kinds, minlength=len(bids))
    prices: list[float] = (
        solve(bids, counts, np.array(budgets)).prices.clip(0, MOST_LEARNED_PRICE).tolist()
    )
    return prices
