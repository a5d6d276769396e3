"""The problems that the command line knows."""

from forehedge.cli.jobs import Inputs
from forehedge.cli.problems.budgets import Budgets
from forehedge.cli.problems.caching import Caching
from forehedge.cli.problems.dispatch import Dispatch
from forehedge.cli.problems.forest import Forest
from forehedge.cli.problems.matching import Matching
from forehedge.cli.problems.rental import Rental
from forehedge.cli.problems.scheduling import Completion, Makespan
from forehedge.cli.problems.secretary import Secretary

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
