"""Stage optima, marginal values and hindsight against programs written here in PuLP."""

import math

import numpy as np
import pulp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forehedge as fh
from forehedge import adp

PERIODS, DISCOUNT = 3, 0.9


class Case:
    """Every feature that a network can have, with small whole rewards so that ties abound."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)

        def number(low, high):
            return int(rng.integers(low, high + 1))

        self.stock = [number(0, 4) for _ in range(3)]
        self.supply = rng.integers(0, 3, (PERIODS, 3)).tolist()
        self.amount = rng.integers(0, 4, (PERIODS, 3)).tolist()
        self.capacity = [number(0, 5), math.inf, math.inf]
        self.unmet = [str(rng.choice(["lost", "backlog", "forbidden"])) for _ in range(3)]
        self.penalty = [number(0, 3) for _ in range(3)]
        self.worth = {at: number(-2, 6) for at in range(3)}
        # Source, demand, target, periods taken, reward, most.
        self.arcs = [(at, None, None, 1, number(-3, 1), math.inf) for at in range(3)]
        self.arcs += [(at, None, number(0, 2), 1, number(-2, 0), number(1, 9)) for at in range(3)]
        self.arcs.append((0, None, number(1, 2), number(0, 2), number(-3, 0), math.inf))
        self.arcs.append((None, None, number(0, 2), number(0, 2), number(-6, -1), number(0, 3)))
        for demand, unmet in enumerate(self.unmet):
            target = None if unmet == "backlog" else [None, 1, 2][number(0, 2)]
            takes, sources = number(1, 2), rng.permutation(3)[: number(0, 3)].tolist()
            self.arcs += [(at, demand, target, takes, number(0, 8), math.inf) for at in sources]
            if unmet == "forbidden":
                self.arcs.append((None, demand, target, takes, -9, math.inf))

    def model(self, is_network=True):
        model = adp.ResourceModel(PERIODS, discount=DISCOUNT)
        for at in range(3):
            supply, amount = ([row[at] for row in rows] for rows in (self.supply, self.amount))
            model.resource(at, stock=self.stock[at], supply=supply, capacity=self.capacity[at])
            model.demand(at, amount, unmet=self.unmet[at], penalty=self.penalty[at])
        for index, (source, demand, target, takes, reward, most) in enumerate(self.arcs):
            terms = {"reward": reward, "most": most, "name": str(index)}
            if demand is not None:
                model.serve(source, demand, becomes=target, takes=takes, **terms)
            elif source is None:
                model.buy(target, takes=takes, **terms)
            elif target is None:
                model.discard(source, **terms)
            else:
                model.move(source, target, takes=takes, **terms)
        if not is_network:
            model.limit("idle", {model.decisions[0]: 1}, most=1000)
        return model

    def optimum(self, periods, stock, worth):
        problem, total = pulp.LpProblem("plan", pulp.LpMaximize), 0
        arriving = {(t, at): [] for t in range(periods + 3) for at in range(3)}
        waiting = [0, 0, 0]
        for t in range(periods):
            flows = [
                problem.add_variable(f"x{t}_{index}", 0, arc[5] if arc[5] < math.inf else None)
                for index, arc in enumerate(self.arcs)
            ]
            pairs = list(zip(flows, self.arcs, strict=True))
            for flow, (_, _, target, takes, reward, _) in pairs:
                total += DISCOUNT**t * reward * flow
                if target is not None:
                    arriving[t + takes, target].append(flow)
            for at in range(3):
                given = pulp.lpSum(arriving[t, at]) + self.supply[t][at] + stock[at] * (t == 0)
                problem += pulp.lpSum(x for x, arc in pairs if arc[0] == at) - given == 0
                short = problem.add_variable(f"short{t}_{at}", 0)
                served = pulp.lpSum(x for x, arc in pairs if arc[1] == at)
                problem += served + short - waiting[at] == self.amount[t][at]
                if self.unmet[at] == "forbidden":
                    problem += short <= 0
                waiting[at] = short if self.unmet[at] == "backlog" else 0
                total -= DISCOUNT**t * self.penalty[at] * short
            if arriving[t + 1, 0]:
                problem += pulp.lpSum(arriving[t + 1, 0]) <= self.capacity[0]
        left = pulp.lpSum(worth[at] * pulp.lpSum(arriving[periods, at]) for at in worth)
        problem += total + DISCOUNT**periods * left
        result = problem.solve(pulp.HiGHS(msg=False))
        return pulp.value(problem.objective) if getattr(result, "status", result) == 1 else None


@settings(max_examples=50)
@given(st.integers(0, 10**6))
def test_stage_optima_and_both_marginal_values(seed):
    case = Case(seed)
    best = case.optimum(1, case.stock, case.worth)
    stock = {at: case.stock[at] + case.supply[0][at] for at in range(3)}
    state = adp.State(0, stock, dict(enumerate(case.amount[0])), {})
    plan, by_program = (
        adp.Myopic(case.worth).start(case.model(is_network)).offer(state)
        for is_network in (True, False)
    )
    for each in (plan, by_program):
        future = sum(worth * each.left.get(at, 0) for at, worth in case.worth.items())
        assert each.value + DISCOUNT * future == pytest.approx(best)
    for at in range(3):
        for side, sign in [("more", 1)] + [("less", -1)] * (stock[at] > 0):
            changed = [units + sign * (each == at) for each, units in enumerate(case.stock)]
            expected = sign * (case.optimum(1, changed, case.worth) - best)
            assert plan.marginal_values(side)[at] == pytest.approx(expected, abs=1e-7)
            assert by_program.marginal_values(side)[at] == pytest.approx(expected, abs=1e-6)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.booleans())
def test_hindsight_and_a_full_lookahead_reach_the_optimum(seed, is_network):
    case = Case(seed)
    best = case.optimum(PERIODS, case.stock, {})
    model = case.model(is_network)
    assert (model.form.network is not None) == is_network
    report = fh.simulate(model, [adp.Lookahead(PERIODS)], trials=1)
    assert report.hindsight.mean == pytest.approx(best, abs=1e-7)
    assert report["Lookahead"].mean == pytest.approx(best, abs=1e-7)


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_cuts_close_on_the_optimum(seed):
    case = Case(seed)
    model = case.model()
    try:
        policy = adp.train(model, 25, values=adp.Cuts(), seed=0)
    except fh.InputError as error:
        # Sending more than the capacity takes is found out a period too late.
        assert "infeasible" in str(error)  # noqa: PT017
        return
    assert policy.bound == pytest.approx(case.optimum(PERIODS, case.stock, {}), abs=1e-6)
    assert policy.bound_is_proven
    assert np.all(np.diff(policy.bounds) <= 1e-9)


@pytest.mark.filterwarnings("ignore:PULP_CBC_CMD is deprecated")
@pytest.mark.parametrize("name", ["HiGHS"] + ["PULP_CBC_CMD"] * hasattr(pulp, "PULP_CBC_CMD"))
def test_other_pulp_solvers_give_the_same_bound(name):
    solver = getattr(pulp, name)(msg=False)
    policy = adp.train(adp.examples.hydro_thermal(), 8, solver=solver, seed=0)
    assert policy.bound == pytest.approx(25_000 / 3)
    plan = policy.decide({"reservoir": 200}, parameters={"inflow": 0})
    assert plan["hydro"] + plan["thermal"] == pytest.approx(150)


def test_an_order_does_not_slip_through_a_big_m():
    stage = pulp.LpProblem("shop", pulp.LpMinimize)
    before, after = stage.add_variable("before"), stage.add_variable("after", 0)
    bought, orders = stage.add_variable("bought", 0), stage.add_variable("orders", 0, 1, "Integer")
    stage += 100 * orders + bought + after
    stage += after == before + bought - 5
    stage += bought <= 1e7 * orders
    model = adp.LinearModel(stage, 3)
    model.state("stock", before=before, after=after)
    policy = adp.train(model, 5, values=adp.Cuts(relax=True), seed=0)
    assert dict(policy.decide({"stock": 0}, period=2)) == {"bought": 5, "orders": 1}
