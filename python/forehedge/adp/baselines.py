"""Policies that learn nothing, to compare with."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from forehedge._core import adp as core
from forehedge.adp.randomness.draws import Floats
from forehedge.adp.randomness.ranges import ANY
from forehedge.adp.resources.deciders import Decider, LinearDecider, NetworkDecider
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.linear_planner import LinearPlanner
from forehedge.adp.rules import Chooser, Rule
from forehedge.arguments import whole_number
from forehedge.errors import InputError

if TYPE_CHECKING:
    from forehedge.adp.processes.process import Process
    from forehedge.adp.resources.base import StagedModel


@dataclass(frozen=True)
class Myopic(Rule):
    """Takes the best reward of each period.

    `values` gives units that are carried into the next period a constant worth, by resource.
    The default is the model's tie-breaks. Nothing has any worth after the last period.
    """

    values: Mapping[Hashable, float] | None = None

    def decider(self, model: StagedModel) -> Decider:
        form, worth = model.form, model.form.tie_breaks
        if self.values is not None:
            worth = form.entries.each("values", self.values, missing=0.0).astype(np.float64)
            ANY.check("values", worth.min(), worth.max())
        last = form.horizon.periods - 1
        has_ended = [int(period == last) for period in form.value_periods]
        if form.network is None:
            return _ConstantValues(form, worth, has_ended)
        slopes = np.concatenate([worth, np.zeros(len(worth))])
        memories = np.zeros(len(slopes) * core.Values.FIELDS)
        entries = [(1.0, 0.0, 1.0)] * len(worth), (), ()
        values = core.Values(1, entries, None, ("Constant", 0), 0 * slopes, slopes, memories)
        return NetworkDecider(form.network, (values, has_ended))

    def chooser(self, process: Process) -> Chooser:
        if self.values is not None:
            raise InputError("a Process has no resources to give values to; use Myopic()")
        return lambda period, state: int(process.choices(period, state).rewards.argmax())


class _ConstantValues(LinearDecider):
    def __init__(self, form: Form, worth: Floats, has_ended: list[int]) -> None:
        super().__init__(form)
        self._worth, self._has_ended = form.discount * worth, has_ended
        self._planner = LinearPlanner(form)
        resolver, after = self._planner.resolver, form.stage.after
        self._copies = resolver.add_columns("what is carried", len(after))
        resolver.set_bounds(self._copies, *np.outer([-np.inf, np.inf], np.ones(len(after))))
        for columns in zip(after, self._copies, strict=True):
            resolver.add_row("what is carried", columns, [1, -1], 0, 0)

    def planner(self, period: int, state: Floats, row: Floats) -> LinearPlanner:
        self._planner.load(state, row)
        self._planner.resolver.set_costs(self._copies, self._worth * (1 - self._has_ended[period]))
        return self._planner


@dataclass(frozen=True)
class Lookahead(Rule):
    """Plans `periods` ahead, today included, as if the future were its mean; then plans again.

    The means are those seen from the start, whatever has happened since. Where units are whole,
    supplies and demands are rounded half up, so this suits thin demand poorly.
    """

    periods: int = 4

    def __post_init__(self) -> None:
        whole_number("periods", self.periods, 1)

    def decider(self, model: StagedModel) -> Decider:
        form = model.form
        forecast, length = form.series.means.copy(), min(int(self.periods), form.horizon.periods)
        if form.sizes[1]:
            counts = form.series.count_slots
            # A mean of exactly one half must not fall short by rounding.
            forecast[:, counts] = np.floor(forecast[:, counts] + 0.5 + 1e-9)
        if form.ongoing:
            later = range(form.horizon.periods + length)
            forecast = forecast[[form.within_horizon(period) for period in later]]
        if form.network is None or form.changes:
            return _RollingProgram(form, length, forecast)
        return NetworkDecider(form.network, (length, forecast.ravel()))


class _RollingProgram(LinearDecider):
    def __init__(self, form: Form, length: int, forecast: Floats) -> None:
        super().__init__(form)
        self._length, self._forecast = length, forecast
        self._planners: dict[int, LinearPlanner] = {}

    def planner(self, period: int, state: Floats, row: Floats) -> LinearPlanner:
        rows = np.vstack([row, self._forecast[period + 1 : period + self._length]])
        if len(rows) not in self._planners:
            self._planners[len(rows)] = LinearPlanner(self.form, len(rows))
        self._planners[len(rows)].load(state, rows)
        return self._planners[len(rows)]
