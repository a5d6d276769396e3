"""All the numbers of a model, each in a slot.

A *row* holds one period's values of the quantities that vary, in slots 0, 1, …. Constants have the
slots −1, −2, …, so `full(row)[slot]` finds either kind.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forehedge.adp.randomness.draws import Batch, Draws, EvenDraws, Floats, Horizon
from forehedge.adp.randomness.quantities import Fixed, Parameter, Quantity
from forehedge.adp.randomness.ranges import ANY, COUNT, LIMIT, Range
from forehedge.adp.randomness.sources import Column, History
from forehedge.arguments import real_number
from forehedge.errors import InputError, LimitError
from forehedge.labels import Labels

MAX_PATH_NUMBERS = 1 << 28
_BATCH_NUMBERS = 1 << 23
_PATHS_FOR_MEANS = 256
_SAMPLED_ROWS = 1000


@dataclass(frozen=True)
class _Line:
    name: str
    quantity: Quantity
    allowed: Range
    is_observed: bool

    def values(self, draws: Draws, expected: bool = False) -> Floats:
        try:
            return (self.quantity.expected if expected else self.quantity.sample)(draws)
        except InputError as cause:
            raise type(cause)(f"{self.name}: {cause}") from None


class Series:
    def __init__(self, horizon: Horizon, parameters: Mapping[str, Parameter]) -> None:
        self.horizon, self.parameters = horizon, dict(parameters)
        self._lines: list[_Line] = []
        self._slot_of_constant: dict[float, int] = {}
        self.parameter_slots = {
            name: self.observed(f"the parameter {name!r}", parameter, ANY)
            for name, parameter in parameters.items()
        }

    def __len__(self) -> int:
        return len(self._lines)

    def constant(self, number: float) -> int:
        return self._slot_of_constant.setdefault(number, -1 - len(self._slot_of_constant))

    def slot(self, name: str, quantity: Quantity, allowed: Range = ANY) -> int:
        """The slot of a number that follows from the period and the parameters."""
        if isinstance(quantity, Fixed):
            allowed.check(name, quantity.number, quantity.number)
            return self.constant(quantity.number)
        self._lines.append(_Line(name, quantity, allowed, False))
        return len(self._lines) - 1

    def observed(self, name: str, quantity: Quantity, allowed: Range) -> int:
        """The slot of a number that a user states when asking for a decision."""
        self._lines.append(_Line(name, quantity, allowed, True))
        return len(self._lines) - 1

    @property
    def count_slots(self) -> list[int]:
        """The slots that count units: supplies, demands, capacities and limits."""
        return [slot for slot, line in enumerate(self._lines) if line.allowed in (COUNT, LIMIT)]

    def with_memory(self) -> str | None:
        """The name of something whose periods may depend on one another."""
        return next((line.name for line in self._lines if line.quantity.has_memory), None)

    @cached_property
    def histories(self) -> list[History]:
        parts = (part for line in self._lines for part in line.quantity.walk())
        sources = dict.fromkeys(part.source for part in parts if isinstance(part, Column))
        return [source for source in sources if isinstance(source, History)]

    @cached_property
    def constants(self) -> Floats:
        return np.array(list(self._slot_of_constant))[::-1].copy()

    def full(self, rows: Floats) -> Floats:
        if rows.ndim == 1:
            return np.concatenate([rows, self.constants])
        return np.hstack([rows, np.tile(self.constants, (len(rows), 1))])

    def batches(self, trials: range, most: int) -> Iterator[range]:
        """`trials` in runs of at most `most`, whose paths fit in about 64 MB."""
        size = max(1, min(most, _BATCH_NUMBERS // ((len(self) + 1) * self.horizon.periods)))
        return (trials[start : start + size] for start in range(0, len(trials), size))

    def paths(self, batch: Batch) -> Floats:
        return self.rows(Draws(self.horizon, batch))

    def rows(self, draws: Draws) -> Floats:
        """Values by path, period and slot."""
        if len(self) * self.horizon.periods > MAX_PATH_NUMBERS:
            raise LimitError(
                f"a path holds at most {MAX_PATH_NUMBERS:,} numbers; use fewer periods"
            )
        table = np.empty((draws.size, len(draws.periods), len(self)))
        for slot, line in enumerate(self._lines):
            table[:, :, slot] = line.values(draws)
        self._check(table.min(axis=(0, 1)), table.max(axis=(0, 1)))
        return table

    @cached_property
    def sample(self) -> Floats:
        """The rows of a few training paths, to show what values occur."""
        paths = range(max(16, _SAMPLED_ROWS // self.horizon.periods))
        batch = Batch.of(0, next(self.batches(paths, len(paths))), is_training=True)
        return np.concatenate(self.paths(batch))

    @cached_property
    def means(self) -> Floats:
        """The mean row of each period, as seen from the start. Some are estimated, closely."""
        draws = EvenDraws(self.horizon, Batch.of(0, range(_PATHS_FOR_MEANS), is_training=True))
        table = np.empty((self.horizon.periods, len(self)))
        for slot, line in enumerate(self._lines):
            values = line.values(draws, expected=True)
            line.allowed.check(line.name, values.min(), values.max())
            table[:, slot] = values.mean(axis=0)
        return table

    def parameters_given(self, period: int, parameters: Mapping[str, float]) -> Floats:
        """A row with the parameters that are stated or implied, and NaN elsewhere."""
        return self._given(period, parameters)[0]

    def _given(self, period: int, parameters: Mapping[str, float]) -> tuple[Floats, Draws]:
        Labels(list(self.parameters), "parameter").positions(parameters)
        draws = Draws(self.horizon, Batch(0, 0, 1, 1, False), np.array([period]))
        row = np.full(len(self), np.nan)
        for name, parameter in self.parameters.items():
            if name in parameters:
                draws.shared[parameter] = np.array([[real_number(name, parameters[name], *ANY)]])
            if not _missing(parameter, draws):
                row[self.parameter_slots[name]] = parameter.sample(draws).item()
        return row, draws

    def row_given(self, period: int, parameters: Mapping[str, float]) -> Floats:
        """The row that these parameters imply. What is observed and not stated is left as NaN."""
        row, draws = self._given(period, parameters)
        for slot, line in self._derived:
            if missing := _missing(line.quantity, draws):
                raise InputError(
                    f"{line.name} depends on {missing!r}; give parameters={{{missing!r}: …}}"
                )
            row[slot] = line.values(draws).item()
            line.allowed.check(line.name, row[slot], row[slot])
        return row

    @cached_property
    def _derived(self) -> list[tuple[int, _Line]]:
        return [(slot, line) for slot, line in enumerate(self._lines) if not line.is_observed]

    @cached_property
    def _allowed(self) -> Floats:
        return np.array([line.allowed for line in self._lines]).reshape(-1, 2).T

    def _check(self, lowest: Floats, highest: Floats) -> None:
        for slot in np.flatnonzero(~((self._allowed[0] <= lowest) & (highest <= self._allowed[1]))):
            line = self._lines[slot]
            line.allowed.check(line.name, lowest[slot], highest[slot])


def _missing(quantity: Quantity, draws: Draws) -> str | None:
    """The name of a parameter that `quantity` needs, and that is neither given nor implied."""
    if quantity in draws.shared or not quantity.is_random:
        return None
    if isinstance(quantity, Parameter) and quantity.parts[0].is_hidden:
        return quantity.name
    return next(filter(None, (_missing(part, draws) for part in quantity.parts)), None)
