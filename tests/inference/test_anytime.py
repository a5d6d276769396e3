import json
import math
import pickle
import signal
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import forehedge as fh
from forehedge.cli import main
from forehedge.inference import Cycle, Network
from forehedge.reference import anytime as reference
from inference.networks import EXAMPLES, Case, cases, clique, grid, log, naive_bayes, with_zeros

SEEDS = st.integers(0, 2**32)
METHODS = ["auto", "cyclic", "leaky", "gibbs", "loopy"]


def largest_error(estimate, exact):
    return max(np.abs(estimate.array(name) - exact.array(name)).max() for name in exact)


def check_bounds(estimates, exact):
    """They hold, never widen, and contain those at a confidence."""
    for name in exact:
        ends = np.array([list(estimate.bounds(name).values()) for estimate in estimates])
        assert np.all(ends[..., 0] <= exact.array(name) + 1e-12)
        assert np.all(ends[..., 1] >= exact.array(name) - 1e-12)
        assert np.all(np.diff(ends[..., 0], axis=0) >= -1e-12)
        assert np.all(np.diff(ends[..., 1], axis=0) <= 1e-12)
        likely = np.array([list(estimate.bounds(name, 0.9).values()) for estimate in estimates])
        assert np.all((ends[..., 0] <= likely[..., 0]) & (likely[..., 1] <= ends[..., 1]))
    for estimate in estimates:
        low, high = estimate.log_evidence_bounds()
        assert low - 1e-9 <= exact.log_evidence <= high + 1e-9
        assert all(estimate.array(name).sum() == pytest.approx(1) for name in exact)


def steps(run, work):
    estimates = [run.step(work)]
    while not estimates[-1].exact:
        estimates.append(run.step(work))
    return estimates


@pytest.mark.parametrize("method", ["auto", "cyclic", "leaky"])
@given(cases(most=7) | cases(most=5, bayesian=False, extreme=True), SEEDS, st.data())
def test_runs_end_on_the_exact_answer_within_their_bounds(method, case, seed, data):
    targets = data.draw(st.sampled_from([None, [0], []]))
    options = {"seed": seed, "memory_limit": data.draw(st.sampled_from([None, 100]))}
    run = case.network().refine(targets, case.evidence, method, **options)
    total = case.weights([])[()]
    if total == 0:
        with pytest.raises(fh.InputError, match="impossible"):
            list(run)
        return
    estimates = steps(run, 400)
    assert estimates[-1].log_evidence == pytest.approx(log(total), rel=1e-11, abs=1e-11)
    for variable in estimates[-1]:
        assert estimates[-1].array(variable) == pytest.approx(case.marginal(variable), abs=1e-11)
    check_bounds(estimates, estimates[-1])


@st.composite
def plain_cases(draw):
    """Nothing in these is simplified before sampling, and no two tables have the same variables."""
    random = np.random.default_rng(draw(SEEDS))
    sizes = random.integers(2, 4, draw(st.integers(2, 4))).tolist()
    scopes = {tuple(sorted(random.permutation(len(sizes))[:2].tolist())) for _ in range(4)}
    scopes |= {(variable,) for variable in range(len(sizes))}
    factors = [(list(s), random.random([sizes[v] for v in s]) + 0.01) for s in sorted(scopes)]
    return Case(sizes, factors, False, {})


@given(plain_cases(), SEEDS)
@settings(max_examples=40)
def test_cyclic_sampling_matches_the_reference_at_each_step(case, seed):
    run = case.network().refine(0, method="cyclic", seed=seed)
    order = Cycle(math.prod(case.sizes), seed)
    for visited, totals in enumerate(
        reference.cyclic_sampling(case.sizes, case.exact_factors(), 0, order), 1
    ):
        estimate = run.step()
        assert (run.visited, estimate.exact) == (visited, visited == order.size)
        assert estimate.log_evidence == pytest.approx(log(sum(totals)))
        assert estimate.array(0) == pytest.approx([float(total / sum(totals)) for total in totals])


