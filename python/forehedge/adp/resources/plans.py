"""What a policy says to do in one period."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from forehedge.adp.randomness.draws import Floats
from forehedge.adp.resources.form import Form, Step
from forehedge.adp.resources.names import Decision, spelled
from forehedge.arguments import one_of
from forehedge.display import Display, Displayed
from forehedge.extras import data_frame

_MOST_SHOWN = 60


class Plan(Displayed, Mapping[Any, float]):
    """The amount of each decision that is taken; any other is 0.

    Attributes
    ----------
    value
        This period's reward, or in a model of costs, its cost.
    left
        What is carried into the next period.
    unmet, waste
        Demand that is lost or left waiting, and units that are thrown away.
    """

    def __init__(
        self, form: Form, period: int, step: Step, margins: Callable[[], tuple[Floats, Floats]]
    ) -> None:
        self._decisions, self._entries = form.decisions, form.entries
        self._amounts = _nonzero(form.decisions.names, step.amounts)
        self._margins: Callable[[], tuple[Floats, Floats]] | tuple[Floats, Floats] = margins
        self._is_cost = form.sign < 0
        self.period, self.value = period, form.sign * step.reward + 0.0
        self.left = _nonzero(form.entries.names, step.post)
        self.unmet = step.lost + float(step.post[form.n_holdings :].sum())
        self.waste = step.waste

    def __getitem__(self, decision: Any) -> float:
        key = decision if isinstance(decision, Decision | str) else getattr(decision, "name", None)
        if key not in self._decisions:
            raise KeyError(decision)
        return self._amounts.get(key, 0.0)

    def __contains__(self, decision: object) -> bool:
        return bool(self.get(decision))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._amounts)

    def __len__(self) -> int:
        return len(self._amounts)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_margins": self._sides()}

    def _sides(self) -> tuple[Floats, Floats]:
        if callable(self._margins):
            self._margins = self._margins()
        return self._margins

    def marginal_values(self, side: str = "more") -> dict[Hashable, float]:
        """What one "more" unit of each resource would gain today, the future included, or what one
        "less" would lose. It is infinite where the period would become infeasible.

        If the stage is not a network, these are the derivatives of its relaxation.
        """
        values = self._sides()[one_of("side", side, ("more", "less")) == "more"] + 0.0
        return dict(zip(self._entries.names, values.tolist(), strict=True))

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each decision that is taken."""
        return [
            (key._asdict() if isinstance(key, Decision) else {"variable": key}) | {"amount": amount}
            for key, amount in self._amounts.items()
        ]

    def to_frame(self, library: str = "pandas") -> Any:
        """The records as a pandas or polars data frame, with labels as text."""
        records = self.to_records()
        columns = {
            field: [_cell(field, record[field]) for record in records]
            for field in (records[0] if records else ["amount"])
        }
        return data_frame(columns, library)

    def display(self) -> Display:
        rows = [[str(decision), f"{amount:.6g}"] for decision, amount in self._amounts.items()]
        more = len(rows) - _MOST_SHOWN
        return Display(
            f"Period {self.period}: {'cost' if self._is_cost else 'reward'} {self.value:.8g}"
            + f", unmet {self.unmet:.6g}" * bool(self.unmet)
            + f", waste {self.waste:.6g}" * bool(self.waste),
            ["decision", "amount"],
            rows[:_MOST_SHOWN],
            [f"{more:,} more; see .to_frame()"] * (more > 0),
        )


def _cell(field: str, value: Any) -> Any:
    return value if field == "amount" or value is None else spelled(value)


def _nonzero(names: Sequence[Hashable], amounts: Floats) -> dict[Hashable, float]:
    return {names[at]: float(amounts[at]) for at in np.flatnonzero(amounts).tolist()}
