"""Solved problems, and the store that keeps the latest of them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from forehedge.lp import Outcome, Program
from forehedge.warmstart.features import Floats, Profile, describe

PROGRAM_ARRAYS = {
    "costs": np.float64,
    "lower": np.float64,
    "upper": np.float64,
    "integer": np.bool_,
    "starts": np.int32,
    "columns": np.int32,
    "coefficients": np.float64,
    "row_lower": np.float64,
    "row_upper": np.float64,
}
_MOST_LESSONS = 1000
_MOST_ENTRIES = 5_000_000
_ALWAYS_KEPT = 30
_MOST_RECALLED = 10


@dataclass(frozen=True, eq=False)
class Lesson:
    """A minimising program and its best known solution."""

    program: Program
    relaxation: Outcome
    values: Floats
    cut_short: bool = False
    """Whether a time limit ended the search for `values`."""
    given: bool = False
    """Whether `values` came from the user, unchecked except for feasibility."""
    plain_seconds: float | None = None
    """The CPU time of a plain solve, if we have made one."""

    @cached_property
    def profile(self) -> Profile:
        return describe(self.program, self.relaxation)

    @cached_property
    def best(self) -> Floats:
        """The value of each variable of the profile."""
        return np.round(self.values[self.profile.columns])

    @property
    def left_anchor(self) -> NDArray[np.bool_]:
        return np.not_equal(self.best, self.profile.anchors)

    @cached_property
    def fingerprint(self) -> bytes:
        digest = hashlib.sha256(ascii(list(self.program.variable_names)).encode())
        for name in PROGRAM_ARRAYS:
            digest.update(getattr(self.program, name).tobytes())
        return digest.digest()

    def loss(self, values: Floats) -> float:
        """How much worse `values` is than this solution, as a share of it, between -1 and 1."""
        best = self.program.objective(self.values)
        excess = self.program.objective(values) - best
        return excess / max(abs(best), abs(excess)) if abs(excess) > 1e-9 else 0.0


def latest(lessons: Iterable[Lesson]) -> list[Lesson]:
    """The last of `lessons` that fit the limits, and of equal programs only the last.

    A program that was kept twice would be validated against itself.
    """
    kept: dict[bytes, Lesson] = {}
    entries = 0
    for lesson in reversed(list(lessons)):
        if lesson.fingerprint in kept:
            continue
        program = lesson.program
        entries += len(program.columns) + len(program.costs) + len(program.row_lower)
        if len(kept) == _MOST_LESSONS or (len(kept) >= _ALWAYS_KEPT and entries > _MOST_ENTRIES):
            break
        kept[lesson.fingerprint] = lesson
    return list(reversed(kept.values()))


class Memory:
    """The latest lessons. Each change is one step on a dictionary, so threads can share it."""

    def __init__(self, lessons: Iterable[Lesson] = ()) -> None:
        self._lesson_of = {lesson.fingerprint: lesson for lesson in lessons}
        self.added = 0
        """How many new problems have come since this was last set to 0."""

    def lessons(self) -> list[Lesson]:
        return list(self._lesson_of.values())

    def add(self, lesson: Lesson) -> None:
        self.added += lesson.fingerprint not in self._lesson_of
        self._lesson_of[lesson.fingerprint] = lesson
        lessons = self.lessons()
        for oldest in lessons[: -len(latest(lessons))]:
            self._lesson_of.pop(oldest.fingerprint, None)


class Recall:
    """Past solutions, filed by the names of their variables."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        filed: dict[tuple[str, ...], list[Floats]] = {}
        for lesson in lessons:
            filed.setdefault(tuple(lesson.program.variable_names), []).append(lesson.values)
        self._solutions = {names: np.array(solutions) for names, solutions in filed.items()}

    def best_for(self, program: Program, bound: float) -> Floats | None:
        """The cheapest past solution that is feasible today, if one of the cheapest few is.

        Those that cost less than today's `bound` cannot be, and do not count among the few.
        """
        solutions = self._solutions.get(tuple(program.variable_names))
        if solutions is None:
            return None
        # Unlike a matrix product, this wakes no BLAS threads.
        objectives = np.einsum("ij,j->i", solutions, program.costs) + program.offset
        cheapest = np.argsort(objectives, kind="stable")
        possible = cheapest[objectives[cheapest] >= bound - 1e-6 * (1 + abs(bound))]
        tried = (solutions[index] for index in possible[:_MOST_RECALLED])
        # No solver checks this point again, so it gets no tolerance beyond rounding.
        return next((values for values in tried if program.admits(values, 1e-12)), None)
