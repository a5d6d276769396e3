"""Finding a column by its heading, regardless of case, spaces and punctuation."""

import re
import unicodedata

from forehedge.errors import InputError


class Headings:
    def __init__(self, name: str, headings: list[str]) -> None:
        self.name = name
        self.headings = headings
        self._plain_headings = list(map(_plain, headings))

    def __contains__(self, column: object) -> bool:
        return bool(self._matches(column))

    def index(self, column: str) -> int:
        found = self._matches(column)
        if not found:
            raise InputError(f"{self.name} has no column {column!r}; it has {self.headings}")
        if len(found) > 1:
            first, second = (self.headings[at] for at in found[:2])
            raise InputError(
                f"{self.name}: {first!r} and {second!r} could both be {column!r}; rename one"
            )
        return found[0]

    def heading(self, column: str) -> str:
        """The column's heading as the table spells it."""
        return self.headings[self.index(column)]

    def find(self, *columns: str) -> str | None:
        """The heading of the first of `columns` that the table has."""
        return next((self.heading(name) for name in columns if name in self), None)

    def _matches(self, column: object) -> list[int]:
        exact = [at for at, heading in enumerate(self.headings) if heading == str(column)]
        plain = _plain(column)
        return exact or [
            at for at, each in enumerate(self._plain_headings) if plain and each == plain
        ]


def _plain(heading: object) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(heading)).casefold())
