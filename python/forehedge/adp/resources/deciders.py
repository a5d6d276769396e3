"""What plays a policy on a model, one period at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from forehedge._core import adp as core
from forehedge.adp.randomness.draws import Floats
from forehedge.adp.resources.form import Form, Step
from forehedge.adp.resources.linear_planner import LinearPlanner
from forehedge.lp.diagnosis import NoOptimumError
from forehedge.lp.resolving import Optimum

Levels = Callable[[Floats], NDArray[np.uintp]]
"""For rows of series, which set of value functions each one uses."""
NetworkRule: TypeAlias = tuple[core.Values, Sequence[int]] | tuple[int, Floats]


def one_level(rows: Floats) -> NDArray[np.uintp]:
    return np.zeros(rows.shape[:-1], np.uintp)


class Decider:
    def begin(self, seed: int) -> None:
        """Start a path. Nothing from earlier paths may reach its decisions."""

    def step(self, period: int, state: Floats, row: Floats) -> Step:
        raise NotImplementedError

    def margins(self, period: int, state: Floats, row: Floats) -> tuple[Floats, Floats]:
        """What the last unit of each entry is worth today, and what one more would be."""
        raise NotImplementedError


class NetworkDecider(Decider):
    def __init__(
        self, network: core.Network, rule: NetworkRule, levels: Levels = one_level
    ) -> None:
        self.network, self.rule, self.levels = network, rule, levels

    def step(self, period: int, state: Floats, row: Floats) -> Step:
        moment = period, int(self.levels(row))
        return Step(*self.network.step(self.rule, moment, state.tolist(), row))

    def margins(self, period: int, state: Floats, row: Floats) -> tuple[Floats, Floats]:
        moment = period, int(self.levels(row))
        return self.network.margins(self.rule, moment, state.tolist(), row)


class LinearDecider(Decider):
    """Decides by linear programs, which subclasses keep and load."""

    def __init__(self, form: Form) -> None:
        self.form = form
        self._used: set[LinearPlanner] = set()
        sizes, are_whole = form.sizes
        # Well above the solver's tolerance, and below the distance to any other kink.
        self.nudge = np.full(len(sizes), 1e-4) if are_whole else np.maximum(1e-6 * sizes, 1e-6)

    def planner(self, period: int, state: Floats, row: Floats) -> LinearPlanner:
        """A planner that is ready to solve this stage."""
        raise NotImplementedError

    def begin(self, seed: int) -> None:
        while self._used:
            self._used.pop().resolver.forget_basis()

    def loaded(self, period: int, state: Floats, row: Floats) -> LinearPlanner:
        planner = self.planner(period, state, row)
        self._used.add(planner)
        return planner

    def step(self, period: int, state: Floats, row: Floats) -> Step:
        planner = self.loaded(period, state, row)
        return planner.step(planner.solve(period, whole=True))

    def margins(self, period: int, state: Floats, row: Floats) -> tuple[Floats, Floats]:
        planner, before = self.loaded(period, state, row), self.form.stage.before
        margins = np.empty((2, len(state)))
        for entry, nudge in enumerate(self.nudge):
            for side, sign in enumerate((-1, 1)):
                planner.load_state(state + sign * nudge * (np.arange(len(state)) == entry))
                try:
                    margins[side, entry] = planner.solve(period).reduced_costs[before[entry]]
                except NoOptimumError:
                    margins[side, entry] = -sign * np.inf
        return margins[0], margins[1]

    def nudged(self, planner: LinearPlanner, period: int, state: Floats, sides: Floats) -> Optimum:
        """The optimum just beside `state`, whose duals are the derivatives on those sides.

        At a kink, which whole amounts make the rule, a dual can be anything between the two.
        """
        try:
            planner.load_state(state + sides * self.nudge)
            return planner.solve(period)
        except NoOptimumError:
            planner.load_state(state)
            return planner.solve(period)
