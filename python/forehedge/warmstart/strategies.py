"""Ways to solve. Those that use a guess give restrictions of the problem, the tightest first."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from forehedge.arguments import real_number, whole_number
from forehedge.errors import InputError
from forehedge.lp import Program
from forehedge.warmstart.predictor import Guess


@dataclass(frozen=True, eq=False)
class Restriction:
    """At most `flips` of the variables `held` differ from the guess."""

    guess: Guess
    held: NDArray[np.intp]
    """Positions in the profile. They are binary unless `flips` is 0."""
    flips: int = 0

    def applied_to(self, program: Program) -> Program:
        profile = self.guess.profile
        columns, values = profile.columns[self.held], self.guess.values[self.held]
        if self.flips:
            signs = np.where(values == profile.anchors[self.held], 1, -1) * profile.sides[self.held]
            most = self.flips + float(signs @ values)
            return program.with_row(columns, signs, most, "trust region")
        lower, upper = program.lower.copy(), program.upper.copy()
        lower[columns] = upper[columns] = values
        return replace(program, lower=lower, upper=upper)

    def bound_outside(self) -> float:
        """No point that breaks the restriction costs less, by the relaxation's reduced costs."""
        profile = self.guess.profile
        penalties = (profile.penalties * (self.guess.values == profile.anchors))[self.held]
        return profile.bound + float(np.sort(penalties)[: self.flips + 1].sum())


@dataclass(frozen=True)
class Plain:
    """Solve the whole problem, with no use of the past."""


@dataclass(frozen=True)
class Lean:
    """As `Plain`, but without the heuristics and other efforts of HiGHS that often do not pay."""


@dataclass(frozen=True)
class _Confident:
    confidence: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "confidence", real_number("confidence", self.confidence, 0, 1))

    def restrictions(self, guess: Guess) -> Iterator[Restriction]:
        return _releasing(guess, int((guess.confidence >= self.confidence).sum()))


@dataclass(frozen=True)
class Fix(_Confident):
    """Fix each variable whose guess has at least this `confidence`."""

    confidence: float = 0.99


@dataclass(frozen=True)
class Start(_Confident):
    """Complete the confident guesses by a short search, and start the whole problem from there."""

    confidence: float = 0.95


@dataclass(frozen=True, repr=False)
class FixTop:
    """Fix the `k` surest variables, or that `share` of the integer variables."""

    k: int | None = None
    share: float | None = None

    def __post_init__(self) -> None:
        if (self.k is None) == (self.share is None):
            raise InputError("give FixTop either k or share")
        if self.share is None:
            object.__setattr__(self, "k", whole_number("k", self.k))
        else:
            object.__setattr__(self, "share", real_number("share", self.share, 0, 1))

    def __repr__(self) -> str:
        return f"FixTop(k={self.k})" if self.share is None else f"FixTop(share={self.share})"

    def restrictions(self, guess: Guess) -> Iterator[Restriction]:
        size = len(guess.values)
        return _releasing(guess, min(size, self.k or round((self.share or 0) * size)))


@dataclass(frozen=True)
class TrustRegion(_Confident):
    """Let at most `flips` of the binaries with at least this `confidence` differ from the guess."""

    confidence: float = 0.9
    flips: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "flips", whole_number("flips", self.flips, 1))

    def restrictions(self, guess: Guess) -> Iterator[Restriction]:
        held = np.flatnonzero(guess.profile.binary & (guess.confidence >= self.confidence))
        flips = self.flips
        while flips < len(held):
            yield Restriction(guess, held, flips)
            flips *= 4


Learned = Fix | FixTop | TrustRegion | Start
Strategy = Plain | Lean | Learned


def _releasing(guess: Guess, count: int) -> Iterator[Restriction]:
    """Fix the surest `count`. Each later stage releases twice as many as the one before."""
    surest = np.argsort(-guess.confidence, kind="stable")
    released = max(1, math.ceil((len(surest) - count) / 4))
    while count > 0:
        yield Restriction(guess, surest[:count])
        count -= released
        released *= 2
