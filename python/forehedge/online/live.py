"""What all live sessions share: a lock, and saving and resuming."""

import hashlib
import json
import os
import threading
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.files import write_atomically
from forehedge.labels import Labels, as_label, plain_label

_FORMAT, _VERSION = "forehedge session", 1

_Core = TypeVar("_Core")


class Saved:
    """A session that can be saved in mid-stream, pickled and copied."""

    _problem: ClassVar[str]
    _lock: threading.Lock

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the session as JSON. After `load` it makes the decisions it would have made."""
        session = self.__getstate__()
        try:
            content = json.dumps(session, allow_nan=False, default=plain_label)
        except (TypeError, ValueError) as cause:
            raise InputError(
                f"only names that are text, numbers or tuples of those can be saved: {cause}"
            ) from cause
        heading = {"format": _FORMAT, "version": _VERSION, "problem": self._problem}
        opening = json.dumps(heading | {"sha256": _digest(content)})[:-1]
        write_atomically(path, f'{opening}, "session": {content}}}\n'.encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Resume a session that `save` wrote."""
        name = file_path(path)
        try:
            file = json.loads(Path(path).read_bytes())
        except OSError as cause:
            raise InputError(f"cannot read {name}: {cause.strerror}") from cause
        except (ValueError, RecursionError) as cause:
            raise InputError(f"{name} is damaged, or not a saved session: {cause}") from cause
        if not isinstance(file, dict) or file.get("format") != _FORMAT:
            raise InputError(f"{name} is not a saved session")
        if file.get("version") != _VERSION:
            raise InputError(f"{name} was saved by a later release; upgrade forehedge to open it")
        if file.get("problem") != cls._problem:
            raise InputError(f"{name} holds a {file.get('problem')} session, not {cls._problem}")
        # The engines trust a session's indices, so an edited one must not reach them.
        if file.get("sha256") != _digest(json.dumps(file.get("session"))):
            raise InputError(f"{name} was changed after it was saved, and cannot be resumed")
        session = cls.__new__(cls)
        session.__setstate__(file["session"])
        return session

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return self._state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._lock = threading.Lock()
        self._resume(state)

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    def _resume(self, state: dict[str, Any]) -> None:
        raise NotImplementedError


class Live(Saved, Generic[_Core]):
    """A session whose state is in Rust, apart from the names of the things that it decides on."""

    _core_type: ClassVar[Any]
    _noun: ClassVar[str] = "item"

    def __init__(self, core: _Core, seed: int, labels: Labels | None = None) -> None:
        self._core = core
        self._labels = Labels(0, self._noun) if labels is None else labels
        self._lock = threading.Lock()
        self.seed = seed

    def _state(self) -> dict[str, Any]:
        core: Any = self._core
        names = list(self._labels.names) if self._labels.are_named else len(self._labels)
        return {"seed": self.seed, "names": names, "state": json.loads(core.save())}

    def _resume(self, state: dict[str, Any]) -> None:
        names = state["names"]
        self._labels = Labels(names if isinstance(names, int) else map(as_label, names), self._noun)
        self._core = self._core_type.load(json.dumps(state["state"]))
        self.seed = state["seed"]


def _digest(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()
