"""Models of things kept in stock."""

from __future__ import annotations

import math
from functools import partial

from forehedge import adp
from forehedge.adp.applications.blood import TYPES, add_decisions, stock_bank
from forehedge.arguments import real_number, whole_number

_ROOM = 20
# Demand of `_ROOM` or more empties any shelf, so it is one outcome.
_DEMAND = [math.exp(-5) * 5**units / math.factorial(units) for units in range(_ROOM)]
_DEMAND.append(1 - math.fsum(_DEMAND))


def blood(shelf_life: int = 3) -> adp.ResourceModel:
    """Fifteen weeks of a blood bank. In four of them, demand is six times as high half the time.

    The means follow Powell's teaching example.
    """
    shelf_life = whole_number("shelf_life", shelf_life, 1, 400)
    model = adp.ResourceModel(15, name="Blood bank")
    at_risk = [week in (3, 6, 10, 13) for week in range(15)]
    surge = model.parameter("surge", 1 + 5 * adp.Discrete([0, 1]) * at_risk)
    means = dict(zip(TYPES, (3, 3, 14, 6, 9, 2, 18, 7), strict=True))

    def flow(kind: str, name: str) -> adp.Quantity:
        return adp.Poisson(means[kind] if name == "donations" else surge * (means[kind] / 2))

    stock_bank(model, flow, {}, shelf_life)
    add_decisions(model, shelf_life, {"urgent": 30, "elective": 5}, match_reward=5, discard_cost=10)
    return model


def inventory(fixed_cost: float = 0, periods: int | None = 20, discount: float = 1) -> adp.Process:
    """Order at 4 a unit plus `fixed_cost`, sell at 8 to Poisson(5) demand, keep the rest at 0.5.

    The state is the stock, at most 20, and the action is the order.
    """
    return adp.Process(
        actions=_orders,
        reward=partial(_profit, real_number("fixed_cost", fixed_cost)),
        after=_restocked,
        outcomes=_left_over,
        start=0,
        periods=periods,
        discount=discount,
        name="Inventory",
    )


def _orders(stock: int, period: int) -> range:
    return range(_ROOM - stock + 1)


def _restocked(stock: int, order: int, period: int) -> int:
    return stock + order


def _left_over(shelf: int, period: int) -> list[tuple[int, float]]:
    return [(max(0, shelf - demand), chance) for demand, chance in enumerate(_DEMAND)]


def _profit(fixed_cost: float, stock: int, order: int, period: int) -> float:
    left = sum(units * chance for units, chance in _left_over(stock + order, period))
    return 8 * (stock + order - left) - 4 * order - fixed_cost * (order > 0) - 0.5 * left


def spare_parts() -> adp.ResourceModel:
    """Three bases fly missions on parts that fail in use. A depot repairs, buys and ships them."""
    model = adp.ResourceModel(26, maximize=False, name="Spare parts")
    model.resource("depot", stock=2)
    model.resource("broken")
    model.hold("depot", cost=0.5)
    model.buy("depot", cost=60, takes=2, most=4)
    model.hold("broken")
    model.move("broken", "depot", cost=12, takes=2, most=3)
    for base, missions, shipping in (("north", 6, 2), ("east", 4, 3), ("south", 3, 4)):
        spare, flown = (base, "spare"), (base, "flown")
        model.resource(spare, stock=missions)
        model.resource(flown)
        model.demand(base, adp.Poisson(missions), penalty=25)
        model.serve(spare, base, becomes=flown)
        model.change(flown, "broken", probability=0.15)
        model.move(flown, spare, takes=0)
        model.hold(spare, cost=1)
        model.move("depot", spare, cost=shipping)
    return model


def air_conditioners() -> adp.ResourceModel:
    """Three months of production with overtime and storage. The data are those of SDDP.jl."""
    model = adp.ResourceModel(3, maximize=False, name="Air conditioners")
    model.resource("units", capacity=100)
    model.demand("orders", 100 + adp.Discrete([0, 200]) * [0, 1, 1], unmet="forbidden")
    model.buy("units", cost=100, takes=0, most=200, name="regular")
    model.buy("units", cost=300, takes=0, name="overtime")
    model.serve("units", "orders")
    model.hold("units", cost=50)
    return model
