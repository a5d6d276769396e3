"""Simulating every online problem, beside numba and numpy. Arguments pick rows by their words."""

import itertools
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import forehedge as fh
from forehedge.online import (
    Distribution,
    budgets,
    caching,
    forest,
    matching,
    rental,
    scheduling,
    secretary,
)
from harness import Measurement, hardware, measure, print_header, print_row, verdict

OVER_NUMBA, MEAN_OVER_NUMBA, OVER_NUMPY, TWO_THREADS = 1, 2, 5, 1.7


@dataclass(frozen=True)
class Job:
    problem: Any
    rule: Any
    peer: str
    arguments: tuple[Any, ...]


def choosing(count: int, noise: float) -> Job:
    values = np.sort(np.random.default_rng(count).random(count))[::-1].copy()
    rule = secretary.ThreePhase() if noise else secretary.Classical()
    ends = [int(share * count) for share in rule.shares] if noise else [rule.skipped(count)] * 2
    return Job(
        secretary.Problem(values, noise=noise or None), rule, "secretary", (values, *ends, noise)
    )


def prophet(count: int) -> Job:
    rule = secretary.Prophet(Distribution.uniform())
    problem = secretary.Independent(Distribution.uniform(), count)
    return Job(problem, rule, "prophet", (np.array(rule.thresholds(count)),))


def renting(noise: float) -> Job:
    if not noise:
        return Job(rental.Problem(range(1, 60), 20), rental.BreakEven(), "break_even", (59, 20.0))
    problem, rule = rental.Problem(range(1, 60), 20, noise=noise), rental.RandomizedTrusting()
    return Job(problem, rule, "randomized_rental", (59, 20.0, noise, 40.0, 10.0))


def makespan(jobs: int, machines: int, noise: float) -> Job:
    problem = scheduling.Random(jobs, machines, noise=noise or None, search=0)
    rule = scheduling.Dispatch() if noise else scheduling.List()
    return Job(problem, rule, "makespan", (jobs, machines, noise))


def round_robin(jobs: int) -> Job:
    problem = scheduling.RandomCompletion(jobs, noise=0.5)
    return Job(problem, scheduling.RoundRobin(), "round_robin", (jobs, 0.5, 0.5))


def spanning(vertices: int, edges: int) -> Job:
    ends = np.array(list(itertools.combinations(range(vertices), 2)), np.uint32)
    ends = np.random.default_rng(edges).permutation(ends)[:edges]
    weights = np.random.default_rng(vertices).permutation(len(ends)) + 1.0
    problem = forest.Problem(ends, weights)
    return Job(
        problem, forest.Classical(), "forest", (vertices, ends, weights, problem.optimum().value)
    )


def advertising(advertisers: int, count: int) -> Job:
    rng = np.random.default_rng(count)
    bids = rng.random((100, advertisers)) * (rng.random((100, advertisers)) < 7 / advertisers)
    bids[np.arange(100), rng.integers(advertisers, size=100)] = 0.5
    money = rng.uniform(0.3, 1.2, advertisers) * count / advertisers
    queries = rng.integers(100, size=count).astype(np.uint32)
    problem = budgets.Problem(bids, money, queries=queries, order="random")
    starts = np.append(0, (bids > 0).sum(axis=1).cumsum()).astype(np.uint64)
    table = starts, bids.nonzero()[1].astype(np.uint32), bids[bids > 0]
    return Job(problem, budgets.Balance(), "balance", (*table, money, queries, problem.bound()))


def ranking(count: int) -> Job:
    problem = matching.hard.triangle(count)
    return Job(problem, matching.Ranking(), "ranking", (np.array(problem.weights), float(count)))


def marking(count: int, size: int) -> Job:
    weights = 1 / np.arange(1, 10 * size + 1)
    requests = np.random.default_rng(size).choice(10 * size, count, p=weights / weights.sum())
    problem = caching.Problem(requests, size)
    arguments = requests.astype(np.uint32), 10 * size, size, float(problem.optimum())
    return Job(problem, caching.Marker(), "marker", arguments)


