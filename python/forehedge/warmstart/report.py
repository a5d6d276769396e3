"""What validation found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from forehedge.display import Display, Displayed
from forehedge.warmstart.strategies import Lean, Learned, Plain, Strategy


@dataclass(frozen=True)
class Trial:
    """One strategy, on past problems that its predictor had not seen."""

    strategy: Strategy
    prove: bool
    problems: int
    speedup: float
    """The geometric mean of plain CPU time over ours, prediction included."""
    loss: float
    """The mean share of the objective lost against the best known solutions."""
    loss_error: float
    """The standard error of that mean."""
    worst_loss: float
    verdict: str = ""


@dataclass(frozen=True, repr=False)
class Validation(Displayed):
    """The strategies that a learner uses, and estimates of what they gain and lose.

    An estimate is None where it was not measured.
    """

    strategy: Strategy = field(default_factory=Plain)
    """For `prove=False` and for a `gap` wider than the solver's. `Plain` defers to the proof's."""
    proof_strategy: Strategy = field(default_factory=Plain)
    """For `prove=True`."""
    trials: Sequence[Trial] = ()
    notes: Sequence[str] = ()

    @property
    def helps(self) -> bool:
        """Whether any solve makes use of the past."""
        return isinstance(self.strategy, Learned) or isinstance(self.proof_strategy, Learned)

    @property
    def speedup(self) -> float | None:
        """To expect with `prove=False`."""
        if self.strategy == Plain():
            return self.proof_speedup
        trial = self._trial(self.strategy, prove=False)
        return None if trial is None else trial.speedup

    @property
    def loss(self) -> float | None:
        """To expect with `prove=False`, as a share of the objective."""
        if self.strategy == Plain():
            return 0.0
        trial = self._trial(self.strategy, prove=False)
        return None if trial is None else trial.loss

    @property
    def proof_speedup(self) -> float | None:
        """To expect with `prove=True`."""
        if self.proof_strategy == Plain():
            return 1.0
        trial = self._trial(self.proof_strategy, prove=True)
        return None if trial is None else trial.speedup

    def _trial(self, strategy: Strategy, prove: bool) -> Trial | None:
        return next((t for t in self.trials if (t.strategy, t.prove) == (strategy, prove)), None)

    def display(self) -> Display:
        rows = [
            (
                repr(trial.strategy),
                "yes" if trial.prove else "no",
                trial.verdict,
                str(trial.problems),
                f"{trial.speedup:.1f}×",
                f"{trial.loss:z.3%} ± {trial.loss_error:.3%}",
                f"{trial.worst_loss:z.2%}",
            )
            for trial in self.trials
        ]
        columns = ("strategy", "proof", "verdict", "problems", "speed-up", "mean loss", "worst")
        plain = self.strategy == self.proof_strategy == Plain()
        notes = [*(() if plain else self._plans()), *self.notes]
        return Display(self._title(), columns if rows else (), rows, notes, label_columns=3)

    def _title(self) -> str:
        # Only the user chooses `Lean` for `prove=False`.
        if self.helps or self.strategy == Lean():
            return "Warm starts, by cross-validation" if self.trials else "Warm starts, unvalidated"
        finding = "Learning does not help here" if self.trials else "Nothing is validated"
        manner = "with lean settings" if self.proof_strategy == Lean() else "plainly"
        return f"{finding}, so problems are solved {manner}"

    def _plans(self) -> list[str]:
        def plan(strategy: Strategy, speedup: float | None) -> str:
            gain = "not timed" if speedup is None else f"about {speedup:.1f}× as fast"
            return f"{strategy}, {gain}"

        quick = plan(self.strategy, self.speedup)
        if self.strategy == Plain():
            quick = "as with the proof"
        elif self.loss is not None:
            quick += f", with a mean loss of {self.loss:z.3%}"
        proven = plan(self.proof_strategy, self.proof_speedup)
        if self.proof_strategy == Plain():
            proven = "learning does not help, so problems are solved plainly"
        return [f"prove=False: {quick}.", f"prove=True: {proven}."]
