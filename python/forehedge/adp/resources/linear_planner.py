"""The best decisions for a run of known periods, as one linear program that is kept in HiGHS."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from forehedge.adp.randomness.draws import Floats
from forehedge.adp.resources.form import Columns, Form, Step
from forehedge.errors import LimitError
from forehedge.lp import Program
from forehedge.lp.diagnosis import NoOptimumError
from forehedge.lp.resolving import Optimum, Resolver

# Solvers leave whole numbers off by up to about this much.
_ROUNDING = 1e-6
_SLIVER = 1e-13
_LEAST_SIZE, _MOST_AMOUNT = 1e-3, 1e10
_UNAVOIDED = ". Policies do not learn to avoid this, so give that constraint a dear way out"


class LinearPlanner:
    """Plans `length` periods. Callers may add columns and rows to `resolver`, for the future."""

    def __init__(self, form: Form, length: int = 1, solver: Any = None) -> None:
        _check_units(form)
        self._form, self._stage, self._length = form, form.stage, length
        stage, width = form.stage, len(form.stage.rewards)
        self._offsets = width * np.arange(length, dtype=np.int32)[:, None]
        self._weights = form.discount ** np.arange(length)[:, None]
        self._repriced = np.flatnonzero(stage.rewards >= 0).astype(np.int32)
        varies = (stage.lower >= 0) | (stage.upper >= 0)
        self._rebounded = np.flatnonzero(varies).astype(np.int32)
        self._integers = np.flatnonzero(stage.program.integer).astype(np.int32)
        self.resolver = Resolver(self._stacked(), None if isinstance(solver, str) else solver)
        self._link_periods()

    def _stacked(self) -> Program:
        stage, program, length = self._stage, self._stage.program, self._length
        numbers = self._form.series.full(np.zeros(len(self._form.series)))
        lower, upper = np.tile(numbers[[stage.lower, stage.upper]], length)
        # Later states follow from the links alone.
        later_states = (self._offsets[1:] + stage.before).ravel()
        lower[later_states], upper[later_states] = -np.inf, np.inf
        later = ["", *(f" {ahead} periods later" for ahead in range(1, length))]
        return replace(
            program,
            costs=(self._weights * stage.signs * numbers[stage.rewards]).ravel(),
            offset=program.offset * float(self._weights.sum()),
            lower=lower,
            upper=upper,
            integer=np.zeros(len(lower), bool),
            starts=np.cumsum([0, *np.tile(np.diff(program.starts), length)], dtype=np.int32),
            columns=(self._offsets + program.columns).ravel(),
            coefficients=np.tile(program.coefficients, length),
            row_lower=np.tile(program.row_lower, length),
            row_upper=np.tile(program.row_upper, length),
            variable_names=[name + when for when in later for name in program.variable_names],
            row_names=[name + when for when in later for name in program.row_names],
        )

    def _link_periods(self) -> None:
        """Each state is what the period before left, with the changes that are to be expected."""
        shares = [{entry: 1.0} for entry in range(len(self._stage.after))]
        for entry, becomes, chance in self._form.changes:
            shares[entry][entry] -= chance
            if becomes is not None:
                shares[becomes][entry] = shares[becomes].get(entry, 0.0) + chance
        for earlier, later in zip(self._offsets[:-1, 0], self._offsets[1:, 0], strict=True):
            for entry, name in enumerate(self._form.entries.names):
                sources = earlier + self._stage.after[list(shares[entry])]
                columns = [later + self._stage.before[entry], *sources]
                weights = [-1.0, *shares[entry].values()]
                self.resolver.add_row(f"the carrying over of {name}", columns, weights, 0, 0)

    def load(self, state: Floats, rows: Floats) -> None:
        """Set the starting state, and a row of series for each period."""
        stage, numbers = self._stage, self._form.series.full(rows.reshape(self._length, -1))
        self._numbers = numbers[0]
        self.load_state(state)
        if (columns := self._rebounded).size:
            lower, upper = numbers[:, stage.lower[columns]], numbers[:, stage.upper[columns]]
            self.resolver.set_bounds(
                (self._offsets + columns).ravel(), lower.ravel(), upper.ravel()
            )
        if (columns := self._repriced).size:
            rewards = self._weights * stage.signs[columns] * numbers[:, stage.rewards[columns]]
            self.resolver.set_costs((self._offsets + columns).ravel(), rewards.ravel())

    def load_state(self, state: Floats) -> None:
        self._state = state
        self.resolver.set_bounds(self._stage.before, state, state)

    def bounds(self, columns: Columns) -> tuple[Floats, Floats]:
        """The model's own bounds on these columns, in the first period that was loaded."""
        return self._numbers[self._stage.lower[columns]], self._numbers[self._stage.upper[columns]]

    def solve(self, period: int, whole: bool = False) -> Optimum:
        """The optimum of what was loaded. With `whole`, the first period keeps its integers."""
        try:
            optimum = self.resolver.solve()
            # A big M turns a sliver of the user's own integer into a real amount.
            slack = _SLIVER if self._form.has_own_integers else _ROUNDING
            integers = optimum.values[self._integers]
            if whole and not _are_whole(integers, slack) and self._can_be_whole():
                return self.resolver.solve_whole(self._integers)
        except NoOptimumError as cause:
            advice = _UNAVOIDED if period and not cause.is_unbounded else ""
            raise NoOptimumError(
                f"period {period} is {cause}{advice}", cause.is_unbounded
            ) from None
        return optimum

    def _can_be_whole(self) -> bool:
        """A fraction of a unit on hand has to go somewhere."""
        form = self._form
        on_hand = [*self._state[: len(form.supplies)], *self._numbers[form.supplies]]
        return form.has_own_integers or (form.sizes[1] and _are_whole(np.array(on_hand)))

    def step(self, optimum: Optimum, rounding: float = _ROUNDING) -> Step:
        """What the first period of `optimum` comes to."""
        stage = self._stage
        values = optimum.values[: len(stage.rewards)]
        nearest = values.round()
        # Adding 0 turns −0 into 0.
        values = np.where(np.abs(values - nearest) < rounding, nearest, values) + 0.0
        reward = (values * stage.signs * self._numbers[stage.rewards]).sum() + stage.program.offset
        return Step(
            values[stage.decisions],
            np.maximum(values[stage.after], self._form.floor),
            float(reward),
            float(values[stage.lost].sum()),
            float(values[stage.waste].sum()),
        )


def _are_whole(values: Floats, slack: float = _ROUNDING) -> bool:
    return bool((np.abs(values - values.round()) < slack).all())


def _check_units(form: Form) -> None:
    """HiGHS's tolerances are absolute, so outside these sizes it returns wrong optima."""
    numbers = form.series.full(np.abs(form.series.sample).max(axis=0))
    # A resource's size also counts its limits, which may be huge without harm.
    amounts = (form.start, numbers[form.supplies], numbers[form.amounts])
    amount = (np.concatenate(amounts) if len(form.supplies) else form.sizes[0]).max()
    reward = np.abs(numbers[form.stage.rewards]).max()
    for noun, size, most in (("amount", amount, _MOST_AMOUNT), ("reward", reward, np.inf)):
        if size and not _LEAST_SIZE <= size <= most:
            raise LimitError(
                f"the largest {noun} is {size:.3g}, and linear programs need it from "
                f"{_LEAST_SIZE:g} to {most:g}; measure {noun}s in another unit"
            )
