"""The default engine on models that it cannot finish."""

import math
import subprocess
import sys
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import forehedge as fh
from forehedge.inference import Network
from inference.networks import grid, with_zeros

MEASURE = """
import sys
from pathlib import Path

import forehedge as fh


def kilobytes(name):
    return int(Path("/proc/self/status").read_text().split(name + ":")[1].split()[0])


network = fh.read_network(sys.argv[1])
Path("/proc/self/clear_refs").write_text("5")
before = kilobytes("VmRSS")
for estimate in network.refine(work_limit=5e8, memory_limit=sys.argv[2], seed=0, threads=2):
    pass
print(1024 * (kilobytes("VmHWM") - before), estimate.error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: grid(100, 0.5), 50_000_000),
        (lambda: with_zeros(grid(100, 0.5)), 50_000_000),
        (lambda: with_zeros(grid(35, 0.5)), 32_000_000),
        (lambda: grid(16, 0.5, size=30), 32_000_000),
        (lambda: grid(20, 0.5, size=3), 10_000_000),
    ],
    ids=["large", "large with zeros", "in regions", "many states", "a small limit"],
)
def test_the_whole_run_stays_within_the_memory_limit(make, limit, tmp_path):
    make().network().save(tmp_path / "model.uai")
    command = [sys.executable, "-c", MEASURE, tmp_path / "model.uai", str(limit)]
    growth, error = map(float, subprocess.check_output(command).split())
    assert growth <= limit
    assert error < 0.5


def test_a_plan_that_does_not_fit_is_refused_with_a_limit_that_would_do():
    chain = Network.markov(
        dict.fromkeys(range(8000), 2), [([v, v + 1], [[2, 1], [1, 3]]) for v in range(7999)]
    )
    with pytest.raises(fh.LimitError, match=r"at least \d+ MB") as refusal:
        chain.query(0, tolerance=0.01, memory_limit="1MB")
    enough = refusal.value.args[0].split("at least ")[1].split()[0]
    exact = chain.query(0, tolerance=0.01, memory_limit=f"{enough}MB")
    assert exact.exact
    estimate = chain.query(0, work_limit=5e7, memory_limit="1MB", seed=0)
    assert estimate[0] == pytest.approx(exact[0], abs=0.02)


@given(st.integers(0, 2**32), st.sampled_from([0.3, 1, 30]), st.booleans())
@settings(max_examples=20, deadline=None)
def test_stopped_runs_cap_the_evidence_and_are_near_the_marginals(seed, strength, has_zeros):
    case = grid(9, strength, seed, size=3)
    network = (with_zeros(case) if has_zeros else case).network()
    exact = network.query()
    estimate = network.query(work_limit=2e7, memory_limit=200, seed=seed)
    assert not estimate.exact
    assert exact.log_evidence <= estimate.log_evidence_bounds()[1] < math.inf
    if strength <= 1:
        assert max(np.abs(estimate.array(v) - exact.array(v)).max() for v in exact) < 0.05
        assert estimate.log_evidence == pytest.approx(exact.log_evidence, abs=0.2)


def test_two_distant_modes_get_their_true_weights():
    """In a magnet whose spins all attract, the mass of a state depends on its sum alone."""
    count, pull, field = 60, 0.05, 0.01
    signs = np.array([1, -1])
    factors = [
        (pair, np.exp(pull * np.outer(signs, signs))) for pair in combinations(range(count), 2)
    ]
    factors += [([v], np.exp(field * signs)) for v in range(count)]
    ups = np.arange(count + 1)
    sums = 2 * ups - count
    masses = [math.comb(count, up) for up in ups] * np.exp(pull * sums**2 / 2 + field * sums)
    truth = masses @ ups / count / masses.sum()
    network = Network.markov(dict.fromkeys(range(count), 2), factors)
    auto, gibbs, loopy = (
        network.query(0, method=method, work_limit=1e8, seed=0)
        for method in ("auto", "gibbs", "loopy")
    )
    assert abs(auto[0][0] - truth) < min(0.02, auto.error)
    assert min(abs(gibbs[0][0] - truth), abs(loopy[0][0] - truth)) > 0.1


@cache
def first_answer():
    return with_zeros(grid(14, size=3)).network().query(work_limit=2e7, seed=2, threads=1)


def test_samples_depend_on_neither_the_threads_nor_the_simd_level(simd_level):
    first = first_answer()
    again = with_zeros(grid(14, size=3)).network().query(work_limit=2e7, seed=2, threads=3)
    assert not again.exact
    assert all(again.array(v) == pytest.approx(first.array(v), abs=1e-12) for v in first)
    assert again.log_evidence_bounds() == pytest.approx(first.log_evidence_bounds(), abs=1e-12)


def test_a_work_limit_gives_the_same_answer_whatever_was_asked_before():
    network = grid(6).network()

    def answers():
        estimates = (network.query(work_limit=it, seed=0) for it in np.geomspace(3e4, 3e7, 20))
        return [(estimate.exact, estimate.work, estimate[0]) for estimate in estimates]

    first = answers()
    assert {exact for exact, *_ in first} == {False, True}
    assert answers() == first


def test_it_beats_gibbs_sampling_where_that_mixes():
    network = grid(12, 0.5).network()
    exact = network.query()

    def error(method):
        estimate = network.query(method=method, work_limit=1e8, memory_limit=200, seed=0)
        assert not estimate.exact
        return np.mean([abs(estimate[v][0] - exact[v][0]) for v in exact])

    assert error("auto") < 0.75 * error("gibbs")
