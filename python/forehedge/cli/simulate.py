"""`forehedge simulate PROBLEM FILE`."""

from forehedge.cli.jobs import problem_commands
from forehedge.cli.simulation import Simulation

simulate = problem_commands("simulate", Simulation)
