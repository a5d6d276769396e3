"""The conventions that `simulate` keeps for every problem."""

import json
import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from scipy import stats

import forehedge as fh
from forehedge._core import runtime
from forehedge.online import matching, rental
from processes import output_after_ctrl_c, start_python

FAMILY = matching.Scarce(12, 9, noise=0.2)
RULES = {"greedy": matching.Greedy(), "safe": matching.Kesselheim(), "three": matching.ThreePhase()}


def draw_problem(rng):
    return matching.Problem(rng.random((rng.integers(3, 9), 4)))


def scores(problem=FAMILY, trials=2500, **options):
    return dict(fh.simulate(problem, RULES, trials, seed=7, **options))


@pytest.mark.parametrize(
    ("problem", "trials"),
    [(FAMILY, 2500), (FAMILY.sample(7, seed=1), 2500), (fh.Family(draw_problem), 150)],
)
def test_results_do_not_depend_on_threads_or_executor(problem, trials):
    expected = scores(problem, trials, threads=1)
    assert scores(problem, trials, threads=3) == expected
    with ThreadPoolExecutor(2) as pool:
        assert scores(problem, trials, executor=pool) == expected


def test_results_do_not_depend_on_processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert scores(executor=pool) == scores()


def test_results_do_not_depend_on_simd_level(simd_level):
    at_this_level = scores()
    runtime.choose_simd_level("baseline")
    assert scores() == at_this_level


def test_seeded_results_are_the_same_in_every_release():
    assert [score.mean for score in scores(trials=10).values()] == [
        8.388276959178107,
        6.2294253921276335,
        9.279089952047075,
    ]


def test_a_policy_scores_the_same_whichever_others_run():
    assert fh.simulate(FAMILY, {"safe": RULES["safe"]}, 2500, seed=7)["safe"] == scores()["safe"]


def test_a_drawn_seed_repeats_the_run():
    first = fh.simulate(FAMILY, RULES, 20)
    assert dict(fh.simulate(FAMILY, RULES, 20, seed=first.seed)) == dict(first)
    assert fh.simulate(FAMILY, RULES, 20)["greedy"] != first["greedy"]


@pytest.mark.parametrize("trials", [2, 6, 3000])
def test_figures_follow_from_the_kept_values(trials):
    report = fh.simulate(FAMILY, RULES, trials, seed=1, keep=True)
    score, values, best = report["greedy"], report["greedy"].values, report.hindsight.values

    def interval(sample, centre):
        return pytest.approx(
            stats.t.interval(0.95, trials - 1, centre, stats.sem(sample)), rel=2e-4, abs=2e-4
        )

    ratio, gaps = values.mean() / best.mean(), values - report["safe"].values
    assert (score.mean, score.ratio, score.regret) == pytest.approx(
        (values.mean(), ratio, (best - values).mean())
    )
    assert (score.mean_ratio, score.worst) == pytest.approx(
        ((values / best).mean(), (values / best).min())
    )
    assert score.share_optimal == np.isclose(values, best, rtol=1e-9).mean()
    assert score.mean_interval == interval(values, values.mean())
    assert score.ratio_interval == interval((values - ratio * best) / best.mean(), ratio)
    assert report.difference("greedy", "safe").interval == interval(gaps, gaps.mean())
    assert report.replay("greedy", trials - 1).value == values[-1]


def test_ratio_intervals_cover_the_truth_as_often_as_claimed():
    truth = (190 + 40 * 39) / (190 + 40 * 20)
    problem = rental.Problem(range(1, 60), 20)
    reports = (
        fh.simulate(problem, rental.BreakEven(), 300, seed=seed, threads=1) for seed in range(1000)
    )
    intervals = [report["BreakEven"].ratio_interval for report in reports]
    assert 925 <= sum(low <= truth <= high for low, high in intervals) <= 970


def test_every_instance_of_a_list_counts_equally():
    report = fh.simulate([rental.Problem(days, 50) for days in (1, 2, 9)], rental.BreakEven(), 10)
    assert (report.trials, report["BreakEven"].mean) == (12, 4)


def test_without_hindsight_there_are_no_ratios():
    report = fh.simulate(FAMILY, RULES, 2500, seed=7, hindsight=False)
    assert (report.hindsight, report["three"].ratio) == (None, None)
    assert report["three"].mean == scores()["three"].mean
    assert "ratio " not in str(report).splitlines()[1]


class Delegating:
    def __init__(self, rule):
        self.rule = rule

    def start(self, setting, seed=None):
        return self.rule.start(setting, seed)


class Answering:
    def __init__(self, answer):
        self.offer = answer

    def start(self, setting, seed=None):
        return self


@pytest.mark.parametrize(
    ("problem", "rule"),
    [
        (FAMILY, matching.ThreePhase(observe=0.2, switch=0.6)),
        (matching.Problem([{"a": 1, "b": 1}] * 6), matching.Kesselheim()),
        (rental.Problem(range(30), 10), rental.BreakEven()),
    ],
)
def test_a_python_policy_runs_in_the_same_loop(problem, rule):
    report = fh.simulate(problem, {"rust": rule, "python": Delegating(rule)}, 60, seed=3, keep=True)
    assert list(report["python"].values) == list(report["rust"].values)
    assert report.replay("python", 5) == report.replay("rust", 5)


