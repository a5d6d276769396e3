"""Problems made of other problems: a list of instances, or a function that draws them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from forehedge._core.runtime import instance_seed
from forehedge.errors import InputError
from forehedge.protocol import Outcomes, Policy, Problem, Replay, Trials


class Family(Problem):
    """A new instance for every trial, from `make(rng)`, where `rng` is a numpy `Generator`.

    `make` runs on the calling thread, and its trials one after another. Built-in families, such
    as `matching.Uniform`, run wholly in Rust and on every core.
    """

    def __init__(self, make: Callable[[np.random.Generator], Problem]) -> None:
        if not callable(make):
            raise InputError(
                f"Family needs a function from a random generator to a problem, not {make!r:.40}"
            )
        self.make = make

    def __repr__(self) -> str:
        return f"Family({getattr(self.make, '__name__', type(self.make).__name__)})"

    def instance(self, seed: int, trial: int) -> Problem:
        """The instance that a simulation with this seed uses in this trial."""
        generator = np.random.Generator(np.random.PCG64(instance_seed(seed, trial)))
        return checked_problem(self.make(generator))

    def run(self, policies: Sequence[Policy], trials: Trials) -> Outcomes:
        def parts() -> Iterator[tuple[slice, Outcomes]]:
            for at, trial in enumerate(trials.numbers):
                one = replace(trials, numbers=range(trial, trial + 1), threads=1)
                yield slice(at, at + 1), self.instance(trials.seed, trial).run(policies, one)

        return _gathered(parts(), len(trials.numbers))

    def replay(self, policy: Policy, seed: int, trial: int) -> Replay:
        return self.instance(seed, trial).replay(policy, seed, trial)


class Instances(Problem):
    """A list of instances, which the trials take in turn."""

    def __init__(self, problems: Iterable[object]) -> None:
        self.problems = [checked_problem(problem) for problem in problems]
        if not self.problems:
            raise InputError("the list of problems is empty")

    def __repr__(self) -> str:
        return f"{len(self.problems):,} instances"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_stack"}

    @cached_property
    def _stack(self) -> Problem | None:
        return self.problems[0].stacked(self.problems)

    def run(self, policies: Sequence[Policy], trials: Trials) -> Outcomes:
        count = len(self.problems)
        # A stack prepares every instance, which a batch that meets only some should not pay for.
        if len(trials.numbers) >= count > 1 and self._stack is not None:
            return self._stack.run(policies, trials)

        def parts() -> Iterator[tuple[slice, Outcomes]]:
            for at, trial in enumerate(trials.numbers[:count]):
                its_own = replace(trials, numbers=trials.numbers[at::count])
                yield slice(at, None, count), self.problems[trial % count].run(policies, its_own)

        return _gathered(parts(), len(trials.numbers))

    def replay(self, policy: Policy, seed: int, trial: int) -> Replay:
        return self.problems[trial % len(self.problems)].replay(policy, seed, trial)


def checked_problem(problem: object) -> Problem:
    if not isinstance(problem, Problem):
        raise InputError(
            f"expected a problem, such as matching.Problem(weights), not a {type(problem).__name__}"
        )
    return problem


def combined(whole: Outcomes, part: Outcomes) -> Outcomes:
    """`whole` with the arrays it has, the claims that also hold for `part`, and all their notes."""
    kinds = [(o.maximize, o.hindsight is None, list(o.measures)) for o in (whole, part)]
    if kinds[0] != kinds[1]:
        raise InputError("all instances in one simulation must be of the same kind of problem")
    policies = range(len(whole.values))
    remarks = [whole.remarks_on(at).merged(part.remarks_on(at), whole.maximize) for at in policies]
    is_bound = whole.hindsight_is_bound or part.hindsight_is_bound
    shared = {
        name: row for name, row in whole.trial_measures.items() if name in part.trial_measures
    }
    notes = tuple(dict.fromkeys([*whole.notes, *part.notes]))
    return replace(
        whole, remarks=remarks, hindsight_is_bound=is_bound, trial_measures=shared, notes=notes
    )


def _gathered(parts: Iterator[tuple[slice, Outcomes]], count: int) -> Outcomes:
    whole = None
    for columns, part in parts:
        if whole is None:
            shape = len(part.values), count
            whole = replace(
                part,
                values=np.empty(shape),
                hindsight=None if part.hindsight is None else np.empty(count),
                measures={name: np.empty(shape) for name in part.measures},
                trial_measures={name: np.empty(count) for name in part.trial_measures},
            )
        whole = combined(whole, part)
        whole.values[:, columns] = part.values
        if whole.hindsight is not None:
            whole.hindsight[columns] = part.hindsight
        for name, measure in whole.measures.items():
            measure[:, columns] = part.measures[name]
        for name, row in whole.trial_measures.items():
            row[columns] = part.trial_measures[name]
    if whole is None:
        raise InputError("there are no trials to run")
    return whole
