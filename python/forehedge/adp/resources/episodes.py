"""One path through a model, period by period, and states as users see them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.adp.randomness.ranges import MAX_SIZE, check_each
from forehedge.adp.resources.amounts import amounts_by_label
from forehedge.adp.resources.form import Form, Step
from forehedge.adp.resources.names import State
from forehedge.arguments import mapping
from forehedge.errors import InputError
from forehedge.labels import Labels


class Episode:
    """The first trial of `batch`, whose series are `rows`."""

    def __init__(self, form: Form, batch: Batch, rows: Floats) -> None:
        self._form, self._batch, self._rows = form, batch, rows
        self.period, self.state = 0, form.start
        self.changed: list[float] = []
        self.reward = self.waste = self._lost = 0.0

    @classmethod
    def of_trial(cls, form: Form, seed: int, trial: int) -> Episode:
        batch = Batch.of(seed, range(trial, trial + 1))
        return cls(form, batch, form.series.paths(batch)[0])

    @property
    def is_over(self) -> bool:
        return self.period == len(self._rows)

    @property
    def moment(self) -> tuple[int, Floats, Floats]:
        """What a decider takes."""
        return self.period, self.state, self._rows[self.period]

    @property
    def unmet(self) -> float:
        return self._lost + float(self.state[self._form.n_holdings :].sum())

    def advance(self, step: Step) -> None:
        self.reward += self._form.discount**self.period * step.reward
        self._lost += step.lost
        self.waste += step.waste
        self.state, self.changed = self._form.changer.apply(step.post, self._batch, self.period)
        self.period += 1


def observed(form: Form, period: int, state: Floats, row: Floats) -> State:
    stock, demand = state[: form.n_holdings].copy(), row[form.amounts]
    stock[: len(form.supplies)] += row[form.supplies]
    demand[form.backlogs] += state[form.n_holdings :]
    return State(
        period,
        dict(zip(form.entries.names, stock.tolist(), strict=False)),
        dict(zip(form.demands.names, demand.tolist(), strict=True)),
        {name: float(row[slot]) for name, slot in form.series.parameter_slots.items()},
    )


def stated(
    form: Form, period: int, stock: Any, demand: Any, parameters: Mapping[str, float] | None
) -> tuple[int, Floats, Floats]:
    """The moment that a user describes. It has no supply or backlog apart from what is stated."""
    period = form.within_horizon(period)
    row = form.series.row_given(period, mapping("parameters", parameters))
    row[form.supplies] = 0.0
    if demand is None and len(form.demands):
        raise InputError("give this period's demand, as a dict by name; {} if there is none")
    row[form.amounts] = _within("demand", demand, form.demands, 0.0, 0.0)
    return period, stated_stock(form, stock), row


def stated_stock(form: Form, stock: Any) -> Floats:
    # Nothing of a resource is a natural default. A reservoir's level has none.
    missing, floor = (0.0, 0.0) if len(form.supplies) else (None, -MAX_SIZE)
    return _within("stock", stock, form.entries, floor, missing)


def _within(name: str, given: Any, labels: Labels, floor: float, missing: float | None) -> Floats:
    amounts = amounts_by_label(name, {} if given is None else given, labels, missing)
    check_each(lambda at: f"the {name} of {labels.names[at]!r}", amounts, floor, MAX_SIZE)
    return amounts
