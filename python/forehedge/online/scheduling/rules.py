"""The rules. Equal jobs keep their order, and of equally loaded machines the first is used."""

import json
import math
from dataclasses import dataclass
from typing import Any

from forehedge._core import online as core
from forehedge.arguments import real_number, seed_or_fresh, whole_number
from forehedge.errors import InputError
from forehedge.online.native import NativeRule
from forehedge.online.scheduling.session import RoundRobinSession, Session, Setting
from forehedge.protocol import Guarantee


class Rule(NativeRule):
    """A rule for the makespan.

    The error in its guarantee is max(size/prediction) · max(prediction/size) − 1.
    """

    _setting_kind = Setting

    def start(self, setting: Setting, seed: int | None = None) -> Session:
        """Begin a live session."""
        self._check_start(setting)
        if self.sees_the_future and setting.prediction is None:
            raise InputError("LongestFirst needs the true sizes as its setting's prediction")
        seed = seed_or_fresh(seed)
        start = {"rule": self._spec(setting), "machines": setting.machines, "seed": seed}
        return Session(json.dumps(start | {"prediction": _predictions(setting)}), seed, setting)


def _predictions(setting: Setting) -> list[float]:
    return (
        [0.0] * len(setting.labels) if setting.prediction is None else setting.prediction.tolist()
    )


def _any_order(setting: Setting) -> float:
    return 2 - 1 / setting.machines


def _longest_first(setting: Setting) -> float:
    return (4 - 1 / setting.machines) / 3


@dataclass(frozen=True)
class List(Rule):
    """Start the jobs in their order of arrival. At most 2 − 1/machines times hindsight."""

    def _spec(self, setting: Setting) -> Any:
        return "list"

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        return Guarantee(_any_order(setting), _any_order(setting))


@dataclass(frozen=True)
class LongestFirst(Rule):
    """Start the jobs by decreasing true size. At most 4/3 − 1/(3 · machines) times hindsight.

    It knows the sizes, so reports mark it as an oracle. It is not the optimum.
    """

    sees_the_future = True

    def _spec(self, setting: Setting) -> Any:
        return "longest_first"

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        return Guarantee(_longest_first(setting), _longest_first(setting))


@dataclass(frozen=True)
class Hedged(Rule):
    """With probability `trust` act as `Dispatch`, and else start the jobs in random order.

    Its mean cost is linear in `trust`, so 0 or 1 is always best: it shows that mixing buys nothing.
    """

    uses_prediction = is_random = True

    trust: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "trust", real_number("trust", self.trust, 0, 1))

    def _spec(self, setting: Setting) -> Any:
        return {"dispatch": {"trust": self.trust}}

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        mixed = self.trust * _longest_first(setting) + (1 - self.trust) * _any_order(setting)
        return Guarantee(_any_order(setting), mixed)


@dataclass(frozen=True)
class Dispatch(Rule):
    """Whenever a machine really falls idle, start the job that is predicted longest.

    It is as good as `LongestFirst` with exact predictions, and as safe as `List` with any.
    """

    uses_prediction = True

    def _spec(self, setting: Setting) -> Any:
        return {"dispatch": {"trust": 1.0}}

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        return Guarantee(_any_order(setting), _longest_first(setting))


@dataclass(frozen=True)
class Static(Rule):
    """Fix every job's machine in advance, longest first by the predictions.

    Nothing corrects a wrong prediction, so it can take `machines` times as long as hindsight.
    """

    uses_prediction = True

    def _spec(self, setting: Setting) -> Any:
        return "static"

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        return Guarantee(float(setting.machines), _longest_first(setting))

    def _at_error(
        self, bounds: Guarantee, setting: Setting, error: float, optimum: float | None
    ) -> float:
        return min(bounds.robustness, (1 + error) * bounds.consistency)


@dataclass(frozen=True)
class Planned(Rule):
    """As `Dispatch`, in the order in which jobs start in an optimal schedule for the predictions.

    It is optimal with exact predictions, and as safe as `List` with any. Finding that schedule is
    NP-hard: it suits up to about 30 jobs, and raises `LimitError` after `search` steps.
    """

    uses_prediction = True

    search: int = 100_000_000

    def __post_init__(self) -> None:
        object.__setattr__(self, "search", whole_number("search", self.search, 1))

    def _spec(self, setting: Setting) -> Any:
        return {"planned": {"search": self.search}}

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        return Guarantee(_any_order(setting), 1.0)


@dataclass(frozen=True)
class RoundRobin(NativeRule):
    """For `Completion`: the job predicted shortest gets the share `trust`, and all share the rest.

    With no trust it is plain round robin, which needs no prediction. Purohit, Svitkina and Kumar:
    λ = trust. The error in its guarantee is the total over the jobs, in units of the shortest
    job's size.
    """

    _setting_kind = Setting

    trust: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "trust", real_number("trust", self.trust, 0, 1))

    def start(self, setting: Setting, seed: int | None = None) -> RoundRobinSession:
        """Begin a live session."""
        self._check_start(setting)
        if setting.machines != 1:
            raise InputError(f"RoundRobin runs on one machine, not {setting.machines}")
        engine = core.RoundRobinSession(self.trust, _predictions(setting))
        return RoundRobinSession(engine, seed_or_fresh(seed), setting.labels)

    def _needs_prediction(self) -> bool:
        return self.trust > 0

    def _spec(self, setting: Setting) -> Any:
        return self.trust

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        jobs = max(1, len(setting.labels))
        if self.trust == 0:
            return Guarantee(2 * jobs / (jobs + 1), 2 * jobs / (jobs + 1))
        robustness = 2 / (1 - self.trust) if self.trust < 1 else math.inf
        return Guarantee(robustness, min(robustness, (1 + self.trust) / (2 * self.trust)))

    def _at_error(
        self, bounds: Guarantee, setting: Setting, error: float, optimum: float | None
    ) -> float:
        if error == 0 or self.trust == 0:
            return bounds.consistency
        return min(bounds.robustness, (1 + 2 * error / max(1, len(setting.labels))) / self.trust)
