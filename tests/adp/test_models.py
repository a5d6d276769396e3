"""Describing models: their randomness, and what is refused."""

import math
from pathlib import Path

import numpy as np
import pulp
import pytest

import forehedge as fh
from adp.twins import answering
from forehedge import adp
from forehedge.adp.randomness.draws import Batch

EXAMPLES = Path(__file__).parents[2] / "examples"


def with_parameters(periods=4, cycle=1, **quantities):
    model = adp.ResourceModel(periods, cycle=cycle)
    model.resource("unit")
    model.hold("unit")
    for name, quantity in quantities.items():
        model.parameter(name, quantity)
    return model


def drawn(model, trials=4000, is_training=False):
    """Each parameter, by trial and period."""
    batch = Batch.of(1, range(trials), is_training)
    paths = model.form.series.paths(batch)
    return {name: paths[..., slot] for name, slot in model.form.series.parameter_slots.items()}


@pytest.mark.parametrize(
    ("quantity", "mean", "variance"),
    [
        (adp.Poisson(3), 3, 3),
        (adp.Poisson(adp.Discrete([1, 9])), 5, 21),
        (adp.Binomial(10, 0.3), 3, 2.1),
        (adp.Normal(-2, 3), -2, 9),
        (adp.Uniform(1, 4), 2.5, 0.75),
        (10 - 2 * adp.Discrete({0: 0.75, 4: 0.25}), 8, 12),
        (adp.Formula(np.maximum, adp.Discrete([-1, 3]), 1), 2, 1),
    ],
)
def test_distributions_have_their_moments(quantity, mean, variance):
    model = with_parameters(x=quantity)
    values = drawn(model)["x"]
    assert values.mean() == pytest.approx(mean, abs=4 * math.sqrt(variance / values.size))
    assert values.var() == pytest.approx(variance, rel=0.06)
    assert model.form.series.means[:, 0] == pytest.approx([mean] * 4, abs=0.01)


def test_each_use_is_its_own_draw_unless_it_is_a_parameter():
    coin = adp.Discrete([0, 1])
    model = with_parameters(first=coin, second=coin)
    shared = model.parameter("shared", coin)
    model.parameter("twice", shared + shared)
    values = drawn(model)
    assert (values["first"] == values["second"]).mean() == pytest.approx(0.5, abs=0.02)
    assert (values["twice"] == 2 * values["shared"]).all()


def test_a_chain_starts_where_told_and_follows_its_rows():
    values = drawn(with_parameters(x=adp.Markov([5, 7], [[0.9, 0.1], [0.4, 0.6]], start=7)))["x"]
    assert (values == 5).mean(axis=0) == pytest.approx([0, 0.4, 0.6, 0.7], abs=0.03)


def test_history_trains_on_whole_earlier_rows_and_scores_on_later_ones_in_order():
    past = adp.History({"row": range(40), "square": np.arange(40) ** 2})
    model = with_parameters(14, 7, row=past["row"], square=past["square"])
    training, scoring = drawn(model, 200, is_training=True), drawn(model, 200)
    assert set(training["row"].ravel()) == set(range(21))
    assert (training["square"] == training["row"] ** 2).all()
    assert (training["row"] % 7 == np.arange(14) % 7).all()
    assert {tuple(path) for path in scoring["row"]} == {
        tuple(range(21, 35)),
        (*range(28, 35), *range(21, 28)),
    }
    assert "Scored on the 14 periods after the 21" in str(fh.simulate(model, adp.Myopic(), 2))


def test_a_sampler_gives_each_trial_its_own_path():
    def walk(rng, periods):
        steps = rng.normal(size=periods)
        return {"step": steps, "place": steps.cumsum()}

    source = adp.Sampler(walk)
    model = with_parameters(step=source["step"], place=source["place"])
    values = drawn(model, 50)
    assert (values["step"].cumsum(axis=1) == values["place"]).all()
    assert (drawn(model, 10)["step"] == values["step"][:10]).all()
    assert len(np.unique(values["step"])) == 200


def test_a_network_is_drawn_from_its_joint_posterior():
    network = fh.read_network(EXAMPLES / "delivery.bif")
    given, first, second = (network.variables[at] for at in (-1, 0, 2))
    evidence = {given: network.states(given)[0]}
    numbers = {it: {s: at for at, s in enumerate(network.states(it))} for it in (first, second)}
    source = adp.FromNetwork(network, evidence, numbers)
    values = drawn(with_parameters(a=source[first], b=source[second]))
    state = network.states(first)[0]
    chance = network.query([first], evidence)[first][state]
    then = list(network.query([second], evidence | {first: state})[second].values())
    assert (values["a"] == 0).mean() == pytest.approx(chance, abs=0.015)
    assert (values["b"][values["a"] == 0] == 0).mean() == pytest.approx(then[0], abs=0.03)


