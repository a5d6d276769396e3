"""Matching the columns of a table to variables, and its cells to their states."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from forehedge.arguments import one_of
from forehedge.errors import InputError
from forehedge.inference.frames import Column, Frame
from forehedge.inference.names import Names

MISSING = np.iinfo(np.uint32).max
Missing = Literal["unobserved", "state"] | None

# Data-frame readers turn these into missing cells.
_LOST_IN_READING = frozenset(
    ["", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "none", "null"]
)
# What a missing cell may hold, unless it is the name of a state.
_MISSING_WORDS = _LOST_IN_READING | {"?", "*"}
# Looking for a misspelling compares a column with every variable.
_MOST_SPELL_CHECKED = 200


def match_columns(names: Names, columns: Sequence[Hashable]) -> dict[int, Hashable]:
    """The column of each variable that has one. Others are ignored, unless they look misspelt."""
    matched = {names.index[column]: column for column in columns if column in names.index}
    others = [column for column in columns if column not in names.index]
    absent: dict[str, list[Hashable]] = {}
    for name, variable in names.index.items() if others else ():
        if variable not in matched:
            absent.setdefault(plain_name(name), []).append(name)
    unmatched = []
    for column in others:
        fitting = absent.get(plain_name(column), [])
        if len(fitting) != 1:
            unmatched.append(column)
        elif (first := matched.setdefault(names.index[fitting[0]], column)) != column:
            raise InputError(f"columns {first!r} and {column!r} both fit {fitting[0]}; drop one")
    absent = {plain: own for plain, own in absent.items() if names.index[own[0]] not in matched}
    for column in unmatched[:_MOST_SPELL_CHECKED]:
        for nearest in difflib.get_close_matches(plain_name(column), absent, 1, cutoff=0.85):
            raise InputError(
                f"there is no variable {column!r}; did you mean {absent[nearest][0]!r}? "
                "Rename the column or leave it out"
            )
    if unmatched and not matched:
        raise InputError(f"no column is a variable of the network; the first are {unmatched[:5]}")
    counts = Counter(columns)
    for column in matched.values():
        if counts[column] > 1:
            raise InputError(f"the data has two columns named {column!r}; keep one")
    return matched


def plain_name(name: Hashable) -> str:
    """Without what spreadsheets and R change in a header: case, and the signs between words.

    A sign between digits counts: pandas calls a second column x1 "x1.1", which is not x11.
    """
    marked = re.sub(r"(?<=\d)[\s_.-]+(?=\d)", "/", str(name))
    return re.sub(r"[\s_.-]+", "", marked).casefold()


def encode(
    names: Names, variable: int, column: Column, missing: Missing, place: Callable[[int], str]
) -> NDArray[np.uint32]:
    """The state in each row of `column`. `place` names a row in errors."""
    if missing is not None:
        one_of("missing", missing, ("unobserved", "state"))
    states = []
    for code, value in enumerate(column.values):
        state = names.find_state(variable, value)
        if state is None and str(value).strip().casefold() not in _MISSING_WORDS:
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
