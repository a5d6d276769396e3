"""Writing a network in the format that a file's name asks for."""

import gzip
import os
from pathlib import Path

from forehedge._core import inference as core
from forehedge.arguments import file_path
from forehedge.errors import InputError
from forehedge.files import write_atomically

_FORMAT_OF_SUFFIX = {
    ".bif": "bif",
    ".xml": "xmlbif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".net": "net",
    ".xdsl": "xdsl",
    ".uai": "uai",
}


def write_network(network: core.Network, path: str | os.PathLike[str]) -> None:
    name = Path(file_path(path)).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in _FORMAT_OF_SUFFIX:
        raise InputError(f"cannot tell the format of {name}; use {', '.join(_FORMAT_OF_SUFFIX)}")
    content = network.write(_FORMAT_OF_SUFFIX[suffix]).encode()
    write_atomically(path, gzip.compress(content, 6, mtime=0) if name.endswith(".gz") else content)
