"""A rule at work on a live stream."""

import json
import math
import threading
from collections.abc import Hashable
from typing import Any

from forehedge._core.online import DispatchSession
from forehedge.errors import InputError
from forehedge.labels import as_label
from forehedge.online.dispatch.events import Match, Request, Tick, Worker
from forehedge.online.dispatch.setting import LARGEST, Setting, duration, limit, number
from forehedge.online.live import Saved

_LEAST_PURGED = 1024


class _Roster:
    """The names of one side's parties that may still be matched, and the core's ids for them."""

    def __init__(self, count: int = 0, entries: Any = ()) -> None:
        self.count = count
        self.id_of: dict[Hashable, int] = {}
        self.by_id: dict[int, tuple[Hashable, float]] = {}
        self._purge_at = _LEAST_PURGED
        for at, name, until in entries:
            self.enter(at, as_label(name), math.inf if until is None else until)

    def present(self, name: Hashable, now: float) -> int | None:
        """The id of `name`, unless its patience has run out."""
        at = self.id_of.get(name)
        return at if at is not None and now < self.by_id[at][1] else None

    def enter(self, at: int, name: Hashable, until: float) -> None:
        self.id_of[name], self.by_id[at] = at, (name, until)

    def add(self, name: Hashable, now: float, until: float) -> int:
        if len(self.by_id) > self._purge_at:
            for at in [at for at, (_, end) in self.by_id.items() if end <= now]:
                self.remove(at)
            self._purge_at = _LEAST_PURGED + 2 * len(self.by_id)
        self.enter(self.count, name, until)
        self.count += 1
        return self.count - 1

    def remove(self, at: int) -> Hashable:
        name = self.by_id.pop(at)[0]
        if self.id_of.get(name) == at:
            del self.id_of[name]
        return name

    def to_json(self) -> list[Any]:
        entries = [
            [at, name, None if end == math.inf else end] for at, (name, end) in self.by_id.items()
        ]
        return [self.count, entries]


