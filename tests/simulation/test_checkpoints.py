"""Stopping a long run, and going on from its checkpoint."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import forehedge as fh
from forehedge.online import matching, rental
from forehedge.protocol import Problem
from processes import start_python

RULES = [rental.BreakEven(), rental.RandomizedTrusting()]
RENTAL = rental.Problem(range(60), 20, noise=0.3)


class Interrupted(Problem):
    """Counts the trials that it runs, and acts as Ctrl-C once it has run `budget` of them."""

    def __init__(self, inner=RENTAL, budget=10**9):
        self.inner, self.budget, self.count = inner, budget, 0

    def run(self, policies, trials):
        if self.count >= self.budget:
            raise KeyboardInterrupt
        self.count += len(trials.numbers)
        return self.inner.run(policies, trials)

    replay = run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.npz"


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(1)])
def test_a_resumed_run_does_only_the_rest_and_gives_the_same_bits(path, keep, executor):
    with pytest.raises(KeyboardInterrupt):
        fh.simulate(
            Interrupted(budget=50_000),
            RULES,
            200_000,
            keep=keep,
            checkpoint=path,
            executor=executor,
        )
    problem = Interrupted()
    resumed = fh.simulate(problem, RULES, 200_000, keep=keep, checkpoint=path)
    assert problem.count < 151_000
    whole = fh.simulate(problem, RULES, 200_000, keep=keep, seed=resumed.seed)
    assert resumed.to_dict() == whole.to_dict()
    assert np.array_equal(resumed["BreakEven"].values, whole["BreakEven"].values)


def test_a_killed_process_leaves_a_checkpoint(path):
    child = start_python(
        "import forehedge as fh; from forehedge.online import matching\n"
        "from forehedge.simulation import checkpoints; checkpoints.SECONDS_BETWEEN_SAVES = 0\n"
        "fh.simulate(matching.Uniform(30, 30), matching.Greedy(), 10**12, seed=1, threads=1,"
        f"checkpoint={str(path)!r})"
    )
    with child:
        while not path.exists() and child.poll() is None:
            time.sleep(0.005)
        child.kill()
    with np.load(path) as saved:
        arguments = matching.Uniform(30, 30), matching.Greedy(), int(saved["tally0"][0]) + 2000
    assert fh.simulate(*arguments, checkpoint=path) == fh.simulate(*arguments, seed=1)


def test_a_finished_run_can_be_extended_and_old_files_open(path):
    # This file is from the first release, and must never be written again.
    shutil.copy(Path(__file__).parent / "checkpoint.npz", path)
    for trials in (1100, 100_000):
        assert fh.simulate(RENTAL, RULES, trials, checkpoint=path) == fh.simulate(
            RENTAL, RULES, trials, seed=1
        )


def test_sweeps_and_tuning_resume(path):
    trusts = {"trust": [0.1, 0.5, 0.9]}
    with pytest.raises(KeyboardInterrupt):
        fh.sweep(Interrupted(budget=15_000), rental.Trusting, trusts, checkpoint=path)
    problem = Interrupted()
    swept = fh.sweep(problem, rental.Trusting, trusts, checkpoint=path)
    assert problem.count < 16_000
    assert (
        swept.to_records()
        == fh.sweep(problem, rental.Trusting, trusts, seed=swept.seed).to_records()
    )

    path.unlink()
    past = [Interrupted(each) for each in RENTAL.sample(5, seed=1)]
    tuned = fh.tune(past, rental.Trusting, trusts, checkpoint=path)
    first = sum(each.count for each in past)
    again = fh.tune(past, rental.Trusting, trusts, checkpoint=path)
    assert (again.candidates, again.held_out) == (tuned.candidates, tuned.held_out)
    assert sum(each.count for each in past) < 1.05 * first


def market(change=0):
    weights = np.random.default_rng(1).random((20, 20))
    weights[0, weights[0].argmin()] += change
    return matching.Problem(weights)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 2}, "its seed is 1"),
        ({"trials": 50}, "it has 100 trials"),
        ({"policies": matching.Kesselheim()}, "it has policies"),
        ({"hindsight": False}, "it has hindsight True"),
        ({"problem": market(1e-9)}, "the data of its problem"),
        ({"problem": matching.Problem(market().matrix, capacities=2)}, "first trials had other"),
    ],
)
def test_the_checkpoint_of_another_run_is_refused_and_kept(path, changes, message):
    arguments = {"problem": market(), "policies": matching.Greedy(), "trials": 100, "seed": 1}
    fh.simulate(**arguments, checkpoint=path)
    saved = path.read_bytes()
    with pytest.raises(fh.InputError, match=f"another run.*{message}"):
        fh.simulate(**arguments | changes, checkpoint=path)
    assert path.read_bytes() == saved


def test_a_file_that_is_no_checkpoint_is_left_alone(path):
    path.write_text("my notes")
    with pytest.raises(fh.InputError, match="not a saved checkpoint"):
        fh.simulate(RENTAL, RULES, 10, checkpoint=path)
    assert path.read_text() == "my notes"
    with pytest.raises(fh.InputError, match="folder is missing"):
        fh.simulate(RENTAL, RULES, 10, checkpoint=path / "inside" / "run.npz")
