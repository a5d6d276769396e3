"""A short list of what one period may bring, for methods that solve every outcome."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from forehedge.adp.randomness.draws import Batch, Chances, Draws, EvenDraws, Floats, Integers
from forehedge.adp.randomness.series import Series


class Outcomes(NamedTuple):
    rows: Floats
    chances: Floats
    is_complete: bool
    """Whether these are all the outcomes, and not a sample."""


def outcomes_of(series: Series, period: int, most: int, seed: int) -> Outcomes:
    """Every outcome of `period` if there are at most `most`, or else a sample of that many."""
    periods = np.array([period])
    survey = _Survey(series, periods)
    series.rows(survey)
    known = [chances for chances in survey.found if chances is not None]
    if len(known) == len(survey.found) and math.prod(map(np.count_nonzero, known)) <= most:
        cells = [_cells(chances) for chances in known]
        cases = np.array(list(itertools.product(*cells))).reshape(-1 if cells else 1, len(cells), 2)
        rows = series.rows(_Chosen(series, periods, cases[:, :, 0]))
        return _merged(rows[:, 0], cases[:, :, 1].prod(axis=1), is_complete=True)
    batch = Batch.of(seed, range(period * most, (period + 1) * most), is_training=True)
    rows = series.rows(EvenDraws(series.horizon, batch, periods))
    return _merged(rows[:, 0], np.full(most, 1 / most), is_complete=False)


def _cells(chances: Floats) -> list[tuple[float, float]]:
    """The middle and the width of each outcome's range of uniforms."""
    middles = chances.cumsum() - chances / 2
    return list(zip(middles[chances > 0].tolist(), chances[chances > 0].tolist(), strict=True))


def _merged(rows: Floats, chances: Floats, is_complete: bool) -> Outcomes:
    distinct, case_of = np.unique(rows, axis=0, return_inverse=True)
    return Outcomes(distinct, np.bincount(case_of.ravel(), chances).astype(np.float64), is_complete)


class _Survey(Draws):
    """Notes the chances of each series that is asked for, or None if they are unknown."""

    def __init__(self, series: Series, periods: Integers) -> None:
        super().__init__(series.horizon, Batch(0, 0, 1, 1, True), periods)
        self.found: list[Floats | None] = []

    def uniforms(self, chances: Chances | None = None) -> Floats:
        self.found.append(chances() if chances else None)
        return super().uniforms()

    def generators(self) -> list[np.random.Generator]:
        self.found.append(None)
        return super().generators()


class _Chosen(Draws):
    def __init__(self, series: Series, periods: Integers, shares: Floats) -> None:
        super().__init__(series.horizon, Batch(0, 0, 1, len(shares), True), periods)
        self._columns = iter(np.minimum(shares, np.nextafter(1, 0)).T)

    def uniforms(self, chances: Chances | None = None) -> Floats:
        return np.ascontiguousarray(next(self._columns)[:, None])
