"""The best numba and SciPy versions of dispatch that we could write, for workers who leave.

Each takes a `Day`, and returns the number served and the total distance.
"""

from typing import NamedTuple

import numba
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial.distance import cdist

REQUEST_PATIENCE, WORKER_PATIENCE, REACH = 600.0, 300.0, 1500.0


class Day(NamedTuple):
    """Events in order of time."""

    time: np.ndarray
    is_worker: np.ndarray
    x: np.ndarray
    y: np.ndarray


@numba.njit(fastmath=True)
def _scan(time, is_worker, x, y):
    # Each side waits in order of arrival, so those who give up leave from the front.
    xs, ys, until = np.empty((2, len(x))), np.empty((2, len(x))), np.empty((2, len(x)))
    first, end = np.zeros(2, np.int64), np.zeros(2, np.int64)
    served, total = 0, 0.0
    for event in range(len(time)):
        own = int(is_worker[event])
        other = 1 - own
        their_x, their_y, their_until = xs[other], ys[other], until[other]
        start, stop = first[other], end[other]
        while start < stop and their_until[start] <= time[event]:
            start += 1
        best, least, here_x, here_y = -1, REACH * REACH + 0.5, x[event], y[event]
        for at in range(np.uint64(start), np.uint64(stop)):
            square = (their_x[at] - here_x) ** 2 + (their_y[at] - here_y) ** 2
            if square < least:
                best, least = np.int64(at), square
        if best < 0:
            xs[own, end[own]], ys[own, end[own]] = here_x, here_y
            until[own, end[own]] = time[event] + (WORKER_PATIENCE if own else REQUEST_PATIENCE)
            end[own] += 1
        else:
            served, total, stop = served + 1, total + np.sqrt(least), stop - 1
            for row in (their_x, their_y, their_until):
                for at in range(np.uint64(best), np.uint64(stop)):
                    row[at] = row[at + np.uint64(1)]
        first[other], end[other] = start, stop
    return served, total


def numba_nearest(day):
    return _scan(*day)


def scipy_batched(day, interval, only_new):
    """With `only_new`, a batch looks only at pairs with a new arrival, as ours does."""
    places, until = np.column_stack([day.x, day.y]), day.time.copy()
    until += np.where(day.is_worker, WORKER_PATIENCE, REQUEST_PATIENCE)
    ticks = np.unique(np.ceil(day.time / interval)) * interval
    sides = [np.flatnonzero(~day.is_worker), np.flatnonzero(day.is_worker)]
    new_requests, new_workers = (
        np.split(side, np.searchsorted(day.time[side], ticks, "right")) for side in sides
    )
    requests = workers = np.empty(0, np.intp)
    served, total = 0, 0.0
    for now, more_requests, more_workers in zip(ticks, new_requests, new_workers, strict=False):
        old_requests, old_workers = requests[until[requests] > now], workers[until[workers] > now]
        requests = np.concatenate([old_requests, more_requests])
        workers = np.concatenate([old_workers, more_workers])
        if not (len(requests) and len(workers)):
            continue
        rows, cols = requests, workers
        if only_new:
            rows = np.concatenate([_near(places, old_requests, more_workers), more_requests])
            cols = np.concatenate([_near(places, old_workers, more_requests), more_workers])
        distances = cdist(places.take(rows, 0), places.take(cols, 0))
        allowed = distances <= REACH
        some_rows, some_cols = allowed.any(1), allowed.any(0)
        distances = distances[some_rows][:, some_cols]
        row, col = linear_sum_assignment(np.where(distances <= REACH, distances, 1e7))
        lengths = distances[row, col]
        kept = lengths <= REACH
        served, total = served + np.count_nonzero(kept), total + lengths[kept].sum()
        until[rows[some_rows][row[kept]]] = until[cols[some_cols][col[kept]]] = -np.inf
    return served, total


def _near(places, old, new):
    return old[(cdist(places.take(new, 0), places.take(old, 0), "sqeuclidean") <= REACH**2).any(0)]


def scipy_hindsight(day):
    """By maximum flow."""
    requests, workers = np.flatnonzero(~day.is_worker), np.flatnonzero(day.is_worker)
    places, came, n = np.column_stack([day.x, day.y]), day.time[workers], len(requests)
    source, sink = len(day.time), len(day.time) + 1
    tails = [np.full(n, source), n + np.arange(len(workers))]
    heads = [np.arange(n), np.full(len(workers), sink)]
    for start in range(0, n, 200):
        time = day.time[requests[start : start + 200], None]
        low, high = np.searchsorted(
            came, [time[0, 0] - WORKER_PATIENCE, time[-1, 0] + REQUEST_PATIENCE]
        )
        near = cdist(places[requests[start : start + 200]], places[workers[low:high]]) <= REACH
        gap = came[low:high] - time
        row, col = np.nonzero(near & (gap > -WORKER_PATIENCE) & (gap < REQUEST_PATIENCE))
        tails.append(start + row)
        heads.append(n + low + col)
    ends = np.concatenate(tails), np.concatenate(heads)
    network = csr_array((np.ones(len(ends[0]), np.int32), ends), shape=(sink + 1, sink + 1))
    return maximum_flow(network, source, sink).flow_value, 0.0
