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

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    @property
    def expired(self) -> bool:
        return self.stop.is_set() or not self.seconds_left or time.thread_time() > self.cpu_deadline

    def relax(self, program: Program) -> Outcome:
        """Solve the relaxation, leaving half of the time for an answer without it."""
        return self.within(self.seconds_left / 2).run(program.relaxed())

    def run(
        self,
        program: Program,
        settings: Options | None = None,
        start: Floats | None = None,
        patience: float = math.inf,
    ) -> Outcome:
        """Solve, but give up if `patience` seconds bring no feasible point."""
        if self.expired:
            return Outcome("stopped")
        give_up = time.monotonic() + patience

        def should_stop(feasible: bool) -> bool:
            return self.expired or (not feasible and time.monotonic() > give_up)

        options = {"threads": 1, **self.options, **(settings or {})}
        return run_highs(program, options | {"time_limit": self.seconds_left}, start, should_stop)


@contextmanager
def in_threads(
    work: Callable[[Item, Solver], Answer], items: Sequence[Item], options: Options, threads: int
) -> Iterator[Iterator[Answer]]:
    """The answers, in order. Leaving the block stops the work that remains.

    HiGHS keeps its pool of workers by calling thread, so ours never clash with the user's own.
    """
    solver = Solver(options, threading.Event())
    pool = ThreadPoolExecutor(threads, "forehedge-warmstart")
    try:
        futures = [pool.submit(work, item, solver) for item in items]
        yield map(_awaited, futures)
    finally:
        solver.stop.set()
        # HiGHS can take seconds to notice. It holds only copies, so nobody need wait for it.
        pool.shutdown(wait=False, cancel_futures=True)


def in_thread(work: Callable[[Solver], Answer], options: Options) -> Answer:
    with in_threads(lambda _, solver: work(solver), [None], options, 1) as answers:
        return next(answers)


def _awaited(future: Future[Answer]) -> Answer:
    # A wait without a timeout is deaf to Ctrl-C on Windows.
    while not wait([future], timeout=0.05).done:
        pass
    return future.result()
