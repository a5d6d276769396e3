"""Restating a program so that it minimises, in units that suit HiGHS.

HiGHS's tolerances are absolute. With costs near 1e-7 any point would pass for optimal, and with
coefficients that small any point would pass for feasible. Factors are powers of two, so nothing
is rounded, and the variables keep their units.
"""

from dataclasses import replace

import numpy as np

from forehedge.lp import Program
from forehedge.lp.program import LEAST_COEFFICIENT
from forehedge.warmstart.features import Floats

_SMALL = 0.01
_LARGEST_RAISED_COST = 1e6


def restated(program: Program) -> tuple[Program, float]:
    """The program to solve, and the factor by which its objective was multiplied."""
    factor = (-1 if program.maximize else 1) * _cost_factor(program.costs)
    rows = program.rows()
    largest = np.zeros(len(program.row_lower))
    np.maximum.at(largest, rows, np.abs(program.coefficients))
    row_factors = _raising(largest)
    return replace(
        program,
        maximize=False,
        costs=factor * program.costs,
        offset=factor * program.offset,
        coefficients=row_factors[rows] * program.coefficients,
        row_lower=row_factors * program.row_lower,
        row_upper=row_factors * program.row_upper,
    ), factor


def _cost_factor(costs: Floats) -> float:
    """Goes by the median, since one dear penalty may stand among the costs that matter."""
    sizes = np.sort(np.abs(costs[costs != 0]))
    if not len(sizes):
        return 1.0
    typical = max(sizes[(len(sizes) - 1) // 2], sizes[-1] / _LARGEST_RAISED_COST)
    return float(_raising(np.array(typical)))


def _raising(sizes: Floats) -> Floats:
    """The power of two that brings each small size to about 1. The smallest are rounding noise."""
    small = (sizes > LEAST_COEFFICIENT) & (sizes < _SMALL)
    return np.where(small, np.ldexp(1.0, -np.frexp(sizes * small)[1]), 1.0)
