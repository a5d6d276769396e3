"""The files, options and rules of each problem on the command line."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from forehedge.arguments import whole_number
from forehedge.cli.simulation_dispatch import Dispatch
from forehedge.cli.simulation_inputs import Inputs, Job
from forehedge.cli.simulation_matching import Matching
from forehedge.errors import InputError
from forehedge.online import budgets, caching, forest, rental, scheduling, secretary
from forehedge.online.native import Native, NativeRule
from forehedge.tables import Layout, read_per_label
from forehedge.tables.columns import PREDICTED, Columns, Role, read_columns, read_traces

Order = Literal["random", "given"]

_PREDICTION = Role("prediction", PREDICTED, is_required=False)

# Arrivals that each rule meets in all trials together, if the user names no number of trials.
_ARRIVALS_BY_DEFAULT = 20_000_000

_Value = TypeVar("_Value")


def _job(
    problems: list[Any], rules: dict[str, NativeRule], tables: list[Columns], arrivals: int
) -> Job:
    """Leaves out the rules that need a prediction, if an instance has none."""
    predicted = all(isinstance(problem, Native) and problem._has_prediction for problem in problems)
    usable = {
        name: rule for name, rule in rules.items() if predicted or not rule._needs_prediction()
    }
    guesses = {Path(table.path): table.guesses for table in tables}
    trials = min(2000, max(2, _ARRIVALS_BY_DEFAULT // max(arrivals, 1)))
    return Job(problems, dict(usable), list(guesses.items()), trials)


def _amounts(files: list[Path], roles: list[Role], layout: Layout | None) -> list[Columns]:
    tables = [read_columns(path, roles, layout) for path in files]
    for table in tables:
        for role, values in table.values.items():
            table.require(role, values >= 0, "it must be at least 0")
    return tables


def _longest(tables: list[Columns], role: str) -> int:
    return max(len(table.values[role]) for table in tables)


def _needed(option: str, value: _Value | None) -> _Value:
    if value is None:
        raise InputError(f"this problem needs {option}")
    return value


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
        tables = _amounts(files, [Role("value", "value|score|offer|bid|price|amount")], layout)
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
        return _job(problems, rules, tables, _longest(tables, "value"))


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
        predicted = None if self.prediction is None else read_per_label(self.prediction)
        if predicted is not None and not isinstance(predicted, dict):
            raise InputError(f"{self.prediction} must name the vertex beside each prediction")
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
        return _job(problems, rules, tables, _longest(tables, "weight"))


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
        problem = plain.with_advice(plain.advice(forecast), self.noise)
        rules: dict[str, NativeRule] = {
            "greedy": budgets.Greedy(),
            "balance": budgets.Balance(),
            "advised": budgets.Advised(self.trust),
            "prices": budgets.Prices(),
            "hindsight-prices": budgets.Prices.learn(problem),
        }
        # Learning prices solves a linear program in every trial.
        job = _job([problem], rules, [], 100_000 + (problem.setting.arrivals or 0))
        job.guesses.append((files[0], problem.guesses))
        return job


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
        price = _needed("--price", self.price)
        tables = _amounts(
            files, [Role("days", "day|actual|needed|duration|length"), _PREDICTION], layout
        )
        problems = []
        for table in tables:
            days = table.values["days"]
            table.require("days", (days % 1 == 0) & (days <= 2**51), "it must be a whole number")
            predictions = table.values.get("prediction", [None] * len(days))
            for needed, predicted in zip(days.tolist(), predictions, strict=True):
                problems.append(rental.Problem(needed, price, predicted, noise=self.noise))
        rules: dict[str, NativeRule] = {
            "break-even": rental.BreakEven(),
            "randomized": rental.Randomized(),
            "trusting": rental.Trusting(self.trust),
            "randomized-trusting": rental.RandomizedTrusting(self.trust),
            "blind": rental.Blind(),
        }
        return _job(problems, rules, tables, 1)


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
        tables = _amounts(files, [size, _PREDICTION], layout)
        step = (
            _longest(tables, "size") if self.batch is None else whole_number("batch", self.batch, 1)
        )
        problems = []
        for table in tables:
            sizes, predicted = table.values["size"], table.values.get("prediction")
            for jobs in (slice(start, start + step) for start in range(0, len(sizes), step)):
                problems.append(
                    self._problem(sizes[jobs], None if predicted is None else predicted[jobs])
                )
        return _job(problems, self._rules(), tables, step)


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
        machines = _needed("--machines", self.machines)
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
        size = _needed("--size", self.size)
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
        return _job(problems, rules, tables, 4 * _longest(tables, "page"))


_JOBS = "A row for each job, with its true size and perhaps a prediction."

# For each problem: its options, what it is, and what its files hold.
PROBLEMS: dict[str, tuple[type[Inputs], str, str]] = {
    "matching": (
        Matching,
        "Online weighted matching, from a matrix or an edge list of weights.",
        "Weights, arrivals by resources: CSV, gzipped CSV, xlsx or npy. Each is one instance.",
    ),
    "secretary": (Secretary, "Choosing the best of a stream of values.", "A column of values."),
    "forest": (Forest, "Choosing a heavy forest.", "A row for each edge: from, to, weight."),
    "budgets": (
        Budgets,
        "Allocating queries to advertisers with budgets.",
        "Two files: rows of advertiser, keyword, bid and budget; then each query's keyword.",
    ),
    "rental": (Rental, "Rent or buy.", "A row for each rental: its days and perhaps a prediction."),
    "scheduling": (Makespan, "The makespan on identical machines.", _JOBS),
    "completion": (Completion, "The sum of completion times on one machine.", _JOBS),
    "caching": (
        Caching,
        "Choosing pages to evict from a cache.",
        "A row for each request, with its page and perhaps a prediction; or a trace on each line.",
    ),
    "dispatch": (
        Dispatch,
        "Sending workers to requests that appear over time and space.",
        "Requests, then workers: a row for each, with its time and place. Or one log of both.",
    ),
}
