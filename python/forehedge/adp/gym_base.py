"""What the Gymnasium environments share. Importing this needs gymnasium."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np

from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.adp.randomness.ranges import MAX_SIZE
from forehedge.arguments import seed_or_fresh

Observation = tuple[Floats, dict[str, Any]]


class Environment(gymnasium.Env[Floats, Any]):
    """Numbers its episodes as the trials of a simulation."""

    _batch: Batch | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> Observation:
        if seed is not None or self._batch is None:
            seed = seed_or_fresh(seed)
            super().reset(seed=seed)
            self._batch = Batch.of(seed, range(1))
        else:
            self._batch = self._batch.only(1)
        return self.begin(self._batch)

    def begin(self, batch: Batch) -> Observation:
        raise NotImplementedError


def vectors(length: int) -> gymnasium.Space[Any]:
    return gymnasium.spaces.Box(-MAX_SIZE, MAX_SIZE, (length,), np.float64)
