"""A random order of very many numbers, in constant memory."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from forehedge._core import inference as core
from forehedge.arguments import seed_or_fresh, whole_number
from forehedge.errors import LimitError

MAX_ARRAY = 1 << 31


class Cycle:
    """Each of 0, 1, …, n − 1 once, in an order that depends only on `n` and `seed`.

    Any element is computed directly, so a slice such as `cycle[10**30:]` jumps ahead for free.
    The order looks random to statistical tests, but is no cipher.

    >>> cycle = Cycle(10, seed=1)
    >>> sorted(cycle) == list(range(10))
    True
    >>> [len(part) for part in cycle.split(3)]
    [3, 3, 4]
    """

    def __init__(self, n: int, seed: int | None = None) -> None:
        self.n = whole_number("n", n, 0, 2**128 - 1)
        self.seed = seed_or_fresh(seed)
        self._positions = range(self.n)
        self._core = core.Cycle(self.n, self.seed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Cycle, (self.n, self.seed), {"_positions": self._positions}

    def __repr__(self) -> str:
        own = self._positions
        part = "" if own == range(self.n) else f" at the positions {own}"
        return f"<Cycle of {self.n} with seed {self.seed}{part}>"

    @property
    def size(self) -> int:
        """The number of elements. Unlike `len`, it may be over 2^63."""
        own = self._positions
        return max(0, -((own.start - own.stop) // own.step))

    def __len__(self) -> int:
        return self.size

    def __bool__(self) -> bool:
        return self.size > 0

    @overload
    def __getitem__(self, position: int) -> int: ...
    @overload
    def __getitem__(self, position: slice) -> Cycle: ...
    def __getitem__(self, position: int | slice) -> int | Cycle:
        if not isinstance(position, slice):
            return self._core.at(self._positions[position])
        part = copy.copy(self)
        part._positions = self._positions[position]
        return part

    def __iter__(self) -> Iterator[int]:
        for batch in self.batches(4096):
            yield from batch.tolist()

    def array(self) -> NDArray[Any]:
        """All elements: as uint64, or as Python integers if n is over 2^64."""
        if self.size > MAX_ARRAY:
            raise LimitError(f"{self.size:,} elements are too many for one array; use batches")
        try:
            if self.n > 2**64:
                return np.fromiter(map(self._core.at, self._positions), object, self.size)
            elements = np.arange(self.size, dtype=np.uint64)
        except MemoryError as cause:
            raise LimitError(f"no memory for {self.size:,} elements; use batches") from cause
        if self._positions != range(self.size):
            # A step that is negative wraps round.
            elements *= np.uint64(self._positions.step % 2**64)
            elements += np.uint64(self._positions.start % 2**64)
        self._core.replace_by_elements(elements)
        return elements

    def batches(self, size: int) -> Iterator[NDArray[Any]]:
        """Arrays of `size` elements, of which the last may be shorter."""
        size = whole_number("size", size, 1)
        return (self[start : start + size].array() for start in range(0, self.size, size))

    def split(self, parts: int) -> list[Cycle]:
        """Consecutive parts of nearly equal size, one for each worker. They pickle."""
        parts, size = whole_number("parts", parts, 1, 1 << 24), self.size
        return [self[size * part // parts : size * (part + 1) // parts] for part in range(parts)]
