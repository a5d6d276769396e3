"""A query that can be watched, paused and resumed."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from forehedge._core import inference as core
from forehedge.arguments import limit_or_none, one_of, real_number, seed_or_fresh
from forehedge.errors import InputError
from forehedge.inference.names import Names
from forehedge.inference.posterior import Interval, Posterior, check_confidence
from forehedge.inference.resources import PATIENCE, resources

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Method = Literal["auto", "exact", "leaky", "cyclic", "gibbs", "loopy"]

GIBBS_WORK = 1e9
"""Where Gibbs sampling stops if nothing else would stop it: about a second of one core."""

_BYTES_OF_STATE = 60
"""What an estimate holds for each probability."""


@dataclass(frozen=True)
class Until:
    """When to stop; at the first of these that holds."""

    time_limit: float | None = None
    work_limit: float | None = None
    tolerance: float | None = None
    target_error: float | None = None

    def numbers(self) -> tuple[float, float, float, float]:
        """As the core takes them: an absent limit is infinite, and an absent accuracy negative."""
        return (
            limit_or_none("time_limit", self.time_limit),
            limit_or_none("work_limit", self.work_limit),
            -1 if self.tolerance is None else real_number("tolerance", self.tolerance, 0),
            -1 if self.target_error is None else real_number("target_error", self.target_error, 0),
        )


class Estimate(Posterior):
    """A posterior from an anytime method, which may or may not be exact yet.

    Attributes
    ----------
    exact
        Whether it is.
    error, log_evidence_error
        Estimates, not bounds: of the largest error among the probabilities, and of the error of
        `log_evidence`.
    stopped_by
        "exact", the name of a limit, "settled" for loopy propagation, or None while refining.
    method, seed, work, seconds
        How it was made, and with what effort.
    """

    def __init__(self, run: Refinement, snapshot: core.Snapshot, stopped_by: str | None) -> None:
        marginals, log_evidence, self.error, self.log_evidence_error, self.exact = snapshot.values()
        super().__init__(run._names, run._targets, run._given, marginals, log_evidence)
        self.stopped_by = "exact" if self.exact else stopped_by
        self.method, self.seed = run.method, run.seed
        self.work, self.seconds = run.work, run.seconds
        self._snapshot = snapshot
        self._known_bounds: dict[float | None, tuple[Sequence[Interval], Interval]] = {}

    def bounds(self, name: Hashable, confidence: float | None = None) -> dict[Any, Interval]:
        states, start = self._locate(name)
        ends = self._bounds(confidence)[0][start : start + len(states)]
        return dict(zip(states, ends, strict=True))

    def log_evidence_bounds(self, confidence: float | None = None) -> Interval:
        return self._bounds(confidence)[1]

    def _bounds(self, confidence: float | None) -> tuple[Sequence[Interval], Interval]:
        check_confidence(confidence)
        if confidence not in self._known_bounds:
            self._known_bounds[confidence] = self._snapshot.bounds(confidence)
        return self._known_bounds[confidence]

    def _title(self) -> str:
        return (
            super()._title()
            if self.exact
            else f"Estimated posterior ({self.method}, seed {self.seed})"
        )

    def _notes(self) -> list[str]:
        if self.exact:
            return super()._notes()
        low, high = self.log_evidence_bounds()
        value = (
            "not estimated" if math.isnan(self.log_evidence) else f"about {self.log_evidence:.3f}"
        )
        stop = f"; stopped by {self.stopped_by}" if self.stopped_by not in (None, "settled") else ""
        return [
            f"estimated largest error {self.error:.2g}{stop}",
            f"log evidence {value}, certainly from {low:.3f} to {high:.3f}",
        ]


@dataclass(frozen=True)
class Operator:
    """One join-and-sum of the leaky join, as it stands.

    Its output is split into groups of equal size, each the sum of `group_size` blocks. In a join of
    at most 256 rows a group is one entry and a block is one row. What it publishes for a group is
    sum / count × group_size.
    """

    inputs: tuple[list[Any], list[Any]]
    """The variables of the two tables that it joins."""
    makers: tuple[int | None, int | None]
    """For each of those, the operator that makes it, if it is not a table of the network."""
    output: list[Any]
    sampled: list[Any]
    """The summed variables that tell the blocks of a group apart."""
    group_size: int
    counts: NDArray[np.uint32]
    """For each group, the blocks visited in this cycle."""
    sums: NDArray[np.float64]
    """For each entry of the output, to be multiplied by 2 ** `exponent`."""
    exponent: int
    cycles: int
    """How many have been started."""
    seed: int
    """Of the `Cycle` that it walks now."""
    complete: bool


class Refinement(Iterator[Estimate]):
    """Better and better answers to one query. It works only while asked for the next one.

    Iterate over it, or call `run` with a limit; stop at any point and carry on later. After
    Ctrl-C, `best` has the best answer so far.
    """

    def __init__(
        self,
        network: core.Network,
        names: Names,
        targets: list[int] | None,
        given: core.Given,
        method: Method,
        until: Until,
        seed: int | None,
        memory_limit: float | str | None,
        threads: int | None,
        must_end: bool = False,
    ) -> None:
        started = time.perf_counter()
        methods = [name for name in get_args(Method) if must_end or name != "exact"]
        self.method, self.seed = one_of("method", method, methods), seed_or_fresh(seed)
        self.history: list[Estimate] = []
        """The answers that were handed out, thinned to differ in time and to fit in memory."""
        self._names, self._targets, self._given = names, targets, given
        self._until, self._has_ended = until.numbers(), False
        memory, _, _, threads = resources(memory_limit, None, threads)
        patience = PATIENCE if must_end and until == Until() else math.inf
        self._session = core.Session(
            network, targets, given, method, (memory, patience, False, threads), self.seed
        )
        self._lock = threading.RLock()
        states = sum(names.sizes if targets is None else [names.sizes[v] for v in targets])
        self._most_kept = max(2, max(memory // 20, 1_000_000) // (_BYTES_OF_STATE * states + 1))
        self.seconds = time.perf_counter() - started

    @property
    def work(self) -> float:
        with self._lock:
            return self._session.work()

    @property
    def best(self) -> Estimate:
        with self._lock:
            return Estimate(self, self._session.snapshot(), None)

    def __next__(self) -> Estimate:
        if self._has_ended:
            raise StopIteration
        limit, work, tolerance, target_error = self._until
        estimate = self._advance((limit - self.seconds, work, tolerance, target_error), 0.0)
        self._has_ended = estimate.stopped_by is not None
        return estimate

    def step(self, work: float = 1) -> Estimate:
        """Do about this much more work: at least one block, assignment, sweep or round."""
        return self._advance(Until().numbers(), real_number("work", work, 1))

    def run(
        self,
        *,
        time_limit: float | None = None,
        work_limit: float | None = None,
        tolerance: float | None = None,
        target_error: float | None = None,
    ) -> Estimate:
        """Carry on for this much more time or work, or to this accuracy, or else to the end."""
        return self._run(Until(time_limit, work_limit, tolerance, target_error), lambda _: None)

    def _run(self, until: Until, watcher: Callable[[Estimate], None] | None = None) -> Estimate:
        """Only with a `watcher` are the steps on the way looked at, and kept in the history."""
        limit, work, tolerance, target_error = until.numbers()
        if limit == work == math.inf:
            if self.method in ("gibbs", "loopy") and tolerance >= 0 > target_error:
                raise InputError(
                    f"{self.method} has no bounds to meet a tolerance; use method auto"
                )
            if target_error < 0:
                with self._lock:
                    self._session.require_room_to_finish()
            if self.method == "gibbs":
                work = GIBBS_WORK * (1 if target_error < 0 else PATIENCE / 10)
        # The first run pays for setting up.
        deadline, work = (self.seconds if self.history else 0) + limit, self.work + work
        while True:
            until_now = (deadline - self.seconds, work, tolerance, target_error)
            estimate = self._advance(until_now, None if watcher is None else 0.0)
            if estimate.stopped_by is not None:
                return estimate
            if watcher is not None:
                watcher(estimate)

    def _advance(self, until: tuple[float, float, float, float], step: float | None) -> Estimate:
        with self._lock:
            started = time.perf_counter()
            try:
                reason = self._session.run(until, step)
            finally:
                self.seconds += time.perf_counter() - started
            estimate = Estimate(self, self._session.snapshot(), reason)
            if len(self.history) > 1 and self.history[-1].seconds < 1.05 * self.history[-2].seconds:
                self.history.pop()
            self.history.append(estimate)
            if len(self.history) > self._most_kept:
                del self.history[-2::-2]
            return estimate

    @property
    def visited(self) -> int | None:
        """For cyclic sampling, how many assignments it has visited."""
        with self._lock:
            return self._session.visited()

    @property
    def operators(self) -> list[Operator]:
        """For the leaky join, each operator after those it reads. Empty until it has a plan."""
        with self._lock:
            states = self._session.operators()
        operators = []
        for fields in states:
            left, right, output = map(self._names.named, fields.pop("scopes"))
            sampled = self._names.named(fields.pop("sampled"))
            makers = tuple(fields.pop("makers"))
            operators.append(Operator((left, right), makers, output, sampled, **fields))
        return operators

    def plot(
        self, name: Hashable, state: Hashable = None, confidence: float | None = None
    ) -> Figure:
        """Draw the estimate and its bounds against time, for one state or else the first."""
        from forehedge.inference.convergence import draw

        if not self.history:
            raise InputError("there is nothing to plot yet; iterate or call run first")
        variable = self._names.variable(name)
        code = 0 if state is None else self._names.state(variable, state)
        return draw(self.history, name, self._names.states(variable)[code], confidence)
