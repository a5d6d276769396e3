"""From cells of text to numbers, with either decimal mark."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise

from forehedge.errors import InputError

_GAPS = " '’"


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}{_GAPS}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
    return re.compile(rf"[+\-−]?(?:{digits}|inf|infinity|∞|nan)", re.IGNORECASE)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PYTHON = {
    mark: str.maketrans({**dict.fromkeys(grouping + _GAPS), mark: ".", "−": "-", "∞": "inf"})
    for mark, grouping in ((".", ","), (",", "."))
}


_DECORATED = re.compile(r"-?[$€£¥]\s?-?[\d.,\s]+|-?[\d.,]+\s?[$€£¥%]|-?[\d.,]+ [a-zA-Z]{1,4}")


def is_meant_as_number(cell: str) -> bool:
    """Also "$5" or "12%", which must be refused as numbers and not passed over as labels."""
    return is_number(cell) or bool(_DECORATED.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Whether `cell` is a number under either decimal mark."""
    return any(plain_number(cell, mark) for mark in _PATTERNS)


def count_up(cells: Sequence[str]) -> bool:
    """Whether these are whole numbers, each one more than the last."""
    are_whole = all(map(str.isdecimal, cells))
    return are_whole and all(b - a == 1 for a, b in pairwise(map(float, cells)))


def plain_number(cell: str, mark: str) -> str | None:
    """`cell` as Python would write it, or None if it is not a number under this decimal mark."""
    cell = unicodedata.normalize("NFKC", cell)
    return cell.translate(_TO_PYTHON[mark]) if _PATTERNS[mark].fullmatch(cell) else None


def decimal_mark(cells: Iterable[str], favours_point: bool, path: str) -> str:
    """The mark that more of `cells` need. Refuses to guess where both read them, differently.

    If the kind of file `favours_point`, 1.234 leaves no doubt, though 1,234 still does.
    """
    votes = {".": 0, ",": 0}
    doubtful = None
    for cell in cells:
        readings = {mark: plain_number(cell, mark) for mark in votes}
        possible = [mark for mark in votes if readings[mark] is not None]
        if len(possible) == 1:
            votes[possible[0]] += 1
        elif readings["."] != readings[","] and ("," in cell or not favours_point):
            doubtful = doubtful or cell
    if doubtful and votes["."] == votes[","]:
        raise InputError(
            f"{path}: {doubtful!r} could be a decimal or a number in thousands; "
            "say which mark is the decimal one (--decimal . or --decimal ,)"
        )
    return "," if votes[","] > votes["."] else "."
