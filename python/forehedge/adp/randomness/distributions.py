"""Distributions. Each use of one is drawn on its own; to share a draw, name it as a parameter.

The settings of `Poisson`, `Binomial`, `Normal` and `Uniform` may be quantities themselves.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from forehedge._core import adp as core
from forehedge.adp.randomness.draws import Draws, Floats, Integers
from forehedge.adp.randomness.quantities import Amount, Fixed, Quantity, as_quantity
from forehedge.adp.randomness.ranges import Range
from forehedge.arguments import float_vector, number_array, real_number
from forehedge.errors import InputError

MAX_COUNT = 1e9
_MOST_LISTED = 1000


class _Family(Quantity):
    """A distribution whose settings are quantities, each with its least and most."""

    _limits: Mapping[str, tuple[float, float]]

    def __init__(self, *settings: Amount) -> None:
        self._made_of(*map(as_quantity, self._limits, settings), is_source=True)
        for name, part in zip(self._limits, self.parts, strict=True):
            if isinstance(part, Fixed):
                self._check(name, part.number, part.number)

    def _check(self, name: str, lowest: float, highest: float) -> None:
        Range(*self._limits[name]).check(f"the {name} of a {type(self).__name__}", lowest, highest)

    def _settings(self, draws: Draws) -> list[Floats]:
        settings = [part.sample(draws) for part in self.parts]
        for name, part, setting in zip(self._limits, self.parts, settings, strict=True):
            if not isinstance(part, Fixed):
                self._check(name, setting.min(), setting.max())
        return settings


def _counts(shares: Floats, sizes: Floats, chances: Floats | None = None) -> Floats:
    shape = sizes.shape if chances is None else np.broadcast_shapes(sizes.shape, chances.shape)
    # The kernel repeats its settings along the draws, which suits any shape but a column.
    shape = shares.shape if shape[0] > 1 else shape
    sizes = np.broadcast_to(sizes, shape).ravel()
    chances = None if chances is None else np.broadcast_to(chances, shape).ravel()
    return core.count_quantiles(sizes, chances, shares.ravel()).reshape(shares.shape)


class Poisson(_Family):
    """A count of events that happen independently, at this mean in a period."""

    _limits = MappingProxyType({"mean": (0, MAX_COUNT)})

    def __init__(self, mean: Amount) -> None:
        super().__init__(mean)

    def sample(self, draws: Draws) -> Floats:
        (mean,) = self._settings(draws)
        return _counts(draws.uniforms(), mean)

    def expected(self, draws: Draws) -> Floats:
        return self._settings(draws)[0]


class Binomial(_Family):
    """How many of `trials` succeed, each with this probability."""

    _limits = MappingProxyType({"trials": (0, MAX_COUNT), "probability": (0, 1)})

    def __init__(self, trials: Amount, probability: Amount) -> None:
        super().__init__(trials, probability)

    def sample(self, draws: Draws) -> Floats:
        trials, chance = self._settings(draws)
        if (trials % 1).any():
            raise InputError("the trials of a Binomial must be a whole number")

        def chances() -> Floats | None:
            n, p = int(trials.flat[0]), float(chance.flat[0])
            if n > _MOST_LISTED or any(part.is_random for part in self.parts):
                return None
            return np.array([math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)])

        return _counts(draws.uniforms(chances), trials, chance)

    def expected(self, draws: Draws) -> Floats:
        trials, chance = self._settings(draws)
        return trials * chance


class Normal(_Family):
    """As a supply or a demand, a draw below 0 counts as 0."""

    _limits = MappingProxyType({"mean": (-1e15, 1e15), "deviation": (0, 1e15)})

    def __init__(self, mean: Amount, deviation: Amount) -> None:
        super().__init__(mean, deviation)

    def sample(self, draws: Draws) -> Floats:
        (mean, deviation), shares = self._settings(draws), draws.uniforms()
        return mean + deviation * core.normals(shares.ravel()).reshape(shares.shape)

    def expected(self, draws: Draws) -> Floats:
        return self._settings(draws)[0]


class Uniform(_Family):
    """Any real number between the two. For whole numbers use `Discrete(range(…))`."""

    _limits = MappingProxyType({"low": (-1e15, 1e15), "high": (-1e15, 1e15)})

    def __init__(self, low: Amount, high: Amount) -> None:
        super().__init__(low, high)

    def sample(self, draws: Draws) -> Floats:
        low, high = self._settings(draws)
        if (low > high).any():
            raise InputError("the low of a Uniform must not be above its high")
        return low + (high - low) * draws.uniforms()


class Discrete(Quantity):
    """One of `values`, equally likely by default. A dict gives each value's probability."""

    def __init__(self, values: Any, probabilities: Any = None) -> None:
        if isinstance(values, Mapping):
            if probabilities is not None:
                raise InputError("give probabilities in the dict or beside a list, not both")
            values, probabilities = list(values), list(values.values())
        self._values = _values(values)
        count = len(self._values)
        given = np.full(count, 1 / count) if probabilities is None else probabilities
        self._chances = checked_chances("probabilities", given, count)
        self._made_of(is_source=True)

    def sample(self, draws: Draws) -> Floats:
        return self._values[pick(self._chances, draws.uniforms(lambda: self._chances))]

    def outcomes(self) -> Floats:
        return self._values


