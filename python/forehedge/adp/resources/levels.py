"""Sorting periods into classes by their parameters, so that each class has values of its own."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from forehedge.adp.randomness.distributions import Markov
from forehedge.adp.randomness.draws import Floats
from forehedge.adp.randomness.quantities import Formula, Parameter, Quantity
from forehedge.adp.randomness.series import Series
from forehedge.arguments import float_vector, is_iterable
from forehedge.errors import InputError
from forehedge.labels import Labels

By: TypeAlias = str | Sequence[str] | Mapping[str, Sequence[float]] | None

# Unless the user chooses. Each class learns only from the paths that pass through it.
_MOST_CLASSES = 16
_MOST_CHAINS = 4


@dataclass(frozen=True, eq=False)
class Index:
    """For each parameter that counts, the values at which its class changes."""

    edges: Mapping[str, Floats]

    @classmethod
    def of(cls, series: Series, by: By) -> Index:
        """With `by=None`, the parameters that follow Markov chains, in few classes."""
        parameters = series.parameters
        if by is None:
            return cls(_chain_edges(series))
        names = list(by) if is_iterable(by) and not isinstance(by, str) else [by]
        Labels(list(parameters), "parameter").positions(names)
        if isinstance(by, Mapping):
            return cls({name: np.unique(float_vector(f"by[{name!r}]", by[name])) for name in names})
        edges = {}
        for name in names:
            outcomes = parameters[name].outcomes()
            if outcomes is None:
                raise InputError(
                    f"{name!r} has too many values to list; say where its classes change, as in "
                    f"by={{{name!r}: [10, 20]}}"
                )
            edges[name] = _midpoints(outcomes)
        return cls(edges)

    def __len__(self) -> int:
        return math.prod(len(edges) + 1 for edges in self.edges.values())

    def levels(self, series: Series, rows: Floats) -> NDArray[np.uintp]:
        """The class of each row of `series`."""
        levels = np.zeros(rows.shape[:-1], np.intp)
        for name, edges in self.edges.items():
            if name not in series.parameter_slots:
                raise InputError(f"the values depend on {name!r}, which this model lacks")
            values = rows[..., series.parameter_slots[name]]
            if np.isnan(values).any():
                raise InputError(f"the values depend on {name!r}; give parameters={{{name!r}: …}}")
            levels = levels * (len(edges) + 1) + np.searchsorted(edges, values, side="right")
        return np.asarray(levels, np.uintp)


def _chain_edges(series: Series) -> dict[str, Floats]:
    """Neighbouring values share a class where there would otherwise be too many."""
    edges: dict[str, Floats] = {}
    for name, parameter in series.parameters.items():
        if _follows_chains(parameter.parts[0]) and len(edges) < _MOST_CHAINS:
            outcomes = parameter.outcomes()
            seen = series.sample[:, series.parameter_slots[name]] if outcomes is None else outcomes
            edges[name] = _midpoints(seen)
    counts = {name: min(len(its) + 1, _MOST_CLASSES) for name, its in edges.items()}
    while math.prod(counts.values()) > _MOST_CLASSES:
        counts[max(counts, key=counts.__getitem__)] -= 1
    return {
        name: its[np.arange(1, counts[name]) * (len(its) + 1) // counts[name] - 1]
        for name, its in edges.items()
    }


def _follows_chains(quantity: Quantity) -> bool:
    """Whether all its randomness is in Markov chains, of which some has no other name."""
    sources = (it for it in quantity.walk() if it.is_random)
    return quantity.is_hidden and all(
        isinstance(it, Markov | Formula | Parameter) for it in sources
    )


def _midpoints(values: Floats) -> Floats:
    distinct = np.unique(values)
    return (distinct[1:] + distinct[:-1]) / 2
