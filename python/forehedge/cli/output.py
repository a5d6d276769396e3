"""The options that commands share, and writing a result as they ask."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from forehedge.display import Displayed, printable
from forehedge.errors import InputError
from forehedge.files import write_atomically
from forehedge.tables import Layout, csv_text

LayoutOptions = Annotated[
    Layout | None, Parameter(name="*", group="File layout", negative=None, negative_bool="no-")
]


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where the result goes.

    Parameters
    ----------
    json
        Print JSON in place of a table.
    output
        Also write the result to this .csv or .json file.
    """

    json: bool = False
    output: Path | None = None

    def check(self, *inputs: Path | None) -> None:
        """Refuse, before the work is done, a target that cannot or must not be written."""
        if self.output is None:
            return
        check_target("--output", self.output, (".csv", ".json"))
        if self.output.resolve() in [path.resolve() for path in inputs if path]:
            raise InputError(f"--output would overwrite the input {self.output}")

    def write(
        self,
        result: Displayed,
        as_json: Callable[[], Any],
        as_rows: Callable[[], Iterable[Iterable[object]]],
    ) -> None:
        def json_text() -> str:
            return json.dumps(as_json(), indent=2, allow_nan=False) + "\n"

        if self.output is not None:
            is_json = self.output.suffix.lower() == ".json"
            write_atomically(
                self.output, (json_text() if is_json else csv_text(as_rows())).encode()
            )
        sys.stdout.write(json_text() if self.json else f"{result}\n")


def check_target(option: str, path: Path, suffixes: Sequence[str]) -> None:
    """Refuse, before the work is done, a file that could not be written."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{option} must end in {' or '.join(suffixes)}, not {path.name!r}")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no such folder")


def report_guesses(path: Path, guesses: Sequence[str]) -> None:
    if guesses:
        print(printable(f"{path.name}: {'; '.join(guesses)}"), file=sys.stderr)
