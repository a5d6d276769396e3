"""What a program and its linear relaxation say about each integer variable.

A variable's anchor is its relaxed value, rounded. What we learn is whether the optimum leaves the
anchor, a question that reads the same for a 0, a 1 and a general integer. No feature depends on
the units of the objective or of a row, so problems of different sizes can be learned together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forehedge.lp import Outcome, Program

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Profile:
    """The integer variables of one program, except those that their bounds already fix."""

    names: Sequence[str]
    columns: NDArray[np.intp]
    relaxed: Floats
    anchors: Floats
    sides: Floats
    """1 where the anchor is the lower bound, -1 where it is the upper, and 0 between them."""
    binary: NDArray[np.bool_]
    """Whether there are just two values to choose from."""
    bound: float
    """The objective of the relaxation."""
    penalties: Floats
    """A point that leaves this anchor costs at least this much more than `bound`."""
    features: Floats


def describe(program: Program, relaxation: Outcome) -> Profile:
    """The profile of a minimising program, from the optimum of its relaxation."""
    assert relaxation.values is not None
    assert relaxation.reduced_costs is not None
    assert relaxation.bound is not None
    lower, upper = np.ceil(program.lower - 1e-9), np.floor(program.upper + 1e-9)
    columns = np.flatnonzero(program.integer & (lower < upper))
    lower, upper = lower[columns], upper[columns]
    relaxed = relaxation.values[columns]
    anchors = np.clip(np.round(relaxed), lower, upper) + 0.0
    sides = (anchors == lower).astype(np.float64) - (anchors == upper)
    binary = upper - lower == 1
    # A reduced cost is a price per unit moved from the bound at which the variable rests.
    prices = np.maximum(0, sides * relaxation.reduced_costs[columns])
    penalties = prices * np.maximum(0, 1 + sides * (anchors - relaxed))

    distances = np.abs(relaxed - anchors)
    costs = _squashed(_relative(program.costs[columns]))
    weights = _squashed(_relative(_weights(program)[columns]))
    counts = np.bincount(program.columns, minlength=len(program.costs))[columns]
    features = [
        distances,
        distances > 1e-6,
        sides,
        binary,
        np.log(_relative(penalties) + 0.01),
        np.log(np.minimum(1, penalties / (abs(relaxation.bound) or 1)) + 1e-5),
        np.searchsorted(np.sort(penalties), penalties) / max(1, len(columns)),
        costs,
        costs * sides,
        weights,
        weights * sides,
        _squashed(_relative(counts)),
    ]
    names = [program.variable_names[column] for column in columns.tolist()]
    return Profile(
        names,
        columns,
        relaxed,
        anchors,
        sides,
        binary,
        relaxation.bound,
        penalties,
        np.column_stack(features),
    )


def _weights(program: Program) -> Floats:
    """Each column's share of the coefficients of each row, summed over the rows."""
    rows, sizes = program.rows(), np.abs(program.coefficients)
    totals = np.bincount(rows, sizes, len(program.row_lower))
    shares = sizes / np.where(totals > 0, totals, 1)[rows]
    return np.bincount(program.columns, shares, len(program.costs)).astype(np.float64)


def _relative(values: NDArray[np.float64 | np.intp]) -> Floats:
    return np.divide(values, np.abs(values).mean() if values.any() else 1)


def _squashed(values: Floats) -> Floats:
    return np.sign(values) * np.log1p(np.abs(values))
