"""The files and options of `forehedge simulate budgets`."""

from dataclasses import dataclass
from pathlib import Path

from forehedge.cli.simulation_inputs import Inputs, Job
from forehedge.cli.simulation_tables import (
    Order,
    job_for,
)
from forehedge.errors import InputError
from forehedge.online import budgets
from forehedge.online.native import NativeRule
from forehedge.tables import Layout, read_per_label


@dataclass(frozen=True, kw_only=True)
class Budgets(Inputs):
    """Options for budgets.

    Parameters
    ----------
    order
        Take the queries as given, or shuffle them in each trial.
    forecast
        A file with each keyword and its expected number of queries, from which advice is planned.
        Without it the true numbers are used, and the rule that reads advice is marked as an oracle.
    noise
        The chance that a query's advice is replaced at random.
    trust
        For advised: how far to follow the advice, from 0 to 1.
    """

    order: Order = "given"
    forecast: Path | None = None
    noise: float | None = None
    trust: float = 0.5

    def other_files(self) -> list[Path | None]:
        return [self.forecast]

    def read(self, files: list[Path], layout: Layout | None) -> Job:
        if len(files) != 2:
            raise InputError(
                "budgets needs two files: the bids with their budgets, then the queries"
            )
        forecast = None if self.forecast is None else read_per_label(self.forecast)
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
        job.guesses.append((files[0], problem.guesses))
        return job
