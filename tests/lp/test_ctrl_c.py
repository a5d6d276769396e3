"""Ctrl-C leaves a solve that would take minutes, and HiGHS stops too, or the child never ends."""

import sys

import pytest

from processes import output_after_ctrl_c, start_python

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")

PROGRAMS = """
import highspy, numpy as np
from forehedge import lp
from forehedge.lp.resolving import Resolver
from forehedge.online.budgets import plans

def packing(size, row_length):
    rng = np.random.default_rng(0)
    columns = np.concatenate([rng.choice(size, row_length, replace=False) for _ in range(size)])
    ones, names = np.ones(size), [""] * size
    return lp.Program(
        True, rng.uniform(1, 2, size), 0.0, 0 * ones, ones, np.zeros(size, bool),
        row_length * np.arange(size + 1, dtype=np.int32), columns.astype(np.int32),
        rng.uniform(1, 2, len(columns)), -np.inf * ones, 5 * ones, names, names,
    )

linear, small = packing(10_000, 15), packing(300, 15)
resolver, whole = Resolver(linear), Resolver(small)
"""


def after_ctrl_c(call, afterwards="'stopped'"):
    code = f"print(flush=True)\ntry:\n  {call}\nexcept KeyboardInterrupt:\n  print({afterwards})"
    child = start_python(PROGRAMS + code)
    output = output_after_ctrl_c(child, 0.2)
    assert child.returncode == 0
    return output.strip()


@pytest.mark.parametrize(
    "call",
    ["lp.run_highs(linear, {'solver': 'ipx'})", "whole.solve_whole(np.arange(300))"],
    ids=["interior point", "search"],
)
def test_ctrl_c_ends_a_solve(call):
    assert after_ctrl_c(call) == "stopped"


def test_a_resolver_works_again_after_ctrl_c():
    fix_at_zero = "resolver.set_bounds(np.arange(10_000, dtype=np.int32), *[linear.lower] * 2)"
    assert after_ctrl_c("resolver.solve()", f"{fix_at_zero} or resolver.solve().objective") == "0.0"


def test_ctrl_c_ends_the_plan_of_a_budgets_problem():
    rows = "linear.starts.astype(np.uintp), linear.columns.astype(np.uint32), linear.coefficients"
    call = f"plans.solve(plans.Bids({rows}), linear.upper, linear.upper)"
    assert after_ctrl_c(call) == "stopped"
