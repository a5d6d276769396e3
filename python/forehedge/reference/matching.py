"""Online weighted matching.

`weights` lists the arrivals in the order in which they come. Each rule returns every arrival's
resource, or None. `draws[t][r]`, in [0, 1), breaks ties on the edge from arrival t to resource r.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from forehedge.reference import assignment
from forehedge.reference.assignment import Choices

Weights = Sequence[Sequence[float]]
Capacities = Sequence[int] | None


def value(weights: Weights, choices: Choices) -> float:
    return math.fsum(row[col] for row, col in zip(weights, choices, strict=True) if col is not None)


def optimum(weights: Weights, capacities: Capacities = None) -> Choices:
    """A matching of greatest weight, found in exact arithmetic."""
    exact = [[Fraction(max(weight, 0)) for weight in row] for row in weights]
    # Integers are as exact as fractions, and many times faster.
    scale = math.lcm(*(weight.denominator for row in exact for weight in row))
    costs = [[-int(weight * scale) if weight else math.inf for weight in row] for row in exact]
    return assignment.solve(costs, [0] * len(weights), capacities)


def hindsight_prices(weights: Weights, capacities: Capacities = None) -> list[float]:
    """For each resource, the mean of what one more unit would add and one less would lose."""
    room = _room(weights, capacities)

    def best_with(resource: int, extra: int) -> float:
        changed = [units + extra * (col == resource) for col, units in enumerate(room)]
        return value(weights, optimum(weights, changed))

    return [(best_with(col, 1) - best_with(col, -1)) / 2 for col in range(len(room))]


def prices(weights: Weights, charged: Sequence[float], capacities: Capacities = None) -> Choices:
    room = _room(weights, capacities)
    choices = []
    for row in weights:
        surplus = {col: w - charged[col] for col, w in enumerate(row) if w > max(0, charged[col])}
        choices.append(_take_best(surplus, room))
    return choices


def greedy(weights: Weights, capacities: Capacities = None) -> Choices:
    return prices(weights, [0.0] * len(_room(weights, capacities)), capacities)


def ranking(weights: Weights, draws: Sequence[float], capacities: Capacities = None) -> Choices:
    """Take the neighbour whose draw is least."""
    room = _room(weights, capacities)
    return [
        _take_best({col: -draws[col] for col, w in enumerate(row) if w > 0}, room)
        for row in weights
    ]


def perturbed_greedy(
    weights: Weights, draws: Sequence[float], capacities: Capacities = None
) -> Choices:
    factors = [1 - math.exp(draw - 1) for draw in draws]
    return greedy(
        [[w * factor for w, factor in zip(row, factors, strict=True)] for row in weights],
        capacities,
    )


def three_phase(
    weights: Weights,
    draws: Weights,
    skipped: int,
    switched: int,
    prediction: Sequence[float],
    margin: float,
    capacities: Capacities = None,
    prefer: str = "weight",
) -> Choices:
    """Skip `skipped` arrivals, follow the optimum so far up to `switched`, then use thresholds."""
    room = _room(weights, capacities)
    raised = [
        [weight * (1 + draw / 2**30) for weight, draw in zip(row, row_draws, strict=True)]
        for row, row_draws in zip(weights, draws, strict=True)
    ]
    choices = []
    for position, row in enumerate(weights):
        if position < skipped:
            scores = {}
        elif position < switched:
            partner = optimum(raised[: position + 1], capacities)[position]
            scores = {} if partner is None else {partner: 1.0}
        else:
            scores = {
                col: weight if prefer == "weight" else prediction[col] - margin
                for col, weight in enumerate(row)
                if weight > 0 and weight >= prediction[col] - margin
            }
        choices.append(_take_best(scores, room))
    return choices


def kesselheim(
    weights: Weights, draws: Weights, skipped: int, capacities: Capacities = None
) -> Choices:
    return three_phase(weights, draws, skipped, len(weights), [], 0.0, capacities)


def _room(weights: Weights, capacities: Capacities) -> list[int]:
    return [1] * len(weights[0] if weights else []) if capacities is None else list(capacities)


def _take_best(scores: dict[int, float], room: list[int]) -> int | None:
    """Use one unit of the best-scoring resource that has room; the first on a tie."""
    best = max((col for col in scores if room[col] > 0), key=scores.__getitem__, default=None)
    if best is not None:
        room[best] -= 1
    return best
