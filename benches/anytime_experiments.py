"""Redraws the experiments of Yang and Kennedy (EDBT 2017) as docs/images/inference-experiments.png.

Each curve is the median over seeds of the largest error in one marginal, on one thread.
"""

import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import forehedge as fh
import inference_models as models
from forehedge.inference import Network
from harness import duration, hardware, print_header, print_row

ROOT = Path(__file__).parent.parent
COLOURS = {
    "auto": "#1f4e79",
    "leaky": "#d9730d",
    "cyclic": "#2e8b57",
    "gibbs": "#a23b72",
    "loopy": "#777777",
}
SEEDS = range(7)
# Smaller errors, and exact answers, are drawn here.
FLOOR = 1e-6
TIMES = np.geomspace(3e-5, 0.1, 36)
DOMAINS = (2, 4, 8, 16, 32, 64, 128)
DOMAIN_SECONDS = 0.005
PATIENCE = 3.0


def student(size=None):
    """Koller and Friedman's network, or its shape with `size` states and random tables."""
    network = fh.read_network(ROOT / "examples" / "student.bif")
    if size is not None:
        random, parents = (
            np.random.default_rng(size),
            {v: network.parents(v) for v in network.variables},
        )
        tables = {
            v: random.dirichlet([0.3] * size, [size] * len(own)) for v, own in parents.items()
        }
        network = Network(dict.fromkeys(parents, size), tables, parents)
    return network, "job", {}


def public(name, target):
    evidence = models.bnlearn_cases(name)["leaves"]["evidence"]
    return fh.read_network(models.bnlearn_file(name)), target, evidence


PROBLEMS = {
    "Student": student,
    "child": lambda: public("child", "Disease"),
    "insurance": lambda: public("insurance", "Accident"),
}


def error(estimate, exact, target):
    return max(np.abs(estimate.array(target) - exact).max(), FLOOR)


def errors_in_time(make, method, seed):
    network, target, evidence = make()
    exact = make()[0].query(target, evidence).array(target)
    run = network.refine(target, evidence, method, time_limit=TIMES[-1], seed=seed, threads=1)
    steps = [run.best, *run]
    latest = np.searchsorted([step.seconds for step in steps], TIMES, side="right") - 1
    # Until the run is set up, its answer is the first guess.
    return [error(steps[max(at, 0)], exact, target) for at in latest]


def error_at_size(size, method, seed):
    network, target, _ = student(size)
    estimate = network.query(target, method=method, time_limit=DOMAIN_SECONDS, seed=seed, threads=1)
    return error(estimate, network.query(target).array(target), target)


def seconds_to_exact(make, method):
    """Infinite if it takes longer than we wait."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        network, target, evidence = make()
        started = time.perf_counter()
        posterior = network.query(target, evidence, method, time_limit=PATIENCE, seed=0, threads=1)
        times.append(time.perf_counter() - started if posterior.exact else np.inf)
    return min(times)


def main():
    figure, panels = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
    for axes, (name, make) in zip(panels[0], PROBLEMS.items(), strict=True):
        for method, colour in COLOURS.items():
            curve = np.median([errors_in_time(make, method, seed) for seed in SEEDS], axis=0)
            axes.loglog(TIMES, curve, color=colour, label=method)
        axes.set(
            title=name, xlabel="seconds", ylabel="error (the floor is exact)", ylim=(FLOOR / 2, 1)
        )
    for method, colour in COLOURS.items():
        curve = [
            np.median([error_at_size(size, method, seed) for seed in SEEDS]) for size in DOMAINS
        ]
        panels[1, 0].loglog(DOMAINS, curve, "o-", color=colour, markersize=4)
    title = f"Student, after {duration(DOMAIN_SECONDS)}"
    panels[1, 0].set(
        title=title, xlabel="states of each variable", ylabel="error", ylim=(FLOOR / 2, 1)
    )

    finishers = {"exact": "black", **{it: COLOURS[it] for it in ("auto", "leaky", "cyclic")}}
    print(hardware())
    print_header(["time to the exact answer", *PROBLEMS])
    for place, (method, colour) in enumerate(finishers.items()):
        by_size = [seconds_to_exact(lambda size=size: student(size), method) for size in DOMAINS]
        panels[1, 1].loglog(DOMAINS, by_size, "o-", color=colour, markersize=4, label=method)
        times = [seconds_to_exact(make, method) for make in PROBLEMS.values()]
        bars = panels[1, 2].bar(
            np.arange(3) + 0.2 * place - 0.3, np.minimum(times, PATIENCE), 0.2, color=colour
        )
        panels[1, 2].bar_label(
            bars, ["not yet" if np.isinf(it) else "" for it in times], fontsize=8
        )
        print_row(
            [method, *(f"over {PATIENCE:g} s" if np.isinf(it) else duration(it) for it in times)]
        )
    panels[1, 1].set(
        title="Student, time to exact", xlabel="states of each variable", ylabel="seconds"
    )
    panels[1, 2].set(
        title="Time to exact",
        yscale="log",
        ylabel="seconds",
        xticks=range(3),
        xticklabels=list(PROBLEMS),
    )
    for axes in panels[1, :2]:
        axes.set_xticks(DOMAINS, labels=map(str, DOMAINS))
        axes.tick_params(axis="x", which="minor", bottom=False)
    figure.legend(
        handles=[panels[1, 1].lines[0], *panels[0, 0].lines],
        loc="outside lower center",
        ncols=6,
        frameon=False,
    )
    figure.savefig(ROOT / "docs" / "images" / "inference-experiments.png", dpi=90)


if __name__ == "__main__":
    main()
