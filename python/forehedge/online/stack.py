"""A list of instances of one problem, run in one call to Rust."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from forehedge._core.online import Games
from forehedge.online.amounts import Floats
from forehedge.online.native import Native
from forehedge.protocol import Policy, Remarks, Trials


class Stack(Native):
    """Trials take the instances in turn. They have the same figures and kind of prediction."""

    def __init__(self, problems: Sequence[Native]) -> None:
        self._problems, first = problems, problems[0]
        for name in ("_rule_kind", "_maximize", "_measure", "_has_prediction"):
            setattr(self, name, getattr(first, name))
        self._is_fixed = all(problem._is_fixed for problem in problems)
        self._period = len(problems)

        # Specs and guarantees take far longer than a short trial, so like instances share them.
        worst: dict[Hashable, tuple[int, float, Native]] = {}
        groups = []
        for problem in problems:
            key, error = problem._likeness()
            known = worst.get(key)
            if known is None or error > known[1]:
                known = worst[key] = len(worst) if known is None else known[0], error, problem
            groups.append(known[0])
        self._groups = np.array(groups, np.uint32)
        self._examples = [problem for _, _, problem in worst.values()]
        self._stacked: dict[bool, Games] = {}
        self._known_remarks: dict[int, tuple[Policy, Remarks]] = {}

    def _in_trial(self, trial: int) -> Native:
        return self._problems[trial % self._period]

    def _trial_measures(self, hindsight: bool) -> list[str]:
        return self._problems[0]._trial_measures(hindsight)

    def _is_bound(self, trial_measures: dict[str, Floats]) -> bool:
        return self._problems[0]._is_bound(trial_measures)

    def _specs(self, rules: Sequence[Policy]) -> str:
        return "\n".join(example._specs(rules) for example in self._examples)

    def _run_rules(self, rules: Sequence[Policy], trials: Trials) -> Floats:
        hindsight = trials.hindsight
        if hindsight not in self._stacked:
            self._stacked[hindsight] = Games([each._game(hindsight) for each in self._problems])
        described = self._specs(rules).splitlines(), self._groups
        return self._stacked[hindsight].run(described, self._figures(rules, hindsight), trials)

    def _remarks(self, policy: Any, is_native: bool) -> Remarks:
        if id(policy) not in self._known_remarks:
            each = (example._remarks(policy, is_native) for example in self._examples)
            merged = reduce(lambda first, other: first.merged(other, self._maximize), each)
            # The policy is kept so that its id stays its own.
            self._known_remarks[id(policy)] = policy, merged
        return self._known_remarks[id(policy)][1]
