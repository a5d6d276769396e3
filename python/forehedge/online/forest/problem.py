"""A fixed graph, and graphs that are drawn afresh in every trial."""

import contextlib
import json
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from forehedge._core.online import Game, heaviest_forest
from forehedge.arguments import whole_number
from forehedge.errors import InputError
from forehedge.labels import Labels
from forehedge.online.amounts import MAX_AMOUNT, amounts
from forehedge.online.distributions import Distribution, checked
from forehedge.online.forest.rules import Rule
from forehedge.online.forest.session import Setting
from forehedge.online.native import Draw, Native, indices, voided
from forehedge.online.noise import Noise
from forehedge.online.policies import NEEDS_RANDOM_ORDER, is_shuffled
from forehedge.online.referee import Played, Referee
from forehedge.protocol import Guarantee, Policy

Edge = tuple[Hashable, Hashable, float]


@dataclass(frozen=True)
class Optimum:
    """The heaviest forest: its weight, and its edges as (one end, the other, weight)."""

    value: float
    edges: list[Edge]

    def __repr__(self) -> str:
        return f"Optimum(value={self.value:.8g}, {len(self.edges)} edges)"


class Graph(Native):
    _rule_kind, _maximize, _measure = Rule, True, "edges"
    _columns = ("first", "second", "weight", "taken")
    setting: Setting
    order: Literal["random", "given"] = "random"

    def _instance(self, draw: Draw) -> "Problem":
        names, ends = self.setting.vertices, indices(draw, "ends")
        pairs = [(names[a], names[b]) for a, b in zip(ends[::2], ends[1::2], strict=True)]
        prediction = draw["prediction"] if self._has_prediction else None
        return Problem(pairs, draw["weights"], prediction, vertices=names, order=self.order)

    def _play(self, policy: Policy, draw: Draw, seed: int) -> Played:
        prediction = draw["prediction"] if self._has_prediction else None
        referee = Referee(
            policy, Setting(self.setting.labels, self.setting.arrivals, prediction), seed
        )
        names, ends = self.setting.vertices, indices(draw, "ends")
        leader = list(range(len(names)))

        def tree_of(vertex: int) -> int:
            while leader[vertex] != vertex:
                leader[vertex] = leader[leader[vertex]]
                vertex = leader[vertex]
            return vertex

        steps: list[tuple[Any, ...]] = []
        earned, taken = 0.0, 0
        for a, b, weight in zip(ends[::2], ends[1::2], draw["weights"].tolist(), strict=True):
            edge = names[a], names[b], weight
            takes = referee.asks("True to take the edge or False to pass", edge)
            if takes:
                if tree_of(a) == tree_of(b):
                    referee.refuse(True, f"the edge {edge} closes a cycle")
                leader[tree_of(a)] = tree_of(b)
                earned, taken = earned + weight, taken + 1
            steps.append((*edge, takes))
        return Played(steps, earned, taken)


