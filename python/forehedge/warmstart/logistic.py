"""The default classifier."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from forehedge.warmstart.features import Floats

_RIDGE = 3.0
_MOST_STEPS = 50


class Logistic:
    """Ridge logistic regression on standardised features, by Newton's method."""

    def fit(self, features: Floats, labels: NDArray[np.intp]) -> Self:
        self._means = features.mean(axis=0)
        spreads = features.std(axis=0)
        self._spreads = np.where(spreads > 1e-9, spreads, np.inf)
        design = self._design(features)
        ridge = np.append(np.full(features.shape[1], _RIDGE), 0.01)

        def loss(weights: Floats) -> float:
            scores = design @ weights
            return float((np.logaddexp(0, scores) - labels * scores).sum() + ridge @ weights**2 / 2)

        weights = np.zeros(len(ridge))
        for _ in range(_MOST_STEPS):
            chances = _sigmoid(design @ weights)
            gradient = design.T @ (chances - labels) + ridge * weights
            curvature = (design.T * (chances * (1 - chances))) @ design + np.diag(ridge)
            step = np.linalg.solve(curvature, gradient)
            if gradient @ step < 1e-4:
                break
            before = loss(weights)
            while loss(weights - step) > before:
                step /= 2
            weights -= step
        self._weights = weights
        return self

    def predict_proba(self, features: Floats) -> Floats:
        chances = _sigmoid(self._design(features) @ self._weights)
        return np.column_stack([1 - chances, chances])

    def _design(self, features: Floats) -> Floats:
        return np.column_stack([(features - self._means) / self._spreads, np.ones(len(features))])


def _sigmoid(scores: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(scores / 2))
