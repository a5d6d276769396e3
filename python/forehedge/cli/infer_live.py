"""Marginals for `forehedge infer`: shown as they converge, and kept after Ctrl-C."""

import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from forehedge.errors import InputError
from forehedge.inference import Estimate, Network, Posterior, Refinement
from forehedge.inference.anytime import Method, Until
from forehedge.inference.resources import PATIENCE
from forehedge.progress import QUIET_SECONDS

_LIVE_ROWS = 12
_OTHER_LINES = 7


class _Live(ExitStack):
    """The first rows of the latest estimate, on standard error if that is a terminal."""

    _view: Any = None

    def show(self, estimate: Estimate) -> None:
        if estimate.seconds < QUIET_SECONDS / 2 or not sys.stderr.isatty():
            return
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        if self._view is None:
            view = Live(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._view = self.enter_context(view)
        footer = f"{estimate.seconds:.1f} s so far; Ctrl-C prints the best answer"
        # A view that is taller than the terminal loses its last lines, and cannot be erased.
        rows = max(1, min(_LIVE_ROWS, self._view.console.height - _OTHER_LINES))
        text = f"{estimate.display(rows).text()}\n{footer}"
        self._view.update(Text(text, no_wrap=True, overflow="ellipsis"))


def converge(
    network: Network,
    targets: list[Any] | None,
    evidence: dict[Any, Any],
    method: Method,
    until: Until,
    seed: int | None,
    options: dict[str, Any],
    plot: Path | None,
) -> tuple[Posterior, bool]:
    """The posterior, and whether Ctrl-C ended the run."""
    if method == "exact" and plot is not None:
        raise InputError("the exact method has nothing to plot on its way; use --method auto")
    if method == "exact" or (method == "auto" and until == Until() and plot is None):
        # This refuses a hopeless query at once. A long one is worth watching.
        is_short = (
            method == "exact"
            or not 2 < network.plan(targets, evidence, **options).seconds <= PATIENCE
        )
        if is_short:
            return network.query(targets, evidence, method, **asdict(until), **options), False
    names = network._names
    wanted = None if targets is None else names.several(targets)
    settings = method, until, seed, options["memory_limit"], options["threads"]
    run = Refinement(
        network._core, names, wanted, names.given(evidence, options["do"]), *settings, must_end=True
    )
    try:
        with _Live() as live:
            estimate = run._run(until, live.show)
    except KeyboardInterrupt:
        estimate = run.best
        estimate.stopped_by = "exact" if estimate.exact else "Ctrl-C"
        run.history.append(estimate)
    if plot is not None and len(estimate):
        run.plot(next(iter(estimate))).savefig(plot)
    return estimate, estimate.stopped_by == "Ctrl-C"
