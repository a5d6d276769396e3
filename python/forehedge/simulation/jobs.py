"""One simulation's arguments, checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from forehedge.arguments import flag, is_iterable, whole_number
from forehedge.errors import InputError, LimitError
from forehedge.protocol import Policy, Problem
from forehedge.simulation.instances import Instances, checked_problem

MAX_POLICIES = 1000
MAX_KEPT_VALUES = 1 << 28

Policies = Mapping[str, Policy] | Iterable[Policy] | Policy


@dataclass(frozen=True)
class Job:
    problem: Problem
    policies: dict[str, Policy]
    count: int
    seed: int
    hindsight: bool
    keep: bool
    label: str
    """Tells this job from the others of a sweep."""

    @classmethod
    def of(
        cls,
        problem: Problem | Iterable[Problem],
        policies: Policies,
        trials: int,
        seed: int,
        hindsight: bool = True,
        keep: bool = False,
        label: str = "",
    ) -> Self:
        named = named_policies(policies)
        whole: Problem
        if is_iterable(problem) and not isinstance(problem, np.ndarray | Problem):
            whole = Instances(problem)
        else:
            whole = checked_problem(problem)
        unit = len(instances_of(whole))
        count = -(-whole_number("trials", trials, 1, 2**53) // unit) * unit
        if flag("keep", keep) and count * (len(named) + 1) > MAX_KEPT_VALUES:
            raise LimitError(
                f"keep=True holds at most {MAX_KEPT_VALUES:,} values; run fewer trials"
            )
        return cls(
            whole, named, count, seed, flag("hindsight", hindsight), flag("keep", keep), label
        )

    @property
    def players(self) -> list[Policy]:
        return list(self.policies.values())


def instances_of(problem: Problem) -> list[Problem]:
    return problem.problems if isinstance(problem, Instances) else [problem]


def named_policies(policies: Policies) -> dict[str, Policy]:
    named: dict[str, Policy] = {}
    if isinstance(policies, Mapping):
        named.update(policies)
    else:
        for policy in policies if is_iterable(policies) else [policies]:
            name = kind = str(getattr(policy, "report_name", type(policy).__name__))
            copies = 1
            while name in named:
                copies += 1
                name = f"{kind} {copies}"
            named[name] = policy
    if not 1 <= len(named) <= MAX_POLICIES:
        raise InputError(f"give from 1 to {MAX_POLICIES} policies, not {len(named)}")
    for policy in named.values():
        if isinstance(policy, type):
            raise InputError(f"{policy.__name__} is a class; pass {policy.__name__}()")
        if not callable(getattr(policy, "start", None)):
            raise InputError(
                f"{policy!r:.40} is not a policy: it has no start(setting, seed) method"
            )
    return named
