"""`LinearModel`: a stage written in PuLP."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from forehedge.adp.randomness.draws import Floats
from forehedge.adp.randomness.quantities import Amount, Quantity, as_quantity
from forehedge.adp.randomness.ranges import ANY
from forehedge.adp.randomness.series import Series
from forehedge.adp.resources.base import StagedModel
from forehedge.adp.resources.form import Form, LinearStage
from forehedge.arguments import real_number
from forehedge.errors import InputError
from forehedge.labels import Labels
from forehedge.lp import from_pulp


class LinearModel(StagedModel):
    """The same linear program in every period, linked by state variables.

    `problem` is a `pulp.LpProblem` whose objective is one period's reward or cost. It is copied
    here, so finish it first. The other arguments are those of `ResourceModel`.
    """

    def __init__(
        self,
        problem: Any,
        periods: int,
        *,
        discount: float = 1.0,
        cycle: int = 1,
        ongoing: bool = False,
        name: str = "Linear model",
    ) -> None:
        # In PuLP 4 a variable loses even its name once its problem is gone.
        self._program, self._problem = from_pulp(problem)[0], problem
        super().__init__(periods, discount, self._program.maximize, cycle, ongoing, name)
        self._variables = Labels(self._program.variable_names, "variable")
        self._states: dict[Hashable, tuple[int, int, float]] = {}
        self._fixed: dict[int, Quantity] = {}
        self._coefficients: dict[int, Quantity] = {}

    def __repr__(self) -> str:
        return f"{self._name} of {len(self._variables):,} variables over {self.periods} periods"

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_problem": None}

    def state(self, name: Hashable, *, before: Any, after: Any, stock: float = 0) -> None:
        """The variable `before` is fixed to the last period's `after`, and at first to `stock`."""
        Labels([*self._states, name], "state")
        columns = self._unused(before), self._unused(after)
        if columns[0] == columns[1]:
            raise InputError(f"the state {name!r} needs two variables, for before and after")
        self._states[name] = *columns, real_number(f"the stock of {name!r}", stock, *ANY)
        self._form = None

    def fix(self, variable: Any, value: Amount) -> None:
        """Fix a variable to data that is known before deciding, such as a demand or an inflow.

        Random data that is not yet a parameter becomes one, with the variable's name.
        """
        column = self._unused(variable)
        self._fixed[column] = self._named(self._program.variable_names[column], value)

    def coefficient(self, variable: Any, value: Amount) -> None:
        """Replace a variable's coefficient in the objective.

        Random data that is not yet a parameter becomes one, named "VARIABLE coefficient".
        """
        column = self._column(variable)
        name = f"{self._program.variable_names[column]} coefficient"
        self._coefficients[column] = self._named(name, value)

    def _column(self, variable: Any) -> int:
        return self._variables.position(getattr(variable, "name", variable))

    def _unused(self, variable: Any) -> int:
        column = self._column(variable)
        if column in self._fixed or any(column in state[:2] for state in self._states.values()):
            raise InputError(f"{self._variables.names[column]} is already a state, or fixed")
        return column

    def _named(self, name: str, value: Amount) -> Quantity:
        quantity, self._form = as_quantity(name, value), None
        return self.parameter(name, quantity) if quantity.is_hidden else quantity

    def _compile(self) -> Form:
        if not self._states:
            raise InputError("the model has no state; link its periods with model.state(…)")
        basics, program = self._basics(), self._program
        stage = self._stage(basics.series, basics.sign)
        nothing = np.empty(0, np.intp)
        return Form(
            *basics,
            entries=Labels(list(self._states), "state"),
            start=np.array([stock for _, _, stock in self._states.values()]),
            floor=program.lower[stage.after],
            supplies=nothing,
            demands=Labels([], "demand"),
            amounts=nothing,
            backlogs=nothing,
            decisions=Labels([program.variable_names[at] for at in stage.decisions], "variable"),
            changes=(),
            network=None,
            make_stage=lambda: stage,
            make_sizes=partial(_sizes, stage),
            tie_breaks=np.zeros(len(self._states)),
            has_own_integers=bool(stage.program.integer.any()),
        )

    def _stage(self, series: Series, sign: float) -> LinearStage:
        program, names = self._program, self._program.variable_names
        rewards, lower, upper = (
            np.array([series.constant(number) for number in numbers.tolist()], np.intp)
            for numbers in (program.costs, program.lower, program.upper)
        )
        for column, value in self._fixed.items():
            lower[column] = upper[column] = series.slot(f"the value of {names[column]}", value)
        for column, value in self._coefficients.items():
            rewards[column] = series.slot(f"the coefficient of {names[column]}", value)
        before, after = np.array([state[:2] for state in self._states.values()], np.int32).T.copy()
        is_decision = np.ones(len(names), bool)
        is_decision[[*before, *self._fixed]] = False
        none = np.empty(0, np.int32)
        return LinearStage(
            replace(
                program,
                maximize=True,
                offset=sign * program.offset,
                integer=program.integer & is_decision,
            ),
            rewards,
            np.full(len(names), sign),
            lower,
            upper,
            before,
            after,
            decisions=np.flatnonzero(is_decision).astype(np.int32),
            lost=none,
            waste=none,
        )


def _sizes(stage: LinearStage, form: Form) -> tuple[Floats, bool]:
    """A state's size is its range, or without one, the largest of the stocks and the fixed data."""
    peak = form.series.full(np.abs(form.series.means).max(axis=0))
    data = np.abs([*peak[stage.upper[stage.lower == stage.upper]], *form.start])
    sides = np.abs([*stage.program.row_lower, *stage.program.row_upper])
    largest = data.max() or sides[sides < np.inf].max(initial=0) or 1.0
    ranges = peak[stage.upper[stage.after]] - form.floor
    sizes = np.where((ranges > 0) & (ranges < np.inf), np.minimum(ranges, largest), largest)
    return sizes, bool(stage.program.integer[stage.after].all())
