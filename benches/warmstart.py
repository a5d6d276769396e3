"""Warm starts beside a cold HiGHS solve and three shortcuts that learn nothing, in CPU time.

Arguments pick the tables: "knapsack", or names from FAMILIES. All of them take about half an hour.
"""

import math
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from forehedge import lp
from forehedge.warmstart import Fix, Learner, examples
from forehedge.warmstart.search import LEAN_SETTINGS
from harness import duration, hardware, print_header, print_row, verdict

SPEEDUP, MEAN_LOSS, PROOF_OVER_COLD = 4, 0.001, 1.25
KNAPSACK_OPTIMA, KNAPSACK_GAP, KNAPSACK_FIXED = 97, 0.0005, 10
SEED, TRAIN, TEST, REPEATS = 11, 30, 10, 3
SOLVER_GAP = 1e-4

# Each with its time limit. HiGHS cannot finish the larger set cover.
FAMILIES = {
    "multi_knapsack": (examples.multi_knapsack, math.inf),
    "facility_location": (examples.facility_location, math.inf),
    "unit_commitment": (examples.unit_commitment, math.inf),
    "small_set_cover": (partial(examples.set_cover, elements=125, sets=250), math.inf),
    "set_cover": (examples.set_cover, 10.0),
}


@dataclass(frozen=True)
class Result:
    """One method on one family, against the cold solves."""

    speedup: float
    loss: float


def highs_values(program: lp.Program, limit: float = math.inf, **options: Any) -> Any:
    """Straight from arrays, so that no rival pays for PuLP, threads or callbacks as we do."""
    highs = lp.load_highs(program)
    for name, value in {"threads": 1, "time_limit": limit, **options}.items():
        highs.setOptionValue(name, value)
    highs.run()
    solution = highs.getSolution()
    return np.array(solution.col_value) if solution.value_valid else None


def solve_with_fixed(program: lp.Program, fixed: Any, values: Any, limit: float = math.inf) -> Any:
    lower, upper = program.lower.copy(), program.upper.copy()
    lower[fixed] = upper[fixed] = np.round(values[fixed])
    return highs_values(replace(program, lower=lower, upper=upper), limit)


def fix_integral(program: lp.Program, limit: float) -> Any:
    values = highs_values(program.relaxed())
    whole = program.integer & (np.abs(values - np.round(values)) < 1e-6)
    return solve_with_fixed(program, whole, values, limit)


def fix_by_reduced_cost(program: lp.Program, count: int) -> Any:
    relaxation = lp.run_highs(program.relaxed(), {"threads": 1})
    largest = np.argsort(-np.abs(relaxation.reduced_costs), kind="stable")[:count]
    return solve_with_fixed(program, largest, relaxation.values)


def ours(learner: Learner, problem: Any, program: lp.Program, prove: bool, limit: float) -> Any:
    values = learner.solve(problem, prove, time_limit=limit, learn=False).values
    return np.array([values[name] for name in program.variable_names]) if values else None


