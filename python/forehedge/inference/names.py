"""From the names of variables and states to the numbers that the engines use."""

import difflib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from forehedge._core import inference as core
from forehedge.arguments import float_vector, is_iterable
from forehedge.errors import InputError
from forehedge.labels import Labels

Evidence = Mapping[Any, Any]


class Names:
    """The variables of a network and their states, which are fetched when first needed."""

    def __init__(
        self,
        variables: Sequence[Hashable],
        sizes: list[int],
        states_of: Callable[[int], Sequence[Hashable] | None],
    ) -> None:
        self.variables = Labels(variables, "variable")
        self.sizes = sizes
        self._states_of = states_of
        self._states: dict[int, Sequence[Hashable]] = {}
        # By name and state, a number that holds the variable and, in its low bits, the state.
        self._codes: dict[Hashable, dict[Hashable, int]] = {}
        self._loose_codes: dict[int, dict[object, list[int]]] = {}
        self.layout: dict[Hashable, tuple[int, tuple[Hashable, ...], int]] = {}
        """For the names that `lay_out` has met: the variable, its states and where they start."""

    def __reduce__(self) -> tuple[Any, ...]:
        states = [self.states(variable) for variable in range(len(self.sizes))]
        return Names, (self.variables.names, self.sizes, states.__getitem__)

    @cached_property
    def index(self) -> dict[Hashable, int]:
        return {name: variable for variable, name in enumerate(self.variables.names)}

    @cached_property
    def starts(self) -> list[int]:
        """Where each variable's states start when all lie end to end."""
        return [0, *accumulate(self.sizes)]

    def variable(self, name: Hashable) -> int:
        try:
            return self.index[name]
        except (KeyError, TypeError):
            return self.variables.position(name)

    def lay_out(self, name: Hashable) -> tuple[int, tuple[Hashable, ...], int]:
        variable = self.variable(name)
        self.layout[name] = variable, tuple(self.states(variable)), self.starts[variable]
        return self.layout[name]

    def named(self, variables: Iterable[int]) -> list[Any]:
        return [self.variables.names[variable] for variable in variables]

    def several(self, names: Any) -> list[int]:
        """The variables with these names, or with this one name."""
        if type(names) in (str, int) and names in self.index:
            return [self.index[names]]
        if isinstance(names, str) or not is_iterable(names) or names in self.variables:
            return [self.variable(names)]
        return list(dict.fromkeys(map(self.variable, names)))

    def states(self, variable: int) -> Sequence[Hashable]:
        states = self._states.get(variable)
        if states is None:
            states = tuple(self._states_of(variable) or ()) or range(self.sizes[variable])
            self._states[variable] = states
        return states

    def _codes_of(self, variable: int) -> dict[Hashable, int]:
        name = self.variables.names[variable]
        if name not in self._codes:
            states = enumerate(self.states(variable), variable << core.STATE_BITS)
            self._codes[name] = {state: code for code, state in states}
        return self._codes[name]

    def _loose_codes_of(self, variable: int) -> dict[object, list[int]]:
        if variable not in self._loose_codes:
            codes: dict[object, list[int]] = {}
            for code, state in enumerate(self.states(variable)):
                codes.setdefault(_loosely(state), []).append(code)
            self._loose_codes[variable] = codes
        return self._loose_codes[variable]

    def find_state(self, variable: int, value: object) -> int | None:
        """The state that `value` names, also after a reader made it a number or a boolean."""
        with suppress(KeyError, TypeError):
            return self._codes_of(variable)[value] - (variable << core.STATE_BITS)
        matches = self._loose_codes_of(variable).get(_loosely(value), [])
        if len(matches) > 1:
            options = " or ".join(repr(self.states(variable)[code]) for code in matches)
            name = self.variables.names[variable]
            raise InputError(f"{value!r} could be the state {options} of {name}; give it exactly")
        return matches[0] if matches else None

    def state(self, variable: int, value: object) -> int:
        code = self.find_state(variable, value)
        if code is None:
            raise InputError(self.no_such_state(variable, value))
        return code

    def no_such_state(self, variable: int, value: object) -> str:
        states = self.states(variable)
        by_text = {str(state).casefold(): state for state in states[:10_000]}
        nearest = difflib.get_close_matches(str(value).casefold()[:100], by_text, n=1)
        listed = ", ".join(map(repr, states[:12])) + (", …" if len(states) > 12 else "")
        hint = f"did you mean {by_text[nearest[0]]!r}?" if nearest else f"it has {listed}"
        return f"{self.variables.names[variable]} has no state {value!r:.60}; {hint}"

    def given(self, evidence: Evidence | None, do: Evidence | None) -> core.Given:
        if do is None and evidence is not None:
            try:
                return core.look_up(self._codes, evidence)
            except (KeyError, TypeError):
                pass
        observed, likelihoods = [], []
        for variable, value in self._items("evidence", evidence):
            if self._is_likelihood(variable, value):
                likelihoods.append((variable, self._likelihood(variable, value)))
            else:
                observed.append((variable, self.state(variable, value)))
        forced = [(v, self.state(v, value)) for v, value in self._items("do", do)]
        for variable in dict(forced).keys() & {v for v, _ in (*observed, *likelihoods)}:
            name = self.variables.names[variable]
            raise InputError(f"{name} is in both evidence and do; leave it out of one")
        return core.Given(observed, likelihoods, forced)

    def _items(self, argument: str, values: Evidence | None) -> list[tuple[int, Any]]:
        if values is None:
            return []
        if not hasattr(values, "items"):
            raise InputError(f"{argument} must map variables to states, not be {values!r:.60}")
        return [(self.variable(name), value) for name, value in values.items()]

    def _is_likelihood(self, variable: int, value: object) -> bool:
        if isinstance(value, tuple):
            return value not in self.states(variable)
        return isinstance(value, list | np.ndarray) or hasattr(value, "items")

    def _likelihood(self, variable: int, value: Any) -> list[float]:
        what, size = f"the likelihood of {self.variables.names[variable]}", self.sizes[variable]
        if hasattr(value, "items"):
            pairs = [(self.state(variable, state), weight) for state, weight in value.items()]
            if len(dict(pairs)) < len(pairs):
                raise InputError(f"{what} gives one state two weights")
            value = [weight for _, weight in sorted(pairs)]
        weights = float_vector(what, value)
        if len(weights) != size:
            raise InputError(f"{what} needs a weight for each of {size} states, not {len(weights)}")
        if not np.all(np.isfinite(weights) & (weights >= 0)):
            raise InputError(f"{what} must be finite and not negative, not {weights.tolist()}")
        return list(weights.tolist())


def _loosely(value: object) -> object:
    """Equal for the spellings of one word, and for those of one number."""
    text = str(value).strip().casefold()
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return text if number.is_nan() or "_" in text else number
