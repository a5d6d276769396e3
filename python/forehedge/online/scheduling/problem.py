"""The makespan on identical machines."""

from __future__ import annotations

import heapq
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from forehedge._core.online import Game, least_makespan
from forehedge.arguments import whole_number
from forehedge.online.amounts import Floats
from forehedge.online.distributions import Distribution
from forehedge.online.native import Draw
from forehedge.online.noise import Noise
from forehedge.online.referee import Played, Referee
from forehedge.online.scheduling.jobs import Jobs
from forehedge.online.scheduling.rules import Rule
from forehedge.online.scheduling.session import Idle
from forehedge.protocol import Policy, Trials

if TYPE_CHECKING:
    from forehedge._core.runtime import Tally


@dataclass(frozen=True)
class Optimum:
    """The least makespan lies from `lower` to `upper`, which `machines` (by job) achieves."""

    lower: float
    upper: float
    machines: dict[Hashable, int]

    @property
    def is_exact(self) -> bool:
        return self.lower >= self.upper

    def __repr__(self) -> str:
        value = f"{self.upper:.8g}" if self.is_exact else f"{self.lower:.8g} to {self.upper:.8g}"
        return f"Optimum({value})"


class Makespan(Jobs):
    _rule_kind, _columns = Rule, ("job", "machine", "start", "end")
    search: int

    def _build(self, hindsight: bool) -> Game:
        return Game.scheduling(self._source, self.setting.machines, self.search, self._predicted())

    def _trial_measures(self, hindsight: bool) -> list[str]:
        return super()._trial_measures(hindsight) + ["exact"] * (hindsight and self.search > 0)

    def _is_bound(self, trial_measures: dict[str, Floats]) -> bool:
        return self.search == 0 or not trial_measures["exact"].all()

    def _error(self, sizes: Floats, predictions: Floats) -> float | None:
        if not np.array_equal(sizes > 0, predictions > 0):
            return None
        with np.errstate(all="ignore"):
            ratios = sizes[sizes > 0] / predictions[sizes > 0]
            spread = float(ratios.max() / ratios.min()) if ratios.size else 1.0
        return spread - 1 if np.isfinite(spread) else None

    def _instance(self, draw: Draw) -> Problem:
        return Problem(
            draw["sizes"], self.setting.machines, self._drawn_prediction(draw), search=self.search
        )

    def _play(self, policy: Policy, draw: Draw, seed: int) -> Played:
        knows_sizes = isinstance(policy, Rule) and policy.sees_the_future
        setting = self._drawn_setting(
            draw, draw["sizes"] if knows_sizes else self._drawn_prediction(draw)
        )
        referee = Referee(policy, setting, seed)
        waiting = dict(zip(setting.jobs, draw["sizes"].tolist(), strict=True))
        idle = [(0.0, machine) for machine in range(setting.machines)]
        steps: list[tuple[Any, ...]] = []
        while waiting:
            time, machine = heapq.heappop(idle)
            job = referee.offer(Idle(machine, time))
            if job is None and idle:
                continue
            if job is None:
                referee.refuse(job, f"that stops the last machine, with {len(waiting)} jobs to do")
            if not isinstance(job, Hashable) or job not in waiting:
                referee.refuse(job, "answer a job that has not started, or None")
            steps.append((job, machine, time, time + waiting.pop(job)))
            heapq.heappush(idle, (steps[-1][3], machine))
        return Played(steps, max(step[3] for step in steps))


class Problem(Makespan):
    """Jobs to run on identical machines, so that the last ends early.

    Parameters
    ----------
    sizes
        Each job's true size, in order of arrival: a list, a dict by name, or a pandas series.
    machines
        Their number.
    prediction
        Each job's predicted size.
    order
        Whether each trial takes the jobs as given, or shuffles them.
    noise
        Disturbs the prediction in each trial, in units of the mean size. With no prediction it
        disturbs the true sizes.
    search
        The most steps of the search for the optimum, which is tried for up to 64 jobs. If it does
        not finish, hindsight is a lower bound, and the report says so.
    """

    def __init__(
        self,
        sizes: Any,
        machines: int,
        prediction: Any = None,
        *,
        order: Literal["random", "given"] = "given",
        noise: Noise | float | None = None,
        search: int = 2_000_000,
    ) -> None:
        self.sizes = self._give(sizes, machines, prediction, order, noise)
        self.order, self.search = order, whole_number("search", search)

    def __repr__(self) -> str:
        jobs, machines = len(self.sizes), self.setting.machines
        return f"Makespan of {jobs:,} jobs on {machines:,} machines in {self.order} order"

    def optimum(self) -> Optimum:
        """The best schedule found, and a proven lower bound."""
        lower, upper, machines = least_makespan(self.sizes, self.setting.machines, self.search)
        return Optimum(lower, upper, dict(zip(self.setting.jobs, machines, strict=True)))


class Random(Makespan):
    """A family: each trial draws its jobs' sizes from `sizes`, by default exponential of mean 1.

    `noise` and `search` are as in `Problem`. The search takes far longer than the rules do;
    `search=0` uses the lower bound alone.
    """

    def __init__(
        self,
        jobs: int,
        machines: int,
        sizes: Distribution | None = None,
        *,
        noise: Noise | float | None = None,
        search: int = 200_000,
    ) -> None:
        self._draw(jobs, machines, sizes, noise)
        self.search = whole_number("search", search)

    def __repr__(self) -> str:
        jobs, machines = len(self.setting.labels), self.setting.machines
        return f"Makespan of {jobs:,} random jobs on {machines:,} machines"

    def run_into(self, tally: Tally, policies: Sequence[Policy], trials: Trials) -> bool:
        # With a search, any trial may turn hindsight into a bound, which only `run` reports.
        return not (self.search and trials.hindsight) and super().run_into(tally, policies, trials)
