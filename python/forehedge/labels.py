"""Names for the rows or columns of a table, and values given by name."""

import difflib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.arguments import MAX_SIDE, float_vector, is_iterable, number_array, whole_number
from forehedge.errors import InputError

_MOST_SUGGESTED_FROM = 10_000


def as_label(saved: Any) -> Hashable:
    """A label as it was before JSON, which turns a tuple into a list."""
    return tuple(map(as_label, saved)) if isinstance(saved, list) else saved


def plain_label(label: object) -> object:
    """For `json.dumps(default=)`: numpy's numbers as Python's."""
    if isinstance(label, np.integer | np.floating | np.bool_):
        return label.item()
    raise TypeError(f"{label!r:.40} is a {type(label).__name__}")


class Labels:
    """Distinct names for the positions 0, 1, …. Without names, each position names itself."""

    def __init__(self, names: int | Iterable[Hashable], noun: str) -> None:
        self.noun = noun
        self.names: Sequence[Hashable]
        if isinstance(names, range) and names == range(len(names)):
            self.names = names
        elif isinstance(names, str) or not is_iterable(names):
            self.names = range(whole_number(f"the number of {noun}s", names, 0, MAX_SIDE))
        else:
            self.names = tuple(names.tolist() if hasattr(names, "tolist") else names)
            if len(self._positions) < len(self.names):
                repeated = next(n for at, n in enumerate(self.names) if self._positions[n] != at)
                raise InputError(f"two {noun}s are named {repeated!r}; make each name different")

    def __len__(self) -> int:
        return len(self.names)

    @property
    def are_named(self) -> bool:
        return not isinstance(self.names, range)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        try:
            return {name: position for position, name in enumerate(self.names)}
        except TypeError as cause:
            raise InputError(f"the names of {self.noun}s must be hashable, like text") from cause

    def __contains__(self, name: object) -> bool:
        try:
            return name in self._positions
        except TypeError:
            return False

    def position(self, name: Hashable) -> int:
        return self.positions([name])[0]

    def positions(self, names: Iterable[Hashable]) -> list[int]:
        try:
            return list(map(self._positions.__getitem__, names))
        except (KeyError, TypeError):
            unknown = next(name for name in names if name not in self)
        by_text = {str(name): name for name in self.names[:_MOST_SUGGESTED_FROM]}
        nearest = difflib.get_close_matches(str(unknown), by_text, n=1)
        hint = f"; did you mean {by_text[nearest[0]]!r}?" if nearest else ""
        raise InputError(f"there is no {self.noun} {unknown!r}{hint}")

    def row(self, name: str, values: Any) -> tuple[list[int] | None, NDArray[np.float64]]:
        """One row of a table: the positions that it names, if any, and its values."""
        by_name = None if isinstance(values, np.ndarray) else self._by_name(values)
        if by_name is not None:
            return self.positions(by_name), float_vector(name, list(by_name.values()))
        if isinstance(values, np.ma.MaskedArray):
            present = ~np.ma.getmaskarray(values)
            if values.shape == (len(self),):
                return np.flatnonzero(present).tolist(), float_vector(name, values.data[present])
        if hasattr(values, "tocoo") and values.shape in ((len(self),), (1, len(self))):
            entries = values.tocoo()
            return entries.col.tolist(), float_vector(name, entries.data)
        return None, float_vector(name, values)

    def each(self, name: str, values: Any, missing: float | None = None) -> NDArray[Any]:
        """One number for each position, from a list, a mapping by name, or one number for all.

        A mapping must be complete, unless there is a value for those that are `missing`.
        """
        by_name = self._by_name(values)
        if by_name is not None:
            self.positions(by_name)
            if missing is None and len(by_name) < len(self):
                absent = next(label for label in self.names if label not in by_name)
                raise InputError(f"{name} has no entry for the {self.noun} {absent!r}")
            values = [by_name.get(label, missing) for label in self.names]
        array = number_array(name, values)
        if array.ndim == 0:
            return np.full(len(self), array)
        if array.shape != (len(self),):
            size = len(array) if array.ndim == 1 else " × ".join(map(str, array.shape))
            raise InputError(f"{name} has {size} entries for {len(self)} {self.noun}s")
        return np.array(array)

    def capacities(self, values: Any) -> NDArray[np.uint32]:
        """How many rows each position can take: one, unless `values` says otherwise."""
        units = self.each("capacities", 1 if values is None else values, missing=1).astype(
            np.float64
        )
        wrong = np.flatnonzero(~((units >= 0) & (units == np.floor(units))))
        if wrong.size:
            raise InputError(
                f"the capacity of {self.noun} {self.names[wrong[0]]!r} must be a whole number "
                f"of at least 0, not {units[wrong[0]]:g}"
            )
        return np.minimum(units, np.iinfo(np.uint32).max).astype(np.uint32)

    def _by_name(self, values: Any) -> Mapping[Hashable, Any] | None:
        """`values` if it is a mapping. A pandas series is one, unless it was never given names."""
        if isinstance(values, Mapping):
            return values
        if not (hasattr(values, "index") and hasattr(values, "to_dict") and values.ndim == 1):
            return None
        names = Labels(values.index, self.noun).names
        are_ours = all(name in self for name in names)
        if not are_ours and (names == tuple(range(len(names))) or not self.are_named):
            return None
        return dict(zip(names, values.tolist(), strict=True))