def test_a_python_policy_sees_one_row_on_the_calling_thread():
    seen = []
    watcher = Answering(
        lambda row: seen.append(
            (threading.current_thread(), row.shape, isinstance(row.base, np.ndarray))
        )
    )
    fh.simulate(FAMILY, watcher, 9, threads=2)
    assert set(seen) == {(threading.current_thread(), (9,), False)}


@pytest.mark.parametrize(
    ("problem", "answer", "message"),
    [
        (matching.Problem([[1], [1]]), 0, "no room left"),
        (matching.Problem([[1, 0]]), 1, "no such edge"),
        (matching.Problem([[1]]), "ann", "Answering answered 'ann': there is no resource"),
        (rental.Problem(3, 2), "buy", "True to buy"),
    ],
)
def test_the_problem_refuses_an_infeasible_action(problem, answer, message):
    with pytest.raises(fh.InputError, match=message):
        fh.simulate(problem, Answering(lambda _: answer), 1)


def test_a_policys_own_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        fh.simulate(FAMILY, Answering(lambda _: 1 / 0), 5)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((np.ones((2, 2)), RULES), {}, r"matching.Problem\(weights\)"),
        (([], RULES), {}, "empty"),
        ((FAMILY, []), {}, "policies"),
        ((FAMILY, [matching.Greedy]), {}, r"pass Greedy\(\)"),
        ((FAMILY, rental.BreakEven()), {}, "another problem"),
        ((FAMILY, RULES, 0), {}, "trials"),
        ((FAMILY, RULES), {"seed": -1}, "seed"),
        ((FAMILY, RULES), {"threads": 0}, "threads"),
        ((FAMILY, RULES, 10**9), {"keep": True}, "keep=True"),
        ((FAMILY, matching.Prices([1])), {}, "prices has 1 entries for 9"),
    ],
)
def test_bad_arguments_are_named(arguments, options, message):
    with pytest.raises(fh.InputError, match=message):
        fh.simulate(*arguments, **options)


def test_reports_pickle_even_if_a_policy_does_not():
    report = fh.simulate(FAMILY, RULES, 10)
    copy = pickle.loads(pickle.dumps(report))
    assert copy.replay("safe", 3) == report.replay("safe", 3)
    local = pickle.loads(pickle.dumps(fh.simulate(FAMILY, Answering(lambda _: None), 3)))
    assert local["Answering"].mean == 0
    with pytest.raises(fh.Error, match="pickled without"):
        local.replay("Answering")


def test_frames_json_html_and_plot():
    name = r"<b>$\oops$"
    report = fh.simulate(FAMILY, {name: matching.Greedy(), "three": matching.ThreePhase()}, 50)
    assert (
        report.to_frame()["ratio"].tolist()
        == report.to_frame("polars")["ratio"].to_list()
        == [s.ratio for s in report.values()]
    )
    assert json.loads(json.dumps(report.to_dict()))["policies"]["three"]["oracle"] is True
    assert "&lt;b&gt;$" in report._repr_html_()
    matplotlib.use("agg")
    axes = report.plot()
    axes.figure.canvas.draw()
    assert [bar.get_width() for bar in axes.patches] == [score.ratio for score in report.values()]
    assert [label.get_text() for label in axes.get_yticklabels()] == [name, "three (oracle)"]


def python(code):
    start = "import forehedge as fh, numpy as np, os\nfrom forehedge.online import *\n"
    return start_python(start + code)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_grow_with_trials_or_offers():
    code = """
def peak_after(count):
    fh.simulate(rental.Problem(range(60), 20), rental.BreakEven(), 300 * count)
    live = matching.Prices().start(matching.Setting(["ann"]))
    for number in range(count):
        live.add(number)
        live.release(live.offer({number: 1.0}))
        live.remove(number)
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(-peak_after(1000) + peak_after(60_000))
"""
    assert int(python(code).communicate()[0]) < 4000


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_run_that_would_take_days(threads):
    child = python(f"""
problem = matching.Problem(np.outer(np.arange(2500), np.arange(2500)))
try:
    print("ready", flush=True)
    fh.simulate(problem, [matching.Kesselheim()] * 100, threads={threads})
except KeyboardInterrupt:
    print("stopped")
""")
    assert output_after_ctrl_c(child, 0.3) == "stopped\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_threads_work_after_fork():
    code = """
family = matching.Uniform(5, 5)
run = lambda: fh.simulate(family, matching.Greedy(), 500, seed=1, threads=2)["Greedy"].mean
before = run()
if os.fork() == 0:
    print(run() == before)
else:
    os.wait()
"""
    assert python(code).communicate(timeout=60)[0] == "True\n"


def test_progress_shows_on_a_terminal_only(monkeypatch, capsys):
    monkeypatch.setattr("forehedge.progress.QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    scores()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    scores()
    assert "Simulating" in capsys.readouterr().err


class Noted(rental.Problem):
    def run(self, policies, trials):
        return replace(super().run(policies, trials), notes=[f"It costs {self.setting.price}."])


def test_the_notes_of_every_instance_reach_the_report_and_its_checkpoint(tmp_path):
    for trials in (4, 4, 8):
        report = fh.simulate(
            [Noted(9, 2), Noted(9, 3)], rental.BreakEven(), trials, checkpoint=tmp_path / "run"
        )
        assert report.to_dict()["notes"] == ["It costs 2.", "It costs 3."]


def test_a_policy_in_a_list_can_name_itself():
    class Renamed(rental.BreakEven):
        report_name = "plain"

    assert list(fh.simulate(rental.Problem(9, 2), [Renamed(), Renamed()], 1)) == [
        "plain",
        "plain 2",
    ]
