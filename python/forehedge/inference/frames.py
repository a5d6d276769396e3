"""From a table of data to the states in each of its columns, and back."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from forehedge._core import inference as core
from forehedge.arguments import one_of
from forehedge.errors import InputError
from forehedge.extras import optional
from forehedge.inference.names import MISSING_WORDS, Names

MISSING = np.iinfo(np.uint32).max
Missing = Literal["unobserved", "state"] | None
Impossible = Literal["raise", "nan"]
FrameKind = Literal["pandas", "polars", "dict"]
# Data-frame readers turn these into missing cells, and leave the other words alone.
_LOST_IN_READING = MISSING_WORDS - {"?", "*"}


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
    return Column(*core.factorize(cells.tolist() if isinstance(cells, np.ndarray) else list(cells)))


def match_columns(names: Names, columns: Sequence[Hashable]) -> dict[int, Hashable]:
    """The column of each variable that has one. Others are ignored, unless they look misspelt."""
    matched = {names.index[column]: column for column in columns if column in names.index}
    others = [column for column in columns if column not in names.index]
    absent: dict[str, list[Hashable]] = {}
    for name, variable in names.index.items() if others else ():
        if variable not in matched:
            absent.setdefault(_plainly(name), []).append(name)
    unmatched = []
    for column in others:
        if len(absent.get(_plainly(column), [])) == 1:
            matched[names.index[absent.pop(_plainly(column))[0]]] = column
        else:
            unmatched.append(column)
    for column in unmatched[:200]:
        for nearest in difflib.get_close_matches(_plainly(column), absent, 1, cutoff=0.85):
            raise InputError(
                f"there is no variable {column!r}; did you mean {absent[nearest][0]!r}? "
                "Rename the column or leave it out"
            )
    if unmatched and not matched:
        raise InputError(f"no column is a variable of the network; the first are {unmatched[:5]}")
    for column, count in Counter(columns).items():
        if count > 1 and column in matched.values():
            raise InputError(f"the data has two columns named {column!r}; keep one")
    return matched


def _plainly(name: Hashable) -> str:
    """Without what spreadsheets and R change in a header: case, and the signs between words."""
    return re.sub(r"[\s_.-]+", "", str(name)).casefold()


def encode(
    names: Names, variable: int, column: Column, missing: Missing, place: Callable[[int], str]
) -> NDArray[np.uint32]:
    """The state in each row of `column`. `place` names a row in errors."""
    if missing is not None:
        one_of("missing", missing, ("unobserved", "state"))
    states = []
    for code, value in enumerate(column.values):
        state = names.find_state(variable, value)
        if state is None and str(value).strip().casefold() not in MISSING_WORDS:
            for row in np.flatnonzero(column.codes == code)[:1].tolist():
                raise InputError(f"{place(row)}: {names.no_such_state(variable, value)}")
        states.append(MISSING if state is None else state)
    states.append(_state_of_gaps(names, variable, column, missing))
    return np.array(states, np.uint32).take(column.codes)


def _state_of_gaps(names: Names, variable: int, column: Column, missing: Missing) -> int:
    states = names.states(variable)
    if missing == "unobserved" or isinstance(states, range):
        return MISSING
    lost = [code for code, state in enumerate(states) if str(state).casefold() in _LOST_IN_READING]
    # A state that is still there as text was not turned into gaps.
    lost = [code for code in lost if states[code] not in column.values]
    if not lost or column.codes.min(initial=0) >= 0:
        return MISSING
    if missing is None or len(lost) > 1:
        raise InputError(
            f"column {names.variables.names[variable]} has missing cells, and a state "
            f"{states[lost[0]]!r} that readers turn into missing cells. Say which they are with "
            "missing='unobserved' or missing='state', or read the file with keep_default_na=False"
        )
    return lost[0]


def encode_frame(
    names: Names, frame: Frame, missing: Missing, without: int | None = None
) -> tuple[list[int], NDArray[np.uint32]]:
    """The variables that have a column, and an array of their states, columns by rows."""
    matched = {v: name for v, name in match_columns(names, frame.names).items() if v != without}
    states = np.empty((len(matched), frame.rows), np.uint32)
    for place, (variable, name) in enumerate(matched.items()):
        states[place] = encode(names, variable, frame.column(name), missing, "row {}".format)
    return list(matched), states


def decode(names: Names, states: NDArray[np.uint32], kind: FrameKind) -> Any:
    """A frame with a column for each variable."""
    columns = {
        name: (list(names.states(variable)), states[variable])
        for variable, name in enumerate(names.variables.names)
    }
    if kind == "pandas":
        pandas = optional("pandas", "sample, unless frame='dict',")
        coded = pandas.Categorical.from_codes
        return pandas.DataFrame({name: coded(codes, own) for name, (own, codes) in columns.items()})
    if kind == "polars":
        polars = optional("polars", "frame='polars'")
        return polars.DataFrame(
            [polars.Series(str(name), own).gather(codes) for name, (own, codes) in columns.items()]
        )
    return {name: np.fromiter(own, object).take(codes) for name, (own, codes) in columns.items()}


def refuse_impossible(log_evidence: NDArray[np.float64], impossible: Impossible) -> None:
    one_of("impossible", impossible, ("raise", "nan"))
    rows = np.flatnonzero(np.isinf(log_evidence))
    if rows.size and impossible == "raise":
        others = f", as are {rows.size - 1:,} more" if rows.size > 1 else ""
        raise InputError(
            f"row {rows[0]} is impossible in this network{others}; "
            "impossible='nan' gives NaN for such rows"
        )
