"""A report as a table with notes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from forehedge.display import Display
from forehedge.protocol import Guarantee
from forehedge.simulation.scores import Interval, Score, holding

if TYPE_CHECKING:
    from forehedge.simulation.report import Report


def display_report(report: Report) -> Display:
    trials = f"{report.trials:,} trial{'s' * (report.trials != 1)}"
    rows = [_cells(name, score) for name, score in report.items()]
    columns = [column for column in rows[0] if any(row[column] != "-" for row in rows)]
    return Display(
        f"{report.title}: {trials}, seed {report.seed}",
        columns,
        [[row[column] for column in columns] for row in rows],
        list(_notes(report)),
    )


def policy_label(name: str, score: Score) -> str:
    return f"{name} (oracle)" if score.oracle else str(name)


def _cells(name: str, score: Score) -> dict[str, str]:
    return {
        "policy": policy_label(name, score),
        "mean": _mean(score),
        "ratio": _ratio(score),
        "worst": "-" if score.worst is None else f"{score.worst:.3f}",
        "guarantee": guarantee_text(score.guarantee),
        **{measure: _measure(mean) for measure, mean in score.measures.items()},
    }


def _measure(mean: float) -> str:
    return f"{mean:.0f}" if 1e3 <= abs(mean) < 1e12 else f"{mean:.4g}"


def _reach(interval: Interval | None) -> float:
    return 0.0 if interval is None else (interval[1] - interval[0]) / 2


def _mean(score: Score) -> str:
    """To the second digit of its error. An error that is only rounding is left out."""
    reach = _reach(score.mean_interval)
    if reach <= 1e-9 * abs(score.mean):
        return f"{score.mean:.8g}"
    if not 1e-6 < reach < 1e9:
        return f"{score.mean:.6g} ± {reach:.2g}"
    decimals = max(0, 1 - math.floor(math.log10(reach)))
    return f"{score.mean:.{decimals}f} ± {reach:.{decimals}f}"


def _ratio(score: Score) -> str:
    if score.ratio is None:
        return "-"
    reach = _reach(score.ratio_interval)
    return f"{score.ratio:.4f}" + (f" ± {reach:.4f}" if reach > 1e-9 else "")


def guarantee_text(guarantee: Guarantee | None) -> str:
    if guarantee is None:
        return "-"
    if guarantee.failed_premise:
        return "void"
    figures = dict.fromkeys(
        f"{bound:.3f}" if bound < math.inf else "unbounded"
        for bound in (guarantee.robustness, guarantee.consistency)
    )
    return " / ".join(figures) + (" (limit)" if guarantee.is_limit else "")


def _notes(report: Report) -> Iterator[str]:
    direction = f"{'Higher' if report.maximize else 'Lower'} is better; ± is a 95% interval."
    if report.hindsight is None:
        yield direction
    else:
        kind = (
            "Bound on the hindsight optimum" if report.hindsight_is_bound else "Hindsight optimum"
        )
        yield f"{kind}: {_mean(report.hindsight)}. {direction}"
    if 0 < report.measures.get("exact", 0) < 1:
        yield f"The bound is the optimum itself in {report.measures['exact']:.1%} of the trials."
    yield from report.notes
    yield from _verdict(report)
    guarantees = [each for score in report.values() if (each := holding(score.guarantee))]
    if guarantees:
        yield "A guarantee is a proven bound on the expected ratio."
    if any("/" in guarantee_text(guarantee) for guarantee in guarantees):
        yield "Where there are two, they hold for any prediction / for an exact one."
    if any(guarantee.is_limit for guarantee in guarantees):
        yield "One marked (limit) holds only as the size grows."
    if any(score.oracle for score in report.values()):
        yield "An oracle's prediction comes from the instance being scored; expect less in use."
    for name, score in report.items():
        if score.guarantee and score.guarantee.failed_premise:
            yield f"{name}: no guarantee, since {score.guarantee.failed_premise}."
        yield from (f"{name}: {note}." for note in score.notes)


def _verdict(report: Report) -> Iterator[str]:
    best = report.best
    rivals = [name for name, score in report.items() if name != best and not score.oracle]
    if best is None or not rivals:
        return
    aside = ", oracles aside" if len(rivals) + 1 < len(report) else ""
    close = [str(name) for name in rivals if not report.difference(best, name).is_clear]
    yield f"Best here{aside}: {best}" + (
        f", though not clearly ahead of {', '.join(close)}." if close else "."
    )
