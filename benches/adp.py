"""Training speed beside linear programs in a loop, the quality of the defaults, and a large fleet.

Name parts to run only those: speed, quality, fleet, interfaces.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import adp_peers
import forehedge as fh
import harness
from forehedge import adp

STAGES = 15


def seeds():
    return [101, 102]


def ours(solver, iterations, seed):
    model = adp.examples.blood()
    return lambda: adp.train(model, iterations, seed=seed, solver=solver).iterations


def peer(make_solver, iterations, seed):
    return lambda: len(adp_peers.forward_passes(make_solver(), iterations, seed))


def speed():
    rates = {}
    for name, contender, setting, iterations in (
        ("forehedge, network", ours, None, 300),
        ("forehedge, linear programs", ours, "highs", 100),
        ("highspy with a kept basis", peer, adp_peers.warm_highs, 100),
        ("PuLP, rebuilt for each stage", peer, adp_peers.rebuilt_pulp, 5),
    ):
        found = harness.measure(partial(contender, setting, iterations), seeds, seconds=0.7)
        if isinstance(found, str):
            raise SystemExit(f"{name}: {found}")
        rates[name] = iterations * STAGES / found.seconds
    network, linear, highs, rebuilt = rates.values()
    ratios = [
        f"{harness.verdict(network / highs, 10)} highspy, "
        f"{harness.verdict(network / rebuilt, 100)} PuLP",
        f"{harness.verdict(linear / highs, 1 / 1.5)} highspy",
        "",
        "",
    ]
    harness.print_header(["Training on blood", "stages/s", "ratio"])
    for (name, rate), ratio in zip(rates.items(), ratios, strict=True):
        harness.print_row([name, f"{rate:,.0f}", ratio])


def quality():
    blood = adp.examples.blood()
    constants = {(kind, age): 13 - age for kind, age in blood.resources if age}
    policies = {"myopic": adp.Myopic(), "lookahead": adp.Lookahead()}
    policies |= {"constants": adp.Myopic(constants)}
    policies |= {f"trained, seed {seed}": adp.train(blood, seed=seed) for seed in seeds()}
    report = fh.simulate(blood, policies, 10_000, seed=103)
    harness.print_header(["Blood, 10,000 paths", "mean", "gain over myopic", "share of hindsight"])
    for name, score in report.items():
        gain = report.difference(name, "myopic")
        reach = (gain.interval[1] - gain.interval[0]) / 2
        cells = f"{score.mean:,.0f}", f"{gain.mean:,.0f} ± {reach:.0f}", f"{score.ratio:.3f}"
        harness.print_row([name, *cells])

    harness.print_header(["Defaults, three seeds", "optimum", "worst policy", "gap"])
    for name, model, optimum in (
        ("fleet", adp.examples.fleet(), 329.3569),
        ("storage", adp.examples.storage(), -657.6928),
        ("air conditioners", adp.examples.air_conditioners(), 62_500),
        ("inventory", adp.examples.inventory(), 353.4347),
        ("inventory, fixed cost 10", adp.examples.inventory(10), 247.9079),
        ("nomadic trucker", adp.examples.nomadic_trucker(), 64.4854),
    ):
        trained = [adp.train(model, seed=seed) for seed in (101, 102, 103)]
        if isinstance(model, adp.Process):
            values = [adp.evaluate(model, policy) for policy in trained]
        else:
            report = fh.simulate(model, trained, 200_000, seed=104, hindsight=False)
            values = [score.mean for score in report.values()]
        worst = max(values, key=lambda value: abs(value - optimum))
        harness.print_row([name, optimum, f"{worst:.6g}", f"{abs(worst / optimum - 1):.2%}"])


def fleet_sizes(*size):
    return [size]


def trained_fleet(iterations, size):
    return lambda: adp.train(adp.examples.national_fleet(*size, seed=105), iterations, seed=106)


def scored_fleet(size, policy):
    policies = {"trained": policy, "myopic": adp.Myopic()}
    return [score.ratio for score in fh.simulate(policy.model, policies, 4, seed=107).values()]


def fleet():
    columns = "Cities, trucks, periods", "iterations", "time", "MB", "share of hindsight", "myopic"
    harness.print_header(columns)
    for size, iterations in (
        ((100, 2000, 50), 200),
        ((100, 20_000, 50), 50),
        ((316, 6000, 50), 10),
    ):
        is_target = size[1] == 2000
        found = harness.measure(
            partial(trained_fleet, iterations),
            partial(fleet_sizes, *size),
            summarize=scored_fleet if is_target else unscored,
            seconds=0,
            timeout=600,
        )
        if isinstance(found, str):
            raise SystemExit(found)
        shares = [f"{share:.3f}" for share in found.answers[0]] or ["", ""]
        cells = iterations, harness.duration(found.seconds), f"{found.peak_mb:.0f}"
        harness.print_row([", ".join(f"{part:,}" for part in size), *cells, *shares])


def unscored(size, policy):
    return []


def interfaces():
    harness.print_header(["Call", "time"])
    for name, model in (
        ("blood", adp.examples.blood()),
        ("national fleet", adp.examples.national_fleet()),
    ):
        policy = adp.train(model, 10, seed=108)
        stock, demand = dict.fromkeys(model.resources, 5), dict.fromkeys(model.demands[::2], 2)
        harness.print_row([f"decide, {name}", _median(partial(policy.decide, stock, demand, 3))])
    model = adp.examples.blood()
    policy = adp.train(model, seed=109)
    for threads in (1, 2):
        call = partial(fh.simulate, model, policy, 1000, seed=1, threads=threads)
        label = f"simulate blood with hindsight, 1,000 paths, {threads} thread{'s' * (threads > 1)}"
        harness.print_row([label, _median(call, 3)])
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "forehedge", "train", str(Path(folder) / "shop.toml")]
        subprocess.run([*command, "--template"], check=True)
        call = partial(subprocess.run, command, check=True, capture_output=True)
        harness.print_row(["forehedge train, the template", _median(call, 3)])


def _median(call, repeats=21):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return harness.duration(float(np.median(times)))


if __name__ == "__main__":
    print(harness.hardware())
    parts = {part.__name__: part for part in (speed, quality, fleet, interfaces)}
    for name in sys.argv[1:] or parts:
        parts[name]()
