"""Spoils one argument of each public call at a time: only forehedge's own errors may come out."""

import inspect
import math
import re
import signal
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from matplotlib import pyplot

import forehedge as fh
from public_calls import CASES, SMALL

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")

NUMBERS = st.sampled_from([0, -1, 1.5, math.nan, math.inf, -math.inf, 1e308, 2**31, 2**62, 10**400])
SCALARS = NUMBERS | st.sampled_from([None, True, "", "x", b"x", 1j, object()])
ARRAYS = arrays.arrays(
    st.sampled_from(["f8", "f4", "i8", "u1", "?", "c16", "U1", "M8[D]"]),
    arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3),
)
SPOILED = (
    SCALARS
    | ARRAYS
    | st.lists(SCALARS | st.lists(NUMBERS, max_size=2), max_size=3)
    | st.dictionaries(st.sampled_from([0, "a", None]), SCALARS, max_size=2)
)


class Impatience(KeyboardInterrupt):
    pass


@contextmanager
def interrupted_after(seconds):
    """A huge count may be a fair request. Then the call must heed Ctrl-C."""

    def interrupt(*_):
        raise Impatience

    earlier, started = signal.signal(signal.SIGALRM, interrupt), time.process_time()
    try:
        with suppress(Impatience):
            signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
            try:
                yield
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        # The signal may have come just as the timer was to be stopped.
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
    assert time.process_time() - started < 20, "it went on long after Ctrl-C"


@pytest.fixture
def memory_cap():
    import resource

    limits = resource.getrlimit(resource.RLIMIT_AS)
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (4 << 30), limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, limits)


# An interrupt that lands in a collector's callback is lost, as a real one would be. It is repeated.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.usefixtures("memory_cap")
@pytest.mark.parametrize("name", CASES)
def test_only_our_errors_come_out(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make = CASES[name].make
    if "path" not in make(SMALL).arguments:
        make(SMALL)()
    parameters = inspect.signature(make(SMALL).function).parameters.values()
    names = [each.name for each in parameters if each.kind != each.VAR_KEYWORD]

    @settings(max_examples=10 + 3 * len(names))
    @given(st.sampled_from(names), SPOILED)
    def spoil(argument, value):
        use = make(SMALL)
        with interrupted_after(1), suppress(fh.Error):
            use(**{argument: value})

    spoil()


MANUAL = " ".join(page.read_text() for page in (Path(__file__).parents[1] / "docs").glob("*.md"))
DOCUMENTED = set(re.findall(r"[.`]([a-z]\w+)[(`]", MANUAL))
# The library calls these itself, with its own objects. A process hands states to the user's code.
HOOKS = re.compile(
    r"(?<!Report)\.replay|\.run$|adp\..*\.(sample|split|learn|best|futures|rows)$|processes.*decide"
)


def documented_methods():
    """Each that takes arguments, once, with a way to make an object that has it."""
    found = {}
    for case in CASES.values():
        if "path" in case.make(SMALL).arguments:
            continue
        make = partial(lambda use: use.function(**use.arguments), case.make(SMALL))
        for name, method in inspect.getmembers(type(make()), inspect.isfunction):
            title = f"{method.__module__}.{method.__qualname__}"
            is_ours = (
                title.startswith("forehedge") and name in DOCUMENTED and not HOOKS.search(title)
            )
            if is_ours and len(inspect.signature(method).parameters) > 1:
                found.setdefault(title, (case, name))
    return found


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.usefixtures("memory_cap")
def test_only_our_errors_come_out_of_the_methods_of_results(subtests, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    methods = documented_methods()
    assert "forehedge.simulation.report.Report.plot" in methods
    for title, (case, name) in methods.items():
        use = case.make(SMALL)
        with subtests.test(title):
            spoil_method(getattr(use.function(**use.arguments), name))


def spoil_method(method):
    named = [
        each
        for each in inspect.signature(method).parameters.values()
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    ]
    required = {each.name: SPOILED for each in named if each.default is each.empty}

    @settings(max_examples=6 + 3 * len(named))
    @given(st.fixed_dictionaries(required), st.sampled_from(named), SPOILED)
    def spoil(arguments, parameter, value):
        with interrupted_after(1), suppress(fh.Error):
            method(**arguments | {parameter.name: value})
        pyplot.close("all")

    spoil()


@pytest.mark.parametrize("value", ["false", None, 2, np.array([True])])
def test_a_switch_is_not_guessed_from_other_values(value):
    with pytest.raises(fh.InputError, match="maximize must be True or False"):
        fh.assign([[1]], maximize=value)
