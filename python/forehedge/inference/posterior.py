"""The answer to a query: a distribution for each target, and how far to trust it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import accumulate, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.display import Display, Displayed
from forehedge.errors import InputError
from forehedge.extras import optional
from forehedge.inference.names import Given, Names
from forehedge.inference.results import SHOWN_ROWS, rows_left_out

Interval = tuple[float, float]


class NotAskedError(InputError, KeyError):
    """A posterior was asked for a variable that it does not hold."""

    __str__ = InputError.__str__


class Posterior(Displayed, Mapping[Any, dict[Any, float]]):
    """Maps each target to the probability of each of its states.

    Attributes
    ----------
    log_evidence
        The natural logarithm of the probability of the evidence. In a Markov network, that of
        the partition function given the evidence.
    """

    exact = True
    error = 0.0
    log_evidence_error = 0.0
    stopped_by: str | None = "exact"
    _starts: dict[int, int] | None = None
    _points: list[Interval] | None = None

    def __init__(
        self,
        names: Names,
        targets: list[int] | None,
        given: Given,
        marginals: Sequence[float],
        log_evidence: float,
    ) -> None:
        self._names = names
        self._targets = targets
        self._given = given
        self._marginals = marginals
        self.log_evidence = log_evidence

    def _variables(self) -> list[int]:
        if self._targets is not None:
            return self._targets
        fixed = {variable for variable, _ in (*self._given[0], *self._given[2])}
        return [variable for variable in range(len(self._names.sizes)) if variable not in fixed]

    def _span(self, name: Hashable) -> tuple[int, slice]:
        names = self._names
        try:
            variable = names.index[name]
        except (KeyError, TypeError):
            try:
                variable = names.variable(name)
            except InputError as cause:
                raise NotAskedError(*cause.args) from None
        if self._targets is None:
            start = names.starts[variable]
        elif self._targets and variable == self._targets[0]:
            start = 0
        else:
            if self._starts is None:
                starts = accumulate(map(names.sizes.__getitem__, self._targets), initial=0)
                self._starts = dict(zip(self._targets, starts, strict=False))
            if variable not in self._starts:
                raise NotAskedError(f"{name} was not among the targets of this query")
            start = self._starts[variable]
        return variable, slice(start, start + names.sizes[variable])

    def __getitem__(self, name: Hashable) -> dict[Any, float]:
        variable, span = self._span(name)
        return dict(zip(self._names.states(variable), self._marginals[span]))  # noqa: B905

    def __contains__(self, name: object) -> bool:
        return name in self._names.variables and self._names.index[name] in self._variables()

    def __iter__(self) -> Iterator[Any]:
        return map(self._names.variables.names.__getitem__, self._variables())

    def __len__(self) -> int:
        return len(self._variables())

    def array(self, name: Hashable) -> NDArray[np.float64]:
        """The probabilities of one target, in the order of its states."""
        return np.array(self._marginals[self._span(name)[1]])

    def bounds(self, name: Hashable, confidence: float | None = None) -> dict[Any, Interval]:
        """For each state, the least and the most that its exact probability can be.

        They are certain, unless a `confidence` such as 0.95 is given. Then each interval holds
        with that probability, however often the run is looked at.
        """
        variable, span = self._span(name)
        return dict(
            zip(self._names.states(variable), self._bounds(confidence)[0][span], strict=True)
        )

    def log_evidence_bounds(self, confidence: float | None = None) -> Interval:
        """The same for `log_evidence`."""
        return self._bounds(confidence)[1]

    def _bounds(self, confidence: float | None) -> tuple[Sequence[Interval], Interval]:
        check_confidence(confidence)
        if self._points is None:
            self._points = [(p, p) for p in self._marginals]
        return self._points, (self.log_evidence, self.log_evidence)

    def records(self) -> Iterator[tuple[Any, Any, float, float, float]]:
        """For each state of each target: variable, state, probability, and its certain bounds."""
        for name in self:
            bounds = self.bounds(name)
            for state, probability in self[name].items():
                yield name, state, probability, *bounds[state]

    def to_frame(self) -> Any:
        """The records as a pandas frame."""
        pandas = optional("pandas", "to_frame")
        columns = ["variable", "state", "probability", "low", "high"]
        return pandas.DataFrame(self.records(), columns=columns)

    def display(self, most_rows: int | None = SHOWN_ROWS) -> Display:
        columns = ["variable", "state", "probability", "at least", "at most"][
            : 3 if self.exact else 5
        ]
        rows, last = [], None
        for name, state, *numbers in islice(self.records(), most_rows):
            cells = ["" if name == last else str(name), str(state), *(f"{x:.4f}" for x in numbers)]
            rows.append(cells[: len(columns)])
            last = name
        count = sum(map(self._names.sizes.__getitem__, self._variables()))
        notes = rows_left_out(count, most_rows) if most_rows else []
        return Display(self._title(), columns, rows, [*notes, *self._notes()], label_columns=2)

    def _title(self) -> str:
        return "Exact posterior"

    def _notes(self) -> list[str]:
        return [f"log evidence {round(self.log_evidence, 6) + 0.0:.6f}"]


def check_confidence(confidence: float | None) -> None:
    if confidence is not None and not (isinstance(confidence, float) and 0 < confidence < 1):
        raise InputError(f"confidence must lie between 0 and 1, like 0.95, not {confidence!r}")