def test_units_change_independently_and_only_once():
    model = adp.ResourceModel(2)
    for name, reward in (("new", 0), ("worn", 1), ("broken", 0)):
        model.resource(name, stock=100 * (name == "new"))
        model.hold(name, reward=reward)
    model.change("new", "broken", probability=0.5)
    model.change("worn", "broken", probability=1)
    model.change("new", "worn", probability=0.2)
    report = fh.simulate(model, adp.Myopic(), 400, seed=0, keep=True)
    worn = report["Myopic"].values
    assert (worn.mean(), worn.var()) == pytest.approx((20, 16), rel=0.2)
    assert report.hindsight_is_bound
    assert report.hindsight.mean == pytest.approx(20)
    assert adp.train(model, 200, seed=0).marginal_values()["new"] == pytest.approx(0.2, abs=0.02)


def test_side_constraints_hold_and_units_stay_whole():
    model = adp.ResourceModel(1)
    model.resource("parts", stock=9)
    big, small = (model.discard("parts", reward=r, name=str(r)) for r in (5, 2))
    model.hold("parts")
    model.limit("hours", {big: 4, small: 2}, most=11)
    plan = adp.train(model, 1).decide({"parts": 9})
    assert (plan[big], plan[small], plan.value) == (2, 1, 12)


def stuck():
    model = adp.ResourceModel(4)
    model.resource("water", supply=[0, 0, 9, 0], capacity=5)
    model.hold("water")
    return model


def short():
    model = adp.ResourceModel(4)
    model.resource("water", stock=3)
    model.demand("town", [1, 5, 0, 0], unmet="forbidden")
    model.serve("water", "town")
    model.hold("water")
    return model


def boundless():
    model = adp.ResourceModel(4)
    model.resource("water")
    model.buy("water", cost=[2, 2, 2, 0.5], takes=0)
    model.discard("water", reward=1)
    return model


@pytest.mark.parametrize(
    "solver", [None, "highs", pulp.HiGHS(msg=False)], ids=["rust", "highs", "pulp"]
)
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (stuck, "period 2 is infeasible.*(4 of water|water.* off by 4)"),
        (short, "period 1 is infeasible.*demand town.* 3"),
        (boundless, "period 3 is unbounded.*water"),
    ],
)
def test_a_stage_without_an_optimum_names_its_period_and_cause(make, cause, solver):
    with pytest.raises(fh.InputError, match=cause):
        adp.train(make(), 1, solver=solver)


def ordering(category):
    stage = pulp.LpProblem("stage", pulp.LpMaximize)
    before, after, sold, wanted, order = (stage.add_variable(n, 0) for n in "basvo")
    opened = stage.add_variable("opened", 0, 1, category)
    stage += 8 * sold - 4 * order - 0.5 * after - 10 * opened - 1
    stage += after == before - sold + order
    stage += sold - before <= 0
    stage += sold - wanted <= 0, "sales"
    stage += order <= 20 * opened
    model = adp.LinearModel(stage, 6)
    model.state("stock", before=before, after=after)
    return model, wanted


def test_integer_variables_are_refused_unless_relaxed():
    model, wanted = ordering(pulp.LpInteger)
    model.fix(wanted, adp.Discrete([3, 7]))
    for values in (None, adp.PiecewiseLinear()):
        with pytest.raises(fh.InputError, match=r"concave.*relax=True"):
            adp.train(model, values=values)
    policy = adp.train(model, 10, values=adp.Cuts(relax=True), seed=0)
    assert policy.decide({"stock": 0}, parameters={"v": 3})["opened"] == 1
    assert fh.simulate(model, {"cuts": policy}, 20, seed=0)["cuts"].mean < policy.bound


def test_a_linear_model_without_data_and_with_memory():
    model, _ = ordering(pulp.LpContinuous)
    # With no limit on sales, 20 units earn 3 each in each of five periods; each period costs 1.
    assert adp.train(model, 10, seed=0).bound == pytest.approx(5 * 20 * 3 - 6)
    model.fix("v", adp.Markov([3, 7], [[0.97, 0.03], [0.2, 0.8]], start=3))
    with pytest.raises(fh.InputError, match=r"independent periods.*'v'"):
        adp.train(model, values=adp.Cuts())
    policy = adp.train(model, 150, seed=0)
    assert policy.decide({"stock": 0}, parameters={"v": 7})["o"] == pytest.approx(7, abs=0.5)
    assert policy.decide({"stock": 0}, parameters={"v": 3})["o"] == pytest.approx(3, abs=0.5)
    idle = fh.simulate(model, {"idle": answering(lambda state: {"o": 0})}, 2)
    assert idle["idle"].mean == -6


