"""Times every public call and subcommand on small, usual and tenfold inputs, and starting up.

Name parts to run only those: startup, calls, commands. The other benchmarks hold the full
comparisons with peers; here a peer stands beside a call where a library offers the same one.
"""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import harness
from everything_peers import PEERS

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "tests"))

from public_calls import CASES, SMALL, chain, numbers, square  # noqa: E402

FOREHEDGE = [sys.executable, "-m", "forehedge"]
# More than this much time for ten times the input is marked.
STEEP = 20
_LAUNCHER = """
import os, sys, time
silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
started = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence)
_, status, usage = os.wait4(child, 0)
print(status, time.perf_counter() - started, usage.ru_maxrss)
"""


def _timed(call, seconds=0.05):
    """The median time of a call, and the most that memory grew."""
    harness.reset_peak()
    resident, times = harness.megabytes("VmRSS"), []
    # A first call may also plan, or fill a cache.
    while sum(times) < seconds or (len(times) < 3 and sum(times) < 1):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times), harness.megabytes("VmHWM") - resident


def _growth(usual, tenfold):
    return f"{tenfold / usual:.0f}×" + " (steep)" * (tenfold > STEEP * usual)


def calls():
    columns = (
        "Call",
        "usual size",
        "small",
        "usual",
        "tenfold",
        "growth",
        "MB, tenfold",
        "peer, usual",
    )
    harness.print_header(columns)
    sizeless = {}
    for name, case in CASES.items():
        if "path" in case.make(SMALL).arguments:
            continue
        case.make(SMALL)()
        # Some calls add to a model, and cannot be repeated on it.
        small = statistics.median(timeit.timeit(case.make(SMALL), number=1) for _ in range(9))
        if case.usual is None:
            sizeless[name] = small
            continue
        usual, (tenfold, peak) = (
            _timed(case.make(case.usual))[0],
            _timed(case.make(10 * case.usual)),
        )
        peer = ""
        if name in PEERS:
            library, prepare = PEERS[name]
            peer = f"{library}, {harness.duration(_timed(prepare(case.make(case.usual)))[0])}"
        times = map(harness.duration, (small, usual, tenfold))
        size = f"{case.usual:,} {case.unit}"
        harness.print_row([name, size, *times, _growth(usual, tenfold), f"{peak:.0f}", peer])
    slowest = max(sizeless, key=sizeless.get)
    print(
        f"\nThe {len(sizeless)} calls that have no size take "
        f"{harness.duration(statistics.median(sizeless.values()))} at the median, with a small use "
        f"of their result; the slowest is {slowest}, {harness.duration(sizeless[slowest])}."
    )


def _run(command):
    """The time and the peak memory of a command."""
    # A child starts from its parent's peak memory, so a small process launches it.
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *command]
    status, seconds, kilobytes = subprocess.check_output(launch).split()
    if int(status):
        raise SystemExit(f"failed: {command}")
    return float(seconds), int(kilobytes) / 1024


def startup():
    commands = {
        "import numpy": ([sys.executable, "-c", "import numpy"], None),
        "import forehedge": ([sys.executable, "-c", "import forehedge"], 1.3),
        "forehedge --help": ([*FOREHEDGE, "--help"], 3),
        "a small infer": ([*FOREHEDGE, "infer", ROOT / "examples/delivery.bif"], 3),
        "a small assign": ([*FOREHEDGE, "assign", ROOT / "examples/jobs_today.csv"], 4.5),
    }
    rounds = [[_run(command)[0] for command, _ in commands.values()] for _ in range(11)]
    medians = np.median(rounds, axis=0)
    harness.print_header(["Start", "time", "over import numpy"])
    for (name, (_, most)), seconds in zip(commands.items(), medians, strict=True):
        ratio = seconds / medians[0]
        miss = f" (misses {most:g}×)" if most and ratio > most else ""
        harness.print_row([name, harness.duration(seconds), f"{ratio:.2f}×{miss}"])


def _table(path, **columns):
    rows = zip(*(np.asarray(cells).tolist() for cells in columns.values()), strict=True)
    path.write_text("\n".join(",".join(map(str, row)) for row in [columns, *rows]))
    return path


def _matrix(path, cells):
    np.savetxt(path, square(cells), "%.4f", ",")
    return [path]


def _network(path, variables):
    chain(variables).save(path.with_suffix(".bif"))
    return [path.with_suffix(".bif")]


def _rows(path, count):
    seen = chain(SMALL).sample(count, seed=0, frame="dict")
    options = "--target", "v0", "--output", path.with_name("out.csv")
    return [*_network(path, SMALL), "--data", _table(path, **seen), *options]


def _column(name, *options):
    return lambda path, n: [_table(path, **{name: (99 * numbers(n)).astype(int)}), *options]


def _edges(path, count):
    ends = {"from": np.arange(count) // 2, "to": np.arange(count) + 1}
    return [_table(path, **ends, weight=numbers(count).round(3))]


def _adverts(path, count):
    pairs = np.arange(200)
    bids = {"advertiser": pairs // 10, "keyword": pairs % 50, "bid": numbers(200).round(2)}
    queries = _table(path.with_name("queries.csv"), keyword=np.arange(count) * 7 % 50)
    return [_table(path, **bids, budget=[count / 8] * 200), queries]


def _log(path, count):
    def side(name, places):
        return _table(path.with_name(name), time=range(count), x=places[:, 0], y=places[:, 1])

    sides = side("requests.csv", numbers(count, 2)), side("workers.csv", numbers(1, count, 2)[0])
    return [*sides, "--patience", "30", "--worker-patience", "30", "--reach", "3"]


def _shop(path, iterations):
    path.unlink(missing_ok=True)
    _run([*FOREHEDGE, "train", "--template", path])
    return [path, "--iterations", str(iterations), "--trials", "200"]


COMMANDS = {
    "assign": (_matrix, 10**5, "cells"),
    "infer": (_network, 1000, "variables"),
    "infer --data": (_rows, 10**4, "rows"),
    "simulate matching": (_matrix, 10**4, "cells"),
    "check matching": (_matrix, 100, "cells"),
    "simulate secretary": (_column("value"), 10**4, "rows"),
    "simulate forest": (_edges, 10**4, "rows"),
    "simulate budgets": (_adverts, 10**4, "rows"),
    "simulate rental": (_column("days", "--price", "300"), 10**4, "rows"),
    "simulate scheduling": (_column("size", "--machines", "4"), 10**4, "rows"),
    "simulate completion": (_column("size"), 10**4, "rows"),
    "simulate caching": (_column("page", "--size", "50"), 10**4, "rows"),
    "simulate dispatch": (_log, 10**4, "rows"),
    "train": (_shop, 300, "iterations"),
}


def commands():
    harness.print_header(["Command", "usual size", "small", "usual", "tenfold", "MB, tenfold"])
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, usual, unit) in COMMANDS.items():
            words = [*FOREHEDGE, *name.removesuffix(" --data").split()]
            runs = [
                _run([*words, *write(Path(folder) / "input.csv", size)])
                for size in (36, usual, 10 * usual)
            ]
            times = (harness.duration(seconds) for seconds, _ in runs)
            harness.print_row([name, f"{usual:,} {unit}", *times, f"{runs[-1][1]:.0f}"])
    harness.print_row(["demo", "", harness.duration(_run([*FOREHEDGE, "demo"])[0]), "", "", ""])


if __name__ == "__main__":
    print(harness.hardware())
    parts = {part.__name__: part for part in (startup, commands, calls)}
    for name in sys.argv[1:] or parts:
        parts[name]()
