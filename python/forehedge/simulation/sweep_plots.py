"""Pictures of a sweep."""

from __future__ import annotations

import math
import numbers
from typing import TYPE_CHECKING, Any

from forehedge.errors import InputError
from forehedge.extras import optional
from forehedge.simulation.grid import point_text
from forehedge.simulation.printing import policy_label
from forehedge.simulation.scores import Score, holding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from forehedge.simulation.sweeps import Sweep

_INK = "#222222"

# A guarantee on a cost can be so loose that showing it would flatten the measured curves.
_MOST_HEADROOM = 1.7


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        ax = optional("matplotlib.pyplot", "plot()").subplots(
            figsize=(7.5, 4.2), layout="constrained"
        )[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _legend(ax: Axes, entries: dict[str, Any]) -> None:
    legend = ax.legend(
        entries.values(), entries, loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    for text in legend.get_texts():
        # Users' names are text, never mathematics between dollar signs.
        text.set_parse_math(False)


def _bound(score: Score) -> float:
    guarantee = holding(score.guarantee)
    if guarantee is None:
        return math.nan
    bound = guarantee.robustness if guarantee.at_error is None else guarantee.at_error
    return bound if bound < math.inf else math.nan


def _curves(sweep: Sweep, x: str) -> dict[str, list[tuple[Any, Score]]]:
    """One for each policy and each combination of the parameters that are not on the axis."""
    names = list(sweep.points[0])
    if x not in names and (x != "error" or any("error" not in r.measures for r in sweep.reports)):
        raise InputError(
            f"x must be one of {names}, or 'error' if there are predictions, not {x!r}"
        )
    curves: dict[str, list[tuple[Any, Score]]] = {}
    for point, report in sweep:
        others = {
            name: value for name, value in point.items() if name != (x if x in names else names[0])
        }
        across = point[x] if x in names else report.measures["error"]
        across = across if isinstance(across, numbers.Real) else str(across)
        for name, score in report.items():
            label = policy_label(name, score) + (f", {point_text(others)}" if others else "")
            curves.setdefault(label, []).append((across, score))
    for curve in curves.values():
        if not any(isinstance(across, str) for across, _ in curve):
            curve.sort(key=lambda pair: pair[0])
    return curves


def plot_ratios(sweep: Sweep, x: str, guarantees: bool, per_trial: bool, ax: Axes | None) -> Axes:
    curves, ax, first = _curves(sweep, x), _axes(ax), sweep.reports[0]
    has_ratios = all(score.ratio is not None for curve in curves.values() for _, score in curve)
    entries: dict[str, Any] = {}
    highest, loosest = 1.0, 0.0
    for label, curve in curves.items():
        across, scores = [pair[0] for pair in curve], [pair[1] for pair in curve]
        values = [(score.ratio or 0.0) if has_ratios else score.mean for score in scores]
        intervals = [
            score.ratio_interval if has_ratios else score.mean_interval for score in scores
        ]
        if per_trial and has_ratios:
            values, intervals = [score.mean_ratio or 0.0 for score in scores], [None]
        (entries[label],) = ax.plot(across, values, marker="o", markersize=3)
        color, highest = entries[label].get_color(), max(highest, *values)
        if all(intervals):
            low, high = zip(*filter(None, intervals), strict=True)
            ax.fill_between(across, low, high, color=color, alpha=0.2, lw=0)
        bounds = list(map(_bound, scores))
        if guarantees and has_ratios and not all(map(math.isnan, bounds)):
            ax.plot(across, bounds, color=color, ls="--", lw=1)
            loosest = max(loosest, *(bound for bound in bounds if not math.isnan(bound)))
    if loosest:
        drawn = [holding(score.guarantee) for curve in curves.values() for _, score in curve]
        is_limit = any(guarantee.is_limit for guarantee in drawn if guarantee)
        (key,) = ax.plot([], [], color=_INK, ls="--", lw=1)
        entries["guarantee" + " (some are limits)" * is_limit] = key
        if loosest > _MOST_HEADROOM * highest:
            ax.set_ylim(0.95, _MOST_HEADROOM * highest)
    is_bound = any(report.hindsight_is_bound for report in sweep.reports)
    quantity = f"ratio to {'a bound on ' * is_bound}hindsight" if has_ratios else "mean value"
    quantity = "mean " * (per_trial and has_ratios) + quantity
    ax.set_ylabel(f"{quantity} ({'higher' if first.maximize else 'lower'} is better)")
    ax.set_xlabel(x if x in sweep.points[0] else "mean error of the prediction", parse_math=False)
    _legend(ax, entries)
    return ax


def plot_frontier(sweep: Sweep, ax: Axes | None) -> Axes:
    found: dict[str, set[tuple[float, float]]] = {}
    for report in sweep.reports:
        for name, score in report.items():
            if guarantee := holding(score.guarantee):
                label = f"{name}{' (limit)' * guarantee.is_limit}"
                found.setdefault(label, set()).add((guarantee.consistency, guarantee.robustness))
    if not found:
        raise InputError(
            "no policy in this sweep has a guarantee that holds, so there is no frontier"
        )
    ax, maximize = _axes(ax), sweep.reports[0].maximize
    entries: dict[str, Any] = {}
    for label, pairs in found.items():
        finite = sorted((pair for pair in pairs if pair[1] < math.inf), reverse=maximize)
        front: list[tuple[float, float]] = []
        for pair in finite:
            if not front or (pair[1] > front[-1][1] if maximize else pair[1] < front[-1][1]):
                front.append(pair)
        (line,) = ax.plot([c for c, _ in front], [r for _, r in front], marker="o", markersize=4)
        ax.scatter(
            [c for c, _ in finite], [r for _, r in finite], 12, color=line.get_color(), alpha=0.3
        )
        for consistency in (c for c, robustness in pairs if robustness == math.inf):
            ax.plot(
                consistency,
                1,
                "^",
                color=line.get_color(),
                transform=ax.get_xaxis_transform(),
                clip_on=False,
            )
        if not finite:
            line.set_marker("^")
        entries[label + " (unbounded)" * (not finite)] = line
    better = "higher" if maximize else "lower"
    ax.set_xlabel(f"consistency: worst ratio with an exact prediction ({better} is better)")
    ax.set_ylabel("robustness: worst ratio with any")
    _legend(ax, entries)
    return ax
