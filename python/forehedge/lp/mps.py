"""What HiGHS passes over in an MPS file without a word, though it changes the model."""

import re
from dataclasses import replace

from forehedge.errors import InputError
from forehedge.lp.program import Program

_LINES = re.MULTILINE | re.IGNORECASE


def as_written(program: Program, text: str) -> Program:
    """`program`, which HiGHS read from `text`, with the sense that `text` gives it."""
    records = re.sub(r"^\*.*", "", text, flags=_LINES)
    heading, *_ = re.split(r"^[ \t]*ROWS\b", records, maxsplit=1, flags=_LINES)
    for keyword, value in re.findall(r"^[ \t]*(OBJ\S*)\s+(\S*)", heading, _LINES):
        if keyword.upper() == "OBJNAME":
            _check_objective_row(value, records)
        elif keyword.upper() != "OBJSENSE":
            raise InputError(f"{keyword} is not a section; write OBJSENSE")
    _check_bounded_columns(program, records)
    if sense := re.search(r"^[ \t]*OBJSENSE\s+(\S*)", records, _LINES):
        if not sense[1].upper().startswith(("MAX", "MIN")):
            raise InputError(f"OBJSENSE must be MAX or MIN, not {sense[1]!r}")
        return replace(program, maximize=sense[1].upper().startswith("MAX"))
    return _with_pulp_sense(program, text)


def _check_objective_row(name: str, records: str) -> None:
    first = re.search(r"^[ \t]*N[ \t]+(\S+)", records, _LINES)
    if not first or first[1] != name:
        raise InputError(f"OBJNAME chooses {name!r}; make that the first row of type N")


def _check_bounded_columns(program: Program, records: str) -> None:
    """HiGHS makes a new, last variable of a misspelt name under BOUNDS."""
    last = program.variable_names[-1]
    if not re.search(rf"^[ \t]*{re.escape(last)}[ \t]", records, re.MULTILINE):
        raise InputError(f"BOUNDS names {last!r}, which is not under COLUMNS")


def _with_pulp_sense(program: Program, text: str) -> Program:
    """PuLP marks a maximising file with a comment.

    Under that comment PuLP 3 writes the costs as they are, and PuLP 4 negates them. Only their
    exponents tell the two apart: `1.000000000000e+00` and `1.000000000000e0`.
    """
    if not re.search(r"^\*SENSE:Maximize", text, _LINES):
        return program
    if re.search(r"\.\d{12}e(\d|-\d\b)", text, re.IGNORECASE):
        return replace(program, maximize=True, costs=0 - program.costs, offset=0 - program.offset)
    return replace(program, maximize=True)
