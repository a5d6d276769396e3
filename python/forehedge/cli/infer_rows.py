"""`forehedge infer FILE --data ROWS`: a result for each row, a block of rows at a time."""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge._core import inference as core
from forehedge.cli.output import Output, report_guesses
from forehedge.errors import InputError
from forehedge.files import write_atomically
from forehedge.inference.encoding import encode, match_columns
from forehedge.inference.frames import Column
from forehedge.inference.rows import Scorer
from forehedge.progress import Progress
from forehedge.tables import Layout, Table, csv_text, open_table

# Enough to pay for planning each block.
_CELLS_AT_ONCE = 500_000
_LEAST_ROWS_AT_ONCE = 256

Rows = Iterable[tuple[Any, ...]]


def score_file(
    scorer: Scorer, path: Path, keep_impossible: bool, layout: Layout | None, output: Output
) -> None:
    """Columns that are not variables, such as an identifier, are copied to the result."""
    table = open_table(path, replace(layout or Layout(), header=True))
    assert table.header is not None
    place_of_name = {name: at for at, name in enumerate(table.header)}
    matched = match_columns(scorer.names, table.header)
    place_of = {variable: place_of_name[str(name)] for variable, name in matched.items()}
    copied = sorted(set(range(table.width)) - set(place_of.values()))
    if scorer.target is None:
        results = ["log_likelihood"]
    else:
        place_of.pop(scorer.target, None)
        target = scorer.names.variables.names[scorer.target]
        results = [f"{target}={state}" for state in scorer.names.states(scorer.target)]
    header = [*(table.header[at] for at in copied), *results]
    report_guesses(path, table.guesses)

    blocks = _scored_blocks(scorer, table, place_of, copied, keep_impossible)
    as_json = output.json if output.output is None else output.output.suffix.lower() == ".json"
    pieces = _json_lines(header, blocks) if as_json else _csv_lines(header, blocks)
    if output.output is not None:
        write_atomically(output.output, b"".join(map(str.encode, pieces)))
        return
    for text in pieces:
        sys.stdout.write(text.replace("\r\n", "\n") if sys.platform == "win32" else text)


def _csv_lines(header: list[str], blocks: Iterator[Rows]) -> Iterator[str]:
    # The header waits for the first block, so that a file which is refused there prints nothing.
    yield csv_text([header, *next(blocks, [])])
    yield from map(csv_text, blocks)


def _json_lines(header: list[str], blocks: Iterator[Rows]) -> Iterator[str]:
    if len(set(header)) < len(header):
        repeated = next(name for name in header if header.count(name) > 1)
        raise InputError(f"JSON cannot hold two columns named {repeated!r}; rename one")
    for rows in blocks:
        yield "".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)


def _scored_blocks(
    scorer: Scorer, table: Table, place_of: dict[int, int], copied: list[int], keep_impossible: bool
) -> Iterator[Rows]:
    """Each row's copied cells and then its results, which are None if it is impossible."""
    records, done = iter(table), 0
    count = max(_LEAST_ROWS_AT_ONCE, _CELLS_AT_ONCE // table.width)
    with Progress("Rows", None) as progress:
        while True:
            lines, coded, texts = core.split_records(
                islice(records, count), list(place_of.values()), copied
            )
            if not lines:
                return
            columns = [Column(values, codes) for values, codes in coded]
            scores = scorer.of_states(
                list(place_of), _states(scorer, table, place_of, lines, columns)
            )
            is_impossible = np.isnan(scores[:, 0])
            if is_impossible.any() and not keep_impossible:
                raise InputError(
                    f"{table.path}, line {lines[is_impossible.argmax()]}: the row is impossible "
                    "in this network; --keep-impossible leaves the result of such rows empty"
                )
            numbers = scores.astype(object)
            numbers[is_impossible] = None
            yield zip(*texts, *numbers.T.tolist(), strict=True)
            progress.update(done := done + len(lines))


def _states(
    scorer: Scorer, table: Table, place_of: dict[int, int], lines: list[int], columns: list[Column]
) -> NDArray[np.uint32]:
    states = np.empty((len(columns), len(lines)), np.uint32)
    for own, (variable, at), column in zip(states, place_of.items(), columns, strict=True):

        def place(row: int, at: int = at) -> str:
            return table.place(lines[row], at)

        own[:] = encode(scorer.names, variable, column, "unobserved", place)
    return states
