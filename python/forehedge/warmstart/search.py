"""Fix, solve, release and verify, on a minimising program.

Whatever the guess, the bound holds for the whole problem: a feasible point either keeps a
restriction, and HiGHS's bound for the reduced problem covers it, or breaks it, and pays the
reduced costs of the variables that it moves.
"""

import math
from dataclasses import replace

import numpy as np

from forehedge.errors import Error
from forehedge.lp import Options, Outcome, Program, Verdict
from forehedge.warmstart.features import Floats
from forehedge.warmstart.predictor import Guess
from forehedge.warmstart.running import Solver
from forehedge.warmstart.strategies import Lean, Learned, Plain, Restriction, Start, Strategy

# HiGHS spends most of a plain solve looking for good points, choosing branches with care and
# tending a pool of cuts. Little of that pays in a small problem, or once a good point is known.
LEAN_SETTINGS: Options = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_find_analytic_centre": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pool_soft_limit": 1,
    "mip_pscost_minreliable": 0,
}
_LEAST_SHARE_HELD_FOR_LEAN = 1 / 3
_NODES_FOR_A_START = 500

# HiGHS's own absolute gap.
_NEGLIGIBLE = 1e-6


def solver_gap(options: Options) -> float:
    """The relative gap within which HiGHS calls a point optimal."""
    return float(options.get("mip_rel_gap", 1e-4))


class Search:
    """The best point and the best bound so far, valid at any moment. `gap` counts as finished."""

    def __init__(self, program: Program, options: Options, gap: float | None = None) -> None:
        self._program = program
        self._gap = solver_gap(options) if gap is None else gap
        self._optimal_gap = min(self._gap, solver_gap(options))
        self._absolute_gap = float(options.get("mip_abs_gap", _NEGLIGIBLE))
        self._lean = {name: value for name, value in LEAN_SETTINGS.items() if name not in options}
        self._status_if_open: Verdict = "time limit"
        self.values: Floats | None = None
        self.objective = math.inf
        self.bound = -math.inf
        self.strategy: Strategy = Plain()
        self.fixed = 0
        self.released = False

    def run(self, solver: Solver, strategy: Strategy, guess: Guess | None, prove: bool) -> None:
        if isinstance(strategy, Lean):
            self.strategy = strategy
            self._solve_whole(solver, self._program, self._lean)
        elif isinstance(strategy, Plain) or guess is None:
            self._solve_whole(solver, self._program, {})
        else:
            self._follow(solver, strategy, guess, prove)

    def _follow(self, solver: Solver, strategy: Learned, guess: Guess, prove: bool) -> None:
        self.strategy, self.bound = strategy, guess.profile.bound
        self._offer(guess.recalled)
        # A reduced problem that is hard may also be infeasible, so the whole keeps half the time.
        solved = self._solve_reduced(solver.first_half(), strategy, guess)
        trusted = solved and not isinstance(strategy, Start)
        if trusted and not prove:
            self._status_if_open = "heuristic"
        elif not self._within(self._gap):
            self.released = self.fixed > 0
            self._solve_whole(solver, self._tightened(guess), self._lean if trusted else {})

    @property
    def gap(self) -> float:
        """The distance from the objective to the bound, as a share of the objective."""
        if self.values is None:
            return math.inf
        distance = self.objective - self.bound
        if distance <= _NEGLIGIBLE:
            return 0.0
        return distance / abs(self.objective) if self.objective else math.inf

    @property
    def status(self) -> Verdict:
        if self._within(self._optimal_gap):
            return "optimal"
        return "within gap" if self._within(self._gap) else self._status_if_open

    def _within(self, gap: float) -> bool:
        # Rounding must not undo a gap that HiGHS has only just closed.
        return self.gap <= gap + 1e-12 or self.objective - self.bound <= self._absolute_gap

    def _solve_reduced(self, solver: Solver, strategy: Learned, guess: Guess) -> bool:
        """Loosen the restriction until it is feasible, and say whether that one was solved."""
        for restriction in strategy.restrictions(guess):
            self.fixed = len(restriction.held)
            program = restriction.applied_to(self._program)
            small = self.fixed >= _LEAST_SHARE_HELD_FOR_LEAN * len(guess.values)
            settings = {**(self._lean if small else {}), "mip_rel_gap": self._optimal_gap}
            if isinstance(strategy, Start):
                settings["mip_max_nodes"] = _NODES_FOR_A_START
            start = self.values if self.values is not None and program.admits(self.values) else None
            outcome = solver.run(program, settings, start, self._offer)
            self._offer(outcome.values)
            inside = self._proven(outcome, self._optimal_gap)
            self._raise_bound(min(inside, restriction.bound_outside()))
            if outcome.status != "infeasible":
                return outcome.status == "optimal"
        return False

    def _tightened(self, guess: Guess) -> Program:
        """The whole problem, less the points that reduced costs show to be worse than the best."""
        profile = guess.profile
        margin = 1e-6 * (1 + abs(self.objective))
        settled = np.flatnonzero(profile.bound + profile.penalties > self.objective + margin)
        anchored = replace(guess, values=profile.anchors)
        return Restriction(anchored, settled).applied_to(self._program)

    def _solve_whole(self, solver: Solver, program: Program, settings: Options) -> None:
        start = self.values
        outcome = solver.run(program, {**settings, "mip_rel_gap": self._gap}, start, self._offer)
        if outcome.status == "failed":
            raise Error("HiGHS could not solve the problem; try coefficients of more even size")
        if outcome.status in ("infeasible", "unbounded"):
            self.values, self.objective, self.bound = None, math.inf, -math.inf
            if start is not None:
                # Our point was feasible only within a tolerance. A plain solve has the last word.
                self._solve_whole(solver, self._program, {})
                return
            self._status_if_open = outcome.status
        self._offer(outcome.values)
        self._raise_bound(self._proven(outcome, self._gap))

    def _proven(self, outcome: Outcome, gap: float) -> float:
        """A bound for the program that HiGHS was asked to solve to `gap`."""
        if outcome.status == "infeasible":
            return math.inf
        bound = -math.inf if outcome.bound is None else outcome.bound
        if outcome.status != "optimal" or outcome.values is None:
            return bound
        objective = self._program.objective(outcome.values)
        return max(bound, objective - gap * abs(objective))

    def _offer(self, values: Floats | None) -> None:
        if values is None:
            return
        objective = self._program.objective(values)
        if objective < self.objective:
            self.values, self.objective = values, objective
            self._raise_bound(self.bound)

    def _raise_bound(self, bound: float) -> None:
        self.bound = min(self.objective, max(self.bound, bound))