class Markov(Quantity):
    """A chain on `values` that is at the value `start` in period 0.

    `transitions[i][j]` is the probability that `values[j]` follows `values[i]`. Half of the
    training paths start anywhere, so that a policy can be asked about any value in any period.
    """

    def __init__(self, values: Any, transitions: Any, start: float) -> None:
        self._values = _values(values)
        count, rows = len(self._values), number_array("transitions", transitions)
        if rows.shape != (count, count):
            raise InputError(f"transitions must be {count} × {count}, as there are {count} values")
        reached = np.cumsum(
            [checked_chances(f"row {at} of transitions", it, count) for at, it in enumerate(rows)],
            1,
        )
        self._reached = reached[:, :-1] / reached[:, -1:]
        if real_number("start", start) not in self._values.tolist():
            raise InputError(f"start must be one of the values, not {start!r:.40}")
        self._start = self._values.tolist().index(start)
        self._made_of(is_source=True)
        self.has_memory = True

    def sample(self, draws: Draws) -> Floats:
        shares = draws.uniforms()
        states = np.full(shares.shape, self._start)
        if draws.varies_starts:
            anywhere = (2 * len(self._values) * shares[:, 0]).astype(np.intp)
            states[:, 0] = np.where(anywhere < len(self._values), anywhere, self._start)
        for period in range(1, shares.shape[1]):
            reached = self._reached[states[:, period - 1]]
            states[:, period] = (reached <= shares[:, period, None]).sum(axis=1)
        return np.take(self._values, states)

    def outcomes(self) -> Floats:
        return self._values


def pick(chances: Floats, shares: Floats) -> Integers:
    """The outcome in whose range of uniforms each share falls."""
    reached = chances.cumsum()
    return np.searchsorted(reached[:-1] / reached[-1], shares, side="right")


def checked_chances(name: str, given: Any, count: int) -> Floats:
    chances = float_vector(name, given)
    if len(chances) != count:
        raise InputError(f"{name} has {len(chances)} entries for {count} outcomes")
    if not ((chances >= 0) & (chances <= 1)).all():
        raise InputError(f"{name} must each be from 0 to 1")
    if abs(chances.sum() - 1) > 1e-6:
        raise InputError(f"{name} must sum to 1; the sum is {chances.sum():.8g}")
    return np.asarray(chances / chances.sum())


def _values(given: Any) -> Floats:
    values = float_vector("values", given).copy()
    if not values.size or not np.isfinite(values).all():
        raise InputError("values must be one or more finite numbers")
    return values
