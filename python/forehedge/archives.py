"""Saved objects as npz files: a JSON heading with the format and its version, and arrays."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from forehedge.arguments import file_path
from forehedge.errors import Error, InputError
from forehedge.files import write_atomically

_DAMAGE = (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


class Format(NamedTuple):
    """One kind of saved file. Its two functions are for `json.dumps` and `json.loads`."""

    noun: str
    version: int
    default: Callable[[Any], Any]
    object_hook: Callable[[dict[str, Any]], Any] | None = None
    is_compressed: bool = True

    def write(
        self, path: str | os.PathLike[str], heading: Mapping[str, Any], arrays: Mapping[str, Any]
    ) -> None:
        heading = {"format": f"forehedge {self.noun}", "version": self.version, **heading}
        text = json.dumps(heading, default=self.default).encode()
        content, save = io.BytesIO(), np.savez_compressed if self.is_compressed else np.savez
        save(content, heading=np.frombuffer(text, np.uint8), **arrays)
        write_atomically(path, content.getvalue())

    @contextmanager
    def read(
        self, path: str | os.PathLike[str]
    ) -> Iterator[tuple[dict[str, Any], dict[str, NDArray[Any]]]]:
        """The heading and arrays. If the block cannot make sense of them, the file is damaged."""
        name = file_path(path)
        try:
            with open(name, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
                arrays = dict(archive)
            text = arrays.pop("heading").tobytes()
            self._check_kind(name, json.loads(text))
            yield json.loads(text, object_hook=self.object_hook), arrays
        except Error:
            raise
        except OSError as cause:
            raise InputError(f"cannot read {name}: {cause.strerror or cause}") from cause
        except _DAMAGE as cause:
            raise InputError(f"{name} is damaged, or is not a saved {self.noun}") from cause

    def _check_kind(self, name: str, heading: dict[str, Any]) -> None:
        if heading["format"] != f"forehedge {self.noun}":
            raise InputError(f"{name} is not a saved {self.noun}, but a {heading['format']!s:.40}")
        if heading["version"] != self.version:
            raise InputError(f"{name} was saved by a later release; upgrade forehedge to open it")
