"""How far an estimate moves towards each new observation. Below, n counts its observations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from typing import ClassVar

import numpy as np

from forehedge._core.adp import Cells
from forehedge.arguments import float_vector, real_number


@dataclass(frozen=True)
class Stepsize:
    _range: ClassVar[tuple[float, float]] = 1e-9, 1.0

    def __post_init__(self) -> None:
        name = fields(self)[0].name
        object.__setattr__(self, name, real_number(name, getattr(self, name), *self._range))

    @property
    def rule(self) -> tuple[str, float]:
        """Its name and its setting."""
        return type(self).__name__, astuple(self)[0]

    def smooth(self, observations: Sequence[float], initial: float = 0.0) -> list[float]:
        """The estimate after each observation.

        >>> Harmonic(1).smooth([10, 20, 60])
        [10.0, 15.0, 30.0]
        """
        memory, estimates = Cells(self.rule, 0.0, np.empty(0)), [real_number("initial", initial)]
        for observation in float_vector("observations", observations).tolist():
            error = observation - estimates[-1]
            estimates.append(estimates[-1] + memory.step(0, error) * error)
        return estimates[1:]


@dataclass(frozen=True)
class Constant(Stepsize):
    """Always `step`. It follows a moving target, and never settles."""

    step: float = 0.1


@dataclass(frozen=True)
class Harmonic(Stepsize):
    """patience / (patience + n − 1). Patience 1 is the plain average, which suits ADP poorly:
    it never forgets the first observations, which rest on values not yet learned."""

    patience: float = 20.0
    _range = 1e-9, 1e12


@dataclass(frozen=True)
class Polynomial(Stepsize):
    """n to the power −`power`. Convergence is proven for powers above ½."""

    power: float = 0.7


@dataclass(frozen=True)
class McClain(Stepsize):
    """Starts like the average and settles at `target`."""

    target: float = 0.1


@dataclass(frozen=True)
class Kesten(Stepsize):
    """Like `Harmonic`, but n only grows when the error changes sign."""

    patience: float = 10.0
    _range = 1e-9, 1e12


@dataclass(frozen=True)
class BAKF(Stepsize):
    """The bias-adjusted Kalman filter: large while errors lean one way, small when they are noise.

    Its statistics are smoothed by `McClain(target)`.
    """

    target: float = 0.05
