"""The two protocols through which problems, policies and the simulator meet.

1. A `Problem` runs policies on a range of trials and returns their `Outcomes`.
2. A `Policy` is started on a setting, and its `Session` answers one observation at a time. Each
   problem defines its setting, observation and action, checks feasibility and keeps the score.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from forehedge.display import Display, Displayed
from forehedge.extras import data_frame

if TYPE_CHECKING:
    from forehedge._core.runtime import Tally


class Session(Protocol):
    def offer(self, observation: Any, /) -> Any:
        """Decide, for good, on what has just become known."""


class Policy(Protocol):
    """A report names it by its key in a dict, or else by its `report_name` or its class."""

    def start(self, setting: Any, seed: int | None = None) -> Session:
        """Begin a run, knowing only `setting`. All random choices should follow from `seed`."""


@dataclass(frozen=True)
class Guarantee:
    """Proven bounds on expected value over hindsight.

    `robustness` holds whatever the prediction, and `consistency` when it is exact. They hold at
    this problem's size unless `is_limit`, and not at all if there is a `failed_premise`.
    `at_error` is the bound at one known error of the prediction. A cost without bound is infinite.
    """

    robustness: float
    consistency: float
    is_limit: bool = False
    failed_premise: str | None = None
    at_error: float | None = None

    def weakest(self, other: "Guarantee", maximize: bool) -> "Guarantee":
        worse = min if maximize else max
        mine, theirs = self.at_error, other.at_error
        return Guarantee(
            worse(self.robustness, other.robustness),
            worse(self.consistency, other.consistency),
            self.is_limit or other.is_limit,
            self.failed_premise or other.failed_premise,
            None if mine is None or theirs is None else worse(mine, theirs),
        )


@dataclass(frozen=True)
class Remarks:
    """What a reader must know to judge one policy's score."""

    guarantee: Guarantee | None = None
    oracle: bool = False
    """Its prediction comes from the instance being scored."""
    notes: tuple[str, ...] = ()

    def merged(self, other: "Remarks", maximize: bool) -> "Remarks":
        """What can be said of both sets of trials together."""
        mine, theirs = self.guarantee, other.guarantee
        guarantee = mine.weakest(theirs, maximize) if mine and theirs else None
        notes = tuple(dict.fromkeys(self.notes + other.notes))
        return Remarks(guarantee, self.oracle or other.oracle, notes)


@dataclass(frozen=True)
class Trials:
    """Which trials to run. All that is random in one follows from the seed and its number."""

    seed: int
    numbers: range
    threads: int | None = None
    hindsight: bool = True


@dataclass(frozen=True)
class Outcomes:
    """What happened. Arrays have a row for each policy and a column for each trial."""

    values: NDArray[np.float64]
    hindsight: NDArray[np.float64] | None
    maximize: bool
    hindsight_is_bound: bool = False
    measures: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    remarks: Sequence[Remarks] = ()
    """One for each policy, or none."""
    trial_measures: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """Measures of the trial itself, such as the error of its prediction: one number each."""
    notes: Sequence[str] = ()
    """Sentences that a reader must know to judge any of the scores."""

    def remarks_on(self, policy: int) -> Remarks:
        return self.remarks[policy] if self.remarks else Remarks()


@dataclass(frozen=True, repr=False)
class Replay(Displayed):
    """Every decision of one policy in one trial."""

    columns: tuple[str, ...]
    steps: list[tuple[Any, ...]]
    value: float

    def to_frame(self, library: str = "pandas") -> Any:
        """The steps as a pandas or polars data frame."""
        columns = {name: [step[at] for step in self.steps] for at, name in enumerate(self.columns)}
        return data_frame(columns, library)

    def display(self) -> Display:
        shown = self.steps[:20]
        rows = [
            [f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in step]
            for step in shown
        ]
        more = len(self.steps) - len(shown)
        notes = [f"{more:,} more; see .steps or .to_frame()"] if more else []
        return Display(
            f"{len(self.steps):,} decisions, total {self.value:.8g}", self.columns, rows, notes
        )


class Problem(ABC):
    """Anything that `simulate` can run."""

    @abstractmethod
    def run(self, policies: Sequence[Policy], trials: Trials) -> Outcomes:
        """Run every policy on the same trials."""

    def run_into(self, tally: "Tally", policies: Sequence[Policy], trials: Trials) -> bool:
        """Add what `run` would return straight to `tally`, or do nothing and return False.

        It is a shortcut for very cheap trials, and only for those whose remarks never change.
        """
        return False

    @classmethod
    def stacked(cls, problems: Sequence["Problem"]) -> "Problem | None":
        """A problem whose `run` takes these in turn, if that can be faster than a call for each."""
        return None

    @abstractmethod
    def replay(self, policy: Policy, seed: int, trial: int) -> Replay:
        """Run one trial again, and keep each decision."""
