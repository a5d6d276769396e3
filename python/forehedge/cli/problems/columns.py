"""What the problems share whose files are a few named columns."""

from pathlib import Path
from typing import Any, Literal, TypeVar

from forehedge.cli.jobs import Job, trials_for
from forehedge.errors import InputError
from forehedge.online.native import Native, NativeRule
from forehedge.tables import Layout
from forehedge.tables.columns import Columns, Role, read_columns

Order = Literal["random", "given"]


_Value = TypeVar("_Value")


def job_for(
    problems: list[Any], rules: dict[str, NativeRule], tables: list[Columns], arrivals: int
) -> Job:
    """Leaves out the rules that need a prediction, if an instance has none."""
    predicted = all(isinstance(problem, Native) and problem._has_prediction for problem in problems)
    usable = {
        name: rule for name, rule in rules.items() if predicted or not rule._needs_prediction()
    }
    guesses = {Path(table.path): table.guesses for table in tables}
    return Job(problems, dict(usable), list(guesses.items()), trials_for(arrivals))


def read_amounts(files: list[Path], roles: list[Role], layout: Layout | None) -> list[Columns]:
    tables = [read_columns(path, roles, layout) for path in files]
    for table in tables:
        for role, values in table.values.items():
            table.require(role, values >= 0, "it must be at least 0")
    return tables


def longest(tables: list[Columns], role: str) -> int:
    return max(len(table.values[role]) for table in tables)


def needed(option: str, value: _Value | None) -> _Value:
    if value is None:
        raise InputError(f"this problem needs {option}")
    return value
