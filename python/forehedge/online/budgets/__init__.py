"""Budgeted allocation, as in the sale of advertising.

Each query shows its bids and goes to one advertiser, or none, for good. The advertiser pays its
bid, or all that is left of its budget. The aim is the greatest revenue. A prediction is advice: an
advertiser for each query.
"""

from forehedge.online.budgets import hard
from forehedge.online.budgets.problem import Problem
from forehedge.online.budgets.rules import Advised, Balance, Greedy, Prices
from forehedge.online.budgets.session import Query, Session, Setting
from forehedge.online.budgets.traffic import Traffic

__all__ = [
    "Advised",
    "Balance",
    "Greedy",
    "Prices",
    "Problem",
    "Query",
    "Session",
    "Setting",
    "Traffic",
    "hard",
]
