"""Reading networks and evidence from files."""

import os

from forehedge._core import inference as core
from forehedge.arguments import file_path, flag
from forehedge.errors import InputError
from forehedge.inference.names import Names
from forehedge.inference.network import Network


def read_network(path: str | os.PathLike[str], *, normalize: bool = False) -> Network:
    """Read a BIF, XMLBIF, Hugin .net, XDSL or UAI file, plain or gzipped.

    With `normalize`, the rows of conditional tables are weights, and are divided by their sums.
    """
    network = core.read(_content(path), os.fspath(path), flag("normalize", normalize))
    sizes = network.sizes()
    return Network._of(
        network, Names(network.variables() or range(len(sizes)), sizes, network.states)
    )


def read_evidence(path: str | os.PathLike[str]) -> dict[int, int]:
    """Read a UAI evidence file, plain or gzipped, as a state for each observed variable."""
    evidence: dict[int, int] = {}
    for variable, state in core.read_evidence(_content(path), os.fspath(path)):
        if evidence.setdefault(variable, state) != state:
            raise InputError(f"{os.fspath(path)} gives variable {variable} two different states")
    return evidence


def _content(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(file_path(path), "rb") as file:
            # A pipe or a device has no size to check beforehand.
            size = os.fstat(file.fileno()).st_size or core.MAX_FILE_BYTES
            return file.read(min(size, core.MAX_FILE_BYTES) + 1)
    except OSError as cause:
        raise InputError(f"cannot read {os.fspath(path)}: {cause.strerror}") from cause
