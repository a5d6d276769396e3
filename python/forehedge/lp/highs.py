"""Handing a program to HiGHS, and reading it back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forehedge.errors import InputError
from forehedge.lp.program import Program


def silent_highs() -> Any:
    """An empty `highspy.Highs` that prints nothing."""
    import highspy

    highs: Any = highspy.Highs()  # type: ignore[no-untyped-call, unused-ignore]
    highs.setOptionValue("output_flag", False)
    return highs


def load_highs(program: Program) -> Any:
    """A silent `highspy.Highs` that holds `program`."""
    import highspy

    highs = silent_highs()
    sense = highspy.ObjSense.kMaximize if program.maximize else highspy.ObjSense.kMinimize
    status = highs.passModel(
        len(program.costs),
        len(program.row_lower),
        len(program.columns),
        int(highspy.MatrixFormat.kRowwise),
        int(sense),
        program.offset,
        program.costs,
        program.lower,
        program.upper,
        program.row_lower,
        program.row_upper,
        program.starts,
        program.columns,
        program.coefficients,
        program.integer.astype(np.int32),
    )
    if status == highspy.HighsStatus.kError:
        raise InputError("HiGHS refuses the program: look for NaN, or a coefficient beyond 1e15")
    return highs


def held_program(highs: Any, variable_names: Sequence[str], row_names: Sequence[str]) -> Program:
    """A copy of the program that `highs` holds."""
    highs.ensureRowwise()
    model = highs.getLp()
    matrix = model.a_matrix_
    integer = [kind.name == "kInteger" for kind in model.integrality_]
    return Program(
        maximize=model.sense_.name == "kMaximize",
        costs=np.array(model.col_cost_, np.float64),
        offset=model.offset_,
        lower=np.array(model.col_lower_, np.float64),
        upper=np.array(model.col_upper_, np.float64),
        integer=np.array(integer or [False] * model.num_col_),
        starts=np.array(matrix.start_, np.int32),
        columns=np.array(matrix.index_, np.int32),
        coefficients=np.array(matrix.value_, np.float64),
        row_lower=np.array(model.row_lower_, np.float64),
        row_upper=np.array(model.row_upper_, np.float64),
        variable_names=variable_names,
        row_names=row_names,
    )
