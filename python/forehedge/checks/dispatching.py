"""The twin of the dispatch problem."""

import json
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from forehedge.checks.comparison import Failed, same_decisions, same_value, within
from forehedge.online import dispatch
from forehedge.reference import dispatch as twin

_MOST_ARRIVALS = 400
_MOST_FOR_HINDSIGHT = 150
_MOST_FOR_SCHEDULES = 9

# Distance breaks ties by a weight of about a hundredth of this.
_TOLERANCE = 1e-6

_Check = Callable[[twin.Scene, list[twin.Pair]], bool]


class Dispatch:
    def __init__(self, problem: dispatch.Problem, seed: int, trial: int) -> None:
        self.problem, self._trial, setting = problem, (seed, trial), problem.setting
        speed = setting._speed_a_unit()
        self.terms = twin.Terms(setting.cost, setting.service, speed and 1 / speed)
        sides = problem._requests, problem._workers_in(seed, trial)
        self._count = sum(map(len, sides))
        rows = [enumerate(zip(*side.fields, strict=True)) for side in sides]
        # A large fleet that starts the day must not use up the arrivals that are compared.
        order = problem._log.is_worker()
        most = _MOST_ARRIVALS + int(order.argmin())
        parties = [
            self._party(is_worker, *next(rows[is_worker]))
            for is_worker in order[: most + 1].tolist()
        ]
        self.arrivals, self._end = (
            parties[:most],
            parties[most].time if parties[most:] else math.inf,
        )

    def hindsight(self, value: float, is_bound: bool) -> None:
        within(self._count, _MOST_FOR_SCHEDULES if is_bound else _MOST_FOR_HINDSIGHT)
        best = twin.optimum(self.arrivals, self.terms)
        same_value(value, max(value, best) if is_bound else best)

    def decisions(self, rule: Any, steps: list[tuple[Any, ...]], seed: int) -> str | None:
        spec = rule._spec(self.problem.setting)
        if isinstance(rule, dispatch.Lookahead):
            theirs = self.follow_lookahead(json.loads(spec)["lookahead"])
        elif isinstance(rule, dispatch.Batched):
            theirs = self._follow_batched(rule.interval)
        else:
            interval = getattr(rule, "interval", None)
            decide = twin.oldest_first if interval else twin.nearest
            decide = twin.greedy if isinstance(rule, dispatch.Greedy) else decide
            theirs = twin.run(self.arrivals, self.terms, decide, interval, self._end)
        ours = self._matches(spec)
        same_value(math.fsum(row[4] for row in ours), math.fsum(match.revenue for match in theirs))
        return same_decisions(
            sorted((row[0], row[1]) for row in ours), sorted(m[:2] for m in theirs), len(steps)
        )

    def follow_lookahead(self, spec: dict[str, Any]) -> list[twin.Match]:
        rule, guard = lookahead_of(spec), None
        if spec["is_guarded"]:
            guard = (
                self.follow_lookahead(spec | {"is_guarded": False}),
                self._follow_batched(rule.interval),
            )

        def is_best(scene: twin.Scene, chosen: list[twin.Pair]) -> bool:
            with_values, without = (
                (twin.banked(fleet, scene.now) for fleet in guard) if guard else (1, 0)
            )
            is_close = math.isclose(with_values, without)
            options = [rule.weights] * (with_values > without or is_close)
            options += [twin.revenues] * (with_values < without or is_close)
            return any(_is_best(weigh(scene), scene, chosen) for weigh in options)

        return self._follow(json.dumps({"lookahead": spec}), rule.interval, is_best)

    def _follow_batched(self, interval: float) -> list[twin.Match]:
        spec = dispatch.Batched(interval)._spec(self.problem.setting)
        return self._follow(
            spec, interval, lambda scene, chosen: _is_best(twin.revenues(scene), scene, chosen)
        )

    def _follow(self, spec: str, interval: float, is_best: _Check) -> list[twin.Match]:
        """Several matchings can be best, so the twin checks that ours is one, and follows it."""
        ours = defaultdict(list)
        for request, worker, time, *_ in self._matches(spec):
            ours[time].append((request, worker))

        def decide(scene: twin.Scene) -> list[twin.Pair]:
            allowed = {
                (request.id, worker.id): (request, worker) for request, worker in scene.pairs()
            }
            if any(ids not in allowed for ids in ours[scene.now]):
                raise Failed(f"the batch at {scene.now:g} has a pair that the reference forbids")
            chosen = [allowed[ids] for ids in ours[scene.now]]
            if allowed and not is_best(scene, chosen):
                raise Failed(f"the reference has a better matching for the batch at {scene.now:g}")
            return chosen

        return twin.run(self.arrivals, self.terms, decide, interval, self._end)

    def _matches(self, spec: str) -> list[list[Any]]:
        table = self.problem._log.play(spec, *self._trial)[1]
        return [
            [int(row[0]), int(row[1]), *row[2:]] for row in table[table[:, 2] < self._end].tolist()
        ]

    def _party(self, is_worker: bool, at: int, fields: tuple[Any, ...]) -> twin.Party:
        time, x, y, patience, reach, value, to_x, to_y, trip_time = map(float, fields)
        place, end = ((x, y), (to_x, to_y))
        points: list[twin.Point] = [
            twin.on_earth(*p) if self.problem.setting.geographic else p for p in (place, end)
        ]
        if math.isnan(trip_time):
            trip_time = (self.terms.pace or 0) * twin.distance(*points)
        until = max(time + patience, math.nextafter(time, math.inf))
        return twin.Party(is_worker, at, time, until, points[0], reach, value, points[1], trip_time)


def table_of(spec: dict[str, Any]) -> twin.Table:
    return twin.Table(**{name: part for name, part in spec["values"].items() if name != "horizon"})


def lookahead_of(spec: dict[str, Any]) -> twin.Lookahead:
    table, trust = table_of(spec), spec["trust"]
    return twin.Lookahead(
        lambda place, time: trust * table.value(place, time),
        spec["values"]["horizon"],
        spec["interval"],
        spec["never_refuses"],
        spec["anticipates"],
    )


def _is_best(weights: dict[twin.Pair, float], scene: twin.Scene, chosen: list[twin.Pair]) -> bool:
    scale = max([*weights.values(), *twin.revenues(scene).values()])
    return twin.shortfall(weights, chosen, scene.now) <= _TOLERANCE * scale
