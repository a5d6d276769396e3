"""Running on a Dask cluster and on other executors."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import forehedge as fh
from forehedge.online import dispatch, matching, rental
from forehedge.protocol import Outcomes, Problem
from forehedge.simulation import parcels

TRIPS = Path(__file__).parents[2] / "examples/trips.csv.gz"
RULES = [matching.Greedy(), matching.Kesselheim()]


def spied(folder, fatal_trial=None):
    """A large problem that leaves a line for each time that it is unpickled or run.

    The class is local so that it travels whole: workers cannot import the tests.
    """

    class Spied(Problem):
        def __init__(self):
            self.inner = matching.Problem(np.random.default_rng(1).random((200, 100)))

        def __repr__(self):
            return "Spied"

        def __setstate__(self, state):
            vars(self).update(state)
            with (folder / "opened").open("a") as file:
                print(os.getpid(), file=file)

        def run(self, policies, trials):
            with (folder / "ran").open("a") as file:
                print(os.getpid(), file=file)
            if fatal_trial in trials.numbers and not (folder / "killed").exists():
                (folder / "killed").write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(0.004)
            return self.inner.run(policies, trials)

        def replay(self, policy, seed, trial):
            raise NotImplementedError

    return Spied()


def lines(path):
    return path.read_text().split()


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "silence_logs": 60,
    }
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_local_bits(client):
    days = dispatch.Problem(TRIPS, 5, patience=600, reach=4, speed=25).days()[:6]
    values = dispatch.Lookahead.learn(days[:2], replays=2).values
    trusts = {"trust": [0.5, 1]}

    def everything(**options):
        family = fh.Family(lambda rng: matching.Problem(rng.random((5, 4))))
        report = fh.simulate(family, RULES, 8, seed=1, **options)
        swept = fh.sweep(
            rental.Problem(range(60), 20, noise=0.3), rental.Trusting, trusts, 9, seed=1, **options
        )
        tuned = fh.tune(
            days,
            lambda trust: dispatch.Lookahead(values, trust=trust),
            trusts,
            trials=4,
            seed=1,
            **options,
        )
        return report.to_dict(), swept.to_records(), tuned.candidates, tuned.held_out

    assert everything(executor=client.get_executor()) == everything()


def test_a_large_instance_reaches_each_dask_worker_once(client, tmp_path):
    def received(dask_worker):
        return sum(entry["total"] for entry in dask_worker.transfer_incoming_log)

    problem, sizes, before = spied(tmp_path), [], sum(client.run(received).values())
    executor = client.get_executor()
    submit = executor.submit
    executor.submit = lambda *call: (
        sizes.append(sum(len(a) for a in call if isinstance(a, bytes))) or submit(*call)
    )
    fh.sweep(
        problem,
        lambda trust: matching.ThreePhase(trust=trust),
        {"trust": [0.1, 0.2]},
        16,
        executor=executor,
    )
    assert sorted(lines(tmp_path / "opened")) == sorted(set(lines(tmp_path / "ran")))
    assert len(set(lines(tmp_path / "ran"))) == 2
    assert (len(sizes), max(sizes) < 2000) == (32, True)
    # One worker has it from the scheduler, and the other from that worker.
    assert (
        round((sum(client.run(received).values()) - before) / problem.inner.matrix.values.nbytes)
        == 1
    )


def test_killing_a_worker_changes_no_bit(client, tmp_path):
    report = fh.simulate(spied(tmp_path, fatal_trial=12), RULES, 24, seed=1, executor=client)
    assert (tmp_path / "killed").exists()
    assert report.to_dict() == fh.simulate(spied(tmp_path), RULES, 24, seed=1).to_dict()


def test_a_run_survives_the_death_of_the_only_worker(client, tmp_path):
    client.cluster.scale(1)
    while len(client.nthreads()) != 1:
        time.sleep(0.05)
    report = fh.simulate(
        spied(tmp_path, fatal_trial=5), RULES, 16, seed=1, executor=client.get_executor()
    )
    assert (tmp_path / "killed").exists()
    assert report.to_dict() == fh.simulate(spied(tmp_path), RULES, 16, seed=1).to_dict()


def test_a_large_instance_reaches_each_process_once(tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        fh.simulate(spied(tmp_path), RULES, 64, executor=pool)
    assert sorted(lines(tmp_path / "opened")) == sorted(set(lines(tmp_path / "ran")))


class Elsewhere(Executor):
    """Runs each task at once, as if on a machine that cannot see our files."""

    def __init__(self):
        self.paths = []

    def submit(self, function, *arguments):
        self.paths += [each for each in arguments if isinstance(each, Path)]
        moved = [each.with_name("absent") if isinstance(each, Path) else each for each in arguments]
        future = Future()
        try:
            future.set_result(function(*pickle.loads(pickle.dumps(moved))))
        except Exception as error:
            future.set_exception(error)
        return future


def test_workers_that_cannot_see_our_files_get_the_instance_with_the_task(tmp_path, monkeypatch):
    monkeypatch.setattr(parcels, "_objects", type(parcels._objects)())
    executor, problem = Elsewhere(), spied(tmp_path)
    assert fh.simulate(problem, RULES, 9, seed=1, executor=executor) == fh.simulate(
        problem, RULES, 9, seed=1
    )
    assert not executor.paths[0].parent.exists()


def test_a_worker_s_error_and_an_unsendable_policy_are_reported():
    class Failing(Problem):
        def run(self, policies, trials) -> Outcomes:
            raise fh.InputError("from afar")

        replay = run

    with pytest.raises(fh.InputError, match="from afar"):
        fh.simulate(Failing(), RULES, 5, executor=Elsewhere())
    locked = matching.Prices()
    locked.lock = threading.Lock()
    with pytest.raises(fh.InputError, match="the policies cannot be sent"):
        fh.simulate(matching.Uniform(3, 3), locked, 5, executor=Elsewhere())
    with pytest.raises(fh.InputError, match="executor must be"):
        fh.simulate(matching.Uniform(3, 3), RULES, 5, executor=4)
