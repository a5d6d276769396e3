"""Writing files so that a failure never damages what was there."""

import os
import secrets
import shutil
from pathlib import Path

from forehedge.arguments import file_path
from forehedge.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write `content` beside `path` and rename it into place."""
    path = file_path(path)
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe or a device has nothing to protect, and must not be replaced.
            Path(path).write_bytes(content)
        else:
            _replace(Path(path).resolve(), content)
    except OSError as cause:
        raise InputError(f"cannot write {os.fspath(path)}: {cause.strerror}") from cause


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
