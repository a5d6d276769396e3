"""What is known before the first value, and a rule at work on a live stream."""

from dataclasses import dataclass

from forehedge._core.online import SecretarySession
from forehedge.arguments import MAX_SIDE, whole_number
from forehedge.online.amounts import amount
from forehedge.online.sessions import Taking


@dataclass(frozen=True)
class Setting:
    """How many values will come, a prediction of the greatest, and how many may be taken."""

    arrivals: int
    prediction: float | None = None
    picks: int = 1

    def __post_init__(self) -> None:
        for name in ("arrivals", "picks"):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), 1, MAX_SIDE))
        if self.prediction is not None:
            object.__setattr__(self, "prediction", amount("prediction", self.prediction))


class Session(Taking[SecretarySession]):
    """Made by a rule's `start`. It refuses offers beyond the setting's `arrivals`."""

    _problem, _core_type = "secretary", SecretarySession

    def offer(self, value: float, /, key: int | None = None) -> bool:
        """Take this value, or pass it over for good?

        Of equal values, the one with the greater `key` counts as greater. By default it is drawn.
        """
        key = None if key is None else whole_number("key", key)
        with self._lock:
            return self._core.offer(amount("the value", value), key)
