"""`check`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal

from forehedge.arguments import is_iterable, seed_or_fresh, whole_number
from forehedge.checks.comparison import Failed, Skipped
from forehedge.checks.twins import compare_decisions, compare_hindsight
from forehedge.display import Display, Displayed
from forehedge.errors import InputError, LimitError
from forehedge.protocol import Policy, Problem, Trials
from forehedge.simulation.instances import Family, checked_problem
from forehedge.simulation.jobs import named_policies

Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Finding:
    """The result of one check on a policy, or on "hindsight"."""

    subject: str
    check: str
    status: Status
    detail: str = ""


@dataclass(frozen=True, repr=False)
class Checks(Displayed):
    """What `check` found. It is true if nothing failed."""

    title: str
    findings: list[Finding]
    trials: int
    seed: int

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "failed"]

    def __bool__(self) -> bool:
        return not self.failures

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"ok": bool(self)}

    def display(self) -> Display:
        columns = ["feasible", "repeatable", "reference"]
        rows: dict[str, dict[str, str]] = {}
        for finding in self.findings:
            rows.setdefault(finding.subject, {})[finding.check] = finding.status
        notes = [f"{f.subject}, {f.check}: {f.detail}." for f in self.findings if f.detail]
        notes.append("Nothing failed." if self else f"Failed: {len(self.failures)}.")
        cells = [
            [name, *(row.get(column, "-") for column in columns)] for name, row in rows.items()
        ]
        return Display(
            f"{self.title}: {self.trials} trials, seed {self.seed}", ["", *columns], cells, notes, 4
        )


def check(
    problem: Problem | Iterable[Problem],
    policies: Mapping[str, Policy] | Iterable[Policy] | Policy,
    trials: int = 5,
    *,
    seed: int | None = None,
) -> Checks:
    """Play each policy on a few trials, and check what it did. The result is true if all is well.

    - feasible: every action was allowed.
    - repeatable: the same seed gives the same decisions and value, whatever ran before. For a
      built-in rule that also compares the simulation with its live session.
    - reference: a built-in rule made the decisions of its plain Python twin, and hindsight has the
      twin's value. The twins are slow, so a long instance is compared on its first arrivals only.

    The arguments are those of `simulate`.
    """
    named, seed = named_policies(policies), seed_or_fresh(seed)
    given = list(problem) if is_iterable(problem) else [problem]
    if not given:
        raise InputError("the list of problems is empty")
    count = max(whole_number("trials", trials, 1, 100_000), len(given))
    problems = [checked_problem(given[trial % len(given)]) for trial in range(count)]
    cases = [
        (p.instance(seed, at) if isinstance(p, Family) else p, at) for at, p in enumerate(problems)
    ]

    def finding(
        subject: str, name: str, test: Callable[[Problem, int, int], str | None]
    ) -> Finding:
        details = []
        for instance, trial in cases:
            try:
                details.append(test(instance, seed, trial))
            except Skipped as reason:
                return Finding(subject, name, "skipped", str(reason))
            except LimitError:
                raise
            except (Failed, InputError) as fault:
                return Finding(subject, name, "failed", f"in trial {trial}, {fault}")
        return Finding(subject, name, "passed", next(filter(None, details), ""))

    findings = [finding("hindsight", "reference", compare_hindsight)]
    for name, policy in named.items():
        findings.append(finding(name, "feasible", partial(_feasible, policy)))
        if findings[-1].status == "passed":
            findings.append(finding(name, "repeatable", partial(_repeatable, policy)))
            findings.append(finding(name, "reference", partial(compare_decisions, policy)))
    return Checks(
        repr(given[0]) if len(given) == 1 else f"{len(given):,} instances", findings, count, seed
    )


def _feasible(policy: Policy, problem: Problem, seed: int, trial: int) -> None:
    problem.replay(policy, seed, trial)


def _repeatable(policy: Policy, problem: Problem, seed: int, trial: int) -> None:
    first = problem.replay(policy, seed, trial)
    # Another trial comes in between, to catch a policy that carries something over.
    both = problem.run([policy], Trials(seed, range(trial, trial + 2), threads=1, hindsight=False))
    if problem.replay(policy, seed, trial).steps != first.steps:
        raise Failed(
            "the same seed gave other decisions; draw from `seed`, and start each run afresh"
        )
    if not math.isclose(both.values[0, 0], first.value, rel_tol=1e-9):
        raise Failed(
            f"the simulation scored {both.values[0, 0]:.12g} and its replay {first.value:.12g}"
        )
