"""Reaching the optional packages."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from forehedge.arguments import one_of
from forehedge.errors import InputError, MissingExtraError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def optional(module: str, purpose: str) -> Any:
    """Import `module`, or say what it is needed for and how to install it."""
    try:
        return import_module(module)
    except ImportError as cause:
        package = module.partition(".")[0]
        raise MissingExtraError(f"{purpose} needs {package}: pip install {package}") from cause


def data_frame(columns: dict[str, Any], library: str) -> Any:
    """`columns` as a data frame of pandas or polars."""
    library = one_of("library", library, ("pandas", "polars"))
    return optional(library, "to_frame()").DataFrame(columns)


def given_or_new_axes(ax: object, size: tuple[float, float]) -> Axes:
    """`ax`, or if that is None, the axes of a new figure of this many inches."""
    pyplot = optional("matplotlib.pyplot", "plotting")
    if ax is None:
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, pyplot.Axes):
        raise InputError(f"ax must be the axes of a matplotlib figure, not {ax!r:.40}")
    return cast("Axes", ax)
