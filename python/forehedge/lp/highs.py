"""Handing a program to HiGHS."""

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
