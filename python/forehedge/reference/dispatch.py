"""Dispatch: the order of events, the rules, the hindsight optimum, and learning values.

`arrivals` are in their order. A rule is a function of the `Scene` that returns the pairs to match
now. Where several matchings are best, `shortfall` says how far from best a given one is.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from forehedge.reference import assignment

Point = tuple[float, ...]


@dataclass(frozen=True)
class Party:
    is_worker: bool
    id: int
    time: float
    until: float
    place: Point
    reach: float = math.inf
    value: float = 1.0
    destination: Point = ()
    trip_time: float = 0.0


Pair = tuple[Party, Party]
"""A request and a worker."""


class Match(NamedTuple):
    request: int
    worker: int
    time: float
    revenue: float
    back: Party | None


@dataclass(frozen=True)
class Terms:
    cost: float = 0.0
    service: float = 0.0
    pace: float | None = None
    """The time that a unit of distance takes, if workers return."""

    def revenue(self, request: Party, worker: Party) -> float:
        """0 for a pair that is not allowed."""
        apart = distance(request.place, worker.place)
        is_near = apart <= min(request.reach, worker.reach)
        return max(0.0, request.value * worker.value - self.cost * apart) if is_near else 0.0

    def after(self, request: Party, worker: Party, now: float) -> Party | None:
        """The worker at the end of the job."""
        if self.pace is None:
            return None
        job = self.service + self.pace * distance(request.place, worker.place) + request.trip_time
        return replace(worker, time=now + job, place=request.destination)


@dataclass
class Scene:
    """All that a rule knows. Those who wait are listed in the order in which they came."""

    terms: Terms
    now: float = -math.inf
    newcomer: Party | None = None
    """None at a batch."""
    requests: list[Party] = field(default_factory=list)
    workers: list[Party] = field(default_factory=list)
    on_trips: list[Party] = field(default_factory=list)

    def pairs(self) -> list[Pair]:
        return [pair for pair in product(self.requests, self.workers) if self.terms.revenue(*pair)]


Rule = Callable[[Scene], Iterable[Pair]]


def on_earth(latitude: float, longitude: float) -> Point:
    north, east = math.radians(latitude), math.radians(longitude)
    across = math.cos(north)
    return tuple(
        6371.0088 * part
        for part in (across * math.cos(east), across * math.sin(east), math.sin(north))
    )


def distance(start: Point, end: Point) -> float:
    square = 0.0
    for a, b in zip(start, end, strict=True):
        square += (a - b) * (a - b)
    return math.sqrt(square)


def run(
    arrivals: Sequence[Party],
    terms: Terms,
    rule: Rule,
    interval: float | None = None,
    end: float = math.inf,
) -> list[Match]:
    """The matches before `end`. At one instant: returns, then arrivals, then the batch."""
    scene, coming, matches = Scene(terms), list(reversed(arrivals)), list[Match]()
    batch = math.floor(arrivals[0].time / interval) if interval and arrivals else 0
    while coming or (scene.requests and (scene.on_trips or (interval and scene.workers))):
        back = min(scene.on_trips, key=lambda worker: (worker.time, worker.id), default=None)
        times = [back.time if back else math.inf, coming[-1].time if coming else math.inf]
        if interval and not (scene.requests and scene.workers):
            batch = max(batch, math.floor(min(times) / interval) - 1)
        scene.now = min(*times, batch * interval if interval else math.inf)
        if scene.now >= end:
            break
        if back and back.time == scene.now:
            scene.on_trips.remove(back)
            scene.newcomer = back
        elif coming and coming[-1].time == scene.now:
            scene.newcomer = coming.pop()
        else:
            scene.newcomer, batch = None, batch + 1
        if scene.newcomer:
            (scene.workers if scene.newcomer.is_worker else scene.requests).append(scene.newcomer)
        scene.requests = [party for party in scene.requests if scene.now < party.until]
        scene.workers = [party for party in scene.workers if scene.now < party.until]
        if interval and scene.newcomer:
            continue
        for request, worker in list(rule(scene)):
            scene.requests.remove(request)
            scene.workers.remove(worker)
            after = terms.after(request, worker, scene.now)
            scene.on_trips += [after] if after else []
            matches.append(
                Match(request.id, worker.id, scene.now, terms.revenue(request, worker), after)
            )
    return matches


def _options(scene: Scene) -> list[Pair]:
    if scene.newcomer in scene.workers:
        pairs = [(request, scene.workers[-1]) for request in scene.requests]
    else:
        pairs = (
            list(product(scene.requests[-1:], scene.workers))
            if scene.newcomer in scene.requests
            else []
        )
    return [pair for pair in pairs if scene.terms.revenue(*pair)]


def nearest(scene: Scene) -> list[Pair]:
    def leading_digits(pair: Pair) -> float:
        square = sum((a - b) * (a - b) for a, b in zip(pair[0].place, pair[1].place, strict=True))
        fraction, exponent = math.frexp(square)
        return math.ldexp(math.floor(fraction * 2**33), exponent)

    return sorted(_options(scene), key=leading_digits)[:1]


def greedy(scene: Scene) -> list[Pair]:
    def rank(pair: Pair) -> tuple[float, float]:
        return -scene.terms.revenue(*pair), distance(pair[0].place, pair[1].place)

    return sorted(_options(scene), key=rank)[:1]


def oldest_first(scene: Scene) -> list[Pair]:
    chosen: list[Pair] = []
    for request in scene.requests:
        free = [
            w
            for w in scene.workers
            if scene.terms.revenue(request, w) and all(w is not pair[1] for pair in chosen)
        ]
        free.sort(key=lambda worker: distance(request.place, worker.place))
        chosen += [(request, worker) for worker in free[:1]]
    return chosen


def heaviest(weights: dict[Pair, float]) -> list[Pair]:
    requests, workers = (list(dict.fromkeys(pair[side] for pair in weights)) for side in (0, 1))
    # Whole numbers, since rounding can make a cycle of tied pairs look as if it paid.
    unit = max(weights.values(), default=1) / 2**60
    whole = {pair: round(weight / unit) for pair, weight in weights.items()}
    costs = [
        [-whole.get((request, worker), -math.inf) for worker in workers] for request in requests
    ]
    choices = assignment.solve(costs, [0] * len(requests))
    return [(requests[row], workers[col]) for row, col in enumerate(choices) if col is not None]


def revenues(scene: Scene) -> dict[Pair, float]:
    return {pair: scene.terms.revenue(*pair) for pair in scene.pairs()}


def batched(scene: Scene) -> list[Pair]:
    """Greatest revenue, and then least distance."""
    weights = revenues(scene)
    lengths = {pair: distance(pair[0].place, pair[1].place) for pair in weights}
    tiny = 1e-8 * max(weights.values(), default=0) / (max(lengths.values(), default=0) or 1)
    return heaviest({pair: weight - tiny * lengths[pair] for pair, weight in weights.items()})


def shortfall(weights: dict[Pair, float], chosen: Sequence[Pair], now: float) -> float:
    """How much less `chosen` weighs than it could. It leaves out workers who are not yet free."""
    taken = {request for request, _ in chosen}
    later = {
        (r, w): weight for (r, w), weight in weights.items() if w.time > now and r not in taken
    }
    ours = [*chosen, *heaviest(later)]
    return math.fsum(weights[pair] for pair in heaviest(weights)) - math.fsum(
        weights.get(pair, -math.inf) for pair in ours
    )


@dataclass(frozen=True)
class Lookahead:
    value: Callable[[Point, float], float]
    horizon: float
    interval: float
    never_refuses: bool = True
    anticipates: bool = True

    def next_batch(self, time: float) -> float:
        return math.ceil(time / self.interval) * self.interval

    def worth(self, worker: Party | None, time: float, now: float) -> float:
        if worker is None or time >= worker.until:
            return 0.0
        return math.exp((now - time) / self.horizon) * self.value(worker.place, time)

    def gain(self, terms: Terms, pair: Pair, now: float, share_of_idle: float) -> float:
        back = terms.after(*pair, now)
        later = self.worth(back, self.next_batch(back.time), now) if back else 0.0
        return (
            terms.revenue(*pair)
            + later
            - share_of_idle * self.worth(pair[1], now + self.interval, now)
        )

    def weights(self, scene: Scene) -> dict[Pair, float]:
        """Of the pairs that can be made now, and of the claims of workers who are soon free."""
        present = {pair: self.gain(scene.terms, pair, scene.now, 1) for pair in scene.pairs()}
        claims = {}
        for request, worker in product(scene.requests, scene.on_trips if self.anticipates else []):
            free = self.next_batch(worker.time)
            is_soon = worker.time <= scene.now + 0.1 * self.horizon
            if (
                is_soon
                and free < min(request.until, worker.until)
                and scene.terms.revenue(request, worker)
            ):
                claims[request, worker] = 0.8 * self.gain(scene.terms, (request, worker), free, 0.9)
        if self.never_refuses:
            bonus = 1 + 2 * sum(map(abs, [*present.values(), *claims.values()]))
            present = {pair: weight + bonus for pair, weight in present.items()}
        return {pair: weight for pair, weight in (present | claims).items() if weight > 0}


def banked(matches: Iterable[Match], now: float) -> float:
    """What the guard compares: the revenue of the jobs that end before the batch at `now`."""
    ended = [m for m in matches if m.time < now and (m.back is None or m.back.time <= now)]
    return math.fsum(match.revenue for match in ended)


def optimum(arrivals: Sequence[Party], terms: Terms) -> float:
    """The most that can be earned in hindsight. If workers return, it tries every schedule."""
    requests = [party for party in arrivals if not party.is_worker]
    workers = [party for party in arrivals if party.is_worker]

    def can_meet(request: Party, worker: Party) -> bool:
        return (
            max(request.time, worker.time) < min(request.until, worker.until)
            and terms.revenue(request, worker) > 0
        )

    def best(left: list[Party], fleet: list[Party]) -> float:
        if not fleet:
            return 0.0
        worker, options = fleet[0], [best(left, fleet[1:])]
        for request in (request for request in left if can_meet(request, worker)):
            back = terms.after(request, worker, max(request.time, worker.time))
            assert back is not None
            rest = [other for other in left if other is not request]
            options.append(terms.revenue(request, worker) + best(rest, [back, *fleet[1:]]))
        return max(options)

    if terms.pace is not None:
        return best(requests, workers)
    weights = {pair: terms.revenue(*pair) for pair in product(requests, workers) if can_meet(*pair)}
    return math.fsum(weights[pair] for pair in heaviest(weights))


def observations(
    arrivals: Sequence[Party], matches: Sequence[Match], rule: Lookahead
) -> list[tuple[Point, float, float]]:
    """For each place and time at which a worker became free, what it went on to earn."""
    last_request = max(party.time for party in arrivals if not party.is_worker)
    spells = [(party, 0) for party in arrivals if party.is_worker]
    spells += [(match.back, at + 1) for at, match in enumerate(matches) if match.back]
    seen = []
    for worker, first in spells:
        free = rule.next_batch(worker.time)
        jobs = [match for match in matches[first:] if match.worker == worker.id]
        if free < worker.until and worker.time <= last_request:
            seen.append(
                (
                    worker.place,
                    free,
                    sum(m.revenue * math.exp((free - m.time) / rule.horizon) for m in jobs),
                )
            )
    return seen


def shrunk_means(
    shape: Sequence[int], observed: Sequence[tuple[tuple[int, ...], float]]
) -> dict[tuple[int, ...], float]:
    """The value of each (slice, row, column), from observations in such cells."""
    mean = sum(earned for _, earned in observed) / max(1, len(observed))
    values = dict.fromkeys(product(*map(range, shape)), mean)
    every = max(shape)
    levels = [(3, every), (1, every), (every, 4), (every, 2), (every, 1), (1, 4), (1, 2), (1, 1)]
    for slices, side in levels:
        pool_of = {cell: (cell[0] // slices, cell[1] // side, cell[2] // side) for cell in values}
        errors = defaultdict(list)
        for cell, earned in observed:
            errors[pool_of[cell]].append(earned - values[cell])
        for cell, pool in pool_of.items():
            values[cell] += sum(errors[pool]) / (len(errors[pool]) + 20)
    return values


@dataclass(frozen=True)
class Table:
    """Values by slice of time, row and column."""

    table: Sequence[float]
    shape: Sequence[int]
    axes: Sequence[Point]
    corner: Sequence[float]
    cell: float
    start: float
    slice: float
    repeats: bool

    def cell_of(self, place: Point, time: float) -> tuple[int, int, int]:
        across, up = (sum(a * b for a, b in zip(axis, place, strict=False)) for axis in self.axes)
        slices = (time - self.start) / self.slice
        raw = (
            slices % self.shape[0] if self.repeats else slices,
            (up - self.corner[1]) / self.cell,
            (across - self.corner[0]) / self.cell,
        )
        at, row, col = (
            min(max(math.floor(x), 0), size - 1) for x, size in zip(raw, self.shape, strict=True)
        )
        return at, row, col

    def value(self, place: Point, time: float) -> float:
        """On a line between the middles of the slices. If they do not repeat, it ends at 0."""
        (count, rows, cols), (_, row, col) = self.shape, self.cell_of(place, time)
        column = self.table[row * cols + col :: rows * cols]
        earlier, share = divmod((time - self.start) / self.slice - 0.5, 1)
        if not self.repeats and earlier < 0:
            return column[0]
        if not self.repeats and earlier >= count - 1:
            return column[-1] * max(0.0, 1 - 2 * (earlier + share - count + 1))
        return (1 - share) * column[int(earlier) % count] + share * column[
            (int(earlier) + 1) % count
        ]
