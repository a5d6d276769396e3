"""Greedy, and the rules that have a guarantee for random order."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from forehedge._core.online import MatchingRule, default_margin, share_of
from forehedge.arguments import one_of, real_number, seed_or_fresh
from forehedge.errors import InputError
from forehedge.online.matching.session import Session
from forehedge.online.matching.setting import Setting
from forehedge.online.policies import NEEDS_RANDOM_ORDER, BuiltinRule, relative_error
from forehedge.protocol import Guarantee, Remarks


@dataclass(frozen=True)
class Circumstances:
    """What a rule's guarantee and honesty depend on, beyond its setting."""

    shuffled: bool
    has_prediction: bool
    prediction_is_oracle: bool
    even_at_resources: bool
    """All edges at one resource weigh the same."""
    even: bool
    """All edges weigh the same."""
    error: Callable[[], tuple[float, float, int] | None]
    """The prediction's largest error, the optimum and its number of pairs, if those are fixed."""


class Rule(BuiltinRule):
    def start(self, setting: Setting, seed: int | None = None) -> Session:
        """Begin a live session. `seed` decides how ties are broken, where chance does that."""
        if not isinstance(setting, Setting):
            raise InputError(f"start needs a matching.Setting, not a {type(setting).__name__}")
        return Session(self._core(setting), setting, seed_or_fresh(seed))

    def guarantee(
        self, setting: Setting, error: float | None = None, optimum: float | None = None
    ) -> Guarantee | None:
        """The proven bounds in this setting, where the premise in the rule's description holds.

        `error` is the prediction's largest error, and gives `at_error`; it needs the `optimum`.
        """
        known = None
        if error is not None:
            relative_error(real_number("error", error, 0), optimum)
            pairs = min(len(setting.labels), setting.arrivals or 0)
            known = error, optimum or 0.0, pairs
        self._check_count(setting)
        circumstances = Circumstances(True, True, False, True, True, lambda: known)
        return self._remarks(setting, circumstances).guarantee

    def _check_count(self, setting: Setting) -> None:
        if isinstance(self, Kesselheim | ThreePhase) and setting.arrivals is None:
            raise InputError("this rule's guarantee needs Setting(arrivals=...)")

    def _core(self, setting: Setting) -> MatchingRule:
        raise NotImplementedError

    def _remarks(self, setting: Setting, circumstances: Circumstances) -> Remarks:
        return Remarks()

    def _sources(self) -> frozenset[int]:
        """Fingerprints of the instances that this rule learned from."""
        return frozenset()


@dataclass(frozen=True)
class Greedy(Rule):
    """Take the heaviest edge to a resource with room; the first such resource on a tie.

    It has no guarantee, since light arrivals can use up what a heavy one needs. On real data it is
    often hard to beat. Where all edges at a resource weigh the same, it earns at least half.
    """

    def _remarks(self, setting: Setting, circumstances: Circumstances) -> Remarks:
        return Remarks(Guarantee(0.5, 0.5) if circumstances.even_at_resources else None)

    def _core(self, setting: Setting) -> MatchingRule:
        return MatchingRule.greedy()


@dataclass(frozen=True)
class Ranking(Rule):
    """Draw one random order of the resources, and take the first with an edge and with room.

    It ignores weights. If all are equal it earns 1 − 1/e of hindsight in any order of arrival,
    which no rule can beat.
    """

    def _core(self, setting: Setting) -> MatchingRule:
        return MatchingRule.ranking(by_weight=False)

    def _remarks(self, setting: Setting, circumstances: Circumstances) -> Remarks:
        return _ranking_remarks(setting, circumstances.even, "all edges")


@dataclass(frozen=True)
class PerturbedGreedy(Rule):
    """Draw one uniform x for each resource, and take the greatest weight · (1 − e^(x − 1)).

    If all edges at a resource weigh the same, it earns 1 − 1/e of hindsight in any order of
    arrival. Aggarwal et al.
    """

    def _core(self, setting: Setting) -> MatchingRule:
        return MatchingRule.ranking(by_weight=True)

    def _remarks(self, setting: Setting, circumstances: Circumstances) -> Remarks:
        return _ranking_remarks(setting, circumstances.even_at_resources, "all edges at a resource")


def _ranking_remarks(setting: Setting, is_even: bool, edges: str) -> Remarks:
    failed = _crowded(setting) if is_even else f"the proof needs {edges} to weigh the same"
    return Remarks(Guarantee(1 - 1 / math.e, 1 - 1 / math.e, failed_premise=failed))


