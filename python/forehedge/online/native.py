"""What the problems share whose built-in rules are simulated by a `Game` of the Rust core.

Rust draws every trial. A policy written in Python is played on those same draws by the problem's
`_play`, which checks each action and keeps the score. That also replays a built-in rule, through
its live session.
"""

from __future__ import annotations

import json
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from forehedge import protocol
from forehedge._core.online import Game, policy_seed
from forehedge.arguments import real_number, seed_or_fresh, whole_number
from forehedge.errors import InputError
from forehedge.online.amounts import Floats
from forehedge.online.noise import Noise, as_noise
from forehedge.online.policies import BuiltinRule, check_setting, runs_in_rust
from forehedge.online.referee import Played
from forehedge.protocol import Guarantee, Outcomes, Policy, Remarks, Replay, Trials

if TYPE_CHECKING:
    from forehedge._core.online import _Predicted
    from forehedge._core.runtime import Tally

Draw = dict[str, Floats]
"""All that is random in one trial."""


class NativeRule(BuiltinRule):
    """A rule that is described to Rust in JSON."""

    _setting_kind: ClassVar[type]
    uses_prediction: ClassVar[bool] = False
    is_random: ClassVar[bool] = False
    sees_the_future: ClassVar[bool] = False

    def guarantee(
        self, setting: Any, error: float | None = None, optimum: float | None = None
    ) -> Guarantee | None:
        """The proven bounds on the expected ratio to hindsight, or None if there are none.

        With the prediction's `error`, as the problem defines it, `at_error` is the bound at that
        error. Some rules also need the `optimum` for that.
        """
        check_setting(setting, self._setting_kind)
        optimum = None if optimum is None else real_number("optimum", optimum, 0)
        bounds = self._bounds(setting, optimum)
        if bounds is None or error is None:
            return bounds
        error = real_number("error", error, 0)
        return replace(bounds, at_error=self._at_error(bounds, setting, error, optimum))

    def _bounds(self, setting: Any, optimum: float | None) -> Guarantee | None:
        return None

    def _at_error(
        self, bounds: Guarantee, setting: Any, error: float, optimum: float | None
    ) -> float:
        return bounds.robustness if error else bounds.consistency

    def _spec(self, setting: Any) -> Any:
        raise NotImplementedError

    def _needs_prediction(self) -> bool:
        return self.uses_prediction

    def _check_start(self, setting: Any) -> None:
        check_setting(setting, self._setting_kind)
        if self._needs_prediction() and getattr(setting, "prediction", True) is None:
            raise InputError(f"{type(self).__name__} needs a prediction in its setting")


