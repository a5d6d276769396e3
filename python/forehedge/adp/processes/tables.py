"""Values with one number for each state, or each group of states."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge._core.adp import Cells
from forehedge.adp.processes.policy import Lesson, ProcessPolicy
from forehedge.adp.randomness.draws import Floats
from forehedge.adp.stepsizes import Constant, Harmonic
from forehedge.adp.trained import Approximation, Arrays, Settings
from forehedge.arguments import flag, real_number
from forehedge.errors import InputError

_MOST_ROWS_REMEMBERED = 100_000
_MOST_OPTIONS_VALUED = 50


@dataclass(frozen=True)
class Lookup(Approximation):
    """One number for each post-decision state and period.

    Parameters
    ----------
    aggregate
        Functions from a post-decision state to ever coarser groups. Every group learns from its
        members, and a state's value is a blend that favours the more reliable estimates.
    initial
        The value of a state that was never visited. By default such a state is not chosen, except
        to explore. An optimistic value makes the policy try everything.
    average
        Learn from the mean over all outcomes, not the one that was drawn: slower steps, no noise.
        The default is to do so if the process lists its outcomes and nothing is aggregated.
    """

    aggregate: Sequence[Callable[[Any], Hashable]] = ()
    initial: float | None = None
    average: bool | None = None

    def policy(self, model: Any, settings: Settings) -> ProcessPolicy:
        return LookupPolicy(model, settings, self)


@dataclass(frozen=True)
class PreDecision(Approximation):
    """Classical ADP: one number for each state, with an expectation inside every decision.

    The process must list its outcomes. `initial` is as in `Lookup`.
    """

    initial: float | None = None

    def policy(self, model: Any, settings: Settings) -> ProcessPolicy:
        return PreDecisionPolicy(model, settings, self.initial)


class _TablePolicy(ProcessPolicy):
    def __init__(self, model: Any, settings: Settings, initial: float | None) -> None:
        super().__init__(model, settings)
        self._initial = np.nan if initial is None else model.sign * real_number("initial", initial)
        # Going forward, the first values would count the unknown rest of the path as 0.
        self.waits_for_the_end = initial is None
        self._groupings: Sequence[Callable[[Any], Hashable]] = ()
        self._cell_of: dict[Hashable, int] = {}
        self._rows: dict[Hashable, NDArray[np.uintp]] = {}

    def _make_cells(self, has_noise: bool) -> None:
        """Without noise one visit settles a value, so paths are better spent on seeing more."""
        self.default_explore = 0.2 if has_noise else 0.5
        self._rule = (self.settings.stepsize or (Harmonic(20) if has_noise else Constant(1))).rule
        self._cells = Cells(self._rule, self._initial, np.empty(0))

    def rows(self, period: int, states: Sequence[Hashable]) -> NDArray[np.uintp]:
        """The cells of each state, finest first."""
        key = period, *states
        if key not in self._rows:
            if len(self._rows) == _MOST_ROWS_REMEMBERED:
                self._rows.clear()
            groups = ([state, *(group(state) for group in self._groupings)] for state in states)
            cells = [[self._cell((period, *each)) for each in enumerate(row)] for row in groups]
            self._rows[key] = np.array(cells, np.uintp)
        return self._rows[key]

    def _cell(self, key: Hashable) -> int:
        return self._cell_of.setdefault(key, len(self._cell_of))

    def arrays(self) -> Arrays:
        keys = np.fromiter(self._cell_of, object, len(self._cell_of))
        return {**super().arrays(), "cells": self._cells.saved(), "keys": keys}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._cell_of = {key: cell for cell, key in enumerate(arrays["keys"])}
        self._cells = Cells(self._rule, self._initial, arrays["cells"])


class LookupPolicy(_TablePolicy):
    def __init__(self, model: Any, settings: Settings, lookup: Lookup) -> None:
        super().__init__(model, settings, lookup.initial)
        if not isinstance(lookup.aggregate, Sequence) or not all(map(callable, lookup.aggregate)):
            raise InputError("aggregate must be a list of functions of a post-decision state")
        default = self.model.sample is None and not lookup.aggregate
        self._groupings = lookup.aggregate
        self._averages = flag("average", default if lookup.average is None else lookup.average)
        self._make_cells(has_noise=not self._averages or bool(lookup.aggregate))

    def futures(self, period: int, posts: Sequence[Hashable]) -> Floats:
        return self._cells.estimates(self.rows(period, posts))[0]

    def detour(self, period: int, posts: Sequence[Hashable], share: float) -> int:
        visits = self._cells.estimates(self.rows(period, posts))[1]
        rarest = np.flatnonzero(visits == visits.min())
        return int(rarest[int(share * len(rarest))])

    def take(self, lesson: Lesson) -> None:
        period = lesson.period_of_post(self.model)
        if not self._averages:
            self._cells.observe(self.rows(period, [lesson.post])[0].tolist(), lesson.value)
            return
        # The actions not taken lead to much the same states, so they are valued almost for free.
        is_few = len(lesson.options) <= _MOST_OPTIONS_VALUED
        parts = cache(partial(self._parts, lesson.period))
        for post in dict.fromkeys(lesson.options if is_few else [lesson.post]):
            states, chances, _ = self.model.prospects(lesson.period, post)
            rewards, futures = zip(*map(parts, states), strict=True)
            future = _known_mean(chances, futures)
            if math.isnan(future) and post == lesson.post:
                future = 0.0
            # A state with no known future still has its reward, which may be a disaster.
            value = sum(map(operator.mul, chances, rewards)) + future
            if not math.isnan(value):
                self._cells.observe(self.rows(period, [post])[0].tolist(), value)

    def _parts(self, period: int, state: Hashable) -> tuple[float, float]:
        """The reward of the best action, and its future: NaN if none is known."""
        choice, _ = self.best(self.model, period, state)
        if choice < 0:
            return 0.0, 0.0
        reward = self.model.choices(period, state).rewards.item(choice)
        return reward, self.totals(self.model, period, state).item(choice) - reward


class PreDecisionPolicy(_TablePolicy):
    def __init__(self, model: Any, settings: Settings, initial: float | None) -> None:
        super().__init__(model, settings, initial)
        if self.model.sample is not None:
            raise InputError("PreDecision needs the process to list its `outcomes`; use Lookup")
        self._make_cells(has_noise=bool(settings.double_pass))

    def futures(self, period: int, posts: Sequence[Hashable]) -> Floats:
        following = self.model.next_period(period) or 0
        return np.array([self._expected(following, post) for post in posts])

    def _expected(self, period: int, post: Hashable) -> float:
        states, chances, _ = self.model.prospects(period, post)
        return _known_mean(chances, self._cells.estimates(self.rows(period, states))[0].tolist())

    def take(self, lesson: Lesson) -> None:
        self._cells.observe(self.rows(lesson.period, [lesson.state])[0].tolist(), lesson.value)


def _known_mean(chances: Sequence[float], values: Sequence[float]) -> float:
    """The mean of the values that are not NaN, or NaN if all are."""
    known = [pair for pair in zip(chances, values, strict=True) if not math.isnan(pair[1])]
    weight = sum(chance for chance, _ in known)
    return sum(chance * value for chance, value in known) / weight if known else math.nan
