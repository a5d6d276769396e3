"""From solved problems to a guess at the solution of a new one."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import InputError
from forehedge.lp import Program
from forehedge.warmstart.features import Floats, Profile
from forehedge.warmstart.history import History
from forehedge.warmstart.lessons import Lesson, Recall
from forehedge.warmstart.logistic import Logistic

_MOST_ROWS = 200_000
_MOST_HISTORY = 100

Chances = Callable[[Floats], Floats]


class Classifier(Protocol):
    """The part of scikit-learn's interface that we use."""

    def fit(self, features: Any, labels: Any, /) -> Any: ...

    def predict_proba(self, features: Any, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class Guess:
    """A value for each variable of a profile, and the chance that the optimum has it."""

    profile: Profile
    values: Floats
    confidence: Floats
    recalled: Floats | None
    """A past solution that is feasible today."""


class Predictor:
    """Two classifiers: one for variables whose names have a past, and one for strangers."""

    def __init__(self, lessons: Sequence[Lesson], classifier: Classifier | None) -> None:
        started = time.perf_counter()
        self._classifier = Logistic() if classifier is None else classifier
        self._lessons = lessons
        self._history = History(lessons[-_MOST_HISTORY:])
        self._recall = Recall(lessons[-_MOST_HISTORY:])
        self._for_strangers = self._fit_for_strangers()
        self._for_known = self._fit_for_known()
        self.training_seconds = time.perf_counter() - started

    def guess(self, program: Program, profile: Profile) -> Guess:
        past, known = self._history.features(profile)
        leaves = np.zeros(len(known))
        if self._for_known is None:
            known[:] = False
        elif known.any():
            leaves[known] = self._for_known(np.hstack([profile.features, past])[known])
        if not known.all():
            leaves[~known] = self._for_strangers(profile.features[~known])
        # A general integer that leaves its anchor could go anywhere, so it is never moved.
        flipped = profile.binary & (leaves > 0.5)
        return Guess(
            profile,
            profile.anchors + flipped * profile.sides,
            np.where(flipped, leaves, 1 - leaves),
            self._recall.best_for(program, profile.bound),
        )

    def _fit_for_strangers(self) -> Chances:
        lessons = [self._lessons[index] for index in self._studied()]
        features = np.vstack([lesson.profile.features for lesson in lessons])
        return self._fit(features, np.concatenate([lesson.left_anchor for lesson in lessons]))

    def _fit_for_known(self) -> Chances | None:
        """None if no name occurs twice. A lesson's own solution is hidden from its features."""
        forgotten = max(0, len(self._lessons) - _MOST_HISTORY)
        features, labels = [], []
        for index in self._studied():
            lesson = self._lessons[index]
            past, known = self._history.features(lesson.profile, without=index - forgotten)
            features.append(np.hstack([lesson.profile.features, past])[known])
            labels.append(lesson.left_anchor[known])
        joined = np.concatenate(labels)
        return self._fit(np.vstack(features), joined) if len(joined) else None

    def _studied(self) -> range:
        """The latest lessons, up to the first that passes the limit on rows."""
        rows = np.cumsum([len(lesson.best) for lesson in reversed(self._lessons)])
        return range(len(rows))[-1 - int(np.searchsorted(rows, _MOST_ROWS)) :]

    def _fit(self, features: Floats, labels: NDArray[np.bool_]) -> Chances:
        if labels.all() or not labels.any():
            # Many classifiers refuse a single class. This is Laplace's rule of succession.
            chance = (labels.sum() + 1) / (len(labels) + 2)
            return partial(_constant_chances, chance)
        fitted = copy.deepcopy(self._classifier)
        fitted.fit(features, labels.astype(np.intp))
        return partial(_chances, fitted)


def _constant_chances(chance: float, rows: Floats) -> Floats:
    return np.full(len(rows), chance)


def _chances(classifier: Classifier, rows: Floats) -> Floats:
    chances = np.asarray(classifier.predict_proba(rows), np.float64)
    if chances.shape != (len(rows), 2) or not ((chances >= 0) & (chances <= 1 + 1e-6)).all():
        raise InputError("the classifier's predict_proba must give two probabilities for each row")
    return np.minimum(1, chances[:, 1])
