"""A valid use of each public call, at any size.

The tests spoil one argument at a time, and benches/everything.py times three sizes.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

import forehedge as fh
from forehedge import adp, assignment, forecast, inference, warmstart
from forehedge.online import (
    Distribution,
    Noise,
    budgets,
    caching,
    dispatch,
    forest,
    matching,
    rental,
    scheduling,
    secretary,
)


class Use(NamedTuple):
    """`then` takes the result further, since some arguments are only checked when it is used."""

    function: Callable
    arguments: dict
    then: Callable = repr

    def __call__(self, **changed):
        return self.then(self.function(**self.arguments | changed))


class Case(NamedTuple):
    make: Callable[[int], Use]
    usual: int | None
    """The size that users often bring, in `unit`s. None if it has no size."""
    unit: str


SMALL = 6
CASES = {}


def case(name, usual=None, unit=""):
    def register(make):
        CASES[name] = Case(make, usual, unit)

    return register


def use(function, then=repr, /, **arguments):
    return Use(function, arguments, then)


def numbers(*shape):
    return np.random.default_rng(len(shape)).uniform(1, 9, shape)


def square(cells):
    side = max(3, round(cells**0.5))
    return numbers(side, side)


def played(*policies):
    return lambda problem: str(fh.simulate(problem, policies, trials=8, seed=0))


def on(problem):
    return lambda policy: str(fh.simulate(problem, [policy], trials=8, seed=0))


def offering(rule, observation):
    return lambda setting: rule.start(setting, 0).offer(observation)


for function in (fh.assign, assignment.linear_sum_assignment):
    name = "costs" if function is fh.assign else "cost_matrix"
    case(function.__name__, 10**6, "cells")(lambda n, f=function, k=name: use(f, **{k: square(n)}))
case("assign_batch", 1000, "matrices")(
    lambda n: use(assignment.assign_batch, stack=numbers(n, 20, 20))
)
case("assign_points", 2000, "points")(
    lambda n: use(assignment.assign_points, xs=numbers(n, 2), ys=numbers(1, n, 2)[0])
)
case("k_best", 10**4, "cells")(lambda n: use(assignment.k_best, costs=square(n), k=10))
case("transport", 1000, "customers")(
    lambda n: use(assignment.transport, costs=numbers(20, n), supply=[n] * 20, demand=[20] * n)
)
case("Incremental", 1000, "columns")(
    lambda n: use(assignment.Incremental, lambda it: it.add(numbers(n)), n_cols=n)
)
case("Incremental.add")(lambda n: use(assignment.Incremental(n, unmatched=9).add, row=numbers(n)))


def chain_parts(n):
    table = [[0.9, 0.1], [0.3, 0.7]]
    return {
        "states": {f"v{at}": ["a", "b"] for at in range(n)},
        "tables": {f"v{at}": table if at else table[0] for at in range(n)},
        "parents": {f"v{at}": [f"v{at - 1}"] for at in range(1, n)},
    }


@cache
def chain(n):
    return inference.Network(**chain_parts(n))


def rows(n):
    return chain(SMALL).sample(n, seed=0, frame="dict")


SEEN = {"v3": "a"}
case("Network", 1000, "variables")(lambda n: use(inference.Network, **chain_parts(n)))
case("Network.markov")(
    lambda n: use(inference.Network.markov, states={"a": 2}, factors=[(["a"], [1, 2])])
)
case("Network.query", 1000, "variables")(lambda n: use(chain(n).query, evidence=SEEN))
case("Network.query, gibbs", 1000, "variables")(
    lambda n: use(chain(n).query, evidence=SEEN, method="gibbs", work_limit=100 * n)
)
case("Network.refine", 1000, "variables")(lambda n: use(chain(n).refine, list, evidence=SEEN))
case("Network.plan", 1000, "variables")(lambda n: use(chain(n).plan, evidence=SEEN))
case("Network.joint", 1000, "variables")(lambda n: use(chain(n).joint, targets=["v0", f"v{n - 1}"]))
case("Network.most_likely", 1000, "variables")(lambda n: use(chain(n).most_likely, evidence=SEEN))
case("Network.sample", 10**5, "rows")(lambda n: use(chain(SMALL).sample, n=n))
case("Network.predict_proba", 10**5, "rows")(
    lambda n: use(chain(SMALL).predict_proba, frame=rows(n), target="v0")
)
case("Network.log_likelihood", 10**5, "rows")(
    lambda n: use(chain(SMALL).log_likelihood, frame=rows(n))
)
case("Network.fit", 10**5, "rows")(
    lambda n: use(inference.Network.fit, frame=rows(n), edges=[("v0", "v1")])
)
case("Network.table")(lambda n: use(chain(n).table, name="v1"))
case("Posterior.bounds")(lambda n: use(chain(n).query().bounds, name="v1"))
case("Cycle", 10**6, "numbers")(lambda n: use(inference.Cycle, lambda it: it.array(), n=n))
case("Cycle.split")(lambda n: use(inference.Cycle(n, 0).split, parts=2))
case("Cycle.batches")(lambda n: use(inference.Cycle(n, 0).batches, list, size=2))
for function in (fh.read_network, inference.read_evidence, matching.Problem.read, adp.read_model):
    case(function.__qualname__)(lambda n, f=function: use(f, path=None))

JOBS = matching.Problem(square(36), numbers(6), noise=0.1)
OFFERS = secretary.Problem(numbers(9), 8)
LINKS = forest.Problem([(0, 1), (1, 2), (0, 2)], numbers(3), noise=0.1)
ADS = budgets.Problem(numbers(9, 3), [9, 9, 9], noise=0.1)
SKIS = rental.Problem(9, 5, 7)
BUILDS = scheduling.Problem(numbers(9), 3, noise=0.1)
QUEUE = scheduling.Completion(numbers(9), noise=0.1)
UNIFORM = Distribution.uniform()

case("simulate", 10**5, "trials")(
    lambda n: use(fh.simulate, problem=JOBS, policies=[matching.Greedy()], trials=n)
)
case("sweep", 10**4, "trials")(
    lambda n: use(
        fh.sweep,
        make_problem=partial(rental.Problem, 9, 5),
        policies=[rental.Trusting()],
        over={"noise": [0.1, 1]},
        trials=n,
    )
)
case("tune", 100, "instances")(
    lambda n: use(
        fh.tune,
        past_problems=[rental.Problem(at % 9 + 1, 5, 7) for at in range(n)],
        make_policy=rental.Trusting,
        over={"trust": [0.1, 0.9]},
        trials=100,
    )
)
case("check", 400, "cells")(
    lambda n: use(fh.check, problem=matching.Problem(square(n)), policies=[matching.Greedy()])
)
case("Family")(lambda n: use(fh.Family, played(matching.Greedy()), make=lambda rng: JOBS))
case("Report.replay")(
    lambda n: use(fh.simulate(JOBS, [matching.Greedy()], n).replay, name="Greedy", trial=1)
)
case("Noise")(
    lambda n: use(Noise, lambda it: played(rental.Blind())(rental.Problem(9, 5, noise=it)), scale=1)
)
for function, arguments in (
    (Distribution.uniform, {}),
    (Distribution.exponential, {}),
    (Distribution.discrete, {"values": [1, 2]}),
):
    case(function.__qualname__)(
        lambda n, f=function, a=arguments: use(f, lambda it: secretary.expected_maximum([it]), **a)
    )

case("matching.Problem", 10**5, "cells")(
    lambda n: use(matching.Problem, played(matching.Kesselheim()), weights=square(n))
)
for family in (matching.Uniform, matching.Scarce):
    case(f"matching.{family.__name__}", 1000, "arrivals")(
        lambda n, f=family: use(f, played(matching.Greedy()), arrivals=n, resources=50)
    )
case("matching.predict", 10**5, "cells")(
    lambda n: use(matching.predict, past=[matching.Problem(square(n))])
)
case("matching.Prices.learn", 10**4, "cells")(
    lambda n: use(matching.Prices.learn, past=[matching.Problem(square(n))] * 4)
)
case("secretary.Problem", 10**5, "values")(
    lambda n: use(secretary.Problem, played(secretary.Classical()), values=numbers(n))
)
case("secretary.Independent", 10**4, "values")(
    lambda n: use(
        secretary.Independent, played(secretary.Classical()), distributions=UNIFORM, arrivals=n
    )
)
case("forest.Problem", 10**4, "edges")(
    lambda n: use(
        forest.Problem,
        played(forest.Classical()),
        edges=[(at // 2, at + 1) for at in range(n)],
        weights=numbers(n),
    )
)
case("forest.Random", 10**4, "edges")(
    lambda n: use(forest.Random, played(forest.Classical()), vertices=n // 5 + 4, edges=n)
)
case("budgets.Problem", 1000, "queries")(
    lambda n: use(
        budgets.Problem, played(budgets.Balance()), bids=numbers(n, 10), budgets=[n / 2] * 10
    )
)
case("budgets.Traffic", 10**4, "queries")(
    lambda n: use(
        budgets.Traffic, played(budgets.Balance()), bids=numbers(9, 3), budgets=[n] * 3, queries=n
    )
)
case("budgets.Prices.learn")(lambda n: use(budgets.Prices.learn, on(ADS), past=[ADS]))
case("rental.Problem")(
    lambda n: use(rental.Problem, played(rental.Trusting()), days=n, price=5, prediction=3)
)
case("rental.best_consistency")(lambda n: use(rental.best_consistency, robustness=3))
case("scheduling.Problem", 10**4, "jobs")(
    lambda n: use(scheduling.Problem, played(scheduling.List()), sizes=numbers(n), machines=4)
)
case("scheduling.Random", 10**4, "jobs")(
    lambda n: use(scheduling.Random, played(scheduling.List()), jobs=n, machines=4)
)
case("scheduling.Completion", 10**4, "jobs")(
    lambda n: use(
        scheduling.Completion, played(scheduling.RoundRobin()), sizes=numbers(n), noise=0.1
    )
)
case("scheduling.RandomCompletion", 10**4, "jobs")(
    lambda n: use(scheduling.RandomCompletion, played(scheduling.RoundRobin()), jobs=n, noise=0.1)
)
case("caching.Problem", 10**5, "requests")(
    lambda n: use(
        caching.Problem, played(caching.Marker()), requests=(numbers(n) * 99).astype(int), size=4
    )
)
case("caching.Zipf", 10**5, "requests")(
    lambda n: use(caching.Zipf, played(caching.LRU()), requests=n, pages=999, size=4)
)


def log(n, shift=0):
    times = np.arange(n) + shift
    return {"time": times, "x": numbers(n), "y": numbers(1, n)[0], "patience": np.full(n, 30)}


def taxis(n):
    trips = log(n) | {"to_x": numbers(1, 1, n)[0, 0], "to_y": numbers(n)}
    return dispatch.Problem(trips, {"time": [0] * 5, "x": numbers(5), "y": numbers(5)}, speed=1)


def city(n):
    return dispatch.Problem(log(n), log(n, 1), reach=3)


case("dispatch.Problem", 10**4, "requests")(
    lambda n: use(
        dispatch.Problem, played(dispatch.Batched()), requests=log(n), workers=log(n, 1), reach=3
    )
)
case("dispatch.Lookahead.learn", 10**4, "requests")(
    lambda n: use(dispatch.Lookahead.learn, past=taxis(n))
)

for area, problem, rules in (
    (matching, JOBS, {"Kesselheim": {}, "ThreePhase": {}, "Prices": {"prices": numbers(6)}}),
    (
        secretary,
        OFFERS,
        {"Classical": {}, "ThreePhase": {}, "TopK": {}, "Prophet": {"distributions": UNIFORM}},
    ),
    (forest, LINKS, {"Classical": {}, "ThreePhase": {}}),
    (budgets, ADS, {"Advised": {}, "Prices": {}}),
    (
        rental,
        SKIS,
        {
            "Trusting": {},
            "RandomizedTrusting": {},
            "BuyAtPrediction": {},
            "Confident": {"confidence": 0.8},
            "FromDistribution": {"distribution": [2, 9]},
        },
    ),
    (scheduling, BUILDS, {"Hedged": {}, "Planned": {}}),
    (scheduling, QUEUE, {"RoundRobin": {}}),
    (dispatch, city(SMALL), {"Nearest": {}, "Batched": {}}),
):
    for name, arguments in rules.items():
        kind = getattr(area, name)
        case(f"{area.__name__.rpartition('.')[2]}.{name}")(
            lambda n, f=kind, p=problem, a=arguments: use(f, on(p), **a)
        )

for area, rule, known, observation in (
    (matching, matching.Greedy(), {"resources": 2}, [1, 2]),
    (secretary, secretary.Classical(), {"arrivals": 9}, 3),
    (forest, forest.Classical(), {"vertices": 3, "arrivals": 9}, (0, 1, 2)),
    (budgets, budgets.Balance(), {"budgets": [5, 5]}, [1, 2]),
    (rental, rental.BreakEven(), {"price": 5}, None),
    (scheduling, scheduling.Dispatch(), {"machines": 2, "prediction": [1, 2]}, 0),
    (caching, caching.LRU(), {"size": 2}, "home"),
    (
        dispatch,
        dispatch.Nearest(),
        {"patience": 9},
        dispatch.Request("r", 0, (1, 2)),
    ),
):
    prefix = area.__name__.rpartition(".")[2]
    case(f"{prefix}.Setting")(
        lambda n, f=area.Setting, r=rule, k=known, o=observation: use(f, offering(r, o), **k)
    )
    case(f"{prefix}.Session.offer")(
        lambda n, f=area.Setting, r=rule, k=known, o=observation: use(
            lambda seen: r.start(f(**k), 0).offer(seen), seen=o
        )
    )
for event in (dispatch.Request, dispatch.Worker):
    case(f"dispatch.{event.__name__}")(
        lambda n, f=event: use(
            f,
            lambda it: dispatch.Nearest().start(dispatch.Setting(patience=9), 0).offer(it),
            name="a",
            time=0,
            place=(1, 2),
        )
    )

case("forecast.Conformal", 10**5, "errors")(
    lambda n: use(
        forecast.Conformal,
        lambda it: it.forecast(5),
        predicted=numbers(n + 20),
        actual=numbers(1, n + 20)[0],
    )
)
case("forecast.from_posterior")(
    lambda n: use(
        forecast.from_posterior, posterior=chain(n).query(), variable="v1", values={"a": 1, "b": 4}
    )
)
for function in (forecast.matching_prices, forecast.budget_prices):
    case(f"forecast.{function.__name__}")(
        lambda n, f=function: use(
            f, plan=assignment.transport(numbers(2, 2), [1, 1], [1, 1], maximize=True)
        )
    )


def trained(model, **options):
    return str(fh.simulate(model, [adp.train(model, 3, seed=0, **options)], 2, seed=0))


def shop(**options):
    model = adp.ResourceModel(**{"periods": 3} | options)
    for name in ("new", "old"):
        model.resource(name, stock=2)
        model.discard(name, name="given")
    model.demand("sales", adp.Poisson(2))
    model.serve("old", "sales", reward=3)
    return model


def adding(method, **arguments):
    def make(n):
        model = shop()

        def finish(_):
            for name in set(model.resources) - {"new", "old"}:
                model.hold(name)
            return trained(model)

        return use(getattr(model, method), finish, **arguments)

    case(f"adp.ResourceModel.{method}")(make)


def as_demand(quantity):
    model = shop()
    model.demand("more", quantity)
    return trained(model)


adding("resource", name="more")
adding("demand", name="more", amount=1)
adding("serve", resource="new", demand="sales")
adding("hold", resource="new")
adding("move", resource="new", becomes="old")
adding("buy", resource="old", cost=1, most=2)
adding("discard", resource="new")
adding("change", resource="new", becomes="old", probability=0.5)
adding("limit", name="cap", weights={shop().decisions[-1]: 1}, most=1)
adding("parameter", name="heat", value=1)
case("adp.ResourceModel")(
    lambda n: use(
        adp.ResourceModel, lambda it: (it.resource("a"), it.hold("a"), trained(it)), periods=n
    )
)
case("adp.train", 300, "iterations")(
    lambda n: use(adp.train, model=adp.examples.blood(), iterations=n)
)
case("adp.train, a process", 300, "iterations")(
    lambda n: use(adp.train, model=adp.examples.inventory(), iterations=n)
)
case("adp.solve", 50, "periods")(
    lambda n: use(adp.solve, process=adp.examples.inventory(periods=n))
)
case("adp.evaluate", 50, "periods")(
    lambda n: use(adp.evaluate, process=adp.examples.inventory(periods=n), policy=adp.Myopic())
)
case("adp.Process")(
    lambda n: use(
        adp.Process,
        trained,
        actions=lambda state, period: [0, 1],
        reward=lambda state, action, period: action,
        after=lambda state, action, period: action,
        outcomes=lambda post, period: {post: 1},
        start=0,
        periods=n,
    )
)
for family, arguments in (
    (adp.Poisson, {"mean": 2}),
    (adp.Binomial, {"trials": 3, "probability": 0.5}),
    (adp.Normal, {"mean": 2, "deviation": 1}),
    (adp.Uniform, {"low": 1, "high": 2}),
    (adp.Discrete, {"values": [1, 2]}),
    (adp.Markov, {"values": [1, 2], "transitions": np.eye(2), "start": 1}),
):
    case(f"adp.{family.__name__}")(lambda n, f=family, a=arguments: use(f, as_demand, **a))
case("adp.History")(
    lambda n: use(adp.History, lambda it: as_demand(it["x"]), table={"x": numbers(n)})
)
case("adp.Sampler")(
    lambda n: use(
        adp.Sampler, lambda it: as_demand(it["x"]), draw=lambda rng, periods: {"x": [1] * periods}
    )
)
case("adp.FromNetwork")(
    lambda n: use(
        adp.FromNetwork,
        lambda it: as_demand(it["v1"]),
        network=chain(n),
        numbers={"v1": {"a": 1, "b": 4}},
    )
)
for values, make_model, arguments in (
    (adp.PiecewiseLinear, shop, {}),
    (adp.Linear, shop, {}),
    (adp.Ridge, shop, {"groups": [["new", "old"]]}),
    (adp.Cuts, shop, {"outcomes": 3}),
    (adp.Lookup, partial(adp.examples.inventory, periods=2), {}),
    (adp.PreDecision, partial(adp.examples.inventory, periods=2), {}),
    (adp.Basis, partial(adp.examples.inventory, periods=2), {"features": lambda it: [1, it]}),
):
    case(f"adp.{values.__name__}")(
        lambda n, f=values, m=make_model, a=arguments: use(
            f, lambda it: trained(m(), values=it), **a
        )
    )
for rule in (adp.Myopic, adp.Lookahead):
    case(f"adp.{rule.__name__}")(lambda n, f=rule: use(f, on(shop())))
case("adp.Harmonic")(lambda n: use(adp.Harmonic, lambda it: trained(shop(), stepsize=it)))
case("adp decide")(lambda n: use(adp.train(shop(), 2).decide, stock={"new": 1}, demand={}))
case("adp marginal_values")(lambda n: use(adp.train(shop(), 2).marginal_values))
case("adp.load")(lambda n: use(adp.load, path=None, model=shop()))
case("adp.environment")(lambda n: use(adp.environment, model=shop()))
case("adp.Choice")(lambda n: use(adp.Choice, options={"go": 1}))
case("adp.Chance")(lambda n: use(adp.Chance, outcomes={"win": (1, 2)}))
case("adp.Information")(
    lambda n: use(adp.Information, payoffs={"go": {"sun": 1}}, forecasts={"fair": (1, {"sun": 1})})
)


def dated(n, **columns):
    days = np.datetime64("2026-01-05") + np.arange(n + 20) % 100 * 7
    return {"date": days} | {name: np.resize(cells, n + 20) for name, cells in columns.items()}


case("adp.blood", 10**4, "rows")(
    lambda n: use(adp.blood, trained, history=dated(n, type=["A+", "O-"], donations=3, demand=2))
)
case("adp.fleet", 10**4, "rows")(
    lambda n: use(
        adp.fleet,
        trained,
        history=dated(n, origin="a", destination="b"),
        lanes={"origin": ["a"], "destination": ["b"], "reward": [5], "empty cost": [1]},
    )
)


@cache
def learner():
    return warmstart.Learner(strategy=warmstart.Fix()).fit(
        warmstart.examples.knapsack(20), validate=False
    )


def knapsack(n):
    return warmstart.examples.knapsack(1, seed=1, items=n)[0]


case("warmstart.Learner")(lambda n: use(warmstart.Learner, lambda it: it.solve(knapsack(n))))
case("warmstart.Learner.fit", 20, "problems")(
    lambda n: use(warmstart.Learner().fit, problems=warmstart.examples.knapsack(n, items=8))
)
case("warmstart.Learner.solve", 100, "items")(
    lambda n: use(learner().solve, problem=knapsack(n), learn=False)
)
for strategy, arguments in (
    (warmstart.Fix, {}),
    (warmstart.FixTop, {"k": 2}),
    (warmstart.TrustRegion, {}),
    (warmstart.Start, {}),
):
    case(f"warmstart.{strategy.__name__}")(
        lambda n, f=strategy, a=arguments: use(
            f, lambda it: learner().solve(knapsack(n), strategy=it, learn=False), **a
        )
    )
