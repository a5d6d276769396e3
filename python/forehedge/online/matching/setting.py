"""What is known before the first arrival."""

import copy
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from forehedge.arguments import MAX_SIDE, whole_number
from forehedge.labels import Labels
from forehedge.online.matching.prediction import per_resource
from forehedge.online.policies import answerable


class Setting:
    """The resources, and whatever else a rule may know in advance.

    Parameters
    ----------
    resources
        Their names, or their number.
    capacities
        How many arrivals each can take: one number for all, a list, or a dict. The default is 1.
    arrivals
        How many will come, if that is known.
    prediction
        For each resource, the weight that it is expected to get in an optimal matching.
    """

    def __init__(
        self,
        resources: int | Iterable[Hashable],
        capacities: Any = None,
        arrivals: int | None = None,
        prediction: Any = None,
    ) -> None:
        self.labels = answerable(Labels(resources, "resource"))
        self.capacities = self.labels.capacities(capacities)
        self.capacities.flags.writeable = False
        self.arrivals = (
            None if arrivals is None else whole_number("arrivals", arrivals, 0, MAX_SIDE)
        )
        self.prediction = (
            None if prediction is None else per_resource("prediction", prediction, self.labels)
        )

    @property
    def resources(self) -> Sequence[Hashable]:
        """The names, in the order in which an array of weights lists them."""
        return self.labels.names

    def __repr__(self) -> str:
        return f"Setting({len(self.labels)} resources, arrivals={self.arrivals})"

    def with_prediction(self, prediction: NDArray[np.float64] | None) -> Self:
        changed = copy.copy(self)
        changed.prediction = prediction
        return changed
