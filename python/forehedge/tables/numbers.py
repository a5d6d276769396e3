"""From cells of text to numbers, with either decimal mark."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise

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
    cell = unicodedata.normalize("NFKC", cell)
    return bool(_PATTERNS["."].fullmatch(cell) or _PATTERNS[","].fullmatch(cell))


def count_up(cells: Sequence[str]) -> bool:
    """Whether these are whole numbers, each one more than the last."""
    are_whole = all(map(str.isdecimal, cells))
    return are_whole and all(b - a == 1 for a, b in pairwise(map(float, cells)))


def plain_number(cell: str, mark: str) -> str | None:
    """`cell` as Python would write it, or None if it is not a number under this decimal mark."""
    cell = unicodedata.normalize("NFKC", cell)
    return cell.translate(_TO_PYTHON[mark]) if _PATTERNS[mark].fullmatch(cell) else None


def needed_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark without which more of `cells` are no numbers, if there is one."""
    lead = sum(bool(plain_number(cell, ".")) - bool(plain_number(cell, ",")) for cell in cells)
    return "." if lead > 0 else "," if lead < 0 else None


def reads_two_ways(cell: str) -> bool:
    """Such as 1,234 or 1.234."""
    with_point, with_comma = plain_number(cell, "."), plain_number(cell, ",")
    return bool(with_point and with_comma) and with_point != with_comma
