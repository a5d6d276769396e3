"""Two of the resource examples written again as processes, so that they can be solved exactly."""

import itertools
import math
from functools import cache
from types import SimpleNamespace

from forehedge import adp

BASE = [20] * 8 + [40] * 8 + [60] * 4 + [30] * 4
SHIFTS = {0.5: [0.7, 0.25, 0.05], 1: [0.2, 0.6, 0.2], 2: [0.1, 0.4, 0.5], None: [0, 1, 0]}


def storage():
    def reward(state, change, hour):
        _, regime, wind = state
        bought = 3 - wind + (change / 0.9 if change > 0 else 0.9 * change)
        return -BASE[hour] * regime * bought * (1 if bought > 0 else 0.5)

    return adp.Process(
        actions=lambda state, hour: [u for u in range(-2, 3) if 0 <= state[0] + u <= 10],
        reward=reward,
        after=lambda state, change, hour: (state[0] + change, state[1]),
        outcomes=lambda post, hour: {
            (post[0], regime, wind): chance / 3
            for regime, chance in zip((0.5, 1, 2), SHIFTS[post[1]], strict=True)
            for wind in (0, 2, 4)
        },
        start_after=(0, None),
        periods=24,
    )


def storage_value(policy):
    def offer(situation):
        level, regime, wind = situation.state
        known = {"regime": regime, "wind": wind}
        plan = policy.decide({"charge": level}, {"load": 1}, situation.period, parameters=known)
        return round(plan.left.get("charge", 0)) - level

    return adp.evaluate(storage(), answering(offer))


LANES = {
    (0, 1): (0.8, 10, 3),
    (0, 2): (0.6, 14, 6),
    (1, 0): (0.3, 8, 3),
    (1, 2): (0.4, 12, 6),
    (2, 1): (0.1, 6, 6),
    (2, 0): (0.1, 6, 6),
}


@cache
def fleet_moves(state):
    """For each way to spread the trucks, the best reward that gets there."""
    trucks, loads = state
    best = {(0, 0, 0): 0}
    for city in range(3):
        lanes = [(lane, loads[at]) for at, lane in enumerate(LANES) if lane[0] == city]
        earlier, best = best, {}
        for sent in itertools.product(range(trucks[city] + 1), repeat=2):
            if sum(sent) > trucks[city]:
                continue
            arrive, earned = [0, 0, 0], 0
            arrive[city] = trucks[city] - sum(sent)
            for (lane, waiting), count in zip(lanes, sent, strict=True):
                arrive[lane[1]] = count
                earned += LANES[lane][1] * min(count, waiting)
                earned -= LANES[lane][2] * max(0, count - waiting)
            for spread, reward in earlier.items():
                after = tuple(map(sum, zip(spread, arrive, strict=True)))
                best[after] = max(best.get(after, -math.inf), reward + earned)
    return best


@cache
def fleet_loads(trucks):
    """Loads beyond the trucks of their city make no difference, so they are one outcome."""
    spread = {(): 1.0}
    for (origin, _), (p, _, _) in LANES.items():
        earlier, spread = spread, {}
        for loads, chance in earlier.items():
            for count, weight in enumerate([(1 - p) ** 2, 2 * p * (1 - p), p**2]):
                key = (*loads, min(count, trucks[origin]))
                spread[key] = spread.get(key, 0) + chance * weight
    return {(trucks, loads): chance for loads, chance in spread.items()}


def fleet():
    return adp.Process(
        actions=lambda state, period: fleet_moves(state),
        reward=lambda state, spread, period: fleet_moves(state)[spread],
        after=lambda state, spread, period: spread,
        outcomes=lambda trucks, period: fleet_loads(trucks),
        start_after=(2, 2, 2),
        periods=10,
    )


def answering(offer):
    """A Python policy that answers with this function."""
    return SimpleNamespace(start=lambda setting, seed=None: SimpleNamespace(offer=offer))


def fleet_value(session):
    """The exact value of a session of the fleet example that ignores the period."""

    @cache
    def spread(state):
        loads = {("ABC"[a], "ABC"[b]): n for (a, b), n in zip(LANES, state[1], strict=True)}
        plan = session.offer(adp.State(0, dict(zip("ABC", state[0], strict=True)), loads, {}))
        return tuple(round(plan.left.get(city, 0)) for city in "ABC")

    return adp.evaluate(fleet(), answering(lambda situation: spread(situation.state)))
