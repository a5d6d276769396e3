"""A matching rule at work on a live stream."""

from collections.abc import Hashable, Sequence
from typing import Any

from forehedge._core.online import MatchingRule, MatchingSession
from forehedge.arguments import real_number, whole_number
from forehedge.labels import Labels
from forehedge.online.matching.setting import Setting
from forehedge.online.policies import answerable
from forehedge.online.sessions import Allocating


class Session(Allocating[MatchingSession]):
    """Made by a rule's `start`. Safe to share between threads; a refused call changes nothing."""

    _problem, _core_type, _noun = "matching", MatchingSession, "resource"

    def __init__(self, rule: MatchingRule, setting: Setting, seed: int) -> None:
        core = MatchingSession(rule, setting.capacities, setting.arrivals, setting.prediction, seed)
        super().__init__(core, seed, setting.labels)

    def offer(self, weights: Any, /) -> Hashable | None:
        """Give this arrival a resource, or None, for good.

        `weights` is a dict by resource, or a list in the order of `resources`.
        """
        with self._lock:
            choice = self._core.offer(weights, self._labels)
            return None if choice is None else self._labels.names[choice]

    def release(self, resource: Hashable, units: int = 1) -> None:
        """Make room again at `resource`, as when a job ends. For `Greedy` and `Prices`."""
        with self._lock:
            self._core.release(
                self._labels.position(resource), whole_number("units", units, 0, 2**32 - 1)
            )

    def add(self, resource: Hashable, capacity: int = 1, price: float = 0.0) -> None:
        """Add a resource, after the others. For `Greedy` and `Prices`."""
        with self._lock:
            labels = answerable(Labels((*self._labels.names, resource), "resource"))
            self._core.add(
                whole_number("capacity", capacity, 0, 2**32 - 1), real_number("price", price)
            )
            self._labels = labels

    def remove(self, resource: Hashable) -> None:
        """Remove a resource. The others keep their names and order. For `Greedy` and `Prices`."""
        with self._lock:
            position, names = self._labels.position(resource), self._labels.names
            labels = Labels((*names[:position], *names[position + 1 :]), "resource")
            self._core.remove(position)
            self._labels = labels

    @property
    def resources(self) -> Sequence[Hashable]:
        """The names, in the order in which a list of weights gives them."""
        return self._labels.names
