"""What a `ResourceModel` has been told, checked but not yet numbered."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from forehedge.adp.randomness.quantities import Quantity
from forehedge.adp.resources.names import Decision


class Resource(NamedTuple):
    stock: float
    supply: Quantity
    capacity: Quantity
    arriving: Mapping[int, float]
    tie_break: float


class Demand(NamedTuple):
    amount: Quantity
    unmet: str
    penalty: Quantity


class Effect(NamedTuple):
    """What a decision does. None as the source or target is the outside."""

    source: Hashable
    target: Hashable
    takes: int
    reward: Quantity
    most: Quantity
    rate: float = 1.0
    is_waste: bool = False


class Limit(NamedTuple):
    name: str
    weights: Mapping[Decision, float]
    least: Quantity
    most: Quantity


class Parts(NamedTuple):
    resources: Mapping[Hashable, Resource]
    demands: Mapping[Hashable, Demand]
    decisions: Mapping[Decision, Effect]
    changes: Sequence[tuple[Hashable, Hashable, float]]
    limits: Sequence[Limit]
