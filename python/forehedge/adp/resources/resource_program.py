"""One period of a resource model as a linear program."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from forehedge.adp.resources.form import LinearStage
from forehedge.adp.resources.names import spelled
from forehedge.adp.resources.numbering import Numbered
from forehedge.lp import Program


class _Columns:
    """Columns by their slots. Every row says that its terms sum to 0."""

    def __init__(self, model: Numbered) -> None:
        self._zero, self._infinity = model.zero, model.infinity
        self.names: list[str] = []
        self.slots: list[tuple[int, int, int]] = []
        self.signs: list[float] = []

    def add(
        self,
        name: str,
        lower: int | None = None,
        upper: int | None = None,
        reward: int | None = None,
        sign: float = 1.0,
    ) -> int:
        self.names.append(name)
        self.signs.append(sign)
        self.slots.append(
            (
                self._zero if reward is None else reward,
                self._zero if lower is None else lower,
                self._infinity if upper is None else upper,
            )
        )
        return len(self.names) - 1


def resource_stage(model: Numbered, whole: bool) -> LinearStage:
    columns, labels = _Columns(model), [spelled(name) for name in model.entries.names]
    on_hand, holdings = len(model.resources), len(model.resources) + len(model.transit)
    decisions = [
        columns.add(f"'{decision}'", upper=slots.most, reward=slots.reward)
        for decision, slots in zip(model.parts.decisions, model.decisions, strict=True)
    ]
    before = [columns.add(f"the stock of {label}") for label in labels]
    capacities = [*(it.capacity for it in model.resources), *[None] * len(model.transit)]
    after = [
        columns.add(f"what is left of {label}", upper=capacity)
        for label, capacity in zip(labels, capacities, strict=False)
    ]

    used = [
        {before[at]: -1.0, columns.add("a supply", it.supply, it.supply): -1.0}
        for at, it in enumerate(model.resources)
    ]
    carried = [{after[entry]: -1.0} for entry in range(holdings)]
    for entry, later in enumerate(model.transit, on_hand):
        carried[later][before[entry]] = 1.0
    met, lost = [], []
    for demand in model.demands:
        most_short = model.zero if demand.is_required else None
        short = columns.add(
            f"unmet {demand.name}", upper=most_short, reward=demand.penalty, sign=-1
        )
        met.append({short: 1.0, columns.add("a demand", demand.amount, demand.amount): -1.0})
        if demand.backlog is None:
            lost.append(short)
        else:
            after.append(short)
            met[-1][before[demand.backlog]] = -1.0
    effects = model.parts.decisions.values()
    for column, slots, effect in zip(decisions, model.decisions, effects, strict=True):
        for rows, row, weight in (
            (used, slots.source, 1.0),
            (used, slots.now, -1.0),
            (carried, slots.later, 1.0),
            (met, slots.demand, effect.rate),
        ):
            if row is not None:
                rows[row][column] = weight
    column_of = dict(zip(model.parts.decisions, decisions, strict=True))
    limited = [
        {column_of[decision]: weight for decision, weight in limit.weights.items()}
        | {columns.add(f"the limit {limit.name!r}", *slots): -1.0}
        for limit, slots in zip(model.parts.limits, model.limits, strict=True)
    ]

    # A failure is blamed on the earliest row that can explain it.
    row_names = [
        *(f"the limit {limit.name!r}" for limit in model.parts.limits),
        *(f"the demand {demand.name}" for demand in model.demands),
        *(f"the rule that each unit of {it.name} gets one decision" for it in model.resources),
        *(f"the capacity of {label}" for label in labels[:holdings]),
    ]
    rewards, lower, upper = np.array(columns.slots, np.intp).T
    integer = np.arange(len(columns.names)) < len(decisions) * whole
    return LinearStage(
        _program([*limited, *met, *used, *carried], row_names, columns.names, integer),
        rewards,
        np.array(columns.signs, np.float64),
        lower,
        upper,
        before=np.array(before, np.int32),
        after=np.array(after, np.int32),
        decisions=np.array(decisions, np.int32),
        lost=np.array(lost, np.int32),
        waste=np.flatnonzero([it.is_waste for it in model.decisions]).astype(np.int32),
    )


def _program(
    rows: list[dict[int, float]], row_names: list[str], names: list[str], integer: NDArray[np.bool_]
) -> Program:
    unset, balanced = np.zeros(len(names)), np.zeros(len(rows))
    return Program(
        maximize=True,
        costs=unset,
        offset=0.0,
        lower=unset,
        upper=unset,
        integer=integer,
        starts=np.cumsum([0, *map(len, rows)], dtype=np.int32),
        columns=np.array([column for row in rows for column in row], np.int32),
        coefficients=np.array([weight for row in rows for weight in row.values()], np.float64),
        row_lower=balanced,
        row_upper=balanced,
        variable_names=names,
        row_names=row_names,
    )
