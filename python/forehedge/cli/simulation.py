"""What the commands that simulate share: their options, and writing the report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from forehedge.cli.jobs import Job
from forehedge.cli.output import Output
from forehedge.cli.pictures import check_picture, save_picture
from forehedge.simulation import simulate


@Parameter(name="*", group="Simulation")
@dataclass(frozen=True, kw_only=True)
class Simulation:
    """How to run the trials.

    Parameters
    ----------
    trials
        The number of random trials: by default 2,000, or fewer for a long instance.
    seed
        Repeats an earlier run. By default one is drawn and reported.
    threads
        By default, every core.
    hindsight
        Score against the hindsight optimum.
    checkpoint
        Save progress to this file, and go on from it if it exists.
    plot
        Draw the report to this .png, .svg or .pdf file.
    """

    trials: int | None = None
    seed: int | None = None
    threads: int | None = None
    hindsight: Annotated[bool, Parameter(negative="--no-hindsight")] = True
    checkpoint: Path | None = None
    plot: Path | None = None

    def run_job(self, job: Job, output: Output) -> None:
        check_picture("--plot", self.plot)
        trials = job.trials if self.trials is None else self.trials
        report = simulate(
            job.problem,
            job.policies,
            trials,
            seed=self.seed,
            threads=self.threads,
            hindsight=self.hindsight,
            checkpoint=self.checkpoint,
        )
        records = report.to_records()
        output.write(report, report.to_dict, lambda: [records[0], *(r.values() for r in records)])
        if self.plot is not None:
            save_picture(report.plot, self.plot)
        if job.draw is not None:
            job.draw(report)
