"""Exact assignment and transport, with prices that prove each optimum."""

from forehedge.assignment.batch import Batch, assign_batch
from forehedge.assignment.incremental import Incremental
from forehedge.assignment.next_best import k_best
from forehedge.assignment.points import assign_points
from forehedge.assignment.results import Assignment, Matching
from forehedge.assignment.scipy_style import linear_sum_assignment
from forehedge.assignment.solve import assign
from forehedge.assignment.transportation import Transport, transport
from forehedge.errors import InfeasibleError

__all__ = [
    "Assignment",
    "Batch",
    "Incremental",
    "InfeasibleError",
    "Matching",
    "Transport",
    "assign",
    "assign_batch",
    "assign_points",
    "k_best",
    "linear_sum_assignment",
    "transport",
]
