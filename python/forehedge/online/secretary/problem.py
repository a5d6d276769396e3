"""A fixed list of values, and values that are drawn afresh in every trial."""

import json
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from forehedge._core.online import Game
from forehedge.online.amounts import named_amounts
from forehedge.online.distributions import Distribution
from forehedge.online.native import Draw, Native, indices, only, voided
from forehedge.online.noise import Noise
from forehedge.online.policies import NEEDS_RANDOM_ORDER, is_shuffled
from forehedge.online.referee import Played, Referee
from forehedge.online.secretary.prophet import Prophet, as_distributions, for_each
from forehedge.online.secretary.rules import Rule
from forehedge.online.secretary.session import Session, Setting
from forehedge.protocol import Guarantee, Policy

_UNKNOWN_SOURCE = "the proof needs values drawn from the rule's own distributions"


class Selection(Native):
    _rule_kind, _maximize, _columns = Rule, True, ("item", "value", "taken")
    setting: Setting
    order: Literal["random", "given"]

    def _name(self, item: int) -> Hashable:
        return item

    def _instance(self, draw: Draw) -> "Problem":
        prediction = only(draw, "prediction")
        return Problem(draw["values"], prediction, picks=self.setting.picks, order=self.order)

    def _play(self, policy: Policy, draw: Draw, seed: int) -> Played:
        referee = Referee(policy, replace(self.setting, prediction=only(draw, "prediction")), seed)
        # Keys may give away a value's rank, so only our own sessions see them, to break ties.
        sees_keys = type(referee.session) is Session
        offers = zip(
            indices(draw, "items"), draw["values"].tolist(), indices(draw, "keys"), strict=True
        )
        steps: list[tuple[Any, ...]] = []
        earned, left = 0.0, self.setting.picks
        for item, value, key in offers:
            shown = (value, key) if sees_keys else (value,)
            takes = referee.asks("True to take the value or False to pass", *shown)
            steps.append((self._name(item), value, takes))
            earned, left = earned + takes * value, left - takes
            if not left:
                break
        return Played(steps, earned)


class Problem(Selection):
    """A fixed list of values.

    Parameters
    ----------
    values
        A list, a dict by name, or a pandas series.
    prediction
        Of the greatest value.
    picks
        How many may be taken. Hindsight is the total of that many greatest.
    order
        Whether each trial shuffles the values, or takes them as given.
    noise
        Disturbs the prediction in each trial, in units of the greatest value. With no prediction
        it disturbs the exact one.
    """

    def __init__(
        self,
        values: Any,
        prediction: float | None = None,
        *,
        picks: int = 1,
        order: Literal["random", "given"] = "random",
        noise: Noise | float | None = None,
    ) -> None:
        self.values, self._labels = named_amounts("values", values, "item")
        self.setting, self.order = Setting(len(self.values), prediction, picks), order
        self._items = np.arange(len(self.values))
        if is_shuffled(order):
            self._items = np.argsort(-self.values, kind="stable")
        # Even in a given order, chance decides between equal values.
        self._set_noise(noise, is_shuffled(order) or len(np.unique(self.values)) < len(self.values))
        self._greatest = float(self.values.max())

    def __repr__(self) -> str:
        return f"Choosing {self.setting.picks} of {len(self.values):,} values in {self.order} order"

    def optimum(self) -> float:
        """The total of the `picks` greatest values."""
        return float(np.sort(self.values)[-self.setting.picks :].sum())

    def _name(self, item: int) -> Hashable:
        return self._labels.names[int(self._items[item])]

    def _build(self, hindsight: bool) -> Game:
        values = self.values[self._items], is_shuffled(self.order)
        return Game.secretary(values, self.setting.picks, self._predicted())

    def _guarantee(self, rule: Rule) -> Guarantee | None:
        predicted = None if self.noise else self.setting.prediction
        error = None if predicted is None else abs(predicted - self._greatest)
        failed = None if is_shuffled(self.order) else NEEDS_RANDOM_ORDER
        guarantee = rule.guarantee(self.setting, error, self._greatest)
        return voided(guarantee, _UNKNOWN_SOURCE if isinstance(rule, Prophet) else failed)


class Independent(Selection):
    """A family: each trial draws its values independently.

    `distributions` is one `Distribution` for all `arrivals`, or a list with one for each position.
    The other arguments are as in `Problem`.
    """

    def __init__(
        self,
        distributions: Distribution | Iterable[Distribution],
        arrivals: int | None = None,
        prediction: float | None = None,
        *,
        picks: int = 1,
        noise: Noise | float | None = None,
    ) -> None:
        self.distributions = as_distributions(distributions)
        count = len(self.distributions) if arrivals is None else arrivals
        self.setting = Setting(count, prediction, picks)
        if len(self.distributions) > 1:
            for_each(self.distributions, self.setting.arrivals)
        if len(set(self.distributions)) == 1:
            del self.distributions[1:]
        self.order = "random" if len(self.distributions) == 1 else "given"
        self._set_noise(noise, is_random=True)

    def __repr__(self) -> str:
        return f"Choosing {self.setting.picks} of {self.setting.arrivals:,} independent values"

    def _build(self, hindsight: bool) -> Game:
        values = self.setting.arrivals, json.dumps([kind._spec() for kind in self.distributions])
        return Game.secretary(values, self.setting.picks, self._predicted())

    def _guarantee(self, rule: Rule) -> Guarantee | None:
        failed = None if is_shuffled(self.order) else NEEDS_RANDOM_ORDER
        if isinstance(rule, Prophet):
            count = max(len(rule.distributions), len(self.distributions))
            theirs, ours = (
                [kind._spec() for kind in for_each(each.distributions, count)]
                for each in (rule, self)
            )
            failed = None if theirs == ours else _UNKNOWN_SOURCE
        return voided(rule.guarantee(self.setting), failed)
