"""The files and options of `forehedge simulate budgets`."""

from dataclasses import dataclass
from pathlib import Path

from forehedge.cli.jobs import Inputs, Job, SideFiles
from forehedge.cli.problems.columns import Order, job_for
from forehedge.errors import InputError
from forehedge.online import budgets
from forehedge.online.native import NativeRule
from forehedge.tables import Layout


@dataclass(frozen=True, kw_only=True)
class Budgets(Inputs):
    """Options for budgets.

    Parameters
    ----------
    order
        Take the queries as given, or shuffle them in each trial.
    prediction
        A file with each keyword and its expected number of queries, from which advice is planned.
        Without it the true numbers are used, and the rule that reads advice is marked as an oracle.
    noise
        The chance that a query's advice is replaced at random.
    trust
        For advised: how far to follow the advice, from 0 to 1.
    """

    order: Order = "given"
    prediction: Path | None = None
    noise: float | None = None
    trust: float = 0.5

    def other_files(self) -> list[Path | None]:
        return [self.prediction]

    def read(self, files: list[Path], layout: Layout | None) -> Job:
        if len(files) != 2:
            raise InputError(
                "budgets needs two files: the bids with their budgets, then the queries"
            )
        side_files = SideFiles(layout)
        forecast = side_files.read(self.prediction, "keyword")
        plain = budgets.Problem.read(files[0], files[1], layout, order=self.order)
        problem = plain.with_prediction(plain.advice(forecast), self.noise)
        rules: dict[str, NativeRule] = {
            "greedy": budgets.Greedy(),
            "balance": budgets.Balance(),
            "advised": budgets.Advised(self.trust),
            "prices": budgets.Prices(),
            "hindsight-prices": budgets.Prices.learn(problem),
        }
        # Learning prices solves a linear program in every trial.
        job = job_for([problem], rules, [], 100_000 + (problem.setting.arrivals or 0))
        job.guesses += [(files[0], plain.guesses), *side_files.guesses]
        return job
