"""How much memory and time a query may use."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from forehedge.arguments import limit_or_none, real_number, whole_number
from forehedge.errors import InputError

PATIENCE = 600.0
"""Seconds beyond which a query with no time limit is refused."""

Resources = tuple[int, float, bool, int | None]
"""Bytes, seconds, whether those seconds are a deadline, and threads."""

_SIZE = re.compile(r"(\d+\.?\d*(?:e\d+)?) *(?:([kmgt])(i?))?b?", re.IGNORECASE)
_ASSUMED_MEMORY = 8 << 30


def resources(
    memory_limit: float | str | None, time_limit: float | None, threads: int | None
) -> Resources:
    return (
        default_memory() if memory_limit is None else _bytes(memory_limit),
        PATIENCE if time_limit is None else limit_or_none("time_limit", time_limit),
        time_limit is not None,
        None if threads is None else whole_number("threads", threads, 1, 1024),
    )


def _bytes(limit: float | str) -> int:
    if isinstance(limit, str):
        found = _SIZE.fullmatch(limit.strip())
        if found is None:
            raise InputError(f"memory_limit must be bytes or a size like '2GB', not {limit!r}")
        power = " kmgt".index((found[2] or " ").lower())
        limit = float(found[1]) * (1024 if found[3] else 1000) ** power
    return int(min(real_number("memory_limit", limit, 64), 2**60))


@cache
def default_memory() -> int:
    """Half of what the machine, the container and the process's own limits allow."""
    if sys.platform == "win32":
        return _ASSUMED_MEMORY // 2
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for file in _cgroup_files():
        with suppress(OSError, ValueError):
            limits.append(int(file.read_text()))
    return min(limit for limit in limits if limit > 0) // 2


def _cgroup_files() -> list[Path]:
    """The memory limits of this process's control group and those around it, in both versions."""
    files = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in ("", "memory"):
                name = "memory.limit_in_bytes" if controller else "memory.max"
                group = Path(path.lstrip("/"))
                root = Path("/sys/fs/cgroup", controller)
                files += [root / folder / name for folder in (group, *group.parents)]
    return files
