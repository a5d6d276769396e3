"""Getting a large object to each worker once, and not with every task.

It is pickled into a parcel, which tasks name by its digest. On Dask the parcel is the result of a
task that they depend on. For other executors it is written to a private folder. Each worker keeps
the last few that it opened.
"""

import hashlib
import pickle
import tempfile
import threading
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle  # type: ignore[import-untyped]

from forehedge.errors import Error, InputError

# A parcel up to this size goes with each task.
_SMALL_BYTES = 1 << 15
_MOST_KEPT = 4

# Dask warns of a task that is larger than 10 MB.
_PIECE_BYTES = 1 << 23


class UndeliveredError(Error):
    """A worker could not find a parcel."""


class Delivery(NamedTuple):
    key: str
    source: Any
    """The content, a path to it, or a Dask future that becomes the content on the worker."""


@dataclass
class Parcel:
    content: bytes
    delivery: Delivery


class Courier:
    """Sends parcels to one executor's workers. A parcel stays available while it is in use."""

    def __init__(self, executor: Any) -> None:
        self._executor = executor
        client = getattr(executor, "_client", executor)
        self._dask = client if hasattr(client, "nthreads") else None
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._are_files_seen = True
        self._in_use: weakref.WeakValueDictionary[str, Parcel] = weakref.WeakValueDictionary()
        self._recent: deque[Parcel] = deque(maxlen=_MOST_KEPT)

    def close(self) -> None:
        self._recent.clear()
        if self._folder is not None:
            self._folder.cleanup()

    def threads(self) -> int:
        """How many tasks can run at once, or 0 if the executor does not tell."""
        if self._dask is not None:
            return sum(self._dask.nthreads().values())
        return int(getattr(self._executor, "_max_workers", 0))

    def pack(self, name: str, thing: object) -> Parcel:
        try:
            content: bytes = cloudpickle.dumps(thing)
        except (pickle.PicklingError, TypeError, AttributeError) as cause:
            raise InputError(f"{name} cannot be sent to other processes: {cause}") from cause
        key = hashlib.sha256(content).hexdigest()
        parcel = self._in_use.get(key)
        if parcel is None:
            parcel = self._in_use[key] = Parcel(content, Delivery(key, content))
            parcel.delivery = Delivery(key, self._source(key, parcel))
        if len(content) > _SMALL_BYTES:
            self._recent.append(parcel)
        return parcel

    def give_up_on_files(self) -> None:
        """For workers that cannot see our folder. From now on, parcels go with each task."""
        self._are_files_seen = False
        for key, parcel in self._in_use.items():
            parcel.delivery = Delivery(key, parcel.content)

    def _source(self, key: str, parcel: Parcel) -> Any:
        content = parcel.content
        if len(content) <= _SMALL_BYTES or not self._are_files_seen:
            return content
        if self._dask is not None:
            # Unlike scattered data, the result of a task survives the death of all who hold it.
            starts = range(0, len(content), _PIECE_BYTES)
            pieces = [
                self._dask.submit(bytes, content[at : at + _PIECE_BYTES], pure=False)
                for at in starts
            ]
            return self._dask.submit(_joined, *pieces, pure=False) if pieces[1:] else pieces[0]
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="forehedge-")
        path = Path(self._folder.name, key)
        path.write_bytes(content)
        weakref.finalize(parcel, path.unlink, missing_ok=True)
        return path


def _joined(*pieces: bytes) -> bytes:
    return b"".join(pieces)


_lock = threading.RLock()
_contents: OrderedDict[str, bytes] = OrderedDict()
_objects: OrderedDict[str, Any] = OrderedDict()


def content_of(key: str, source: Any) -> bytes:
    """On a worker: the parcel's bytes."""
    content: bytes = _kept(_contents, key, lambda: _read(key, source))
    return content


def unpacked(key: str, source: Any) -> Any:
    """On a worker: the parcel's object, which its tasks share."""
    return _kept(_objects, key, lambda: pickle.loads(_read(key, source)))


def _kept(kept: OrderedDict[str, Any], key: str, make: Callable[[], Any]) -> Any:
    with _lock:
        kept[key] = kept.pop(key) if key in kept else make()
        if len(kept) > _MOST_KEPT:
            kept.popitem(last=False)
        return kept[key]


def _read(key: str, source: Any) -> bytes:
    if not isinstance(source, Path):
        return bytes(source)
    try:
        content = source.read_bytes()
    except OSError as cause:
        raise UndeliveredError(f"a worker cannot read {source}") from cause
    # On another machine, anyone could have put a file at this path.
    if hashlib.sha256(content).hexdigest() != key:
        raise UndeliveredError(f"a worker found other content in {source}")
    return content
