"""Running batches of trials on an executor."""

import pickle
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple, Self

from forehedge.errors import InputError
from forehedge.protocol import Outcomes, Policy, Problem, Trials
from forehedge.simulation.batches import MOST_VALUES
from forehedge.simulation.parcels import Courier, UndeliveredError, content_of, unpacked

# A simulation is cut into at least this many tasks, and this many are under way at a time.
_LEAST_TASKS = 64
_TASKS_FOR_EACH_THREAD = 4


class Remote:
    """An executor, with what has been sent to it. A Dask `Client` serves as one too."""

    def __init__(self, executor: Any) -> None:
        if not callable(getattr(executor, "submit", None)):
            raise InputError(
                f"executor must be a concurrent.futures executor, not {executor!r:.40}"
            )
        self.executor = executor
        self.courier = Courier(executor)
        self.most_tasks = max(_LEAST_TASKS, _TASKS_FOR_EACH_THREAD * self.courier.threads())
        self.under_way: set[Any] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for future in self.under_way:
            future.cancel()
        self.courier.close()

    def has_room(self) -> bool:
        return len(self.under_way) < self.most_tasks

    def batches(
        self, problem: Problem, policies: Sequence[Policy], trials: Trials
    ) -> Iterator[Outcomes]:
        """The outcomes in order. The first tasks are submitted before this returns."""
        return _Batches(self, problem, policies, trials) if trials.numbers else iter(())


class _Task(NamedTuple):
    future: Any
    trials: Trials


class _Batches(Iterator[Outcomes]):
    def __init__(
        self, remote: Remote, problem: Problem, policies: Sequence[Policy], trials: Trials
    ) -> None:
        self._remote, self._problem, self._policies = remote, problem, policies
        self._parcels = []
        if not isinstance(remote.executor, ThreadPoolExecutor):
            pack = remote.courier.pack
            self._parcels = [pack("the problem", problem), pack("the policies", policies)]
        numbers = trials.numbers
        size = max(1, min(len(numbers) // remote.most_tasks, MOST_VALUES // len(policies)))
        self._waiting = (
            replace(trials, numbers=numbers[at : at + size]) for at in range(0, len(numbers), size)
        )
        self._running = deque(map(self._submit, islice(self._waiting, remote.most_tasks)))

    def __next__(self) -> Outcomes:
        if not self._running:
            raise StopIteration
        task = self._running.popleft()
        try:
            outcomes: Outcomes = task.future.result()
        except UndeliveredError:
            self._remote.courier.give_up_on_files()
            tasks = [task, *self._running]
            self._remote.under_way.difference_update(each.future for each in tasks)
            for each in tasks:
                each.future.cancel()
            self._running = deque(self._submit(each.trials) for each in tasks)
            task = self._running.popleft()
            outcomes = task.future.result()
        self._remote.under_way.discard(task.future)
        self._running.extend(map(self._submit, islice(self._waiting, 1)))
        return outcomes

    def _submit(self, trials: Trials) -> _Task:
        if self._parcels:
            arguments = [part for parcel in self._parcels for part in parcel.delivery]
            future = self._remote.executor.submit(_run_batch, *arguments, trials)
        else:
            future = self._remote.executor.submit(self._problem.run, self._policies, trials)
        self._remote.under_way.add(future)
        return _Task(future, trials)


def _run_batch(
    problem_key: str, problem: Any, policies_key: str, policies: Any, trials: Trials
) -> Outcomes:
    # A policy may keep state, so each task has its own copy.
    own_policies = pickle.loads(content_of(policies_key, policies))
    outcomes: Outcomes = unpacked(problem_key, problem).run(own_policies, trials)
    return outcomes
