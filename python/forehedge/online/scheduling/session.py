"""What is known before the first job starts, and the rules at work live."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from forehedge._core import online as core
from forehedge.arguments import whole_number
from forehedge.errors import InputError
from forehedge.labels import Labels
from forehedge.online.amounts import amount, amounts_for, named_amounts
from forehedge.online.live import Live
from forehedge.online.policies import answerable

MAX_MACHINES = 1 << 20


class Idle(NamedTuple):
    """What a makespan policy is offered: a machine, numbered from 0, that is idle from `time`."""

    machine: int
    time: float = 0.0


class Setting:
    """The machines, the jobs, and their predicted sizes.

    Parameters
    ----------
    machines
        Their number.
    jobs
        Their names in order of arrival, or their number. By default those of the prediction.
    prediction
        Each job's predicted size, as a list or a dict.
    """

    def __init__(
        self,
        machines: int = 1,
        jobs: int | Iterable[Hashable] | Labels | None = None,
        prediction: Any = None,
    ) -> None:
        self.machines = whole_number("machines", machines, 1, MAX_MACHINES)
        if jobs is None:
            jobs = 0 if prediction is None else named_amounts("prediction", prediction, "job")[1]
        self.labels = answerable(jobs if isinstance(jobs, Labels) else Labels(jobs, "job"))
        self.prediction = (
            None if prediction is None else amounts_for("prediction", prediction, self.labels)
        )

    @property
    def jobs(self) -> Sequence[Hashable]:
        """The names, in the order of `prediction`."""
        return self.labels.names

    def __repr__(self) -> str:
        return f"Setting({self.machines} machines, {len(self.labels)} jobs)"


class Session(Live[core.MakespanSession]):
    """A makespan rule at work."""

    _problem, _core_type, _noun = "makespan", core.MakespanSession, "job"

    def __init__(self, start: str, seed: int, setting: Setting) -> None:
        super().__init__(core.MakespanSession(start), seed, setting.labels)
        self.machines = setting.machines

    def __repr__(self) -> str:
        return f"Session({self.machines} machines, {len(self._labels)} jobs)"

    def offer(self, machine: int | Idle, /) -> Hashable | None:
        """This machine is idle: the job to start on it, or None if it has no more to do."""
        number = machine.machine if isinstance(machine, Idle) else machine
        with self._lock:
            job = self._core.offer(whole_number("machine", number, 0, self.machines - 1))
        return None if job is None else self._labels.names[job]

    def place(self, size: float) -> int:
        """For a stream of jobs of known size: the machine with the least load placed so far."""
        if len(self._labels):
            raise InputError("place is for a stream of jobs: start List on a setting without any")
        with self._lock:
            return self._core.place(amount("the size", size))

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"machines": self.machines}

    def _resume(self, state: dict[str, Any]) -> None:
        super()._resume(state)
        self.machines = state["machines"]


class RoundRobinSession(Live[core.RoundRobinSession]):
    """`RoundRobin` at work."""

    _problem, _core_type, _noun = "completion", core.RoundRobinSession, "job"

    def __repr__(self) -> str:
        return f"RoundRobinSession({len(self._labels)} jobs)"

    def offer(self, finished: Hashable | None = None, /) -> Mapping[Hashable, float]:
        """This job has finished, or None at the start: the rate of each job that should run."""
        job = None if finished is None else self._labels.position(finished)
        with self._lock:
            shares = self._core.offer(job)
            if job is not None:
                self._unfinished.pop(finished, None)
            if shares is None:
                return {}
            favourite, own, common = shares
            rates = dict.fromkeys(self._unfinished if common else (), common)
        rates[self._labels.names[favourite]] = own
        return rates

    @cached_property
    def _unfinished(self) -> dict[Hashable, None]:
        jobs = zip(self._labels.names, self._core.are_finished(), strict=True)
        return {name: None for name, is_finished in jobs if not is_finished}
