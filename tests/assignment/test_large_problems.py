"""Lists, the auction and its repair, checked by certificate on problems that need them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment, linprog
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

import forehedge as fh
from assignment.certificates import assert_certified
from forehedge.assignment import InfeasibleError, assign_batch, assign_points, k_best, transport

FAMILIES = {
    "uniform": lambda rng, n, m: rng.random((n, m)) - 0.3,
    "single precision": lambda rng, n, m: rng.random((n, m), np.float32),
    "few values": lambda rng, n, m: rng.integers(0, 3, (n, m), np.int32),
    "all equal": lambda rng, n, m: np.full((n, m), 0.1),
    "euclidean": lambda rng, n, m: cdist(rng.random((n, 2)), rng.random((m, 2)) + 0.3),
    "repeated points": lambda rng, n, m: cdist(
        rng.integers(0, 6, (n, 2)), rng.integers(0, 4, (m, 2))
    ),
    "whole low rank": lambda rng, n, m: rng.integers(0, 50, (n, 2)) @ rng.integers(0, 50, (2, m)),
    "product": lambda rng, n, m: np.outer(rng.integers(1, n, n), rng.integers(1, m, m)),
    "noisy product": lambda rng, n, m: (
        np.outer(rng.random(n), rng.random(m)) + 1e-4 * rng.random((n, m))
    ),
    "by column": lambda rng, n, m: rng.random(m) + np.zeros((n, 1)),
    "widely spread": lambda rng, n, m: 10 ** rng.uniform(-12, 12, (n, m)),
    "stand-in": lambda rng, n, m: np.where(rng.random((n, m)) < 0.7, 1e18, rng.random((n, m))),
    "forbidden": lambda rng, n, m: np.where(
        rng.random((n, m)) < 0.6, np.inf, np.outer(rng.random(n), rng.random(m))
    ),
}
SEEDS = st.integers(0, 2**32)


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=5)
@given(SEEDS)
def test_dense(simd_level, family, seed):
    rng = np.random.default_rng([seed, len(simd_level)])
    n, m = [
        (645, 645),
        (215, 215),
        (90, 660),
        (660, 90),
        (620, 650),
        (655, 630),
        (40, 101),
        (410, 1700),
    ][rng.integers(8)]
    costs = np.asarray(FAMILIES[family](rng, n, m), order=rng.choice(["C", "F"]))
    check_in_several_ways(costs, costs[np.isfinite(costs)], rng)


def tracked(rng, n, m):
    places = rng.random((max(n, m), 2))
    return cdist(places[:n] + rng.normal(0, 0.01, (n, 2)), rng.permutation(places[:m]))


def gated(costs, stand_in):
    return np.where(
        (costs > np.quantile(costs, 0.6)) & ~np.eye(*costs.shape, dtype=bool), stand_in, costs
    )


STRUCTURED = {
    **{name: FAMILIES[name] for name in ("euclidean", "repeated points", "whole low rank")},
    "tracked": tracked,
    "city blocks": lambda rng, n, m: cdist(rng.random((n, 2)), rng.random((m, 2)) / 2, "cityblock"),
    "heavy tails": lambda rng, n, m: -np.exp(rng.normal(size=(n, 3)) @ rng.normal(size=(3, m))),
    "far from zero": lambda rng, n, m: 1e9 * rng.random((n, 1)) + FAMILIES["euclidean"](rng, n, m),
    "tiny": lambda rng, n, m: 1e-300 * FAMILIES["euclidean"](rng, n, m),
    "huge": lambda rng, n, m: 1e240 * FAMILIES["euclidean"](rng, n, m),
    "gated": lambda rng, n, m: gated(FAMILIES["euclidean"](rng, n, m), np.inf),
    "gated by a stand-in": lambda rng, n, m: gated(FAMILIES["euclidean"](rng, n, m), 1e18),
}


@pytest.mark.parametrize("family", STRUCTURED)
@settings(max_examples=8)
@given(SEEDS)
def test_costs_whose_prices_are_guessed_from_bytes(simd_level, family, seed):
    rng = np.random.default_rng([seed, len(simd_level)])
    n = rng.integers(80, 300)
    m = n + rng.choice([0, 0, 25, -15])
    costs = np.asarray(STRUCTURED[family](rng, n, m), order=rng.choice(["C", "F"]))
    best = fh.assign(costs)
    assert_certified(costs, best)
    assert best.total == pytest.approx(costs[linear_sum_assignment(costs)].sum(), rel=1e-12, abs=0)


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=15)
@given(SEEDS)
def test_sparse(simd_level, family, seed):
    rng = np.random.default_rng([seed, len(simd_level)])
    n = rng.integers(8, 120)
    m = max(2, n + rng.choice([0, 0, 1, -1, 9, -5]))
    dense = FAMILIES[family](rng, n, m)
    places = np.nonzero((rng.random((n, m)) < rng.choice([3 / n, 8 / n, 1])) & np.isfinite(dense))
    costs = sparse.csr_array((dense[places], places), (n, m))
    pattern = sparse.csr_array((np.ones(costs.nnz), places), (n, m))
    most = np.count_nonzero(maximum_bipartite_matching(pattern) >= 0)
    if most == min(n, m):
        check_in_several_ways(costs, costs.data, rng)
        return
    with pytest.raises(InfeasibleError):
        fh.assign(costs)
    assert len(fh.assign(costs, partial=True).rows) == most


def check_in_several_ways(costs, values, rng):
    unmatched = (
        np.quantile(values, rng.choice([0.01, 0.3]), method="lower") if rng.random() < 0.4 else None
    )
    cold = fh.assign(costs, unmatched=unmatched)
    assert_certified(costs, cold, unmatched=unmatched)
    good = cold.col_prices.astype(float)
    guess = [
        good * rng.normal(1, 0.02, len(good)),
        rng.permutation(good),
        -good,
        rng.normal(0, 1e17, len(good)),
    ][rng.integers(4)]
    warm = fh.assign(-costs, True, None if unmatched is None else -unmatched, col_prices=-guess)
    assert_certified(-costs, warm, True, None if unmatched is None else -unmatched)
    # Far tighter than the certificate where a huge cost goes unused.
    assert -warm.total == pytest.approx(cold.total, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("size", [60, 300, 700])
@pytest.mark.parametrize("stand_in", [1e18, np.finfo(float).max, np.iinfo(np.int64).max])
def test_an_unused_stand_in_for_infinity_costs_no_precision(size, stand_in):
    rng = np.random.default_rng(size)
    small = np.rint(1000 * cdist(rng.random((size, 2)), rng.random((size, 2)))).astype(
        type(stand_in)
    )
    allowed = np.eye(size, dtype=bool) | (
        rng.random((size, size)) < rng.choice([0, 0.1], (size, 1))
    )
    honest = np.where(allowed, small, np.inf)
    assert (
        fh.assign(np.where(allowed, small, stand_in)).total
        == honest[linear_sum_assignment(honest)].sum()
    )


def test_infeasibility_shows_through_an_auction():
    rng = np.random.default_rng(0)
    costs = FAMILIES["euclidean"](rng, 700, 700)
    costs[-4:, 3:] = np.inf
    with pytest.raises(
        InfeasibleError, match="rows 696, 697, 698, 699 can only use columns 0, 1, 2"
    ):
        fh.assign(costs)
    assert len(fh.assign(costs, partial=True).rows) == 699


@settings(max_examples=15)
@given(
    SEEDS,
    st.sampled_from(["euclidean", "sqeuclidean", "cityblock", "chebyshev"]),
    st.sampled_from([None, 3.0]),
)
def test_points(simd_level, seed, metric, unmatched):
    rng = np.random.default_rng(seed)
    dimensions, n = rng.choice([1, 2, 5]), rng.integers(60, 700)
    xs, ys = (
        rng.normal(0, 8, (count, dimensions)).round(rng.integers(3))
        for count in (n, n + rng.choice([0, 0, 40, -9]))
    )
    costs, found = cdist(xs, ys, metric), assign_points(xs, ys, metric, unmatched=unmatched)
    assert found.costs == pytest.approx(costs[found.rows, found.cols])
    costs[found.rows, found.cols] = found.costs
    assert_certified(costs, found, unmatched=unmatched)


@pytest.mark.parametrize(
    "family", ["uniform", "few values", "repeated points", "product", "stand-in", "forbidden"]
)
@pytest.mark.parametrize(("limit", "surplus"), [(None, 1), (0.4, 1.2), (None, 0.7)])
def test_transport_agrees_with_a_linear_program(family, limit, surplus):
    rng = np.random.default_rng(1)
    n, m = 45, 70
    costs, supply, demand = FAMILIES[family](rng, n, m), rng.random(n) + 0.1, rng.random(m) + 0.1
    supply *= surplus * demand.sum() / supply.sum()
    usable = (costs < 1e17).ravel()
    sums = sparse.vstack(
        [sparse.kron(sparse.eye(n), np.ones(m)), sparse.kron(np.ones(n), sparse.eye(m))]
    ).tocsc()[:, usable]
    moved = min(supply.sum(), demand.sum())
    best = linprog(
        costs.ravel()[usable],
        sums,
        np.append(supply, demand),
        np.ones((1, usable.sum())),
        [moved],
        (0, limit),
    )
    assert transport(costs, supply, demand, limit=limit).total == pytest.approx(
        best.fun, rel=1e-7, abs=1e-7
    )


def test_a_batch_is_the_same_on_any_number_of_threads():
    stack = np.random.default_rng(0).integers(0, 9, (900, 20, 17))
    one, three = (assign_batch(stack, maximize=True, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.cols, three.cols)
    assert one.totals.tolist() == [
        costs[linear_sum_assignment(costs, True)].sum() for costs in stack
    ]
    broken = stack.astype(float)
    broken[[400, 800], 2, 3] = np.nan
    with pytest.raises(fh.InputError, match=r"problem 400: .* row 2, column 3"):
        assign_batch(broken, threads=3)


def test_the_second_best_avoids_some_pair_of_the_best():
    costs = np.random.default_rng(2).random((40, 300))
    best, second, *_ = k_best(costs, 5)
    without = [
        np.where((np.arange(40) == row)[:, None] & (np.arange(300) == col), np.inf, costs)
        for row, col in best.pairs
    ]
    assert second.total == pytest.approx(min(fh.assign(each).total for each in without))


@settings(max_examples=25)
@given(SEEDS, st.sampled_from([None, 1.5]))
def test_points_that_crowd_on_few_places(seed, unmatched):
    rng = np.random.default_rng(seed)
    xs = rng.integers(0, 3, (rng.integers(500, 560), 2))
    ys = rng.normal(0, 2, (rng.choice([len(xs), 500, 600]), 2)).round(rng.choice([0, 9]))
    xs, ys = (xs, ys) if rng.random() < 0.5 else (ys, xs)
    assert_certified(cdist(xs, ys), assign_points(xs, ys, unmatched=unmatched), unmatched=unmatched)


def test_couriers_at_one_depot_take_the_nearest_customers():
    customers = np.random.default_rng(0).random((30_000, 2))
    nearest = np.sort(np.hypot(*customers.T))[:20_000]
    assert assign_points(np.zeros((20_000, 2)), customers).total == pytest.approx(nearest.sum())
