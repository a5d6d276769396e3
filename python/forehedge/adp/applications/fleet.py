"""A fleet: trucks that carry loads, move empty or wait."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from forehedge import adp
from forehedge.adp.applications.dated import DatedTable, column, mapped, opened, optional_column
from forehedge.adp.randomness.draws import Floats
from forehedge.adp.randomness.quantities import Amount
from forehedge.adp.resources.amounts import amounts_by_label, plain_spelling
from forehedge.arguments import whole_number
from forehedge.errors import InputError
from forehedge.labels import Labels

_ENDS = ("origin", "from"), ("destination", "to")


class Lane(NamedTuple):
    origin: Hashable
    destination: Hashable
    reward: float
    empty_cost: float
    takes: int = 1


def fleet(
    history: Any,
    lanes: Any,
    trucks: Any = None,
    *,
    period: str | None = None,
    holdout: float = 0.25,
    day_first: bool | None = None,
) -> adp.ResourceModel:
    """An ongoing fleet that trains on the earlier part of its history and scores on the rest.

    Resources are cities, and demands are `(origin, destination)`. A load not taken is lost.

    Parameters
    ----------
    history
        A file, a data frame or a dict of lists, with the columns date, origin, destination and
        optionally loads. Without that, each row is one load.
    lanes
        A table with the columns origin, destination, reward (for a load, net of its costs),
        empty cost, and optionally periods, the travel time. A lane runs one way.
    trucks
        A dict or a table by city, or a total to spread as the loads are. The default is the number
        that the mean period's loads would keep busy.
    period
        "hour", "day", "week" or "month". By default the dates tell.
    """
    dated, routes = DatedTable(history, period, day_first), _lanes(lanes)
    table, keys = dated.table, [lane[:2] for lane in routes]
    lane_of = {tuple(map(plain_spelling, key)): index for index, key in enumerate(keys)}

    def lane(ends: Any) -> int:
        if (index := lane_of.get(tuple(map(plain_spelling, ends)))) is None:
            raise InputError(
                f"{table.name} has loads from {ends[0]} to {ends[1]}, but no such lane"
            )
        return index

    ends = list(zip(*(table.labels(column(table, *names)) for names in _ENDS), strict=True))
    counts = dated.counts(optional_column(table, 3, "loads", "count", "quantity"))
    loads = dated.sums(mapped(ends, lane), len(keys), counts)
    past = adp.History(dict(zip(keys, loads, strict=True)), holdout)
    means = loads[:, : past.split(dated.calendar.cycle)[0]].mean(axis=1)
    model = adp.ResourceModel(
        dated.horizon(max(21, 6 * max(lane.takes for lane in routes))),
        cycle=dated.calendar.cycle,
        ongoing=True,
        name=f"Fleet by {dated.calendar.length}",
    )
    model.calendar = dated.calendar
    add_fleet(model, _trucks(trucks, routes, means), ((it, past[it[:2]]) for it in routes))
    return model


def add_fleet(
    model: adp.ResourceModel, trucks: Mapping[Hashable, float], lanes: Iterable[tuple[Lane, Amount]]
) -> None:
    """Add the trucks of each city, and each lane with its loads."""
    for city, count in trucks.items():
        model.resource(city, stock=count)
        model.hold(city)
    for (origin, destination, reward, empty_cost, takes), loads in lanes:
        model.demand((origin, destination), loads)
        model.serve(origin, (origin, destination), reward=reward, becomes=destination, takes=takes)
        if origin != destination:
            model.move(origin, destination, cost=empty_cost, takes=takes)


def _lanes(source: Any) -> list[Lane]:
    table = opened(source, "lanes")
    cities: dict[str, Hashable] = {}
    # Of the spellings of one city, the first stands for all.
    origins, destinations = (
        [cities.setdefault(plain_spelling(it), it) for it in table.labels(column(table, *names))]
        for names in _ENDS
    )
    rewards = table.numbers(column(table, "reward", "revenue", "profit")).tolist()
    costs = table.numbers(column(table, "empty cost", "cost")).tolist()
    heading = optional_column(table, 4, "periods", "takes")
    for other in table.headings if heading is None else ():
        if re.search("day|hour|week|time", other, re.IGNORECASE):
            raise InputError(f"{table.name}: give {other!r} in the history's periods, as 'periods'")
    times = table.numbers(heading).tolist() if heading else [1] * len(table)
    takes = [whole_number(f"{table.name}: a lane's periods", time, 1, 1000) for time in times]
    lanes = list(map(Lane._make, zip(origins, destinations, rewards, costs, takes, strict=True)))
    Labels([lane[:2] for lane in lanes], "lane")
    return lanes


def _trucks(trucks: Any, lanes: list[Lane], mean_loads: Floats) -> dict[Hashable, float]:
    cities = Labels(list(dict.fromkeys(city for lane in lanes for city in lane[:2])), "city")
    if trucks is None or isinstance(trucks, Number):
        busy = max(1, round(float(mean_loads @ [lane.takes for lane in lanes])))
        total = whole_number("trucks", busy if trucks is None else trucks, 0, 10**9)
        origins = cities.positions([lane.origin for lane in lanes])
        reached = np.bincount(origins, mean_loads + 1e-9, len(cities)).cumsum()
        counts = np.diff((total * reached / reached[-1]).round(), prepend=0)
    else:
        counts = amounts_by_label("trucks", trucks, cities, 0.0)
    return dict(zip(cities.names, counts.tolist(), strict=True))
