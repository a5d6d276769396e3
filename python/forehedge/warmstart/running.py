"""Running HiGHS off the main thread, so that Ctrl-C is heard, and within limits of time."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from forehedge.lp import Options, Outcome, Program, run_highs
from forehedge.lp.background import finishes, workers
from forehedge.warmstart.features import Floats

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_GRACE_SECONDS = 0.05


@dataclass(frozen=True)
class Solver:
    """HiGHS with the user's options, on one thread, until a deadline or a signal to stop."""

    options: Options
    stop: threading.Event
    deadline: float = math.inf
    """By `time.monotonic`."""
    cpu_deadline: float = math.inf
    """By `time.thread_time`."""

    def within(self, seconds: float, cpu_seconds: float = math.inf) -> "Solver":
        return replace(
            self,
            deadline=min(self.deadline, time.monotonic() + seconds),
            cpu_deadline=min(self.cpu_deadline, time.thread_time() + cpu_seconds),
        )

    def first_half(self) -> "Solver":
        return self.within(self.seconds_left / 2)

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    @property
    def expired(self) -> bool:
        return self.stop.is_set() or not self.seconds_left or time.thread_time() > self.cpu_deadline

    def relax(self, program: Program) -> Outcome:
        """Solve the relaxation, leaving half of the time for an answer without it."""
        return self.first_half().run(program.relaxed())

    def run(
        self,
        program: Program,
        settings: Options | None = None,
        start: Floats | None = None,
        on_point: Callable[[Floats], None] | None = None,
    ) -> Outcome:
        if self.expired:
            return Outcome("stopped")
        options = {
            "threads": 1,
            **self.options,
            **(settings or {}),
            "time_limit": self.seconds_left,
        }
        return run_highs(program, options, start, lambda: self.expired, on_point)


@contextmanager
def in_threads(
    work: Callable[[Item, Solver], Answer], items: Sequence[Item], options: Options, threads: int
) -> Iterator[Iterator[Answer]]:
    """The answers, in order. Leaving the block stops the work that remains."""
    with workers(threads) as (pool, stop):
        futures = [pool.submit(work, item, Solver(options, stop)) for item in items]
        yield (future.result() for future in futures if finishes(future))


def in_thread(
    work: Callable[[Solver], Answer], options: Options, deadline: float = math.inf
) -> Answer | None:
    """The answer, or None if HiGHS overruns `deadline`, as it can by seconds on a large model."""
    with workers(1) as (pool, stop):
        future = pool.submit(work, Solver(options, stop, deadline))
        return future.result() if finishes(future, deadline + _GRACE_SECONDS) else None
