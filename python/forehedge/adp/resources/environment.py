"""A staged model as a Gymnasium environment."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from forehedge.adp.gym_base import Environment, Observation, vectors
from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.adp.resources.episodes import Episode, observed
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.linear_planner import LinearPlanner
from forehedge.arguments import float_vector
from forehedge.errors import InputError


class StagedEnvironment(Environment):
    def __init__(self, form: Form) -> None:
        self._form, self._episode = form, Episode.of_trial(form, 0, 0)
        self._episode.period = form.horizon.periods
        self.decisions = list(form.decisions.names)
        columns, count = form.stage.decisions, len(self.decisions)
        numbers, far = form.series.full(form.series.means), 2 * form.sizes[0].max()
        low = numbers[:, form.stage.lower[columns]].min(axis=0).clip(-far, far)
        high = numbers[:, form.stage.upper[columns]].max(axis=0).clip(low, far)
        self.action_space = Box(low, high, dtype=np.float64)
        self.observation_space = vectors(len(self._observation()[0]))

        # The nearest feasible plan: an amount is what was asked, plus an excess, less a shortfall.
        self._planner = LinearPlanner(form)
        resolver = self._planner.resolver
        self._asked, errors = (
            resolver.add_columns("asked", count),
            resolver.add_columns("off", 2 * count),
        )
        resolver.set_bounds(errors, np.zeros(2 * count), np.full(2 * count, np.inf))
        resolver.set_costs(errors, -np.ones(2 * count))
        for members in zip(columns, self._asked, *errors.reshape(2, -1), strict=True):
            resolver.add_row("the action", members, [1, -1, -1, 1], 0, 0)

    def begin(self, batch: Batch) -> Observation:
        self._episode = Episode.of_trial(self._form, batch.seed, batch.first)
        self._planner.resolver.forget_basis()
        return self._observation()

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        episode, planner, asked = self._episode, self._planner, float_vector("the action", action)
        if episode.is_over:
            raise InputError("no episode is under way; call reset()")
        if len(asked) != len(self.decisions) or not (np.abs(asked) < 1e15).all():
            raise InputError(f"an action is {len(self.decisions)} finite amounts, one a decision")
        period, state, row = episode.moment
        planner.load(state, row)
        own = np.arange(len(self._form.stage.rewards), dtype=np.int32)
        planner.resolver.set_costs(own, np.zeros(len(own)))
        planner.resolver.set_bounds(self._asked, asked, asked)
        step = planner.step(planner.solve(period, whole=True))
        episode.advance(step)
        vector, info = self._observation()
        return vector, step.reward, episode.is_over, False, info | {"taken": step.amounts}

    def _observation(self) -> Observation:
        episode = self._episode
        nothing = episode.period, episode.state, np.zeros(len(self._form.series))
        state = observed(self._form, *(nothing if episode.is_over else episode.moment))
        parts = [*state.stock.values(), *state.demand.values(), *state.parameters.values()]
        return np.array([state.period, *parts], np.float64), {"state": state}
