"""Playing a policy that is written in Python, and checking what it answers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from forehedge.adp.randomness.draws import Floats
from forehedge.adp.randomness.ranges import check_each
from forehedge.adp.resources.deciders import Decider
from forehedge.adp.resources.episodes import observed
from forehedge.adp.resources.form import Form, Step
from forehedge.adp.resources.linear_planner import LinearPlanner
from forehedge.adp.resources.names import Decision
from forehedge.adp.resources.plans import Plan
from forehedge.adp.rules import started
from forehedge.errors import InputError
from forehedge.protocol import Policy

if TYPE_CHECKING:
    from forehedge.adp.resources.base import StagedModel


class Referee(Decider):
    """An action is a dict of amounts by decision.

    In a resource model an absent decision is 0. In a linear model an absent variable is chosen for
    the best result of the period, unless the action is a whole `Plan`.
    """

    def __init__(self, model: StagedModel, policy: Policy) -> None:
        self._model, self._policy, self._form = model, policy, model.form
        self._planner = LinearPlanner(model.form)

    def begin(self, seed: int) -> None:
        self._planner.resolver.forget_basis()
        self._session = started(self._policy, self._model, seed)

    def step(self, period: int, state: Floats, row: Floats) -> Step:
        form, planner = self._form, self._planner
        action = self._session.offer(observed(form, period, state, row))
        try:
            planner.load(state, row)
            allowed = planner.bounds(form.stage.decisions)
            planner.resolver.set_bounds(form.stage.decisions, *_fixed(form, action, *allowed))
            return planner.step(planner.solve(period, whole=form.has_own_integers))
        except InputError as cause:
            raise InputError(f"{type(self._policy).__name__}'s answer fails: {cause}") from None


def _fixed(form: Form, action: Any, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """The bounds of the decisions, narrowed to what `action` says."""
    if not isinstance(action, Mapping):
        raise InputError(f"it must be a dict of amounts by decision, not {action!r:.40}")
    named = {_key(decision): amount for decision, amount in action.items()}
    amounts = form.decisions.each("the action", named, missing=0.0).astype(np.float64)
    is_set = np.full(len(amounts), bool(len(form.supplies)) or isinstance(action, Plan))
    is_set[form.decisions.positions(named)] = True
    narrowed = np.where(is_set, amounts, lower), np.where(is_set, amounts, upper)
    check_each(lambda at: f"'{form.decisions.names[at]}'", narrowed[0], lower, upper, slack=1e-6)
    return narrowed


def _key(decision: Any) -> Any:
    """A PuLP variable stands for its name."""
    return decision if isinstance(decision, Decision) else getattr(decision, "name", decision)
