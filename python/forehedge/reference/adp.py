"""The forward pass of ADP for small resource models in whole units, by trying every decision.

A state is a tuple with the units of each resource, and a value function is a list of slopes: the
worth of the first unit, the second, and so on. The last slope goes on for ever.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Slopes = list[float]


class Option(NamedTuple):
    """A unit of `resource` (None buys one) serves `demand`, if any, and `becomes` another."""

    resource: int | None
    demand: int | None
    becomes: int | None
    reward: float
    most: float = math.inf


class Period(NamedTuple):
    supplies: Sequence[int]
    demands: Sequence[int]


class Stage(NamedTuple):
    value: float
    reward: float
    post: tuple[int, ...]


def worth(slopes: Slopes, units: int) -> float:
    return sum(slopes[min(unit, len(slopes) - 1)] for unit in range(units))


def solve_stage(
    options: Sequence[Option],
    stock: Sequence[int],
    demands: Sequence[int],
    future: Sequence[Slopes],
    discount: float,
) -> Stage:
    """The best of all the ways to give each unit a decision. Its value is −∞ if there is none."""
    best = Stage(-math.inf, 0.0, ())
    for amounts in _decisions(options, stock):
        taken = list(zip(options, amounts, strict=True))
        if any(
            sum(amount for option, amount in taken if option.demand == demand) > wanted
            for demand, wanted in enumerate(demands)
        ):
            continue
        post = tuple(
            sum(amount for option, amount in taken if option.becomes == resource)
            for resource in range(len(stock))
        )
        reward = sum(option.reward * amount for option, amount in taken)
        value = reward + discount * sum(map(worth, future, post))
        if value > best.value:
            best = Stage(value, reward, post)
    return best


def _decisions(options: Sequence[Option], stock: Sequence[int]) -> Iterator[tuple[int, ...]]:
    limits = [
        option.most if option.resource is None else min(option.most, stock[option.resource])
        for option in options
    ]
    for amounts in itertools.product(*(range(int(limit) + 1) for limit in limits)):
        used = [0] * len(stock)
        for option, amount in zip(options, amounts, strict=True):
            if option.resource is not None:
                used[option.resource] += amount
        if used == list(stock):
            yield amounts


def update(
    slopes: Slopes,
    held: int,
    left: float | None,
    right: float | None,
    step: float,
    window: int = 1,
    project: bool = False,
) -> None:
    """Move the slopes within `window` of `held` towards those seen, and make them concave again."""
    slopes += [slopes[-1]] * (held + window + 1 - len(slopes))
    targets: dict[int, float] = {}
    if left is not None:
        targets |= dict.fromkeys(range(max(0, held - window), held), left)
    if right is not None:
        targets |= dict.fromkeys(range(held, held + window), right)
    for unit, target in targets.items():
        slopes[unit] = (1 - step) * slopes[unit] + step * target
    if project:
        # The least-squares fit that never rises, by its min–max formula.
        count = len(slopes)
        slopes[:] = [
            min(
                max(sum(slopes[first:end]) / (end - first) for end in range(unit + 1, count + 1))
                for first in range(unit + 1)
            )
            for unit in range(count)
        ]
    elif targets:
        first, last = min(targets), max(targets)
        slopes[:first] = [max(slope, slopes[first]) for slope in slopes[:first]]
        slopes[last:] = [min(slope, slopes[last]) for slope in slopes[last:]]


def forward_pass(
    options: Sequence[Option],
    start: Sequence[int],
    path: Sequence[Period],
    values: Sequence[Sequence[Slopes]],
    step: float,
    discount: float = 1.0,
    window: int = 1,
) -> float:
    """Follow one path, update `values[period][resource]` in place, and return its reward."""
    total, held = 0.0, tuple(start)
    for period, (supplies, demands) in enumerate(path):
        stock = [units + supply for units, supply in zip(held, supplies, strict=True)]
        stage = solve_stage(options, stock, demands, values[period], discount)
        for resource in range(len(stock)) if period else ():
            less, more = (
                solve_stage(
                    options, _changed(stock, resource, by), demands, values[period], discount
                )
                for by in (-1, 1)
            )
            left = stage.value - less.value if held[resource] else None
            update(
                values[period - 1][resource],
                held[resource],
                left,
                more.value - stage.value,
                step,
                window,
            )
        total += discount**period * stage.reward
        held = stage.post
    return total


def double_pass(
    options: Sequence[Option],
    start: Sequence[int],
    path: Sequence[Period],
    values: Sequence[Sequence[Slopes]],
    step: float,
    discount: float = 1.0,
    window: int = 1,
) -> float:
    """As `forward_pass`, but a slope is what one unit changes over the whole rest of the path."""

    def rest(first: int, held: Sequence[int]) -> list[Stage]:
        stages = []
        for period, (supplies, demands) in list(enumerate(path))[first:]:
            stock = [units + supply for units, supply in zip(held, supplies, strict=True)]
            stages.append(solve_stage(options, stock, demands, values[period], discount))
            held = stages[-1].post
        return stages

    def total(first: int, held: Sequence[int]) -> float:
        return sum(discount**at * stage.reward for at, stage in enumerate(rest(first, held)))

    reward = total(0, start)
    # Earlier periods go first, since each needs the later values as they were.
    for period, (_, _, post) in enumerate(rest(0, start)[:-1]):
        base = total(period + 1, post)
        for resource, held in enumerate(post):
            left = base - total(period + 1, _changed(post, resource, -1)) if held else None
            right = total(period + 1, _changed(post, resource, 1)) - base
            if left is not None and left < right:
                left = right = (left + right) / 2
            update(values[period][resource], held, left, right, step, window)
    return reward


def _changed(stock: Sequence[int], resource: int, by: int) -> list[int]:
    return [units + by * (at == resource) for at, units in enumerate(stock)]


def steps(rule: str, setting: float, observations: Sequence[float]) -> list[float]:
    """The stepsizes that a rule takes as it smooths `observations` from an estimate of 0."""
    taken: list[float] = []
    errors: list[float] = []
    estimate = bias = square = variance_share = 0.0
    mcclain = 1.0
    for n, observation in enumerate(observations, 1):
        errors.append(observation - estimate)
        if n > 1:
            mcclain /= 1 + mcclain - setting if rule in ("McClain", "BAKF") else 1
        if rule == "BAKF":
            bias = (1 - mcclain) * bias + mcclain * errors[-1]
            square = (1 - mcclain) * square + mcclain * errors[-1] ** 2
            step = 1 - (square - bias**2) / (1 + variance_share) / square if square else 1 / n
            step = max(step, 1 / n)
            variance_share = (1 - step) ** 2 * variance_share + step**2
        else:
            turns = min(n, 2) + sum(a * b < 0 for a, b in itertools.pairwise(errors[1:]))
            step = {
                "Constant": setting,
                "Harmonic": setting / (setting + n - 1),
                "Polynomial": n**-setting,
                "McClain": mcclain,
                "Kesten": setting / (setting + turns - 1),
            }[rule]
        taken.append(step)
        estimate += step * errors[-1]
    return taken
