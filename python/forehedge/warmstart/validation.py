"""Choosing strategies by trying them on past problems.

Each ladder begins with its boldest rung, which is the cheapest to try, and ends at the first that
loses little enough. A trial ends as soon as it is clearly too lossy or too slow.
"""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from forehedge.progress import Progress
from forehedge.warmstart.features import describe
from forehedge.warmstart.lessons import Lesson
from forehedge.warmstart.predictor import Classifier, Guess, Predictor
from forehedge.warmstart.report import Trial, Validation
from forehedge.warmstart.running import Solver, in_threads
from forehedge.warmstart.search import Search
from forehedge.warmstart.strategies import (
    Fix,
    FixTop,
    Lean,
    Learned,
    Plain,
    Start,
    Strategy,
    TrustRegion,
)
from forehedge.warmstart.teaching import LEAST_TIMED, Teacher

LEAST_LESSONS = LEAST_TIMED
_LADDERS: Sequence[Sequence[Strategy]] = (
    [Fix(level) for level in (0.7, 0.8, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999)],
    [FixTop(share=share) for share in (0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.35)],
    [TrustRegion(level, flips) for level, flips in ((0.7, 1), (0.8, 2), (0.9, 2), (0.95, 4))],
)
_FOLDS = 5
# A strategy must beat its rival by this factor, or timing noise would do the choosing.
_MARGIN = 1.2
# Smaller differences in a solve's time come and go with the load on the machine.
_NEGLIGIBLE_SECONDS = 0.005
# A trial is given up once it takes this many times what it is allowed.
_CLEARLY_SLOWER = 1.33
_NEGLIGIBLE_SHARE = 0.2
_LOSSY, _SLOW, _GOOD, _CHOSEN = "loses too much", "too slow", "good", "chosen"


@dataclass(frozen=True, eq=False)
class _Case:
    """A past problem, with the guess of a predictor that has not seen it."""

    lesson: Lesson
    guess: Guess
    guess_seconds: float
    plain_seconds: float
    """The typical time if this problem has not been timed."""


@dataclass(frozen=True)
class _Run:
    """What a trial says about a strategy."""

    strategy: Strategy
    verdict: str
    loss: float
    """The mean plus its standard error."""
    seconds: list[float]
    """For each case that was tried."""

    def beaten_within(self) -> list[float]:
        return [each / _MARGIN for each in self.seconds]

    def matched_within(self) -> list[float]:
        return [each * _MARGIN + _NEGLIGIBLE_SECONDS for each in self.seconds]


