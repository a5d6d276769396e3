"""Decide now, on a forecast that may be wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from forehedge._core import __version__
from forehedge.errors import Error, InputError, LimitError

if TYPE_CHECKING:
    from forehedge import adp, assignment, forecast, inference, online, reference, warmstart
    from forehedge.assignment import assign
    from forehedge.checks import check
    from forehedge.inference import read_network
    from forehedge.simulation import Family, Report, Score, simulate, sweep, tune

__all__ = [
    "Error",
    "Family",
    "InputError",
    "LimitError",
    "Report",
    "Score",
    "__version__",
    "adp",
    "assign",
    "assignment",
    "check",
    "forecast",
    "inference",
    "online",
    "read_network",
    "reference",
    "simulate",
    "sweep",
    "tune",
    "warmstart",
]

# Areas load on first use, so that a program pays only for the ones it calls.
_AREA_OF_NAME = {
    "Family": "simulation",
    "Report": "simulation",
    "Score": "simulation",
    "assign": "assignment",
    "read_network": "inference",
    "check": "checks",
    "simulate": "simulation",
    "sweep": "simulation",
    "tune": "simulation",
}


def __getattr__(name: str) -> Any:
    if name in _AREA_OF_NAME:
        globals()[name] = getattr(import_module(f"forehedge.{_AREA_OF_NAME[name]}"), name)
        return globals()[name]
    if name in __all__:
        return import_module(f"forehedge.{name}")
    raise AttributeError(f"module 'forehedge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
