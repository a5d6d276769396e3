"""Finding a column by its heading, regardless of case, spaces and punctuation."""

import re
import unicodedata
from functools import lru_cache

from forehedge.errors import InputError


class Headings:
    def __init__(self, name: str, headings: list[str]) -> None:
        self.name = name
        self.headings = headings
        self._alike: dict[str, list[int]] = {}
        for at, heading in enumerate(headings):
            self._alike.setdefault(_plain(heading), []).append(at)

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
        plain = _plain(str(column))
        alike = self._alike.get(plain, [])
        exact = [at for at in alike if self.headings[at] == str(column)]
        return exact or (alike if plain else [])


@lru_cache(maxsize=1024)
def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())
