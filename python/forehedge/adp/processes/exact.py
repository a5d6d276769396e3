"""Backward dynamic programming and value iteration, for processes that are small enough to list."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from forehedge.adp.processes.playing import Situation, choosers
from forehedge.adp.processes.process import Process
from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.adp.rules import Chooser, Rule
from forehedge.arguments import real_number
from forehedge.display import Display, Displayed
from forehedge.errors import InputError, LimitError
from forehedge.progress import Progress
from forehedge.protocol import Policy

MAX_LINKS = 10_000_000


def solve(process: Process, *, tolerance: float = 1e-8) -> ExactPolicy:
    """The optimal policy of the states that can be reached from the start.

    With no end to the periods it iterates until every value is within `tolerance` of the optimum.
    """
    tolerance = real_number("tolerance", tolerance, 0)
    return ExactPolicy(process, _evaluated(_checked(process), None, tolerance))


def evaluate(process: Process, policy: Policy) -> float:
    """The exact expected value of a policy whose action follows from the period and the state."""
    if not callable(getattr(policy, "start", None)) or isinstance(policy, type):
        raise InputError(f"{policy!r:.40} is not a policy")
    chooser = next(choosers(_checked(process), policy, Batch.of(0, range(1))))
    return ExactPolicy(process, _evaluated(process, chooser, 1e-8)).value


class ExactPolicy(Rule, Displayed):
    """The optimal policy. `value` is its expected total from the start."""

    def __init__(self, process: Process, layers: list[Layer]) -> None:
        self.model, self._layers = process, layers
        first = layers[0]
        starts = _starts(process).items()
        total = sum(chance * first.values[first.states[state]] for state, chance in starts)
        self.value = process.sign * float(total)

    def decide(self, state: Hashable, period: int = 0) -> Any:
        return self.model.session(self).offer(Situation(period, state))

    def value_after(self, post: Hashable, period: int = 0) -> float:
        """The expected total of the periods after `period`, from a post-decision state."""
        return self.model.sign * self._future(self.model.checked_period(period), post)

    def _future(self, period: int, post: Hashable) -> float:
        layer = self._layers[period]
        if self.model.next_period(period) is None:
            return 0.0
        if not isinstance(post, Hashable) or post not in layer.posts:
            raise InputError(f"{post!r} cannot be reached from the start by period {period}")
        return float(layer.futures[layer.posts[post]])

    def chooser(self, process: Process) -> Chooser:
        def choose(period: int, state: Hashable) -> int:
            _, rewards, posts = process.choices(period, state)
            futures = np.array([self._future(period, post) for post in posts])
            return int((rewards + process.discount * futures).argmax())

        check_same_periods(self.model, process)
        return choose

    def display(self) -> Display:
        states = sum(len(layer.states) for layer in self._layers)
        title = f"Optimal policy for {self.model!r}"
        return Display(title, ["value", f"{self.value:.8g}"], [["states", f"{states:,}"]])


def check_same_periods(own: Process, other: Process) -> None:
    if own.periods != other.periods:
        raise InputError(f"this policy is for {own!r}, whose periods differ from {other!r}")


class Layer:
    """The states of one period, their actions, and where those lead. With no end there is one."""

    def __init__(self) -> None:
        self.states: dict[Hashable, int] = {}
        self.posts: dict[Hashable, int] = {}
        self.values = self.futures = np.empty(0)

    def explore(self, process: Process, period: int, later: Layer | None, limit: _Limit) -> None:
        """List everything, and add the states that follow to `later`, which may be this layer."""
        waiting, firsts, targets = list(self.states), [], []
        rewards: list[float] = []
        links: list[tuple[int, int, float]] = []
        for state in waiting:
            _, earned, posts = process.choices(period, state)
            if limit.chooser and posts:
                choice = limit.chooser(period, state)
                earned, posts = earned[choice : choice + 1], posts[choice : choice + 1]
            firsts.append(len(rewards))
            # A state with no actions earns 0, and goes to the extra post-decision state −1.
            rewards += earned.tolist() or [0.0]
            for post in posts:
                if post not in self.posts:
                    self.posts[post] = len(self.posts)
                    if later is not None:
                        found = later.link(process, period, post, self.posts[post], links)
                        waiting += found if later is self else []
            targets += [self.posts[post] for post in posts] or [-1]
            limit.check(len(rewards) + len(links))
        limit.earlier += len(rewards) + len(links)
        self._firsts, self._targets = np.array(firsts, np.intp), np.array(targets, np.intp)
        self._rewards, table = np.array(rewards), np.array(links).reshape(-1, 3).T
        (self._sources, self._followers), self._chances = table[:2].astype(np.intp), table[2]

    def link(
        self,
        process: Process,
        period: int,
        post: Hashable,
        source: int,
        links: list[tuple[int, int, float]],
    ) -> list[Hashable]:
        """Link a post-decision state of `period` to states of this layer. Returns the new ones."""
        states, chances, _ = process.prospects(process.next_period(period) or 0, post)
        found = [state for state in states if state not in self.states]
        self.states.update(zip(found, range(len(self.states), MAX_LINKS * 2), strict=False))
        links += [(source, self.states[it], p) for it, p in zip(states, chances, strict=True)]
        return found

    def sweep(self, later_values: Floats, discount: float) -> None:
        """Bellman's equation, in its two halves."""
        expected = self._chances * later_values[self._followers]
        self.futures = np.bincount(self._sources, expected, len(self.posts) + 1).astype(np.float64)
        totals = self._rewards + discount * self.futures[self._targets]
        self.values = np.maximum.reduceat(totals, self._firsts) if self.states else totals


class _Limit:
    """Keeps a listing to one policy's actions, if there is a `chooser`, and within `MAX_LINKS`."""

    def __init__(self, chooser: Chooser | None, progress: Progress) -> None:
        self.chooser, self.earlier, self._progress = chooser, 0, progress

    def check(self, links: int) -> None:
        self._progress.update(self.earlier + links)
        if self.earlier + links > MAX_LINKS:
            raise LimitError(
                f"the process has over {MAX_LINKS:,} actions and outcomes in all; use fh.adp.train"
            )


def list_layers(process: Process, chooser: Chooser | None = None) -> list[Layer]:
    layers = [Layer() for _ in range(process.periods or 1)]
    layers[0].states = {state: index for index, state in enumerate(_starts(process))}
    with Progress("Listing states", None) as progress:
        limit = _Limit(chooser, progress)
        for period, layer in enumerate(layers):
            following = process.next_period(period)
            layer.explore(process, period, None if following is None else layers[following], limit)
    return layers


def _evaluated(process: Process, chooser: Chooser | None, tolerance: float) -> list[Layer]:
    layers, discount = list_layers(process, chooser), process.discount
    values = np.zeros(len(layers[-1].states))
    if process.periods:
        for layer in reversed(layers):
            layer.sweep(values, discount)
            values = layer.values
        return layers
    while True:
        layers[0].sweep(values, discount)
        change, values = np.abs(layers[0].values - values).max(), layers[0].values
        rounding = 4 * np.finfo(float).eps * np.abs(values).max()
        if 2 * discount * change <= tolerance * (1 - discount) or change <= rounding:
            return layers


def _starts(process: Process) -> dict[Hashable, float]:
    if process.start is not None:
        return {process.start: 1.0}
    return dict(zip(*process.prospects(0, process.start_after)[:2], strict=True))


def _checked(process: object) -> Process:
    if not isinstance(process, Process):
        raise InputError(f"exact methods take a Process, not {process!r:.60}; use fh.adp.train")
    return process
