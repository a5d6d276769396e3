"""The rules. Of pages with equal predictions, the least recently used goes first.

Their guarantees allow an additive constant, so they are limits for long traces. k is the size of
the cache, and H(k) = 1 + 1/2 + … + 1/k.
"""

import json
import math
from dataclasses import dataclass
from typing import Any, ClassVar

from forehedge.arguments import seed_or_fresh
from forehedge.online.caching.session import Session, Setting
from forehedge.online.harmonic import harmonic
from forehedge.online.native import NativeRule
from forehedge.online.policies import relative_error
from forehedge.protocol import Guarantee


class Rule(NativeRule):
    _setting_kind = Setting
    _name: ClassVar[str]

    def start(self, setting: Setting, seed: int | None = None) -> Session:
        """Begin a live session, with an empty cache."""
        self._check_start(setting)
        seed = seed_or_fresh(seed)
        predictor: Any = (
            {setting.predictor: []} if setting.predictor and self.uses_prediction else None
        )
        start = {
            "rule": self._spec(setting),
            "size": setting.size,
            "predictor": predictor,
            "seed": seed,
        }
        needs_predictions = (self.uses_prediction or self.sees_the_future) and not predictor
        return Session(json.dumps(start), seed, needs_predictions)

    def _spec(self, setting: Setting) -> Any:
        return self._name

    def _ratios(self, size: int) -> tuple[float, float]:
        """The robustness and the consistency."""
        raise NotImplementedError

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        robustness, consistency = self._ratios(setting.size)
        return Guarantee(float(robustness), float(consistency), is_limit=True)


@dataclass(frozen=True)
class LRU(Rule):
    """Evict the page that was requested least recently. At most k times hindsight."""

    _name = "lru"

    def _ratios(self, size: int) -> tuple[float, float]:
        return size, size


@dataclass(frozen=True)
class FIFO(Rule):
    """Evict the page that was loaded first. At most k times hindsight."""

    _name = "fifo"

    def _ratios(self, size: int) -> tuple[float, float]:
        return size, size


@dataclass(frozen=True)
class Marker(Rule):
    """Evict a random page that was not requested in this phase. At most 2H(k) − 1 times hindsight.

    A phase ends with a miss when all cached pages were.
    """

    _name, is_random = "marker", True

    def _ratios(self, size: int) -> tuple[float, float]:
        return 2 * harmonic(size) - 1, 2 * harmonic(size) - 1


@dataclass(frozen=True)
class Belady(Rule):
    """Evict the page that really is needed furthest ahead. This is hindsight, and so an oracle."""

    _name, sees_the_future = "belady", True

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        return Guarantee(1.0, 1.0)


@dataclass(frozen=True)
class BlindOracle(Rule):
    """Evict the page that is predicted furthest ahead.

    It is optimal with exact predictions, and has no bound with wrong ones. The analysis is Wei's.
    """

    _name, uses_prediction = "blind_oracle", True

    def _ratios(self, size: int) -> tuple[float, float]:
        return math.inf, 1

    def _at_error(
        self, bounds: Guarantee, setting: Setting, error: float, optimum: float | None
    ) -> float:
        return _following(setting.size, relative_error(error, optimum))


def _following(size: int, share: float) -> float:
    """BlindOracle's bound when the error is this `share` of the optimum."""
    return min(1 + 2 * share, 2 + 4 * share / (size - 1) if size > 1 else 1)


@dataclass(frozen=True)
class PredictiveMarker(Rule):
    """As `Marker`, but evict by prediction until a chain of evictions gets longer than H(k).

    A chain grows when an evicted page is missed in the same phase. At most 2 times hindsight with
    exact predictions, and 4H(k) with any. Lykouris and Vassilvitskii.
    """

    uses_prediction = is_random = True

    def _spec(self, setting: Setting) -> Any:
        return {"predictive_marker": {"depth": int(harmonic(setting.size))}}

    def _ratios(self, size: int) -> tuple[float, float]:
        return 4 * harmonic(size), 2

    def _at_error(
        self, bounds: Guarantee, setting: Setting, error: float, optimum: float | None
    ) -> float:
        return min(bounds.robustness, 2 + 2 * math.sqrt(5 * relative_error(error, optimum)))


@dataclass(frozen=True)
class LMarker(Rule):
    """As `PredictiveMarker`, but only the first eviction of a chain is by prediction.

    At most 2H(k) + 4 times hindsight. It is due to Rohatgi.
    """

    uses_prediction = is_random = True

    def _spec(self, setting: Setting) -> Any:
        return {"predictive_marker": {"depth": 1}}

    def _ratios(self, size: int) -> tuple[float, float]:
        return 2 * harmonic(size) + 4, 2 * harmonic(size) + 4


@dataclass(frozen=True)
class Combiner(Rule):
    """Run `BlindOracle` and `LRU` alongside, and move towards the one that has missed less.

    At most twice the misses of the better of the two.
    """

    _name, uses_prediction = "combiner", True

    def _ratios(self, size: int) -> tuple[float, float]:
        return 2 * size, 2

    def _at_error(
        self, bounds: Guarantee, setting: Setting, error: float, optimum: float | None
    ) -> float:
        return min(bounds.robustness, 2 * _following(setting.size, relative_error(error, optimum)))


@dataclass(frozen=True)
class Guard(Rule):
    """As `BlindOracle`, but a page that comes back after its eviction is guarded for the phase.

    It is optimal with exact predictions, and at most 2H(k − 1) + 2 times hindsight with any. Chen
    and others (2025).
    """

    _name = "guard"
    uses_prediction = is_random = True

    def _ratios(self, size: int) -> tuple[float, float]:
        return 2 * harmonic(size - 1) + 2, 1
