"""Reading the columns of a data frame of any library, and making one."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from forehedge._core import inference as core
from forehedge.errors import InputError
from forehedge.extras import optional
from forehedge.inference.names import Names

FrameKind = Literal["pandas", "polars", "dict"]


@dataclass(frozen=True)
class Column:
    values: list[Any]
    """Those that may occur, each once."""
    codes: NDArray[np.integer[Any]]
    """For each row, its place in `values`, or -1 if it is missing."""
    categories: list[Any] | None = None
    """The values that the column's type allows, in their order."""


class Frame:
    """The columns of a data frame, of a mapping to lists, or of a list of mappings."""

    def __init__(self, data: Any) -> None:
        self._fetch: Callable[[Hashable], Column]
        self.names: list[Hashable]
        if isinstance(data, Sequence) and all(isinstance(row, Mapping) for row in data):
            self.names = list(dict.fromkeys(name for row in data for name in row))
            self.rows = len(data)
            self._fetch = lambda name: column_of([row.get(name) for row in data])
        elif isinstance(data, Mapping):
            self.names, self.rows = list(data), _common_length(data)
            self._fetch = lambda name: column_of(data[name])
        elif hasattr(data, "iloc") and hasattr(data, "columns"):
            self.names, self.rows = list(data.columns), len(data)
            self._fetch = lambda name: column_of(data[name])
        else:
            frame = _eager_frame(data)
            self.names, self.rows = list(frame.columns), len(frame)
            self._fetch = lambda name: _narwhals_column(frame[name])
        self._repeated = {name for name, count in Counter(self.names).items() if count > 1}

    def column(self, name: Hashable) -> Column:
        if name in self._repeated:
            raise InputError(f"the data has two columns named {name!r}; keep one")
        try:
            return self._fetch(name)
        except TypeError as cause:
            raise InputError(f"column {name!r} must hold one state in each cell") from cause


def _common_length(columns: Mapping[Any, Any]) -> int:
    lengths = {}
    for name, cells in columns.items():
        if isinstance(cells, str) or not hasattr(cells, "__len__"):
            raise InputError(f"column {name!r} must be a list; for one row, pass [row]")
        lengths[len(cells)] = name
    if len(lengths) > 1:
        sizes = " and ".join(f"{name!r} has {rows} rows" for rows, name in lengths.items())
        raise InputError(f"the columns differ in length: {sizes}")
    return next(iter(lengths), 0)


def _eager_frame(data: Any) -> Any:
    import narwhals

    try:
        return narwhals.from_native(data, eager_only=True)
    except TypeError as cause:
        raise InputError(
            "the data must be a data frame, a mapping from names to columns or a list of "
            f"mappings, not {type(data).__name__}"
        ) from cause


def _narwhals_column(series: Any) -> Column:
    import narwhals

    categories = list(series.dtype.categories) if series.dtype == narwhals.Enum else None
    if series.dtype in (narwhals.Categorical, narwhals.Enum):
        series = series.cast(narwhals.String)
    if series.dtype.is_float():
        series = series.fill_nan(None)
    values = series.drop_nulls().unique(maintain_order=True).to_list()
    if not values:
        return Column([], np.full(len(series), -1), categories)
    codes = series.replace_strict(values, list(range(len(values))), return_dtype=narwhals.Int32)
    return Column(values, codes.fill_null(-1).to_numpy(), categories)


def column_of(cells: Any) -> Column:
    if hasattr(cells, "factorize"):
        array = getattr(cells, "array", cells)
        if hasattr(array, "categories"):
            categories = array.categories.tolist()
            return Column(categories, array.codes, categories)
        is_text = getattr(array.dtype, "storage", "") == "python" and str(array.dtype) == "str"
        if not is_text:
            codes, values = array.factorize()
            return Column(values.tolist(), codes)
        cells = np.asarray(array)
    values, codes = core.factorize(cells.tolist() if isinstance(cells, np.ndarray) else list(cells))
    is_value = np.array([not _is_null(value) for value in values], bool)
    if is_value.all():
        return Column(values, codes)
    places = np.append(np.where(is_value, is_value.cumsum() - 1, -1), -1)
    return Column(list(compress(values, is_value)), places[codes])


def _is_null(value: object) -> bool:
    """Whether it is None, or what numpy or pandas puts in a missing cell."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


class Draws(dict[Hashable, NDArray[Any]]):
    """An array of states for each variable. Like a pandas frame, it has `attrs["seed"]`."""

    attrs: dict[str, Any]


def frame_of_draws(
    names: Names, states: NDArray[np.uint32], seed: int, kind: FrameKind | None
) -> Any:
    """`states` has a row for each variable, and the frame a column."""
    columns = {
        name: (list(names.states(variable)), states[variable])
        for variable, name in enumerate(names.variables.names)
    }
    if kind == "polars":
        polars = optional("polars", "frame='polars'")
        return polars.DataFrame(
            polars.Series(str(name), own, strict=False).gather(codes)
            for name, (own, codes) in columns.items()
        )
    if kind == "dict" or (kind is None and find_spec("pandas") is None):
        frame = Draws({name: _objects(*column) for name, column in columns.items()})
    else:
        pandas = optional("pandas", "frame='pandas'")

        def categorical(own: list[Hashable], codes: NDArray[np.uint32]) -> Any:
            if any(map(_is_null, own)):
                return pandas.Series(_objects(own, codes), dtype=object)
            return pandas.Categorical.from_codes(codes, pandas.Index(own, tupleize_cols=False))

        frame = pandas.DataFrame({name: categorical(*column) for name, column in columns.items()})
    frame.attrs = {"seed": seed}
    return frame


def _objects(states: list[Hashable], codes: NDArray[np.uint32]) -> NDArray[Any]:
    return np.fromiter(states, object).take(codes)
