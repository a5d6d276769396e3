"""The two kinds of live session that keep a score."""

from collections.abc import Hashable
from typing import Any, Protocol, TypeVar

from forehedge.online.live import Live


class _ScoringCore(Protocol):
    def progress(self) -> tuple[Any, ...]:
        """The offers first, and what they earned last."""


class _AllocatingCore(_ScoringCore, Protocol):
    def remaining(self) -> list[int] | list[float]: ...
    def prices(self) -> list[float] | None: ...


_Scores = TypeVar("_Scores", bound=_ScoringCore)
_Allocates = TypeVar("_Allocates", bound=_AllocatingCore)


class _Scoring(Live[_Scores]):
    def _progress(self) -> tuple[Any, ...]:
        with self._lock:
            return self._core.progress()

    @property
    def offers(self) -> int:
        """The offers so far."""
        return int(self._progress()[0])

    @property
    def earned(self) -> float:
        """The total value, weight or payment so far."""
        return float(self._progress()[-1])


class Taking(_Scoring[_Scores]):
    """Takes each offer or passes it over."""

    def __repr__(self) -> str:
        offers, taken, earned = self._progress()
        return f"Session({offers} offers, took {taken}, earned {earned:.6g})"

    @property
    def taken(self) -> int:
        """How many of the offers it took."""
        return int(self._progress()[1])


class Allocating(_Scoring[_Allocates]):
    """Gives each arrival to a resource or an advertiser, of which only so much is left."""

    def __repr__(self) -> str:
        offers, earned = self._progress()
        return f"Session({len(self._labels)} {self._noun}s, {offers} offers, earned {earned:.6g})"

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
