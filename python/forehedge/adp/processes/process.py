"""`Process`: describing a general problem."""

from __future__ import annotations

import itertools
import math
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, cast

import numpy as np

from forehedge.adp.processes.playing import ProcessSession, replay_trial, run_trials
from forehedge.adp.randomness.draws import Floats
from forehedge.adp.rules import Model, Rule
from forehedge.arguments import flag, is_iterable, real_number, whole_number
from forehedge.errors import InputError, LimitError
from forehedge.protocol import Outcomes, Policy, Replay, Trials

MAX_ACTIONS = 1_000_000
MAX_PERIODS = 1_000_000
_MOST_REMEMBERED = 2_000_000
_NEGLIGIBLE_WEIGHT = 1e-5

Spread = Mapping[Any, float] | Iterable[tuple[Any, float]]


class Choices(NamedTuple):
    """The actions of one state, with the reward and the post-decision state of each."""

    actions: list[Any]
    rewards: Floats
    posts: list[Hashable]


class Prospects(NamedTuple):
    """The states that may follow a post-decision state."""

    states: list[Hashable]
    chances: list[float]
    cumulative: list[float]


class Process(Model):
    """In each period: see a state, take an action, earn, and let chance give the next state.

    States may be anything hashable. A state with no actions ends the path. The functions must give
    the same answer whenever they are asked the same, since answers are remembered.

    Parameters
    ----------
    actions
        `actions(state, period)` lists what can be done. The first of equally good ones is taken.
    reward
        `reward(state, action, period)`: expected, if it depends on chance. With `maximize=False`
        it is a cost.
    after
        `after(state, action, period)` is the post-decision state: all that matters for the future,
        before anything new is known. The less it holds, the faster values are learned.
    outcomes
        `outcomes(post, period)` gives the states that `period` may begin with: a dict of their
        probabilities, or pairs. Exact methods need it.
    sample
        In place of `outcomes`: `sample(post, period, rng)` draws one state.
    start, start_after
        The first state, or the post-decision state that it is drawn from.
    periods
        None for no end, with a `discount` below 1. The functions then always get period 0.
    path_length
        With no end, how long simulated paths are. By default until the discount is 1e-5.
    """

    def __init__(
        self,
        *,
        actions: Callable[[Any, int], Iterable[Any]],
        reward: Callable[[Any, Any, int], float],
        after: Callable[[Any, Any, int], Hashable],
        outcomes: Callable[[Any, int], Spread] | None = None,
        sample: Callable[[Any, int, np.random.Generator], Hashable] | None = None,
        start: Hashable = None,
        start_after: Hashable = None,
        periods: int | None,
        discount: float = 1.0,
        maximize: bool = True,
        path_length: int | None = None,
        name: str = "Process",
    ) -> None:
        if (outcomes is None) == (sample is None) or (start is None) == (start_after is None):
            raise InputError("give one of outcomes and sample, and one of start and start_after")
        if not all(
            map(callable, (actions, reward, after, sample if outcomes is None else outcomes))
        ):
            raise InputError("actions, reward, after, and outcomes or sample must be functions")
        self._actions, self._reward, self._after = actions, reward, after
        self._outcomes, self.sample = outcomes, sample
        self.start, self.start_after = _hashable(start, "start"), _hashable(start_after, "start")
        self.discount, self.sign = (
            real_number("discount", discount, 0, 1),
            1 if flag("maximize", maximize) else -1,
        )
        self.periods = None if periods is None else whole_number("periods", periods, 1, MAX_PERIODS)
        if periods is None and self.discount == 1:
            raise InputError("with no end to its periods, a process needs a discount below 1")
        if self.periods is None and path_length is None:
            fading = math.log(_NEGLIGIBLE_WEIGHT) / math.log(max(self.discount, 1e-300))
            path_length = min(math.ceil(fading), MAX_PERIODS)
        self.path_length = self.periods or whole_number("path_length", path_length, 1, MAX_PERIODS)
        self._name = str(name)
        self._forget()

    def __repr__(self) -> str:
        span = f"over {self.periods} periods" if self.periods else f"at discount {self.discount:g}"
        return f"{self._name} {span}"

    def _forget(self) -> None:
        self._choices: dict[tuple[int, Hashable], Choices] = {}
        self._prospects: dict[tuple[int, Hashable], Prospects] = {}
        self._remembered = 0

    def _make_room(self, entries: int) -> None:
        self._remembered += entries + 10
        if self._remembered > _MOST_REMEMBERED:
            self._forget()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_choices": {}, "_prospects": {}, "_remembered": 0}

    def copy(self) -> Self:
        return self

    def shape(self) -> list[Any]:
        return [self.periods]

    def path_periods(self) -> Iterator[int]:
        """The period that the functions are told at each step of a path."""
        return iter(range(self.periods)) if self.periods else itertools.repeat(0, self.path_length)

    def next_period(self, period: int) -> int | None:
        if self.periods is None:
            return 0
        return period + 1 if period + 1 < self.periods else None

    def checked_period(self, period: int) -> int:
        number = whole_number("period", period, 0, (self.periods or 2**63) - 1)
        return number if self.periods else 0

    def choices(self, period: int, state: Hashable) -> Choices:
        try:
            return self._choices[period, state]
        except (KeyError, TypeError):
            _hashable(state, "a state")
        listed = self._actions(state, period)
        if not is_iterable(listed):
            raise InputError(f"actions({state!r}, {period}) must be a list, not {listed!r:.40}")
        actions = list(itertools.islice(listed, MAX_ACTIONS + 1))
        if len(actions) > MAX_ACTIONS:
            raise LimitError(f"a state may have {MAX_ACTIONS:,} actions; use a ResourceModel")
        rewards = [self._reward(state, action, period) for action in actions]
        for action, reward in zip(actions, rewards, strict=True):
            if type(reward) not in (int, float) or not abs(reward) < 1e300:
                real_number(f"reward({state!r}, {action!r}, {period})", reward, -1e300, 1e300)
        posts = [self._after(state, action, period) for action in actions]
        _hashable(tuple(posts), "what `after` returns")
        self._make_room(len(actions))
        found = Choices(actions, self.sign * np.array(rewards, np.float64), posts)
        self._choices[period, state] = found
        return found

    def prospects(self, period: int, post: Hashable) -> Prospects:
        """What `period` may begin with after `post`."""
        found = self._prospects.get((period, post))
        if found is not None:
            return found
        if self._outcomes is None:
            raise InputError(
                "this method needs the process to list its `outcomes`, not sample them"
            )
        spread, call = self._outcomes(post, period), f"outcomes({post!r}, {period})"
        merged: dict[Hashable, float] = {}
        pairs: Any = spread.items() if isinstance(spread, Mapping) else spread
        # A generator's own errors must come out as they are.
        pairs = list(pairs) if is_iterable(pairs) else [pairs]
        try:
            for state, chance in pairs:
                merged[state] = merged.get(state, 0.0) + float(chance)
        except (TypeError, ValueError) as cause:
            raise InputError(f"{call} must give hashable states and their probabilities") from cause
        total = sum(merged.values())
        if not abs(total - 1) <= 1e-6 or min(merged.values()) < 0:
            raise InputError(f"{call} must be at least 0 and sum to 1; the sum is {total:.8g}")
        chances = [chance / total for chance in merged.values() if chance]
        states = [state for state, chance in merged.items() if chance]
        self._make_room(len(states))
        found = Prospects(states, chances, list(itertools.accumulate(chances[:-1])))
        self._prospects[period, post] = found
        return found

    def drawn(self, period: int, post: Hashable, share: float) -> Hashable:
        """The state that a uniform draw gives."""
        prospects = self.prospects(period, post)
        return prospects.states[bisect_right(prospects.cumulative, share)]

    def session(self, rule: Rule) -> ProcessSession:
        return ProcessSession(self, rule.chooser(self))

    def run(self, policies: Sequence[Policy], trials: Trials) -> Outcomes:
        return run_trials(self, policies, trials)

    def replay(self, policy: Policy, seed: int, trial: int) -> Replay:
        return replay_trial(self, policy, seed, trial)


def _hashable(value: Any, name: str) -> Hashable:
    try:
        hash(value)
    except TypeError as cause:
        raise InputError(f"{name} must be hashable, such as a tuple: {cause}") from None
    return cast(Hashable, value)