def cpu_timed(call: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    answer = call()
    return time.process_time() - started, answer


def cost(program: lp.Program, values: Any) -> float:
    """Less is better, and an answer that is missing or infeasible costs NaN."""
    feasible = values is not None and program.admits(values)
    sign = -1 if program.maximize else 1
    return sign * program.objective(values) if feasible else math.nan


def contest(learner: Learner, problem: Any, limit: float) -> dict[str, tuple[float, float]]:
    """The time and the cost of each method. Cold solves and proofs take turns."""
    program = lp.from_pulp(problem)[0]
    methods = {
        "cold": partial(highs_values, program, limit),
        "prove=True": partial(ours, learner, problem, program, True, limit),
        "prove=False": partial(ours, learner, problem, program, False, limit),
        "fix integral LP values": partial(fix_integral, program, limit),
        "gap 0.5%": partial(highs_values, program, limit, mip_rel_gap=0.005),
        "our settings, cold": partial(highs_values, program, limit, **LEAN_SETTINGS),
    }
    runs = {name: [cpu_timed(method)] for name, method in methods.items()}
    for _ in range(REPEATS - 1 if math.isinf(limit) else 0):
        for name in ("cold", "prove=True"):
            runs[name].append(cpu_timed(methods[name]))
    return {
        name: (
            statistics.median(seconds for seconds, _ in its_runs),
            np.max([cost(program, values) for _, values in its_runs]),
        )
        for name, its_runs in runs.items()
    }


def family_table(name: str) -> dict[str, Result]:
    make, limit = FAMILIES[name]
    problems = make(TRAIN + TEST, SEED)
    seconds, learner = cpu_timed(
        partial(Learner().fit, problems[:TRAIN], time_limit=limit, threads=1)
    )
    solving = sum(lesson.plain_seconds for lesson in learner._memory.lessons())
    print(f"\n{name}: fit took {duration(seconds)}, of which {duration(solving)} was solving")
    print(learner.validation, flush=True)

    contests = [contest(learner, problem, limit) for problem in problems[TRAIN:]]
    table = {method: np.array([each[method] for each in contests]).T for method in contests[0]}
    cold_times, cold_costs = table["cold"]
    best_costs = np.nanmin([costs for _, costs in table.values()], axis=0)
    print_header(
        [name, "median", "speed-up", "least", "mean loss", "worst", "against best", "infeasible"]
    )
    results = {}
    for method, (times, costs) in table.items():
        losses, speedups = (costs - cold_costs) / np.abs(cold_costs), cold_times / times
        results[method] = Result(statistics.geometric_mean(speedups), float(np.nanmean(losses)))
        print_row(
            [
                method,
                duration(np.median(times)),
                f"{results[method].speedup:.2f}×",
                f"{speedups.min():.2f}×",
                f"{results[method].loss:z.3%}",
                f"{np.nanmax(losses):z.3%}",
                f"{np.nanmean((costs - best_costs) / np.abs(best_costs)):z.3%}",
                np.isnan(costs).sum(),
            ]
        )
    proof_times, proof_costs = table["prove=True"]
    assert not np.isnan(table["prove=False"][1]).any(), "an answer is infeasible"
    if math.isinf(limit):
        assert np.allclose(proof_costs, cold_costs, rtol=SOLVER_GAP), "a proof is wrong"
        ratio = statistics.median((proof_times / cold_times).tolist())
        missed = f" (misses {PROOF_OVER_COLD}×)" * (ratio > PROOF_OVER_COLD)
        print(f"\nprove=True takes {ratio:.2f}× the cold time at the median{missed}", flush=True)
    return results


def summary_table(results: dict[str, dict[str, Result]]) -> None:
    print_header(["four families", "method", "speed-up", "mean loss"])
    for left_out in ("small_set_cover", "set_cover"):
        families = [result for name, result in results.items() if name != left_out]
        for method in families[0]:
            speedup = statistics.geometric_mean(family[method].speedup for family in families)
            loss = statistics.mean(family[method].loss for family in families)
            cells = [f"{speedup:.2f}×", f"{loss:z.3%}"]
            if method == "prove=False":
                missed = f" (misses {MEAN_LOSS:.1%})" * (loss > MEAN_LOSS)
                cells = [verdict(speedup, SPEEDUP), cells[1] + missed]
            print_row([f"without {left_out}", method, *cells])


def knapsack_scores(seed: int) -> dict[str, tuple[float, ...]]:
    """Optima in 100, mean gap, mean number of items fixed and speed-up, for each method."""
    problems = examples.knapsack(500, seed)
    learner = Learner().fit(problems[:400], threads=1)
    runs = defaultdict(list)
    for problem in problems[400:]:
        program = lp.from_pulp(problem)[0]
        cold, values = cpu_timed(partial(highs_values, program))
        best = program.objective(values)
        for method, strategy in (("Fix(0.99)", Fix(0.99)), ("validation's choice", None)):
            solve = partial(learner.solve, problem, False, strategy=strategy, learn=False)
            seconds, answer = cpu_timed(solve)
            runs[method].append((1 - answer.objective / best, answer.fixed, cold / seconds))
        seconds, answer = cpu_timed(partial(learner.solve, problem, learn=False))
        runs["prove=True"].append((1 - answer.objective / best, answer.fixed, cold / seconds))
        seconds, values = cpu_timed(partial(fix_by_reduced_cost, program, 12))
        gap = 1 - program.objective(values) / best
        runs["12 largest reduced costs"].append((gap, 12, cold / seconds))
    scores = {}
    for method, its_runs in runs.items():
        gaps, fixed, speedups = np.array(its_runs).T
        speedup = statistics.geometric_mean(speedups)
        scores[method] = ((gaps < 1e-6).sum(), gaps.mean(), fixed.mean(), speedup)
    return scores


def knapsack_table() -> None:
    seeds = [knapsack_scores(seed) for seed in range(300, 312)]
    print_header(["mean (range)", "optimal", "mean gap", "fixed", "speed-up", "on target"])
    for method in seeds[0]:
        columns = np.array([scores[method] for scores in seeds]).T
        cells = [
            f"{column.mean():z{form}} ({column.min():z{form}}–{column.max():z{form}})"
            for column, form in zip(columns, (".1f", ".3%", ".1f", ".2f"), strict=True)
        ]
        optima, gaps, fixed, _ = columns
        met = (optima >= KNAPSACK_OPTIMA) & (gaps < KNAPSACK_GAP) & (fixed >= KNAPSACK_FIXED)
        print_row([method, *cells, f"{met.sum()} of {len(seeds)} seeds"])


if __name__ == "__main__":
    print(hardware())
    wanted = sys.argv[1:] or ["knapsack", *FAMILIES]
    if "knapsack" in wanted:
        knapsack_table()
    tables = {name: family_table(name) for name in FAMILIES if name in wanted}
    if len(tables) == len(FAMILIES):
        summary_table(tables)