class Validator:
    """Tries strategies on `lessons`, of which `Teacher.timed` has timed some."""

    def __init__(
        self,
        lessons: Sequence[Lesson],
        classifier: Classifier | None,
        loss: float,
        teacher: Teacher,
        progress: Progress,
    ) -> None:
        self._loss = loss
        self._teacher = teacher
        self._progress = progress
        self._trials: list[Trial] = []
        times = [each.plain_seconds for each in lessons if each.plain_seconds is not None]
        typical = _typical(times)
        # The timed lessons first, and the newest first among each kind.
        chosen = sorted(lessons, key=lambda lesson: lesson.plain_seconds is not None)[::-1]
        # Quick problems can afford the larger sample that a small loss needs.
        self._cases = self._guessed(chosen[: _count(20, typical, 30)], lessons, classifier, typical)
        timed = [case for case in self._cases if case.lesson.plain_seconds is not None]
        self._provable = 2 * sum(case.lesson.cut_short for case in timed) < len(timed)
        self._proof_cases = timed[: _count(10, typical, LEAST_TIMED)]

    def choose(self) -> Validation:
        quick = self._fastest_within_loss()
        strategy = quick.strategy
        if self._provable:
            proof = self._fastest_proof(strategy)
            proof_strategy = proof.strategy
            # A proof that is the faster leaves nothing to gain by accepting a loss.
            if _ratio(quick.seconds, [each + _NEGLIGIBLE_SECONDS for each in proof.seconds]) > 1:
                strategy = Plain()
        else:
            # Such solves end at their time limit, where only the quality of the point counts.
            proof_strategy = Plain() if strategy == Plain() else Start()
        chosen = {(strategy, False), (proof_strategy, True)}
        trials = [
            replace(trial, verdict=_CHOSEN) if (trial.strategy, trial.prove) in chosen else trial
            for trial in self._trials
        ]
        return Validation(strategy, proof_strategy, trials, self._notes())

    def measure(self, strategy: Strategy) -> Validation:
        """Report on a strategy that the user has chosen."""
        self._try(strategy, self._cases, prove=False, allowed=None)
        if self._provable:
            self._try(strategy, self._proof_cases, prove=True, allowed=None)
        return Validation(strategy, strategy, self._trials, self._notes())

    def _notes(self) -> list[str]:
        cut_short = sum(case.lesson.cut_short for case in self._cases)
        note = (
            f"The time limit ended {cut_short} plain solves, so losses are against the best "
            "solutions known, which may not be optimal."
        )
        return [note] if cut_short else []

    def _fastest_within_loss(self) -> _Run:
        best = _plain_run(self._cases)
        safer: Sequence[Strategy] = ()
        for ladder in _LADDERS:
            for rung, strategy in enumerate(ladder):
                run = self._try(strategy, self._cases, False, best.beaten_within())
                if run.verdict == _GOOD:
                    best, safer = run, ladder[rung + 1 :]
                if run.verdict != _LOSSY:
                    break
        # Accepted loss is not worth spending on a negligible gain.
        allowed = best.matched_within()
        for strategy in safer:
            if best.loss <= _NEGLIGIBLE_SHARE * self._loss:
                break
            run = self._try(strategy, self._cases, False, allowed)
            if run.verdict != _GOOD or run.loss >= best.loss:
                break
            best = run
        return best

    def _fastest_proof(self, quick: Strategy) -> _Run:
        best = _plain_run(self._proof_cases)
        for strategy in (Fix(0.95) if quick == Plain() else quick, Lean(), Start()):
            # A start keeps HiGHS's own settings, so it wins only where the lean ones fail.
            if strategy != Start() or best.strategy == Plain():
                run = self._try(strategy, self._proof_cases, True, best.beaten_within())
                best = run if run.verdict == _GOOD else best
        return best

    def _try(
        self, strategy: Strategy, cases: Sequence[_Case], prove: bool, allowed: list[float] | None
    ) -> _Run:
        """Record a trial, which is too slow if it typically takes more than is `allowed` a case.

        Without such times it runs to the end.
        """

        def solve(case: _Case, solver: Solver) -> tuple[float, float]:
            started = time.thread_time()
            solver = solver.within(self._teacher.time_limit, 0.1 + 3 * case.plain_seconds)
            search = Search(case.lesson.program, solver.options)
            search.run(solver, strategy, case.guess, prove)
            seconds = time.thread_time() - started
            if isinstance(strategy, Learned):
                seconds += case.guess_seconds
            return seconds, 1.0 if search.values is None else case.lesson.loss(search.values)

        seconds: list[float] = []
        losses: list[float] = []
        verdict = None
        with in_threads(solve, cases, self._teacher.options, self._teacher.threads) as answers:
            for took, lost in answers:
                seconds.append(took)
                losses.append(lost)
                self._progress.update(0)
                if allowed and (verdict := self._early_verdict(seconds, losses, allowed, prove)):
                    break
        trial = _summary(strategy, prove, cases, seconds, losses)
        loss = trial.loss + trial.loss_error
        if verdict is None:
            slow = trial.speedup < _MARGIN or (allowed and _ratio(seconds, allowed) > 1)
            lossy = not prove and loss > self._loss
            verdict = _SLOW if slow else _LOSSY if lossy else _GOOD
        self._trials.append(replace(trial, verdict=verdict))
        return _Run(strategy, verdict, loss, seconds)

    def _early_verdict(
        self, seconds: list[float], losses: list[float], allowed: list[float], prove: bool
    ) -> str | None:
        # Proofs cost the most to try, so they get the fewest chances.
        if len(seconds) < max(3 if prove else LEAST_TIMED, len(allowed) // 6):
            return None
        slowness = _ratio(seconds, allowed)
        mean, error = _mean_and_error(losses)
        if not prove and (sum(losses) > self._loss * len(allowed) or mean - error > self._loss):
            # The safer rungs of a slow strategy would be slower still.
            return _SLOW if slowness > 1 else _LOSSY
        return _SLOW if slowness > _CLEARLY_SLOWER else None

    def _guessed(
        self,
        chosen: Sequence[Lesson],
        lessons: Sequence[Lesson],
        classifier: Classifier | None,
        typical: float,
    ) -> list[_Case]:
        """A case for each chosen lesson, in order."""

        def case(item: tuple[Lesson, Predictor], solver: Solver) -> _Case:
            lesson, predictor = item
            started = time.thread_time()
            # Repeated only for its time, which every real solve pays.
            solver.run(lesson.program.relaxed())
            guess = predictor.guess(lesson.program, describe(lesson.program, lesson.relaxation))
            seconds = time.thread_time() - started
            return _Case(lesson, guess, seconds, lesson.plain_seconds or typical)

        case_of: dict[Lesson, _Case] = {}
        for fold in range(_FOLDS):
            hidden = chosen[fold::_FOLDS]
            predictor = Predictor([each for each in lessons if each not in hidden], classifier)
            items = [(lesson, predictor) for lesson in hidden]
            with in_threads(case, items, self._teacher.options, self._teacher.threads) as cases:
                case_of.update(zip(hidden, cases, strict=True))
            self._progress.update(0)
        return [case_of[lesson] for lesson in chosen]


def _plain_run(cases: Sequence[_Case]) -> _Run:
    return _Run(Plain(), _GOOD, 0.0, [case.plain_seconds for case in cases])


def _count(seconds: float, typical: float, least: int) -> int:
    """How many problems take about `seconds` to solve plainly."""
    return max(least, min(200, int(seconds / typical)))


def _summary(
    strategy: Strategy,
    prove: bool,
    cases: Sequence[_Case],
    seconds: list[float],
    losses: list[float],
) -> Trial:
    # The timed cases come first.
    plain = [case.plain_seconds for case in cases if case.lesson.plain_seconds is not None]
    mean, error = _mean_and_error(losses)
    return Trial(strategy, prove, len(losses), _ratio(plain, seconds), mean, error, max(losses))


def _ratio(above: list[float], below: list[float]) -> float:
    """The geometric mean of one time over the other, on the cases that both have."""
    shared = min(len(above), len(below))
    return _typical(above[:shared]) / _typical(below[:shared])


def _typical(seconds: list[float]) -> float:
    # A coarse clock can read 0.
    return statistics.geometric_mean(max(each, 1e-4) for each in seconds)


def _mean_and_error(values: list[float]) -> tuple[float, float]:
    mean = math.fsum(values) / len(values)
    squares = math.fsum((value - mean) ** 2 for value in values)
    return mean, math.sqrt(squares / max(1, len(values) - 1) / len(values))
