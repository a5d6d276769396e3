"""Running a long simulation in batches, so that memory stays flat and progress can be shown."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from forehedge._core.runtime import thread_count
from forehedge.protocol import Outcomes, Policy, Problem, Trials

_SECONDS_A_BATCH = 0.25
_GROWTH = 32
# Values in one batch, over all policies: small enough to stay in cache until they are summed.
MOST_VALUES = 1 << 16
_MOST_TALLIED = 1 << 28


def local_batches(
    problem: Problem,
    policies: Sequence[Policy],
    trials: Trials,
    unit: int,
    shortcut: Callable[[Trials], bool],
) -> Iterator[Outcomes]:
    """The outcomes in order, but for the batches that `shortcut` takes care of.

    A batch is a multiple of `unit` trials for each thread.
    """
    least = unit * thread_count(trials.threads)
    waiting, size = trials.numbers, least
    while waiting:
        started = time.perf_counter()
        most = _MOST_TALLIED
        if not shortcut(replace(trials, numbers=waiting[:size])):
            most = max(1, MOST_VALUES // len(policies) // least) * least
            size = min(size, most)
            yield problem.run(policies, replace(trials, numbers=waiting[:size]))
        waiting = waiting[size:]
        growth = min(_GROWTH, _SECONDS_A_BATCH / max(time.perf_counter() - started, 1e-6))
        size = max(1, min(int(size * growth), most) // least) * least
