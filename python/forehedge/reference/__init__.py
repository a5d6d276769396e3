"""The same algorithms in plain Python: slow, obvious, and independent of the Rust core.

Orders and random draws are arguments, so a run can be compared decision by decision.
"""

from forehedge.reference import (
    adp,
    anytime,
    assignment,
    budgets,
    caching,
    cycle,
    dispatch,
    forest,
    inference,
    matching,
    rental,
    scheduling,
    secretary,
    warmstart,
)

__all__ = [
    "adp",
    "anytime",
    "assignment",
    "budgets",
    "caching",
    "cycle",
    "dispatch",
    "forest",
    "inference",
    "matching",
    "rental",
    "scheduling",
    "secretary",
    "warmstart",
]
