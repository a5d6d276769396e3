"""Finding the `reference` twin of a problem, and giving it the draws of a trial."""

from typing import Any

from forehedge._core.online import policy_seed
from forehedge.checks import allocation, dispatching, selection, timing
from forehedge.checks.comparison import Skipped
from forehedge.online import (
    budgets,
    caching,
    dispatch,
    forest,
    matching,
    rental,
    scheduling,
    secretary,
)
from forehedge.online.policies import BuiltinRule
from forehedge.protocol import Policy, Problem, Trials

_TWINS: list[tuple[tuple[type, ...], type[Any]]] = [
    ((secretary.Problem, secretary.Independent), selection.Secretary),
    ((forest.Problem, forest.Random), selection.Forest),
    ((matching.Problem, matching.Scarce), allocation.Matching),
    ((budgets.Problem, budgets.Traffic), allocation.Budgets),
    ((rental.Problem,), timing.Rental),
    ((scheduling.Problem, scheduling.Random), timing.Makespan),
    ((scheduling.Completion, scheduling.RandomCompletion), timing.Completion),
    ((caching.Problem, caching.Zipf), timing.Caching),
    ((dispatch.Problem,), dispatching.Dispatch),
]


def _twin(problem: Problem, seed: int, trial: int) -> Any:
    for kinds, twin in _TWINS:
        if isinstance(problem, kinds):
            return twin(problem, seed, trial)
    raise Skipped("this problem has no reference version")


def compare_decisions(policy: Policy, problem: Problem, seed: int, trial: int) -> str | None:
    if not isinstance(policy, BuiltinRule) or not type(policy).__module__.startswith("forehedge."):
        raise Skipped("only built-in rules have a reference version")
    twin, steps = _twin(problem, seed, trial), problem.replay(policy, seed, trial).steps
    detail: str | None = twin.decisions(policy, steps, policy_seed(seed, trial))
    return detail


def compare_hindsight(problem: Problem, seed: int, trial: int) -> str | None:
    twin = _twin(problem, seed, trial)
    outcomes = problem.run([], Trials(seed, range(trial, trial + 1), threads=1))
    assert outcomes.hindsight is not None
    detail: str | None = twin.hindsight(float(outcomes.hindsight[0]), outcomes.hindsight_is_bound)
    return detail