def mirror(case, operators):
    """Reference operators on the same graph. A table of the network is known by its variables."""
    tables = {frozenset(factor[0]): factor for factor in case.exact_factors()}
    tables[frozenset()] = ((), {(): 1})
    mirrors = []
    for operator in operators:
        sources = zip(operator.makers, operator.inputs, strict=True)
        inputs = [
            tables[frozenset(own)] if maker is None else mirrors[maker] for maker, own in sources
        ]
        mirrors.append(
            reference.LeakyOperator(
                case.sizes, inputs, tuple(operator.output), tuple(operator.sampled)
            )
        )
    return mirrors


@given(plain_cases(), SEEDS, st.sampled_from([None, 0]))
@settings(max_examples=40)
def test_the_leaky_join_matches_the_reference_at_each_step(case, seed, target):
    run = case.network().refine(target, method="leaky", seed=seed)
    while not run.operators:
        run.step()
    mirrors, before = mirror(case, run.operators), run.operators
    while not all(operator.complete for operator in before):
        run.step()
        after = run.operators
        for old, new, expected in zip(before, after, mirrors, strict=True):
            if (old.cycles, old.counts.sum()) != (new.cycles, new.counts.sum()):
                expected.visit(Cycle(expected.rows, new.seed)[expected.next_position()])
            assert new.counts.tolist() == list(expected.counts.values())
            assert new.sums * 2.0**new.exponent == pytest.approx(
                list(map(float, expected.sums.values()))
            )
            assert new.complete == expected.complete
        before = after
    assert run.best.exact


def test_samples_leak_through_operators_that_are_not_complete():
    run = grid(3, size=4).network().refine(0, method="leaky", seed=0)
    estimate = run.step()
    while math.isnan(estimate.log_evidence):
        estimate = run.step()
    *lower, last = run.operators
    assert last.counts.sum() > 0
    assert not any(lower[maker].complete for maker in last.makers if maker == len(lower) - 1)
    assert not estimate.exact


def test_the_student_network_by_every_method():
    student = fh.read_network(EXAMPLES / "student.bif")
    for method in METHODS:
        grade = student.query("grade", method=method, seed=0, work_limit=1e7).array("grade")
        assert grade == pytest.approx(
            [0.362, 0.2884, 0.3496], abs=0.01 if method == "gibbs" else 1e-9
        )


@given(cases(), SEEDS)
@settings(max_examples=60)
def test_gibbs_sampling_converges_without_zeros(case, seed):
    case = Case(case.sizes, [(scope, values + 0.2) for scope, values in case.factors], False, {})
    estimate = case.network().query(method="gibbs", work_limit=2e6, seed=seed)
    for variable in range(len(case.sizes)):
        assert estimate.array(variable) == pytest.approx(case.marginal(variable), abs=0.04)
    assert not estimate.exact


@given(st.integers(1, 12), SEEDS)
def test_loopy_propagation_is_right_on_a_tree(count, seed):
    random = np.random.default_rng(seed)
    sizes, factors = [2], []
    for _ in range(count):
        scope = [
            int(random.integers(len(sizes))),
            *range(len(sizes), len(sizes) + random.integers(3)),
        ]
        sizes += random.integers(2, 4, len(scope) - 1).tolist()
        shape = [sizes[variable] for variable in scope]
        factors.append((scope, random.random(shape) * (random.random(shape) > 0.1)))
    case = Case(sizes, factors, False, {})
    assume(total := case.weights([])[()])
    estimate = case.network().query(method="loopy")
    assert estimate.stopped_by == "settled"
    assert estimate.log_evidence == pytest.approx(log(total), abs=1e-6)
    assert estimate.array(0) == pytest.approx(case.marginal(0), abs=1e-6)


@pytest.mark.parametrize("method", ["cyclic", "leaky", "loopy", "gibbs"])
def test_no_method_underflows_on_many_features(method):
    network, evidence = naive_bayes([(0.9, 0.1)] * 400 + [(0.1, 0.9)] * 400)
    estimate = network.query("class", evidence, method, work_limit=1e7, seed=0)
    assert estimate["class"]["a"] == pytest.approx(0.5, abs=1e-9)


