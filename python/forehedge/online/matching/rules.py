"""Greedy, and the rules that have a guarantee for random order."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from forehedge._core.online import MatchingRule, default_margin, share_of
from forehedge.arguments import one_of, real_number, seed_or_fresh
from forehedge.errors import InputError
from forehedge.online.matching.session import Session
from forehedge.online.matching.setting import Setting
from forehedge.online.policies import (
    NEEDS_RANDOM_ORDER,
    BuiltinRule,
    check_setting,
    phase_shares,
    relative_error,
)
from forehedge.protocol import Guarantee, Remarks


class Facts(NamedTuple):
    """Of one instance: its optimum, at least the pairs in that, and its prediction's error."""

    optimum: float
    pairs: int
    error: float | None


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    """What a rule's guarantee and honesty depend on, beyond its setting. By default all is well."""

    facts: Callable[[], Facts | None]
    """A function, since only some rules need the optimum."""
    shuffled: bool = True
    has_prediction: bool = True
    prediction_is_oracle: bool = False
    even_at_resources: bool = True
    """All edges at one resource weigh the same."""
    even: bool = True
    """All edges weigh the same."""


class Rule(BuiltinRule):
    def start(self, setting: Setting, seed: int | None = None) -> Session:
        """Begin a live session. `seed` decides how ties are broken, where chance does that."""
        check_setting(setting, Setting)
        return Session(self._core(setting), setting, seed_or_fresh(seed))

    def guarantee(
        self, setting: Setting, error: float | None = None, optimum: float | None = None
    ) -> Guarantee | None:
        """The proven bounds in this setting, where the premise in the rule's description holds.

        `error` is the prediction's largest error, and gives `at_error`; it needs the `optimum`.
        """
        check_setting(setting, Setting)
        if isinstance(self, Kesselheim | ThreePhase) and setting.arrivals is None:
            raise InputError("this rule's guarantee needs Setting(arrivals=...)")
        error = None if error is None else real_number("error", error, 0)
        facts = None
        if optimum is not None:
            pairs = min(len(setting.labels), setting.arrivals or 0)
            facts = Facts(real_number("optimum", optimum, 0), pairs, error)
        elif error is not None and isinstance(self, ThreePhase):
            raise InputError("this rule's guarantee at an error also needs the optimum")
        bounds = self._remarks(setting, Circumstances(facts=lambda: facts)).guarantee
        if bounds is None or error is None or bounds.at_error is not None:
            return bounds
        return replace(bounds, at_error=bounds.robustness)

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


@dataclass(frozen=True, init=False)
class ThreePhase(Rule):
    """Skip, then act as `Kesselheim`, then be greedy among edges that reach their prediction.

    The middle phase gives a guarantee whatever the prediction; the last earns more if it is good.
    With no prediction, every edge qualifies. It needs the number of arrivals, and refuses any
    beyond it. Antoniadis, Gouleakis, Kleer and Kolev: c = 1/observe, d = 1/switch and
    λ = margin.

    Parameters
    ----------
    trust
        From 0, which is `Kesselheim`, to 1, which uses the prediction from the start. It gives
        switch = 1 − trust and observe = switch/e. With none, they are 0.1 and 0.05.
    margin
        How far below its resource's prediction an edge may weigh. The default is half the mean
        positive prediction.
    observe, switch
        The shares at which the first two phases end, in place of those that `trust` gives.
    prefer
        Among edges that qualify, take the greatest "weight" or the greatest "prediction".
    """

    observe: float = 0.05
    switch: float = 0.1
    margin: float | None = None
    prefer: Literal["weight", "prediction"] = "weight"
    trust: float | None = None

    def __init__(
        self,
        trust: float | None = None,
        margin: float | None = None,
        *,
        observe: float | None = None,
        switch: float | None = None,
        prefer: Literal["weight", "prediction"] = "weight",
    ) -> None:
        defaults = self.observe, self.switch
        if trust is not None:
            doubt = 1 - real_number("trust", trust, 0, 1)
            defaults = doubt / math.e, doubt
        observe, switch = phase_shares(defaults, observe, switch)
        if margin is not None:
            real_number("margin", margin, 0)
        one_of("prefer", prefer, ("weight", "prediction"))
        vars(self).update(observe=observe, switch=switch, margin=margin, prefer=prefer, trust=trust)

    @property
    def shares(self) -> tuple[float, float]:
        """The shares of the arrivals at which the first and the second phase end."""
        return self.observe, self.switch

    def _core(self, setting: Setting) -> MatchingRule:
        return MatchingRule.phases(
            self.observe, self.switch, self.margin, self.prefer == "prediction"
        )

    def _remarks(self, setting: Setting, circumstances: Circumstances) -> Remarks:
        arrivals = setting.arrivals or 0
        skipped, switched = share_of(self.observe, arrivals), share_of(self.switch, arrivals)
        robustness = consistency = _second_phase_bound(arrivals, skipped, switched)
        at_error, notes = None, ["with no prediction, its last phase is plain greedy"]
        if circumstances.has_prediction:
            # The least chance that the second phase leaves a resource free.
            still_free = skipped / switched if switched else 1.0
            last_phase = still_free * (arrivals - switched) / (2 * max(arrivals, 1))
            facts, notes = circumstances.facts(), []
            consistency = max(robustness, last_phase * self._share_if_exact(setting, facts))
            if facts is not None and facts.error is not None:
                at_error = max(robustness, last_phase * self._share_at(facts.error, setting, facts))
        failed = _failed_premise(setting, circumstances)
        return Remarks(
            Guarantee(robustness, consistency, failed_premise=failed, at_error=at_error),
            oracle=circumstances.prediction_is_oracle and switched < arrivals,
            notes=tuple(notes),
        )

    def _share_at(self, error: float, setting: Setting, facts: Facts) -> float:
        """1 − (λ + η)·|ψ|/OPT, where the error η is below the margin λ."""
        if error == 0:
            return self._share_if_exact(setting, facts)
        margin = self.margin
        if margin is None:
            margin = 0.0 if setting.prediction is None else default_margin(setting.prediction)
        if error >= margin:
            return 0.0
        return max(0.0, 1 - relative_error((margin + error) * facts.pairs, facts.optimum))

    def _share_if_exact(self, setting: Setting, facts: Facts | None) -> float:
        """1 − λ·|ψ|/OPT. The mean positive entry of an exact prediction is OPT/|ψ|."""
        if self.margin is None:
            return 1 - default_margin(np.ones(1))
        if self.margin == 0:
            return 1.0
        if facts is None:
            exact = np.zeros(0) if setting.prediction is None else setting.prediction.clip(0)
            facts = Facts(math.fsum(exact), int(np.count_nonzero(exact)), None)
        return max(0.0, 1 - relative_error(self.margin * facts.pairs, facts.optimum))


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
