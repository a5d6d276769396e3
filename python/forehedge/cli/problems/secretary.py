"""The files and options of `forehedge simulate secretary`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forehedge.cli.jobs import Inputs, Job
from forehedge.cli.problems.columns import Order, job_for, longest, read_amounts
from forehedge.online import secretary
from forehedge.online.native import NativeRule
from forehedge.tables import Layout
from forehedge.tables.columns import Role


@dataclass(frozen=True, kw_only=True)
class Secretary(Inputs):
    """Options for selection.

    Parameters
    ----------
    prediction
        The predicted greatest value.
    noise
        Disturb the prediction, or else the true greatest value, by this share of that value.
    picks
        How many values may be taken.
    order
        Shuffle the values in each trial, or take them as given.
    trust
        For three-phase: how far to follow the prediction, from 0 to 1.
    margin
        For three-phase: how far below the prediction a value may be.
    """

    prediction: float | None = None
    noise: float | None = None
    picks: int = 1
    order: Order = "random"
    trust: float = 0.5
    margin: float | None = None

    def read(self, files: list[Path], layout: Layout | None) -> Job:
        tables = read_amounts(files, [Role("value", "value|score|offer|bid|price|amount")], layout)
        options: Any = {"picks": self.picks, "order": self.order, "noise": self.noise}
        problems = [
            secretary.Problem(table.values["value"], self.prediction, **options) for table in tables
        ]
        rules: dict[str, NativeRule] = {
            "classical": secretary.Classical(),
            "three-phase": secretary.ThreePhase(self.trust, self.margin),
        }
        if self.picks > 1:
            rules["top-k"] = secretary.TopK()
        return job_for(problems, rules, tables, longest(tables, "value"))
