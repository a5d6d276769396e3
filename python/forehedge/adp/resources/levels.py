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
from forehedge.adp.randomness.series import Series
from forehedge.arguments import float_vector, is_iterable
from forehedge.errors import InputError
from forehedge.labels import Labels

By: TypeAlias = str | Sequence[str] | Mapping[str, Sequence[float]] | None

_MOST_CHOSEN_UNASKED = 12


@dataclass(frozen=True, eq=False)
class Index:
    """For each parameter that counts, the values at which its class changes."""

    edges: Mapping[str, Floats]

    @classmethod
    def of(cls, series: Series, by: By) -> Index:
        """With `by=None`, the Markov parameters, if they make few classes."""
        parameters = series.parameters
        if by is None:
            chains = [name for name, it in parameters.items() if isinstance(it.parts[0], Markov)]
            index = cls.of(series, chains)
            return index if len(index) <= _MOST_CHOSEN_UNASKED else cls({})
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
            values = np.unique(outcomes)
            edges[name] = (values[1:] + values[:-1]) / 2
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
