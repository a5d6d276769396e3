"""Assignment by enumeration, and by cheapest paths in a flow network. Both minimise.

Costs may be floats, integers or fractions; the last two stay exact. `inf` forbids a pair.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

Costs = Sequence[Sequence[Any]]
Choices = list[int | None]


def total(
    costs: Costs, choices: Sequence[int | None], unmatched: Sequence[Any] | None = None
) -> Any:
    """The cost of giving each row its choice; a row with none pays its `unmatched`."""
    left_out = unmatched or [0] * len(costs)
    return sum(left_out[row] if col is None else costs[row][col] for row, col in enumerate(choices))


def matchings(costs: Costs) -> Iterator[Choices]:
    """Every matching of any size, as each row's column or None."""
    options = [[None, *(col for col, cost in enumerate(row) if cost != math.inf)] for row in costs]
    for choices in product(*options):
        used = [col for col in choices if col is not None]
        if len(set(used)) == len(used):
            yield list(choices)


def solve(
    costs: Costs, unmatched: Sequence[Any] | None = None, capacities: Sequence[int] | None = None
) -> Choices:
    """Each row's column in a cheapest matching; without `unmatched`, among the largest ones."""
    width = len(costs[0]) if costs else 0
    room = [1] * width if capacities is None else list(capacities)
    # Leaving a row out is one more column, with room for all.
    if unmatched is not None:
        costs = [[*row, leaving] for row, leaving in zip(costs, unmatched, strict=True)]
        room.append(len(costs))
    flow = cheapest_flow(costs, [1] * len(costs), room)
    return [row.index(1) if 1 in row[:width] else None for row in flow]


def cheapest_flow(
    costs: Costs, supply: Sequence[Any], demand: Sequence[Any], limits: Costs | None = None
) -> list[list[Any]]:
    """The largest flow from rows to columns, at least cost, by Bellman–Ford paths.

    Use integers or fractions: rounding can make a cycle of floats look negative.
    """
    flow = [[0] * len(demand) for _ in supply]
    supply, demand = list(supply), list(demand)

    def spare(row: int, col: int) -> Any:
        return math.inf if limits is None else limits[row][col] - flow[row][col]

    def arcs(side: str, at: int) -> list[tuple[tuple[str, int], tuple[int, int, int]]]:
        """Where more flow can go from a node, each by a (row, col, +1 forward or −1 back) step."""
        if side == "col":
            return [(("row", row), (row, at, -1)) for row in range(len(supply)) if flow[row][at]]
        allowed = [col for col, cost in enumerate(costs[at]) if cost != math.inf]
        return [(("col", col), (at, col, 1)) for col in allowed if spare(at, col) > 0]

    while True:
        # Each node maps to its distance and the steps of its path.
        reached: dict[tuple[str, int], tuple[Any, list[tuple[int, int, int]]]]
        reached = {("row", row): (0, []) for row, left in enumerate(supply) if left > 0}
        improved = list(reached)
        while improved:
            tails, improved = dict.fromkeys(improved), []
            for tail in tails:
                for head, (row, col, sign) in arcs(*tail):
                    distance = reached[tail][0] + sign * costs[row][col]
                    if head not in reached or distance < reached[head][0]:
                        reached[head] = distance, [*reached[tail][1], (row, col, sign)]
                        improved.append(head)
        ends = [
            reached["col", col]
            for col, left in enumerate(demand)
            if left > 0 and ("col", col) in reached
        ]
        if not ends:
            return flow
        _, path = min(ends)
        rooms = [spare(row, col) if sign > 0 else flow[row][col] for row, col, sign in path]
        amount = min(supply[path[0][0]], demand[path[-1][1]], *rooms)
        supply[path[0][0]] -= amount
        demand[path[-1][1]] -= amount
        for row, col, sign in path:
            flow[row][col] += sign * amount
