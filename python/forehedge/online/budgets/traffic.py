"""Queries that are drawn afresh in every trial."""

from __future__ import annotations

from typing import Any

import numpy as np

from forehedge._core.online import Game
from forehedge.arguments import MAX_SIDE, whole_number
from forehedge.online.budgets.allocation import NO_ADVICE, Allocation, checked_chance
from forehedge.online.budgets.session import Setting
from forehedge.online.distributions import shares


class Traffic(Allocation):
    """A family: each trial draws `queries` keywords independently, by their `frequencies`.

    `bids` has a row for each keyword, and the default frequencies are equal. Each query is advised
    by the plan for the expected traffic, whose prices also give each trial's bound on hindsight.
    `noise` is as in `Problem`.
    """

    _has_prediction = True

    def __init__(
        self,
        bids: Any,
        budgets: Any,
        queries: int,
        frequencies: Any = None,
        *,
        noise: float | None = None,
    ) -> None:
        self._length = whole_number("queries", queries, 1, MAX_SIDE)
        self.setting = Setting(self._read_bids(bids, budgets), self._length)
        self.noise = checked_chance(noise)
        weights = self._counts_by_kind("frequencies", 1 if frequencies is None else frequencies)
        self._counts = self._length * shares("frequencies", weights, len(weights))
        # An entry for each bid, and one for the queries of each kind that the plan leaves out.
        self._kinds = np.append(self._bids.kind_of_bid, np.arange(len(self._bids))).astype(
            np.uint32
        )

    def __repr__(self) -> str:
        return f"{self._length:,} random queries for {len(self.setting.labels):,} budgets"

    def _build(self, hindsight: bool) -> Game:
        bids, won = self._bids, self._plan.won
        left_out = np.maximum(self._counts - np.bincount(bids.kind_of_bid, won, len(bids)), 0)
        cumulative = np.append(won, left_out).cumsum()
        advice = np.append(bids.advertisers, np.full(len(bids), NO_ADVICE, np.uint32))
        return self._with((False, (self._length, cumulative / cumulative[-1])), advice, hindsight)
