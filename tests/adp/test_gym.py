"""Models as Gymnasium environments."""

import numpy as np
import pytest

import forehedge as fh
from forehedge import adp

checker = pytest.importorskip("gymnasium.utils.env_checker")


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized space")
@pytest.mark.parametrize(
    "example", ["spare_parts", "storage", "hydro_thermal", "inventory", "nomadic_trucker"]
)
def test_an_episode_is_a_trial_of_the_simulation(example):
    model = getattr(adp.examples, example)()
    environment, policy = adp.environment(model), adp.train(model, 20, seed=0)
    checker.check_env(environment, skip_render_check=True)
    session, is_process = policy.start(model), isinstance(model, adp.Process)
    report = fh.simulate(model, {"adp": policy}, 2, seed=5, keep=True, hindsight=False)
    for seed, expected in zip((5, None), report["adp"].values, strict=True):
        (_, info), rewards, is_over = environment.reset(seed=seed), [], False
        while not is_over:
            answer = session.offer(info["state"])
            if is_process:
                action = environment.actions.index(answer)
            else:
                action = [answer[decision] for decision in environment.decisions]
            _, reward, has_ended, is_cut, info = environment.step(action)
            rewards.append(reward)
            is_over = has_ended or is_cut
        total = np.polyval(rewards[::-1], model.discount if is_process else 1)
        assert total == pytest.approx(expected if report.maximize else -expected)


def test_an_infeasible_action_becomes_the_nearest_plan():
    environment = adp.environment(adp.examples.air_conditioners())
    environment.reset(seed=0)
    _, reward, _, _, info = environment.step([260, 0, 100, 100])
    assert info["taken"].tolist() == [200, 0, 100, 100]
    assert reward == -25_000
