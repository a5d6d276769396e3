"""Fix, solve, release and verify, on a minimising program.

Whatever the guess, the bound holds for the whole problem: a feasible point either keeps a
restriction, and HiGHS's bound for the reduced problem covers it, or breaks it, and pays the
reduced costs of the variables that it moves.
"""

import math
from dataclasses import replace

import numpy as np

from forehedge.lp import Options, Outcome, Program, Verdict
from forehedge.warmstart.features import Floats
from forehedge.warmstart.predictor import Guess
from forehedge.warmstart.running import Solver
from forehedge.warmstart.strategies import Restriction, Start, Strategy

# HiGHS spends most of a plain solve looking for good points and choosing branches with care.
# Neither pays in a small problem, or once a good point is known. Restarts still do.
LEAN_SETTINGS: Options = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
}
_LEAST_SHARE_HELD_FOR_LEAN = 1 / 3
_NODES_FOR_A_START = 500


def solver_gap(options: Options) -> float:
    """The relative gap within which HiGHS calls a point optimal."""
    return float(options.get("mip_rel_gap", 1e-4))


class Search:
    """The best point and the best bound so far. `gap` is what counts as finished."""

    def __init__(self, program: Program, solver: Solver, gap: float | None = None) -> None:
        self._program = program
        self._solver = solver
        self._gap = solver_gap(solver.options) if gap is None else gap
        self._optimal_gap = min(self._gap, solver_gap(solver.options))
        self._lean = {
            name: value for name, value in LEAN_SETTINGS.items() if name not in solver.options
        }
        self._last: Outcome | None = None
        self.values: Floats | None = None
        self.objective = math.inf
        self.bound = -math.inf
        self.fixed = 0
        self.released = False

    def run(self, strategy: Strategy, guess: Guess | None, prove: bool) -> "Search":
        if guess is None:
            self._solve_whole(self._program, {})
            return self
        self.bound = guess.profile.bound
        self._offer(guess.recalled)
        starting = isinstance(strategy, Start)
        reduced = self._solve_reduced(strategy, guess, starting)
        if not self._within(self._gap) and (prove or starting or not reduced):
            self.released = self.fixed > 0
            self._solve_whole(
                self._tightened(guess), self._lean if reduced and not starting else {}
            )
        return self

    @property
    def gap(self) -> float:
        """The distance from the objective to the bound, as a share of the objective."""
        if self.values is None:
            return math.inf
        distance = self.objective - self.bound
        if distance <= float(self._solver.options.get("mip_abs_gap", 1e-6)):
            return 0.0
        return distance / abs(self.objective) if self.objective else math.inf

    @property
    def status(self) -> Verdict:
        last = None if self._last is None else self._last.status
        if last in ("infeasible", "unbounded"):
            return last
        if self._within(self._optimal_gap):
            return "optimal"
        if self._within(self._gap):
            return "within gap"
        return "time limit" if last == "stopped" else "heuristic"

    def _within(self, gap: float) -> bool:
        # Rounding must not undo a gap that HiGHS has only just closed.
        return self.gap <= gap + 1e-9

    def _solve_reduced(self, strategy: Strategy, guess: Guess, starting: bool) -> bool:
        """Loosen the restriction until it has a feasible point, and say whether one did."""
        halfway = self._solver.within(self._solver.seconds_left / 2)
        for restriction in strategy.restrictions(guess):
            self.fixed = len(restriction.held)
            outcome = self._solve_within(restriction, starting, halfway.seconds_left)
            if outcome.status != "infeasible":
                if outcome.values is not None:
                    self._last = outcome
                return outcome.values is not None
        return False

    def _solve_within(self, restriction: Restriction, starting: bool, patience: float) -> Outcome:
        program = restriction.applied_to(self._program)
        small = len(restriction.held) >= _LEAST_SHARE_HELD_FOR_LEAN * len(restriction.guess.values)
        settings = {**(self._lean if small else {}), "mip_rel_gap": self._optimal_gap}
        if starting:
            settings["mip_max_nodes"] = _NODES_FOR_A_START
        start = self.values if self.values is not None and program.admits(self.values) else None
        outcome = self._solver.run(program, settings, start, patience)
        self._offer(outcome.values)
        inside = self._proven(outcome, self._optimal_gap)
        self._raise_bound(min(inside, restriction.bound_outside()))
        return outcome

    def _tightened(self, guess: Guess) -> Program:
        """The whole problem, less the points that reduced costs show to be worse than the best."""
        profile = guess.profile
        margin = 1e-6 * (1 + abs(self.objective))
        settled = np.flatnonzero(profile.bound + profile.penalties > self.objective + margin)
        anchored = replace(guess, values=profile.anchors)
        return Restriction(anchored, settled).applied_to(self._program)

    def _solve_whole(self, program: Program, settings: Options) -> None:
        outcome = self._solver.run(program, {**settings, "mip_rel_gap": self._gap}, self.values)
        if outcome.status in ("infeasible", "unbounded") and self.values is not None:
            # Our point is feasible only within a tolerance. Let a plain solve have the last word.
            self.values, self.objective, self.bound = None, math.inf, -math.inf
            self._solve_whole(self._program, {})
            return
        self._last = outcome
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
        # Rounding any further could break a constraint with a large coefficient.
        whole = np.round(values)
        values = np.where(self._program.integer & (abs(values - whole) < 1e-9), whole, values) + 0.0
        objective = self._program.objective(values)
        if objective < self.objective:
            self.values, self.objective = values, objective
            self._raise_bound(self.bound)

    def _raise_bound(self, bound: float) -> None:
        self.bound = min(self.objective, max(self.bound, bound))
