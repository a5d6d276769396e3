"""The files and options of `forehedge simulate dispatch`."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from forehedge.cli.jobs import Inputs, Job, Several
from forehedge.cli.pictures import check_picture, save_picture
from forehedge.errors import InputError
from forehedge.online import dispatch
from forehedge.online.dispatch.columns import HEADINGS
from forehedge.online.dispatch.learning import suitable_interval
from forehedge.protocol import Policy
from forehedge.simulation import Report
from forehedge.tables import Layout
from forehedge.tables.layout import headings_by_role

# Requests that each rule meets in all trials together, if only the fleet's starts are random.
_REQUESTS_BY_DEFAULT = 200_000
_MOST_TRIALS_BY_DEFAULT = 100


@dataclass(frozen=True, kw_only=True)
class Dispatch(Inputs):
    """Options for dispatch. With timestamps, durations are seconds and speed is distance an hour.

    Parameters
    ----------
    workers
        In place of a file of workers: the size of a fleet that starts at random pickups.
    patience
        How long each request waits, in place of a column.
    worker_patience
        How long each worker waits or works, in place of a column. By default they stay.
    reach
        The longest distance to a request, in place of a column; in km for latitudes and longitudes.
    speed
        With one, workers drive each trip and are then free again. With none, they leave.
    service
        The time that each job takes besides driving.
    cost
        Of each unit of distance driven empty.
    interval
        The time between batches. By default a sixth of the typical patience, and at most 10.
    past
        A past log, in the same form as the files, from which lookahead learns its values.
    past_days
        Or learn from this many of the log's first days, and score each of the other days.
    worker_columns
        Like --columns, but for the workers alone.
    day_first
        Whether 03/04/2026 is the 3rd of April, if no other date tells.
    timeline
        For simulate: draw the best rule's first trial over time to this .png, .svg or .pdf file.
    map
        For simulate: draw the learned values to such a file.
    """

    workers: int | None = None
    patience: float | None = None
    worker_patience: float | None = None
    reach: float | None = None
    speed: float | None = None
    service: float = 0.0
    cost: float = 0.0
    interval: float | None = None
    past: Annotated[list[Path] | None, Several] = None
    past_days: int | None = None
    worker_columns: str | None = None
    day_first: Annotated[bool | None, Parameter(negative="--no-day-first")] = None
    timeline: Path | None = None
    map: Path | None = None

    def other_files(self) -> list[Path | None]:
        return list(self.past or [])

    def read(self, files: list[Path], layout: Layout | None) -> Job:
        check_picture("--timeline", self.timeline)
        check_picture("--map", self.map)
        if self.map is not None and not self.past and self.past_days is None:
            raise InputError("--map draws learned values, and so needs --past or --past-days")
        problems = [self._problem(files, layout)]
        history = [self._problem(self.past, layout)] if self.past else []
        guesses = {
            Path(name): found for each in problems + history for name, found in each.guesses.items()
        }
        if self.past_days is not None:
            days = problems[0].days()
            if not 0 < self.past_days < len(days):
                raise InputError(
                    f"--past-days must be at least 1 and less than the log's {len(days)} days"
                )
            history, problems = history + days[: self.past_days], days[self.past_days :]

        interval = suitable_interval(problems) if self.interval is None else self.interval
        policies: dict[str, Policy] = {
            "nearest": dispatch.Nearest(),
            "greedy": dispatch.Greedy(),
            "batched": dispatch.Batched(interval),
        }
        ahead = dispatch.Lookahead.learn(history, interval) if history else None
        if ahead is not None:
            policies["lookahead"] = ahead
        if self.interval is None:
            guesses[files[0]] = [*guesses[files[0]], f"an interval of {interval:g}"]
        trials = len(problems)
        if self.workers is not None:
            rounds = _REQUESTS_BY_DEFAULT // sum(problem.n_requests for problem in problems)
            trials *= min(max(rounds, 2), _MOST_TRIALS_BY_DEFAULT)
        draw = partial(self._draw, ahead) if self.timeline or self.map else None
        return Job(problems, policies, list(guesses.items()), trials, draw)

    def _problem(self, files: list[Path], layout: Layout | None) -> dispatch.Problem:
        if len(files) > (2 if self.workers is None else 1):
            raise InputError(
                "give one file of requests, and either one file of workers or --workers"
            )
        layout = layout or Layout()
        return dispatch.Problem(
            files[0],
            files[1] if files[1:] else self.workers,
            columns=_roles(layout.columns),
            worker_columns=_roles(self.worker_columns),
            patience=self.patience,
            worker_patience=self.worker_patience,
            reach=self.reach,
            speed=self.speed,
            service=self.service,
            cost=self.cost,
            day_first=self.day_first,
            layout=replace(layout, columns=None),
        )

    def _draw(self, ahead: dispatch.Lookahead | None, report: Report) -> None:
        if self.timeline is not None:
            timeline: Any = report.replay(report.best or next(iter(report)))
            save_picture(timeline.plot, self.timeline)
        if self.map is not None and ahead is not None:
            save_picture(ahead.values.plot, self.map)


def _roles(given: str | None) -> dict[str, str]:
    if given and "=" not in given:
        raise InputError(f"give ROLE=HEADING pairs such as time=when,value=fare, not {given!r}")
    return headings_by_role(given, list(HEADINGS)) if given else {}
