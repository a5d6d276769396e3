"""Rules for edges in random order."""

import json
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from forehedge._core.online import ForestSession, share_of
from forehedge.arguments import real_number, seed_or_fresh
from forehedge.online.amounts import amount
from forehedge.online.forest.session import Session, Setting
from forehedge.online.native import NativeRule
from forehedge.online.policies import phase_shares, relative_error
from forehedge.protocol import Guarantee

_DEFAULT_MARGIN = 0.1


class Rule(NativeRule):
    _setting_kind = Setting
    # Chance decides between equal weights.
    is_random = True

    def start(self, setting: Setting, seed: int | None = None) -> Session:
        """Begin a live session. `seed` decides between equal weights."""
        self._check_start(setting)
        seed = seed_or_fresh(seed)
        start = {
            "rule": self._spec(setting),
            "vertices": len(setting.labels),
            "arrivals": setting.arrivals,
            "prediction": [] if setting.prediction is None else setting.prediction.tolist(),
            "seed": seed,
        }
        return Session(ForestSession.load(json.dumps(start)), seed, setting.labels)


@dataclass(frozen=True)
class Classical(Rule):
    """Skip the first edges; then take one of the heaviest forest so far, if neither end is claimed.

    With each tree of that forest rooted at its first vertex, the edge claims its end that is
    further from the root. In random order it earns at least 1/4 of hindsight. Soto et al.

    Parameters
    ----------
    observe
        The share of edges that is skipped.
    """

    observe: float = 0.5

    def __post_init__(self) -> None:
        real_number("observe", self.observe, 0, 1)

    def _spec(self, setting: Setting) -> Any:
        skipped = share_of(self.observe, setting.arrivals)
        return {"skipped": skipped, "switched": skipped, "share": 0.0, "margin": 0.0}

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        edges, skipped = setting.arrivals, share_of(self.observe, setting.arrivals)
        bound = skipped * (edges - skipped) / max(edges * (edges - 1), 1)
        failed = "the proof needs two edges to be skipped" if skipped < 2 else None
        return Guarantee(bound, bound, failed_premise=failed)


@dataclass(frozen=True)
class ThreePhase(Rule):
    """Skip; then take edges that are heavy for an end by its prediction; then act as `Classical`.

    In the middle phase an edge must reach, at an unclaimed end, both the prediction less the
    margin and the heaviest edge skipped there. Its guarantee is a limit for many edges.
    Antoniadis, Gouleakis, Kleer and Kolev: c = 1/observe, d = 1/switch and λ = margin.

    Parameters
    ----------
    trust
        From 0, which is `Classical`, to 1, which has only the middle phase. It gives
        observe = (1 − trust)/2 and switch = (1 + trust)/2.
    margin
        How far below a prediction an edge may weigh. The default is a tenth of the mean prediction.
    observe, switch
        The shares at which the first two phases end, in place of those that `trust` gives.
    """

    uses_prediction = True

    trust: float = 0.5
    margin: float | None = None
    _: KW_ONLY
    observe: float | None = None
    switch: float | None = None

    def __post_init__(self) -> None:
        if self.margin is not None:
            object.__setattr__(self, "margin", amount("margin", self.margin))
        _ = self.shares  # Checks them.

    @property
    def shares(self) -> tuple[float, float]:
        """The shares of the edges at which the first and the second phase end."""
        half = real_number("trust", self.trust, 0, 1) / 2
        return phase_shares((0.5 - half, 0.5 + half), self.observe, self.switch)

    def _spec(self, setting: Setting) -> Any:
        skipped, switched = (share_of(share, setting.arrivals) for share in self.shares)
        share = _DEFAULT_MARGIN if self.margin is None else 0.0
        return {
            "skipped": skipped,
            "switched": switched,
            "share": share,
            "margin": self.margin or 0.0,
        }

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        observe, switch = self.shares
        robustness = (1 / switch - 1) * observe**2 if switch else 0.0
        if self.margin is None:
            # Each edge of the optimum is the heaviest at two vertices at most.
            lost = 4 * _DEFAULT_MARGIN
        elif self.margin == 0:
            lost = 0.0
        else:
            lost = 2 * self.margin * len(setting.labels) / optimum if optimum else 1.0
        consistency = max(robustness, (switch - observe) / 2 * (1 - lost))
        return Guarantee(robustness, consistency, is_limit=True)

    def _at_error(
        self, bounds: Guarantee, setting: Setting, error: float, optimum: float | None
    ) -> float:
        margin, (observe, switch) = self.margin or 0.0, self.shares
        if self.margin is None and setting.prediction is not None:
            margin = _DEFAULT_MARGIN * math.fsum(setting.prediction) / len(setting.labels)
        if error >= margin:
            return bounds.robustness if error else bounds.consistency
        lost = relative_error(2 * (margin + error) * len(setting.labels), optimum)
        return max(bounds.robustness, (switch - observe) / 2 * max(0.0, 1 - lost))
