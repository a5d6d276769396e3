"""Deciding for a state that a user gives."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from numbers import Number
from typing import TYPE_CHECKING, Any

from forehedge.adp.randomness.draws import Floats
from forehedge.adp.resources.calendar import Calendar
from forehedge.adp.resources.deciders import Decider
from forehedge.adp.resources.episodes import stated
from forehedge.adp.resources.names import State
from forehedge.adp.resources.plans import Plan
from forehedge.arguments import whole_number
from forehedge.errors import InputError

if TYPE_CHECKING:
    from forehedge.adp.resources.base import StagedModel


class Session:
    """Answers each `State` with a `Plan`. It remembers nothing between them."""

    def __init__(self, model: StagedModel, decider: Decider) -> None:
        self._form, self._calendar, self._decider = model.form, model.calendar, decider
        self._lock = threading.Lock()

    def offer(self, state: State, /) -> Plan:
        if not isinstance(state, State):
            raise InputError(f"offer takes an fh.adp.State, not {state!r:.40}")
        return self.decide(state.stock, state.demand, state.period, state.parameters)

    def decide(
        self, stock: Any, demand: Any, period: Any, parameters: Mapping[str, float] | None
    ) -> Plan:
        number = period_number(self._calendar, period)
        moment = stated(self._form, number, stock, demand, parameters)

        def margins() -> tuple[Floats, Floats]:
            with self._lock:
                self._decider.begin(0)
                return self._decider.margins(*moment)

        with self._lock:
            self._decider.begin(0)
            return Plan(self._form, number, self._decider.step(*moment), margins)


def period_number(calendar: Calendar | None, period: Any) -> int:
    if calendar is None or isinstance(period, Number):
        return whole_number("period", period)
    return calendar.period(period)
