"""The files and options of `forehedge simulate rental`."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from forehedge.cli.jobs import Inputs, Job
from forehedge.cli.problems.columns import job_for, needed, read_amounts
from forehedge.online import rental
from forehedge.online.native import NativeRule
from forehedge.tables import Layout
from forehedge.tables.columns import PREDICTION, Role


@dataclass(frozen=True, kw_only=True)
class Rental(Inputs):
    """Options for rentals.

    Parameters
    ----------
    price
        The price of buying, in days of rent. Required.
    noise
        Disturb the predictions, or else the true days, by this share of the price.
    trust
        How far the trusting rules follow a prediction, from 0 to 1.
    """

    price: int | None = None
    noise: float | None = None
    trust: float = 0.5

    def read(self, files: list[Path], layout: Layout | None) -> Job:
        price = needed("--price", self.price)
        tables = read_amounts(
            files, [Role("days", "day|actual|needed|duration|length"), PREDICTION], layout
        )
        # Rows repeat, and equal rentals can share one instance.
        instance = cache(partial(rental.Problem, noise=self.noise))
        problems = []
        for table in tables:
            days = table.values["days"]
            table.require("days", (days % 1 == 0) & (days <= 2**51), "it must be a whole number")
            given = table.values.get("prediction")
            predictions = [None] * len(days) if given is None else given.tolist()
            for length, predicted in zip(days.astype(int).tolist(), predictions, strict=True):
                problems.append(instance(length, price, predicted))
        rules: dict[str, NativeRule] = {
            "break-even": rental.BreakEven(),
            "randomized": rental.Randomized(),
            "trusting": rental.Trusting(self.trust),
            "randomized-trusting": rental.RandomizedTrusting(self.trust),
            "blind": rental.Blind(),
        }
        return job_for(problems, rules, tables, 1)
