"""Reading MPS and LP files. HiGHS parses them, because PuLP loses the sense and the ranges."""

import gzip
import os
import re
import tempfile
import zlib
from pathlib import Path

from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.lp.highs import held_program, silent_highs
from forehedge.lp.mps import as_written
from forehedge.lp.program import LEAST_COEFFICIENT, Program, check_numbers

# HiGHS only warns when it skips an entry, and a misspelt name would then change the model.
_SKIPPED_ENTRY = re.compile(r"not defined|duplicate|same name|is ignored", re.IGNORECASE)


def read_program(path: str | os.PathLike[str]) -> Program:
    """The program in an MPS or LP file, which may be gzipped."""
    name = file_path(path)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix not in (".mps", ".lp"):
        raise InputError(f"the name {name!r} must end in .mps or .lp, with or without .gz")
    text = _text(name)
    if not text.strip():
        raise InputError(f"{name} is empty")
    try:
        program = _parse(text, suffix)
        check_numbers(program)
        return as_written(program, text) if suffix == ".mps" else program
    except InputError as cause:
        raise InputError(f"cannot read {name}: {cause}") from cause


def _text(name: str) -> str:
    import chardet

    try:
        content = Path(name).read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        known = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
        encoding = chardet.detect(content, include_encodings=known)["encoding"] or "utf-8"
        return content.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except (OSError, EOFError, zlib.error, UnicodeError) as cause:
        reason = getattr(cause, "strerror", None) or cause
        raise InputError(f"cannot read {name}: {reason}") from cause


def _parse(text: str, suffix: str) -> Program:
    highs = silent_highs()
    highs.setOptionValue("log_to_console", False)
    highs.setOptionValue("output_flag", True)
    highs.setOptionValue("small_matrix_value", LEAST_COEFFICIENT)
    log: list[str] = []
    highs.cbLogging.subscribe(lambda event: log.append(event.message))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "model" + suffix)
        copy.write_bytes(text.encode())
        failed = highs.readModel(str(copy)).name == "kError"
    faults = [
        line
        for line in log
        if line.startswith("ERROR") or (line.startswith("WARNING") and _SKIPPED_ENTRY.search(line))
    ]
    if failed or faults:
        fault = _in_one_line(faults[0]) if faults else "it is not a model"
        raise InputError(fault.replace(str(copy), "the file"))
    if highs.getHessianNumNz():
        raise InputError("quadratic objectives are not supported")
    if not highs.getNumCol():
        raise InputError("it has no variables")
    model = highs.getLp()
    if any(kind.name not in ("kContinuous", "kInteger") for kind in model.integrality_):
        raise InputError("semi-continuous variables are not supported; model them with binaries")
    row_names = model.row_names_ or [f"constraint {row + 1}" for row in range(model.num_row_)]
    return held_program(highs, model.col_names_, row_names)


def _in_one_line(fault: str) -> str:
    """HiGHS reports a fault in an LP file over several lines, with its place and advice."""
    message = fault.partition(":")[2].strip().partition("\n")[0].removesuffix(": ignored")
    if place := re.search(r"--> .*:(\d+):\d+", fault):
        message = f"line {place[1]}: {message}"
    if advice := re.search(r"= help: (.*)", fault):
        message = f"{message}; {advice[1]}"
    return message
