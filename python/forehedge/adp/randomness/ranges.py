"""The values that each kind of number in a model may take."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from forehedge.adp.randomness.draws import Floats
from forehedge.errors import InputError

MAX_SIZE = 1e12


class Range(NamedTuple):
    least: float
    most: float

    def check(self, name: str, lowest: float, highest: float) -> None:
        if not self.least <= lowest <= highest <= self.most:
            wrong = highest if lowest >= self.least else lowest
            raise InputError(f"{name} must be from {self.least:g} to {self.most:g}, not {wrong:g}")


ANY, COUNT, LIMIT = Range(-MAX_SIZE, MAX_SIZE), Range(0, MAX_SIZE), Range(0, math.inf)
BOUND = Range(-math.inf, math.inf)


def check_each(
    name_of: Callable[[int], str],
    values: Floats,
    least: Floats | float,
    most: Floats | float,
    slack: float = 0.0,
) -> None:
    """Refuse the first of `values` that is outside its range by more than `slack`."""
    are_within = (least - slack <= values) & (values <= most + slack)
    if not are_within.all():
        at = int(are_within.argmin())
        allowed = Range(*(np.broadcast_to(side, values.shape)[at] for side in (least, most)))
        allowed.check(name_of(at), values[at], values[at])
