"""What is known before the first query, and a rule at work on a live stream."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from forehedge._core.online import BudgetsSession
from forehedge.arguments import whole_number
from forehedge.online.amounts import amount, named_amounts
from forehedge.online.budgets.plans import prices_of_sample
from forehedge.online.policies import answerable
from forehedge.online.sessions import Allocating


class Query(NamedTuple):
    """What a policy is offered: the positive bids by advertiser, and the advised one, if any."""

    bids: Mapping[Hashable, float]
    advice: Hashable | None = None


class Setting:
    """The budgets, as a dict by advertiser or a list, and the number of queries if it is known."""

    def __init__(self, budgets: Any, arrivals: int | None = None) -> None:
        self.budgets, labels = named_amounts("budgets", budgets, "advertiser")
        self.labels = answerable(labels)
        self.arrivals = None if arrivals is None else whole_number("arrivals", arrivals)

    @property
    def advertisers(self) -> Sequence[Hashable]:
        """The names, in the order of `budgets`."""
        return self.labels.names

    def __repr__(self) -> str:
        return f"Setting({len(self.labels)} advertisers, arrivals={self.arrivals})"


class Session(Allocating[BudgetsSession]):
    """Made by a rule's `start`. It runs for ever in constant memory."""

    _problem, _core_type, _noun = "budgets", BudgetsSession, "advertiser"

    def offer(self, bids: Any, /, advice: Hashable | None = None) -> Hashable | None:
        """Give this query to an advertiser, or None, for good.

        `bids` is a dict by advertiser, a list in the order of the budgets, or a `Query`.
        """
        if isinstance(bids, Query):
            bids, advice = bids
        advised = None if advice is None else self._labels.position(advice)
        with self._lock:
            choice = self._core.offer(bids, self._labels, advised, prices_of_sample)
        return None if choice is None else self._labels.names[choice]

    def top_up(self, advertiser: Hashable, extra: float) -> None:
        """Add to a budget. Its share spent is then a share of the new total."""
        with self._lock:
            self._core.top_up(self._labels.position(advertiser), amount("the top-up", extra))
