"""The result of a simulation."""

from __future__ import annotations

import math
import pickle
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from forehedge.arguments import whole_number
from forehedge.display import Display, Displayed
from forehedge.errors import Error, InputError
from forehedge.extras import data_frame
from forehedge.protocol import Policy, Problem, Replay
from forehedge.simulation.plots import plot_report
from forehedge.simulation.printing import display_report
from forehedge.simulation.scores import Difference, Score, Statistics, holding

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class UnknownPolicyError(InputError, KeyError):
    __str__ = Exception.__str__


class Report(Displayed, Mapping[str, Score]):
    """A `Score` for each policy, by name.

    Attributes
    ----------
    hindsight
        The optimum's own score, or None. If `hindsight_is_bound`, the true optimum may be worse.
    maximize
        Whether higher values are better.
    measures
        Means over the trials that belong to no one policy, such as the prediction's "error".
    seed, trials
        Enough to repeat the run.
    """

    def __init__(
        self, problem: Problem, policies: dict[str, Policy], seed: int, statistics: Statistics
    ) -> None:
        self._rerun: tuple[Problem, dict[str, Policy]] | None = problem, policies
        self._statistics = statistics
        self._scores = {name: statistics.score(at) for at, name in enumerate(policies)}
        self.title = repr(problem)
        self.seed = seed
        self.trials = statistics.trials
        self.maximize = statistics.maximize
        self.measures = statistics.measures
        self.hindsight = statistics.hindsight
        self.hindsight_is_bound = statistics.hindsight_is_bound
        self.notes = statistics.notes

    def __getitem__(self, name: str) -> Score:
        return self._scores[self._known(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __len__(self) -> int:
        return len(self._scores)

    def __getstate__(self) -> dict[str, Any]:
        # The scores must survive even where a lambda or a local class cannot.
        try:
            pickle.dumps(self._rerun)
        except (pickle.PicklingError, AttributeError, TypeError):
            return vars(self) | {"_rerun": None}
        return vars(self)

    @property
    def best(self) -> str | None:
        """The name of the policy with the best mean, leaving oracles aside."""
        fair = [name for name, score in self.items() if not score.oracle]
        return (max if self.maximize else min)(fair, key=lambda name: self[name].mean, default=None)

    def difference(self, first: str, second: str) -> Difference:
        """The mean of `first` less `second`. Pairing makes its interval narrow."""
        names = list(self)
        return self._statistics.difference(
            names.index(self._known(first)), names.index(self._known(second))
        )

    def replay(self, name: str, trial: int = 0) -> Replay:
        """Every decision of one policy in one trial."""
        if self._rerun is None:
            raise Error(
                "this report was pickled without its problem and policies, which do not pickle"
            )
        problem, policies = self._rerun
        trial = whole_number("trial", trial, 0, self.trials - 1)
        return problem.replay(policies[self._known(name)], self.seed, trial)

    def to_dict(self) -> dict[str, Any]:
        """Everything but single trials, in types that JSON can hold. No bound is None."""

        def plain(score: Score) -> dict[str, Any]:
            fields = asdict(replace(score, values=None))
            del fields["values"]
            if bounds := fields["guarantee"]:
                bounds |= {name: None for name, bound in bounds.items() if bound == math.inf}
            return fields

        hindsight = self.hindsight and {
            "mean": self.hindsight.mean,
            "mean_interval": self.hindsight.mean_interval,
            "is_bound": self.hindsight_is_bound,
        }
        return {
            "problem": self.title,
            "trials": self.trials,
            "seed": self.seed,
            "maximize": self.maximize,
            "hindsight": hindsight,
            "measures": self.measures,
            "notes": list(self.notes),
            "policies": {name: plain(score) for name, score in self.items()},
        }

    def to_records(self) -> list[dict[str, Any]]:
        """One flat dict for each policy. A guarantee whose premise fails is left out."""
        return [self._record(name, score) for name, score in self.items()]

    def to_frame(self, library: str = "pandas") -> Any:
        """One row for each policy, as a pandas or polars data frame."""
        records = self.to_records()
        return data_frame({key: [record[key] for record in records] for key in records[0]}, library)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each policy's ratio, with its interval, worst trial and guarantee."""
        return plot_report(self, ax)

    def display(self) -> Display:
        return display_report(self)

    def _record(self, name: str, score: Score) -> dict[str, Any]:
        record: dict[str, Any] = {"policy": name}
        for figure in ("mean", "ratio"):
            low, high = getattr(score, f"{figure}_interval") or (None, None)
            record |= {figure: getattr(score, figure), f"{figure}_low": low, f"{figure}_high": high}
        for figure in ("mean_ratio", "worst", "share_optimal", "regret", "oracle"):
            record[figure] = getattr(score, figure)
        holds = holding(score.guarantee)
        return record | {
            "robustness": holds and holds.robustness,
            "consistency": holds and holds.consistency,
            "hindsight": self.hindsight and self.hindsight.mean,
            **score.measures,
        }

    def _known(self, name: str) -> str:
        if not isinstance(name, Hashable) or name not in self._scores:
            raise UnknownPolicyError(f"there is no policy {name!r}; the report has {list(self)}")
        return name
