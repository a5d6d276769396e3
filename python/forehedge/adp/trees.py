"""Decision trees, and what a forecast is worth."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, TypeAlias

from forehedge.adp.randomness.distributions import checked_chances
from forehedge.arguments import flag, real_number
from forehedge.display import Display, Displayed
from forehedge.errors import InputError

Node: TypeAlias = "float | Choice | Chance"
Weights: TypeAlias = Mapping[Hashable, float]

_MOST_SHOWN = 60


class _Tree(Displayed):
    value: float
    branches: Mapping[Hashable, Node]

    def _remark(self, branch: Hashable) -> str:
        raise NotImplementedError

    def _rows(self) -> Iterator[list[str]]:
        waiting = [(0, self, branch) for branch in reversed(list(self.branches))]
        while waiting:
            depth, parent, branch = waiting.pop()
            node = parent.branches[branch]
            yield ["  " * depth + str(branch), parent._remark(branch), f"{_value(node):.8g}"]
            if isinstance(node, _Tree):
                waiting += [(depth + 1, node, each) for each in reversed(list(node.branches))]

    def display(self) -> Display:
        rows = list(itertools.islice(self._rows(), _MOST_SHOWN + 1))
        notes = ["and more"] * (len(rows) > _MOST_SHOWN)
        title = f"Expected value {self.value:.8g}"
        return Display(title, ["branch", "", "value"], rows[:_MOST_SHOWN], notes, label_columns=2)


class Choice(_Tree):
    """A decision among `options`, each a payoff or a further node. It takes the `best`."""

    def __init__(self, options: Mapping[Hashable, Node], maximize: bool = True) -> None:
        self.branches = dict(_filled("options", options))
        values = {name: _value(node, name) for name, node in self.branches.items()}
        self.best = (max if flag("maximize", maximize) else min)(values, key=values.__getitem__)
        self.value = values[self.best]

    def _remark(self, branch: Hashable) -> str:
        return "best" if branch == self.best else ""


class Chance(_Tree):
    """An event. Each of `outcomes` is its probability, and a payoff or a further node."""

    def __init__(self, outcomes: Mapping[Hashable, tuple[float, Node]]) -> None:
        self.probabilities = _chances("outcomes", _pairs("outcomes", outcomes))
        self.branches = {name: node for name, (_, node) in outcomes.items()}
        self.value = math.fsum(
            self.probabilities[name] * _value(node, name) for name, node in self.branches.items()
        )

    def _remark(self, branch: Hashable) -> str:
        return f"{self.probabilities[branch]:.4g}"


class Information(Displayed):
    """What it is worth to hear a forecast before acting.

    The `prior` is worked out from the forecasts. Comparing with one from elsewhere would credit the
    forecast with the disagreement between the two.

    Parameters
    ----------
    payoffs
        By action: a number, or a dict by state of the world.
    forecasts
        By what the forecast may say: the probability that it does, and then that of each state.

    Attributes
    ----------
    informed, uninformed
        The trees with and without the forecast.
    value, perfect_value
        The gain from this forecast, and from one that is never wrong.
    """

    def __init__(
        self,
        payoffs: Mapping[Hashable, float | Weights],
        forecasts: Mapping[Hashable, tuple[float, Weights]],
        maximize: bool = True,
    ) -> None:
        self._payoffs, self._maximize = _filled("payoffs", payoffs), maximize
        said = _chances("forecasts", _pairs("forecasts", forecasts))
        beliefs = {
            name: _chances(f"the states after {name!r}", forecasts[name][1]) for name in said
        }
        self.prior = {
            state: math.fsum(said[name] * beliefs[name].get(state, 0.0) for name in said)
            for belief in beliefs.values()
            for state in belief
        }
        self.uninformed = self._acting_on(self.prior)
        self._responses = {name: self._acting_on(belief) for name, belief in beliefs.items()}
        self.informed = Chance({name: (said[name], self._responses[name]) for name in said})
        perfect = Chance({it: (p, self._acting_on({it: 1.0})) for it, p in self.prior.items()})
        self.value = abs(self.informed.value - self.uninformed.value)
        self.perfect_value = abs(perfect.value - self.uninformed.value)

    def _acting_on(self, belief: Weights) -> Choice:
        options: dict[Hashable, Node] = {}
        for action, payoff in self._payoffs.items():
            if not isinstance(payoff, Mapping):
                options[action] = payoff
                continue
            for state in belief.keys() - payoff.keys():
                raise InputError(f"the action {action!r} has no payoff for {state!r}")
            options[action] = Chance({state: (belief[state], payoff[state]) for state in belief})
        return Choice(options, self._maximize)

    def display(self) -> Display:
        rows = [("nothing", self.uninformed), *self._responses.items()]
        return Display(
            f"The forecast is worth {self.value:.8g}; a perfect one, {self.perfect_value:.8g}",
            ["on hearing", "do", "value"],
            [[str(said), str(it.best), f"{it.value:.8g}"] for said, it in rows],
            label_columns=2,
        )


def _value(node: Node, name: Hashable = None) -> float:
    return node.value if isinstance(node, _Tree) else real_number(f"the payoff of {name!r}", node)


def _filled(name: str, branches: Any) -> Mapping[Hashable, Any]:
    if not isinstance(branches, Mapping) or not branches:
        raise InputError(f"{name} must be a dict with at least one entry, not {branches!r:.40}")
    return branches


def _pairs(name: str, branches: Any) -> dict[Hashable, float]:
    """The probability that each branch starts with."""
    for key, pair in _filled(name, branches).items():
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"{name}[{key!r}] must be a pair: a probability, and what follows")
    return {key: pair[0] for key, pair in branches.items()}


def _chances(name: str, weights: Any) -> dict[Hashable, float]:
    given = list(_filled(name, weights).values())
    checked_chances(f"the probabilities of {name}", given, len(given))
    return dict(zip(weights, map(float, given), strict=True))
