"""What `simulate` and `check` share: each problem's files and options, made into a command."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, get_args

from cyclopts import App, Parameter

from forehedge.cli.output import LayoutOptions, Output, report_guesses
from forehedge.errors import InputError
from forehedge.protocol import Policy, Problem
from forehedge.tables import Layout, read_per_label

Several = Parameter(consume_multiple=True)

_MOST_TRIALS = 2000
# Arrivals that each rule meets in all trials together, if the user names no number of trials.
_ARRIVALS_BY_DEFAULT = 20_000_000

# `Layout` without what only a matrix has.
_ColumnLayout = make_dataclass(
    "Layout",
    [(f.name, f.type, None) for f in fields(Layout) if f.name not in ("shape", "row_labels")],
    namespace={"__doc__": Layout.__doc__},
    kw_only=True,
)
# Cyclopts takes a class of the standard library for a single value.
_ColumnLayout.__module__ = __name__
_ColumnOptions: Any = Annotated[_ColumnLayout | None, *get_args(LayoutOptions)[1:]]


def trials_for(arrivals: float) -> int:
    """The number of trials that suits an instance as costly as so many plain arrivals."""
    return min(_MOST_TRIALS, max(2, int(_ARRIVALS_BY_DEFAULT / max(arrivals, 1))))


@dataclass
class Job:
    """The instances that were read, the rules to play on them, and what was guessed on the way."""

    problems: Sequence[Problem]
    policies: dict[str, Policy]
    guesses: list[tuple[Path, Sequence[str]]] = field(default_factory=list)
    trials: int = _MOST_TRIALS
    """How many suit these instances, if the user does not say."""
    draw: Callable[[Any], None] | None = None
    """Saves the problem's own pictures of the report."""

    @property
    def problem(self) -> Problem | Sequence[Problem]:
        return self.problems if len(self.problems) > 1 else self.problems[0]


class SideFiles:
    """Reads the files that have one number for each name, and keeps what it guessed."""

    def __init__(self, layout: Layout | None) -> None:
        self._layout = layout
        self.guesses: list[tuple[Path, Sequence[str]]] = []

    def read(self, path: Path | None, named_by: str | None = None) -> Any:
        """With `named_by`, the numbers have no natural order, and each needs that name."""
        if path is None:
            return None
        guesses: list[str] = []
        self.guesses.append((path, guesses))
        numbers = read_per_label(path, self._layout, guesses)
        if named_by and not isinstance(numbers, dict):
            raise InputError(f"{path} must name the {named_by} beside each number")
        return numbers


class Inputs:
    """A problem's own options, as a dataclass."""

    reads_matrices: ClassVar[bool] = False

    def other_files(self) -> list[Path | None]:
        return []

    def read(self, files: list[Path], layout: Layout | None) -> Job:
        raise NotImplementedError


def problem_commands(name: str, action: type[Any]) -> App:
    """A command for each problem, which reads its files and hands them to `action.run_job`."""
    from forehedge.cli.problems import PROBLEMS

    app = App(name=name)
    for problem, (inputs, summary, files) in PROBLEMS.items():
        app.command(_command(inputs, action, summary, files), name=problem)
    return app


def _command(
    inputs_type: type[Inputs], action_type: type[Any], summary: str, files_help: str
) -> Callable[..., None]:
    def command(
        files: list[Path],
        /,
        *,
        inputs: Any = None,
        rules: Annotated[list[str] | None, Several] = None,
        action: Any = None,
        layout: Any = None,
        output: Output | None = None,
    ) -> None:
        inputs, output = inputs or inputs_type(), output or Output()
        output.check(*files, *inputs.other_files())
        job = inputs.read(files, layout and Layout(**vars(layout)))
        job.policies = _chosen(job.policies, rules)
        try:
            (action or action_type()).run_job(job, output)
        except SystemExit:
            _report(job)
            raise
        _report(job)

    command.__annotations__ |= {
        "inputs": Annotated[inputs_type | None, Parameter(name="*")],
        "layout": LayoutOptions if inputs_type.reads_matrices else _ColumnOptions,
        "action": action_type | None,
    }
    command.__doc__ = (
        f"{summary}\n\nParameters\n----------\nfiles\n    {files_help}\n"
        "rules\n    Run only these rules, named as in the report.\n"
    )
    return command


def _report(job: Job) -> None:
    for path, guesses in job.guesses:
        report_guesses(path, guesses)


def _chosen(policies: dict[str, Policy], rules: list[str] | None) -> dict[str, Policy]:
    names = [name.strip().lower() for given in rules or policies for name in given.split(",")]
    for name in names:
        if name not in policies:
            raise InputError(f"there is no rule {name!r}; choose from {', '.join(policies)}")
    return {name: policies[name] for name in names}
