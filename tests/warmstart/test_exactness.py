"""Whatever the predictor says, proofs and bounds agree with brute force."""

import math

import numpy as np
import pulp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forehedge.reference import warmstart as reference
from forehedge.warmstart import Fix, FixTop, Lean, Learner, Start, TrustRegion, examples


class Liar:
    """Answers at random, and is nearly always sure."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def fit(self, features, labels):
        return self

    def predict_proba(self, features):
        chances = self.rng.choice([0, 0, 1, 1, 0.5], len(features))
        return np.column_stack([1 - chances, chances])


@st.composite
def programs(draw):
    size = draw(st.integers(1, 7))
    numbers = st.lists(st.integers(-9, 9), min_size=size, max_size=size)
    ranges = st.sampled_from([(0, 1), (0, 1), (0, 1), (-1, 2), (2, 3), (0, 2), (1, 1)])
    bounds = draw(st.lists(ranges, min_size=size, max_size=size))
    # Rows that pass near one point leave most programs feasible, and their relaxations fractional.
    point = [draw(st.integers(low, high)) for low, high in bounds]
    rows = []
    for coefficients in draw(st.lists(numbers, min_size=1, max_size=3)):
        total, slack = reference.total(coefficients, point), draw(st.sampled_from([3, 1, 0, -1]))
        sides = [(-math.inf, total + slack), (total - slack, math.inf), (total, total)]
        rows.append((coefficients, *draw(st.sampled_from(sides))))
    return draw(numbers), bounds, rows, draw(st.booleans())


def written_in_pulp(costs, bounds, rows, maximize, offset):
    problem = pulp.LpProblem("random", pulp.LpMaximize if maximize else pulp.LpMinimize)
    x = [problem.add_variable(f"take_{at}", *ends, "Integer") for at, ends in enumerate(bounds)]
    problem += pulp.lpDot(costs, x) + offset
    for variable, (low, _) in zip(x, bounds, strict=True):
        problem += variable >= low
    for coefficients, least, most in rows:
        if least > -math.inf:
            problem += pulp.lpDot(coefficients, x) >= least
        if most < math.inf:
            problem += pulp.lpDot(coefficients, x) <= most
    return problem, x


@pytest.fixture(scope="module")
def past():
    """Knapsacks whose variables share some names with the random programs."""
    problems = examples.knapsack(8, items=5)
    return problems, [Learner().solve(problem) for problem in problems]


STRATEGIES = [
    Fix(0.9),
    Fix(0),
    FixTop(2),
    FixTop(share=0.8),
    TrustRegion(0.9, 1),
    Start(0.9),
    Lean(),
]


@settings(max_examples=150)
@given(programs(), st.sampled_from(STRATEGIES), st.integers(0, 99), st.sampled_from([0, -30, 0.5]))
def test_a_lying_predictor_cannot_spoil_a_proof_or_a_bound(past, program, strategy, seed, offset):
    costs, bounds, rows, maximize = program
    learner = Learner(strategy=strategy, classifier=Liar(seed)).fit(*past, validate=False)
    best, sign = reference.optimum(*program), -1 if maximize else 1
    for goal in ({"prove": False}, {"gap": 0.2}, {"prove": True}):
        problem, x = written_in_pulp(*program, offset)
        solution = learner.solve(problem, learn=False, **goal)
        if best is None:
            assert (solution.status, solution.objective, solution.values) == (
                "infeasible",
                None,
                {},
            )
            continue
        point = tuple(round(variable.varValue) for variable in x)
        assert point in reference.feasible_points(bounds, rows)
        assert solution.objective == pytest.approx(reference.total(costs, point) + offset, abs=1e-4)
        assert sign * solution.bound <= sign * (best + offset) + 1e-5
        if solution.optimal or goal.get("prove"):
            assert (solution.optimal, reference.total(costs, point)) == (True, best)
        if "gap" in goal:
            assert abs(solution.objective - best - offset) <= 0.2 * abs(solution.objective) + 1e-5


@pytest.mark.parametrize("strategy", STRATEGIES, ids=repr)
@pytest.mark.parametrize(
    ("family", "size"),
    [
        (examples.facility_location, {"sites": 6, "customers": 8}),
        (examples.unit_commitment, {"units": 4, "hours": 5}),
    ],
    ids=["facilities", "generators"],
)
def test_mixed_programs_reach_the_optimum_of_pulp_itself(past, strategy, family, size):
    learner = Learner(strategy=strategy, classifier=Liar(1)).fit(*past, validate=False)
    (problem,) = family(1, **size)
    problem.solve(pulp.HiGHS(msg=False))
    best = pulp.value(problem.objective)
    quick = learner.solve(problem, prove=False)
    assert problem.valid(1e-6)
    assert quick.bound <= best * (1 + 1e-9) <= quick.objective * (1 + 1e-4)
    assert learner.solve(problem).objective == pytest.approx(best, rel=1e-4)


def test_the_reference_knows_a_small_knapsack():
    rows = [([10, 20, 30], -math.inf, 50)]
    assert reference.optimum([60, 100, 120], [(0, 1)] * 3, rows, maximize=True) == 220
    assert reference.optimum([1, 1, 1], [(2, 3)] * 3, rows) is None
