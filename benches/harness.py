"""Times forehedge and its peers in turn, each in a process of its own, on the same inputs."""

import multiprocessing
import os
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

# Turns an instance into the call to time. Whatever it does before returning is not timed.
Contender = Callable[[Any], Callable[[], Any]]

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    """The mean over instances of the median time of a call."""
    answers: list[Any]
    """One for each instance."""
    peak_mb: float
    """The most that memory grew during a first pass over the instances."""


def data_folder() -> Path:
    if "FOREHEDGE_DATA" not in os.environ:
        raise SystemExit("set FOREHEDGE_DATA to the folder of public data sets")
    return Path(os.environ["FOREHEDGE_DATA"])


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    name = model[1] if model else platform.processor()
    return f"{name}, {os.cpu_count()} cores, Python {platform.python_version()}"


def measure(
    contender: Contender,
    make_instances: Callable[[], Sequence[Any]],
    *,
    summarize: Callable[[Any, Any], Any] | None = None,
    seconds: float = 0.5,
    timeout: float = 60.0,
    threads: int = 1,
) -> Measurement | str:
    """Time `contender`, rotating through the instances for about `seconds`.

    `summarize(instance, result)` reduces a result to what is compared. All three functions must
    pickle. A contender that fails, crashes or outlasts `timeout` gives the reason as text.
    """
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(
        target=_serve, args=(sender, contender, make_instances, summarize, seconds)
    )
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(timeout) else f"over {timeout:g} s"
    except EOFError:
        return "crashed"
    finally:
        process.kill()
        process.join()


def _serve(
    sender: Connection,
    contender: Contender,
    make_instances: Callable[[], Sequence[Any]],
    summarize: Callable[[Any, Any], Any] | None,
    seconds: float,
) -> None:
    try:
        instances = make_instances()
        calls = [contender(instance) for instance in instances]
        reset_peak()
        resident = megabytes("VmRSS")
        results, first_times = zip(*map(_timed, calls), strict=True)
        peak = megabytes("VmHWM") - resident
        # The first pass warms caches and compilers. It counts only if it used up the time.
        slow = min(first_times) > seconds
        typical = first_times if slow else _median_times(calls, seconds)
        answers = list(map(summarize, instances, results)) if summarize else list(results)
        sender.send(Measurement(statistics.mean(typical), answers, peak))
    except Exception as error:
        sender.send(f"{type(error).__name__}: {error}"[:120])


def _timed(call: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    result = call()
    return result, time.perf_counter() - started


def _median_times(calls: Sequence[Callable[[], Any]], seconds: float) -> list[float]:
    rounds = []
    deadline = time.perf_counter() + seconds
    while not rounds or time.perf_counter() < deadline:
        rounds.append([_timed(call)[1] for call in calls])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def reset_peak() -> None:
    if Path("/proc/self/clear_refs").exists():
        Path("/proc/self/clear_refs").write_text("5")


def megabytes(field: str) -> float:
    status = Path("/proc/self/status")
    found = re.search(rf"{field}:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) / 1024 if found else float("nan")


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def print_header(columns: Sequence[str]) -> None:
    print()
    print_row(columns)
    print_row("---" for _ in columns)


def print_row(cells: Iterable[object]) -> None:
    """One row of a Markdown table, ready for docs/performance.md."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def verdict(ratio: float, target: float) -> str:
    return f"{ratio:.2f}×" + ("" if ratio >= target else f" (misses {target:g}×)")
