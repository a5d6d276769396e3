"""The prices of a transport plan, as the online rules take them.

The plan's rows are kinds of arrival, with how many are expected; its columns are the resources.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.errors import InputError

# At the exact prices the last arrivals that the plan serves gain nothing, and would be refused.
_SHADE = 0.999


def matching_prices(plan: Any) -> dict[Hashable, float]:
    """For `matching.Prices`: what one more unit of each resource would add to the plan."""
    return _by_resource(plan, _column_prices(plan))


def budget_prices(plan: Any) -> dict[Hashable, float]:
    """For `budgets.Prices`: each advertiser's price, as a share of its mean bid in the plan.

    A plan counts queries, so give each advertiser its budget over its typical bid as its demand.
    """
    prices = _column_prices(plan)
    bids = plan.row_prices[plan.rows] + plan.col_prices[plan.cols]
    won = np.bincount(plan.cols, plan.amounts, len(prices))
    spent = np.bincount(plan.cols, plan.amounts * bids, len(prices))
    shares = np.divide(prices * won, spent, out=np.zeros(len(prices)), where=spent > 0)
    return _by_resource(plan, np.minimum(shares, 1))


def _column_prices(plan: Any) -> NDArray[np.float64]:
    if not all(hasattr(plan, name) for name in ("col_prices", "amounts", "maximize")):
        raise InputError(f"expected the result of transport, not {plan!r:.40}")
    if not plan.maximize:
        raise InputError("the online rules earn what they match, so plan with maximize=True")
    # A plan must fill its smaller side, even at a loss. A rule need not, so it pays nobody to come.
    return np.maximum(np.asarray(plan.col_prices, np.float64), 0)


def _by_resource(plan: Any, prices: NDArray[np.float64]) -> dict[Hashable, float]:
    names = range(len(prices)) if plan.col_labels is None else plan.col_labels
    return dict(zip(names, (_SHADE * prices).tolist(), strict=True))
