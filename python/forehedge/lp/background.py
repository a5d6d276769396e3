"""Work on other threads, so that the main one hears Ctrl-C while HiGHS runs."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

Answer = TypeVar("Answer")


@contextmanager
def workers(count: int) -> Iterator[tuple[ThreadPoolExecutor, threading.Event]]:
    """New threads, and an event that tells their work to stop once the block is left.

    HiGHS keeps its own workers by calling thread, so these never clash with the user's.
    """
    pool, stop = ThreadPoolExecutor(count, "forehedge-highs"), threading.Event()
    try:
        yield pool, stop
    finally:
        stop.set()
        # HiGHS can take seconds to notice, and the caller must not.
        pool.shutdown(wait=False, cancel_futures=True)


def in_background(work: Callable[[threading.Event], Answer]) -> Answer:
    """The answer of `work`, which is given the event that Ctrl-C sets."""
    with workers(1) as (pool, stop):
        future = pool.submit(work, stop)
        finishes(future)
        return future.result()


def finishes(future: Future[Any], deadline: float = math.inf) -> bool:
    """Wait, and say whether `future` was done before `time.monotonic` passed `deadline`."""
    # A wait without a timeout is deaf to Ctrl-C on Windows.
    while not wait([future], timeout=0.02).done:
        if time.monotonic() > deadline:
            return False
    return True