HARD = {"grid": grid(17), "zeros": with_zeros(grid(19, seed=1)), "clique": clique(26, 0.1)}


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("tolerance", [None, 1e-9])
def test_the_default_engine_on_its_way_to_the_exact_answer(name, tolerance):
    network = HARD[name].network()
    exact = network.query()
    estimates = list(network.refine(seed=0, memory_limit="1MB", tolerance=tolerance))
    assert largest_error(estimates[-1], exact) < 1e-9
    assert len(estimates) > 5
    check_bounds(estimates, exact)


@pytest.mark.parametrize("name", HARD)
def test_the_default_engine_knows_its_error(name):
    network = HARD[name].network()
    exact = network.query()
    # With so little memory, the exact answer is out of reach.
    runs = [network.query(work_limit=1e8, seed=seed, memory_limit=20_000) for seed in range(4)]
    assert not any(run.exact for run in runs)
    assert sum(largest_error(run, exact) <= run.error < 0.7 for run in runs) >= 3
    assert np.mean([abs(runs[0][v][0] - exact[v][0]) for v in exact]) < 0.03


def test_a_tolerance_stops_before_the_exact_answer():
    network = clique(26, 0.6).network()
    estimate = network.query(tolerance=0.01, seed=0)
    assert (estimate.stopped_by, estimate.exact) == ("tolerance", False)
    assert max(high - low for v in estimate for low, high in estimate.bounds(v).values()) <= 0.01
    check_bounds([estimate], network.query())


def test_a_target_error_stops_on_a_hopeless_model():
    estimate = grid(40, 0.3).network().query([0, 820], target_error=0.02, seed=0)
    assert estimate.stopped_by == "target_error"
    assert 0 < estimate.error <= 0.02
    assert estimate.bounds(0)[0] == (0, 1)


@pytest.mark.parametrize("method", ["cyclic", "leaky"])
def test_confidence_bounds_hold_however_often_they_are_looked_at(method):
    random = np.random.default_rng(0)
    network = Network.markov(
        {"a": 2, "b": 100}, {("a", "b"): (random.random((2, 100)) < 0.9) + 0.01}
    )
    truth, failures, gains = network.query("a"), 0, 0
    for seed in range(40):
        estimates = steps(network.refine("a", method=method, seed=seed), 1)
        ends = np.array([estimate.bounds("a", 0.8)[0] for estimate in estimates[:-1]])
        totals = np.array([estimate.log_evidence_bounds(0.8) for estimate in estimates[:-1]])
        failures += not np.all((ends[:, 0] <= truth["a"][0]) & (truth["a"][0] <= ends[:, 1]))
        failures += not np.all(
            (totals[:, 0] <= truth.log_evidence) & (truth.log_evidence <= totals[:, 1])
        )
        gains += any(it.bounds("a", 0.8) != it.bounds("a") for it in estimates)
    assert failures <= 8
    assert gains == 40


@pytest.mark.parametrize("shape", [(1, 256), (2, 128), (4, 64)])
def test_the_leaky_join_carries_its_bounds_through_incomplete_operators(shape):
    random, sizes = np.random.default_rng(1), {"a": 2, "b": 3, "c": shape[0], "d": shape[1]}
    factors = {
        ("a", "b"): random.random((2, 3)),
        ("b", "c"): random.random((3, shape[0])) + 1,
        ("c", "d"): (random.random(shape) < 0.8) + 0.01,
    }
    network = Network.markov(sizes, factors)
    truth, failures, gains = network.query("a"), 0, 0
    for seed in range(10):
        run, missed, gained = network.refine("a", method="leaky", seed=seed), False, False
        while not (estimate := run.step()).exact:
            (low, high), certain = estimate.log_evidence_bounds(0.8), estimate.log_evidence_bounds()
            least, most = estimate.bounds("a", 0.8)[0]
            missed |= not (low <= truth.log_evidence <= high and least <= truth["a"][0] <= most)
            if not gained and high - low < 0.5 * (certain[1] - certain[0]) < math.inf:
                gained = not any(operator.complete for operator in run.operators)
        failures, gains = failures + missed, gains + gained
    assert failures <= 2
    assert gains == 10


