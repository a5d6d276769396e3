"""Rules for random order. A record is a value greater than all before it."""

import json
import math
from dataclasses import KW_ONLY, InitVar, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from forehedge._core.online import SecretarySession, share_of
from forehedge.arguments import real_number, seed_or_fresh, whole_number
from forehedge.online.amounts import amount
from forehedge.online.harmonic import harmonic
from forehedge.online.native import NativeRule
from forehedge.online.policies import phase_shares, relative_error
from forehedge.online.secretary.session import Session, Setting
from forehedge.protocol import Guarantee

_DEFAULT_MARGIN = 0.1


class Rule(NativeRule):
    _setting_kind = Setting

    def start(self, setting: Setting, seed: int | None = None) -> Session:
        """Begin a live session. `seed` decides between equal values."""
        self._check_start(setting)
        seed = seed_or_fresh(seed)
        known = {"arrivals": setting.arrivals, "prediction": setting.prediction or 0.0}
        start = json.dumps({"rule": self._spec(setting), "seed": seed, **known})
        return Session(SecretarySession.load(start), seed)


def one_pick(setting: Setting) -> str | None:
    return None if setting.picks == 1 else "this rule takes only one value"


def chance_of_best(arrivals: int, skipped: int) -> float:
    """The chance that the first record after `skipped` values is the greatest of all."""
    if skipped == 0:
        return 1 / arrivals
    return skipped / arrivals * (harmonic(arrivals - 1) - harmonic(skipped - 1))


def _records(skipped: int, switched: int, factor: float = 0.0, margin: float = 0.0) -> Any:
    fields = {"skipped": skipped, "switched": switched, "factor": factor, "margin": margin}
    return {"records": fields}


@dataclass(frozen=True)
class Classical(Rule):
    """Skip the first values, then take the first record.

    In random order it takes the greatest with probability at least 1/e, which no rule can beat.

    Parameters
    ----------
    observe
        The share of values that is skipped. By default the best number, which is about 1/e of them.
    """

    observe: float | None = None

    def __post_init__(self) -> None:
        if self.observe is not None:
            real_number("observe", self.observe, 0, 1)

    def skipped(self, arrivals: int) -> int:
        """How many of so many values it skips."""
        if self.observe is not None:
            return share_of(self.observe, arrivals)
        near = share_of(1 / math.e, arrivals)
        return max(near, near + 1, key=lambda count: chance_of_best(arrivals, count))

    def _spec(self, setting: Setting) -> Any:
        skipped = self.skipped(setting.arrivals)
        return _records(skipped, skipped)

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        chance = chance_of_best(setting.arrivals, self.skipped(setting.arrivals))
        return Guarantee(chance, chance, failed_premise=one_pick(setting))


