"""What all online problems share in how they meet policies."""

import math
from typing import Any, TypeGuard, TypeVar

from forehedge._core.online import share_of
from forehedge.arguments import MAX_SIDE, one_of, real_number, whole_number
from forehedge.errors import InputError
from forehedge.labels import Labels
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


def check_setting(setting: object, kind: type) -> None:
    if not isinstance(setting, kind):
        problem = kind.__module__.split(".")[2]
        raise InputError(f"this rule needs a {problem}.Setting, not {setting!r:.40}")


def answerable(labels: Labels) -> Labels:
    """The names that a policy answers with. None cannot be one, since it means no choice."""
    if labels.are_named and None in labels:
        raise InputError(f"no {labels.noun} can be named None, which stands for none of them")
    return labels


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


def checked_warmup(warmup: float | None, prices: object) -> float | None:
    """The arrivals that a `Prices` rule learns from: their number, or a share below 1."""
    if warmup is None:
        return None
    if prices is not None:
        raise InputError("give Prices either prices or a warmup to learn them from, not both")
    if 0 < real_number("warmup", warmup, 0, MAX_SIDE) < 1:
        return float(warmup)
    return whole_number("a warmup that is not a share below 1", warmup, 0, MAX_SIDE)


def warmup_length(warmup: float, arrivals: int | None) -> int:
    if not 0 < warmup < 1:
        return int(warmup)
    if arrivals is None:
        raise InputError("a warmup that is a share of the arrivals needs Setting(arrivals=...)")
    return share_of(warmup, arrivals)


NEEDS_RANDOM_ORDER = "the proof needs arrivals in random order"


def relative_error(error: float, optimum: float | None) -> float:
    """`error` as a share of the optimum, for a guarantee that depends on that."""
    if optimum is None:
        raise InputError("this rule's guarantee at an error also needs the optimum")
    optimum = real_number("optimum", optimum, 0)
    return error / optimum if optimum else math.inf
