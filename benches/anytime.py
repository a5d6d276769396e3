"""Anytime inference against its own exact engine and baselines, on two threads within 2 GB.

python benches/anytime.py [TABLE [MODEL ...]], where TABLE is one of those in `TABLES`.
The error of a variable is its largest over states; "error" is the mean of that over variables.
"""

import math
import statistics
import sys
import time
from functools import partial

import numpy as np

import forehedge as fh
import inference_models as models
from harness import duration, hardware, print_header, print_row

RESOURCES = {"threads": 2, "memory_limit": "2GB"}
BASELINES = ("loopy", "gibbs", "leaky")
# Made by formula, and several seconds from the exact answer.
HARDER = {
    "grid-24-weak": lambda: (models.grid(24, 1, seed=1), {}),
    "grid-24-strong": lambda: (models.grid(24, 3, seed=2), {}),
    "random-graph": lambda: (models.random_graph(100, 280, 2, seed=3), {}),
    "random-bayesian": lambda: models.random_bayesian(160, 29, seed=4),
}
# No setting of the samplers was chosen with these.
UNSEEN = {
    "cube": lambda: (models.lattice((5, 5, 8), 1.2, seed=7), {}),
    "strip": lambda: (models.lattice((19, 70), 1.5, seed=8), {}),
    "grid-25": lambda: (models.grid(25, 2, seed=11), {}),
    "picture": lambda: (models.potts(12, 4, 1.2, seed=9), {}),
    "sparse-graph": lambda: (models.random_graph(90, 265, 1.5, seed=12), {}),
    "diagnosis": lambda: models.diagnosis(66, 50, seed=7),
    "logic": lambda: models.random_bayesian(165, 28, seed=9, certain=0.3),
    "beliefs": lambda: models.random_bayesian(160, 27, seed=10),
}
HOPELESS = {
    "grid-60": lambda: (models.grid(60, 1), {}),
    "dense-120": lambda: (models.random_graph(120, 3000, 0.2), {}),
}
HUGE = {
    "chain-100000": lambda: (models.lattice((100_000,), 1), {}),
    "grid-150": lambda: (models.grid(150, 1), {}),
}
GENERATED = HARDER | UNSEEN | HOPELESS | HUGE


def load(name):
    """A network that has no plans yet, and its evidence."""
    if name in GENERATED:
        return GENERATED[name]()
    if name in models.uai_names():
        return models.uai_model(name)[:2]
    return fh.read_network(models.bnlearn_file(name)), models.bnlearn_cases(name)["leaves"][
        "evidence"
    ]


def timed(name, **options):
    network, evidence = load(name)
    started = time.perf_counter()
    posterior = network.query(evidence=evidence, **RESOURCES, **options)
    return posterior, time.perf_counter() - started


def errors(estimate, exact):
    return np.array([np.abs(estimate.array(v) - exact.array(v)).max() for v in exact])


def accuracy(names, default_names, limits):
    print_header(["model", "exact in", "limit", "auto", *BASELINES, "auto / best"])
    means = {limit: [] for limit in limits}
    for name in names or default_names():
        exact, seconds = timed(name, time_limit=math.inf)
        for limit in limits:
            estimate, _ = timed(name, time_limit=limit, seed=1)
            means[limit].append(errors(estimate, exact).mean())
            if not estimate.exact:
                others = [
                    errors(timed(name, method=it, time_limit=limit, seed=1)[0], exact).mean()
                    for it in BASELINES
                ]
                cells = [f"{error:.4f}" for error in (means[limit][-1], *others)]
                print_row(
                    [
                        name,
                        duration(seconds),
                        duration(limit),
                        *cells,
                        f"{means[limit][-1] / min(others):.2f}",
                    ]
                )
    print("\nModels that were exact in time are not listed.")
    for limit, own in means.items():
        print(f"After {duration(limit)}: mean error {np.mean(own):.2g}, worst model {max(own):.2g}")


def to_the_end(names):
    print_header(["to the exact answer", "exact", "auto", "ratio", "leaky", "ratio"])

    def refined(name):
        network, evidence = load(name)
        run = network.refine(evidence=evidence, seed=1, **RESOURCES)
        return run.run(), run.seconds

    for name in names or [*models.bnlearn_names(), *models.uai_names()]:
        runs = (
            partial(timed, name),
            partial(refined, name),
            partial(timed, name, method="leaky", seed=1),
        )
        exact, seconds = runs[0]()
        if seconds < 0.01:
            continue
        results = [[run() for run in runs] for _ in range(3)]
        assert all(it.exact and errors(it, exact).max() < 1e-9 for it, _ in results[0])
        base, auto, leaky = (min(own[place][1] for own in results) for place in range(3))
        print_row(
            [
                name,
                duration(base),
                duration(auto),
                f"{auto / base:.2f}×",
                duration(leaky),
                f"{leaky / base:.2f}×",
            ]
        )


def deadlines(names, limits=(0.005, 0.05, 0.3)):
    print_header(["largest overrun", *map(duration, limits)])
    for method in ("auto", *BASELINES):
        cells = []
        for limit in limits:
            own = names or [
                "munin",
                "link",
                "linkage_11",
                "ObjectDetection_16",
                "CSP_13",
                *HARDER,
                *HOPELESS,
            ]
            overrun, name = max(
                (timed(name, method=method, time_limit=limit)[1] - limit, name) for name in own
            )
            cells.append(
                f"{1e3 * overrun:.1f} ms ({name})"
                + " (too long)" * (overrun > max(0.02, 0.1 * limit))
            )
        print_row([method, *cells])


