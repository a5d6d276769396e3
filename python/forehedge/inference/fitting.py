"""Learning the tables of a Bayesian network from data, by counting or by EM."""

import math
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge._core import inference as core
from forehedge.arguments import is_iterable
from forehedge.errors import InputError, LimitError
from forehedge.inference import building
from forehedge.inference.encoding import MISSING, Missing, encode_frame, plain_name
from forehedge.inference.frames import Column, Frame
from forehedge.inference.names import Names
from forehedge.inference.resources import Resources
from forehedge.labels import Labels
from forehedge.progress import Progress

Tables = list[NDArray[np.float64]]


@dataclass(frozen=True)
class Settings:
    prior: float
    iterations: int
    tolerance: float
    seed: int
    resources: Resources


def fit(
    data: Any, edges: Any, states: building.States, missing: Missing, settings: Settings
) -> tuple[core.Network, Names]:
    frame, parents = Frame(data), _parents(edges)
    if not frame.rows:
        raise InputError("the data has no rows")
    names = _names(frame, parents, states)
    used = names.variables.names
    columns, cells = encode_frame(names, frame, missing)
    scopes = [[*parents.get(name, []), name] for name in used]
    shapes = [tuple(names.sizes[names.variable(name)] for name in scope) for scope in scopes]
    if sum(map(math.prod, shapes)) > core.MAX_ENTRIES:
        largest = max(zip(map(math.prod, shapes), map(str, used), strict=True))
        raise LimitError(
            f"the table of {largest[1]} would have {largest[0]:,} entries; give it fewer parents, "
            "or put numbers into a few bins first"
        )

    def network(tables: Tables) -> core.Network:
        return building.build(
            names, zip(scopes, tables, strict=True), bayesian=True, normalize=True
        )

    # EM cannot tell the states of a hidden variable apart unless they start out different.
    has_hidden = len(columns) < len(used) or bool(np.any(cells.min(axis=1) == MISSING))
    random = np.random.Generator(np.random.PCG64(settings.seed))
    fitted = network([0.5 + has_hidden * random.random(shape) for shape in shapes])
    is_complete = not has_hidden and bool(cells.max() < MISSING)
    ends = np.cumsum([math.prod(shape) for shape in shapes])[:-1]
    before = None
    with Progress("Fitting", None) as progress:
        for step in range(settings.iterations):
            counts, log_evidence = fitted.answer_rows(None, columns, cells, settings.resources)
            tables = np.split(counts + settings.prior, ends)
            fitted = network(list(map(np.reshape, tables, shapes)))
            now = float(log_evidence.mean())
            if is_complete or (before is not None and abs(now - before) <= settings.tolerance):
                return fitted, names
            before = now
            progress.update(step)
    warnings.warn(f"EM had not settled after {settings.iterations} iterations", stacklevel=3)
    return fitted, names


def _names(frame: Frame, parents: Mapping[Hashable, Any], states: building.States) -> Names:
    """The variables, in the order of their columns. `frame` is left with those columns alone."""
    wanted = dict.fromkeys([*(parents or frame.names), *states])
    absent = {plain_name(name): name for name in wanted.keys() - set(frame.names)}
    frame.names = [it for it in frame.names if it in wanted or plain_name(it) in absent]
    column_of = {it if it in wanted else absent[plain_name(it)]: it for it in frame.names}
    for name in parents:
        if name not in column_of and name not in states:
            raise InputError(
                f"the edges name {name!r}, which is not a column; "
                f"if it is a hidden variable, give its states, as in states={{{name!r}: 2}}"
            )
    found = {
        name: states[name] if name in states else _states_in(frame.column(column), name)
        for name, column in column_of.items()
    }
    return building.names_of({**found, **states})


def _parents(edges: Any) -> dict[Hashable, list[Hashable]]:
    """The parents of each variable that the edges name."""
    if isinstance(edges, Mapping) or not is_iterable(edges):
        raise InputError("edges must be a list of (parent, child) pairs")
    parents: dict[Hashable, list[Hashable]] = {}
    for edge in edges:
        if not isinstance(edge, tuple | list | np.ndarray) or len(edge) != 2:
            raise InputError(f"an edge must be a (parent, child) pair, not {edge!r:.60}")
        parent, child = edge
        Labels([(parent, child)], "variable")
        parents.setdefault(parent, [])
        if parent not in parents.setdefault(child, []):
            parents[child].append(parent)
    return parents


def _states_in(column: Column, name: Hashable) -> list[Hashable]:
    if column.categories is not None:
        return column.categories
    stripped = (value.strip() if isinstance(value, str) else value for value in column.values)
    values = [value for value in dict.fromkeys(stripped) if value not in ("", "?")]
    spellings: dict[str, Hashable] = {}
    for value in values:
        if (other := spellings.setdefault(str(value).casefold(), value)) is not value:
            raise InputError(
                f"column {name!r} has both {other!r} and {value!r}; "
                f"say whether they are one state or two with states={{{name!r}: [...]}}"
            )
    if not values:
        raise InputError(f"column {name!r} is empty; give its states with states=")
    if all(isinstance(value, float) and value.is_integer() for value in values):
        # A gap turns a column of integers into floats.
        values = list(map(int, values))
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=str)
