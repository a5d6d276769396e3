"""What a fixed list of queries and random traffic share: bids, their plan, and the referee."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forehedge._core.online import Game
from forehedge.arguments import real_number
from forehedge.errors import InputError
from forehedge.labels import Labels
from forehedge.matrices import Matrix, as_matrix
from forehedge.online.amounts import MAX_AMOUNT, Floats, amounts_for
from forehedge.online.budgets import plans
from forehedge.online.budgets.plans import Bids, Plan
from forehedge.online.budgets.rules import Rule
from forehedge.online.budgets.session import Query, Setting
from forehedge.online.native import Draw, Native, indices
from forehedge.online.referee import Played, Referee
from forehedge.protocol import Guarantee, Policy

if TYPE_CHECKING:
    from forehedge.online.budgets.problem import Problem

Indices = NDArray[np.uint32]

NO_ADVICE = 2**32 - 1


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

        from forehedge.online.budgets.problem import Problem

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


def checked_chance(noise: float | None) -> float | None:
    return None if noise is None else real_number("noise", noise, 0, 1)
