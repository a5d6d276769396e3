"""Dispatch: replay speed beside numba and SciPy, growth, Lookahead's gains, and Dask's speed-up.

Arguments pick the parts: replay, growth, reading, hindsight, taxis, fleets, airports, city, live
and cluster.
"""

import os
import sys
import time
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import dispatch_city
import dispatch_peers as peers
import forehedge as fh
from forehedge.online import dispatch
from harness import data_folder, duration, hardware, measure, print_header, print_row, verdict

LIMITS = {
    "patience": peers.REQUEST_PATIENCE,
    "worker_patience": peers.WORKER_PATIENCE,
    "reach": peers.REACH,
}
TAXI_TERMS = {"patience": 6, "reach": 3, "speed": 1 / 3, "service": 2, "cost": 0.5}
CITY_TERMS = {"patience": 600, "reach": 4, "speed": 25, "service": 60, "cost": 0.3}


def events(kind):
    """The public day, ten of them in some arrangement, or a made-up one. In a list of one."""
    rng = np.random.default_rng(1)
    if kind == "made-up day":
        time, (x, y) = rng.integers(0, 86_400, 300_000), rng.normal(0, 3000, (2, 300_000)).round()
        log = pd.DataFrame({"time": time, "kind": rng.choice(["t", "w"], 300_000), "x": x, "y": y})
    else:
        log = pd.read_csv(data_folder() / "assignment/spatial_day.csv.gz")
    if kind.startswith("ten"):
        log, copy = pd.concat([log] * 10), np.repeat(np.arange(10), len(log))
        if kind == "ten days":
            log["time"] += 86_400 * copy
        elif kind == "ten cities":
            log["x"] += 20_000 * copy
        else:
            for column, spread in (("time", 30), ("x", 150), ("y", 150)):
                log[column] += rng.integers(-spread, spread, len(log))
    return [log.sort_values("time", kind="stable")]


def ours(rule, log):
    problem = dispatch.Problem(log, **LIMITS)

    def replay():
        # A problem remembers what a rule scored on it.
        problem._results.clear()
        (score,) = fh.simulate(problem, rule, 1, threads=1, hindsight=False).values()
        return score.measures["served"], score.measures["empty_distance"]

    return replay


def ours_from_frame(rule, log):
    return lambda: ours(rule, log)()


def ours_hindsight(log):
    def solve():
        report = fh.simulate(dispatch.Problem(log, **LIMITS), dispatch.Nearest(), 1, threads=1)
        return report.hindsight.mean, 0.0

    return solve


def peer(function, log):
    time, x, y = (log[column].to_numpy(float) for column in ("time", "x", "y"))
    day = peers.Day(time, (log["kind"] == "w").to_numpy(), x, y)
    if function is peers.numba_nearest:
        function(day)  # Compiles it.
    return partial(function, day)


def fastest(functions, kind, **options):
    found = [measure(partial(peer, each), partial(events, kind), **options) for each in functions]
    return min(found, key=lambda measurement: measurement.seconds)


def replay():
    print_header(
        [
            "Log",
            "Rule",
            "served",
            "distance",
            "time",
            "peer",
            "its time",
            "speed-up",
            "with reading the frame",
        ]
    )
    for kind in ("spatial_day", "made-up day"):
        for interval, target in ((None, 2), (10, 10), (60, 10)):
            rule, name, rivals = dispatch.Nearest(), "numba", [peers.numba_nearest]
            if interval:
                rule, name = dispatch.Batched(interval), "SciPy"
                rivals = [
                    partial(peers.scipy_batched, interval=interval, only_new=only)
                    for only in (False, True)
                ]
            mine = measure(partial(ours, rule), partial(events, kind))
            whole = measure(partial(ours_from_frame, rule), partial(events, kind), seconds=0.2)
            theirs = fastest(rivals, kind, seconds=0.3)
            np.testing.assert_allclose(
                mine.answers, theirs.answers, rtol=0.002 if interval else 1e-9
            )
            ((served, distance),) = mine.answers
            print_row(
                [
                    *(
                        kind,
                        f"Batched({interval})" if interval else "Nearest",
                        f"{served:,.0f}",
                        f"{distance:,.0f}",
                    ),
                    *(duration(mine.seconds), name, duration(theirs.seconds)),
                    *(verdict(theirs.seconds / mine.seconds, target), duration(whole.seconds)),
                ]
            )


