"""`train`."""

from __future__ import annotations

from typing import Any

from forehedge.adp.processes.tables import Lookup
from forehedge.adp.resources.approximations import PiecewiseLinear
from forehedge.adp.resources.base import StagedModel
from forehedge.adp.resources.cuts import Cuts, why_not_cuts
from forehedge.adp.resources.linear_model import LinearModel
from forehedge.adp.rules import Model, checked_model
from forehedge.adp.stepsizes import Stepsize
from forehedge.adp.trained import Approximation, Settings, TrainedPolicy, rebuilt
from forehedge.arguments import real_number, seed_or_fresh, whole_number
from forehedge.errors import InputError
from forehedge.progress import Progress

MAX_ITERATIONS = 10**8


def train(
    model: Model,
    iterations: int = 300,
    *,
    values: Approximation | None = None,
    stepsize: Stepsize | None = None,
    explore: float | None = None,
    double_pass: float | None = None,
    solver: Any = None,
    seed: int | None = None,
    resume: TrainedPolicy | None = None,
) -> Any:
    """Learn the value of post-decision states along sample paths, and return the policy.

    Ctrl-C ends training early and returns what has been learned, with `interrupted` set.

    Parameters
    ----------
    iterations
        The number of paths.
    values
        The form of the values. The default is `PiecewiseLinear()` for a `ResourceModel`, `Cuts()`
        for a `LinearModel` whose periods are independent, and `Lookup()` for a `Process`.
    explore
        The chance of going on from another post-decision state than the best. The default is 0 for
        resources, where every solve values all of them. For a `Process` it is 0.2, or 0.5 with a
        table that averages over all outcomes.
    double_pass
        True learns from what really followed on the path, and False only from the next period. A
        number between blends them. By default resources get more of it the longer their horizon.
    solver
        "highs" or a PuLP solver, to solve stages as linear programs even if they are networks.
    seed
        If None, one is drawn and reported.
    resume
        A policy to go on from, with its settings. It is left as it is.
    """
    model, count = checked_model(model), whole_number("iterations", iterations, 0, MAX_ITERATIONS)
    if resume is None:
        settings = Settings(
            _instance("values", values, Approximation) or default_values(model),
            _instance("stepsize", stepsize, Stepsize),
            None if explore is None else real_number("explore", explore, 0, 1),
            None if double_pass is None else real_number("double_pass", double_pass, 0, 1),
            seed_or_fresh(seed),
            _solver(solver),
        )
        policy = settings.values.policy(model.copy(), settings)
    else:
        resume = _instance("resume", resume, TrainedPolicy)
        changes = values, stepsize, explore, double_pass, solver
        if any(change is not None for change in changes) or seed not in (None, resume.seed):
            raise InputError("a resumed policy keeps its settings and its seed; leave them out")
        if model.shape() != resume.model.shape():
            raise InputError(f"the policy was trained on {resume.model!r}, which has another shape")
        policy = rebuilt(model.copy(), resume.settings, resume.arrays())
    first = policy.iterations
    with Progress("Training", count) as progress:
        try:
            numbers = range(first, first + count)
            policy.learn(numbers, lambda: progress.update(policy.iterations - first))
        except KeyboardInterrupt:
            policy.interrupted = True
    return policy


def default_values(model: Model) -> Approximation:
    if not isinstance(model, StagedModel):
        return Lookup()
    if isinstance(model, LinearModel) and not why_not_cuts(model.form):
        return Cuts()
    return PiecewiseLinear()


def _solver(solver: Any) -> Any:
    is_highs = isinstance(solver, str) and solver == "highs"
    if not (solver is None or is_highs or hasattr(solver, "actualSolve")):
        raise InputError(f"solver must be 'highs' or a PuLP solver, not {solver!r:.40}")
    return solver


def _instance(name: str, value: Any, kind: type) -> Any:
    if isinstance(value, type) and issubclass(value, kind):
        raise InputError(f"{value.__name__} is a class; pass {name}={value.__name__}()")
    if value is not None and not isinstance(value, kind):
        raise InputError(f"{name} must be a {kind.__name__} from fh.adp, not {value!r:.40}")
    return value
