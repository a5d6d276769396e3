"""Every match of one run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from forehedge.online.amounts import Floats
from forehedge.online.dispatch.arrivals import Arrivals
from forehedge.online.dispatch.events import Match
from forehedge.online.dispatch.plots import plot_timeline
from forehedge.online.dispatch.setting import Setting
from forehedge.protocol import Replay


@dataclass(frozen=True, repr=False)
class Timeline(Replay):
    """`steps` has a `Match` for each pair, in the order in which they were made."""

    _setting: Setting
    _arrivals: Floats
    """When each request came."""
    _matches: Floats

    @classmethod
    def of(
        cls, setting: Setting, requests: Arrivals, workers: Arrivals, matches: Floats, value: float
    ) -> Self:
        request, worker, time, *amounts, free_at = matches.T
        columns = (
            requests.names_of(request),
            workers.names_of(worker),
            moments(setting, time).tolist(),
            *(amount.tolist() for amount in amounts),
            [None] * len(time) if setting.speed is None else moments(setting, free_at).tolist(),
        )
        steps: list[tuple[Any, ...]] = list(map(Match._make, zip(*columns, strict=True)))
        return cls(Match._fields, steps, value, setting, requests.fields.time, matches)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Timeline) and self.steps == other.steps

    def plot(self, axes: Any = None) -> Any:
        """Draw the requests, those served, the waits and the revenue over time, on three axes."""
        request, _, _, _, revenue, wait, _ = self._matches.T
        came = self._arrivals[request.astype(np.intp)]
        return plot_timeline(self._arrivals, came, wait, revenue, self._setting.timestamps, axes)


def moments(setting: Setting, times: Floats) -> Any:
    return np.rint(times * 1e6).astype("datetime64[us]") if setting.timestamps else times
