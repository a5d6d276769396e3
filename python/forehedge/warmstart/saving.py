"""A learner as an npz file: its settings as JSON, and its lessons as arrays.

The file holds no fitted model, only what one is fitted from, so no code is ever loaded.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, get_args

import numpy as np

from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.files import write_atomically
from forehedge.lp import Outcome, Program
from forehedge.warmstart.lessons import PROGRAM_ARRAYS, Lesson
from forehedge.warmstart.report import Trial, Validation
from forehedge.warmstart.strategies import Strategy

_FORMAT, _VERSION = "forehedge learner", 1
_ARRAYS = PROGRAM_ARRAYS | dict.fromkeys(("values", "relaxed", "reduced_costs"), np.float64)
_RECORDS = {kind.__name__: kind for kind in (*get_args(Strategy), Trial, Validation)}
_DAMAGE = (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


def save(path: str | os.PathLike[str], settings: dict[str, Any], lessons: Sequence[Lesson]) -> None:
    layouts: dict[tuple[str, ...], int] = {}
    arrays = [_arrays(lesson) for lesson in lessons]
    entries = [
        {
            "names": layouts.setdefault(tuple(lesson.program.variable_names), len(layouts)),
            "offset": lesson.program.offset,
            "bound": lesson.relaxation.bound,
            "cut_short": lesson.cut_short,
            "given": lesson.given,
            "lengths": {name: len(array) for name, array in its_arrays.items()},
        }
        for lesson, its_arrays in zip(lessons, arrays, strict=True)
    ]
    header = {"settings": settings, "names": list(layouts), "lessons": entries}
    members: dict[str, Any] = {
        name: np.concatenate([np.zeros(0, kind), *(each[name] for each in arrays)])
        for name, kind in _ARRAYS.items()
    }
    members["format"] = _json_array({"format": _FORMAT, "version": _VERSION})
    members["header"] = _json_array(header)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **members)
    write_atomically(path, buffer.getvalue())


def load(path: str | os.PathLike[str]) -> tuple[dict[str, Any], list[Lesson]]:
    name = file_path(path)
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as members:
            heading = json.loads(members["format"].tobytes())
            if heading == {"format": _FORMAT, "version": _VERSION}:
                header = json.loads(members["header"].tobytes(), object_hook=_from_json)
                return header["settings"], _lessons(header, members)
            version = heading["version"]
    except OSError as cause:
        raise InputError(f"cannot read {name}: {cause.strerror or cause}") from cause
    except _DAMAGE as cause:
        raise InputError(f"{name} is damaged, or is not a saved learner") from cause
    raise InputError(f"{name} has format version {version}; upgrade forehedge to read it")


def _arrays(lesson: Lesson) -> dict[str, Any]:
    return {name: getattr(lesson.program, name) for name in PROGRAM_ARRAYS} | {
        "values": lesson.values,
        "relaxed": lesson.relaxation.values,
        "reduced_costs": lesson.relaxation.reduced_costs,
    }


def _lessons(header: dict[str, Any], members: Any) -> list[Lesson]:
    entries = header["lessons"]
    pieces = {
        name: np.split(
            members[name], np.cumsum([each["lengths"][name] for each in entries], dtype=int)
        )
        for name in _ARRAYS
    }
    lessons = []
    for index, entry in enumerate(entries):
        arrays = {name: pieces[name][index] for name in _ARRAYS}
        program = Program(
            maximize=False,
            offset=entry["offset"],
            variable_names=header["names"][entry["names"]],
            row_names=[""] * len(arrays["row_lower"]),
            **{name: arrays[name] for name in PROGRAM_ARRAYS},
        )
        relaxation = Outcome("optimal", arrays["relaxed"], entry["bound"], arrays["reduced_costs"])
        lessons.append(
            Lesson(program, relaxation, arrays["values"], entry["cut_short"], entry["given"])
        )
    return lessons


def _json_array(content: object) -> Any:
    return np.frombuffer(json.dumps(content, default=_to_json).encode(), np.uint8)


def _to_json(record: Any) -> dict[str, Any]:
    members = {field.name: getattr(record, field.name) for field in fields(record)}
    return {"record": type(record).__name__, **members}


def _from_json(members: dict[str, Any]) -> Any:
    return _RECORDS[members.pop("record")](**members) if "record" in members else members
