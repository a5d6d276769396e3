"""A network's posterior over a numeric variable, as a forecast."""

import math
import numbers
import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from forehedge.arguments import real_number
from forehedge.errors import InputError
from forehedge.forecast.result import Forecast, checked_coverage, trust_in
from forehedge.labels import Labels

_NUMBER = r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"
# Outside brackets a comma is more likely part of one number, as in 1,5 or 1,000.
_RANGE = re.compile(
    rf"([\[(])?\s*{_NUMBER}\s*(?:(?(1)[,;]|;)|-|–|_|\.\.|to)\s*{_NUMBER}\s*[\])]?", re.I
)

# Probabilities that should sum to the coverage may fall short of it by rounding.
_ROUNDING = 1e-12


class _State(NamedTuple):
    value: float
    half_width: float
    probability: float
    least: float
    """The least that its exact probability can be."""
    most: float


def from_posterior(
    posterior: Any,
    variable: Hashable | list[Hashable] | Mapping[Hashable, Hashable],
    *,
    values: Mapping[Hashable, Any] | None = None,
    coverage: float = 0.9,
    confidence: float | None = None,
) -> Forecast:
    """Predict a variable by its posterior mean, with a margin and a trust from its spread.

    If inference was cut short, both allow for the worst probabilities within the posterior's
    bounds, so a hasty forecast is a cautious one.

    Parameters
    ----------
    variable
        Its name. Or a list of names, or a dict from resources to names, for a dict of predictions.
    values
        The number, or the (low, high) range, that each state stands for. It is not needed for
        states that are numbers, or ranges such as "10-20" and those of `pandas.cut`.
    coverage
        The probability, under the network, that every outcome is within the margin.
    confidence
        As in `Posterior.bounds`. By default the bounds are certain, and so can be wide.
    """
    if not callable(getattr(posterior, "bounds", None)):
        raise InputError(f"expected the result of a network's query, not {posterior!r:.40}")
    if not isinstance(values, Mapping | None):
        raise InputError('values must give each state its number, as in {"low": 10, "high": 50}')
    coverage, is_one = checked_coverage(coverage), not isinstance(variable, list | Mapping)
    listed = variable if isinstance(variable, list) else [variable]
    names = (
        variable
        if isinstance(variable, Mapping)
        else {it: it for it in Labels(listed, "variable").names}
    )
    if not names:
        raise InputError("name at least one variable")
    states = {
        key: _states(posterior, name, values or {}, confidence) for key, name in names.items()
    }
    means = {key: math.fsum(s.value * s.probability for s in each) for key, each in states.items()}
    errors = [_errors(states[key], mean) for key, mean in means.items()]
    trust = trust_in(sum(map(abs, means.values())), sum(map(_worst_mean, errors)))
    distributions = {key: _distribution(each) for key, each in states.items()}
    prediction, distribution = (x[variable] if is_one else x for x in (means, distributions))
    return Forecast(prediction, _margin(errors, coverage), trust, coverage, distribution)


def _states(
    posterior: Any, name: Hashable, values: Mapping[Hashable, Any], confidence: float | None
) -> list[_State]:
    probabilities, bounds = posterior[name], posterior.bounds(name, confidence)
    states = []
    for state, probability in probabilities.items():
        low, high = _span(name, state, values.get(state, state))
        states.append(_State((low + high) / 2, abs(high - low) / 2, probability, *bounds[state]))
    return states


def _span(name: Hashable, state: Hashable, meaning: Any) -> tuple[float, float]:
    ends = meaning if isinstance(meaning, tuple | list) else (meaning, meaning)
    if not isinstance(meaning, numbers.Real | tuple | list):
        ends = _ends_in(str(meaning).strip())
    if len(ends) != 2:
        raise InputError(
            f"the state {state!r} of {name} is not a number or a finite range; "
            f"say what it stands for, as in values={{{state!r}: 10}}"
        )
    low, high = (real_number(f"the value of the state {state!r}", end) for end in ends)
    return low, high


def _ends_in(text: str) -> list[float]:
    if re.fullmatch(_NUMBER, text, re.I):
        return [float(text)] * 2
    match = _RANGE.fullmatch(text)
    ends = [float(match[2]), float(match[3])] if match else []
    # A month such as 2026-01 is no range.
    return ends if ends == sorted(ends) else []


def _errors(states: list[_State], mean: float) -> list[tuple[float, _State]]:
    """The greatest error in each state, from the greatest down."""
    return sorted(((abs(s.value - mean) + s.half_width, s) for s in states), reverse=True)


def _worst_probabilities(errors: list[tuple[float, _State]]) -> list[tuple[float, float]]:
    """Each error's probability, when all that the bounds leave open goes to the greatest errors."""
    spare, worst = 1 - math.fsum(state.least for _, state in errors), []
    for error, state in errors:
        extra = max(0.0, min(spare, state.most - state.least))
        worst.append((error, state.least + extra))
        spare -= extra
    return worst


def _worst_mean(errors: list[tuple[float, _State]]) -> float:
    return math.fsum(error * chance for error, chance in _worst_probabilities(errors))


def _margin(errors: list[list[tuple[float, _State]]], coverage: float) -> float:
    """The chances of missing are added over the variables, which holds however they are linked."""
    missed = 0.0
    for error, chance in sorted(
        (x for each in errors for x in _worst_probabilities(each)), reverse=True
    ):
        missed += chance
        if missed > 1 - coverage + _ROUNDING:
            return error
    return 0.0


def _distribution(states: list[_State]) -> dict[float, float]:
    distribution = dict.fromkeys(sorted(state.value for state in states), 0.0)
    for state in states:
        distribution[state.value] += state.probability
    return distribution
