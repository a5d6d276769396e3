"""Models as TOML files. The keys are the arguments of `ResourceModel` and of its methods."""

from __future__ import annotations

import difflib
import functools
import inspect
import operator
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from forehedge.adp.applications.blood import blood
from forehedge.adp.applications.fleet import fleet
from forehedge.adp.randomness.distributions import (
    Binomial,
    Discrete,
    Markov,
    Normal,
    Poisson,
    Uniform,
)
from forehedge.adp.randomness.quantities import Quantity, as_quantity
from forehedge.adp.randomness.sources import History
from forehedge.adp.resources.model import ResourceModel
from forehedge.adp.resources.names import Decision
from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.labels import Labels, as_label

MAX_BYTES = 1 << 28

_DECISIONS = "serve", "hold", "move", "buy", "discard"
_SECTIONS = "resource", "demand", *_DECISIONS, "change", "limit"
_LABELS = {"name", "resource", "demand", "becomes"}
_AMOUNTS = {"supply", "capacity", "amount", "penalty", "reward", "cost", "most", "least"}

_PATHS = {"history", "stock", "lanes", "trucks", "table"}
_READY: dict[str, Callable[..., ResourceModel]] = {"blood": blood, "fleet": fleet}
_FAMILIES = {"poisson": Poisson, "binomial": Binomial, "normal": Normal, "uniform": Uniform}


def read_model(path: str | os.PathLike[str]) -> ResourceModel:
    """The model that a TOML file describes. `forehedge train --template` prints a starter."""
    path = Path(file_path(path))
    with _at(str(path)):
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise InputError(f"a model file may have at most {MAX_BYTES >> 20} MB")
            return _Reader(path.parent).model(tomllib.loads(content.decode("utf-8-sig")))
        except OSError as cause:
            raise InputError(f"cannot read it: {cause.strerror}") from cause
        except UnicodeDecodeError as cause:
            raise InputError("a TOML file must be saved as UTF-8") from cause
        except (tomllib.TOMLDecodeError, RecursionError) as cause:
            raise InputError(f"this is not valid TOML: {cause}") from cause


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as cause:
        raise type(cause)(f"{place}: {cause}") from None


class _Reader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._history: History | None = None
        self._parameters: dict[str, Quantity] = {}
        self._named: dict[str, list[Decision]] = {}

    def model(self, file: dict[str, Any]) -> ResourceModel:
        for kind in _READY.keys() & file.keys():
            if len(file) > 1:
                raise InputError(f"[{kind}] is a whole model, so the file can hold nothing else")
            with _at(f"[{kind}]"):
                return cast(ResourceModel, _call(_READY[kind], self._with_paths(file[kind])))
        parts = {key: file.pop(key, {}) for key in (*_SECTIONS, "history", "parameters")}
        model: ResourceModel = _call(ResourceModel, file, list(parts))
        if parts["history"]:
            with _at("[history]"):
                self._history = _call(History, self._with_paths(parts["history"]))
        for name, value in _table(parts["parameters"]).items():
            with _at(f"parameter {name!r}"):
                self._parameters[name] = model.parameter(name, self._amount(value))
        for section in _SECTIONS:
            entries = parts[section]
            for number, entry in enumerate([entries] if type(entries) is not list else entries, 1):
                if entry != {}:
                    with _at(f"[[{section}]] number {number}"):
                        self._add(model, section, _table(entry))
        return model.copy()

    def _add(self, model: ResourceModel, section: str, entry: Mapping[str, Any]) -> None:
        arguments = {key: self._argument(key, value) for key, value in entry.items()}
        # TOML has no None: a demand is met from outside, or a unit vanishes, by saying nothing.
        if section in ("serve", "change"):
            arguments.setdefault("resource" if section == "serve" else "becomes", None)
        made = _call(getattr(model, section), arguments)
        if section in _DECISIONS and made.name:
            self._named.setdefault(made.name, []).append(made)

    def _argument(self, key: str, value: Any) -> Any:
        if key in _LABELS:
            return as_label(value)
        if key in _AMOUNTS:
            with _at(key):
                return self._amount(value)
        if key == "arriving":
            return {int(at) if at.isdecimal() else at: units for at, units in _table(value).items()}
        if key == "weights":
            Labels(list(self._named), "decision named").positions(_table(value))
            return {each: weight for name, weight in value.items() for each in self._named[name]}
        return value

    def _amount(self, value: Any) -> Any:
        if isinstance(value, str):
            Labels(list(self._parameters), "parameter").position(value)
            return self._parameters[value]
        if not isinstance(value, dict):
            return value
        if "values" in value:
            return _call(Markov if "transitions" in value else Discrete, value)
        kinds = Labels([*_FAMILIES, "history", "sum", "product", "values"], "kind of quantity")
        kinds.positions(value)
        if len(value) != 1:
            raise InputError(f"a quantity has one of the keys {', '.join(map(str, kinds.names))}")
        ((kind, setting),) = value.items()
        if kind == "history":
            if self._history is None:
                raise InputError('name the history\'s file first: [history] table = "past.csv"')
            return self._history[str(setting)]
        if kind == "poisson":
            return Poisson(self._amount(setting))
        if not isinstance(setting, list) or len(setting) < 2 or (kind in _FAMILIES and setting[2:]):
            raise InputError(f"{kind} takes a list of two{' or more' * (kind not in _FAMILIES)}")
        parts = [as_quantity(kind, self._amount(each)) for each in setting]
        if kind in _FAMILIES:
            return _FAMILIES[kind](*parts)
        return functools.reduce(operator.add if kind == "sum" else operator.mul, parts)

    def _with_paths(self, entry: Any) -> dict[str, Any]:
        """Files are found from the model file's own folder."""
        return {
            key: self._folder / value if key in _PATHS and isinstance(value, str) else value
            for key, value in _table(entry).items()
        }


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"expected a table of key = value, not {value!r:.40}")
    return value


def _call(function: Any, arguments: Mapping[str, Any], others: Sequence[str] = ()) -> Any:
    known = inspect.signature(function).parameters
    for key in arguments:
        if key not in known:
            nearest = difflib.get_close_matches(key.lower(), [*known, *others], n=1)
            hint = f"did you mean {nearest[0]!r}?" if nearest else f"use {', '.join(known)}"
            raise InputError(f"there is no key {key!r}; {hint}")
    for key, parameter in known.items():
        if parameter.default is parameter.empty and key not in arguments:
            raise InputError(f"the key {key!r} is missing")
    return function(**arguments)
