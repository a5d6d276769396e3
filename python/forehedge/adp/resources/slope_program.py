"""Concave value functions in a stage's linear program: a column for each segment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forehedge._core import adp as core
from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.adp.resources.deciders import Levels, LinearDecider
from forehedge.adp.resources.episodes import Episode
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.linear_planner import LinearPlanner

# The nudges of several entries can end up in one.
_NUDGES_ROUNDED_AWAY = 200


@dataclass(frozen=True, eq=False)
class Functions:
    """Each is a function of an entry's excess over its `floor`, or of a sum of those.

    The sums have `weights`, or else run along the pipelines that `onward` links.
    """

    values: core.Values
    most_segments: int
    weights: Floats | None
    onward: Mapping[int, int]
    floor: Floats

    def _amounts(self, post: Floats) -> Floats:
        excess = post - self.floor
        return excess if self.weights is None else (self.weights * excess).sum(axis=1)

    def slopes(self, period: int, level: int, post: Floats) -> Floats:
        """The worth of one more unit of each entry."""
        pieces = self.values.pieces(period, level, self.most_segments)
        widths, slopes = (each.reshape(-1, self.most_segments) for each in pieces)
        amounts, links = self._amounts(post), list(self.onward.items())
        for entry, later in links:
            amounts[later] += amounts[entry]
        passed = (widths.cumsum(axis=1) <= amounts[:, None]).sum(axis=1)
        here: Floats = slopes[np.arange(len(slopes)), passed]
        for entry, later in reversed(links):
            here[entry] += here[later]
        return here if self.weights is None else here @ self.weights

    def learn(self, period: int, level: int, post: Floats, margins: Floats, sides: Floats) -> None:
        """Learn from marginal values: left ones where `sides` is negative, and else right ones."""
        if self.weights is not None:
            margins, sides = (self._unmixing * margins).sum(axis=1), sides[:1]
        # What is at its floor was nudged up. In a pipeline that also serves as its left side.
        left = np.where(sides < 0, margins, np.nan)
        right = np.where((sides > 0) | (self._amounts(post) == 0), margins, np.nan)
        self.values.learn(period, level, self._amounts(post), left, right)

    @cached_property
    def _unmixing(self) -> Floats:
        assert self.weights is not None
        return np.asarray(np.linalg.pinv(self.weights.T).round(12), np.float64)


class SlopeProgram(LinearDecider):
    """Decides period t with the functions of `periods[t]`."""

    def __init__(
        self, form: Form, functions: Functions, levels: Levels, periods: Sequence[int], solver: Any
    ) -> None:
        super().__init__(form)
        self._functions, self._levels, self._periods = functions, levels, periods
        self._planner = LinearPlanner(form, solver=solver)
        resolver, after, weights = self._planner.resolver, form.stage.after, functions.weights
        count = len(after if weights is None else weights)
        self._segments = resolver.add_columns("what is carried", count * functions.most_segments)
        by_function = self._segments.reshape(count, -1)
        sooner = {later: by_function[entry] for entry, later in functions.onward.items()}
        for function, segments in enumerate(by_function):
            members = np.array([function]) if weights is None else np.flatnonzero(weights[function])
            shares = np.ones(1) if weights is None else weights[function, members]
            least, inflow = float(shares @ form.floor[members]), sooner.get(function, ())
            resolver.add_row(
                f"the carrying over of {form.entries.names[members[-1]]}",
                [*after[members], *inflow, *segments],
                [*shares, *np.ones(len(inflow)), *-np.ones(len(segments))],
                least,
                least,
            )

    def planner(self, period: int, state: Floats, row: Floats) -> LinearPlanner:
        functions, resolver = self._functions, self._planner.resolver
        level = int(self._levels(row))
        widths, slopes = functions.values.pieces(
            self._periods[period], level, functions.most_segments
        )
        self._planner.load(state, row)
        resolver.set_bounds(self._segments, np.zeros(len(widths)), widths)
        resolver.set_costs(self._segments, self.form.discount * slopes)
        return self._planner

    def learn(self, batch: Batch, path: Floats) -> float:
        """The forward pass. One solve gives one side's derivatives, so paths take turns."""
        form, episode, levels = self.form, Episode(self.form, batch, path), self._levels(path)
        sides, post = np.full(len(form.start), 1.0 - 2 * (batch.first % 2)), form.start
        if self._functions.weights is None:
            # More backlog works like less stock, and nudges that all push one way do not interfere.
            sides[form.n_holdings :] *= -1
        rounding = _NUDGES_ROUNDED_AWAY * float(self.nudge.min())
        self.begin(0)
        while not episode.is_over:
            period, state, row = episode.moment
            nudges = np.where(state > form.floor, sides, 1.0) * (period > 0)
            planner = self.loaded(period, state, row)
            optimum = self.nudged(planner, period, state, nudges)
            if period > 0:
                margins = optimum.reduced_costs[form.stage.before]
                if form.changes:
                    margins = form.changer.pull_back(post, episode.changed, margins)[1]
                self._functions.learn(period - 1, int(levels[period - 1]), post, margins, sides)
            step = planner.step(optimum, rounding)
            post = step.post
            episode.advance(step)
        return episode.reward
