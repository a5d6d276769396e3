"""Checks on a learner's arguments."""

import re
from collections.abc import Mapping

from forehedge.errors import InputError
from forehedge.lp import Options, check_options
from forehedge.warmstart.predictor import Classifier
from forehedge.warmstart.strategies import Strategy

# These end a search early or change what it solves, so its result would prove nothing.
_FORBIDDEN_OPTIONS = re.compile(
    r"time_limit|.*_iteration_limit|mip_max_.*|objective_(bound|target)|solve_relaxation|solver"
    r"|user_(objective|bound)_scale"
)


def checked_strategy(strategy: Strategy | None) -> Strategy | None:
    if strategy is None or isinstance(strategy, Strategy):
        return strategy
    raise InputError(
        "strategy must be Fix(), FixTop(k), TrustRegion(), Start(), Lean() or Plain(), "
        f"not {strategy!r}"
    )


def checked_classifier(classifier: Classifier | None) -> Classifier | None:
    if isinstance(classifier, type):
        raise InputError(f"classifier must be an object; write {classifier.__name__}()")
    if classifier is None or all(hasattr(classifier, name) for name in ("fit", "predict_proba")):
        return classifier
    raise InputError(f"classifier must have fit and predict_proba, unlike {classifier!r}")


def checked_options(options: Options | None) -> Options:
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"options must map names of HiGHS options to values, not {options!r}")
    check_options(options)
    if forbidden := list(filter(_FORBIDDEN_OPTIONS.fullmatch, options)):
        raise InputError(
            f"the option {forbidden[0]!r} would void the proof; give solve a time_limit or a gap"
        )
    return dict(options)