class Session(Saved):
    """Made by a rule's `start`. Offer it each arrival in order of time, and a `Tick` regularly.

    It never assumes that a trip has ended: offer the worker again when it has.

    Attributes
    ----------
    served, earned
        The number of matches so far, and their revenue.
    """

    _problem = "dispatch"

    def __init__(self, core: DispatchSession, setting: Setting) -> None:
        self.setting = setting
        self.served, self.earned = 0, 0.0
        self._core = core
        self._now = -LARGEST
        self._requests, self._workers = _Roster(), _Roster()
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        requests = self._requests.count
        return f"Session({requests} requests, served {self.served}, earned {self.earned:.6g})"

    @property
    def next_batch(self) -> Any:
        """When a `Tick` is next needed, or None until something more arrives."""
        with self._lock:
            due = self._core.batch_due()
        return None if due == math.inf else self.setting._moment(due)

    def offer(self, observation: Request | Worker | Tick, /) -> list[Match]:
        """The matches made by the observation's time, for good.

        A worker who is already known is moved to this place, and is free from now on.
        """
        if not isinstance(observation, Request | Worker | Tick):
            raise InputError(f"offer a dispatch.Request, Worker or Tick, not {observation!r:.40}")
        time = self.setting._time(observation.time)
        with self._lock:
            self._check_order(time)
            if isinstance(observation, Tick):
                return self._catch_up(time, True)
            _check_name(observation.name)
            if isinstance(observation, Request):
                return self._add_request(observation, time)
            return self._add_worker(observation, time)

    def cancel(self, *, request: Hashable = None, worker: Hashable = None) -> bool:
        """Withdraw a request, or end a worker's shift. False if the name is not there."""
        if (request is None) == (worker is None):
            raise InputError("cancel takes either request=NAME or worker=NAME")
        is_worker = request is None
        roster, name = (self._workers, worker) if is_worker else (self._requests, request)
        _check_name(name)
        with self._lock:
            at = roster.present(name, self._now)
            if at is not None:
                self._core.cancel(is_worker, at, self._now)
                roster.remove(at)
            return at is not None

    def _check_order(self, time: float) -> None:
        if time < self._now:
            moment = self.setting._moment
            raise InputError(
                f"the time {moment(time)} is before {moment(self._now)}, which was offered; "
                "offer a late arrival with the present time"
            )

    def _add_request(self, request: Request, time: float) -> list[Match]:
        setting = self.setting
        patience = setting.patience if request.patience is None else request.patience
        if patience is None:
            raise InputError("a request needs a patience: its own, or the setting's")
        place = setting._place("the place", request.place)
        end = (
            place
            if request.destination is None
            else setting._place("the destination", request.destination)
        )
        patience = duration("the patience", patience)
        reach = setting.reach if request.reach is None else limit("the reach", request.reach)
        value = number("the value", request.value, -LARGEST, LARGEST)
        trip_time = (
            math.nan if request.trip_time is None else duration("the trip time", request.trip_time)
        )
        if self._requests.present(request.name, time) is not None:
            raise InputError(f"a request named {request.name!r} is already waiting")
        made = self._catch_up(time, False)
        at = self._requests.add(request.name, time, _until(time, patience))
        self._core.arrive(False, at, (time, *place, patience, reach, value, *end, trip_time), True)
        return made + self._take_matches()

    def _add_worker(self, worker: Worker, time: float) -> list[Match]:
        setting, workers = self.setting, self._workers
        place = setting._place("the place", worker.place)
        patience = None if worker.patience is None else limit("the patience", worker.patience)
        reach = setting.reach if worker.reach is None else limit("the reach", worker.reach)
        value = number("the value", worker.value, 0, LARGEST)
        made = self._catch_up(time, False)
        # A batch that was overdue may just have sent this worker off, and that stands.
        if any(match.worker == worker.name for match in made):
            return made
        known = workers.present(worker.name, time)
        if known is None:
            patience = setting.worker_patience if patience is None else patience
            at = workers.add(worker.name, time, _until(time, patience))
        else:
            at, patience = known, workers.by_id[known][1] - time if patience is None else patience
            workers.enter(at, worker.name, _until(time, patience))
            self._core.lift_worker(at)
        self._core.arrive(
            True, at, (time, *place, patience, reach, value, *place, 0.0), known is None
        )
        return made + self._take_matches()

    def _catch_up(self, time: float, is_inclusive: bool) -> list[Match]:
        self._core.catch_up(time, is_inclusive)
        self._now = time
        return self._take_matches()

    def _take_matches(self) -> list[Match]:
        made, moment = [], self.setting._moment
        for request, worker, time, distance, revenue, wait, free_at in self._core.take_matches():
            leaves = math.isnan(free_at)
            names = (
                self._requests.remove(int(request)),
                self._workers.remove(int(worker))
                if leaves
                else self._workers.by_id[int(worker)][0],
            )
            made.append(
                Match(
                    *names,
                    moment(time),
                    distance,
                    revenue,
                    wait,
                    None if leaves else moment(free_at),
                )
            )
            self.served += 1
            self.earned += revenue
        return made

    def _state(self) -> dict[str, Any]:
        return {
            "setting": self.setting._to_json(),
            "progress": [self._now, self.served, self.earned],
            "requests": self._requests.to_json(),
            "workers": self._workers.to_json(),
            "state": json.loads(self._core.save()),
        }

    def _resume(self, state: dict[str, Any]) -> None:
        self.setting = Setting(**state["setting"])
        self._now, self.served, self.earned = state["progress"]
        self._requests, self._workers = _Roster(*state["requests"]), _Roster(*state["workers"])
        self._core = DispatchSession.load(json.dumps(state["state"]))


def _check_name(name: object) -> None:
    try:
        hash(name)
    except TypeError:
        raise InputError(f"a name must be hashable, like text, not {name!r:.40}") from None


def _until(time: float, patience: float) -> float:
    return max(time + patience, math.nextafter(time, math.inf))
