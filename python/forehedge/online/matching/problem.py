"""One instance: a table of weights."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from forehedge.matrices import Matrix, as_matrix
from forehedge.online.matching.prediction import Prediction, per_resource, sources_of
from forehedge.online.matching.rules import Facts
from forehedge.online.matching.setting import Setting
from forehedge.online.matching.simulated import Simulated
from forehedge.online.noise import Noise, as_noise
from forehedge.online.policies import is_shuffled

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from forehedge._core.online import _Source
    from forehedge.tables import Layout


@dataclass(frozen=True)
class Optimum:
    """The best matching in hindsight: its value and its (arrival, resource, weight) triples."""

    value: float
    pairs: list[tuple[Hashable, Hashable, float]]

    def __repr__(self) -> str:
        return f"Optimum(value={self.value:.8g}, {len(self.pairs)} pairs)"


class Problem(Simulated):
    """A fixed table of weights, arrivals by resources.

    Parameters
    ----------
    weights
        An array, a sparse matrix, a data frame, or one dict for each arrival. It is copied.
    prediction
        For each resource, the weight that it is expected to get in an optimal matching; see
        `predict`. A list, or a dict in which absent means 0.
    capacities
        How many arrivals each resource can take: one number for all, a list, or a dict.
    order
        Whether each trial shuffles the rows, or takes them as given.
    noise
        Disturbs the prediction in each trial, in units of its mean positive entry. With no
        prediction it disturbs the exact one.
    """

    def __init__(
        self,
        weights: Any,
        prediction: Any = None,
        *,
        capacities: Any = None,
        order: Literal["random", "given"] = "random",
        noise: Noise | float | None = None,
    ) -> None:
        is_shuffled(order)
        values, self._arrival_names, resources = as_matrix("weights", weights)
        self.order = order
        self.weights: NDArray[np.float64] | csr_array[Any, Any]
        source: _Source
        if isinstance(values, np.ndarray):
            self.weights = np.array(values, np.float64, order="C")
            self.weights.flags.writeable = False
            source = self.weights, order == "random"
        else:
            self.weights = rows = values.astype(np.float64)
            source = (
                rows.indptr.astype(np.uintp),
                rows.indices.astype(np.uint32),
                rows.data,
                order == "random",
            )
        arrivals, width = values.shape
        setting = Setting(
            width if resources is None else resources, capacities, arrivals, prediction
        )
        super().__init__(source, setting, prediction, noise)

    @classmethod
    def read(
        cls, path: str | os.PathLike[str], layout: Layout | None = None, **options: Any
    ) -> Self:
        """Read a matrix or an edge list from CSV, gzipped CSV, xlsx or npy.

        `options` are those of `Problem`. What was guessed about the file is in `guesses`.
        """
        from forehedge.tables import read_pairs

        pairs = read_pairs(path, layout, absent=0.0)
        problem = cls(Matrix(pairs.values, pairs.rows, pairs.cols), **options)
        problem.guesses = tuple(pairs.guesses)
        return problem

    guesses: tuple[str, ...] = ()

    def __repr__(self) -> str:
        arrivals, resources = self.weights.shape
        return f"Matching {arrivals:,} arrivals to {resources:,} resources in {self.order} order"

    @property
    def matrix(self) -> Matrix:
        """The weights with their labels, in a form that `Problem` takes."""
        labels = self.setting.labels
        return Matrix(self.weights, self._arrival_names, labels.names if labels.are_named else None)

    def with_prediction(self, prediction: Any, noise: Noise | float | None = None) -> Self:
        """The same instance with this prediction. The two share their weights and their optimum."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        vars(other).pop("_facts", None)
        labels = self.setting.labels
        values = None if prediction is None else per_resource("prediction", prediction, labels)
        other.setting = self.setting.with_prediction(values)
        other.noise, other._prediction_sources = as_noise(noise), sources_of(prediction)
        other._core = other._build(self._core)
        return other

    def optimum(self) -> Optimum:
        """The best matching in hindsight."""
        value, pairs, _ = self._core.optimum()
        resources = self.setting.resources
        return Optimum(
            value, [(self._arrival_name(row), resources[col], w) for row, col, w in pairs]
        )

    def exact_prediction(self) -> Prediction:
        """Each resource's weight in the optimum: the lightest if it has several, 0 if none."""
        return self._from_hindsight(self._core.optimum()[2])

    def hindsight_prices(self) -> Prediction:
        """The midpoint of the least and the greatest prices that support the optimum."""
        return self._from_hindsight(self._core.hindsight_prices())

    def _from_hindsight(self, values: list[float]) -> Prediction:
        return Prediction(self.setting.labels, np.array(values), frozenset([self._fingerprint]))

    @cached_property
    def _fingerprint(self) -> int:
        return self._core.fingerprint()

    @cached_property
    def _facts(self) -> Facts:
        value, pairs, exact = self._core.optimum()
        error = None
        if self.setting.prediction is not None and self.noise is None:
            error = float(np.abs(self.setting.prediction - exact).max(initial=0))
        return Facts(value, len(pairs), error)

    def _known_facts(self) -> Facts | None:
        return self._facts

    def _arrival_name(self, row: int) -> Hashable:
        return row if self._arrival_names is None else self._arrival_names[row]

    def _is_shuffled(self) -> bool:
        return self.order == "random"

    def _is_among(self, fingerprints: frozenset[int]) -> bool:
        return bool(fingerprints) and self._fingerprint in fingerprints
