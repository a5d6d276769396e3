"""Turning the user's past problems into lessons."""

import math
import os
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from forehedge.arguments import float_vector, is_iterable
from forehedge.errors import InputError
from forehedge.lp import Options, Program, from_pulp, read_program, read_values
from forehedge.progress import Progress
from forehedge.warmstart.features import Floats
from forehedge.warmstart.lessons import Lesson
from forehedge.warmstart.running import Solver, in_threads
from forehedge.warmstart.search import Search
from forehedge.warmstart.solution import Solution
from forehedge.warmstart.strategies import Plain
from forehedge.warmstart.units import restated

KnownSolution = Solution | Mapping[str, float] | None
Past = tuple[Program, Floats | None]

# Solvers write their values to files with as few as six digits.
_TOLERANCE_FOR_GIVEN_VALUES = 1e-5
LEAST_TIMED = 5


def read_problem(problem: Any) -> tuple[Program, list[Any] | None]:
    """The program, and its PuLP variables unless it comes from a file."""
    if isinstance(problem, str | os.PathLike):
        return read_program(problem), None
    return from_pulp(problem)


def read_past(problems: Iterable[Any], solutions: Iterable[KnownSolution] | None) -> list[Past]:
    """Each problem, restated, with its solution if it has one."""
    for name, given in (("problems", problems), ("solutions", solutions)):
        if given is not None and (isinstance(given, str | Mapping) or not is_iterable(given)):
            raise InputError(f"{name} must be a list, not one {type(given).__name__}")
    if problems is None:
        raise InputError("problems must be a list, not None")
    known = None if solutions is None else list(solutions)
    past = []
    for index, problem in enumerate(problems):
        try:
            past.append(_read(problem, known[index] if known and index < len(known) else None))
        except InputError as cause:
            raise InputError(f"problems[{index}]: {cause}") from cause
    if known is not None and len(known) != len(past):
        raise InputError(
            f"there are {len(past)} problems and {len(known)} solutions; use None for the unsolved"
        )
    return past


def _read(problem: Any, solution: KnownSolution) -> Past:
    original, variables = read_problem(problem)
    program, _ = restated(original)
    if isinstance(solution, Solution):
        solution = None if solution.objective is None else solution.values
    if solution is not None:
        return program, _given_values(program, solution)
    values = None if variables is None else read_values(problem, variables)
    # Values that no longer fit are left over from before the problem was changed.
    fits = values is not None and program.admits(values, _TOLERANCE_FOR_GIVEN_VALUES)
    return program, values if fits else None


def _given_values(program: Program, solution: object) -> Floats:
    if not isinstance(solution, Mapping):
        raise InputError(f"a solution must map names to values, not be a {type(solution).__name__}")
    names = set(program.variable_names)
    if strangers := [name for name in solution if name not in names and name != "__dummy"]:
        raise InputError(f"its solution has {strangers[0]!r}, which is not the name of a variable")
    values = float_vector(
        "its solution", [solution.get(name, 0) for name in program.variable_names]
    )
    if not program.admits(values, _TOLERANCE_FOR_GIVEN_VALUES):
        raise InputError("its solution is not feasible; give None to have it solved")
    return np.array(values)


@dataclass(frozen=True)
class Teacher:
    """Solves past problems, each on one thread and for at most `time_limit` seconds."""

    options: Options
    threads: int
    time_limit: float

    def lessons(self, past: Sequence[Past]) -> tuple[list[Lesson], list[str]]:
        """The lessons, and a sentence for each reason that some problems gave none."""
        answers: list[Lesson | str] = []
        with (
            Progress("Solving", len(past)) as progress,
            in_threads(self._lesson, past, self.options, self.threads) as solved,
        ):
            for answer in solved:
                answers.append(answer)
                progress.update(len(answers))
        reasons = Counter(answer for answer in answers if isinstance(answer, str))
        return [answer for answer in answers if isinstance(answer, Lesson)], [
            f"Left out {count} of {len(past)} problems: {reason}."
            for reason, count in reasons.items()
        ]

    def _lesson(self, past: Past, solver: Solver) -> Lesson | str:
        program, values = past
        if not program.integer.any():
            return "no integer variables"
        relaxation = solver.within(self.time_limit).run(program.relaxed())
        if relaxation.status != "optimal":
            reasons = {"stopped": "time limit", "failed": "numerical trouble"}
            return reasons.get(relaxation.status, relaxation.status)
        if values is not None:
            return Lesson(program, relaxation, values, given=True)
        search, seconds = self._solve_plainly(program, solver)
        if search.values is None:
            return search.status
        cut_short = search.status == "time limit"
        return Lesson(program, relaxation, search.values, cut_short, plain_seconds=seconds)

    def timed(self, lessons: Sequence[Lesson], loss: float) -> tuple[list[Lesson], list[str]]:
        """The lessons, a few of them now timed by a plain solve, and what the user should know.

        Those solves also check the solutions that the user gave. If one loses more than `loss`,
        none is trusted, since a strategy would be judged against it.
        """
        untimed = [each for each in reversed(lessons) if each.plain_seconds is None]
        untimed.sort(key=lambda lesson: not lesson.given)
        if len(lessons) - len(untimed) >= LEAST_TIMED and not any(each.given for each in untimed):
            return list(lessons), []
        solved = self._solve_again(untimed, enough_seconds=1.0)
        notes = []
        if any(new.loss(old.values) > loss + 2e-4 for old, new in solved.items()):
            doubted = [each for each in untimed if each.given and each not in solved]
            solved |= self._solve_again(doubted, enough_seconds=math.inf)
            notes.append("Some solutions given were not optimal, so all were solved again.")
        checked = (solved.get(lesson, lesson) for lesson in lessons)
        return [replace(each, given=False) if each.given else each for each in checked], notes

    def _solve_again(self, lessons: list[Lesson], enough_seconds: float) -> dict[Lesson, Lesson]:
        def solve(lesson: Lesson, solver: Solver) -> Lesson:
            search, seconds = self._solve_plainly(lesson.program, solver)
            found = search.values
            values = found if found is not None and lesson.loss(found) < 0 else lesson.values
            cut_short = search.status == "time limit"
            return replace(lesson, values=values, cut_short=cut_short, plain_seconds=seconds)

        solved: dict[Lesson, Lesson] = {}
        seconds = 0.0
        with (
            Progress("Timing plain solves", None) as progress,
            in_threads(solve, lessons, self.options, self.threads) as answers,
        ):
            for old, new in zip(lessons, answers, strict=True):
                solved[old] = new
                seconds += new.plain_seconds or 0
                progress.update(len(solved))
                if len(solved) >= LEAST_TIMED and seconds >= enough_seconds:
                    break
        return solved

    def _solve_plainly(self, program: Program, solver: Solver) -> tuple[Search, float]:
        started = time.thread_time()
        search = Search(program, self.options)
        search.run(solver.within(self.time_limit), Plain(), None, prove=True)
        return search, time.thread_time() - started
