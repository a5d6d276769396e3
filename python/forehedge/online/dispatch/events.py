"""What a policy is offered, and what it answers."""

from collections.abc import Hashable
from typing import Any, NamedTuple

Place = tuple[float, float]
"""(x, y), or (latitude, longitude) in a geographic setting."""


class Request(NamedTuple):
    """Someone who wants a worker. What is left as None comes from the setting."""

    name: Hashable
    time: Any
    place: Place
    patience: Any = None
    reach: float | None = None
    value: float = 1.0
    destination: Place | None = None
    """Where the job ends. By default, where it began."""
    trip_time: Any = None
    """From the place to the destination. By default, their distance over the speed."""


class Worker(NamedTuple):
    """A worker who is free: for the first time, after a trip, or at a new place."""

    name: Hashable
    time: Any
    place: Place
    patience: Any = None
    """How long the worker waits; if workers return, what is left of the shift."""
    reach: float | None = None
    value: float = 1.0
    """Multiplies the value of each request that this worker serves."""


class Tick(NamedTuple):
    """The clock has reached this time, and all that arrives until then has been offered."""

    time: Any


class Match(NamedTuple):
    request: Hashable
    worker: Hashable
    time: Any
    distance: float
    """What the worker drives empty."""
    revenue: float
    wait: float
    """From the request's arrival to the match, or to the pickup if workers have a speed."""
    free_at: Any
    """When the job should end, or None if workers leave."""
