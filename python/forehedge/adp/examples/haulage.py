"""Models of trucks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable

import numpy as np

from forehedge import adp
from forehedge.adp.applications.fleet import Lane, add_fleet
from forehedge.arguments import whole_number

# Each lane, and the probability of each of its two possible loads.
_LANES = {
    Lane("A", "B", reward=10, empty_cost=3): 0.8,
    Lane("A", "C", reward=14, empty_cost=6): 0.6,
    Lane("B", "A", reward=8, empty_cost=3): 0.3,
    Lane("B", "C", reward=12, empty_cost=6): 0.4,
    Lane("C", "B", reward=6, empty_cost=6): 0.1,
    Lane("C", "A", reward=6, empty_cost=6): 0.1,
}

# A city, and the cities that loads wait to go to from there.
_Offers = tuple[str, tuple[str, ...]]


def fleet() -> adp.ResourceModel:
    """Six trucks in three cities for ten periods. Few loads leave C."""
    model = adp.ResourceModel(10, name="Fleet")
    lanes = [(lane, adp.Binomial(2, chance)) for lane, chance in _LANES.items()]
    add_fleet(model, {"A": 2, "B": 2, "C": 2}, lanes)
    return model


def national_fleet(
    cities: int = 100, trucks: int = 2000, periods: int = 50, seed: int = 0
) -> adp.ResourceModel:
    """A made-up carrier, with a lane between every two cities and trips of up to four periods.

    Cities send and receive unequally, and there are loads for a fifth more trucks than it has.
    """
    cities, trucks = whole_number("cities", cities, 2, 1000), whole_number("trucks", trucks)
    rng = np.random.default_rng(whole_number("seed", seed))
    places, (sent, received) = rng.random((cities, 2)), rng.lognormal(0, 0.7, (2, cities))
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    takes = np.clip(np.ceil(3 * distances), 1, 4).astype(int)
    loads = np.outer(sent, received) * np.exp(-2 * distances) * (1 - np.eye(cities))
    loads *= 1.2 * trucks / (loads * takes).sum()
    rewards = (10 + 100 * distances) * rng.uniform(0.7, 1.3, distances.shape)
    lanes = (
        (Lane(*at, rewards[at].round(), (2 + 60 * distances[at]).round(), takes[at]), loads[at])
        for at in itertools.permutations(range(cities), 2)
    )
    model = adp.ResourceModel(periods, name="National fleet")
    spread: dict[Hashable, float] = {city: (trucks + city) // cities for city in range(cities)}
    add_fleet(model, spread, ((lane, adp.Poisson(mean)) for lane, mean in lanes))
    return model


def nomadic_trucker(start: str = "C", path_length: int | None = None) -> adp.Process:
    """One truck on the lanes of `fleet`, for ever, at a discount of 0.9.

    A state is the city and where its loads go; an action is the next city.
    """
    return adp.Process(
        actions=_cities,
        reward=_pay,
        after=_arrival,
        outcomes=_offers,
        start_after=start,
        periods=None,
        discount=0.9,
        path_length=path_length,
        name="Nomadic trucker",
    )


def _cities(state: _Offers, period: int) -> list[str]:
    return ["A", "B", "C"]


def _pay(state: _Offers, city: str, period: int) -> float:
    here, loads = state
    lane = next((lane for lane in _LANES if lane[:2] == (here, city)), None)
    return 0 if lane is None else lane.reward if city in loads else -lane.empty_cost


def _arrival(state: _Offers, city: str, period: int) -> str:
    return city


def _offers(city: str, period: int) -> dict[_Offers, float]:
    empty = {str(it.destination): (1 - p) ** 2 for it, p in _LANES.items() if it.origin == city}
    return {
        (city, loads): math.prod(1 - p if to in loads else p for to, p in empty.items())
        for count in range(len(empty) + 1)
        for loads in itertools.combinations(empty, count)
    }
