"""Rules that take their trust from a confidence or from a predicted distribution."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from forehedge._core.online import cheapest_day, confident_day
from forehedge.arguments import is_iterable, one_of, real_number
from forehedge.errors import InputError
from forehedge.online.distributions import Discrete, Distribution
from forehedge.online.rental.rules import Case, Rule, whole_down, whole_up
from forehedge.online.rental.session import MAX_DAYS, Setting


class _Tabled(Rule):
    """Has one belief, or one for each whole number of predicted days."""

    def __init__(self, beliefs: Sequence[Any]) -> None:
        if not beliefs:
            raise InputError(f"{type(self).__name__} was given an empty list")
        self._beliefs = beliefs
        self._tables: dict[int, list[int]] = {}

    def _day(self, belief: Any, price: int) -> float:
        raise NotImplementedError

    def _table(self, price: int) -> list[int]:
        if price not in self._tables:
            self._tables[price] = [int(self._day(belief, price)) for belief in self._beliefs]
        return self._tables[price]

    def _needs_prediction(self) -> bool:
        return len(self._beliefs) > 1

    def _spec(self, setting: Setting) -> Any:
        return {"table": self._table(setting.price)}

    def _cases(self, price: int) -> Iterable[Case]:
        *days, last = self._table(price)
        earlier = [Case(predicted, predicted + 1, day) for predicted, day in enumerate(days)]
        return [*earlier, Case(len(days), math.inf, last)]


class Confident(_Tabled):
    """Buy the earlier, the surer it is that at least `price` days are needed.

    With confidence q it buys on day `price` if q ≤ 0.8, and else on day ⌈price · √((1 − q)/q)⌉.

    Parameters
    ----------
    confidence
        That probability. Or a list of them, one for each whole number of predicted days from 0;
        the last serves all longer predictions.
    """

    def __init__(self, confidence: float | Iterable[float]) -> None:
        given = confidence if is_iterable(confidence) else [confidence]
        super().__init__([real_number("confidence", each, 0, 1) for each in given])

    def __repr__(self) -> str:
        return f"Confident({self._beliefs[0]:g}{', …' * self._needs_prediction()})"

    @staticmethod
    def calibrated_bound(confidence: float) -> float:
        """The most that the expected ratio can be if the confidence is calibrated."""
        sure = real_number("confidence", confidence, 0, 1)
        return 1 + min(sure, 2 * math.sqrt(sure * (1 - sure)))

    def _day(self, belief: float, price: int) -> float:
        return confident_day(price, belief)


class FromDistribution(_Tabled):
    """Buy on the day that is best for a predicted distribution, among those that are robust enough.

    Parameters
    ----------
    distribution
        Of the days needed: a dict of probabilities by days, or a list of past numbers of days. Or
        a list of such, one for each whole number of predicted days from 0; the last serves all
        longer predictions.
    robustness
        The worst ratio allowed, however wrong the distribution is. None sets no cap.
    minimize
        The expected "cost", or the expected "ratio" to hindsight.
    """

    def __init__(
        self,
        distribution: Any,
        robustness: float | None = 3.0,
        minimize: Literal["cost", "ratio"] = "cost",
    ) -> None:
        one_of("minimize", minimize, ("cost", "ratio"))
        is_list = isinstance(distribution, list | tuple) and all(
            isinstance(each, Iterable | Distribution) for each in distribution
        )
        super().__init__(list(map(_of_days, distribution if is_list else [distribution])))
        self.robustness = None if robustness is None else real_number("robustness", robustness, 1)
        self.minimize = minimize

    def __repr__(self) -> str:
        return f"FromDistribution(…, robustness={self.robustness}, minimize={self.minimize!r})"

    def _day(self, belief: Discrete, price: int) -> float:
        earliest, latest = 1, 2 * MAX_DAYS
        if self.robustness is not None:
            slack = min(self.robustness - 1, 2.0 * MAX_DAYS)
            latest = min(latest, whole_down(slack * price) + 1)
            earliest = max(1, whole_up((price - 1) / max(slack, 1e-30)))
            if earliest > latest:
                raise InputError(
                    f"at price {price} no buying day has robustness {self.robustness:g}; "
                    f"the least is {2 - 1 / price:g}"
                )
        weights = belief.probabilities
        if self.minimize == "ratio":
            weights = weights / np.clip(belief.values, 1, price)
        return cheapest_day(price, belief.values.tolist(), weights.tolist(), earliest, latest)


def _of_days(given: Any) -> Discrete:
    if hasattr(given, "to_dict") and not isinstance(given, Mapping):
        raise InputError(
            "a series could hold past days or their probabilities; pass .tolist() or .to_dict()"
        )
    days = given if isinstance(given, Distribution) else Distribution.discrete(given)
    if not isinstance(days, Discrete) or np.any(days.values % 1) or days.values[-1] > MAX_DAYS:
        raise InputError(
            "a distribution of days must be over whole numbers: "
            "give a dict of probabilities by days, or a list of past numbers of days"
        )
    return days