def growth():
    print_header(
        [
            "Ten times the events, as",
            "Nearest",
            "over one day",
            "Batched(10)",
            "over one day",
            "peak MB",
        ]
    )
    rules = dispatch.Nearest(), dispatch.Batched(10)
    once = [measure(partial(ours, rule), partial(events, "spatial_day")).seconds for rule in rules]
    for kind in ("ten days", "ten cities", "ten times as dense"):
        found = [measure(partial(ours, rule), partial(events, kind), seconds=1.2) for rule in rules]
        cells = [
            (duration(m.seconds), f"{m.seconds / one:.1f}×")
            for m, one in zip(found, once, strict=True)
        ]
        print_row([kind, *cells[0], *cells[1], f"{max(m.peak_mb for m in found):.0f}"])


def read_log(path):
    return lambda: dispatch.Problem(path, 100, **CITY_TERMS).n_requests


def read_with_pandas(path):
    return lambda: len(pd.read_csv(path, parse_dates=["requested_at"]))


def read_with_polars(path):
    os.environ["POLARS_MAX_THREADS"] = "1"
    import polars as pl

    return lambda: len(pl.read_csv(path, try_parse_dates=True))


def reading():
    print_header(["A CSV log of a million trips", "time", "peak MB"])
    readers = {"`Problem`": read_log, "pandas": read_with_pandas, "polars": read_with_polars}
    with TemporaryDirectory() as folder:
        path = f"{folder}/trips.csv"
        dispatch_city.trips(100, 10_000, 1).head(10**6).to_csv(path, index=False)
        for name, read in readers.items():
            found = measure(read, partial(list, [path]))
            print_row([name, duration(found.seconds), f"{found.peak_mb:.0f}"])


def hindsight():
    print_header(["Log", "optimum", "time", "peak MB", "SciPy", "its peak MB", "speed-up"])
    mine = measure(ours_hindsight, partial(events, "spatial_day"))
    theirs = fastest([peers.scipy_hindsight], "spatial_day")
    assert mine.answers == theirs.answers
    cells = [cell for m in (mine, theirs) for cell in (duration(m.seconds), f"{m.peak_mb:.0f}")]
    print_row(
        [
            "spatial_day",
            f"{mine.answers[0][0]:,.0f}",
            *cells,
            verdict(theirs.seconds / mine.seconds, 2),
        ]
    )


def taxi_trips():
    trips = pd.read_csv(data_folder() / "assignment/nyc_taxi.csv.gz")
    for end in ("pickup", "dropoff"):
        trips = trips[
            trips[f"{end}_lon"].between(-74.02, -73.93) & trips[f"{end}_lat"].between(40.7, 40.82)
        ]
    places = {
        "x": trips.pickup_lon * 84.3,
        "y": trips.pickup_lat * 111.2,
        "to_x": trips.dropoff_lon * 84.3,
        "to_y": trips.dropoff_lat * 111.2,
    }
    return pd.DataFrame({"time": trips.minute, "value": trips.fare, **places})


def taxi_halves(trips, vehicles, rng):
    """A training half and a test half, with vehicles that start at training pickups."""
    is_training = rng.permutation(len(trips)) < len(trips) // 2
    fleet = trips[is_training].sample(vehicles, random_state=rng)[["x", "y"]].assign(time=0)
    halves = trips[is_training], trips[~is_training]
    return [dispatch.Problem(half, fleet.reset_index(drop=True), **TAXI_TERMS) for half in halves]


def gain_text(values, baseline):
    """In percent, with a 95% interval over the paired runs."""
    from scipy.stats import t

    gains = 100 * (np.array(values) / baseline - 1)
    reach = t.ppf(0.975, len(gains) - 1) * gains.std(ddof=1) / len(gains) ** 0.5
    return f"{gains.mean():.1f} ± {reach:.1f}%", gains


def taxis():
    trips, runs = taxi_trips(), []
    for split in range(10):
        rng = np.random.default_rng(split)
        past, today = taxi_halves(trips, 100, rng)
        values = dispatch.Lookahead.learn(past).values
        constant = dispatch.Values.constant(30, horizon=49.5)
        wrong = {
            "shuffled": rng.permutation(values.table.ravel()).reshape(values.table.shape),
            "negated": -values.table,
            "ten times too large": 10 * values.table,
        }
        rules = {
            "Nearest(1)": dispatch.Nearest(1),
            "Batched(1)": dispatch.Batched(1),
            "Lookahead": dispatch.Lookahead(values),
            "`anticipate=False`": dispatch.Lookahead(values, anticipate=False),
            "constant 30": dispatch.Lookahead(constant, 1),
            "constant 30, `anticipate=False`": dispatch.Lookahead(constant, 1, anticipate=False),
            **{name: dispatch.Lookahead(values.with_table(table)) for name, table in wrong.items()},
            "`hedge=False`": dispatch.Lookahead(values, hedge=False),
        }
        runs.append(fh.simulate(today, rules, 1))
    targets = {"Lookahead": 22, **dict.fromkeys(wrong, -2)}
    print_header(["100 vehicles, 10 splits", "revenue", "over Batched", "worst split"])
    for name in rules:
        earned = [run[name].mean for run in runs]
        text, gains = gain_text(earned, [run["Batched(1)"].mean for run in runs])
        judged = gains.mean() if name == "Lookahead" else gains.min()
        missed = f" (misses {targets[name]}%)" if judged < targets.get(name, -100) else ""
        print_row([name, f"{np.mean(earned):,.0f}", text + missed, f"{gains.min():.1f}%"])
    print_row(["Bound", f"{np.mean([run.hindsight.mean for run in runs]):,.0f}", "", ""])


