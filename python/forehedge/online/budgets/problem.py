"""A fixed list of queries, and traffic that is drawn afresh in every trial."""

from __future__ import annotations

import copy
import hashlib
import math
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from forehedge._core.online import Game
from forehedge.arguments import MAX_SIDE, is_iterable, real_number, whole_number
from forehedge.errors import InputError
from forehedge.labels import Labels
from forehedge.matrices import Matrix, as_matrix
from forehedge.online.amounts import MAX_AMOUNT, Floats, amounts_for
from forehedge.online.budgets import plans
from forehedge.online.budgets.plans import Bids, Plan
from forehedge.online.budgets.rules import Learned, Prices, Rule
from forehedge.online.budgets.session import Query, Setting
from forehedge.online.distributions import shares
from forehedge.online.native import Draw, Native, Played, Referee, indices
from forehedge.online.policies import is_shuffled
from forehedge.protocol import Guarantee, Policy, Remarks

if TYPE_CHECKING:
    from forehedge.tables import Layout

Indices = NDArray[np.uint32]

NO_ADVICE = 2**32 - 1
_GOLDEN = (math.sqrt(5) - 1) / 2


class Allocation(Native):
    """Trials take entries from a list, each with a kind of query and perhaps advice."""

    _rule_kind, _maximize, _columns = Rule, True, ("query", "advertiser", "paid")
    _builds_hindsight = True
    setting: Setting
    _kinds: Indices
    _counts: NDArray[Any]
    """The number of queries of each kind, or its mean."""

    def _read_bids(self, bids: Any, budgets: Any) -> Any:
        """Keeps the bids, and returns the budgets in the order of their columns."""
        from scipy.sparse import csr_array

        values, rows, cols = as_matrix("bids", bids)
        if isinstance(budgets, Mapping):
            # An advertiser who has a budget need not bid.
            known = range(values.shape[1]) if cols is None else cols
            named = Labels(known, "advertiser")
            cols = [*known, *(name for name in budgets if name not in named)]
            if not named.are_named and len(budgets) == len(named) == len(cols) - len(named):
                cols = list(budgets)
        labels = Labels(values.shape[1] if cols is None else cols, "advertiser")
        self._keywords = Labels(values.shape[0] if rows is None else rows, "keyword")
        matrix = csr_array(values).astype(np.float64)
        matrix.eliminate_zeros()
        wrong = np.flatnonzero(~((matrix.data > 0) & (matrix.data <= MAX_AMOUNT)))
        if wrong.size:
            row = self._keywords.names[np.searchsorted(matrix.indptr, wrong[0], "right") - 1]
            raise InputError(
                f"bids, row {row!r}: {labels.names[matrix.indices[wrong[0]]]!r} bids "
                f"{matrix.data[wrong[0]]:g}; a bid must be from 0 to {MAX_AMOUNT:g}"
            )
        entries = list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))
        spans = pairwise(matrix.indptr.tolist())
        self._bids, self._kind_of_row = Bids.of_rows(entries[start:end] for start, end in spans)
        ordered = amounts_for("budgets", budgets, labels)
        return dict(zip(labels.names, ordered, strict=True)) if labels.are_named else ordered

    def _counts_by_kind(self, name: str, by_keyword: Any) -> Floats:
        counts = amounts_for(name, by_keyword, self._keywords, missing=0.0)
        return np.bincount(self._kind_of_row, counts, len(self._bids)).astype(np.float64)

    @cached_property
    def _plan(self) -> Plan:
        return plans.solve(self._bids, self._counts, self.setting.budgets)

    @cached_property
    def _rows(self) -> list[plans.Row]:
        return self._bids.rows()

    def _with(
        self,
        entries: tuple[bool, tuple[int, Floats] | None],
        advice: Indices | None,
        hindsight: bool,
    ) -> Game:
        bids, budgets = self._bids, self.setting.budgets
        return Game.budgets(
            (bids.starts, bids.advertisers, bids.amounts),
            budgets,
            (self._kinds, *entries),
            None if advice is None else (advice, self.noise or 0.0),
            self._plan.prices if hindsight else np.zeros(len(budgets)),
            plans.prices_of_sample,
        )

    def _trial_measures(self, hindsight: bool) -> list[str]:
        return [] if self.noise is None else ["error"]

    def _is_bound(self, trial_measures: dict[str, Floats]) -> bool:
        return True

    def _guarantee(self, rule: Rule) -> Guarantee | None:
        return rule.guarantee(self.setting)

    def _queries(self, draw: Draw) -> list[tuple[int, int | None]]:
        """Each query's kind and advice."""
        kinds = self._kinds[indices(draw, "entries")].tolist()
        advice = indices(draw, "advice") or [NO_ADVICE] * len(kinds)
        return [
            (kind, None if to == NO_ADVICE else to) for kind, to in zip(kinds, advice, strict=True)
        ]

    def _instance(self, draw: Draw) -> Problem:
        from scipy.sparse import csr_array

        bids, names, queries = self._bids, self.setting.advertisers, self._queries(draw)
        parts = bids.amounts, bids.advertisers.astype(np.intp), bids.starts.astype(np.intp)
        matrix = Matrix(csr_array(parts, shape=(len(bids), len(names))), None, names)
        advice = [None if to is None else names[to] for _, to in queries]
        kinds = [kind for kind, _ in queries]
        return Problem(
            matrix, self.setting.budgets, advice if self._has_prediction else None, queries=kinds
        )

    def _play(self, policy: Policy, draw: Draw, seed: int) -> Played:
        referee, labels = Referee(policy, self.setting, seed), self.setting.labels
        names, remaining, earned = labels.names, self.setting.budgets.tolist(), 0.0
        steps: list[tuple[Any, ...]] = []
        for entry, (kind, advice) in zip(
            indices(draw, "entries"), self._queries(draw), strict=True
        ):
            bids = {names[bidder]: bid for bidder, bid in self._rows[kind]}
            choice = referee.offer(Query(dict(bids), None if advice is None else names[advice]))
            paid = 0.0
            if choice is not None:
                if not isinstance(choice, Hashable) or choice not in bids:
                    referee.refuse(choice, "answer an advertiser who bid on this query, or None")
                paid = min(bids[choice], remaining[labels.position(choice)])
                remaining[labels.position(choice)] -= paid
                earned += paid
            steps.append((self._query_name(entry, len(steps)), choice, paid))
        return Played(steps, earned)

    def _query_name(self, entry: int, position: int) -> Hashable:
        return position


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
        self.noise = _chance(noise)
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

    def with_advice(self, advice: Iterable[Hashable | None], noise: float | None = None) -> Self:
        """The same queries with `advice` as their prediction."""
        advised = copy.copy(self)
        advised._once = None
        advised._set_advice(advice, noise)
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
        parts = self._bids.amounts, self._counts, self.setting.budgets
        return hashlib.sha256(b"".join(np.sort(part).tobytes() for part in parts)).digest()

    def _remarks(self, policy: Any, is_native: bool) -> Remarks:
        remarks = super()._remarks(policy, is_native)
        saw_this = isinstance(policy, Prices) and self._fingerprint in policy._sources
        return replace(remarks, oracle=remarks.oracle or saw_this)

    def _query_name(self, entry: int, position: int) -> Hashable:
        return self._keywords.names[int(self._row_of_query[entry])]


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
        self.noise = _chance(noise)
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


class _Hindsight(list[Hashable | None]):
    """Advice that comes from the instance itself."""


def _chance(noise: float | None) -> float | None:
    return None if noise is None else real_number("noise", noise, 0, 1)


def _listed(name: str, values: Any) -> Sequence[Any]:
    if isinstance(values, str | Mapping) or not is_iterable(values):
        raise InputError(f"{name} must be a list with an entry for each query")
    listed: list[Any] = values.tolist() if hasattr(values, "tolist") else list(values)
    return listed
