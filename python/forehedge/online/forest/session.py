"""What is known before the first edge, and a rule at work on a live stream."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from forehedge._core.online import ForestSession
from forehedge.arguments import MAX_SIDE, real_number, whole_number
from forehedge.errors import InputError
from forehedge.labels import Labels
from forehedge.online.amounts import MAX_AMOUNT, amounts_for
from forehedge.online.sessions import Taking

MAX_VERTICES = 1 << 26


class Setting:
    """The vertices (their names or their number), the number of edges, and any prediction.

    `prediction` is of the heaviest edge at each vertex: a list, or a dict in which absent means 0.
    """

    def __init__(
        self, vertices: int | Iterable[Hashable] | Labels, arrivals: int, prediction: Any = None
    ) -> None:
        self.labels = vertices if isinstance(vertices, Labels) else Labels(vertices, "vertex")
        whole_number("the number of vertices", len(self.labels), 1, MAX_VERTICES)
        self.arrivals = whole_number("arrivals", arrivals, 1, MAX_SIDE)
        self.prediction = (
            None if prediction is None else amounts_for("prediction", prediction, self.labels, 0.0)
        )

    @property
    def vertices(self) -> Sequence[Hashable]:
        return self.labels.names

    def __repr__(self) -> str:
        return f"Setting({len(self.labels)} vertices, arrivals={self.arrivals})"


class Session(Taking[ForestSession]):
    """Made by a rule's `start`. It refuses offers beyond the setting's `arrivals`."""

    _problem, _core_type, _noun = "forest", ForestSession, "vertex"

    def offer(self, edge: tuple[Hashable, Hashable, float], /) -> bool:
        """Take this edge, given as (one end, the other, weight), or pass it over for good?"""
        try:
            first, second, weight = edge
        except (TypeError, ValueError):
            raise InputError(f"an edge is (one end, the other, weight), not {edge!r:.40}") from None
        ends = self._labels.positions((first, second))
        with self._lock:
            return self._core.offer(
                ends[0], ends[1], real_number("the weight", weight, -MAX_AMOUNT, MAX_AMOUNT)
            )
