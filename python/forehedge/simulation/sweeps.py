"""`sweep`: one simulation at each point of a grid."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from forehedge.arguments import flag, one_of
from forehedge.display import Display, Displayed
from forehedge.errors import InputError
from forehedge.extras import data_frame
from forehedge.simulation.grid import Point, point_text, points_of, taken_by, value_text
from forehedge.simulation.jobs import Job
from forehedge.simulation.printing import policy_label
from forehedge.simulation.report import Report
from forehedge.simulation.simulator import Simulator
from forehedge.simulation.sweep_plots import plot_frontier, plot_ratios

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Sweep(Displayed):
    """A report for each point of the grid. Iterating gives the (point, report) pairs."""

    points: list[Point]
    reports: list[Report]
    seed: int

    def __iter__(self) -> Iterator[tuple[Point, Report]]:
        return zip(self.points, self.reports, strict=True)

    def __len__(self) -> int:
        return len(self.points)

    def to_records(self) -> list[dict[str, Any]]:
        """One flat dict for each point and policy.

        A parameter that has the name of a figure, such as "robustness", is under "over_robustness".
        """
        rows = [
            (point, {f"mean_{name}": mean for name, mean in report.measures.items()} | record)
            for point, report in self
            for record in report.to_records()
        ]
        figures = {name for _, record in rows for name in record}
        keys = {name: f"over_{name}" if name in figures else name for name in self.points[0]}
        return [{keys[name]: point[name] for name in keys} | record for point, record in rows]

    def to_frame(self, library: str = "pandas") -> Any:
        """One row for each point and policy, as a pandas or polars data frame."""
        records = self.to_records()
        keys = dict.fromkeys(key for record in records for key in record)
        return data_frame({key: [record.get(key) for record in records] for key in keys}, library)

    def plot(
        self,
        x: str | None = None,
        ax: Axes | None = None,
        *,
        guarantees: bool = True,
        per_trial: bool = False,
    ) -> Axes:
        """Draw each policy's ratio with its interval, and its guarantee as a dashed line.

        `x` is a parameter, by default the first, or "error" for the mean error that the
        predictions really had. The guarantee is the one at that error where the error is fixed,
        and else the one for any prediction. `per_trial` draws the mean of each trial's own ratio,
        which has no interval, in place of the ratio of the means.
        """
        x = next(iter(self.points[0])) if x is None else one_of("x", x, [*self.points[0], "error"])
        switches = flag("guarantees", guarantees), flag("per_trial", per_trial)
        return plot_ratios(self, x, *switches, ax)

    def plot_frontier(self, ax: Axes | None = None) -> Axes:
        """Draw each policy's consistency against its robustness, and join the unbeaten points."""
        return plot_frontier(self, ax)

    def display(self) -> Display:
        labels = {
            name: policy_label(name, score) for r in self.reports for name, score in r.items()
        }

        def cell(report: Report, name: str) -> str:
            if name not in report:
                return "-"
            ratio = report[name].ratio
            return f"{report[name].mean:.6g}" if ratio is None else f"{ratio:.4f}"

        rows = [
            [*map(value_text, point.values()), *(cell(report, name) for name in labels)]
            for point, report in self
        ]
        first = self.reports[0]
        kind = (
            "a bound on hindsight"
            if any(r.hindsight_is_bound for r in self.reports)
            else "hindsight"
        )
        figure = "Means" if first.hindsight is None else f"Ratios to {kind}"
        title = f"{figure}: {first.trials:,} trials a row, seed {self.seed}"
        note = f"{'Higher' if first.maximize else 'Lower'} is better. Intervals are in to_frame()."
        return Display(
            title, [*self.points[0], *labels.values()], rows, [note], len(self.points[0])
        )


def sweep(
    make_problem: Any,
    policies: Any,
    over: Mapping[str, Iterable[Any]],
    trials: int = 10_000,
    *,
    seed: int | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    hindsight: bool = True,
    keep: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Sweep:
    """Simulate at every combination of the values in `over`, each with the same seed.

    Parameters
    ----------
    make_problem, policies
        What `simulate` takes, or a function that returns it. Each function is given the
        parameters that it names, as in `lambda noise: ...`.
    over
        The values of each parameter, as in `{"noise": [0, 0.5, 1]}`.
    seed, threads, executor, hindsight, keep, checkpoint
        As in `simulate`. One checkpoint serves the whole sweep.
    """
    points = points_of(over)
    problem_at, for_problem = _maker(make_problem, over)
    policies_at, for_policies = _maker(policies, over)
    if unused := [name for name in over if name not in for_problem + for_policies]:
        raise InputError(
            f"nothing takes the parameter {unused[0]!r}; make the problem or the policies "
            f"a function of it, as in lambda {unused[0]}: ..."
        )
    with Simulator(seed, threads, executor, checkpoint) as simulator:
        seed = simulator.seed
        jobs = (
            Job.of(problem_at(at), policies_at(at), trials, seed, hindsight, keep, point_text(at))
            for at in points
        )
        return Sweep(points, list(simulator.reports(jobs)), seed)


def _maker(given: Any, names: Iterable[str]) -> tuple[Callable[[Point], Any], list[str]]:
    """What `given` is at each point, and the parameters that it depends on."""
    if not callable(given) or (hasattr(given, "start") and not isinstance(given, type)):
        fixed = list(given) if isinstance(given, Iterator) else given
        return lambda point: fixed, []
    taken = taken_by(given, names)
    return lambda point: given(**{name: point[name] for name in taken}), taken
