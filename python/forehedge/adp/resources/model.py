"""`ResourceModel`: describing a problem."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np

from forehedge.adp.randomness.distributions import Normal
from forehedge.adp.randomness.quantities import Amount, Fixed, Formula, Quantity, as_quantity
from forehedge.adp.randomness.ranges import MAX_SIZE
from forehedge.adp.resources.base import MAX_PERIODS, StagedModel
from forehedge.adp.resources.compiling import compile_resources
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.names import Decision
from forehedge.adp.resources.parts import Demand, Effect, Limit, Parts, Resource
from forehedge.arguments import flag, mapping, one_of, real_number, whole_number
from forehedge.errors import InputError
from forehedge.labels import Labels


class ResourceModel(StagedModel):
    """Resources that serve demands, period after period.

    In each period supplies arrive and demands and parameters become known. Then every unit on hand
    gets exactly one decision. Then units change at random, and the next period begins.

    A resource or a demand is named by text, a number, or a tuple of attributes like `("O-", 2)`.
    An amount of money or units may be a number, a list by period, or a random quantity. Decisions
    take a `reward` or a `cost` for each unit, `most` as a limit in each period, and `takes`, the
    number of periods until the unit is on hand again. Give a `name` to tell apart two decisions
    that are otherwise alike.

    Parameters
    ----------
    maximize
        False reports totals as costs.
    whole
        Whether decisions are in whole units. By default they are if all stocks, supplies, demands
        and limits are; True refuses a model in which they are not.
    cycle
        Seasons repeat after this many periods: 7 for days of the week.
    ongoing
        Operation does not end with the horizon, so policies never run their stock down for the end.
    """

    def __init__(
        self,
        periods: int,
        *,
        discount: float = 1.0,
        maximize: bool = True,
        whole: bool | None = None,
        cycle: int = 1,
        ongoing: bool = False,
        name: str = "Resource model",
    ) -> None:
        super().__init__(periods, discount, maximize, cycle, ongoing, name)
        self._whole = None if whole is None else flag("whole", whole)
        self._resources: dict[Hashable, Resource] = {}
        self._demands: dict[Hashable, Demand] = {}
        self._decisions: dict[Decision, Effect] = {}
        self._changes: list[tuple[Hashable, Hashable, float]] = []
        self._limits: list[Limit] = []

    def __repr__(self) -> str:
        count = len(self._resources)
        return f"{self._name} of {count:,} resource{'s' * (count != 1)} over {self.periods} periods"

    @property
    def resources(self) -> list[Hashable]:
        return list(self._resources)

    @property
    def demands(self) -> list[Hashable]:
        return list(self._demands)

    @property
    def decisions(self) -> list[Decision]:
        return list(self._decisions)

    def resource(
        self,
        name: Hashable,
        *,
        stock: float = 0,
        supply: Amount = 0,
        capacity: Amount = math.inf,
        arriving: Mapping[int, float] | None = None,
        tie_break: float = 0.0,
    ) -> None:
        """Add a kind of unit.

        Parameters
        ----------
        stock
            On hand at the start.
        supply
            Arrives in each period, before the decision.
        capacity
            The most that may be carried into the next period, what arrives for it included.
        arriving
            Already under way at the start: units by the period of their arrival.
        tie_break
            A tiny worth that `Myopic` gives to a unit carried into the next period.
        """
        self._check_new("resource", name, self._resources)
        self._resources[name] = Resource(
            real_number(f"the stock of {name!r}", stock, 0, MAX_SIZE),
            _count(f"the supply of {name!r}", supply),
            _known(f"the capacity of {name!r}", capacity),
            {
                whole_number("a period of arrival", period, 1, MAX_PERIODS): real_number(
                    f"an arrival of {name!r}", units, 0, MAX_SIZE
                )
                for period, units in mapping("arriving", arriving).items()
            },
            real_number("tie_break", tie_break, -MAX_SIZE, MAX_SIZE),
        )

    def demand(
        self,
        name: Hashable,
        amount: Amount,
        *,
        unmet: Literal["lost", "backlog", "forbidden"] = "lost",
        penalty: Amount = 0,
    ) -> None:
        """Add a kind of demand. `penalty` is paid for each unit that a period leaves unmet."""
        self._check_new("demand", name, self._demands)
        one_of("unmet", unmet, ("lost", "backlog", "forbidden"))
        self._demands[name] = Demand(
            _count(f"the demand {name!r}", amount), unmet, _known("the penalty", penalty)
        )

    def serve(
        self,
        resource: Hashable,
        demand: Hashable,
        *,
        reward: Amount = 0,
        cost: Amount = 0,
        becomes: Hashable = None,
        takes: int = 1,
        most: Amount = math.inf,
        rate: float = 1.0,
        name: str | None = None,
    ) -> Decision:
        """Let a unit meet `rate` units of a demand. It is used up, unless it `becomes` a resource.

        With None as the resource, the demand is met from outside.
        """
        _check_known("demand", demand, self._demands)
        decision = Decision("serve", resource, demand, becomes, name)
        takes = whole_number("takes", takes, 1, MAX_PERIODS)
        effect = Effect(resource, becomes, takes, *_terms(reward, cost, most))
        return self._add(decision, effect._replace(rate=real_number("rate", rate, 1e-9, 1e9)))

    def hold(
        self,
        resource: Hashable,
        *,
        reward: Amount = 0,
        cost: Amount = 0,
        becomes: Hashable = None,
        most: Amount = math.inf,
        name: str | None = None,
    ) -> Decision:
        """Let a unit wait a period. To age it, say what it `becomes`."""
        _check_known("resource", resource, self._resources)
        becomes = resource if becomes is None else becomes
        effect = Effect(resource, becomes, 1, *_terms(reward, cost, most))
        return self._add(Decision("hold", resource, None, becomes, name), effect)

    def move(
        self,
        resource: Hashable,
        becomes: Hashable,
        *,
        reward: Amount = 0,
        cost: Amount = 0,
        takes: int = 1,
        most: Amount = math.inf,
        name: str | None = None,
    ) -> Decision:
        """Let a unit turn into another resource: travel, repair. `takes=0` does so at once."""
        _check_known("resource", resource, self._resources)
        _check_known("resource", becomes, self._resources)
        takes = whole_number("takes", takes, int(resource == becomes), MAX_PERIODS)
        effect = Effect(resource, becomes, takes, *_terms(reward, cost, most))
        return self._add(Decision("move", resource, None, becomes, name), effect)

    def buy(
        self,
        resource: Hashable,
        *,
        reward: Amount = 0,
        cost: Amount = 0,
        takes: int = 1,
        most: Amount = math.inf,
        name: str | None = None,
    ) -> Decision:
        """Let units be ordered, with a lead time of `takes` periods. 0 delivers at once."""
        _check_known("resource", resource, self._resources)
        takes = whole_number("takes", takes, 0, MAX_PERIODS)
        effect = Effect(None, resource, takes, *_terms(reward, cost, most))
        return self._add(Decision("buy", resource, None, resource, name), effect)

    def discard(
        self,
        resource: Hashable,
        *,
        reward: Amount = 0,
        cost: Amount = 0,
        most: Amount = math.inf,
        is_waste: bool = True,
        name: str | None = None,
    ) -> Decision:
        """Let a unit leave. Reports count it as waste; for a sale say `is_waste=False`."""
        _check_known("resource", resource, self._resources)
        effect = Effect(
            resource, None, 1, *_terms(reward, cost, most), is_waste=flag("is_waste", is_waste)
        )
        return self._add(Decision("discard", resource, None, None, name), effect)

    def change(self, resource: Hashable, becomes: Hashable, *, probability: float) -> None:
        """Let each unit carried into the next period turn into another, or with None, vanish.

        Units change independently. A unit undergoes at most one change a period.
        """
        _check_known("resource", resource, self._resources)
        if becomes is not None:
            _check_known("resource", becomes, self._resources)
        chance = real_number("probability", probability, 0, 1)
        if chance + sum(each[2] for each in self._changes if each[0] == resource) > 1 + 1e-9:
            raise InputError(f"the probabilities of the changes of {resource!r} sum to over 1")
        self._changes.append((resource, becomes, chance))
        self._form = None

    def limit(
        self,
        name: str,
        weights: Mapping[Decision, float],
        *,
        least: Amount = -math.inf,
        most: Amount = math.inf,
    ) -> None:
        """Add a side constraint: in each period, bounds on a weighted sum of decisions."""
        if not isinstance(weights, Mapping):
            raise InputError("weights must be a dict by decision, as `serve` or `buy` returns it")
        for decision in weights:
            _check_known("decision", decision, self._decisions)
        checked = {key: real_number("a weight", weights[key], -1e9, 1e9) for key in weights}
        self._limits.append(Limit(str(name), checked, _known("least", least), _known("most", most)))
        self._form = None

    def _add(self, decision: Decision, effect: Effect) -> Decision:
        for resource in (effect.source, effect.target):
            if resource is not None:
                _check_known("resource", resource, self._resources)
        if not isinstance(decision.name, str | None):
            raise InputError(f"a decision's name must be text, not {decision.name!r:.40}")
        if decision in self._decisions:
            raise InputError(f"there is already a decision to {decision}; give this one a name")
        self._decisions[decision] = effect
        self._form = None
        return decision

    def _check_new(self, noun: str, name: Hashable, known: Mapping[Hashable, object]) -> None:
        if name is None or not _is_hashable(name):
            raise InputError(f"a {noun} is named by text, a number or a tuple, not {name!r:.40}")
        if name in known:
            raise InputError(f"there is already a {noun} {name!r}")
        self._form = None

    def _compile(self) -> Form:
        parts = Parts(self._resources, self._demands, self._decisions, self._changes, self._limits)
        return compile_resources(Parts._make(map(copy.copy, parts)), self._basics(), self._whole)


def _is_hashable(name: object) -> bool:
    return all(map(_is_hashable, name)) if isinstance(name, tuple) else isinstance(name, Hashable)


def _check_known(noun: str, name: Hashable, known: Mapping[Any, object]) -> None:
    if not _is_hashable(name):
        raise InputError(f"a {noun} is named by text, a number or a tuple, not {name!r:.40}")
    if name not in known:
        Labels(list(known), noun).position(name)


def _count(name: str, amount: Amount) -> Quantity:
    quantity = as_quantity(name, amount)
    has_normal = any(isinstance(part, Normal) for part in quantity.walk())
    return Formula(np.maximum, quantity, 0) if has_normal else quantity


def _known(name: str, amount: Amount) -> Quantity:
    """A number that today's parameters must tell, since a decision depends on it."""
    quantity = as_quantity(name, amount)
    if quantity.is_hidden:
        raise InputError(
            f"{name} is random, so policies need a name to see it by: pass "
            "model.parameter('its name', …) in its place"
        )
    return quantity


def _terms(reward: Amount, cost: Amount, most: Amount) -> tuple[Quantity, Quantity]:
    gain, loss = _known("the reward", reward), _known("the cost", cost)
    if isinstance(gain, Fixed) and isinstance(loss, Fixed):
        return Fixed(gain.number - loss.number), _known("most", most)
    return gain - loss, _known("most", most)
