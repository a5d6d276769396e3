"""The defaults on textbook problems that are not among the examples."""

import numpy as np
import pytest

import forehedge as fh
from forehedge import adp


def inventory(periods, demand, lead, *, capacity=np.inf, penalty=0, reward=0, hold=0.1, **buy):
    model = adp.ResourceModel(periods)
    model.resource("goods", stock=10, capacity=capacity)
    model.demand("sales", demand, unmet="backlog" if penalty else "lost", penalty=penalty)
    model.serve("goods", "sales", reward=reward)
    model.hold("goods", cost=hold)
    model.buy("goods", takes=lead, **buy)
    return model


def distant_buyer():
    model = adp.ResourceModel(60)
    model.resource("goods", stock=100)
    model.hold("goods")
    model.discard("goods", reward=[*np.linspace(10, 5, 59), 20])
    return model


@pytest.mark.parametrize("solver", [None, "highs"])
@pytest.mark.parametrize(
    "model",
    [
        inventory(40, adp.Poisson(5), 2, penalty=2, cost=10),
        inventory(52, adp.Poisson([2] * 50 + [260] * 2), 1, reward=20, hold=0.02, cost=5, most=12),
        distant_buyer(),
    ],
    ids=["a backlog that is cheaper than buying", "building for a peak", "a distant buyer"],
)
def test_long_horizons_match_a_lookahead_to_the_end(model, solver):
    policy = adp.train(model, 300 if solver is None else 60, seed=0, solver=solver)
    report = fh.simulate(model, {"adp": policy, "ahead": adp.Lookahead(60)}, 8, seed=0)
    assert report.difference("ahead", "adp").mean < 0.03 * abs(report["ahead"].mean)


def test_orders_with_a_lead_time_respect_the_capacity():
    model = inventory(20, adp.Poisson(8), 2, capacity=12, reward=8, cost=4)
    model.discard("goods")
    report = fh.simulate(model, {"adp": adp.train(model, seed=0)}, 200, seed=0)
    assert report["adp"].ratio > 0.8


def test_whole_units_are_kept_or_refused():
    for whole, demand in ((None, adp.Normal(5, 4) * [1, 2]), (True, adp.Poisson(3) / 2)):
        model = adp.ResourceModel(2, whole=whole)
        model.resource("goods", supply=demand)
        model.hold("goods")
        if whole:
            with pytest.raises(fh.InputError, match="whole=True needs"):
                adp.train(model, seed=0)
        else:
            assert adp.train(model, seed=0).decide({"goods": 0.5}).left == {"goods": 0.5}


PRICES = {50: 0.8, 80: 0.45, 120: 0.15}
PROCESSES = {
    "an option": adp.Process(
        actions=lambda level, period: [] if level == "used" else ["wait", "use"],
        reward=lambda level, action, period: max(0, 100 - 100 * 1.03**level) * (action == "use"),
        after=lambda level, action, period: "used" if action == "use" else level,
        outcomes=lambda at, period: {at: 1} if at == "used" else {at + 1: 0.5, at - 1: 0.5},
        start=0,
        periods=30,
        discount=0.998,
    ),
    "a rare disaster": adp.Process(
        actions=lambda state, period: ["safe", "risky"] if state == "well" else ["pay"],
        reward=lambda state, action, period: {"safe": 1, "risky": 2, "pay": -1e5}[action],
        after=lambda state, action, period: action,
        outcomes=lambda post, period: (
            {"well": 0.999, "ruined": 0.001} if post == "risky" else {"well": 1}
        ),
        start="well",
        periods=10,
    ),
    "pricing": adp.Process(
        actions=lambda stock, period: list(PRICES) if stock else [],
        reward=lambda stock, price, period: price * PRICES[price],
        after=lambda stock, price, period: (stock, price),
        outcomes=lambda at, period: {at[0] - 1: PRICES[at[1]], at[0]: 1 - PRICES[at[1]]},
        start=10,
        periods=30,
    ),
}


@pytest.mark.parametrize("name", PROCESSES)
def test_small_processes_come_near_their_optima(name):
    process = PROCESSES[name]
    assert adp.evaluate(process, adp.train(process, seed=0)) > 0.97 * adp.solve(process).value


