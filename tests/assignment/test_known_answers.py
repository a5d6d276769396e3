"""Published optima, and inputs on which solvers commonly fail."""

import gzip
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
from scipy import sparse
from scipy.spatial.distance import cdist

import forehedge as fh
from assignment.certificates import assert_certified
from forehedge.assignment import (
    InfeasibleError,
    assign_points,
    k_best,
    linear_sum_assignment,
    transport,
)
from processes import output_after_ctrl_c, start_python

ORLIB = {
    "100": 305,
    "200": 475,
    "300": 626,
    "400": 804,
    "500": 991,
    "600": 1176,
    "700": 1362,
    "800": 1552,
    "p800": 2239,
    "p1500": 5839,
    "p3000": 18696,
    "p5000": 48533,
}


@pytest.mark.parametrize("name", ORLIB)
def test_or_library(data, name):
    size, *numbers = map(
        int, gzip.decompress((data / f"assignment/orlib/assign{name}.txt.gz").read_bytes()).split()
    )
    if "p" in name:
        rows, cols, values = np.reshape(numbers, (-1, 3)).T
        costs = sparse.csr_array((values, (rows - 1, cols - 1)), (size, size))
    else:
        costs = np.reshape(numbers, (size, size))
    found = fh.assign(costs)
    assert found.total == ORLIB[name]
    assert_certified(costs, found)


@pytest.mark.parametrize(
    ("n", "day", "taxi"), [(1000, 893356.462214, 1355.682901), (2000, 1670503.677901, 3648.227800)]
)
def test_real_positions(data, n, day, taxi):
    log = pd.read_csv(data / "assignment/spatial_day.csv.gz")
    trips = pd.read_csv(data / "assignment/nyc_taxi.csv.gz").to_numpy()[:, 1:5] * [
        84.3,
        111.2,
        84.3,
        111.2,
    ]
    for xs, ys, optimum in [
        (log[log.kind == "t"][["x", "y"]][:n], log[log.kind == "w"][["x", "y"]][:n], day),
        (trips[n : 2 * n, :2], trips[:n, 2:], taxi),
    ]:
        assert fh.assign(cdist(xs, ys)).total == pytest.approx(optimum, abs=1e-6)
        assert assign_points(xs, ys).total == pytest.approx(optimum, abs=1e-6)


def test_reviewers(data):
    affinity = np.loadtxt(data / "assignment/midl_affinity.csv.gz", delimiter=",")
    assert fh.assign(affinity, maximize=True).total == pytest.approx(73.416343, abs=1e-6)
    assert transport(affinity, 3, 4, limit=1, maximize=True).total == pytest.approx(
        201.884880, abs=1e-6
    )


def test_crowdsourcing(gmission):
    assert fh.assign(sparse.csr_array(gmission), maximize=True, unmatched=0).total == pytest.approx(
        1878.4316
    )


@pytest.mark.parametrize(
    ("costs", "options", "total"),
    [
        ([[0, 9e6], [8e6, 9e6]], {}, 9e6),
        (np.array([[2**24, 2**24 + 1], [2**24 + 1, 2**24]], float), {}, 2**25),
        ([[2**53 + 1, 2**53], [2**53, 2**53 + 1]], {}, 2**54),
        ([[2**63 - 1, 2**63 - 2], [2**63 - 2, 2**63 - 1]], {"maximize": True}, 2**64 - 2),
        ([[0.9, 0.1], [0.1, 0.9]], {}, 0.2),
        (sparse.csr_array(([0, 5, 0], ([0, 0, 1], [0, 1, 1]))), {}, 0),
        (sparse.csr_array([[1, 0], [1, 0]]), {"unmatched": 10}, 11),
        ([[1, 2]], {"col_prices": [-5, 0]}, 1),
        ([[1, 2]], {"unmatched": 0.5}, 0.5),
        (np.float32([[1]]), {"unmatched": 0.1}, 0.1),
        ([[1, 9], [1, 9]], {"unmatched": [np.inf, 2]}, 3),
        (np.zeros((0, 0)), {}, 0),
        (np.zeros((0, 3)), {}, 0),
        (np.eye(2, dtype=bool), {"maximize": True}, 2),
        (np.arange(24.0).reshape(4, 6)[::-2, ::2] ** 2, {}, 18**2 + 8**2),
        (np.broadcast_to(np.uint8([3, 200]), (2, 2)), {}, 203),
        (np.array([[1, 2], [2, 9]], ">f4"), {}, 4),
    ],
)
def test_awkward_inputs(costs, options, total):
    assert fh.assign(costs, **options).total == total


