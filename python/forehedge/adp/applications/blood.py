"""A blood bank: eight types that age, and urgent and elective demand for each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from forehedge import adp
from forehedge.adp.applications.dated import DatedTable, column, mapped, opened, optional_column
from forehedge.adp.randomness.quantities import Amount
from forehedge.adp.resources.amounts import is_table, plain_spelling
from forehedge.arguments import real_number, whole_number
from forehedge.errors import InputError

TYPES = ("AB+", "AB-", "A+", "A-", "B+", "B-", "O+", "O-")
MAX_SHELF_LIFE = 400

_TYPE = re.compile(r"(ab|a|b|o|0)(?:rhd?)?(?:(\+|pos(?:itive)?)|-|neg(?:ative)?)(?:ve)?")
_TYPE_COLUMNS = "type", "blood type", "group", "blood group"


def blood(
    history: Any,
    stock: Any = None,
    shelf_life: int = 3,
    *,
    urgent_reward: float = 30,
    elective_reward: float = 5,
    match_reward: float = 5,
    discard_cost: float = 10,
    period: str | None = None,
    holdout: float = 0.25,
    day_first: bool | None = None,
) -> adp.ResourceModel:
    """An ongoing blood bank that trains on the earlier part of its history and scores on the rest.

    Resources are `(type, age)`, and demands `(type, "urgent")` and `(type, "elective")`.

    Parameters
    ----------
    history
        A file, a data frame or a dict of lists, with the columns date, type, donations, urgent and
        elective. One column of demand may replace the last two, and counts as urgent.
    stock
        On hand at the start: a table with the columns type, units and optionally age, or a dict by
        type or by (type, age).
    shelf_life
        In periods. A unit of age `shelf_life - 1` is used or discarded.
    match_reward
        Added where a patient gets their own type.
    period
        "hour", "day", "week" or "month". By default the dates tell.
    """
    dated = DatedTable(history, period, day_first)
    table, shelf_life = dated.table, whole_number("shelf_life", shelf_life, 1, MAX_SHELF_LIFE)
    types = mapped(table.labels(column(table, *_TYPE_COLUMNS)), lambda it: TYPES.index(_type(it)))
    headings = {
        "donations": column(table, "donations", "donated", "supply"),
        "urgent": column(table, "urgent", "urgent demand", "demand"),
        "elective": optional_column(table, 4, "elective", "elective demand"),
    }
    known: dict[tuple[str, str], Any] = {}
    for flow, heading in headings.items():
        amounts = dated.counts(heading) * (heading is not None)
        known |= zip(((it, flow) for it in TYPES), dated.sums(types, 8, amounts), strict=True)
    past = adp.History(known, holdout)
    model = adp.ResourceModel(
        dated.horizon(max(15, 4 * shelf_life)),
        cycle=dated.calendar.cycle,
        ongoing=True,
        name=f"Blood bank by {dated.calendar.length}",
    )
    model.calendar = dated.calendar
    rewards = {"urgent": urgent_reward, "elective": elective_reward}
    stock_bank(model, lambda *key: past[key], _stock(stock, shelf_life), shelf_life)
    add_decisions(model, shelf_life, rewards, match_reward, discard_cost)
    past.split(dated.calendar.cycle)
    return model


def stock_bank(
    model: adp.ResourceModel,
    flow: Callable[[str, str], Amount],
    stock: Mapping[tuple[str, int], float],
    shelf_life: int,
) -> None:
    """Add the resources and demands. `flow` gives a type's "donations", "urgent" or "elective"."""
    for kind in TYPES:
        for age in range(shelf_life):
            model.resource(
                (kind, age),
                stock=stock.get((kind, age), 0),
                supply=0 if age else flow(kind, "donations"),
                # Of units that serve equally well, keep the fresher.
                tie_break=0.001 * (shelf_life - age),
            )
        for urgency in ("urgent", "elective"):
            model.demand((kind, urgency), flow(kind, urgency))


def add_decisions(
    model: adp.ResourceModel,
    shelf_life: int,
    rewards: Mapping[str, float],
    match_reward: float,
    discard_cost: float,
) -> None:
    rewards = {name: real_number(f"{name}_reward", rewards[name]) for name in rewards}
    match_reward = real_number("match_reward", match_reward)
    for donor in TYPES:
        patients = [patient for patient in TYPES if _antigens(donor) <= _antigens(patient)]
        for age in range(shelf_life):
            for patient in patients:
                for urgency, reward in rewards.items():
                    bonus = match_reward * (patient == donor)
                    model.serve((donor, age), (patient, urgency), reward=reward + bonus)
            if age + 1 < shelf_life:
                model.hold((donor, age), becomes=(donor, age + 1))
            else:
                model.discard((donor, age), cost=discard_cost)


def _antigens(kind: str) -> set[str]:
    return set(kind) - {"O", "-"}


def _type(label: Hashable) -> str:
    found = _TYPE.fullmatch(plain_spelling(label))
    if found is None:
        raise InputError(f"{label!r} is not a blood type; use {', '.join(TYPES)}")
    return found[1].upper().replace("0", "O") + ("+" if found[2] else "-")


def _stock(stock: Any, shelf_life: int) -> dict[tuple[str, int], float]:
    rows: Any = []
    if is_table(stock):
        table = opened(stock, "stock")
        heading = optional_column(table, 2, "age")
        ages = table.numbers(heading).tolist() if heading else [0] * len(table)
        keys = zip(table.labels(column(table, *_TYPE_COLUMNS)), ages, strict=True)
        units = table.numbers(column(table, "units", "stock", "count"), blank=0.0).tolist()
        rows = zip(keys, units, strict=True)
    elif hasattr(stock, "items"):
        rows = stock.items()
    elif stock is not None:
        raise InputError(f"stock must be a table, or a dict by type, not {stock!r:.40}")
    totals: dict[tuple[str, int], float] = defaultdict(float)
    for key, count in rows:
        kind, age = key if isinstance(key, tuple) and len(key) == 2 else (key, 0)
        age = whole_number(f"with this shelf life, the age of {kind}", age, 0, shelf_life - 1)
        totals[_type(kind), age] += real_number(f"the stock of {kind}", count, 0)
    return totals
