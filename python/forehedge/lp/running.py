"""One run of HiGHS that can be stopped, and what it found."""

import math
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import InputError
from forehedge.lp.background import in_background
from forehedge.lp.highs import load_highs, silent_highs
from forehedge.lp.program import Program

Options = Mapping[str, bool | int | float | str]

_STOPS = {"kTimeLimit", "kInterrupt", "kIterationLimit", "kSolutionLimit", "kObjectiveTarget"}
_STRICT: Options = {"mip_feasibility_tolerance": 1e-9}
# A linear program with fewer nonzeros than this is solved before anyone could miss Ctrl-C.
_FEW_NONZEROS = 5000


@dataclass(frozen=True, eq=False)
class Outcome:
    status: Literal["optimal", "infeasible", "unbounded", "stopped", "failed"]
    values: NDArray[np.float64] | None = None
    """The best feasible point found."""
    bound: float | None = None
    """No feasible point has a better objective."""
    reduced_costs: NDArray[np.float64] | None = None
    """Only for an optimal linear program, as are `row_prices`."""
    row_prices: NDArray[np.float64] | None = None


def run_highs(
    program: Program,
    options: Options,
    start: NDArray[np.float64] | None = None,
    should_stop: Callable[[], bool] | None = None,
    on_point: Callable[[NDArray[np.float64]], None] | None = None,
) -> Outcome:
    """Solve `program`, with the feasible point `start` as the one to beat.

    Points are whole where they should be, and `on_point` gets each better one. `should_stop` is
    asked from time to time. Without it HiGHS runs on a thread of its own, and Ctrl-C ends the call.
    """
    if should_stop is None:
        alone = {"threads": 1, **options}
        return in_background(lambda stop: run_highs(program, alone, start, stop.is_set, on_point))

    def offer(values: NDArray[np.float64]) -> None:
        if on_point and (whole := program.rounded(values)) is not None:
            on_point(whole)

    # HiGHS takes 1e-6 for 0, so under x ≤ 1e7 y it can have 10 of x without paying for y.
    for tried in (options, {**options, **_STRICT}):
        outcome = _run_once(program, tried, start, should_stop, offer if on_point else None)
        if outcome.values is None:
            return outcome
        if (whole := program.rounded(outcome.values)) is not None:
            return replace(outcome, values=whole)
        fractions = np.abs(outcome.values - outcome.values.round()) * program.integer
    raise InputError(
        f"HiGHS gains by leaving {program.variable_names[fractions.argmax()]!r} off a whole "
        f"number by {fractions.max():.0e}; make its largest coefficient (a big M) smaller"
    )


def _run_once(
    program: Program,
    options: Options,
    start: NDArray[np.float64] | None,
    should_stop: Callable[[], bool],
    on_point: Callable[[NDArray[np.float64]], None] | None,
) -> Outcome:
    if not len(program.costs):
        # HiGHS calls such a model empty without looking at its rows.
        nothing = np.zeros(0)
        feasible = program.admits(nothing)
        return Outcome("optimal", nothing, program.offset) if feasible else Outcome("infeasible")
    highs = load_highs(program)
    _set_options(highs, options)
    if start is not None:
        highs.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
    _run_watched(highs, should_stop, on_point)
    if highs.getModelStatus().name != "kUnboundedOrInfeasible":
        return _outcome(highs, program)
    any_point = run_highs(replace(program, costs=0 * program.costs), options, None, should_stop)
    return Outcome("unbounded" if any_point.status == "optimal" else any_point.status)


def run_interruptibly(highs: Any, lock: AbstractContextManager[Any] | None = None) -> None:
    """`highs.run()` on a linear program, which Ctrl-C leaves at once.

    HiGHS then winds down in the background, holding `lock`, and must not be touched meanwhile.
    """
    # Only the main thread hears Ctrl-C.
    if highs.getNumNz() < _FEW_NONZEROS or threading.get_ident() != threading.main_thread().ident:
        highs.run()
        return

    def run(stop: threading.Event) -> None:
        with lock or nullcontext():
            if not stop.is_set():
                # Otherwise each new thread would start a pool of its own.
                highs.setOptionValue("threads", 1)
                _run_watched(highs, stop.is_set, None)
                highs.setOptionValue("threads", 0)

    in_background(run)


def check_options(options: Options) -> None:
    """Refuse what HiGHS would."""
    _set_options(silent_highs(), options)


def _set_options(highs: Any, options: Options) -> None:
    for name, value in options.items():
        plain = isinstance(name, str) and isinstance(value, bool | int | float | str)
        if not plain or highs.setOptionValue(name, value).name == "kError":
            raise InputError(f"HiGHS has no option {name!r} that can be {value!r}")


def _run_watched(
    highs: Any,
    should_stop: Callable[[], bool],
    on_point: Callable[[NDArray[np.float64]], None] | None,
) -> None:
    """Uses one raw callback, since highspy's own events tie the model into a reference cycle."""
    import highspy

    kinds = highspy.cb.HighsCallbackType
    improved = int(kinds.kCallbackMipImprovingSolution)
    heard = [
        kinds.kCallbackMipInterrupt,
        kinds.kCallbackSimplexInterrupt,
        kinds.kCallbackIpmInterrupt,
    ]
    if on_point:
        heard.append(kinds.kCallbackMipImprovingSolution)

    def hear(kind: int, _message: str, state: Any, reply: Any, _data: None) -> None:
        if kind == improved and on_point:
            on_point(np.array(state.mip_solution))
        else:
            reply.user_interrupt = should_stop()

    highs.setCallback(hear, None)
    for kind in heard:
        highs.startCallback(kind)
    highs.run()
    for kind in heard:
        highs.stopCallback(kind)


def _outcome(highs: Any, program: Program) -> Outcome:
    status = highs.getModelStatus()
    if status.name == "kInfeasible":
        return Outcome("infeasible")
    if status.name == "kUnbounded":
        return Outcome("unbounded")
    optimal = status.name == "kOptimal"
    if not optimal and status.name not in _STOPS:
        return Outcome("failed")
    info, solution = highs.getInfo(), highs.getSolution()
    feasible = optimal or info.primal_solution_status == 2
    values = np.array(solution.col_value) if feasible else None
    if program.integer.any():
        # A search that never began leaves a node count of -1 and a bound of 0.
        proven = info.mip_node_count >= 0 and math.isfinite(info.mip_dual_bound)
        bound = info.mip_dual_bound if proven else None
        return Outcome("optimal" if optimal else "stopped", values, bound)
    if not optimal:
        return Outcome("stopped", values)
    duals = np.array(solution.col_dual), np.array(solution.row_dual)
    return Outcome("optimal", values, info.objective_function_value, *duals)
