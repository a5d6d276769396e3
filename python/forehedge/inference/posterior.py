"""The answer to a query: a distribution for each target, and how far to trust it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from itertools import accumulate, islice
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge._core import inference as core
from forehedge.display import Display, Displayed
from forehedge.errors import InputError
from forehedge.extras import data_frame
from forehedge.inference.names import Names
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

    def __init__(
        self,
        names: Names,
        targets: list[int] | None,
        given: core.Given,
        marginals: bytes,
        log_evidence: float,
    ) -> None:
        self._names = names
        self._targets = targets
        self._given = given
        self._marginals = marginals
        self.log_evidence = log_evidence

    @cached_property
    def _starts(self) -> dict[int, int]:
        """Where the states of each target start among the marginals."""
        if self._targets is None:
            fixed = dict(self._given.fixed())
            return {v: start for v, start in enumerate(self._names.starts[:-1]) if v not in fixed}
        starts = accumulate(map(self._names.sizes.__getitem__, self._targets), initial=0)
        return dict(zip(self._targets, starts, strict=False))

    def _locate(self, name: Hashable) -> tuple[tuple[Hashable, ...], int]:
        """The states of a variable, and where they start among the marginals."""
        try:
            variable, states, start = self._names.layout[name]
        except (KeyError, TypeError):
            try:
                variable, states, start = self._names.lay_out(name)
            except InputError as cause:
                raise NotAskedError(*cause.args) from None
        if self._targets is None:
            return states, start
        # Most queries have one target, and making `_starts` would take a fifth of their time.
        if self._targets and variable == self._targets[0]:
            return states, 0
        if variable not in self._starts:
            raise NotAskedError(f"{name} was not among the targets of this query")
        return states, self._starts[variable]

    def __getitem__(self, name: Hashable) -> dict[Any, float]:
        states, start = self._locate(name)
        return core.by_state(states, self._marginals, start)

    def __contains__(self, name: object) -> bool:
        return name in self._names.variables and self._names.index[name] in self._starts

    def __iter__(self) -> Iterator[Any]:
        return map(self._names.variables.names.__getitem__, self._starts)

    def __len__(self) -> int:
        return len(self._starts)

    def array(self, name: Hashable) -> NDArray[np.float64]:
        """The probabilities of one target, in the order of its states."""
        states, start = self._locate(name)
        return np.frombuffer(self._marginals, "<f8")[start : start + len(states)].astype(np.float64)

    def bounds(self, name: Hashable, confidence: float | None = None) -> dict[Any, Interval]:
        """For each state, the least and the most that its exact probability can be.

        They are certain, unless a `confidence` such as 0.95 is given. Then each interval holds
        with that probability, however often the run is looked at.
        """
        check_confidence(confidence)
        return {state: (p, p) for state, p in self[name].items()}

    def log_evidence_bounds(self, confidence: float | None = None) -> Interval:
        """The same for `log_evidence`."""
        check_confidence(confidence)
        return self.log_evidence, self.log_evidence

    def records(self) -> Iterator[tuple[Any, Any, float, float, float]]:
        """For each state of each target: variable, state, probability, and its certain bounds."""
        for name in self:
            bounds = self.bounds(name)
            for state, probability in self[name].items():
                yield name, state, probability, *bounds[state]

    def to_frame(self, library: str = "pandas") -> Any:
        """The records as a pandas or polars data frame."""
        records, names = list(self.records()), ("variable", "state", "probability", "low", "high")
        columns = {name: [record[at] for record in records] for at, name in enumerate(names)}
        return data_frame(columns, library)

    def display(self, most_rows: int | None = SHOWN_ROWS) -> Display:
        columns = ["variable", "state", "probability", "at least", "at most"][
            : 3 if self.exact else 5
        ]
        rows, last = [], None
        for name, state, *numbers in islice(self.records(), most_rows):
            cells = ["" if name == last else str(name), str(state), *(f"{x:.4f}" for x in numbers)]
            rows.append(cells[: len(columns)])
            last = name
        count = sum(map(self._names.sizes.__getitem__, self._starts))
        notes = rows_left_out(count, most_rows) if most_rows else []
        return Display(self._title(), columns, rows, [*notes, *self._notes()], label_columns=2)

    def _title(self) -> str:
        return "Exact posterior"

    def _notes(self) -> list[str]:
        return [f"log evidence {round(self.log_evidence, 6) + 0.0:.6f}"]


def check_confidence(confidence: float | None) -> None:
    if confidence is not None and not (isinstance(confidence, Real) and 0 < confidence < 1):
        raise InputError(f"confidence must lie between 0 and 1, like 0.95, not {confidence!r}")
