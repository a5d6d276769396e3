"""`forehedge demo`."""

import sys

from forehedge.cli.jobs import Job
from forehedge.cli.output import Output
from forehedge.cli.simulation import Simulation
from forehedge.online import matching
from forehedge.protocol import Policy

_STORY = """\
Each day 60 repair jobs come in, and each must get one of 50 technicians at once, or be declined.
Ten technicians are specialists, who add a lot to a few of the jobs. The rules learn from 30 past
days and are scored on new ones, against a dispatcher who knows the whole day in advance.
"""


def demo(*, simulation: Simulation | None = None, output: Output | None = None) -> None:
    """Compare the matching rules on a built-in example."""
    output = output or Output()
    output.check()
    past = matching.Scarce(arrivals=60, resources=50).sample(30, seed=2**40)
    new_days = matching.Scarce(arrivals=60, resources=50, prediction=matching.predict(past))
    policies: dict[str, Policy] = {
        "greedy": matching.Greedy(),
        "prices": matching.Prices.learn(past),
        "kesselheim": matching.Kesselheim(),
        "three-phase": matching.ThreePhase(),
    }
    print(_STORY, file=sys.stderr)
    (simulation or Simulation()).run_job(Job([new_days], policies), output)
    print("\nOn your own data: forehedge simulate matching FILE", file=sys.stderr)
