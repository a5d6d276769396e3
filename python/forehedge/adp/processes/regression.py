"""Values that are functions of features of the post-decision state."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from forehedge._core.adp import Cells
from forehedge.adp.processes.policy import Lesson, ProcessPolicy
from forehedge.adp.randomness.draws import Floats
from forehedge.adp.stepsizes import Harmonic
from forehedge.adp.trained import Approximation, Arrays, Settings
from forehedge.arguments import float_vector, one_of, real_number
from forehedge.errors import InputError

Features = Callable[[Any], Sequence[float]]

_FIRST_SPREAD = 1e6
_MOST_LESSONS = 5000
_FIRST_FIT = 8


@dataclass(frozen=True)
class Basis(Approximation):
    """A weighted sum of `features(post)`, with weights for each period. Include a constant 1.

    Parameters
    ----------
    fit
        "batch" is least squares on the paths so far, as `Regressor` does it. "rls" is recursive
        least squares. "gradient" follows the stochastic gradient, with the stepsize divided by the
        squared length of the features so that their scale cannot make it diverge.
    forgetting
        For "rls": each observation counts this much as the next.
    """

    features: Features
    fit: Literal["batch", "rls", "gradient"] = "batch"
    forgetting: float = 0.99

    def policy(self, model: Any, settings: Settings) -> ProcessPolicy:
        if one_of("fit", self.fit, ("batch", "rls", "gradient")) == "batch":
            return BatchPolicy(model, settings, self.features, _LeastSquares())
        return RecursivePolicy(model, settings, self)


@dataclass(frozen=True)
class Regressor(Approximation):
    """A copy for each period of any `estimator` with scikit-learn's `fit` and `predict`.

    It is fitted whenever the number of paths doubles, and at the end: from the last period back, on
    the latest 5,000 steps of each, valued afresh. Seed an estimator that uses chance.
    """

    estimator: Any
    features: Features

    def policy(self, model: Any, settings: Settings) -> ProcessPolicy:
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "predict"):
            raise InputError(f"{self.estimator!r:.40} is not an estimator, such as Ridge()")
        return BatchPolicy(model, settings, self.features, self.estimator)


class _FeaturePolicy(ProcessPolicy):
    def __init__(self, model: Any, settings: Settings, features: Features) -> None:
        super().__init__(model, settings)
        if not callable(features):
            raise InputError("features must be a function from a post-decision state to numbers")
        self._features, self._width = features, 0
        self._vector = lru_cache(1 << 17)(self._checked_vector)

    def _checked_vector(self, post: Hashable) -> Floats:
        vector = float_vector(f"features({post!r})", self._features(post))
        self._width = self._width or len(vector)
        if not 0 < len(vector) == self._width or not np.isfinite(vector).all():
            raise InputError(f"features({post!r}) must be as many finite numbers as the others")
        return vector

    def matrix(self, posts: Sequence[Hashable]) -> Floats:
        return np.array([self._vector(post) for post in posts])


class RecursivePolicy(_FeaturePolicy):
    def __init__(self, model: Any, settings: Settings, basis: Basis) -> None:
        super().__init__(model, settings, basis.features)
        self._is_rls = basis.fit == "rls"
        if self._is_rls:
            settings.refuse("recursive least squares sets its own steps", "stepsize")
        self._forgetting = real_number("forgetting", basis.forgetting, 0.5, 1)
        self._rule = (settings.stepsize or Harmonic(100)).rule
        self._steps = Cells(self._rule, 0.0, np.empty(0))
        self._weights, self._spreads = np.empty((0, 0)), np.empty((0, 0, 0))

    def futures(self, period: int, posts: Sequence[Hashable]) -> Floats:
        if not self._weights.size:
            return np.zeros(len(posts))
        return np.asarray(self.matrix(posts) @ self._weights[period])

    def take(self, lesson: Lesson) -> None:
        features, period = self._vector(lesson.post), lesson.period_of_post(self.model)
        if not self._weights.size:
            periods, width = self.model.periods or 1, len(features)
            self._weights = np.zeros((periods, width))
            self._spreads = np.tile(_FIRST_SPREAD * np.eye(width * self._is_rls), (periods, 1, 1))
        weights, spread = self._weights[period], self._spreads[period]
        error = lesson.value - float(weights @ features)
        if self._is_rls:
            least_squares_step(weights, spread, features, error, self._forgetting)
        elif length := float(features @ features):
            weights += self._steps.step(period, error) * error / length * features

    def arrays(self) -> Arrays:
        learned = {"weights": self._weights, "spreads": self._spreads, "steps": self._steps.saved()}
        return {**super().arrays(), **learned}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._weights, self._spreads = arrays["weights"].copy(), arrays["spreads"].copy()
        self._steps, self._width = Cells(self._rule, 0.0, arrays["steps"]), self._weights.shape[1]


def least_squares_step(
    weights: Floats, spread: Floats, features: Floats, error: float, forgetting: float
) -> None:
    """Update `weights`, and `spread`, the inverse of the weighted sum of the features' squares."""
    direction = spread @ features
    scale = forgetting + features @ direction
    weights += direction * (error / scale)
    spread -= np.outer(direction, direction) / scale
    # Where the features never vary, forgetting would inflate the spread until it overflows.
    if spread.trace() < 1e3 * _FIRST_SPREAD * len(weights):
        spread /= forgetting


