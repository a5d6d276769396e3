"""Drawing a result to a file."""

import io
from collections.abc import Callable
from pathlib import Path

from forehedge.cli.output import check_target
from forehedge.extras import optional
from forehedge.files import write_atomically


def check_picture(option: str, path: Path | None) -> None:
    """Refuse, before the work is done, a picture that could not be saved."""
    if path is not None:
        check_target(option, path, (".png", ".svg", ".pdf"))
        optional("matplotlib", option).use("agg")


def save_picture(draw: Callable[[], object], path: Path) -> None:
    from matplotlib import pyplot

    picture = io.BytesIO()
    draw()
    pyplot.savefig(picture, format=path.suffix[1:].lower(), dpi=130)
    pyplot.close()
    write_atomically(path, picture.getvalue())
