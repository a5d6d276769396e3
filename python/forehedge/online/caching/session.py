"""What is known before the first request, and a rule at work on a live stream."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from forehedge._core.online import CachingSession
from forehedge.arguments import MAX_SIDE, one_of, real_number, whole_number
from forehedge.errors import InputError
from forehedge.labels import as_label
from forehedge.online.live import Live

Predictor = Literal["popu", "pleco"]

FAR_FUTURE = 1e308
"""Stands for an infinite prediction."""


class Request(NamedTuple):
    """What a policy is offered: a page, and the predicted time of its next request, if any."""

    page: Hashable
    prediction: float | None = None


@dataclass(frozen=True)
class Setting:
    """The number of pages that fit, and the predictor for requests that come without a prediction.

    "popu" expects a page to keep its share of the requests. "pleco" weighs recent requests more.
    """

    size: int
    predictor: Predictor | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", whole_number("size", self.size, 1, MAX_SIDE))
        if self.predictor is not None:
            one_of("predictor", self.predictor, ("popu", "pleco"))


class Session(Live[CachingSession]):
    """Made by a rule's `start`. Its memory grows with the number of distinct pages."""

    _problem, _core_type = "caching", CachingSession

    def __init__(self, start: str, seed: int, needs_predictions: bool) -> None:
        super().__init__(CachingSession(start), seed)
        self._needs_predictions = needs_predictions
        self._pages: list[Hashable] = []
        self._numbers: dict[Hashable, int] = {}

    def __repr__(self) -> str:
        return f"Session({self.offers} requests, {self.misses} misses)"

    def offer(self, page: Hashable, /, prediction: float | None = None) -> Hashable | None:
        """This page is requested: the page to evict for it, or None if none has to go.

        `prediction` is the time of its next request, counted in requests from 1; `math.inf` is
        never. `page` may also be a `Request`.
        """
        if isinstance(page, Request):
            page, prediction = page
        if prediction is not None:
            prediction = (
                FAR_FUTURE if prediction == math.inf else real_number("prediction", prediction, 0)
            )
        elif self._needs_predictions:
            raise InputError(
                "this rule needs a prediction with each request, or a predictor in its setting"
            )
        with self._lock:
            try:
                number = self._numbers[page]
            except (KeyError, TypeError):
                number = self._numbers[checked_page(page)] = len(self._pages)
                self._pages.append(page)
            evicted = self._core.offer(number, prediction)
            return None if evicted is None else self._pages[evicted]

    @property
    def pages(self) -> set[Hashable]:
        """What the cache holds."""
        with self._lock:
            return {self._pages[number] for number in self._core.pages()}

    @property
    def offers(self) -> int:
        return self._core.progress()[0]

    @property
    def misses(self) -> int:
        return self._core.progress()[1]

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "pages": list(self._pages),
            "needs_predictions": self._needs_predictions,
        }

    def _resume(self, state: dict[str, Any]) -> None:
        super()._resume(state)
        self._needs_predictions = state["needs_predictions"]
        self._pages = list(map(as_label, state["pages"]))
        self._numbers = {page: number for number, page in enumerate(self._pages)}


def checked_page(page: Any) -> Hashable:
    try:
        hash(page)
        is_missing = page is None or bool(page != page)
    except TypeError:
        is_missing = True
    if is_missing:
        raise InputError(f"a page must be a name such as text or a number, not {page!r:.40}")
    name: Hashable = page
    return name
