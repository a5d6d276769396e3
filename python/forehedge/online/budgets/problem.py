"""A fixed list of queries."""

from __future__ import annotations

import copy
import hashlib
import math
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from forehedge._core.online import Game
from forehedge.arguments import is_iterable, real_number
from forehedge.errors import InputError
from forehedge.online.amounts import Floats, amounts_for
from forehedge.online.budgets import plans
from forehedge.online.budgets.allocation import NO_ADVICE, Allocation, Indices, checked_chance
from forehedge.online.budgets.rules import Learned, Prices
from forehedge.online.budgets.session import Setting
from forehedge.online.policies import is_shuffled
from forehedge.protocol import Remarks

if TYPE_CHECKING:
    from forehedge.tables import Layout

_GOLDEN = (math.sqrt(5) - 1) / 2


class Problem(Allocation):
    """A fixed list of queries. Hindsight is a bound: the best allocation that may split queries.

    Parameters
    ----------
    bids
        A row for each query and a column for each advertiser: an array, a sparse matrix, a data
        frame, or dicts. With `queries`, a row for each keyword. A bid of 0 is none.
    budgets
        A dict by advertiser, a list, or one number for all.
    prediction
        For each query, the advised advertiser or None; see `advice`.
    queries
        The keyword of each query, in order.
    order
        Whether each trial takes the queries as given, or shuffles them.
    noise
        The chance that a query's advice is replaced by one of its bidders at random. With no
        prediction it disturbs the advice from hindsight.
    """

    def __init__(
        self,
        bids: Any,
        budgets: Any,
        prediction: Iterable[Hashable | None] | None = None,
        *,
        queries: Iterable[Hashable] | None = None,
        order: Literal["random", "given"] = "given",
        noise: float | None = None,
    ) -> None:
        budgets = self._read_bids(bids, budgets)
        self._row_of_query = np.arange(len(self._keywords))
        if queries is not None:
            self._row_of_query = np.array(
                self._keywords.positions(_listed("queries", queries)), np.intp
            )
        self._kinds = self._kind_of_row[self._row_of_query]
        self._counts = np.bincount(self._kinds, minlength=len(self._bids))
        self.setting, self.order = Setting(budgets, len(self._kinds)), order
        self._set_advice(prediction, noise)

    def _set_advice(
        self, prediction: Iterable[Hashable | None] | None, noise: float | None
    ) -> None:
        self.noise = checked_chance(noise)
        self._advice = None if prediction is None else self._read_advice(prediction)
        self._has_prediction = prediction is not None or noise is not None
        self._is_oracle = (
            noise is not None if prediction is None else isinstance(prediction, _Hindsight)
        )
        self._is_fixed = not is_shuffled(self.order) and not noise

    @classmethod
    def read(
        cls,
        bids: str | os.PathLike[str],
        queries: str | os.PathLike[str],
        layout: Layout | None = None,
        **options: Any,
    ) -> Self:
        """Read a table of advertiser, keyword, bid and budget, and a list of the queries' keywords.

        `options` are those of `Problem`. What was guessed about the files is in `guesses`.
        """
        from forehedge.tables.bids import read_bids

        table = read_bids(bids, queries, layout)
        problem = cls(table.bids, table.budgets, queries=table.queries, **options)
        problem.guesses = tuple(table.guesses)
        return problem

    def __repr__(self) -> str:
        queries, advertisers = len(self._kinds), len(self.setting.labels)
        return f"{queries:,} queries for {advertisers:,} budgets in {self.order} order"

    def bound(self, prices: Any = None) -> float:
        """The most that any allocation can earn, as `prices` prove; by default the best ones."""
        labels, bids = self.setting.labels, self._bids
        charged = (
            self._plan.prices if prices is None else amounts_for("prices", prices, labels, 0.0)
        )
        real_number("a price", charged.max(), 0, 1)
        surplus = np.zeros(len(bids))
        np.maximum.at(surplus, bids.kind_of_bid, bids.amounts * (1 - charged[bids.advertisers]))
        return math.fsum([*(charged * self.setting.budgets), *(surplus * self._counts)])

    def hindsight_prices(self) -> dict[Hashable, float]:
        """For each advertiser, what the bound would gain from one more unit of its budget."""
        prices = dict(zip(self.setting.advertisers, self._plan.prices.tolist(), strict=True))
        return Learned(prices, frozenset([self._fingerprint]))

    def advice(self, forecast: Any = None) -> list[Hashable | None]:
        """An advertiser for each query, from the best plan for a forecast.

        `forecast` is the expected number of queries for each keyword, as a dict or a list. With
        none the true numbers are used, and rules that follow the advice are marked as oracles.
        """
        counts = None if forecast is None else self._counts_by_kind("forecast", forecast)
        names = self.setting.advertisers
        advice = [None if to == NO_ADVICE else names[to] for to in self._dealt(counts).tolist()]
        return _Hindsight(advice) if forecast is None else advice

    def with_prediction(
        self, prediction: Iterable[Hashable | None] | None, noise: float | None = None
    ) -> Self:
        """The same queries with this prediction, such as that of `advice`."""
        advised = copy.copy(self)
        advised._once = None
        advised._set_advice(prediction, noise)
        return advised

    def _dealt(self, forecast: Floats | None) -> Indices:
        bids, starts = self._bids, self._bids.starts.astype(np.intp)
        plan = self._plan if forecast is None else plans.solve(bids, forecast, self.setting.budgets)
        by_kind = np.argsort(self._kinds, kind="stable")
        turn = np.empty(len(by_kind))
        turn[by_kind] = np.arange(len(by_kind)) - np.repeat(
            self._counts.cumsum() - self._counts, self._counts
        )
        # A forecast may be off, so its shares are interleaved, to hold for any number of queries.
        point = (
            turn + 0.5 if forecast is None else (0.5 + turn * _GOLDEN) % 1 * forecast[self._kinds]
        )
        reached = np.concatenate([[0], plan.won.cumsum()])
        winner = np.searchsorted(reached, reached[starts[self._kinds]] + point, "right") - 1
        advertisers = np.append(bids.advertisers, np.uint32(NO_ADVICE))
        return advertisers[np.where(winner < starts[self._kinds + 1], winner, -1)]

    def _read_advice(self, prediction: Iterable[Hashable | None]) -> Indices:
        names, position = _listed("prediction", prediction), self.setting.labels.position
        if len(names) != len(self._kinds):
            raise InputError(f"prediction has {len(names)} entries for {len(self._kinds)} queries")
        return np.array(
            [NO_ADVICE if name is None else position(name) for name in names], np.uint32
        )

    def _build(self, hindsight: bool) -> Game:
        advice = (
            self._dealt(None) if self._advice is None and self._has_prediction else self._advice
        )
        return self._with((is_shuffled(self.order), None), advice, hindsight)

    @cached_property
    def _fingerprint(self) -> bytes:
        """Each bid with its queries and its budget, whatever the order of rows and columns."""
        bids, budgets = self._bids, self.setting.budgets
        table = np.array([bids.amounts, self._counts[bids.kind_of_bid], budgets[bids.advertisers]])
        return hashlib.sha256(table[:, np.lexsort(table)].tobytes()).digest()

    def _remarks(self, policy: Any, is_native: bool) -> Remarks:
        remarks = super()._remarks(policy, is_native)
        saw_this = isinstance(policy, Prices) and self._fingerprint in policy._sources
        return replace(remarks, oracle=remarks.oracle or saw_this)

    def _query_name(self, entry: int, position: int) -> Hashable:
        return self._keywords.names[int(self._row_of_query[entry])]


class _Hindsight(list[Hashable | None]):
    """Advice that comes from the instance itself."""


def _listed(name: str, values: Any) -> Sequence[Any]:
    if isinstance(values, str | Mapping) or not is_iterable(values):
        raise InputError(f"{name} must be a list with an entry for each query")
    listed: list[Any] = values.tolist() if hasattr(values, "tolist") else list(values)
    return listed
