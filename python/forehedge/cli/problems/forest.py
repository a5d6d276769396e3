"""The files and options of `forehedge simulate forest`."""

from dataclasses import dataclass
from pathlib import Path

from forehedge.cli.jobs import Inputs, Job, SideFiles
from forehedge.cli.problems.columns import Order, job_for, longest
from forehedge.online import forest
from forehedge.online.native import NativeRule
from forehedge.tables import Layout
from forehedge.tables.columns import Role, read_columns


@dataclass(frozen=True, kw_only=True)
class Forest(Inputs):
    """Options for forests.

    Parameters
    ----------
    prediction
        A file with each vertex and the predicted weight of its heaviest edge.
    noise
        Disturb the prediction, or else the exact one, by this share of the exact one's mean.
    order
        Shuffle the edges in each trial, or take them as given.
    trust
        For three-phase: how far to follow the prediction, from 0 to 1.
    margin
        For three-phase: how far below its prediction an edge may weigh.
    """

    prediction: Path | None = None
    noise: float | None = None
    order: Order = "random"
    trust: float = 0.5
    margin: float | None = None

    def other_files(self) -> list[Path | None]:
        return [self.prediction]

    def read(self, files: list[Path], layout: Layout | None) -> Job:
        ends = [Role("from", "from|source|first|u", False), Role("to", "to|target|second|v", False)]
        tables = [
            read_columns(path, [*ends, Role("weight", "weight|value|score|w")], layout)
            for path in files
        ]
        side_files = SideFiles(layout)
        predicted = side_files.read(self.prediction, "vertex")
        problems = []
        for table in tables:
            *pairs, weights = table.values.values()
            edges = list(zip(*pairs, strict=True))
            problems.append(
                forest.Problem(edges, weights, predicted, order=self.order, noise=self.noise)
            )
        rules: dict[str, NativeRule] = {
            "classical": forest.Classical(),
            "three-phase": forest.ThreePhase(self.trust, self.margin),
        }
        job = job_for(problems, rules, tables, longest(tables, "weight"))
        job.guesses += side_files.guesses
        return job