class Problem(Graph):
    """A fixed graph, which may have parallel edges.

    Parameters
    ----------
    edges
        Pairs of vertex names, or an array or a data frame of two columns.
    weights
        One for each edge.
    prediction
        The heaviest edge at each vertex: a dict in which absent means 0, or a list in the order of
        `setting.vertices`.
    vertices
        Their names or their number. By default those that the edges name, sorted.
    order
        Whether each trial shuffles the edges, or takes them as given.
    noise
        Disturbs the prediction in each trial, in units of the exact one's mean. With no prediction
        it disturbs the exact one.
    """

    def __init__(
        self,
        edges: Any,
        weights: Any,
        prediction: Any = None,
        *,
        vertices: int | Iterable[Hashable] | None = None,
        order: Literal["random", "given"] = "random",
        noise: Noise | float | None = None,
    ) -> None:
        labels, self._ends = _numbered(edges, vertices)
        self.weights = amounts("weights", weights, least=-MAX_AMOUNT)
        if 2 * len(self.weights) != len(self._ends):
            raise InputError(
                f"there are {len(self.weights)} weights for {len(self._ends) // 2} edges"
            )
        self.setting, self.order = Setting(labels, len(self.weights), prediction), order
        self._set_noise(noise, is_shuffled(order))

    def __repr__(self) -> str:
        edges, vertices = self.setting.arrivals, len(self.setting.labels)
        return f"Forest from {edges:,} edges on {vertices:,} vertices in {self.order} order"

    def optimum(self) -> Optimum:
        """The heaviest forest."""
        names, pairs = self.setting.vertices, self._ends.reshape(-1, 2)
        chosen = heaviest_forest(len(names), self._ends, self.weights)
        found = zip(pairs[chosen].tolist(), self.weights[chosen].tolist(), strict=True)
        edges = [(names[a], names[b], weight) for (a, b), weight in found]
        return Optimum(math.fsum(self.weights[chosen]), edges)

    def _build(self, hindsight: bool) -> Game:
        weights = self.weights, is_shuffled(self.order)
        return Game.forest(len(self.setting.labels), self._ends, weights, self._predicted())

    @cached_property
    def _error_and_optimum(self) -> tuple[float | None, float]:
        chosen = heaviest_forest(len(self.setting.labels), self._ends, self.weights)
        optimum = math.fsum(self.weights[chosen])
        if self.setting.prediction is None or self.noise is not None:
            return None, optimum
        # The heaviest edge at any vertex is in the optimum.
        exact = np.zeros(len(self.setting.labels))
        np.maximum.at(exact, self._ends.reshape(-1, 2)[chosen], self.weights[chosen, None])
        return float(np.abs(exact - self.setting.prediction).max()), optimum

    def _guarantee(self, rule: Rule) -> Guarantee | None:
        known = self._error_and_optimum if self._has_prediction else (None, None)
        guarantee = rule.guarantee(self.setting, *known)
        return voided(guarantee, None if is_shuffled(self.order) else NEEDS_RANDOM_ORDER)


class Random(Graph):
    """A family: each edge joins two vertices drawn uniformly, and draws its weight from `weights`.

    The default weights are uniform from 0 to 1. `prediction` and `noise` are as in `Problem`.
    """

    def __init__(
        self,
        vertices: int,
        edges: int,
        weights: Distribution | None = None,
        *,
        prediction: Any = None,
        noise: Noise | float | None = None,
    ) -> None:
        self.weights = Distribution.uniform() if weights is None else checked("weights", weights)
        self.setting = Setting(whole_number("vertices", vertices, 2), edges, prediction)
        self._set_noise(noise, is_random=True)

    def __repr__(self) -> str:
        edges, vertices = self.setting.arrivals, len(self.setting.labels)
        return f"Forest from {edges:,} random edges on {vertices:,} vertices"

    def _build(self, hindsight: bool) -> Game:
        weights = self.setting.arrivals, json.dumps(self.weights._spec())
        return Game.forest(
            len(self.setting.labels), np.empty(0, np.uint32), weights, self._predicted()
        )

    def _guarantee(self, rule: Rule) -> Guarantee | None:
        return rule.guarantee(self.setting)


def _are_whole_pairs(edges: Any) -> bool:
    is_whole = type(edges) is np.ndarray and edges.dtype.kind in "iu"
    return is_whole and edges.shape[1:] == (2,) and len(edges) > 0


def _numbered(
    edges: Any, vertices: int | Iterable[Hashable] | None
) -> tuple[Labels, NDArray[np.uint32]]:
    """The vertices, and the two ends of each edge in turn."""
    if hasattr(edges, "to_numpy"):
        frame, edges = edges, edges.to_numpy()
        if edges.ndim == 2 and edges.dtype.kind == "f":
            # Columns of two types became floats, which can make two long ids into one.
            edges = zip(*(frame[name].to_list() for name in frame.columns), strict=True)
    if vertices is None and _are_whole_pairs(edges):
        distinct, numbers = np.unique(edges.ravel(), return_inverse=True)
        return Labels(distinct, "vertex"), numbers.astype(np.uint32)
    try:
        pairs = edges.tolist() if isinstance(edges, np.ndarray) else edges
        ends = [end for first, second in pairs for end in (first, second)]
        names: list[Any] = list(dict.fromkeys(ends))
    except (TypeError, ValueError) as cause:
        raise InputError("edges must be pairs of vertex names, with the weights apart") from cause
    if not ends:
        raise InputError("edges is empty; give at least one edge")
    if any(name is None or name != name for name in names):
        raise InputError("an edge lacks one of its ends")
    with contextlib.suppress(TypeError):
        names = sorted(names)
    labels = Labels(names if vertices is None else vertices, "vertex")
    return labels, np.array(labels.positions(ends), np.uint32)
