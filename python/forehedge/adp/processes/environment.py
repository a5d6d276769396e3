"""A process as a Gymnasium environment."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from forehedge.adp.gym_base import Environment, Observation, vectors
from forehedge.adp.processes.exact import list_layers
from forehedge.adp.processes.playing import Nature, Situation
from forehedge.adp.processes.process import Process
from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.arguments import float_vector, whole_number
from forehedge.errors import InputError
from forehedge.labels import Labels


class ProcessEnvironment(Environment):
    def __init__(
        self,
        process: Process,
        actions: Sequence[Any] | None,
        features: Callable[[Any], Sequence[float]] | None,
    ) -> None:
        if process.sample is not None and (actions is None or features is None):
            raise InputError("a process that samples its outcomes needs actions= and features=")
        self._process = process
        layers = list_layers(process) if actions is None or features is None else []
        reached = [(period, state) for period, it in enumerate(layers) for state in it.states]
        states = Labels(list(dict.fromkeys(state for _, state in reached)), "state")
        self._features = features or (lambda state: [states.position(state)])
        if actions is None:
            actions = list(
                dict.fromkeys(it for at in reached for it in process.choices(*at).actions)
            )
        self._labels = Labels(list(actions), "action")
        self.actions = list(actions)
        self.action_space = Discrete(len(self.actions))
        self.observation_space = vectors(len(self.begin(Batch.of(0, range(1)))[0]))
        self._steps_left = 0

    def begin(self, batch: Batch) -> Observation:
        self._nature, self._steps_left = Nature(self._process, batch), self._process.path_length
        return self._arrive(0, self._nature.first())

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        process, (period, state, allowed) = self._process, self._situation
        if not self._steps_left or not allowed:
            raise InputError("no episode is under way; call reset()")
        position = whole_number("the action", np.asarray(action)[()], 0, len(self.actions) - 1)
        asked, (_, rewards, posts) = self.actions[position], process.choices(period, state)
        choice = allowed.index(asked) if asked in allowed else 0
        self._steps_left -= 1
        following = process.next_period(period)
        if following is not None:
            period, state = following, self._nature.following(following, posts[choice])
        vector, info = self._arrive(period, state)
        has_ended = following is None or not self._situation.actions
        is_cut = not has_ended and not self._steps_left
        return vector, rewards.item(choice), has_ended, is_cut, info | {"taken": allowed[choice]}

    def _arrive(self, period: int, state: Hashable) -> Observation:
        allowed = tuple(self._process.choices(period, state).actions)
        self._situation = Situation(period, state, allowed)
        mask = np.zeros(len(self.actions), np.int8)
        mask[self._labels.positions(allowed)] = 1
        vector = np.concatenate([[period], float_vector("features", self._features(state))])
        return vector, {"state": self._situation, "action_mask": mask}
