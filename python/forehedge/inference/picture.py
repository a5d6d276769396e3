"""A picture of a network, in layers, with a bar for each state."""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from forehedge.display import printable
from forehedge.errors import LimitError
from forehedge.extras import optional

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from forehedge.inference.network import Network
    from forehedge.inference.posterior import Posterior

MAX_VARIABLES = 250
_MAX_BARS = 8
# In inches.
_BOX_WIDTH, _LINE, _GAP_ACROSS, _GAP_DOWN = 1.7, 0.17, 0.18, 0.45
_BAR, _OBSERVED_BAR, _EDGE = "#8fb8de", "#f0b67f", "#777777"

Edge = tuple[int, int]


def draw(network: Network, shown: list[int], posterior: Posterior | None) -> Figure:
    if not 0 < len(shown) <= MAX_VARIABLES:
        raise LimitError(
            f"a picture holds from 1 to {MAX_VARIABLES} variables, not {len(shown):,}; "
            "choose some with variables="
        )
    pyplot = optional("matplotlib.pyplot", "plot")
    names = network._names.named(shown)
    posterior = network.query(names) if posterior is None else posterior
    observed = dict(posterior._given.fixed())
    bars = [
        _bars(network, v, name, posterior, observed) for v, name in zip(shown, names, strict=True)
    ]
    edges = _edges(network, shown)
    layers, paths = _layers(len(shown), edges)
    heights = [(len(own) + 1.4) * _LINE for own in bars]
    x, top, bottom = _positions(layers, paths, heights)

    left, right = min(x.values()) - _BOX_WIDTH / 2 - 0.1, max(x.values()) + _BOX_WIDTH / 2 + 0.1
    depth = max(bottom.values()) + 0.1
    figure: Figure = pyplot.figure(figsize=(right - left, depth + 0.1))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(depth, -0.1))
    axes.set_axis_off()
    for path in paths:
        points = [(x[path[0]], top[path[0]] + heights[path[0]])]
        points += [(x[node], y) for node in path[:-1] for y in (top[node], bottom[node])][1:]
        axes.plot(*zip(*points, strict=True), color=_EDGE, linewidth=0.8, zorder=1)
        style = {"arrowstyle": "-|>" if network.is_bayesian else "-", "shrinkA": 0, "shrinkB": 0}
        lean = np.clip((points[-1][0] - x[path[-1]]) / 6, -_BOX_WIDTH / 2.5, _BOX_WIDTH / 2.5)
        end = (x[path[-1]] + lean, top[path[-1]])
        axes.annotate("", end, points[-1], arrowprops={**style, "color": _EDGE, "linewidth": 0.8})
    for node, name in enumerate(names):
        colour = _OBSERVED_BAR if shown[node] in observed else _BAR
        _box(axes, (x[node] - _BOX_WIDTH / 2, top[node]), heights[node], name, bars[node], colour)
    return figure


def _bars(
    network: Network, variable: int, name: Any, posterior: Posterior, observed: dict[int, int]
) -> list[tuple[str, float]]:
    if variable in observed:
        return [(str(network.states(name)[observed[variable]]), 1.0)]
    bars = [(str(state), p) for state, p in posterior.get(name, {}).items()]
    if len(bars) <= _MAX_BARS:
        return bars
    likeliest = sorted(bars, key=lambda bar: -bar[1])[: _MAX_BARS - 1]
    rest = max(0.0, 1 - sum(p for _, p in likeliest))
    return [*likeliest, (f"{len(bars) - len(likeliest)} others", rest)]


