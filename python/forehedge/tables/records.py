"""From a file to rows of text."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from forehedge.errors import InputError
from forehedge.tables.layout import Layout

_SAMPLE_BYTES = 1 << 16
_NOT_DATA = "```", "# "
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Record(NamedTuple):
    """One row that is not empty, without the spaces around its cells."""

    line: int
    cells: list[str]


def read_records(path: str, layout: Layout, guesses: list[str]) -> Iterator[Record]:
    """Stream the rows of a CSV file, gzipped or not, or of a workbook."""
    try:
        with io.BufferedReader(io.FileIO(path), _SAMPLE_BYTES) as file:
            if file.peek().startswith(_WORKBOOK_SIGNATURES):
                rows = _workbook_rows(file, path, layout, guesses)
            elif file.peek().startswith(b"\x1f\x8b"):
                unzipped = io.BufferedReader(gzip.GzipFile(fileobj=file), _SAMPLE_BYTES)
                rows = _text_rows(unzipped, path, layout, guesses)
            else:
                rows = _text_rows(file, path, layout, guesses)
            for line, row in rows:
                cells = list(map(str.strip, row))
                # A table pasted from a chat or a web page may keep its code fence.
                if any(cells) and not (cells[0].startswith("```") and not any(cells[1:])):
                    yield Record(line, cells)
    except UnicodeError as cause:
        raise InputError(f"{path} mixes text encodings; save it again as UTF-8") from cause
    except (OSError, EOFError, zlib.error) as cause:
        reason = getattr(cause, "strerror", None) or cause
        raise InputError(f"cannot read {path}: {reason}") from cause


def _text_rows(
    file: "io.BufferedReader[Any]", path: str, layout: Layout, guesses: list[str]
) -> Iterator[tuple[int, Iterable[str]]]:
    import chardet

    sample = file.peek()
    known = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    encoding = chardet.detect(sample, include_encodings=known)["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not a CSV file or a workbook")
    start = sample.decode(encoding, "ignore")
    if "\0" in start:
        raise InputError(f"{path} holds NUL characters, so it is damaged or not a CSV file")
    separator = layout.separator or _separator(start, guesses)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"the separator must be one character such as ';', not {separator!r}")
    with io.TextIOWrapper(file, encoding, newline="") as text:
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=False)
        try:
            for row in reader:
                yield reader.line_num, row
        except csv.Error as cause:
            raise InputError(f"{path}, line {reader.line_num}: {cause}") from cause


def _separator(sample: str, guesses: list[str]) -> str:
    # The detector's time grows with its sample, and it takes a cut-off line for a ragged one.
    lines = sample.splitlines()
    whole = lines[:-1] if len(lines) > 1 and len(sample) > _SAMPLE_BYTES // 4 else lines
    rows = [line for line in whole if line.strip() and not line.startswith(_NOT_DATA)][:40]
    text, separator = "\n".join(rows), ""
    is_spaced = bool(rows and re.fullmatch(r"[\d\s.eE+-]+ [\d\s.eE+-]+", rows[-1].strip()))
    # Importing the detector takes a tenth of a second, so it is only asked where there is a choice.
    if re.search("[,;\t|]" if is_spaced else "[;\t|]", text):
        from clevercsv import Detector

        dialect = Detector().detect(text, delimiters=list(",;\t|"))
        separator = (dialect.delimiter or "") if dialect else ""
    if not separator and is_spaced:
        separator = " "
    if separator not in ("", ","):
        guesses.append(f"cells are separated by {separator!r}")
    return separator or ","


def _workbook_rows(
    file: "io.BufferedReader[Any]", path: str, layout: Layout, guesses: list[str]
) -> Iterator[tuple[int, Iterable[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(file)
        names = workbook.sheet_names
        if layout.sheet is not None and layout.sheet not in names:
            raise InputError(f"{path} has no sheet {layout.sheet!r}; it has {names}")
        wanted = names if layout.sheet is None else [layout.sheet]
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in wanted)
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        rows: list[Any] = sheet.to_python(preserve_errors=True)
    except CalamineError as cause:
        raise InputError(f"cannot read {path} as a workbook: {cause}") from cause
    if layout.sheet is None and len(names) > 1:
        guesses.append(f"the table is on {sheet.name!r}, the largest of {len(names)} sheets")
    for line, row in enumerate(rows, start=1 + (sheet.start or (0, 0))[0]):
        yield line, map(_cell_text, row)


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
    return str(value)
