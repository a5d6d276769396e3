"""The files and options of `forehedge simulate scheduling` and `completion`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forehedge.arguments import whole_number
from forehedge.cli.jobs import Inputs, Job
from forehedge.cli.problems.columns import Order, job_for, longest, needed, read_amounts
from forehedge.online import scheduling
from forehedge.online.native import Native, NativeRule
from forehedge.tables import Layout
from forehedge.tables.columns import PREDICTION, Role


@dataclass(frozen=True, kw_only=True)
class Completion(Inputs):
    """Options for scheduling.

    Parameters
    ----------
    batch
        Cut each file into instances of this many jobs.
    noise
        Disturb the predictions, or else the true sizes, by this share of the mean size.
    trust
        How far the hedged rule follows the predictions, from 0 to 1.
    """

    batch: int | None = None
    noise: float | None = None
    trust: float = 0.5

    def _problem(self, sizes: Any, prediction: Any) -> Native:
        return scheduling.Completion(sizes, prediction, noise=self.noise)

    def _rules(self) -> dict[str, NativeRule]:
        trusts = {"round-robin": 0.0, "hedged": self.trust, "blind": 1.0}
        return {name: scheduling.RoundRobin(trust) for name, trust in trusts.items()}

    def read(self, files: list[Path], layout: Layout | None) -> Job:
        size = Role("size", "size|run|runtime|actual|duration|length|processing")
        tables = read_amounts(files, [size, PREDICTION], layout)
        step = (
            longest(tables, "size") if self.batch is None else whole_number("batch", self.batch, 1)
        )
        problems = []
        for table in tables:
            sizes, predicted = table.values["size"], table.values.get("prediction")
            for jobs in (slice(start, start + step) for start in range(0, len(sizes), step)):
                problems.append(
                    self._problem(sizes[jobs], None if predicted is None else predicted[jobs])
                )
        return job_for(problems, self._rules(), tables, step)


@dataclass(frozen=True, kw_only=True)
class Makespan(Completion):
    """Options for the makespan.

    Parameters
    ----------
    machines
        The number of identical machines. Required.
    order
        Take the jobs as given, or shuffle them in each trial.
    search
        The most steps of the search for each optimum. With 0, hindsight is the plain lower bound.
    """

    machines: int | None = None
    order: Order = "given"
    search: int = 2_000_000

    def _problem(self, sizes: Any, prediction: Any) -> Native:
        machines = needed("--machines", self.machines)
        return scheduling.Problem(
            sizes, machines, prediction, order=self.order, noise=self.noise, search=self.search
        )

    def _rules(self) -> dict[str, NativeRule]:
        return {
            "list": scheduling.List(),
            "longest-first": scheduling.LongestFirst(),
            "dispatch": scheduling.Dispatch(),
            "static": scheduling.Static(),
            "hedged": scheduling.Hedged(self.trust),
        }
