"""What `ResourceModel` and `LinearModel` share."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

from forehedge.adp.randomness.draws import Horizon
from forehedge.adp.randomness.quantities import Amount, Parameter, as_quantity
from forehedge.adp.randomness.series import Series
from forehedge.adp.resources.calendar import Calendar
from forehedge.adp.resources.form import Basics, Form
from forehedge.adp.resources.live import Session
from forehedge.adp.resources.names import spelled
from forehedge.adp.resources.simulated import replay_trial, run_trials
from forehedge.adp.rules import Model, Rule
from forehedge.arguments import flag, real_number, whole_number
from forehedge.errors import InputError
from forehedge.protocol import Outcomes, Policy, Replay, Trials

MAX_PERIODS = 100_000


class StagedModel(Model):
    calendar: Calendar | None = None
    """Lets `decide` take a date for its period."""

    def __init__(
        self, periods: int, discount: float, maximize: bool, cycle: int, ongoing: bool, name: str
    ) -> None:
        periods = whole_number("periods", periods, 1, MAX_PERIODS)
        self._horizon = Horizon(periods, whole_number("cycle", cycle, 1, periods))
        self._discount = real_number("discount", discount, 0, 1)
        self._maximize, self._ongoing = flag("maximize", maximize), flag("ongoing", ongoing)
        self._name = str(name)
        if self._ongoing and periods < cycle + 2:
            raise InputError(f"an ongoing model needs at least {cycle + 2} periods to learn from")
        self._parameters: dict[str, Parameter] = {}
        self._form: Form | None = None

    @property
    def periods(self) -> int:
        return self._horizon.periods

    def parameter(self, name: str, value: Amount) -> Parameter:
        """Name a quantity that is seen before each decision, such as a price or the weather.

        Use the result wherever a number goes. All its uses share one draw a period.
        """
        if not isinstance(name, str) or name in self._parameters:
            raise InputError(f"each parameter needs a text name of its own; {name!r:.40} is not")
        self._parameters[name] = Parameter(name, as_quantity(f"the parameter {name!r}", value))
        self._form = None
        return self._parameters[name]

    @property
    def form(self) -> Form:
        """The model as the solvers take it. Private to forehedge."""
        if self._form is None:
            self._form = self._compile()
        return self._form

    @abstractmethod
    def _compile(self) -> Form: ...

    def _basics(self) -> Basics:
        series = Series(self._horizon, self._parameters)
        return Basics(series, self._discount, 1.0 if self._maximize else -1.0, self._ongoing)

    def copy(self) -> Self:
        """A model that later additions to this one do not reach."""
        twin = object.__new__(type(self))
        vars(twin).update(
            (key, copy.copy(value) if isinstance(value, dict | list) else value)
            for key, value in vars(self).items()
        )
        twin._form = self.form
        return twin

    def shape(self) -> list[Any]:
        return [self.periods, *map(spelled, self.form.entries.names)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_form": None}

    def session(self, rule: Rule) -> Session:
        return Session(self, rule.decider(self))

    def run(self, policies: Sequence[Policy], trials: Trials) -> Outcomes:
        return run_trials(self, policies, trials)

    def replay(self, policy: Policy, seed: int, trial: int) -> Replay:
        return replay_trial(self, policy, seed, trial)
