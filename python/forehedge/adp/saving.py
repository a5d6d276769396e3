"""Policies as npz files: a JSON heading, and the arrays that were learned."""

from __future__ import annotations

import json
import os
from dataclasses import fields
from typing import Any

import numpy as np

from forehedge.adp import stepsizes
from forehedge.adp.processes.tables import Lookup, PreDecision
from forehedge.adp.resources.approximations import Linear, PiecewiseLinear
from forehedge.adp.resources.cuts import Cuts
from forehedge.adp.rules import Model, checked_model
from forehedge.adp.trained import Approximation, Settings, TrainedPolicy, rebuilt
from forehedge.archives import Format
from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.labels import as_label, plain_label

_FORMAT = Format("policy", 1, plain_label)
_KINDS = {kind.__name__: kind for kind in (Cuts, Linear, Lookup, PiecewiseLinear, PreDecision)}


def save(policy: TrainedPolicy, path: str | os.PathLike[str]) -> None:
    settings, arrays = policy.settings, policy.arrays()
    heading = {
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
    numbers = {name: it for name, it in arrays.items() if it.dtype != object}
    try:
        _FORMAT.write(path, heading, numbers)
    except TypeError as cause:
        raise InputError(
            f"only states that are text, numbers or tuples of those can be saved: {cause}"
        ) from cause


def load(path: str | os.PathLike[str], model: Model, *, values: Approximation | None = None) -> Any:
    """The policy that `save` wrote, for `model`.

    A file holds no code, so if the policy's `values` had functions or groups, pass them again.
    """
    name, model = file_path(path), checked_model(model)
    with _FORMAT.read(name) as (heading, arrays):
        if heading["shape"] != model.shape():
            raise InputError(
                f"{name} is for another model: the periods, resources, lead times and backlogs "
                "must be the same, in the same order"
            )
        settings = _settings(name, heading, values)
        for key, labels in heading["labels"].items():
            arrays[key] = np.fromiter(map(as_label, labels), object, len(labels))
    try:
        return rebuilt(model.copy(), settings, arrays)
    except (InputError, KeyError) as cause:
        raise InputError(f"{name} does not fit this model and these values: {cause}") from cause


def _settings(name: str, heading: dict[str, Any], values: Approximation | None) -> Settings:
    kind, rule = heading["values"], heading["stepsize"]
    if values is None and heading["options"] is not None and kind in _KINDS:
        values = _KINDS[kind](**heading["options"])
    if values is None or type(values).__name__ != kind:
        raise InputError(f"{name} needs the values that it was trained with: values={kind}(…)")
    stepsize = None if rule is None else vars(stepsizes)[rule[0]](rule[1])
    rest = (heading[field] for field in ("explore", "double_pass", "seed", "solver"))
    return Settings(values, stepsize, *rest)


def _options(values: Any) -> dict[str, Any] | None:
    """The arguments of `values`, if JSON can hold them."""
    options = {field.name: getattr(values, field.name) for field in fields(values)}
    try:
        return dict(json.loads(json.dumps(options, default=plain_label)))
    except TypeError:
        return None
