"""Paths through a process: live, and simulated."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from forehedge._core import adp as core
from forehedge.adp.randomness.draws import Batch
from forehedge.adp.rules import Chooser, is_built_in, policy_seeds, started
from forehedge.errors import InputError
from forehedge.protocol import Outcomes, Policy, Replay, Trials

if TYPE_CHECKING:
    from forehedge.adp.processes.process import Process

_NATURE = 1
_CHOICES_REMEMBERED = 1 << 18


class Situation(NamedTuple):
    """What a policy sees before it decides. It answers with one of the `actions`."""

    period: int
    state: Any
    actions: Sequence[Any] = ()


class ProcessSession:
    def __init__(self, process: Process, chooser: Chooser) -> None:
        self._process, self._chooser, self._lock = process, chooser, threading.Lock()

    def offer(self, situation: Situation, /) -> Any:
        if not isinstance(situation, Situation):
            raise InputError(f"offer takes an fh.adp.Situation, not {situation!r:.40}")
        period, state = self._process.checked_period(situation.period), situation.state
        with self._lock:
            actions = self._process.choices(period, state).actions
            if not actions:
                raise InputError(f"the state {state!r} has no actions")
            return actions[self._chooser(period, state)]


class Nature:
    """Draws the states of the first trial of `batch`."""

    def __init__(self, process: Process, batch: Batch) -> None:
        self._process = process
        if process.sample is None:
            self._shares = iter(core.uniforms(batch, _NATURE, process.path_length + 1).tolist())
        else:
            self._rng = np.random.Generator(np.random.PCG64(core.path_seed(batch, _NATURE)[0]))

    def first(self) -> Hashable:
        process = self._process
        return self.following(0, process.start_after) if process.start is None else process.start

    def following(self, period: int, post: Hashable) -> Hashable:
        """The state that `period` begins with."""
        if self._process.sample is None:
            return self._process.drawn(period, post, next(self._shares))
        return self._process.sample(post, period, self._rng)


def run_trials(process: Process, policies: Sequence[Policy], trials: Trials) -> Outcomes:
    batch = Batch.of(trials.seed, trials.numbers)
    values = np.empty((len(policies), batch.size))
    for row, policy in zip(values, policies, strict=True):
        for index, chooser in enumerate(choosers(process, policy, batch)):
            row[index] = _total(process, _walk(process, chooser, batch.only(index)))
    return Outcomes(values, None, maximize=process.sign > 0)


def replay_trial(process: Process, policy: Policy, seed: int, trial: int) -> Replay:
    batch = Batch.of(seed, range(trial, trial + 1))
    steps = list(_walk(process, next(choosers(process, policy, batch)), batch))
    rows = [(period, *step) for period, step in enumerate(steps)]
    return Replay(("period", "state", "action", "value"), rows, _total(process, iter(steps)))


def choosers(process: Process, policy: Policy, batch: Batch) -> Iterator[Chooser]:
    """One for each trial."""
    if is_built_in(policy):
        chooser = lru_cache(_CHOICES_REMEMBERED)(policy.chooser(process))
        return (chooser for _ in range(batch.size))
    return (_asking(process, policy, seed) for seed in policy_seeds(batch))


def _asking(process: Process, policy: Policy, seed: int) -> Chooser:
    session = started(policy, process, seed)

    def choose(period: int, state: Hashable) -> int:
        actions = process.choices(period, state).actions
        action = session.offer(Situation(period, state, tuple(actions)))
        if action not in actions:
            raise InputError(
                f"{type(policy).__name__} answered {action!r:.40} in period {period}, which is not "
                f"an action of the state {state!r}"
            )
        return actions.index(action)

    return choose


def _walk(process: Process, chooser: Chooser, batch: Batch) -> Iterator[tuple[Any, Any, float]]:
    """The state, the action and the reward or cost of each period."""
    nature, post = Nature(process, batch), None
    for step, period in enumerate(process.path_periods()):
        state = nature.following(period, post) if step else nature.first()
        actions, rewards, posts = process.choices(period, state)
        if not actions:
            return
        choice = chooser(period, state)
        yield state, actions[choice], process.sign * rewards.item(choice)
        post = posts[choice]


def _total(process: Process, steps: Iterator[tuple[Any, Any, float]]) -> float:
    total, weight = 0.0, 1.0
    for _, _, value in steps:
        total += weight * value
        weight *= process.discount
    return total
