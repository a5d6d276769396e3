"""A list of instances that runs in one call gives what a call for each instance gives."""

import pickle

import numpy as np
import pytest

import forehedge as fh
from forehedge.online import budgets, caching, forest, rental, scheduling, secretary
from forehedge.protocol import Trials
from forehedge.simulation.instances import Instances


class Patient:
    def start(self, setting, seed=None):
        return self

    def offer(self, day):
        return day > 9


def jobs(rng):
    sizes = 1 + rng.random(rng.integers(5, 7))
    return sizes, sizes * rng.lognormal(0, 0.02, len(sizes))


CASES = {
    "rental": (
        lambda rng, noise: rental.Problem(
            n := rng.integers(9), rng.choice([5, 40]), n + rng.random(), noise=noise
        ),
        [rental.Trusting(), rental.Randomized(), Patient()],
    ),
    "makespan": (
        lambda rng, noise: scheduling.Problem((pair := jobs(rng))[0], 2, pair[1], noise=noise),
        [scheduling.Static(), scheduling.Hedged()],
    ),
    "completion": (
        lambda rng, noise: scheduling.Completion(*jobs(rng), noise=noise),
        [scheduling.RoundRobin(0.9)],
    ),
    "secretary": (
        lambda rng, noise: secretary.Problem(jobs(rng)[0], 2, noise=noise),
        [secretary.ThreePhase()],
    ),
    "forest": (
        lambda rng, noise: forest.Problem(rng.integers(5, size=(9, 2)), rng.random(9), noise=noise),
        [forest.Classical()],
    ),
    "budgets": (
        lambda rng, noise: budgets.Problem(rng.random((9, 2)), 2, noise=noise),
        [budgets.Balance()],
    ),
    "caching": (
        lambda rng, noise: caching.Problem(rng.integers(5, size=30), 3, "popu", noise=noise),
        [caching.Marker(), caching.BlindOracle()],
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("noise", [None, 0.3])
@pytest.mark.parametrize(("threads", "hindsight"), [(1, True), (3, False)])
def test_a_stack_equals_a_call_for_each_instance(name, noise, threads, hindsight):
    (make, policies), rng = CASES[name], np.random.default_rng(0)
    problems = [make(rng, noise) for _ in range(7)]
    stacked, apart = Instances(problems), Instances(problems)
    apart._stack = None
    assert stacked._stack is not None
    trials = Trials(4, range(3, 43), threads, hindsight)
    ours, theirs = stacked.run(policies, trials), apart.run(policies, trials)
    np.testing.assert_equal(vars(ours), vars(theirs))
    np.testing.assert_equal(
        vars(pickle.loads(pickle.dumps(stacked)).run(policies, trials)), vars(ours)
    )


def test_instances_with_and_without_a_prediction_still_run():
    report = fh.simulate([rental.Problem(3, 5, 9), rental.Problem(8, 5)], rental.BreakEven(), 2)
    assert (report["BreakEven"].mean, report.hindsight.mean) == (6, 4)
