"""Policies as npz files: a JSON heading, and the arrays that were learned."""

from __future__ import annotations

import io
import json
import os
import zipfile
import zlib
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.adp import stepsizes
from forehedge.adp.processes.tables import Lookup, PreDecision
from forehedge.adp.resources.approximations import Linear, PiecewiseLinear
from forehedge.adp.resources.cuts import Cuts
from forehedge.adp.rules import Model, checked_model
from forehedge.adp.trained import Approximation, Settings, TrainedPolicy, rebuilt
from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.files import write_atomically
from forehedge.labels import as_label, plain_label

_FORMAT, _VERSION = "forehedge policy", 1
_KINDS = {kind.__name__: kind for kind in (Cuts, Linear, Lookup, PiecewiseLinear, PreDecision)}


def save(policy: TrainedPolicy, path: str | os.PathLike[str]) -> None:
    settings, arrays = policy.settings, policy.arrays()
    heading = {
        "format": _FORMAT,
        "version": _VERSION,
        "shape": policy.model.shape(),
        "values": type(settings.values).__name__,
        "options": _options(settings.values),
        "stepsize": settings.stepsize and settings.stepsize.rule,
        "explore": settings.explore,
        "double_pass": settings.double_pass,
        "seed": settings.seed,
        "solver": None if settings.solver is None else "highs",
        "labels": {name: it.tolist() for name, it in arrays.items() if it.dtype == object},
    }
    try:
        text = json.dumps(heading, default=plain_label)
    except TypeError as cause:
        raise InputError(
            f"only states that are text, numbers or tuples of those can be saved: {cause}"
        ) from cause
    numbers: dict[str, Any] = {name: it for name, it in arrays.items() if it.dtype != object}
    content = io.BytesIO()
    np.savez_compressed(content, heading=np.frombuffer(text.encode(), np.uint8), **numbers)
    write_atomically(path, content.getvalue())


def load(path: str | os.PathLike[str], model: Model, *, values: Approximation | None = None) -> Any:
    """The policy that `save` wrote, for `model`.

    A file holds no code, so if the policy's `values` had functions or groups, pass them again.
    """
    name, model = file_path(path), checked_model(model)
    heading, arrays = _read(name)
    if heading["shape"] != model.shape():
        raise InputError(
            f"{name} is for another model: the periods, resources, lead times and backlogs must be "
            "the same, in the same order"
        )
    kind = heading["values"]
    if values is None and heading["options"] is not None and kind in _KINDS:
        values = _KINDS[kind](**heading["options"])
    if values is None or type(values).__name__ != kind:
        raise InputError(f"{name} needs the values that it was trained with: values={kind}(…)")
    rule = heading["stepsize"]
    stepsize = None if rule is None else getattr(stepsizes, rule[0])(rule[1])
    rest = [heading[field] for field in ("explore", "double_pass", "seed", "solver")]
    for key, labels in heading["labels"].items():
        arrays[key] = np.fromiter(map(as_label, labels), object, len(labels))
    try:
        return rebuilt(model.copy(), Settings(values, stepsize, *rest), arrays)
    except (InputError, KeyError) as cause:
        raise InputError(f"{name} does not fit this model and these values: {cause}") from cause


def _read(name: str) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    try:
        with open(name, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = dict(archive)
        heading = json.loads(arrays.pop("heading").tobytes())
    except OSError as cause:
        raise InputError(f"cannot read {name}: {cause.strerror}") from cause
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as cause:
        raise InputError(f"{name} is damaged, or not a saved policy") from cause
    if not isinstance(heading, dict) or heading.get("format") != _FORMAT:
        raise InputError(f"{name} is not a saved policy")
    if heading.get("version") != _VERSION:
        raise InputError(f"{name} was saved by a later release; upgrade forehedge to open it")
    return heading, arrays


def _options(values: Any) -> dict[str, Any] | None:
    """The arguments of `values`, if JSON can hold them."""
    options = {field.name: getattr(values, field.name) for field in fields(values)}
    try:
        return dict(json.loads(json.dumps(options, default=plain_label)))
    except TypeError:
        return None
