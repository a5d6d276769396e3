"""Finding which column of a log holds what."""

from collections.abc import Mapping

from forehedge.errors import InputError
from forehedge.tables import NamedColumns

_FROM = ("", "pickup", "origin", "start", "from")
_TO = ("to", "dropoff", "destination", "dest", "end")
_COORDINATES = {
    "x": ("x",),
    "y": ("y",),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "lng", "long", "longitude"),
}

HEADINGS: dict[str, list[str]] = {
    "time": [
        *("time", "timestamp", "datetime", "when", "second", "minute", "hour", "start", "arrival"),
        *("request time", "requested at", "created at", "order time", "start time", "shift start"),
        *("pickup time", "pickup datetime", "arrival time", "available at", "available from"),
    ],
    "date": ["date", "day"],
    **{
        role: [f"{prefix} {word}" for prefix in _FROM for word in words]
        for role, words in _COORDINATES.items()
    },
    **{
        f"to_{role}": [f"{prefix} {word}" for prefix in _TO for word in words]
        for role, words in _COORDINATES.items()
    },
    "patience": ["patience", "max wait"],
    "until": ["until", "deadline", "expires at", "shift end", "available until"],
    "reach": ["reach", "radius"],
    "value": ["value", "fare", "fare amount", "price", "revenue", "payoff"],
    "trip_time": ["trip time", "trip duration"],
    "kind": ["kind", "type", "role"],
    "name": ["name", "id"],
}
"""For each role, the headings that it is known by."""

_OF_REQUESTS = ("t", "task", "r", "request", "order", "job", "trip", "ride", "rider", "customer")
_OF_WORKERS = ("w", "worker", "driver", "courier", "vehicle", "taxi", "car", "technician")
IS_WORKER = dict.fromkeys(_OF_REQUESTS, False) | dict.fromkeys(_OF_WORKERS, True)
"""What the kind column may say."""


def checked_roles(name: str, columns: Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(columns, Mapping | None):
        raise InputError(f'{name} must be a dict such as {{"time": "requested_at"}}')
    for role in columns or ():
        if role not in HEADINGS:
            raise InputError(f"{name} has the key {role!r}; its keys can be {', '.join(HEADINGS)}")
    return dict(columns or {})


class Roles:
    """The heading that plays each role in one table. It says which of them were guesses."""

    def __init__(self, table: NamedColumns, named: Mapping[str, str]) -> None:
        self.table = table
        self._named = {role: table.heading(column) for role, column in named.items()}
        self.guesses: dict[str, str] = {}

    def is_named(self, role: str) -> bool:
        return role in self._named

    def find(self, role: str) -> str | None:
        if role in self._named:
            return self._named[role]
        headings = [role] if role in self.table else HEADINGS[role]
        found = dict.fromkeys(self.table.find(heading) for heading in headings)
        free = [heading for heading in found if heading and heading not in self._named.values()]
        if len(free) > 1 and role != "name":
            raise InputError(
                f"{self.table.name}: {free[0]!r} and {free[1]!r} could both be the {role}; "
                f"{self._cure(role)}"
            )
        if free and role not in self.table:
            self.guesses[role] = f"{role} in column {free[0]!r}"
        return free[0] if free else None

    def need(self, role: str, alternative: str = "") -> str:
        heading = self.find(role)
        if heading is None:
            raise InputError(
                f"{self.table.name} has no column for the {role} among {self.table.headings}; "
                f"{alternative}{self._cure(role)}"
            )
        return heading

    def is_geographic(self) -> bool:
        for roles in (self._named, [role for role in _COORDINATES if self.find(role)]):
            kinds = {role in ("lat", "lon") for role in roles if role in _COORDINATES}
            if len(kinds) == 1:
                return kinds.pop()
        raise InputError(
            f"{self.table.name} needs either x and y or lat and lon among {self.table.headings}; "
            'name them, as in columns={"lat": …, "lon": …} or --columns lat=…,lon=…'
        )

    @staticmethod
    def _cure(role: str) -> str:
        return f'name the column, as in columns={{"{role}": …}} or --columns {role}=…'
