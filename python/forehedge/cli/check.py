"""`forehedge check PROBLEM FILE`."""

from dataclasses import astuple, dataclass

from cyclopts import Parameter

from forehedge import checks
from forehedge.cli.jobs import Job, problem_commands
from forehedge.cli.output import Output
from forehedge.errors import InputError

CHECK_FAILED = 1


@Parameter(name="*", group="Check")
@dataclass(frozen=True, kw_only=True)
class Check:
    """Which trials to check.

    Parameters
    ----------
    trials
        The number of random trials. Each instance gets at least one.
    seed
        Repeats an earlier run. By default one is drawn and reported.
    """

    trials: int = 2
    seed: int | None = None

    def run_job(self, job: Job, output: Output) -> None:
        if job.draw is not None:
            raise InputError("check draws no pictures; use simulate for those")
        found = checks.check(job.problem, job.policies, self.trials, seed=self.seed)
        heading = "subject", "check", "status", "detail"
        output.write(found, found.to_dict, lambda: [heading, *map(astuple, found.findings)])
        if not found:
            raise SystemExit(CHECK_FAILED)


check = problem_commands("check", Check)
