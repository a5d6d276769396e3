"""The rules. Each breaks ties towards the first advertiser."""

from __future__ import annotations

import copy
import json
import math
from collections.abc import Hashable, Iterable
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import TYPE_CHECKING, Any, Self

from forehedge._core.online import BudgetsSession
from forehedge.arguments import flag, is_iterable, real_number, seed_or_fresh
from forehedge.errors import InputError
from forehedge.labels import Labels
from forehedge.online.amounts import MAX_AMOUNT, Floats, amounts, amounts_for
from forehedge.online.budgets.plans import MOST_LEARNED_PRICE
from forehedge.online.budgets.session import Session, Setting
from forehedge.online.native import NativeRule
from forehedge.online.policies import checked_warmup, warmup_length
from forehedge.protocol import Guarantee

if TYPE_CHECKING:
    from forehedge.online.budgets.problem import Problem

_MOST_BOOST = 1e12
_DEFAULT_WARMUP = 0.1


class Rule(NativeRule):
    _setting_kind = Setting

    def start(self, setting: Setting, seed: int | None = None) -> Session:
        """Begin a live session."""
        self._check_start(setting)
        start = json.dumps({"rule": self._spec(setting), "budgets": setting.budgets.tolist()})
        return Session(BudgetsSession(start), seed_or_fresh(seed), setting.labels)


@dataclass(frozen=True)
class Greedy(Rule):
    """Take the greatest payment. It earns at least half of hindsight, in any order."""

    def _spec(self, setting: Setting) -> Any:
        return "greedy"

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        return Guarantee(0.5, 0.5)


@dataclass(frozen=True)
class Balance(Rule):
    """Take the greatest bid · (1 − e^(f − 1)), where f is the share of the budget that is spent.

    As bids become small against budgets it earns 1 − 1/e of hindsight, in any order. It is known
    as MSVV.
    """

    def _spec(self, setting: Setting) -> Any:
        return {"balance": {"boost": 1.0, "advised": False}}

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        return Guarantee(1 - 1 / math.e, 1 - 1 / math.e, is_limit=True)


@dataclass(frozen=True)
class Advised(Rule):
    """Follow the advice, unless another advertiser scores more than α times as much.

    A score is bid · (1 − e^(α(f − 1))), where f is the share spent. For small bids it earns
    (1 − e^−α)/α of hindsight whatever the advice; no better bound for good advice is claimed.
    Mahdian, Nazerzadeh and Saberi: α = 1/(1 − trust).

    Parameters
    ----------
    trust
        From 0, which is `Balance`, to 1, which follows any advice that pays.
    alpha
        The paper's α, in place of `trust`.
    """

    uses_prediction = True

    trust: float = 0.5
    _: KW_ONLY
    alpha: InitVar[float | None] = None

    def __post_init__(self, alpha: float | None) -> None:
        if alpha is not None:
            object.__setattr__(self, "trust", 1 - 1 / real_number("alpha", alpha, 1))
        real_number("trust", self.trust, 0, 1)

    @property
    def _boost(self) -> float:
        return 1 / max(1 - float(self.trust), 1 / _MOST_BOOST)

    def _spec(self, setting: Setting) -> Any:
        return {"balance": {"boost": self._boost, "advised": True}}

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        bound = -math.expm1(-self._boost) / self._boost
        return Guarantee(bound, bound, is_limit=True)


class Prices(Rule):
    """Take the greatest bid · (1 − price), if that is positive.

    It has no guarantee: wrong prices can earn nothing, and even optimal ones fail where scores
    tie. Give the prices, or use `Prices.learn(past)`. With neither, it acts as `Balance` on the
    first queries and then uses their prices, which suits random order (Devanur and Hayes).

    Parameters
    ----------
    prices
        What one unit of each budget is worth, from 0 to 1: a list, or a dict in which absent
        means 0.
    per
        For prices of something else, such as the marginal values of an ADP policy that counts
        queries: how much budget one of those takes. One number, a list or a dict. Each price is
        divided by it, and cut off at 0 and 1.
    warmup
        The queries to learn from: their number, or a share below 1. The default is a tenth. The
        setting must give the number of all queries.
    skip_spent
        False keeps sending queries to an advertiser whose budget is spent, as the analysis does.
    """

    def __init__(
        self,
        prices: Any = None,
        *,
        per: Any = None,
        warmup: float | None = None,
        skip_spent: bool = True,
    ) -> None:
        if prices is None and per is not None:
            raise InputError("per says what the given prices are for, but there are none")
        self.prices, self.per = copy.copy(prices), copy.copy(per)
        length = checked_warmup(warmup, prices)
        self.warmup = _DEFAULT_WARMUP if length is None else length
        self.skip_spent = flag("skip_spent", skip_spent)
        self._sources: frozenset[bytes] = getattr(prices, "sources", frozenset())

    def __repr__(self) -> str:
        return f"Prices(warmup={self.warmup:g})" if self.prices is None else "Prices(…)"

    @classmethod
    def learn(cls, past: Problem | Iterable[Problem]) -> Self:
        """The mean of the past instances' hindsight prices, kept just below 1."""
        problems = list(past) if is_iterable(past) else [past]
        if not problems or not all(hasattr(problem, "_fingerprint") for problem in problems):
            raise InputError("learn needs one or more past instances of budgets.Problem")
        seen: dict[Hashable, list[float]] = {}
        for problem in problems:
            for advertiser, price in problem.hindsight_prices().items():
                seen.setdefault(advertiser, []).append(min(price, MOST_LEARNED_PRICE))
        means = {name: math.fsum(prices) / len(prices) for name, prices in seen.items()}
        return cls(Learned(means, frozenset(problem._fingerprint for problem in problems)))

    def _spec(self, setting: Setting) -> Any:
        if self.prices is None:
            if setting.arrivals is None:
                raise InputError("to learn its prices, Prices needs Setting(arrivals=...)")
            counts = {
                "warmup": warmup_length(self.warmup, setting.arrivals),
                "arrivals": max(1, setting.arrivals),
            }
            return {"learning": {**counts, "skip_spent": self.skip_spent}}
        prices = self._shares(setting.labels).tolist()
        return {"prices": {"prices": prices, "skip_spent": self.skip_spent}}

    def _shares(self, labels: Labels) -> Floats:
        given = self.prices
        if isinstance(given, Learned):
            given = {name: price for name, price in given.items() if name in labels}
            if not given:
                raise InputError("none of these advertisers is among those that were learned from")
        if self.per is not None:
            worth = amounts("prices", labels.each("prices", given, 0.0), labels, -MAX_AMOUNT)
            units = amounts("per", labels.each("per", self.per), labels, 1 / MAX_AMOUNT)
            return (worth / units).clip(0, 1)
        prices = amounts_for("prices", given, labels, missing=0.0)
        if prices.max() > 1:
            raise InputError(
                f"a price is a share of the bid, from 0 to 1, not {prices.max():g}; "
                "for prices of whole queries, also give per=, the typical bid"
            )
        return prices


class Learned(dict[Hashable, float]):
    """Prices that remember their instances, so that a report can mark their use there."""

    def __init__(self, prices: dict[Hashable, float], sources: frozenset[bytes]) -> None:
        super().__init__(prices)
        self.sources = sources
