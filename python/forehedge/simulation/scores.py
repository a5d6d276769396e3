"""From summed trials to each policy's figures and their 95% intervals."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forehedge.protocol import Guarantee, Outcomes

if TYPE_CHECKING:
    from forehedge._core.runtime import Summary

Interval = tuple[float, float]


@dataclass(frozen=True)
class Score:
    """How one policy did. Intervals are 95%, and None after a single trial.

    Figures against hindsight are None if there is none; ratios also unless it is positive.
    """

    mean: float
    mean_interval: Interval | None
    ratio: float | None = None
    """The mean over the mean of hindsight."""
    ratio_interval: Interval | None = None
    mean_ratio: float | None = None
    """The mean of each trial's own ratio, over the trials whose hindsight is not 0."""
    worst: float | None = None
    """The worst of those ratios. It is no guarantee: more trials find worse."""
    share_optimal: float | None = None
    """The share of trials in which the policy equalled hindsight."""
    regret: float | None = None
    """The mean amount by which hindsight is better."""
    regret_interval: Interval | None = None
    guarantee: Guarantee | None = None
    oracle: bool = False
    """The policy's prediction came from the instance being scored, so it cannot be had in use."""
    notes: tuple[str, ...] = ()
    measures: dict[str, float] = field(default_factory=dict)
    """The mean of each of the problem's extra measures."""
    values: NDArray[np.float64] | None = field(default=None, repr=False, compare=False)
    """The value in each trial, with `keep=True`."""


def holding(guarantee: Guarantee | None) -> Guarantee | None:
    """The guarantee, unless its premise fails."""
    return None if guarantee is None or guarantee.failed_premise else guarantee


@dataclass(frozen=True)
class Difference:
    """The mean of one policy's value less another's, on the same trials, and its 95% interval."""

    mean: float
    interval: Interval | None

    @property
    def is_clear(self) -> bool:
        """Whether the interval excludes 0."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


class Statistics:
    """The sums of a simulation. Policies are numbered from 0, and hindsight comes after them."""

    def __init__(
        self,
        summary: Summary,
        overall: Outcomes,
        trial_measures: list[str],
        kept: NDArray[np.float64] | None,
    ) -> None:
        self._summary = summary
        first_shared = len(summary["means"]) - len(trial_measures)
        self._means = summary["means"][:first_shared]
        shared = zip(trial_measures, summary["means"][first_shared:], strict=True)
        self.measures = {name: mean for name, mean in shared if name in overall.trial_measures}
        self._policies = len(overall.values)
        self._remarks = [overall.remarks_on(policy) for policy in range(self._policies)]
        self._measures = list(overall.measures)
        self._kept = kept
        self.trials = summary["trials"]
        self.maximize = overall.maximize
        self.hindsight_is_bound = overall.hindsight_is_bound
        self.notes = tuple(overall.notes)
        self.hindsight = None if overall.hindsight is None else self._plain_score(self._policies)

    def score(self, policy: int) -> Score:
        remarks = self._remarks[policy]
        first_measure = self._policies + (self.hindsight is not None) + policy
        measures = self._means[first_measure :: self._policies]
        return replace(
            self._plain_score(policy),
            **self._against_hindsight(policy),
            **vars(remarks),
            measures=dict(zip(self._measures, measures, strict=True)),
        )

    def difference(self, first: int, second: int) -> Difference:
        mean = self._means[first] - self._means[second]
        return Difference(mean, self._interval(mean, self._spread(first, second, 1.0)))

    def _plain_score(self, figure: int) -> Score:
        mean = self._means[figure]
        values = None if self._kept is None else self._kept[figure]
        return Score(mean, self._interval(mean, self._comoment(figure, figure)), values=values)

    def _against_hindsight(self, policy: int) -> dict[str, Any]:
        if self.hindsight is None:
            return {}
        hindsight = self._policies
        regret = self.difference(*((hindsight, policy) if self.maximize else (policy, hindsight)))
        ratio_sum, worst, optimal_trials = self._summary["ratios"][policy]
        figures: dict[str, Any] = {
            "regret": regret.mean,
            "regret_interval": regret.interval,
            "share_optimal": optimal_trials / self.trials,
        }
        if self.hindsight.mean <= 0:
            return figures
        # The delta method: the ratio errs as the mean of (value − ratio · hindsight) does.
        ratio = self._means[policy] / self.hindsight.mean
        spread = self._spread(policy, hindsight, ratio) / self.hindsight.mean / self.hindsight.mean
        figures |= {"ratio": ratio, "ratio_interval": self._interval(ratio, spread)}
        if self._summary["negative_hindsights"] == 0:
            figures |= {
                "mean_ratio": ratio_sum / self._summary["positive_hindsights"],
                "worst": worst,
            }
        return figures

    def _comoment(self, first: int, second: int) -> float:
        row, column = max(first, second), min(first, second)
        return self._summary["comoments"][row * (row + 1) // 2 + column]

    def _spread(self, first: int, second: int, weight: float) -> float:
        """The sum of squared deviations of (first − weight · second)."""
        across = 2 * weight * self._comoment(first, second)
        return (
            self._comoment(first, first) + weight * weight * self._comoment(second, second) - across
        )

    def _interval(self, centre: float, squared_deviations: float) -> Interval | None:
        if self.trials < 2:
            return None
        error = math.sqrt(max(squared_deviations, 0.0) / (self.trials - 1) / self.trials)
        reach = _student_quantile(self.trials - 1) * error
        return centre - reach, centre + reach


def _student_quantile(freedom: int) -> float:
    """The 97.5% point of Student's t, to 0.1%, by Fisher's expansion in 1/freedom.

    SciPy's would cost its import, and its last bits would depend on the platform.
    """
    if freedom <= 3:
        return (12.7062, 4.30265, 3.18245)[freedom - 1]
    return (
        1.959964
        + (2.372271 + (2.822499 + (2.555850 + 1.589534 / freedom) / freedom) / freedom) / freedom
    )
