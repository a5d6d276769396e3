"""Any model as a Gymnasium environment."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from forehedge.adp.processes.process import Process
from forehedge.adp.resources.base import StagedModel
from forehedge.adp.rules import Model, checked_model
from forehedge.errors import InputError
from forehedge.extras import optional


def environment(
    model: Model,
    *,
    actions: Sequence[Any] | None = None,
    features: Callable[[Any], Sequence[float]] | None = None,
) -> Any:
    """A `gymnasium.Env` whose episodes are the model's paths. Costs become negative rewards.

    After `reset(seed=s)`, episodes are the trials 0, 1, … of `fh.simulate(model, …, seed=s)`.
    Rewards are not discounted. `info["state"]` is what a forehedge policy would be offered.

    For resources, an observation is the period, the stock, the demand and the parameters. An action
    is an amount for each decision, and the nearest feasible plan is carried out.

    For a `Process`, an observation is the period and `features(state)`, by default the state's
    position among those that can be reached. An action is a position in `actions`, by default all
    that can occur. One that `info["action_mask"]` rules out is replaced by the state's first. A
    process that only samples its outcomes needs both arguments.
    """
    optional("gymnasium", "environment()")
    if isinstance(checked_model(model), StagedModel) and not (actions is None and features is None):
        raise InputError("actions and features are for a Process")
    if isinstance(model, Process):
        from forehedge.adp.processes.environment import ProcessEnvironment

        return ProcessEnvironment(model, actions, features)
    from forehedge.adp.resources.environment import StagedEnvironment

    assert isinstance(model, StagedModel)
    return StagedEnvironment(model.form)
