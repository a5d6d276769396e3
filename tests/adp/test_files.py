"""Models from dated tables and from TOML, and `forehedge train`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forehedge as fh
from forehedge import adp
from forehedge.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
BLOOD, LOADS, LANES = (EXAMPLES / f"{name}.csv" for name in ("blood", "loads", "lanes"))


def summary(model):
    policies = {"trained": adp.train(model, 20, seed=0), "myopic": adp.Myopic()}
    return fh.simulate(model, policies, 10, seed=0).to_records()


@pytest.mark.parametrize(
    "model", [lambda: adp.blood(BLOOD), lambda: adp.fleet(LOADS, LANES)], ids=["blood", "fleet"]
)
def test_training_on_earlier_dates_pays_on_later_ones(model):
    policies = {"trained": adp.train(model(), seed=0), "myopic": adp.Myopic()}
    report = fh.simulate(model(), policies, 100, seed=0)
    assert report.difference("trained", "myopic").interval[0] > 0
    assert "unmet" in report["trained"].measures


def test_later_dates_do_not_reach_training():
    table = pd.read_csv(BLOOD)
    changed = table.assign(urgent=table.urgent.where(table.index < 0.8 * len(table), 0))
    first, second = (adp.train(adp.blood(each), 20, seed=0) for each in (table, changed))
    assert (first.curve == second.curve).all()
    assert summary(adp.blood(table)) != summary(adp.blood(changed))


def test_a_history_as_people_keep_it_gives_the_same_model(tmp_path):
    table = pd.read_csv(BLOOD, parse_dates=["date"]).sample(frac=1, random_state=0)
    table["type"] = table.type.str.lower().str.replace("+", " Rh pos").str.replace("-", " neg")
    table.columns = ["Date", "Blood Group", "Donations", "URGENT", "Elective"]
    text = table.to_csv(sep=";", index=False, date_format="%d.%m.%Y").replace(";0\n", ";\n")
    (tmp_path / "kept.csv").write_text(f"Weekly returns\n\n{text}", encoding="utf-16")
    assert summary(adp.blood(tmp_path / "kept.csv")) == summary(adp.blood(BLOOD))


def test_a_date_moved_by_a_holiday_leaves_the_history_weekly():
    moved = pd.read_csv(BLOOD).replace({"2025-04-21": "2025-04-22", "2025-05-05": "2025-05-02"})
    assert "by week" in repr(adp.blood(moved))
    assert summary(adp.blood(moved)) == summary(adp.blood(BLOOD))


def test_stock_comes_as_a_dict_or_a_table():
    table = pd.DataFrame({"Type": ["o-", "O−", "A+"], "Age": [1, 1, 0], "Units": [2, 3, 4]})
    models = [adp.blood(BLOOD, stock) for stock in (table, {("O-", 1): 5, "A+": 4})]
    assert (models[0].form.start == models[1].form.start).all()
    assert models[0].form.start.sum() == 9
    policy, wanted = adp.train(models[0], 20, seed=0), {("A+", "urgent"): 6}
    assert policy.decide(table, wanted) == policy.decide({("O-", 1): 5, ("A+", 0): 4}, wanted)


def test_days_keep_their_weekday_and_rows_count_as_loads():
    days = pd.date_range("2026-01-05", periods=70)
    rows = [(day, "Ayr", "Bath") for day in days for _ in range(3 * (day.weekday() in (0, 4)))]
    lanes = {"from": ["Ayr", "bath"], "to": ["Bath", "AYR"], "reward": [9, 9], "empty cost": [1, 1]}
    history = pd.DataFrame(rows, columns=["date", "origin", "destination"])
    model = adp.fleet(history, lanes, {"bath": 7})
    policy = adp.train(model, seed=0)
    assert policy.decide({"bath": 7}, {}, "2027-01-07").left["Ayr"] >= 3
    # Only the loads of the first Monday are out of reach.
    assert fh.simulate(model, {"adp": policy}, 5)["adp"].measures["unmet"] == 3


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda table: adp.blood(table.drop(columns="donations")), "needs a column 'donations'"),
        (lambda table: adp.blood(table.replace("O-", "Q-")), "'Q-' is not a blood type"),
        (lambda table: adp.blood(table.assign(urgent=-1)), "below 0"),
        (lambda table: adp.blood(table[:8]), "too short"),
        (lambda table: adp.blood(table.rename(columns={"elective": "routine"})), "no 'elective'"),
        (
            lambda table: adp.fleet(pd.read_csv(LOADS).rename(columns={"loads": "n"}), LANES),
            "no 'loads'",
        ),
        (lambda table: adp.blood(table.replace(table.date[0], "1926-01-05")), "mistyped date"),
        (lambda table: adp.blood(table, {("O-", 3): 1}), "shelf life"),
        (lambda table: adp.fleet(LOADS, pd.read_csv(LANES)[1:]), "no such lane"),
        (lambda table: adp.fleet(LOADS, pd.concat([pd.read_csv(LANES)] * 2)), "two lanes"),
    ],
)
def test_a_wrong_table_is_refused(make, cause):
    with pytest.raises(fh.InputError, match=cause):
        make(pd.read_csv(BLOOD))


def test_a_file_says_all_that_python_can(tmp_path):
    (tmp_path / "past.csv").write_text("day,Units Sold\n" + "x,3\ny,5\n" * 6)
    (tmp_path / "model.toml").write_text(
        """
        periods = 5
        discount = 0.9
        history = { table = "past.csv" }
        parameters.price = { values = [2, 3], transitions = [[0.5, 0.5], [0, 1]], start = 2 }
        resource = [{ name = ["a", 1], supply = { binomial = [3, 0.5] }, arriving = { 2 = 4 } }]
        demand = [{ name = "d", amount = { history = "units_sold" }, unmet = "backlog" }]
        serve = [{ resource = ["a", 1], demand = "d", reward = 9 }, { demand = "d", cost = 5 }]
        hold = [{ resource = ["a", 1] }]
        buy = [{ resource = ["a", 1], cost = { product = ["price", 2] }, name = "order" }]
        change = [{ resource = ["a", 1], probability = 0.1 }]
        limit = [{ name = "budget", weights = { order = 2 }, most = 6 }]
        """
    )
    model, unit = adp.ResourceModel(5, discount=0.9), ("a", 1)
    price = model.parameter("price", adp.Markov([2, 3], [[0.5, 0.5], [0, 1]], 2))
    model.resource(unit, supply=adp.Binomial(3, 0.5), arriving={2: 4})
    model.demand("d", adp.History({"sold": [3, 5] * 6})["sold"], unmet="backlog")
    model.serve(unit, "d", reward=9)
    model.serve(None, "d", cost=5)
    model.hold(unit)
    model.limit("budget", {model.buy(unit, cost=price * 2, name="order"): 2}, most=6)
    model.change(unit, None, probability=0.1)
    assert summary(adp.read_model(tmp_path / "model.toml")) == summary(model)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("periods = 28", "", "'periods' is missing"),
        ("periods = 28", "periods = ", "not valid TOML.*line"),
        ("[[hold]]", "[[holds]]", "did you mean 'hold'"),
        ("reward = 7", "Reward = 7", r"\[\[serve\]\] number 2: there is no key 'Reward'"),
        ('cost = "price"', 'cost = "prize"', "no parameter 'prize'"),
        ("ongoing = true", 'ongoing = "false"', "True or False"),
        ("{ poisson = [8", "{ poison = [8", "did you mean 'poisson'"),
    ],
)
def test_a_wrong_file_is_refused_with_its_place(tmp_path, old, new, cause):
    path = tmp_path / "shop.toml"
    assert main(["train", "--template", str(path)]) == 0
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(fh.InputError, match=f"shop.toml: .*{cause}"):
        adp.read_model(path)


def test_the_command_trains_saves_and_resumes(tmp_path, capsys):
    model, saved = str(tmp_path / "shop.toml"), str(tmp_path / "shop.npz")
    assert main(["train", "--template", model]) == 0
    assert main(["train", "--template", model]) == 2
    assert main(["train", model, "--save", saved, "--seed", "1", "--trials", "200", "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)["policies"]
    assert max(scores, key=lambda name: scores[name]["mean"]) == "trained"
    assert main(["train", model, "--resume", saved, "--save", saved, "--trials", "2"]) == 0
    assert adp.load(saved, adp.read_model(model)).iterations == 600


def test_a_file_can_name_a_ready_model(tmp_path):
    (tmp_path / "loads.csv").write_bytes(LOADS.read_bytes())
    (tmp_path / "fleet.toml").write_text(
        f"[fleet]\nhistory = 'loads.csv'\nlanes = '{LANES}'\ntrucks = 9"
    )
    model = adp.read_model(tmp_path / "fleet.toml")
    assert np.sum(model.form.start) == 9
