"""From a file to cells of text: gzip, encodings, separators and workbooks."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import Any

from forehedge._core.tables import Cells, Splitter
from forehedge.errors import Error, InputError
from forehedge.tables.layout import Layout

_PIECE = 1 << 16
_NOT_DATA = "```", "# "
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Source:
    """A CSV file, gzipped or not, or a workbook; and what has been read of it."""

    def __init__(self, path: str, layout: Layout) -> None:
        self.path, self.layout = path, layout
        self.guesses: list[str] = []
        self.separator: str | None = None
        self.cells = Cells()

    def read_pieces(self) -> Iterator[bool]:
        """Pauses each time that it has added to `cells`."""
        try:
            with io.BufferedReader(io.FileIO(self.path), _PIECE) as file:
                if file.peek().startswith(_WORKBOOK_SIGNATURES):
                    yield from self._read_workbook(file)
                elif file.peek().startswith(b"\x1f\x8b"):
                    unzipped = gzip.GzipFile(fileobj=file)
                    yield from self._read_text(io.BufferedReader(unzipped, _PIECE))
                else:
                    yield from self._read_text(file)
        except Error as cause:
            raise type(cause)(f"cannot read {self.path}: {cause}") from cause
        except UnicodeError as cause:
            raise InputError(
                f"{self.path} has characters that do not fit the encoding of its first lines; "
                "save it again as UTF-8"
            ) from cause
        except (OSError, EOFError, zlib.error) as cause:
            reason = getattr(cause, "strerror", None) or cause
            raise InputError(f"cannot read {self.path}: {reason}") from cause

    def _read_text(self, file: "io.BufferedReader[Any]") -> Iterator[bool]:
        import chardet

        known = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
        encoding = chardet.detect(file.peek(), include_encodings=known)["encoding"]
        if encoding is None:
            raise InputError("it is not a CSV file or a workbook")
        splitter = None
        with io.TextIOWrapper(file, "utf-8" if encoding == "ascii" else encoding) as text:
            while lines := text.read(_PIECE) + text.readline():
                if "\0" in lines:
                    raise InputError("it holds NUL characters, so it is damaged or not a CSV file")
                splitter = splitter or self._splitter_for(lines)
                splitter.feed(lines if lines.endswith("\n") else lines + "\n", self.cells)
                yield True
        if splitter is not None:
            splitter.finish()

    def _splitter_for(self, lines: str) -> Splitter:
        self.separator = self.layout.separator or _separator(lines, self.layout.decimal)
        if self.layout.separator is None and self.separator != ",":
            self.guesses.append(f"cells are separated by {self.separator!r}")
        return Splitter(ord(self.separator))

    def _read_workbook(self, file: "io.BufferedReader[Any]") -> Iterator[bool]:
        from python_calamine import CalamineError, CalamineWorkbook

        wanted = self.layout.sheet
        try:
            workbook = CalamineWorkbook.from_filelike(file)
            names = workbook.sheet_names
            if wanted is not None and wanted not in names:
                raise InputError(f"it has no sheet {wanted!r}, only {names}")
            sheets = (
                workbook.get_sheet_by_name(name, load_merged_cells=False)
                for name in (names if wanted is None else [wanted])
            )
            sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
            rows: list[Any] = sheet.to_python(preserve_errors=True)
        except CalamineError as cause:
            raise InputError(f"it does not open as a workbook: {cause}") from cause
        if wanted is None and len(names) > 1:
            self.guesses.append(
                f"the table is on {sheet.name!r}, the largest of {len(names)} sheets"
            )
        for line, row in enumerate(rows, start=1 + (sheet.start or (0, 0))[0]):
            self.cells.push(line, list(map(_cell_text, row)))
            yield True


def _separator(sample: str, decimal: str | None) -> str:
    lines = sample.split("\n")
    rows = [line for line in lines if line.strip() and not line.startswith(_NOT_DATA)][:40]
    text, separator = "\n".join(rows), ""
    if decimal != "." and _may_have_decimal_commas(rows, decimal == ","):
        if decimal is None:
            raise InputError(
                "it could be one column with decimal commas, or two columns under a title; "
                "say which mark is the decimal one (--decimal , or --decimal .)"
            )
        return ";"
    is_spaced = bool(rows and re.fullmatch(r"[\d.eE+-]+(?: +[\d.eE+-]+)+", rows[-1].strip()))
    # Importing the detector takes a tenth of a second, so it is only asked where there is a choice.
    if re.search("[,;\t|]" if is_spaced else "[;\t|]", text):
        from clevercsv import Detector

        dialect = Detector().detect(text[:_PIECE], delimiters=list(",;\t|"))
        separator = (dialect.delimiter or "") if dialect else ""
    return separator or (" " if is_spaced else ",")


def _may_have_decimal_commas(rows: list[str], is_expected: bool) -> bool:
    """Whether these lines are one column of such numbers, which no semicolon gives away."""
    has_heading = bool(rows) and not re.search("[,;\t|]", rows[0])
    numbers = rows[has_heading:]
    are_numbers = all(re.fullmatch(r"-?\d+(?:\.\d{3})*(?:,\d+)?", row.strip()) for row in numbers)
    is_titled = has_heading and not re.fullmatch(r"[-\d.\s]+", rows[0])
    return (is_titled or is_expected) and are_numbers and "," in "".join(numbers)


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
    return str(value)
