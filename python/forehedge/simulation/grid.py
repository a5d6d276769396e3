"""Grids of parameters, and functions that take some of them."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from forehedge.arguments import is_iterable
from forehedge.errors import InputError, LimitError

MAX_POINTS = 10_000

Point = dict[str, Any]


def points_of(over: Mapping[str, Iterable[Any]]) -> list[Point]:
    """Every combination of the values, with the last parameter changing fastest."""
    if not isinstance(over, Mapping) or not over:
        raise InputError('over must give each parameter its values, as in {"trust": [0, 0.5, 1]}')
    axes = []
    for name, values in over.items():
        is_list = is_iterable(values) and not isinstance(values, str)
        listed = list(itertools.islice(values, MAX_POINTS + 1)) if is_list else []
        if not listed:
            raise InputError(f"over[{name!r}] must be a list of one or more values")
        axes.append(
            [
                value.item() if hasattr(value, "ndim") and value.ndim == 0 else value
                for value in listed
            ]
        )
    if math.prod(map(len, axes)) > MAX_POINTS:
        raise LimitError(f"over has more than {MAX_POINTS:,} combinations; use fewer values")
    return [dict(zip(over, values, strict=True)) for values in itertools.product(*axes)]


def taken_by(function: Callable[..., Any], names: Iterable[str]) -> list[str]:
    """Those of `names` that `function` takes as keywords."""
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return [name for name in names if takes_all or name in parameters]


def value_text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def point_text(point: Point) -> str:
    return ", ".join(f"{name}={value_text(value)}" for name, value in point.items())
