"""`Learner`."""

import copy
import math
import os
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

from forehedge.arguments import flag, limit_or_none, real_number, whole_number
from forehedge.errors import InputError
from forehedge.lp import Options, Outcome, Program, write_values
from forehedge.progress import Progress
from forehedge.warmstart import saving
from forehedge.warmstart.arguments import (
    checked_classifier,
    checked_options,
    checked_strategy,
)
from forehedge.warmstart.features import describe
from forehedge.warmstart.lessons import Lesson, Memory, latest
from forehedge.warmstart.predictor import Classifier, Guess, Predictor
from forehedge.warmstart.report import Validation
from forehedge.warmstart.running import Solver, in_thread
from forehedge.warmstart.search import Search, solver_gap
from forehedge.warmstart.solution import Solution
from forehedge.warmstart.strategies import Learned, Plain, Strategy
from forehedge.warmstart.teaching import KnownSolution, Teacher, read_past, read_problem
from forehedge.warmstart.units import restated
from forehedge.warmstart.validation import LEAST_LESSONS, Validator

# Training waits until this share of the lessons is new, and for a solve of whose time limit
# it would take less than this share.
_TRAINING_SHARE = 0.1


class Learner:
    """Learns from past integer programs, and solves new ones faster.

    `loss` is the mean share of the objective that you accept losing with `prove=False`.
    `strategy` overrides the choice of validation. `classifier` is any object with scikit-learn's
    `fit` and `predict_proba`. `options` go to HiGHS.

    >>> from forehedge.warmstart import Fix, examples
    >>> *past, today = examples.knapsack(21)
    >>> Learner(strategy=Fix(0.99)).fit(past, validate=False).solve(today).optimal
    True
    """

    def __init__(
        self,
        loss: float = 0.0005,
        *,
        strategy: Strategy | None = None,
        classifier: Classifier | None = None,
        options: Options | None = None,
    ) -> None:
        self._loss = real_number("loss", loss, 0, 1)
        self._strategy = checked_strategy(strategy)
        self._classifier = checked_classifier(classifier)
        self._options = checked_options(options)
        self._memory = Memory()
        self._fit_time_limit = math.inf
        self._predictor: Predictor | None = None
        self._validation = self._unvalidated("Call fit, or update after some solves.")

    @property
    def validation(self) -> Validation:
        """The strategies in use, and the speed-up and loss to expect of them."""
        return self._validation

    @property
    def remembered(self) -> int:
        """How many past problems the learner holds."""
        return len(self._memory.lessons())

    def __repr__(self) -> str:
        return f"Learner of {self.remembered:,} problems\n{self._validation!r}"

    def fit(
        self,
        problems: Iterable[Any],
        solutions: Iterable[KnownSolution] | None = None,
        *,
        time_limit: float | None = None,
        threads: int | None = None,
        validate: bool = True,
    ) -> Self:
        """Learn afresh from PuLP problems or MPS and LP files, oldest first. None is changed.

        A problem counts as solved if its variables hold feasible values, or if `solutions` has
        them by name. The others are solved on `threads`, each for at most `time_limit` seconds.
        """
        if not flag("validate", validate) and self._strategy is None:
            raise InputError("validation chooses the strategy, so validate=False needs a strategy")
        teacher = self._teacher(time_limit, threads)
        past = read_past(problems, solutions)
        if not past:
            raise InputError("problems is empty; give some past problems to learn from")
        lessons, notes = teacher.lessons(past)
        self._learn(latest(lessons), notes, teacher if validate else None)
        self._fit_time_limit = teacher.time_limit
        return self

    def update(
        self,
        problems: Iterable[Any] = (),
        solutions: Iterable[KnownSolution] | None = None,
        *,
        time_limit: float | None = None,
        threads: int | None = None,
    ) -> Self:
        """As `fit`, but keep what is remembered. With no problems, only validate again.

        `time_limit` defaults to that of `fit`, since validation solves some past problems again.
        """
        teacher = self._teacher(self._fit_time_limit if time_limit is None else time_limit, threads)
        lessons, notes = teacher.lessons(read_past(problems, solutions))
        self._learn(latest([*self._memory.lessons(), *lessons]), notes, teacher)
        return self

    def solve(
        self,
        problem: Any,
        prove: bool = True,
        gap: float | None = None,
        *,
        time_limit: float | None = None,
        strategy: Strategy | None = None,
        learn: bool = True,
    ) -> Solution:
        """Solve a PuLP problem, whose variables receive their values, or an MPS or LP file.

        The result is proven optimal to the solver's gap, or to `gap` if you give one. Otherwise
        `prove=False` stops after the reduced problem. With `learn`, an optimum is remembered.
        """
        started = time.monotonic()
        prove, learn = flag("prove", prove), flag("learn", learn)
        gap = None if gap is None else real_number("gap", gap, 0, 1)
        deadline = started + limit_or_none("time_limit", time_limit)
        strategy, prove = self._plan(checked_strategy(strategy), prove, gap)
        original, variables = read_problem(problem)
        program, factor = restated(original)
        learned = isinstance(strategy, Learned)
        predictor = self._caught_up(deadline - time.monotonic()) if learned else None

        search = Search(program, self._options, gap)

        def work(solver: Solver) -> Outcome | None:
            relaxation = _relaxation(program, solver) if predictor or learn else None
            search.run(solver, strategy, _guess(predictor, program, relaxation), prove)
            return relaxation

        relaxation = in_thread(work, self._options, deadline)
        # After an overrun, the search may yet find another point.
        found = copy.copy(search)
        # Learning from unproven answers would let the predictor confirm its own mistakes.
        if learn and relaxation and found.values is not None and found.status == "optimal":
            self._memory.add(Lesson(program, relaxation, found.values))
        if variables is not None:
            write_values(problem, variables, found.values, found.status)
        return _solution(program, factor, found, time.monotonic() - started)

    def predict(self, problem: Any) -> dict[str, tuple[int, float]]:
        """The guess and its confidence for each integer variable, for use with another solver."""
        program, _ = restated(read_problem(problem)[0])
        predictor = self._caught_up(math.inf)
        if predictor is None:
            raise InputError("the learner has no past problems to predict from; call fit first")
        guess = in_thread(
            lambda solver: _guess(predictor, program, _relaxation(program, solver)), self._options
        )
        if guess is None:
            raise InputError("only an integer program whose relaxation has an optimum is predicted")
        pairs = zip(map(int, guess.values), guess.confidence.tolist(), strict=True)
        return dict(zip(guess.profile.names, pairs, strict=True))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings, the validation and the remembered problems as an npz file."""
        settings = {
            "loss": self._loss,
            "strategy": self._strategy,
            "options": self._options,
            "time_limit": None if math.isinf(self._fit_time_limit) else self._fit_time_limit,
            "classifier": None if self._classifier is None else type(self._classifier).__name__,
            "validation": self._validation,
        }
        saving.save(path, settings, self._memory.lessons())

    @classmethod
    def load(cls, path: str | os.PathLike[str], classifier: Classifier | None = None) -> Self:
        """Read a saved learner. If it had a classifier of your own, give that again."""
        settings, lessons = saving.load(path)
        if settings["classifier"] and classifier is None:
            raise InputError(
                f"{os.fspath(path)} was validated with a {settings['classifier']}, which a file "
                "cannot hold; pass one as classifier="
            )
        learner = cls(
            settings["loss"],
            strategy=settings["strategy"],
            classifier=classifier,
            options=settings["options"],
        )
        learner._validation = settings["validation"]
        learner._fit_time_limit = limit_or_none("time_limit", settings["time_limit"])
        learner._begin_from(lessons)
        return learner

    def _teacher(self, time_limit: float | None, threads: int | None) -> Teacher:
        count = (os.cpu_count() or 1) if threads is None else whole_number("threads", threads, 1)
        return Teacher(self._options, count, limit_or_none("time_limit", time_limit))

    def _learn(self, lessons: list[Lesson], notes: list[str], teacher: Teacher | None) -> None:
        """Validate unless there is no `teacher`. The learner changes only at the very end."""
        if teacher is None or self._strategy == Plain():
            validation = self._unvalidated()
        elif len(lessons) < LEAST_LESSONS:
            validation = self._unvalidated(
                f"Validation needs {LEAST_LESSONS} different solved problems, not {len(lessons)}."
            )
        else:
            lessons, doubts = teacher.timed(lessons, self._loss)
            notes = [*notes, *doubts]
            with Progress("Validating", None) as progress:
                judge = Validator(lessons, self._classifier, self._loss, teacher, progress)
                validation = judge.measure(self._strategy) if self._strategy else judge.choose()
        self._begin_from(lessons)
        self._validation = replace(validation, notes=[*notes, *validation.notes])

    def _unvalidated(self, *notes: str) -> Validation:
        strategy = self._strategy or Plain()
        return Validation(strategy, strategy, notes=notes)

    def _begin_from(self, lessons: list[Lesson]) -> None:
        self._predictor = Predictor(lessons, self._classifier) if lessons else None
        self._memory = Memory(lessons)

    def _caught_up(self, seconds_left: float) -> Predictor | None:
        """The predictor, trained on what later solves added if that is enough and there is time."""
        needed = self._predictor.training_seconds if self._predictor else 0.0
        enough = self._memory.added > _TRAINING_SHARE * self.remembered
        if enough and needed < _TRAINING_SHARE * seconds_left:
            self._predictor = Predictor(self._memory.lessons(), self._classifier)
            self._memory.added = 0
        return self._predictor

    def _plan(
        self, strategy: Strategy | None, prove: bool, gap: float | None
    ) -> tuple[Strategy, bool]:
        """The strategy to use, and whether to go on until the gap is closed."""
        prove = prove or gap is not None
        if strategy is not None:
            return strategy, prove
        exact = prove and (gap is None or gap <= solver_gap(self._options))
        if exact or self._validation.strategy == Plain():
            return self._validation.proof_strategy, True
        return self._validation.strategy, prove


def _relaxation(program: Program, solver: Solver) -> Outcome | None:
    """None unless there is something to learn or to predict from it."""
    relaxation = solver.relax(program) if program.integer.any() else None
    return relaxation if relaxation and relaxation.status == "optimal" else None


def _guess(
    predictor: Predictor | None, program: Program, relaxation: Outcome | None
) -> Guess | None:
    if predictor is None or relaxation is None:
        return None
    return predictor.guess(program, describe(program, relaxation))


def _solution(program: Program, factor: float, search: Search, seconds: float) -> Solution:
    """In the user's units. Adding 0 turns −0 into 0."""
    values = search.values
    return Solution(
        search.status,
        None if values is None else search.objective / factor + 0.0,
        {} if values is None else dict(zip(program.variable_names, values.tolist(), strict=True)),
        search.bound / factor + 0.0,
        search.gap,
        search.strategy,
        search.fixed,
        search.released,
        seconds,
    )
