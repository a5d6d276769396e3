"""What the user can tell a reader, so that it need not guess."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from forehedge.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How a file is laid out. Whatever is left as None is guessed.

    Parameters
    ----------
    shape
        A matrix, or an edge list with one pair on each line.
    header
        Whether the first row names the columns.
    row_labels
        Whether the first column of a matrix names the rows.
    columns
        The headings of the columns to read, as "ROLE=HEADING,…", such as
        "row=job,column=technician,value=cost" for an edge list. Except in dispatch, headings
        alone take the roles in order.
    separator
        The ASCII character between cells.
    decimal
        The decimal mark.
    sheet
        The name of the sheet in a workbook.
    """

    shape: Literal["matrix", "edges"] | None = None
    header: bool | None = None
    row_labels: bool | None = None
    columns: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        # In a shell it is hard to type a tab.
        mark = vars(self)["separator"] = "\t" if self.separator == r"\t" else self.separator
        is_character = isinstance(mark, str) and len(mark) == 1 and mark.isascii()
        if mark is not None and (not is_character or mark in '"\r\n'):
            raise InputError(f"the separator must be one ASCII character such as ';', not {mark!r}")
        for name, choices in ("decimal", (".", ",")), ("shape", ("matrix", "edges")):
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")


def checked_layout(layout: object) -> Layout:
    if not isinstance(layout, Layout | None):
        raise InputError(f"layout must be a forehedge.tables.Layout, not {layout!r:.40}")
    return layout or Layout()


def headings_by_role(given: str, roles: Sequence[str]) -> dict[str, str]:
    """From "ROLE=HEADING,…", or from headings alone in the order of `roles`."""
    parts = [part.strip() for part in given.split(",")]
    pairs = [part.partition("=") for part in parts]
    named = {role.strip().lower().replace("-", "_"): heading.strip() for role, _, heading in pairs}
    if "=" not in given:
        named = dict(zip(roles, parts, strict=False))
    if len(named) < len(parts) or not all(named.values()) or not set(named) <= set(roles):
        raise InputError(
            f"columns must be given as ROLE=HEADING,… with different roles out of "
            f"{', '.join(roles)}; not as {given!r}"
        )
    return named
