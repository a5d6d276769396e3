"""The rules that choose a buying day from the price and a predicted number of days.

Their guarantees are exact for the price: each is the worst ratio over all whole numbers of days.
"""

import json
import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import Any, NamedTuple

from forehedge._core.online import buying_day
from forehedge.arguments import flag, real_number, seed_or_fresh
from forehedge.online.native import NativeRule
from forehedge.online.rental.session import NEVER, Session, Setting
from forehedge.protocol import Guarantee


class Case(NamedTuple):
    """For predictions from `low` up to but not including `high`, the (latest) buying day."""

    low: float
    high: float
    day: int


class Rule(NativeRule):
    _setting_kind = Setting

    def start(self, setting: Setting, seed: int | None = None) -> Session:
        """Begin a live rental."""
        self._check_start(setting)
        spec = json.dumps(self._spec(setting))
        day = buying_day(spec, setting.price, setting.prediction or 0.0, seed_or_fresh(seed))
        return Session(int(day) if day < NEVER else None)

    def _days(self, price: int) -> tuple[int, int]:
        """The day for a prediction below the price, and for one that reaches it."""
        raise NotImplementedError

    def _spec(self, setting: Setting) -> Any:
        short, long = self._days(setting.price)
        return {"drawn" if self.is_random else "days": {"short": short, "long": long}}

    def _cases(self, price: int) -> Iterable[Case]:
        short, long = self._days(price)
        return Case(0, price, short), Case(price, math.inf, long)

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        return Guarantee(self._worst(setting.price, math.inf), self._worst(setting.price, 0))

    def _at_error(
        self, bounds: Guarantee, setting: Setting, error: float, optimum: float | None
    ) -> float:
        return self._worst(setting.price, error)

    def _worst(self, price: int, error: float) -> float:
        worst = 1.0
        for low, high, day in self._cases(price):
            fewest = math.ceil(max(low - error, 1))
            most = math.ceil(min(high + error, 2 * NEVER)) - 1
            if day == NEVER and most >= NEVER:
                return math.inf
            # The ratio is worst at an end of the range, or for a trip that ends on the buying day.
            trips = (fewest, most, min(max(day, fewest), most)) if fewest <= most else ()
            worst = max([worst, *(self._cost(n, day, price) / min(n, price) for n in trips)])
        return worst

    def _cost(self, days: int, day: int, price: int) -> float:
        if not self.is_random or day == 1:
            return days if days < day else day - 1 + price
        missed = -1.0 if price == 1 else math.expm1(day * math.log1p(-1 / price))
        return min(days, day) / -missed


@dataclass(frozen=True)
class BreakEven(Rule):
    """Buy on the day when the rent paid would reach the price.

    It costs at most 2 − 1/price times hindsight. No rule does better without chance or a forecast.
    """

    def _days(self, price: int) -> tuple[int, int]:
        return price, price


@dataclass(frozen=True)
class Randomized(BreakEven):
    """Draw the buying day t ≤ price with weight (1 − 1/price)^(price − t).

    Its expected cost is under e/(e − 1) = 1.582 times hindsight, however many days are needed.
    """

    is_random = True


@dataclass(frozen=True)
class Blind(Rule):
    """Buy at once if the prediction reaches the price, and else never. Its loss has no bound."""

    uses_prediction = True

    def _days(self, price: int) -> tuple[int, int]:
        return NEVER, 1


@dataclass(frozen=True)
class Trusting(Rule):
    """Buy early if the prediction reaches the price, and late if it does not.

    The days are ⌈λ · price⌉ and ⌈price/λ⌉. It costs at most 1 + λ times hindsight with an exact
    prediction, and 1 + 1/λ with any. Purohit, Svitkina and Kumar: λ = 1 − trust.

    Parameters
    ----------
    trust
        From 0, which is `BreakEven`, to 1, which is `Blind`.
    lam
        The paper's λ, in place of `trust`.
    """

    uses_prediction = True

    trust: float = 0.5
    _: KW_ONLY
    lam: InitVar[float | None] = None

    def __post_init__(self, lam: float | None) -> None:
        if lam is not None:
            object.__setattr__(self, "trust", 1 - real_number("lam", lam, 0, 1))
        real_number("trust", self.trust, 0, 1)

    def _days(self, price: int) -> tuple[int, int]:
        doubt = 1 - self.trust
        late = min(whole_up(price / doubt), NEVER) if doubt else NEVER
        return late, max(1, (whole_down if self.is_random else whole_up)(doubt * price))


@dataclass(frozen=True)
class RandomizedTrusting(Trusting):
    """As `Randomized`, up to day ⌊λ · price⌋ if the prediction reaches the price, else ⌈price/λ⌉.

    Its consistency is at most λ/(1 − e^−λ), and its robustness about 1/(1 − e^−λ). Purohit,
    Svitkina and Kumar: λ = 1 − trust, or give `lam`.
    """

    is_random = True


@dataclass(frozen=True)
class BuyAtPrediction(Rule):
    """A tempting mistake, kept as a baseline: rent for the predicted days, then buy.

    It buys just as a short trip is expected to end, and so has a worse mean ratio than
    `BreakEven` even when the prediction errs only a little.

    Parameters
    ----------
    patience
        It rents for at most this share of the price.
    """

    uses_prediction = True

    patience: float = 2 / 3

    def __post_init__(self) -> None:
        real_number("patience", self.patience, 0, 1)

    def _latest(self, price: int) -> int:
        return max(1, whole_down(self.patience * price))

    def _spec(self, setting: Setting) -> Any:
        return {"at_prediction": {"latest": self._latest(setting.price)}}

    def _cases(self, price: int) -> Iterable[Case]:
        # The predictions in between are never worse than one of these.
        return Case(0, 2, 2), Case(self._latest(price), math.inf, self._latest(price) + 1)


def best_consistency(robustness: float, randomized: bool = False) -> float:
    """The least consistency that any rule can have at this robustness, as the price grows.

    It is infinite where no rule is that robust. Wei and Zhang.
    """
    if real_number("robustness", robustness, 1) < (
        math.e / (math.e - 1) if flag("randomized", randomized) else 2
    ):
        return math.inf
    excess = 1 / (robustness - 1)
    return robustness * math.log1p(excess) if randomized else 1 + excess


def whole_up(number: float) -> int:
    """The ceiling, where (1 − 0.7) · 20, which rounds to just over 6, counts as 6."""
    return (
        round(number) if math.isclose(number, round(number), rel_tol=1e-13) else math.ceil(number)
    )


def whole_down(number: float) -> int:
    return -whole_up(-number)
