"""`forehedge infer FILE`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from forehedge.cli.infer_live import converge
from forehedge.cli.infer_rows import score_file
from forehedge.cli.output import LayoutOptions, Output
from forehedge.display import Display, Displayed
from forehedge.errors import InputError
from forehedge.inference import Network, Posterior, read_evidence, read_network
from forehedge.inference.anytime import Estimate, Method, Until
from forehedge.inference.resources import resources
from forehedge.inference.rows import Scorer

Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]


@dataclass(repr=False)
class _Shown(Displayed):
    shown: Display

    def display(self) -> Display:
        return self.shown


def infer(
    file: Path,
    /,
    *,
    target: Several = None,
    evidence: Several = None,
    evidence_file: Path | None = None,
    do: Several = None,
    joint: bool = False,
    most_likely: bool = False,
    plan: bool = False,
    data: Path | None = None,
    keep_impossible: bool = False,
    picture: Path | None = None,
    normalize: bool = False,
    method: Method = "auto",
    time_limit: float | None = None,
    work_limit: float | None = None,
    tolerance: float | None = None,
    target_error: float | None = None,
    seed: int | None = None,
    convergence: Path | None = None,
    memory_limit: str | None = None,
    threads: int | None = None,
    layout: LayoutOptions = None,
    output: Output | None = None,
) -> None:
    """Answer a query on a Bayesian or Markov network.

    Parameters
    ----------
    file
        The network: BIF, XMLBIF, Hugin .net, XDSL or UAI, plain or gzipped.
    target
        The variables to report. By default, all that are not observed.
    evidence
        Observations, each as VARIABLE=STATE, or a likelihood as VARIABLE=0.8:0.1:0.1.
    evidence_file
        Observations from a UAI evidence file.
    do
        Interventions, each as VARIABLE=STATE.
    joint
        Report the joint distribution of the targets.
    most_likely
        Report the most likely joint states of the targets.
    plan
        Report the time and memory that the exact answer would take, and stop.
    data
        A CSV file or workbook with one case a row. Each row gets the probabilities of one
        --target, or without one its log-likelihood, as CSV or with --json as JSON lines.
    keep_impossible
        With --data, leave the result of an impossible row empty and carry on.
    picture
        Also draw the network with its posteriors, to this .png, .svg or .pdf file.
    normalize
        Take the rows of conditional tables as weights, and divide them by their sums.
    method
        How marginals are computed. The default gives the best answer that the limits allow.
    time_limit
        Seconds, or inf. Without any limit, a query that would take over ten minutes is refused.
    work_limit
        About nanoseconds of one core, but counted, so that with --seed the result is repeatable.
    tolerance
        Stop once all certain bounds are this narrow.
    target_error
        Stop once the estimated error is this small.
    seed
        For the sampling methods. By default a new one, which is reported.
    convergence
        Also plot the first target's estimate and bounds against time, to a .png, .svg or .pdf file.
    memory_limit
        Such as 2GB. By default, half of what the process may use.
    threads
        By default, all cores.
    """
    output = output or Output()
    output.check(file, data, evidence_file)
    modes = {"--joint": joint, "--most-likely": most_likely, "--data": data, "--picture": picture}
    chosen = [name for name, is_on in modes.items() if is_on] + ["--plan"] * (plan and not joint)
    if len(chosen) > 1:
        raise InputError(f"{chosen[0]} and {chosen[1]} do not go together")
    for path in filter(None, (picture, convergence)):
        if path.suffix.lower() not in (".png", ".svg", ".pdf") or not path.parent.is_dir():
            raise InputError(
                f"a plot must end in .png, .svg or .pdf, in a folder that exists: {path}"
            )
    until = Until(time_limit, work_limit, tolerance, target_error)
    is_anytime = until != Until(time_limit) or method not in ("auto", "exact") or bool(convergence)
    if is_anytime and (joint or most_likely or data or plan):
        raise InputError(f"{chosen[0]} is always exact, and takes no limit but time and memory")
    network = read_network(file, normalize=normalize)
    targets = None if target is None else [_variable(network, name) for name in target]
    if data is not None:
        if evidence or evidence_file or do or len(targets or []) > 1:
            raise InputError("--data takes one --target, and all its evidence from the rows")
        allowed = resources(memory_limit, time_limit, threads)
        scorer = Scorer(network._core, network._names, targets or [], allowed)
        score_file(scorer, data, keep_impossible, layout, output)
        return
    seen = _settings(network, "--evidence", evidence, _from_file(network, evidence_file))
    forced = _settings(network, "--do", do, {})
    limits: dict[str, Any] = {"do": forced, "memory_limit": memory_limit, "threads": threads}
    if joint and targets is None:
        raise InputError("--joint needs the variables, as in --target a b")
    if plan:
        expected = network.plan(targets, seen, joint=joint, **limits)
        reported = ["seconds", "memory", "multiplications", "largest_table", "slices"]
        fields = {name: getattr(expected, name) for name in reported}
        output.write(expected, lambda: _finite(fields), lambda: [fields, fields.values()])
    elif joint:
        table = network.joint(targets, seen, time_limit=time_limit, **limits)
        rows = ([*states, probability] for states, probability in table.items())
        _write_rows(output, table, [*table.variables, "probability"], rows, table.log_evidence)
    elif most_likely:
        _write_explanation(
            output, network.most_likely(seen, targets, time_limit=time_limit, **limits)
        )
    else:
        posterior, was_interrupted = converge(
            network, targets, seen, method, until, seed, limits, convergence
        )
        _write_posterior(output, posterior)
        if picture is not None:
            shown = None if targets is None else [*targets, *seen, *forced]
            network.plot(posterior, shown).savefig(picture)
        if was_interrupted:
            raise KeyboardInterrupt


def _variable(network: Network, text: str) -> Any:
    """The variables of a UAI file are numbers, and arguments are text."""
    is_number = text.isdecimal() and text not in network._names.index
    return network._names.named([network._names.variable(int(text) if is_number else text)])[0]


def _from_file(network: Network, path: Path | None) -> dict[Any, Any]:
    """An evidence file gives places, whatever the network calls them."""
    variables, evidence = network.variables, {}
    for variable, state in (read_evidence(path) if path else {}).items():
        if variable >= len(variables) or state >= len(network.states(variables[variable])):
            raise InputError(f"{path}: the network has no variable {variable} with a state {state}")
        evidence[variables[variable]] = network.states(variables[variable])[state]
    return evidence


def _settings(
    network: Network, option: str, texts: list[str] | None, settings: dict[Any, Any]
) -> dict[Any, Any]:
    names = network._names
    for text in texts or []:
        # Both names and states may hold the sign, as in CO2Report=>=7.5.
        splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        if not splits:
            raise InputError(f"{option} takes VARIABLE=STATE, not {text!r}")
        name, state = next((split for split in splits if split[0] in names.index), splits[0])
        variable, value = _variable(network, name.strip()), state
        if ":" in state and names.find_state(names.variable(variable), state) is None:
            try:
                value = list(map(float, state.split(":")))  # type: ignore[assignment]
            except ValueError:
                value = state
        if settings.setdefault(variable, value) != value:
            raise InputError(f"{option} gives {variable} two different states")
    return settings


def _finite(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON has neither infinity nor NaN."""
    return {
        name: None if isinstance(x, float) and not math.isfinite(x) else x
        for name, x in fields.items()
    }


