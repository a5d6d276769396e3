"""The files and options of `forehedge simulate matching`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from forehedge.cli.jobs import Inputs, Job, Several, SideFiles, trials_for
from forehedge.online import matching
from forehedge.online.matching import Prices, Problem, ThreePhase
from forehedge.protocol import Policy
from forehedge.tables import Layout
from forehedge.tables.numbers import plain_number


@dataclass(frozen=True, kw_only=True)
class Matching(Inputs):
    """Options for matching.

    Parameters
    ----------
    capacities
        How many arrivals each resource takes: one number for all, or a file with one for each.
    order
        Shuffle the rows in each trial, or take them as given.
    past
        Past instances, from which the prediction and the prices are learned.
    prediction
        A file with each resource's expected weight in the optimum. With neither this nor --past,
        the exact one is used, and the rules that read it are marked as oracles.
    noise
        Disturb the prediction by this share of its mean, anew in each trial.
    observe
        For three-phase: the share of arrivals that is skipped.
    switch
        For three-phase: the share of arrivals after which the prediction is used.
    margin
        For three-phase: how far below its prediction an edge may weigh.
    """

    reads_matrices = True

    capacities: str | None = None
    order: Literal["random", "given"] = "random"
    past: Annotated[list[Path] | None, Several] = None
    prediction: Path | None = None
    noise: float | None = None
    observe: float = ThreePhase.observe
    switch: float = ThreePhase.switch
    margin: float | None = None

    def other_files(self) -> list[Path | None]:
        capacities = Path(self.capacities) if self.capacities else None
        return [*(self.past or []), self.prediction, capacities]

    def read(self, files: list[Path], layout: Layout | None) -> Job:
        side_files = SideFiles(layout)
        room, past = _capacities(self.capacities, side_files), self.past or []
        history = [Problem.read(path, layout, capacities=room) for path in past]
        today = [Problem.read(path, layout, capacities=room, order=self.order) for path in files]
        predicted = side_files.read(self.prediction)
        if predicted is None and history:
            predicted = matching.predict(history)

        problems = [
            plain.with_prediction(
                plain.exact_prediction() if predicted is None else predicted, self.noise
            )
            for plain in today
        ]
        policies: dict[str, Policy] = {
            "greedy": matching.Greedy(),
            "prices": Prices.learn(history) if history else Prices(),
            "kesselheim": matching.Kesselheim(),
            "three-phase": ThreePhase(margin=self.margin, observe=self.observe, switch=self.switch),
            "three-phase-cautious": ThreePhase(observe=0.25, switch=0.5, margin=0.0),
        }
        if all(problem._evenness[0] for problem in problems):
            policies |= {
                "ranking": matching.Ranking(),
                "perturbed-greedy": matching.PerturbedGreedy(),
            }
        if len(problems) == 1:
            policies["hindsight-prices"] = Prices(problems[0].hindsight_prices())
        read = zip(files + past, today + history, strict=True)
        guesses = [(path, problem.guesses) for path, problem in read]
        trials = trials_for(max(_work(problem, learns=not history) for problem in problems))
        return Job(problems, policies, [*guesses, *side_files.guesses], trials)


def _work(problem: Problem, learns: bool) -> float:
    """About the arrivals that cost as much as one trial of the slowest rule.

    In Kesselheim's, each arrival starts a search, which passes every holder of each full resource
    that it meets. If Prices `learns` in each trial, it goes over the holders' edges many times.
    """
    arrivals, room = problem.setting.arrivals or 0, problem.setting.capacities
    holders = min(arrivals, int(room.sum()))
    searching = arrivals * holders * min(max(holders / max(len(room), 1), 1), 8) / 64
    return max(searching, learns * holders * problem.weights.size / max(arrivals, 1) / 3)


def _capacities(given: str | None, side_files: SideFiles) -> Any:
    if given is None:
        return None
    number = plain_number(given, ".")
    return side_files.read(Path(given)) if number is None else float(number)
