"""A log of requests and workers, and scoring policies on it."""

import copy
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from forehedge import protocol
from forehedge._core.online import DispatchLog, policy_seed
from forehedge.arguments import real_number, seed_or_fresh
from forehedge.errors import InputError
from forehedge.online.amounts import Floats
from forehedge.online.dispatch.arrivals import Arrivals, fleet
from forehedge.online.dispatch.player import Player
from forehedge.online.dispatch.rules import Rule
from forehedge.online.dispatch.setting import SECONDS_A_DAY
from forehedge.online.dispatch.sides import Source, read_sides
from forehedge.online.dispatch.timeline import Timeline
from forehedge.online.policies import runs_in_rust
from forehedge.protocol import Outcomes, Policy, Remarks, Trials
from forehedge.tables import Layout

_CACHES = ("_log", "_results")


class Problem(protocol.Problem):
    """Requests and workers that appear over time, from tables in any order of rows.

    A pair is allowed while both are waiting, if it is within both reaches and earns more than 0.
    It earns the request's value times the worker's, less `cost` times their distance.

    Parameters
    ----------
    requests
        A path, a data frame or a dict of lists, with columns time, x and y (or lat and lon) and
        patience (or until), and optionally reach, value, to_x and to_y (or to_lat and to_lon),
        trip_time and name.
    workers
        A table like that. Or a number, for a fleet that each trial starts at random pickups. Or
        None, if the first table has both sides and a column kind.
    columns, worker_columns
        The headings of columns that go by other names, as in `{"time": "requested_at"}`.
    patience, worker_patience, reach
        One for all, in place of a column. By default workers stay, and any distance is in reach.
    speed, service, cost
        As in `Setting`. With a speed, workers drive the trip and are free again at its end.
    day_first
        Whether 03/04/2026 is the 3rd of April, if no other date tells.
    """

    def __init__(
        self,
        requests: Any,
        workers: Any = None,
        *,
        columns: Mapping[str, str] | None = None,
        worker_columns: Mapping[str, str] | None = None,
        patience: Any = None,
        worker_patience: Any = None,
        reach: float | None = None,
        speed: float | None = None,
        service: Any = 0.0,
        cost: float = 0.0,
        day_first: bool | None = None,
        layout: Layout | None = None,
    ) -> None:
        limits = {"patience": patience, "worker_patience": worker_patience, "reach": reach}
        terms = {name: value for name, value in limits.items() if value is not None}
        terms |= {"speed": speed, "service": service, "cost": cost}
        source = Source(columns, worker_columns, day_first, layout)
        self.setting, self._requests, given, self.guesses = read_sides(
            requests, workers, source, terms
        )
        self._is_random = isinstance(given, int)
        start = self._requests.fields.time[0]
        self._workers = fleet(given, start, self.setting) if isinstance(given, int) else given

    def __repr__(self) -> str:
        kind = "leave" if self.setting.speed is None else "return"
        return f"Dispatch of {self.n_requests:,} requests to {self.n_workers:,} workers who {kind}"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _CACHES}

    @property
    def n_requests(self) -> int:
        return len(self._requests)

    @property
    def n_workers(self) -> int:
        return len(self._workers)

    def days(self) -> list[Self]:
        """A problem for each date that has requests, in order. Times must be timestamps."""
        if not self.setting.timestamps:
            raise InputError("days() needs times that are dates and times, not plain numbers")
        dates = self._requests.fields.time // SECONDS_A_DAY
        by_date = np.split(np.arange(len(dates)), np.flatnonzero(np.diff(dates)) + 1)
        return [self._on_date(rows, dates[rows[0]] * SECONDS_A_DAY) for rows in by_date]

    def split(self, share: float = 0.5, seed: int | None = None) -> tuple[Self, Self]:
        """Two problems with the same workers: a random `share` of the requests, and the rest."""
        count = len(self._requests)
        cut = round(real_number("share", share, 0, 1) * count)
        if not 0 < cut < count:
            raise InputError(f"a share of {share:g} of {count:,} requests leaves one part empty")
        keys = np.random.PCG64(seed_or_fresh(seed)).random_raw(count)
        first, second = (np.sort(rows) for rows in np.split(np.argsort(keys), [cut]))
        return self._with(first, self._workers), self._with(second, self._workers)

    def run(self, policies: Sequence[Policy], trials: Trials) -> Outcomes:
        rules = {at: each for at, each in enumerate(policies) if runs_in_rust(each, Rule)}
        sums = np.empty((5, len(policies), len(trials.numbers)))
        sums[:, list(rules)] = self._run_rules(
            [r._spec(self.setting) for r in rules.values()], trials
        )
        for at in set(range(len(policies))) - set(rules):
            for column, trial in enumerate(trials.numbers):
                sums[:, at, column] = self._play(policies[at], trials.seed, trial)[0]
        revenue, served, waited, longest_wait, distance = sums
        measures = {
            "served": served,
            "share_served": served / len(self._requests),
            "mean_wait": waited / np.maximum(served, 1),
            "longest_wait": longest_wait,
            "empty_distance": distance,
        }
        hindsight = np.full(len(trials.numbers), self._hindsight) if trials.hindsight else None
        remarks = [
            rules[at]._remarks(self) if at in rules else Remarks() for at in range(len(policies))
        ]
        is_bound = trials.hindsight and self.setting.speed is not None
        return Outcomes(revenue, hindsight, True, is_bound, measures, remarks)

    def replay(self, policy: Policy, seed: int = 0, trial: int = 0) -> Timeline:
        """Every match that the policy makes in one trial."""
        sums, matches = self._play(policy, seed, trial)
        return Timeline.of(self.setting, self._requests, self._workers, matches, sums[0])

    def _play(self, policy: Policy, seed: int, trial: int) -> tuple[Sequence[float], Floats]:
        if runs_in_rust(policy, Rule):
            return self._log.play(policy._spec(self.setting), seed, trial)
        workers = self._workers_in(seed, trial)
        player = Player(policy, self.setting, policy_seed(seed, trial), self._requests, workers)
        return self._log.play(player, seed, trial)

    def _run_rules(self, specs: list[str], trials: Trials) -> Floats:
        """Five sums, by rules, by trials or one for all trials."""
        if self._is_random:
            return self._log.run(specs, trials).reshape(5, len(specs), len(trials.numbers))
        # Every trial is the same, and `simulate` asks for them batch after batch.
        known = {spec: self._results.get(spec) for spec in specs}
        missing = [spec for spec, sums in known.items() if sums is None]
        known.update(
            zip(missing, self._log.run(missing, replace(trials, numbers=range(1))).T, strict=True)
        )
        self._results = known
        return np.array([known[spec] for spec in specs]).T.reshape(5, len(specs), 1)

    def _workers_in(self, seed: int, trial: int) -> Arrivals:
        if not self._is_random:
            return self._workers
        starts = [self._log.start_of(worker, seed, trial) for worker in range(len(self._workers))]
        places = self._requests.take(np.array(starts, np.intp)).fields
        fields = self._workers.fields._replace(first=places.first, second=places.second)
        return replace(self._workers, fields=fields)

    def _on_date(self, rows: Any, midnight: float) -> Self:
        workers, opening = self._workers, self._requests.fields.time[rows[0]]
        if self._is_random:
            return self._with(rows, fleet(len(workers), opening, self.setting))
        time, patience = workers.fields.time, workers.fields.patience
        is_there = time < midnight + SECONDS_A_DAY
        # A worker who leaves once matched must not serve on two days.
        is_there &= time >= midnight if self.setting.speed is None else time + patience >= midnight
        return self._with(rows, workers.take(np.flatnonzero(is_there)))

    def _with(self, rows: Any, workers: Arrivals) -> Self:
        part = copy.copy(self)
        for derived in ("_hindsight", "_fingerprint", "_typical_patience"):
            vars(part).pop(derived, None)
        part._requests, part._workers = self._requests.take(rows), workers
        return part

    @cached_property
    def _log(self) -> DispatchLog:
        sides = self._requests.fields, self._workers.fields
        ranks = self._requests.ranks, self._workers.ranks
        return DispatchLog(self.setting._terms(), sides, ranks, self._is_random)

    @cached_property
    def _results(self) -> dict[str, Any]:
        return {}

    @cached_property
    def _hindsight(self) -> float:
        return self._log.hindsight()

    @cached_property
    def _fingerprint(self) -> int:
        fields = self._requests.fields
        return zlib.crc32(np.stack([fields.time, fields.first, fields.second]).tobytes())

    @cached_property
    def _typical_patience(self) -> float:
        return float(np.median(self._requests.fields.patience))
