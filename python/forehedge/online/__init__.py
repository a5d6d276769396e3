"""Online problems: decide on each observation before seeing the next."""

from forehedge.online import (
    budgets,
    caching,
    dispatch,
    forest,
    matching,
    rental,
    scheduling,
    secretary,
)
from forehedge.online.distributions import Distribution
from forehedge.online.noise import Noise

__all__ = [
    "Distribution",
    "Noise",
    "budgets",
    "caching",
    "dispatch",
    "forest",
    "matching",
    "rental",
    "scheduling",
    "secretary",
]
