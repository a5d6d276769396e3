"""`forehedge infer FILE --data ROWS`: a result for each row, a block of rows at a time."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.cli.output import Output, report_guesses
from forehedge.errors import InputError
from forehedge.files import write_atomically
from forehedge.inference import Network
from forehedge.inference.frames import column_of, encode, match_columns
from forehedge.inference.resources import Resources, resources
from forehedge.progress import Progress
from forehedge.tables import Layout, Record, Table, csv_text, open_table

# Few enough to stay in the cache between reading rows and encoding columns.
_CELLS_AT_ONCE = 40_000


def score_file(
    network: Network,
    path: Path,
    targets: list[Any],
    keep_impossible: bool,
    limits: dict[str, Any],
    layout: Layout | None,
    output: Output,
) -> None:
    """Columns that are not variables, such as an identifier, are copied to the result."""
    table = open_table(path, replace(layout or Layout(), header=True))
    assert table.header is not None
    wanted = network._names.several(targets)
    matched = match_columns(network._names, table.header)
    copied = [at for at, name in enumerate(table.header) if name not in matched.values()]
    place_of = {v: table.header.index(str(name)) for v, name in matched.items() if v not in wanted}
    results = [f"{name}={state}" for name in targets for state in network.states(name)]
    header = [*(table.header[at] for at in copied), *(results or ["log_likelihood"])]
    report_guesses(path, table.guesses)

    as_json = output.json if output.output is None else output.output.suffix.lower() == ".json"
    pieces: list[bytes] = []

    def write(text: str) -> None:
        if output.output is None:
            sys.stdout.write(text.replace("\r\n", "\n") if sys.platform == "win32" else text)
        else:
            pieces.append(text.encode())

    pending = "" if as_json else csv_text([header])
    for block, values in _scores(network, table, place_of, wanted, resources(**limits)):
        is_impossible = np.isnan(values[:, 0])
        if is_impossible.any() and not keep_impossible:
            raise InputError(
                f"{path}, line {block[int(is_impossible.argmax())].line}: the row is impossible "
                "in this network; --keep-impossible leaves the result of such rows empty"
            )
        numbers = np.where(is_impossible[:, None], None, values).tolist()  # type: ignore[call-overload]
        rows = (
            [*map(record.cells.__getitem__, copied), *own]
            for record, own in zip(block, numbers, strict=True)
        )
        lines = (json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
        write(pending + ("".join(lines) if as_json else csv_text(rows)))
        pending = ""
    write(pending)
    if output.output is not None:
        write_atomically(output.output, b"".join(pieces))


def _scores(
    network: Network, table: Table, place_of: dict[int, int], wanted: list[int], allowed: Resources
) -> Iterator[tuple[list[Record], NDArray[np.float64]]]:
    """Blocks of records with their results, which are NaN for an impossible one."""
    log_total = 0.0 if wanted else network._log_total(allowed)
    records, done = iter(table), 0
    with Progress("Rows", None) as progress:
        while block := list(islice(records, max(256, _CELLS_AT_ONCE // table.width))):
            states = _states(network, table, block, place_of)
            marginals, log_evidence = network._answer_rows(wanted, list(place_of), states, allowed)
            likelihoods = np.where(np.isinf(log_evidence), np.nan, log_evidence - log_total)
            yield block, marginals if wanted else likelihoods[:, None]
            progress.update(done := done + len(block))


def _states(
    network: Network, table: Table, block: list[Record], place_of: dict[int, int]
) -> NDArray[np.uint32]:
    cells = [cell for record in block for cell in record.cells]
    states = np.empty((len(place_of), len(block)), np.uint32)
    for column, (variable, at) in enumerate(place_of.items()):

        def place(row: int, at: int = at) -> str:
            return table.place(block[row].line, at)

        own = column_of(cells[at :: table.width])
        states[column] = encode(network._names, variable, own, "unobserved", place)
    return states
