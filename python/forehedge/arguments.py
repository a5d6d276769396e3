"""Checks on plain arguments, with messages that name them."""

import math
import numbers
import os
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import InputError

if TYPE_CHECKING:
    from typing_extensions import TypeIs

MAX_SIDE = 1 << 30
"""The most rows or columns of any table."""


def whole_number(name: str, value: object, least: int = 0, most: int = 2**63 - 1) -> int:
    if type(value) is int and least <= value <= most:
        return value
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    if not isinstance(value, int | np.integer) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def real_number(
    name: str, value: object, least: float = -math.inf, most: float = math.inf
) -> float:
    if type(value) is float and least <= value <= most and math.isfinite(value):
        return value
    # An integer beyond the range of floats would raise on conversion.
    fits = isinstance(value, numbers.Real) and not (isinstance(value, int) and abs(value) > 1e308)
    number = float(cast(float, value)) if fits else math.nan
    if math.isfinite(number) and least <= number <= most:
        return number
    bounds = f" from {least:g} to {most:g}" if math.isfinite(least) else ""
    raise InputError(f"{name} must be a finite number{bounds}, not {value!r}")


def limit_or_none(name: str, value: object) -> float:
    """A limit of at least 0. None, like infinity, is no limit."""
    is_unlimited = value is None or (isinstance(value, float | np.floating) and value == math.inf)
    return math.inf if is_unlimited else real_number(name, value, 0)


def flag(name: str, value: object) -> bool:
    """Text such as "false" would count as true, so only booleans, 0 and 1 pass."""
    if isinstance(value, int | np.integer | np.bool_) and value in (0, 1):
        return bool(value)
    raise InputError(f"{name} must be True or False, not {value!r:.40}")


def one_of(name: str, value: object, options: Collection[str]) -> str:
    if isinstance(value, str) and value in options:
        return value
    *others, last = map(repr, options)
    raise InputError(f"{name} must be {', '.join(others)} or {last}, not {value!r:.40}")


def mapping(name: str, value: object) -> Mapping[Any, Any]:
    """`value` if it is a dict or the like. None is an empty one."""
    if not isinstance(value, Mapping | None):
        raise InputError(f"{name} must be a dict, not {value!r:.40}")
    return {} if value is None else value


def is_iterable(value: object) -> "TypeIs[Iterable[Any]]":
    """An array with no axes claims to be, and is not."""
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0


def file_path(path: object) -> str:
    """`open` would take a number as a file descriptor, and close it."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise InputError(f"expected the path of a file, not {path!r:.40}")
    return os.fsdecode(path)


def seed_or_fresh(seed: object) -> int:
    """The given seed, or a new one that is short enough to copy by hand."""
    return (
        int.from_bytes(os.urandom(4)) if seed is None else whole_number("seed", seed, 0, 2**64 - 1)
    )


def number_array(name: str, values: object) -> NDArray[Any]:
    """`values` as an array of booleans, integers or floats, without a copy where it is one."""
    try:
        array = np.asarray(values)
    except ValueError as cause:
        raise InputError(f"{name} has rows of different lengths{_ragged_row(values)}") from cause
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "O":
        for place, value in np.ndenumerate(array):
            if not isinstance(value, numbers.Number) or isinstance(value, complex):
                where = f"{name}{list(place)}" if place else name
                raise InputError(f"{where} is {value!r:.40}, not a number")
        try:
            whole = all(isinstance(value, numbers.Integral) for value in array.flat)
            return array.astype(np.int64 if whole else np.float64)
        except OverflowError as cause:
            raise InputError(f"{name} holds an integer that does not fit in 64 bits") from cause
    raise InputError(f"{name} must hold real numbers, not {array.dtype.name}")


def float_vector(name: str, values: object) -> NDArray[np.float64]:
    array = number_array(name, values)
    if array.ndim != 1:
        raise InputError(f"{name} must be a list of numbers, not of shape {array.shape}")
    return np.require(array, np.float64, ["C", "A"])


def _ragged_row(rows: Any) -> str:
    lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    odd = next((row for row, length in enumerate(lengths) if length != lengths[0]), None)
    return (
        "" if odd is None else f": row {odd} has {lengths[odd]} entries and row 0 has {lengths[0]}"
    )
