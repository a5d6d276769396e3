"""The sum of completion times on one machine that can share its time."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from forehedge._core.online import Game
from forehedge.errors import InputError
from forehedge.online.amounts import Floats, amounts_for
from forehedge.online.distributions import Distribution
from forehedge.online.native import Draw
from forehedge.online.noise import Noise
from forehedge.online.referee import Played, Referee
from forehedge.online.scheduling.jobs import Jobs
from forehedge.online.scheduling.rules import RoundRobin
from forehedge.protocol import Policy


class Sharing(Jobs):
    _rule_kind, _columns = RoundRobin, ("job", "end")

    def _build(self, hindsight: bool) -> Game:
        return Game.scheduling(self._source, None, 0, self._predicted())

    def _error(self, sizes: Floats, predictions: Floats) -> float | None:
        total, shortest = math.fsum(np.abs(sizes - predictions)), float(sizes.min())
        if total == 0:
            return 0.0
        return total / shortest if shortest > total * 1e-300 else None

    def _instance(self, draw: Draw) -> Completion:
        return Completion(draw["sizes"], self._drawn_prediction(draw))

    def _play(self, policy: Policy, draw: Draw, seed: int) -> Played:
        setting = self._drawn_setting(draw, self._drawn_prediction(draw))
        referee = Referee(policy, setting, seed)
        left, is_finished = draw["sizes"].copy(), np.zeros(len(setting.jobs), bool)
        steps: list[tuple[Any, ...]] = []
        now, finished = 0.0, None
        while not is_finished.all():
            answer = referee.offer(finished)
            if not isinstance(answer, Mapping):
                referee.refuse(answer, "answer a dict of rates by job")
            try:
                rates = amounts_for("rates", answer, setting.labels, missing=0.0)
            except InputError as cause:
                referee.refuse(answer, str(cause))
            if not 0 < rates.sum() <= 1 + 1e-9 or rates[is_finished].any():
                referee.refuse(
                    answer, "rates are for unfinished jobs, and total above 0 and at most 1"
                )
            with np.errstate(all="ignore"):
                waits = np.where(is_finished, np.inf, np.where(left > 0, left / rates, 0))
            job = int(waits.argmin())
            now, left = now + float(waits[job]), left - waits[job] * rates
            is_finished[job], finished = True, setting.jobs[job]
            steps.append((finished, now))
        return Played(steps, math.fsum(end for _, end in steps))


class Completion(Sharing):
    """Jobs that are all waiting at time 0, and whose sizes show only when they finish.

    Hindsight runs the shortest first. The arguments are as in `Problem`.
    """

    def __init__(
        self, sizes: Any, prediction: Any = None, *, noise: Noise | float | None = None
    ) -> None:
        self.sizes = self._give(sizes, 1, prediction, "given", noise)

    def __repr__(self) -> str:
        return f"Total completion time of {len(self.sizes):,} jobs"

    def optimum(self) -> float:
        """The least sum of completion times."""
        return math.fsum(np.sort(self.sizes).cumsum())


class RandomCompletion(Sharing):
    """A family: each trial draws its jobs' sizes from `sizes`, by default exponential of mean 1."""

    def __init__(
        self, jobs: int, sizes: Distribution | None = None, *, noise: Noise | float | None = None
    ) -> None:
        self._draw(jobs, 1, sizes, noise)

    def __repr__(self) -> str:
        return f"Total completion time of {len(self.setting.labels):,} random jobs"
