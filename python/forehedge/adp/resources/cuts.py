"""Benders cuts: stochastic dual dynamic programming (Pereira and Pinto)."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.adp.randomness.outcomes import Outcomes, outcomes_of
from forehedge.adp.resources.deciders import Decider, LinearDecider
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.linear_planner import LinearPlanner
from forehedge.adp.resources.policy import StagedPolicy
from forehedge.adp.trained import Approximation, Arrays, Settings
from forehedge.arguments import flag, whole_number
from forehedge.errors import InputError
from forehedge.lp.diagnosis import NoOptimumError
from forehedge.lp.resolving import Optimum

_MOST_DOUBLINGS = 40


@dataclass(frozen=True)
class Cuts(Approximation):
    """The least of planes that each lie above the value. They bound the optimum, and reach it.

    Periods must be independent, and units must not change at random. Every iteration solves each
    outcome of each period, so it costs far more than one of `PiecewiseLinear`.

    Parameters
    ----------
    outcomes
        A period with more outcomes than this is replaced by a sample of this many. The bound is
        then that of the sampled problem.
    relax
        Accept a `LinearModel` with integer variables, and cut its relaxation.
    """

    outcomes: int = 30
    relax: bool = False

    def policy(self, model: Any, settings: Settings) -> CutPolicy:
        return CutPolicy(
            model,
            settings,
            whole_number("outcomes", self.outcomes, 1, 10**5),
            flag("relax", self.relax),
        )


def why_not_cuts(form: Form) -> str | None:
    if form.changes:
        return "units that change at random make the outcomes depend on the decisions"
    if name := form.series.with_memory():
        return f"{name} may depend on earlier periods"
    return None


class CutPolicy(StagedPolicy):
    """Has, besides what all policies have:

    Attributes
    ----------
    bounds
        After each iteration, a bound that no policy's mean can beat.
    bound_is_proven
        False if outcomes were sampled, or come from a history of which some is held out. The bound
        is then that of the problem as it was trained on.
    """

    bounds: list[float]

    def __init__(self, model: Any, settings: Settings, outcomes: int, relax: bool) -> None:
        super().__init__(model, settings, relax)
        if reason := why_not_cuts(self.form):
            raise InputError(f"Cuts need independent periods, but {reason}. Use PiecewiseLinear")
        settings.refuse("cuts are exact, not smoothed", "stepsize", "explore", "double_pass")
        self._most_outcomes, self.bounds = outcomes, []
        self._source: Floats | None = None
        """The fingerprint of the model that the cuts came from, if it is another one."""
        # By period: each cut is its height at 0 and then its gradient.
        self._cuts: list[list[Floats]] = [[] for _ in range(model.periods)]

    @property
    def bound(self) -> float:
        return self.bounds[-1] if self.bounds else self._sign * np.inf

    @property
    def bound_is_proven(self) -> bool:
        cycle, histories = self.form.horizon.cycle, self.form.series.histories
        is_whole = not any(history.split(cycle)[1] for history in histories)
        return is_whole and all(outcomes.is_complete for outcomes in self._outcomes)

    @cached_property
    def _fingerprint(self) -> Floats:
        """Cuts only bound the very problem that they came from."""
        form, stage, digest = self.form, self.form.stage, hashlib.sha256()
        numbers = form.series.full(np.vstack([outcomes.rows for outcomes in self._outcomes]))
        program, chances = stage.program, [outcomes.chances for outcomes in self._outcomes]
        for part in (
            *(numbers[:, slots] for slots in (stage.rewards, stage.lower, stage.upper)),
            *(program.starts, program.columns, program.coefficients),
            *(program.row_lower, program.row_upper, [program.offset, form.discount, form.sign]),
            *(form.start, *chances),
        ):
            digest.update(np.asarray(part, np.float32).tobytes())
        return np.frombuffer(digest.digest(), np.uint8).astype(np.float64)

    @cached_property
    def _outcomes(self) -> list[Outcomes]:
        series, periods = self.form.series, range(self.model.periods)
        return [outcomes_of(series, at, self._most_outcomes, self.seed) for at in periods]

    def _facts(self) -> list[list[str]]:
        kind = "bound" if self.bound_is_proven else "bound of the problem trained on"
        return [*super()._facts(), [kind, f"{self.bound:.8g}"]]

    def arrays(self) -> Arrays:
        rows = [cut for cuts in self._cuts for cut in cuts]
        return {
            **super().arrays(),
            "cuts": np.array(rows).reshape(-1, 1 + len(self.form.start)),
            "cut_counts": np.array(list(map(len, self._cuts))),
            "bounds": np.array(self.bounds),
            "source": self._fingerprint if self._source is None else self._source,
        }

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._cuts = list(map(list, np.split(arrays["cuts"], arrays["cut_counts"].cumsum()[:-1])))
        if np.array_equal(arrays["source"], self._fingerprint):
            self.bounds = arrays["bounds"].tolist()
        else:
            self._source = arrays["source"]

    def slopes(self, period: int, post: Floats, parameters: Mapping[str, float]) -> Floats:
        if not self._cuts[period]:
            return np.zeros(len(post))
        cuts = np.array(self._cuts[period])
        heights = cuts[:, 0] + cuts[:, 1:] @ post
        lowest = heights <= heights.min() + _tolerance(heights.min())
        return np.asarray(cuts[lowest, 1:].min(axis=0))

    def decider_for(self, form: Form) -> Decider:
        return _CutProgram(form, self._cuts, form.value_periods, self.settings.solver)

    def learn(self, iterations: range, report: Callable[[], None]) -> None:
        if self._source is not None:
            raise InputError("these cuts are for a model with other numbers; train afresh")
        form, periods = self.form, range(self.model.periods)
        program = _CutProgram(form, self._cuts, periods, self.settings.solver)
        for numbers in form.series.batches(iterations, 64):
            for path in form.series.paths(Batch.of(self.seed, numbers, is_training=True)):
                program.begin(0)
                reward = self._pass(program, 0, form.start, path)
                self.bounds.append(form.sign * self._expected(program, 0, form.start)[0])
                self._rewards.append(reward)
                report()

    def _pass(self, program: _CutProgram, first: int, state: Floats, rows: Floats) -> float:
        """Go forward from `first` along `rows`, and cut on the way back. Returns the reward."""
        states, reward = [state], 0.0
        for period, row in enumerate(rows, first):
            optimum = self._optimum(program, period, states[-1], row)
            step = program.planner_of(period).step(optimum)
            states.append(step.post)
            reward += self.form.discount**period * step.reward
        for period in reversed(range(max(first, 1), self.model.periods)):
            self._refine(program, period - 1, states[period - first])
        return reward

    def _expected(self, program: _CutProgram, period: int, state: Floats) -> tuple[float, Floats]:
        """The mean optimum of `period` from `state`, and a gradient of it."""
        rows, chances, _ = self._outcomes[period]
        optima = [self._optimum(program, period, state, row) for row in rows]
        gradients = np.array([it.reduced_costs[self.form.stage.before] for it in optima])
        value = (chances * [optimum.objective for optimum in optima]).sum()
        return float(value), (chances[:, None] * gradients).sum(axis=0)

    def _refine(self, program: _CutProgram, period: int, post: Floats) -> None:
        value, gradient = self._expected(program, period + 1, post)
        cuts = np.array(self._cuts[period]).reshape(-1, 1 + len(post))
        height = (cuts[:, 0] + (cuts[:, 1:] * post).sum(axis=1)).min(initial=np.inf)
        if height > value + _tolerance(value):
            self._cuts[period].append(np.array([value - (gradient * post).sum(), *gradient]))

    def _optimum(self, program: _CutProgram, period: int, state: Floats, row: Floats) -> Optimum:
        """Early cuts can make buying look good without end. Then cut further and further out.

        So users need not supply a bound on the future, and no cut rests on a guessed one.
        """
        for doubling in range(_MOST_DOUBLINGS):
            try:
                return program.loaded(period, state, row).solve(period)
            except NoOptimumError as cause:
                if not cause.is_unbounded or not self._cuts[period]:
                    raise
            far = program.post_within(period, state, 2.0**doubling * self.form.sizes[0])
            later = np.array([outcomes.rows[0] for outcomes in self._outcomes[period + 1 :]])
            self._pass(program, period + 1, far, later)
        return program.loaded(period, state, row).solve(period)


def _tolerance(value: float) -> float:
    return 1e-9 * (1 + abs(value))


class _CutProgram(LinearDecider):
    """Decides period t with the cuts of `periods[t]`, which may grow between calls."""

    def __init__(
        self, form: Form, cuts: list[list[Floats]], periods: Sequence[int], solver: Any
    ) -> None:
        super().__init__(form)
        self._cuts, self._periods, self._solver = cuts, periods, solver
        self._planners: dict[int, LinearPlanner] = {}
        self._cuts_added: dict[int, int] = {}

    def planner_of(self, period: int) -> LinearPlanner:
        form, period = self.form, self._periods[period]
        if period not in self._planners:
            self._planners[period] = LinearPlanner(form, solver=self._solver)
            self._cuts_added[period] = 0
            resolver = self._planners[period].resolver
            self._future = resolver.add_columns("the value of the future", 1)
            resolver.set_costs(self._future, np.array([form.discount]))
        resolver, added = self._planners[period].resolver, self._cuts_added[period]
        if self._cuts[period] and not added:
            resolver.set_bounds(self._future, np.array([-np.inf]), np.array([np.inf]))
        for cut in self._cuts[period][added:]:
            columns = [*self._future, *form.stage.after]
            resolver.add_row("a cut", columns, [1, *-cut[1:]], -np.inf, cut[0])
        self._cuts_added[period] = len(self._cuts[period])
        return self._planners[period]

    def planner(self, period: int, state: Floats, row: Floats) -> LinearPlanner:
        planner = self.planner_of(period)
        planner.load(state, row)
        return planner

    def post_within(self, period: int, state: Floats, reach: Floats) -> Floats:
        """The best post-decision state of the loaded stage that is not much beyond `state`."""
        planner, after = self.planner_of(period), self.form.stage.after
        lower, upper = planner.bounds(after)
        far = np.abs(state).sum() + reach + reach.sum()
        planner.resolver.set_bounds(after, np.maximum(lower, -far), np.minimum(upper, far))
        try:
            return planner.step(planner.solve(period)).post
        finally:
            planner.resolver.set_bounds(after, lower, upper)
