"""The files and options of `forehedge simulate caching`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from forehedge.cli.jobs import Inputs, Job
from forehedge.cli.problems.columns import job_for, longest, needed
from forehedge.online import caching
from forehedge.online.native import NativeRule
from forehedge.tables import Layout
from forehedge.tables.traces import read_traces


@dataclass(frozen=True, kw_only=True)
class Caching(Inputs):
    """Options for caching.

    Parameters
    ----------
    size
        The number of pages that fit in the cache. Required.
    predictor
        Where predictions come from. By default the file's own column, or else popu.
    noise
        Add e^(noise · z) to each prediction, for a standard normal z.
    """

    size: int | None = None
    predictor: Literal["popu", "pleco", "exact"] | None = None
    noise: float | None = None

    def read(self, files: list[Path], layout: Layout | None) -> Job:
        size = needed("--size", self.size)
        tables = [trace for path in files for trace in read_traces(path, layout)]
        problems = []
        for table in tables:
            if "prediction" in table.values:
                table.require("prediction", table.values["prediction"] >= 0, "it must be a time")
            prediction = self.predictor or table.values.get("prediction", "popu")
            problems.append(
                caching.Problem(table.values["page"], size, prediction, noise=self.noise)
            )
        rules: dict[str, NativeRule] = {
            "lru": caching.LRU(),
            "fifo": caching.FIFO(),
            "marker": caching.Marker(),
            "blind-oracle": caching.BlindOracle(),
            "predictive-marker": caching.PredictiveMarker(),
            "lmarker": caching.LMarker(),
            "combiner": caching.Combiner(),
            "guard": caching.Guard(),
        }
        return job_for(problems, rules, tables, 4 * longest(tables, "page"))