def holds(estimate, exact, confidence=None):
    """Whether each interval holds, that of the evidence last."""
    truths = [*(p for name in exact for p in exact[name].values()), exact.log_evidence]
    ends = [end for name in exact for end in estimate.bounds(name, confidence).values()]
    low, high = np.array([*ends, estimate.log_evidence_bounds(confidence)]).T
    return (low - 1e-12 <= truths) & (truths <= high + 1e-12)


def stopped_runs(name, method, count):
    """Runs that a work limit stops at 1% to 100% of the way, half of them on a single target."""
    network, evidence = load(name)
    random = np.random.default_rng(0)
    everything = network.query(evidence=evidence, **RESOURCES)
    doubtful = [v for v in everything if 0.001 < everything.array(v).max() < 0.999] or list(
        everything
    )
    whole = (
        1e7
        if method == "cyclic"
        else network.refine(None, evidence, method, **RESOURCES).run().work
    )
    for seed in range(count):
        target = [doubtful[random.integers(len(doubtful))]] if seed % 2 else None
        work_limit = whole * 10 ** random.uniform(-2, 0)
        estimate = network.query(
            target, evidence, method, work_limit=work_limit, seed=seed, **RESOURCES
        )
        if not estimate.exact:
            yield estimate, Selected(everything, list(estimate))


class Selected(dict):
    """Some variables of an exact posterior."""

    def __init__(self, posterior, names):
        super().__init__({name: posterior[name] for name in names})
        self.array, self.log_evidence = posterior.array, posterior.log_evidence


def calibration(names):
    slow = [
        "munin1",
        "link",
        "munin4",
        "barley",
        "Alchemy_11",
        "CSP_13",
        "DBN_11",
        "DBN_16",
        "Grids_11",
    ]
    slow += [
        "Grids_15",
        "Grids_18",
        "ObjectDetection_16",
        "ObjectDetection_32",
        "Promedus_14",
        "Promedus_18",
    ]
    slow += [
        "Segmentation_11",
        "linkage_11",
        "linkage_17",
        "linkage_18",
        "linkage_24",
        "linkage_27",
    ]
    small = ["sachs", "child", "insurance", "alarm"]
    columns = [
        "runs",
        "certain bounds fail",
        "95% bounds hold",
        "error covers",
        "median error / true",
    ]
    print_header(["stopped runs", *columns, "log evidence error covers"])
    for method, own, count in (
        ("auto", names or slow, 110),
        ("cyclic", small, 150),
        ("leaky", small, 150),
    ):
        rows = []
        for name in own:
            for estimate, exact in stopped_runs(name, method, count):
                true = errors(estimate, exact).max()
                off = abs(estimate.log_evidence - exact.log_evidence)
                checks = not holds(estimate, exact).all(), holds(estimate, exact, 0.95).mean()
                rows.append(
                    (
                        *checks,
                        estimate.error >= true - 1e-9,
                        estimate.error / max(true, 1e-9),
                        not off > estimate.log_evidence_error,
                    )
                )
        failed, likely, covered, ratio, total_covered = zip(*rows, strict=True)
        shares = [f"{np.mean(it):.1%}" for it in (likely, covered, total_covered)]
        print_row(
            [
                method,
                len(rows),
                sum(failed),
                *shares[:2],
                f"{statistics.median(ratio):.1f}",
                shares[2],
            ]
        )


def tolerance(names):
    shares = (0.25, 0.5, 0.75, 0.9)
    print_header(
        [
            "tolerance=0.01",
            "exact in",
            "stopped by",
            "after",
            *(f"width at {it:.0%}" for it in shares),
        ]
    )
    for name in names or [*models.uai_names(), *HARDER]:
        exact, seconds = timed(name)
        if seconds < 0.1:
            continue
        network, evidence = load(name)
        run = network.refine(evidence=evidence, seed=1, **RESOURCES)
        last = run.run(tolerance=0.01)
        assert holds(last, exact).all()
        earlier = [
            [it for it in run.history if it.seconds <= share * run.seconds][-1] for share in shares
        ]
        widths = [
            max(high - low for v in it for low, high in it.bounds(v).values()) for it in earlier
        ]
        print_row(
            [
                name,
                duration(seconds),
                last.stopped_by,
                duration(run.seconds),
                *(f"{it:.3f}" for it in widths),
            ]
        )


TABLES = {
    "uai": partial(accuracy, default_names=models.uai_names, limits=(0.1, 1, 10)),
    "bnlearn": partial(accuracy, default_names=models.bnlearn_names, limits=(0.2,)),
    "harder": partial(accuracy, default_names=HARDER.keys, limits=(1,)),
    "unseen": partial(accuracy, default_names=UNSEEN.keys, limits=(0.1, 0.5)),
    "to-the-end": to_the_end,
    "deadlines": deadlines,
    "huge": lambda names: deadlines(names or list(HUGE), limits=(0.03, 0.1, 0.3, 1)),
    "calibration": calibration,
    "tolerance": tolerance,
}

if __name__ == "__main__":
    print(hardware())
    for table in sys.argv[1:2] or TABLES:
        TABLES[table](sys.argv[2:])
