import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from forehedge._core import runtime

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    levels = runtime.simd_levels()
    parser.addoption("--simd", choices=levels, default=levels[0], help="the level to test at")


def pytest_configure(config):
    runtime.choose_simd_level(config.getoption("simd"))


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets with known answers."""
    if not os.environ.get("FOREHEDGE_DATA"):
        pytest.skip("set FOREHEDGE_DATA to the folder of public data sets to run this test")
    return Path(os.environ["FOREHEDGE_DATA"])


@pytest.fixture(params=runtime.simd_levels())
def simd_level(request):
    """Runs a test once at each SIMD level of this machine."""
    runtime.choose_simd_level(request.param)
    yield request.param
    runtime.choose_simd_level(request.config.getoption("simd"))


@pytest.fixture(scope="session")
def gmission(data):
    """Weights of tasks by workers, where they are near enough and overlap in time."""
    log = pd.read_csv(data / "assignment/gmission.csv.gz").query("order == 0")
    task = {name: column.to_numpy()[:, None] for name, column in log.query("kind == 't'").items()}
    worker = {name: column.to_numpy() for name, column in log.query("kind == 'w'").items()}
    near = np.hypot(task["x"] - worker["x"], task["y"] - worker["y"]) <= worker["radius"]
    overlap = (task["time"] < worker["time"] + worker["duration"]) & (
        worker["time"] < task["time"] + task["duration"]
    )
    return near * overlap * task["value"] * worker["value"]
