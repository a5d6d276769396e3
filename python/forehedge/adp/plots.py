"""Pictures of training, and of what was learned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from forehedge.adp.randomness.draws import Floats
from forehedge.extras import given_or_new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIZE = 7, 4


def plot_curve(
    curve: Floats, bounds: Sequence[float] | None, maximize: bool, ax: Axes | None
) -> Axes:
    ax = given_or_new_axes(ax, _SIZE)
    iterations, window = np.arange(1, len(curve) + 1), max(1, len(curve) // 10)
    totals, firsts = np.concatenate([[0], curve.cumsum()]), np.maximum(iterations - window, 0)
    ax.plot(iterations, curve, ".", color="#c4d6e8", markersize=4, label="one path")
    means = (totals[1:] - totals[firsts]) / (iterations - firsts)
    ax.plot(iterations, means, color="#3b7dbd", label=f"mean of the last {window}")
    if bounds:
        ax.plot(iterations, bounds, "--", color="#222222", label="bound")
        # The first bounds can be so loose that they would flatten the rest.
        shown = [*curve[len(curve) // 20 :], *bounds[len(curve) // 20 :]]
        margin = 0.1 * (max(shown) - min(shown)) or 1.0
        ax.set_ylim(min(shown) - margin, max(shown) + margin)
    ax.set(xlabel="iteration", ylabel=f"{'reward' if maximize else 'cost'} of a training path")
    ax.legend(framealpha=0.9, edgecolor="none")
    return ax


def plot_margins(lines: Mapping[str, tuple[Floats, Floats]], period: int, ax: Axes | None) -> Axes:
    ax = given_or_new_axes(ax, _SIZE)
    drawn = [ax.step(amounts, slopes, where="post")[0] for amounts, slopes in lines.values()]
    ax.set(xlabel=f"units carried out of period {period}", ylabel="worth of one more")
    # Users' names are text, never mathematics between dollar signs.
    for text in ax.legend(drawn, list(lines), frameon=False).get_texts():
        text.set_parse_math(False)
    return ax


def plot_states(values: Mapping[Any, float], title: str, ax: Axes | None) -> Axes:
    ax = given_or_new_axes(ax, _SIZE)
    if all(isinstance(post, int | float) for post in values):
        ax.plot(*zip(*sorted(values.items()), strict=True), "o-", color="#3b7dbd")
    else:
        ax.plot(list(values.values()), "o", color="#3b7dbd")
        ax.set_xticks(range(len(values)), list(map(str, values)), rotation=60, parse_math=False)
    ax.set(xlabel="post-decision state", ylabel=title)
    return ax
