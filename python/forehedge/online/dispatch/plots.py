"""Pictures of a day's dispatch, and of the learned values."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from forehedge.errors import InputError
from forehedge.extras import given_or_new_axes, optional
from forehedge.online.amounts import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from forehedge.online.dispatch.grid import Grid

_SERVED, _MISSED, _WAIT = "#3b7dbd", "#c4d6e8", "#d9822b"
_MOST_BARS = 60
_REQUESTS_A_BAR = 8
# Seconds in the spans by which people read a clock.
_ROUND_SPANS = (1, 5, 15, 60, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)


def plot_timeline(
    arrivals: Floats, served: Floats, waits: Floats, revenues: Floats, timestamps: bool, axes: Any
) -> Any:
    """Everything is counted at the time when its request came."""
    if axes is None:
        pyplot = optional("matplotlib.pyplot", "plot()")
        axes = pyplot.subplots(
            3, sharex=True, figsize=(7.5, 6), layout="constrained", height_ratios=[2, 1, 1]
        )[1]
    if not isinstance(axes, list | tuple | np.ndarray) or len(np.atleast_1d(axes)) != 3:
        raise InputError("plot needs three axes, as from pyplot.subplots(3, sharex=True)")
    axes = [given_or_new_axes(ax, (7.5, 2)) for ax in axes]
    width = _bar_width(arrivals, timestamps)
    edges = width * np.arange(arrivals[0] // width, arrivals[-1] // width + 2)
    counts = np.histogram(served, edges)[0]
    mean_waits = np.histogram(served, edges, weights=waits)[0] / np.where(counts, counts, np.nan)
    shown = (edges * 1e6).astype("datetime64[us]") if timestamps else edges
    per = f"in each {_span_text(width) if timestamps else f'{width:g}'}"

    top, middle, bottom = axes
    top.stairs(
        np.histogram(arrivals, edges)[0], shown, fill=True, color=_MISSED, label="not served"
    )
    top.stairs(counts, shown, fill=True, color=_SERVED, label="served")
    top.set_ylabel(f"requests {per}")
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    middle.stairs(mean_waits, shown, baseline=None, color=_WAIT, lw=1.5)
    middle.set_ylim(bottom=0)
    middle.set_ylabel("mean wait" + ", s" * timestamps)
    bottom.stairs(np.histogram(served, edges, weights=revenues)[0], shown, fill=True, color=_SERVED)
    bottom.set_ylabel("revenue")
    bottom.set_xlabel("time of the request")
    if timestamps:
        dates = optional("matplotlib.dates", "plot()")
        formatter = dates.ConciseDateFormatter(bottom.xaxis.get_major_locator(), show_offset=False)
        bottom.xaxis.set_major_formatter(formatter)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return axes


def plot_values(table: Floats, grid: Grid, when: str, ax: Axes | None) -> Axes:
    left, right, bottom, top = extent = grid.extent((1, *table.shape))
    rows, columns = table.shape
    size = 2.4 + 4.6 * min(max(columns / rows, 0.5), 1.4), 5.4
    ax = given_or_new_axes(ax, size, layout="compressed")
    # Cells are square on the ground, though not in degrees.
    aspect = (right - left) / columns / ((top - bottom) / rows)
    image = ax.imshow(table, origin="lower", extent=extent, aspect=aspect)
    ax.figure.colorbar(image, ax=ax, label="expected revenue of a free worker")
    ax.set_xlabel("longitude" if grid.geographic else "x")
    ax.set_ylabel("latitude" if grid.geographic else "y")
    ax.ticklabel_format(useOffset=False)
    ax.locator_params(nbins=5)
    ax.set_title(f"Values, {when}", parse_math=False)
    return ax


def _bar_width(arrivals: Floats, timestamps: bool) -> float:
    bars = min(_MOST_BARS, len(arrivals) // _REQUESTS_A_BAR + 1)
    least = float(arrivals[-1] - arrivals[0]) / bars or 1.0
    if timestamps:
        return next(
            (span for span in _ROUND_SPANS if span >= least), math.ceil(least / 86_400) * 86_400
        )
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * digit for digit in (1, 2, 3, 5, 10) if power * digit >= least)


def _span_text(seconds: float) -> str:
    size, unit = next(
        u for u in ((86_400, "d"), (3600, "h"), (60, "min"), (1, "s")) if seconds >= u[0]
    )
    return f"{seconds / size:g} {unit}"
