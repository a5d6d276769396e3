"""The rules. None uses chance."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

from forehedge._core.online import DispatchSession
from forehedge.arguments import real_number
from forehedge.errors import InputError
from forehedge.online.dispatch.learning import learned_values, past_problems, suitable_interval
from forehedge.online.dispatch.session import Session
from forehedge.online.dispatch.setting import Setting, positive
from forehedge.online.dispatch.values import Values
from forehedge.online.policies import BuiltinRule
from forehedge.protocol import Remarks

if TYPE_CHECKING:
    from forehedge.online.dispatch.problem import Problem


class Rule(BuiltinRule):
    def start(self, setting: Setting, seed: int | None = None) -> Session:
        """Begin a live session."""
        if not isinstance(setting, Setting):
            raise InputError(f"start needs a dispatch.Setting, not {setting!r:.40}")
        return Session(DispatchSession(self._spec(setting), setting._terms()), setting)

    def _spec(self, setting: Setting) -> str:
        """The rule as the core reads it, in JSON."""
        raise NotImplementedError

    def _remarks(self, problem: Problem) -> Remarks:
        interval = getattr(self, "interval", None)
        if interval is not None and interval > problem._typical_patience:
            return Remarks(
                notes=(f"its interval of {interval:g} outlasts most requests' patience",)
            )
        return Remarks()


@dataclass(frozen=True)
class Nearest(Rule):
    """Give each arrival its nearest waiting partner, at once.

    With an `interval` it waits for each multiple of that, and then gives each request, from the
    oldest on, its nearest free worker.
    """

    interval: Any = None

    def __post_init__(self) -> None:
        if self.interval is not None:
            vars(self)["interval"] = positive("interval", self.interval)

    def _spec(self, setting: Setting) -> str:
        return json.dumps({"nearest": {"interval": self.interval}})


@dataclass(frozen=True)
class Greedy(Rule):
    """Give each arrival the waiting partner of greatest revenue, and of those the nearest."""

    def _spec(self, setting: Setting) -> str:
        return '"greedy"'


@dataclass(frozen=True)
class Batched(Rule):
    """At each multiple of `interval`, match for the greatest revenue, then the least distance."""

    interval: Any = 10.0

    def __post_init__(self) -> None:
        vars(self)["interval"] = positive("interval", self.interval)

    def _spec(self, setting: Setting) -> str:
        return json.dumps({"batched": {"interval": self.interval}})


@dataclass(frozen=True)
class Lookahead(Rule):
    """`Batched`, counting also the value of where and when each job leaves its worker.

    Make one with `Lookahead.learn(past)`. It has no proven guarantee.

    Parameters
    ----------
    values
        What a free worker will still earn, by place and time.
    interval
        By default, the one that the values were learned with.
    trust
        Multiplies the values.
    hedge
        Limits the harm of wrong values in two ways. It makes as many matches as can be made, so
        values only choose which. And it runs imaginary fleets with and without the values on the
        requests so far, and acts as `Batched` unless the one with them has earned more.
    anticipate
        Lets workers who are about to be free count in each batch, so that a request is left for
        one who will end up beside it.
    """

    values: Values
    interval: Any = None
    _: KW_ONLY
    trust: float = 1.0
    hedge: bool = True
    anticipate: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.values, Values):
            raise InputError(
                f"Lookahead needs Values, not {self.values!r:.40}; "
                "use Lookahead.learn(past), or Values.constant(value, horizon)"
            )
        interval = self.values.interval if self.interval is None else self.interval
        vars(self)["interval"] = positive(
            "interval", Batched.interval if interval is None else interval
        )
        vars(self)["trust"] = real_number("trust", self.trust, 0, 1e6)

    @classmethod
    def learn(
        cls,
        past: Problem | Iterable[Problem],
        interval: Any = None,
        *,
        cell: float | None = None,
        step: Any = None,
        period: Any = None,
        horizon: Any = None,
        replays: int = 12,
        seed: int = 0,
    ) -> Self:
        """Learn the values by replaying past logs, with the workers that each has.

        Parameters
        ----------
        interval
            By default a sixth of the typical patience, and at most 10.
        cell, step
            The side of the table's squares and the length of its slices of time. By default they
            suit the number of requests.
        period
            The time after which demand repeats. For timestamps it is a day. For plain numbers
            there is none by default, so each log must count time from the same origin.
        horizon
            Revenue that is this far off counts 1/e. By default it suits the length of a job.
        seed
            Sets the starts of a random fleet.
        """
        problems = past_problems(past)
        interval = (
            suitable_interval(problems) if interval is None else positive("interval", interval)
        )
        empty = Values._empty(problems, interval, cell, step, period, horizon)
        start = cls(empty, interval)._fields() | {"is_guarded": False}
        return cls(learned_values(problems, empty, json.dumps(start), replays, seed))

    def _spec(self, setting: Setting) -> str:
        self.values._check_units(setting)
        return json.dumps({"lookahead": self._fields()})

    def _fields(self) -> dict[str, Any]:
        return {
            "interval": self.interval,
            "trust": self.trust,
            "values": self.values._for_core(),
            "never_refuses": bool(self.hedge),
            "is_guarded": bool(self.hedge),
            "anticipates": bool(self.anticipate),
        }

    def _remarks(self, problem: Problem) -> Remarks:
        notes = super()._remarks(problem).notes
        if not self.values._covers(problem._requests.fields.time):
            notes += ("most requests come outside its values' times; learn them with a period",)
        return Remarks(oracle=problem._fingerprint in self.values.sources, notes=notes)
