"""What all online problems share in how they meet policies."""

import math
from collections.abc import Callable
from typing import Any, TypeGuard, TypeVar

from forehedge.arguments import one_of, real_number
from forehedge.errors import InputError
from forehedge.protocol import Policy, Session


class BuiltinRule:
    """A policy whose decisions are made in Rust."""

    def start(self, setting: Any, seed: int | None = None) -> Session:
        raise NotImplementedError


_Rule = TypeVar("_Rule", bound=BuiltinRule)


def runs_in_rust(policy: Policy, kind: type[_Rule]) -> TypeGuard[_Rule]:
    """Whether `policy` is a rule of this kind, and not a subclass that starts its own sessions."""
    if isinstance(policy, BuiltinRule) and not isinstance(policy, kind):
        raise InputError(f"{policy!r} is a rule for another problem")
    return isinstance(policy, kind) and type(policy).start is kind.start


class Player:
    """Lets the Rust trial loop play a policy written in Python."""

    def __init__(
        self,
        policy: Policy,
        make_setting: Callable[[Any], object],
        read_action: Callable[[Any], object],
    ) -> None:
        self._policy = policy
        self._make_setting = make_setting
        self._read_action = read_action

    def start(self, prediction: object, seed: int) -> None:
        self._session = self._policy.start(self._make_setting(prediction), seed)
        if not callable(getattr(self._session, "offer", None)):
            raise InputError(
                f"{type(self._policy).__name__}.start must return an object with an offer method"
            )

    def offer(self, observation: object) -> object:
        action = self._session.offer(observation)
        try:
            return self._read_action(action)
        except InputError as cause:
            raise InputError(
                f"{type(self._policy).__name__} answered {action!r:.40}: {cause}"
            ) from None


def is_shuffled(order: object) -> bool:
    return one_of("order", order, ("random", "given")) == "random"


def phase_shares(
    defaults: tuple[float, float], observe: float | None, switch: float | None
) -> tuple[float, float]:
    """The shares at which a three-phase rule's first two phases end: as given, or by default."""
    first = defaults[0] if observe is None else real_number("observe", observe, 0, 1)
    second = defaults[1] if switch is None else real_number("switch", switch, 0, 1)
    if first > second:
        raise InputError(f"observe ({first:g}) must not exceed switch ({second:g})")
    return first, second


NEEDS_RANDOM_ORDER = "the proof needs arrivals in random order"


def relative_error(error: float, optimum: float | None) -> float:
    """`error` as a share of the optimum, for a guarantee that depends on that."""
    if optimum is None:
        raise InputError("this rule's guarantee at an error also needs the optimum")
    optimum = real_number("optimum", optimum, 0)
    return error / optimum if optimum else math.inf
