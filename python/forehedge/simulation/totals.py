"""Summing batches of trials in order, in a form that can be saved half way."""

from dataclasses import asdict
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from forehedge._core.runtime import Tally
from forehedge.protocol import Guarantee, Outcomes, Policy, Problem, Remarks, Trials
from forehedge.simulation.instances import combined
from forehedge.simulation.scores import Statistics

Arrays = dict[str, NDArray[np.float64]]


class Totals:
    """The first batch tells what figures there are.

    The values of the first `n_kept` trials are kept one by one.
    """

    _overall: Outcomes
    _trial_measures: list[str]
    _kept: NDArray[np.float64]

    def __init__(self, n_kept: int) -> None:
        self._n_kept = n_kept
        self._tally: Tally | None = None

    @property
    def done(self) -> int:
        # The tally is updated last and in one step, so Ctrl-C cannot leave it ahead of the rest.
        return 0 if self._tally is None else self._tally.trials()

    @property
    def kept(self) -> NDArray[np.float64]:
        """A row for each policy, and then any for hindsight."""
        return self._kept[:, : self.done]

    def add(self, batch: Outcomes) -> None:
        tally = self._tally or self._begin(batch, list(batch.trial_measures))
        paired = paired_rows(batch)
        self._overall = combined(self._overall, batch)
        measures = [row for measure in batch.measures.values() for row in measure]
        # A measure that some instances lack is still summed, and then left out of the report.
        measures += [batch.trial_measures.get(name, paired[0]) for name in self._trial_measures]
        room = self._kept[:, self.done : self.done + len(paired[0])]
        room[:] = [row[: room.shape[1]] for row in paired]
        tally.add([np.ascontiguousarray(row, np.float64) for row in paired + measures])

    def add_directly(self, problem: Problem, policies: list[Policy], trials: Trials) -> bool:
        if self._tally is None or self.done < self._n_kept:
            return False
        return problem.run_into(self._tally, policies, trials)

    def statistics(self, with_values: bool) -> Statistics:
        assert self._tally is not None
        kept = self._kept if with_values else None
        return Statistics(self._tally.summary(), self._overall, self._trial_measures, kept)

    def to_saved(self) -> tuple[dict[str, Any], Arrays]:
        """JSON types, and arrays. At least one trial must be done."""
        assert self._tally is not None
        overall = self._overall
        fields = {
            "remarks": [asdict(overall.remarks_on(at)) for at in range(len(overall.values))],
            "has_hindsight": overall.hindsight is not None,
            "maximize": bool(overall.maximize),
            "hindsight_is_bound": bool(overall.hindsight_is_bound),
            "measures": list(overall.measures),
            "trial_measures": list(overall.trial_measures),
            "summed_trial_measures": self._trial_measures,
            "notes": list(overall.notes),
        }
        return fields, {"tally": self._tally.state(), "kept": self.kept}

    @classmethod
    def from_saved(cls, n_kept: int, fields: dict[str, Any], arrays: Arrays) -> Self:
        remarks = [
            Remarks(
                each["guarantee"] and Guarantee(**each["guarantee"]),
                each["oracle"],
                tuple(each["notes"]),
            )
            for each in fields["remarks"]
        ]
        no_trials = np.empty((len(remarks), 0))
        overall = Outcomes(
            no_trials,
            no_trials[0] if fields["has_hindsight"] else None,
            fields["maximize"],
            fields["hindsight_is_bound"],
            dict.fromkeys(fields["measures"], no_trials),
            remarks,
            dict.fromkeys(fields["trial_measures"], no_trials[0]),
            fields.get("notes", ()),
        )
        totals = cls(n_kept)
        totals._begin(overall, fields["summed_trial_measures"]).restore(arrays["tally"])
        totals.kept[:] = arrays["kept"][:, :n_kept]
        return totals

    def _begin(self, first: Outcomes, trial_measures: list[str]) -> Tally:
        policies, has_hindsight = len(first.values), first.hindsight is not None
        self._overall, self._trial_measures = first, trial_measures
        self._kept = np.empty((policies + has_hindsight, self._n_kept))
        extras = policies * len(first.measures) + len(trial_measures)
        self._tally = Tally(policies, has_hindsight, extras, first.maximize)
        return self._tally


def paired_rows(outcomes: Outcomes) -> list[NDArray[np.float64]]:
    return [*outcomes.values, *([] if outcomes.hindsight is None else [outcomes.hindsight])]
