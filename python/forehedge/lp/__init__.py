"""The one place that knows PuLP and HiGHS. PuLP 3 and 4 differ; callers see neither."""

from forehedge.lp.highs import load_highs
from forehedge.lp.model_files import read_program
from forehedge.lp.program import Program
from forehedge.lp.pulp_models import from_pulp, to_pulp
from forehedge.lp.pulp_values import Verdict, read_values, write_values
from forehedge.lp.running import Options, Outcome, check_options, run_highs

__all__ = [
    "Options",
    "Outcome",
    "Program",
    "Verdict",
    "check_options",
    "from_pulp",
    "load_highs",
    "read_program",
    "read_values",
    "run_highs",
    "to_pulp",
    "write_values",
]
