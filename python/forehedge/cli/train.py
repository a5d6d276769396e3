"""`forehedge train FILE`."""

import sys
from importlib.resources import files
from pathlib import Path
from typing import Literal

from forehedge import adp
from forehedge.cli.jobs import Job
from forehedge.cli.output import Output
from forehedge.cli.simulation import Simulation
from forehedge.errors import InputError

_VALUES = {
    "piecewise": adp.PiecewiseLinear,
    "linear": adp.Linear,
    "cuts": adp.Cuts,
}
# About ten seconds of scoring, in decisions times periods times trials.
_SCORING_WORK = 10_000_000


def train(
    file: Path | None = None,
    /,
    *,
    template: bool = False,
    iterations: int = 300,
    values: Literal["piecewise", "linear", "cuts"] | None = None,
    save: Path | None = None,
    resume: Path | None = None,
    simulation: Simulation | None = None,
    output: Output | None = None,
) -> None:
    """Learn a policy for a resource model, and score it beside the myopic and lookahead ones.

    Ctrl-C ends the training early, and still saves and scores what was learned.

    Parameters
    ----------
    file
        The model, in TOML.
    template
        Write a starter model to FILE, or with no FILE, print it.
    iterations
        The number of paths to learn from.
    values
        The form of the learned values. By default it suits the model.
    save
        Write the policy to this .npz file.
    resume
        Go on from this saved policy.
    """
    if template:
        return _write_template(file)
    if file is None:
        raise InputError("name a model file; `forehedge train --template model.toml` writes one")
    simulation, output = simulation or Simulation(), output or Output()
    output.check(file)
    if save is not None and (save.suffix.lower() != ".npz" or not save.parent.is_dir()):
        raise InputError(f"--save must name an .npz file in a folder that exists, not {save}")
    model = adp.read_model(file)
    policy = adp.train(
        model,
        iterations,
        values=values and _VALUES[values](),
        seed=None if resume else simulation.seed,
        resume=None if resume is None else adp.load(resume, model),
    )
    if save is not None:
        policy.save(save)
    print(policy, file=sys.stderr)
    policies = {"myopic": adp.Myopic(), "lookahead": adp.Lookahead(), "trained": policy}
    work = model.periods * len(model.decisions) * (1 if model.form.is_flow else 400)
    simulation.run_job(
        Job([model], policies, trials=min(2000, max(10, _SCORING_WORK // work))), output
    )


def _write_template(file: Path | None) -> None:
    text = files(adp).joinpath("template.toml").read_text(encoding="utf-8")
    if file is None:
        sys.stdout.write(text)
        return
    try:
        with file.open("x", encoding="utf-8") as target:
            target.write(text)
    except FileExistsError:
        raise InputError(f"{file} already exists; name a new file") from None
