"""Every area from several threads, after fork and spawn, and under Ctrl-C."""

import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from processes import output_after_ctrl_c, start_python
from public_calls import CASES

SIZES = {
    "assign": 40_000,
    "assign_batch": 200,
    "Network.query": 200,
    "Network.predict_proba": 5000,
    "matching.Problem": 400,
    "caching.Problem": 2000,
    "dispatch.Problem": 300,
    "adp.blood": 100,
    "adp.Cuts": 1,
}


def answer(name):
    return CASES[name].make(SIZES[name])()


@pytest.fixture(scope="module")
def answers():
    """Also starts this process's thread pools, which a fork must not inherit."""
    return list(map(answer, SIZES))


def test_threads_get_the_same_answers(answers):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, [*SIZES] * 3)) == answers * 3


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["spawn"] + ["fork"] * (sys.platform == "linux"))
def test_child_processes_get_the_same_answers(method, answers):
    context = multiprocessing.get_context(method)
    code = "__import__('test_concurrency').answer({!r})"
    with context.Pool(1) as pool:
        # A test module cannot be imported by the name that pytest gives it.
        assert pool.map_async(eval, map(code.format, SIZES)).get(60) == answers


LONG_CALLS = {
    "assign_points": "fh.assignment.assign_points, numbers(10**5, 3), numbers(1, 10**5, 3)[0] ** 2",
    "k_best": "fh.assignment.k_best, numbers(300, 300), 200_000",
    "gibbs": "lambda: chain(50).query(method='gibbs', time_limit=99)",
    "dispatch": "partial(dispatch.Lookahead.learn, replays=10**4), taxis(10**5)",
    "hindsight": "fh.simulate, adp.examples.national_fleet(40, 900, 400), [adp.Myopic()], 99",
    "lookahead": "fh.simulate, adp.examples.spare_parts(), [adp.Lookahead()], 10**4",
    "solve": "adp.solve, adp.examples.inventory(periods=10**4)",
}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_ends_a_long_call(name):
    child = start_python(
        f"import sys; sys.path[:] = {sys.path!r}\n"
        "from public_calls import *\n"
        f"function, *arguments = [{LONG_CALLS[name]}]\n"
        "print(flush=True)\n"
        "try:\n"
        "    function(*arguments)\n"
        "except KeyboardInterrupt as interrupt:\n"
        "    print('stopped')"
    )
    # Each would take minutes, and the child is only given half of one.
    assert output_after_ctrl_c(child, 0.4) == "stopped\n"
