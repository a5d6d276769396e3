"""Distributions of values, weights and job sizes."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from forehedge.errors import InputError
from forehedge.online.amounts import Floats, amount, amounts


class Distribution(ABC):
    """A distribution of numbers of at least 0, made by `uniform`, `exponential` or `discrete`."""

    @staticmethod
    def uniform(low: float = 0.0, high: float = 1.0) -> Distribution:
        low, high = amount("low", low), amount("high", high)
        if low > high:
            raise InputError(f"low ({low:g}) must not exceed high ({high:g})")
        return _Uniform(low, high) if low < high else Distribution.discrete([low])

    @staticmethod
    def exponential(mean: float = 1.0) -> Distribution:
        return _Exponential(float(mean)) if amount("mean", mean) else Distribution.discrete([0])

    @staticmethod
    def discrete(values: Any, probabilities: Any = None) -> Discrete:
        """From past values, from values and their weights, or from a dict of weights by value."""
        if isinstance(values, Mapping):
            values, probabilities = list(values), list(values.values())
        outcomes = amounts("values", values)
        weights = shares("probabilities", probabilities, len(outcomes))
        distinct, index = np.unique(outcomes[weights > 0], return_inverse=True)
        return Discrete(distinct, np.bincount(index, weights[weights > 0]).astype(np.float64))

    @abstractmethod
    def cdf(self, values: Floats) -> Floats:
        """The probability of a draw of at most each value."""

    @abstractmethod
    def mean_above(self, floor: float) -> float:
        """The mean of the greater of a draw and `floor`, which is at least 0."""

    @abstractmethod
    def _breaks(self) -> Floats:
        """Where the distribution function has a kink or a step, and where it reaches 1."""

    @abstractmethod
    def _spec(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class _Uniform(Distribution):
    low: float
    high: float

    def __repr__(self) -> str:
        return f"Distribution.uniform({self.low:g}, {self.high:g})"

    def cdf(self, values: Floats) -> Floats:
        return np.clip((values - self.low) / (self.high - self.low), 0, 1)

    def mean_above(self, floor: float) -> float:
        start = min(max(floor, self.low), self.high)
        below = (start - self.low) / (self.high - self.low)
        return below * floor + (1 - below) * (start + self.high) / 2

    def _breaks(self) -> Floats:
        return np.array([self.low, self.high])

    def _spec(self) -> dict[str, Any]:
        return {"uniform": vars(self)}


@dataclass(frozen=True)
class _Exponential(Distribution):
    mean: float

    def __repr__(self) -> str:
        return f"Distribution.exponential({self.mean:g})"

    def cdf(self, values: Floats) -> Floats:
        return -np.expm1(-np.maximum(values, 0) / self.mean)

    def mean_above(self, floor: float) -> float:
        return floor + self.mean * math.exp(-floor / self.mean)

    def _breaks(self) -> Floats:
        return np.array([60 * self.mean])

    def _spec(self) -> dict[str, Any]:
        return {"exponential": vars(self)}


@dataclass(frozen=True, eq=False)
class Discrete(Distribution):
    """Increasing `values`, and the probability of each."""

    values: Floats
    probabilities: Floats

    def __repr__(self) -> str:
        return f"Distribution.discrete({len(self.values):,} values)"

    def cdf(self, values: Floats) -> Floats:
        reached = np.concatenate([[0], np.cumsum(self.probabilities[:-1]), [1]])
        return np.asarray(reached[np.searchsorted(self.values, values, side="right")])

    def mean_above(self, floor: float) -> float:
        at = int(self.values.searchsorted(floor, side="right"))
        if at == len(self.values):
            return floor
        chances, excesses = self._tails
        return float(floor + (excesses[at] + chances[at] * (self.values[at] - floor)))

    @cached_property
    def _tails(self) -> tuple[Floats, Floats]:
        """For each value: the chance of a draw of at least that, and the mean excess over it."""
        chances = self.probabilities[::-1].cumsum()[::-1]
        steps = np.append(np.diff(self.values) * chances[1:], 0)
        return chances, steps[::-1].cumsum()[::-1]

    def _breaks(self) -> Floats:
        return self.values

    def _spec(self) -> dict[str, Any]:
        cumulative = np.cumsum(self.probabilities).tolist()
        return {"discrete": {"values": self.values.tolist(), "cumulative": cumulative}}


def shares(name: str, weights: Any, count: int) -> Floats:
    """`count` weights scaled to sum to 1. None means equal weights."""
    array = np.ones(count) if weights is None else amounts(name, weights)
    if len(array) != count:
        raise InputError(f"{name} has {len(array)} entries for {count} values")
    if not array.any():
        raise InputError(f"at least one of the {name} must be positive")
    return array / math.fsum(array)


def checked(name: str, distribution: object) -> Distribution:
    if not isinstance(distribution, Distribution):
        raise InputError(
            f"{name} must be a Distribution, such as Distribution.uniform(0, 1) or "
            f"Distribution.discrete(past_values), not {distribution!r:.40}"
        )
    return distribution