# Each job, the trials of one call, and those of one numpy call, which is fastest on fewer.
ROWS: dict[str, tuple[Callable[[], Job], int, int]] = {
    "secretary, Classical, 100 values": (partial(choosing, 100, 0.0), 10_000_000, 30_000),
    "secretary, ThreePhase, 1,000 values, noise": (partial(choosing, 1000, 0.1), 2_000_000, 30_000),
    "secretary, Prophet, 50 values": (partial(prophet, 50), 2_000_000, 10_000),
    "rental, BreakEven": (partial(renting, 0.0), 40_000_000, 8_000),
    "rental, RandomizedTrusting, noise": (partial(renting, 0.25), 10_000_000, 8_000),
    "scheduling, List, 20 jobs on 4": (partial(makespan, 20, 4, 0.0), 1_000_000, 4_000),
    "scheduling, Dispatch, 50 jobs on 6, noise": (partial(makespan, 50, 6, 0.5), 200_000, 4_000),
    "scheduling, RoundRobin, 20 jobs, noise": (partial(round_robin, 20), 400_000, 4_000),
    "forest, Classical, 30 vertices, 435 edges": (partial(spanning, 30, 435), 30_000, 1_000),
    "forest, Classical, 100 vertices, 1,000 edges": (partial(spanning, 100, 1000), 6_000, 50),
    "budgets, Balance, 5,000 queries": (partial(advertising, 100, 5000), 2_000, 500),
    "matching, Ranking, triangle of 100": (partial(ranking, 100), 120_000, 2_000),
    "caching, Marker, 10,000 requests": (partial(marking, 10_000, 100), 15_000, 2_000),
}


def listed(make: Callable[[], Job]) -> list[Job]:
    return [make()]


def ours(trials: int, threads: int, job: Job) -> Callable[[], Any]:
    def run() -> tuple[float, float]:
        score = fh.simulate(job.problem, {"rule": job.rule}, trials, seed=1, threads=threads)[
            "rule"
        ]
        return score.ratio, score.ratio_interval[1] - score.ratio

    return run


def peer(library: str, trials: int, job: Job) -> Callable[[], float]:
    function = getattr(import_module(f"online_{library}"), job.peer)
    function(2, *job.arguments)
    return lambda: np.divide(*function(trials, *job.arguments)[:2])


def rate(contender: Any, make: Callable[[], Job], trials: int) -> tuple[float, Any]:
    result = measure(contender, partial(listed, make), seconds=0.25)
    assert isinstance(result, Measurement), result
    return trials / result.seconds, result.answers[0]


def main(words: list[str]) -> None:
    print(hardware())
    print_header(["Job", "trials/s", "numba", "numpy", "over numba", "over numpy", "2 threads"])
    leads: dict[str, list[float]] = {}
    for name, (make, trials, batch) in ROWS.items():
        if words and not any(word in name for word in words):
            continue
        one, (ratio, reach) = rate(partial(ours, trials, 1), make, trials)
        two, _ = rate(partial(ours, 2 * trials, 2), make, 2 * trials)
        rates = {}
        for library, count in (("numba", trials // 2), ("numpy", batch)):
            rates[library], theirs = rate(partial(peer, library, count), make, count)
            assert abs(theirs - ratio) < 3 * reach * (1 + trials / count) ** 0.5, (
                name,
                library,
                theirs,
                ratio,
            )
        leads.setdefault(name.split(",")[0], []).append(one / rates["numba"])
        figures = [f"{figure:,.0f}" for figure in (one, rates["numba"], rates["numpy"])]
        ratios = [
            (one / rates["numba"], OVER_NUMBA),
            (one / rates["numpy"], OVER_NUMPY),
            (two / one, TWO_THREADS),
        ]
        print_row([name, *figures, *itertools.starmap(verdict, ratios)])
    by_rows = statistics.geometric_mean(itertools.chain(*leads.values()))
    by_problems = statistics.geometric_mean(map(statistics.geometric_mean, leads.values()))
    print(f"\nGeometric mean over numba: {verdict(by_rows, MEAN_OVER_NUMBA)} by rows,", end=" ")
    print(f"{verdict(by_problems, MEAN_OVER_NUMBA)} by problems")


if __name__ == "__main__":
    main(sys.argv[1:])
