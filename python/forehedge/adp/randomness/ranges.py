"""The values that each kind of number in a model may take."""

import math
from typing import NamedTuple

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
