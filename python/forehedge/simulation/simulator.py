"""Running a series of simulations, here or on an executor, with one checkpoint for them all."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple, Self

from forehedge.arguments import seed_or_fresh, whole_number
from forehedge.progress import Progress
from forehedge.protocol import Outcomes, Trials
from forehedge.simulation.batches import local_batches
from forehedge.simulation.jobs import Job, instances_of
from forehedge.simulation.report import Report
from forehedge.simulation.totals import Totals

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from forehedge.simulation.checkpoints import Checkpoint
    from forehedge.simulation.remote import Remote

# Each holds its problem, and so this bounds the memory of a sweep.
_MOST_JOBS_UNDER_WAY = 32


class _Run(NamedTuple):
    job: Job
    totals: Totals
    trials: Trials
    """Those that are still to do."""
    remote_batches: Iterable[Outcomes] | None


class Simulator:
    """A context manager. On the way out it saves the checkpoint and cancels unfinished tasks."""

    def __init__(
        self,
        seed: int | None,
        threads: int | None,
        executor: Executor | None,
        checkpoint: str | os.PathLike[str] | None,
    ) -> None:
        if threads is not None or executor is not None:
            threads = whole_number("threads", 1 if threads is None else threads, 1)
        self._threads = threads
        self._exits = ExitStack()
        self._remote: Remote | None = None
        self._checkpoint: Checkpoint | None = None
        self.seed = seed_or_fresh(seed)
        if executor is not None:
            from forehedge.simulation import remote

            self._remote = self._exits.enter_context(remote.Remote(executor))
        if checkpoint is not None:
            from forehedge.simulation import checkpoints

            self._checkpoint = checkpoints.Checkpoint(checkpoint, self.seed, seed is not None)
            self._exits.callback(self._checkpoint.save)
            self.seed = self._checkpoint.seed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.close()

    def reports(self, jobs: Iterable[Job]) -> Iterator[Report]:
        """In order. An executor also gets the next jobs' trials, if one job would leave it idle."""
        under_way: deque[_Run] = deque()
        for job in jobs:
            under_way.append(self._begin(job))
            while under_way and not (
                self._remote and self._remote.has_room() and len(under_way) < _MOST_JOBS_UNDER_WAY
            ):
                yield self._finish(under_way.popleft())
        while under_way:
            yield self._finish(under_way.popleft())

    def report(self, job: Job) -> Report:
        return self._finish(self._begin(job))

    def _begin(self, job: Job) -> _Run:
        totals = (
            Totals(job.count * job.keep)
            if self._checkpoint is None
            else self._checkpoint.resume(job)
        )
        trials = Trials(job.seed, range(totals.done, job.count), self._threads, job.hindsight)
        batches = (
            None if self._remote is None else self._remote.batches(job.problem, job.players, trials)
        )
        return _Run(job, totals, trials, batches)

    def _finish(self, run: _Run) -> Report:
        job, totals, trials, batches = run
        with Progress("Simulating", job.count) as progress:

            def advance() -> None:
                progress.update(totals.done)
                if self._checkpoint is not None:
                    self._checkpoint.save_if_due()

            def shortcut(some: Trials) -> bool:
                is_done = totals.add_directly(job.problem, job.players, some)
                advance()
                return is_done

            if batches is None:
                unit = len(instances_of(job.problem))
                batches = local_batches(job.problem, job.players, trials, unit, shortcut)
            for batch in batches:
                totals.add(batch)
                advance()
        return Report(job.problem, job.policies, job.seed, totals.statistics(job.keep))
