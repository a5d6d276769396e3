"""Letting the Rust loop play a policy that is written in Python."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, NoReturn

from forehedge.arguments import is_iterable
from forehedge.errors import InputError
from forehedge.online.dispatch.arrivals import Arrivals
from forehedge.online.dispatch.events import Request, Tick, Worker
from forehedge.online.dispatch.setting import Setting, positive
from forehedge.protocol import Policy


class Player:
    """Turns ids into observations, and the policy's answers into ids."""

    def __init__(
        self, policy: Policy, setting: Setting, seed: int, requests: Arrivals, workers: Arrivals
    ) -> None:
        self._name = type(policy).__name__
        interval = getattr(policy, "interval", None)
        self.interval = None if interval is None else positive("interval", interval)
        self._session = policy.start(setting, seed)
        if not callable(getattr(self._session, "offer", None)):
            raise InputError(f"{self._name}.start must return an object with an offer method")
        self._requests = [
            Request(name, time, (x, y), patience, reach, value, (to_x, to_y), _or_none(trip_time))
            for name, time, x, y, patience, reach, value, to_x, to_y, trip_time in _rows(requests)
        ]
        self._workers = [
            Worker(name, time, (x, y), patience, reach, value)
            for name, time, x, y, patience, reach, value, *_ in _rows(workers)
        ]
        self._id_of_request: dict[Hashable, int] = {}
        self._id_of_worker: dict[Hashable, int] = {}
        self._last_job: dict[int, int] = {}

    def offer(self, time: float, arrival: tuple[bool, int] | None) -> list[tuple[int, int]]:
        action: Any = self._session.offer(self._observation(time, arrival))
        if action is None or (type(action) is list and not action):
            return []
        pairs = list(action) if is_iterable(action) else [action]
        if not all(isinstance(pair, tuple | list) and len(pair) >= 2 for pair in pairs):
            self._refuse(action, "answer with a list of (request, worker) names, or None")
        ids = [
            (
                self._id(self._id_of_request, "request", request, action),
                self._id(self._id_of_worker, "worker", worker, action),
            )
            for request, worker, *_ in pairs
        ]
        self._last_job.update((worker, request) for request, worker in ids)
        return ids

    def blame(self, request: int, worker: int, reason: str) -> NoReturn:
        self._refuse((self._requests[request].name, self._workers[worker].name), reason)

    def _observation(
        self, time: float, arrival: tuple[bool, int] | None
    ) -> Request | Worker | Tick:
        if arrival is None:
            return Tick(time)
        is_worker, at = arrival
        if not is_worker:
            self._id_of_request[self._requests[at].name] = at
            return self._requests[at]
        worker = self._workers[at]
        self._id_of_worker[worker.name] = at
        if at not in self._last_job:
            return worker
        place: Any = self._requests[self._last_job[at]].destination
        return worker._replace(
            time=time, place=place, patience=worker.time + worker.patience - time
        )

    def _id(self, ids: dict[Hashable, int], noun: str, name: Any, action: object) -> int:
        if not isinstance(name, Hashable) or isinstance(name, Request | Worker) or name not in ids:
            self._refuse(action, f"no {noun} named {name!r:.40} has been offered")
        return ids[name]

    def _refuse(self, action: object, reason: str) -> NoReturn:
        raise InputError(f"{self._name} answered {action!r:.60}: {reason}")


def _rows(side: Arrivals) -> Iterable[tuple[Any, ...]]:
    return zip(*(column.tolist() for column in (side.names, *side.fields)), strict=True)


def _or_none(number: float) -> float | None:
    return None if math.isnan(number) else number