def test_cuts_claim_no_bound_for_numbers_that_they_were_not_made_from(tmp_path):
    def with_demand(demand):
        model, wanted = ordering(pulp.LpContinuous)
        model.fix(wanted, demand)
        return model

    low, high = with_demand(adp.Discrete([1, 2])), with_demand(adp.Discrete([8, 9]))
    policy = adp.train(low, 5, seed=0)
    policy.save(tmp_path / "cuts.npz")
    assert adp.load(tmp_path / "cuts.npz", low).bound == policy.bound < math.inf
    assert adp.load(tmp_path / "cuts.npz", high).bound == math.inf
    with pytest.raises(fh.InputError, match="train afresh"):
        adp.train(high, resume=policy)
    past = adp.History({"d": [1, 2, 1, 9]})
    assert not adp.train(with_demand(past["d"]), 5).bound_is_proven


def test_cuts_need_no_bound_on_the_future_and_say_when_they_sampled():
    model = adp.ResourceModel(8)
    model.resource("goods")
    model.demand("sales", adp.Poisson(5))
    model.serve("goods", "sales", reward=8)
    model.hold("goods", cost=0.5)
    model.buy("goods", cost=4, takes=3)
    policy = adp.train(model, 25, values=adp.Cuts(outcomes=10), seed=0)
    assert not policy.bound_is_proven
    assert "bound of the problem trained on" in str(policy)
    learned = fh.simulate(model, {"adp": adp.train(model, seed=0)}, 2000, seed=0, hindsight=False)
    assert policy.bound == pytest.approx(learned["adp"].mean, rel=0.1)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda m: m.hold("unti"), "no resource 'unti'; did you mean 'unit'"),
        (lambda m: m.hold("unit"), "already a decision to hold unit"),
        (lambda m: m.resource(["a"]), "named by text"),
        (lambda m: m.resource("idle"), "no decision takes units of 'idle'"),
        (lambda m: m.demand("d", [1, 2]), "demand 'd': a list has 2 numbers"),
        (lambda m: m.demand("d", adp.Discrete([-1, 1])), "demand 'd' must be from 0"),
        (lambda m: m.demand("d", math.nan), "demand 'd' must be from 0"),
        (lambda m: m.demand("d", "many"), "must be a number"),
        (lambda m: m.demand("d", adp.Poisson([1, 1, -1, 1])), "mean of a Poisson"),
        (lambda m: m.demand("d", adp.Formula(np.sum, adp.Poisson(1))), "entry by entry"),
        (lambda m: m.demand("d", 1 / adp.Discrete([0, 1])), "not inf"),
        (lambda m: m.buy("unit", cost=adp.Poisson(1)), "model.parameter"),
        (lambda m: m.buy("unit", cost=math.inf), "reward of 'buy unit'"),
        (lambda m: m.move("unit", "unit", takes=0), "takes must be"),
        (lambda m: [m.change("unit", None, probability=0.6) for _ in "ab"], "sum to over 1"),
        (lambda m: adp.Discrete([1, 2], [0.5, 0.4]), "sum to 1"),
        (lambda m: adp.train(m, values=adp.Lookup()), "needs a Process"),
        (lambda m: adp.train(m, values=adp.Cuts), r"pass values=Cuts\(\)"),
        (lambda m: adp.train(m, values=adp.Cuts(), explore=0.1), "explore= does not apply"),
        (lambda m: adp.train(adp.examples.inventory(10), values=adp.Cuts()), "Use Lookup"),
        (lambda m: adp.train(adp.examples.spare_parts(), values=adp.Cuts()), "change at random"),
        (lambda m: adp.solve(m), "take a Process"),
        (lambda m: fh.simulate(adp.examples.inventory(), adp.Lookahead()), "not a Process"),
        (lambda m: adp.train(m, 1).decide({"unit": -1}), "stock of 'unit' must be from 0"),
        (
            lambda m: adp.train(adp.examples.fleet(), 1).decide({"A": 1}),
            "give this period's demand",
        ),
        (lambda m: adp.train(adp.examples.storage(), 1).decide({}, {}), "give parameters="),
    ],
)
def test_mistakes_are_named(mistake, cause):
    def attempt():
        model = with_parameters()
        mistake(model)
        adp.train(model, 20)

    with pytest.raises(fh.InputError, match=cause):
        attempt()
