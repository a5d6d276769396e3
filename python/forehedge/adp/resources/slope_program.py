"""Concave value functions in a stage's linear program: a column for each segment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from forehedge._core import adp as core
from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.adp.resources.deciders import Levels, LinearDecider
from forehedge.adp.resources.episodes import Episode
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.linear_planner import LinearPlanner

# The nudges of several entries can end up in one.
_NUDGES_ROUNDED_AWAY = 200
_TILT = 1e-4


class _Visit(NamedTuple):
    """One period of a training path."""

    state: Floats
    nudges: Floats
    margins: Floats
    post: Floats
    changed: list[float]


class TopUp(NamedTuple):
    """Imagined units, as in Rust's `TopUp`."""

    entry: int
    price: float
    most: float


@dataclass(frozen=True, eq=False)
class Functions:
    """Each is a function of an entry's excess over its `floor`, or of a sum of those.

    The sums have `weights`, or else run along the pipelines that `onward` links.
    """

    values: core.Values
    most_segments: int
    weights: Floats | None
    onward: Mapping[int, int]
    top_ups: Sequence[TopUp]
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
        for entry, price, _ in self.top_ups:
            here[entry] = min(here[entry], price)
        return here if self.weights is None else here @ self.weights

    def learn(
        self, period: int, level: int, post: Floats, margins: Floats, sides: Floats
    ) -> Floats:
        """Learn from marginal values: left ones where `sides` is negative, and else right ones.

        Returns each function's error.
        """
        if self.weights is not None:
            margins, sides = (self._unmixing * margins).sum(axis=1), sides[:1]
        # What is at its floor was nudged up. In a pipeline that also serves as its left side.
        amounts, left = self._amounts(post), np.where(sides < 0, margins, np.nan)
        right = np.where((sides > 0) | (amounts == 0), margins, np.nan)
        errors = self.values.learn(period, level, amounts, left, right)
        return np.where(np.isnan(right), *errors)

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
        for entry, price, most in functions.top_ups:
            column = resolver.add_columns("what is imagined", 1)
            resolver.set_bounds(column, np.zeros(1), np.array([most]))
            resolver.set_costs(column, np.array([-form.discount * price]))
            sooner[entry] = np.append(sooner.get(entry, column[:0]), column)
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
        self._rewards = self.form.discount * slopes
        resolver.set_costs(self._segments, self._rewards)
        return self._planner

    def learn(self, batch: Batch, path: Floats, carry_back: float | None) -> float:
        """One iteration, as in Rust's `Trainer`; a sweep has no `carry_back`.

        A solve gives one side's derivatives, so paths take turns, starting on the right.
        """
        form, episode = self.form, Episode(self.form, batch, path)
        sides = np.full(len(form.start), 1.0 - 2 * (batch.first % 2))
        if self._functions.weights is None:
            # More backlog works like less stock, and nudges that all push one way do not interfere.
            sides[form.n_holdings :] *= -1
        rounding, visits = _NUDGES_ROUNDED_AWAY * float(self.nudge.min()), []
        self.begin(0)
        while not episode.is_over:
            period, state, row = episode.moment
            nudges = np.where(state > form.floor, sides, 1.0) * (period > 0)
            planner = self.loaded(period, state, row)
            optimum = self.nudged(planner, period, state, nudges)
            step = planner.step(optimum, rounding)
            episode.advance(step)
            margins = optimum.reduced_costs[form.stage.before]
            visits.append(_Visit(state, nudges, margins, step.post, episode.changed))

        self._go_back(visits, path, sides, carry_back)
        return episode.reward

    def _go_back(
        self, visits: list[_Visit], path: Floats, sides: Floats, carry: float | None
    ) -> None:
        margins, levels = visits[-1].margins, self._levels(path).tolist()
        for period, visit in reversed(list(enumerate(visits[:-1]))):
            seen = self.form.changer.pull_back(visit.post, visit.changed, margins)[1]
            # The stage is loaded with its functions as they were, before they learn.
            planner = self.loaded(period, visit.state, path[period]) if carry and period else None
            errors = self._functions.learn(period, levels[period], visit.post, seen, sides)
            margins = visit.margins
            if carry is None:
                fresh = self.loaded(period, visit.state, path[period])
                optimum = self.nudged(fresh, period, visit.state, visit.nudges)
                margins = optimum.reduced_costs[self.form.stage.before]
            elif planner is not None:
                # Too small a tilt to move the decision shows which functions each unit reaches.
                tilt = _TILT * self.form.discount * errors.repeat(self._functions.most_segments)
                planner.resolver.set_costs(self._segments, self._rewards + tilt)
                tilted = self.nudged(planner, period, visit.state, visit.nudges).reduced_costs
                change = (tilted[self.form.stage.before] - margins) / _TILT
                # Where the dual is not unique, the two solves can differ by more than any tilt.
                margins = margins + carry * np.where(
                    abs(change) <= 2 * abs(errors).sum(), change, 0
                )
