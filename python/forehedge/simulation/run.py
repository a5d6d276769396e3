"""`simulate`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from forehedge.protocol import Problem
from forehedge.simulation.jobs import Job, Policies
from forehedge.simulation.report import Report
from forehedge.simulation.simulator import Simulator

if TYPE_CHECKING:
    from concurrent.futures import Executor


def simulate(
    problem: Problem | Iterable[Problem],
    policies: Policies,
    trials: int = 10_000,
    *,
    seed: int | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    hindsight: bool = True,
    keep: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Report:
    """Run every policy on the same random trials, and score each against hindsight.

    The same seed gives the same bits, whatever the threads, the executor and the other policies.

    Parameters
    ----------
    problem
        One instance, a list of instances, or a family. A list is taken in turn, and `trials` is
        rounded up so that every instance has the same number.
    policies
        A dict by name, or a list.
    seed
        If None, one is drawn and reported.
    threads
        By default every core, or one for each task of an `executor`.
    executor
        A `concurrent.futures` executor, or a Dask client, to run batches of trials on.
    hindsight
        False skips the optimum, and with it the ratios.
    keep
        Keep every trial's value, in `Score.values`. Otherwise memory does not grow with `trials`.
    checkpoint
        A file in which progress is saved. If it exists, the run goes on from there.
    """
    with Simulator(seed, threads, executor, checkpoint) as simulator:
        return simulator.report(Job.of(problem, policies, trials, simulator.seed, hindsight, keep))