@pytest.mark.parametrize("solver", [None, "highs"])
@pytest.mark.parametrize(("lead", "hold"), [(2, 0.5), (8, 0.5), (4, 0)])
def test_the_last_units_are_sold_when_nothing_is_on_the_way(lead, hold, solver):
    model = inventory(24, adp.Poisson(5), lead, reward=8, hold=hold, cost=4)
    policy = adp.train(model, 300 if solver is None else 40, seed=0, solver=solver)
    assert 6 < policy.marginal_values({}, 12)["goods"] <= 8
    assert policy.decide({"goods": 3}, {"sales": 5}, 12).unmet == 2


def test_a_ceiling_counts_every_way_that_a_unit_can_earn():
    model = adp.ResourceModel(5)
    for name in ("depot", "shop", "van"):
        model.resource(name)
        model.hold(name, cost=1)
    model.demand("sales", 3, penalty=2)
    model.demand("trips", 1)
    model.serve("shop", "sales", reward=[5, 9, 5, 5, 5], rate=2)
    model.move("depot", "shop", cost=3, takes=2)
    model.serve("van", "trips", reward=1, becomes="van")
    assert model.form.ceilings.tolist() == [10, 13, np.inf, 13]


def scaled_shop(amount, money=1):
    model = adp.ResourceModel(10, whole=False)
    model.resource("goods", stock=12 * amount)
    model.demand("sales", adp.Poisson(5) * amount)
    model.serve("goods", "sales", reward=8 * money)
    model.hold("goods", cost=0.5 * money)
    model.buy("goods", cost=4 * money, takes=2)
    return model


def earnings(model, **options):
    policy = adp.train(model, 60, seed=0, **options)
    return fh.simulate(model, {"adp": policy}, 30, seed=0, hindsight=False)["adp"].mean


@pytest.mark.parametrize(
    ("amount", "money", "solver"),
    [
        (1e-9, 1, None),
        (1e10, 1, None),
        (1, 1e-9, None),
        (1e-4, 2e-4, "highs"),
        (5e8, 2e-4, "highs"),
        (1e-4, 1e9, "highs"),
        (5e8, 1e3, "highs"),
    ],
)
def test_units_do_not_matter(amount, money, solver):
    usual = earnings(scaled_shop(1), solver=solver)
    scaled = earnings(scaled_shop(amount, money), solver=solver)
    assert scaled / amount / money == pytest.approx(usual, rel=0.03)


@pytest.mark.parametrize(("amount", "money"), [(1e-7, 1), (1e10, 1), (1, 1e-8)])
def test_linear_programs_refuse_units_that_would_mislead_the_solver(amount, money):
    with pytest.raises(fh.LimitError, match="in another unit"):
        earnings(scaled_shop(amount, money), solver="highs")


@pytest.mark.parametrize(("states", "factor"), [(13, None), (40, None), (2, 1.0)])
def test_any_markov_parameter_gets_values_of_its_own(states, factor):
    stay = 0.95 * np.eye(states) + 0.05 / states
    chain = adp.Markov(np.linspace(2, 30, states), stay, 2)
    model = adp.ResourceModel(20)
    model.resource("goods")
    rate = model.parameter("rate", chain if factor is None else chain * factor)
    model.demand("sales", adp.Poisson(rate))
    model.serve("goods", "sales", reward=8)
    model.hold("goods", cost=1.5)
    model.buy("goods", cost=4)
    policy = adp.train(model, seed=0)
    for rate, least, most in ((2, 0, 8), (30, 22, 40)):
        plan = policy.decide({}, {}, 8, parameters={"rate": rate})
        assert least <= sum(plan.values()) <= most


def test_rare_fractions_are_not_whole():
    model = adp.ResourceModel(5, whole=True)
    model.resource("goods", supply=adp.Discrete([3, 2.5], [0.97, 0.03]))
    model.hold("goods")
    with pytest.raises(fh.InputError, match=r"one is 2\.5"):
        adp.train(model, seed=0)
