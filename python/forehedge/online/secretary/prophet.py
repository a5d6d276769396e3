"""Thresholds for independent values whose distributions are known."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from forehedge.arguments import is_iterable, one_of
from forehedge.errors import InputError
from forehedge.online.amounts import Floats
from forehedge.online.distributions import Discrete, Distribution, checked
from forehedge.online.secretary.rules import Rule, one_pick
from forehedge.online.secretary.session import Setting
from forehedge.protocol import Guarantee

Method = Literal["optimal", "half-mean", "median", "iid"]
_METHODS = ("optimal", "half-mean", "median", "iid")


def as_distributions(given: Distribution | Iterable[Distribution]) -> list[Distribution]:
    listed = list(given) if is_iterable(given) else [given]
    if not listed:
        raise InputError("the list of distributions is empty")
    return [checked("each value's distribution", each) for each in listed]


def for_each(distributions: list[Distribution], arrivals: int) -> list[Distribution]:
    if len(distributions) not in (1, arrivals):
        raise InputError(f"there are {len(distributions)} distributions for {arrivals} arrivals")
    return distributions * (arrivals // len(distributions))


class Prophet(Rule):
    """Take the first value that reaches a threshold, set from the values' distributions.

    The guarantee is on the mean value over the mean greatest, in any order, if the values really
    are independent draws from these distributions.

    Parameters
    ----------
    distributions
        One for all values, or one for each in their order.
    method
        "optimal" takes a value if it reaches what waiting is worth. The others use one threshold:
        "half-mean" is half the mean greatest value, and "median" its median; each earns 1/2.
        "iid" is exceeded with probability 1 − 1/e, and earns that much on identical distributions.
    """

    def __init__(
        self, distributions: Distribution | Iterable[Distribution], method: Method = "optimal"
    ) -> None:
        one_of("method", method, _METHODS)
        self.distributions = as_distributions(distributions)
        self.method = method
        self._thresholds: dict[int, list[float]] = {}

    def __repr__(self) -> str:
        return f"Prophet(…, method={self.method!r})"

    def thresholds(self, arrivals: int) -> list[float]:
        """The least value that it takes at each position."""
        if arrivals not in self._thresholds:
            self._thresholds[arrivals] = self._compute(for_each(self.distributions, arrivals))
        return list(self._thresholds[arrivals])

    def _compute(self, each: list[Distribution]) -> list[float]:
        if self.method == "half-mean":
            return [expected_maximum(each) / 2] * len(each)
        if self.method != "optimal":
            share = 0.5 if self.method == "median" else 1 / math.e
            return [_quantile_of_maximum(Counter(each), share)] * len(each)
        waiting = [0.0]
        for distribution in each[:0:-1]:
            waiting.append(distribution.mean_above(waiting[-1]))
        return waiting[::-1]

    def _spec(self, setting: Setting) -> Any:
        return {"thresholds": self.thresholds(setting.arrivals)}

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        kinds = set(self.distributions)
        has_atoms = any(isinstance(kind, Discrete) for kind in kinds)
        is_iid = len(kinds) == 1 and not has_atoms
        failed = one_pick(setting)
        if self.method in ("median", "iid") and has_atoms:
            failed = "the proof needs continuous distributions"
        elif self.method == "iid" and not is_iid:
            failed = "the proof needs identical distributions"
        bound = 1 - 1 / math.e if is_iid and self.method in ("iid", "optimal") else 0.5
        return Guarantee(bound, bound, failed_premise=failed)


def expected_maximum(distributions: Iterable[Distribution]) -> float:
    """The mean of the greatest of one draw from each distribution, to about nine digits."""
    counts = Counter(as_distributions(distributions))
    # Between these points the chance of no greater draw is smooth and changes little.
    shares = np.concatenate([np.logspace(-14, -1, 27), np.linspace(0.2, 0.9, 8)])
    knots = _quantiles_of_maximum(counts, np.concatenate([shares, 1 - shares]))
    ends = np.unique(np.concatenate([[0], knots, *(kind._breaks() for kind in counts)]))
    nodes, weights = np.polynomial.legendre.leggauss(12)
    halves = np.diff(ends)[:, None] / 2
    above = 1 - _cdf_of_maximum(counts, ends[:-1, None] + halves * (1 + nodes))
    # Rounded, so that a threshold does not depend on the last bits of the platform's library.
    return float(f"{math.fsum((above * weights * halves).flat):.12g}")


def _cdf_of_maximum(counts: Counter[Distribution], values: Floats) -> Floats:
    product = np.ones_like(values)
    for kind, count in counts.items():
        product *= kind.cdf(values) ** count
    return product


def _quantiles_of_maximum(counts: Counter[Distribution], shares: Floats) -> Floats:
    """The least values at which the distribution function reaches `shares`, by bisection."""
    top = max(float(kind._breaks()[-1]) for kind in counts)
    # Floats of at least 0 order as their bits do, so 64 halvings find the very float.
    low, high = np.full(len(shares), -1), np.full(len(shares), top).view(np.int64)
    for _ in range(64):
        middle = high - (high - low) // 2
        reaches = _cdf_of_maximum(counts, middle.view(np.float64)) >= shares
        low, high = np.where(reaches, low, middle), np.where(reaches, middle, high)
    return high.view(np.float64)


def _quantile_of_maximum(counts: Counter[Distribution], share: float) -> float:
    return float(_quantiles_of_maximum(counts, np.array([share]))[0])