class Native(protocol.Problem):
    _rule_kind: ClassVar[type[NativeRule]]
    _maximize: ClassVar[bool]
    _columns: ClassVar[tuple[str, ...]]
    _measure: ClassVar[str | None] = None
    """The one figure that each policy has besides its value."""

    _builds_hindsight: ClassVar[bool] = False
    """Whether a game that knows hindsight costs more to build than one that does not."""

    setting: Any
    noise: Any = None
    guesses: tuple[str, ...] = ()
    """What was guessed about the file that this problem was read from."""
    _has_prediction = False
    _is_oracle = False
    _is_fixed = False
    """Whether every trial has the same draws, so that a rule without chance need run only once."""
    _period = 1
    """The number of trials after which fixed draws repeat."""
    _once: tuple[tuple[str, bool], Floats] | None = None

    def _build(self, hindsight: bool) -> Game:
        raise NotImplementedError

    def _play(self, policy: Policy, draw: Draw, seed: int) -> Played:
        raise NotImplementedError

    def _instance(self, draw: Draw) -> Native:
        raise NotImplementedError

    def _guarantee(self, rule: Any) -> Guarantee | None:
        raise NotImplementedError

    def _trial_measures(self, hindsight: bool) -> list[str]:
        return ["error"] * self._has_prediction

    def _is_bound(self, trial_measures: dict[str, Floats]) -> bool:
        return False

    def _likeness(self) -> tuple[Hashable, float]:
        """A key and an error. Instances with one key give a rule the same spec and remarks, but
        for a guarantee that only weakens as the error grows.
        """
        return id(self), 0.0

    def _in_trial(self, trial: int) -> Native:
        return self

    def _set_noise(self, noise: Noise | float | None, is_random: bool) -> None:
        """For a problem whose prediction is in its setting."""
        self.noise = as_noise(noise)
        self._is_oracle = self.noise is not None and self.setting.prediction is None
        self._has_prediction = self._is_oracle or self.setting.prediction is not None
        self._is_fixed = not is_random and (self.noise is None or self.noise.scale == 0)

    def _predicted(self) -> _Predicted:
        given = self.setting.prediction
        model = None if self.noise is None else self.noise.model()
        return None if given is None else np.array(given, np.float64, ndmin=1), model

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_games"}

    @cached_property
    def _games(self) -> dict[bool, Game]:
        return {}

    def _game(self, hindsight: bool = False) -> Game:
        key = hindsight and self._builds_hindsight
        if key not in self._games:
            self._games[key] = self._build(hindsight)
        return self._games[key]

    def sample(self, count: int, seed: int | None = None) -> list[Any]:
        """The instances of the first `count` trials with this seed, each with its prediction."""
        seed, trials = seed_or_fresh(seed), range(whole_number("count", count))
        instances = [self._instance(self._game().draw(seed, trial)) for trial in trials]
        for instance in instances:
            instance._is_oracle = self._is_oracle
        return instances

    def replay(self, policy: Policy, seed: int, trial: int) -> Replay:
        self._is_native(policy)
        played = self._play(policy, self._game().draw(seed, trial), policy_seed(seed, trial))
        return Replay(self._columns, played.steps, played.value)

    def run(self, policies: Sequence[Policy], trials: Trials) -> Outcomes:
        rules = {at: policy for at, policy in enumerate(policies) if self._is_native(policy)}
        steady = {at: rule for at, rule in rules.items() if self._is_steady(rule)}
        varying = {at: rule for at, rule in rules.items() if at not in steady}
        values = np.empty((len(policies), len(trials.numbers)))
        measures = np.empty_like(values)

        def enter(group: dict[int, Policy], figures: Floats) -> Floats:
            values[list(group)] = figures[: len(group)]
            if self._measure:
                measures[list(group)] = figures[len(group) + 1 : 2 * len(group) + 1]
            return figures[[len(group), *range(len(figures) - len(names), len(figures))]]

        names = self._trial_measures(trials.hindsight)
        if self._is_fixed:
            once = self._run_once(list(steady.values()), trials)
            numbers = trials.numbers
            first, step = numbers.start % self._period, numbers.step % self._period
            shared = enter(steady, once[:, (first + step * np.arange(len(numbers))) % self._period])
        if varying or not self._is_fixed:
            shared = enter(varying, self._run_rules(list(varying.values()), trials))
        others = [at for at in range(len(policies)) if at not in rules]
        for column, trial in enumerate(trials.numbers if others else ()):
            played, seed = self._in_trial(trial), policy_seed(trials.seed, trial)
            draw = played._game().draw(trials.seed, trial)
            for at in others:
                _, values[at, column], measures[at, column] = played._play(policies[at], draw, seed)

        trial_measures = dict(zip(names, shared[1:], strict=True))
        return Outcomes(
            values,
            shared[0] if trials.hindsight else None,
            self._maximize,
            trials.hindsight and self._is_bound(trial_measures),
            {self._measure: measures} if self._measure else {},
            [self._remarks(policy, at in rules) for at, policy in enumerate(policies)],
            trial_measures,
        )

    def run_into(self, tally: Tally, policies: Sequence[Policy], trials: Trials) -> bool:
        if not all(self._is_native(policy) and not self._is_steady(policy) for policy in policies):
            return False
        self._game(trials.hindsight).run_into(tally, self._specs(policies), trials)
        return True

    @classmethod
    def stacked(cls, problems: Sequence[protocol.Problem]) -> protocol.Problem | None:
        from forehedge.online.stack import Stack

        alike = [problem for problem in problems if type(problem) is cls]
        # A subclass that runs its trials in a way of its own must be asked to.
        if len(alike) < len(problems) or cls.run is not Native.run:
            return None
        kinds = {(each._has_prediction, *each._trial_measures(True)) for each in alike}
        return Stack(alike) if len(kinds) == 1 else None

    def _is_native(self, policy: Policy) -> bool:
        if not runs_in_rust(policy, self._rule_kind):
            return False
        if policy._needs_prediction() and not self._has_prediction:
            raise InputError(
                f"{type(policy).__name__} needs a prediction: give the problem one, "
                "or give it noise to disturb the exact one"
            )
        return True

    def _is_steady(self, rule: Any) -> bool:
        return self._is_fixed and not rule.is_random

    def _specs(self, rules: Sequence[Any]) -> str:
        return json.dumps([rule._spec(self.setting) for rule in rules])

    def _figures(self, rules: Sequence[Policy], hindsight: bool) -> int:
        return len(rules) * (2 if self._measure else 1) + 1 + len(self._trial_measures(hindsight))

    def _run_rules(self, rules: Sequence[Policy], trials: Trials) -> Floats:
        figures = self._figures(rules, trials.hindsight)
        return self._game(trials.hindsight).run(self._specs(rules), figures, trials)

    def _run_once(self, rules: Sequence[Policy], trials: Trials) -> Floats:
        key, known = (self._specs(rules), trials.hindsight), self._once
        if known is None or known[0] != key:
            known = self._once = (
                key,
                self._run_rules(rules, replace(trials, numbers=range(self._period))),
            )
        return known[1]

    def _remarks(self, policy: Any, is_native: bool) -> Remarks:
        if not is_native:
            # We cannot see whether it reads the prediction, so assume that it does.
            return Remarks(oracle=self._is_oracle)
        is_oracle = policy.sees_the_future or (self._is_oracle and policy._needs_prediction())
        return Remarks(self._guarantee(policy), is_oracle)


def voided(guarantee: Guarantee | None, failed_premise: str | None) -> Guarantee | None:
    if guarantee is None or failed_premise is None:
        return guarantee
    return replace(guarantee, failed_premise=failed_premise)


def only(draw: Draw, name: str) -> float | None:
    """A drawn number, which may be absent."""
    return float(draw[name][0]) if draw[name].size else None


def indices(draw: Draw, name: str) -> list[int]:
    found: list[int] = draw[name].astype(np.int64).tolist()
    return found
