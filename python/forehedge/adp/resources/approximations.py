"""Values that are sums of concave functions, and are learned from marginal values."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from forehedge.adp.randomness.draws import Floats
from forehedge.adp.randomness.ranges import ANY
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.levels import By
from forehedge.adp.resources.slope_policy import Fit, SlopePolicy
from forehedge.adp.trained import Approximation, Settings
from forehedge.arguments import flag, is_iterable, one_of, real_number, whole_number
from forehedge.errors import InputError, LimitError

MAX_RIDGE_ENTRIES = 2000


@dataclass(frozen=True)
class Linear(Approximation):
    """One worth a unit for each resource and period. Quick, but it tends to all or nothing.

    `by` and `initial` are as in `PiecewiseLinear`.
    """

    by: By = None
    initial: float = 0.0

    def policy(self, model: Any, settings: Settings) -> SlopePolicy:
        fit = Fit(self.by, real_number("initial", self.initial, *ANY), None, 0.0, None)
        return SlopePolicy(model, settings, fit, relax=True)


@dataclass(frozen=True)
class PiecewiseLinear(Approximation):
    """A concave function of the amount of each resource, in each period.

    What is bought is valued in running sums, from the oldest stock that it ages into to the last
    units on the way. Orders then depend on all that is already there.

    Parameters
    ----------
    method
        "cave" applies each observed slope over a window that narrows as training goes on.
        "leveling" and "spar" apply it to one unit, and restore concavity by leveling or by least
        squares; they learn slowly where amounts run into the hundreds.
    by
        Parameters whose classes each get their own functions: names, or a dict of the values at
        which classes change. The default is the Markov parameters, if they make at most 12 classes.
    initial
        The worth of a unit before any is learned. A high one makes the policy explore.
    window
        The first width of CAVE's window. By default it follows the size of each resource.
    segments
        The most in one function. Beyond it, the least important neighbours are merged.
    relax
        Accept a `LinearModel` with integer variables, and learn from its relaxation.
    """

    method: Literal["cave", "leveling", "spar"] = "cave"
    by: By = field(default=None, kw_only=True)
    initial: float = field(default=0.0, kw_only=True)
    window: float | None = field(default=None, kw_only=True)
    segments: int = field(default=40, kw_only=True)
    relax: bool = field(default=False, kw_only=True)

    def policy(self, model: Any, settings: Settings) -> SlopePolicy:
        return SlopePolicy(model, settings, self._fit(), flag("relax", self.relax))

    def _fit(self) -> Fit:
        one_of("method", self.method, ("cave", "leveling", "spar"))
        window = None if self.window is None else real_number("window", self.window, 0, ANY.most)
        return Fit(
            self.by,
            real_number("initial", self.initial, *ANY),
            (self.method == "spar", whole_number("segments", self.segments, 2, 10_000)),
            window if self.method == "cave" else 0.0,
            None,
        )


@dataclass(frozen=True)
class Ridge(PiecewiseLinear):
    """Concave functions of weighted sums of resources, for units that stand in for one another.

    Each of `groups` lists resources, or is a dict of their weights; `InTransit` and `Backlog` count
    as resources, and groups may overlap. What is in no group has a function of its own.

    The slopes of the groups are fitted to the marginal values of their members by least squares.
    """

    groups: Sequence[Iterable[Hashable] | Mapping[Hashable, float]] = field(kw_only=True)

    def _fit(self) -> Fit:
        return super()._fit()._replace(weights=self._weights)

    def _weights(self, form: Form) -> Floats:
        """A row for each function, and a column for each entry."""
        count = len(form.entries)
        if count > MAX_RIDGE_ENTRIES:
            raise LimitError(f"Ridge takes at most {MAX_RIDGE_ENTRIES:,} resources, not {count:,}")
        rows = []
        for group in self.groups if isinstance(self.groups, Sequence) else [None]:
            if isinstance(group, str) or not is_iterable(group):
                raise InputError(f"each group must be a list or a dict of resources, not {group!r}")
            weights = group if isinstance(group, Mapping) else dict.fromkeys(group, 1.0)
            rows.append(form.entries.each("a group", weights, missing=0.0).astype(np.float64))
            if not (rows[-1] >= 0).all() or not 0 < rows[-1].sum() < np.inf:
                raise InputError("a group's weights must be at least 0, and not all 0")
        grouped = np.array(rows).reshape(-1, count)
        return np.vstack([grouped, np.eye(count)[~grouped.any(axis=0)]])