@dataclass(frozen=True)
class Kesselheim(Rule):
    """Skip the first arrivals; then give each its partner in the optimum of all seen so far.

    If that partner has no room, the arrival is dropped. In random order it earns about 1/e of
    hindsight on any weights, which no rule can beat in the worst case. It needs the number of
    arrivals, and refuses any beyond it. Kesselheim et al.

    Parameters
    ----------
    observe
        The share of arrivals that is skipped.
    """

    observe: float = 1 / math.e

    def __post_init__(self) -> None:
        real_number("observe", self.observe, 0, 1)

    def _core(self, setting: Setting) -> MatchingRule:
        return MatchingRule.phases(self.observe, 1.0, 0.0, by_prediction=False)

    def _remarks(self, setting: Setting, circumstances: Circumstances) -> Remarks:
        arrivals = setting.arrivals or 0
        bound = _second_phase_bound(arrivals, share_of(self.observe, arrivals), arrivals)
        return Remarks(
            Guarantee(bound, bound, failed_premise=_failed_premise(setting, circumstances))
        )


@dataclass(frozen=True)
class ThreePhase(Rule):
    """Skip, then act as `Kesselheim`, then be greedy among edges that reach their prediction.

    The middle phase gives a guarantee whatever the prediction; the last earns more if it is good.
    With no prediction, every edge qualifies. It needs the number of arrivals, and refuses any
    beyond it. Antoniadis, Gouleakis, Kleer and Kolev: c = 1/observe, d = 1/switch and
    λ = margin.

    Parameters
    ----------
    observe
        The share of arrivals that is skipped.
    switch
        The share of arrivals after which the last phase begins.
    margin
        How far below its resource's prediction an edge may weigh. The default is half the mean
        positive prediction.
    prefer
        Among edges that qualify, take the greatest "weight" or the greatest "prediction".
    trust
        From 0, which is `Kesselheim`, to 1, which uses the prediction from the start. It replaces
        the two shares by switch = 1 − trust and observe = switch/e.
    """

    observe: float = 0.05
    switch: float = 0.1
    margin: float | None = None
    prefer: Literal["weight", "prediction"] = "weight"
    trust: float | None = None

    def __post_init__(self) -> None:
        if self.trust is not None:
            object.__setattr__(self, "switch", 1 - real_number("trust", self.trust, 0, 1))
            object.__setattr__(self, "observe", self.switch / math.e)
        if real_number("observe", self.observe, 0, 1) > real_number("switch", self.switch, 0, 1):
            raise InputError(f"observe ({self.observe}) must not exceed switch ({self.switch})")
        if self.margin is not None:
            real_number("margin", self.margin, 0)
        one_of("prefer", self.prefer, ("weight", "prediction"))

    def _core(self, setting: Setting) -> MatchingRule:
        return MatchingRule.phases(
            self.observe, self.switch, self.margin, self.prefer == "prediction"
        )

    def _remarks(self, setting: Setting, circumstances: Circumstances) -> Remarks:
        arrivals = setting.arrivals or 0
        skipped, switched = share_of(self.observe, arrivals), share_of(self.switch, arrivals)
        robustness = consistency = _second_phase_bound(arrivals, skipped, switched)
        at_error = None
        if switched and circumstances.has_prediction:
            last_phase = skipped * (arrivals - switched) / (2 * switched * arrivals)
            consistency = max(robustness, last_phase * self._share_above_margin(setting))
            if known := circumstances.error():
                at_error = max(robustness, last_phase * self._share_at_error(setting, *known))
        return Remarks(
            Guarantee(
                robustness, consistency, False, _failed_premise(setting, circumstances), at_error
            ),
            oracle=circumstances.prediction_is_oracle and switched < arrivals,
            notes=()
            if circumstances.has_prediction
            else ("with no prediction, its last phase is plain greedy",),
        )

    def _share_at_error(self, setting: Setting, error: float, optimum: float, pairs: int) -> float:
        margin = self.margin
        if margin is None:
            margin = 0.0 if setting.prediction is None else default_margin(setting.prediction)
        if error and error >= margin:
            return 0.0
        return 1 - relative_error((margin + error) * pairs, optimum)

    def _share_above_margin(self, setting: Setting) -> float:
        """1 − λ·|ψ|/OPT for an exact prediction, whose mean positive entry is OPT/|ψ|."""
        if self.margin is None:
            return 1 - default_margin(np.ones(1))
        if self.margin == 0:
            return 1.0
        if (
            setting.prediction is None
            or not (positive := setting.prediction[setting.prediction > 0]).size
        ):
            return 0.0
        return max(0.0, 1 - self.margin * positive.size / math.fsum(positive))


@lru_cache(maxsize=256)
def _second_phase_bound(arrivals: int, skipped: int, switched: int) -> float:
    """The share of hindsight that Kesselheim's step is proven to earn between two positions."""
    if skipped == 0:
        return min(switched, 1) / max(arrivals, 1)
    return skipped / arrivals * math.fsum(1 / position for position in range(skipped, switched))


def _failed_premise(setting: Setting, circumstances: Circumstances) -> str | None:
    if not circumstances.shuffled:
        return NEEDS_RANDOM_ORDER
    return _crowded(setting)


def _crowded(setting: Setting) -> str | None:
    return "the proof needs capacities of 1" if setting.capacities.max(initial=0) > 1 else None
