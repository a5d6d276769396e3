"""Families of integer programs to learn from, written in plain PuLP.

Each function returns `count` unsolved problems. `seed` picks the family: its sites, units or
weights. Its problems differ as one day differs from the next, and a larger `count` only adds more.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.arguments import whole_number

__all__ = ["facility_location", "knapsack", "multi_knapsack", "set_cover", "unit_commitment"]


def knapsack(count: int, seed: int = 0, items: int = 20) -> list[Any]:
    """Values of 1–29, weights of 1–14 and room for 40% of the weight, all new in each problem."""
    rng = _generator(count, seed, items=items)

    def draw() -> Any:
        values, weights = rng.integers(1, 30, items), rng.integers(1, 15, (1, items))
        return _packing(values, weights, np.floor(0.4 * weights.sum(axis=1)))

    return [draw() for _ in range(count)]


def multi_knapsack(count: int, seed: int = 0, items: int = 60, resources: int = 5) -> list[Any]:
    """Room for a quarter of each resource's weight. Profits vary by 5% and capacities by 3%."""
    rng = _generator(count, seed, items=items, resources=resources)
    weights = rng.integers(1, 1000, (resources, items))
    profits = weights.mean(axis=0) + rng.uniform(0, 500, items)
    room = weights.sum(axis=1) / 4
    return [
        _packing(_varied(rng, profits, 0.05), weights, _varied(rng, room, 0.03))
        for _ in range(count)
    ]


def _packing(values: NDArray[Any], weights: NDArray[Any], room: NDArray[Any]) -> Any:
    import pulp

    problem = pulp.LpProblem("knapsack", pulp.LpMaximize)
    take = _binaries(problem, "take", len(values))
    problem += _dot(values, take)
    for row, capacity in zip(weights, room.tolist(), strict=True):
        problem += _dot(row, take) <= capacity
    return problem


def set_cover(count: int, seed: int = 0, elements: int = 300, sets: int = 600) -> list[Any]:
    """Each set holds 5% of the elements and costs 20–100. Costs vary by 10%."""
    import pulp

    rng = _generator(count, seed, elements=elements, sets=sets)
    holds = rng.random((elements, sets)) < 0.05
    bare = np.flatnonzero(~holds.any(axis=1))
    holds[bare, rng.integers(sets, size=len(bare))] = True
    costs = rng.uniform(20, 100, sets)

    def draw() -> Any:
        problem = pulp.LpProblem("set_cover", pulp.LpMinimize)
        use = _binaries(problem, "use", sets)
        problem += _dot(_varied(rng, costs, 0.1), use)
        for row in holds:
            problem += pulp.lpSum(use[index] for index in np.flatnonzero(row)) >= 1
        return problem

    return [draw() for _ in range(count)]


def facility_location(count: int, seed: int = 0, sites: int = 35, customers: int = 70) -> list[Any]:
    """Open sites of limited capacity to serve customers. Demands vary by 25%, site costs by 5%."""
    import pulp

    rng = _generator(count, seed, sites=sites, customers=customers)
    offsets = rng.random((sites, 1, 2)) - rng.random((1, customers, 2))
    distances = np.hypot(offsets[..., 0], offsets[..., 1])
    usual_demands = rng.uniform(5, 35, customers)
    capacities = rng.uniform(10, 160, sites)
    capacities *= 3 * usual_demands.sum() / capacities.sum()
    site_costs = rng.uniform(100, 110, sites) * np.sqrt(capacities) + rng.uniform(0, 90, sites)

    def draw() -> Any:
        demands = _varied(rng, usual_demands, 0.25)
        problem = pulp.LpProblem("facility_location", pulp.LpMinimize)
        is_open = _binaries(problem, "open", sites)
        shares = [
            [problem.add_variable(f"serve_{site}_{to}", 0, 1) for to in range(customers)]
            for site in range(sites)
        ]
        serving = pulp.lpSum(map(_dot, 10 * distances * demands, shares))
        problem += _dot(_varied(rng, site_costs, 0.05), is_open) + serving
        for sources in zip(*shares, strict=True):
            problem += pulp.lpSum(sources) == 1
        for site, capacity in enumerate(capacities.tolist()):
            problem += _dot(demands, shares[site]) <= capacity * is_open[site]
            for share in shares[site]:
                problem += share <= is_open[site]
        return problem

    return [draw() for _ in range(count)]