@dataclass(frozen=True)
class ThreePhase(Rule):
    """Skip; then take a record above the prediction less a margin; late on, take any record.

    As the number of values grows it earns (1 − trust)/e of the greatest, whatever the prediction.
    Antoniadis, Gouleakis, Kleer and Kolev: c = 1/(1 − trust) and λ = margin. The phases end
    at the two shares x with −x ln x = 1/(ce).

    Parameters
    ----------
    trust
        From 0, which skips 1/e and ignores the prediction, to 1, which relies on it alone.
    margin
        How far below the prediction a value may be. The default is a tenth of the prediction.
    observe, switch
        The shares at which the first two phases end, in place of those that `trust` gives.
    c
        The paper's c, in place of `trust`.
    """

    uses_prediction = True

    trust: float = 0.5
    margin: float | None = None
    _: KW_ONLY
    observe: float | None = None
    switch: float | None = None
    c: InitVar[float | None] = None

    def __post_init__(self, c: float | None) -> None:
        if c is not None:
            object.__setattr__(self, "trust", 1 - 1 / real_number("c", c, 1))
        if self.margin is not None:
            object.__setattr__(self, "margin", amount("margin", self.margin))
        _ = self.shares  # Checks them.

    @property
    def shares(self) -> tuple[float, float]:
        """The shares of the values at which the first and the second phase end."""
        defaults = _phase_ends(real_number("trust", self.trust, 0, 1))
        return phase_shares(defaults, self.observe, self.switch)

    def chance_of_best(self, arrivals: int, above: int) -> float:
        """The exact chance of taking the greatest, if so many values are `above` the threshold."""
        count = whole_number("arrivals", arrivals, 1, 1 << 26)
        skipped, switched = self._counts(count)
        if whole_number("above", above, 0, count) == 0:
            return chance_of_best(count, switched)
        before = np.arange(count)
        # The chance that, with the greatest at this position, no other high value came before it.
        steps = np.maximum(1 - (above - 1) / (count - before[1:]), 0)
        alone = np.concatenate([[1], np.cumprod(steps)])
        reached = np.where(before <= switched, 1, switched / np.maximum(before, 1))
        chances = alone * reached + (1 - alone) * skipped / np.maximum(before, 1)
        return math.fsum(chances[skipped:]) / count

    def _counts(self, arrivals: int) -> tuple[int, int]:
        observe, switch = self.shares
        return share_of(observe, arrivals), share_of(switch, arrivals)

    def _spec(self, setting: Setting) -> Any:
        factor = 1 - _DEFAULT_MARGIN if self.margin is None else 1.0
        return _records(*self._counts(setting.arrivals), factor, self.margin or 0.0)

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        ends = self._counts(setting.arrivals)
        robustness = min(chance_of_best(setting.arrivals, end) for end in ends)
        # An exact prediction is the optimum. The default margin needs neither, being a share.
        greatest = 1.0 if self.margin is None else optimum or setting.prediction
        consistency = self._second_phase(setting, 0.0, greatest, greatest) if greatest else 0.0
        return Guarantee(robustness, max(robustness, consistency), failed_premise=one_pick(setting))

    def _at_error(
        self, bounds: Guarantee, setting: Setting, error: float, optimum: float | None
    ) -> float:
        relative_error(error, optimum)
        greatest = optimum or 0.0
        predictions = [greatest - error, greatest + error]
        if setting.prediction is not None:
            predictions = [setting.prediction]
        earned = min(self._second_phase(setting, error, greatest, each) for each in predictions)
        return max(bounds.robustness, earned)

    def _second_phase(
        self, setting: Setting, error: float, optimum: float, prediction: float
    ) -> float:
        margin = _DEFAULT_MARGIN * prediction if self.margin is None else self.margin
        skipped, switched = self._counts(setting.arrivals)
        kept = max(0.0, 1 - relative_error(margin + error, optimum)) if error < margin else 0.0
        return (switched - skipped) / setting.arrivals * kept


@lru_cache(maxsize=1024)
def _phase_ends(trust: float) -> tuple[float, float]:
    """The two roots of −x ln x = (1 − trust)/e, by bisection on each side of the peak."""
    peak = 1 / math.e
    if trust in (0, 1):
        return (0.0, 1.0) if trust else (peak, peak)

    def root(outer: float, inner: float) -> float:
        for _ in range(60):
            middle = (outer + inner) / 2
            is_inside = -middle * math.log(middle) > (1 - trust) * peak
            outer, inner = (outer, middle) if is_inside else (middle, inner)
        return inner

    return root(0.0, peak), root(1.0, peak)


@dataclass(frozen=True)
class TopK(Rule):
    """Take up to the setting's `picks` values, aiming at their greatest total.

    It skips the first values and keeps the best `picks` so far as a reference. A value that enters
    the reference is taken if it pushes out one of the skipped. In random order, each of the best
    is taken with probability at least 1/e. Babaioff et al.

    Parameters
    ----------
    observe
        The share of values that is skipped.
    """

    observe: float = 1 / math.e

    def __post_init__(self) -> None:
        real_number("observe", self.observe, 0, 1)

    def _spec(self, setting: Setting) -> Any:
        skipped = share_of(self.observe, setting.arrivals)
        return {"top_k": {"picks": setting.picks, "skipped": skipped}}

    def _bounds(self, setting: Setting, optimum: float | None) -> Guarantee:
        skipped = share_of(self.observe, setting.arrivals)
        chance = chance_of_best(setting.arrivals, skipped)
        failed = (
            "the proof needs as many values skipped as picks" if skipped < setting.picks else None
        )
        return Guarantee(chance, chance, failed_premise=failed)
