"""What all trained policies share."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from forehedge.adp.plots import plot_curve
from forehedge.adp.randomness.draws import Floats
from forehedge.adp.rules import Model, Rule
from forehedge.adp.stepsizes import Stepsize
from forehedge.display import Display, Displayed
from forehedge.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Arrays = Mapping[str, NDArray[Any]]


class Approximation:
    """A form for the value of the future, and a way to fit it."""

    def policy(self, model: Any, settings: Settings) -> TrainedPolicy:
        """A policy that has learned nothing yet."""
        raise NotImplementedError


@dataclass(frozen=True)
class Settings:
    """The arguments of `train`. None leaves a choice to the approximation."""

    values: Approximation
    stepsize: Stepsize | None
    explore: float | None
    double_pass: float | None
    seed: int
    solver: Any

    def refuse(self, reason: str, *names: str) -> None:
        for name in names:
            if getattr(self, name):
                raise InputError(f"{name}= does not apply here: {reason}")


class TrainedPolicy(Rule, Displayed):
    """What `train` returns.

    Attributes
    ----------
    curve
        The value of each training path. It includes learning and exploring, so score the policy
        with `fh.simulate`.
    interrupted
        Whether Ctrl-C ended the training.
    """

    report_name = "Trained"
    model: Model
    bounds: list[float] | None = None

    def __init__(self, model: Any, settings: Settings, sign: float) -> None:
        self.model, self.settings, self.interrupted = model, settings, False
        self._sign = sign
        self._rewards: list[float] = []

    @property
    def iterations(self) -> int:
        return len(self._rewards)

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def curve(self) -> Floats:
        return self._sign * np.array(self._rewards, np.float64)

    def learn(self, iterations: range, report: Callable[[], None]) -> None:
        """Follow these paths, add their rewards to the curve, and `report` now and then."""
        raise NotImplementedError

    def arrays(self) -> Arrays:
        """All that has been learned. An array of objects holds labels."""
        return {"rewards": np.array(self._rewards)}

    def restore(self, arrays: Arrays) -> None:
        self._rewards = arrays["rewards"].astype(np.float64).tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.model, self.settings, self.arrays()
        return rebuilt, arguments, {"interrupted": self.interrupted}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what was learned as an npz file, for `fh.adp.load`. The model is not in it."""
        from forehedge.adp.saving import save

        save(self, path)

    def plot_curve(self, ax: Axes | None = None) -> Axes:
        """The value of each training path and their running mean; for cuts also the bound."""
        return plot_curve(self.curve, self.bounds, self._sign > 0, ax)

    def display(self) -> Display:
        return Display(
            f"Policy for {self.model!r}",
            ["values", type(self.settings.values).__name__],
            self._facts(),
        )

    def _facts(self) -> list[list[str]]:
        facts = [
            ["iterations", f"{self.iterations:,}" + " (interrupted)" * self.interrupted],
            ["seed", str(self.seed)],
        ]
        if self.iterations:
            recent = self.curve[self.iterations * 3 // 4 :]
            facts.append([f"mean of the last {len(recent):,} paths", f"{recent.mean():.6g}"])
        return facts


def rebuilt(model: Model, settings: Settings, arrays: Arrays) -> TrainedPolicy:
    policy = settings.values.policy(model, settings)
    policy.restore(arrays)
    return policy
