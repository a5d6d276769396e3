"""The two kinds of live session that keep a score."""

from collections.abc import Hashable
from typing import Protocol, TypeVar

from forehedge.online.live import Live


class _TakingCore(Protocol):
    def progress(self) -> tuple[int, int, float]: ...


class _AllocatingCore(Protocol):
    def progress(self) -> tuple[int, float]: ...
    def remaining(self) -> list[int] | list[float]: ...
    def prices(self) -> list[float] | None: ...


_Takes = TypeVar("_Takes", bound=_TakingCore)
_Allocates = TypeVar("_Allocates", bound=_AllocatingCore)


class Taking(Live[_Takes]):
    """Takes each offer or passes it over."""

    def __repr__(self) -> str:
        offers, taken, earned = self._progress()
        return f"Session({offers} offers, took {taken}, earned {earned:.6g})"

    def _progress(self) -> tuple[int, int, float]:
        with self._lock:
            return self._core.progress()

    @property
    def offers(self) -> int:
        """The offers so far."""
        return self._progress()[0]

    @property
    def taken(self) -> int:
        """How many of them it took."""
        return self._progress()[1]

    @property
    def earned(self) -> float:
        """The total of those."""
        return self._progress()[2]


class Allocating(Live[_Allocates]):
    """Gives each arrival to a resource or an advertiser, of which only so much is left."""

    def __repr__(self) -> str:
        offers, earned = self._progress()
        return f"Session({len(self._labels)} {self._noun}s, {offers} offers, earned {earned:.6g})"

    def _progress(self) -> tuple[int, float]:
        with self._lock:
            return self._core.progress()

    @property
    def offers(self) -> int:
        """The arrivals so far."""
        return self._progress()[0]

    @property
    def earned(self) -> float:
        """Their total weight or payment."""
        return self._progress()[1]

    @property
    def remaining(self) -> dict[Hashable, float]:
        """What is left of each capacity or budget."""
        with self._lock:
            return dict(zip(self._labels.names, self._core.remaining(), strict=True))

    @property
    def prices(self) -> dict[Hashable, float] | None:
        """The prices in force, if the rule has any yet."""
        with self._lock:
            prices = self._core.prices()
            return None if prices is None else dict(zip(self._labels.names, prices, strict=True))