def print_gains(label, runs):
    nearest, batched, ahead = np.array([[score.mean for score in run.values()] for run in runs]).T
    means = (
        nearest.mean(),
        batched.mean(),
        ahead.mean(),
        np.mean([run.hindsight.mean for run in runs]),
    )
    print_row([label, *(f"{mean:,.0f}" for mean in means), gain_text(ahead, batched)[0]])


def fleets():
    print_header(
        ["Vehicles, 5 splits", "Nearest(1)", "Batched(1)", "Lookahead", "Bound", "over Batched"]
    )
    trips = taxi_trips()
    for vehicles in (50, 150, 200):
        halves = [taxi_halves(trips, vehicles, np.random.default_rng(split)) for split in range(5)]
        simple = dispatch.Nearest(1), dispatch.Batched(1)
        print_gains(
            vehicles, [fh.simulate(b, [*simple, dispatch.Lookahead.learn(a)], 1) for a, b in halves]
        )


def airports():
    print_header(
        ["All trips, 5 splits", "Nearest", "Batched(1)", "Lookahead", "Bound", "over Batched"]
    )
    log = dispatch.Problem(data_folder() / "assignment/nyc_taxi.csv.gz", 100, **TAXI_TERMS)
    runs = []
    for past, today in (log.split(seed=10 + split) for split in range(5)):
        rules = [dispatch.Nearest(), dispatch.Batched(1), dispatch.Lookahead.learn(past)]
        runs.append(fh.simulate(today, rules, 1, seed=1))
    print_gains("100 vehicles", runs)


def city():
    print_header(
        ["Made-up city, 7 days", "Nearest", "Batched(30)", "Lookahead", "Bound", "over Batched"]
    )
    for trips_a_day, vehicles in ((300, 6), (4000, 70)):
        days = dispatch.Problem(
            dispatch_city.trips(14, trips_a_day, 2), vehicles, **CITY_TERMS
        ).days()
        rules = [dispatch.Nearest(), dispatch.Batched(30), dispatch.Lookahead.learn(days[:7], 30)]
        label = f"{trips_a_day:,} trips, {vehicles} vehicles"
        print_gains(label, [fh.simulate(day, rules, 2, seed=1) for day in days[7:]])


def live():
    print_header(["Live, on spatial_day", "time for each offer"])
    (log,) = events("spatial_day")
    kinds = {"t": dispatch.Request, "w": dispatch.Worker}
    stream = [
        kinds[kind](at, float(time), (float(x), float(y)))
        for at, time, kind, x, y in log.itertuples()
    ]
    for rule in (dispatch.Nearest(), dispatch.Batched(10)):
        session, started = rule.start(dispatch.Setting(**LIMITS)), time.perf_counter()
        for observation in stream:
            session.offer(observation)
        print_row([rule, duration((time.perf_counter() - started) / len(stream))])


def cluster():
    from distributed import Client, LocalCluster

    print_header(["Job", "here, one thread", "one Dask worker", "two", "speed-up"])
    past, today = dispatch.Problem(taxi_trips(), 100, **TAXI_TERMS).split(seed=1)
    job = partial(fh.simulate, today, [dispatch.Batched(1), dispatch.Lookahead.learn(past)], seed=1)

    def timed(**options):
        job(trials=4, **options)
        started = time.perf_counter()
        report = job(trials=64, **options)
        return time.perf_counter() - started, report.to_dict()

    runs = [timed(threads=1)]
    for workers in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=workers, **options) as local, Client(local) as client:
            runs.append(timed(executor=client.get_executor()))
    seconds, reports = zip(*runs, strict=True)
    assert reports[0] == reports[1] == reports[2]
    print_row(["64 days of taxis", *map(duration, seconds), verdict(seconds[1] / seconds[2], 1.7)])


if __name__ == "__main__":
    print(hardware())
    for part in (replay, growth, reading, hindsight, taxis, fleets, airports, city, live, cluster):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
