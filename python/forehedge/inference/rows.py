"""One answer for each row of a table of data."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from forehedge._core import inference as core
from forehedge.arguments import one_of
from forehedge.errors import InputError
from forehedge.inference.encoding import Missing, encode_frame
from forehedge.inference.frames import Frame
from forehedge.inference.names import Names
from forehedge.inference.resources import Resources

Impossible = Literal["raise", "nan"]


class Scorer:
    """Gives rows the probabilities of the states of one target, or with none their likelihood."""

    def __init__(
        self, network: core.Network, names: Names, targets: list[Hashable], allowed: Resources
    ) -> None:
        self._network, self._allowed = network, allowed
        self.names = names
        self.target = names.variable(targets[0]) if targets else None

    def of_frame(self, data: Any, missing: Missing, impossible: Impossible) -> NDArray[np.float64]:
        one_of("impossible", impossible, ("raise", "nan"))
        scores = self.of_states(*encode_frame(self.names, Frame(data), missing, self.target))
        rows = np.flatnonzero(np.isnan(scores[:, 0]))
        if rows.size and impossible == "raise":
            others = f", as are {rows.size - 1:,} more" if rows.size > 1 else ""
            raise InputError(
                f"row {rows[0]} is impossible in this network{others}; "
                "impossible='nan' gives NaN for such rows"
            )
        return scores

    def of_states(self, columns: list[int], states: NDArray[np.uint32]) -> NDArray[np.float64]:
        """Rows by states, or by one logarithm. An impossible row has NaN."""
        targets = [] if self.target is None else [self.target]
        marginals, log_evidence = self._network.answer_rows(targets, columns, states, self._allowed)
        if self.target is not None:
            return marginals.reshape(-1, self.names.sizes[self.target])
        return np.where(np.isinf(log_evidence), np.nan, log_evidence - self._log_total)[:, None]

    @cached_property
    def _log_total(self) -> float:
        if self._network.is_bayesian():
            return 0.0
        return self._network.marginals([], core.Given([], [], []), self._allowed)[1]
