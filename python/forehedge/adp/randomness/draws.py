"""Where quantities get their uniform draws from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from forehedge._core import adp as core

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Chances = Callable[[], Floats | None]
"""For one period, the widths of the ranges of uniforms that give one outcome each, if known."""


class Batch(NamedTuple):
    """The trials `first, first + step, …` of an experiment. Training has paths of its own."""

    seed: int
    first: int
    step: int
    size: int
    is_training: bool

    @classmethod
    def of(cls, seed: int, trials: range, is_training: bool = False) -> Batch:
        return cls(seed, trials.start, trials.step, len(trials), is_training)

    def only(self, index: int) -> Batch:
        return self._replace(first=self.first + index * self.step, size=1)


@dataclass(frozen=True)
class Horizon:
    """How many periods a model has, and after how many its seasons repeat."""

    periods: int
    cycle: int = 1

    def steady(self, period: int) -> int:
        """The period of the same season that is farthest from both ends of the horizon."""
        first = (self.periods - self.cycle) // 2
        return first + (period - first) % self.cycle


class Draws:
    """One sampling of a model: `size` paths of the given `periods`.

    Each call of `uniforms` gives the next independent series. Whatever several quantities share is
    kept in `shared`, by its source.
    """

    def __init__(self, horizon: Horizon, batch: Batch, periods: Integers | None = None) -> None:
        self.horizon, self.batch, self.size = horizon, batch, batch.size
        self.periods = np.arange(horizon.periods) if periods is None else periods
        self.shared: dict[object, object] = {}
        self.varies_starts = batch.is_training
        self._used = 0

    def uniforms(self, chances: Chances | None = None) -> Floats:
        """Uniform on [0, 1), by path and period."""
        self._used += 1
        return core.uniforms(self.batch, self._used, len(self.periods)).reshape(self.size, -1)

    def generators(self) -> list[np.random.Generator]:
        """One for each path."""
        self._used += 1
        seeds = core.path_seed(self.batch, self._used)
        return [np.random.Generator(np.random.PCG64(seed)) for seed in seeds]


class EvenDraws(Draws):
    """A Latin hypercube: in each series and period, the paths cover [0, 1) evenly."""

    def __init__(self, horizon: Horizon, batch: Batch, periods: Integers | None = None) -> None:
        super().__init__(horizon, batch, periods)
        self.varies_starts = False

    def uniforms(self, chances: Chances | None = None) -> Floats:
        strata = super().uniforms().argsort(axis=0)
        return np.minimum((strata + super().uniforms()) / self.size, np.nextafter(1, 0))
