"""A fixed trace, and traces that are drawn afresh in every trial."""

from __future__ import annotations

import json
import math
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge._core.online import Game, least_misses, number_pages
from forehedge.arguments import MAX_SIDE, float_vector, real_number, whole_number
from forehedge.errors import InputError, LimitError
from forehedge.online.caching.rules import Rule
from forehedge.online.caching.session import FAR_FUTURE, Request, Setting, checked_page
from forehedge.online.native import Draw, Native, indices
from forehedge.online.referee import Played, Referee
from forehedge.protocol import Guarantee, Policy, Trials

MAX_NOISE = 1000


class Trace(Native):
    _rule_kind, _maximize, _columns = Rule, False, ("page", "missed", "evicted")
    setting: Setting
    _pages: Sequence[Any] | NDArray[np.int64]

    @property
    def _description(self) -> str:
        pages = f"{'up to ' * isinstance(self._pages, range)}{len(self._pages):,} pages"
        return f"requests for {pages}, in a cache of {self.setting.size:,}"

    def _set_prediction(self, prediction: Any, noise: float | None, length: int) -> None:
        self.noise = None if noise is None else real_number("noise", noise, 0, MAX_NOISE)
        self._given, self._predictor = None, None
        if isinstance(prediction, str):
            if prediction not in ("popu", "pleco", "exact"):
                raise InputError(
                    f"prediction must be 'popu', 'pleco', 'exact' or a list, not {prediction!r}"
                )
            self._predictor = None if prediction == "exact" else json.dumps({prediction: []})
        elif prediction is not None:
            self._given = np.minimum(float_vector("prediction", prediction), FAR_FUTURE)
            if len(self._given) != length:
                raise InputError(f"prediction has {len(self._given)} entries for {length} requests")
            if not (self._given >= 0).all():
                at = int(np.argmin(self._given >= 0))
                raise InputError(
                    f"prediction[{at}] is {self._given[at]:g}; it must be a time, or inf for never"
                )
        self._has_prediction = prediction is not None or noise is not None
        self._is_oracle = self._has_prediction and self._given is None and not self._predictor

    def _with(
        self, requests: NDArray[np.uint32], popularity: tuple[list[float], int] | None
    ) -> Game:
        predicted = self._given, self._predictor, self._is_oracle
        return Game.caching(
            requests, popularity, len(self._pages), self.setting.size, predicted, self.noise
        )

    def _guarantee(self, rule: Rule) -> Guarantee | None:
        return rule.guarantee(self.setting)

    def _requested(self, draw: Draw) -> list[Hashable]:
        pages = self._pages.tolist() if isinstance(self._pages, np.ndarray) else self._pages
        return [pages[number] for number in indices(draw, "requests")]

    def _instance(self, draw: Draw) -> Problem:
        prediction = draw["prediction"] if self._has_prediction else None
        return Problem(self._requested(draw), self.setting.size, prediction)

    def _play(self, policy: Policy, draw: Draw, seed: int) -> Played:
        referee, pages = Referee(policy, self.setting, seed), self._requested(draw)
        predictions = draw["prediction"].tolist() or [None] * len(pages)
        if isinstance(policy, Rule) and policy.sees_the_future:
            predictions = (draw["next"] + 1).tolist()
        cache: set[Hashable] = set()
        steps: list[tuple[Any, ...]] = []
        for page, prediction in zip(pages, predictions, strict=True):
            evicted, missed = referee.offer(Request(page, prediction)), page not in cache
            if not missed or len(cache) < self.setting.size:
                if evicted is not None:
                    referee.refuse(evicted, "answer None unless a page is missed in a full cache")
            elif not isinstance(evicted, Hashable) or evicted not in cache:
                referee.refuse(evicted, "the cache is full, so answer one of its pages")
            cache.discard(evicted)
            cache.add(page)
            steps.append((page, missed, evicted))
        return Played(steps, float(sum(missed for _, missed, _ in steps)))


