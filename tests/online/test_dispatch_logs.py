"""Reading users' logs, the command, the plots, and policies written in Python."""

import json
import pickle
from datetime import datetime, timedelta
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot

import forehedge as fh
from forehedge.cli import main
from forehedge.online import dispatch

TRIPS = Path(__file__).parents[2] / "examples/trips.csv.gz"
TERMS = {"patience": 600, "reach": 4, "speed": 25, "service": 60, "cost": 0.3}
REQUESTS = {"time": [0, 5], "x": [0, 3], "y": [0, 4], "patience": [10, 10]}
WORKERS = {"time": [1], "x": [0], "y": [0]}


@pytest.fixture(scope="module")
def trips():
    return pd.read_csv(TRIPS, parse_dates=["requested_at"]).query(
        "'2026-03-12' < requested_at < '2026-03-14'"
    )


def outcome(requests, **options):
    problem = dispatch.Problem(requests, 5, **TERMS | options)
    return [step[1:] for step in problem.replay(dispatch.Batched(30), seed=1).steps]


def test_a_log_reads_the_same_however_it_was_kept(trips, tmp_path):
    trips = trips.drop_duplicates("requested_at")
    expected, when = outcome(trips), trips.requested_at.dt
    assert len(expected) > 100
    shuffled = trips.sample(frac=1, random_state=1)
    american = shuffled.assign(
        requested_at=shuffled.requested_at.dt.strftime("%m/%d/%y %I:%M:%S %p")
    )
    american.rename(columns=lambda name: name.replace("_", " ").title()).to_csv(tmp_path / "us.csv")
    apart = trips.drop(columns="requested_at").assign(
        Datum=when.strftime("%d.%m.%Y"), Zeit=when.time
    )
    apart.to_csv(tmp_path / "de.csv", sep=";", decimal=",", index=False)
    trips.to_excel(tmp_path / "book.xlsx")
    assert outcome(tmp_path / "us.csv") == outcome(tmp_path / "book.xlsx") == expected
    assert outcome(tmp_path / "de.csv", columns={"time": "zeit", "date": "datum"}) == expected
    assert outcome(pl.DataFrame(shuffled.to_dict("list"))) == expected
    assert (
        outcome(trips.assign(requested_at=when.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")))
        == expected
    )
    assert outcome(trips, patience=timedelta(minutes=10)) == expected
    assert outcome(trips.assign(max_wait=timedelta(minutes=10)), patience=None) == expected
    assert (
        outcome(trips.assign(deadline=trips.requested_at + timedelta(minutes=10)), patience=None)
        == expected
    )


def test_a_trip_by_hand():
    order = {"id": ["a"], "time": ["2026-05-01 09:00:05"], "lat": [0], "lon": [0.01], "fare": [10]}
    order |= {"to_lat": [0.09], "to_lon": [0.01]}
    driver = {"name": ["ann"], "time": ["2026-05-01 08:00"], "lat": [0], "lon": [0]}
    problem = dispatch.Problem(order, driver, patience=60, speed=20, service=30, cost=2)
    (match,) = problem.replay(dispatch.Batched(10)).steps
    km = 1.111951
    assert match[:3] == ("a", "ann", datetime(2026, 5, 1, 9, 0, 10))
    assert match[3:6] == pytest.approx((km, 10 - 2 * km, 5 + 180 * km))
    assert (match.free_at - match.time).total_seconds() == pytest.approx(30 + 1800 * km)


def test_distances_are_right_anywhere_on_earth():
    distance = dispatch.Setting(geographic=True).distance
    assert distance((60, 179.99), (60, -179.99)) == pytest.approx(1.111951)
    assert distance((-89.99, 0), (-89.99, 180)) == pytest.approx(2.223902)


def test_fares_in_the_workers_table_are_not_their_values():
    log = REQUESTS | {"paid": [5, 7], "price": [1, 1]}
    problem = dispatch.Problem(log, log, columns={"value": "paid"})
    assert problem.replay(dispatch.Nearest()).value == 5 + 7
    problem = dispatch.Problem(
        log, log, columns={"value": "paid"}, worker_columns={"value": "paid"}
    )
    assert problem.replay(dispatch.Nearest()).value == 25 + 49


def test_a_blank_shift_end_means_no_end():
    requests = {"time": ["9:00", "9:30"], "x": [0, 0], "y": [0, 0]}
    workers = {"time": ["8:00", "8:00"], "x": [0, 1], "y": [0, 0], "shift end": ["9:10", None]}
    steps = (
        dispatch.Problem(requests, workers, patience=9, speed=99).replay(dispatch.Nearest()).steps
    )
    assert [step.worker for step in steps] == [0, 1]


def test_days_and_halves_share_out_the_requests(trips):
    problem = dispatch.Problem(trips, 5, **TERMS)
    assert [day.n_requests for day in problem.days()] == trips.groupby(
        trips.requested_at.dt.date
    ).size().tolist()
    fh.simulate(problem, dispatch.Nearest(), 1)
    halves = problem.split(0.25, seed=1)
    assert [half.n_requests for half in halves] == [
        round(len(trips) / 4),
        len(trips) - round(len(trips) / 4),
    ]
    bounds = [
        fh.simulate(each, dispatch.Nearest(), 1).hindsight.mean for each in (*halves, problem)
    ]
    assert bounds == sorted(set(bounds))
    copied = pickle.loads(pickle.dumps(problem))
    assert copied.replay(dispatch.Greedy()) == problem.replay(dispatch.Greedy())


def test_hours_of_several_dates_are_not_folded_into_one_day():
    log = {"date": ["2026-01-05"] * 2 + ["2026-01-06"] * 2, "x": [0] * 4, "y": [0] * 4}
    terms = {"workers": 1, "speed": 1, "patience": 1}
    with pytest.raises(fh.InputError, match="'hour' starts anew with each 'date'"):
        dispatch.Problem(log | {"hour": [8, 17, 9, 16]}, **terms)
    assert dispatch.Problem(log | {"hour": [8, 17, 33, 40]}, **terms).n_requests == 4
    folded = dispatch.Problem(log | {"hour": [8, 17, 9, 16]}, columns={"time": "hour"}, **terms)
    assert folded.n_requests == 4


def test_no_workers_serve_nobody():
    for workers, speed in (({name: [] for name in WORKERS}, None), (0, 1)):
        report = fh.simulate(
            dispatch.Problem(REQUESTS, workers, speed=speed), dispatch.Batched(1), 2
        )
        assert (report["Batched"].mean, report.hindsight.mean) == (0, 0)


@pytest.mark.parametrize(
    ("requests", "workers", "options", "message"),
    [
        ({"patience": None}, WORKERS, {}, "no column for the patience.*--patience"),
        ({"patience": [1, -1]}, WORKERS, {}, "row 1, column 'patience': it must be from 0"),
        ({"x": [0, None]}, WORKERS, {}, "row 1, column 'x': it needs a finite number"),
        ({"x": None, "y": None}, WORKERS, {}, "either x and y or lat and lon"),
        ({"x": None, "y": None, "lat": [0, 91], "lon": [0, 0]}, 1, {"speed": 1}, "from -90 to 90"),
        ({"fare": [1, 1], "price": [2, 2]}, WORKERS, {}, "'fare' and 'price' could both be"),
        ({"time": ["3/4/26", "4/4/26"]}, 1, {"speed": 1}, "day or the month"),
        ({"time": ["2026-01-01 09:00"] * 2}, WORKERS, {}, "dates and the other's are plain"),
        ({"time": ["2026-01-01 09:00"] * 2}, WORKERS | {"time": ["9:00"]}, {}, "have none"),
        ({"time": [46094.27, 46094.31]}, 1, {"speed": 1}, "spreadsheet's count of days"),
        ({"to_x": [1, 1]}, WORKERS, {"speed": 1}, "no column for the to_y"),
        ({"kind": ["t", "boat"]}, None, {}, "row 1.*'boat' should be"),
        ({"job": ["a", "a"]}, WORKERS, {"columns": {"name": "job"}}, "a name of its own"),
        ({}, None, {}, "give the workers as a second table or a number"),
        ({}, 3, {}, "needs a speed"),
        ({}, WORKERS, {"speed": 0}, "speed must be more than 0"),
        ({}, WORKERS, {"service": 1}, "service needs a speed"),
        ({}, WORKERS, {"columns": {"when": "time"}}, "its keys can be"),
        ({}, WORKERS, {"columns": {"value": "tip"}}, "no column 'tip'"),
        ({name: [] for name in REQUESTS}, WORKERS, {}, "has no requests"),
    ],
)
def test_bad_logs_are_refused_with_the_cause(requests, workers, options, message):
    table = {name: column for name, column in (REQUESTS | requests).items() if column is not None}
    with pytest.raises(fh.InputError, match=message):
        dispatch.Problem(table, workers, **options)


def test_a_report_warns_of_a_rule_that_cannot_work():
    problem = dispatch.Problem(REQUESTS, WORKERS)
    later = dispatch.Problem(REQUESTS | {"time": [1000, 1005]}, WORKERS)
    text = str(fh.simulate(later, [dispatch.Batched(60), dispatch.Lookahead.learn(problem)], 1))
    assert "outlasts most requests' patience" in text
    assert "outside its values' times" in text


class Scripted:
    def __init__(self, answer, interval=None):
        self.answer, self.interval, self.seen = answer, interval, []

    def start(self, setting, seed=None):
        return self

    def offer(self, observation):
        self.seen.append(observation)
        return self.answer(observation)


def test_a_policy_sees_arrivals_ticks_and_returns():
    policy = Scripted(lambda seen: [(1, 0)] if seen == dispatch.Tick(6) else None, interval=3)
    dispatch.Problem(REQUESTS, WORKERS, speed=1).replay(policy)
    times = [(type(seen).__name__[0], seen.time) for seen in policy.seen]
    assert times == [
        ("R", 0),
        ("T", 0),
        ("W", 1),
        ("T", 3),
        ("R", 5),
        ("T", 6),
        ("W", 11),
        ("T", 12),
        ("T", 15),
    ]
    assert policy.seen[6].place == (3, 4)


@pytest.mark.parametrize(
    ("when", "answer", "options", "message"),
    [
        (1, [(1, 0)], {}, "no request named 1 has been offered"),
        (5, [(0, 0), (1, 0)], {}, "the worker is not free"),
        (5, [(1, 0)], {"reach": 4}, "out of reach"),
        (5, [(1, 0)], {"cost": 1}, "earn nothing"),
        (5, [(0, 0)], {"patience": 5}, "request has run out of patience"),
        (5, (0, 0), {}, "a list of"),
    ],
)
def test_a_wrong_answer_is_blamed_on_the_policy(when, answer, options, message):
    policy = Scripted(lambda seen: answer if seen.time == when else None)
    with pytest.raises(fh.InputError, match=f"Scripted answered.*{message}"):
        fh.simulate(dispatch.Problem(REQUESTS, WORKERS, **options), policy, 1)


def test_values_are_saved_changed_and_drawn(trips, tmp_path):
    matplotlib.use("agg")
    problem = dispatch.Problem(trips, 5, **TERMS)
    rule = dispatch.Lookahead.learn(problem, replays=2)
    rule.values.save(tmp_path / "values.json")
    loaded = dispatch.Lookahead(dispatch.Values.load(tmp_path / "values.json"))
    assert problem.replay(loaded) == problem.replay(rule)
    image = rule.values.plot("18:30").images[0]
    assert np.array_equal(image.get_array(), rule.values.table[18])
    assert image.get_extent() == pytest.approx([16.31, 16.47, 48.16, 48.24], abs=0.04)
    everyone, served = problem.replay(rule).plot()[0].patches
    assert everyone.get_data().values.sum() == len(trips)
    assert served.get_data().values.sum() == len(problem.replay(rule).steps)
    pyplot.close("all")
    with pytest.raises(fh.InputError, match="must have the shape"):
        rule.values.with_table(np.ones((2, 1, 1)))
    with pytest.raises(fh.InputError, match="learned on latitude and longitude"):
        fh.simulate(dispatch.Problem(REQUESTS, WORKERS), rule)
    with pytest.raises(fh.InputError, match="not a file of saved values"):
        dispatch.Values.load(TRIPS)


def test_one_mistyped_place_does_not_stretch_the_map(trips):
    def cell(log):
        return dispatch.Lookahead.learn(
            dispatch.Problem(log, 5, **TERMS), replays=1
        ).values.grid.cell

    at_zero = trips[:9].assign(pickup_lat=0.0, pickup_lon=0.0)
    assert cell(pd.concat([trips, at_zero])) == pytest.approx(cell(trips), rel=0.1)


def test_the_command_gives_the_library_s_figures(trips, tmp_path, capsys):
    trips.rename(columns={"fare": "Paid"}).to_csv(tmp_path / "trips.csv", index=False)
    options = [f"--{name}={value}" for name, value in TERMS.items()]
    pictures = [f"--timeline={tmp_path}/day.png", f"--map={tmp_path}/map.svg"]
    command = ["simulate", "dispatch", str(tmp_path / "trips.csv"), "--workers=5", *options]
    rest = ["--columns=value=paid", "--past-days=1", "--trials=3", "--seed=1", "--json", *pictures]
    assert main([*command, *rest]) == 0
    past, today = dispatch.Problem(trips, 5, **TERMS).days()
    expected = fh.simulate(today, {"it": dispatch.Lookahead.learn(past)}, 3, seed=1)["it"]
    assert json.loads(capsys.readouterr().out)["policies"]["lookahead"]["mean"] == expected.mean
    assert (tmp_path / "day.png").stat().st_size > 1000 < (tmp_path / "map.svg").stat().st_size
    assert main([*command, "--columns=paid"]) == 2
    assert "ROLE=HEADING" in capsys.readouterr().err
