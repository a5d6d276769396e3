"""The blood example trained as people write it: a Python loop of linear programs."""

import highspy
import numpy as np
import pulp

WEEKS, AGES, SLOPES = 15, 3, 40
MEANS = np.array([3, 3, 14, 6, 9, 2, 18, 7])
ANTIGENS = [{"A", "B", "+"}, {"A", "B"}, {"A", "+"}, {"A"}, {"B", "+"}, {"B"}, {"+"}, set()]
# A unit of (type, age), the demand that it serves, and the reward.
SERVICES = [
    (donor * AGES + age, 2 * patient + kind, reward + 5 * (donor == patient))
    for donor in range(8)
    for patient in range(8)
    if ANTIGENS[donor] <= ANTIGENS[patient]
    for age in range(AGES)
    for kind, reward in enumerate((30, 5))
]
HELD = np.array([donor * AGES + age for donor in range(8) for age in range(AGES - 1)])
OLDEST = np.arange(8) * AGES + AGES - 1


def forward_passes(solve, iterations, seed):
    """`solve(stock, demand, slopes)` gives the units held and the duals of the stock."""
    rng, slopes = np.random.default_rng(seed), np.zeros((WEEKS, len(HELD), SLOPES))
    units, rows = np.arange(SLOPES), np.arange(len(HELD))
    for iteration in range(iterations):
        step, held = 20 / (20 + iteration), np.zeros(len(HELD), int)
        for week in range(WEEKS):
            surge = 6 if week in (3, 6, 10, 13) and rng.random() < 0.5 else 1
            stock = np.zeros(8 * AGES)
            stock[::AGES], stock[HELD + 1] = rng.poisson(MEANS), held
            demand = rng.poisson(np.repeat(surge * MEANS / 2, 2)).astype(float)
            now_held, duals = solve(stock, demand, slopes[week])
            if week:
                old, at = slopes[week - 1], np.minimum(held, SLOPES - 1)
                new = ((1 - step) * old[rows, at] + step * duals[HELD + 1])[:, None]
                old[:] = np.where(units <= at[:, None], np.maximum(old, new), old)
                old[:] = np.where(units >= at[:, None], np.minimum(old, new), old)
            held = now_held.round().astype(int)
    return slopes


def warm_highs():
    """One HiGHS model of 40 rows and 810 columns, whose basis is kept."""
    highs, inf = highspy.Highs(), np.inf
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("presolve", "off")
    highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
    for _ in range(8 * AGES + 16):
        highs.addRow(0, 0, 0, [], [])
    for unit in HELD:
        for segment in range(SLOPES):
            highs.addCol(0, 0, 1 if segment + 1 < SLOPES else inf, 1, [unit], [1])
    for unit, demand, reward in SERVICES:
        highs.addCol(reward, 0, inf, 2, [unit, 8 * AGES + demand], [1, 1])
    for unit in OLDEST:
        highs.addCol(-10, 0, inf, 1, [unit], [1])
    rows, segments = np.arange(40, dtype=np.int32), np.arange(16 * SLOPES, dtype=np.int32)

    def solve(stock, demand, slopes):
        highs.changeRowsBounds(40, rows, np.r_[stock, np.zeros(16)], np.r_[stock, demand])
        highs.changeColsCost(len(segments), segments, slopes.ravel())
        highs.run()
        solution = highs.getSolution()
        held = np.reshape(solution.col_value[: len(segments)], (16, -1)).sum(axis=1)
        return held, np.array(solution.row_dual)

    return solve


def rebuilt_pulp():
    def solve(stock, demand, slopes):
        problem = pulp.LpProblem("stage", pulp.LpMinimize)
        uses, served, costs = [[] for _ in stock], [[] for _ in demand], []

        def add(unit, reward, most=None):
            variable = problem.add_variable(f"x{len(costs)}", 0, most)
            uses[unit].append(variable)
            costs.append((variable, -reward))
            return variable

        holds = [
            [add(unit, slope, 1 if at + 1 < SLOPES else None) for at, slope in enumerate(row)]
            for unit, row in zip(HELD, slopes.tolist(), strict=True)
        ]
        for unit, kind, reward in SERVICES:
            served[kind].append(add(unit, reward))
        for unit in OLDEST:
            add(unit, -10)
        problem += pulp.LpAffineExpression(costs)
        for unit, members in enumerate(uses):
            problem += pulp.lpSum(members) == stock[unit], f"stock{unit}"
        for kind, members in enumerate(served):
            problem += pulp.lpSum(members) <= demand[kind]
        problem.solve(pulp.HiGHS(msg=False))
        duals = [-problem.get_constraint_by_name(f"stock{unit}").pi for unit in range(len(stock))]
        return np.array([sum(each.varValue for each in row) for row in holds]), np.array(duals)

    return solve