def _box(
    axes: Any,
    corner: tuple[float, float],
    height: float,
    name: Any,
    bars: list[tuple[str, float]],
    colour: str,
) -> None:
    from matplotlib.patches import Rectangle

    def write(across: float, line: float, text: str, most: int, **style: Any) -> None:
        text = printable(text if len(text) <= most else text[: most - 1] + "…")
        place = (corner[0] + across, corner[1] + line * _LINE)
        axes.text(*place, text, fontsize=7.5, va="center", parse_math=False, zorder=5, **style)

    axes.add_patch(
        Rectangle(corner, _BOX_WIDTH, height, fc="white", ec="#444444", lw=0.8, zorder=3)
    )
    write(_BOX_WIDTH / 2, 0.65, str(name), 20, ha="center", weight="bold")
    for line, (state, probability) in enumerate(bars):
        start = (corner[0] + 0.04, corner[1] + (line + 1.25) * _LINE)
        width = probability * (_BOX_WIDTH - 0.08)
        axes.add_patch(Rectangle(start, width, 0.9 * _LINE, fc=colour, lw=0, zorder=4))
        write(0.07, line + 1.75, state, 17)
        write(_BOX_WIDTH - 0.07, line + 1.75, f"{probability:.3f}", 9, ha="right")


def _edges(network: Network, shown: list[int]) -> list[Edge]:
    """Pairs of places in `shown`. Those of a Markov network point away from the first ones."""
    place = {variable: node for node, variable in enumerate(shown)}
    edges: set[Edge] = set()
    for scope in network._core.scopes():
        if not network.is_bayesian:
            edges.update(combinations(sorted(place[v] for v in scope if v in place), 2))
        elif scope[-1] in place:
            edges.update((place[v], place[scope[-1]]) for v in scope[:-1] if v in place)
    return sorted(edges)


def _layers(count: int, edges: list[Edge]) -> tuple[list[list[int]], list[list[int]]]:
    """The nodes of each layer, and each edge's path. Nodes from `count` on are its waypoints."""
    depth = [0] * count
    while late := [(a, b) for a, b in edges if depth[b] <= depth[a]]:
        for a, b in late:
            depth[b] = max(depth[b], depth[a] + 1)
    for node in sorted(range(count), key=depth.__getitem__, reverse=True):
        depth[node] = min((depth[b] - 1 for a, b in edges if a == node), default=depth[node])
    paths = []
    for a, b in edges:
        paths.append([a, *range(len(depth), len(depth) + depth[b] - depth[a] - 1), b])
        depth.extend(range(depth[a] + 1, depth[b]))
    layers: list[list[int]] = [[] for _ in range(max(depth) + 1)]
    for node, layer in enumerate(depth):
        layers[layer].append(node)
    return [layer for layer in layers if layer], paths


def _positions(
    layers: list[list[int]], paths: list[list[int]], heights: list[float]
) -> tuple[dict[int, float], dict[int, float], dict[int, float]]:
    """For each node: its middle across, and the top and bottom of its layer."""
    from scipy.optimize import isotonic_regression

    above, below = defaultdict(list), defaultdict(list)
    for a, b in (step for path in paths for step in pairwise(path)):
        above[b].append(a)
        below[a].append(b)
    x = {node: float(place) for layer in layers for place, node in enumerate(layer)}
    for sweep in range(12):
        near = [above, below][sweep % 2]
        for layer in layers[:: -1 if sweep % 2 else 1]:
            # As near to the mean of its neighbours as the order and the widths allow.
            pulls = {n: near[n] if sweep < 8 else above[n] + below[n] for n in layer}
            wish = {n: float(np.mean([x[other] for other in pulls[n] or [n]])) for n in layer}
            layer.sort(key=wish.__getitem__)
            widths = np.array([_BOX_WIDTH * (n < len(heights)) + _GAP_ACROSS for n in layer])
            packed = np.cumsum(widths) - widths / 2
            shift = isotonic_regression(np.array([wish[node] for node in layer]) - packed).x
            x.update(zip(layer, (packed + shift).tolist(), strict=True))
    top, bottom, y = {}, {}, 0.0
    for layer in layers:
        height = max((heights[node] for node in layer if node < len(heights)), default=0.0)
        top.update(dict.fromkeys(layer, y))
        bottom.update(dict.fromkeys(layer, y + height))
        y += height + _GAP_DOWN
    return x, top, bottom
