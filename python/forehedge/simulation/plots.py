"""Pictures of a report."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from forehedge.extras import optional
from forehedge.simulation.printing import policy_label
from forehedge.simulation.scores import holding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from forehedge.simulation.report import Report

_FAIR, _ORACLE, _INK = "#3b7dbd", "#c4d6e8", "#222222"


# A guarantee on a cost can be so loose that showing it would flatten the bars.
_MOST_HEADROOM = 2.5


def plot_report(report: Report, ax: Axes | None) -> Axes:
    scores = list(report.values())
    if ax is None:
        size = 7.5, 1.6 + 0.42 * len(scores)
        ax = optional("matplotlib.pyplot", "plot()").subplots(figsize=size, layout="constrained")[1]
    has_ratios = scores[0].ratio is not None
    for row, score in enumerate(scores):
        value = score.mean if score.ratio is None else score.ratio
        low, high = (score.ratio_interval if has_ratios else score.mean_interval) or (value, value)
        ax.barh(row, value, height=0.62, color=_ORACLE if score.oracle else _FAIR)
        ax.errorbar(value, row, xerr=[[value - low], [high - value]], color=_INK, capsize=3, lw=1)
        figure = f"{value:.3f}" if has_ratios else f"{value:.5g}"
        ax.annotate(
            figure,
            (1, row),
            xycoords=("axes fraction", "data"),
            xytext=(4, 0),
            textcoords="offset points",
            va="center",
        )
    if has_ratios:
        _mark_references(ax, report)
    # Users' names are text, never mathematics between dollar signs.
    names = [policy_label(name, score) for name, score in report.items()]
    ax.set_yticks(range(len(scores)), names, parse_math=False)
    ax.set_ylim(len(scores) - 0.5, -0.5)
    quantity = "mean value"
    if has_ratios:
        quantity = (
            "ratio to a bound on hindsight" if report.hindsight_is_bound else "ratio to hindsight"
        )
    ax.set_xlabel(
        f"{quantity}, with 95% interval ({'higher' if report.maximize else 'lower'} is better)"
    )
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _mark_references(ax: Axes, report: Report) -> None:
    scores = list(enumerate(report.values()))
    worst = [(score.worst, row) for row, score in scores if score.worst is not None]
    proven = [
        (guarantee.robustness, row)
        for row, score in scores
        if (guarantee := holding(score.guarantee)) and guarantee.robustness < math.inf
    ]
    ax.axvline(1, color=_INK, lw=1, ls="--", label="hindsight")
    edge = _MOST_HEADROOM * max(1, *(score.ratio or 0 for _, score in scores))
    for points, marker, color, label, lift in (
        (worst, "o", "white", "worst trial", 5),
        (proven, "D", "#f0a030", "guarantee", -12),
    ):
        if points:
            across, down = zip(*((min(value, edge), row) for value, row in points), strict=True)
            ax.scatter(
                across, down, 28, color, marker=marker, edgecolors=_INK, zorder=3, label=label
            )
        for value, row in points:
            if value > edge:
                text = f"{label} {value:.3g} →"
                style: dict[str, Any] = {"textcoords": "offset points", "ha": "right", "size": 8}
                ax.annotate(text, (edge, row), (4, lift), **style)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
