"""`tune`: choosing a policy's parameters on past instances."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from forehedge.arguments import is_iterable, real_number
from forehedge.display import Display, Displayed
from forehedge.errors import InputError
from forehedge.protocol import Guarantee, Policy, Problem
from forehedge.simulation.grid import Point, point_text, points_of, taken_by
from forehedge.simulation.jobs import Job
from forehedge.simulation.printing import guarantee_text
from forehedge.simulation.scores import Score, holding
from forehedge.simulation.simulator import Simulator

if TYPE_CHECKING:
    from concurrent.futures import Executor

# The tally's cost grows with the square of the policies that it pairs.
_POLICIES_AT_ONCE = 16


@dataclass(frozen=True)
class Candidate:
    """One setting, its score on the instances it was chosen on, and whether it is robust enough."""

    parameters: Point
    score: Score
    guarantee: Guarantee | None
    """The weakest over all the instances."""
    is_allowed: bool


@dataclass(frozen=True, repr=False)
class Tuning(Displayed):
    """The chosen `parameters` and their `policy`.

    `held_out` is its score on the instances that played no part in the choice. Its intervals cover
    the trials on those instances, and not how they differ from future ones.
    """

    parameters: Point
    policy: Policy
    held_out: Score
    candidates: list[Candidate]
    instances: tuple[int, int]
    """How many were chosen on, and how many were held out."""
    seed: int

    def display(self) -> Display:
        def figure(score: Score) -> str:
            return f"{score.mean:.6g}" if score.ratio is None else f"{score.ratio:.4f}"

        def verdict(each: Candidate) -> str:
            if each.parameters is self.parameters:
                return "chosen"
            return "" if each.is_allowed else "not robust enough"

        rows = [
            [
                point_text(each.parameters),
                figure(each.score),
                guarantee_text(each.guarantee),
                verdict(each),
            ]
            for each in self.candidates
        ]
        kind = "mean" if self.held_out.ratio is None else "ratio"
        notes = [
            f"On {self.instances[1]:,} held-out instances its {kind} is {figure(self.held_out)}."
        ]
        if self.held_out.oracle:
            notes.append("The predictions came from the instances themselves; expect less in use.")
        chosen = point_text(self.parameters)
        title = f"Best on {self.instances[0]:,} instances, seed {self.seed}: {chosen}"
        return Display(title, ["setting", kind, "guarantee", ""], rows, notes)


def tune(
    past_problems: Iterable[Problem],
    make_policy: Callable[..., Policy],
    over: Mapping[str, Iterable[Any]],
    robustness: float | None = None,
    *,
    holdout: float = 0.3,
    trials: int = 10_000,
    seed: int | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    hindsight: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Tuning:
    """Find the setting that did best in the past, among those whose guarantee is good enough.

    Parameters
    ----------
    past_problems
        Instances from oldest to newest, each with the prediction that was made for it at the time.
    make_policy
        A rule's class, or a function of the parameters that returns a policy.
    over
        The values to try for each parameter. Of equally good settings, the first is chosen.
    robustness
        The worst proven ratio that you accept, whatever the prediction: a floor for a reward and a
        cap for a cost. A guarantee that is only a limit counts, and one that is void does not.
    holdout
        The share of the instances, from the end, that is kept back to score the choice.
    trials, seed, threads, executor, hindsight, checkpoint
        As in `simulate`.
    """
    problems = list(past_problems) if is_iterable(past_problems) else []
    if len(problems) < 2:
        raise InputError("tune needs a list of at least two past instances, to hold one out")
    points = points_of(over)
    if not callable(make_policy) or taken_by(make_policy, over) != list(over):
        raise InputError(f"make_policy must be a class or a function that takes {', '.join(over)}")
    required = None if robustness is None else real_number("robustness", robustness, 0)
    kept_back = math.ceil(round(real_number("holdout", holdout, 0, 1) * len(problems), 9))
    split = len(problems) - min(max(kept_back, 1), len(problems) - 1)
    policies = [make_policy(**point) for point in points]

    groups = [
        policies[at : at + _POLICIES_AT_ONCE] for at in range(0, len(points), _POLICIES_AT_ONCE)
    ]

    with Simulator(seed, threads, executor, checkpoint) as simulator:
        seed = simulator.seed
        # The guarantee must also hold at the sizes of the later instances, so they get one trial.
        jobs = (
            Job.of(instances, group, count, seed, hindsight)
            for instances, count in ((problems[:split], trials), (problems[split:], 1))
            for group in groups
        )
        reports = list(simulator.reports(jobs))
        scores = [score for each in reports for score in each.values()]
        maximize = reports[0].maximize
        candidates = [
            _candidate(point, fitted, later, required, maximize)
            for point, fitted, later in zip(points, scores, scores[len(points) :], strict=False)
        ]
        best = _best(candidates, required, maximize)
        # Another seed, so that the luck of the draws that chose it does not score it too.
        last = Job.of(problems[split:], {"chosen": policies[best]}, trials, seed ^ 1, hindsight)
        held_out = simulator.report(last)["chosen"]
    counts = split, len(problems) - split
    return Tuning(points[best], policies[best], held_out, candidates, counts, seed)


def _candidate(
    point: Point, fitted: Score, later: Score, required: float | None, maximize: bool
) -> Candidate:
    mine, theirs = fitted.guarantee, later.guarantee
    weakest = mine.weakest(theirs, maximize) if mine and theirs else None
    return Candidate(point, fitted, weakest, _meets(weakest, required, maximize))


def _best(candidates: list[Candidate], required: float | None, maximize: bool) -> int:
    pick = max if maximize else min
    allowed = [at for at, candidate in enumerate(candidates) if candidate.is_allowed]
    if not allowed:
        proven = [bounds.robustness for each in candidates if (bounds := holding(each.guarantee))]
        nearest = (
            f"the best is {pick(proven):.4g}" if proven else "none has a guarantee that holds here"
        )
        raise InputError(f"no setting has robustness {required:g}; {nearest}")
    return pick(allowed, key=lambda at: candidates[at].score.mean)


def _meets(guarantee: Guarantee | None, required: float | None, maximize: bool) -> bool:
    if required is None:
        return True
    if guarantee is None or guarantee.failed_premise:
        return False
    excess = guarantee.robustness - required
    return (excess if maximize else -excess) >= -1e-12