@pytest.mark.parametrize("width", [2, 700])
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_an_entry_that_is_no_cost_is_named(form, width, value):
    costs = np.ones((width, width))
    costs[1, 0] = value
    with pytest.raises(fh.InputError, match="row 1, column 0"):
        fh.assign(form(costs))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fh.assign([[1, np.inf], [2, np.inf]]), "rows 0, 1 can only use column 0"),
        (
            lambda: fh.assign([[1, 2], [np.inf, np.inf], [np.inf, np.inf]]),
            "columns 0, 1 can only use row 0",
        ),
        (lambda: fh.assign(sparse.csr_array((3, 10**9))), "limit of 2"),
        (lambda: fh.assign([[1]], unmatched=np.nan), "unmatched"),
        (lambda: fh.assign([[1]], unmatched=1, partial=True), "not both"),
        (lambda: fh.assign([[1]], col_prices=[np.nan]), "col_prices"),
        (lambda: fh.assign([[2**60]], unmatched=0.5), "rounded"),
        (lambda: assign_points([[1, 2]], [[1]]), "coordinates"),
        (lambda: assign_points([[1], [np.nan]], [[1]]), "xs, point 1"),
        (lambda: assign_points([1], [1], "cosine"), "metric"),
        (lambda: transport([[1]], [-1], [1]), r"supply\[0\] is -1"),
        (lambda: transport([[1]], 5, 5, limit=2), "3 of the demand cannot be met"),
        (lambda: transport([[1]], 5, 5, limit=[[1, 2]]), "shape"),
        (lambda: k_best(np.ones((99, 99)), 10**9), "too many"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(fh.InputError, match=message):
        call()


@pytest.mark.parametrize(
    "costs",
    [
        [[4, 1, 3], [2, 0, 5]],
        np.float16([[4, 1], [2, 0], [0, 7]]),
        np.uint64([[2**63, 1], [2, 2**63]]),
        pd.DataFrame([[1.0, 2], [2, 9]]),
        np.zeros((0, 2)),
        [[]],
        [],
        [1, 2],
        3,
        np.ones((2, 2, 2)),
        [[1, 2], [3]],
        [["a"]],
        np.array([["1"]]),
        [[1j]],
        np.array([[1j]]),
        np.array([[1]], object),
        [[None]],
        [[np.nan]],
        [[1, -np.inf]],
        [[1, np.inf], [2, np.inf]],
    ],
    ids=repr,
)
@pytest.mark.parametrize("maximize", [False, 1])
def test_the_drop_in_behaves_as_scipy_does(costs, maximize):
    try:
        expected = scipy.optimize.linear_sum_assignment(costs, maximize)
    except (ValueError, TypeError) as error:
        with pytest.raises(type(error)):
            linear_sum_assignment(cost_matrix=costs, maximize=maximize)
        return
    found = linear_sum_assignment(costs, maximize)
    assert type(found) is tuple
    assert [(part.dtype, part.tolist()) for part in found] == [
        (part.dtype, part.tolist()) for part in expected
    ]


def test_labels_in_labels_out():
    costs = pd.DataFrame([[1, 5], [2, 9], [7, 7]], index=["a", "b", "<c>"], columns=["ann", "bo"])
    found = pickle.loads(pickle.dumps(fh.assign(costs, unmatched={"a": 9, "b": 9, "<c>": 1})))
    assert found.pairs == [("a", "bo"), ("b", "ann")]
    assert found.to_frame().to_dict("list") == {
        "row": ["a", "b"],
        "col": ["bo", "ann"],
        "cost": [5, 2],
    }
    assert "&lt;c&gt;" in found._repr_html_()
    plan = transport(costs, 2, {"bo": 1, "ann": 3})
    assert plan.to_frame()["amount"].sum() == 4
    with pytest.raises(InfeasibleError, match="rows 'a', 'b' can only use column 'ann'") as caught:
        fh.assign({"a": {"ann": 1}, "b": {"ann": 2}, "c": {"bo": 1, "cy": 1}})
    assert pickle.loads(pickle.dumps(caught.value)).rows == [0, 1]


def python(code):
    start = "import forehedge as fh, numpy as np\nrng = np.random.default_rng(0)\n"
    return start_python(start + code)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("make", "solve", "most_mb"),
    [
        ("rng.random((2000, 2000), np.float32)", "fh.assign(given)", 4),
        ("rng.random((2000, 2000)).T", "fh.assign(given)", 8),
        ("rng.random((3000, 1500))", "fh.assign(given)", 9),
        (
            "rng.random((2, 250_000, 2)); given[1] = given[0][::-1] + 1e-4",
            "fh.assignment.assign_points(*given)",
            250,
        ),
    ],
)
def test_memory_stays_far_below_the_matrix(make, solve, most_mb):
    code = f"""
given = {make}
fh.assign(np.eye(2))
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
before = peak()
{solve}
print((peak() - before) / 1024)
"""
    assert float(python(code).communicate()[0]) < most_mb


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_long_solve():
    child = python("""
solve, points = fh.assignment.assign_points, rng.random((2, 100_000, 60))
try:
    print("ready", flush=True)
    solve(*points)
except KeyboardInterrupt:
    print("stopped")
""")
    assert output_after_ctrl_c(child, 0.5) == "stopped\n"


def test_transport_loses_no_unit_among_large_amounts():
    with pytest.raises(InfeasibleError):
        transport([[1, np.inf], [3, np.inf]], [2 * 10**15, 1], [2 * 10**15, 1])
    plan = transport([[1, 1000], [3, 1000]], [2 * 10**15, 1], [2 * 10**15, 1])
    assert plan.flow[:, 1].sum() == 1


def test_transport_takes_an_endless_source_and_limits_on_some_pairs():
    costs = {"mill": {"x": 5, "y": 1}, "mine": {"x": 9, "y": 7}}
    plan = transport(costs, [np.inf, np.inf], [3, 6], limit={"mill": {"y": 4}})
    assert plan.flow.toarray().tolist() == [[3, 4], [0, 2]]
    assert plan.row_prices.tolist() == [0, 0]


def test_coordinates_are_paired_by_name():
    places = pd.DataFrame({"lat": [0, 50], "lon": [100, 7]})
    assert assign_points(places, places[["lon", "lat"]].rename(columns=str.title)).total == 0
    with pytest.raises(fh.InputError, match="same names"):
        assign_points(places, places.set_axis(["lon", "height"], axis=1))


def test_a_batch_keeps_labels():
    frame = pd.DataFrame([[1, 2], [1, 5]], ["a", "b"], ["x", "y"])
    assert fh.assignment.assign_batch([[[1]], frame])[1].pairs == [("a", "y"), ("b", "x")]
