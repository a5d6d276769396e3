"""From the names of variables and states to the numbers that the engines use."""

import difflib
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from forehedge._core import inference as core
from forehedge.arguments import float_vector, is_iterable
from forehedge.errors import InputError
from forehedge.labels import Labels

Evidence = Mapping[Any, Any]
Given = tuple[list[tuple[int, int]], list[tuple[int, list[float]]], list[tuple[int, int]]]
"""Observed states, likelihoods and interventions."""

# What may be missing in a table of data, unless it is the name of a state.
MISSING_WORDS = frozenset(
    ["", "?", "*", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "none", "null"]
)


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
        self._codes: dict[Hashable, dict[Hashable, tuple[int, int]]] = {}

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

    def several(self, names: Any) -> list[int]:
        """The variables with these names, or with this one name."""
        if isinstance(names, str) and names in self.index:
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

    def _codes_of(self, variable: int) -> dict[Hashable, tuple[int, int]]:
        name = self.variables.names[variable]
        if name not in self._codes:
            states = enumerate(self.states(variable))
            self._codes[name] = {state: (variable, code) for code, state in states}
        return self._codes[name]

    def find_state(self, variable: int, value: object) -> int | None:
        """The state that `value` names, also after a reader made it a number or a boolean."""
        codes = self._codes_of(variable)
        if isinstance(value, (str, Hashable)) and value in codes:
            return codes[value][1]
        states, wanted = self.states(variable), _loosely(value)
        matches = [code for code, state in enumerate(states) if _loosely(state) == wanted]
        if len(matches) > 1:
            options = " or ".join(repr(states[code]) for code in matches)
            name = self.variables.names[variable]
            raise InputError(f"{value!r} could be the state {options} of {name}; give it as text")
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

    def given(self, evidence: Evidence | None, do: Evidence | None) -> Given:
        if do is None and evidence is not None:
            try:
                return core.look_up(self._codes, evidence), [], []
            except (KeyError, TypeError):
                pass
        observed, likelihoods = [], []
        for variable, value in self._items("evidence", evidence):
            if not isinstance(value, str) and isinstance(value, (Mapping, list, np.ndarray)):
                likelihoods.append((variable, self._likelihood(variable, value)))
            else:
                observed.append((variable, self.state(variable, value)))
        forced = [(v, self.state(v, value)) for v, value in self._items("do", do)]
        for variable in dict(forced).keys() & {v for v, _ in (*observed, *likelihoods)}:
            name = self.variables.names[variable]
            raise InputError(f"{name} is in both evidence and do; leave it out of one")
        return observed, likelihoods, forced

    def _items(self, argument: str, values: Evidence | None) -> list[tuple[int, Any]]:
        if values is None:
            return []
        if not hasattr(values, "items"):
            raise InputError(f"{argument} must map variables to states, not be {values!r:.60}")
        return [(self.variable(name), value) for name, value in values.items()]

    def _likelihood(self, variable: int, value: Any) -> list[float]:
        what, size = f"the likelihood of {self.variables.names[variable]}", self.sizes[variable]
        if isinstance(value, Mapping):
            by_code = {self.state(variable, state): weight for state, weight in value.items()}
            value = [by_code[code] for code in sorted(by_code)]
        weights = float_vector(what, value)
        if len(weights) != size:
            raise InputError(f"{what} needs a weight for each of {size} states, not {len(weights)}")
        if not np.all(np.isfinite(weights) & (weights >= 0)):
            raise InputError(f"{what} must be finite and not negative, not {weights.tolist()}")
        return list(weights.tolist())


def _loosely(value: object) -> object:
    text = str(value).strip().casefold()
    try:
        return float(text) if "_" not in text and text != "nan" else text
    except ValueError:
        return text