def _write_rows(
    output: Output, shown: Displayed, header: list[Any], rows: Iterable[Any], log_evidence: float
) -> None:
    table = list(rows)
    as_json = {"log_evidence": log_evidence, "columns": header, "rows": table}
    output.write(shown, lambda: as_json, lambda: [header, *table])


def _write_explanation(output: Output, best: Any) -> None:
    rows = [[str(name), str(state)] for name, state in best.items()]
    note = f"log probability with the evidence {best.log_probability:.6f}"
    shown = Display("Most likely states", ["variable", "state"], rows, [note], label_columns=2)
    as_json = {"states": best, "log_probability": best.log_probability}
    output.write(_Shown(shown), lambda: as_json, lambda: [shown.columns, *best.items()])


def _write_posterior(output: Output, posterior: Posterior) -> None:
    def as_json() -> dict[str, Any]:
        fields = ["exact", "stopped_by", "error", "log_evidence", "log_evidence_error"]
        fields += ["method", "seed", "work"] if isinstance(posterior, Estimate) else []
        result = _finite({name: getattr(posterior, name) for name in fields})
        result["marginals"] = dict(posterior)
        if not posterior.exact:
            result["bounds"] = {name: posterior.bounds(name) for name in posterior}
            low, high = posterior.log_evidence_bounds()
            result["log_evidence_bounds"] = list(_finite({"low": low, "high": high}).values())
        return result

    header = ["variable", "state", "probability", "low", "high"]
    output.write(_Shown(posterior.display(None)), as_json, lambda: [header, *posterior.records()])
