"""Training and playing values that are sums of concave functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from forehedge._core import adp as core
from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.adp.resources.deciders import Decider, NetworkDecider
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.levels import By, Index
from forehedge.adp.resources.policy import StagedPolicy
from forehedge.adp.resources.slope_program import Functions, SlopeProgram, TopUp
from forehedge.adp.stepsizes import Harmonic
from forehedge.adp.trained import Arrays, Settings
from forehedge.errors import InputError, LimitError

MAX_FUNCTIONS = 20_000_000

# After this many observations, the stepsize and the window have both halved.
_PATIENCE = 10.0
_GRAINS = 256
_TOP_UP_IN_SIZES = 4
# One for each side, which is what a linear program needs.
_SWEEPS = 2
# Forward passes carry news back through about this many periods before their steps grow small.
_REACH = 16
# About a fifth of a second's work, in decisions times periods.
_WORK_BETWEEN_REPORTS = 2_000_000


class Fit(NamedTuple):
    by: By
    initial: float
    piecewise: tuple[bool, int] | None
    """Whether to project, and the most segments. None for linear functions."""
    window: float | None
    weights: Callable[[Form], Floats] | None
    """The sums that are valued, if not each entry by itself."""


class SlopePolicy(StagedPolicy):
    def __init__(self, model: Any, settings: Settings, fit: Fit, relax: bool) -> None:
        super().__init__(model, settings, relax)
        form, self._fit = self.form, fit
        if form.floor.min() == -np.inf:
            name = form.entries.names[int(form.floor.argmin())]
            raise InputError(
                f"the state {name!r} needs a lower bound on its `after` variable, "
                "or values=fh.adp.Cuts()"
            )
        self._index = Index.of(form.series, fit.by)
        self._weights = fit.weights(form) if fit.weights else None
        if not self._is_network(form):
            settings.refuse("the stages are linear programs, not networks", "explore")
        self._windows = self._first_windows()
        # A line gains nothing from running sums.
        self._onward = {} if self._weights is not None or fit.piecewise is None else form.pipelines
        self._carry_back, self._sweeps = settings.double_pass or 0.0, 0
        if settings.double_pass is None and model.periods > _REACH:
            self._carry_back, self._sweeps = 1 - _REACH / model.periods, _SWEEPS
        count = model.periods * len(self._index) * len(self._windows)
        if count > MAX_FUNCTIONS:
            raise LimitError(
                f"periods × resources × classes is {count:,}; the limit is {MAX_FUNCTIONS:,}"
            )
        slopes = np.full((model.periods, count // model.periods), fit.initial)
        slopes[-1] = 0.0
        # A unit passes through the rest of its pipeline, so only the end holds the initial worth.
        slopes.reshape(-1, len(self._windows))[:, list(self._onward)] = 0.0
        self._make_values(np.zeros(count), slopes.ravel(), np.zeros(count * core.Values.FIELDS))

    def _is_network(self, form: Form) -> bool:
        return form.network is not None and self._weights is None and self.settings.solver is None

    def _first_windows(self) -> list[tuple[float, float, float]]:
        sizes, are_whole = self.form.sizes
        sizes = sizes if self._weights is None else (self._weights * sizes).max(axis=1)
        # Powers of 2, so that breakpoints which should coincide do.
        grains = np.ones(len(sizes)) if are_whole else 2.0 ** (np.frexp(sizes / _GRAINS)[1] - 1)
        given = self._fit.window
        firsts = sizes if given is None else np.full(len(sizes), given)
        shares = [float(given is None)] * len(sizes)
        return list(zip(firsts.tolist(), shares, grains.tolist(), strict=True))

    def _make_values(self, starts: Floats, slopes: Floats, memories: Floats) -> None:
        piecewise = self._fit.piecewise
        # A linear program shows one side of a slope at a time, so it needs twice the paths.
        patience = _PATIENCE if self._is_network(self.form) else 2 * _PATIENCE
        top_ups = self._top_ups()
        values = core.Values(
            len(self._index),
            (self._windows, list(self._onward.items()), top_ups),
            None if piecewise is None else (*piecewise, patience),
            (self.settings.stepsize or Harmonic(patience)).rule,
            starts,
            slopes,
            memories,
        )
        most = 1 if piecewise is None else piecewise[1]
        self._functions = Functions(
            values, most, self._weights, self._onward, top_ups, self.form.floor
        )

    def _top_ups(self) -> list[TopUp]:
        if not self._onward:
            return []
        # A little under the ceiling, so that a unit is used now when that earns just as much.
        prices, sizes = (1 - 1e-4) * self.form.ceilings, self.form.sizes[0]
        entries = sorted({*self._onward, *self._onward.values()})
        return [
            TopUp(entry, float(prices[entry]), _TOP_UP_IN_SIZES * float(sizes[entry]))
            for entry in entries
            if prices[entry] < np.inf
        ]

    def arrays(self) -> Arrays:
        starts, slopes, memories = self._functions.values.saved()
        classes = ((name, *edges.tolist()) for name, edges in self._index.edges.items())
        return {
            **super().arrays(),
            "starts": starts,
            "slopes": slopes,
            "memories": memories,
            "links": np.array(list(self._onward.items()), np.int64).reshape(-1, 2),
            "classes": np.fromiter(classes, object),
        }

    def restore(self, arrays: Arrays) -> None:
        """The slopes only mean something with the sums and classes they were learned for."""
        super().restore(arrays)
        self._onward = dict(arrays["links"].tolist())
        self._index = Index({name: np.array(edges) for name, *edges in arrays["classes"]})
        count = self.model.periods * len(self._index) * len(self._windows)
        if len(arrays["memories"]) != count * core.Values.FIELDS:
            raise InputError("it holds another number of value functions than this model has")
        self._make_values(arrays["starts"], arrays["slopes"], arrays["memories"])

    def slopes(self, period: int, post: Floats, parameters: Mapping[str, float]) -> Floats:
        row = self.form.series.parameters_given(period, parameters)
        return self._functions.slopes(period, int(self._index.levels(self.form.series, row)), post)

    def decider_for(self, form: Form) -> Decider:
        levels = partial(self._index.levels, form.series)
        if form.network is not None and self._is_network(form):
            return NetworkDecider(
                form.network, (self._functions.values, form.value_periods), levels
            )
        return SlopeProgram(form, self._functions, levels, form.value_periods, self.settings.solver)

    def learn(self, iterations: range, report: Callable[[], None]) -> None:
        form, settings = self.form, self.settings
        levels, program = partial(self._index.levels, form.series), None
        if not self._is_network(form):
            periods = range(form.horizon.periods)
            program = SlopeProgram(form, self._functions, levels, periods, settings.solver)
        most = max(16, _WORK_BETWEEN_REPORTS // (len(form.decisions) * form.horizon.periods + 1))
        for numbers in form.series.batches(iterations, most):
            batch = Batch.of(settings.seed, numbers, is_training=True)
            paths = form.series.paths(batch)
            if program is None:
                self._learn_in_network(batch, paths)
                report()
                continue
            for index, path in enumerate(paths):
                carry_back = None if numbers[index] < self._sweeps else self._carry_back
                self._rewards.append(program.learn(batch.only(index), path, carry_back))
                report()

    def _learn_in_network(self, batch: Batch, paths: Floats) -> None:
        assert self.form.network is not None
        fields = batch, paths.ravel(), self._index.levels(self.form.series, paths).ravel()
        rewards = np.full(batch.size, np.nan)
        manner = self._carry_back, self._sweeps, self.settings.explore or 0
        try:
            self.form.network.train(self._functions.values, fields, manner, rewards)
        finally:
            self._rewards += rewards[~np.isnan(rewards)].tolist()
