"""A prediction, and how far to rely on it."""

from dataclasses import dataclass
from typing import Any

from forehedge.arguments import real_number
from forehedge.errors import InputError


@dataclass(frozen=True)
class Forecast:
    """What a rule's `prediction`, `margin` and `trust` can be set from."""

    prediction: Any
    """A number; or for several quantities, a dict or an array."""
    margin: float
    """With probability `coverage` at least, every outcome is within this of its prediction."""
    trust: float
    """One less the expected error as a share of the prediction, and at least 0. It is a starting
    point that `tune` can improve on; a rule's guarantee holds at any trust."""
    coverage: float
    distribution: Any = None
    """From a posterior: the probability of each value; for several quantities, a dict of those."""

    def __repr__(self) -> str:
        shown = f"{self.prediction:.6g}" if isinstance(self.prediction, float) else self.prediction
        return (
            f"Forecast({shown} ± {self.margin:.4g} at {100 * self.coverage:g}%, "
            f"trust {self.trust:.2f})"
        )

    def covers(self, outcome: Any) -> bool:
        """Whether `outcome`, which is shaped like the prediction, is within the margin of it."""
        if isinstance(self.prediction, float):
            return abs(real_number("outcome", outcome) - self.prediction) <= self.margin
        keys = self.prediction if isinstance(self.prediction, dict) else range(len(self.prediction))
        try:
            return all(abs(outcome[key] - self.prediction[key]) <= self.margin for key in keys)
        except (LookupError, TypeError) as cause:
            raise InputError("the outcome needs a number for each predicted quantity") from cause


def checked_coverage(coverage: object) -> float:
    share = real_number("coverage", coverage, 0, 1)
    if share == 0:
        raise InputError("coverage must be more than 0, like 0.9")
    return share


def trust_in(size: float, expected_error: float) -> float:
    """For predictions whose sizes sum to `size`, and whose errors are expected to sum to this."""
    return 1.0 if expected_error == 0 else max(0.0, 1 - expected_error / size) if size else 0.0