@pytest.mark.parametrize("method", METHODS)
def test_a_work_limit_gives_the_same_bits_on_any_threads(method):
    def answer(threads):
        estimate = (
            clique(30).network().query(method=method, work_limit=3e7, seed=5, threads=threads)
        )
        assert not estimate.exact
        return dict(estimate), estimate.error, estimate.work

    assert answer(1) == answer(2) == answer(3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("time_limit", [0, 0.05])
def test_a_time_limit_always_gives_an_answer(method, time_limit):
    estimate = clique(70, 2).network().query(method=method, time_limit=time_limit)
    assert estimate.stopped_by in ("time_limit", "settled")
    assert sum(estimate[3].values()) == pytest.approx(1)
    assert "Estimated posterior" in repr(estimate)


def test_a_run_can_be_paused_resumed_plotted_and_pickled():
    network = grid(16).network()
    run = network.refine(seed=1, memory_limit="1MB")
    first = run.run(work_limit=1e6)
    assert (first.stopped_by, first.exact) == ("work_limit", False)
    assert pickle.loads(pickle.dumps(first)).bounds(3, 0.9) == first.bounds(3, 0.9)
    assert run.run()[3] == pytest.approx(network.query()[3])
    assert first[3] != run.best[3]
    assert all(a.seconds < b.seconds for a, b in pairwise(run.history))
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    figure = run.plot(3, confidence=0.95)
    assert figure.axes[0].lines[0].get_ydata()[-1] == run.best[3][0]
    pyplot.close(figure)


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (3, {"method": "magic"}, "method must be .auto., "),
        (3, {"tolerance": -1}, "tolerance"),
        (3, {"work_limit": math.nan}, "work_limit"),
        (3, {"method": "gibbs", "tolerance": 0.1}, "no bounds"),
        (3, {"method": "exact", "work_limit": 1}, "no work_limit"),
        (60, {"method": "cyclic"}, "would take"),
        (130, {"method": "cyclic", "work_limit": 1}, "fewer than 2.128"),
        (31, {"method": "exact", "time_limit": 0.05}, "not ready|would take"),
    ],
)
def test_bad_settings_are_explained(size, options, message):
    with pytest.raises(fh.InputError, match=message):
        clique(size).network().query(**options)


@pytest.fixture
def hopeless(tmp_path):
    clique(50).network().save(tmp_path / "clique.uai")
    return ["infer", str(tmp_path / "clique.uai"), "--target", "0", "--json"]


def test_the_command_reports_what_it_knows(hopeless, tmp_path, capsys):
    plot = tmp_path / "run.svg"
    assert main([*hopeless, "--work-limit", "2e7", "--seed", "1", "--convergence", str(plot)]) == 0
    printed = json.loads(capsys.readouterr().out)
    expected = clique(50).network().query(0, work_limit=2e7, seed=1)
    assert printed["marginals"]["0"]["1"] == expected[0][1]
    assert (printed["exact"], printed["error"]) == (False, expected.error)
    assert "certain bounds" in plot.read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_the_command_shows_progress_and_prints_the_best_after_an_interrupt(
    hopeless, capsys, monkeypatch
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("forehedge.cli.infer_live.QUIET_SECONDS", 0)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 1.5)
    try:
        with pytest.raises(SystemExit, match="130"):
            sys.exit(main([*hopeless, "--time-limit", "inf"]))
    finally:
        signal.signal(signal.SIGALRM, previous)
    printed = capsys.readouterr()
    assert json.loads(printed.out)["stopped_by"] == "Ctrl-C"
    assert "estimated largest error" in printed.err


def test_a_shortened_table_counts_the_rows_that_it_leaves_out():
    assert "… and 13 more" in grid(3).network().query().display(5).text()
