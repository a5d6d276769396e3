"""What a solve returns."""

import math
from dataclasses import dataclass

from forehedge.display import Display, Displayed
from forehedge.lp import Verdict
from forehedge.warmstart.strategies import Strategy

_MOST_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Solution(Displayed):
    """The best point found, and what is proven about it."""

    status: Verdict
    objective: float | None
    """None where there is no point to give."""
    values: dict[str, float]
    """By variable name. Empty where there is no point to give."""
    bound: float
    """No feasible point of the whole problem has a better objective."""
    gap: float
    """The distance from `objective` to `bound`, as a share of the objective."""
    strategy: Strategy
    fixed: int
    """How many variables the last reduced problem held to the guess."""
    released: bool
    """Whether they were all released again."""
    seconds: float

    @property
    def optimal(self) -> bool:
        """Whether the point is proven optimal, to the solver's gap."""
        return self.status == "optimal"

    def display(self) -> Display:
        rows = [(name, f"{value:.10g}") for name, value in self.values.items() if value]
        notes = [f"and {len(rows) - _MOST_SHOWN:,} more that are not 0"] * (len(rows) > _MOST_SHOWN)
        if self.fixed:
            notes.append(
                f"{self.strategy} held {self.fixed:,} variables"
                + (", then released them." if self.released else ".")
            )
        return Display(self._title(), ("variable", "value"), rows[:_MOST_SHOWN], notes)

    def _title(self) -> str:
        if self.objective is None:
            return f"No solution: {self.status}"
        title = f"{self.status.capitalize()}: objective {self.objective:.10g}"
        if self.optimal or math.isinf(self.gap):
            return title
        return f"{title}, proven within {self.gap:.2%} of the optimum"
