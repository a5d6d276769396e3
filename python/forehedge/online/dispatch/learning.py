"""The Python side of learning values from past logs."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from forehedge._core.online import learn_dispatch_values
from forehedge.arguments import is_iterable, seed_or_fresh, whole_number
from forehedge.errors import InputError

if TYPE_CHECKING:
    from forehedge.online.dispatch.problem import Problem
    from forehedge.online.dispatch.values import Values

_LONGEST_DEFAULT_INTERVAL = 10.0


def past_problems(past: Any) -> list[Problem]:
    problems = list(past) if is_iterable(past) else [past]
    if not problems or not all(hasattr(problem, "_typical_patience") for problem in problems):
        raise InputError("learn needs one or more past instances of dispatch.Problem")
    if len({(p.setting.geographic, p.setting.timestamps) for p in problems}) > 1:
        raise InputError("the past instances must all have the same kinds of place and of time")
    return problems


def suitable_interval(problems: list[Problem]) -> float:
    """A round number that gives a typical request several batches."""
    patience = float(np.median([problem._typical_patience for problem in problems]))
    return min(float(f"{patience / 6:.1g}") or 1.0, _LONGEST_DEFAULT_INTERVAL)


def learned_values(
    problems: list[Problem], empty: Values, rule: str, replays: int, seed: int
) -> Values:
    logs = [problem._log for problem in problems]
    count = whole_number("replays", replays, 1, 100_000)
    table = learn_dispatch_values(logs, rule, count, seed_or_fresh(seed))
    sources = frozenset(problem._fingerprint for problem in problems)
    return replace(empty, table=table.reshape(empty.table.shape), sources=sources)
