"""Models of energy."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray

from forehedge import adp

_Floats = NDArray[np.float64]


def storage() -> adp.ResourceModel:
    """A day of a battery of 10 beside a wind turbine and a load of 3, under prices with regimes.

    It moves two units an hour at 90% efficiency each way. Surplus sells at half the price.
    """
    model = adp.ResourceModel(24, name="Energy storage")
    shifts = [[0.7, 0.25, 0.05], [0.2, 0.6, 0.2], [0.1, 0.4, 0.5]]
    regime = model.parameter("regime", adp.Markov([0.5, 1, 2], shifts, start=1))
    wind = model.parameter("wind", adp.Discrete([0, 2, 4]))
    price = regime * ([20] * 8 + [40] * 8 + [60] * 4 + [30] * 4)
    bill = {change: adp.Formula(partial(_bill, change), price, wind) for change in range(-2, 3)}
    model.resource("charge", capacity=10)
    model.hold("charge")
    # The bill is convex in the change of level, so the first unit each way is taken first.
    for unit in (1, 2):
        model.buy("charge", cost=bill[unit] - bill[unit - 1], most=1, name=f"unit {unit}")
        saving = bill[1 - unit] - bill[-unit]
        model.discard("charge", reward=saving, most=1, is_waste=False, name=f"unit {unit}")
    model.demand("load", 1, unmet="forbidden")
    model.serve(None, "load", cost=bill[0])
    return model


def _bill(change: int, price: _Floats, wind: _Floats) -> _Floats:
    bought = 3 - wind + (change / 0.9 if change > 0 else 0.9 * change)
    return price * np.where(bought > 0, bought, bought / 2)


def capacity_planning() -> adp.ResourceModel:
    """Twelve years of building plants, as demand grows and a cap on emissions falls."""
    years = np.arange(12)
    model = adp.ResourceModel(12, discount=0.94, maximize=False, whole=False, name="Capacity plan")
    gas_price = model.parameter("gas price", adp.Discrete([25, 40, 70]))
    model.demand("energy", (100 + 4 * years) * adp.Discrete([0.92, 1, 1.08]), penalty=300)
    emissions = {}
    for plant, stock, output, upkeep, fuel, emitted in (
        ("coal", 70, 1.0, 12, 20, 1.0),
        ("gas", 40, 1.0, 6, gas_price, 0.4),
        ("wind", 10, 0.4, 4, 0, 0.0),
    ):
        model.resource(plant, stock=stock)
        model.hold(plant, cost=upkeep)
        model.discard(plant, is_waste=False)
        running = model.serve(plant, "energy", cost=fuel + upkeep, becomes=plant, rate=output)
        emissions[running] = emitted
    model.buy("gas", cost=110, takes=2, most=20)
    model.buy("wind", cost=140 - 4 * years, most=30)
    model.limit("emissions", emissions, most=90 - 5 * years)
    return model


def hydro_thermal() -> adp.LinearModel:
    """A reservoir and a thermal plant meet a load for three stages. The data are SDDP.jl's."""
    import pulp

    stage = pulp.LpProblem("stage", pulp.LpMinimize)
    level, left = stage.add_variable("level"), stage.add_variable("left", 0, 200)
    inflow, hydro, spill, thermal = (
        stage.add_variable(name, 0) for name in ("inflow", "hydro", "spill", "thermal")
    )
    stage += left == level + inflow - hydro - spill, "water"
    stage += hydro + thermal == 150, "load"
    model = adp.LinearModel(stage, periods=3, name="Hydro-thermal")
    model.state("reservoir", before=level, after=left, stock=200)
    model.fix(inflow, adp.Discrete([0, 50, 100]))
    model.coefficient(thermal, [50, 100, 150])
    return model
