"""How built-in policies and the two kinds of model meet."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Self, TypeGuard

from forehedge._core import adp as core
from forehedge.adp.randomness.draws import Batch
from forehedge.errors import InputError
from forehedge.protocol import Policy, Problem, Session

if TYPE_CHECKING:
    from forehedge.adp.processes.process import Process
    from forehedge.adp.resources.base import StagedModel
    from forehedge.adp.resources.deciders import Decider

Chooser = Callable[[int, Hashable], int]
"""From a period and a state, the position of an action among the state's choices."""

# Series count up from 1.
_POLICY_SERIES = 0


class Model(Problem):
    """A model is also the setting that its policies are started on."""

    @abstractmethod
    def session(self, rule: Rule) -> Session: ...

    @abstractmethod
    def copy(self) -> Self: ...

    @abstractmethod
    def shape(self) -> list[Any]:
        """Models of one shape can use each other's policies. JSON keeps it as it is."""


class Rule:
    """A built-in policy. It can play one kind of model, or both."""

    def start(self, setting: Any, seed: int | None = None) -> Session:
        """A session whose `offer` takes a `State`, or for a `Process`, a `Situation`."""
        return checked_model(setting).session(self)

    def decider(self, model: StagedModel) -> Decider:
        raise InputError(f"this {type(self).__name__} is for a Process, not for {model!r}")

    def chooser(self, process: Process) -> Chooser:
        raise InputError(f"this {type(self).__name__} is for models of resources, not a Process")


def checked_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise InputError(f"expected a ResourceModel, LinearModel or Process, not {model!r:.40}")
    return model


def is_built_in(policy: Policy) -> TypeGuard[Rule]:
    return isinstance(policy, Rule) and type(policy).start is Rule.start


def started(policy: Policy, model: Model, seed: int) -> Session:
    session = policy.start(model, seed)
    if not callable(getattr(session, "offer", None)):
        raise InputError(
            f"{type(policy).__name__}.start must return an object with an offer method"
        )
    return session


def policy_seeds(batch: Batch) -> list[int]:
    return core.path_seed(batch, _POLICY_SERIES)