class Problem(Trace):
    """A fixed trace, served from an empty cache. First loads count as misses.

    Parameters
    ----------
    requests
        The page of each request: numbers, text or any other names.
    size
        The number of pages that fit.
    prediction
        For each request, the predicted time of its page's next, with `inf` for never. Or "popu" or
        "pleco", which predict from the requests so far, or "exact".
    noise
        Adds e^(noise · z) to each prediction in each trial, for a standard normal z. With no
        prediction it disturbs the exact one.
    """

    def __init__(
        self, requests: Any, size: int, prediction: Any = None, *, noise: float | None = None
    ) -> None:
        self.setting = Setting(size)
        self._requests, self._pages = _numbered(requests)
        # Rust reads it in place.
        self._requests.flags.writeable = False
        self._set_prediction(prediction, noise, len(self._requests))
        self._is_fixed = not self.noise

    def __repr__(self) -> str:
        return f"{len(self._requests):,} {self._description}"

    def optimum(self) -> int:
        """The fewest misses that any rule could have."""
        return least_misses(self._requests, len(self._pages), self.setting.size)

    def _build(self, hindsight: bool) -> Game:
        return self._with(self._requests, None)

    @cached_property
    def _error_and_optimum(self) -> list[float]:
        optimum, error = self._run_rules([], Trials(0, range(1), threads=1))[:, 0].tolist()
        # The measure is cut off where its square would overflow, and a bound must not use that.
        return [error, optimum] if error < 1e100 else []

    def _guarantee(self, rule: Rule) -> Guarantee | None:
        is_known = self._is_fixed and self._has_prediction
        return rule.guarantee(self.setting, *(self._error_and_optimum if is_known else []))


class Zipf(Trace):
    """A family: each request draws one of `pages`, the ith with weight 1/i^`exponent`.

    `size`, `prediction` and `noise` are as in `Problem`.
    """

    def __init__(
        self,
        requests: int,
        pages: int,
        size: int,
        prediction: str | None = None,
        *,
        exponent: float = 1.0,
        noise: float | None = None,
    ) -> None:
        self.setting = Setting(size)
        self._length = whole_number("requests", requests, 1, MAX_SIDE)
        self._pages = range(whole_number("pages", pages, 1, 1 << 26))
        self.exponent = real_number("exponent", exponent, 0, 30)
        self._set_prediction(prediction, noise, self._length)

    def __repr__(self) -> str:
        return f"{self._length:,} random {self._description}"

    def _build(self, hindsight: bool) -> Game:
        weights = np.arange(1.0, len(self._pages) + 1) ** -self.exponent
        cumulative = (weights.cumsum() / math.fsum(weights)).tolist()
        return self._with(np.empty(0, np.uint32), (cumulative, self._length))


def _numbered(requests: Any) -> tuple[NDArray[np.uint32], Sequence[Any] | NDArray[np.int64]]:
    """Each request's page as a small number, and the name of each number."""
    requests = requests.to_numpy() if hasattr(requests, "to_numpy") else requests
    is_array = isinstance(requests, np.ndarray)
    if (
        isinstance(requests, Mapping)
        or not hasattr(requests, "__iter__")
        or (is_array and requests.ndim != 1)
    ):
        raise InputError("requests must be one list with the page of each request")
    if is_array and len(requests) > MAX_SIDE:
        raise LimitError(f"there are {len(requests):,} requests; the limit is 2^30")
    pages: Sequence[Any] | NDArray[np.int64]
    if is_array and requests.dtype.kind in "iu":
        ids = np.require(requests, np.int64, ["C", "A"])
        # As unsigned numbers, negative ids are huge. Small ids need no renumbering.
        if (span := int(ids.view(np.uint64).max(initial=0)) + 1) <= len(ids):
            return ids.astype(np.uint32), range(span)
        numbers, pages = number_pages(ids)
        pages = pages.view(np.uint64) if requests.dtype == np.uint64 else pages
    else:
        known: dict[Hashable, int] = {}
        listed = requests.tolist() if is_array else requests
        try:
            numbers = np.array([known.setdefault(page, len(known)) for page in listed], np.uint32)
        except TypeError as cause:
            raise InputError(f"a page must be a name such as text or a number: {cause}") from cause
        pages = list(map(checked_page, known))
    if not len(numbers):
        raise InputError("requests is empty; give at least one")
    return numbers, pages
