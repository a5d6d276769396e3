"""What users call the parts of a state, and the decisions."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class InTransit:
    """Units that will be on hand as `resource` in this many periods."""

    resource: Hashable
    periods: int

    def __str__(self) -> str:
        return f"{spelled(self.resource)} in {self.periods}"


@dataclass(frozen=True)
class Backlog:
    """Demand that is left waiting."""

    demand: Hashable

    def __str__(self) -> str:
        return f"{spelled(self.demand)} waiting"


class Decision(NamedTuple):
    """One thing that can be done with units. The methods of `ResourceModel` return these."""

    kind: str
    resource: Hashable
    demand: Hashable = None
    becomes: Hashable = None
    name: str | None = None

    def __str__(self) -> str:
        words = [self.kind]
        if self.demand is not None:
            words += [spelled(self.demand)] + ["with"] * (self.resource is not None)
        if self.resource is not None:
            words.append(spelled(self.resource))
        if self.kind == "move":
            words += ["to", spelled(self.becomes)]
        return " ".join(words) + (f" ({self.name})" if self.name else "")


@dataclass(frozen=True)
class State:
    """What a policy sees before it decides.

    Attributes
    ----------
    stock
        Units by resource, this period's supply included, and by `InTransit`. Absent means none.
    demand
        Units by demand, its backlog included.
    """

    period: int
    stock: Mapping[Hashable, float]
    demand: Mapping[Hashable, float]
    parameters: Mapping[str, float]


def spelled(label: Hashable) -> str:
    """A label for people: the parts of a tuple are joined by slashes."""
    return "/".join(map(spelled, label)) if type(label) is tuple else str(label)
