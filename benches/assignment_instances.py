"""The assignment problems that are timed. Each function gives a list of instances."""

import gzip
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from harness import data_folder


def _generators(n: int) -> list[np.random.Generator]:
    """Several instances of a small size, so that no branch predictor learns one by heart."""
    count = 64 if n <= 32 else 12 if n <= 300 else 3 if n <= 1500 else 1
    return [np.random.default_rng([2027, n, index]) for index in range(count)]


def _shuffled(costs: Any) -> list[Any]:
    """A given matrix and, for the same reason, copies with rows and columns in other orders."""
    n = len(costs)
    orders = [np.ix_(rng.permutation(n), rng.permutation(n)) for rng in _generators(n)[1:]]
    return [costs, *(costs[order] for order in orders)]


def uniform(n: int, m: int | None = None) -> list[Any]:
    return [rng.random((n, m or n)) for rng in _generators(max(n, m or n))]


def tied(n: int) -> list[Any]:
    return [rng.integers(0, 100, (n, n)) for rng in _generators(n)]


def euclidean(n: int, m: int | None = None) -> list[Any]:
    return [cdist(rng.random((n, 2)), rng.random((m or n, 2))) for rng in _generators(n)]


def low_rank(n: int) -> list[Any]:
    return [rng.random((n, 4)) @ rng.random((4, n)) for rng in _generators(n)]


def machol_wien(n: int, shuffled: bool) -> list[Any]:
    ranks = np.arange(1.0, n + 1)
    if not shuffled:
        return [np.outer(ranks, ranks)]
    return [np.outer(rng.permutation(ranks), rng.permutation(ranks)) for rng in _generators(n)]


def sparse_random(n: int) -> list[Any]:
    """Ten whole costs a row, one of them on a hidden full matching."""
    rng = _generators(n)[0]
    cols = np.column_stack([rng.permutation(n), rng.integers(0, n, (n, 9))])
    pattern = sparse.csr_array(
        (np.ones(10 * n), (np.repeat(np.arange(n), 10), cols.ravel())), (n, n)
    )
    pattern.data = rng.integers(1, 10**6, pattern.nnz).astype(float)
    return [pattern]


def batch(count: int, n: int) -> list[Any]:
    return [_generators(n)[0].random((count, n, n))]


def spatial_points(n: int | None = None, skip: int = 0) -> tuple[Any, Any]:
    log = np.loadtxt(
        data_folder() / "assignment/spatial_day.csv.gz", str, delimiter=",", skiprows=1
    )
    tasks, workers = (log[log[:, 1] == kind, 2:].astype(float)[skip:][:n] for kind in "tw")
    return tasks, workers


def spatial_day(n: int, skip: int = 0) -> list[Any]:
    return _shuffled(cdist(*spatial_points(n, skip)))


def nyc_taxi(n: int, skip: int = 0) -> list[Any]:
    trips = np.loadtxt(data_folder() / "assignment/nyc_taxi.csv.gz", delimiter=",", skiprows=1)[
        skip:
    ]
    kilometres = np.array([84.3, 111.2])
    return _shuffled(cdist(trips[n : 2 * n, 1:3] * kilometres, trips[:n, 3:5] * kilometres))


def orlib(name: str) -> list[Any]:
    text = gzip.decompress((data_folder() / f"assignment/orlib/{name}.txt.gz").read_bytes())
    n, *numbers = map(int, text.split())
    if "p" not in name:
        return _shuffled(np.array(numbers).reshape(n, n))
    rows, cols, costs = np.array(numbers).reshape(-1, 3).T
    return [sparse.csr_array((costs, (rows - 1, cols - 1)), (n, n))]


def transport(n: int, m: int, geometric: bool) -> list[Any]:
    """Whole costs and amounts, which every peer takes."""
    instances = []
    for rng in _generators(max(n, m)):
        costs = cdist(rng.random((n, 2)), rng.random((m, 2))) if geometric else rng.random((n, m))
        supply = rng.integers(1, 100, n) * (1 + m // n // 2)
        demand = rng.multinomial(supply.sum() - m, np.full(m, 1 / m)) + 1
        instances.append((np.rint(costs * 1e6), supply.astype(float), demand.astype(float)))
    return instances
