"""Solve an integer program faster by learning from the ones before it.

A classifier guesses the integer variables, a strategy holds the surest of them while HiGHS solves
what is left, and a last search proves the result unless you waive that.
"""

from forehedge.warmstart import examples
from forehedge.warmstart.learner import Learner
from forehedge.warmstart.report import Trial, Validation
from forehedge.warmstart.solution import Solution
from forehedge.warmstart.strategies import Fix, FixTop, Lean, Plain, Start, Strategy, TrustRegion

__all__ = [
    "Fix",
    "FixTop",
    "Lean",
    "Learner",
    "Plain",
    "Solution",
    "Start",
    "Strategy",
    "Trial",
    "TrustRegion",
    "Validation",
    "examples",
]