def unit_commitment(count: int, seed: int = 0, units: int = 20, hours: int = 24) -> list[Any]:
    """Run generators to meet a daily wave of demand, with 10% in reserve. Demand varies by 8%."""
    import pulp

    rng = _generator(count, seed, units=units, hours=hours)
    maxima = rng.uniform(50, 450, units)
    fleet = {
        "most": maxima,
        "least": maxima * rng.uniform(0.3, 0.6, units),
        "ramp": maxima * rng.uniform(0.4, 0.7, units),
        "fuel_cost": rng.uniform(15, 40, units),
        "idle_cost": maxima * rng.uniform(1, 4, units),
        "start_cost": maxima * rng.uniform(5, 20, units),
        "up_hours": rng.integers(2, 8, units),
        "down_hours": rng.integers(2, 8, units),
    }
    wave = maxima.sum() * (0.55 + 0.25 * np.sin(2 * np.pi * (np.arange(hours) - 9) / 24))

    def draw() -> Any:
        problem = pulp.LpProblem("unit_commitment", pulp.LpMinimize)
        generators = [
            _add_unit(problem, unit, hours, **{key: fleet[key][unit].item() for key in fleet})
            for unit in range(units)
        ]
        on, power, costs = zip(*generators, strict=True)
        problem += pulp.lpSum(costs)
        for hour, demand in enumerate(_varied(rng, wave, 0.08).tolist()):
            problem += pulp.lpSum(each[hour] for each in power) == demand
            problem += _dot(maxima, [each[hour] for each in on]) >= 1.1 * demand
        return problem

    return [draw() for _ in range(count)]


def _add_unit(
    problem: Any,
    unit: int,
    hours: int,
    *,
    most: float,
    least: float,
    ramp: float,
    fuel_cost: float,
    idle_cost: float,
    start_cost: float,
    up_hours: int,
    down_hours: int,
) -> tuple[list[Any], list[Any], Any]:
    """Whether a generator is on and its power, hour by hour, and its cost. It begins off."""
    import pulp

    on, start, stop = (
        _binaries(problem, f"{name}_{unit}", hours) for name in ("on", "start", "stop")
    )
    power = [problem.add_variable(f"power_{unit}_{hour}", 0) for hour in range(hours)]
    for hour in range(hours):
        problem += power[hour] <= most * on[hour]
        problem += power[hour] >= least * on[hour]
        problem += start[hour] - stop[hour] == on[hour] - (on[hour - 1] if hour else 0)
        problem += pulp.lpSum(start[max(0, hour + 1 - up_hours) : hour + 1]) <= on[hour]
        problem += pulp.lpSum(stop[max(0, hour + 1 - down_hours) : hour + 1]) <= 1 - on[hour]
        if hour:
            problem += power[hour] - power[hour - 1] <= ramp * on[hour - 1] + most * start[hour]
            problem += power[hour - 1] - power[hour] <= ramp * on[hour] + most * stop[hour]
    cost = (
        fuel_cost * pulp.lpSum(power) + idle_cost * pulp.lpSum(on) + start_cost * pulp.lpSum(start)
    )
    return on, power, cost


def _generator(count: int, seed: int, **sizes: int) -> np.random.Generator:
    whole_number("count", count)
    for name, size in sizes.items():
        whole_number(name, size, 1)
    return np.random.Generator(np.random.PCG64(whole_number("seed", seed)))


def _varied(rng: np.random.Generator, usual: NDArray[Any], share: float) -> NDArray[Any]:
    return np.asarray(usual * rng.uniform(1 - share, 1 + share, len(usual)))


def _binaries(problem: Any, name: str, count: int) -> list[Any]:
    return [problem.add_variable(f"{name}_{index}", 0, 1, "Integer") for index in range(count)]


def _dot(coefficients: NDArray[Any], variables: list[Any]) -> Any:
    import pulp

    return pulp.lpDot(coefficients.tolist(), variables)
