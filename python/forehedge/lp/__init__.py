"""The one place that knows PuLP and HiGHS. PuLP 3 and 4 differ; callers see neither."""

from forehedge.lp.highs import load_highs
from forehedge.lp.program import Program
from forehedge.lp.pulp_models import from_pulp, to_pulp

__all__ = ["Program", "from_pulp", "load_highs", "to_pulp"]
