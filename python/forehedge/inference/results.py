"""A joint distribution, a most likely explanation, and a plan."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.display import Display, Displayed

SHOWN_ROWS = 60


def rows_left_out(count: int, shown: int = SHOWN_ROWS) -> list[str]:
    return [f"… and {count - shown:,} more"] if count > shown else []


class Joint(Displayed, Mapping[tuple[Hashable, ...], float]):
    """The exact probability of each tuple of states. `array` has an axis for each variable."""

    def __init__(
        self,
        states: Mapping[Hashable, Sequence[Hashable]],
        array: NDArray[np.float64],
        log_evidence: float,
    ) -> None:
        self.variables = list(states)
        self.array = array
        self.log_evidence = log_evidence
        self._codes = [{state: code for code, state in enumerate(own)} for own in states.values()]

    def __getitem__(self, states: Any) -> float:
        states = states if isinstance(states, tuple) else (states,)
        if len(states) != len(self._codes):
            raise KeyError(states)
        return float(self.array[tuple(map(dict.__getitem__, self._codes, states))])

    def __iter__(self) -> Iterator[tuple[Hashable, ...]]:
        return product(*self._codes)

    def __len__(self) -> int:
        return self.array.size

    def display(self) -> Display:
        rows = [[*map(str, states), f"{p:.4f}"] for states, p in islice(self.items(), SHOWN_ROWS)]
        columns = [*map(str, self.variables), "probability"]
        notes = rows_left_out(len(self))
        return Display("Exact joint distribution", columns, rows, notes, len(self.variables))


class Explanation(dict[Hashable, Hashable]):
    """The most likely state of each variable asked for.

    `log_probability` is that of these states together with the evidence. Subtract the query's
    `log_evidence` for their posterior probability.
    """

    log_probability: float


@dataclass(frozen=True, repr=False)
class Plan(Displayed):
    """What an exact query is expected to take. The time is an estimate, good to about 2×."""

    seconds: float
    memory: int
    """Bytes of tables."""
    multiplications: float
    largest_table: int
    """Entries, within one slice."""
    slices: float
    sliced: list[Hashable]
    """The variables that are fixed to each of their joint states in turn, to save memory."""
    _variables: Sequence[Hashable]
    _ranks: NDArray[np.uint8] = field(compare=False)
    _axes: NDArray[np.uint32] = field(compare=False)

    @classmethod
    def _of(cls, outline: dict[str, Any], variables: Sequence[Hashable]) -> "Plan":
        outline["sliced"] = [variables[variable] for variable in dict.fromkeys(outline["sliced"])]
        ranks, axes = outline.pop("ranks"), outline.pop("axes")
        return cls(**outline, _variables=variables, _ranks=ranks, _axes=axes)

    @cached_property
    def operators(self) -> list[tuple[dict[Hashable, int], ...]]:
        """For each step, the variables and sizes of the two tables it joins and of its result."""
        axes = ((self._variables[v], size) for v, size in self._axes.reshape(-1, 2).tolist())
        steps = self._ranks.reshape(-1, 3).tolist()
        return [tuple(dict(islice(axes, rank)) for rank in ranks) for ranks in steps]

    def display(self) -> Display:
        rows = [
            ["time", _in_units(self.seconds, _TIME_UNITS)],
            ["memory", _in_units(self.memory, _MEMORY_UNITS)],
            ["operators", f"{len(self._ranks) // 3:,}"],
            ["multiplications", f"{self.multiplications:.3g}"],
            ["largest table", f"{self.largest_table:,}"],
            ["slices", f"{self.slices:,.6g}"],
        ]
        return Display("Plan for the exact answer", ["", "expected"], rows)


_TIME_UNITS = {"µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "days": 86400, "years": 3.16e7}
_MEMORY_UNITS = {"bytes": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}


def _in_units(amount: float, units: Mapping[str, float]) -> str:
    unit = max((unit for unit in units if units[unit] <= amount), key=units.__getitem__, default="")
    unit = unit or next(iter(units))
    return f"{amount / units[unit]:.3g} {unit}" if math.isfinite(amount) else "beyond counting"
