"""Using a trained policy: deciding, explaining, saving, resuming, and being interrupted."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import forehedge as fh
from adp.twins import answering
from forehedge import adp
from forehedge.online import matching
from processes import output_after_ctrl_c, start_python


def cubic(stock):
    return [(stock / 10) ** power for power in range(4)]


def thirds(stock):
    return stock // 3


def shop(lead=1, unmet="lost", mean=5, **options):
    model = adp.ResourceModel(16, **options)
    model.resource("goods", stock=mean * lead)
    model.demand("sales", adp.Poisson(mean), unmet=unmet, penalty=2 * (unmet == "backlog"))
    model.serve("goods", "sales", reward=8)
    model.hold("goods", cost=0.5)
    model.buy("goods", cost=4, takes=lead)
    return model


def means(model, policies, trials=300, **options):
    report = fh.simulate(model, policies, trials, seed=1, hindsight=False, **options)
    return [score.mean for score in report.values()]


def short_inventory():
    return adp.examples.inventory(periods=4)


PIPELINE = [["goods"], ["goods", adp.InTransit("goods", 1)]]
METHODS = {
    "cave": (shop, {}),
    "leveling": (shop, {"values": adp.PiecewiseLinear("leveling"), "stepsize": adp.BAKF()}),
    "spar": (shop, {"values": adp.PiecewiseLinear("spar"), "stepsize": adp.Kesten()}),
    "double pass": (shop, {"double_pass": True, "explore": 0.1}),
    "program": (lambda: shop(2), {"solver": "highs"}),
    "ridge": (lambda: shop(2), {"values": adp.Ridge(groups=PIPELINE)}),
    "linear": (adp.examples.fleet, {"values": adp.Linear()}),
    "indexed": (adp.examples.storage, {"values": adp.PiecewiseLinear(by={"regime": [0.7]})}),
    "changes": (adp.examples.spare_parts, {}),
    "cuts": (adp.examples.air_conditioners, {"values": adp.Cuts()}),
    "lookup": (short_inventory, {}),
    "aggregated": (short_inventory, {"values": adp.Lookup([thirds])}),
    "pre-decision": (short_inventory, {"values": adp.PreDecision()}),
    "batch": (short_inventory, {"values": adp.Basis(cubic)}),
    "rls": (short_inventory, {"values": adp.Basis(cubic, "rls")}),
    "gradient": (short_inventory, {"values": adp.Basis(cubic, "gradient")}),
}


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_policy_resumes_as_if_it_had_never_stopped(method, tmp_path):
    make, options = METHODS[method]
    half, whole = (adp.train(make(), count, seed=4, **options) for count in (8, 16))
    half.save(tmp_path / "policy.npz")
    needs_values = method in ("ridge", "aggregated", "batch", "rls", "gradient")
    values = options["values"] if needs_values else None
    loaded = adp.load(tmp_path / "policy.npz", make(), values=values)
    assert len(set(means(make(), [half, loaded, pickle.loads(pickle.dumps(half))], 5))) == 1
    resumed = adp.train(make(), 8, resume=loaded)
    assert (loaded.iterations, resumed.iterations) == (8, 16)
    assert resumed.curve == pytest.approx(whole.curve)
    assert np.ptp(means(make(), [resumed, whole], 5)) < 1e-6


@pytest.mark.parametrize("method", list(METHODS)[:4])
def test_each_way_to_learn_slopes_beats_planning_on_means(method):
    policy = adp.train(shop(), 400, seed=0, **METHODS[method][1])
    learned, ahead = means(shop(), [policy, adp.Lookahead(3)], 1000)
    assert learned > 1.03 * ahead


@pytest.mark.parametrize("method", list(METHODS)[-6:])
def test_each_form_of_values_nears_the_optimum_of_a_process(method):
    model = short_inventory()
    policy = adp.train(model, 2000, seed=0, **METHODS[method][1])
    assert adp.evaluate(model, policy) > 0.97 * adp.solve(model).value


def test_any_scikit_learn_regressor_serves(tmp_path):
    linear_model = pytest.importorskip("sklearn.linear_model")
    model, values = short_inventory(), adp.Regressor(linear_model.Ridge(alpha=1e-3), cubic)
    policy = adp.train(model, 200, values=values, seed=0)
    assert adp.evaluate(model, policy) > 0.98 * adp.solve(model).value
    policy.save(tmp_path / "policy.npz")
    assert adp.load(tmp_path / "policy.npz", model, values=values).value_after(7) == pytest.approx(
        policy.value_after(7)
    )


def test_a_process_that_only_samples_and_minimises_and_ends():
    """Wait for a price of 1 to 10, at 1 a period. Buying at 4 or less costs 4 in all."""
    model = adp.Process(
        actions=lambda price, period: [] if price == "bought" else ["buy", "wait"],
        reward=lambda price, action, period: price if action == "buy" else 1,
        after=lambda price, action, period: action,
        sample=lambda post, period, rng: "bought" if post == "buy" else int(rng.integers(1, 11)),
        start_after="wait",
        periods=None,
        discount=0.999,
        path_length=100,
        maximize=False,
    )
    policy = adp.train(model, 2000, seed=0)
    assert [policy.decide(price) for price in (4, 6)] == ["buy", "wait"]
    assert policy.value_after("wait") == pytest.approx(4, abs=0.4)
    assert means(model, [policy], 2000) == pytest.approx([4], abs=0.2)


def test_orders_allow_for_what_is_on_the_way():
    model = shop(3, "backlog", 20)
    policy, order = adp.train(model, seed=0), model.decisions[-1]
    plans = [
        policy.decide(
            {"goods": 22, adp.InTransit("goods", 1): 20, adp.InTransit("goods", 2): units},
            {"sales": 20},
            5,
        )
        for units in (15, 25)
    ]
    assert plans[0][order] - plans[1][order] == pytest.approx(10, abs=2)
    learned, ahead = means(model, [policy, adp.Lookahead(8)])
    assert learned > ahead


@pytest.mark.parametrize("solver", [None, "highs"])
def test_orders_allow_for_older_stock(solver):
    model = adp.ResourceModel(10)
    model.demand("sales", adp.Poisson(12))
    for age in range(3):
        model.resource(age)
        model.serve(age, "sales", reward=9)
    for age in range(2):
        model.hold(age, becomes=age + 1)
    model.discard(2)
    order = model.buy(0, cost=4)
    policy = adp.train(model, seed=0, solver=solver)
    little, much = (policy.decide({0: units}, {}, 4)[order] for units in (1, 7))
    assert little - much == pytest.approx(6, abs=2)


def test_the_defaults_suit_large_amounts_too():
    model = shop(mean=1_000_000)
    report = fh.simulate(model, [adp.train(model, seed=0)], 50, seed=0)
    assert report["Trained"].ratio > 0.99


def test_past_the_horizon_and_in_an_ongoing_model_stock_is_not_run_down():
    def order(model, period):
        return adp.train(model, seed=0).decide({}, {}, period)[model.decisions[-1]]

    assert order(shop(), 15) == 0
    assert order(shop(), 400) == order(shop(), 7) == order(shop(ongoing=True), 15) > 5


def test_steady_operation_keeps_the_season():
    model = adp.ResourceModel(21, cycle=7, ongoing=True)
    model.resource("bread")
    model.demand("sales", [0, 0, 0, 0, 0, 30, 0])
    model.serve("bread", "sales", reward=3)
    model.discard("bread")
    bake = model.buy("bread", cost=1)
    policy = adp.train(model, 100, seed=0)
    assert [policy.decide({}, {}, 700 + day)[bake] for day in range(7)] == [0, 0, 0, 0, 30, 0, 0]


def test_a_class_that_training_never_met_borrows_the_nearest_values():
    model = shop()
    model.parameter("heat", adp.Uniform(0, 20))
    policy = adp.train(model, values=adp.PiecewiseLinear(by={"heat": [10, 40]}), seed=0)
    warm, unheard_of = (policy.decide({}, {}, parameters={"heat": heat}) for heat in (15, 50))
    assert warm == unheard_of != {}


def test_a_plan_explains_itself():
    policy = adp.train(adp.examples.blood(), 100, seed=0)
    plan = policy.decide({("O-", 2): 2, ("AB+", 2): 1}, {("A+", "urgent"): 2}, period=14)
    assert (plan.value, plan.waste, plan.unmet) == (50, 1, 0)
    assert plan.marginal_values()["O-", 2] == -10
    assert plan.marginal_values("less")["O-", 2] == 30
    assert "serve A+/urgent with O-/2" in str(plan)
    assert plan.to_frame()["amount"].tolist() == [1, 2]
    assert pickle.loads(pickle.dumps(plan)).marginal_values() == plan.marginal_values()
    worth = policy.marginal_values(period=2)
    assert worth["O-", 1] > worth["AB+", 1]


def test_learned_values_serve_as_prices_for_matching():
    prices = adp.train(adp.examples.fleet(), seed=0).marginal_values(period=5)
    live = matching.Prices(prices).start(matching.Setting(list(prices)))
    assert prices["A"] > prices["C"] + 5
    assert live.offer({"A": 60, "C": 55}) == "C"


def test_later_additions_to_a_model_do_not_reach_its_policy():
    model = shop()
    policy = adp.train(model, 20, seed=0)
    model.resource("more")
    model.hold("more")
    assert list(policy.marginal_values()) == ["goods"]
    with pytest.raises(fh.InputError, match="trained on"):
        fh.simulate(model, policy, 1)


@pytest.mark.parametrize("method", ["changes", "program", "cuts", "lookup"])
def test_results_do_not_depend_on_how_trials_are_shared_out(method):
    make, options = METHODS[method]
    model = make()
    policies = {"trained": adp.train(model, 30, seed=0, **options), "myopic": adp.Myopic()}
    with ThreadPoolExecutor(2) as executor:
        reports = [
            fh.simulate(model, policies, 12, seed=2, keep=True, **how)
            for how in ({"threads": 1}, {"threads": 3}, {"executor": executor})
        ]
    values = reports[0]["trained"].values
    assert all((report["trained"].values == values).all() for report in reports)
    assert reports[0].replay("trained", 7).value == pytest.approx(values[7])


@pytest.mark.parametrize(
    "example", [adp.examples.spare_parts, adp.examples.hydro_thermal, short_inventory]
)
def test_a_python_policy_meets_the_same_paths(example):
    model = example()
    trained = adp.train(model, 30, seed=0)
    ours, theirs = means(model, [trained, answering(trained.start(model).offer)], 4)
    assert theirs == pytest.approx(ours)


def test_a_python_policy_is_held_to_the_rules():
    model = shop()
    serve, hold, _ = model.decisions
    for action, cause in (
        ({}, "each unit of goods gets one decision is off by 5"),
        ({serve: 500}, "is off by"),
        ({hold: -1}, "'hold goods' must be from 0"),
        ({"hold": 5}, "there is no decision 'hold'"),
        (None, "must be a dict"),
    ):
        with pytest.raises(fh.InputError, match=cause):
            fh.simulate(model, [answering(lambda state, action=action: action)], 1)
    with pytest.raises(fh.InputError, match="not an action"):
        fh.simulate(short_inventory(), [answering(lambda situation: 99)], 1)


@pytest.mark.parametrize("example", ["blood", "capacity_planning", "inventory"])
def test_ctrl_c_keeps_what_was_learned(example):
    child = start_python(
        "import forehedge as fh\n"
        f"model = fh.adp.examples.{example}()\n"
        "fh.adp.train(model, 1)\n"
        "print(flush=True)\n"
        "policy = fh.adp.train(model, 10**7)\n"
        "print(policy.interrupted, policy.iterations > 0, len(policy.curve) == policy.iterations)"
    )
    assert output_after_ctrl_c(child, 0.5).split() == ["True"] * 3


def test_plots_draw_what_was_learned():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    policy = adp.train(shop(), 50, seed=0)
    assert policy.plot_curve().lines[0].get_ydata() == pytest.approx(policy.curve)
    amounts, slopes = policy.plot_values(period=3).lines[0].get_data()
    assert slopes[4] == policy.marginal_values({"goods": amounts[4]}, 3)["goods"]
    table = adp.train(short_inventory(), 50, seed=0)
    assert table.plot_values(range(9)).lines[0].get_ydata()[5] == table.value_after(5)
    pyplot.close("all")


def test_a_file_that_does_not_fit_is_refused(tmp_path):
    path = tmp_path / "policy.npz"
    adp.train(short_inventory(), 5, values=adp.Basis(cubic), seed=0).save(path)
    with pytest.raises(fh.InputError, match=r"values=Basis\(…\)"):
        adp.load(path, short_inventory())
    with pytest.raises(fh.InputError, match="another model"):
        adp.load(path, shop())
    for content in (path.read_bytes()[:-40], b"", b"text"):
        path.write_bytes(content)
        with pytest.raises(fh.InputError, match="damaged"):
            adp.load(path, shop())
