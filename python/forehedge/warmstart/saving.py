"""A learner as an npz file: its settings as JSON, and its lessons as arrays.

The file holds no fitted model, only what one is fitted from, so no code is ever loaded.
"""

import os
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, get_args

import numpy as np

from forehedge.archives import Format
from forehedge.lp import Outcome, Program
from forehedge.warmstart.lessons import PROGRAM_ARRAYS, Lesson
from forehedge.warmstart.report import Trial, Validation
from forehedge.warmstart.strategies import Strategy

_ARRAYS = PROGRAM_ARRAYS | dict.fromkeys(("values", "relaxed", "reduced_costs"), np.float64)
_RECORDS = {kind.__name__: kind for kind in (*get_args(Strategy), Trial, Validation)}


def _to_json(record: Any) -> dict[str, Any]:
    members = {field.name: getattr(record, field.name) for field in fields(record)}
    return {"record": type(record).__name__, **members}


def _from_json(members: dict[str, Any]) -> Any:
    return _RECORDS[members.pop("record")](**members) if "record" in members else members


_FORMAT = Format("learner", 1, _to_json, _from_json)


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
    members = {
        name: np.concatenate([np.zeros(0, kind), *(each[name] for each in arrays)])
        for name, kind in _ARRAYS.items()
    }
    _FORMAT.write(path, {"settings": settings, "names": list(layouts), "lessons": entries}, members)


def load(path: str | os.PathLike[str]) -> tuple[dict[str, Any], list[Lesson]]:
    with _FORMAT.read(path) as (heading, members):
        return heading["settings"], _lessons(heading, members)


def _arrays(lesson: Lesson) -> dict[str, Any]:
    return {name: getattr(lesson.program, name) for name in PROGRAM_ARRAYS} | {
        "values": lesson.values,
        "relaxed": lesson.relaxation.values,
        "reduced_costs": lesson.relaxation.reduced_costs,
    }


def _lessons(heading: dict[str, Any], members: Any) -> list[Lesson]:
    entries = heading["lessons"]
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
            variable_names=heading["names"][entry["names"]],
            row_names=[""] * len(arrays["row_lower"]),
            **{name: arrays[name] for name in PROGRAM_ARRAYS},
        )
        relaxation = Outcome("optimal", arrays["relaxed"], entry["bound"], arrays["reduced_costs"])
        lessons.append(
            Lesson(program, relaxation, arrays["values"], entry["cut_short"], entry["given"])
        )
    return lessons
