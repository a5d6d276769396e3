"""A linear or integer program as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Program:
    """Optimise `costs · x + offset` with `row_lower ≤ A x ≤ row_upper` and `lower ≤ x ≤ upper`.

    Row i of A has `coefficients[starts[i]:starts[i + 1]]` in the same slice of `columns`.
    An absent bound is infinite.
    """

    maximize: bool
    costs: NDArray[np.float64]
    offset: float
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    integer: NDArray[np.bool_]
    starts: NDArray[np.int32]
    columns: NDArray[np.int32]
    coefficients: NDArray[np.float64]
    row_lower: NDArray[np.float64]
    row_upper: NDArray[np.float64]
    variable_names: Sequence[str]
    row_names: Sequence[str]
