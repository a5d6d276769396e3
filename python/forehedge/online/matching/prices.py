"""The rule that holds resources back by charging for them."""

import copy
from typing import Any, Self

import numpy as np

from forehedge._core.online import MatchingRule, learn_matching_prices
from forehedge.arguments import MAX_SIDE, whole_number
from forehedge.online.matching import history
from forehedge.online.matching.prediction import Prediction, per_resource, sources_of
from forehedge.online.matching.rules import Rule
from forehedge.online.matching.setting import Setting
from forehedge.online.policies import checked_warmup, warmup_length


class Prices(Rule):
    """Take the edge of greatest weight less its resource's price, if that is positive.

    It has no guarantee, and beats `Greedy` where the same resources are scarce again and again.
    Give the prices, or use `Prices.learn(past)`. With neither, it acts greedily on the first
    arrivals and then learns from them, once.

    Parameters
    ----------
    prices
        A list, or a dict in which absent means 0.
    warmup
        The arrivals to learn from: their number, or a share below 1. The default is a quarter of
        the arrivals or of the capacity, whichever is less, and at most 2,000. If the setting has no
        count of arrivals, as many are expected afterwards as there is room left.
    """

    shrink: float | None = None
    """After `learn`, the share of the fitted prices that validation kept. At 0 this is Greedy."""

    def __init__(self, prices: Any = None, *, warmup: float | None = None) -> None:
        self.prices = copy.copy(prices)
        self.warmup = checked_warmup(warmup, prices)

    def __repr__(self) -> str:
        return (
            f"Prices(warmup={self.warmup})" if self.prices is None else f"Prices({self.prices!r})"
        )

    @classmethod
    def learn(cls, past: Any, *, capacities: Any = None, arrivals: int | None = None) -> Self:
        """Average the hindsight prices of past instances, and shrink them by cross-validation.

        `past` and `capacities` are as in `predict`. `arrivals` is the number to expect, if it
        differs from that of the past instances.
        """
        problems = history.past_problems(past, capacities)
        resources = history.common_resources(problems)
        aligned = [history.on_resources(problem, resources)._core for problem in problems]
        horizon = None if arrivals is None else whole_number("arrivals", arrivals, 0, MAX_SIDE)
        prices, shrink = learn_matching_prices(aligned, horizon)
        learned = cls(Prediction(resources, np.array(prices), history.fingerprints(problems)))
        learned.shrink = shrink
        return learned

    def _core(self, setting: Setting) -> MatchingRule:
        if self.prices is None:
            length = None if self.warmup is None else warmup_length(self.warmup, setting.arrivals)
            return MatchingRule.learned_prices(length)
        return MatchingRule.prices(per_resource("prices", self.prices, setting.labels))

    def _sources(self) -> frozenset[int]:
        return sources_of(self.prices)
