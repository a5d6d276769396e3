"""Saving the sums of a long run as it goes, and taking them up again.

The file is an npz archive: a JSON heading, and two arrays for each simulation of the run.
"""

import contextlib
import io
import os
import re
import time
import zlib
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import cloudpickle  # type: ignore[import-untyped]
import numpy as np

from forehedge.archives import Format
from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.protocol import Trials
from forehedge.simulation.jobs import Job, instances_of
from forehedge.simulation.totals import Arrays, Totals, paired_rows

_FORMAT = Format("checkpoint", 1, np.generic.item, is_compressed=False)

SECONDS_BETWEEN_SAVES = 5.0
_MOST_SHARE_SPENT_SAVING = 0.05

# Before a run is resumed, up to this many of its first trials are run again and compared.
_RETRIED_TRIALS = 256
_SECONDS_OF_RETRYING = 2.0

# Smaller arrays may be mere caches, and a change in a small instance shows in the retried trials.
_LEAST_FINGERPRINTED = 256


class _Entry(NamedTuple):
    description: dict[str, Any]
    fields: dict[str, Any]
    arrays: Arrays


class Checkpoint:
    """The simulations of one run, in the order in which it asks for them."""

    def __init__(self, path: str | os.PathLike[str], seed: int, is_seed_given: bool) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be the path of a file, not {path!r:.40}")
        self._path = file_path(path)
        self.seed = seed
        self._saved: dict[int, _Entry] = {}
        self._runs: list[tuple[dict[str, Any], Totals]] = []
        self._trials_saved = 0
        self._seconds_to_retry = _SECONDS_OF_RETRYING
        self._due = time.monotonic() + SECONDS_BETWEEN_SAVES
        if not os.path.exists(path) or (os.path.isfile(path) and not os.path.getsize(path)):
            if not os.access(Path(path).parent, os.W_OK):
                raise InputError(f"cannot write {self._path}: its folder is missing or read-only")
            return
        self._load()
        if is_seed_given and seed != self.seed:
            self._refuse(f"its seed is {self.seed}")

    def resume(self, job: Job) -> Totals:
        """The sums so far of the run's next simulation. They are saved from now on."""
        n_kept = job.count if job.keep else _RETRIED_TRIALS
        description, totals = _description(job), Totals(n_kept)
        entry = self._saved.get(len(self._runs))
        if entry is not None:
            self._compare(entry.description, description)
            try:
                totals = Totals.from_saved(n_kept, entry.fields, entry.arrays)
            except (ValueError, KeyError, TypeError) as cause:
                raise InputError(f"{self._path} is damaged") from cause
            if totals.done > job.count:
                self._refuse(f"it has {totals.done:,} trials, and only {job.count:,} are asked for")
            self._retry(job, totals)
        self._runs.append((description, totals))
        self._trials_saved += totals.done
        return totals

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        started, done = time.monotonic(), sum(totals.done for _, totals in self._runs)
        if done == self._trials_saved:
            return
        entries = self._saved | {
            at: _Entry(description, *totals.to_saved())
            for at, (description, totals) in enumerate(self._runs)
            if totals.done
        }
        runs = {at: [entry.description, entry.fields] for at, entry in entries.items()}
        arrays = {
            f"{name}{at}": array
            for at, entry in entries.items()
            for name, array in entry.arrays.items()
        }
        _FORMAT.write(self._path, {"seed": self.seed, "runs": runs}, arrays)
        self._trials_saved, now = done, time.monotonic()
        self._due = now + max(SECONDS_BETWEEN_SAVES, (now - started) / _MOST_SHARE_SPENT_SAVING)

    def _load(self) -> None:
        with _FORMAT.read(self._path) as (heading, archive):
            self.seed = heading["seed"]
            for at, (description, fields) in heading["runs"].items():
                arrays = {name: archive[f"{name}{at}"] for name in ("tally", "kept")}
                self._saved[int(at)] = _Entry(description, fields, arrays)

    def _compare(self, saved: dict[str, Any], ours: dict[str, Any]) -> None:
        for name in ("parameters", "problem", "policies", "seed", "hindsight", "keep"):
            if saved[name] != ours[name]:
                self._refuse(f"it has {name} {saved[name]!s:.200}")
        # Running adds arrays that are derived from the others, so one set may include the other.
        theirs, mine = set(saved["arrays"]), set(ours["arrays"])
        if not (theirs <= mine or mine <= theirs):
            self._refuse("the data of its problem or policies were different")

    def _retry(self, job: Job, totals: Totals) -> None:
        start, end = 0, min(totals.done, _RETRIED_TRIALS)
        while start < end and self._seconds_to_retry > 0:
            started, numbers = time.monotonic(), range(start, min(2 * start + 1, end))
            again = job.problem.run(job.players, Trials(job.seed, numbers, 1, job.hindsight))
            if not np.array_equal(
                paired_rows(again), totals.kept[:, start : numbers.stop], equal_nan=True
            ):
                self._refuse("its first trials had other results")
            start = numbers.stop
            self._seconds_to_retry -= time.monotonic() - started

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(
            f"{self._path} is the checkpoint of another run: {reason}; "
            "name another file, or delete it to start again"
        )


def _description(job: Job) -> dict[str, Any]:
    def text(thing: object) -> str:
        return re.sub(r" at 0x[0-9a-fA-F]+", "", str(thing))

    return {
        "parameters": text(job.label),
        "problem": [text(instance) for instance in instances_of(job.problem)],
        "policies": [f"{name}: {text(policy)}" for name, policy in job.policies.items()],
        "seed": job.seed,
        "hindsight": job.hindsight,
        "keep": job.keep,
        "arrays": sorted(_fingerprints((job.problem, job.policies))),
    }


def _fingerprints(thing: object) -> set[int]:
    """Of the large arrays of numbers in `thing`, as far as it can be pickled."""
    found: set[int] = set()

    class Finder(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: object) -> int | None:
            if not isinstance(part, np.ndarray) or part.dtype.kind not in "biuf":
                return None
            if part.size >= _LEAST_FINGERPRINTED:
                found.add(zlib.crc32(np.ascontiguousarray(part).data))
            return 0

    with contextlib.suppress(Exception):
        Finder(io.BytesIO()).dump(thing)
    return found
