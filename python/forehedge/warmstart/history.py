"""What solved problems say about the variables of a new one that share their names."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from forehedge.warmstart.features import Floats, Profile
from forehedge.warmstart.lessons import Lesson

_NEIGHBOURS = 4


class History:
    """The entries of some lessons, filed by the name of their variable."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self._count = len(lessons)
        self._id_of: dict[str, int] = {}
        ids = [self._ids(lesson.profile.names) for lesson in lessons]
        joined = np.concatenate([np.zeros(0, np.intp), *ids])
        order = np.argsort(joined, kind="stable")
        # The extra, empty file is that of every unknown name.
        self._starts = np.searchsorted(joined[order], np.arange(len(self._id_of) + 2))
        self._lessons = np.repeat(np.arange(len(lessons)), list(map(len, ids)))[order]
        self._relaxed = np.concatenate([[], *(each.profile.relaxed for each in lessons)])[order]
        self._best = np.concatenate([[], *(each.best for each in lessons)])[order]

    def _ids(self, names: Sequence[str]) -> NDArray[np.intp]:
        id_of = self._id_of
        return np.array([id_of.setdefault(name, len(id_of)) for name in names], np.intp)

    def features(
        self, profile: Profile, without: int | None = None
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """A row for each variable, and whether its name is known. `without` hides one lesson.

        A row holds the log-odds that a past value differed from today's anchor: in all problems,
        in those most like today's, and where this variable's relaxed value was like today's.
        Last comes whether it never differed.
        """
        variables, entries = self._entries(profile, without)
        lessons, size = self._lessons[entries], len(profile.names)
        differed = self._best[entries] != profile.anchors[variables]
        apart = np.minimum(1, np.abs(self._relaxed[entries] - profile.relaxed[variables]))

        def share(weights: Floats, prior: Floats | float, strength: float) -> Floats:
            hits = np.bincount(variables, weights * differed, size) + strength * prior
            return hits / (np.bincount(variables, weights, size) + strength)

        plain = share(np.ones(len(entries)), 0.5, 0.5)
        shares = [
            plain,
            share(self._likeness(lessons, apart, size)[lessons], plain, 0.5),
            share(np.exp(-8 * apart), plain, 0.5),
        ]
        never = np.bincount(variables, differed, size) == 0
        features = np.column_stack([*(np.log(each / (1 - each)) for each in shares), never])
        return features, np.bincount(variables, minlength=size) > 0

    def _entries(
        self, profile: Profile, without: int | None
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each pair of a variable and an entry under its name."""
        unknown = len(self._id_of)
        ids = np.array([self._id_of.get(name, unknown) for name in profile.names], np.intp)
        counts = self._starts[ids + 1] - self._starts[ids]
        variables = np.repeat(np.arange(len(ids)), counts)
        shifts = self._starts[ids] - (np.cumsum(counts) - counts)
        entries = np.arange(len(variables)) + shifts[variables]
        shown = self._lessons[entries] != (-1 if without is None else without)
        return variables[shown], entries[shown]

    def _likeness(self, lessons: NDArray[np.intp], apart: Floats, size: int) -> Floats:
        """A weight for each lesson, which falls with the rank of its relaxation's distance."""
        missing = size - np.bincount(lessons, minlength=self._count)
        distances = np.bincount(lessons, apart, self._count) + missing
        return np.exp(-np.searchsorted(np.sort(distances), distances) / _NEIGHBOURS)
