"""Playing a policy that is written in Python."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from forehedge.errors import InputError
from forehedge.protocol import Policy


class Played(NamedTuple):
    steps: list[tuple[Any, ...]]
    value: float
    measure: float = 0.0


class Referee:
    """Starts a policy, passes it observations, and blames it by name for a wrong action."""

    def __init__(self, policy: Policy, setting: object, seed: int) -> None:
        self._name = type(policy).__name__
        self.session = session = policy.start(setting, seed)
        if not callable(getattr(session, "offer", None)):
            raise InputError(f"{self._name}.start must return an object with an offer method")
        self.offer: Callable[..., Any] = session.offer

    def refuse(self, action: object, reason: str) -> NoReturn:
        raise InputError(f"{self._name} answered {action!r:.40}: {reason}")

    def asks(self, question: str, *observation: object) -> bool:
        action = self.offer(*observation)
        if not isinstance(action, bool | np.bool_):
            self.refuse(action, f"answer {question}")
        return bool(action)
