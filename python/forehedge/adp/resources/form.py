"""A model as the solvers take it: entries by position, and numbers by slot."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forehedge._core import adp as core
from forehedge.adp.randomness.draws import Floats, Horizon, Integers
from forehedge.adp.randomness.series import Series
from forehedge.labels import Labels
from forehedge.lp import Program

Columns = NDArray[np.int32]


class Change(NamedTuple):
    entry: int
    becomes: int | None
    probability: float


class Basics(NamedTuple):
    """The first fields of a `Form`."""

    series: Series
    discount: float
    sign: float
    ongoing: bool


@dataclass(frozen=True, eq=False)
class LinearStage:
    """One period as a linear program that maximises.

    Of `program` only the rows, names, offset and integer marks count. A column's bounds are in its
    `lower` and `upper` slots, and its reward is its `signs` entry times the number in `rewards`.
    """

    program: Program
    rewards: Integers
    signs: Floats
    lower: Integers
    upper: Integers
    before: Columns
    """Fixed to the state."""
    after: Columns
    """The post-decision state."""
    decisions: Columns
    lost: Columns
    waste: Columns


@dataclass(frozen=True, eq=False)
class Form:
    """The entries of a state are the resources, then what is in transit, then the backlogs."""

    series: Series
    discount: float
    sign: float
    """What turns a reward into the reported value: −1 for a model of costs."""
    ongoing: bool
    entries: Labels
    start: Floats
    floor: Floats
    """The least that each entry can be."""
    supplies: Integers
    """The slot of each resource's supply."""
    demands: Labels
    amounts: Integers
    """The slot of each demand's amount."""
    backlogs: Integers
    """The demand of each backlog."""
    decisions: Labels
    changes: tuple[Change, ...]
    network: core.Network | None
    make_stage: Callable[[], LinearStage]
    make_sizes: Callable[[Form], tuple[Floats, bool]]
    tie_breaks: Floats
    pipelines: Mapping[int, int] = field(default_factory=dict)
    """For entries that are valued together, the next fresher one. Listed from the oldest."""
    make_ceilings: Callable[[Form], Floats] = lambda form: np.full(len(form.entries), np.inf)
    has_waste: bool = False
    has_own_integers: bool = False
    """Whether the user's own program has integer variables, which can break concavity."""

    @property
    def horizon(self) -> Horizon:
        return self.series.horizon

    @property
    def n_holdings(self) -> int:
        return len(self.entries) - len(self.backlogs)

    @property
    def is_flow(self) -> bool:
        """Whether several periods together are a network too."""
        return self.network is not None and not self.changes

    @cached_property
    def stage(self) -> LinearStage:
        return self.make_stage()

    @cached_property
    def sizes(self) -> tuple[Floats, bool]:
        """A rough size for each entry, and whether amounts come in whole units."""
        return self.make_sizes(self)

    @cached_property
    def ceilings(self) -> Floats:
        """The most that one more unit of each entry can be worth."""
        return self.make_ceilings(self)

    @cached_property
    def changer(self) -> core.Changes:
        return core.Changes(self.changes)

    @cached_property
    def value_periods(self) -> list[int]:
        """For each period, the one whose values decide it."""
        periods = range(self.horizon.periods)
        return list(map(self.horizon.steady, periods) if self.ongoing else periods)

    def within_horizon(self, period: int) -> int:
        """`period`, or past the horizon, the one that stands in for it."""
        return period if period < self.horizon.periods else self.horizon.steady(period)


class Step(NamedTuple):
    """What one period's decision comes to."""

    amounts: Floats
    post: Floats
    reward: float
    lost: float
    waste: float