class _LeastSquares:
    def fit(self, features: Floats, targets: Floats) -> None:
        self._weights = np.linalg.lstsq(features, targets, rcond=None)[0]

    def predict(self, features: Floats) -> Floats:
        return np.asarray(features @ self._weights)


class BatchPolicy(_FeaturePolicy):
    """Fitted value iteration, on the steps that the policy has taken."""

    def __init__(self, model: Any, settings: Settings, features: Features, estimator: Any) -> None:
        super().__init__(model, settings, features)
        settings.refuse("a batch fit values every step afresh", "stepsize", "double_pass")
        periods = range(self.model.periods or 1)
        self._estimator, self._unfitted = estimator, 0
        # By period: each post-decision state with the state that followed it.
        self._steps: list[list[tuple[Hashable, Hashable]]] = [[] for _ in periods]
        self._targets: list[list[float]] = [[] for _ in periods]
        self._fitted: list[Any] = [None for _ in periods]
        self._predicted: list[dict[Hashable, float]] = [{} for _ in periods]

    def futures(self, period: int, posts: Sequence[Hashable]) -> Floats:
        fitted, predicted = self._fitted[period], self._predicted[period]
        if fitted is None:
            return np.zeros(len(posts))
        if len(predicted) > 1 << 20:
            predicted.clear()
        if new := [post for post in dict.fromkeys(posts) if post not in predicted]:
            predicted.update(zip(new, np.ravel(fitted.predict(self.matrix(new))), strict=True))
        return np.array([predicted[post] for post in posts])

    def take(self, lesson: Lesson) -> None:
        self._steps[lesson.period_of_post(self.model)].append((lesson.post, lesson.state))
        self._unfitted += 1

    def end_path(self, is_last: bool) -> None:
        has_doubled = self.iterations >= _FIRST_FIT and self.iterations.bit_count() == 1
        if not self._unfitted or not (is_last or has_doubled):
            return
        process = self.model
        # With no end, each fit looks one period further; go on until the rest weighs 1%.
        depth = math.ceil(math.log(0.01) / math.log(max(process.discount, 1e-9) * (1 - 1e-9)))
        for period in reversed(range(process.periods)) if process.periods else [0] * depth:
            del self._steps[period][:-_MOST_LESSONS]
            self._targets[period] = self._valued(period)
            self._fit(period)
        self._unfitted = 0

    def _valued(self, period: int) -> list[float]:
        process, following = self.model, self.model.next_period(period) or 0
        states = dict.fromkeys(state for _, state in self._steps[period])
        if process.next_period(following) is not None:
            # One call of `predict` costs about as much as a thousand rows.
            posts = [post for state in states for post in process.choices(following, state).posts]
            self.futures(following, posts)
        values = {state: self.best(process, following, state)[1] for state in states}
        return [values[state] for _, state in self._steps[period]]

    def _fit(self, period: int) -> None:
        if targets := self._targets[period]:
            fitted = copy.deepcopy(self._estimator)
            posts = [post for post, _ in self._steps[period][: len(targets)]]
            fitted.fit(self.matrix(posts), np.array(targets))
            self._fitted[period], self._predicted[period] = fitted, {}

    def arrays(self) -> Arrays:
        """Only pickle could save an estimator, so its data is saved and it is fitted again."""
        steps = (
            (period, *step, target)
            for period, (steps, targets) in enumerate(zip(self._steps, self._targets, strict=True))
            for step, target in zip(steps, targets, strict=False)
        )
        return {**super().arrays(), "steps": np.fromiter(steps, object)}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        for period, post, state, target in arrays["steps"]:
            self._steps[period].append((post, state))
            self._targets[period].append(target)
        for period in range(len(self._steps)):
            self._fit(period)
