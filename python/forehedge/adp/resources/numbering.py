"""The parts of a resource model, with positions for its names and slots for its numbers."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import NamedTuple

from forehedge.adp.randomness.quantities import smaller
from forehedge.adp.randomness.ranges import BOUND, COUNT, LIMIT
from forehedge.adp.randomness.series import Series
from forehedge.adp.resources.names import Backlog, Decision, InTransit, spelled
from forehedge.adp.resources.parts import Effect, Parts
from forehedge.errors import InputError, LimitError
from forehedge.labels import Labels

MAX_ENTRIES = 1_000_000


class ResourceSlots(NamedTuple):
    name: str
    supply: int
    capacity: int


class DemandSlots(NamedTuple):
    name: str
    amount: int
    penalty: int
    is_required: bool
    backlog: int | None


class DecisionSlots(NamedTuple):
    """A unit of the resource `source` becomes the resource `now`, or the entry `later`."""

    source: int | None
    now: int | None
    later: int | None
    demand: int | None
    reward: int
    most: int
    is_waste: bool


class Numbered:
    def __init__(self, parts: Parts, series: Series) -> None:
        self.parts, self.series = parts, series
        self.zero, self.infinity = series.constant(0.0), series.constant(math.inf)
        transit = _transit(parts)
        waiting = [Backlog(name) for name, it in parts.demands.items() if it.unmet == "backlog"]
        self.entries = Labels([*parts.resources, *transit, *waiting], "resource")
        self.demand_labels = Labels(list(parts.demands), "demand")
        self.transit = [self._entry(each.resource, each.periods) for each in transit]
        """The entry that each one in transit becomes."""
        self.resources = [
            ResourceSlots(
                spelled(name),
                series.observed(f"the supply of {name!r}", resource.supply, COUNT),
                series.slot(f"the capacity of {name!r}", resource.capacity, LIMIT),
            )
            for name, resource in parts.resources.items()
        ]
        self.demands = [
            DemandSlots(
                spelled(name),
                series.observed(f"the demand {name!r}", demand.amount, COUNT),
                series.slot(f"the penalty of {name!r}", demand.penalty),
                demand.unmet == "forbidden",
                self.entries.position(Backlog(name)) if demand.unmet == "backlog" else None,
            )
            for name, demand in parts.demands.items()
        ]
        self.decisions = [self._decision(*each) for each in parts.decisions.items()]
        self.limits = [
            [series.slot(f"the limit {it.name!r}", side, BOUND) for side in (it.least, it.most)]
            for it in parts.limits
        ]
        sources = {decision.source for decision in self.decisions}
        for position, name in enumerate(parts.resources):
            if position not in sources:
                raise InputError(
                    f"no decision takes units of {name!r}; add model.hold({name!r}) or a discard"
                )

    def _entry(self, resource: Hashable, takes: int) -> int:
        """The post-decision entry of a unit that is on hand `takes` periods from now."""
        return self.entries.position(resource if takes <= 1 else InTransit(resource, takes - 1))

    def _decision(self, decision: Decision, effect: Effect) -> DecisionSlots:
        target = None if effect.target is None else self._entry(effect.target, effect.takes)
        words, most = str(decision), effect.most
        if effect.takes > 1 and effect.target is not None:
            # Nothing can turn units away once they are under way.
            most = smaller(most, self.parts.resources[effect.target].capacity)
        return DecisionSlots(
            None if effect.source is None else self.entries.position(effect.source),
            None if effect.takes else target,
            target if effect.takes else None,
            None if decision.demand is None else self.demand_labels.position(decision.demand),
            self.series.slot(f"the reward of '{words}'", effect.reward),
            self.series.slot(f"the limit on '{words}'", most, LIMIT),
            effect.is_waste,
        )


def _transit(parts: Parts) -> list[InTransit]:
    longest = {name: max(it.arriving, default=0) for name, it in parts.resources.items()}
    for effect in parts.decisions.values():
        if effect.target is not None:
            longest[effect.target] = max(longest[effect.target], effect.takes - 1)
    if len(longest) + sum(longest.values()) > MAX_ENTRIES:
        raise LimitError(f"resources times their lead times may be at most {MAX_ENTRIES:,}")
    return [InTransit(name, wait + 1) for name in longest for wait in range(longest[name])]
