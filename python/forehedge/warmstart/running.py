"""Running HiGHS off the main thread, so that Ctrl-C is heard, and within limits of time."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from forehedge.lp import Options, Outcome, Program, run_highs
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
    with _workers(options, threads, math.inf) as (pool, solver):
        futures = [pool.submit(work, item, solver) for item in items]
        yield (future.result() for future in futures if _finishes(future, math.inf))


def in_thread(
    work: Callable[[Solver], Answer], options: Options, deadline: float = math.inf
) -> Answer | None:
    """The answer, or None if HiGHS overruns `deadline`, as it can by seconds on a large model."""
    with _workers(options, 1, deadline) as (pool, solver):
        future = pool.submit(work, solver)
        return future.result() if _finishes(future, deadline + _GRACE_SECONDS) else None


@contextmanager
def _workers(
    options: Options, threads: int, deadline: float
) -> Iterator[tuple[ThreadPoolExecutor, Solver]]:
    """HiGHS keeps its own workers by calling thread, so ours never clash with the user's."""
    solver = Solver(options, threading.Event(), deadline)
    pool = ThreadPoolExecutor(threads, "forehedge-warmstart")
    try:
        yield pool, solver
    finally:
        solver.stop.set()
        # HiGHS can take seconds to notice. It holds only copies, so nobody need wait for it.
        pool.shutdown(wait=False, cancel_futures=True)


def _finishes(future: Future[Answer], deadline: float) -> bool:
    # A wait without a timeout is deaf to Ctrl-C on Windows.
    while not wait([future], timeout=0.02).done:
        if time.monotonic() > deadline:
            return False
    return True
